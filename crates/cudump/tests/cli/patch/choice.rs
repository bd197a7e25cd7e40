//! Which cubin the edit replaces.

use serde_json::json;

use super::{assert_warns, cubin, cubins, edit, entry, fatbin_with, original, patch, refused, run_in};
use crate::build::{self, Entry, NOP, SPECIFIC, STORE, fatbin};
use crate::run::Folder;

#[test]
fn identical_copies_are_all_patched() {
    let (output, json) = patch(&fatbin_with(&original(80)).repeat(2), &edit(80, 2000), "");
    assert!(output == fatbin_with(&edit(80, 2000)).repeat(2));
    assert_eq!(json["patched"][1]["place"], "fatbin 2, entry 2 (sm_80), module 2");
    assert_eq!((&json["patched"][1]["functions"], &json["other_copies"]), (&json!(["k"]), &json!([])));
}

#[test]
fn cubins_that_differ_are_listed_and_at_chooses() {
    let (twin, edit) = (cubin(80, "k", &NOP, 8), edit(80, 2000));
    let input = [fatbin_with(&original(80)), fatbin_with(&twin)].concat();
    let places = ["--at 'fatbin 1, entry 2 (sm_80), module 1'", "--at 'fatbin 2, entry 2 (sm_80), module 2'"];
    refused(&input, &edit, &["fits 2 cubins", places[0], places[1]]);

    let (output, json) = patch(&input, &edit, "--at module*2");
    assert!(output == [fatbin_with(&original(80)), fatbin_with(&edit)].concat());
    assert_eq!(json["other_copies"], json!([{"member": null, "module": 1, "location": "fatbin 1", "kernels": ["k"]}]));
    assert!(patch(&input, &edit, "--at module*1 --at module*2").0 == fatbin_with(&edit).repeat(2));
    run_in(&Folder::with_input(&input), &edit, "--at elsewhere --dry-run")
        .error(&["no cubin that the edit fits is at"]);
}

#[test]
fn the_same_kernels_count_for_more_than_some_in_common() {
    let both = build::cubin_of_class(true, 80, &[("k", &NOP), ("other", &NOP)]);
    let (output, json) = patch(&[fatbin_with(&both), fatbin_with(&original(80))].concat(), &edit(80, 8), "");
    assert!(output == [fatbin_with(&both), fatbin_with(&edit(80, 8))].concat());
    assert_eq!(json["other_copies"][0]["kernels"], json!(["k"]));

    // A copy of a kernel that has not changed is of no interest.
    let edit = build::cubin_of_class(true, 80, &[("k", &NOP), ("other", &STORE)]);
    let (output, json) = patch(&[fatbin_with(&both), fatbin_with(&original(80))].concat(), &edit, "");
    assert!(cubins(&output)[1] == edit && json["other_copies"] == json!([]));
}

#[test]
fn another_target_or_other_kernels_are_no_match() {
    let input = fatbin_with(&original(80));
    refused(&input, &edit(86, 8), &["no linked cubin for sm_86", "it has cubins for sm_75, sm_80"]);
    refused(&input, &cubin(80, "other", &NOP, 8), &["no linked cubin for sm_80", "(other)"]);
    refused(&input, &build::patched(edit(80, 8), 16, &[1]), &["no relocatable cubin for sm_80"]);
    refused(&fatbin(&[entry(90, &original(90)).with_flags(SPECIFIC)]), &edit(90, 8), &["cubins for sm_90a"]);
    refused(&fatbin(&[Entry::ptx(80)]), &edit(80, 8), &["cubins for no target"]);
    refused(&input, &build::cubin_of_class(false, 80, &[("k", &NOP)]), &["another width"]);
}

#[test]
fn an_edit_that_is_no_whole_cubin_is_refused() {
    let input = fatbin_with(&original(80));
    refused(&input, &input, &["edit: ", "an edit is one cubin"]);
    refused(&input, &edit(80, 8)[..200], &["edit: ", "truncated"]);
}

#[test]
fn an_edit_that_changes_nothing_says_so() {
    let input = fatbin_with(&original(80));
    let (output, json) = patch(&input, &original(80), "");
    assert!(output == input);
    assert_warns(&json, "nothing changes");
}
