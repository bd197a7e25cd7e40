//! Runs every command on an input and on one ten times as large, in each way that an input can grow.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::bench::{megabytes, milliseconds, observe};
use crate::bench_editing::write_texts;
use crate::{product, toolkit};

const SM: u32 = 90;
/// Twice what is linear, because the larger input falls out of the processor's caches.
const MAX_GROWTH: f64 = 20.0;
const RUNS: usize = 3;

/// They read `fatbin`, `cubin` or its texts. `diff` holds that against one in which every piece has another constant.
const COMMANDS: [&str; 29] = [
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
    "graph -k k0000000 -o out fatbin",
    "report -o out fatbin",
    "cuobjdump -sass fatbin",
    "cuobjdump -sass -fun k0000000 fatbin",
    "cuobjdump -elf fatbin",
    "cuobjdump -ptx -res-usage -symbols fatbin",
    "cuobjdump -lelf -ltext fatbin",
    "nvprune -arch sm_90 -o out fatbin",
    "sass --editable cubin",
    "asm moved -o out",
    "asm open -o out",
    "patch fatbin moved -o out",
    "nvdisasm cubin",
    "nvdisasm -c -gi cubin",
    "nvdisasm -c -plr cubin",
    "nvdisasm -bbcfg cubin",
    "nvdisasm -json cubin",
];

#[derive(clap::Args)]
pub struct Options {
    /// Only the commands that hold this text
    #[arg(default_value = "")]
    only: String,
}

#[derive(Clone, Copy)]
struct Shape {
    cubins: usize,
    kernels: usize,
    /// Of a kernel. Each is a loop with a branch in it.
    pieces: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    let small = Shape { cubins: 1, kernels: 1, pieces: 4 };
    let growths = [
        ("more cubins", [500, 5000].map(|cubins| Shape { cubins, ..small })),
        ("more kernels in a cubin", [500, 5000].map(|kernels| Shape { kernels, ..small })),
        ("a longer kernel", [500, 5000].map(|pieces| Shape { pieces, ..small })),
    ];
    let mut faults = 0;
    for (title, shapes) in growths {
        println!("{title:46}{:>12}{:>12}{:>8}{:>10}{:>10}", "time", "at 10x", "growth", "heap", "at 10x");
        let [usual, larger] = shapes.map(Shape::folder);
        let (usual, larger) = (usual?, larger?);
        write_texts(&product, &usual.join("cubin"))?;
        write_texts(&product, &larger.join("cubin"))?;
        let applies = |line: &&str| line.contains(&options.only) && (shapes[0].cubins == 1 || line.contains("fatbin"));
        for line in COMMANDS.into_iter().filter(applies) {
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

impl Shape {
    /// Makes the inputs, unless an earlier run has: ptxas takes minutes for the largest.
    fn folder(self) -> Result<PathBuf> {
        let Self { cubins, kernels, pieces } = self;
        let folder = crate::workspace::workspace_root().join(format!("target/scaling/{cubins}-{kernels}-{pieces}"));
        fs::create_dir_all(&folder)?;
        let first_name = regex::bytes::Regex::new("k0000000")?;
        for (name, constant) in [("edited", 5), ("fatbin", 3)].into_iter().filter(|one| !folder.join(one.0).exists()) {
            let ptx = self.ptx(constant);
            fs::write(folder.join("ptx"), &ptx)?;
            let mut ptxas = Command::new(toolkit::ptxas_for(SM)?);
            let options = [&format!("-arch=sm_{SM}"), "-O1", "-lineinfo", "ptx", "-o", "cubin"];
            toolkit::succeed(ptxas.args(options).current_dir(&folder))?;
            let module = fatbin(&fs::read(folder.join("cubin"))?, ptx.as_bytes());
            let renamed = |number| first_name.replace_all(&module, format!("k{number:07}").as_bytes()).into_owned();
            fs::write(folder.join(name), (0..cubins).flat_map(renamed).collect::<Vec<_>>())?;
        }
        Ok(folder)
    }

    fn ptx(self, constant: usize) -> String {
        let piece = |number: usize| {
            format!(
                ".loc 1 {} 1\nloop{number}:\nld.volatile.global.u32 a, [p+{}];\nmad.lo.u32 b, b, {constant}, a;\n\
                 setp.eq.u32 c, a, {number};\n@c bra skip{number};\nst.volatile.global.u32 [p], b;\nmembar.cta;\n\
                 skip{number}:\nsetp.gt.u32 c, b, a;\n@c bra loop{number};\n",
                number + 1,
                4 * number
            )
        };
        let body: String = (0..self.pieces).map(piece).collect();
        let kernel = |number| {
            format!(
                ".visible .entry k{number:07}(.param .u64 data)\n{{\n.reg .u64 p;\n.reg .u32 a, b;\n.reg .pred c;\n\
                 ld.param.u64 p, [data];\nmov.u32 b, {number};\n{body}ret;\n}}\n"
            )
        };
        let kernels: String = (0..self.kernels).map(kernel).collect();
        format!(".version 8.0\n.target sm_{SM}\n.address_size 64\n{kernels}.file 1 \"scaling.cu\"\n")
    }
}

/// Without compression, so that a kernel can be renamed in place.
fn fatbin(cubin: &[u8], ptx: &[u8]) -> Vec<u8> {
    let entry = |kind: u64, payload: &[u8]| {
        let size = (payload.len() + 1).next_multiple_of(8);
        let header = [64 << 32 | 0x101 << 16 | kind, size as u64, 0, u64::from(SM) << 32 | 8 << 16, 0, 0x11, 0, 0];
        [header.map(u64::to_le_bytes).as_flattened(), payload, &vec![0; size - payload.len()]].concat()
    };
    let entries = [entry(2, cubin), entry(1, ptx)].concat();
    [[0x0010_0001_BA55_ED50, entries.len() as u64].map(u64::to_le_bytes).as_flattened(), &entries].concat()
}
