use cudump::{Input, Progress, profile};
use serde_json::{Value, json};

use super::databases::{NSIGHT_SYSTEMS, NVPROF};
use super::files::{Trace, cubin, database, gzip, report};
use super::reports::saxpy;
use super::rows;
use super::traces::training;
use crate::run::Folder;

/// The calls of each kernel, in spite of an error with these words.
#[track_caller]
fn calls_despite(input: &[u8], error: &[&str]) -> Value {
    let answer: Value =
        serde_json::from_str(&Folder::with_input(input).run("profile input --json").error(error)).unwrap();
    rows(&answer["kernels"], "calls")
}

fn many_launches() -> Vec<u8> {
    let mut trace = Trace::default();
    (1..=400).for_each(|index| _ = trace.launch(&format!("k{}", index % 2), 10 * index, [10 * index + 5, 3], 200));
    trace.bytes()
}

#[test]
fn what_cannot_be_read_says_what_to_do() {
    let mut newer_report = report(&cubin(), None, &[]);
    newer_report[9] = 8;
    let cases: [(&[u8], &str); 11] = [
        (b"NVIDIA Tegra Profiler Report 1.\n", "run `nsys export --type sqlite`"),
        (b"<?xml version=\"1.0\"?><session/>", "a project of the Visual Profiler"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"", "the file is empty"),
        (b"{\"rate\": 1}", "has no traceEvents"),
        (b"{\"rate\": NaN, \"traceEvents\": []}", "before byte 10, where it is not valid JSON"),
        (crate::run::SAMPLE, "this is no profile"),
        (&database("users(name) ('x')", ""), "this database is no profile"),
        (
            &database(&NVPROF.replace("(13)", "(15)"), ""),
            "version 15, and cudump knows nvprof's up to 14; use a newer cudump",
        ),
        (&database(&NSIGHT_SYSTEMS.replace("3.25.0", "4.0.0"), ""), "schema 4.0.0"),
        (&newer_report, "version 8, and cudump knows only version 7; use a newer cudump"),
    ];
    for (input, message) in cases {
        assert_eq!(Folder::with_input(input).run("profile input").error(&["error: input: ", message]), "");
    }
}

#[test]
fn a_file_that_was_cut_off_gives_what_it_has() {
    let trace = training().bytes();
    assert_eq!(calls_despite(&trace[..trace.len() - 40], &["the trace ends after", "truncated"]), json!([[2], [2]]));
    assert!(
        Folder::with_input(&trace[..300])
            .run("profile input")
            .error(&["truncated"])
            .contains("No kernel could be read.")
    );
    let packed = gzip(&many_launches());
    let calls = calls_despite(&packed[..packed.len() / 2], &["cannot be read past", "truncated"]);
    assert!((50..150).contains(&calls[0][0].as_u64().unwrap()), "{calls}");

    let launches = report(&cubin(), None, &[saxpy(10.0), saxpy(20.0)]);
    assert_eq!(calls_despite(&launches[..launches.len() - 200], &["the report ends within a block"]), json!([[1]]));
    let rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1000) \
                INSERT INTO CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL SELECT 7000 + i, 7001 + i, 1, 0 FROM n";
    let long = database(NVPROF, rows);
    let calls = calls_despite(&long[..long.len() - 2000], &["bytes; it looks truncated"]);
    assert!((700..1000).contains(&calls[0][0].as_u64().unwrap()), "{calls}");
}

#[test]
fn an_invalid_event_costs_only_itself() {
    let text = String::from_utf8(many_launches()).unwrap();
    let quoted = text.replacen("\"k1\"", "\"k\"1\"\"", 3);
    assert_eq!(
        calls_despite(quoted.as_bytes(), &["events that are not valid JSON are left out: 3"]),
        json!([[200], [197]])
    );
    let (start, end) = text.rsplit_once("\"k0\"").unwrap();
    let run = Folder::with_input(format!("{start}k0{end}").as_bytes()).run("profile input");
    assert!(run.stderr.lines().count() == 1 && run.error(&["left out: 1"]).contains("399 launches"));
    let backwards = text.replacen("\"dur\":3,", "\"dur\":-3,", 2);
    assert_eq!(calls_despite(backwards.as_bytes(), &["without a valid time are left out: 2"]), json!([[199], [199]]));
}

#[test]
fn names_stay_text() {
    let mut trace = Trace::default();
    trace.host("user_annotation", "\x1b[2Jrange", 0, 9000).host("\x1b[2Jkind", "other", 1, 1);
    trace.launch("\x1b[2Jk\u{202e}", 1, [10, 500], 1).host("cuda_runtime", "\x1b[2Jcall", 600, 5000).launch(
        "BYTES",
        5700,
        [5710, 9],
        1,
    );
    let mut input = trace.bytes();
    let at = memchr::memmem::find(&input, b"BYTES").unwrap();
    input[at..at + 2].copy_from_slice(b"\xff\x07");
    for options in ["", "--trace", "--json", "-k nothing"] {
        let run = Folder::with_input(&input).run(&format!("profile input {options}"));
        assert_eq!(run.status, if options.starts_with("-k") { 2 } else { 0 }, "{}", run.stderr);
        let text = run.stdout + &run.stderr;
        assert!(text.contains("[2Jk") && !text.contains(['\x1b', '\x07']), "{text}");
    }
}

#[test]
fn nothing_that_a_database_defines_is_run() {
    let strings = "StringIds(id, value) (1, 'k')";
    let endless = "CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) \
                   SELECT i AS start, i AS end, i AS demangledName FROM n";
    assert!(Folder::with_input(&database(strings, endless)).run("profile input").success().contains("No kernel"));
    let computed = "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(start, end, demangledName AS (length(hex(start))))";
    Folder::with_input(&database(strings, computed)).run("profile input").error(&["has no column demangledName"]);
}

#[test]
fn a_value_without_an_end_is_refused() {
    let frame = zstd::bulk::compress(&vec![b'x'; 1 << 20], 1).unwrap();
    let input = [zstd::bulk::compress(b"{\"traceEvents\": [{\"name\": \"", 1).unwrap(), frame.repeat(200)].concat();
    Folder::with_input(&input).run("profile input").error(&["has more than 64 MiB"]);
}

#[test]
fn random_damage_never_panics() {
    let files =
        [training().bytes(), database(NSIGHT_SYSTEMS, ""), database(NVPROF, ""), report(&cubin(), None, &[saxpy(9.0)])];
    let (mut random, mut options) = (fastrand::Rng::with_seed(19), profile::Options::default());
    options.trace = true;
    for file in files {
        let mut outcomes = [0; 2];
        for _ in 0..150 {
            let mut damaged = file.clone();
            for _ in 0..random.usize(1..4) {
                let at = (random.usize(..file.len())..file.len()).find(|&at| file[at] != 0).unwrap_or(0);
                damaged[at] = [random.u8(..), 0x7f, 0xff, b'9'][random.usize(..4)];
            }
            let answer = profile(&[Input::in_memory("input", damaged)], &options, &Progress::hidden());
            let launches = answer.trace.unwrap().iter().filter(|event| event.kernel.is_some()).count();
            assert_eq!(launches as u64, answer.kernels.iter().map(|kernel| kernel.times.calls).sum::<u64>());
            outcomes[usize::from(answer.errors.is_empty())] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
    }
}
