//! Judges each module of a file for each GPU.

use std::sync::Arc;

use cudump_binary::{Fault, Variant};

use super::advice::Remedy;
use super::answer::{Finding, KernelName, StubBehavior, StubFinding};
use super::fix::Built;
use super::options::Options;
use super::reasons;
use crate::fit::{Fitting, Gap};
use crate::gpus::{Gpu, Load, Obstacle, Verdict};
use crate::inputs::{File, Image, MAX_EMPTY_SIZE, Module, Origin};
use crate::ordered;
use crate::progress::Progress;
use crate::vendors::{self, VendorLibrary};

/// What one module comes to on one GPU, before the others of its library are known.
pub enum Judgement {
    InData { fits: bool },
    WithoutCode,
    ForOtherGpus,
    Judged(Box<Judged>),
}

pub struct Judged {
    pub verdict: Verdict,
    pub role: Role,
    /// Whether the patterns excuse all that fails.
    pub is_allowed: bool,
    /// Whether some of its kernels run, although others fail.
    pub runs_in_part: bool,
    /// Whether it is a file of its own with only variables or device functions.
    pub lacks_kernels: bool,
    /// Those that fail or may fail, mangled, without the allowed ones.
    pub kernels: Arc<[String]>,
    /// Without its kernels, which take long to demangle.
    pub finding: Option<Finding>,
    pub remedies: Vec<Remedy>,
    pub stubs: Vec<StubFinding>,
}

/// When a module that does not run natively counts against its library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Always,
    /// Always, and it is not the module that the program might pick instead of one that fails.
    Emptied,
    /// Unless the program picks its modules by GPU, and has one that fits better.
    UnlessPicked,
    /// Only if no other module fits.
    LastResort,
}

/// Whether one of NVIDIA's libraries picks among its modules for a GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Picking {
    /// It is no library that does.
    None,
    /// It does, and has native code for this GPU.
    Served,
    Unserved,
    /// It is of a release that no longer supports the GPU, whatever old modules are left in it.
    Dropped,
}

struct Judge<'j, 'a> {
    file_name: &'j str,
    module: &'j Module<'a>,
    vendor: Option<&'j VendorLibrary>,
    options: &'j Options,
    fitting: Fitting<'j, 'a>,
    /// The module's kernels that no pattern excuses, once they are needed.
    unexcused: Option<Arc<[String]>>,
}

/// Why a module does not run natively.
struct Cause {
    verdict: Verdict,
    role: Role,
    reason: &'static str,
    message: String,
    /// `None` for all of the module's.
    kernels: Option<Vec<String>>,
    remedies: Vec<Remedy>,
}

