//! `cudump profile`, and the other commands on profiles. The profiles are built here, as their tools write them.

mod bad_input;
mod binaries;
mod comparisons;
mod databases;
pub mod files;
mod findings;
mod instructions;
mod reports;
mod traces;

use serde_json::Value;

use crate::run::Folder;

/// The JSON of `cudump profile input`, with more options.
#[track_caller]
fn summary(input: &[u8], options: &str) -> Value {
    serde_json::from_str(&Folder::with_input(input).run(&format!("profile input --json {options}")).success()).unwrap()
}

/// Some fields of each element of a list, with a `/` in the way to an inner one.
fn rows(list: &Value, fields: &str) -> Value {
    let field = |row: &Value, name: &str| row.pointer(&format!("/{name}")).cloned().unwrap_or_default();
    list.as_array()
        .unwrap()
        .iter()
        .map(|row| Value::from_iter(fields.split(' ').map(|name| field(row, name))))
        .collect()
}

#[track_caller]
fn assert_rows(text: &str, rows: &[&str]) {
    for row in rows {
        assert!(text.lines().any(|line| line.split_whitespace().eq(row.split_whitespace())), "{row} is not in\n{text}");
    }
}
