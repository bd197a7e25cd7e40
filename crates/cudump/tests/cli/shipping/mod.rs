//! `info`, `runs-on`, `size` and `extract`, and the inputs that they share.

mod drivers;
mod extract;
pub mod files;
#[cfg(any(target_os = "linux", windows))]
mod here;
mod images;
mod info;
mod inputs;
mod packages;
mod runs_on;
mod size;
mod verdicts;

use serde_json::Value;

use crate::run::{Folder, Run};

fn run(line: &str, input: &[u8]) -> Run {
    Folder::with_input(input).run(&format!("{line} input"))
}

impl Run {
    #[track_caller]
    fn document(&self) -> Value {
        let document: Value = serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!(document["format_version"], 1);
        document
    }
}

/// One field of each element.
#[track_caller]
fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap_or_else(|| panic!("{rows} is no list")).iter().map(|row| row[field].clone()).collect()
}

/// Each of `rows` is a line of `text`, apart from the width of its spaces.
#[track_caller]
fn assert_rows(text: &str, rows: &[&str]) {
    for row in rows {
        assert!(text.lines().any(|line| line.split_whitespace().eq(row.split_whitespace())), "{row} is not in\n{text}");
    }
}
