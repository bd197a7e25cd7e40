//! `cudump nvdisasm`: disassembles a file of raw instruction words.

use std::ffi::OsString;
use std::io::Write;

use cudump_binary::{Binary, Target};

use crate::console::{Console, Outcome, Stop};
use crate::listing::{Block, Decoder, Disassembly, Pairs, header_flags};
use crate::options::{Definition, Tool};
use crate::ordered;

/// No column depends on other lines, so a file of any size is disassembled and written piece by piece.
const PIECE_SIZE: usize = 512 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Architecture,
    NoDataflow,
    NoPairs,
    Syntax,
}

const TOOL: Tool<Key> = Tool {
    name: "nvdisasm",
    summary: "Disassembles a file of raw instruction words. For a cubin, use `cudump cuobjdump -sass`.",
    options: &[
        Definition {
            key: Key::Architecture,
            short: "-b",
            long: "--binary",
            value: Some("SMxx"),
            help: "The architecture of the words, such as SM80 or SM90a. Required.",
        },
        Definition {
            key: Key::NoDataflow,
            short: "-ndf",
            long: "--no-dataflow",
            value: None,
            help: "Accepted for compatibility: raw words get no dataflow analysis either way.",
        },
        Definition {
            key: Key::NoPairs,
            short: "-novliw",
            long: "--no-vliw",
            value: None,
            help: "Put no braces around instructions that issue together on Maxwell and Pascal.",
        },
        Definition::syntax(Key::Syntax),
    ],
    unsupported: &[
        ("-annotate", "--annotate"),
        ("-base", "--base-address"),
        ("-bbcfg", "--output-control-flow-graph-with-basic-blocks"),
        ("-c", "--print-code"),
        ("-cfg", "--output-control-flow-graph"),
        ("-fun", "--cuda-function-index"),
        ("-g", "--print-line-info"),
        ("-gi", "--print-line-info-inline"),
        ("-gp", "--print-line-info-ptx"),
        ("-hex", "--print-instruction-encoding"),
        ("-json", "--emit-json"),
        ("-lrm", "--life-range-mode"),
        ("-plr", "--print-life-ranges"),
        ("-poff", "--print-instr-offsets-cfg"),
        ("-raw", "--print-raw"),
        ("-sf", "--separate-functions"),
        ("-sort", "--sort-sections"),
    ],
};

pub fn run(arguments: Vec<OsString>, console: &mut Console) -> Outcome {
    let Some(command_line) = TOOL.parse(arguments, console)? else { return Ok(()) };
    let target = architecture(command_line.last(Key::Architecture))?;
    let syntax = command_line.syntax(Key::Syntax)?;
    let decoder = Decoder::for_sm(target.number).in_syntax(syntax);
    if decoder.set.is_none() {
        return Err(Stop::fatal(format_args!("cudump cannot disassemble code for {target}")));
    }
    if decoder.lacks(syntax) {
        return Err(Stop::fatal(format_args!("nouveau's syntax ends at sm_30; leave --syntax out for {target}")));
    }
    // Kepler issues pairs too, but NVIDIA does not mark them.
    let is_marked = !command_line.has(Key::NoPairs) && target.number >= 50;
    let mut pairs = if is_marked { Pairs::Closed } else { Pairs::Unmarked };
    let path = command_line.file.display();
    let binary = Binary::open(&command_line.file).map_err(|error| Stop::fatal(error.within(&path)))?;

    console.out.write_all(header_flags::of_raw_code(target, command_line.release).as_bytes())?;
    let addresses = (0..).step_by(PIECE_SIZE);
    let pieces = addresses.zip(binary.bytes().chunks(PIECE_SIZE)).map(|(address, code)| Block { address, code });
    let mut unknown = Vec::new();
    ordered::for_each(
        pieces,
        |piece| piece.code.len() as u64,
        |piece| (piece, Disassembly::new(decoder, &[piece])),
        |(piece, disassembly)| {
            unknown.extend(disassembly.unknown_words());
            disassembly.lines().write_text(&mut console.out, piece, disassembly.widths()[0], &mut pairs)
        },
    )?;

    if let Some(unknown) = unknown.into_iter().reduce(|earlier, later| earlier.and(later)) {
        console.error(format_args!("{path}: {unknown}"))?;
    }
    match decoder.leftover(binary.bytes()) {
        0 => Ok(()),
        rest => Ok(console
            .error(format_args!("{path}: the last word has only {rest} of its bytes; the file looks truncated"))?),
    }
}

fn architecture(name: Option<&str>) -> Outcome<Target> {
    let name = name.ok_or_else(|| {
        Stop::fatal("Only raw words are supported, with '-b SMxx'; for a cubin, use 'cudump cuobjdump -sass'")
    })?;
    let target = name.strip_prefix("SM").and_then(Target::from_number_and_suffix);
    target.ok_or_else(|| Stop::fatal(format_args!("'{name}' is no architecture; write it like SM80 or SM90a")))
}
