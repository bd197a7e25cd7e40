//! `cudump diff`.

use std::fs;

use serde_json::{Value, json};

use super::{CALLS, EXIT, FIXED, SHAPES, SPILL, assert_error, branch, json, kernel, squeezed, subtract, word};
use crate::build::{self, Entry, NOP, elf_object, fatbin};
use crate::run::{Folder, Run, SAMPLE};

pub fn diff(options: &str, old: &[u8], new: &[u8]) -> Run {
    let folder = Folder::with_input(old);
    fs::write(folder.path("new"), new).unwrap();
    folder.run(&format!("diff input new {options}"))
}

/// The kind of the only change, and its lines.
fn change(options: &str, old: &[[u8; 16]], new: &[[u8; 16]]) -> Option<(Value, Vec<String>)> {
    let run = diff(&format!("--json -U 0 {options}"), &kernel(old), &kernel(new));
    let change = json(&run)["changed"].get(0).cloned();
    assert_eq!(run.status, i32::from(change.is_some()));
    let line = |line: &Value| {
        format!("{}{}", if line["new_address"].is_null() { '-' } else { '+' }, line["text"].as_str().unwrap())
    };
    change.map(|change| {
        let hunks = change["hunks"].as_array().unwrap().iter();
        (change["kind"].clone(), hunks.flat_map(|hunk| hunk["lines"].as_array().unwrap()).map(line).collect())
    })
}

#[test]
fn a_rebuild_in_another_folder_is_no_change() {
    let moved = include_bytes!("shapes-moved.cubin");
    assert_ne!(SHAPES, moved);
    assert_eq!(diff("", SHAPES, moved).success(), "no change in 4 kernels\n");
}

#[test]
fn an_edit_shows_in_just_its_kernel_and_not_in_what_it_moved() {
    let run = diff("--ignore registers,scheduling", SHAPES, include_bytes!("shapes-edited.cubin"));
    let text = squeezed(&run.stdout);
    assert!(
        run.status == 1 && text.contains("\nsm_90 3 1 - - ") && text.contains("\ncrowded sm_90 = +1 fp32\n"),
        "{text}"
    );
    assert!(text.lines().filter(|line| line.starts_with("@@")).all(|line| line.starts_with("@@ crowded sm_90")));
    let changed: Vec<_> = text.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    assert!(changed.contains(&"+0290 FADD R7, R12, 2"), "{text}");
    assert!(!changed.iter().any(|line| ["BRA", "CALL", "MOV R28"].iter().any(|moved| line.contains(moved))), "{text}");
}

