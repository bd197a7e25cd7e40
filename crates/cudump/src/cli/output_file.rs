//! Saves a command's one result.

use std::path::{Path, PathBuf};

use cudump_core::outcome::{Outcome, Stop};
use cudump_core::{files_read, replacement};

use super::ui::Ui;

/// `-` is standard output. An earlier file is replaced only by a whole one.
pub fn save(path: &Path, inputs: &[PathBuf], contents: &[u8], ui: &mut Ui) -> Outcome {
    if path == Path::new("-") {
        return Ok(ui.out.write_all(contents)?);
    }
    inputs.iter().for_each(|input| files_read::add(input));
    if files_read::contains(path) {
        return Err(Stop::fatal(format_args!("{} is an input, and is not overwritten", path.display())));
    }
    let written = match replacement::replaceable(path) {
        Some(file) => replacement::save(&file, contents, None),
        None => replacement::write_through(path, contents),
    };
    written.map_err(|error| Stop::fatal(format_args!("cannot write {}: {error}", path.display())))
}
