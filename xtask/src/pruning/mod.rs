//! Prunes or patches real binaries and wheels, and has other programs judge the results.

mod entries;
mod loading;
mod nvprune;
mod output;
mod patching;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cudump_binary::{Binary, Rewritable};
use output::said;
use patching::Edit;

use crate::workspace::workspace_root;
use crate::{bench, product, toolkit};

const TARGETS: &str = "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=[sm_80,sm_86,compute_80] \
                       -gencode arch=compute_90,code=sm_90 -gencode arch=compute_120,code=sm_120";
/// The ways of linking that change how wrappers point.
const BUILDS: [&str; 5] =
    ["", "-Xcompiler -no-pie", "-rdc=true", "-rdc=true -Xcompiler -no-pie", "-shared -Xcompiler -fPIC"];

const CHECK_RECORD: &str = "\
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
record = next(name for name in wheel.namelist() if name.endswith('.dist-info/RECORD') and name.count('/') == 1)
for name, digest, size in csv.reader(wheel.read(record).decode().splitlines()):
    if digest:
        data = wheel.read(name)
        found = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')
        assert (digest, int(size)) == ('sha256=' + found, len(data)), name";

#[derive(clap::Args)]
pub struct Options {
    /// ELF files, static libraries, fatbins and wheels [default: programs and a library that nvcc builds]
    files: Vec<PathBuf>,
    /// The compute capability to prune for, times ten
    #[arg(long, default_value = "80")]
    sm: u32,
    #[arg(long)]
    recompress: bool,
    /// Do not prune, but patch the largest cubin for --sm with a copy that has grown by so many bytes
    #[arg(long, value_name = "BYTES", conflicts_with = "recompress")]
    patch: Option<usize>,
}

struct Trial<'a> {
    product: &'a Path,
    options: &'a Options,
    folder: PathBuf,
    failures: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let (product, folder) = (product::build()?, tempfile::tempdir()?);
    let mut trial = Trial { product: &product, options, folder: folder.path().into(), failures: 0 };
    for file in &options.files {
        println!("{}", file.display());
        trial.file(&std::path::absolute(file)?)?;
    }
    for build in BUILDS.iter().filter(|_| options.files.is_empty()) {
        println!("nvcc {build}");
        trial.build(build)?;
    }
    ensure!(trial.failures == 0, "{} checks failed", trial.failures);
    Ok(())
}

impl Trial<'_> {
    fn report(&mut self, check: &str, outcome: Result<String>) {
        self.failures += usize::from(outcome.is_err());
        println!("  {check:12}{}", outcome.unwrap_or_else(|error| format!("FAILED: {error:#}")));
    }

    /// Returns the pruned file, unless cudump says beforehand that it cannot shrink this kind.
    fn file(&mut self, input: &Path) -> Result<Option<PathBuf>> {
        let binary = Binary::open(input)?;
        let kind = match Rewritable::of(binary.bytes()) {
            Ok(kind) => Some(kind),
            Err(_) if binary.bytes().starts_with(b"PK") => None,
            Err(refusal) => {
                self.report("prune", Ok(format!("skipped: {refusal}")));
                return Ok(None);
            }
        };
        let work = self.folder.join("work");
        let _ = std::fs::remove_dir_all(&work);
        std::fs::create_dir_all(work.join("pruned"))?;
        let output = work.join("pruned").join(input.file_name().context("the file has no name")?);
        let edit = match self.options.patch {
            None => None,
            Some(growth) => match Edit::make(self.product, input, self.options.sm, growth, &work)? {
                None => {
                    self.report("patch", Ok(format!("skipped: it has no cubin for sm_{}", self.options.sm)));
                    return Ok(None);
                }
                edit => edit,
            },
        };
        self.report(if edit.is_some() { "patch" } else { "prune" }, self.change(input, edit.as_ref(), &output));
        match kind {
            _ if !output.exists() => return Ok(None),
            None => self.report("pip", install(&output, &work)),
            Some(kind) => {
                let entries = match &edit {
                    Some(edit) => edit.check(input, &output, &work),
                    None => entries::check(input, &output, self.options.sm, kind, &work),
                };
                self.report("entries", entries);
                if kind == Rewritable::Linked {
                    self.report("loading", loading::check(input, &output, &work));
                } else if kind != Rewritable::Fatbin {
                    self.report("linking", loading::check_linked(input, &output, &work));
                    if edit.is_none() {
                        self.report("nvprune", nvprune::compare(self.product, input, &work));
                    }
                }
            }
        }
        Ok(Some(output))
    }

    fn change(&self, input: &Path, edit: Option<&Edit>, output: &Path) -> Result<String> {
        let mut command = Command::new(self.product);
        match edit {
            Some(edit) => {
                command.arg("patch").args([input, &edit.path]).args(edit.places.iter().flat_map(|at| ["--at", at]))
            }
            None => command.arg("prune").arg(input).arg(format!("--gpu={}", self.options.sm)),
        };
        command.args(self.options.recompress.then_some("--recompress")).arg("-o").arg(output);
        let start = Instant::now();
        let heap = bench::megabytes(bench::observe(&mut command)?.1.anonymous);
        let seconds = start.elapsed().as_secs_f64();
        if !output.exists() {
            return said(&mut command);
        }
        let (before, after) = (input.metadata()?.len(), output.metadata()?.len());
        let share = 100.0 * after as f64 / before as f64;
        Ok(format!("{before} to {after} bytes ({share:.1}%) in {seconds:.2} s, with {heap} of heap"))
    }

    fn build(&mut self, options: &str) -> Result<()> {
        let (nvcc, main, built) = (toolkit::tool("nvcc")?, self.folder.join("main.cu"), self.folder.join("built"));
        // The runtime registers every fatbin before `main`, with or without a GPU.
        std::fs::write(
            &main,
            "#include <cstdio>\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); puts(\"started\"); }",
        )?;
        let mut build = Command::new(&nvcc);
        build
            .args(TARGETS.split_whitespace().chain(options.split_whitespace()))
            .arg("-L")
            .arg(nvcc.with_file_name("../lib"));
        said(build.arg(main).arg(workspace_root().join("samples/kernels.cu")).arg("-o").arg(&built))?;
        if let Some(pruned) = self.file(&built)?.filter(|_| !options.contains("-shared")) {
            self.report("start", said(&mut Command::new(pruned)).map(|said| said.trim().into()));
        }
        Ok(())
    }
}

fn install(wheel: &Path, work: &Path) -> Result<String> {
    said(Command::new("python3").args(["-c", CHECK_RECORD]).arg(wheel))?;
    // The tags in its name let pip take a wheel that is meant for another Python or processor.
    let name = wheel.file_stem().unwrap_or_default().to_string_lossy();
    let [platform, abi, python] = name.rsplit('-').take(3).collect::<Vec<_>>()[..] else {
        return Ok("no wheel".into());
    };
    let version = python.rsplit('.').next().unwrap_or(python).trim_start_matches(char::is_alphabetic);
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--ignore-requires-python",
    ]);
    pip.args(["--python-version", version, "--abi", abi]).args(platform.split('.').flat_map(|one| ["--platform", one]));
    said(pip.arg("--target").arg(work.join("installed")).arg(wheel))?;
    Ok("installs, and every hash in RECORD holds".into())
}
