//! Times `check` on real libraries, and counts its verdicts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cudump_analysis::{Banks, Catalog};
use cudump_sass::InstructionSet;
use cudump_threads::{Kernel, Launch, LaunchSource, Rule, Settings};
use nix::sys::resource::{UsageWho, getrusage};
use serde_json::Value;

use crate::bench::milliseconds;
use crate::{cubins, product};

#[derive(clap::Args)]
pub struct Options {
    /// Libraries
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Time one kernel in this many on its own
    #[arg(long, value_name = "N", default_value_t = 1)]
    every: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    for file in &options.files {
        let (start, before) = (Instant::now(), processor_seconds()?);
        let output = Command::new(&product).args(["check", "--json"]).arg(file).output()?;
        let (taken, processor) = (start.elapsed().as_secs_f64(), processor_seconds()? - before);
        ensure!(output.status.code().is_some_and(|code| code < 2), "{}", String::from_utf8_lossy(&output.stderr));
        let peak = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() / 1000;
        println!("{}\n  {taken:.1} s, {processor:.1} s of processor time, at most {peak} MB so far", file.display());
        print_verdicts(&serde_json::from_slice(&output.stdout)?)?;
        time_kernels(file, options.every.max(1))?;
    }
    Ok(())
}

fn processor_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok([usage.user_time(), usage.system_time()]
        .iter()
        .map(|time| time.tv_sec() as f64 + time.tv_usec() as f64 / 1e6)
        .sum())
}

fn print_verdicts(answer: &Value) -> Result<()> {
    let mut counts = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
    for kernel in answer["kernels"].as_array().context("the answer has no kernels")? {
        for (rule, verdict) in kernel["verdicts"].as_object().into_iter().flatten() {
            *counts.entry(rule).or_default().entry(verdict.as_str().unwrap_or_default()).or_default() += 1;
        }
    }
    for (rule, counts) in counts {
        let all: usize = counts.values().sum();
        let shares = counts
            .iter()
            .map(|(verdict, &count)| format!("{count} {verdict} ({:.0}%)", 100.0 * count as f64 / all as f64));
        println!("  {rule:19}{}", Vec::from_iter(shares).join(", "));
    }
    Ok(())
}

/// With the block that the command would assume.
fn time_kernels(file: &PathBuf, every: usize) -> Result<()> {
    let (mut times, mut count) = (Vec::new(), 0);
    cubins::each(
        std::slice::from_ref(file),
        |sm| sm >= 50,
        |cubin| {
            let (set, catalog) =
                (InstructionSet::for_sm(cubin.target().number).context("an unknown target")?, Catalog::new(cubin)?);
            let (banks, kernels) = (Banks::new(&catalog), catalog.symbols.iter().filter(|symbol| symbol.is_kernel()));
            for section in kernels.filter_map(|symbol| symbol.section()).filter(|_| catalog.is_linked()) {
                count += 1;
                let start = Instant::now();
                let Some(Ok(kernel)) = (count % every == 0).then(|| Kernel::new(set, &catalog, &banks, section)) else {
                    continue;
                };
                let Some(&block) = kernel.likely_blocks().first() else { continue };
                kernel.check(&Launch::new(block, LaunchSource::Assumed), &Rule::ALL, Settings::DEFAULT_BUDGET);
                times.push(start.elapsed());
            }
            Ok(())
        },
    )?;
    times.sort_unstable();
    if let Some(last) = times.len().checked_sub(1) {
        let [median, most, slowest] = [last / 2, last * 9 / 10, last].map(|index| milliseconds(times[index]));
        println!("  {} kernels: median {median}, nine in ten under {most}, slowest {slowest}", times.len());
    }
    Ok(())
}
