//! Goes through the inputs, and judges each library in them.

use cudump_binary::{Fault, Step};
use indexmap::IndexMap;

use super::advice::Wants;
use super::answer::{GpuAnswer, RunsOn};
use super::judge;
use super::library::Library;
use super::options::Options;
use crate::gpus::{Gpu, Verdict};
use crate::inputs::{self, File, Found, Input, Owners};
use crate::progress::Progress;
use crate::vendors::VendorLibrary;

/// Tells whether the inputs run on some GPUs, which kernels do not, and how to fix that.
pub fn runs_on(inputs: &[Input], options: &Options, progress: &Progress) -> RunsOn {
    let is_named = !options.gpus.is_empty();
    let mut gpus: Vec<&'static Gpu> = Vec::new();
    for gpu in options.gpus.iter().copied().chain(Gpu::all().iter().filter(|_| !is_named)) {
        if gpus.iter().all(|known| known.sm != gpu.sm) {
            gpus.push(gpu);
        }
    }
    let (mut libraries, mut owners, mut errors) = (Vec::new(), Owners::default(), Vec::new());
    for found in inputs::walk(inputs, progress) {
        match found {
            Found::File(file) => libraries.extend(library(&file, &gpus, options, progress, &mut errors)),
            Found::Other(place) => owners.note(&place),
            Found::Package(_) => {}
            Found::Fault(fault) if options.allows_file(&file_name(&fault)) => {}
            Found::Fault(fault) => errors.push(fault),
        }
    }

    let mut answers: Vec<_> = gpus.iter().map(|gpu| empty_answer(gpu, options.deep)).collect();
    let mut wants = Wants::default();
    for library in with_loose_files_joined(libraries, &owners) {
        let package = owners.python_package(&library.place);
        library.add_to(&mut answers, &gpus, package, is_named, &mut wants);
    }
    for answer in answers.iter_mut().filter(|answer| !errors.is_empty() || answer.modules.judged() == 0) {
        answer.verdict = answer.verdict.max(Verdict::Unknown);
    }
    let runs = is_named.then(|| answers.iter().all(|answer| answer.verdict <= Verdict::Jit));
    let (advice, fix) = wants.finish(&gpus, options.driver.as_ref());
    RunsOn { runs, gpus: answers, advice, fix, errors }
}

fn library(
    file: &File,
    gpus: &[&'static Gpu],
    options: &Options,
    progress: &Progress,
    errors: &mut Vec<Fault>,
) -> Option<Library> {
    let modules = Some(file.modules(errors)).filter(|modules| !modules.is_empty())?;
    let is_loose = inputs::is_loose(&modules);
    let vendor = if is_loose { None } else { VendorLibrary::of(file) };
    let judgements = judge::file(file, &modules, vendor, gpus, options, progress, errors);
    Some(Library { place: file.place.clone(), name: file.place.name(), vendor, is_loose, judgements })
}

/// As `Place::name` gives it.
fn file_name(fault: &Fault) -> String {
    let names = fault.place().iter().filter_map(|step| match step {
        Step::File(path) => Some(path.display().to_string()),
        Step::PackageMember(name) => Some(name.clone()),
        _ => None,
    });
    names.collect::<Vec<_>>().join(": ")
}

/// A set stands where its first file did.
fn with_loose_files_joined(libraries: Vec<Library>, owners: &Owners) -> impl Iterator<Item = Library> {
    let mut joined = IndexMap::<_, Library>::new();
    for (index, library) in libraries.into_iter().enumerate() {
        let key = if library.is_loose { Ok(owners.of(&library.place)) } else { Err(index) };
        match joined.get_mut(&key) {
            Some(set) => set.join(library),
            None => drop(joined.insert(key, library)),
        }
    }
    joined.into_values()
}

fn empty_answer(gpu: &Gpu, counts_stubs: bool) -> GpuAnswer {
    GpuAnswer {
        gpu: gpu.to_string(),
        names: gpu.names.clone(),
        verdict: Verdict::Native,
        modules: Default::default(),
        failing_kernels: 0,
        stub_kernels: counts_stubs.then_some(0),
        libraries: Vec::new(),
        findings: Vec::new(),
        stubs: Vec::new(),
        in_data: Default::default(),
    }
}
