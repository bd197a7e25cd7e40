//! `cudump diff -o`.

use std::fs;

use super::browser::Browser;
use super::{page_address, parts_of};
use crate::build::STORE;
use crate::run::Folder;
use crate::tuning::{EXIT, FIXED, SPILL, kernel, subtract};

fn builds(old: &[u8], new: &[u8]) -> Folder {
    let folder = Folder::with_input(old);
    fs::write(folder.path("new"), new).unwrap();
    folder
}

#[test]
fn the_page_keeps_the_status_and_replaces_no_input() {
    let folder = builds(SPILL, FIXED);
    let run = folder.run("diff input new -o -");
    let parts = parts_of(&run.stdout);
    assert_eq!((run.status, &parts["comparison"]["changed"][0]["figures"][0][0]), (1, &"32 → 48".into()));
    let count = |side: usize| parts["change/0"].as_array().unwrap().iter().filter(|line| !line[side].is_null()).count();
    assert!(count(0) == 178 && count(1) < 178);
    assert!(parts_of(&folder.run("diff input new -o - --summary").stdout).get("change/0").is_none());
    folder.run("diff input new -o page.html --fail-on more-spills").success();
    folder.run("diff input new -o new").error(&["is an input"]);
    folder.run("diff input absent -o other.html").error(&["absent"]);
    assert!(!folder.path("other.html").exists());
}

#[test]
#[ignore = "needs chromium"]
fn two_builds_face_each_other() {
    let same = Vec::from_iter((10..40).map(|register| subtract(register, 1, 2)));
    let old = kernel(&[&[subtract(3, 1, 2)], &same[..], &[EXIT]].concat());
    let folder = builds(&old, &kernel(&[&[subtract(4, 1, 2)], &same[..], &[STORE, EXIT]].concat()));
    assert_eq!(folder.run("diff input new -o page.html").status, 1);
    let mut browser = Browser::start();
    browser.visit(&page_address(&folder), "#changed");
    browser.click("#changed a", "k");
    browser.wait_for("#sides .row");
    assert_eq!(browser.texts("#sides [aria-selected=true] .half"), ["0000 FADD R3, R1, -R2", "0000 FADD R4, R1, -R2"]);
    assert_eq!(browser.texts("#sides mark"), ["R3", "R4"]);
    browser.press("Ctrl+c");
    assert_eq!(browser.copied("1 line"), "- FADD R3, R1, -R2\n+ FADD R4, R1, -R2\n");
    browser.press("n");
    let added = browser.texts("#sides [aria-selected=true] .half");
    assert!(added[0].is_empty() && added[1].starts_with("01f0 STG.E"), "{added:?}");
    assert_eq!(browser.texts("#sides .row").last().unwrap(), "01f0 EXIT 0200 EXIT");
    browser.click("#sides .fold", "22 unchanged lines");
    assert_eq!(browser.texts("#sides .row").len(), 33);
    browser.visit(&format!("{}#change=1", page_address(&folder)), "#missing");
}
