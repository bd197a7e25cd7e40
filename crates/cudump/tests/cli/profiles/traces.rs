use serde_json::json;

use super::files::{Trace, gzip};
use super::{assert_rows, rows, summary};
use crate::run::Folder;

const ADD: &str = "void at::native::add<float, 4>(float*, int)";

/// Two steps. The backward pass is launched from another thread, and runs after its step has ended on the host.
pub fn training() -> Trace {
    let mut trace = Trace::default();
    for (step, start) in [(1, 1000), (2, 2000)] {
        (trace.thread, trace.stream) = (1, 7);
        trace.host("user_annotation", &format!("ProfilerStep#{step}"), start, 200).host(
            "cpu_op",
            "aten::add",
            start + 20,
            20,
        );
        trace.copy("cudaMemcpyAsync", "HtoD (Pinned -> Device)", [start + 10, 40], 400_000);
        trace.launch(ADD, start + 25, [start + 50, 100 * step], 1000 * step as u32);
        (trace.thread, trace.stream) = (2, 8);
        trace.launch("backward", start + 150, [start + 220, 600], 2000);
    }
    trace.device = 1;
    trace.launch("backward", 3000, [3010, 50], 2000);
    trace
}

#[test]
fn kernels_copies_calls_and_ranges_add_up() {
    let answer = summary(&training().bytes(), "");
    let kernels =
        rows(&answer["kernels"], "name mangled calls total_ns mean_ns min_ns max_ns launched_by shapes/0/grid");
    let expected = json!([
        ["backward", null, 3, 1_250_000, 416_666, 50_000, 600_000, null, [2000, 1, 1]],
        [ADD, null, 2, 300_000, 150_000, 100_000, 200_000, "aten::add", [2000, 1, 1]],
    ]);
    assert_eq!((kernels, &answer["kernels"][1]["deviation_ns"]), (expected, &json!(70_711)));
    let copies = rows(&answer["copies"], "direction host_memory calls bytes bytes_per_second");
    assert_eq!(copies, json!([["HtoD", "pinned", 2, 800_000, 10_000_000_000_u64]]));
    assert_eq!(
        rows(&answer["api_calls"], "name calls total_ns"),
        json!([["cudaLaunchKernel", 5, 20_000], ["cudaMemcpyAsync", 2, 8000]])
    );
    assert_eq!(rows(&answer["ranges"], "name calls total_ns gpu_ns"), json!([["ProfilerStep", 2, 400_000, 1_580_000]]));
    // The second step's kernels overlap by 30 µs.
    let gpus = rows(&answer["gpus"], "id sm streams busy_ns idle_ns kernel_ns");
    assert_eq!(gpus, json!([[0, 80, 2, 1_550_000, 260_000, 1_470_000], [1, 80, 1, 50_000, 0, 50_000]]));
}

