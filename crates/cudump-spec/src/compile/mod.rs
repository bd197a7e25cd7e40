//! Turns a description into the flat tables that `cudump-sass` runs. Their types are in its `tables.rs`.

mod array;
mod steps;

use std::collections::HashMap;
use std::fmt::Write;

use self::array::{Array, Texts};
use crate::{Bits, Description, Domain, Error, Form, Pattern, Piece, Template};

/// The stall and wait fields of an idle instruction are zero, and its barriers have all bits set.
const ZERO_WHEN_IDLE: [&str; 4] = ["monitor", "stall", "no_yield", "wait"];

/// The files that the generated module consists of.
#[derive(Debug)]
pub struct Compiled {
    /// Includes the other two as `spellings.bin` and `text.txt`.
    pub rust: String,
    pub spellings: Vec<u8>,
    pub text: String,
}

#[derive(Default)]
struct Compiler {
    texts: Texts,
    runs: Array<String>,
    patterns: Array<String>,
    numbers: Array<String>,
    steps: Array<String>,
    operands: Array<String>,
    forms: Vec<String>,
    /// Evaluating a run of pieces for every value of its bits is the costly part, and most runs recur.
    lookups: HashMap<Template, Vec<String>>,
}

pub fn compile(description: &Description) -> Result<Compiled, Error> {
    let mut compiler = Compiler::default();
    let mut form_numbers: HashMap<Form, usize> = HashMap::new();
    let mut sets = Vec::new();
    let mut rust = String::new();
    for &architecture in &description.architectures {
        let set = description.instruction_set(architecture)?;
        let (mut starts, mut candidates) = (vec![0], Vec::new());
        for opcode in 0..=description.opcode.all_ones() {
            for (form, domain, location) in set.0.get(&opcode).into_iter().flatten() {
                if !form_numbers.contains_key(form) {
                    form_numbers.insert(form.clone(), compiler.forms.len());
                    compiler.form(description, form, domain).map_err(|message| location.error(message))?;
                }
                candidates.push(form_numbers[form]);
            }
            starts.push(candidates.len());
        }
        _ = writeln!(rust, "static STARTS_{architecture}: [u16; {}] = {starts:?};", starts.len());
        _ = writeln!(rust, "static CANDIDATES_{architecture}: [u16; {}] = {candidates:?};", candidates.len());
        sets.push(format!("InstructionSet::new({architecture}, &STARTS_{architecture}, &CANDIDATES_{architecture})"));
    }
    let fields = [("opcode", &description.opcode), ("guard", &description.guard)];
    for (name, bits) in fields.into_iter().chain(description.schedule.iter().map(|(name, bits)| (name.as_str(), bits))) {
        let short = steps::short_field(bits).ok_or(Error::Missing("opcode, guard or schedule in two runs of bits"))?;
        _ = writeln!(rust, "#[allow(dead_code)] pub const {}: ShortField = {short};", name.to_uppercase());
    }
    let arrays = [
        ("INSTRUCTION_SETS", "InstructionSet", &sets),
        ("FORMS", "Form", &compiler.forms),
        ("OPERANDS", "Span", &compiler.operands.items),
        ("STEPS", "Step", &compiler.steps.items),
        ("NUMBERS", "Number", &compiler.numbers.items),
        ("PATTERNS", "Pattern", &compiler.patterns.items),
        ("RUNS", "Run", &compiler.runs.items),
    ];
    for (name, kind, items) in arrays {
        _ = writeln!(rust, "pub static {name}: [{kind}; {}] = [\n{}\n];", items.len(), items.join(",\n"));
    }
    let (spellings, text) = compiler.texts.finish();
    _ = writeln!(rust, "pub static SPELLINGS: &[[u8; 4]] = include_bytes!(\"spellings.bin\").as_chunks().0;");
    _ = writeln!(rust, "pub static TEXT: &str = include_str!(\"text.txt\");");
    Ok(Compiled { rust, spellings, text })
}

impl Compiler {
    fn form(&mut self, description: &Description, form: &Form, domain: &Domain) -> Result<(), String> {
        let listing = steps::listing(form)?;
        let print = self.program(&listing, true);
        let modifiers = self.program(&form.modifiers, false);
        let operands = form.operands.iter().map(|operand| self.program(operand, false)).collect();
        let operands = self.operands.add(operands);
        let exceptions = self.patterns.add(domain.exceptions.iter().map(pattern).collect());

        let guard = |value: u64| match (&form.guard, value) {
            (None, _) | (_, 7) => String::new(),
            (Some(class), _) => format!("@{}{}", if value > 7 { "!" } else { "" }, class.spell(value as i64 & 7)),
        };
        let guards = self.texts.table((0..=description.guard.all_ones()).map(guard).collect());
        let guard_file = form.guard.as_ref().map(|class| format!("Some(files::{})", class.name));

        let field = |name: &str| description.schedule.get(name).map_or(0, Bits::mask);
        let barriers = [(form.barriers.read, "read_barrier"), (form.barriers.write, "write_barrier")];
        let barriers = barriers.iter().filter(|(has, _)| *has).fold(0, |mask, (_, name)| mask | field(name));
        let idle = Pattern { mask: ZERO_WHEN_IDLE.iter().fold(barriers, |mask, name| mask | field(name)), value: barriers };

        let shown = form.templates().fold(form.pattern.mask, |mask, template| mask | template.support());
        let scheduling = description.schedule.values().fold(0, |mask, bits| mask | bits.mask());
        let guard_bits = if form.guard.is_some() { description.guard.mask() } else { 0 };
        self.forms.push(format!(
            "Form {{ pattern: {}, idle: {}, unprinted: {:#x}, exceptions: {exceptions}, print: {print}, \
             modifiers: {modifiers}, operands: {operands}, mnemonic: {}, guards: {guards}, guard_file: {} }}",
            pattern(&form.pattern),
            pattern(&idle),
            !(shown | scheduling | guard_bits),
            self.texts.table(vec![form.mnemonic.clone()]),
            guard_file.as_deref().unwrap_or("None"),
        ));
        Ok(())
    }
}

fn pattern(pattern: &Pattern) -> String {
    format!("Pattern({:#x}, {:#x})", pattern.mask, pattern.value)
}

/// The most and the fewest bytes that a template prints.
fn length_bounds(template: &Template) -> (usize, usize) {
    const LONGEST_NUMBER: usize = "-1.23456789012345678901e+308".len();
    let bounds = |lengths: Vec<(usize, usize)>| {
        lengths.into_iter().reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))).unwrap_or_default()
    };
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => (text.len(), text.len()),
        Piece::Table(table) => bounds(table.entries.iter().flatten().map(|text| (text.len(), text.len())).collect()),
        Piece::Number(number) if number.bits.width() <= 8 && number.shift <= 8 && number.bias.abs() < 256 => (8, 1),
        Piece::Number(_) => (LONGEST_NUMBER, 1),
        Piece::Choice(choice) => bounds(choice.templates().map(length_bounds).collect()),
    };
    template.0.iter().map(piece).fold((0, 0), |sum, (most, fewest)| (sum.0 + most, sum.1 + fewest))
}
