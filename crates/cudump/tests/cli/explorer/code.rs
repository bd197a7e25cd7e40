//! Code as text in an editor.

use super::{CURRENT, NAMES, assert_at, open_kernel, open_report, shapes_with_source};
use crate::run::Folder;
use crate::tuning::SPILL;

#[test]
#[ignore = "needs chromium"]
fn lines_are_linked_and_the_address_holds_the_place() {
    let folder = shapes_with_source();
    let mut browser = open_report(&folder, "--source");
    browser.click("th button", "Spills");
    assert_eq!(browser.texts(NAMES)[0], "crowded");
    open_kernel(&mut browser, "DOUBLE* nest");
    browser.click("#source .row", "*wide = 0.1");
    let linked = browser.texts("#sass .linked");
    assert!(linked.len() == 4 && linked[3].ends_with("STG.E.64 desc[UR8][R4.64], R6 // wide"), "{linked:?}");
    assert!(browser.texts("#ptx .linked").iter().any(|line| line.contains("st.global.")));
    browser.wait_for_text("#graph .chosen", ".L4");

    browser.click("#sass .row", "BRA .L2");
    assert!(browser.texts("#source [aria-selected=true]")[0].starts_with("43 for (int column"));
    browser.press("Enter");
    assert_at(&mut browser, "0100 ");
    browser.value("history.back()");
    browser.wait_for_text(CURRENT, "BRA .L2");
    browser.press("ArrowUp");
    browser.wait("location.hash.includes('at=0190')");

    let address = browser.value("location.href").as_str().unwrap().to_owned();
    browser.visit(&address, "#sass .row");
    assert_at(&mut browser, "0190 ");
    browser.press("Escape");
    browser.wait_for("#overview");
    assert_eq!(browser.texts(NAMES), ["nested"]);
    assert_eq!(browser.texts("th[aria-sort=descending]"), ["Spills B"]);
}

#[test]
#[ignore = "needs chromium"]
fn lines_are_copied_and_registers_and_mnemonics_explained() {
    let folder = shapes_with_source();
    let mut browser = open_report(&folder, "");
    open_kernel(&mut browser, "nested");
    let (from, to) = (browser.place("#sass .row", "0100 "), browser.place("#sass .row", "0110 "));
    browser.drag(from, to);
    browser.press("Shift+ArrowDown");
    browser.press("Ctrl+c");
    assert_eq!(
        browser.copied("3 lines"),
        "0100       IMAD.U32 R2, RZ, RZ, UR10\n0110       MOV R3, UR11\n0120       LDS R5, [UR6]\n"
    );

    // The load reads R3 as the upper half of R2.64.
    browser.point("#sass .register", "R3");
    browser.wait_for_text("#tooltip", "R3 has");
    let starts = |rows: Vec<String>| Vec::from_iter(rows.iter().map(|row| row[..4].to_owned()));
    assert_eq!(starts(browser.texts("#sass .row.writes"))[0], "0110");
    assert_eq!(starts(browser.texts("#sass .row.reads"))[0], "0130");
    browser.point("#sass .mnemonic", "FFMA");
    browser.wait_for_text("#tooltip", "fixed latency");
    assert!(browser.texts("#tooltip")[0].starts_with("FFMA ") && browser.texts("#sass .row.reads").is_empty());
    browser.press("r");
    browser.press("u");
    assert_at(&mut browser, "0180 ");
}

#[test]
#[ignore = "needs chromium"]
fn search_and_keys_reach_what_is_out_of_sight() {
    let folder = Folder::with_input(SPILL);
    let mut browser = open_report(&folder, "");
    open_kernel(&mut browser, "filter");
    assert!(!browser.texts("#sass .row").concat().contains("STG"));
    browser.press("Ctrl+f");
    browser.type_text("stg.e");
    assert!(browser.texts(CURRENT)[0].contains("STG.E") && browser.texts("#found")[0].starts_with("1 of "));
    browser.type_text("!");
    assert_eq!(browser.texts("#found"), ["no match"]);
    browser.press("Escape");

    browser.press("Home");
    browser.press("s");
    let first_spill = browser.texts(CURRENT);
    assert!(first_spill[0].contains("// spill store"));
    browser.press("i");
    assert_at(&mut browser, "01f0 ");
    browser.press("Shift+S");
    assert_at(&mut browser, "01e0 ");
    browser.click("#steppers button", "loop (1)");
    assert_at(&mut browser, "01f0 ");
    browser.press("f");
    browser.wait_for("#sass .flagged[aria-selected=true] + .finding");
}
