//! The four comparisons.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use anyhow::Result;
use cudump_binary::Abi;
use rayon::prelude::*;
use regex::Regex;

use super::reference::{Reference, kept};
use super::sample::Sample;
use super::score::{Score, Tally};
use crate::{probe, toolkit};

const FILE_LINES: [&str; 7] = [
    "cuobjdump",
    "cuobjdump -lelf",
    "cuobjdump -lptx",
    "cuobjdump -ltext",
    "cuobjdump -ptx",
    "cuobjdump -res-usage",
    "cuobjdump -all -symbols",
];
const CUBIN_LINES: [&str; 7] = [
    "cuobjdump -sass",
    "cuobjdump -elf",
    "nvdisasm",
    "nvdisasm -c -hex -sf",
    "nvdisasm -c -g -gi -gp",
    "nvdisasm -raw -ndf",
    "nvdisasm -json",
];
/// Release 13 does these only for the cubins of its own ABI.
const ANALYSIS_LINES: [&str; 3] = ["nvdisasm -cfg", "nvdisasm -bbcfg -poff", "nvdisasm -c -plr"];
const OLDEST_OF_13: u32 = 75;
/// cudump has the layouts of no release that reads older code.
const OLDEST_OF_12: u32 = 50;

/// JSON names the program that wrote it.
static PRODUCER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""Producer":\s*"[^"]*""#).expect("it is valid"));

pub struct Comparisons {
    pub product: PathBuf,
    pub cache: PathBuf,
}

/// One command line on one file, for both tools.
struct Case {
    row: String,
    line: String,
    file: PathBuf,
    reference: Reference,
    /// The value of `CUDUMP_COMPAT`.
    release: &'static str,
}

impl Comparisons {
    pub fn instructions(&self, cubins: &Sample) -> Result<Score> {
        let mut cases = Vec::new();
        for (&sm, cubins) in cubins {
            let reference = Reference::beside(&toolkit::nvdisasm_for(sm)?)?;
            cases
                .extend(cubins.iter().map(|cubin| Case::new("cuobjdump -sass", &cubin.path, &reference).in_row_of(sm)));
        }
        self.score("instructions", &cases, compare_instructions)
    }

    pub fn words(&self, architectures: &[u32], count: usize, seed: u64) -> Result<Score> {
        let case = |&sm: &u32| {
            let file = self.cache.join(format!("words/sm_{sm}-{count}-{seed}.bin"));
            kept(&file, || probe::random_code(sm, count, seed))?;
            let line = format!("nvdisasm -b {} -ndf", probe::reference_name(sm));
            Ok(Case::new(&line, &file, &Reference::beside(&toolkit::nvdisasm_for(sm)?)?).in_row_of(sm))
        };
        let cases = architectures.par_iter().map(case).collect::<Result<Vec<_>>>()?;
        self.score("random words", &cases, compare_instructions)
    }

    pub fn outputs(&self, files: &[PathBuf], cubins: &Sample, cubins_each: usize) -> Result<Score> {
        let (newest, mut cases) = (Reference::beside(&toolkit::tool("nvdisasm")?)?, Vec::new());
        for file in files {
            let file = fs::canonicalize(file)?;
            cases.extend(FILE_LINES.map(|line| Case::new(line, &file, &newest)));
        }
        for (&sm, cubins) in cubins.range(OLDEST_OF_12..) {
            let mut cubins = Vec::from_iter(cubins);
            cubins.sort_by_key(|cubin| cubin.code_size);
            for cubin in cubins.into_iter().take(cubins_each) {
                let older = || Reference::beside(&toolkit::old_nvdisasm_for(sm)?);
                let (lister, release) = if sm < OLDEST_OF_13 { (older()?, "12.9") } else { (newest.clone(), "") };
                let analyser = if cubin.abi == Abi::Old { older()? } else { lister.clone() };
                let case = |line, reference| Case { release, ..Case::new(line, &cubin.path, reference) };
                cases.extend(CUBIN_LINES.map(|line| case(line, &lister)));
                cases.extend(ANALYSIS_LINES.map(|line| case(line, &analyser)));
            }
        }
        self.score("whole outputs", &cases, compare_outputs)
    }

    pub fn round_trip(&self, cubins: &Sample) -> Result<Score> {
        let cubins = Vec::from_iter(cubins.iter().flat_map(|(sm, cubins)| cubins.iter().map(move |cubin| (sm, cubin))));
        let tallies = cubins.par_iter().map(|(sm, cubin)| {
            let text = tempfile::NamedTempFile::new()?;
            let mut output = self.run("sass --editable", &cubin.path, "")?;
            if output.status.success() {
                fs::write(&text, &output.stdout)?;
                output = self.run("asm -o -", text.path(), "")?;
            }
            let is_same = output.stdout == fs::read(&cubin.path)?;
            let difference = failure(&output).or((!is_same).then(|| "asm makes other bytes".into()));
            let command = format!("sass --editable {}", cubin.path.display());
            Ok((format!("sm_{sm}"), Tally::one(difference).found_by(&command)))
        });
        Ok(Score::new("cubins to text and back", tallies.collect::<Result<_>>()?))
    }

    fn score(&self, unit: &'static str, cases: &[Case], compare: fn(&[u8], &Output) -> Tally) -> Result<Score> {
        let tallies = cases.par_iter().map(|Case { row, line, file, reference, release }| {
            let tally = match reference.ask(line, file, &self.cache)? {
                Some(theirs) => compare(&theirs, &self.run(line, file, release)?),
                None => Tally::refused(),
            };
            let setting = if release.is_empty() { String::new() } else { format!("CUDUMP_COMPAT={release} ") };
            Ok((row.clone(), tally.found_by(&format!("{setting}{line} {}", file.display()))))
        });
        Ok(Score::new(unit, tallies.collect::<Result<_>>()?))
    }

    fn run(&self, line: &str, file: &Path, release: &str) -> Result<Output> {
        Ok(Command::new(&self.product).args(line.split(' ')).arg(file).env("CUDUMP_COMPAT", release).output()?)
    }
}

impl Case {
    fn new(line: &str, file: &Path, reference: &Reference) -> Self {
        Self { row: line.into(), line: line.into(), file: file.into(), reference: reference.clone(), release: "" }
    }

    fn in_row_of(self, sm: u32) -> Self {
        Self { row: format!("sm_{sm}"), ..self }
    }
}

fn compare_instructions(theirs: &[u8], ours: &Output) -> Tally {
    let [theirs, ours] = [theirs, &ours.stdout].map(String::from_utf8_lossy);
    Tally::of_items(&instructions(&theirs), &instructions(&ours))
}

/// The address and text of each instruction in a listing.
fn instructions(listing: &str) -> Vec<(&str, &str)> {
    let lines = listing.lines().filter_map(|line| line.trim_start().strip_prefix("/*")?.split_once("*/"));
    let addressed = lines.filter(|(address, _)| address.bytes().all(|byte| byte.is_ascii_hexdigit()));
    addressed.map(|(address, rest)| (address, rest.split_once("/* 0x").map_or(rest, |(text, _)| text).trim())).collect()
}

fn compare_outputs(theirs: &[u8], ours: &Output) -> Tally {
    if let Some(failure) = failure(ours) {
        return Tally::one(Some(failure));
    }
    // One character for each byte, so that bytes which are no UTF-8 are compared too.
    let text =
        |bytes: &[u8]| PRODUCER.replace_all(&String::from_iter(bytes.iter().copied().map(char::from)), "").into_owned();
    let [theirs, ours] = [theirs, &ours.stdout].map(text);
    Tally::of_items(&Vec::from_iter(theirs.split('\n')), &Vec::from_iter(ours.split('\n'))).whole()
}

fn failure(output: &Output) -> Option<String> {
    (!output.status.success()).then(|| format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn instructions_are_taken_without_their_words_and_columns() {
        let listing =
            "\tFunction : k\n   /*0010*/     @P0 EXIT ;   /* 0x000000000000094d */\n   /* 0x000fea0003800000 */\n";
        assert_eq!(super::instructions(listing), [("0010", "@P0 EXIT ;")]);
    }
}
