//! Build settings that give the failing modules code for the GPUs, and that one toolkit and PyTorch accept.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use cudump_binary::{Target, Variant};

use super::answer::Fix;
use crate::gpus::{Driver, Gpu};
use crate::inputs::Module;
use crate::version::Version;
use crate::wording::list;

const FIRST_WITH_SPECIFIC: u32 = 90;
const FIRST_TOOLKIT_WITH_SPECIFIC: Version = Version(12, 0);
const ANY_LATER: Version = Version(u32::MAX, 0);
/// PyTorch refuses a list with anything before this, or with one of these.
const FIRST_IN_PYTORCH: u32 = 35;
const NOT_IN_PYTORCH: [u32; 3] = [88, 101, 107];

/// How a failing module was built.
pub struct Built {
    pub cubins: Vec<Target>,
    pub ptx: Vec<Target>,
    pub toolkit: Option<Version>,
    /// What to build for the GPU.
    pub variant: Variant,
    /// Whether its source leaves code out for some targets, so that options alone may not do.
    pub has_guards: bool,
}

#[derive(Default)]
pub struct Rebuild {
    variants: BTreeMap<u32, Variant>,
    guarded: BTreeSet<u32>,
    cubins: BTreeSet<Target>,
    ptx: BTreeSet<Target>,
    toolkit: Option<Version>,
}

impl Built {
    pub fn of(module: &Module<'_>, gpu: &Gpu) -> Self {
        let images: Vec<_> = module.images(true).collect();
        let cubins: Vec<_> = images.iter().filter(|image| image.kind.is_cubin()).map(|image| image.target).collect();
        let ptx: Vec<_> = images.iter().filter(|image| image.kind.is_ptx()).map(|image| image.target).collect();
        // Code that was never built for a plain target most likely needs the instructions of a special one.
        let is_special = cubins.iter().chain(&ptx).all(|target| target.variant != Variant::Plain) && !images.is_empty();
        let variant = if is_special && gpu.sm >= FIRST_WITH_SPECIFIC { Variant::Specific } else { Variant::Plain };
        let toolkit = module.contents().ok().and_then(|contents| contents.toolkit);
        Self { cubins, ptx, toolkit, variant, has_guards: is_special }
    }

    /// Whether it has the very target that would be advised.
    pub fn is_for(&self, gpu: &Gpu) -> bool {
        self.cubins.contains(&Target { number: gpu.sm, variant: self.variant })
    }
}

impl Rebuild {
    pub fn add(&mut self, built: Built, gpu: &Gpu) {
        self.cubins.extend(built.cubins);
        self.ptx.extend(built.ptx);
        self.toolkit = self.toolkit.max(built.toolkit);
        self.guarded.extend(built.has_guards.then_some(gpu.sm));
        let variant = self.variants.entry(gpu.sm).or_insert(Variant::Plain);
        if built.variant == Variant::Specific && gpu.sm >= FIRST_WITH_SPECIFIC {
            *variant = Variant::Specific;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.variants.is_empty()
    }

    pub fn fix(self, driver: Option<&Driver>) -> Option<Fix> {
        let all_wanted: Vec<_> = self.variants.iter().map(|(&number, &variant)| Target { number, variant }).collect();
        let usable = |target| usable_toolkits(target, driver);
        // Where no toolkit builds for all, the newest GPUs come first.
        let oldest = all_wanted.iter().map(|&target| *usable(target).start()).max()?;
        let (wanted, too_old): (Vec<_>, Vec<_>) =
            all_wanted.iter().partition(|&&target| usable(target).contains(&oldest));
        let newest = wanted.iter().map(|&target| *usable(target).end()).min()?;
        let toolkit = self.toolkit.unwrap_or(oldest).clamp(oldest, newest);

        let mut notes = Vec::new();
        if self.toolkit.is_some_and(|built| built != toolkit) {
            let (limit, direction) = if toolkit == oldest { (oldest, "later") } else { (newest, "earlier") };
            let gpus = wanted.iter().filter(|&&target| !usable(target).contains(&self.toolkit.unwrap_or(toolkit)));
            let is_for_driver = direction == "earlier" && gpus.clone().any(|&target| *toolkits(target).end() > limit);
            let why = if is_for_driver { ", or its driver will not run the code" } else { "" };
            notes.push(format!("building for {} takes CUDA {limit} or {direction}{why}", list(gpus)));
        }
        for target in too_old {
            let (last, option) = (*usable(target).end(), gencode(target));
            notes.push(format!("{target} needs a build of its own, with CUDA {last} or earlier and {option}"));
        }
        for target in wanted.iter().filter(|target| self.guarded.contains(&target.number)) {
            notes.push(format!("the source may also need code for {target}: see its tests of __CUDA_ARCH__"));
        }

        let can_build = |target: &Target| toolkits(*target).contains(&toolkit) && is_in_pytorch(*target);
        let spelled = |targets: &BTreeSet<Target>| -> BTreeSet<Target> {
            targets.iter().flat_map(|&target| without_family(target)).filter(can_build).collect()
        };
        let ptx = spelled(&self.ptx);
        let all = spelled(&self.cubins).into_iter().chain(ptx.clone()).chain(wanted.clone()).collect::<BTreeSet<_>>();
        let torch = all.iter().filter(|_| wanted.iter().all(can_build)).map(|target| {
            let with_ptx = if ptx.contains(target) { "+PTX" } else { "" };
            format!("{}{}{with_ptx}", Version(target.number / 10, target.number % 10), target.variant.suffix())
        });
        let torch_cuda_arch_list = torch.collect::<Vec<_>>().join(";");
        Some(Fix { gencode: wanted.into_iter().map(gencode).collect(), torch_cuda_arch_list, toolkit, notes })
    }
}

fn gencode(target: Target) -> String {
    // sm_21 has no virtual architecture of its own.
    let number = if target.number == 21 { 20 } else { target.number };
    format!("-gencode arch=compute_{number}{},code={target}", target.variant.suffix())
}

/// The releases that build for a target.
fn toolkits(target: Target) -> RangeInclusive<Version> {
    let Some(gpu) = Gpu::with_sm(target.number) else { return ANY_LATER..=ANY_LATER };
    let first = if target.variant == Variant::Plain { gpu.since } else { gpu.since.max(FIRST_TOOLKIT_WITH_SPECIFIC) };
    first..=gpu.until.unwrap_or(ANY_LATER)
}

/// Of those, the ones whose code the GPU's driver runs. A driver that is too old for all has advice of its own.
fn usable_toolkits(target: Target, given: Option<&Driver>) -> RangeInclusive<Version> {
    let (first, last) = toolkits(target).into_inner();
    let drivers = Gpu::with_sm(target.number).and_then(Driver::last_for).into_iter().chain(given.copied());
    let limits = drivers.map(|driver| driver.newest_toolkit()).filter(|&limit| limit >= first);
    first..=limits.fold(last, Version::min)
}

fn is_in_pytorch(target: Target) -> bool {
    target.number >= FIRST_IN_PYTORCH && !NOT_IN_PYTORCH.contains(&target.number)
}

/// PyTorch knows no `f` targets, so one stands for the `a` targets of its family.
fn without_family(target: Target) -> Vec<Target> {
    if target.variant != Variant::Family {
        return vec![target];
    }
    let members = Gpu::all().iter().filter(|gpu| gpu.formerly != Some(target.number) && gpu.compiles_ptx(target));
    members.map(|gpu| Target { number: gpu.sm, variant: Variant::Specific }).collect()
}
