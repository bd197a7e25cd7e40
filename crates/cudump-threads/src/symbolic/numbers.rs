//! A known word for each thread.

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::facts::Spread;
use super::range::Range;
use crate::launch::WARP_SIZE;

/// Thread 0's word, and how the others differ from it. So adding one number to all costs nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Numbers {
    pub pattern: u32,
    pub first: u32,
}

impl Numbers {
    pub const ZERO: Self = Self::same(0);
    pub const ONE: Self = Self::same(1);

    pub const fn same(word: u32) -> Self {
        Self { pattern: 0, first: word }
    }

    pub fn as_same(self) -> Option<u32> {
        (self.pattern == 0).then_some(self.first)
    }

    pub fn plus(self, word: u32) -> Self {
        Self { first: self.first.wrapping_add(word), ..self }
    }
}

#[derive(Clone, Copy)]
struct PatternFacts {
    least: i32,
    greatest: i32,
    zeros: u32,
    spread: Spread,
}

pub struct NumberTable {
    pub threads: usize,
    /// Each pattern takes time and memory, which the budget counts.
    pub work: u64,
    patterns: IndexSet<Box<[u32]>, FixedState>,
    facts: Vec<PatternFacts>,
    sums: HashMap<(u32, u32), u32>,
    multiples: HashMap<(u32, u32), u32>,
}

impl NumberTable {
    pub fn new(threads: usize) -> Self {
        let (patterns, facts, sums, multiples) = Default::default();
        let mut table = Self { threads, work: 0, patterns, facts, sums, multiples };
        table.of(vec![0; threads]);
        table
    }

    /// There is a word for each thread.
    pub fn of(&mut self, mut words: Vec<u32>) -> Numbers {
        let first = words[0];
        words.iter_mut().for_each(|word| *word = word.wrapping_sub(first));
        let (pattern, is_new) = self.patterns.insert_full(words.into());
        self.work += self.threads as u64 / if is_new { 8 } else { 32 };
        if is_new {
            let steps = &self.patterns[pattern];
            let (least, greatest, bits) = steps.iter().fold((0, 0, 0), |(least, greatest, bits), &step| {
                (step.cast_signed().min(least), step.cast_signed().max(greatest), bits | step)
            });
            let is_by_warp = steps.chunks(WARP_SIZE).all(|warp| warp.iter().all(|&step| step == warp[0]));
            let spread = match bits {
                0 => Spread::Block,
                _ if is_by_warp => Spread::Warp,
                _ => Spread::Thread,
            };
            self.facts.push(PatternFacts { least, greatest, zeros: bits.trailing_zeros(), spread });
        }
        Numbers { pattern: pattern as u32, first }
    }

    pub fn for_each_thread(&mut self, word_of: impl FnMut(usize) -> u32) -> Numbers {
        self.of((0..self.threads).map(word_of).collect())
    }

    #[inline]
    pub fn get(&self, numbers: Numbers, thread: usize) -> u32 {
        self.patterns[numbers.pattern as usize][thread].wrapping_add(numbers.first)
    }

    #[inline]
    pub fn iter(&self, numbers: Numbers) -> impl Iterator<Item = u32> {
        self.patterns[numbers.pattern as usize].iter().map(move |step| step.wrapping_add(numbers.first))
    }

    pub fn map(&mut self, [a, b, c]: [Numbers; 3], function: impl Fn(u32, u32, u32) -> u32) -> Numbers {
        if let [Some(a), Some(b), Some(c)] = [a, b, c].map(Numbers::as_same) {
            return Numbers::same(function(a, b, c));
        }
        self.of(self.iter(a).zip(self.iter(b)).zip(self.iter(c)).map(|((a, b), c)| function(a, b, c)).collect())
    }

    pub fn add(&mut self, a: Numbers, b: Numbers) -> Numbers {
        let key = (a.pattern.min(b.pattern), a.pattern.max(b.pattern));
        let pattern = match (key, self.sums.get(&key)) {
            ((0, pattern), _) | (_, Some(&pattern)) => pattern,
            _ => {
                let pattern = self.map([a, b, Numbers::ZERO], |a, b, _| a.wrapping_add(b)).pattern;
                *self.sums.entry(key).or_insert(pattern)
            }
        };
        Numbers { pattern, first: a.first.wrapping_add(b.first) }
    }

    pub fn multiply(&mut self, a: Numbers, b: Numbers) -> Numbers {
        let (a, b) = if a.pattern == 0 { (b, a) } else { (a, b) };
        let product = |table: &mut Self| table.map([a, b, Numbers::ZERO], |a, b, _| a.wrapping_mul(b));
        let pattern = match (a.pattern, b.as_same()) {
            (_, None) => return product(self),
            (0, _) | (_, Some(0)) => 0,
            (pattern, Some(1)) => pattern,
            (pattern, Some(factor)) => self.multiples.get(&(pattern, factor)).copied().unwrap_or_else(|| {
                let multiple = product(self).pattern;
                *self.multiples.entry((pattern, factor)).or_insert(multiple)
            }),
        };
        Numbers { pattern, first: a.first.wrapping_mul(b.first) }
    }

    pub fn range(&self, numbers: Numbers) -> Range {
        let facts = self.facts[numbers.pattern as usize];
        Range::new(facts.least.into(), facts.greatest.into()).plus(Range::of(numbers.first))
    }

    /// How many low bits are 0 in all of them.
    pub fn zeros(&self, numbers: Numbers) -> u32 {
        self.facts[numbers.pattern as usize].zeros.min(numbers.first.trailing_zeros())
    }

    pub fn spread(&self, numbers: Numbers) -> Spread {
        self.facts[numbers.pattern as usize].spread
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
