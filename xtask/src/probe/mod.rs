//! Derives and checks instruction-set descriptions from what nvdisasm prints, as docs/adding-instructions.md tells.

mod accesses;
mod base;
mod bench;
mod cases;
mod draft;
mod factor;
mod fit;
mod group;
mod line;
mod marks;
mod nvdisasm;
mod oracle;
mod plan;
mod random_code;
mod real;
mod reply;
mod samples;
mod scratch;
mod spell;
mod subjects;
mod survey;
mod target;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cases::Cases;
use cudump_spec::{Architecture, DRAFTS_FILE, InstructionSet};
use nvdisasm::Nvdisasm;
use oracle::Oracle;
use plan::Plan;
use scratch::{Changes, Files};
use target::Target;
pub use target::reference_name;

use crate::toolkit;
use crate::workspace::workspace_root;

const DESCRIPTIONS: &str = "crates/cudump-sass/descriptions";

#[derive(clap::Args)]
pub struct Options {
    /// Architectures by number, as in `90 120`
    #[arg(required = true)]
    architectures: Vec<Architecture>,
    /// Only these mnemonics, or from Volta on also these opcodes (as in 0x221)
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Only those that have no form yet
    #[arg(long)]
    new: bool,
    /// Also study the words of these cubins, fatbins or libraries
    #[arg(long, num_args = 1..)]
    real: Vec<PathBuf>,
    /// In place of the text, check which registers are read and written
    #[arg(long, conflicts_with_all = ["new", "real", "check"])]
    accesses: bool,
    /// Write and draft nothing, and fail where the description and nvdisasm differ
    #[arg(long)]
    check: bool,
    /// Picks the random words
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The folder that holds a folder for each family
    #[arg(long, default_value = DESCRIPTIONS)]
    descriptions: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let folders = family_folders(&options.descriptions)?;
    if let Some(architecture) = options.architectures.iter().find(|number| !folders.contains_key(number)) {
        bail!("first add a line such as `architecture sm{architecture} like sm120` to its family.isa");
    }
    let mut all_agree = true;
    for &architecture in &options.architectures {
        let study = if options.accesses { check_accesses } else { probe };
        all_agree &= study(options, &folders[&architecture], architecture)?;
    }
    ensure!(all_agree, "the descriptions do not agree with nvdisasm");
    Ok(())
}

/// Machine code of random words that nvdisasm accepts, for `nvdisasm -b`.
pub fn random_code(architecture: Architecture, count: usize, seed: u64) -> Result<Vec<u8>> {
    let folders = family_folders(DESCRIPTIONS.as_ref())?;
    let folder = folders.get(&architecture).with_context(|| format!("no family has sm_{architecture}"))?;
    let target = Target::new(&Files::read(folder)?.description()?.family, architecture);
    random_code::generate(&target, &Nvdisasm::new(&target, toolkit::nvdisasm_for(architecture)?), count, seed)
}

fn family_folders(descriptions: &Path) -> Result<BTreeMap<Architecture, PathBuf>> {
    let mut folders = BTreeMap::new();
    for folder in fs::read_dir(workspace_root().join(descriptions))? {
        let folder = folder?.path();
        if folder.is_dir() {
            let architectures = Files::read(&folder)?.description()?.family.architectures;
            folders.extend(architectures.into_iter().map(|architecture| (architecture, folder.clone())));
        }
    }
    Ok(folders)
}

