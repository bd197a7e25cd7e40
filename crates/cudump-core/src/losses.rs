//! What a GPU loses when some images are left out. `prune` reports it, and `size` predicts it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cudump_binary::Fault;
use serde::Serialize;

use crate::code_name::CodeName;
use crate::fit::{Fitting, Gap};
use crate::gpus::{self, Gpu, Verdict};
use crate::inputs::{Image, Module, Place};
use crate::vendors::VendorLibrary;

/// Only modules and loose files that lose something are counted.
#[derive(Debug, Serialize, Clone, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Loss {
    /// The worst verdict that one of them had.
    pub before: Verdict,
    /// The worst verdict that one of them has now.
    pub after: Verdict,
    /// How many modules, or sets of loose files, now need JIT compilation.
    pub jit_modules: usize,
    /// How many no longer load, or are no longer known to.
    pub failing_modules: usize,
    /// The kernels in those.
    pub failing_kernels: usize,
    /// The mangled names of the kernels that were real, and now only return, print or trap.
    pub stubs: BTreeSet<String>,
    /// How many modules of NVIDIA's libraries load other code than before. They are not decoded to look for stubs.
    pub unchecked_modules: usize,
}

/// By compute capability.
#[derive(Default)]
pub struct Losses(pub BTreeMap<u32, Loss>);

/// Reads each image of a module once, however many GPUs and choices are asked about.
pub struct ModuleLosses<'m, 'a> {
    module: &'m Module<'a>,
    fitting: Fitting<'m, 'a>,
    /// Such code is never decoded.
    is_nvidias: bool,
}

/// A cubin or PTX text in a file of its own.
pub struct LooseFile {
    pub place: Place,
    pub code: CodeName,
    pub target_name: String,
    pub has_contents: bool,
    kernels: Vec<String>,
    /// For the GPUs that can load it, or may.
    verdicts: BTreeMap<u32, Verdict>,
}

impl Loss {
    fn between(before: Verdict, after: Verdict) -> Self {
        Self {
            before,
            after,
            jit_modules: 0,
            failing_modules: 0,
            failing_kernels: 0,
            stubs: BTreeSet::new(),
            unchecked_modules: 0,
        }
    }

    fn of_failure(before: Verdict, after: Verdict, kernels: usize) -> Self {
        Self { failing_modules: 1, failing_kernels: kernels, ..Self::between(before, after) }
    }
}

impl Losses {
    pub fn add(&mut self, sm: u32, loss: Loss) {
        let sum = self.0.entry(sm).or_insert_with(|| Loss::between(loss.before, loss.after));
        (sum.before, sum.after) = (sum.before.max(loss.before), sum.after.max(loss.after));
        sum.jit_modules += loss.jit_modules;
        sum.failing_modules += loss.failing_modules;
        sum.failing_kernels += loss.failing_kernels;
        sum.stubs.extend(loss.stubs);
        sum.unchecked_modules += loss.unchecked_modules;
    }

    pub fn add_all(&mut self, other: Self) {
        other.0.into_iter().for_each(|(sm, loss)| self.add(sm, loss));
    }

    /// A program picks from a set, so each kernel needs only one file that fits.
    pub fn of_set(set: &[&LooseFile], stays: impl Fn(&LooseFile) -> bool) -> Self {
        let (kept, removed): (Vec<_>, Vec<_>) = set.iter().copied().partition(|file| stays(file));
        let mut losses = Self::default();
        for gpu in Gpu::all().iter().filter(|gpu| removed.iter().any(|file| file.fits(gpu))) {
            let left = best_verdicts(&kept, gpu);
            let mut loss = Loss::between(Verdict::Native, Verdict::Native);
            for (kernel, before) in best_verdicts(&removed, gpu) {
                let after = left.get(&kernel).copied().unwrap_or(Verdict::Fails);
                if after > before {
                    (loss.before, loss.after) = (loss.before.max(before), loss.after.max(after));
                    loss.failing_kernels += usize::from(after > Verdict::Jit && kernel.is_some());
                }
            }
            match loss.after {
                Verdict::Native => {}
                Verdict::Jit => losses.add(gpu.sm, Loss { jit_modules: 1, ..loss }),
                Verdict::Unknown | Verdict::Fails => losses.add(gpu.sm, Loss { failing_modules: 1, ..loss }),
            }
        }
        losses
    }
}

/// By kernel. `None` stands for the files that have only device functions or variables.
fn best_verdicts<'f>(files: &[&'f LooseFile], gpu: &Gpu) -> HashMap<Option<&'f str>, Verdict> {
    let mut best = HashMap::<_, Verdict>::new();
    for file in files.iter().filter(|file| file.has_contents) {
        let Some(&verdict) = file.verdicts.get(&gpu.sm) else { continue };
        let kernels = file.kernels.iter().map(|name| Some(name.as_str()));
        for kernel in kernels.chain(file.kernels.is_empty().then_some(None)) {
            best.entry(kernel).and_modify(|best| *best = verdict.min(*best)).or_insert(verdict);
        }
    }
    best
}

