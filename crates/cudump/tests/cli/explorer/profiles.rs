//! The timeline, and samples beside the code.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use super::{CURRENT, Served, open_report, parts_of};
use crate::profiles::files::{Measured, Trace, report};
use crate::run::{Folder, SAMPLE};
use crate::tuning::SHAPES;

/// Of 1 ms: a copy on stream 1, a gap, and two kernels on stream 2.
fn trace() -> Vec<u8> {
    let mut trace = Trace::default();
    trace.stream = 1;
    trace.host("user_annotation", "step", 0, 1000).host("cpu_op", "aten::add", 380, 50);
    trace.copy("cudaMemcpyAsync", "HtoD (Pinned -> Device)", [100, 100], 4096).stream = 2;
    trace.launch("saxpy", 400, [500, 300], 512).launch("elsewhere", 410, [800, 100], 512).bytes()
}

#[test]
fn events_are_in_lanes_with_their_gaps_and_calls() {
    let timeline = &parts_of(&Folder::with_input(&trace()).run("report input -o -").success())["timeline/0"];
    let tracks = timeline["tracks"].as_array().unwrap();
    let titles = Vec::from_iter(tracks.iter().map(|track| track["title"].as_str().unwrap()));
    assert_eq!(titles, ["gaps", "stream 1", "stream 2", "ranges", "CUDA calls"]);
    let column = |track: usize, lane: usize, name: &str| tracks[track]["lanes"][lane][name].clone();
    assert_eq!([column(0, 0, "pauses"), column(0, 0, "durations")], [json!([200_000]), json!([300_000])]);
    assert_eq!([column(2, 0, "pauses"), column(2, 0, "calls")], [json!([500_000, 0]), json!([2, 3])]);
    assert_eq!([column(3, 1, "durations"), column(4, 0, "calls")], [json!([50_000]), json!([1, 2, 3])]);
}

#[test]
#[ignore = "needs chromium"]
fn the_timeline_zooms_and_a_launch_leads_to_its_kernel() {
    let folder = Folder::with_input(SAMPLE);
    fs::write(folder.path("trace.json"), trace()).unwrap();
    let (served, mut browser) = (Served::new(&folder, "trace.json"), Browser::start());
    browser.visit(&served.address, "#timeline canvas[width]");
    // The titles take 150 pixels. Under the ruler and a heading, each of these tracks takes 24.
    let [left, top, width, _] = browser.bounds("#timeline canvas", "");
    let at = |time: f64, track: f64| [left + 150.0 + (width - 150.0) * time / 1000.0, top + 56.0 + 24.0 * track];
    for (place, text) in [
        (at(300.0, 0.0), "idle 300 µs at 200 µs"),
        (at(150.0, 1.0), "HtoD 100 µs at 100 µs 4.10 kB, pinned"),
        (at(600.0, 2.0), "saxpy 300 µs at 500 µs grid 512×1×1, block 32×8×1"),
    ] {
        browser.drag(place, place);
        browser.wait_for_text("#event", text);
    }
    browser.wait_for_text("#event", "queued for 100 µs");

    browser.turn_wheel(at(600.0, 2.0), -400.0 * 2_f64.ln());
    browser.wait("location.hash.includes('until')");
    let window = |browser: &mut Browser| {
        ["from", "until"].map(|name| {
            browser.value(&format!("Math.round(new URLSearchParams(location.hash.slice(1)).get('{name}') / 1e4)"))
        })
    };
    assert_eq!(window(&mut browser), [30, 80]);
    browser.drag(at(600.0, 2.0), at(400.0, 2.0));
    browser.wait("/from=(39|40)/.test(location.hash)");

    browser.press("ArrowRight");
    browser.press("Enter");
    browser.wait_for_text("#event", "elsewhere The binaries have no code for it");
    browser.press("ArrowLeft");
    browser.press("Enter");
    browser.wait_for("#kernel");
    assert_eq!(browser.texts("#name, #siblings [aria-current]"), ["saxpy", "sm_80"]);
    browser.value("history.back()");
    browser.wait_for("#timeline");
    assert_eq!(window(&mut browser), [40, 90]);
}

#[test]
#[ignore = "needs chromium"]
fn samples_are_heat_beside_source_and_code() {
    // The FFMA at 0180 waits for the load at 0130.
    let launch = Measured::new("_Z6nestedPfPdii", 5000.0)
        .stalled("long_scoreboard", &[(0x180, 750)])
        .stalled("selected", &[(0x00, 250)]);
    let source = ("shapes.cu", include_str!("../tuning/shapes.cu"));
    let folder = Folder::with_input(&report(SHAPES, Some(source), &[launch]));
    let page = folder.run("report input -o -").success();
    assert!(["row_sums[row]", "secret"].iter().all(|text| !parts_of(&page).to_string().contains(text)));

    let mut browser = open_report(&folder, "--source");
    browser.click("#kernel-times a", "samples");
    browser.wait_for("#sass .row");
    browser.press("h");
    assert!(browser.texts(CURRENT)[0].starts_with("75.0% 0180 "));
    browser.wait_for_text("#details", "750 samples, 100.0% long scoreboard");
    assert!(browser.texts("#source .row").iter().any(|line| line.starts_with("75.0% 44 row_sums[row]")));
    browser.click("#details button", "LDG.E at 0130");
    browser.value("document.getElementById('heat-kind').focus()");
    browser.press("c");
    browser.wait_for_text(CURRENT, "75.0%");
    assert!(browser.texts(CURRENT)[0].starts_with("75.0% 0130 "));
}

#[test]
#[ignore = "needs chromium"]
fn each_of_two_reports_leads_to_its_own_code() {
    let took = |nanoseconds| report(SHAPES, None, &[Measured::new("_Z6nestedPfPdii", nanoseconds)]);
    let folder = Folder::with_input(&took(5000.0));
    fs::write(folder.path("quicker"), took(3000.0)).unwrap();
    let mut browser = open_report(&folder, "quicker");
    browser.wait_for("#kernel-times a:not([href*='copy='])");
    browser.wait_for_text("#panels h2", "in all 2 profiles together");
    browser.value("location.hash = 'profile=1'");
    browser.wait_for("#kernel-times a[href*='copy=2']");
}
