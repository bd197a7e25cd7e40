//! What a person at a terminal sees, and a script does not.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::build::{self, Entry, elf_object, fatbin};
use crate::run::{Folder, SAMPLE, cuobjdump};

/// What appears on a terminal that `attach` makes one of the streams.
fn screen(line: &str, input: &[u8], attach: impl FnOnce(&mut Command, Stdio) -> &mut Command) -> String {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
    tcsetwinsize(&terminal, Winsize { ws_row: 24, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();

    let folder = Folder::with_input(input);
    let mut command = folder.command(&format!("{line} input"));
    let mut child = attach(command.stdout(Stdio::null()).stderr(Stdio::null()), terminal.into()).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Linux ends a terminal's output with an error, not with an end of file.
    let _ = File::from(master).read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

#[track_caller]
fn assert_hint(options: &str, input: &[u8], hint: &str) {
    let in_script = cuobjdump(options, input);
    assert!(in_script.status == 0 && !in_script.stderr.contains("hint"), "{in_script:?}");
    let shown = screen(&format!("cuobjdump {options}"), input, Command::stderr);
    assert_eq!(shown.lines().count(), in_script.stderr.lines().count() + 1, "{shown}");
    assert_eq!(shown.lines().last().unwrap(), format!("cuobjdump hint    : {hint}"));
}

#[test]
fn the_pager_is_a_command_for_the_shell() {
    let paged = |pager: &str| {
        screen("sass -k saxpy --color never", SAMPLE, |command, terminal| command.env("PAGER", pager).stdout(terminal))
    };
    let whole = paged("cat");
    assert_eq!(paged("sed -n '1,2 p'").lines().collect::<Vec<_>>(), whole.lines().take(2).collect::<Vec<_>>());
    assert_eq!(paged("LC_ALL=C tr a-z A-Z | cat"), whole.to_ascii_uppercase());
    assert!(whole.contains("registers") && paged("no-such-pager") == whole && paged("") == whole);
}

#[test]
fn a_table_is_paged_only_if_it_is_longer_than_the_screen() {
    let shown = |line: &str, kernels: usize| {
        let names: Vec<_> = (0..kernels).map(|number| format!("k{number}")).collect();
        let functions: Vec<_> = names.iter().map(|name| (name.as_str(), &build::NOP[..])).collect();
        let cubin = build::cubin_of_class(true, 80, &functions);
        screen(line, &cubin, |command, terminal| command.env("PAGER", "tr a-z A-Z").stdout(terminal))
    };
    assert!(shown("kernels", 30).contains("30 KERNELS") && shown("kernels", 3).contains("3 kernels"));
    assert!(shown("kernels --no-pager", 30).contains("30 kernels"));
}

#[test]
fn a_binary_of_ptx_and_an_empty_cubin() {
    let empty = Entry { payload: build::cubin_of_class(true, 52, &[]), ..Entry::cubin(52, "") };
    let file = fatbin(&[empty, Entry::ptx(80)]);
    let hint = "there is no machine code; the file holds PTX for compute_80. \
                To add it, build with -gencode arch=compute_80,code=sm_80";
    assert_hint("-sass", &file, hint);
    for options in ["-res-usage", "-elf", "-symbols", "-ltext", "-xtext all"] {
        assert_hint(options, &file, hint);
    }
}

#[test]
fn a_bare_cubin() {
    let holds = "the file holds machine code for sm_80";
    let no_ptx = format!("there is no PTX; {holds}. A cubin has none: build with -ptx or -fatbin instead");
    assert_hint("-ptx", &build::cubin(80, "k"), &no_ptx);
    assert_hint("-lptx", &build::cubin(80, "k"), &no_ptx);
    let no_entry = format!("there is no fatbin entry; {holds}. It is a bare cubin: try -sass or -res-usage");
    assert_hint("", &build::cubin(80, "k"), &no_entry);
}

#[test]
fn an_absent_architecture() {
    let hint = "there is no machine code for sm_86; the file holds machine code for sm_80, sm_90a, sm_120 \
                and PTX for compute_80. To add it, build with -gencode arch=compute_86,code=sm_86";
    assert_hint("-sass -arch sm_86", SAMPLE, hint);
}

#[test]
fn code_that_all_would_show() {
    let relocatable = fatbin(&[Entry::cubin(80, "unused"), Entry::ptx(80)]);
    let file = elf_object(&[(".nv_fatbin", &fatbin(&[Entry::cubin(80, "k")])), ("__nv_relfatbin", &relocatable)]);
    assert_hint("-ptx", &file, "the only PTX is in the relocatable code; add -all to see it");
    assert_hint("-sass -fun unused", &file, "'unused' is in the relocatable code; add -all to see it");
}

#[test]
fn wrong_names() {
    let nearest = |name, nearest| format!("-fun takes a whole mangled name; the nearest to '{name}': {nearest}");
    assert_hint("-sass -fun tile_product", SAMPLE, &nearest("tile_product", "_Z12tile_productPK6__halfS1_Pf"));
    assert_hint("-sass -fun blocksum", SAMPLE, &nearest("blocksum", "block_sum"));
    assert_hint("-sass -fun gemm", SAMPLE, "no function has a name like 'gemm'; -res-usage lists them all");
    assert_hint("-xelf sm_86", SAMPLE, "no name contains 'sm_86'; -lelf lists the names");
    assert_hint("-xtext gemm", SAMPLE, "no name contains 'gemm'; -ltext lists the names");
    assert_hint("-sass -findex 1", SAMPLE, "symbol 1 is no function; -elf lists the symbols");
}

#[test]
fn wrong_sources() {
    let file = fatbin(&[Entry::cubin(80, "k").with_source("a.cu"), Entry::ptx(80).with_source("b.cu")]);
    assert_hint("-ptx -f a.cu", &file, "the only PTX is from other source files; leave out -f to see it");
    assert_hint("-sass -f a.cu,c.cu", &file, "the sources are a.cu, b.cu");
}

#[test]
fn options_that_have_no_effect() {
    assert_hint("-sass -lelf -ltext -fun saxpy", SAMPLE, "-ltext, -sass, -fun have no effect with -lelf");
    assert_hint("-elf -sort", SAMPLE, "-sort has no effect with -elf");
    assert_hint("-findex 9", SAMPLE, "-findex has no effect without an option such as -sass");
}

#[test]
fn an_answer_needs_no_hint() {
    assert_eq!(screen("cuobjdump -res-usage -ptx -fun saxpy", SAMPLE, Command::stderr), "");
}

#[test]
fn text_from_a_file_stays_text() {
    let ptx = Entry { payload: "first\r\n\u{9b}2J\x07\n".into(), ..Entry::ptx(80) };
    let file = fatbin(&[Entry::cubin(80, "\x1b[31mred"), ptx]);
    let shown = screen("cuobjdump -res-usage -ptx", &file, Command::stdout);
    assert!(shown.contains("Function \\u{1b}[31mred:\n") && shown.contains("first\n\\u{9b}2J\\u{7}\n"), "{shown}");
    assert!(cuobjdump("-res-usage", &file).success().contains("Function \x1b[31mred:\n"));
    cuobjdump("", &build::archive(&[("\x1b[2J\n.o", b"\x7fELF")])).failure(&["input: \\u{1b}[2J\\u{a}.o: this ELF"]);
}

#[test]
fn nvdisasm_notes_ignored_options_and_keeps_names_text() {
    let cubin = build::cubin(80, "\x1b[31mred");
    assert_eq!(
        screen("nvdisasm -cfg -hex", &cubin, Command::stderr),
        "nvdisasm hint    : -hex has no effect with -cfg\n"
    );
    for view in ["", "-cfg", "-json"] {
        let shown = screen(&format!("nvdisasm {view}"), &cubin, Command::stdout);
        assert!(shown.contains("31mred") && !shown.contains('\x1b'), "{shown}");
    }
}
