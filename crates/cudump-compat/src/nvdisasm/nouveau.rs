//! `--syntax nouveau`: the code alone, as nvdis printed it.

use std::fmt::Display;

use cudump_binary::Binary;
use cudump_core::outcome::{Outcome, Stop};
use cudump_sass::Syntax;

use super::input::cubin_in;
use super::request::Request;
use super::routine::describe_leftover;
use crate::console::Output;
use crate::listing::{Block, Decoder, Disassembly, Frame, Lines, header_flags};

/// Returns what the answer lacks.
pub fn write(
    request: &Request,
    binary: &Binary,
    out: &mut Output,
    fatal: &dyn Fn(&dyn Display) -> Stop,
) -> Outcome<Vec<String>> {
    let cubin;
    let (target, titles, blocks): (_, Vec<Vec<u8>>, Vec<Block<'_>>) = match request.words {
        Some((target, address)) => {
            let title = header_flags::of_raw_code(target, request.release).into_bytes();
            (target, vec![title], vec![Block { address, code: binary.bytes() }])
        }
        None => {
            cubin = cubin_in(binary).map_err(|error| fatal(&error))?;
            let symbols = cubin.symbols().map_err(|error| fatal(&error))?;
            let is_chosen = |section| {
                let is_in_section =
                    |&index: &usize| symbols.get(index).is_some_and(|symbol| symbol.section() == Some(section));
                request.functions.as_ref().is_none_or(|indices| indices.iter().any(is_in_section))
            };
            let functions = cubin.functions().filter(|function| is_chosen(function.section));
            let parts = functions
                .map(|function| ([b"\n", function.name, b":\n"].concat(), Block { address: 0, code: function.code }));
            let (titles, blocks) = parts.unzip();
            (cubin.target(), titles, blocks)
        }
    };
    let decoder = Decoder::for_sm(target.number).in_syntax(Syntax::Nouveau);
    if decoder.lacks(Syntax::Nouveau) {
        return Err(Stop::fatal(format_args!("nouveau's syntax ends at sm_30; leave --syntax out for {target}")));
    }
    let disassembly = Disassembly::new(decoder, &blocks);
    let frame = |index: usize, lines: &mut Lines<'_>| {
        lines.write(Frame { heading: &[&titles[index]], ending: &[], width: None });
    };
    disassembly.write(&blocks, frame, out)?;
    let cut = blocks.iter().find_map(|block| describe_leftover(decoder.leftover(block.code)));
    Ok(disassembly.unknown_words().map(|words| words.to_string()).into_iter().chain(cut).collect())
}
