//! Picks cubins from real files, the same ones for the same seed.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cudump_binary::Abi;
use fastrand::Rng;

use super::reference::digest;
use crate::cubins;

/// Starting NVIDIA's tool takes about as long as listing this much code, so a smaller cubin counts as this.
const LEAST_COST: usize = 100_000;

pub struct Cubin {
    pub path: PathBuf,
    pub abi: Abi,
    pub code_size: usize,
}

/// The cubins of each architecture.
pub type Sample = BTreeMap<u32, Vec<Cubin>>;

/// Takes up to `budget` bytes of code for each architecture, and saves the cubins under `cache`.
pub fn take(
    files: &[PathBuf],
    is_wanted: impl Fn(u32) -> bool,
    budget: usize,
    seed: u64,
    cache: &Path,
) -> Result<Sample> {
    let (mut rng, mut seen, folder) = (Rng::with_seed(seed), HashSet::new(), cache.join("cubins"));
    // Each cubin draws a lot, and the highest lots leave when the budget is passed.
    let mut by_lot = BTreeMap::<u32, BTreeMap<u64, (Cubin, Vec<u8>)>>::new();
    cubins::each(files, is_wanted, |cubin| {
        let (code_size, hash) = (cubin.functions().map(|function| function.code.len()).sum(), digest(cubin.image()));
        if (1..=budget).contains(&code_size) && seen.insert(hash.clone()) {
            let kept = by_lot.entry(cubin.target().number).or_default();
            let path = folder.join(format!("{hash}.cubin"));
            kept.insert(rng.u64(..), (Cubin { path, abi: cubin.abi(), code_size }, cubin.image().to_vec()));
            let cost = |(cubin, _): &(Cubin, _)| cubin.code_size.max(LEAST_COST);
            while kept.len() > 1 && kept.values().map(cost).sum::<usize>() > budget {
                kept.pop_last();
            }
        }
        Ok(())
    })?;

    fs::create_dir_all(folder)?;
    let mut sample = Sample::new();
    for (sm, kept) in by_lot {
        for (cubin, image) in kept.into_values() {
            fs::write(&cubin.path, image)?;
            sample.entry(sm).or_default().push(cubin);
        }
    }
    Ok(sample)
}
