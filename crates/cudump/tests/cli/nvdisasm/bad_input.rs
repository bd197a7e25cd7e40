//! Damaged cubins and hostile names.

use cudump_binary::Cubin;

use super::{KEPLER, LINKED, MAXWELL, RELOCATABLE, VIEWS, nvdisasm};
use crate::build::{self, NOP, patched};

fn damaged(section: &str, offset: usize, patch: &[u8]) -> Vec<u8> {
    let cubin = Cubin::parse(LINKED).unwrap();
    let start = cubin.sections()[cubin.section_index(section.as_bytes()).unwrap()].offset as usize;
    patched(LINKED.to_vec(), start + offset, patch)
}

fn instructions(text: &str) -> usize {
    text.lines().filter(|line| line.ends_with(';')).count()
}

#[test]
fn damaged_lines_and_attributes_cost_only_themselves() {
    let whole = instructions(&nvdisasm("-c", LINKED).success());
    for (section, offset) in [(".debug_line", 4), (".nv.info.flow", 2)] {
        let run = nvdisasm("-c -g", &damaged(section, offset, &[0xff, 0x7f]));
        assert!(run.stderr.starts_with("nvdisasm warning : input: ") && run.stderr.contains(section), "{run:?}");
        assert_eq!((run.status, instructions(&run.stdout)), (0, whole));
    }
}

#[test]
fn an_unknown_word_is_marked_in_every_view() {
    let cubin = damaged(".text.flow", 16, &[0xff; 16]);
    for view in VIEWS {
        let text = nvdisasm(view, &cubin).failure(&[".text.flow", "0x0010"]);
        assert!(text.contains("UNKNOWN") && text.contains("EXIT"), "{view}");
    }
}

#[test]
fn an_architecture_without_a_description_is_shown_as_bytes() {
    let text = nvdisasm("-c", &build::cubin(250, "k")).failure(&["cannot disassemble code for sm_250"]);
    assert!(text.contains("0x18, 0x79"), "{text}");
}

#[test]
fn names_stay_text_in_json_and_dot() {
    let name = "a\" -> \"b\\\n{|<x>}";
    let cubin = build::cubin_of_class(true, 80, &[(name, &NOP)]);
    let json: serde_json::Value = serde_json::from_str(&nvdisasm("-json", &cubin).success()).unwrap();
    assert_eq!(json[1][0]["function-name"], name);

    // Outside its strings, the graph is that of a kernel with a plain name.
    let outline = |cubin: &[u8]| {
        let dot = nvdisasm("-cfg", cubin).success().replace("\\\\", "").replace("\\\"", "");
        dot.split('"').step_by(2).collect::<String>()
    };
    assert_eq!(outline(&cubin), outline(&build::cubin(80, "plain")));
    let dot = nvdisasm("-cfg", &cubin).success();
    assert!(dot.contains("\\{\\|\\<x\\>\\}"), "{dot}");
}

#[test]
fn random_damage_never_crashes() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..280 {
        let mut cubin = [LINKED, RELOCATABLE, MAXWELL, KEPLER][round % 4].to_vec();
        for _ in 0..random.usize(1..40) {
            let offset = random.usize(..cubin.len());
            cubin[offset] = random.choice([0, 0xff, 0x80, cubin[offset] ^ 1 << (offset % 8)]).unwrap();
        }
        let run = nvdisasm(VIEWS[round % VIEWS.len()], &cubin);
        assert!(run.status == 0 || (run.status == 1 && run.stderr.starts_with("nvdisasm ")), "{round}: {}", run.stderr);
    }
}
