//! `-sass` for one cubin.

use std::io::{self, Write};

use cudump_binary::{Abi, Cubin, Fault, Function};
use cudump_sass::Syntax;

use super::choice::Choice;
use crate::console::Output;
use crate::listing::{Block, Decoder, Disassembly, Frame, Lines, header_flags};
use crate::release::{Layout, ToolRelease};

/// The text of a cubin's chosen functions.
pub struct Sass {
    decoder: Decoder,
    syntax: Syntax,
    disassembly: Disassembly,
}

impl Sass {
    pub fn new(cubin: &Cubin<'_>, choice: &Choice, syntax: Syntax) -> Self {
        let blocks: Vec<_> = choice.among(cubin.functions()).map(block).collect();
        let decoder = Decoder::for_sm(cubin.header_target().number).in_syntax(syntax);
        Self { decoder, syntax, disassembly: Disassembly::new(decoder, &blocks) }
    }

    /// With `-fun` or `-findex`, NVIDIA lists each function as raw code: with other header lines and its own column.
    pub fn write(&self, cubin: &Cubin<'_>, choice: &Choice, release: &ToolRelease, out: &mut Output) -> io::Result<()> {
        let target = release.cuobjdump.target(cubin);
        writeln!(out, "\n\tcode for {target}")?;
        let functions: Vec<_> = choice.among(cubin.functions()).collect();
        let blocks: Vec<_> = functions.iter().copied().map(block).collect();
        if release.cuobjdump.layout == Layout::Old {
            let frame = |index: usize, lines: &mut Lines<'_>| {
                let (name, dots) = (functions[index].name, b".".repeat(functions[index].name.len() + 17));
                let (heading, ending) = (&[b"\t\tFunction : ", name, b"\n"], &[b"\t\t", &dots[..], b"\n\n\n"]);
                lines.write(Frame { heading, ending, width: None });
            };
            return self.disassembly.write(&blocks, frame, out);
        }
        if cubin.abi() == Abi::New && !choice.is_narrowed() {
            writeln!(out, "\t.target\t{target}\n")?;
        }
        let disassembly = &self.disassembly;
        let (flags, least_width) = match choice.is_narrowed() || header_flags::is_always_raw(target) {
            true => (header_flags::of_raw_code(cubin.header_target(), release), 0),
            false => (header_flags::of_cubin(cubin, release), disassembly.widths().iter().copied().max().unwrap_or(0)),
        };
        let frame = |index: usize, lines: &mut Lines<'_>| {
            lines.write(Frame {
                heading: &[b"\t\tFunction : ", functions[index].name, b"\n", flags.as_bytes()],
                ending: &[b"\t\t..........\n\n\n"],
                width: Some(disassembly.widths()[index].max(least_width)),
            });
        };
        disassembly.write(&blocks, frame, out)
    }

    /// What the listing lacks.
    pub fn faults(&self, cubin: &Cubin<'_>, choice: &Choice) -> Vec<String> {
        let functions = || choice.among(cubin.functions());
        if self.decoder.set.is_none() {
            let no_decoder = |_| format!("{}, and shows its raw words", Fault::cannot_disassemble(cubin.target()));
            return functions().take(1).map(no_decoder).collect();
        }
        let within = |function: Function<'_>, fault| format!("{}: {fault}", String::from_utf8_lossy(function.name));
        let unknown = (self.disassembly)
            .unknown_words()
            .and_then(|words| Some(within(functions().nth(words.block)?, words.to_string())));
        let cut = functions().find(|function| self.decoder.leftover(function.code) != 0);
        let cut = cut.map(|function| within(function, "the code ends within a word; the cubin looks damaged".into()));
        let other_syntax = (functions().next().filter(|_| self.decoder.lacks(self.syntax)))
            .map(|_| format!("nouveau's syntax ends at sm_30, so code for {} is shown in NVIDIA's", cubin.target()));
        other_syntax.into_iter().chain(unknown).chain(cut).collect()
    }
}

fn block(function: Function<'_>) -> Block<'_> {
    Block { address: 0, code: function.code }
}
