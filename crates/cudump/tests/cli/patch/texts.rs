//! Edits in the text of `sass --editable`.

use serde_json::json;

use super::{assert_warns, cubins, entry, patch, refused, run_in};
use crate::build::fatbin;
use crate::run::{Folder, SAMPLE};

fn text(input: &[u8], options: &str) -> String {
    Folder::with_input(input).run(&format!("sass --editable input {options}")).success()
}

/// It rounds otherwise, and has grown.
fn edited(text: &str) -> String {
    assert!(text.contains("FFMA ") && text.contains("] EXIT ;"));
    text.replace("FFMA ", "FFMA.RZ ").replace("] EXIT ;", &format!("] NOP ;\n{}EXIT ;", "NOP ;\n".repeat(40)))
}

fn assembled(text: &str) -> Vec<u8> {
    let folder = Folder::with_input(text.as_bytes());
    folder.run("asm input -o output").success();
    folder.new_files().remove("output").unwrap()
}

#[test]
fn the_text_of_a_cubin_goes_in_as_asm_makes_it() {
    let edit = edited(&text(SAMPLE, "--arch 80"));
    let (output, json) = patch(SAMPLE, edit.as_bytes(), "");
    assert!(cubins(&output)[0] == assembled(&edit) && cubins(&output)[1..] == cubins(SAMPLE)[1..]);
    assert_eq!(json["warnings"], json!([]));
}

#[test]
fn the_text_of_a_kernel_changes_that_kernel_and_leaves_no_mercury_behind() {
    let (output, json) = patch(SAMPLE, edited(&text(SAMPLE, "--arch 120 -k saxpy")).as_bytes(), "");
    assert!(text(&output, "--arch 120 -k saxpy").contains("FFMA.RZ") && cubins(&output)[..2] == cubins(SAMPLE)[..2]);
    let has_mercury = |file: &[u8]| cubins(file)[2].windows(5).any(|window| window == b"merc.");
    assert!(has_mercury(SAMPLE) && !has_mercury(&output));
    assert_eq!((&json["patched"][0]["functions"], &json["warnings"]), (&json!(["saxpy"]), &json!([])));
}

#[test]
fn code_without_mercury_is_promised_to_its_own_chip_alone() {
    let (patched, _) = patch(SAMPLE, edited(&text(SAMPLE, "--arch 120")).as_bytes(), "");
    let runs_on = |input: &[u8], gpu| Folder::with_input(input).run(&format!("runs-on input --no-jit --gpu {gpu}"));
    assert_eq!(runs_on(SAMPLE, "12.1").status, 0);
    for input in [&patched, &cubins(&patched)[2]] {
        let sibling = runs_on(input, "12.1");
        assert!(sibling.status == 1 && sibling.stdout.contains("without Mercury sections"), "{}", sibling.stdout);
        assert_eq!(runs_on(input, "12.0").status, 0);
    }
}

#[test]
fn a_text_finds_its_origin_among_cubins_with_the_same_kernels() {
    let old = cubins(SAMPLE).swap_remove(0);
    let (original, once) = (text(&old, "-k saxpy"), assembled(&edited(&text(&old, ""))));
    let file = |first: &[u8], second: &[u8]| [fatbin(&[entry(80, first)]), fatbin(&[entry(80, second)])].concat();
    let edit = original.replace("FFMA ", "FFMA.RM ");
    let (output, json) = patch(&file(&once, &old), edit.as_bytes(), "");
    assert!(json["patched"][0]["module"] == 2 && cubins(&output)[0] == once);

    // Now the origin is gone, and only the names are left to go by.
    refused(&output, edit.as_bytes(), &["fits 2 cubins"]);
    let (output, json) = patch(&once, edit.as_bytes(), "");
    assert!(text(&output, "-k saxpy").contains("FFMA.RM"));
    assert_warns(&json, "printed from another cubin");
}

#[test]
fn mistakes_are_shown_with_their_lines() {
    let kernel = text(SAMPLE, "--arch 80 -k saxpy");
    refused(SAMPLE, kernel.replace("FFMA", "FMFA").as_bytes(), &["error: edit:", "`FMFA` is no instruction", "^^^^"]);
    refused(SAMPLE, kernel.replacen("b32", "b64", 1).as_bytes(), &["the parameters of saxpy"]);
    refused(SAMPLE, b"no text of ours", &["error: edit:1:1"]);
    refused(SAMPLE, b".cudump 1\n.target sm_80\n.kernel other\nEXIT", &["no cubin for sm_80", "(other)"]);
}

#[test]
fn a_hazard_is_refused_unless_it_is_allowed() {
    let edit = text(SAMPLE, "--arch 90 -k saxpy").replace("[B--2---", "[B------");
    let folder = Folder::with_input(SAMPLE);
    assert!(run_in(&folder, edit.as_bytes(), "-o output").status == 1 && folder.new_files().is_empty());
    let (output, json) = patch(SAMPLE, edit.as_bytes(), "--allow-hazards");
    assert!(output != SAMPLE);
    assert_warns(&json, "edit:");
}
