//! `cudump advise`, loops and notes.

mod findings;
mod listings;

use serde_json::Value;

use crate::run::Folder;

const PLANTED: &[u8] = include_bytes!("planted.cubin");
const MATMUL: &[u8] = include_bytes!("../../../../../samples/matmul.cubin");

#[track_caller]
fn json(input: &[u8], line: &str) -> Value {
    serde_json::from_str(&Folder::with_input(input).run(&format!("{line} input --json")).success()).unwrap()
}

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    value[key].as_array().unwrap().iter()
}
