//! Which images of a module a GPU loads, by the rules in NVIDIA's programming guide and nvcc's manual.

use std::collections::BTreeSet;

use cudump_binary::{Compression, EntryKind, Target, Variant};
use serde::Serialize;

use super::driver::{Driver, Support};
use super::gpu::Gpu;
use super::release::Release;
use crate::inputs::{Image, Module, Part};
use crate::version::Version;

/// The first architecture whose cubins have Mercury sections.
pub const FIRST_WITH_MERCURY: u32 = 100;

/// From good to bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The GPU has machine code that it can load.
    Native,
    /// The driver compiles PTX, or links, when it loads the module.
    Jit,
    /// There is evidence for neither yes nor no.
    Unknown,
    /// Something will not load, or will trap.
    Fails,
}

/// Why a module fails, or why that cannot be told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    NoImage,
    /// There is PTX or machine code to link from for some of its source files only.
    NoImageToLink,
    /// Machine code of a lower minor version, where one side is a Tegra.
    Tegra,
    /// Machine code of a lower minor version that was edited, or written by hand.
    WithoutMercury,
    LtoIr,
    /// Tile IR, or a kind of entry that cudump does not know.
    OtherKind,
    Damage,
    /// The relocatable code that it was linked from is in other files.
    SourcesElsewhere,
    DriverBeforeGpu,
    DriverAfterGpu,
    DriverBeforePtx(Version),
    /// The oldest release whose driver would do.
    DriverBeforeToolkit(Version),
    DriverBeforeZstd,
}

impl Obstacle {
    /// The oldest release whose driver would remove it. That driver may not exist for the GPU: see [`Gpu::has_driver`].
    pub fn release_needed(self, gpu: &Gpu) -> Option<&'static Release> {
        match self {
            Self::DriverBeforeGpu => Release::at_least(gpu.since),
            Self::DriverBeforePtx(ptx) => Release::for_ptx(ptx),
            Self::DriverBeforeToolkit(cuda) => Release::at_least(cuda),
            Self::DriverBeforeZstd => Some(Release::for_zstd()),
            _ => None,
        }
    }
}

pub struct Load<'a> {
    pub verdict: Verdict,
    /// What the driver takes, or may take where the verdict is unknown. With an obstacle that makes it fail, there are none.
    pub images: Vec<Image<'a>>,
    /// For the verdicts `Unknown` and `Fails`.
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Yes,
    /// It would fit, but one side is a Tegra, or it has no Mercury sections.
    NotPromised,
    No,
}

impl Gpu {
    /// Whether its drivers go on until this release, or an upgrade package does.
    pub fn has_driver(&self, release: &Release) -> bool {
        Driver::upgrade_for(self).or(Driver::last_for(self)).is_none_or(|last| last.release.cuda >= release.cuda)
    }

    #[doc(hidden)]
    pub fn runs_cubin(&self, target: Target) -> Fit {
        if self.formerly == Some(target.number) {
            return Fit::NotPromised;
        }
        if target.variant != Variant::Plain || target.number == self.sm {
            return if self.compiles_ptx(target) { Fit::Yes } else { Fit::No };
        }
        match target.number / 10 == self.sm / 10 && target.number < self.sm {
            true if self.tegra || Self::with_sm(target.number).is_some_and(|other| other.tegra) => Fit::NotPromised,
            true => Fit::Yes,
            false => Fit::No,
        }
    }

    /// nvlink says of a cubin without Mercury sections that only its own chip runs it.
    pub(crate) fn runs_image(&self, cubin: &Image<'_>) -> Fit {
        let is_for_sibling = cubin.target.number >= FIRST_WITH_MERCURY && cubin.target.number != self.sm;
        match self.runs_cubin(cubin.target) {
            Fit::Yes if is_for_sibling && cubin.lacks_mercury() => Fit::NotPromised,
            fit => fit,
        }
    }

