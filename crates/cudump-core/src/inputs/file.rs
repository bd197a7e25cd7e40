//! A file among the inputs, and where it is.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cudump_binary::{Binary, Fault, Step};

use super::find_modules::find;
use super::modules::Module;
use super::recorded::RecordedModule;
use super::triton::{MAX_JSON_SIZE, TritonLaunch};
use crate::files_read;

/// What the walk through the inputs comes upon.
pub enum Found {
    /// A file of a format that can hold device code.
    File(File),
    /// Any other file.
    Other(Place),
    /// A wheel, zip, tar, conda or Debian package, or container image. Its members follow.
    Package(Place),
    Fault(Fault),
}

/// Where a file is, and how large.
#[derive(Debug, Clone)]
pub struct Place {
    /// The file on disk: the file itself, or the package that it is in.
    pub path: PathBuf,
    /// The names that lead to it through packages, outermost first.
    pub members: Vec<String>,
    /// The part of `path` below the folder that was given, if one was.
    pub below_folder: Option<PathBuf>,
    pub size: u64,
    /// Its compressed size in the package on disk, if that compresses each member apart, as a wheel does.
    pub download: Option<u64>,
    /// What Triton's JSON says: this file, or the one beside it.
    pub triton: Option<Arc<TritonLaunch>>,
    /// What the profile says, if it is a cubin in one.
    pub recorded: Option<Arc<RecordedModule>>,
}

impl Place {
    /// That of an input itself.
    pub fn at(path: &Path) -> Self {
        let (path, members) = (path.into(), Vec::new());
        Self { path, members, below_folder: None, size: 0, download: None, triton: None, recorded: None }
    }

    /// `model.whl: lib/_C.so`.
    pub fn name(&self) -> String {
        [&[self.path.display().to_string()], &self.members[..]].concat().join(": ")
    }

    /// The name within its input, such as `lib/_C.so`, which is the same in two builds. `None` for the input itself.
    pub fn inner_name(&self) -> Option<String> {
        let in_folder = self.below_folder.iter().map(|path| path.to_string_lossy().replace('\\', "/"));
        let steps: Vec<_> = in_folder.chain(self.members.iter().cloned()).collect();
        (!steps.is_empty()).then(|| steps.join(": "))
    }

    pub fn steps(&self) -> Vec<Step> {
        let members = self.members.iter().cloned().map(Step::PackageMember);
        [Step::File(self.path.clone())].into_iter().chain(members).collect()
    }

    /// A fault that was found in this file.
    pub fn locate(&self, fault: Fault) -> Fault {
        fault.within(self.steps())
    }
}

pub struct File {
    pub place: Place,
    pub binary: Binary,
}

impl File {
    /// The modules in the order of the file, those in data sections last. What cannot be read is added to `faults`.
    pub fn modules(&self, faults: &mut Vec<Fault>) -> Vec<Module<'_>> {
        let mut damage = Vec::new();
        let modules = find(&self.binary, &mut damage);
        faults.extend(damage.into_iter().map(|error| self.place.locate(error)));
        modules
    }
}

/// For a member of a package that holds no device code: notes the launch that it describes, if any.
pub(super) fn note_launch(place: Place, stream: impl Read) -> Place {
    let is_candidate = place.size <= MAX_JSON_SIZE && place.members.last().is_some_and(|name| name.ends_with(".json"));
    Place { triton: is_candidate.then(|| TritonLaunch::read(stream)).flatten(), ..place }
}

/// Nobody takes what is found any more.
pub(super) struct Dropped;

pub(super) type Send<'s> = &'s dyn Fn(Found) -> Result<(), Dropped>;

/// One file as it is. `-` is standard input.
pub fn open(path: &Path) -> Result<Binary, Fault> {
    files_read::add(path);
    let binary = if path == Path::new("-") { Binary::from_stream(io::stdin().lock()) } else { Binary::open(path) }?;
    binary.thin_member_paths().for_each(files_read::add);
    Ok(binary)
}
