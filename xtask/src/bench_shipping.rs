//! Times the reading of packages and of many files, and holds `size` against cubloaty.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{Sink, median_time, megabytes, milliseconds, observe, serial_share};
use crate::workspace::workspace_root;
use crate::{product, toolkit};

const CUBLOATY: &str = "cubloaty==0.2.0b1";
/// In a relocatable cubin, cubloaty counts `.nv_debug.shared` in place of the sections behind it, though it has no bytes.
const KERNEL_TOLERANCE: f64 = 0.03;

#[derive(clap::Args)]
pub struct Options {
    /// Binaries and packages; cubloaty reads ELF files, archives and fatbins [default: the sample]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    let cubloaty = toolkit::python_with("cubloaty", &[CUBLOATY])?.with_file_name("cubloaty");
    let sample = [workspace_root().join("samples/kernels.fatbin")];
    let mut disagreements = 0;
    for file in if options.files.is_empty() { &sample[..] } else { &options.files } {
        println!("{}\n  {:28}{:>12}{:>10}", file.display(), "job", "time", "heap");
        let mut info = Command::new(&product);
        measure("info", info.arg("info").arg(file))?;
        println!("  {:28}{:>12}", "its serial share", serial_share(&mut info, Sink::Null)?);
        time_loose_cubins(&product, file)?;
        let Ok(theirs) = json(Command::new(&cubloaty).args(["--format", "json"]).arg(file)) else {
            println!("  cubloaty cannot read it");
            continue;
        };
        let our_time = measure("size --all", Command::new(&product).args(["size", "--all"]).arg(file))?;
        let their_time = measure("cubloaty", Command::new(&cubloaty).arg(file))?;
        println!("  size is {:.1} times as fast", their_time / our_time);
        disagreements += usize::from(!agrees(&product, file, &theirs)?);
    }
    ensure!(disagreements == 0, "size and cubloaty disagree on {disagreements} files");
    Ok(())
}

/// The same code as one file and as a folder, which shows what each file costs.
fn time_loose_cubins(product: &Path, file: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let extracted = Command::new(product).arg("extract").arg(file).arg("-o").arg(folder.path()).output()?;
    ensure!(extracted.status.success(), "{}", String::from_utf8_lossy(&extracted.stderr));
    measure("kernels", Command::new(product).arg("kernels").arg(file))?;
    println!("  extracted to {} files", String::from_utf8_lossy(&extracted.stdout).lines().count());
    for job in ["info", "kernels"] {
        measure(&format!("{job} of those"), Command::new(product).arg(job).arg(folder.path()))?;
    }
    Ok(())
}

fn measure(label: &str, command: &mut Command) -> Result<f64> {
    let heap = megabytes(observe(command)?.1.anonymous);
    let time = median_time(command, Sink::Null)?;
    println!("  {label:28}{:>12}{heap:>10}", milliseconds(time));
    Ok(time.as_secs_f64())
}

fn json(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn agrees(product: &Path, file: &Path, theirs: &Value) -> Result<bool> {
    let size = |by| json(Command::new(product).args(["size", "--all", "--json", "--by", by]).arg(file));
    let rows = |sizes: &Value| sizes["breakdowns"][0]["rows"].as_array().cloned().context("size printed no rows");
    let (by_arch, by_kernel) = (size("arch")?, size("kernel,arch")?);
    let has_same_totals = by_arch["total"]["stored"] == theirs["file_size"]
        && by_arch["device_code"]["stored"] == theirs["device_file_size"];

    let targets = rows(&by_arch)?.into_iter().filter_map(|row| {
        let name = row["name"].as_str().filter(|name| !name.starts_with('['))?;
        Some((name.to_owned(), row["stored"].clone()))
    });
    let their_targets = theirs["architectures"].as_object().context("cubloaty printed no architectures")?;
    let their_targets = their_targets.iter().map(|(name, row)| (name.clone(), row["file_size"].clone()));
    let has_same_targets = BTreeMap::from_iter(targets) == BTreeMap::from_iter(their_targets);

    // The two demanglers spell and so group differently, which leaves the kernels that have one mangled name in both.
    // PTX is left out, because cubloaty ends a function at the first brace of inline assembly that starts a line.
    let sizes = |rows: &[Value], in_cubins: fn(&Value) -> Option<f64>| -> BTreeMap<String, f64> {
        let name = |row: &Value| Some(row["mangled"].as_array().filter(|names| names.len() == 1)?[0].to_string());
        rows.iter().filter_map(|row| name(row).zip(in_cubins(row))).collect()
    };
    let ours = sizes(&rows(&by_kernel)?, |kernel| {
        let cubins = kernel["rows"].as_array()?.iter().filter(|row| row["name"].as_str().is_some_and(is_cubin));
        cubins.map(|row| row["unpacked"].as_f64()).sum()
    });
    let their_kernels = sizes(theirs["kernels"].as_array().context("cubloaty printed no kernels")?, |kernel| {
        kernel["by_arch"]
            .as_object()?
            .iter()
            .filter(|(name, _)| is_cubin(name))
            .map(|(_, row)| row["size"].as_f64())
            .sum()
    });
    let pairs: Vec<_> = their_kernels.iter().filter_map(|(name, &size)| Some((*ours.get(name)?, size))).collect();
    let difference = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).sum::<f64>();
    let difference = difference / pairs.iter().map(|(_, theirs)| theirs).sum::<f64>().max(1.0);

    let word = |is_same| if is_same { "the same" } else { "DIFFERENT" };
    println!(
        "  totals {}, targets {}, {} of {} kernels paired, whose bytes differ by {:.2}%",
        word(has_same_totals),
        word(has_same_targets),
        pairs.len(),
        their_kernels.len(),
        100.0 * difference
    );
    Ok(has_same_totals
        && has_same_targets
        && difference <= KERNEL_TOLERANCE
        && pairs.len() * 10 >= their_kernels.len() * 9)
}

fn is_cubin(target: &str) -> bool {
    target.starts_with("sm_")
}
