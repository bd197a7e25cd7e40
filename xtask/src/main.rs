//! Development tasks: the only code that runs NVIDIA's tools.

mod bench;
mod bench_advise;
#[cfg(unix)]
mod bench_check;
mod bench_commands;
mod bench_diff;
mod bench_editing;
#[cfg(unix)]
mod bench_explorer;
mod bench_shipping;
#[cfg(unix)]
mod clients;
mod compare_accesses;
mod compare_kernels;
mod conformance;
mod cubins;
#[cfg(target_os = "linux")]
mod gpu;
mod inputs;
mod life_ranges;
mod meanings;
mod operations;
mod probe;
mod product;
mod profiles;
#[cfg(unix)]
mod pruning;
mod sample;
#[cfg(unix)]
mod scaling;
#[cfg(target_os = "linux")]
mod systems;
mod timing;
mod toolkit;
mod workspace;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Derive and check the instruction-set descriptions from what nvdisasm prints
    Probe(probe::Options),
    /// Compare listings with those of NVIDIA's tools, on real binaries and on random words
    Conformance(conformance::Options),
    /// Compare the decoder's reads and writes with `nvdisasm -plr` on real cubins
    CompareAccesses(compare_accesses::Options),
    /// Check catalog/operations.txt against the compiler, and write catalog/latencies.txt
    Operations(operations::Options),
    /// Check catalog/meanings.txt against the compiler, on random integer expressions
    Meanings(meanings::Options),
    /// Learn catalog/timing_cycles.txt from the compiler, and try the hazard check and the scheduler on compiled code
    Timing(timing::Options),
    /// Time cudump beside NVIDIA's tools, and measure its memory
    Bench(bench::Options),
    /// Time sass --editable and asm, beside CuAssembler
    BenchEditing(bench_editing::Options),
    /// Time view and report, in Chromium
    #[cfg(unix)]
    BenchExplorer(bench_explorer::Options),
    /// Time check, and count its verdicts
    #[cfg(unix)]
    BenchCheck(bench_check::Options),
    /// Time profile beside HolisticTraceAnalysis, and on a very large trace
    BenchProfile(profiles::BenchOptions),
    /// Time `advise` beside cuxray
    BenchAdvise(bench_advise::Options),
    /// Time the reading of packages and of many files, and hold size against cubloaty
    BenchShipping(bench_shipping::Options),
    /// Time every command that reads a library beside our own listing, and measure its heap
    BenchCommands(bench_commands::Options),
    /// Time diff on ever longer kernels
    BenchDiff(bench_diff::Options),
    /// Run Triton, tritonparse, Numba and tinygrad on the shims and on NVIDIA's tools, and compare
    #[cfg(unix)]
    Clients,
    /// Compare `cudump kernels` with `ptxas -v` and with NVIDIA's occupancy calculator
    CompareKernels(compare_kernels::Options),
    /// Pack all that only a GPU can settle, for a machine that has just a driver
    #[cfg(target_os = "linux")]
    Gpu(gpu::Options),
    /// Download the open-source binaries of the manual's figures into target/inputs
    Inputs,
    /// Hold profile against nvprof and HolisticTraceAnalysis, and reports against themselves
    Profiles(profiles::Options),
    /// Prune or patch real binaries and wheels, and try the results with NVIDIA's tools, the loader, strip, patchelf and pip
    #[cfg(unix)]
    Pruning(pruning::Options),
    /// Rebuild the samples and the tests' cubins from their sources
    Sample,
    /// Measure every command's time and heap on an input and on one ten times as large
    #[cfg(unix)]
    Scaling(scaling::Options),
    /// Run the Rust tests for Windows under Wine
    #[cfg(target_os = "linux")]
    Windows(systems::Options),
    /// Run the Rust tests for Linux on Arm under QEMU
    #[cfg(target_os = "linux")]
    Arm(systems::Options),
    /// Print the path of one of NVIDIA's tools, installing it if need be
    Tool { name: String },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::CompareAccesses(options) => compare_accesses::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Inputs => inputs::run(),
        Task::Operations(options) => operations::run(&options),
        Task::Timing(options) => timing::run(&options),
        Task::Probe(options) => probe::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::BenchEditing(options) => bench_editing::run(&options),
        #[cfg(unix)]
        Task::BenchCheck(options) => bench_check::run(&options),
        #[cfg(unix)]
        Task::BenchExplorer(options) => bench_explorer::run(&options),
        Task::BenchAdvise(options) => bench_advise::run(&options),
        Task::Meanings(options) => meanings::run(&options),
        Task::BenchProfile(options) => profiles::bench(&options),
        Task::Profiles(options) => profiles::run(&options),
        Task::BenchShipping(options) => bench_shipping::run(&options),
        Task::BenchCommands(options) => bench_commands::run(&options),
        Task::BenchDiff(options) => bench_diff::run(&options),
        #[cfg(unix)]
        Task::Clients => clients::run(),
        Task::CompareKernels(options) => compare_kernels::run(&options),
        #[cfg(unix)]
        Task::Pruning(options) => pruning::run(&options),
        #[cfg(target_os = "linux")]
        Task::Gpu(options) => gpu::run(&options),
        Task::Sample => sample::run(),
        #[cfg(unix)]
        Task::Scaling(options) => scaling::run(&options),
        #[cfg(target_os = "linux")]
        Task::Windows(options) => systems::windows::run(&options),
        #[cfg(target_os = "linux")]
        Task::Arm(options) => systems::arm::run(&options),
        Task::Tool { name } => toolkit::tool(&name).map(|path| println!("{}", path.display())),
    }
}
