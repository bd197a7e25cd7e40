//! The programs and objects of CUDA 1 to 4.0, whose code is found through pointers.

use object::write::{Object, Relocation, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope,
};

use crate::build::{self, Entry, fatbin, fields, patched};
use crate::old_options::fermi_cubin;
use crate::run::{Folder, cuobjdump};
use crate::text_cubins::SMALL;

const OLD_PTX: &str = ".version 1.4\n.target sm_10\n";
const SOURCE: &str = "c:\\my project\\hw.cu";

/// The bytes of one section, and the places in them that point to other places.
#[derive(Clone)]
struct Data {
    bytes: Vec<u8>,
    pointers: Vec<(usize, usize)>,
    pointer_size: usize,
}

impl Data {
    /// A struct at the start, followed by what it points to. Its numbers have `long_size` bytes.
    fn old_fatbin(version: u64, pointer_size: usize, long_size: usize) -> Self {
        let mut data = Self { bytes: Vec::new(), pointers: Vec::new(), pointer_size };
        data.add(&fields(&[(0x1ee5_5a01, long_size), (version, long_size), (0xa14f_518d, long_size)]));
        let first_slot = (3 * long_size).next_multiple_of(pointer_size);
        data.bytes.resize(first_slot + 13 * pointer_size, 0);
        let strings = ["0d5c85b21bfe3b0c", SOURCE, "-maxrregcount=32"].map(|text| data.string(text));
        let lists = [("compute_10", OLD_PTX), ("sm_10", SMALL)].map(|(profile, text)| {
            let pair = [data.string(profile), data.string(text)];
            data.node(&pair, 4)
        });
        let cubin = fermi_cubin();
        let node = [data.string("sm_20@compute_20"), data.add(&cubin), data.node(&[], 4)];
        let elf = data.node(&node, 3);
        data.bytes.extend(fields(&[(cubin.len() as u64, pointer_size)]));
        let slots = strings.into_iter().chain(lists).enumerate().chain([(12, elf)]);
        data.pointers.extend(slots.map(|(slot, target)| (first_slot + slot * pointer_size, target)));
        data
    }

    fn add(&mut self, bytes: &[u8]) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        self.bytes.extend(bytes);
        self.bytes.len() - bytes.len()
    }

    fn string(&mut self, text: &str) -> usize {
        self.add(format!("{text}\0").as_bytes())
    }

    fn node(&mut self, targets: &[usize], slots: usize) -> usize {
        let start = self.add(&vec![0; slots * self.pointer_size]);
        self.pointers.extend((start..).step_by(self.pointer_size).zip(targets.iter().copied()));
        start
    }

    fn linked_at(&self, address: usize) -> Vec<u8> {
        let link =
            |bytes, &(place, target)| patched(bytes, place, &fields(&[((address + target) as u64, self.pointer_size)]));
        self.pointers.iter().fold(self.bytes.clone(), link)
    }

    fn object(&self, format: BinaryFormat) -> Vec<u8> {
        let cpu = if self.pointer_size == 8 { Architecture::X86_64 } else { Architecture::I386 };
        let mut object = Object::new(format, cpu, Endianness::Little);
        let name = if format == BinaryFormat::MachO { "__fatbin" } else { ".nvFatBinSegment" };
        let section = object.add_section(b"__NV_CUDA".to_vec(), name.into(), SectionKind::Data);
        object.append_section_data(section, &self.bytes, 8);
        for &(place, target) in &self.pointers {
            let symbol = object.add_symbol(Symbol {
                name: format!("before{place}").into(),
                value: target as u64 - 4,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Compilation,
                weak: false,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            });
            let (kind, encoding) = (RelocationKind::Absolute, RelocationEncoding::Generic);
            let flags = RelocationFlags::Generic { kind, encoding, size: 8 * self.pointer_size as u8 };
            object.add_relocation(section, Relocation { offset: place as u64, symbol, addend: 4, flags }).unwrap();
        }
        object.write().unwrap()
    }

    /// The second section has no bytes in the file, and lies a page after the first ends.
    fn elf_program(&self) -> Vec<u8> {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let segment = object.add_section(Vec::new(), ".nvFatBinSegment".into(), SectionKind::Data);
        object.append_section_data(segment, &self.linked_at(0x40_0000), 8);
        let zeros = object.add_section(Vec::new(), ".bss".into(), SectionKind::UninitializedData);
        object.append_section_bss(zeros, 64, 8);
        let file = patched(object.write().unwrap(), 16, &[2]);
        let table = u64::from_le_bytes(file[0x28..0x30].try_into().unwrap()) as usize;
        let file = patched(file, table + 64 + 16, &fields(&[(0x40_0000, 8)]));
        patched(file, table + 2 * 64 + 16, &fields(&[(0x40_0000 + self.bss() as u64, 8)]))
    }

    fn bss(&self) -> usize {
        self.bytes.len() + 0x1000
    }

    /// The last pointer is the struct's to the list of ELF cubins.
    fn next_elf_node(&self) -> usize {
        self.pointers.last().unwrap().1 + 2 * self.pointer_size
    }

    fn pointing(mut self, place: usize, target: usize) -> Self {
        self.pointers.push((place, target));
        self
    }
}

