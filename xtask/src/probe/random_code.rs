//! Random words that nvdisasm accepts. Of the descriptions they use only the layout of a word, and none of the forms.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::bench::noise;
use super::nvdisasm::Nvdisasm;
use super::target::Target;

/// Sparse words are legal more often, and dense ones reach more spellings.
const THINNINGS: [usize; 3] = [0, 2, 4];

/// Machine code of those among `count` words that are valid. Each mnemonic is tried equally often.
pub fn generate(target: &Target, nvdisasm: &Nvdisasm, count: usize, seed: u64) -> Result<Vec<u8>> {
    let mut rng = Rng::with_seed(seed);
    let free = target.body() & !target.opcode.mask();
    let mut vary = |word: u128, turn: usize| word ^ noise(&mut rng, THINNINGS[turn % THINNINGS.len()]) & free;

    let blanks = (0..=target.opcode.all_ones()).map(|opcode| target.opcode.set(target.plain_schedule().value, opcode));
    let turns = blanks.flat_map(|blank| (0..THINNINGS.len()).map(move |turn| (blank, turn)));
    let scouts = Vec::from_iter(turns.map(|(blank, turn)| vary(blank, turn)));
    let mut by_mnemonic = BTreeMap::<String, Vec<u128>>::new();
    for (&word, reply) in scouts.iter().zip(nvdisasm.disassemble(&scouts)?).filter(|(_, reply)| !reply.text.is_empty())
    {
        by_mnemonic.entry(reply.mnemonic().into()).or_default().push(word);
    }
    ensure!(!by_mnemonic.is_empty(), "nvdisasm accepts no word for sm_{}", target.architecture);

    let rounds = (0..).flat_map(|round| {
        by_mnemonic.values().map(move |origins| (origins[round / THINNINGS.len() % origins.len()], round))
    });
    let words = Vec::from_iter(rounds.take(count).map(|(origin, round)| vary(origin, round)));
    let replies = nvdisasm.disassemble(&words)?;
    let mut valid =
        Vec::from_iter(words.iter().zip(replies).filter(|(_, reply)| reply.is_valid()).map(|(&word, _)| word));
    // Whole bundles need no filler, which would count as words.
    valid.truncate(valid.len() - valid.len() % target.bundle.map_or(1, |bundle| bundle.instructions.into()));
    Ok(target.pack(&valid))
}
