//! The types of the tables that the build script compiles from the descriptions.
//!
//! They hold indices and no pointers, so that the loader has nothing to relocate.

use crate::float::FloatFormat;
use crate::{Class, Flow, Operation, Register, RegisterFile};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// No spelling of a fused step is longer, and `TEXT` goes on for as much after the last.
pub const COPY_WIDTH: usize = 32;

/// The register classes of the descriptions.
pub mod files {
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
    pub print: Print,
    /// Each with the space after it.
    pub guards: Table,
    pub details: u16,
    /// Whether a number may count from the next address.
    pub is_relative: bool,
    /// The fields, in the word's high half, of the barriers that the form can set.
    pub barriers: u64,
}

/// How the whole text comes about. Each operand ends in a comma and a space.
#[derive(Debug, Clone, Copy)]
pub enum Print {
    /// They are fused for speed, and leave out the guard.
    Steps(Span),
    Function(u16),
}

/// The rest of a form.
#[derive(Debug)]
pub struct Details {
    /// The bits that the text of every word shows.
    pub settled: u128,
    pub operation: Operation,
    /// Steps for the modifiers, and for each operand, that keep every number apart.
    pub modifiers: Span,
    /// Whether the first operand follows the modifiers without a space.
    pub is_unspaced: bool,
    pub modifier_characters: Characters,
    pub operand_characters: Characters,
    pub operands: Span,
    pub accesses: Span,
    pub guard_file: Option<RegisterFile>,
    pub class: Class,
    pub flow: Flow,
    pub flows_when: Span,
    pub file: Table,
    pub line: u32,
}

#[derive(Debug)]
pub struct Access {
    pub writes: bool,
    pub first: u32,
    /// Steps that spell how many registers there are.
    pub count: Span,
}

/// The characters that a text must have and can have, as sets with a bit for each capital's code modulo 64.
#[derive(Debug)]
pub struct Characters {
    pub required: u64,
    pub allowed: u64,
}

/// What an architecture has of one operation. The assembler takes the first form that fits.
#[derive(Debug)]
pub struct Encodings {
    pub operation: Operation,
    pub forms: Span,
    pub defaults: Span,
}

/// What the compiler leaves in some bits when they print nothing.
#[derive(Debug)]
pub struct DefaultBits {
    pub when: Pattern,
    pub bits: Pattern,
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
#[repr(Rust, packed(2))]
pub struct Span(u32, u16);

/// A mask, and the value under it.
#[derive(Debug, Clone, Copy)]
pub struct Pattern(pub u128, pub u128);

#[derive(Debug, Clone, Copy)]
pub enum Half {
    Low,
    High,
}

/// Two runs of bits, each as (half of the word, rotation, mask), which takes no branch to read.
#[derive(Debug, Clone, Copy)]
pub struct ShortField([(Half, u8, u16); 2]);

/// Where its entries start in `TEXT`, and how long each is. An entry is a spelling's length, the spelling, and padding.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed(2))]
pub struct Table(u32, u8);

/// A start and a width.
#[derive(Debug, Clone, Copy)]
pub struct Run(u8, u8);

#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub enum Step {
    /// The table's spelling for the field's value.
    Text(ShortField, Table),
    ScatteredText(Span, Table),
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
    /// As in a [`ShortField`].
    pub runs: [(Half, u8, u64); 3],
    /// The bits that are stored inverted. Flipping the sign bit too, and then taking it away, extends it.
    pub flipped: u64,
    pub sign: u64,
    /// Whether it counts from the next instruction.
    pub is_relative: bool,
    pub shift: u8,
    pub bias: i64,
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

/// An entry of a [`Table`], by its place in `TEXT`.
#[derive(Debug, Clone, Copy)]
pub struct Spelling(usize);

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

    /// The value of the runs.
    pub fn gather(self, word: u128) -> u64 {
        let runs = self.of(&RUNS).iter().rev();
        runs.fold(0, |value, &Run(start, width)| value << width | (word >> start) as u64 & u64::MAX >> (64 - width))
    }

    /// The inverse of [`gather`](Self::gather).
    pub fn scatter(self, mut value: u64) -> u128 {
        self.of(&RUNS).iter().fold(0, |word, &Run(start, width)| {
            let bits = u128::from(value) & ((1 << width) - 1);
            value = value.unbounded_shr(width.into());
            word | bits << start
        })
    }

