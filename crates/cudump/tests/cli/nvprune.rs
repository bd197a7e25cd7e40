//! `cudump nvprune`. The entries that stay are those that releases 13.2 and 12.9 kept.

use std::fs;

use object::read::archive::ArchiveFile;
use object::write::{Relocation, Symbol, SymbolSection};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::build::{self, Entry, archive, elf_object, fatbin};
use crate::prune::{entry, fatbin_of, names};
use crate::run::Folder;

const NOTHING_LEFT: &str =
    "nvprune warning : No device code that matched architecture, so stripped out all device code\n";

fn pruned(release: &str, options: &str, input: &[u8]) -> Vec<u8> {
    let folder = Folder::with_input(input);
    let run = folder.run_as(release, &format!("nvprune {options} input -o output"));
    let output = folder.new_files().remove("output").unwrap_or_else(|| panic!("{}", run.stderr));
    let warning = if names(&output).replace('|', "").trim().is_empty() { NOTHING_LEFT } else { "" };
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", warning));
    output
}

#[test]
fn a_name_stands_for_the_best_fit_and_in_12_9_for_itself() {
    let input = fatbin_of("sm_50 compute_75 sm_80 compute_80 sm_86 sm_90 sm_90a lto_90 sm_100f compute_120 lto_120");
    for (name, newest, old) in [
        ("sm_80", "sm_80", "sm_80"),
        ("sm_89", "sm_86", ""),
        ("sm_75", "compute_75", ""),
        ("sm_52", "", ""),
        ("sm_50", "sm_50", "sm_50"),
        ("sm_90", "sm_90", "sm_90"),
        ("sm_90a", "sm_90a", "sm_90a"),
        ("sm_103", "sm_100f", ""),
        ("sm_110", "compute_80", ""),
        ("compute_86", "compute_80", ""),
        ("lto_120", "compute_120 lto_120", "lto_120"),
    ] {
        let kept = |release| names(&pruned(release, &format!("-arch {name}"), &input));
        assert_eq!([kept(""), kept("12.9")], [newest, old], "{name}");
    }
    for (input, name, kept) in [
        ("sm_80 compute_89", "sm_89", "compute_89"),
        ("sm_90 compute_90a", "sm_90a", "sm_90"),
        ("sm_100 sm_101", "sm_110", "sm_101"),
        ("sm_100 sm_101", "sm_103", "sm_100"),
        ("lto_80 sm_75", "sm_86", "lto_80"),
    ] {
        assert_eq!(names(&pruned("", &format!("-arch {name}"), &fatbin_of(input))), kept);
    }
}

#[test]
fn takes_gencode_as_nvcc_writes_it() {
    let input = fatbin_of("sm_80 compute_80 sm_86 sm_90");
    for options in [
        "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode code=sm_90",
        "--generate-code=code=\"sm_90,sm_80\",arch=compute_80 --generate-code code=compute_80",
    ] {
        assert_eq!(pruned("", options, &input), fatbin_of("sm_80 compute_80 sm_90"));
    }
}

#[test]
fn possible_codes_are_all_that_could_serve() {
    let input = fatbin_of("compute_75 sm_75 sm_80 sm_86 sm_87 compute_87 sm_90a compute_90a sm_100 compute_100f");
    for (name, kept) in [
        ("sm_89", "compute_75 sm_80 sm_86 compute_87"),
        ("sm_87", "compute_75 sm_87 compute_87"),
        ("sm_90", "compute_75 compute_87"),
        ("sm_90a", "compute_75 compute_87 sm_90a compute_90a"),
        ("sm_103", "compute_75 compute_87 compute_100f"),
        ("compute_87", "compute_87"),
    ] {
        assert_eq!(names(&pruned("12.9", &format!("-ipc -arch {name}"), &input)), kept, "{name}");
    }
}

#[test]
fn relocatable_cubins_can_be_left_out() {
    let code = fatbin_of("sm_80 compute_80");
    let input = elf_object(&[(".nv_fatbin", &code), ("__nv_relfatbin", &code)]);
    let output = pruned("", "-no-relocatable-elf -gencode code=[sm_80,compute_80]", &input);
    assert_eq!(names(&output), "sm_80 compute_80 | compute_80");
}

#[test]
fn a_group_loses_single_members() {
    let [a, b, c] = ["sm_80", "sm_86", "sm_90"].map(|name| entry(name).with_source("k.cu"));
    let input = build::fatbin_of_bytes(&build::group(&[a.clone(), b, c.clone()]));
    let folder = Folder::with_input(&pruned("", "-gencode code=[sm_80,sm_90]", &input));
    folder.run("cuobjdump -xelf all input").success();
    assert_eq!(Vec::from_iter(folder.new_files().into_values()), [a.payload, c.payload]);
    assert_eq!(pruned("", "-arch sm_75", &input), fatbin(&[]));
}

