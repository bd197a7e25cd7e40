//! `sass --editable`, and `asm` on its text.

use std::fs;

use crate::run::{Folder, SAMPLE};

const CUBIN: &[u8] = include_bytes!("../../../../samples/spill.cubin");
const ASSEMBLE: &str = "asm input -o output";

fn text(input: &[u8], options: &str) -> String {
    Folder::with_input(input).run(&format!("sass --editable input {options}")).success()
}

#[test]
fn a_cubin_comes_back_however_its_text_was_saved() {
    let text = text(CUBIN, "");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1 = [b"// gr\xf6\xdfe\n", text.as_bytes()].concat();
    for saved in [text.into_bytes(), windows.into_bytes(), wide, latin_1] {
        let folder = Folder::with_input(&saved);
        assert_eq!(folder.run(ASSEMBLE).success(), "");
        assert!(folder.new_files()["output"] == CUBIN);
    }
}

#[test]
fn a_text_is_of_one_cubin() {
    let folder = Folder::with_input(SAMPLE);
    folder.run("sass --editable input").error(&["there are 3 cubins", "--arch: sm_80, sm_90a"]);
    folder.run("sass --editable input --arch 90 --module 2").error(&["module 2 has no such machine code"]);
    let kernel = text(SAMPLE, "--arch 90 -k saxpy");
    assert!(kernel.matches(".kernel").count() == 1 && !kernel.contains(".section"), "{kernel}");
    Folder::with_input(kernel.as_bytes()).run(ASSEMBLE).error(&["cudump patch"]);
}

#[test]
fn a_hazard_leaves_the_output_as_it_was_unless_it_is_allowed() {
    let folder = Folder::with_input(text(SAMPLE, "--arch 90").replace("[B--2---", "[B------").as_bytes());
    fs::write(folder.path("output"), "earlier").unwrap();
    let refused = folder.run(ASSEMBLE);
    assert!(refused.status == 1 && refused.stderr.contains("without waiting for LDG on line"), "{}", refused.stderr);
    assert_eq!(folder.new_files()["output"], b"earlier");

    let allowed = folder.run(&format!("{ASSEMBLE} --allow-hazards"));
    assert!(allowed.status == 0 && allowed.stderr.starts_with("warning: input:"), "{}", allowed.stderr);
    assert_eq!(folder.run("check output --only hazard").status, 1);
}

#[test]
fn the_kernel_in_the_manual_assembles() {
    let manual = include_str!("../../../../docs/editing.md").split_once("## A kernel from scratch").unwrap().1;
    let folder = Folder::with_input(manual.split("```").nth(1).unwrap().as_bytes());
    folder.run(ASSEMBLE).success();
    folder.run("check output --only hazard").success();
    assert!(folder.run("sass output").success().contains("FMUL R"));
}