impl<'m, 'a> ModuleLosses<'m, 'a> {
    pub fn new(module: &'m Module<'a>, vendor: Option<&VendorLibrary>) -> Self {
        Self { module, fitting: Fitting::new(module), is_nvidias: vendor.is_some() }
    }

    pub fn into_damage(self) -> Vec<Fault> {
        self.fitting.damage
    }

    /// The kernels that would fail, and on which GPUs, where only the images that go would show it.
    pub fn hidden_without(&mut self, stays: impl Fn(&Image<'a>) -> bool) -> BTreeMap<String, BTreeSet<u32>> {
        let rest = self.module.with_only(stays);
        let (mut fitting_rest, mut hidden) = (Fitting::new(&rest), BTreeMap::<_, BTreeSet<_>>::new());
        for gpu in Gpu::all().iter().filter(|_| !self.is_nvidias) {
            let load = fitting_rest.load(gpu, None);
            let mut gaps = self.fitting.gaps(&load, gpu, true);
            gaps.retain(|gap| !matches!(gap, Gap::Pruned(_)));
            let mut failing: BTreeSet<_> = gaps.iter().flat_map(Gap::kernels).collect();
            if !failing.is_empty() {
                let shown = fitting_rest.gaps(&load, gpu, true);
                shown.iter().flat_map(Gap::kernels).for_each(|kernel| _ = failing.remove(&kernel));
            }
            failing.into_iter().for_each(|kernel| _ = hidden.entry(kernel).or_default().insert(gpu.sm));
        }
        hidden
    }

    pub fn with_only(&mut self, stays: impl Fn(&Image<'a>) -> bool) -> Losses {
        // Each holds its images, so that a group is not unpacked again for each GPU.
        let (whole, rest) = (self.fitting.loadable().with_only(|_| true), self.fitting.loadable().with_only(&stays));
        let mut losses = Losses::default();
        for gpu in Gpu::all() {
            let before = gpus::load(&whole, gpu, None);
            if !before.images.iter().all(&stays) {
                let loss = self.between(&before, &gpus::load(&rest, gpu, None));
                loss.into_iter().for_each(|loss| losses.add(gpu.sm, loss));
            }
        }
        losses
    }

    fn between(&mut self, before: &gpus::Load<'a>, after: &gpus::Load<'a>) -> Option<Loss> {
        if after.verdict > before.verdict.max(Verdict::Jit) {
            let kernels = match self.module.contents() {
                Ok(contents) if contents.is_nothing() => return None,
                Ok(contents) => contents.kernels.len(),
                Err(_) => 0,
            };
            return Some(Loss::of_failure(before.verdict, after.verdict, kernels));
        }
        let was_loaded = |image: &Image<'a>| before.images.iter().any(|loaded| loaded.identity() == image.identity());
        let stubs = (!self.is_nvidias).then(|| self.fitting.stubs_among(&after.images, was_loaded));
        let mut loss = match self.missing_kernels(&before.images, &after.images) {
            0 => Loss::between(before.verdict, after.verdict),
            missing => Loss::of_failure(before.verdict, Verdict::Fails, missing),
        };
        let is_something = || !self.module.contents().is_ok_and(|contents| contents.is_nothing());
        let is_unchecked = stubs.is_none() && !after.images.iter().all(was_loaded) && is_something();
        loss.unchecked_modules = usize::from(is_unchecked);
        loss.stubs = stubs.into_iter().flatten().map(|stub| stub.mangled).collect();
        loss.jit_modules = usize::from(loss.after == Verdict::Jit && before.verdict < Verdict::Jit && is_something());
        (loss != Loss::between(loss.before, loss.after)).then_some(loss)
    }

    /// Of an image without kernels, all the others count, whatever the host shows.
    fn missing_kernels(&mut self, before: &[Image<'a>], after: &[Image<'a>]) -> usize {
        let is_readable = |image: &Image<'a>| image.kind.is_readable_code();
        if after.is_empty() || !after.iter().all(is_readable) {
            return 0;
        }
        match self.fitting.kernels_in(after).is_empty() {
            true => self.fitting.kernels_in(before).len(),
            false if self.is_nvidias => 0,
            false => self.fitting.missing(before, after).len(),
        }
    }
}

impl LooseFile {
    /// For the module of a file that [`is_loose`](crate::inputs::is_loose).
    pub fn of(place: &Place, module: &Module<'_>) -> Option<Self> {
        let (image, contents) = (module.images(true).next()?, module.contents().ok()?);
        let verdicts = Gpu::all().iter().map(|gpu| (gpu.sm, gpus::load(module, gpu, None).verdict));
        Some(Self {
            place: place.clone(),
            code: image.code_name(),
            target_name: image.target_name(),
            has_contents: !contents.is_nothing(),
            kernels: contents.kernels.clone(),
            verdicts: verdicts.filter(|&(_, verdict)| verdict != Verdict::Fails).collect(),
        })
    }

    pub fn has_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub fn fits(&self, gpu: &Gpu) -> bool {
        self.verdicts.contains_key(&gpu.sm)
    }
}
