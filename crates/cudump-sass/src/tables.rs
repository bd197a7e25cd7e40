//! The types of the tables that the build script compiles from the descriptions.
//!
//! They hold indices and no pointers, so that the loader has nothing to relocate.

use crate::float::FloatFormat;
use crate::{Class, Flow, InstructionSet, Register, RegisterFile, Syntax};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// The register classes of the descriptions.
mod files {
    use crate::RegisterFile;

    pub const R: RegisterFile = RegisterFile::General;
    pub const UR: RegisterFile = RegisterFile::Uniform;
    pub const P: RegisterFile = RegisterFile::Predicate;
    pub const UP: RegisterFile = RegisterFile::UniformPredicate;
    pub const B: RegisterFile = RegisterFile::Barrier;
    pub const CC: RegisterFile = RegisterFile::ConditionCode;
    pub const A: RegisterFile = RegisterFile::Address;
    pub const C: RegisterFile = RegisterFile::Condition;
    pub const PR: RegisterFile = RegisterFile::AllPredicates;
    pub const UPR: RegisterFile = RegisterFile::AllUniformPredicates;
}

/// What decoding and printing need of a form, in one cache line.
#[derive(Debug)]
#[repr(align(64))]
pub struct Form {
    pub pattern: Pattern,
    pub exceptions: Span,
    /// Steps for the whole text, fused for speed. Each operand ends in a comma and a space.
    pub print: Span,
    pub guards: u32,
    pub details: u16,
    /// The fields, in the word's high half, of the barriers that the form can set.
    pub barriers: u64,
}

/// The rest of a form.
#[derive(Debug)]
pub struct Details {
    /// The bits that the text of every word shows.
    pub settled: u128,
    pub mnemonic: u32,
    /// Steps for the modifiers, and for each operand, that keep every number apart.
    pub modifiers: Span,
    pub operands: Span,
    pub accesses: Span,
    pub guard_file: Option<RegisterFile>,
    pub class: Class,
    pub flow: Flow,
    pub flows_when: Span,
    pub file: u32,
    pub line: u32,
}

#[derive(Debug)]
pub struct Access {
    pub writes: bool,
    pub first: u32,
    /// Steps that spell how many registers there are.
    pub count: Span,
}

/// A control word, and the instructions that each have a share of it.
#[derive(Debug, Clone, Copy)]
pub struct Bundle {
    pub words: u8,
    pub share_start: u8,
    pub share_width: u8,
    pub mark: Pattern,
}

/// A start and a length in one of the arrays.
#[derive(Debug, Clone, Copy)]
pub struct Span(u32, u16);

/// A mask, and the value under it.
#[derive(Debug, Clone, Copy)]
pub struct Pattern(u128, u128);

/// Two runs of bits, each as (half of the word, rotation, mask), which takes no branch to read.
#[derive(Debug, Clone, Copy)]
pub struct ShortField([(u8, u8, u16); 2]);

/// A start and a width.
#[derive(Debug, Clone, Copy)]
pub struct Run(u8, u8);

#[derive(Debug, Clone, Copy)]
pub enum Step {
    /// The spelling at a table's start plus the field's value.
    Text(ShortField, u32),
    ScatteredText(Span, u32),
    Number(u32),
    /// Skips some steps unless one of the patterns matches.
    SkipUnless(Span, u16),
    /// The same between different operands, so that it also counts when nothing is left out.
    Select(Span, u16),
    Skip(u16),
}

#[derive(Debug)]
pub struct Number {
    pub kind: Kind,
    field: Span,
    inverted: bool,
    /// Whether a target counts from the start of the code.
    absolute: bool,
    shift: u8,
    bias: i64,
}

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// With the number of the register that reads as zero or true.
    Register(RegisterFile, u16),
    Unsigned,
    Signed,
    Target,
    Float(FloatFormat),
}

/// A text by its place in `TEXT`, which goes on for at least 32 bytes after it.
#[derive(Debug, Clone, Copy)]
pub struct Spelling {
    pub offset: usize,
    pub length: u8,
}