    pub fn patterns_mask(self) -> u128 {
        self.of(&PATTERNS).iter().fold(0, |mask, pattern| mask | pattern.mask())
    }

    pub fn runs_mask(self) -> u128 {
        self.of(&RUNS).iter().fold(0, |mask, &Run(start, width)| mask | ((1 << width) - 1) << start)
    }
}

impl Access {
    #[inline]
    pub fn count(&self, word: u128) -> u8 {
        match Parts::shown(self.count, word).next() {
            Some(Part::Text(count)) => count.as_bytes().iter().fold(0, |value, digit| value * 10 + (digit - b'0')),
            _ => 0,
        }
    }
}

impl Characters {
    #[inline]
    pub fn set_of(capitals: &[u8]) -> u64 {
        capitals.iter().fold(0, |set, byte| set | 1 << (byte % 64))
    }

    /// Whether a text can have all of these capitals.
    #[inline]
    pub fn allow(&self, capitals: &[u8]) -> bool {
        Self::set_of(capitals) & !self.allowed == 0
    }

    #[inline]
    pub fn admit(&self, set: u64) -> bool {
        self.required & !set | set & !self.allowed == 0
    }
}

impl Pattern {
    pub fn mask(self) -> u128 {
        self.0
    }

    #[inline(always)]
    pub fn matches(self, word: u128) -> bool {
        word & self.0 == self.1
    }

    /// The nearest word to `word` that matches.
    pub fn force(self, word: u128) -> u128 {
        word & !self.0 | self.1
    }

    /// The words that match both, if there are any.
    #[inline]
    pub fn and(self, other: Self) -> Option<Self> {
        ((self.1 ^ other.1) & self.0 & other.0 == 0).then_some(Self(self.0 | other.0, self.1 | other.1))
    }

    /// Whether any word matches. A family that lacks a state has a pattern for it that none does.
    pub fn is_possible(self) -> bool {
        self.1 & !self.0 == 0
    }
}

impl ShortField {
    #[inline]
    pub fn mask(self) -> u128 {
        mask_of(&self.0)
    }

    #[inline]
    pub fn get(self, word: u128) -> u32 {
        value_of(&self.0, word) as u32
    }

    #[inline]
    pub fn place(self, value: u32) -> u128 {
        placed(&self.0, value.into())
    }

    /// The words that have as much of the value as the field holds.
    #[inline]
    pub fn equal_to(self, value: u8) -> Pattern {
        Pattern(self.mask(), self.place(value.into()))
    }
}

#[inline]
fn placed<Mask: Into<u64> + Copy>(runs: &[(Half, u8, Mask)], value: u64) -> u128 {
    runs.iter().fold(0, |all, &(half, rotation, mask)| {
        all | u128::from((value & mask.into()).rotate_left(rotation.into())) << (64 * half as u32)
    })
}

#[inline]
fn mask_of<Mask: Into<u64> + Copy>(runs: &[(Half, u8, Mask)]) -> u128 {
    placed(runs, u64::MAX)
}

#[inline(always)]
fn value_of<Mask: Into<u64> + Copy, const N: usize>(runs: &[(Half, u8, Mask); N], word: u128) -> u64 {
    let halves = [word as u64, (word >> 64) as u64];
    runs.iter().fold(0, |value, &(half, rotation, mask)| {
        value | halves[half as usize].rotate_right(rotation.into()) & mask.into()
    })
}

impl Number {
    pub fn mask(&self) -> u128 {
        mask_of(&self.runs)
    }

    /// The most that its bits hold.
    pub fn all_ones(&self) -> u64 {
        self.runs.iter().fold(0, |all, &(_, _, mask)| all | mask)
    }

    /// Puts raw bits in their places in the word.
    #[inline]
    pub fn place(&self, raw: u64) -> u128 {
        placed(&self.runs, raw)
    }

    /// The register, and how many there are from it up to the constant one. That leaves none for `RZ` itself.
    #[inline]
    pub fn register(&self, word: u128) -> Option<(Register, u8)> {
        let Kind::Register(file, constant) = self.kind else { return None };
        let (number, end) = (self.value(word, 0), i64::from(constant).min(255));
        let room = if number - self.bias == end { 0 } else { (end - number).clamp(0, 255) };
        Some((Register { file, number: number as u8, is_constant: number == i64::from(constant) }, room as u8))
    }

