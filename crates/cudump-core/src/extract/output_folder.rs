//! Saves files in one folder, under names that are unique, short and safe on every system.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use cudump_binary::Fault;

use crate::devices::is_reserved_name;
use crate::files_read::{self, FileId};
use crate::inputs::FolderFiles;
use crate::replacement::{self, holds};

const MAX_STEM_LENGTH: usize = 40;

pub struct OutputFolder {
    path: PathBuf,
    named_inputs: HashSet<FileId>,
    /// They may not have been read yet when an output asks for their name.
    inputs_in_folders: HashSet<FileId>,
    replaces: bool,
    /// How often each name has been asked for. It is in lower case, because some file systems ignore case.
    uses: HashMap<String, usize>,
    written: HashSet<PathBuf>,
}

impl OutputFolder {
    pub fn new(path: &Path, inputs: &[PathBuf], replaces: bool) -> Self {
        let named_inputs = inputs.iter().filter_map(|input| FileId::of(input)).collect();
        // A folder that is not there yet has nothing to lose.
        let folders = inputs.iter().filter(|input| path.exists() && input.is_dir());
        let inputs_in_folders = folders.flat_map(|folder| FolderFiles::of(folder).files).map(|file| file.id).collect();
        let (uses, written) = Default::default();
        Self { path: path.into(), named_inputs, inputs_in_folders, replaces, uses, written }
    }

    /// The folder may lie in one that is being read.
    pub fn has_written(&self, file: &Path) -> bool {
        real_path(file).is_ok_and(|file| self.written.contains(&file))
    }

    /// `stem` may be any text, and `ending` is a safe one. Returns the path that the file got.
    pub fn save(
        &mut self,
        stem: &str,
        ending: &str,
        contents: &[u8],
        like: Option<&Permissions>,
    ) -> Result<PathBuf, Fault> {
        let made = fs::create_dir_all(&self.path).and_then(|()| real_path(&self.path));
        let folder =
            made.map_err(|error| Fault::io(format_args!("cannot make the folder {}: {error}", self.path.display())))?;
        let name = self.take(&safe_stem(stem), ending, &folder, contents);
        let (path, shown) =
            (folder.join(&name), if self.path == Path::new(".") { name.into() } else { self.path.join(name) });
        match fs::symlink_metadata(&path) {
            Ok(existing) if existing.is_file() && holds(&path, contents).unwrap_or(false) => {}
            Ok(_) if !self.replaces => {
                return Err(Fault::refused(format_args!(
                    "{} is there already, with other contents; --force replaces it",
                    shown.display()
                )));
            }
            _ => replacement::save(&path, contents, like)
                .map_err(|error| Fault::io(format_args!("cannot write {}: {error}", shown.display())))?,
        }
        self.written.insert(path);
        Ok(shown)
    }

    /// No safe stem has a `+`, so a repeated name cannot take that of another.
    fn take(&mut self, stem: &str, ending: &str, folder: &Path, contents: &[u8]) -> String {
        let uses = self.uses.entry(format!("{stem}{ending}").to_lowercase()).or_default();
        loop {
            *uses += 1;
            let name = if *uses == 1 { format!("{stem}{ending}") } else { format!("{stem}+{uses}{ending}") };
            let path = folder.join(&name);
            let Some(existing) = FileId::of(&path) else { return name };
            let is_input = self.inputs_in_folders.contains(&existing) || files_read::contains(&path);
            // What an earlier run left in a folder that is read keeps its name, and is not written again.
            let is_same = || !path.is_symlink() && holds(&path, contents).unwrap_or(false);
            if !self.named_inputs.contains(&existing) && (!is_input || is_same()) {
                return name;
            }
        }
    }
}

/// On Windows, not every file system can resolve a path.
fn real_path(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

fn safe_stem(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let stem: String = text.chars().take(MAX_STEM_LENGTH).map(safe).collect();
    if is_reserved_name(&stem) || stem.is_empty() || stem.starts_with('-') { format!("_{stem}") } else { stem }
}