/// For each GPU, the judgement of each module.
pub fn file(
    file: &File,
    modules: &[Module<'_>],
    vendor: Option<&VendorLibrary>,
    gpus: &[&'static Gpu],
    options: &Options,
    progress: &Progress,
    errors: &mut Vec<Fault>,
) -> Vec<Vec<Judgement>> {
    let file_name = &file.place.name();
    // Knowing this early saves unpacking the modules for other GPUs, which are most of cuBLAS.
    let picking = |gpu| match vendor.filter(|vendor| vendor.dispatches) {
        None => Picking::None,
        Some(_) if vendors::has_dropped(modules, gpu) => Picking::Dropped,
        Some(_) if has_native(modules, gpu) => Picking::Served,
        Some(_) => Picking::Unserved,
    };
    let pickings: Vec<_> = gpus.iter().copied().map(picking).collect();
    progress.expect(modules.iter().map(Module::least_size).sum());
    let judged = ordered::collect(modules, Module::least_size, |module| {
        let mut judge = Judge { file_name, module, vendor, options, fitting: Fitting::new(module), unexcused: None };
        let judgements: Vec<_> = gpus.iter().zip(&pickings).map(|(gpu, &picking)| judge.on(gpu, picking)).collect();
        progress.advance(module.least_size());
        (judgements, judge.fitting.damage)
    });
    let mut by_gpu: Vec<_> = gpus.iter().map(|_| Vec::with_capacity(modules.len())).collect();
    for (judgements, mut damage) in judged {
        damage.sort_by_key(Fault::to_string);
        damage.dedup();
        errors.extend(damage.into_iter().map(|error| file.place.locate(error)));
        by_gpu.iter_mut().zip(judgements).for_each(|(all, judgement)| all.push(judgement));
    }
    by_gpu
}

/// Whatever the driver: one that is too old does not make the other modules this GPU's.
fn has_native(modules: &[Module<'_>], gpu: &Gpu) -> bool {
    modules.iter().any(|module| {
        let mut fitting = Fitting::new(module);
        let load = fitting.load(gpu, None);
        load.verdict == Verdict::Native && fitting.gaps(&load, gpu, false).is_empty()
    })
}

impl<'a> Judge<'_, 'a> {
    fn on(&mut self, gpu: &'static Gpu, picking: Picking) -> Judgement {
        let Self { module, options, vendor, .. } = *self;
        let load = self.fitting.load(gpu, options.driver.as_ref());
        let load = if options.no_jit { load.without_jit(gpu) } else { load };
        // In cuFFT, LTO-IR is raw material for the code that it links as it runs.
        let is_picked =
            matches!(picking, Picking::Served | Picking::Unserved) && load.obstacle != Some(Obstacle::LtoIr);
        if module.origin == Origin::Data && !is_picked && !module.is_unplaced() {
            return Judgement::InData { fits: load.verdict <= Verdict::Jit };
        }
        let is_for_others =
            picking == Picking::Served && load.verdict != Verdict::Native && role(&load) != Role::Always;
        let mut is_emptied = false;
        if module.least_size() <= MAX_EMPTY_SIZE && !(is_for_others && module.origin == Origin::Data) {
            match module.contents() {
                Ok(contents) if contents.is_nothing() => return Judgement::WithoutCode,
                Ok(contents) => is_emptied = contents.is_emptied && module.images(true).next().is_none(),
                Err(error) => self.fitting.damage.push(error),
            }
        }
        // The note on an emptied module stands for the code that did not fit.
        let is_emptied = is_emptied && !module.was_not_for(gpu.sm);
        if is_for_others && !is_emptied {
            return Judgement::ForOtherGpus;
        }
        let gaps = self.fitting.gaps(&load, gpu, vendor.is_none());
        let mut cause = match self.of_gaps(gaps, &load, gpu) {
            _ if is_emptied => self.emptied(),
            Some(cause) => cause,
            None => self.of_load(&load, gpu),
        };
        if module.is_unplaced() && !is_picked && cause.verdict == Verdict::Fails {
            cause.verdict = Verdict::Unknown;
            cause.message += "; without section headers, the file does not show whether it loads this module";
        }
        let mut judged = self.judged(cause);
        if picking == Picking::Dropped && judged.role == Role::UnlessPicked {
            judged.role = Role::Always;
        }
        // With its failing kernels excused, the rest of the module runs as it loads.
        if judged.is_allowed && judged.runs_in_part {
            judged = self.judged(self.of_load(&load, gpu));
        }
        // The machine code of NVIDIA's libraries is never decoded.
        if options.deep && vendor.is_none() && load.verdict <= Verdict::Jit && !self.is_file_allowed() {
            judged.stubs = self.all_stubs(&load);
            judged.stubs.extend(self.later_kernels(&load, gpu));
        }
        Judgement::Judged(Box::new(judged))
    }

    fn emptied(&self) -> Cause {
        let picks = self.vendor.is_some_and(|vendor| vendor.dispatches);
        let (verdict, message) = match picks {
            true => (Verdict::Unknown, "pruning removed code that may have been for this GPU"),
            false => (Verdict::Fails, "pruning removed all the code of a module"),
        };
        let remedies = vec![Remedy::Unpruned];
        Cause { verdict, role: Role::Emptied, reason: "emptied", message: message.into(), kernels: None, remedies }
    }

    /// One cause for them all, which starts with a gap that is not excused.
    fn of_gaps(&self, mut gaps: Vec<Gap<'a>>, load: &Load<'a>, gpu: &Gpu) -> Option<Cause> {
        let counts = |gap: &Gap<'a>| gap.kernels().iter().any(|kernel| !is_excused(self.options, kernel));
        if gaps.iter().any(counts) {
            gaps.retain(counts);
        }
        gaps.into_iter().map(|gap| self.of_gap(gap, load, gpu)).reduce(|mut all, next| {
            all.message = format!("{}; {}", all.message, next.message);
            all.kernels.get_or_insert_default().extend(next.kernels.into_iter().flatten());
            all.remedies.extend(next.remedies);
            all
        })
    }

    fn of_gap(&self, gap: Gap<'a>, load: &Load<'a>, gpu: &Gpu) -> Cause {
        let loaded = reasons::names(load.images.iter().cloned()).join(", ");
        let cause = |reason, message, kernels, remedy| Cause {
            verdict: Verdict::Fails,
            role: Role::Always,
            reason,
            message,
            kernels,
            remedies: vec![remedy],
        };
        match gap {
            Gap::EmptyImage => {
                let remedy = Remedy::Build(Built { has_guards: true, ..Built::of(self.fitting.loadable(), gpu) });
                Cause {
                    role: Role::LastResort,
                    ..cause("empty_image", format!("the {loaded} code is empty"), None, remedy)
                }
            }
            Gap::Stubs(stubs) => {
                let real: Vec<_> = stubs.iter().flat_map(|stub| stub.real_in.iter().cloned()).collect();
                let is_specific = real.iter().all(|image| image.target.variant != Variant::Plain);
                let variant = if is_specific { Variant::Specific } else { Variant::Plain };
                let message =
                    format!("stubs in {loaded}, real only in {}", reasons::names(real.into_iter()).join(", "));
                let remedy =
                    Remedy::Build(Built { variant, has_guards: true, ..Built::of(self.fitting.loadable(), gpu) });
                cause("stub", message, Some(stubs.into_iter().map(|stub| stub.mangled).collect()), remedy)
            }
            Gap::NotLinked { kernels, .. } => {
                let message = format!("source files without {loaded} code were left out of the link");
                cause("not_linked", message, Some(kernels), Remedy::Build(Built::of(self.fitting.loadable(), gpu)))
            }
            Gap::Missing(kernels) => {
                let remedy = Remedy::Build(Built { has_guards: true, ..Built::of(self.fitting.loadable(), gpu) });
                cause(
                    "missing_kernel",
                    format!("registered by the host, but not in the {loaded} code"),
                    Some(kernels),
                    remedy,
                )
            }
            Gap::Pruned(kernels) => {
                let message = format!("stubs or missing in {loaded}, and real only in code that was pruned");
                cause("pruned_kernel", message, Some(kernels), Remedy::Unpruned)
            }
        }
    }

    fn of_load(&self, load: &Load<'a>, gpu: &Gpu) -> Cause {
        let Self { module, options, .. } = *self;
        let (verdict, role) = (load.verdict, role(load));
        if verdict == Verdict::Native || options.gpus.is_empty() {
            return Cause { verdict, role, reason: "", message: String::new(), kernels: None, remedies: Vec::new() };
        }
        let (reason, mut message) = reasons::explain(load, &reasons::targets(self.fitting.loadable()), gpu, options);
        if module.linked.len() > 1 {
            message += " (this is one or more of several device links, which the file does not tell apart)";
        }
        Cause {
            verdict,
            role,
            reason,
            message,
            kernels: None,
            remedies: Remedy::for_load(load, self.fitting.loadable(), gpu),
        }
    }

    fn judged(&mut self, cause: Cause) -> Judged {
        let Self { module, options, .. } = *self;
        let Cause { verdict, role, reason, message, remedies, .. } = cause;
        let runs_in_part = cause.kernels.is_some();
        let (kernels, has_kernels) = match cause.kernels {
            _ if verdict <= Verdict::Jit => Default::default(),
            Some(kernels) => (kernels.into_iter().filter(|name| !is_excused(options, name)).collect(), true),
            None => self.unexcused(),
        };
        let is_allowed = verdict > Verdict::Jit && (self.is_file_allowed() || has_kernels && kernels.is_empty());
        let finding = (verdict != Verdict::Native && !options.gpus.is_empty()).then(|| Finding {
            file: self.file_name.into(),
            library: 0,
            module: module.number,
            location: module.location().to_string(),
            source: module.source(),
            verdict,
            reason,
            message,
            targets: reasons::targets(self.fitting.loadable()),
            kernels: Vec::new(),
        });
        let lacks_kernels = module.origin == Origin::Bare && module.lacks_kernels();
        Judged { verdict, role, is_allowed, runs_in_part, lacks_kernels, kernels, finding, remedies, stubs: Vec::new() }
    }

    /// Also tells whether there is any kernel, excused or not.
    fn unexcused(&mut self) -> (Arc<[String]>, bool) {
        let contents = self.module.contents().map_err(|error| self.fitting.damage.push(error));
        let all = contents.map_or(&[][..], |contents| &contents.kernels);
        let find = || all.iter().filter(|name| !is_excused(self.options, name)).cloned().collect();
        (self.unexcused.get_or_insert_with(find).clone(), !all.is_empty())
    }

    fn all_stubs(&mut self, load: &Load<'a>) -> Vec<StubFinding> {
        let stubs = self
            .fitting
            .stubs_among(&load.images, |_| true)
            .into_iter()
            .filter(|stub| !is_excused(self.options, &stub.mangled));
        let findings = stubs.map(|stub| StubFinding {
            file: self.file_name.into(),
            module: self.module.number,
            kernel: KernelName::new(&stub.mangled),
            target: stub.image.target_name(),
            does: stub.does.into(),
            real_for: stub.real_in.iter().map(Image::target_name).collect(),
        });
        findings.collect()
    }

    /// Those that the host registers, and that only a later generation has.
    fn later_kernels(&mut self, load: &Load<'a>, gpu: &Gpu) -> Vec<StubFinding> {
        let later = self.fitting.registered(&load.images, gpu).1;
        let missing = self.fitting.missing(&later, &load.images);
        let findings = missing.iter().filter(|name| !is_excused(self.options, name)).map(|name| StubFinding {
            file: self.file_name.into(),
            module: self.module.number,
            kernel: KernelName::new(name),
            target: reasons::names(load.images.iter().cloned()).join(", "),
            does: StubBehavior::Missing,
            real_for: reasons::names(later.iter().cloned()),
        });
        findings.collect()
    }

    fn is_file_allowed(&self) -> bool {
        self.options.allows_file(self.file_name)
    }
}

/// A program that picks by GPU does not know that the driver will refuse its pick, or that it is damaged.
fn role(load: &Load<'_>) -> Role {
    match load.obstacle {
        Some(
            Obstacle::Damage
            | Obstacle::DriverBeforeGpu
            | Obstacle::DriverAfterGpu
            | Obstacle::DriverBeforeToolkit(_)
            | Obstacle::DriverBeforeZstd,
        ) => Role::Always,
        _ => Role::UnlessPicked,
    }
}

fn is_excused(options: &Options, kernel: &str) -> bool {
    options.allow.iter().any(|pattern| pattern.matches(kernel))
}
