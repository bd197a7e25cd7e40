//! What dropping a target or recompressing would save, and what it would cost.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cudump_binary::{EntryKind, Target};
use serde::Serialize;

use super::Amount;
use super::estimates::ZSTD_SAMPLE;
use crate::gpus::{self, Gpu, Release, Verdict, Version};
use crate::inputs::{Image, Module, Origin};

/// zstd is tried on one part in so many of a file's code, within these counts of samples.
const SAMPLED_SHARE: u64 = 16;
const SAMPLES: std::ops::RangeInclusive<u64> = 4..=64;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Savings {
    pub drop: Vec<Drop>,
    pub recompress: Option<Recompression>,
}

#[derive(Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Drop {
    pub target: String,
    pub saves: Amount,
    /// The GPUs on which some module would then need JIT compilation, and those on which one would no longer run.
    pub then_jit: Vec<String>,
    pub then_fails: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Recompression {
    pub saves: Amount,
    /// The oldest driver that could then load it.
    pub needs_driver: Option<u32>,
    pub needs_cuda: Version,
}

/// Machine code first, then PTX.
type Order = (bool, bool, Target, String);

#[derive(Default)]
pub struct Tally {
    targets: BTreeMap<Order, (Amount, BTreeMap<u32, Verdict>)>,
    /// Modules with the same targets have the same verdicts.
    judged: HashSet<Vec<Vec<(EntryKind, Target, bool)>>>,
    recompressed: Option<Amount>,
}

/// Spreads samples evenly over the images of one file that zstd could shrink.
pub struct Sampler {
    candidates: Amount,
    stride: u64,
    /// The distance to the next sample.
    next: u64,
    pub ratios: Vec<f64>,
}

fn order(image: &Image<'_>) -> Order {
    (!image.kind.is_cubin(), !image.kind.is_ptx(), image.target, image.target_name())
}

impl Tally {
    pub fn add_image(&mut self, image: &Image<'_>, amount: Amount) {
        self.targets.entry(order(image)).or_default().0 += amount;
    }

    pub fn add_module(&mut self, module: &Module<'_>) {
        let targets = |images: Vec<Image<'_>>| {
            images.iter().map(|image| (image.kind, image.target, image.is_relocatable)).collect()
        };
        if module.origin == Origin::Data
            || !self.judged.insert(module.parts().map(|part| targets(part.images())).collect())
        {
            return;
        }
        for gpu in Gpu::all() {
            let now = gpus::load(module, gpu, None);
            for dropped in now.images.iter().filter(|_| now.verdict <= Verdict::Jit).map(order).collect::<BTreeSet<_>>()
            {
                let is_kept = |image: &Image<'_>| image.target != dropped.2 || order(image) != dropped;
                let then = gpus::load(&module.with_only(is_kept), gpu, None).verdict;
                if let Some((_, verdicts)) = self.targets.get_mut(&dropped).filter(|_| then > now.verdict) {
                    verdicts.entry(gpu.sm).and_modify(|worst| *worst = then.max(*worst)).or_insert(then);
                }
            }
        }
    }

    pub fn add_recompression(&mut self, Sampler { candidates, ratios, .. }: Sampler) {
        if ratios.is_empty() {
            return;
        }
        let then = (ratios.iter().sum::<f64>() / ratios.len() as f64 * candidates.unpacked as f64) as u64;
        *self.recompressed.get_or_insert_default() += Amount {
            stored: candidates.stored.saturating_sub(then),
            unpacked: 0,
            // A zip cannot shrink what zstd leaves.
            download: candidates.download.map(|download| download.saturating_sub(then)),
            stored_is_estimate: true,
            download_is_estimate: candidates.download.is_some(),
        };
    }

    pub fn finish(self) -> Savings {
        let drop = self.targets.into_iter().map(|((.., target), (saves, verdicts))| {
            let gpus = |is_jit| {
                verdicts
                    .iter()
                    .filter(move |&(_, &verdict)| (verdict == Verdict::Jit) == is_jit)
                    .map(|(sm, _)| format!("sm_{sm}"))
            };
            Drop { target, saves, then_jit: gpus(true).collect(), then_fails: gpus(false).collect() }
        });
        let recompress = self.recompressed.filter(|saves| saves.stored > 0).map(|saves| {
            let release = Release::for_zstd();
            Recompression { saves, needs_driver: release.driver, needs_cuda: release.cuda }
        });
        Savings { drop: drop.collect(), recompress }
    }
}

impl Sampler {
    pub fn new(images: impl Iterator<Item = Amount>) -> Self {
        let mut candidates = Amount::default();
        images.for_each(|amount| candidates += amount);
        let count = (candidates.unpacked / SAMPLED_SHARE / ZSTD_SAMPLE as u64).clamp(*SAMPLES.start(), *SAMPLES.end());
        let stride = (candidates.unpacked / count).max(ZSTD_SAMPLE as u64 / 8);
        Self { candidates, stride, next: stride.min(candidates.unpacked) / 2, ratios: Vec::new() }
    }

    /// The samples that fall into the next image.
    pub fn positions(&mut self, size: u64) -> Vec<u64> {
        let mut positions = Vec::new();
        while self.next < size && positions.len() as u64 <= *SAMPLES.end() {
            positions.push(self.next);
            self.next = self.next.saturating_add(self.stride);
        }
        self.next = self.next.saturating_sub(size);
        positions
    }
}
