//! `cudump report`, as a browser shows it.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use super::{EXIT, HOSTILE, SHAPES, assert_error, cudump};
use crate::build::{self, Entry, fatbin};
use crate::run::{Folder, SAMPLE};

const NAMES: &str = "#kernels tbody a";

fn open(folder: &Folder, options: &str) -> Browser {
    folder.run(&format!("report input -o report.html {options}")).success();
    Browser::open(&folder.path("report.html"))
}

fn open_kernel(browser: &mut Browser, name: &str) {
    browser.press("/");
    browser.type_text(name);
    browser.press("Enter");
    browser.wait("!document.getElementById('kernel').hidden");
}

#[test]
#[ignore = "needs chromium"]
fn search_open_a_kernel_and_follow_a_line() {
    let folder = Folder::with_input(SHAPES);
    fs::write(folder.path("shapes.cu"), include_str!("shapes.cu")).unwrap();
    let mut browser = open(&folder, "--source");
    assert_eq!(browser.texts(NAMES), ["(anonymous namespace)::hidden", "crowded", "nested", "stub"]);
    browser.click("th button", "Spills");
    assert_eq!(browser.texts(NAMES)[0], "crowded");
    open_kernel(&mut browser, "DOUBLE* nest");
    assert_eq!(browser.texts("#name"), ["nested"]);

    browser.click("#source .row", "*wide = 0.1");
    let linked = browser.texts("#sass .linked");
    assert!(linked.len() == 4 && linked[3].ends_with("STG.E.64 desc[UR8][R4.64], R6"), "{linked:?}");
    assert!(browser.texts("#ptx .linked").iter().any(|line| line.contains("st.global.")));
    assert!(browser.value("document.querySelector('#graph .chosen').textContent").as_str().unwrap().starts_with(".L4"));

    browser.click("#sass .row", "BRA .L2");
    assert!(browser.texts("#source [aria-selected=true]")[0].starts_with("43 for (int column"));
    browser.press("Enter");
    assert!(browser.texts("#sass [aria-selected=true]")[0].starts_with("0100 "));
    browser.press("ArrowDown");
    assert!(browser.texts("#sass [aria-selected=true]")[0].starts_with("0110 "));
    assert!(browser.texts("#pressure-note")[0].starts_with("At most 7, of the 12 "));

    browser.press("Escape");
    browser.wait("document.activeElement.id === 'search'");
    assert_eq!((browser.texts(NAMES).len(), &browser.incidents), (1, &vec![]));
}

#[test]
#[ignore = "needs chromium"]
fn sizes_gpus_and_both_schemes() {
    let folder = Folder::with_input(SAMPLE);
    let mut browser = open(&folder, "");
    assert!(browser.texts("#gpus tr").contains(&"sm_89 RTX 4090, L4, L40S native".into()));
    browser.click(".tile", "sm_90a");
    assert!(browser.texts("#crumbs")[0].starts_with("all › sm_90a "));
    let mut backgrounds = ["light", "dark"].into_iter().map(|scheme| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds.next(), backgrounds.next());

    open_kernel(&mut browser, "saxpy");
    assert!(browser.texts("#source-note")[0].contains("-lineinfo"));
    assert!(browser.texts("#ptx .row")[0].contains(".entry saxpy("));
    assert_eq!((browser.texts("#siblings a").len(), &browser.incidents), (3, &vec![]));
}

#[test]
#[ignore = "needs chromium"]
fn markup_in_names_and_source_stays_text() {
    let folder = Folder::with_input(&fatbin(&[
        Entry::cubin(80, HOSTILE),
        Entry { payload: SHAPES.into(), ..Entry::cubin(90, "") },
    ]));
    fs::write(folder.path("shapes.cu"), format!("{HOSTILE}\n").repeat(60)).unwrap();
    let mut browser = open(&folder, "--source");
    assert!(browser.texts(NAMES).contains(&HOSTILE.into()));
    open_kernel(&mut browser, "<img");
    assert_eq!(browser.texts("#name"), [HOSTILE]);
    browser.value("location.hash = 'kernel=1'");
    browser.wait("document.querySelector('#source .row')");
    assert!(browser.texts("#source .row")[1].ends_with(HOSTILE));
    assert_eq!((browser.value("document.images.length"), &browser.incidents), (json!(0), &vec![]));
}

#[test]
#[ignore = "needs chromium"]
fn ten_thousand_kernels_make_few_rows_and_the_page_says_what_it_lacks() {
    let names: Vec<_> = (0..10_000).map(|number| format!("k{number:04}")).collect();
    let kernels: Vec<_> = names.iter().map(|name| (name.as_str(), &EXIT[..])).collect();
    let folder = Folder::with_input(&build::cubin_of_class(true, 80, &kernels));
    let mut browser = open(&folder, "--max-instructions 50");
    assert_eq!(browser.texts(NAMES).len(), 100);
    let notice = &browser.texts("#left-out")[0];
    assert!(notice.contains("of 9,950 kernels") && notice.contains("--max-instructions"), "{notice}");
    open_kernel(&mut browser, "k9876");
    assert!(browser.texts("#no-code")[0].contains("--max-instructions from 50") && browser.incidents.is_empty());
}

#[test]
fn source_text_is_in_the_page_only_when_asked() {
    let folder = Folder::with_input(SHAPES);
    let without_file = folder.run("report input -o -").success();
    fs::write(folder.path("shapes.cu"), include_str!("shapes.cu")).unwrap();
    assert!(folder.run("report input -o -").success() == without_file);
    assert!(folder.run("report input -o - --source").success().len() > without_file.len() + 500);
}

#[test]
fn no_page_is_written_of_nothing() {
    assert_error(cudump("report -o - -k gemm", SAMPLE), "no kernel matches 'gemm'");
    assert_error(Folder::with_input(SAMPLE).run("report - -o -"), "reads its input several times");
    assert!(cudump("report -o -", &fatbin(&[Entry::ptx(80)])).success().starts_with("<!doctype html>"));
}
