//! No command costs the user a file.

use std::fs;

use crate::build::{self, elf_object};
use crate::run::{Folder, SAMPLE};

#[test]
fn no_output_replaces_a_file_that_was_read() {
    let folder = Folder::with_input(SAMPLE);
    let (object, source) = (elf_object(&[(".nv_fatbin", SAMPLE)]), "// the source\n".repeat(99));
    fs::create_dir(folder.path("site")).unwrap();
    fs::write(folder.path("site/k.o"), &object).unwrap();
    fs::hard_link(folder.path("site/k.o"), folder.path("twin")).unwrap();
    fs::write(folder.path("thin.a"), [b"!<thin>\n", &build::member_header("twin", object.len())[..]].concat()).unwrap();
    fs::write(folder.path("spill.cubin"), include_bytes!("../../../../samples/spill.cubin")).unwrap();
    fs::write(folder.path("spill.cu"), &source).unwrap();
    for line in [
        "report site -o site/k.o",
        "report site -o twin",
        "graph site -k block_sum --arch sm_80 -o site/k.o",
        "graph thin.a -k block_sum --arch sm_80 -o site/k.o",
        "report spill.cubin --source -o spill.cu",
    ] {
        folder.run(line).error(&["is an input, and is not overwritten"]);
    }
    assert_eq!(fs::read(folder.path("site/k.o")).unwrap(), object);
    assert_eq!(fs::read_to_string(folder.path("spill.cu")).unwrap(), source);
    // An earlier report among the inputs is no input.
    for _ in 0..2 {
        assert_eq!(folder.run("report site -o site/report.html").status, 0);
    }
}

#[test]
fn extracted_files_make_way_for_files_that_are_read() {
    let (name, other) = ("input.1.sm_80.cubin", build::cubin(80, "other"));
    let folder = Folder::with_input(SAMPLE);
    fs::write(folder.path(name), &other).unwrap();
    assert_eq!(folder.run("extract . -o . --force").status, 0);
    assert_eq!(folder.new_files()[name], other);
    assert!(folder.new_files().contains_key("input+2.1.sm_80.cubin"));

    let folder = Folder::with_input(SAMPLE);
    fs::write(folder.path(name), "-xelf all").unwrap();
    folder.run(&format!("cuobjdump --options-file {name} input")).success();
    assert_eq!(folder.new_files()[name], b"-xelf all");
    fs::write(folder.path("options"), "-arch sm_80").unwrap();
    folder.run("nvprune --options-file options input -o options").failure(&["is not overwritten"]);
}
