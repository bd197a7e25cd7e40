//! From a cubin to its text.

mod container;
mod directives;
mod function;
mod instruction;
mod labels;

use std::collections::BTreeMap;
use std::fmt::Write;

use cudump_analysis::{LineTable, SourceLines};
use cudump_binary::{Cubin, CubinDraft, Fault, Target};

use self::function::FunctionPrinter;
use crate::fingerprint::Origin;
use crate::study::Study;
use crate::words::{FORMAT_VERSION, quoted};

/// The whole cubin, whose bytes these are. Only its fatbin entry may know that the target is an `f` one.
pub fn print_cubin(bytes: &[u8], target: Target) -> Result<String, Fault> {
    let cubin = Cubin::parse(bytes)?;
    let study = Study::new(&cubin)?;
    let lines = SourceLines::new(&study.catalog, LineTable::Source);
    let (mut text, mut originals) = (head(&cubin, target), BTreeMap::new());
    for function in cubin.functions() {
        match FunctionPrinter::print(&study, &lines, function, &mut text) {
            Some(original) => _ = originals.insert(function.section, original),
            None => {
                _ = writeln!(
                    text,
                    "\n// {} is not laid out as instructions are, and stays as bytes.",
                    quoted(function.name)
                )
            }
        }
    }
    text += "\n// The rest of the cubin. `cudump asm` keeps it in step with the functions above.\n";
    match cubin.is_text() {
        true => container::text_cubin(bytes, &mut text),
        false => container::elf(&CubinDraft::read(&cubin)?, &originals, &mut text),
    }
    Ok(text + ".end\n")
}

/// Only the functions in these sections.
pub fn print_functions(bytes: &[u8], target: Target, sections: &[usize]) -> Result<String, Fault> {
    let cubin = Cubin::parse(bytes)?;
    let study = Study::new(&cubin)?;
    let lines = SourceLines::new(&study.catalog, LineTable::Source);
    let mut text = head(&cubin, target);
    for function in cubin.functions().filter(|function| sections.contains(&function.section)) {
        let irregular =
            || Fault::unsupported(format_args!("{} is not laid out as instructions are", quoted(function.name)));
        FunctionPrinter::print(&study, &lines, function, &mut text).ok_or_else(irregular)?;
    }
    Ok(text)
}

fn head(cubin: &Cubin<'_>, target: Target) -> String {
    format!(".cudump {FORMAT_VERSION}\n.target {target}\n.origin {:#034x}\n", Origin::of(cubin).0)
}
