//! Holds what `runs-on` says against what the driver does, for fatbins with one target each.

use anyhow::{Context, Result};
use serde_json::Value;

use super::compiler::{Compiler, Kernels};
use super::pack::{ANY_LATER_DRIVER, Case, Expectation, GPUS, Group, Launch, Pack};

const CUBINS: [&str; 15] =
    ["75", "80", "86", "87", "89", "90", "90a", "100", "100a", "100f", "103", "120", "120a", "120f", "121"];
const PTX: [&str; 5] = ["75", "90", "90a", "100f", "120"];
const DRIVERS: [u32; 15] =
    [12000, 12010, 12020, 12030, 12040, 12050, 12060, 12080, 12090, 13000, 13010, 13020, 13030, 13040, 13050];

pub fn add(pack: &mut Pack, compiler: &Compiler) -> Result<()> {
    let codes =
        CUBINS.map(|target| format!("sm_{target}")).into_iter().chain(PTX.map(|target| format!("compute_{target}")));
    for code in codes {
        let file = format!("cuda{}-{code}.fatbin", compiler.major);
        compiler.fatbin(pack, &file, Kernels::ChainAlone, std::slice::from_ref(&code), false)?;
        add_file(pack, &file, &format!("{code} of CUDA {}", compiler.major))?;
    }
    Ok(())
}

/// What only `prune` makes: a fatbin without entries, and old code in zstd.
pub fn add_rewritten(pack: &mut Pack, compiler: &Compiler) -> Result<()> {
    let codes = Vec::from_iter(CUBINS.map(|target| format!("sm_{target}")));
    compiler.fatbin(pack, "all.fatbin", Kernels::ChainAlone, &codes, false)?;
    pack.cudump("prune all.fatbin --recompress -o zstd.fatbin")?;
    pack.cudump(&format!("prune all.fatbin --drop {} -o empty.fatbin", codes.join(",")))?;
    add_file(pack, "zstd.fatbin", "recompressed fatbin")?;
    add_file(pack, "empty.fatbin", "emptied fatbin")
}

/// Drivers that get the same verdict share a case.
fn add_file(pack: &mut Pack, file: &str, name: &str) -> Result<()> {
    let ask = |driver: u32| {
        let line = format!("runs-on {file} --json --driver {}.{}", driver / 1000, driver % 1000 / 10);
        anyhow::Ok(serde_json::from_str::<Value>(&pack.cudump(&line)?)?)
    };
    let answers = DRIVERS.map(ask).into_iter().collect::<Result<Vec<_>>>()?;
    for sm in GPUS {
        let verdict = |answer: &Value| {
            let gpu = answer["gpus"].as_array()?.iter().find(|gpu| gpu["gpu"] == format!("sm_{sm}"))?;
            gpu["verdict"].as_str().map(str::to_owned)
        };
        let verdicts: Vec<_> = answers.iter().map(verdict).collect::<Option<_>>().context("a GPU has no verdict")?;
        let mut first = 0;
        for run in verdicts.chunk_by(PartialEq::eq) {
            let drivers = DRIVERS[first]..=DRIVERS.get(first + run.len()).map_or(ANY_LATER_DRIVER, |next| next - 1);
            first += run.len();
            let expectations: &[_] = match &*run[0] {
                "native" => &[Expectation::RunsWithoutJit],
                "jit" => &[Expectation::Runs, Expectation::RefusedWithoutJit],
                "fails" => &[Expectation::Refused],
                _ => &[Expectation::Anything],
            };
            pack.cases.extend(expectations.iter().map(|&expectation| Case {
                sm,
                drivers: drivers.clone(),
                group: Group::RunsOn,
                name: format!("{name}: {}", run[0]),
                expectation,
                subject: Launch::new(file, "chain"),
                baseline: None,
            }));
        }
    }
    Ok(())
}
