//! Times cudump beside NVIDIA's tools, compares their outputs, and watches cudump's memory.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use cudump_binary::{Binary, Cubin};

use crate::workspace::workspace_root;
use crate::{product, toolkit};

const MAX_RUNS: usize = 15;
const TIME_FOR_RUNS: Duration = Duration::from_secs(3);
const SAMPLING_INTERVAL: Duration = Duration::from_micros(200);

#[derive(clap::Args)]
pub struct Options {
    /// The binaries to read; a bare cubin also goes through nvdisasm [default: the sample]
    files: Vec<PathBuf>,
    /// Where the timed runs write
    #[arg(long, value_enum, default_value = "null")]
    to: Sink,
    /// Measure cudump alone, for files on which NVIDIA's tool takes minutes
    #[arg(long)]
    no_reference: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Sink {
    Null,
    Pipe,
    File,
}

/// The highest figures that were seen while a process ran, in KiB.
#[derive(Default)]
pub struct Memory {
    /// Heap and stacks.
    pub anonymous: Option<u64>,
    /// Those, the program, and the pages of the mapped input that were read.
    resident: Option<u64>,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    let sample = [workspace_root().join("samples/kernels.fatbin")];
    let mut differences = 0;
    for file in if options.files.is_empty() { &sample[..] } else { &options.files } {
        println!("{}", file.display());
        println!(
            "  {:18}{:>12}{:>12}{:>8}{:>8}{:>10}{:>10}  output",
            "job", "NVIDIA", "cudump", "ratio", "serial", "heap", "resident"
        );
        let function = middle_function(&product, file)?;
        for (label, tool, arguments) in jobs(file, function.as_deref())? {
            let mut ours = Command::new(&product);
            ours.arg(tool).args(&arguments).arg(file);
            let (our_hash, memory) = observe(&mut ours)?;
            let our_time = median_time(&mut ours, options.to)?;
            let serial = serial_share(&mut ours, options.to)?;
            let [mut their_time, mut ratio, mut verdict] = ["-"; 3].map(str::to_owned);
            if !options.no_reference {
                let mut theirs =
                    if tool == "cuobjdump" { toolkit::cuobjdump()? } else { Command::new(toolkit::tool(tool)?) };
                theirs.args(&arguments).arg(file);
                let is_same = observe(&mut theirs)?.0 == our_hash;
                let time = median_time(&mut theirs, options.to)?;
                differences += usize::from(!is_same);
                their_time = milliseconds(time);
                ratio = format!("{:.0}x", time.div_duration_f64(our_time));
                verdict = if is_same { "same" } else { "DIFFERENT" }.to_owned();
            }
            let (our_time, heap, resident) =
                (milliseconds(our_time), megabytes(memory.anonymous), megabytes(memory.resident));
            println!(
                "  {label:18}{their_time:>12}{our_time:>12}{ratio:>8}{serial:>8}{heap:>10}{resident:>10}  {verdict}"
            );
        }
    }
    ensure!(differences == 0, "{differences} outputs differ from NVIDIA's, so their ratios mean nothing");
    Ok(())
}

/// The share of the work that further processors do not shorten, by Karp and Flatt's formula.
pub fn serial_share(command: &mut Command, sink: Sink) -> Result<String> {
    let processors = thread::available_parallelism()?.get();
    let mut time = |jobs: usize| median_time(command.env("CUDUMP_JOBS", jobs.to_string()), sink);
    let ratio = time(processors)?.div_duration_f64(time(1)?);
    let share = (processors as f64 * ratio - 1.0) / (processors as f64 - 1.0);
    Ok(if processors > 1 { format!("{:.0}%", 100.0 * share) } else { "-".into() })
}

/// The label, tool and options of each job.
fn jobs<'a>(file: &Path, function: Option<&'a str>) -> Result<Vec<(&'static str, &'static str, Vec<&'a str>)>> {
    let mut jobs = Vec::from(["-sass", "-elf", "-res-usage", "-ptx", "-lelf"].map(|one| (one, "cuobjdump", vec![one])));
    jobs.extend(function.map(|name| ("-sass -fun", "cuobjdump", vec!["-sass", "-fun", name])));
    if Cubin::parse(Binary::open(file)?.bytes()).is_ok() {
        let views = ["nvdisasm", "nvdisasm -c -g", "nvdisasm -c -plr", "nvdisasm -cfg"];
        jobs.extend(views.map(|line| (line, "nvdisasm", line.split(' ').skip(1).collect())));
    }
    Ok(jobs)
}

pub fn middle_function(product: &Path, file: &Path) -> Result<Option<String>> {
    let usage = Command::new(product).args(["cuobjdump", "-res-usage"]).arg(file).output()?;
    ensure!(usage.status.success(), "{}", String::from_utf8_lossy(&usage.stderr));
    let usage = String::from_utf8_lossy(&usage.stdout);
    let names: Vec<_> = usage.lines().filter_map(|line| line.strip_prefix(" Function ")?.strip_suffix(':')).collect();
    Ok(names.get(names.len() / 2).map(|&name| name.to_owned()))
}

/// An untimed run, which also warms the page cache. Returns a hash of the exit status and the output.
pub fn observe(command: &mut Command) -> Result<(u64, Memory)> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().context("cannot start the tool")?;
    let mut output = BufReader::with_capacity(1 << 16, child.stdout.take().context("the tool has no output")?);
    let reader = thread::spawn(move || {
        let mut hasher = DefaultHasher::new();
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line)? > 0 {
            hasher.write(&line);
            line.clear();
        }
        io::Result::Ok(hasher)
    });
    let mut memory = Memory::default();
    while !reader.is_finished() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let figure =
            |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
        memory = Memory {
            anonymous: memory.anonymous.max(figure("RssAnon:")),
            resident: memory.resident.max(figure("VmHWM:")),
        };
        thread::sleep(SAMPLING_INTERVAL);
    }
    let mut hasher = reader.join().expect("the reader does not panic")?;
    hasher.write_u8(child.wait()?.success().into());
    Ok((hasher.finish(), memory))
}

pub fn median_time(command: &mut Command, sink: Sink) -> Result<Duration> {
    Ok(median_time_and_status(command, sink)?.0)
}

pub fn median_time_and_status(command: &mut Command, sink: Sink) -> Result<(Duration, ExitStatus)> {
    let (mut times, mut status) = (Vec::new(), ExitStatus::default());
    while times.len() < MAX_RUNS && times.iter().sum::<Duration>() < TIME_FOR_RUNS {
        command.stdout(match sink {
            Sink::Null => Stdio::null(),
            Sink::Pipe => Stdio::piped(),
            Sink::File => tempfile::tempfile()?.into(),
        });
        let start = Instant::now();
        let mut child = command.spawn()?;
        if let Some(pipe) = child.stdout.take() {
            io::copy(&mut BufReader::with_capacity(1 << 16, pipe), &mut io::sink())?;
        }
        status = child.wait()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok((times[times.len() / 2], status))
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

pub fn megabytes(kibibytes: Option<u64>) -> String {
    kibibytes.map_or("-".to_owned(), |size| format!("{:.0} MB", size as f64 * 1024.0 / 1e6))
}
