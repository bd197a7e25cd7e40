//! Makes an edit for a real file, and holds what NVIDIA's cuobjdump finds in the result against it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cudump_binary::Cubin;

use super::entries::hash;
use super::output::said;
use crate::toolkit;

/// `e_shoff` in ELF64.
const SECTION_TABLE_FIELD: usize = 0x28;
const SECTION_HEADER_SIZE: usize = 64;

pub struct Edit {
    pub path: PathBuf,
    /// The values of `--at` that lead to the original.
    pub places: Vec<String>,
    original: Vec<u8>,
    bytes: Vec<u8>,
}

impl Edit {
    /// The largest cubin for `sm`, with so many more bytes, which do not compress.
    pub fn make(product: &Path, input: &Path, sm: u32, growth: usize, work: &Path) -> Result<Option<Self>> {
        let folder = work.join("cubins");
        let mut extract = Command::new(product);
        if said(extract.arg("extract").arg(input).arg(format!("--arch={sm}")).arg("-o").arg(&folder)).is_err() {
            return Ok(None);
        }
        let cubins = files_in(&folder)?.into_iter().filter(|path| path.extension().is_some_and(|it| it == "cubin"));
        let Some(largest) = cubins.max_by_key(|path| path.metadata().map_or(0, |it| it.len())) else { return Ok(None) };
        let file = fs::read(&largest)?;
        let cubin = Cubin::parse(&file[..])?;
        let original = cubin.image().to_vec();
        let table = usize::from_le_bytes(original[SECTION_TABLE_FIELD..][..8].try_into()?);
        let mut bytes = original.clone();
        let mut random = fastrand::Rng::with_seed(1);
        bytes.extend((original.len()..(original.len() + growth).next_multiple_of(8)).map(|_| random.u8(..)));
        let moved_table = bytes.len().to_le_bytes();
        bytes[SECTION_TABLE_FIELD..][..8].copy_from_slice(&moved_table);
        bytes.extend(&original[table..][..cubin.sections().len() * SECTION_HEADER_SIZE]);
        let path = work.join("edit.cubin");
        fs::write(&path, &bytes)?;

        // Where several cubins have its kernels, the original is the one that it does not change.
        let try_original = |at: Option<&str>| {
            let mut patch = Command::new(product);
            let run =
                patch.arg("patch").args([input, &largest]).arg("--dry-run").args(at.map(|at| format!("--at={at}")));
            anyhow::Ok(String::from_utf8(run.output()?.stderr)?)
        };
        let mut places = Vec::new();
        for place in try_original(None)?.lines().filter_map(|line| line.split_once("--at '")?.1.strip_suffix('\'')) {
            places.extend(try_original(Some(place))?.contains("nothing changes").then(|| place.to_owned()));
        }
        Ok(Some(Self { path, places, original, bytes }))
    }

    /// Every cubin and PTX must be as it was, but the original, which must have become the edit.
    pub fn check(&self, input: &Path, patched: &Path, work: &Path) -> Result<String> {
        let extracted = |cuobjdump: &Path, file: &Path| {
            let folder = tempfile::tempdir_in(work)?;
            said(
                Command::new(cuobjdump).args(["-all", "-xelf", "all", "-xptx", "all"]).arg(file).current_dir(&folder),
            )?;
            let hashes = files_in(folder.path())?.into_iter().map(|path| Ok(hash(&fs::read(path)?)));
            hashes.collect::<Result<Vec<_>>>()
        };
        let read = |cuobjdump: PathBuf| Some((extracted(&cuobjdump, input).ok()?, cuobjdump));
        let Some((before, cuobjdump)) = toolkit::every("cuobjdump").into_iter().find_map(read) else {
            return Ok("skipped: no cuobjdump reads the original".into());
        };
        let (old, new) = (hash(&self.original), hash(&self.bytes));
        let copies = before.iter().filter(|&&hash| hash == old).count();
        let expected: Vec<_> = before.into_iter().map(|hash| if hash == old { new } else { hash }).collect();
        let found = extracted(&cuobjdump, patched).context("cuobjdump reads the original, and not the result")?;
        ensure!(found == expected, "cuobjdump extracts other files than it should");
        Ok(match copies {
            0 => "skipped: cuobjdump does not find the original".into(),
            _ => format!(
                "of the {} files that cuobjdump extracts, {copies} are the edit and the rest identical",
                found.len()
            ),
        })
    }
}

/// Sorted, and from the folders within it too.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