/// What a step yields.
pub enum Part {
    Text(Spelling),
    Number(&'static Number),
}

/// Runs steps for one word.
#[derive(Clone)]
pub struct Parts {
    steps: &'static [Step],
    word: u128,
    /// Whether special cases apply, such as leaving out `PT`.
    abbreviate: bool,
}

impl Span {
    #[inline]
    pub fn of<T>(self, array: &'static [T]) -> &'static [T] {
        &array[self.0 as usize..][..self.1.into()]
    }

    #[inline]
    pub fn any_pattern_matches(self, word: u128) -> bool {
        self.of(&PATTERNS).iter().any(|pattern| pattern.matches(word))
    }

    /// The value of the runs, and its width.
    #[inline]
    pub fn gather(self, word: u128) -> (u64, u32) {
        self.of(&RUNS).iter().fold((0, 0), |(value, placed), &Run(start, width)| {
            (value | ((word >> start) as u64 & u64::MAX >> (64 - width)) << placed, placed + u32::from(width))
        })
    }

    pub fn runs_mask(self) -> u128 {
        self.of(&RUNS).iter().fold(0, |mask, &Run(start, width)| mask | ((1 << width) - 1) << start)
    }
}

impl Access {
    pub fn count(&self, word: u128) -> u8 {
        match Parts::shown(self.count, word).next() {
            Some(Part::Text(count)) => count.as_str().parse().unwrap_or(0),
            _ => 0,
        }
    }
}

impl Pattern {
    pub fn mask(self) -> u128 {
        self.0
    }

    #[inline]
    pub fn matches(self, word: u128) -> bool {
        word & self.0 == self.1
    }
}

impl ShortField {
    #[inline]
    pub fn mask(self) -> u128 {
        let run = |(half, rotation, mask): (u8, u8, u16)| {
            u128::from(u64::from(mask).rotate_left(rotation.into())) << (64 * half)
        };
        run(self.0[0]) | run(self.0[1])
    }

    #[inline]
    pub fn get(self, word: u128) -> u32 {
        let halves = [word as u64, (word >> 64) as u64];
        let run = |(half, rotation, mask): (u8, u8, u16)| {
            halves[usize::from(half & 1)].rotate_right(rotation.into()) as u16 & mask
        };
        u32::from(run(self.0[0]) | run(self.0[1]))
    }
}

impl Number {
    pub fn mask(&self) -> u128 {
        self.field.runs_mask()
    }

    /// The register, and how many there are from it up to the constant one. That leaves none for `RZ` itself.
    pub fn register(&self, word: u128) -> Option<(Register, u8)> {
        let Kind::Register(file, constant) = self.kind else { return None };
        let (number, end) = (self.value(word, 0), i64::from(constant).min(255));
        let room = if number - self.bias == end { 0 } else { (end - number).clamp(0, 255) };
        Some((Register { file, number: number as u8, is_constant: number == i64::from(constant) }, room as u8))
    }

    /// `next` is the address of the following instruction.
    #[inline]
    pub fn value(&self, word: u128, next: u64) -> i64 {
        let (raw, width) = self.field.gather(if self.inverted { !word } else { word });
        let signed = (raw.wrapping_shl(64 - width) as i64).wrapping_shr(64 - width);
        let (value, origin) = match self.kind {
            Kind::Signed => (signed, 0),
            Kind::Target if !self.absolute => (signed, next as i64),
            Kind::Register(..) | Kind::Unsigned | Kind::Target | Kind::Float(_) => (raw as i64, 0),
        };
        (value << self.shift).wrapping_add(self.bias).wrapping_add(origin)
    }
}

impl Spelling {
    #[inline]
    pub fn at(index: u32) -> Self {
        let packed = u32::from_le_bytes(SPELLINGS[index as usize]);
        Self { offset: (packed >> 8) as usize, length: packed as u8 }
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        &TEXT[self.offset..][..self.length.into()]
    }
}

impl Parts {
    /// The parts as a listing shows them.
    #[inline]
    pub fn shown(steps: Span, word: u128) -> Self {
        Self { steps: steps.of(&STEPS), word, abbreviate: true }
    }

    /// The parts with nothing left out.
    pub fn complete(steps: Span, word: u128) -> Self {
        Self { abbreviate: false, ..Self::shown(steps, word) }
    }
}

impl Iterator for Parts {
    type Item = Part;

    #[inline(always)]
    fn next(&mut self) -> Option<Part> {
        loop {
            let step = self.steps.split_off_first()?;
            // Most steps are of this kind, and a branch is predicted better than a jump table.
            if let Step::Text(field, table) = step {
                return Some(Part::Text(Spelling::at(table + field.get(self.word))));
            }
            let skipped = match *step {
                Step::ScatteredText(field, table) => {
                    return Some(Part::Text(Spelling::at(table + field.gather(self.word).0 as u32)));
                }
                Step::Number(index) => return Some(Part::Number(&NUMBERS[index as usize])),
                Step::SkipUnless(patterns, _) if self.abbreviate && patterns.any_pattern_matches(self.word) => 0,
                Step::Select(patterns, _) if patterns.any_pattern_matches(self.word) => 0,
                Step::SkipUnless(_, count) | Step::Select(_, count) | Step::Skip(count) => count,
                Step::Text(..) => 0,
            };
            self.steps = &self.steps[skipped.into()..];
        }
    }
}
