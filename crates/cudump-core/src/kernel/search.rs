//! Finds the functions that a query asks for, and says what there is instead when it finds none.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use cudump_analysis::Catalog;
use cudump_binary::{EntryKind, Fault, Target};
use cudump_sass::InstructionSet;
use foldhash::HashMap;
use indexmap::IndexSet;

use super::site::{FunctionName, Site};
use super::unit::{Function, Unit};
use crate::gpus;
use crate::inputs::{self, File, Image, Input, Module};
use crate::names::{self, Pattern};
use crate::ordered;
use crate::progress::Progress;
use crate::query::{Query, covers};
use crate::wording::{cut, list};

const LARGEST_PREPARED_AHEAD: u64 = 3 << 20;
const SIZE_TAKEN_TOGETHER: u64 = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Kernels,
    /// Device functions too.
    Functions,
    /// Those, and the cubins that have only variables.
    Everything,
    Ptx,
}

pub struct Search<'a> {
    pub(crate) query: &'a Query,
    wanted: Wanted,
    pub progress: &'a Progress,
    /// Whether a wanted kernel that has only PTX is a fault.
    is_gate: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// With `None` for those that no pattern takes. Most recur for each target, and demangling is slow.
    names: HashMap<Box<[u8]>, Option<Arc<FunctionName>>>,
    /// Whether it is PTX, and its target.
    targets: BTreeSet<(bool, Target)>,
    /// For a gate: the wanted kernels of modules that run from their PTX. A loose cubin may still have them.
    in_ptx: Vec<(Site, Arc<FunctionName>)>,
    errors: IndexSet<Fault>,
}

impl<'a> Search<'a> {
    pub fn new(query: &'a Query, wanted: Wanted, progress: &'a Progress) -> Self {
        Self { query, wanted, progress, is_gate: false, seen: Mutex::default() }
    }

    /// A gate must not pass kernels that it cannot judge. `--arch` asks for machine code alone.
    pub fn as_gate(self, is_gate: bool) -> Self {
        Self { is_gate: is_gate && self.query.arch.is_empty(), ..self }
    }

    /// For kernels, or all functions if the query says so.
    pub fn of_query(query: &'a Query, progress: &'a Progress) -> Self {
        Self::new(query, if query.device_functions { Wanted::Functions } else { Wanted::Kernels }, progress)
    }

    /// Prepares each cubin that has a wanted function, in parallel, and consumes the results in order.
    pub fn each_unit<T: Send>(
        &self,
        inputs: &[Input],
        prepare: impl Fn(&Unit<'_>) -> T + Sync,
        consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.each_image(inputs, |site, image| self.open(site, image, &prepare), consume)
    }

    /// For results that are many times as large as the code. A large cubin waits for its turn, and then has only a few
    /// functions in flight.
    pub fn each_function<T: Send>(
        &self,
        inputs: &[Input],
        prepare: impl Fn(&Unit<'_>, &Function) -> T + Sync,
        mut consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let whole = |unit: &Unit<'_>| ordered::map(&unit.functions, |function| prepare(unit, function));
        let ahead = |site: &Site, image: &Image<'_>| {
            (image.size_hint() <= LARGEST_PREPARED_AHEAD).then(|| self.open(site, image, whole).unwrap_or_default())
        };
        self.in_order(inputs, ahead, |site, image, prepared| match prepared {
            Some(prepared) => prepared.into_iter().try_for_each(&mut consume),
            None => {
                let in_turn = |unit: &Unit<'_>| {
                    let work =
                        |function: &&Function| unit.catalog.cubin.sections()[function.section].size.saturating_mul(2);
                    ordered::for_each(unit.functions.iter(), work, |function| prepare(unit, function), &mut consume)
                };
                self.open(site, image, in_turn).unwrap_or(Ok(()))
            }
        })
    }

