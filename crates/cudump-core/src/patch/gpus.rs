//! Tells for each GPU whether it loads the edit.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::{GpuAccount, Runs};
use crate::gpus::{self, FIRST_WITH_MERCURY, Fit, Gpu, Verdict};
use crate::inputs::{Image, Module};

/// By compute capability.
#[derive(Default)]
pub struct Accounts(BTreeMap<u32, Account>);

#[derive(Default)]
struct Account {
    /// Of each patched module.
    runs: BTreeSet<Runs>,
    loads: BTreeSet<String>,
    other_copies: usize,
}

pub struct EditedImage<'a> {
    pub image: Image<'a>,
    pub has_mercury: bool,
}

pub fn that_may_load(module: &Module<'_>) -> Vec<u32> {
    Gpu::all().iter().filter(|gpu| gpus::load(module, gpu, None).verdict != Verdict::Fails).map(|gpu| gpu.sm).collect()
}

fn share_fatbin(image: &Image<'_>, other: &Image<'_>) -> bool {
    let (first, second) = (image.location, other.location);
    (first.member, first.section, first.fatbin) == (second.member, second.section, second.fatbin)
}

impl Accounts {
    pub fn add_patched(&mut self, module: &Module<'_>, edited: &[EditedImage<'_>]) {
        for gpu in Gpu::all() {
            let load = gpus::load(module, gpu, None);
            let is_loaded =
                |edited: &&EditedImage<'_>| load.images.iter().any(|image| image.identity() == edited.image.identity());
            let loaded: Vec<_> = edited.iter().filter(is_loaded).collect();
            // Another chip of the family may need the Mercury sections to run a cubin at all.
            let is_certain = |edited: &&EditedImage<'_>| {
                let target = edited.image.target;
                gpu.runs_cubin(target) == Fit::Yes
                    && (target.number == gpu.sm || target.number < FIRST_WITH_MERCURY || edited.has_mercury)
            };
            // With two cubins for one target in a fatbin, the driver's choice is not documented.
            let has_rival = |edited_image: &&EditedImage<'_>| {
                let is_unedited =
                    |image: &&Image<'_>| edited.iter().all(|other| other.image.identity() != image.identity());
                load.images.iter().filter(is_unedited).any(|image| share_fatbin(image, &edited_image.image))
            };
            let runs = match load.verdict {
                Verdict::Fails => Runs::Nothing,
                Verdict::Unknown if load.images.is_empty() || !loaded.is_empty() => Runs::Unknown,
                _ if !loaded.iter().all(is_certain) || loaded.iter().any(has_rival) => Runs::Unknown,
                _ if !loaded.is_empty() => Runs::Edit,
                _ if load.images.iter().any(|image| image.kind.is_ptx()) => Runs::Ptx,
                _ => Runs::OtherCode,
            };
            let account = self.0.entry(gpu.sm).or_default();
            account.runs.insert(runs);
            account.loads.extend(load.images.iter().map(Image::target_name));
        }
    }

    /// Takes the GPUs [`that_may_load`] it.
    pub fn add_other_copy(&mut self, gpus: &[u32]) {
        gpus.iter().for_each(|&sm| self.0.entry(sm).or_default().other_copies += 1);
    }

    pub fn finish(self) -> Vec<GpuAccount> {
        let finish = |(sm, Account { runs, loads, other_copies }): (u32, Account)| {
            // A module that does not load runs no old code either.
            let runs = match Vec::from_iter(runs.into_iter().filter(|&runs| runs != Runs::Nothing))[..] {
                [] => Runs::Nothing,
                [Runs::Edit, _, ..] => Runs::Partly,
                [first, ..] => first,
            };
            let account =
                GpuAccount { gpu: format!("sm_{sm}"), runs, loads: loads.into_iter().collect(), other_copies };
            (runs != Runs::Nothing || other_copies > 0).then_some(account)
        };
        self.0.into_iter().filter_map(finish).collect()
    }
}
