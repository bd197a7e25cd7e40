//! Compiles the descriptions to static tables, so that nothing is parsed or allocated at start-up.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use cudump_spec::Description;

const DESCRIPTION: &str = "descriptions/volta";

fn main() {
    println!("cargo::rerun-if-changed={DESCRIPTION}");
    if let Err(error) = generate() {
        println!("cargo::error={DESCRIPTION}/{error}");
    }
}

fn generate() -> Result<(), Box<dyn Error>> {
    let description = Description::parse(&Description::read_files(Path::new(DESCRIPTION))?)?;
    let compiled = cudump_spec::compile(&description)?;
    let out = env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    fs::write(Path::new(&out).join("tables.rs"), compiled.rust)?;
    fs::write(Path::new(&out).join("spellings.bin"), compiled.spellings)?;
    Ok(fs::write(Path::new(&out).join("text.txt"), compiled.text)?)
}
