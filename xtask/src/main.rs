//! Development tasks: the only code that runs NVIDIA's tools.

mod probe;
mod toolkit;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Derive and check the instruction-set descriptions from what nvdisasm prints
    Probe(probe::Options),
    /// Print the path of one of NVIDIA's tools, installing it if need be
    Tool { name: String },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Probe(options) => probe::run(&options),
        Task::Tool { name } => toolkit::tool(&name).map(|path| println!("{}", path.display())),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}
