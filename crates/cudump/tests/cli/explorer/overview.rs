//! The sizes and the GPUs.

use serde_json::json;

use super::open_report;
use crate::build::{self, Entry, STORE, fatbin};
use crate::run::{Folder, SAMPLE};
use crate::tuning::EXIT;

#[test]
#[ignore = "needs chromium"]
fn a_tile_leads_to_exactly_its_kernel() {
    let code = [&STORE.repeat(200)[..], &EXIT].concat();
    let kernels = [("_Z5scaleILi1EEvv", &code[..]), ("_Z5scaleILi16EEvv", &code), ("scale", &code)];
    let entry = |sm| Entry { payload: build::cubin_of_class(true, sm, &kernels), ..Entry::cubin(sm, "") };
    let folder = Folder::with_input(&fatbin(&[entry(80), entry(86)]));
    let mut browser = open_report(&folder, "--max-analysed 0");
    browser.wait_for(".measured");
    browser.value("document.getElementById('grouping').focus()");
    for key in ["b", "y", " ", "t", "e"] {
        browser.press(key);
    }
    browser.wait_for_text(".tile", "2 kernels");
    for name in ["scale<>", "scale<1>", "sm_86"] {
        browser.click(".tile", name);
    }
    browser.wait_for("#kernel");
    assert_eq!(browser.texts("#name, #siblings [aria-current]"), ["scale<1>", "sm_86"]);
    browser.value("history.back()");
    browser.wait_for_text("#crumbs", "all › scale<> › scale<1> ");
}

#[test]
#[ignore = "needs chromium"]
fn brackets_are_explained_and_cards_found_in_both_schemes() {
    let folder = Folder::with_input(SAMPLE);
    let mut browser = open_report(&folder, "");
    browser.wait_for(".measured");
    browser.click(".tile", "sm_90a");
    browser.point(".tile", "[shared by kernels]");
    browser.wait_for_text("#size-caption", "belong to no one kernel");

    for (card, row) in [("GeForce RTX 3060", "sm_86 RTX 3060"), ("gtx1080", "sm_61 GTX 1080")] {
        browser.click("#card", "");
        browser.value("document.getElementById('card').select()");
        browser.type_text(card);
        let rows = browser.texts("#gpus tbody tr");
        assert!(rows.len() == 1 && rows[0].starts_with(row), "{rows:?}");
        assert!(rows[0].ends_with(if row.starts_with("sm_86") { "native" } else { "fails" }));
    }
    let backgrounds = ["light", "dark"].map(|scheme| {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.call("Emulation.setEmulatedMedia", features);
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_eq!(backgrounds, ["rgb(255, 255, 255)", "rgb(13, 17, 23)"]);
}
