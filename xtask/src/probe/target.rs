//! What the prober must know of an architecture before it can ask anything.

use std::ops::Range;

use cudump_spec::{Architecture, Barriers, Bits, Bundle, Family, FloatFormat, Form, Pattern, RegisterClass};

use super::line::Line;
use super::reply::Reply;

const NO_BARRIER: u64 = 7;

/// What `nvdisasm -b` takes: the `a` target where there is one, since it has every instruction.
pub fn reference_name(architecture: Architecture) -> String {
    format!("SM{architecture}{}", if architecture >= 90 { "a" } else { "" })
}

pub struct Target {
    pub architecture: Architecture,
    pub classes: Vec<RegisterClass>,
    pub floats: [FloatFormat; 5],
    pub opcode: Bits,
    pub opcode_varies: bool,
    pub guard: Bits,
    pub reuse: Bits,
    /// Reuse flags count only under this bit.
    pub no_yield: Bits,
    pub bundle: Option<Bundle>,
    pub filler: u128,
    pub prologue: Vec<u128>,
    pub exit: u128,
    word_bytes: u64,
    body: u128,
    idle: Pattern,
    read_barrier: Bits,
    write_barrier: Bits,
}

impl Target {
    pub fn new(family: &Family, architecture: Architecture) -> Self {
        let opcode = family.opcode_on(architecture);
        let fixed = if family.opcode_varies { 0 } else { opcode.mask() };
        let below_schedule = family.field("stall").0.first().map_or(u128::MAX, |first| (1 << first) - 1);
        Self {
            architecture,
            classes: family.register_classes(architecture),
            floats: family.float_formats(architecture),
            opcode,
            opcode_varies: family.opcode_varies,
            guard: family.guard.clone(),
            reuse: family.field("reuse"),
            no_yield: family.field("no_yield"),
            bundle: family.bundle,
            word_bytes: u64::from(family.word_bits) / 8,
            body: below_schedule & !(fixed | family.guard.mask() | family.scheduling_bits()),
            filler: family.filler,
            prologue: family.prologue.clone(),
            exit: family.exit,
            idle: family.state("idle", architecture).unwrap_or_default(),
            read_barrier: family.field("read_barrier"),
            write_barrier: family.field("write_barrier"),
        }
    }

    pub fn reference_name(&self) -> String {
        reference_name(self.architecture)
    }

    /// The bits that say what an instruction does, apart from its guard and from an opcode that never varies.
    pub fn body(&self) -> u128 {
        self.body
    }

    /// Scheduling bits that are legal for every instruction.
    pub fn plain_schedule(&self) -> Pattern {
        Pattern::like(self.filler, !(self.body | self.opcode.mask() | self.guard.mask()))
    }

    pub fn has_plain_schedule(&self, word: u128) -> bool {
        self.plain_schedule().matches(word)
    }

    /// The word made idle but for its read barrier, and the same for its write barrier.
    pub fn barrier_probes(&self, word: u128) -> [u128; 2] {
        [&self.read_barrier, &self.write_barrier].map(|barrier| barrier.set(self.idle.force(word), 0))
    }

    pub fn barriers(&self, probes: &[Reply]) -> Barriers {
        let has = |bits: &Bits, reply: &Reply| bits.width() > 0 && reply.text.ends_with(" ;");
        Barriers { read: has(&self.read_barrier, &probes[0]), write: has(&self.write_barrier, &probes[1]) }
    }

    /// The bytes of a word that mostly hold registers and immediates.
    pub fn operand_bytes(&self) -> Range<usize> {
        if self.word_bytes == 16 { 2..9 } else { 0..6 }
    }

    /// The register field that is in or near one of those bytes.
    pub fn register_near(&self, byte: usize) -> u128 {
        let starts = match self.architecture {
            ..50 => [2, 10, 23, 23, 42, 42],
            50..70 => [0, 8, 20, 20, 28, 39],
            _ => return 0xff << (8 * byte),
        };
        0xff << starts[byte]
    }

    /// Machine code for the words, with NOPs to fill the last bundle.
    pub fn pack(&self, words: &[u128]) -> Vec<u8> {
        let word = |index: usize| words.get(index).copied().unwrap_or(self.filler);
        let Some(Bundle { instructions, share_start, share_width, mark }) = self.bundle else {
            return (0..words.len()).flat_map(|index| word(index).to_le_bytes()).collect();
        };
        let bundle = |first: usize| {
            let members = (first..first + usize::from(instructions)).map(word);
            let shares = members.clone().rev().fold(0, |shares, word| shares << share_width | word >> 64);
            [mark.force(shares << share_start)].into_iter().chain(members)
        };
        (0..words.len())
            .step_by(instructions.into())
            .flat_map(bundle)
            .flat_map(|word| (word as u64).to_le_bytes())
            .collect()
    }

    /// Which of the packed words stands at the address.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        let slot = address.is_multiple_of(self.word_bytes).then_some((address / self.word_bytes) as usize)?;
        match self.bundle.map(|bundle| usize::from(bundle.instructions) + 1) {
            Some(words) => (slot % words != 0).then(|| slot - slot / words - 1),
            None => Some(slot),
        }
    }

    pub fn address_after(&self, address: u64) -> u64 {
        address + self.word_bytes
    }

    pub fn address_before(&self, next: u64) -> u64 {
        next - self.word_bytes
    }

    /// The tokens of a valid reply to a word with plain scheduling bits.
    pub fn line(&self, reply: &Reply) -> Option<Line> {
        let end = if self.idle.matches(self.filler) { ";" } else { " ;" };
        Line::parse(reply.text.strip_suffix(end).filter(|_| reply.is_valid())?, reply.next)
    }

    /// The whole text that `form` gives the word, as the reference would print it.
    pub fn print(&self, form: &Form, word: u128, next: u64) -> String {
        let guard = form.guard_text(self.guard.get(word));
        let scheduled = !self.idle.matches(word)
            || form.barriers.read && self.read_barrier.get(word) != NO_BARRIER
            || form.barriers.write && self.write_barrier.get(word) != NO_BARRIER;
        let space = |wanted: bool| if wanted { " " } else { "" };
        format!("{guard}{}{}{};", space(!guard.is_empty()), form.print(word, next), space(scheduled))
    }

    /// Whether the reply speaks against `form`, for a word of it. Descriptions do not judge scheduling bits.
    pub fn contradicts(&self, form: &Form, word: u128, reply: &Reply) -> bool {
        let excused = reply.text.is_empty() && !self.has_plain_schedule(word);
        !excused && *reply.text != self.print(form, word, reply.next)
    }
}
