//! The place where one form is studied: the reference, minus the words that other forms have claimed.

use cudump_spec::Domain;
use fastrand::Rng;

use super::line::Line;
use super::oracle::Oracle;
use super::target::Target;

pub struct Bench<'a> {
    pub oracle: &'a Oracle<'a>,
    pub target: &'a Target,
    /// If set, words with any other mnemonic count as claimed.
    pub mnemonic: Option<&'a str>,
    pub claimed: Vec<Domain>,
    pub rng: Rng,
    /// Valid words met on the way, of which some belong to forms not yet known.
    pub sightings: Vec<u128>,
}

impl Bench<'_> {
    pub fn is_claimed(&self, word: u128) -> bool {
        self.claimed.iter().any(|domain| domain.contains(word))
    }

    /// The line of each word that is valid and unclaimed.
    pub fn lines(&mut self, words: &[u128]) -> Vec<Option<Line>> {
        let replies = self.oracle.ask(words);
        let line = |(&word, reply)| self.target.line(reply).filter(|_| !self.is_claimed(word));
        let lines: Vec<_> = words.iter().zip(&replies).map(line).collect();
        self.sightings.extend(words.iter().zip(&lines).filter(|(_, line)| line.is_some()).map(|(word, _)| word));
        let is_ours = |line: &Line| self.mnemonic.is_none_or(|mnemonic| mnemonic == line.mnemonic);
        lines.into_iter().map(|line| line.filter(is_ours)).collect()
    }

    /// `word` with random bits under `mask`.
    pub fn scramble(&mut self, word: u128, mask: u128) -> u128 {
        word ^ self.rng.u128(..) & mask
    }
}

/// Random bits, each set with a chance of one in `2 << thinning`.
pub fn noise(rng: &mut Rng, thinning: usize) -> u128 {
    (0..=thinning).fold(u128::MAX, |bits, _| bits & rng.u128(..))
}
