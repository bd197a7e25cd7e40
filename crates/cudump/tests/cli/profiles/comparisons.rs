//! `diff` of two profiles.

use serde_json::{Value, json};

use super::files::{Measured, Trace, report};
use super::{assert_rows, rows};
use crate::run::{Folder, SAMPLE};

/// Each launch is a name, its blocks and its microseconds.
fn trace(launches: &[(&str, u32, u64)]) -> Vec<u8> {
    let mut trace = Trace::default();
    for (&(name, blocks, duration), index) in launches.iter().zip(1..) {
        trace.launch(name, 10_000 * index, [10_000 * index + 5, duration], blocks);
    }
    trace.bytes()
}

fn both(old: &[u8], new: &[u8]) -> Folder {
    let folder = Folder::with_input(old);
    std::fs::write(folder.path("new"), new).unwrap();
    folder
}

#[test]
fn launches_are_compared_shape_by_shape_whatever_the_demangler() {
    let old = trace(&[("void k<128u>(int)", 1, 100), ("void k<128u>(int)", 9, 900), ("gone", 1, 7)]);
    let name = "void k<(unsigned int)128>(int)";
    let folder = both(&old, &trace(&[(name, 9, 990), (name, 9, 990), (name, 1, 110), ("added", 1, 20)]));
    let run = folder.run("diff input new --json");
    let times = &serde_json::from_str::<Value>(&run.stdout).unwrap()["times"];
    let expected = json!([[name, 1_900_000, 10.0], ["added", 0, null], ["gone", 13_300, null]]);
    assert_eq!((run.status, rows(&times["kernels"], "name expected_ns change_percent")), (1, expected));
    assert_eq!([&times["expected_ns"], &times["new_ns"]], [1_913_300, 2_110_000]);
    assert_rows(
        &folder.run("diff input new").stdout,
        &["gone 7.00 µs - -13.3 µs gone", "added - 20.0 µs +20.0 µs new"],
    );
    assert!(
        folder
            .run("diff input new --format markdown")
            .stdout
            .contains("| 633 µs | 697 µs | +10.0% | +190 µs | calls 2 → 3 |")
    );
    folder.run("diff input input").success();
}

#[test]
fn the_gate_takes_the_whole_and_each_kernel_that_matters() {
    let old = trace(&[("a", 1, 5000), ("b", 1, 1000), ("tiny", 1, 5)]);
    let gate = |new: &[(&str, u32, u64)]| {
        let run = both(&old, &trace(new)).run("diff input new --max-slowdown 5%");
        (run.status, run.stdout.lines().last().unwrap().trim().to_owned())
    };
    assert_eq!(
        gate(&[("a", 1, 5200), ("b", 1, 1000), ("tiny", 1, 9)]),
        (0, "passed: no slowdown of more than 5%".into())
    );
    assert_eq!(gate(&[("a", 1, 4000), ("b", 1, 1100), ("tiny", 1, 5)]), (1, "b +10.0%".into()));
    assert_eq!(gate(&[("renamed", 1, 8005), ("b", 1, 1000)]), (1, "all kernels together +50.0%".into()));
}

#[test]
fn a_gate_without_evidence_does_not_pass() {
    let old = trace(&[("a", 1, 5000), ("b", 1, 1000)]);
    let cases: [(&[u8], &str); 3] = [
        (&trace(&[]), "has no kernel"),
        (&old[..old.len() - 30], "truncated"),
        (SAMPLE, "two files that are profiles"),
    ];
    for (new, message) in cases {
        assert!(!both(&old, new).run("diff input new --max-slowdown 5").error(&[message]).contains("passed"));
    }
    both(&old, &old).run("diff input new --fail-on more-spills").error(&["the profiles hold no code"]);
}

#[test]
fn reports_put_the_time_beside_the_code() {
    const FILTER: &str = "_Z6filterPKfS0_Pfi";
    let launch = |nanoseconds, runs| [Measured::new(FILTER, nanoseconds).with("inst_executed", &[(0, runs)])];
    let old = report(include_bytes!("../../../../../samples/spill.cubin"), None, &launch(9000.0, 100));
    let new = report(include_bytes!("../../../../../samples/spill-fixed.cubin"), None, &launch(6000.0, 75));
    let text = both(&old, &new).run("diff input new --summary --max-slowdown 0").success();
    assert_rows(
        &text,
        &["filter 9.00 µs 6.00 µs -33.3% -3.00 µs code, -25% instructions run", "passed: no slowdown of more than 0%"],
    );
    assert!(text.contains("spill bytes") && text.contains("236 → 0"), "{text}");
}

#[test]
fn the_gate_does_not_depend_on_how_many_steps_were_recorded() {
    let steps = |count, name, time| trace(&[("same", 1, 100), (name, 1, time)].repeat(count));
    let status = |old: Vec<u8>, new: Vec<u8>| both(&old, &new).run("diff input new --max-slowdown 5").status;
    assert_eq!(status(steps(20, "old", 100), steps(2, "new", 500)), 1);
    assert_eq!(status(steps(2, "old", 100), steps(20, "new", 100)), 0);
    assert_eq!(status(trace(&[("a", 1, 100), ("a", 1, 100)]), trace(&[("b", 1, 100)])), 2);
}
