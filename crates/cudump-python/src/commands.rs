//! The commands. Each fills in the library's options, and returns the answer as JSON.

use std::path::PathBuf;
use std::str::FromStr;

use cudump_core::bytes::Bytes;
use cudump_core::code_name::parse_target;
use cudump_core::json::Document;
use cudump_core::launch::{LaunchOptions, parse_buffer, parse_parameter};
use cudump_core::ordered::with_deep_stack;
use cudump_core::wording::{list, safe};
use cudump_core::{Fault, FaultKind, GpuChoice, Input, Progress};
use pyo3::prelude::*;
use serde::Serialize;
use strum::VariantNames;

use crate::convert::{IN_MEMORY, Partial, PathOrBytes, QueryFields, bad_argument};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct RunsOnFields {
    gpus: Vec<String>,
    driver: Option<String>,
    jit: bool,
    deep: bool,
    allow: Vec<String>,
    allow_file: Vec<String>,
}

#[pyfunction]
pub fn info(python: Python<'_>, source: PathOrBytes) -> String {
    answer(python, "info", |progress| cudump_core::info(&[source.input(IN_MEMORY)], progress))
}

#[pyfunction]
pub fn runs_on(python: Python<'_>, source: PathOrBytes, fields: RunsOnFields) -> PyResult<String> {
    let choice = GpuChoice::of_names(&fields.gpus).map_err(bad_argument)?;
    let driver = fields.driver.map(|text| text.parse()).transpose().map_err(bad_argument)?;
    let mut options = cudump_core::runs_on::Options::default();
    (options.gpus, options.driver) = (choice.gpus, driver.or(choice.driver));
    (options.no_jit, options.deep) = (!fields.jit, fields.deep);
    (options.allow, options.allow_file) = (parse_each(&fields.allow)?, parse_each(&fields.allow_file)?);
    Ok(answer(python, "runs-on", |progress| cudump_core::runs_on(&[source.input(IN_MEMORY)], &options, progress)))
}

#[pyfunction]
pub fn size(
    python: Python<'_>,
    source: PathOrBytes,
    by: Vec<String>,
    against: Option<PathBuf>,
    relocatable: bool,
    used_by: Vec<PathOrBytes>,
) -> PyResult<String> {
    let mut options = cudump_core::size::Options::default();
    (options.by, options.against, options.relocatable) = (variants("by", &by)?, against.map(Input::at), relocatable);
    options.used_by = used_by.iter().map(|profile| profile.input("<profile>")).collect();
    Ok(answer(python, "size", |progress| cudump_core::size(&[source.input(IN_MEMORY)], &options, progress)))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct DiffFields {
    new_name: Option<String>,
    new_arch: Option<String>,
    fail_on: Vec<String>,
    max_slowdown: Option<f64>,
    ignore: Vec<String>,
    hunks: bool,
    context: i64,
}

#[pyfunction]
pub fn diff(
    python: Python<'_>,
    old: PathOrBytes,
    new: PathOrBytes,
    query: QueryFields,
    fields: DiffFields,
) -> PyResult<String> {
    let mut options = cudump_core::diff::Options::default();
    (options.query, options.new_name, options.hunks) = (query.query()?, fields.new_name, fields.hunks);
    (options.ignore, options.fail_on) = (variants("ignore", &fields.ignore)?, variants("fail_on", &fields.fail_on)?);
    options.new_arch = fields.new_arch.as_deref().map(parse_target).transpose().map_err(bad_argument)?;
    if fields.max_slowdown.is_some_and(|percent| !percent.is_finite() || percent < 0.0) {
        return Err(bad_argument("max_slowdown must be a percentage of 0 or more"));
    }
    options.max_slowdown = fields.max_slowdown;
    options.context = fields.context.try_into().map_err(|_| bad_argument("context cannot be negative"))?;
    Ok(answer(python, "diff", |progress| {
        cudump_core::diff(&old.input("<old>"), &new.input("<new>"), &options, progress)
    }))
}

/// Each is written as on the command line.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LaunchFields {
    block_size: Option<String>,
    grid_size: Option<String>,
    dynamic_shared: Option<String>,
    params: Vec<String>,
    buffers: Vec<String>,
}

impl LaunchFields {
    fn options(&self) -> PyResult<LaunchOptions> {
        let mut options = LaunchOptions::default();
        let size = |name: &str, text: &Option<String>| {
            text.as_deref().map(str::parse).transpose().map_err(|advice| bad_argument(format_args!("{name}: {advice}")))
        };
        (options.block_size, options.grid_size) =
            (size("block_size", &self.block_size)?, size("grid_size", &self.grid_size)?);
        let dynamic_shared =
            self.dynamic_shared.as_deref().map(str::parse::<Bytes>).transpose().map_err(bad_argument)?;
        options.dynamic_shared = dynamic_shared.map(|bytes| bytes.0);
        options.parameters =
            self.params.iter().map(|text| parse_parameter(text).map_err(bad_argument)).collect::<PyResult<_>>()?;
        options.buffers =
            self.buffers.iter().map(|text| parse_buffer(text).map_err(bad_argument)).collect::<PyResult<_>>()?;
        Ok(options)
    }
}