    /// `next` is the address of the following instruction.
    #[inline(always)]
    pub fn value(&self, word: u128, next: u64) -> i64 {
        let value = (value_of(&self.runs, word) ^ self.flipped).wrapping_sub(self.sign) << self.shift;
        value.wrapping_add(next * u64::from(self.is_relative)).wrapping_add_signed(self.bias) as i64
    }
}

impl Table {
    #[inline]
    pub fn at(self, index: u32) -> Spelling {
        Spelling(self.0 as usize + index as usize * usize::from(self.1))
    }
}

impl Spelling {
    /// Whether the value has no spelling, and so is no part of the form. Only unfused tables tell.
    #[inline]
    pub fn is_gap(self) -> bool {
        TEXT.as_bytes()[self.0..self.0 + 2] == *b"\0?"
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        &TEXT[self.0 + 1..][..TEXT.as_bytes()[self.0].into()]
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        &TEXT.as_bytes()[self.0 + 1..][..TEXT.as_bytes()[self.0].into()]
    }

    /// Whether its first 8 bytes rule out that it starts a text that starts with these, whatever the letter case.
    /// A space or comma rules out nothing, since it need not be written.
    #[inline(always)]
    pub fn contradicts(self, start: u64) -> bool {
        let [length, bytes @ ..]: [u8; 9] =
            *TEXT.as_bytes()[self.0..].first_chunk().expect("the last entry is followed by padding");
        let agreeing = ((u64::from_le_bytes(bytes) ^ start) & 0xdfdf_dfdf_dfdf_dfdf).trailing_zeros() as usize / 8;
        agreeing < usize::from(length).min(8) && !matches!(bytes[agreeing], b' ' | b',')
    }

    /// Copies it with whatever follows, and returns its length.
    #[inline(always)]
    pub fn copy_to(self, room: &mut [u8; COPY_WIDTH]) -> u8 {
        let entry = &TEXT.as_bytes()[self.0..self.0 + 1 + COPY_WIDTH];
        room.copy_from_slice(&entry[1..]);
        entry[0]
    }
}

impl Parts {
    /// The parts as a listing shows them.
    #[inline]
    pub fn shown(steps: Span, word: u128) -> Self {
        Self { steps: steps.of(&STEPS), word, abbreviate: true }
    }

    /// The parts with nothing left out.
    #[inline]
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
                return Some(Part::Text(table.at(field.get(self.word))));
            }
            let skipped = match *step {
                Step::ScatteredText(field, table) => {
                    return Some(Part::Text(table.at(field.gather(self.word) as u32)));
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

/// The instructions of one GPU architecture.
pub struct InstructionSet {
    pub(crate) sm: u32,
    pub(crate) syntax: Syntax,
    pub(crate) has_semicolon: bool,
    pub(crate) word_size: u8,
    /// The words of 4 bytes.
    pub(crate) short: Option<Pattern>,
    pub(crate) bundle: Option<Bundle>,
    /// Where this set's part of each array begins.
    pub(crate) starts: u32,
    pub(crate) candidates: u32,
    pub(crate) encodings: Span,
    pub(crate) opcode: ShortField,
    pub(crate) guard: ShortField,
    /// The words that always run, where the guard's own bits do not say so.
    pub(crate) unguarded: Pattern,
    pub(crate) scheduling: u128,
    pub(crate) stall: ShortField,
    pub(crate) no_yield: ShortField,
    pub(crate) write_barrier: ShortField,
    pub(crate) read_barrier: ShortField,
    pub(crate) wait: ShortField,
    pub(crate) reuse: ShortField,
    /// Scheduling bits that ask for nothing, after which the semicolon comes without a space.
    pub(crate) idle: Pattern,
    pub(crate) stalling: Pattern,
    pub(crate) paired: Pattern,
}

/// A way to write instructions. Mnemonics, modifiers and operands, asked for one by one, are always NVIDIA's current ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Syntax {
    /// That of the last NVIDIA release that knew the architecture.
    Nvidia,
    /// That of cuobjdump 4.0, up to sm_30.
    Cuda4,
    /// That of the nouveau project's disassemblers, up to sm_30. Tesla's exit flag is a second line.
    Nouveau,
}
