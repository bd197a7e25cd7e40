//! What would fix each failure: another driver, another package, or another build.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::{Advice, Fix};
use super::fix::{Built, Rebuild};
use crate::gpus::{Driver, Gpu, Load, Obstacle, Release, Verdict};
use crate::inputs::Module;
use crate::vendors::VendorLibrary;
use crate::version::Version;
use crate::wording::list;

/// What would fix one module.
pub enum Remedy {
    NewerDriver(&'static Release),
    OlderDriver,
    Unpruned,
    /// Device linking, for code that has not been through it.
    Link,
    Build(Built),
}

/// What kind of library a failing module is in.
pub struct Subject {
    pub vendor: Option<&'static VendorLibrary>,
    /// The Python package that it came in.
    pub package: Option<String>,
}

/// The remedies of all failing modules.
#[derive(Default)]
pub struct Wants {
    newer_driver: Option<&'static Release>,
    older_drivers: BTreeSet<String>,
    is_pruned: bool,
    needs_link: bool,
    /// The GPUs whose target was built, and still lacks kernels.
    guarded: BTreeSet<u32>,
    vendors: OtherReleases,
    packages: OtherReleases,
    rebuild: Rebuild,
}

/// Libraries or packages of which another release is needed, by name.
#[derive(Default)]
struct OtherReleases(BTreeMap<String, Needs>);

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Needs {
    gpus: BTreeSet<u32>,
    /// The range of toolkits, where the one that built it is outside.
    from: Option<Version>,
    until: Option<Version>,
}

impl Remedy {
    pub fn for_load(load: &Load<'_>, module: &Module<'_>, gpu: &Gpu) -> Vec<Self> {
        let build = || Self::Build(Built::of(module, gpu));
        let driver = load.obstacle.and_then(|obstacle| obstacle.release_needed(gpu));
        let driver = driver.filter(|release| gpu.has_driver(release)).map(Self::NewerDriver);
        match load.obstacle {
            _ if load.verdict <= Verdict::Jit => Vec::new(),
            None | Some(Obstacle::NoImage | Obstacle::NoImageToLink | Obstacle::Tegra | Obstacle::WithoutMercury) => {
                vec![build()]
            }
            Some(Obstacle::DriverBeforePtx(_)) => driver.into_iter().chain([build()]).collect(),
            Some(Obstacle::DriverBeforeToolkit(_) | Obstacle::DriverBeforeZstd) => vec![driver.unwrap_or_else(build)],
            Some(Obstacle::DriverBeforeGpu) => driver.into_iter().collect(),
            Some(Obstacle::DriverAfterGpu) => vec![Self::OlderDriver],
            Some(Obstacle::LtoIr | Obstacle::SourcesElsewhere) => vec![Self::Link],
            Some(Obstacle::OtherKind | Obstacle::Damage) => Vec::new(),
        }
    }
}

impl Wants {
    pub fn add(&mut self, remedy: Remedy, subject: &Subject, gpu: &'static Gpu) {
        match remedy {
            Remedy::NewerDriver(release) => self.need_driver(release),
            Remedy::OlderDriver => {
                let advice = |last| format!("for {gpu}, install {last} or an earlier one");
                self.older_drivers.extend(Driver::last_for(gpu).map(advice));
            }
            Remedy::Unpruned => self.is_pruned = true,
            Remedy::Link => self.needs_link |= subject.vendor.is_none(),
            Remedy::Build(built) if built.has_guards && built.is_for(gpu) => _ = self.guarded.insert(gpu.sm),
            Remedy::Build(built) => {
                if let Some(vendor) = subject.vendor {
                    return self.vendors.add(&vendor.name, gpu, built.toolkit);
                }
                if let Some(package) = &subject.package {
                    self.packages.add(package, gpu, built.toolkit);
                }
                self.rebuild.add(built, gpu);
            }
        }
    }

    fn need_driver(&mut self, release: &'static Release) {
        self.newer_driver = self.newer_driver.into_iter().chain([release]).max_by_key(|release| release.cuda);
    }

    pub fn finish(mut self, gpus: &[&'static Gpu], driver: Option<&Driver>) -> (Vec<Advice>, Option<Fix>) {
        // New code does not help while the driver is older than the GPU.
        let is_failing = !(self.vendors.0.is_empty() && self.rebuild.is_empty());
        let unknown_gpus =
            gpus.iter().filter(|gpu| is_failing && driver.is_some_and(|old| old.release.cuda < gpu.since));
        unknown_gpus.filter_map(|gpu| Release::at_least(gpu.since)).for_each(|release| self.need_driver(release));

        let mut advice = Vec::new();
        let mut add = |kind, message| advice.push(Advice { kind, message });
        if let Some(release) = self.newer_driver {
            add("driver", format!("install {release} or later"));
        }
        self.older_drivers.into_iter().for_each(|message| add("driver", message));
        if self.is_pruned {
            add("unpruned", "try the file from before pruning; `cudump prune --gpu` keeps what runs there".into());
        }
        for sm in self.guarded {
            let cause = format!("it is built for sm_{sm} already, so the source leaves these kernels out");
            add("source", format!("{cause}: see its tests of __CUDA_ARCH__, or pass --allow if they are not launched"));
        }
        if self.needs_link {
            add("link", "link the code for the device, and ask about the linked file".into());
        }
        self.packages.phrases().for_each(|phrase| add("other_package", format!("install a build of {phrase}")));
        self.vendors.phrases().for_each(|phrase| add("other_release", format!("install a release of {phrase}")));
        (advice, self.rebuild.fix(driver))
    }
}

impl OtherReleases {
    fn add(&mut self, name: &str, gpu: &Gpu, toolkit: Option<Version>) {
        let needs = self.0.entry(name.into()).or_default();
        needs.gpus.insert(gpu.sm);
        needs.from = needs.from.max(toolkit.filter(|&toolkit| toolkit < gpu.since).map(|_| gpu.since));
        needs.until = needs.until.into_iter().chain(gpu.until.filter(|&last| toolkit > Some(last))).min();
    }

    /// Such as `cuBLAS, cuDNN with code for sm_70 (CUDA 12.9 or earlier)`.
    fn phrases(self) -> impl Iterator<Item = String> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        self.0.into_iter().for_each(|(name, needs)| alike.entry(needs).or_default().push(name));
        alike.into_iter().map(|(needs, names)| {
            // A toolkit that is new enough for one GPU may be too new for another, and the other way round.
            let gpus = || needs.gpus.iter().filter_map(|&sm| Gpu::with_sm(sm));
            let until =
                needs.until.or(gpus().filter_map(|gpu| gpu.until).filter(|&last| Some(last) < needs.from).min());
            let from = needs
                .from
                .or(gpus().map(|gpu| gpu.since).filter(|&first| until.is_some_and(|last| last < first)).max());
            let toolkits = match (from, until) {
                (None, None) => String::new(),
                (Some(first), None) => format!(" (CUDA {first} or later)"),
                (None, Some(last)) => format!(" (CUDA {last} or earlier)"),
                (Some(first), Some(last)) => format!(" (one for CUDA {last} or earlier, and one for {first} or later)"),
            };
            format!("{} with code for {}{toolkits}", list(names), list(needs.gpus.iter().map(|sm| format!("sm_{sm}"))))
        })
    }
}
