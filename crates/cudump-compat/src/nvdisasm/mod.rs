//! `cudump nvdisasm`: a cubin as an assembler's source, a graph or JSON; or a file of raw words.

mod attributes;
mod code_lines;
mod columns;
mod data;
mod directives;
mod document;
mod dot;
mod expression;
mod input;
pub mod json;
mod labels;
mod life_ranges;
mod line_comments;
mod listing;
mod nouveau;
mod numbering;
mod operands;
mod prepare;
mod request;
mod routine;
mod stack_targets;
mod usage;

use std::ffi::OsString;
use std::io::Write;
use std::sync::OnceLock;

use cudump_analysis::{Catalog, Code};
use cudump_binary::{Fault, Target};
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::{inputs, ordered};
use cudump_sass::Syntax;
use document::Document;
use input::cubin_in;
use request::{Request, View};
use routine::Routine;

use crate::console::Console;
use crate::listing::{Decoder, header_flags};

pub fn run(arguments: Vec<OsString>, console: &mut Console) -> Outcome {
    let Some(request) = Request::parse(arguments, console)? else { return Ok(()) };
    let path = request.file.display();
    let fatal = |cause: &dyn std::fmt::Display| Stop::fatal(format_args!("{path}: {cause}"));
    let binary = inputs::open(&request.file).map_err(|error| fatal(&error))?;
    if request.words.is_some_and(|(_, base)| base.checked_add(binary.bytes().len() as u64).is_none()) {
        return Err(fatal(&"the words do not fit after the address that -base gives"));
    }
    let faults = match request.words {
        _ if request.syntax == Syntax::Nouveau => nouveau::write(&request, &binary, &mut console.out, &fatal)?,
        Some((target, base)) => disassemble_words(&request, binary.bytes(), target, base, console)?,
        None => {
            ordered::get_ready_for(binary.bytes().len() as u64);
            let cubin = cubin_in(&binary).map_err(|error| fatal(&error))?;
            let catalog = Catalog::new(&cubin).map_err(|error| fatal(&error))?;
            let texts = OnceLock::new();
            let document = Document::new(&catalog, &request, &texts).map_err(|error| fatal(&error))?;
            let mut warnings = match request.view {
                View::Listing(layout) => listing::write(&document, layout, console)?,
                View::Graph { basic_blocks, offsets } => {
                    dot::write(&document, basic_blocks, offsets, &mut console.out).map(|()| Vec::new())?
                }
                View::Json { annotated } => {
                    json::write_document(&document, annotated, &mut console.out).map(|()| Vec::new())?
                }
            };
            warnings.extend(catalog.damage.iter().map(ToString::to_string));
            warnings.iter().try_for_each(|warning| console.warning(format_args!("{path}: {warning}")))?;
            document.faults()
        }
    };
    Ok(faults.iter().try_for_each(|fault| console.error(format_args!("{path}: {fault}")))?)
}

/// Returns what the answer lacks.
fn disassemble_words(
    request: &Request,
    bytes: &[u8],
    target: Target,
    base: u64,
    console: &mut Console,
) -> Outcome<Vec<String>> {
    let set = Decoder::for_sm(target.number).in_syntax(request.syntax).set;
    let set = set.ok_or_else(|| Stop::fatal(Fault::cannot_disassemble(target)))?;
    let routine = Routine::new(0, Code::of_words(set, bytes, base), request.marks_pairs && routine::has_pairs(target));
    match request.view {
        View::Listing(layout) => {
            if !layout.is_raw {
                console.out.write_all(header_flags::of_raw_code(target, request.release).as_bytes())?;
            }
            listing::write_words(&routine, layout, &mut console.out)?;
        }
        View::Graph { .. } => console.hint(|| Some("raw words get no graph; give a cubin".into()))?,
        View::Json { .. } => json::write_words(&routine, target, request.release, &mut console.out)?,
    }
    Ok(routine.faults())
}
