//! Goes through files, folders and standard input, on a thread that unpacks the next file while one is worked on.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::{fs, iter, panic, thread};

use cudump_binary::{Binary, Fault};

use super::file::{Dropped, File, Found, Place, Send, open};
use super::folder::{FolderFiles, Listed};
use super::format::Format;
use super::input::Input;
use super::package_marks::MAX_ZIP_END_SIZE;
use super::packages::{Unpacker, images_in_folder};
use super::recorded_files::send_recorded;
use crate::progress::Progress;

/// Everything in `inputs`, in order.
pub fn walk(inputs: &[Input], progress: &Progress) -> impl Iterator<Item = Found> + use<> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let (inputs, progress) = (inputs.to_vec(), progress.clone());
    let started = thread::Builder::new().spawn(move || {
        let send = |found| sender.send(found).map_err(|_| Dropped);
        inputs.iter().try_for_each(|input| walk_one(input.path(), input.bytes(), &progress, &send))
    });
    let end = iter::once_with(move || match started {
        Ok(thread) => thread.join().map_or_else(|panic| panic::resume_unwind(panic), |_| None),
        Err(error) => Some(Found::Fault(Fault::io(format_args!("cannot start a thread to read the input: {error}")))),
    });
    receiver.into_iter().chain(end.flatten())
}

/// The files that can hold device code, and the faults.
pub fn files(inputs: &[Input], progress: &Progress) -> impl Iterator<Item = Result<File, Fault>> + use<> {
    walk(inputs, progress).filter_map(|found| match found {
        Found::File(file) => Some(Ok(file)),
        Found::Fault(fault) => Some(Err(fault)),
        Found::Other(_) | Found::Package(_) => None,
    })
}

fn walk_one(path: &Path, bytes: Option<&[u8]>, progress: &Progress, send: Send<'_>) -> Result<(), Dropped> {
    let place = Place::at(path);
    if let Some(bytes) = bytes {
        let binary = if bytes.is_empty() {
            Err(Fault::damaged("the file is empty"))
        } else {
            Ok(Binary::from_bytes(bytes.into()))
        };
        return named(binary, place, false, progress, send);
    }
    if path == Path::new("-") {
        return named(open(path), Place { path: "stdin".into(), ..place }, false, progress, send);
    }
    if !path.is_dir() {
        return named(open(path), place, path.is_file(), progress, send);
    }
    let FolderFiles { files, faults, .. } = FolderFiles::of(path);
    faults.into_iter().try_for_each(|fault| send(Found::Fault(fault)))?;
    let layers = images_in_folder(&place, &files, progress, send)?;
    for Listed { path: file, size, .. } in files.into_iter().filter(|file| !layers.contains(&file.id)) {
        let below_folder = file.strip_prefix(path).ok().map(Path::to_owned);
        let place = Place { path: file, below_folder, size, ..place.clone() };
        match format_on_disk(&place.path, size) {
            Err(cause) => send(Found::Fault(place.locate(cause))),
            Ok(None) => send(Found::Other(place)),
            Ok(Some(_)) => opened(open(&place.path), place, progress, send),
        }?;
    }
    Ok(())
}

/// Most files are small, and reading those is quicker than mapping them. Of the others only the ends are touched.
fn format_on_disk(path: &Path, size: u64) -> Result<Option<Format>, Fault> {
    let file = fs::File::open(path).map_err(|error| Fault::io(format_args!("cannot open the file: {error}")))?;
    let name = path.to_string_lossy();
    if size > MAX_ZIP_END_SIZE as u64 {
        return Ok(Format::of(Binary::from_file(&file)?.bytes(), &name));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size)
        .read_to_end(&mut bytes)
        .map_err(|error| Fault::io(format_args!("cannot read the file: {error}")))?;
    Ok(Format::of(&bytes, &name))
}

/// Only a profile that was asked for by name counts. The cubins of one in a folder or a package are not what is shipped.
fn named(
    binary: Result<Binary, Fault>,
    place: Place,
    is_on_disk: bool,
    progress: &Progress,
    send: Send<'_>,
) -> Result<(), Dropped> {
    let sent = binary.as_ref().ok().and_then(|binary| {
        let place = Place { size: binary.bytes().len() as u64, ..place.clone() };
        send_recorded(&place, binary.bytes(), is_on_disk, send)
    });
    sent.unwrap_or_else(|| opened(binary, place, progress, send))
}

fn opened(binary: Result<Binary, Fault>, place: Place, progress: &Progress, send: Send<'_>) -> Result<(), Dropped> {
    match binary {
        Ok(binary) => {
            let size = binary.bytes().len() as u64;
            // A file that was asked for by name is looked into whatever it is.
            let format = Format::of(binary.bytes(), &place.path.to_string_lossy()).unwrap_or(Format::Binary);
            Unpacker::new(size, progress, send).file(File { place: Place { size, ..place }, binary }, format)
        }
        Err(cause) => send(Found::Fault(place.locate(cause))),
    }
}