#[pyfunction]
pub fn check(
    python: Python<'_>,
    source: PathOrBytes,
    query: QueryFields,
    only: Vec<String>,
    allow: Vec<String>,
    launch: LaunchFields,
    effort: i64,
) -> PyResult<String> {
    let mut options = cudump_core::check::Options::default();
    let effort = u32::try_from(effort).ok().filter(|effort| (1..=100).contains(effort));
    (options.launch, options.effort) =
        (launch.options()?, effort.ok_or_else(|| bad_argument("effort is from 1 to 100"))?);
    (options.query, options.only, options.allow) = (query.query()?, variants("only", &only)?, parse_each(&allow)?);
    Ok(answer(python, "check", |progress| cudump_core::check(&[source.input(IN_MEMORY)], &options, progress)))
}

#[pyfunction]
pub fn advise(
    python: Python<'_>,
    source: PathOrBytes,
    query: QueryFields,
    launch: LaunchFields,
    gpu: Option<&str>,
    fail_on: Vec<String>,
) -> PyResult<String> {
    let mut options = cudump_core::advise::Options::default();
    options.gpu = gpu.map(GpuChoice::one).transpose().map_err(bad_argument)?;
    (options.query, options.launch, options.fail_on) =
        (query.query()?, launch.options()?, variants("fail_on", &fail_on)?);
    Ok(answer(python, "advise", |progress| cudump_core::advise(&[source.input(IN_MEMORY)], &options, progress)))
}

#[pyfunction]
pub fn extract(
    python: Python<'_>,
    source: PathOrBytes,
    output: PathBuf,
    kinds: Vec<String>,
    query: QueryFields,
    force: bool,
) -> PyResult<String> {
    let mut options = cudump_core::extract::Options::default();
    (options.kinds, options.query, options.force) = (variants("kind", &kinds)?, query.query()?, force);
    Ok(answer(python, "extract", |progress| {
        cudump_core::extract(&[source.input(IN_MEMORY)], &output, &options, progress)
    }))
}

/// There is no answer if nothing could be done.
#[pyfunction]
pub fn prune(
    python: Python<'_>,
    source: PathBuf,
    output: Option<PathBuf>,
    gpus: Vec<String>,
    keep: Vec<String>,
    drop: Vec<String>,
    recompress: bool,
) -> PyResult<Partial<Option<String>>> {
    let choice = GpuChoice::of_names(&gpus).map_err(bad_argument)?;
    let mut options = cudump_core::prune::Options::default();
    (options.gpus, options.driver, options.recompress) = (choice.gpus, choice.driver, recompress);
    (options.keep, options.drop) = (parse_each(split(&keep))?, parse_each(split(&drop))?);
    let prune = || -> Result<_, Fault> {
        let pruning = cudump_core::prune(&source, output.as_deref(), &options, &Progress::hidden())?;
        Ok(Document::new("prune", &pruning).to_text())
    };
    match python.detach(|| with_deep_stack(prune)) {
        Ok(json) => Ok((Some(json), Vec::new())),
        Err(fault) if fault.kind() == FaultKind::InvalidOption => Err(bad_argument(fault)),
        Err(fault) => Ok((None, vec![safe(fault)])),
    }
}

/// There is no answer if nothing could be done.
#[pyfunction]
pub fn patch(
    python: Python<'_>,
    source: PathBuf,
    edit: PathOrBytes,
    output: Option<PathBuf>,
    at: Vec<String>,
    allow_hazards: bool,
) -> PyResult<Partial<Option<String>>> {
    use cudump_core::patch::{Error, Options};
    let (edit, mut options) = (edit.input("<edit>"), Options::default());
    (options.at, options.allow_hazards) = (at, allow_hazards);
    let patch = || -> Result<_, Error> {
        let patching = cudump_core::patch(&source, &edit, output.as_deref(), &options, &Progress::hidden())?;
        Ok(Document::new("patch", &patching).to_text())
    };
    let messages = match python.detach(|| with_deep_stack(patch)) {
        Ok(json) => return Ok((Some(json), Vec::new())),
        Err(Error::Fault(fault)) if fault.kind() == FaultKind::InvalidOption => return Err(bad_argument(fault)),
        Err(ref error @ Error::Ambiguous(ref places)) => {
            let choices = places.iter().map(|place| format!("at={place:?}"));
            [format!("{}: {error}; choose one of these", source.display())].into_iter().chain(choices).collect()
        }
        Err(Error::Text { error, .. }) => {
            error.to_string().lines().map(|line| format!("{}:{line}", edit.path().display())).collect()
        }
        Err(other) => vec![other.to_string()],
    };
    Ok((None, messages.iter().map(safe).collect()))
}

pub fn answer<T: Serialize>(python: Python<'_>, command: &str, work: impl Fn(&Progress) -> T + Sync) -> String {
    python.detach(|| with_deep_stack(|| Document::new(command, &work(&Progress::hidden())).to_text()))
}

/// Each text may be a list with commas.
fn split(texts: &[String]) -> impl Iterator<Item = &str> {
    texts.iter().flat_map(|text| text.split(','))
}

fn parse_each<T: FromStr<Err: std::fmt::Display>>(texts: impl IntoIterator<Item: AsRef<str>>) -> PyResult<Vec<T>> {
    texts.into_iter().map(|text| text.as_ref().parse().map_err(bad_argument)).collect()
}

fn variants<T: FromStr + VariantNames>(argument: &str, texts: &[String]) -> PyResult<Vec<T>> {
    let invalid = |text| format!("invalid value '{text}' for {argument}; possible values: {}", list(T::VARIANTS));
    split(texts).map(|text| text.parse().map_err(|_| bad_argument(invalid(text)))).collect()
}