#[test]
fn the_summary_fits_a_narrow_screen() {
    let text = Folder::with_input(&gzip(&training().bytes())).run_narrow("profile input").success();
    assert_rows(
        &text,
        &[
            "input: 2.06 ms recorded by PyTorch, 5 launches of 2 kernels",
            "GPU 0 A100, sm_80, 108 SMs 85.6% busy: 1.55 ms, and 260 µs idle",
            "80.0 µs 2 800 kB 10.0 GB/s HtoD pinned",
            "1.58 ms 400 µs 2 ProfilerStep",
        ],
    );
    assert!(text.contains("150 µs  ±47%") && text.contains("*2000   32x8"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn it_narrows_to_a_time_a_range_a_device_or_a_kernel() {
    let input = training().bytes();
    let calls = |options| rows(&summary(&input, options)["kernels"], "calls total_ns");
    assert_eq!(calls("--from 1ms --to 1.1ms"), json!([[1, 200_000]]));
    assert_eq!(calls("--range ProfilerStep#1"), json!([[1, 600_000], [1, 100_000]]));
    assert_eq!(calls("--range ^aten::add$"), json!([[2, 300_000]]));
    assert_eq!(calls("--device 1"), json!([[1, 50_000]]));
    assert_eq!(calls("-k ^at::native::add$"), json!([[2, 300_000]]));
    assert_eq!(calls("--from 5s"), json!([]));
    assert_eq!(calls("-n 1"), json!([[3, 1_250_000]]));

    let step = summary(&input, "--range ProfilerStep#1");
    assert_eq!(rows(&step["gpus"], "busy_ns idle_ns"), json!([[740_000, 70_000]]));
    assert_eq!(rows(&summary(&input, "-k add")["api_calls"], "calls"), json!([[2]]));
    let folder = Folder::with_input(&input);
    folder.run("profile input -k bakward").error(&["no kernel matches 'bakward'; the nearest names are backward"]);
    folder.run("profile input --range Stap").error(&["no range matches 'Stap'", "ProfilerStep"]);
    folder.run("profile input --device 5").error(&["GPU 5 did nothing; those that did are 0, 1"]);
    folder.run("profile input --from 5").error(&["write a time with its unit"]);
}

#[test]
fn the_trace_lists_each_launch_and_copy() {
    let input = training().bytes();
    let events = rows(&summary(&input, "--trace --to 1ms")["trace"], "start_ns kind kernel stream bytes queued_ns");
    assert_eq!(
        events,
        json!([
            [10_000, "HtoD", null, 7, 400_000, 4000],
            [50_000, "kernel", 1, 7, null, 25_000],
            [220_000, "kernel", 0, 8, null, 70_000]
        ])
    );
    let text = Folder::with_input(&input).run("profile input --trace").success();
    assert_rows(
        &text,
        &["0.010ms 40.0 µs 4.00 µs 0 7 HtoD pinned 400 kB", "2.010ms 50.0 µs 10.0 µs 1 8 2000 32x8 backward"],
    );
}

#[test]
fn files_and_folders_count_together() {
    let folder = Folder::with_input(&training().bytes());
    std::fs::create_dir(folder.path("ranks")).unwrap();
    let other: [(&str, &[u8]); 3] = [("config.json", b"{\"rate\": [1]}"), ("log", b"text"), ("empty", b"")];
    for (name, bytes) in [("0.json.gz", &gzip(&training().bytes())[..])].into_iter().chain(other) {
        std::fs::write(folder.path("ranks").join(name), bytes).unwrap();
    }
    let answer: serde_json::Value = serde_json::from_str(&folder.run("profile input ranks --json").success()).unwrap();
    assert_eq!(
        (rows(&answer["kernels"], "calls"), rows(&answer["gpus"], "id")),
        (json!([[6], [4]]), json!([[0], [1], [0], [1]]))
    );
    std::fs::remove_file(folder.path("ranks/0.json.gz")).unwrap();
    folder.run("profile ranks").error(&["there is no profile in the folder"]);
}

#[test]
fn old_traces_and_fractions_of_microseconds() {
    let old =
        br#"[{"ph": "X", "cat": "Kernel", "name": "_Z1kPf", "pid": 3, "tid": "stream 7", "ts": 1712170298123456.789,
        "dur": 0.992, "args": {"grid": [40, 1, 1], "block": [1, 1, 1], "blocks per SM": 0.5}},
        {"name": "relu", "ph": "X", "ts": 1712170298123456.001, "dur": 5, "tid": 1, "pid": "CPU functions", "args": {}},
        {"ph": "X", "cat": "mtia_runtime", "name": "other", "ts": 1, "dur": 1}, {"ph": "f", "cat": "ac2g", "id": 1}]"#;
    let answer = summary(old, "--trace");
    assert_eq!(rows(&answer["kernels"], "name mangled"), json!([["k(float*)", "_Z1kPf"]]));
    assert_eq!(rows(&answer["trace"], "start_ns duration_ns gpu stream"), json!([[788, 992, 3, 7]]));
    assert_eq!(
        (&answer["gpus"][0]["multiprocessors"], &answer["notes"]),
        (&json!(80), &json!(["not read: mtia_runtime (1)"]))
    );
}

#[test]
fn a_trace_as_windows_saves_it() {
    let mut trace = Trace::default();
    trace.launch("größe", 1, [10, 7], 200);
    let text = format!("\u{feff}{}\r\n", String::from_utf8(trace.bytes()).unwrap().replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for saved in [text.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzip(&utf16(u16::to_le_bytes))]
    {
        assert_eq!(rows(&summary(&saved, "")["kernels"], "name total_ns"), json!([["größe", 7000]]));
        assert!(Folder::with_input(&saved).run("diff input input").success().contains("7.00 µs → 7.00 µs"));
    }
}

#[test]
fn whole_numbers_may_have_a_point_or_quotes() {
    let trace = br#"{"deviceProperties": [{"id": 1.0, "computeMajor": "9", "computeMinor": 0.0, "numSms": 132.0}],
        "traceEvents": [{"ph": "X", "cat": "cpu_op", "name": "add", "tid": 5, "ts": 1.0, "dur": 4.0},
        {"ph": "X", "cat": "cuda_runtime", "name": "launch", "tid": 5.0, "ts": 2, "dur": 1, "args": {"correlation": 8.0}},
        {"ph": "X", "cat": "kernel", "name": "k", "ts": 6, "dur": 1, "args": {"correlation": 8, "device": 1.0,
        "stream": 7.0, "grid": [40.0, 1.0, 1.0], "block": ["32", 1, 1]}}]}"#;
    let answer = summary(trace, "--trace");
    assert_eq!(rows(&answer["gpus"], "id sm multiprocessors"), json!([[1, 90, 132]]));
    assert_eq!(rows(&answer["trace"], "gpu stream"), json!([[1, 7]]));
    let kernels = rows(&answer["kernels"], "launched_by shapes/0/grid shapes/0/block");
    assert_eq!(kernels, json!([["add", [40, 1, 1], [32, 1, 1]]]));
}

#[test]
fn a_profile_without_kernels_says_so() {
    let input = Trace::default().host("cpu_op", "aten::add", 5, 5).bytes();
    assert!(Folder::with_input(&input).run("profile input").success().contains("No kernel was recorded."));
}

#[test]
fn events_are_whole_across_the_ends_of_the_buffer() {
    let (mut trace, long) = (Trace::default(), "n".repeat(1 << 20));
    for index in 1..3000 {
        trace.launch(if index % 1000 == 0 { &long } else { "short" }, 10 * index, [10 * index + 5, 3], 200);
    }
    assert_eq!(rows(&summary(&trace.bytes(), "")["kernels"], "calls total_ns"), json!([[2997, 8_991_000], [2, 6000]]));
}

#[test]
fn a_range_counts_its_work_once_and_whenever_that_runs() {
    let mut trace = Trace::default();
    trace.host("user_annotation", "step", 0, 100).host("user_annotation", "step", 10, 50).launch(
        "k",
        20,
        [1000, 300],
        1,
    );
    for options in ["", "--to 200us"] {
        assert_eq!(
            rows(&summary(&trace.bytes(), options)["ranges"], "calls total_ns gpu_ns"),
            json!([[1, 100_000, 300_000]])
        );
    }
    assert_eq!(
        rows(&summary(&trace.bytes(), "--from 1.1ms --to 1.2ms")["gpus"], "busy_ns idle_ns"),
        json!([[100_000, 0]])
    );
    Folder::with_input(&trace.bytes()).run("profile input --from 2s --to 1s").error(&["ends before it starts"]);
}

#[test]
fn lost_events_are_no_idle_time() {
    let input = training().bytes();
    let output = Folder::with_input(&input[..input.len() - 30]).run("profile input --json").error(&["truncated"]);
    let answer: serde_json::Value = serde_json::from_str(&output).unwrap();
    assert!(answer["kernels"][0]["calls"].is_u64() && answer["gpus"][0]["idle_ns"].is_null());
}
