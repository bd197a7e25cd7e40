//! Loops, roles, findings, the graph and the panes.

use serde_json::json;

use super::{assert_at, open_kernel, open_report, shapes_with_source};
use crate::build::{self, STORE};
use crate::run::Folder;
use crate::tuning::{EXIT, branch, kernel};

#[test]
#[ignore = "needs chromium"]
fn loops_roles_and_arrows_lead_to_their_code() {
    let folder = Folder::with_input(include_bytes!("../advise/roles.cubin"));
    let mut browser = open_report(&folder, "");
    open_kernel(&mut browser, "specialised");
    assert_eq!((browser.texts("#loops tbody tr").len(), browser.texts("#roles tbody tr").len()), (3, 2));
    let consumer = browser.texts("#roles tbody tr").into_iter().find(|role| role.contains(" 232 ")).unwrap();
    browser.click("#roles tbody button", &consumer[..1]);
    assert!(browser.texts("#sass .role + [aria-selected=true]")[0].contains("USETMAXREG"));
    browser.wait_for_text("#sass .role", "232 registers, uses tensor");
    browser.click("#loops button", "main");
    browser.wait_for_text("#sass .row:has(+ [aria-selected=true])", "loop");
    browser.wait_for("#sass .arrows .current");
}

#[test]
#[ignore = "needs chromium"]
fn findings_stand_beside_their_lines() {
    let folder = Folder::with_input(include_bytes!("../../../../cudump-threads/tests/kernels/kernels.fatbin"));
    let mut browser = open_report(&folder, "-k reused_buffer_broken --arch 90 --block-size 128");
    open_kernel(&mut browser, "reused");
    browser.wait_for_text("#findings", "error: race");
    browser.click("#findings button", "");
    browser.wait_for_text("#sass [aria-selected=true] + .finding.error", "with no barrier");
    browser.wait_for_text("#source [aria-selected=true] .chip", "race");
    assert!(browser.texts("#verdicts")[0].ends_with("For a block of 128×1×1 (from --block-size)."));
}

#[test]
#[ignore = "needs chromium"]
fn a_loop_of_400_blocks_folds_by_mouse_and_keys() {
    let body = [branch(1), STORE].repeat(200);
    let folder = Folder::with_input(&kernel(&[&[STORE], &body[..], &[branch(-401), EXIT]].concat()));
    let mut browser = open_report(&folder, "--max-analysed 0");
    open_kernel(&mut browser, "k");
    let nodes = |browser: &mut super::Browser| browser.value("document.querySelectorAll('#graph .block').length");
    assert_eq!(nodes(&mut browser), 3);
    browser.click("#graph .folded", "loop");
    assert_eq!(nodes(&mut browser), 2 + 401_u32.div_ceil(24));
    browser.press("ArrowDown");
    assert_at(&mut browser, "0190 ");
    browser.press("ArrowRight");
    browser.press("ArrowDown");
    assert_at(&mut browser, "01a0 ");
    browser.press("ArrowLeft");
    browser.press("ArrowLeft");
    assert_eq!(nodes(&mut browser), 3);
    browser.click("button", "Unfold");
    assert_eq!(nodes(&mut browser), 403);
    browser.wait_for_text("#panels", "This kernel was not analysed.");
}

#[test]
#[ignore = "needs chromium"]
fn panes_resize_and_fit_a_narrow_window() {
    let folder = shapes_with_source();
    let mut browser = open_report(&folder, "--source");
    open_kernel(&mut browser, "nested");
    let (before, [x, y]) = (browser.bounds("#source", "")[2], browser.place(".splitter:not([hidden])", ""));
    browser.drag([x, y], [x + 100.0, y]);
    assert!((browser.bounds("#source", "")[2] - before - 100.0).abs() < 3.0);

    browser.resize(900, 700);
    let address = browser.value("location.href").as_str().unwrap().to_owned();
    browser.visit(&address, "#sass .row");
    let overflow = "[scrollY, document.documentElement.scrollWidth, document.documentElement.scrollHeight]";
    assert_eq!(browser.value(overflow), json!([0, 900, 700]));
    assert_eq!(browser.texts("#toggles [aria-pressed=true]"), ["Source", "SASS"]);
    browser.click("#toggles button", "Graph");
    assert!(browser.bounds("#graph", "")[2] > 100.0);
}

#[test]
#[ignore = "needs chromium"]
fn empty_panes_give_way_and_a_long_name_is_a_tree() {
    let (long, code) = ("a".repeat(80), [STORE, EXIT].concat());
    let symbol = format!("_Z4gemmI4TileI80{long}Li128EEfEvi");
    let folder = Folder::with_input(&build::cubin_of_class(true, 80, &[(&symbol, &code)]));
    let mut browser = open_report(&folder, "");
    open_kernel(&mut browser, "gemm");
    assert_eq!(browser.texts("#panes section:not([hidden]) h2"), ["SASS", "Graph"]);
    browser.click("#full-name", "");
    assert_eq!(browser.texts("#name-tree summary"), ["void gemm<…>(…)", "Tile<…>"]);
    browser.click("#name-tree summary", "Tile");
    browser.wait_for("#name-tree li li");
    assert_eq!(browser.texts("#name-tree li li"), [&long, "128"]);
    browser.click("dialog button", "Copy the name");
    assert_eq!(browser.copied("the name"), format!("void gemm<Tile<{long}, 128>, float>(int)"));
}
