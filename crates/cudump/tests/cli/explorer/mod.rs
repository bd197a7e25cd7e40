//! The page of `view`, `report` and `diff -o`. The ignored tests drive it in Chromium, with mouse and keys.

mod browser;
mod code;
mod comparison;
mod overview;
mod profiles;
mod report;
mod server;
mod structure;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use self::browser::Browser;
use crate::build::{self, Entry, STORE, fatbin};
use crate::run::Folder;
use crate::tuning::{EXIT, SHAPES};

const NAMES: &str = "#kernels tbody a";
const CURRENT: &str = "#sass [aria-selected=true]";

/// A running `cudump view`.
struct Served {
    process: Child,
    address: String,
}

impl Served {
    fn new(folder: &Folder, options: &str) -> Self {
        let mut process = folder.command(&format!("view input {options}")).stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, address: address.unwrap().unwrap() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn page_address(folder: &Folder) -> String {
    format!("file://{}", folder.path("page.html").display())
}

fn open_report(folder: &Folder, options: &str) -> Browser {
    folder.run(&format!("report input -o page.html {options}")).success();
    let mut browser = Browser::start();
    browser.visit(&page_address(folder), "#totals.complete, #timeline");
    browser
}

fn open_kernel(browser: &mut Browser, name: &str) {
    browser.press("/");
    browser.type_text(name);
    browser.press("Enter");
    // The findings come last, and move the rows.
    browser.wait_for("#kernel :is(#verdicts, .command)");
}

#[track_caller]
fn assert_at(browser: &mut Browser, start: &str) {
    let current = browser.texts(CURRENT);
    assert!(current.len() == 1 && current[0].starts_with(start), "{current:?}");
}

fn shapes_with_source() -> Folder {
    let folder = Folder::with_input(SHAPES);
    fs::write(folder.path("shapes.cu"), include_str!("../tuning/shapes.cu")).unwrap();
    folder
}

/// `gemm` is real for sm_80, and a stub for its newest target.
fn library_with_a_new_stub() -> Vec<u8> {
    let entry =
        |sm, code: &[u8]| Entry { payload: build::cubin_of_class(true, sm, &[("gemm", code)]), ..Entry::cubin(sm, "") };
    fatbin(&[entry(80, &[STORE, STORE, EXIT].concat()), entry(86, &EXIT)])
}

fn unpack(packed: &[u8]) -> Value {
    serde_json::from_reader(flate2::read::ZlibDecoder::new(packed)).unwrap()
}

/// All that a page holds, as one object.
fn parts_of(page: &str) -> Value {
    let part = |line: &str| {
        let (name, packed) = line.strip_prefix(r#"<script type="text/plain" id="part/"#)?.split_once("\">")?;
        Some((name.to_owned(), unpack(&STANDARD.decode(packed.strip_suffix("</script>")?).unwrap())))
    };
    Value::Object(page.lines().filter_map(part).collect())
}
