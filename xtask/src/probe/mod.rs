//! Derives and checks instruction-set descriptions from what nvdisasm prints. docs/instruction-sets.md has the method.

mod base;
mod bench;
mod cases;
mod draft;
mod edit;
mod factor;
mod fit;
mod group;
mod line;
mod oracle;
mod real;
mod samples;
mod spell;
mod survey;
mod target;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use cudump_spec::{Architecture, Description};
use fastrand::Rng;

use self::cases::Cases;
use self::edit::{Changes, Files};
use self::oracle::Oracle;
use self::survey::{Findings, Known};
use self::target::Target;
use crate::{toolkit, workspace_root};

const CASES: &str = "cases.tsv";

#[derive(clap::Args)]
pub struct Options {
    /// Architectures by number, as in `90 120` [default: all]
    architectures: Vec<Architecture>,
    /// Only these opcodes, in hex
    #[arg(long, value_delimiter = ',', value_parser = parse_opcode)]
    opcode: Vec<u64>,
    /// Also study the words of these cubins, fatbins or libraries
    #[arg(long, num_args = 1..)]
    real: Vec<PathBuf>,
    /// Change nothing, and fail if there is something to change
    #[arg(long)]
    check: bool,
    /// Picks the random words
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The folder of the description
    #[arg(long, default_value = "crates/cudump-sass/descriptions/volta")]
    description: PathBuf,
}

fn parse_opcode(text: &str) -> Result<u64, std::num::ParseIntError> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16)
}

pub fn run(options: &Options) -> Result<()> {
    let folder = workspace_root().join(&options.description);
    let work = workspace_root().join("target/probe");
    let proposal = work.join("proposal");
    let mut files = Files::read(&folder)?;
    let known = files.description()?.architectures;
    let (mut may_write, mut troubles) = (!options.check, 0);
    for &architecture in if options.architectures.is_empty() { &known } else { &options.architectures } {
        ensure!(known.contains(&architecture), "first add sm{architecture} to `architectures` in family.isa");
        let description = files.description()?;
        let target = Target::new(&description, architecture);
        let oracle = Oracle::open(&target, toolkit::tool("nvdisasm")?, &work.join("answers"))?;
        let (changes, failures) = probe(&oracle, &target, &description, options)?;
        let (batches, words) = oracle.effort();
        println!(
            "sm_{architecture}: {} forms adopted, {} drafted, {} refuted, {failures} failures ({batches} batches, {words} words known)",
            changes.adopted.len(),
            changes.drafted.len(),
            changes.withdrawn.len(),
        );
        troubles += failures;
        // Adding loses nothing that a person wrote. Taking away might, so from then on the result is only proposed.
        may_write &= changes.withdrawn.is_empty();
        files = files.changed(&target, &changes)?;
        files.write(&proposal)?;
        let description = files.description()?;
        description.instruction_set(architecture)?;
        if may_write {
            files.write(&folder)?;
            let mut cases = Cases::read(&folder.join(CASES), &description)?;
            cases.extend(&oracle, &target, &description)?;
            cases.write(&folder.join(CASES), &description)?;
        }
    }
    if files != Files::read(&folder)? {
        bail!("changes are proposed: diff -ru {} {}", folder.display(), proposal.display());
    }
    ensure!(troubles == 0, "some words could not be described");
    Ok(())
}

/// What the description should gain and lose, and the number of failures.
fn probe(oracle: &Oracle, target: &Target, description: &Description, options: &Options) -> Result<(Changes, usize)> {
    let mut candidates = candidates(target, description);
    candidates.extend(live_opcodes(oracle, target).into_iter().filter(|o| !candidates.contains_key(o)).map(|o| (o, vec![])).collect::<Vec<_>>());
    candidates.retain(|opcode, _| options.opcode.is_empty() || options.opcode.contains(opcode));
    let candidates: Vec<(u64, Vec<Known>)> = candidates.into_iter().collect();
    let real = real::words(&options.real, target)?;
    let study = |(opcode, known): &(u64, Vec<Known>)| {
        survey::study(oracle, target, *opcode, known, real.get(opcode).map_or(&[], Vec::as_slice), options.seed)
    };
    let (mut changes, mut failure_count) = (Changes::default(), 0);
    for ((opcode, _), findings) in candidates.iter().zip(oracle.together(&candidates, study)?) {
        let Findings { adopted, refuted, drafted, failures } = findings;
        for &(index, word) in &refuted {
            let (source, reply) = (&description.forms[index], oracle.ask_one(word));
            let ours = target.print(&description.resolve(source, target.architecture)?, word, reply.next);
            println!("{}: {word:#034x}\n  nvdisasm  {}\n  described {ours}", source.location, reply.text);
        }
        failures.iter().for_each(|failure| println!("opcode {opcode:#05x}: {failure}"));
        failure_count += failures.len();
        changes.adopted.extend(adopted);
        changes.withdrawn.extend(refuted.iter().map(|(index, _)| index));
        changes.drafted.extend(drafted);
    }
    changes.drafted.sort_by(|a, b| a.mnemonic.cmp(&b.mnemonic));
    Ok((changes, failure_count))
}

/// Every form that might be of this architecture, by opcode, those of its nearest relatives first.
fn candidates(target: &Target, description: &Description) -> BTreeMap<u64, Vec<Known>> {
    let position = |architecture| description.architectures.iter().position(|&known| known == architecture).unwrap_or(0);
    let distance = |index: &usize| {
        let on = description.forms[*index].architectures.iter();
        on.map(|&other| position(other).abs_diff(position(target.architecture))).min()
    };
    let mut order: Vec<usize> = (0..description.forms.len()).collect();
    order.sort_by_key(distance);
    let mut by_opcode: BTreeMap<u64, Vec<Known>> = BTreeMap::new();
    for index in order {
        let source = &description.forms[index];
        // A form of another architecture may use what this one lacks.
        let Ok(form) = description.resolve(source, target.architecture) else { continue };
        let established = source.architectures.contains(&target.architecture);
        by_opcode.entry(source.opcode).or_default().push(Known { source: index, domain: form.domain(), form, established });
    }
    by_opcode
}

/// The opcodes for which the reference prints anything.
fn live_opcodes(oracle: &Oracle, target: &Target) -> Vec<u64> {
    let mut rng = Rng::with_seed(0);
    let blanks = (0..=target.opcode.all_ones()).map(|opcode| target.opcode.set(target.plain_schedule().value, opcode));
    let scouts = blanks.flat_map(|blank| [0, 1, 2, 4].map(|thinning| blank | bench::noise(&mut rng, thinning) & target.body()));
    let scouts: Vec<u128> = scouts.collect();
    let answered = scouts.iter().zip(oracle.ask(&scouts)).filter(|(_, reply)| !reply.text.is_empty());
    let mut live: Vec<u64> = answered.map(|(&word, _)| target.opcode.get(word)).collect();
    live.dedup();
    live
}
