//! What `diff` finds where the instructions are the same, or there are none.

use serde_json::json;

use super::diff::diff;
use super::{SHAPES, json};
use crate::build::{self, Entry, fatbin};
use crate::run::Folder;
use crate::shipping::files::{ptx, zip};

const OLD: &[u8] = include_bytes!("interface.cubin");
const NEW: &[u8] = include_bytes!("interface-edited.cubin");

fn names(list: &str, options: &str, old: &[u8], new: &[u8]) -> Vec<String> {
    let answer = json(&diff(&format!("--json {options}"), old, new));
    let name = |one: &serde_json::Value| one.get("new").unwrap_or(one)["name"].as_str().unwrap().to_owned();
    let mut names = Vec::from_iter(answer[list].as_array().unwrap().iter().map(name));
    names.sort();
    names
}

#[test]
fn the_size_of_a_variable_and_the_addresses_in_it_count() {
    assert_eq!(names("changed_variables", "", OLD, NEW), ["chosen", "element", "greeting", "scratch"]);
}

#[test]
fn an_unchanged_namesake_hides_no_variable() {
    let (old, new) = (zip(&[("a.cubin", OLD), ("b.cubin", OLD)]), zip(&[("a.cubin", OLD), ("b.cubin", NEW)]));
    assert_eq!(names("changed_variables", "", &old, &new).len(), 4);
}

#[test]
fn a_table_of_functions_counts_and_so_does_a_parameter_that_is_not_read() {
    assert_eq!(names("changed", "", OLD, NEW), ["dispatch", "unused_parameter"]);
    assert_eq!(names("regressions", "--fail-on removed", OLD, NEW), ["unused_parameter"]);
}

#[test]
fn the_shape_of_a_block_or_cluster_counts() {
    let text = Folder::with_input(OLD).run("sass --editable input").success();
    let with = |directive: &str, shape: &str| {
        let edited = text.replacen("    [B", &format!("{directive} {shape}\n    [B"), 1);
        let folder = Folder::with_input(edited.as_bytes());
        folder.run("asm input -o output").success();
        folder.new_files().remove("output").unwrap()
    };
    for directive in [".cluster", ".required_threads"] {
        assert_eq!(names("changed", "", &with(directive, "2, 1, 1"), &with(directive, "1, 2, 1")).len(), 1);
    }
}

#[test]
fn kernels_with_only_ptx_do_not_pass_for_unchanged() {
    let with = |text: String| {
        let module = fatbin(&[Entry { payload: text.into_bytes(), ..Entry::ptx(80) }]);
        zip(&[("a.cubin", SHAPES), ("b.fatbin", &module)])
    };
    let (text, without) = (ptx("80", &["late"]), zip(&[("a.cubin", SHAPES)]));
    let old = with(text.clone());
    diff("", &old, &with(format!("// Another compiler\n{text}"))).success();
    for new in [with(text.replace("ret;", "trap;")), without] {
        assert_eq!(names("changed_ptx", "", &old, &new), ["late"]);
        let run = diff("", &old, &new);
        assert!(run.status == 1 && run.stdout.contains("only PTX, which differs"), "{run:?}");
        diff("--fail-on removed", &old, &new).error(&["late has only PTX"]);
        diff("--fail-on removed -k crowded", &old, &new).success();
    }
}

#[test]
fn ptx_beside_its_cubin_is_left_out() {
    let with = |number| zip(&[("k.cubin", &build::cubin(80, "k")), ("k.ptx", ptx(number, &["k"]).as_bytes())]);
    assert_eq!(json(&diff("--json", &with("75"), &with("80")))["same"], json!(true));
}

#[test]
fn files_that_swap_their_contents_have_changed_and_renamed_ones_have_not() {
    let old = zip(&[("a.cubin", OLD), ("b.cubin", NEW)]);
    assert_eq!(names("changed", "-k dispatch", &old, &zip(&[("a.cubin", NEW), ("b.cubin", OLD)])), ["dispatch"; 2]);
    assert_eq!(names("changed_variables", "", &old, &zip(&[("a.cubin", NEW), ("b.cubin", OLD)])).len(), 8);
    diff("", &old, &zip(&[("b.cubin", OLD), ("c.cubin", NEW)])).success();
}

#[test]
fn a_constant_without_a_symbol_counts() {
    let text = Folder::with_input(OLD).run("sass --editable input").success();
    assert!(text.contains("    .zero 80\n"));
    let with = |word: &str| {
        let edited = text.replace("    .zero 80\n", &format!("    .words {word}\n    .zero 76\n"));
        let folder = Folder::with_input(edited.as_bytes());
        folder.run("asm input -o output").success();
        folder.new_files().remove("output").unwrap()
    };
    assert_eq!(names("changed_variables", "", &with("0x1"), &with("0x2")), [".nv.constant4"]);
    diff("", &with("0x0"), OLD).success();
    assert_eq!(names("changed_variables", "", &with("0x1"), SHAPES), [""; 0]);
}

#[test]
fn no_gate_passes_a_kernel_that_has_only_ptx() {
    let late = ptx("80", &["late"]);
    let folder = Folder::with_input(&zip(&[("a.cubin", &build::cubin(80, "k")), ("b.ptx", late.as_bytes())]));
    folder.run("kernels input").success();
    for gate in ["kernels input --max-registers 255", "advise input --fail-on spills"] {
        let run = folder.run(gate);
        assert!(
            run.status == 2 && run.stderr.contains("late has only PTX") && !run.stdout.contains("passed"),
            "{run:?}"
        );
        folder.run(&format!("{gate} --arch 80")).success();
        folder.run(&format!("{gate} -k ^k$")).success();
    }
    folder.run("kernels input --max-registers 255 -k late").error(&["late has only PTX"]);
    let older = fatbin(&[Entry::cubin(80, "late"), Entry { payload: late.into_bytes(), ..Entry::ptx(80) }]);
    let folder = Folder::with_input(&zip(&[("a.cubin", &build::cubin(90, "k")), ("b.fatbin", &older)]));
    folder.run("advise input --fail-on spills").success();
    assert!(folder.run("advise input --fail-on spills --gpu h100").stderr.contains("late has only PTX"));
    let beside = zip(&[("k.cubin", &build::cubin(80, "k")), ("k.ptx", ptx("80", &["k"]).as_bytes())]);
    Folder::with_input(&beside).run("kernels input --max-registers 255").success();
}
