//! Sets of registers, as bits.

use std::ops::{BitAnd, BitOr, BitXor, Range, Sub};

use cudump_sass::{Access, Register, RegisterFile};

const WORDS: usize = 9;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct RegisterSet([u64; WORDS]);

/// The bits of a file. Those without any, such as `PR`, stand for registers of another.
fn bits_of(file: RegisterFile) -> Range<usize> {
    match file {
        RegisterFile::General => 0..256,
        RegisterFile::Uniform => 256..512,
        RegisterFile::Predicate => 512..520,
        RegisterFile::UniformPredicate => 520..528,
        RegisterFile::Barrier => 528..544,
        RegisterFile::ConditionCode => 544..545,
        RegisterFile::Condition => 552..560,
        RegisterFile::Address => 560..568,
        _ => 0..0,
    }
}

impl RegisterSet {
    pub const INDICES: usize = 64 * WORDS;
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn of(file: RegisterFile, numbers: impl IntoIterator<Item = usize>) -> Self {
        let mut set = Self::default();
        numbers.into_iter().for_each(|number| set.insert(file, number));
        set
    }

    #[inline]
    pub fn insert(&mut self, file: RegisterFile, number: usize) {
        if let Some(bit) = bits_of(file).nth(number) {
            self.0[bit / 64] |= 1 << (bit % 64);
        }
    }

    #[inline]
    pub fn add(&mut self, access: Access) {
        let first = usize::from(access.first.number);
        (first..first + usize::from(access.count)).for_each(|number| self.insert(access.first.file, number));
    }

    pub fn contains(&self, register: Register) -> bool {
        bits_of(register.file).nth(register.number.into()).is_some_and(|bit| self.0[bit / 64] >> (bit % 64) & 1 != 0)
    }

    /// The numbers of its registers in one file, ascending.
    #[inline]
    pub fn numbers(&self, file: RegisterFile) -> impl Iterator<Item = usize> {
        let bits = bits_of(file);
        bits.clone().step_by(64).flat_map(move |start| {
            let mut word = self.0[start / 64] >> (start % 64) & u64::MAX >> (64 - (bits.end - start).min(64));
            std::iter::from_fn(move || {
                let offset = (word != 0).then(|| word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(start - bits.start + offset)
            })
        })
    }

    /// Where a register stands among those of all files.
    pub fn index_of(file: RegisterFile, number: usize) -> Option<usize> {
        bits_of(file).nth(number)
    }

    /// Visits the [index](Self::index_of) of each register.
    #[inline(always)]
    pub fn each_index(&self, mut visit: impl FnMut(usize)) {
        let mut filled = self.0.iter().rev().fold(0_u32, |filled, &word| filled << 1 | u32::from(word != 0));
        while filled != 0 {
            let index = filled.trailing_zeros() as usize;
            let mut word = self.0[index];
            while word != 0 {
                visit(64 * index + word.trailing_zeros() as usize);
                word &= word - 1;
            }
            filled &= filled - 1;
        }
    }

    #[inline]
    pub fn has_index(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|index| join(self.0[index], other.0[index])))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitXor for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        self.zip(other, |a, b| a ^ b)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

/// Whether the calling convention has a function keep this general register for its caller.
pub fn is_callee_saved(number: usize) -> bool {
    matches!(number, 1 | 2 | 16..32) || (number >= 32 && number % 8 >= 4)
}