    pub fn each_image<T: Send>(
        &self,
        inputs: &[Input],
        prepare: impl Fn(&Site, &Image<'_>) -> Option<T> + Sync,
        mut consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.in_order(inputs, prepare, |_, _, prepared| prepared.map_or(Ok(()), &mut consume))
    }

    fn in_order<T: Send>(
        &self,
        inputs: &[Input],
        prepare: impl Fn(&Site, &Image<'_>) -> T + Sync,
        mut consume: impl FnMut(&Site, &Image<'_>, T) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut files = self.files(inputs).peekable();
        while files.peek().is_some() {
            // Small files are taken together, so that they too keep all threads busy.
            let mut size = 0;
            let next = || (size < SIZE_TAKEN_TOGETHER).then(|| files.next())?.inspect(|file| size += file.place.size);
            let batch = Vec::from_iter(std::iter::from_fn(next));
            let images = self.all_images(&batch);
            self.progress.expect(images.iter().map(|(_, image)| image.size_hint()).sum());
            ordered::for_each(
                images.iter(),
                |(_, image)| image.size_hint(),
                |(site, image)| (site, image, prepare(site, image)),
                |(site, image, prepared)| {
                    self.progress.advance(image.size_hint());
                    consume(site, image, prepared)
                },
            )?;
        }
        Ok(())
    }

    pub fn files(&self, inputs: &[Input]) -> impl Iterator<Item = File> {
        inputs::files_with_launches(inputs, self.progress)
            .filter_map(|file| file.map_err(|fault| self.fail(fault)).ok())
    }

    pub fn modules<'f>(&self, file: &'f File) -> Vec<Module<'f>> {
        let mut faults = Vec::new();
        let modules = file.modules(&mut faults);
        self.seen().errors.extend(faults);
        modules
    }

    pub fn images<'f>(&self, file: &File, module: &Module<'f>) -> impl Iterator<Item = (Site, Image<'f>)> {
        let is_wanted = |kind: EntryKind| if self.wanted == Wanted::Ptx { kind.is_ptx() } else { kind.is_cubin() };
        // The PTX of code that was linked on the device is in its relocatable parts.
        let has_linked = module.images(false).any(|image| is_wanted(image.kind));
        let images = module.images(self.query.relocatable || (self.wanted == Wanted::Ptx && !has_linked));
        let loaded =
            self.query.gpu.map(|gpu| Vec::from_iter(gpus::load(module, gpu, None).images.iter().map(Image::identity)));
        if self.is_gate {
            let has_cubin = module.images(true).any(|image| image.kind.is_cubin());
            let runs =
                |image: &Image<'_>| loaded.as_ref().map_or(!has_cubin, |loaded| loaded.contains(&image.identity()));
            for image in module.images(true).filter(|image| image.kind.is_ptx() && runs(image)) {
                self.note_kernels_in_ptx(&Site::of(file, module, &image), &image);
            }
        }
        images.filter(|image| image.kind.is_readable_code()).filter_map(move |image| {
            let is_loaded = loaded.as_ref().is_none_or(|loaded| loaded.contains(&image.identity()));
            self.seen().targets.insert((image.kind.is_ptx(), image.target));
            let site = Site::of(file, module, &image);
            (is_wanted(image.kind) && is_loaded && self.query.includes(image.target)).then_some((site, image))
        })
    }

    fn note_kernels_in_ptx(&self, site: &Site, image: &Image<'_>) {
        let kernels = image.contents().map_err(|fault| self.fail(site.in_file(fault))).unwrap_or_default().kernels;
        let wanted = Vec::from_iter(kernels.iter().filter_map(|name| self.wanted_name(name.as_bytes())));
        self.seen().in_ptx.extend(wanted.into_iter().map(|name| (site.clone(), name)));
    }

