//! Learns `timing_cycles.txt` from what ptxas does, and tries it on compiled code.

mod chains;
mod evidence;
mod table;
mod trial;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cudump_analysis::hazard::learning::{Classes, Program, Timing};
use cudump_analysis::{Catalog, Code};
use cudump_binary::Cubin;
use cudump_sass::InstructionSet;
use evidence::Evidence;
use trial::Trial;

use crate::workspace::workspace_root;
use crate::{cubins, operations};

const CLASSES: &str = "crates/cudump-sass/catalog/timing_classes.txt";
const CYCLES: &str = "crates/cudump-sass/catalog/timing_cycles.txt";
const HEADER: &str = "\
# Written by `cargo xtask timing`: the cycles from one instruction's issue to that of a later one.
#
#   CLASS PORT FILE LATER_PORT CYCLES [CYCLES:LATER_CLASS,...]...
#
# The classes are those of timing_classes.txt. A later port of `*` is any other, and a class of `*` raises the figures
# of all. The first figure is for the later classes that the line does not name.
# CYCLES is LEAST/PROVED/SAFE, where a figure that is left out is the one before it. Fewer than LEAST are a hazard,
# fewer than PROVED make the verdict unknown, and the scheduler leaves SAFE.
";
/// Architectures whose evidence is pooled. Where they differ, the checker gets the least and the scheduler the most.
const FAMILIES: [&[u32]; 10] = [
    &[50, 52, 53, 60, 61, 62],
    &[70, 72],
    &[75],
    &[80],
    &[86, 87, 88, 89],
    &[90],
    &[100, 103],
    &[101, 110],
    &[107],
    &[120, 121],
];

#[derive(clap::Args)]
pub struct Options {
    /// Open-source binaries
    files: Vec<PathBuf>,
    /// Learn nothing, and only try the table on the files
    #[arg(long)]
    trial: bool,
    /// Learn, and leave out the trial
    #[arg(long, conflicts_with = "trial")]
    no_trial: bool,
    /// Leave the scheduler out of the trial
    #[arg(long)]
    no_scheduler: bool,
    /// Only these architectures in the trial
    #[arg(long, value_delimiter = ',', requires = "trial")]
    sm: Vec<u32>,
}

pub fn run(options: &Options) -> Result<()> {
    let classes = fs::read_to_string(workspace_root().join(CLASSES))?;
    let mut files = options.files.clone();
    if !options.trial {
        for sm in FAMILIES.concat() {
            files.extend(forcing_cubins(sm)?);
        }
        fs::write(workspace_root().join(CYCLES), learn(&files, &classes)?)?;
    }
    if options.no_trial {
        return Ok(());
    }

    let (cycles, mut timings) = (fs::read_to_string(workspace_root().join(CYCLES))?, BTreeMap::new());
    for sm in FAMILIES.concat() {
        let timing = Timing::parse(&classes, &cycles, sm).map_err(|text| anyhow!("cannot read `{text}`"))?;
        timings.insert(sm, timing.with_context(|| format!("there are no cycles for sm_{sm}"))?);
    }
    let mut trial = Trial::default();
    let is_wanted = |sm| options.sm.is_empty() || options.sm.contains(&sm);
    each_function(&files, is_wanted, |origin, code| {
        trial.add(origin, code, &timings[&code.set.sm()], !options.no_scheduler)
    })?;
    ensure!(trial.report(), "the table does not fit this code");
    Ok(())
}

