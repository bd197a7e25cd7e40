//! Libraries and programs that the C compiler links round four fatbins. When run, they print what their wrappers lead to.

use std::fs;
use std::process::Command;

use crate::run::{Folder, emulator};

/// The first is relocatable, and the second was linked from it.
const PARTS: [&str; 4] = ["source", "linked", "second", "third"];
pub const LIBRARY: &str = "-shared -fPIC";
/// An option that stands for a cross compiler, whose programs run under QEMU.
pub const ARM: &str = "-march=armv8-a";

pub struct Host {
    pub folder: Folder,
    is_library: bool,
    is_foreign: bool,
}

/// The options for other layouts and linkers, of which a machine may lack some.
pub fn other_layouts() -> impl Iterator<Item = String> {
    let layouts = [
        "-Wl,-z,pack-relative-relocs",
        "-Wl,-z,noseparate-code,-z,max-page-size=0x200000",
        "-Wl,--build-id=none,--hash-style=sysv",
        "-Wl,--emit-relocs",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=lld -Wl,-z,pack-relative-relocs",
        "-fuse-ld=mold",
        ARM,
    ];
    let programs = ["-static-pie", "-fuse-ld=lld -no-pie", "-fuse-ld=gold -pie"].map(String::from);
    let on_arm = ["-fPIE -pie", "-fno-PIE -no-pie"].map(|options| format!("{ARM} {options}"));
    layouts.map(|layout| format!("{LIBRARY} {layout}")).into_iter().chain(programs).chain(on_arm)
}

impl Host {
    /// The file is `input`. `None` if this machine's compiler lacks one of the `options`.
    pub fn link(options: &str, fatbins: &[Vec<u8>; 4]) -> Option<Self> {
        let is_foreign = options.contains(ARM) && (!cfg!(target_arch = "aarch64") || emulator().is_some());
        let host = Self { folder: Folder::with_input(b""), is_library: options.contains("-shared"), is_foreign };
        let sources = [("host.c", include_str!("host.c")), ("loader.c", include_str!("loader.c"))];
        sources.into_iter().for_each(|(name, text)| fs::write(host.folder.path(name), text).unwrap());
        PARTS.into_iter().zip(fatbins).for_each(|(name, code)| fs::write(host.folder.path(name), code).unwrap());
        let offset = if options.contains("OFFSET") { "" } else { "-DOFFSET=0" };
        let program = if host.is_library { "" } else { "-DPROGRAM" };
        let is_linked = host.tool(&format!("cc -g -Wl,--build-id host.c -o input {offset} {program} {options}"))
            && (!is_foreign || host.tool("qemu-aarch64 --version"));
        assert!(!is_linked || !host.is_library || host.tool("cc loader.c -o loader -ldl"));
        is_linked.then_some(host)
    }

    /// Whether it is installed, and succeeds.
    pub fn tool(&self, line: &str) -> bool {
        let words: Vec<_> = line.split_whitespace().collect();
        let name = match words[0] {
            "cc" if self.is_foreign => "aarch64-linux-gnu-gcc",
            "strip" if self.is_foreign => "aarch64-linux-gnu-strip",
            name => name,
        };
        let run = Command::new(name).args(&words[1..]).current_dir(self.folder.path("")).output();
        run.is_ok_and(|run| run.status.success())
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.folder.path("input")).unwrap()
    }

    pub fn size(&self) -> usize {
        self.bytes().len()
    }

    /// Where the note is in the file.
    pub fn build_id(&self) -> Option<u64> {
        use object::{Object, ObjectSection};
        let bytes = self.bytes();
        let file = object::File::parse(&*bytes).unwrap();
        let (offset, size) = file.section_by_name(".note.gnu.build-id")?.file_range()?;
        assert!(bytes[..(offset + size) as usize].ends_with(file.build_id().unwrap().unwrap()));
        Some(offset)
    }

    /// Runs a command of cudump's that replaces the file, and returns its warnings.
    #[track_caller]
    pub fn change(&self, line: &str) -> String {
        let is_in_first_page = || self.build_id().map(|offset| offset < 4096);
        let was_in_first_page = is_in_first_page();
        let run = self.folder.run(&format!("{line} -o input"));
        assert_eq!((run.status, is_in_first_page()), (0, was_in_first_page), "{}", run.stderr);
        run.stderr
    }

    /// The fatbins that its wrappers lead to in memory.
    pub fn loaded(&self) -> Result<Vec<u8>, String> {
        let program = self.folder.path(if self.is_library { "loader" } else { "input" });
        let mut command = Command::new(&program);
        if self.is_foreign {
            command = Command::new("qemu-aarch64");
            command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
        }
        let run = command.arg(self.folder.path("input")).output().map_err(|error| error.to_string())?;
        let failure = || format!("{} {}", run.status, String::from_utf8_lossy(&run.stderr));
        if run.status.success() { Ok(run.stdout) } else { Err(failure()) }
    }
}
