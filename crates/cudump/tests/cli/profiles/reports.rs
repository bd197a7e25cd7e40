use serde_json::json;

use super::files::{Measured, cubin, gzip, report};
use super::{assert_rows, rows, summary};
use crate::run::Folder;

pub const TILE: &str = "_Z12tile_productPK6__halfS1_Pf";

/// saxpy loads at 00a0 and 00b0, and its FFMA at 00c0 waits for both. The second load takes three times the sectors.
pub fn saxpy(nanoseconds: f64) -> Measured {
    Measured::new("saxpy", nanoseconds)
        .with("inst_executed", &Vec::from_iter((0..15).map(|index| (16 * index, 4096))))
        .stalled("long_scoreboard", &[(0xc0, 800)])
        .stalled("long_scoreboard_not_issued", &[(0xc0, 700)])
        .stalled("selected", &[(0x00, 120), (0xc0, 80)])
        .with("memory_l2_theoretical_sectors_global", &[(0xa0, 16_384), (0xb0, 49_152), (0xd0, 16_384), (0xe0, 0)])
        .with("memory_l2_theoretical_sectors_global_ideal", &[(0xa0, 16_384), (0xb0, 16_384), (0xd0, 16_384)])
}

#[test]
fn launches_have_their_shapes_and_counters() {
    let mut slow = saxpy(30_000.0);
    slow.numbers.extend([("sm__throughput.avg.pct_of_peak_sustained_elapsed", 10.0), ("dram__bytes.sum", 5.0)]);
    let mut fast = Measured { block: [32, 8, 1], ..saxpy(10_000.0) };
    fast.numbers.extend([("sm__throughput.avg.pct_of_peak_sustained_elapsed", 50.0), ("dram__bytes.sum", 7.0)]);
    let input = report(&cubin(), None, &[fast, Measured::new(TILE, 500.0), slow]);
    let answer = summary(&gzip(&input), "--metric dram");
    let kernels =
        rows(&answer["kernels"], "mangled calls total_ns shapes/0/block shapes/0/dynamic_shared measured/samples");
    assert_eq!(kernels, json!([["saxpy", 2, 40_000, [128, 1, 1], 512, 2000], [TILE, 1, 500, [128, 1, 1], 512, 0]]));
    let measured =
        rows(&answer["kernels"], "measured/compute_percent measured/metrics measured/sectors measured/executions");
    assert_eq!(measured[0], json!([20.0, {"dram__bytes.sum": 6.0}, {"actual": 163_840, "ideal": 98_304}, 122_880]));
    assert_eq!(rows(&answer["gpus"], "name sm busy_ns"), json!([["A100", 80, null]]));

    let text = Folder::with_input(&input).run_narrow("profile input").success();
    assert_rows(&text, &["20% 1.67× 80% long scoreboard saxpy"]);
    assert!(!text.contains("secret") && !answer.to_string().contains("secret"));
    Folder::with_input(&input).run("profile input --metric nothing").error(&["no metric matches 'nothing'"]);
}

#[test]
fn a_wait_is_charged_to_the_loads_by_their_traffic() {
    let findings =
        rows(&summary(&report(&cubin(), None, &[saxpy(10_000.0)]), "")["findings"], "rule at_stake_ns address message");
    let expected = json!([
        ["stall", 8000, 0xb0, "saxpy: 80% of samples wait for LDG ×2 (the worst at 00b0) (long scoreboard)"],
        ["uncoalesced", 4000, 0xb0, "saxpy: LDG at 00b0 took 3.00 times the sectors needed"],
    ]);
    assert_eq!(findings, expected);
}

#[test]
fn only_the_loads_on_the_awaited_scoreboard_are_charged() {
    // The HMMA at 0140 waits for the last two loads alone. The one at 0130 has waited for the other six.
    let tile = Measured::new(TILE, 1000.0).stalled("long_scoreboard", &[(0x140, 500)]);
    let findings = rows(&summary(&report(&cubin(), None, &[tile]), "")["findings"], "count address");
    assert_eq!(findings, json!([[2, 0x110]]));
}

#[test]
fn a_kernel_at_its_peak_has_little_to_gain() {
    let mut launch = Measured::new("saxpy", 10_000.0).stalled("long_scoreboard", &[(0xc0, 800)]);
    launch.numbers.push(("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", 95.0));
    assert_eq!(rows(&summary(&report(&cubin(), None, &[launch]), "")["findings"], "at_stake_ns"), json!([[500]]));
}

#[test]
fn a_bank_conflict_costs_a_cycle_for_each_pass() {
    let mut launch = Measured::new("block_sum", 10_000.0)
        .with("memory_l1_wavefronts_shared", &[(0x160, 432_000)])
        .with("memory_l1_wavefronts_shared_ideal", &[(0x160, 108_000)]);
    launch.numbers.push(("device__attribute_clock_rate", 1e6));
    let findings = rows(&summary(&report(&cubin(), None, &[launch]), "")["findings"], "rule at_stake_ns message");
    assert_eq!(findings, json!([["bank-conflict", 3000, "block_sum: STS at 0160 took 4.00 times the passes needed"]]));
}

#[test]
fn a_launch_without_a_duration_has_an_unknown_time() {
    let mut launch = Measured::new("saxpy", 0.0);
    launch.numbers.remove(0);
    let text = Folder::with_input(&report(&cubin(), None, &[launch])).run("profile input").success();
    assert_rows(&text, &["? 1 1024 128 512 saxpy"]);
    assert!(text.contains("collect the metric gpu__time_duration.sum"), "{text}");
}

#[test]
fn counts_that_lie_on_no_instruction_are_an_error() {
    let input = report(&cubin(), None, &[Measured::new("saxpy", 10.0).stalled("wait", &[(0x8000, 500)])]);
    Folder::with_input(&input).run("profile input").error(&["saxpy", "counts at 0x8000"]);
}

#[test]
fn a_report_is_an_input_to_the_other_commands() {
    let folder = Folder::with_input(&gzip(&report(&cubin(), None, &[saxpy(10.0)])));
    for (command, text) in
        [("info", "sm_80"), ("size", "saxpy"), ("kernels", "saxpy"), ("sass", "FFMA"), ("check", "clean")]
    {
        assert!(folder.run(&format!("{command} input")).success().contains(text), "{command}");
    }
    folder.run("prune input --keep sm_80 --dry-run").error(&["a profile cannot be written"]);
    folder.run("extract input -o out").success();
    let extracted =
        std::fs::read_dir(folder.path("out")).unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(Vec::from_iter(extracted), [cubin()]);

    std::fs::create_dir(folder.path("shipped")).unwrap();
    std::fs::rename(folder.path("input"), folder.path("shipped/report")).unwrap();
    folder.run("kernels shipped").error(&["there is no CUDA device code"]);
    Folder::with_input(&super::traces::training().bytes()).run("kernels input").error(&["this profile holds no code"]);
}
