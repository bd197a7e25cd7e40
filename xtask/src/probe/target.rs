//! What the prober must know of an architecture before it can ask anything.

use std::ops::Range;

use cudump_spec::{Architecture, Barriers, Bits, Description, Form, Pattern, RegisterClass};

use super::oracle::Reply;

const WORD_BYTES: u64 = 16;
const NOP: u128 = 0x7918;
const ALWAYS: u64 = 7;
const NO_BARRIER: u64 = 7;

pub struct Target {
    pub architecture: Architecture,
    pub classes: Vec<RegisterClass>,
    pub opcode: Bits,
    pub guard: Bits,
    pub reuse: Bits,
    /// Reuse flags count only under this bit.
    pub no_yield: Bits,
    stall: Bits,
    wait: Bits,
    monitor: Bits,
    read_barrier: Bits,
    write_barrier: Bits,
}

impl Target {
    pub fn new(description: &Description, architecture: Architecture) -> Self {
        let field = |name: &str| description.schedule.get(name).cloned().unwrap_or_default();
        Self {
            architecture,
            classes: description.register_classes(architecture),
            opcode: description.opcode.clone(),
            guard: description.guard.clone(),
            reuse: field("reuse"),
            no_yield: field("no_yield"),
            stall: field("stall"),
            wait: field("wait"),
            monitor: field("monitor"),
            read_barrier: field("read_barrier"),
            write_barrier: field("write_barrier"),
        }
    }

    /// The `a` target where there is one, since it has every instruction.
    pub fn reference_name(&self) -> String {
        format!("SM{}{}", self.architecture, if self.architecture >= 90 { "a" } else { "" })
    }

    /// The bits that say what an instruction does, apart from its opcode and guard.
    pub fn body(&self) -> u128 {
        ((1 << self.stall.0[0]) - 1) & !(self.opcode.mask() | self.guard.mask() | self.monitor.mask())
    }

    /// Scheduling bits that are legal for every instruction.
    pub fn plain_schedule(&self) -> Pattern {
        let fields = [(&self.stall, 1), (&self.no_yield, 1), (&self.read_barrier, NO_BARRIER), (&self.write_barrier, NO_BARRIER)];
        let value = fields.into_iter().fold(0, |word, (bits, value)| bits.set(word, value));
        Pattern { mask: !(self.body() | self.opcode.mask() | self.guard.mask()), value }
    }

    pub fn has_plain_schedule(&self, word: u128) -> bool {
        self.plain_schedule().matches(word)
    }

    /// The word with no stall and with the read barrier set, and the same with the write barrier.
    pub fn barrier_probes(&self, word: u128) -> [u128; 2] {
        let idle = self.no_yield.set(self.stall.set(word, 0), 0);
        [self.read_barrier.set(idle, 0), self.write_barrier.set(idle, 0)]
    }

    pub fn barriers(&self, probes: &[Reply]) -> Barriers {
        Barriers { read: probes[0].text.ends_with(" ;"), write: probes[1].text.ends_with(" ;") }
    }

    /// Machine code for the words, with a NOP for each one that is missing.
    pub fn pack(&self, words: &[Option<u128>]) -> Vec<u8> {
        let nop = self.plain_schedule().force(NOP);
        words.iter().flat_map(|word| word.unwrap_or(nop).to_le_bytes()).collect()
    }

    pub fn unpack<'a>(&self, code: &'a [u8]) -> impl Iterator<Item = u128> + use<'a> {
        code.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes))
    }

    /// The bytes of a word that mostly hold registers and immediates.
    pub fn operand_bytes(&self) -> Range<usize> {
        2..9
    }

    pub fn index_at(&self, address: u64) -> Option<usize> {
        address.is_multiple_of(WORD_BYTES).then_some((address / WORD_BYTES) as usize)
    }

    pub fn address_after(&self, address: u64) -> u64 {
        address + WORD_BYTES
    }

    pub fn address_before(&self, next: u64) -> u64 {
        next - WORD_BYTES
    }

    /// The whole text that `form` gives the word, as the reference would print it.
    pub fn print(&self, form: &Form, word: u128, next: u64) -> String {
        let guard = match (&form.guard, self.guard.get(word)) {
            (None, _) | (_, ALWAYS) => String::new(),
            (Some(class), guard) => format!("@{}{} ", if guard > 7 { "!" } else { "" }, class.spell(guard as i64 & 7)),
        };
        let scheduled = word & (self.stall.mask() | self.no_yield.mask() | self.wait.mask() | self.monitor.mask()) != 0
            || form.barriers.read && self.read_barrier.get(word) != NO_BARRIER
            || form.barriers.write && self.write_barrier.get(word) != NO_BARRIER;
        format!("{guard}{}{}", form.print(word, next), if scheduled { " ;" } else { ";" })
    }

    /// Whether the reply speaks against `form`, for a word of it. Descriptions do not judge scheduling bits.
    pub fn contradicts(&self, form: &Form, word: u128, reply: &Reply) -> bool {
        let excused = reply.text.is_empty() && !self.has_plain_schedule(word);
        !excused && *reply.text != self.print(form, word, reply.next)
    }
}
