//! An instruction's scheduling bits as text.

use std::fmt;

use crate::tables::Pattern;
use crate::{Instruction, InstructionSet, Operation};

const BARRIERS: u8 = 6;
const NO_BARRIER: u8 = 7;
/// From Volta on, a longer stall must yield, and so must one of 0.
const LONGEST_UNYIELDING_STALL: u8 = 11;
/// Kepler's scheduling bits.
const KEPLER_BYTE: u128 = 0xff << 64;
const SHAPE: &str = "a control code is like `[B0-2---:R-:W1:Y:S04]`";

/// An instruction's scheduling bits, which [`Display`](fmt::Display) writes as CuAssembler does, and the assembler
/// reads back.
///
/// `[B0-2---:R-:W1:Y:S04]` waits for barriers 0 and 2, sets no read barrier and write barrier 1, yields, and stalls
/// for 4 cycles. Kepler has only the stall. Where its byte says something else, it is written as `[0x04]`.
#[derive(Debug, Clone, Copy)]
pub struct ControlCode(Instruction);

impl Instruction {
    /// Its control code. GPUs before sm_30 have none.
    pub fn control_code(&self) -> Option<ControlCode> {
        self.set.is_scheduled().then_some(ControlCode(*self))
    }

    /// Fits the cautious control code, which it has, to this instruction.
    pub(crate) fn with_barriers(mut self) -> Self {
        let set = self.set;
        for barrier in [set.write_barrier.equal_to(0), set.read_barrier.equal_to(1)] {
            if barrier.mask() & u128::from(self.form.barriers) << 64 != 0 {
                self.word = barrier.force(self.word);
            }
        }
        // `.reuse` has cleared the yield flag.
        if set.word_size == 16 && set.no_yield.get(self.word) == 1 {
            self.word = set.stall.equal_to(LONGEST_UNYIELDING_STALL).force(self.word);
        }
        // nvdisasm refuses `WARPGROUP.WAIT` and `WARPGROUP.DEPBAR` with a wait mask.
        if self.operation() == Operation::WARPGROUP && !self.modifiers().eq(["ARRIVE"]) {
            self.word &= !set.wait.mask();
        }
        self
    }
}

impl fmt::Display for ControlCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Instruction { set, word, .. }, schedule) = (self.0, self.0.schedule());
        let is_plain_stall =
            set.stalling.matches(word) && word & KEPLER_BYTE & !set.stalling.0 & !set.stall.mask() == 0;
        if !set.has_barriers() && !is_plain_stall {
            return write!(f, "[{:#04x}]", (word >> 64) as u8);
        }
        let digit = |barrier: Option<u8>| barrier.map_or(b'-', |barrier| b'0' + barrier);
        let mut text = *b"[B------:R-:W-:-:S00]";
        for barrier in (0..BARRIERS).filter(|barrier| schedule.wait_mask >> barrier & 1 == 1) {
            text[2 + usize::from(barrier)] = digit(Some(barrier));
        }
        (text[10], text[13]) = (digit(schedule.read_barrier), digit(schedule.write_barrier));
        text[15] = if schedule.yields { b'Y' } else { b'-' };
        (text[18], text[19]) = (b'0' + schedule.stall / 10, b'0' + schedule.stall % 10);
        f.pad(str::from_utf8(&text).unwrap_or_default())
    }
}

impl InstructionSet {
    fn has_barriers(&self) -> bool {
        self.wait.mask() != 0
    }

    fn longest_stall(&self) -> u8 {
        self.stall.get(u128::MAX) as u8
    }