fn learn(files: &[PathBuf], classes: &str) -> Result<String> {
    let parse = |sm| Classes::parse(classes, sm).map_err(|text| anyhow!("{CLASSES}: cannot read `{text}`"));
    let family_of = |sm| FAMILIES.iter().position(|family| family.contains(&sm)).unwrap_or_default();
    let own: BTreeMap<_, _> = FAMILIES.concat().into_iter().map(|sm| Ok((sm, parse(sm)?))).collect::<Result<_>>()?;
    // A class may be in only some of a family's architectures, so the family knows it by its name.
    let pooled = FAMILIES.map(|family| Classes::union(family.iter().map(|sm| &own[sm])));
    let mut evidence = FAMILIES.map(|_| Evidence::default());
    for step in [Evidence::measure, Evidence::explain] {
        each_function(
            files,
            |_| true,
            |_, code| {
                let (sm, family) = (code.set.sm(), family_of(code.set.sm()));
                if let Ok(mut program) = Program::new(code, &own[&sm]) {
                    program.reclassify(&pooled[family]);
                    step(&mut evidence[family], code, &program);
                }
            },
        )?;
    }
    let mut text = HEADER.to_owned();
    for ((family, evidence), classes) in FAMILIES.iter().zip(&evidence).zip(&pooled) {
        let names = Vec::from_iter(family.iter().map(|sm| format!("sm{sm}"))).join(" ");
        text += &format!("\n[{names}]\n{}", table::lines(evidence, classes));
        for ((key, [first, second], distance), examples) in &evidence.slower {
            let (storage, port, seen, count) = (key.cause.storage, key.port, evidence.cells[key].seen, examples.len());
            println!(
                "{names}: {first} to {second} ({storage} {port}) takes {distance}, and their classes {seen}; {count} examples"
            );
        }
    }
    Ok(text)
}

/// Visits each function that has scoreboards, and of equal ones the first.
fn each_function(
    files: &[PathBuf],
    is_wanted: impl Fn(u32) -> bool,
    mut visit: impl FnMut(&str, &Code<'_>),
) -> Result<()> {
    let (mut seen, hasher) = (HashSet::new(), RandomState::new());
    let is_known = |sm| FAMILIES.iter().any(|family| family.contains(&sm)) && is_wanted(sm);
    for file in files {
        let visit_cubin = |cubin: &Cubin| {
            let set = InstructionSet::for_sm(cubin.target().number).context("no instruction set")?;
            let catalog = Catalog::new(cubin)?;
            for function in cubin.functions().filter(|function| seen.insert(hasher.hash_one((set.sm(), function.code))))
            {
                let origin = format!("{}, section {}", file.display(), function.section);
                visit(&origin, &Code::of_section(set, &catalog, function.section));
            }
            Ok(())
        };
        cubins::each(std::slice::from_ref(file), is_known, visit_cubin)?;
    }
    Ok(())
}

/// Every pair of links, and the samples of `operations.txt`. They are kept under `target/`, by a hash of their PTX.
fn forcing_cubins(sm: u32) -> Result<Vec<PathBuf>> {
    let links = chains::links();
    let alone = Vec::from_iter(links.iter().map(|link| chains::kernel([&link.statements[..]].into_iter(), false)));
    let samples = operations::sample_kernels();
    let hash = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((&alone, &samples));
    let folder = workspace_root().join(format!("target/timing/{hash:x}/sm_{sm}"));
    if !folder.exists() {
        let mut accepted = HashSet::new();
        for image in operations::compile(sm, &alone)? {
            accepted.extend(Cubin::parse(image)?.functions().map(|function| function.name.to_vec()));
        }
        let links = links.iter().enumerate().filter(|(index, _)| accepted.contains(format!("k{index}").as_bytes()));
        let links = Vec::from_iter(links.map(|(_, link)| link));
        let mut kernels = samples;
        for (index, first) in links.iter().enumerate() {
            // A chain that goes back and forth has both orders of each pair.
            let partners =
                links[..=index].iter().filter(|second| second.matrix.is_none() || second.matrix == first.matrix);
            let chain = || partners.clone().flat_map(|second| [&first.statements[..], &second.statements[..]]);
            let is_uniform = [false, true].into_iter().take(if first.matrix.is_some() { 1 } else { 2 });
            kernels.extend(
                is_uniform.map(|is_uniform| chains::kernel(chain().chain([&first.statements[..]]), is_uniform)),
            );
        }
        save(&folder, operations::compile(sm, &kernels)?)?;
        eprintln!("sm_{sm}: {} of {} links compile", links.len(), alone.len());
    }
    Ok(fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?)
}

/// An interrupted run must not look like a finished one.
fn save(folder: &Path, images: Vec<Vec<u8>>) -> Result<()> {
    let partial = folder.with_extension("partial");
    fs::create_dir_all(&partial)?;
    images
        .iter()
        .enumerate()
        .try_for_each(|(index, image)| fs::write(partial.join(format!("{index}.cubin")), image))?;
    Ok(fs::rename(partial, folder)?)
}