    /// Why a cubin is not promised to run.
    fn doubt(&self, cubin: &Image<'_>) -> Obstacle {
        if self.runs_cubin(cubin.target) == Fit::Yes { Obstacle::WithoutMercury } else { Obstacle::Tegra }
    }

    #[doc(hidden)]
    pub fn compiles_ptx(&self, target: Target) -> bool {
        target.number == self.sm
            || self.formerly == Some(target.number)
            || match target.variant {
                Variant::Plain => target.number < self.sm,
                Variant::Family => Self::with_sm(target.number).is_some_and(|first| first.family.contains(&self.sm)),
                _ => false,
            }
    }
}

/// What `gpu` loads of `module`. Without a driver it has the newest that exists for it, and only headers are read,
/// except for a Tegra whose drivers ended before its toolkits did.
///
/// A module without code cannot fail, whatever the verdict: see [`Module::contents`].
pub fn load<'a>(module: &Module<'a>, gpu: &Gpu, driver: Option<&Driver>) -> Load<'a> {
    let without_empty_links = module.without_empty_links();
    let module = without_empty_links.as_ref().unwrap_or(module);
    if let Some(driver) = driver {
        return load_with(module, gpu, driver);
    }
    let Some(last) = Driver::last_for(gpu) else { return choose(module, gpu, None) };
    let plain = load_with(module, gpu, &last);
    let upgrade = Driver::upgrade_for(gpu).filter(|_| plain.verdict == Verdict::Fails);
    match upgrade.map(|upgrade| load_with(module, gpu, &upgrade)) {
        // Few machines have the upgrade package, so it is no ground for a yes.
        Some(upgraded) if upgraded.verdict <= Verdict::Jit => {
            Load { verdict: Verdict::Unknown, images: upgraded.images, ..plain }
        }
        Some(upgraded) => upgraded,
        None => plain,
    }
}

fn load_with<'a>(module: &Module<'a>, gpu: &Gpu, driver: &Driver) -> Load<'a> {
    let load = choose(module, gpu, Some(driver));
    // No driver helps a module that has nothing for the GPU.
    if matches!(load.obstacle, Some(Obstacle::NoImage | Obstacle::NoImageToLink)) {
        return load;
    }
    if driver.release.cuda < gpu.since {
        return Load::blocked_by(driver, Obstacle::DriverBeforeGpu, load.images);
    }
    if driver.has_dropped(gpu) {
        return Load::without(Verdict::Fails, Obstacle::DriverAfterGpu);
    }
    // The toolkit's version is not in the headers.
    if gpu.last_toolkit().is_some_and(|last| driver.runs_code_from(last) == Support::Yes) {
        return load;
    }
    let toolkit = module.contents().ok().and_then(|contents| contents.toolkit);
    match toolkit.map(|toolkit| driver.runs_code_from(toolkit)) {
        Some(Support::Needs(cuda)) => Load::blocked_by(driver, Obstacle::DriverBeforeToolkit(cuda), load.images),
        Some(Support::MayNeed(cuda)) if load.verdict <= Verdict::Jit => {
            Load { images: load.images, ..Load::without(Verdict::Unknown, Obstacle::DriverBeforeToolkit(cuda)) }
        }
        _ => load,
    }
}

/// All that `gpu` may load of `module`, whichever driver it has: an older one falls back on older PTX.
/// An image may be listed more than once.
pub fn loaded_by_any_driver<'a>(module: &Module<'a>, gpu: &Gpu) -> Vec<Image<'a>> {
    let images: Vec<_> = module.parts().flat_map(|part| part.images()).collect();
    let mut loaded = choose(module, gpu, None).images;
    loaded.extend(oldest_drivers(&images, gpu).flat_map(|driver| choose(module, gpu, Some(&driver)).images));
    loaded
}

