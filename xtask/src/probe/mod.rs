//! Derives and checks instruction-set descriptions from what nvdisasm prints. docs/instruction-sets.md has the method.

mod accesses;
mod base;
mod bench;
mod cases;
mod draft;
mod edit;
mod factor;
mod fit;
mod group;
mod line;
mod marks;
mod nvdisasm;
mod oracle;
mod real;
mod samples;
mod spell;
mod subjects;
mod survey;
mod target;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cudump_spec::{Architecture, Description, Entry, Form, InstructionSet};

use self::cases::Cases;
use self::edit::{Changes, Files};
use self::nvdisasm::Nvdisasm;
use self::oracle::Oracle;
use self::subjects::Plan;
use self::target::Target;
use crate::{toolkit, workspace_root};

#[derive(clap::Args)]
pub struct Options {
    /// Architectures by number, as in `90 120`
    #[arg(required = true)]
    architectures: Vec<Architecture>,
    /// Only these opcodes (as in 0x221), or before Volta these mnemonics
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Only those that have no form yet
    #[arg(long)]
    new: bool,
    /// Also study the words of these cubins, fatbins or libraries
    #[arg(long, num_args = 1..)]
    real: Vec<PathBuf>,
    /// In place of spellings, learn the reads and writes of the forms that have none
    #[arg(long, conflicts_with_all = ["only", "new", "real", "seed"])]
    accesses: bool,
    /// Change nothing, and fail if there is something to change
    #[arg(long)]
    check: bool,
    /// Picks the random words
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The folder that holds a folder for each family
    #[arg(long, default_value = "crates/cudump-sass/descriptions")]
    descriptions: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let root = workspace_root().join(&options.descriptions);
    let proposal = work_folder().join("proposal");
    if proposal.exists() {
        fs::remove_dir_all(&proposal)?;
    }
    let (mut unknown, mut failure_count, mut proposed) = (options.architectures.clone(), 0, false);
    for folder in fs::read_dir(&root)? {
        let folder = folder?.path();
        let mut files = Files::read(&folder)?;
        let known = files.description()?.family.architectures;
        let mut may_write = !options.check;
        for architecture in unknown.extract_if(.., |architecture| known.contains(architecture)) {
            let description = files.description()?;
            let target = Target::new(&description.family, architecture);
            let nvdisasm = toolkit::nvdisasm_for(architecture)?;
            let text = Nvdisasm::new(&target, nvdisasm.clone());
            let open_oracle =
                || Oracle::open(&target, &work_folder().join("answers"), Box::new(|words| text.disassemble(words)));
            let oracle = (!options.accesses).then(open_oracle).transpose()?;
            let (changes, failures) = match &oracle {
                Some(oracle) => {
                    let plan = Plan {
                        real: real::words(&options.real, &target)?,
                        only: &options.only,
                        only_new: options.new,
                        seed: options.seed,
                    };
                    subjects::probe(oracle, &target, &description, &plan)?
                }
                None => learn_accesses(&target, &description, &nvdisasm)?,
            };
            report(architecture, &changes, &failures);
            failure_count += failures.len();

            // Adding loses nothing that a person wrote. Taking away might, so from then on the result is only proposed.
            may_write &= changes.withdrawn.is_empty();
            files = files.changed(&target, &changes)?;
            files.write(&proposal)?;
            let description = files.description()?;
            InstructionSet::new(&description, architecture)?;
            if may_write {
                files.write(&root)?;
                if let Some(oracle) = &oracle {
                    Cases::update(&folder.join("cases.tsv"), oracle, &target, &description)?;
                }
            }
        }
        proposed |= files != Files::read(&folder)?;
    }
    if let Some(architecture) = unknown.first() {
        bail!("first add sm{architecture} to `architectures` in its family.isa");
    }
    ensure!(!proposed, "changes are proposed: diff -ru {} {}", root.display(), proposal.display());
    ensure!(failure_count == 0, "some words could not be described");
    Ok(())
}

fn work_folder() -> PathBuf {
    workspace_root().join("target/probe")
}

fn learn_accesses(target: &Target, description: &Description, nvdisasm: &Path) -> Result<(Changes, Vec<String>)> {
    let oracle =
        Oracle::open(target, &work_folder().join("marks"), Box::new(|words| marks::ask(target, nvdisasm, words)))?;
    let mut entries = InstructionSet::new(description, target.architecture)?.0;
    entries.retain(|entry| entry.form.accesses.is_empty());
    let learned = oracle.together(&entries, |entry| accesses::learn(&oracle, target, &entry.form))?;
    let (mut changes, mut failures) = (Changes::default(), Vec::new());
    for (Entry { form, location, source, .. }, accesses) in entries.into_iter().zip(learned) {
        match accesses {
            Ok(accesses) if accesses.is_empty() => {}
            Ok(accesses) => changes.understood.push((source, Form { accesses, ..form })),
            Err(failure) => failures.push(format!("{location}: {}: {failure}", form.mnemonic)),
        }
    }
    Ok((changes, failures))
}

fn report(architecture: Architecture, changes: &Changes, failures: &[String]) {
    failures.iter().for_each(|failure| println!("{failure}"));
    let counts = [
        (changes.adopted.len(), "forms adopted"),
        (changes.drafted.len(), "drafted"),
        (changes.withdrawn.len(), "refuted"),
        (changes.understood.len(), "given reads and writes"),
        (failures.len(), "failures"),
    ];
    println!("sm_{architecture}: {}", counts.map(|(count, what)| format!("{count} {what}")).join(", "));
}
