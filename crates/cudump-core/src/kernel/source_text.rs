//! The text of source files. The paths come from a binary, so nothing outside one folder is ever read.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use cudump_binary::Fault;

use super::site::Site;
use crate::files_read;

const MAX_SIZE: u64 = 16 << 20;
/// Each end of a path is tried.
const MAX_PATH_LENGTH: usize = 4096;

type Cache<Key> = Mutex<HashMap<Key, Option<Arc<SourceText>>>>;

pub struct SourceTexts {
    root: PathBuf,
    files: Cache<String>,
    /// By the cubin in a profile, and the path.
    saved: Cache<(String, String)>,
}

pub struct SourceText {
    /// Below the root.
    pub path: PathBuf,
    lines: Vec<String>,
}

impl SourceTexts {
    pub fn under(root: &Path) -> Result<Self, Fault> {
        let folder = fs::read_dir(root).and_then(|_| root.canonicalize());
        let root = folder
            .map_err(|error| Fault::io(format_args!("cannot use {} as the source root: {error}", root.display())))?;
        Ok(Self { root, files: Mutex::default(), saved: Mutex::default() })
    }

    /// `recorded` is where the compiler found the file. It may have been built in another folder, so the longest end of
    /// that path that exists under the root counts.
    pub fn get(&self, recorded: &str) -> Option<Arc<SourceText>> {
        let mut files = self.files.lock().expect("no thread panics with the lock");
        files.entry(recorded.to_owned()).or_insert_with(|| self.find(recorded).map(Arc::new)).clone()
    }

    /// The same, but the text that a profile has saved comes first, as that is what was compiled.
    pub fn for_site(&self, site: &Site, recorded: &str) -> Option<Arc<SourceText>> {
        let Some(module) = site.recorded_module() else { return self.get(recorded) };
        let read = || {
            let saved =
                module.sources.iter().find(|file| file.path == recorded && file.text.len() as u64 <= MAX_SIZE)?;
            let name = recorded.rsplit(['/', '\\']).next().unwrap_or_default();
            Some(Arc::new(SourceText::new(format!("{name} in the profile").into(), &saved.text)))
        };
        let mut saved = self.saved.lock().expect("no thread panics with the lock");
        let text = saved.entry((site.file.clone(), recorded.to_owned())).or_insert_with(read).clone();
        text.or_else(|| self.get(recorded))
    }

    fn find(&self, recorded: &str) -> Option<SourceText> {
        let recorded = Some(recorded).filter(|path| path.len() <= MAX_PATH_LENGTH)?.replace('\\', "/");
        let ends = recorded.match_indices('/').map(|(slash, _)| Path::new(&recorded[slash + 1..]));
        let is_plain =
            |path: &&Path| path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        [Path::new(&recorded)]
            .into_iter()
            .filter(is_plain)
            .chain(ends.filter(is_plain))
            .find_map(|path| self.read(path))
    }

    fn read(&self, relative: &Path) -> Option<SourceText> {
        // A link may lead out of the root.
        let path = self.root.join(relative).canonicalize().ok()?;
        let inner = path.strip_prefix(&self.root).ok()?.to_owned();
        fs::metadata(&path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_SIZE)?;
        files_read::add(&path);
        Some(SourceText::new(inner, &fs::read(&path).ok()?))
    }
}

impl SourceText {
    fn new(path: PathBuf, bytes: &[u8]) -> Self {
        let lines = encoding_rs::UTF_8.decode(bytes).0.lines().map(|line| line.replace('\t', "    ")).collect();
        Self { path, lines }
    }

    /// From 1.
    pub fn line(&self, number: u64) -> Option<&str> {
        self.lines.get(usize::try_from(number).ok()?.checked_sub(1)?).map(String::as_str)
    }
}