fn cuda_3() -> Data {
    Data::old_fatbin(4, 8, 8)
}

#[test]
fn a_cuda_3_program_shows_its_struct_ptx_sections_and_code() {
    let text = cuobjdump("-ptx -sass -elf", &cuda_3().elf_program()).success();
    let start = format!(
        "\n{SOURCE}:\n====================\nVersion = 0x00000004\ngpuInfoVersion = 0xa14f518d\nkey = 0d5c85b21bfe3b0c\n\
         usageMode = -maxrregcount=32\ndebuggable = no\n\nFatbin ptx code:\n================\narch = sm_10\n\
         profile = compute_10\nhost = linux\ncompile_size = 64bit\nidentifier = {SOURCE}\n{OLD_PTX}\n\n\
         Fatbin cubin code:\n"
    );
    assert!(text.starts_with(&start), "{text}");
    let parts = [
        "\n.text._Z3funPi\nbar = 0\treg = 2\tlmem=0\tsmem=20\n",
        "\tcode for sm_10\n",
        "MVI R1, 0x1;",
        "profile = sm_20@compute_20\n",
        "\n.text.store\n",
        "\tcode for sm_20\n",
        "MOV R1, c[0x1][0x100];",
    ];
    parts.iter().fold(&*text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{part:?} in {rest}")).1);
}

#[test]
fn every_host_holds_the_same_code() {
    let (narrow, windows) = (Data::old_fatbin(4, 4, 4), Data::old_fatbin(4, 8, 4));
    let hosts = [
        (cuda_3().elf_program(), "linux", 64),
        (cuda_3().object(BinaryFormat::Elf), "linux", 64),
        (narrow.object(BinaryFormat::Elf), "linux", 32),
        (cuda_3().object(BinaryFormat::MachO), "mac", 64),
        (narrow.object(BinaryFormat::Coff), "windows", 32),
        (windows.object(BinaryFormat::Coff), "windows", 64),
        (build::pe_library(b".nvFatBi", &windows.linked_at(0x1000)), "windows", 64),
    ];
    let expected =
        [("hw.sm_10.cubin", SMALL.into()), ("hw.sm_10.ptx", OLD_PTX.into()), ("hw.sm_20.cubin", fermi_cubin())];
    for (host, system, bits) in hosts {
        let folder = Folder::with_input(&host);
        assert!(
            folder.run("cuobjdump input").success().contains(&format!("host = {system}\ncompile_size = {bits}bit\n"))
        );
        folder.run("cuobjdump -xelf all -xptx all input").success();
        assert_eq!(folder.new_files(), expected.clone().map(|(name, contents)| (name.to_owned(), contents)).into());
    }
}

#[test]
fn before_version_4_there_is_no_list_of_elf_cubins() {
    let file = Data::old_fatbin(3, 8, 8).elf_program();
    assert_eq!(cuobjdump("-lelf -f hw.cu", &file).success(), "ELF file    1: hw.sm_10.cubin\n");
    assert_eq!(cuobjdump("-ltext", &file).success(), "SASS text section 1 : hw-_Z3funPi.sm_10.elf.bin\n");
    cuobjdump("", &Data::old_fatbin(9, 8, 8).elf_program())
        .failure(&["fatbin 1: the struct has the unknown version 9"]);
}

#[test]
fn a_list_may_end_in_memory_that_the_file_lacks() {
    let file =
        cuda_3().pointing(cuda_3().next_elf_node(), cuda_3().bss()).pointing(8 * 8, cuda_3().bss() + 32).elf_program();
    assert_eq!(cuobjdump("-fnam", &file).success(), cuobjdump("-fnam", &cuda_3().elf_program()).success());
}

#[test]
fn a_wrong_pointer_costs_only_its_list() {
    let (next, first) = (cuda_3().next_elf_node(), cuda_3().pointers.last().unwrap().1);
    for (place, target, message, cubins) in [
        (next, first, "the ELF cubins: the list leads back into itself", 2),
        (next, 0x10_0000, "the ELF cubins: the address 0x500000 lies outside the file", 2),
        (next, cuda_3().bss() + 60, "the ELF cubins: a pointer leads past the end of its section", 2),
        (7 * 8, 0x10_0000, "the text cubins: the address 0x500000 lies outside the file", 1),
        (4 * 8, 0x10_0000, "the source's name: the address 0x500000 lies outside the file", 0),
    ] {
        let run = cuobjdump("-lelf", &cuda_3().pointing(place, target).elf_program());
        assert_eq!(run.failure(&["input: .nvFatBinSegment: fatbin 1: ", message]).lines().count(), cubins);
    }
}

#[test]
fn a_small_file_cannot_stand_for_any_amount_of_code() {
    let mut data = cuda_3();
    let pair = [data.string("compute_10"), data.string(&"x".repeat(10_000))];
    let list = data.node(&pair.repeat(100), 202);
    let run = cuobjdump("-lptx", &data.pointing(6 * 8, list).elf_program());
    assert!(run.status == 1 && run.stderr.contains("the same bytes again and again"), "{run:?}");
    assert!(run.stdout.lines().count() < 10);
}

#[test]
fn the_shipping_commands_read_it_too() {
    let program = cuda_3().elf_program();
    let folder = Folder::with_input(&program);
    let json = |line| serde_json::from_str::<serde_json::Value>(&folder.run(line).success()).unwrap();
    let input = &json("info --json input")["inputs"][0];
    assert!(input["kernels"] == 1 && input["linked"]["fatbins"] == 1 && input["in_data"]["fatbins"] == 0, "{input}");
    assert_eq!(json("size --json input")["total"]["stored"], program.len());
    assert_eq!(json("runs-on --json --gpu 1.3,2.1 --no-jit input")["runs"], true);
    folder.run("extract input").success();
    assert_eq!(folder.new_files()["input.1.sm_10.cubin"], SMALL.as_bytes());
}

#[test]
fn cuda_4_0_has_its_fatbin_among_other_data() {
    let mut data =
        Data { bytes: fields(&[(0x4662_43b1, 4), (1, 4), (0, 8), (0, 8)]), pointers: Vec::new(), pointer_size: 8 };
    let start = data.add(&[fatbin(&[Entry::ptx(10)]), b"other data".to_vec()].concat());
    let data = data.pointing(8, start);
    for host in [data.elf_program(), data.object(BinaryFormat::Elf)] {
        assert_eq!(cuobjdump("-lptx", &host).success(), "PTX file    1: input.1.sm_10.ptx\n");
    }
    cuobjdump("-lptx", &data.pointing(8, 0x10_0000).elf_program())
        .failure(&["fatbin 1: the address 0x500000 lies outside"]);
}

#[test]
fn random_damage_never_panics() {
    let hosts = [
        cuda_3().elf_program(),
        cuda_3().object(BinaryFormat::Elf),
        Data::old_fatbin(4, 4, 4).object(BinaryFormat::Coff),
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let damaged = (0..900).map(|round| {
        let mut host = hosts[round % hosts.len()].clone();
        for _ in 0..6 {
            let place = random.usize(..host.len());
            host[place] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        host
    });
    let damaged: Vec<_> = damaged.collect();
    let archive = build::archive(&damaged.iter().map(|host| ("a.o", &host[..])).collect::<Vec<_>>());
    let run = cuobjdump("-ptx -sass -elf -cubin -res-usage", &archive);
    assert!(run.status == 1 && !run.stderr.contains("panic"), "{}", run.stderr);
    assert!(run.stdout.matches("key = ").count() > 450);
}