    /// For a command that comes back to them.
    pub fn all_images<'f>(&self, files: &'f [File]) -> Vec<(Site, Image<'f>)> {
        let of_file =
            |file: &'f File| Vec::from_iter(self.modules(file).iter().flat_map(|module| self.images(file, module)));
        files.iter().flat_map(of_file).collect()
    }

    /// Each result comes with the index of its image.
    pub fn map_units<T: Send>(
        &self,
        images: &[(Site, Image<'_>)],
        map: impl Fn(&Unit<'_>) -> Vec<T> + Sync,
    ) -> Vec<(usize, T)> {
        let results = self.open_all(&Vec::from_iter(images), map).into_iter().enumerate();
        results.flat_map(|(index, results)| results.into_iter().flatten().map(move |result| (index, result))).collect()
    }

    /// [Opens](Self::open) them in parallel.
    pub fn open_all<T: Send>(
        &self,
        images: &[&(Site, Image<'_>)],
        work: impl Fn(&Unit<'_>) -> T + Sync,
    ) -> Vec<Option<T>> {
        self.progress.expect(images.iter().map(|(_, image)| image.size_hint()).sum());
        let open = |(site, image): &&(Site, Image<'_>)| {
            let result = self.open(site, image, &work);
            self.progress.advance(image.size_hint());
            result
        };
        ordered::collect(images, |(_, image)| image.size_hint(), open)
    }

    /// `None` if the cubin has no wanted function, or cannot be read.
    pub fn open<T>(&self, site: &Site, image: &Image<'_>, work: impl FnOnce(&Unit<'_>) -> T) -> Option<T> {
        let opened = || {
            let cubin = image.cubin()?;
            let within = |fault: Fault| fault.within(image.location);
            let kernels = inputs::kernel_names(&cubin).map_err(within)?;
            let is_kernel = |section| kernels.binary_search_by_key(&section, |kernel| kernel.0).is_ok();
            let wanted = cubin
                .functions()
                .enumerate()
                .filter(|(_, function)| self.wanted != Wanted::Kernels || is_kernel(function.section));
            let mut wanted: Vec<_> = wanted
                .filter_map(|(index, function)| Some((index, function.section, self.name(function.name)?)))
                .collect();
            // A profile saves the whole cubin, of which few kernels have run.
            let has_run = |(_, _, name): &(_, _, Arc<FunctionName>)| site.recorded(name).is_some();
            if !self.query.relocatable && wanted.iter().any(has_run) {
                wanted.retain(|function| has_run(function) || !is_kernel(function.1));
            }
            let set = InstructionSet::for_sm(image.target.number);
            if wanted.is_empty() && (self.wanted != Wanted::Everything || set.is_none()) {
                return Ok(None);
            }
            let set = set.ok_or_else(|| within(Fault::cannot_disassemble(image.target)))?;
            let mut resources = cubin.resources().map_err(within)?.functions;
            let functions = wanted.into_iter().map(|(index, section, name)| Function {
                name,
                section,
                is_kernel: is_kernel(section),
                resources: std::mem::take(&mut resources[index]),
            });
            let catalog = Catalog::new(&cubin).map_err(within)?;
            let unit = Unit::new(site.clone(), &catalog, set, functions.collect());
            let result = work(&unit);
            unit.damage().for_each(|damage| self.fail(site.in_file(within(damage.clone()))));
            Ok(Some(result))
        };
        opened().map_err(|fault| self.fail(site.in_file(fault))).ok().flatten()
    }

    /// `None` if no pattern takes it.
    pub fn name(&self, symbol: &[u8]) -> Option<Arc<FunctionName>> {
        if let Some(known) = self.seen().names.get(symbol) {
            return known.clone();
        }
        let name = self.wanted_name(symbol);
        self.seen().names.entry(symbol.into()).or_insert(name).clone()
    }

    /// The same, for a function that is not to count as found.
    pub fn wanted_name(&self, symbol: &[u8]) -> Option<Arc<FunctionName>> {
        let mangled = String::from_utf8_lossy(symbol);
        let Query { patterns, symbols, .. } = self.query;
        let is_taken = (symbols.is_empty() || symbols.contains(&*mangled))
            && (patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(&mangled)));
        is_taken.then(|| Arc::new(FunctionName::new(&mangled)))
    }

    pub fn fail(&self, fault: Fault) {
        self.seen().errors.insert(fault);
    }

    pub fn has_failed(&self) -> bool {
        let seen = self.seen();
        !seen.errors.is_empty() || self.describe_miss(&seen).is_some()
    }

    /// The faults, for a caller to whom finding nothing is none.
    pub fn into_faults(self) -> Vec<Fault> {
        Vec::from_iter(std::mem::take(&mut self.seen().errors))
    }

    /// All faults. To find nothing is one, so that a gate cannot pass by looking at no kernel.
    pub fn finish(self) -> Vec<Fault> {
        let mut seen = self.seen();
        let mut errors = Vec::from_iter(std::mem::take(&mut seen.errors));
        // Without any machine code, the advice on how to build it is of more use.
        let has_cubins = seen.targets.iter().any(|&(is_ptx, _)| !is_ptx);
        let is_compiled = |name: &FunctionName| seen.names.contains_key(name.mangled.as_bytes());
        if let Some((site, name)) = seen.in_ptx.iter().find(|(_, name)| has_cubins && !is_compiled(name)) {
            let name = name.short();
            let cause = format_args!("{name} has only PTX, so the gate cannot judge it; pick others with -k or --arch");
            errors.push(site.locate(Fault::no_match(cause)));
        }
        if errors.is_empty() {
            errors.extend(self.describe_miss(&seen).map(Fault::no_match));
        }
        errors
    }

    fn describe_miss(&self, seen: &Seen) -> Option<String> {
        let (is_ptx, Query { patterns, arch, .. }) = (self.wanted == Wanted::Ptx, self.query);
        let spell = |&(is_ptx, target): &(bool, Target)| {
            target.to_string().replace("sm_", if is_ptx { "compute_" } else { "sm_" })
        };
        let present = list(seen.targets.iter().map(spell));
        let kind = if is_ptx { "PTX" } else { "machine code" };
        let targets: Vec<_> = seen.targets.iter().filter(|target| target.0 == is_ptx).map(|target| target.1).collect();
        let is_absent = |&&arch: &&Target| !targets.iter().any(|&target| covers(arch, target));
        let is_unmatched =
            |pattern: &&Pattern| !seen.names.values().flatten().any(|name| pattern.matches(&name.mangled));
        Some(if seen.targets.is_empty() {
            "there is no CUDA device code".into()
        } else if let Some(absent) = arch.iter().find(is_absent) {
            format!("there is no {kind} for {}; there is {present}", spell(&(is_ptx, *absent)))
        } else if let Some(gpu) = self.query.gpu.filter(|_| seen.names.is_empty()) {
            format!("there is no kernel in the machine code that {gpu} loads; there is {present}")
        } else if seen.names.is_empty() && (!is_ptx || targets.is_empty() || !patterns.is_empty()) {
            let advice = match seen.targets.iter().find(|target| target.0 && !is_ptx) {
                Some((_, Target { number, .. })) => {
                    format!(". To add it, build with -gencode arch=compute_{number},code=sm_{number}")
                }
                None => String::new(),
            };
            let what = if targets.is_empty() {
                format!("there is no {kind}")
            } else {
                format!("there is no kernel in the {kind}")
            };
            format!("{what}; there is {present}{advice}")
        } else {
            let pattern = patterns.iter().find(is_unmatched)?;
            let symbols = seen.names.keys().map(|symbol| String::from_utf8_lossy(symbol));
            let names =
                BTreeSet::from_iter(symbols.map(|name| cut(names::template_of(&name).trim_end_matches("<>"), 80)));
            let nearest =
                names::nearest(pattern.to_string().trim_matches(['^', '$', '*']), names.iter().map(String::as_str));
            format!("no kernel matches '{pattern}'; the nearest names are {}", list(nearest))
        })
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("no thread panics with the lock")
    }
}
