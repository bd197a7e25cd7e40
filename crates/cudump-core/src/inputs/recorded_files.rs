//! The cubins of a profile, as the members of a package.

use std::sync::Arc;

use cudump_binary::{Binary, Fault, FaultKind};
use cudump_profile::{Container, Recording};

use super::file::{Dropped, File, Found, Place, Send};
use super::recorded::RecordedModule;
use super::recordings::{container_of, read_recording};
use crate::progress::Progress;

const NO_CODE: &str = "this profile holds no code; `cudump profile` reads it, and its --binary adds the code";

impl File {
    /// One of the cubins of the profile at `place`.
    pub fn of_recording(place: &Place, recording: &Recording, module: RecordedModule) -> Self {
        let cubin = &recording.modules[module.number - 1].cubin;
        let members = vec![format!("{}.cubin", module.number)];
        let place = Place { members, size: cubin.len() as u64, recorded: Some(Arc::new(module)), ..place.clone() };
        Self { place, binary: Binary::from_bytes(cubin.to_vec()) }
    }
}

/// `None` if it is no profile. `is_on_disk` tells whether the place's path is that of a regular file.
pub(super) fn send_recorded(
    place: &Place,
    bytes: &[u8],
    is_on_disk: bool,
    send: Send<'_>,
) -> Option<Result<(), Dropped>> {
    let read = match container_of(bytes)? {
        Container::Trace => Err(Fault::unsupported(NO_CODE)),
        _ => read_recording(bytes, is_on_disk.then_some(&place.path), &Progress::hidden()),
    };
    let mut recording = match read {
        Err(fault) if fault.kind() == FaultKind::NoMatch => return None,
        Err(fault) => return Some(send(Found::Fault(place.locate(fault)))),
        Ok(recording) => recording,
    };
    let mut faults = std::mem::take(&mut recording.faults);
    faults.extend(recording.modules.is_empty().then(|| Fault::unsupported(NO_CODE)));
    let modules = RecordedModule::all(&recording, &recording.activities).into_iter();
    let files = modules.map(|module| Found::File(File::of_recording(place, &recording, module)));
    let faults = faults.into_iter().map(|fault| Found::Fault(place.locate(fault)));
    Some([Found::Package(place.clone())].into_iter().chain(files).chain(faults).try_for_each(send))
}