#[test]
fn strings_count_by_their_text_and_launch_bounds_count_too() {
    let result = json(&diff("--json --summary", CALLS, include_bytes!("calls-edited.cubin")));
    let mut changed: Vec<_> = result["changed"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{} {}", one["new"]["name"], one["kind"]))
        .collect();
    changed.sort();
    assert_eq!(
        changed.join(", ").replace('"', ""),
        "bounded(int*) resources, first(int*) instructions, warns(int) instructions"
    );
}

#[test]
fn the_summary_has_the_figures() {
    let text = squeezed(&diff("--summary", SPILL, FIXED).stdout);
    assert!(
        text.contains("\nfilter sm_90 32 → 48 236 → 0 80 → 0 1024 → 256 100 → 63 -20.8% -55 local")
            && !text.contains("@@"),
        "{text}"
    );
}

#[test]
fn a_branch_changes_when_it_leads_elsewhere_and_not_when_its_target_moves() {
    let (a, b) = (subtract(0, 1, 2), word(0x0f00_0000_3039_0008_7802));
    let old = [branch(1), a, b, EXIT];
    assert_eq!(change("", &old, &[branch(2), NOP, a, b, EXIT]).unwrap().1, ["+NOP"]);
    assert_eq!(change("", &old, &[branch(2), a, b, EXIT]).unwrap().1, ["-@P0 BRA .L1", "+@P0 BRA .L1"]);
}

#[test]
fn a_byte_that_is_picked_is_no_register() {
    let code =
        |text| [cudump::sass::InstructionSet::for_sm(90).unwrap().encode(text, 0).unwrap().word().to_le_bytes(), EXIT];
    let old = code("I2F.U8 R0, R2.B1");
    assert_eq!(change("--ignore registers", &old, &code("I2F.U8 R0, R2.B2")).unwrap().0, "instructions");
    assert_eq!(change("", &old, &code("I2F.U8 R0, R4.B1")).unwrap().0, "registers");
}

/// The first hunk without its addresses.
fn hunk(old: &[[u8; 16]], new: &[[u8; 16]]) -> Vec<String> {
    let text = diff("", &kernel(old), &kernel(new)).stdout;
    let lines = text.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
    lines.map(|line| format!("{}{}", &line[..1], line[5..].split_whitespace().next().unwrap())).collect()
}

#[test]
fn no_instruction_crosses_a_label() {
    let (add, load) = (subtract(0, 1, 2), word(0x0f00_0000_3039_0008_7802));
    // The loop's first instruction changes, and another is added before the loop.
    let old = [add, branch(-2), EXIT];
    assert_eq!(hunk(&old, &[NOP, load, branch(-2), EXIT]), ["+NOP", " .L1:", "-FADD", "+MOV", " @P0", " EXIT"]);
    // An unchanged instruction leaves the loop, or enters it.
    let (within, before) = ([load, add, branch(-3), EXIT], [load, add, branch(-2), EXIT]);
    assert_eq!(hunk(&within, &before)[..4], ["-.L1:", " MOV", "+.L1:", " FADD"]);
    assert_eq!(hunk(&before, &within)[..4], ["+.L1:", " MOV", "-.L1:", " FADD"]);
    // Only the old side has changed lines under the label.
    assert_eq!(
        hunk(&[load, add, branch(-3), EXIT], &[NOP, add, branch(-2), EXIT])[..4],
        ["+NOP", " .L1:", "-MOV", " FADD"]
    );
}

#[test]
fn the_summary_never_drops_a_new_class() {
    let (add, load, double) = (subtract(0, 1, 2), word(0x0f00_0000_3039_0008_7802), word(0x0006_0000_0000_0602_7229));
    let old = [add, load, NOP, EXIT];
    let new = [vec![add; 5], vec![load; 5], vec![NOP; 5], vec![double], vec![EXIT; 5]].concat();
    let text = diff("--summary", &kernel(&old), &kernel(&new)).stdout;
    assert!(text.contains("+1 fp64 (new), "), "{text}");

    // Nor when the kernel is not among those that are listed.
    let with_double = [&[double], &old[..]].concat().concat();
    let old = build::cubin_of_class(true, 80, &[("a", &old.concat()), ("b", &EXIT)]);
    let new = build::cubin_of_class(true, 80, &[("a", &with_double), ("b", &[add, EXIT].concat())]);
    let text = diff("--summary -n 1", &old, &new).stdout;
    assert!(text.contains("fp32 new in 1, fp64 new in 1") && text.contains("and 1 more"), "{text}");
}

#[test]
fn renaming_can_be_ignored_but_other_sources_cannot() {
    let old = [subtract(0, 1, 2), subtract(3, 0, 1), EXIT];
    let renamed = [subtract(5, 6, 7), subtract(8, 5, 6), EXIT];
    assert_eq!(change("", &old, &renamed).unwrap().0, "registers");
    assert_eq!(change("--ignore registers", &old, &renamed), None);
    let swapped = [subtract(5, 6, 7), subtract(8, 6, 5), EXIT];
    assert_eq!(
        change("--ignore registers", &old, &swapped).unwrap(),
        (json!("instructions"), vec!["-FADD R3, R0, -R1".into(), "+FADD R8, R6, -R5".into()])
    );
    // The text of the second line is the same, but its R0 is no longer the first one's result.
    let cut_off = [subtract(4, 1, 2), subtract(3, 0, 1), EXIT];
    assert_eq!(change("--ignore registers", &old, &cut_off).unwrap().0, "instructions");
}

#[test]
fn scheduling_can_be_ignored() {
    let mut slower = subtract(0, 1, 2);
    (slower[13], slower[15]) = (slower[13] | 0x8, 0x4);
    let (old, new) = ([subtract(0, 1, 2), EXIT], [slower, EXIT]);
    assert_eq!(
        change("", &old, &new).unwrap(),
        (json!("scheduling"), vec!["-FADD R0, R1, -R2".into(), "+FADD R0, R1.reuse, -R2".into()])
    );
    assert_eq!(change("--ignore scheduling", &old, &new), None);
}

#[test]
fn repeated_names_pair_by_module_and_by_content() {
    let module =
        |register| fatbin(&[Entry { payload: kernel(&[subtract(register, 1, 2), EXIT]), ..Entry::cubin(80, "") }]);
    let library = |registers: &[u128]| {
        elf_object(&[(".nv_fatbin", &registers.iter().flat_map(|&one| module(one)).collect::<Vec<_>>())])
    };
    diff("", &library(&[3, 4]), &library(&[4, 3])).success();
    let result = json(&diff("--json", &library(&[3, 4, 5]), &library(&[3, 6, 7])));
    let modules: Vec<_> = result["changed"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["old"]["module"], one["new"]["module"]]))
        .collect();
    assert_eq!(modules, [json!([2, 2]), json!([3, 3])]);
    let result = json(&diff("--json", &library(&[3, 4]), &library(&[9, 3, 4])));
    assert_eq!((&result["added"][0]["module"], &result["changed"]), (&json!(1), &json!([])));
}

