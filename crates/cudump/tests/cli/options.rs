//! Spellings, selection, and mistakes on the command line.

use crate::build::{self, Entry, SPECIFIC, fatbin};
use crate::run::{Folder, SAMPLE, cuobjdump};

#[test]
fn long_and_short_spellings_before_or_after_the_file() {
    let folder = Folder::with_input(SAMPLE);
    let short = folder.run("cuobjdump -all -res-usage -ptx -arch sm_80 -fun saxpy input").success();
    assert!(short.contains(" Function saxpy:") && !short.contains(" Function block_sum:") && short.contains(".entry"));
    let long =
        "cuobjdump input --all-fatbin --dump-resource-usage --dump-ptx --gpu-architecture=sm_80 --function saxpy,";
    assert_eq!(folder.run(long).success(), short);
}

#[test]
fn arch_takes_any_architecture_and_ignores_suffixes() {
    let specific = Entry::cubin(90, "k").with_flags(SPECIFIC);
    let file = fatbin(&[Entry::cubin(20, "k"), Entry::ptx(20), Entry::cubin(80, "k"), specific, Entry::ptx(90)]);
    let list = |arch| cuobjdump(&format!("-lelf -lptx -arch {arch}"), &file).success();
    assert_eq!(list("sm_20"), "ELF file    1: input.1.sm_20.cubin\nPTX file    1: input.1.sm_20.ptx\n");
    assert_eq!(list("sm_90"), "ELF file    1: input.1.sm_90a.cubin\nPTX file    1: input.1.sm_90.ptx\n");
    assert_eq!(list("sm_90a"), list("sm_90"));
    assert_eq!(cuobjdump("-arch sm_86", &file).success(), "");
}

#[test]
fn arch_hides_a_bare_cubin_only_where_nvidia_does() {
    assert_ne!(cuobjdump("-res-usage -arch sm_86", &build::cubin(80, "k")).success(), "");
    assert_eq!(cuobjdump("-res-usage -arch sm_90a", &build::cubin(80, "k")).success(), "");
}

#[test]
fn a_function_that_some_cubins_lack_is_no_cause_for_a_warning() {
    let file = fatbin(&[Entry::cubin(80, "a"), Entry::cubin(80, "b")]);
    assert_eq!(cuobjdump("-res-usage -fun b", &file).success().matches(" Function ").count(), 1);
}

#[test]
fn a_function_found_nowhere_gets_one_line_and_succeeds() {
    let run = cuobjdump("-sass -fun sax", SAMPLE);
    assert_eq!((run.status, &*run.stderr), (0, "cuobjdump warning : Function listed in --function 'sax' not found\n"));
}

#[test]
fn an_empty_list_gets_one_line_and_succeeds() {
    let run = cuobjdump("-lptx", &build::cubin(80, "k"));
    let line = "cuobjdump info    : No PTX file found to extract from 'input'. You may try with -all option.\n";
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", line));
}

#[test]
fn listing_overrides_dumping() {
    assert_eq!(cuobjdump("-sass -ptx -lptx", SAMPLE).success(), "PTX file    1: input.1.sm_80.ptx\n");
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::with_input(SAMPLE);
    for (line, message) in [
        ("cuobjdump -sas input", "Unknown option '-sas'; did you mean '-sass'?"),
        ("cuobjdump -sass -findex 1,2 input", "'1,2' is no symbol's number"),
        ("cuobjdump input -arch", "'-arch' needs a value"),
        ("cuobjdump -sass=1 input", "'-sass' takes no value"),
        ("cuobjdump -arch 80 input", "'80' is no architecture"),
        ("cuobjdump -sass", "No input file"),
        ("cuobjdump input other", "not both 'input' and 'other'"),
        ("nvdisasm input", "It holds fatbins"),
        ("nvdisasm -b sm_80 input", "'sm_80' is no architecture"),
        ("nvdisasm -b SM999 input", "cannot disassemble code for sm_999"),
    ] {
        assert_eq!(folder.run(line).failure(&[message]), "");
    }
}

#[test]
fn no_arguments_print_the_help() {
    let folder = Folder::with_input(b"");
    for line in ["", "cuobjdump", "nvdisasm"] {
        assert!(folder.run(line).success().starts_with(&format!("Usage: cudump {line}")));
    }
}
