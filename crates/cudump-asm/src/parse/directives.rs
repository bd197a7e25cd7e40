//! The directives within a function.

use cudump_sass::{Diagnostic, RegisterFile};

use super::cursor::{Cursor, Parsed};
use crate::resources::{ParameterPlace, SHAPES};
use crate::source::{FunctionText, Meaning, Name, Pin, Span, Table};

const MAX_REGISTERS: u32 = 255;
const MAX_BARRIERS: u32 = 16;
/// More than any GPU has, so that what a cubin says can always be written.
const MAX_MEMORY: u32 = u32::MAX;
/// The attribute has 16 bits for each.
const MAX_PARAMETER_BYTES: u32 = 0xffff;

const REGISTER_DIRECTIVES: [(&str, RegisterFile, u8); 8] = [
    (".reg", RegisterFile::General, 1),
    (".reg64", RegisterFile::General, 2),
    (".reg128", RegisterFile::General, 4),
    (".ureg", RegisterFile::Uniform, 1),
    (".ureg64", RegisterFile::Uniform, 2),
    (".ureg128", RegisterFile::Uniform, 4),
    (".pred", RegisterFile::Predicate, 1),
    (".upred", RegisterFile::UniformPredicate, 1),
];

pub fn read(function: &mut FunctionText, line: &mut Cursor<'_>) -> Parsed<()> {
    let word = line.peek();
    let span = line.advance(word.len());
    let resources = &mut function.resources;
    match word {
        ".registers" => resources.registers = Some(line.number("a number of registers", MAX_REGISTERS)?),
        ".barriers" => resources.barriers = Some(line.number("a number of barriers", MAX_BARRIERS)?),
        ".stack" => resources.stack = Some(line.number("a number of bytes", MAX_MEMORY)?),
        ".shared" => shared(function, line)?,
        ".dynamic_shared" => resources.has_dynamic_shared = true,
        ".param" => each(line, |line| parameter(function, line))?,
        ".table" => function.tables.push(table(line, span)?),
        ".pin" => {
            let address =
                (!line.skip_word("all")).then(|| line.number("an address, or `all`", u64::MAX)).transpose()?;
            let reason = line.skip(",").then(|| line.string("a reason in quotes")).transpose()?.unwrap_or_default().0;
            let reason = String::from_utf8_lossy(&reason).into();
            function.pins.push(Pin { address, position: function.lines.len(), reason, span });
        }
        _ => {
            if let Some(index) = SHAPES.iter().position(|shape| shape.0 == word) {
                resources.shapes[index] = Some(shape(line)?);
            } else if let Some(&(_, file, count)) = REGISTER_DIRECTIVES.iter().find(|known| known.0 == word) {
                each(line, |line| registers(line, file, count).map(|name| function.names.push(name)))?;
            } else {
                return Err(Diagnostic::new(span, format!("`{word}` is no directive of a function")));
            }
        }
    }
    Ok(())
}

fn each(line: &mut Cursor<'_>, mut item: impl FnMut(&mut Cursor<'_>) -> Parsed<()>) -> Parsed<()> {
    item(line)?;
    while line.skip(",") {
        item(line)?;
    }
    Ok(())
}

pub fn table(line: &mut Cursor<'_>, span: Span) -> Parsed<Table> {
    let (offset, mut entries) = (line.number("an offset in the function's constants", u32::MAX)?.into(), Vec::new());
    while line.skip(",") {
        entries.push(line.expression("a label")?);
    }
    Ok(Table { offset, entries, span })
}

fn shape(line: &mut Cursor<'_>) -> Parsed<[u32; 3]> {
    let mut shape = [line.number("a number", u32::MAX)?, 1, 1];
    for extent in &mut shape[1..] {
        if line.skip(",") {
            *extent = line.number("a number", u32::MAX)?;
        }
    }
    Ok(shape)
}

/// `.shared 1024`, or with a name and a type as a parameter has.
fn shared(function: &mut FunctionText, line: &mut Cursor<'_>) -> Parsed<()> {
    let total = function.resources.shared.get_or_insert(0);
    each(line, |line| {
        if line.is_at_number() {
            *total += u64::from(line.number("a number of bytes", MAX_MEMORY)?);
            return Ok(());
        }
        let span = line.name("a number of bytes, or a name and a type")?;
        // Any access can be made at the start of a variable.
        let offset = total.next_multiple_of(16);
        *total = offset + u64::from(type_size(line, MAX_MEMORY)?);
        function.names.push(Name { span, meaning: Meaning::SharedVariable(offset) });
        Ok(())
    })
}

/// `x f32`, or `pair b8[16] at 0x10`.
fn parameter(function: &mut FunctionText, line: &mut Cursor<'_>) -> Parsed<()> {
    let span = line.name("the parameter's name")?;
    let parameters = &mut function.resources.parameters;
    let mut place = ParameterPlace::after(parameters.last(), type_size(line, MAX_PARAMETER_BYTES)?);
    if line.skip_word("at") {
        place.offset = line.number("an offset from the first parameter", MAX_PARAMETER_BYTES)?;
    } else if place.offset > MAX_PARAMETER_BYTES {
        return Err(Diagnostic::new(span, format!("the parameters take more than {MAX_PARAMETER_BYTES} bytes")));
    }
    parameters.push(place);
    function.names.push(Name { span, meaning: Meaning::Parameter(place.offset) });
    Ok(())
}

fn type_size(line: &mut Cursor<'_>, limit: u32) -> Parsed<u32> {
    let size = match line.peek() {
        "b8" | "u8" | "s8" => 1,
        "b16" | "u16" | "s16" | "f16" | "bf16" => 2,
        "b32" | "u32" | "s32" | "f32" => 4,
        "b64" | "u64" | "s64" | "f64" | "ptr" => 8,
        _ => return Err(line.expected("a type, such as u32, f32, ptr or b8[40]")),
    };
    line.advance(line.peek().len());
    if !line.skip("[") {
        return Ok(size);
    }
    let count = line.number("a number of elements", limit / size)?;
    if line.skip("]") { Ok(size * count) } else { Err(line.expected("`]`")) }
}

/// `sum`, or `sum = R4`.
fn registers(line: &mut Cursor<'_>, file: RegisterFile, count: u8) -> Parsed<Name> {
    let span = line.name("a name for the register")?;
    let mut number = None;
    if line.skip("=") {
        let word = line.peek().to_ascii_uppercase();
        number = word.strip_prefix(file.prefix()).and_then(|digits| digits.parse::<u8>().ok());
        if number.is_none_or(|number| number % count != 0 || number.checked_add(count).is_none()) {
            let multiple = if count > 1 { format!(", whose number is a multiple of {count}") } else { String::new() };
            return Err(line.expected(format_args!("a register such as {}4{multiple}", file.prefix())));
        }
        line.advance(word.len());
    }
    Ok(Name { span, meaning: Meaning::Registers { file, count, number } })
}