#[test]
fn kernels_and_whole_targets_come_and_go() {
    let old = fatbin(&[Entry::cubin(75, "kept"), Entry::cubin(80, "kept"), Entry::cubin(80, "gone")]);
    let run = diff("", &old, &fatbin(&[Entry::cubin(80, "kept"), Entry::cubin(80, "fresh")]));
    let expected =
        "sm_75 - - - 1 16 B only in the old\nsm_80 1 - 1 1 32 B =\n\nadded\nfresh sm_80\n\nremoved\ngone sm_80\n";
    assert!(run.status == 1 && squeezed(&run.stdout).ends_with(expected), "{run:?}");
    diff("-k kept --arch 80", &old, &build::cubin(80, "kept")).success();
}

#[test]
fn an_error_is_neither_the_same_nor_different() {
    assert_error(diff("-k nothing", SAMPLE, SAMPLE), "no kernel matches 'nothing'");
    let run = diff("", SAMPLE, &SAMPLE[..SAMPLE.len() - 100]);
    assert!(run.status == 2 && run.stderr.starts_with("error: new: ") && !run.stdout.contains("no change"), "{run:?}");
    assert_error(Folder::with_input(SAMPLE).run("diff input missing"), "missing");
}

#[test]
fn of_lines_with_one_shape_the_one_that_is_gone_is_shown() {
    let lines = [subtract(4, 1, 2), subtract(5, 2, 3), subtract(6, 3, 1), EXIT];
    for (gone, text) in ["-FADD R4, R1, -R2", "-FADD R5, R2, -R3", "-FADD R6, R3, -R1"].into_iter().enumerate() {
        let fewer = [&lines[..gone], &lines[gone + 1..]].concat();
        assert_eq!(change("", &lines, &fewer).unwrap().1, [text]);
    }
}

#[test]
fn another_initial_value_is_a_change() {
    let cubin = cudump_binary::Cubin::parse(SHAPES).unwrap();
    let gains = cubin.sections()[cubin.section_index(b".nv.constant3").unwrap()].offset as usize;
    let mut edited = SHAPES.to_vec();
    edited[gains..][..4].copy_from_slice(&1.5_f32.to_le_bytes());

    let run = diff("", SHAPES, &edited);
    assert!(
        run.status == 1 && squeezed(&run.stdout).ends_with("other initial values\ngains sm_90\n"),
        "{}",
        run.stdout
    );
    assert!(diff("--format markdown", SHAPES, &edited).stdout.contains("| `gains` | sm_90 |"));
    let result = json(&diff("--json", SHAPES, &edited));
    assert_eq!([&result["changed_variables"][0]["name"], &result["changed"]], [&json!("gains"), &json!([])]);
    assert_eq!(diff("-k crowded", SHAPES, &edited).success(), "no change in 1 kernel\n");
}
