//! Times every command that reads a library beside our own `cuobjdump -sass -all`, and watches its heap.

use std::path::{PathBuf, absolute};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::bench::{Sink, median_time_and_status, megabytes, middle_function, milliseconds, observe};
use crate::product;

const MAX_HEAP_KIBIBYTES: u64 = 500_000_000 / 1024;
/// The first is the yardstick.
const COMMANDS: [&str; 16] = [
    "cuobjdump -sass -all FILE",
    "info FILE",
    "runs-on FILE --gpu a100",
    "size FILE",
    "extract FILE -o OUT",
    "prune FILE --drop 50,60,75,120 -o OUT",
    "ptx FILE",
    "kernels FILE",
    "diff FILE FILE",
    "sass FILE -k KERNEL",
    "sass FILE",
    "sass FILE --json",
    "report FILE -o OUT",
    "check FILE --only hazard",
    "check FILE",
    "advise FILE",
];

#[derive(clap::Args)]
pub struct Options {
    /// Libraries
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also the two commands that follow threads, which take minutes on a large library
    #[arg(long)]
    threads: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let product = absolute(product::build()?)?;
    let mut too_large = 0;
    for file in &options.files {
        let (file, mut yardstick) = (absolute(file)?, None);
        let kernel = middle_function(&product, &file)?.context("there is no kernel")?;
        println!("{}\n  {:40}{:>12}{:>8}{:>10}", file.display(), "command", "time", "ratio", "heap");
        for line in &COMMANDS[..COMMANDS.len() - if options.threads { 0 } else { 2 }] {
            let (folder, mut command) = (tempfile::tempdir()?, Command::new(&product));
            command.current_dir(folder.path()).args(line.split(' ').map(|word| match word {
                "FILE" => file.as_os_str(),
                "KERNEL" => kernel.as_ref(),
                _ => word.as_ref(),
            }));
            let heap = observe(&mut command)?.1.anonymous;
            let (time, status) = median_time_and_status(command.stderr(Stdio::null()), Sink::Null)?;
            let ratio = time.div_duration_f64(*yardstick.get_or_insert(time));
            let remark = if status.code().is_some_and(|code| code < 2) { "" } else { "  failed" };
            println!("  {line:40}{:>12}{ratio:>8.1}{:>10}{remark}", milliseconds(time), megabytes(heap));
            too_large += usize::from(heap > Some(MAX_HEAP_KIBIBYTES));
        }
    }
    ensure!(too_large == 0, "{too_large} commands took more than 500 MB of heap");
    Ok(())
}