/// What `gpu` takes of one part, whatever becomes of the others. The images are those of any driver.
pub fn load_alone<'a>(part: &Part<'a>, gpu: &Gpu) -> Load<'a> {
    let mut load = of_part(part, gpu, None, true);
    for driver in oldest_drivers(&part.images(), gpu) {
        let mut more = of_part(part, gpu, Some(&driver), true).images;
        more.retain(|image| !load.images.iter().any(|known| (known.kind, known.target) == (image.kind, image.target)));
        load.images.extend(more);
    }
    load
}

/// For each image, the oldest driver that reads it and runs `gpu`. The choice among them changes only with these.
fn oldest_drivers(images: &[Image<'_>], gpu: &Gpu) -> impl Iterator<Item = Driver> + use<> {
    let oldest = |image: &Image<'_>| {
        let for_ptx = image.ptx_version().and_then(Release::for_ptx);
        let for_zstd = (image.compression() == Compression::Zstd).then(Release::for_zstd);
        for_ptx.into_iter().chain(for_zstd).map(|release| release.cuda).fold(gpu.since, Version::max)
    };
    BTreeSet::from_iter(images.iter().map(oldest)).into_iter().filter_map(Release::at_least).map(Driver::of)
}

/// What link-time optimisation for `gpu` starts from.
pub fn lto_ir<'a>(part: &Part<'a>, gpu: &Gpu) -> Vec<Image<'a>> {
    best(&part.images(), |image| image.kind == EntryKind::LTO_IR && gpu.compiles_ptx(image.target))
}

fn choose<'a>(module: &Module<'a>, gpu: &Gpu, driver: Option<&Driver>) -> Load<'a> {
    let each = |parts: &[Part<'a>], takes_lto| {
        parts.iter().map(|part| of_part(part, gpu, driver, takes_lto)).reduce(Load::together_with)
    };
    let Some(linked) = each(&module.linked, true) else {
        return each(&module.relocatable, true).unwrap_or(Load::without(Verdict::Fails, Obstacle::NoImage));
    };
    if linked.verdict <= Verdict::Jit {
        return linked;
    }
    // The driver links again from the relocatable code, but not from LTO-IR.
    let relinked = match each(&module.relocatable, false) {
        Some(load) if load.verdict == Verdict::Fails => load,
        load if module.is_incomplete => {
            let images = load.map(|load| load.images).unwrap_or_default();
            Load { images, ..Load::without(Verdict::Unknown, Obstacle::SourcesElsewhere) }
        }
        Some(load) => Load { verdict: load.verdict.max(Verdict::Jit), ..load },
        None => return linked,
    };
    match relinked.obstacle {
        _ if relinked.verdict != Verdict::Fails => {
            Load { images: [linked.images, relinked.images].concat(), ..relinked }
        }
        Some(Obstacle::NoImage) if linked.obstacle == Some(Obstacle::NoImage) => {
            let serves = |part| of_part(part, gpu, driver, false).verdict <= Verdict::Jit;
            let obstacle =
                if module.relocatable.iter().any(serves) { Obstacle::NoImageToLink } else { Obstacle::NoImage };
            Load::without(Verdict::Fails, obstacle)
        }
        _ if linked.obstacle == Some(Obstacle::NoImage) => relinked,
        _ => linked,
    }
}

