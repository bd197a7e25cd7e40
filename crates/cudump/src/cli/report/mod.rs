//! `cudump report`: the explorer as one file that works offline.

mod choice;

use std::path::PathBuf;

use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::outcome::Outcome;
use cudump_core::wording::count;
use cudump_core::{Fault, Progress, ordered};

use super::output_file::save;
use super::shared::{InputArguments, KernelArguments, LaunchArguments, SourceArguments};
use super::ui::Ui;
use crate::explorer::code::SourceAccess;
use crate::explorer::page::{self, Part};
use crate::explorer::{Cubins, Row, Rows, Subject, code, findings, overview, profile, timeline};

/// Of the source, only this many lines around those that have code are passed on.
const SOURCE_CONTEXT: u64 = 3;
/// To follow a kernel's threads takes at least as long as this many instructions do.
const LEAST_ANALYSED: usize = 200;
/// A listing takes many times as long as its code is large.
const WORK_PER_BYTE: u64 = 64;

/// Write the page of `view` as one HTML file to pass on
///
/// -k and --arch narrow the kernels. The sizes and GPUs are always those of the whole input.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump report libkernels.so -o report.html
  cudump report libkernels.so --arch 90 --source -o report.html
  cudump report trace.json.gz libkernels.so -o report.html")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    #[command(flatten)]
    kernels: KernelArguments,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    launch: LaunchArguments,
    /// The maximum number of instructions in the page. The other kernels have only their figures
    #[arg(long, value_name = "N", default_value_t = 300_000)]
    max_instructions: usize,
    /// The maximum number of instructions that check and advise look at
    #[arg(long, value_name = "N", default_value_t = 30_000)]
    max_analysed: usize,
    /// Keep the folders of inputs and source files, which may name people and machines
    #[arg(long = "paths")]
    keeps_paths: bool,
}

type Parts = Vec<(String, Part)>;

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let (progress, texts, query) = (ui.progress.clone(), arguments.source.texts()?, arguments.kernels.query());
    let subject = Subject::open(&arguments.inputs.paths, arguments.keeps_paths, &progress)?;
    let search = Search::new(&query, Wanted::Kernels, &progress);
    let (cubins, profile, mut rows) = (subject.cubins(&search), profile::sum_up(&subject, &progress), Rows::default());
    Row::survey(&search, &cubins, (arguments.launch.shape(), &profile), |of_cubin| rows.add(of_cubin));
    let [mut errors, notes] = subject.finish(search, &cubins, arguments.kernels.is_narrowed());
    if rows.all.is_empty() && notes.is_empty() && (subject.profiles.is_empty() || !cubins.is_empty()) {
        errors.iter().for_each(|error| ui.error(error));
        return Ok(());
    }

    let analysed = analyse(&mut rows.all, &subject, &cubins, &arguments, &mut errors, &progress);
    let chosen = choice::within(&rows.all, &choice::ranked(&rows.all), arguments.max_instructions, 0);
    rows.all.iter_mut().enumerate().for_each(|(index, row)| row.has_code = chosen.binary_search(&index).is_ok());
    let access = SourceAccess { texts: texts.as_ref(), context: SOURCE_CONTEXT };
    let mut parts = listings(&rows.all, &chosen, &subject, &cubins, access, &mut errors, &progress);
    let with_code = analysed.into_iter().filter(|(index, _)| rows.all[*index].has_code);
    parts.extend(with_code.map(|(index, part)| (format!("findings/{index}"), part)));

    let errors = Vec::from_iter(indexmap::IndexSet::<Fault>::from_iter(errors));
    rows.end(Rows::shorten(&rows.names()), [subject.messages(&errors), subject.messages(&notes)]);
    let left_out = rows.all.iter().filter(|row| !row.has_code && !row.summary.stub).count();
    parts.extend(rows.batch(0, usize::MAX, &subject.paths).map(|part| ("kernels/0".into(), part)));
    drop(rows);
    parts.push(("index".into(), overview::index(&subject, &cubins, Some(arguments.max_instructions), texts.is_some())));
    if !subject.binaries.is_empty() {
        parts.push(("sizes".into(), overview::sizes(&subject, arguments.kernels.all, &progress)));
        parts.push(("gpus".into(), overview::gpus(&subject, &progress)));
    }
    parts.push(("profile".into(), profile::part(&profile, &subject)));
    for (number, (_, recording)) in subject.profiles.iter().enumerate() {
        parts.push((format!("timeline/{number}"), timeline::part(recording, &subject.paths)));
    }
    save(&arguments.output, &subject.inputs, page::with_parts(&parts).as_bytes(), ui)?;
    if left_out > 0 {
        let kernels = count(left_out, "kernel");
        ui.hint(format_args!("the page lacks the code of {kernels}; narrow it with -k or --arch, or use cudump view"));
    }
    errors.iter().for_each(|error| ui.error(error));
    Ok(())
}

/// Gives the most wanted rows their numbers of findings, and returns the findings by row.
fn analyse(
    rows: &mut [Row],
    subject: &Subject,
    cubins: &Cubins<'_>,
    arguments: &Arguments,
    errors: &mut Vec<Fault>,
    progress: &Progress,
) -> Vec<(usize, Part)> {
    let mut chosen = choice::within(rows, &choice::ranked(rows), arguments.max_analysed, LEAST_ANALYSED);
    let group_of = |&index: &usize| (rows[index].image, rows[index].launch);
    chosen.sort_by_key(group_of);
    progress.expect(work(rows, &chosen));
    let mut analysed = Vec::new();
    for group in chosen.chunk_by(|a, b| group_of(a) == group_of(b)) {
        match findings::of_rows(&Vec::from_iter(group.iter().map(|&index| &rows[index])), cubins, &subject.paths) {
            Ok(found) => analysed.extend(group.iter().copied().zip(found)),
            Err(fault) => errors.push(fault),
        }
        progress.advance(work(rows, group));
    }
    analysed.iter().for_each(|(index, found)| rows[*index].findings = Some(found.findings.len()));
    analysed.iter().map(|(index, found)| (*index, Part::of(found))).collect()
}

fn listings(
    rows: &[Row],
    chosen: &[usize],
    subject: &Subject,
    cubins: &Cubins<'_>,
    access: SourceAccess<'_>,
    errors: &mut Vec<Fault>,
    progress: &Progress,
) -> Parts {
    let groups: Vec<_> = chosen.chunk_by(|&a, &b| rows[a].image == rows[b].image).collect();
    progress.expect(work(rows, chosen));
    let of_group = |group: &&[usize]| {
        let result =
            code::of_rows(&Vec::from_iter(group.iter().map(|&index| &rows[index])), cubins, access, &subject.paths);
        progress.advance(work(rows, group));
        result
    };
    let mut parts = Vec::new();
    for (group, (listed, faults)) in groups.iter().zip(ordered::collect(&groups, |group| work(rows, group), of_group)) {
        parts.extend(group.iter().map(|index| format!("code/{index}")).zip(listed));
        errors.extend(faults);
    }
    parts
}

fn work(rows: &[Row], chosen: &[usize]) -> u64 {
    chosen.iter().map(|&index| WORK_PER_BYTE * rows[index].summary.code_size).sum()
}
