//! Runs every command on an input and on one ten times as large, in each way that an input can grow.

mod inputs;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use self::inputs::{Shape, timeline};
use crate::bench::{megabytes, milliseconds, observe};
use crate::product;

/// Twice what is linear, because the larger input falls out of the processor's caches.
const MAX_GROWTH: f64 = 20.0;
const RUNS: usize = 3;

/// `edited` has another constant in every piece, and `measured` is a report of Nsight Compute on the same code.
/// `explain` reads one instruction, and `view` serves the parts that `report` writes, so neither is here.
const FATBIN_COMMANDS: [&str; 28] = [
    "info fatbin",
    "runs-on --deep --gpu t4,h100,b200 fatbin",
    "size --by arch,kernel,section fatbin",
    "extract --force -o extracted fatbin",
    "prune --gpu h100 --recompress -o out fatbin",
    "kernels fatbin",
    "check fatbin",
    "advise fatbin",
    "sass --json fatbin",
    "sass --live --sched --source fatbin",
    "ptx fatbin",
    "diff fatbin edited",
    "diff fatbin edited -o out",
    "graph -k k0000000 -o out fatbin",
    "report -o out fatbin",
    "patch fatbin moved -o out",
    "cuobjdump -sass fatbin",
    "cuobjdump -sass -fun k0000000 fatbin",
    "cuobjdump -elf fatbin",
    "cuobjdump -ptx -res-usage -symbols fatbin",
    "cuobjdump -lelf -ltext fatbin",
    "nvprune -arch sm_90 -o out fatbin",
    "profile measured",
    "profile measured --binary fatbin",
    "size fatbin --used-by measured",
    "sass measured",
    "advise measured",
    "diff measured measured",
];

/// These read one cubin or its texts.
const CUBIN_COMMANDS: [&str; 9] = [
    "sass --editable cubin",
    "asm moved -o out",
    "asm open -o out",
    "asm --raw --arch 90 bare -o out",
    "nvdisasm cubin",
    "nvdisasm -c -gi cubin",
    "nvdisasm -c -plr cubin",
    "nvdisasm -bbcfg cubin",
    "nvdisasm -json cubin",
];

const TIMELINE_COMMANDS: [&str; 7] = [
    "profile trace",
    "profile trace --json -n 0",
    "profile trace --trace",
    "profile trace --range step -k kernel",
    "profile database",
    "diff trace database",
    "report -o out trace",
];

/// Returns the folder of inputs that are so many times as large as the usual ones.
type MakeInputs<'a> = dyn Fn(usize) -> Result<PathBuf> + 'a;

#[derive(clap::Args)]
pub struct Options {
    /// Only the commands that hold this text
    #[arg(default_value = "")]
    only: String,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    let small = Shape { cubins: 1, kernels: 1, pieces: 4 };
    let code = [&FATBIN_COMMANDS[..], &CUBIN_COMMANDS].concat();
    let growths: [(&str, &[&str], &MakeInputs<'_>); 5] = [
        ("more cubins", &FATBIN_COMMANDS, &|times| Shape { cubins: 500 * times, ..small }.folder(&product)),
        ("more kernels in a cubin", &code, &|times| Shape { kernels: 500 * times, ..small }.folder(&product)),
        ("a longer kernel", &code, &|times| Shape { pieces: 500 * times, ..small }.folder(&product)),
        ("more launches", &TIMELINE_COMMANDS, &|times| timeline(5000 * times, 100)),
        ("more names in a timeline", &TIMELINE_COMMANDS, &|times| timeline(2000 * times, 2000 * times)),
    ];
    let mut faults = 0;
    for (title, commands, make_inputs) in growths {
        let lines = Vec::from_iter(commands.iter().filter(|line| line.contains(&options.only)));
        if lines.is_empty() {
            continue;
        }
        println!("{title:46}{:>12}{:>12}{:>8}{:>10}{:>10}", "time", "at 10x", "growth", "heap", "at 10x");
        let (usual, larger) = (make_inputs(1)?, make_inputs(10)?);
        for line in lines {
            let (Some((time, heap)), Some((later_time, later_heap))) =
                (measure(&product, line, &usual)?, measure(&product, line, &larger)?)
            else {
                println!("  {line:44}{:>24}", "past a limit");
                continue;
            };
            let growth = later_time.div_duration_f64(time);
            faults += usize::from(growth > MAX_GROWTH);
            let (time, later_time) = (milliseconds(time), milliseconds(later_time));
            println!("  {line:44}{time:>12}{later_time:>12}{growth:>7.1}x{heap:>10}{later_heap:>10}");
        }
    }
    ensure!(faults == 0, "{faults} times grew more than {MAX_GROWTH}-fold");
    Ok(())
}

/// The least time of the processor, and the heap. `None` if the command refuses to draw so large a graph.
fn measure(product: &Path, line: &str, folder: &Path) -> Result<Option<(Duration, String)>> {
    let mut command = Command::new(product);
    command.args(line.split(' ')).current_dir(folder).env("CUDUMP_JOBS", "2");
    let mut least = Duration::MAX;
    for _ in 0..RUNS {
        let before = time_of_children()?;
        let run = command.stdout(Stdio::null()).stderr(Stdio::piped()).output()?;
        least = least.min(time_of_children()? - before);
        let message = String::from_utf8_lossy(&run.stderr);
        if message.contains("are drawn") {
            return Ok(None);
        }
        ensure!(matches!(run.status.code(), Some(0 | 1)) && message.is_empty(), "{line} failed: {message}");
    }
    Ok(Some((least, megabytes(observe(&mut command)?.1.anonymous))))
}

fn time_of_children() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}