    /// The bits that a control code stands for, from the text between its brackets.
    pub(crate) fn parse_control_code(&self, text: &str) -> Result<Pattern, String> {
        if !self.is_scheduled() {
            return Err(format!("sm_{} has no control codes", self.sm));
        }
        let mut fields = text.as_bytes().split(|&byte| byte == b':').map(<[u8]>::trim_ascii);
        let fields: [_; 6] = std::array::from_fn(|_| fields.next());
        let [Some(wait), Some(read), Some(write), Some(yields), Some(stall), None] = fields else {
            return match fields {
                [Some([b'0', b'x' | b'X', digits @ ..]), None, ..] if !self.has_barriers() => number(digits, 16)
                    .map(|byte| Pattern(KEPLER_BYTE, u128::from(byte) << 64))
                    .ok_or_else(|| "expected a byte from 0x00 to 0xff".into()),
                _ => Err(SHAPE.into()),
            };
        };
        let wait = wait_mask(wait)
            .ok_or("expected B, and for each of the barriers 0 to 5 its digit or `-`, as in `B0-2---`")?;
        let read = barrier(read, b'R').ok_or("expected a read barrier from R0 to R5, or `R-`")?;
        let write = barrier(write, b'W').ok_or("expected a write barrier from W0 to W5, or `W-`")?;
        let yields = match yields {
            b"Y" | b"y" => true,
            b"-" => false,
            _ => return Err("expected `Y` to yield, or `-`".into()),
        };
        let stall =
            after(stall, b'S').and_then(|digits| number(digits, 10)).filter(|&stall| stall <= self.longest_stall());
        let stall = stall.ok_or_else(|| format!("expected a stall from S00 to S{}", self.longest_stall()))?;
        if !self.has_barriers() && (wait != 0 || read != NO_BARRIER || write != NO_BARRIER || yields) {
            return Err(format!("sm_{} has no barriers and no yield flag, only a stall", self.sm));
        }
        if self.word_size == 16 && !yields && !(1..=LONGEST_UNYIELDING_STALL).contains(&stall) {
            return Err(format!("expected `Y`, or a stall from S01 to S{LONGEST_UNYIELDING_STALL}"));
        }
        Ok(self.control_bits(wait, read, write, yields, stall))
    }

    fn control_bits(&self, wait: u8, read: u8, write: u8, yields: bool, stall: u8) -> Pattern {
        let fields = [
            self.wait.equal_to(wait),
            self.read_barrier.equal_to(read),
            self.write_barrier.equal_to(write),
            self.no_yield.equal_to((!yields).into()),
            self.stall.equal_to(stall),
            self.stalling,
        ];
        let mask = if self.has_barriers() { 0 } else { KEPLER_BYTE };
        fields.iter().fold(Pattern(mask, 0), |all, field| Pattern(all.0 | field.0, all.1 | field.1))
    }

    /// Waits for every barrier and stalls as long as it can. With the barriers that
    /// [`with_barriers`](Instruction::with_barriers) adds, each instruction starts after the one before it has ended.
    pub(crate) fn cautious_control(&self) -> Pattern {
        match self.is_scheduled() {
            true => self.control_bits(u8::MAX, NO_BARRIER, NO_BARRIER, true, self.longest_stall()),
            false => Pattern(0, 0),
        }
    }

    /// The bits of a word that its control code and its reuse flags are in.
    #[doc(hidden)]
    pub fn scheduling_mask(&self) -> u128 {
        self.cautious_control().0 | self.reuse.mask()
    }

    /// What the compiler puts in a control word's share for an instruction that is not there, and in padding.
    #[doc(hidden)]
    pub fn idle_control(&self) -> u128 {
        if self.has_barriers() { self.control_bits(0, NO_BARRIER, NO_BARRIER, true, 0).1 } else { 0 }
    }
}

fn after(field: &[u8], letter: u8) -> Option<&[u8]> {
    field.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(&letter)).map(|(_, rest)| rest)
}

fn number(digits: &[u8], radix: u8) -> Option<u8> {
    let add =
        |value: u8, &digit| value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix.into())? as u8);
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

fn wait_mask(field: &[u8]) -> Option<u8> {
    let places = after(field, b'B').filter(|places| places.len() == BARRIERS.into())?;
    places.iter().zip(0..).try_fold(0, |mask, (&place, barrier)| match place {
        b'-' => Some(mask),
        _ => (place == b'0' + barrier).then_some(mask | 1 << barrier),
    })
}

fn barrier(field: &[u8], letter: u8) -> Option<u8> {
    match after(field, letter)? {
        b"-" => Some(NO_BARRIER),
        digits => number(digits, 10).filter(|&barrier| barrier < BARRIERS),
    }
}