/// Returns whether the description, with the drafts that were written, agrees with the reference.
fn probe(options: &Options, folder: &Path, architecture: Architecture) -> Result<bool> {
    let files = Files::read(folder)?;
    let description = files.description()?;
    InstructionSet::new(&description, architecture)?;
    let target = Target::new(&description.family, architecture);
    let nvdisasm = toolkit::nvdisasm_for(architecture)?;
    let text = Nvdisasm::new(&target, nvdisasm.clone());
    let oracle = Oracle::open(&target, &work_folder().join("answers"), Box::new(|words| text.disassemble(words)))?;
    let real = real::words(&options.real, &target)?;
    let plan = Plan { real, only: &options.only, only_new: options.new, may_draft: !options.check, seed: options.seed };
    let (mut changes, mut failures) = subjects::probe(&oracle, &target, &description, &plan)?;
    if !changes.drafted.is_empty() {
        failures.extend(learn_accesses(&marks_oracle(&target, &nvdisasm)?, &target, &files, &mut changes)?);
    }

    let mut shown = BTreeSet::new();
    for refutation in changes.refuted.iter().filter(|one| shown.insert(&description.forms[one.source].location)) {
        println!("{}", refutation.describe(&description).join("\n"));
    }
    for source in changes.adopted.iter().map(|&index| &description.forms[index]) {
        println!("{}: a form of {} holds here too", source.location, source.mnemonic());
    }
    failures.iter().for_each(|failure| println!("{failure}"));
    let counts = [
        (changes.refuted.len(), "forms refuted"),
        (changes.adopted.len(), "adopted"),
        (changes.drafted.len(), "drafted"),
        (failures.len(), "failures"),
    ];
    println!("sm_{architecture}: {}", counts.map(|(count, what)| format!("{count} {what}")).join(", "));

    if options.check {
        return Ok(counts.iter().all(|&(count, _)| count == 0));
    }
    let changed = files.changed(&target, &changes)?;
    if let Some(drafts) = changed.drafts().filter(|_| changed != files) {
        let path = folder.join(DRAFTS_FILE);
        fs::write(&path, drafts)?;
        println!("wrote {}", path.display());
    }
    Cases::update(&folder.join("cases.tsv"), &oracle, &target, &changed.description()?)?;
    Ok(failures.is_empty())
}

/// Gives the drafted forms their reads and writes, and returns what could not be learned.
fn learn_accesses(oracle: &Oracle, target: &Target, files: &Files, changes: &mut Changes) -> Result<Vec<String>> {
    // Only as part of the description do drafts have the flow of their mnemonic.
    let description = files.changed(target, changes)?.description()?;
    let sources = &description.forms[description.forms.len() - changes.drafted.len()..];
    let forms = sources.iter().map(|source| description.resolve(source, target.architecture));
    let forms = forms.collect::<Result<Vec<_>, _>>()?;
    let learned = oracle.together(&forms, |form| accesses::learn(oracle, target, form))?;
    let mut failures = Vec::new();
    for (form, accesses) in changes.drafted.iter_mut().zip(learned) {
        match accesses {
            Ok(accesses) => form.accesses = accesses,
            Err(failure) => failures.push(format!("a draft of {} has no reads or writes: {failure}", form.mnemonic)),
        }
    }
    Ok(failures)
}

fn check_accesses(options: &Options, folder: &Path, architecture: Architecture) -> Result<bool> {
    let description = Files::read(folder)?.description()?;
    let target = Target::new(&description.family, architecture);
    let nvdisasm = toolkit::nvdisasm_for(architecture)?;
    let oracle = marks_oracle(&target, &nvdisasm)?;
    let set = InstructionSet::new(&description, architecture)?;
    let opcodes = subjects::opcodes_named(&target, set.0.iter().map(|entry| &entry.form), &options.only)?;
    let is_wanted = |entry: &&cudump_spec::Entry| match target.opcode_varies {
        true => options.only.contains(&entry.form.mnemonic),
        false => opcodes.contains(&target.opcode.get(entry.form.pattern.value)),
    };
    let entries: Vec<_> = set.0.iter().filter(|entry| options.only.is_empty() || is_wanted(entry)).collect();
    let verdicts = oracle.together(&entries, |entry| accesses::check(&oracle, &target, &set, entry, options.seed))?;
    let (mut compared, mut unchecked, mut wrong) = (0, 0, 0);
    for (entry, verdict) in entries.iter().zip(verdicts) {
        verdict.differences.iter().for_each(|difference| println!("{}: {difference}", entry.location));
        compared += verdict.compared;
        unchecked += usize::from(verdict.compared == 0);
        wrong += usize::from(!verdict.differences.is_empty());
    }
    println!("sm_{architecture}: {wrong} of {} forms differ, {unchecked} unchecked, {compared} words", entries.len());
    Ok(wrong == 0)
}

fn marks_oracle<'a>(target: &'a Target, nvdisasm: &'a Path) -> Result<Oracle<'a>> {
    Oracle::open(target, &work_folder().join("marks"), Box::new(|words| marks::ask(target, nvdisasm, words)))
}

fn work_folder() -> PathBuf {
    workspace_root().join("target/probe")
}
