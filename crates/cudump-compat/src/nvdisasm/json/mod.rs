//! `-json`, for nvdisasm and for `cuobjdump -sass`.

mod header;
mod instruction;
mod style;

use std::io::{self, Write};
use std::ops::Range;

use cudump_analysis::{Catalog, Code};
use cudump_binary::{Cubin, Fault, Target};
use cudump_core::ordered;
use cudump_sass::InstructionSet;
use instruction::InstructionWriter;
use style::{Style, string};

use super::document::Document;
use super::routine::{self, Routine};
use crate::console::Output;
use crate::release::{self, ToolRelease};
use crate::text::Text;

struct Function<'a> {
    name: &'a [u8],
    start: u64,
    length: u64,
    routine: &'a Routine<'a>,
    instructions: Range<usize>,
    /// The addresses of the instructions to tag as spills or refills.
    spills: &'a [u64],
}

pub fn write_document(document: &Document<'_>, is_annotated: bool, out: &mut Output) -> io::Result<()> {
    let (catalog, release) = (document.catalog, document.release);
    let is_annotated = is_annotated && document.marks_spills();
    let style = Style { release, target: catalog.cubin.target(), is_symbolic: true, is_annotated };
    let functions = document.listed_routines().flat_map(|routine| functions(catalog, routine, style));
    write(&header::of_cubin(catalog.cubin, release, true), functions, style, out)
}

pub fn write_words(
    routine: &Routine<'_>,
    target: Target,
    release: &'static ToolRelease,
    out: &mut Output,
) -> io::Result<()> {
    let release = release::nvdisasm_for(release, target, false);
    let style = Style { release, target, is_symbolic: false, is_annotated: false };
    write(&header::of_words(target, release), [Function::whole(b"Unknown", routine)].into_iter(), style, out)
}

/// These sections of code, as cuobjdump shows them. Returns what the answer lacks.
pub fn write_sections(
    cubin: &Cubin<'_>,
    sections: &[usize],
    release: &'static ToolRelease,
    out: &mut Output,
) -> io::Result<Vec<String>> {
    let target = cubin.target();
    let (catalog, set) = match (Catalog::new(cubin), InstructionSet::for_sm(target.number)) {
        (Ok(catalog), Some(set)) => (catalog, set),
        (Err(error), _) => return Ok(vec![error.to_string()]),
        (_, None) => {
            return Ok(sections.iter().take(1).map(|_| Fault::cannot_disassemble(target).to_string()).collect());
        }
    };
    let decode =
        |&section: &usize| Routine::new(section, Code::of_section(set, &catalog, section), routine::has_pairs(target));
    let routines = ordered::collect(sections, |&section| cubin.sections()[section].size, decode);
    let release = release::nvdisasm_for(release, target, false);
    let style = Style { release, target, is_symbolic: false, is_annotated: release.marks_spills };
    let functions = routines.iter().flat_map(|routine| functions(&catalog, routine, style));
    write(&header::of_cubin(cubin, release, false), functions, style, out)?;
    Ok(routines.iter().flat_map(|routine| routine.faults_in(cubin)).collect())
}

impl<'a> Function<'a> {
    fn whole(name: &'a [u8], routine: &'a Routine<'a>) -> Self {
        let code = &routine.code;
        Self {
            name,
            start: code.base,
            length: code.bytes.len() as u64,
            routine,
            instructions: 0..code.slots.len(),
            spills: &[],
        }
    }
}

fn functions<'a>(catalog: &'a Catalog<'a>, routine: &'a Routine<'a>, style: Style) -> Vec<Function<'a>> {
    let code = &routine.code;
    let spills = if style.is_annotated { &catalog.sections[routine.section].spills[..] } else { &[] };
    let symbols = code.functions.iter().map(|function| function.1.map(|index| &catalog.symbols[index]));
    let functions = symbols.zip(code.function_ranges()).map(|(symbol, instructions)| {
        let whole = Function::whole(catalog.cubin.section_name(routine.section), routine);
        let Some(symbol) = symbol else { return Function { instructions, spills, ..whole } };
        // nvdisasm counts the length from the function's label, which stands after a control word.
        let skipped = if style.is_symbolic { code.slots.at(instructions.start).address - symbol.value } else { 0 };
        Function {
            name: symbol.name(),
            start: symbol.value,
            length: symbol.size.saturating_sub(skipped),
            routine,
            instructions,
            spills,
        }
    });
    match style.release.json_has_subroutines {
        true => functions.collect(),
        false => functions.take(1).map(|first| Function { spills, ..Function::whole(first.name, routine) }).collect(),
    }
}

fn write<'a>(
    header: &[u8],
    functions: impl Iterator<Item = Function<'a>>,
    style: Style,
    out: &mut Output,
) -> io::Result<()> {
    out.write_parts(&[b"[", header, b",["])?;
    let work = |(_, function): &(usize, Function<'_>)| 64 * function.instructions.len() as u64;
    let format = |(index, function): (usize, Function<'_>)| {
        let mut text = Vec::with_capacity(64 * function.instructions.len());
        text.put(&[if index == 0 { b"" } else { b"," }, br#"{"function-name":"#]);
        string(function.name, &mut text);
        let Function { start, length, .. } = function;
        text.extend_from_slice(
            format!(r#","start":{start},"length":{length},"other-attributes":[],"sass-instructions":["#).as_bytes(),
        );
        let mut writer = InstructionWriter::new(function.routine, function.spills, style);
        function.routine.shown(function.instructions).for_each(|position| writer.write(position, &mut text));
        text.pop_if(|last| *last == b',');
        text.extend_from_slice(b"]}");
        text
    };
    ordered::for_each(functions.enumerate(), work, format, |text| out.write_all(&text))?;
    out.write_all(b"]]")
}
