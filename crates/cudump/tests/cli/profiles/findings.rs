use serde_json::{Value, json};

use super::files::Trace;
use super::{rows, summary};

fn findings(trace: &Trace) -> Value {
    rows(&summary(&trace.bytes(), "")["findings"], "rule at_stake_ns message")
}

#[test]
fn a_busy_gpu_has_none() {
    let mut trace = Trace::default();
    for index in 1..40 {
        trace.launch("k", 10 * index, [1000 + 300 * index, 299], 500);
    }
    trace.stream = 8;
    assert_eq!(findings(trace.copy("cudaMemcpyAsync", "HtoD (Pinned -> Device)", [2000, 5000], 1 << 20)), json!([]));
}

#[test]
fn a_long_gap_is_blamed_on_what_the_launching_thread_did() {
    let mut trace = Trace::default();
    trace.launch("k", 0, [10, 90], 500);
    trace.host("user_annotation", "step#1", 0, 9000).host("cpu_op", "load_batch", 150, 3000).launch(
        "k",
        3190,
        [3200, 100],
        500,
    );
    trace.host("cpu_op", "aten::empty", 3300, 2000).host("cuda_runtime", "cudaMalloc", 3400, 1800).launch(
        "k",
        5390,
        [5400, 100],
        500,
    );
    trace.launch("k", 5395, [6500, 100], 500);
    trace.thread = 2;
    trace.host("cpu_op", "elsewhere", 160, 2900);
    let expected = json!([
        ["idle", 3_100_000, "1 gap while the host ran its own code in load_batch"],
        ["idle", 2_100_000, "1 gap while the host was mostly in cudaMalloc in aten::empty"],
        ["idle", 1_000_000, "1 gap although the next work had been launched"],
    ]);
    assert_eq!(findings(&trace), expected);
    assert_eq!(rows(&summary(&trace.bytes(), "")["findings"], "worst/start_ns")[0], json!([100_000]));
}

#[test]
fn late_launches_are_launch_bound_unless_the_host_waited() {
    let (mut late, mut waiting) = (Trace::default(), Trace::default());
    for start in (1..=21).map(|index| 20 * index) {
        late.launch("k", start, [start + 5, 2], 500);
        waiting.launch("k", start, [start + 5, 2], 500).host("cuda_runtime", "cudaStreamSynchronize", start + 5, 4);
    }
    assert_eq!(
        findings(&late),
        json!([["launch-bound", 360_000, "20 launches of 2.00 µs on average came only every 20.0 µs"]])
    );
    assert_eq!(
        findings(&waiting),
        json!([["synchronization", 360_000, "20 gaps after the host waited in cudaStreamSynchronize"]])
    );
}

#[test]
fn each_copy_without_a_kernel_beside_it_has_one_cause() {
    let mut trace = Trace::default();
    trace.copy("cudaMemcpy", "HtoD (Pageable -> Device)", [100, 400], 4_000_000);
    trace.copy("cudaMemcpyAsync", "DtoH (Device -> Pageable)", [500, 300], 3_000_000);
    trace.copy("cudaMemcpyAsync", "HtoD (Pinned -> Device)", [800, 250], 5_000_000).launch("k", 0, [1000, 1000], 500);
    trace.launch("ncclDevKernel_AllReduce(ncclDevComm*)", 1, [1900, 200], 2);
    let expected = json!([
        [
            "blocking-copy",
            400_000,
            "1 HtoD copy (4.00 MB at 10.0 GB/s) of pageable memory blocked the host in cudaMemcpy"
        ],
        [
            "pageable-copy",
            300_000,
            "1 DtoH copy (3.00 MB at 10.0 GB/s) of pageable memory had no kernel beside it for that time"
        ],
        ["no-overlap", 200_000, "1 HtoD copy (5.00 MB at 20.0 GB/s) had no kernel beside it for that time"],
        ["no-overlap", 100_000, "1 NCCL kernel had no other kernel beside it for that time"],
    ]);
    assert_eq!(findings(&trace), expected);
}

#[test]
fn a_small_grid_counts_only_while_it_runs_alone() {
    let mut trace = Trace::default();
    trace.launch("small", 0, [100, 1000], 27).launch("large", 5, [700, 1000], 108).launch("hidden", 10, [1200, 300], 1);
    assert_eq!(findings(&trace), json!([["small-grid", 450_000, "small: ran alone with 27 blocks on 108 SMs"]]));
}

#[test]
fn no_more_is_at_stake_than_the_time_that_was_asked_for() {
    let mut trace = Trace::default();
    trace.launch("small", 0, [100, 1000], 27).copy("cudaMemcpy", "HtoD (Pageable -> Device)", [2000, 1000], 4000);
    let at_stake = |options| rows(&summary(&trace.bytes(), options)["findings"], "rule at_stake_ns");
    assert_eq!(at_stake("--from 100us --to 140us"), json!([["small-grid", 30_000]]));
    assert_eq!(at_stake("--from 2000us --to 2040us"), json!([["blocking-copy", 40_000]]));
}

#[test]
fn a_grid_of_zeros_is_no_shape() {
    let shapes = |blocks| {
        let answer = summary(&Trace::default().launch("k", 0, [100, 1000], blocks).bytes(), "");
        answer["kernels"][0]["shapes"].as_array().unwrap().len()
    };
    assert_eq!([shapes(1), shapes(0)], [1, 0]);
}
