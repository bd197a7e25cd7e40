//! One instruction's text, with whatever else it takes to get its bits back.

use std::fmt::Write;

use cudump_sass::{Flow, Instruction, InstructionSet, LineAssembler, TEXT_CAPACITY, Token, Value};

/// Which token, and its new text.
type Renaming<'a> = (&'a dyn Fn(&Token) -> bool, &'a str);

pub struct InstructionPrinter {
    assembler: LineAssembler,
    buffer: [u8; TEXT_CAPACITY],
}

/// What the text alone does not say.
pub struct Remainder {
    has_explicit_descriptor: bool,
    /// The bits in which the word differs from that of the text.
    flipped: u128,
}

impl Remainder {
    pub fn print(&self, instruction: &Instruction, out: &mut String) {
        let (set, missing) = (instruction.set(), self.flipped & instruction.word());
        let reuse = (0..4).map(|flag| 1 << flag).filter(|&flag| missing & set.reuse_bits(flag) != 0).sum();
        let exit = if instruction.flow() == Flow::Exit { missing & set.exit_flag() } else { 0 };
        out.push_str(if self.has_explicit_descriptor { " .explicit_descriptor" } else { "" });
        out.push_str(if exit != 0 { " .then_exit" } else { "" });
        if reuse != 0 {
            _ = write!(out, " .reuse_flags {reuse:#x}");
        }
        if let rest @ 1.. = self.flipped ^ set.reuse_bits(reuse) ^ exit {
            _ = write!(out, " .flip {rest:#x}");
        }
    }
}

impl InstructionPrinter {
    pub fn new(set: &'static InstructionSet) -> Self {
        Self { assembler: LineAssembler::new(set), buffer: [0; TEXT_CAPACITY] }
    }

    /// Appends the control code and the instruction, without a semicolon. `None`, with nothing appended, if that text
    /// would not be assembled. `rename` may replace one token.
    pub fn print(
        &mut self,
        instruction: &Instruction,
        rename: Option<Renaming<'_>>,
        out: &mut String,
    ) -> Option<Remainder> {
        let start = out.len();
        let shown = instruction.with_descriptor_shown().unwrap_or(*instruction);
        let has_explicit_descriptor = instruction.with_descriptor_hidden().is_some();
        if let Some(code) = instruction.control_code() {
            _ = write!(out, "{code} ");
        }
        let operation = out.len();
        let end = shown.write(&mut self.buffer).end;
        out.push_str(trimmed(str::from_utf8(&self.buffer[..end]).unwrap_or_default()));
        let mut flipped = self.difference(&out[start..], &shown);

        // Only its bits tell one NaN from another.
        let is_nan = |token: &Token| matches!(token.value(), Some(Value::Float(value)) if value.is_nan());
        if flipped != Some(0) && shown.tokens().any(|token| is_nan(&token)) {
            let in_bits = respelled(&shown, |token| is_nan(token).then(|| float_bits(&shown, token)));
            if self.difference(&format!("{}{in_bits}", &out[start..operation]), &shown) == Some(0) {
                out.replace_range(operation.., &in_bits);
                flipped = Some(0);
            }
        }
        if let Some((is_it, name)) = rename {
            let last = shown.tokens().filter(is_it).last().map(|token| token.bits());
            let renamed = respelled(&shown, |token| (is_it(token) && Some(token.bits()) == last).then(|| name.into()));
            out.replace_range(operation.., &renamed);
        }
        let guard = instruction.ignored_guard();
        if guard != 0 {
            let is_true = instruction.word() & guard == guard;
            out.insert_str(operation, if is_true { "@PT " } else { "" });
            flipped = flipped.map(|flipped| flipped & !guard | if is_true { 0 } else { instruction.word() & guard });
        }
        if flipped.is_none() {
            out.truncate(start);
        }
        Some(Remainder { has_explicit_descriptor, flipped: flipped? })
    }

    fn difference(&mut self, text: &str, wanted: &Instruction) -> Option<u128> {
        let got = self.assembler.encode(text, wanted.address()).ok();
        got.filter(|got| got.size() == wanted.size()).map(|got| got.word() ^ wanted.word())
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_end_matches([' ', ';'])
}

fn respelled(instruction: &Instruction, spell: impl Fn(&Token) -> Option<String>) -> String {
    let text: String = instruction.tokens().map(|token| spell(&token).unwrap_or_else(|| token.text().into())).collect();
    trimmed(&text).into()
}

/// A field that is shorter than its format holds the top of it.
fn float_bits(instruction: &Instruction, token: &Token) -> String {
    let places = (0..u128::BITS).rev().filter(|place| token.bits() >> place & 1 == 1);
    let bits = places.fold(0, |bits, place| bits << 1 | instruction.word() >> place & 1);
    let width = token.bits().count_ones();
    let is_double = instruction.mnemonic().starts_with('D');
    format!("{:#x}", bits << (if is_double { 64 } else { width.next_power_of_two() }).saturating_sub(width))
}