/// As `ld -r` leaves them: the first pointer counts from the section, and the second from a symbol.
fn object_of_three(cpu: object::Architecture, fatbins: [Vec<u8>; 3]) -> Vec<u8> {
    let mut object = object::write::Object::new(object::BinaryFormat::Elf, cpu, object::Endianness::Little);
    let code = object.add_section(vec![], b".nv_fatbin".into(), object::SectionKind::ReadOnlyData);
    let wrappers = object.add_section(vec![], b".nvFatBinSegment".into(), object::SectionKind::Data);
    let starts = fatbins.each_ref().map(|fatbin| object.append_section_data(code, fatbin, 8));
    let last = object.add_symbol(Symbol {
        name: b"last".into(),
        value: starts[2],
        size: fatbins[2].len() as u64,
        kind: object::SymbolKind::Data,
        scope: object::SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Section(code),
        flags: object::SymbolFlags::None,
    });
    for (symbol, addend) in [(object.section_symbol(code), starts[1] as i64), (last, 0)] {
        let offset = 8 + object.append_section_data(wrappers, &build::fields(&[(0x4662_43b1, 4), (1, 4), (0, 8)]), 8);
        let (kind, encoding) = (object::RelocationKind::Absolute, object::RelocationEncoding::Generic);
        let flags = object::RelocationFlags::Generic { kind, encoding, size: 8 * cpu.address_size().unwrap().bytes() };
        object.add_relocation(wrappers, Relocation { offset, symbol, addend, flags }).unwrap();
    }
    object.write().unwrap()
}

#[test]
fn relocations_and_symbols_follow_their_fatbins() {
    for cpu in [object::Architecture::X86_64, object::Architecture::I386] {
        let input = object_of_three(cpu, ["sm_90 sm_80", "sm_75", "sm_80 sm_86"].map(fatbin_of));
        let output = pruned("", "-arch sm_80", &input);
        assert_eq!(output, object_of_three(cpu, ["sm_80", "", "sm_80"].map(fatbin_of)));
        let file = object::File::parse(&*output).unwrap();
        let (_, relocation) = file.section_by_name(".nvFatBinSegment").unwrap().relocations().last().unwrap();
        assert_eq!(relocation.target(), RelocationTarget::Symbol(file.symbol_by_name("last").unwrap().index()));
    }
}

#[test]
fn an_archive_keeps_its_other_members_and_its_index() {
    let object = |names| elf_object(&[(".nv_fatbin", &fatbin_of(names))]);
    let library = |first: &[u8], last: &[u8]| {
        let index_size = 4 + 2 * 4 + b"a\0b\0".len();
        let first_at = 8 + 60 + index_size;
        let numbers = [2, first_at, first_at + 60 + first.len() + 60 + 4].map(|number| (number as u32).to_be_bytes());
        let index = [numbers.as_flattened(), b"a\0b\0"].concat();
        archive(&[("", &index), ("k.o", first), ("notes", b"odd"), ("k.o", last)])
    };
    let output = pruned("", "-arch sm_86", &library(&object("sm_75 sm_86"), &object("sm_86 sm_90")));
    assert_eq!(output, library(&object("sm_86"), &object("sm_86")));
    assert_eq!(ArchiveFile::parse(&*output).unwrap().symbols().unwrap().unwrap().count(), 2);

    let folder = Folder::with_input(&output);
    let verbose = folder.run("nvprune -v -arch sm_86 input -o input").stderr;
    assert_eq!(verbose, "prune input:k.o\nprune input:notes\nprune input:k.o\n");
}

#[test]
fn the_output_may_be_the_input() {
    let folder = Folder::with_input(&fatbin_of("sm_80 sm_90"));
    folder.run("nvprune --generate-code=arch=compute_90,code=sm_90 input -o input").success();
    assert_eq!(fs::read(folder.path("input")).unwrap(), fatbin_of("sm_90"));
    assert!(folder.new_files().is_empty());
}

#[test]
fn a_wrong_command_or_file_writes_nothing() {
    let good = fatbin(&[Entry::cubin(80, "k")]);
    let library = build::patched(elf_object(&[(".nv_fatbin", &good)]), 16, &[3]);
    for (options, input, cause) in [
        ("-o output", &good[..], "Either -arch or -gencode"),
        ("-arch sm_80 -gencode code=sm_80 -o output", &good, "Either -arch or -gencode"),
        ("-arch sm_80", &good, "Must specify output file"),
        ("-arch 80 -o output", &good, "'80' is no architecture"),
        ("-gencode code=sm_80,sm_86 -o output", &good, "code=[sm_80,compute_80]"),
        ("-arch sm_80 -o missing/output", &good, "cannot write 'missing/output'"),
        ("-arch sm_80 -o output", &library, "not relocatable; `cudump prune`"),
        ("-arch sm_80 -o output", &good[..good.len() - 1], "truncated"),
        ("-arch sm_80 -o output", &build::cubin(80, "k"), "a cubin"),
        ("-arch sm_80 -o output", b"!<thin>\n", "thin archive"),
        ("-arch sm_80 -o output", b"some text", "not an executable"),
    ] {
        let folder = Folder::with_input(input);
        folder.run(&format!("nvprune {options} input")).failure(&[cause]);
        assert!(folder.new_files().is_empty());
    }
}