fn of_part<'a>(part: &Part<'a>, gpu: &Gpu, driver: Option<&Driver>, takes_lto: bool) -> Load<'a> {
    let images = part.images();
    let cubins = |fit| best(&images, |image| image.kind.is_cubin() && gpu.runs_image(image) == fit);
    let checked = |verdict, images: Vec<Image<'a>>| match driver
        .and_then(|driver| Some((driver, images.iter().find_map(|image| image_obstacle(image, driver))?)))
    {
        Some((driver, obstacle)) => Load::blocked_by(driver, obstacle, images),
        None => Load { verdict, images, obstacle: None },
    };
    let native = cubins(Fit::Yes);
    if !native.is_empty() {
        return checked(Verdict::Native, native);
    }
    let unpromised = cubins(Fit::NotPromised);
    let fits = |image: &Image<'_>| image.kind.is_ptx() && gpu.compiles_ptx(image.target);
    let mut ptx =
        best(&images, |image| fits(image) && driver.is_none_or(|driver| image_obstacle(image, driver).is_none()));
    if ptx.is_empty() && unpromised.is_empty() {
        ptx = best(&images, fits);
    }
    if !ptx.is_empty() {
        return checked(Verdict::Jit, [ptx, unpromised].concat());
    }
    if let Some(doubt) = unpromised.first().map(|cubin| gpu.doubt(cubin)) {
        return Load { images: unpromised, ..Load::without(Verdict::Unknown, doubt) };
    }
    let is_plain = |image: &Image<'_>| image.kind.is_readable_code();
    let is_lto = |image: &Image<'_>| image.kind == EntryKind::LTO_IR;
    let is_other = |image: &Image<'_>| image.kind.has_target() && !is_plain(image) && !is_lto(image);
    let is_lto_alone = !images.iter().any(is_plain);
    let lto = best(&images, |image| takes_lto && is_lto(image) && gpu.compiles_ptx(image.target));
    match () {
        () if part.is_damaged => Load::without(Verdict::Unknown, Obstacle::Damage),
        () if images.iter().any(is_other) => Load::without(Verdict::Unknown, Obstacle::OtherKind),
        () if !lto.is_empty() || (takes_lto && is_lto_alone && images.iter().any(is_lto)) => {
            Load { images: lto, ..Load::without(Verdict::Unknown, Obstacle::LtoIr) }
        }
        () => Load::without(Verdict::Fails, Obstacle::NoImage),
    }
}

/// Of the images that fit, those of the newest and most specific target.
fn best<'a>(images: &[Image<'a>], fits: impl Fn(&Image<'a>) -> bool) -> Vec<Image<'a>> {
    let rank = |Target { number, variant }| (number, variant == Variant::Specific, variant == Variant::Family);
    let fitting = || images.iter().filter(|image| fits(image));
    let top = fitting().map(|image| rank(image.target)).max();
    fitting().filter(|image| Some(rank(image.target)) == top).cloned().collect()
}

fn image_obstacle(image: &Image<'_>, driver: &Driver) -> Option<Obstacle> {
    let lacks_zstd = image.compression() == Compression::Zstd && driver.release.cuda < Release::for_zstd().cuda;
    let ptx = image.ptx_version().filter(|&version| version > driver.release.ptx);
    ptx.map(Obstacle::DriverBeforePtx).or(lacks_zstd.then_some(Obstacle::DriverBeforeZstd))
}

impl<'a> Load<'a> {
    /// Where JIT compilation is ruled out, a cubin that is not promised to run still may.
    pub fn without_jit(self, gpu: &Gpu) -> Self {
        let is_unpromised = |image: &Image<'_>| image.kind.is_cubin() && gpu.runs_image(image) == Fit::NotPromised;
        match self.verdict {
            Verdict::Jit if self.images.iter().any(is_unpromised) => {
                let images: Vec<_> = self.images.into_iter().filter(is_unpromised).collect();
                Self { verdict: Verdict::Unknown, obstacle: Some(gpu.doubt(&images[0])), images }
            }
            Verdict::Jit => Self { verdict: Verdict::Fails, ..self },
            _ => self,
        }
    }

    fn without(verdict: Verdict, obstacle: Obstacle) -> Self {
        Self { verdict, images: Vec::new(), obstacle: Some(obstacle) }
    }

    fn blocked_by(driver: &Driver, obstacle: Obstacle, images: Vec<Image<'a>>) -> Self {
        match driver.may_be_newer {
            true => Self { images, ..Self::without(Verdict::Unknown, obstacle) },
            false => Self::without(Verdict::Fails, obstacle),
        }
    }

    /// Where both must load.
    fn together_with(self, other: Self) -> Self {
        let (mut worse, better) = if other.verdict > self.verdict { (other, self) } else { (self, other) };
        if worse.verdict != Verdict::Fails {
            worse.images.extend(better.images);
        }
        worse
    }
}
