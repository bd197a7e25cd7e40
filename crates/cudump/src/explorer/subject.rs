//! What the page is about: binaries and profiles, opened.

use std::fs;
use std::path::PathBuf;

use cudump_binary::Fault;
use cudump_core::inputs::{File, Image, is_recording, recording};
use cudump_core::kernel::Site;
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::profile::model::Recording;
use cudump_core::{Input, Progress, Query};

use super::paths::Paths;

pub struct Subject {
    pub inputs: Vec<PathBuf>,
    pub paths: Paths,
    /// The inputs that are no profiles.
    pub binaries: Vec<Input>,
    pub profiles: Vec<(Input, Recording)>,
    /// Those of the binaries, and the cubins of the profiles.
    pub files: Vec<File>,
    pub faults: Vec<Fault>,
}

/// The code that a query selects.
pub struct Cubins<'f> {
    pub images: Vec<(Site, Image<'f>)>,
    /// Of every target, since a cubin may come from that of an older one.
    pub ptx: Vec<(Site, Image<'f>)>,
}

impl Subject {
    pub fn open(inputs: &[PathBuf], keeps_paths: bool, progress: &Progress) -> Outcome<Self> {
        let is_stream = |path: &&PathBuf| {
            path.as_os_str() == "-"
                || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
        };
        if let Some(path) = inputs.iter().find(is_stream) {
            let path = path.display();
            return Err(Stop::fatal(format_args!(
                "the page reads its input several times, so save '{path}' as a file"
            )));
        }
        let (mut binaries, mut profiles, mut with_code, mut faults) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for input in inputs.iter().map(Input::at) {
            if !is_recording(&input) {
                with_code.push(input.clone());
                binaries.push(input);
                continue;
            }
            match recording(&input, progress) {
                Ok(mut recording) => {
                    faults.append(&mut recording.faults);
                    with_code.extend((!recording.modules.is_empty()).then(|| input.clone()));
                    profiles.push((input, recording));
                }
                Err(fault) => faults.push(fault),
            }
        }
        let everything = Query::default();
        let search = Search::new(&everything, Wanted::Kernels, progress);
        let files = search.files(&with_code).collect();
        faults.extend(search.into_faults());
        Ok(Self { inputs: inputs.to_vec(), paths: Paths::new(inputs, keeps_paths), binaries, profiles, files, faults })
    }

    pub fn cubins(&self, search: &Search<'_>) -> Cubins<'_> {
        let everything = Query::default();
        let ptx = Search::new(&everything, Wanted::Ptx, search.progress).all_images(&self.files);
        Cubins { images: search.all_images(&self.files), ptx }
    }

    /// Ends the search for kernels. Returns the errors and then the notes: a profile, or a file of PTX alone, has
    /// something to show without a kernel.
    pub fn finish(&self, search: Search<'_>, cubins: &Cubins<'_>, is_narrowed: bool) -> [Vec<Fault>; 2] {
        let mut errors = self.faults.clone();
        let found = if self.files.is_empty() && !(errors.is_empty() && self.profiles.is_empty()) {
            Vec::new()
        } else {
            search.finish()
        };
        let has_other = !cubins.ptx.is_empty() || !self.profiles.is_empty();
        let is_note = |fault: &Fault| {
            fault.kind() == cudump_binary::FaultKind::NoMatch && cubins.images.is_empty() && has_other && !is_narrowed
        };
        let (notes, found): (Vec<_>, Vec<_>) = found.into_iter().partition(is_note);
        errors.extend(found);
        [Vec::from_iter(indexmap::IndexSet::<Fault>::from_iter(errors)), notes]
    }

    pub fn messages(&self, faults: &[Fault]) -> Vec<String> {
        faults.iter().map(|fault| self.paths.text(&fault.to_string())).collect()
    }
}

impl<'f> Cubins<'f> {
    /// Whether there is no device code at all.
    pub fn is_empty(&self) -> bool {
        self.images.is_empty() && self.ptx.is_empty()
    }

    /// The PTX of a cubin's module that it may have been compiled from.
    pub fn ptx_for(&self, site: &Site) -> Vec<&(Site, Image<'f>)> {
        let fits = |(other, _): &&(Site, Image<'f>)| {
            (other.module, &other.file) == (site.module, &site.file)
                && other.architecture.number <= site.architecture.number
        };
        self.ptx.iter().filter(fits).collect()
    }
}
