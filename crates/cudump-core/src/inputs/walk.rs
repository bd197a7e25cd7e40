//! Goes through files, folders and standard input, on a thread that unpacks the next file while one is worked on.

use std::cell::RefCell;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::{fs, iter, mem, panic, thread};

use cudump_binary::{Binary, Fault};

use super::file::{Dropped, File, Found, Place, Send, open};
use super::folder::{FolderFiles, Listed};
use super::format::Format;
use super::input::Input;
use super::packages::{Unpacker, images_in_folder};
use super::recorded_files::send_recorded;
use crate::progress::Progress;
use crate::{files_read, ordered};

/// Small files are handed over together, because waking a thread costs more than reading one.
const BATCH_SIZE: u64 = 4 << 20;
const BATCH_LENGTH: u64 = 256;
/// Up to this size, reading a file is quicker than mapping it.
const MAX_SIZE_TO_READ: u64 = 256 << 10;

/// Everything in `inputs`, in order.
pub fn walk(inputs: &[Input], progress: &Progress) -> impl Iterator<Item = Found> + use<> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let (inputs, progress) = (inputs.to_vec(), progress.clone());
    let started = thread::Builder::new().spawn(move || {
        let batch = RefCell::new((Vec::new(), 0));
        let send = |found| {
            let (waiting, size) = &mut *batch.borrow_mut();
            *size += match &found {
                Found::File(file) => file.place.size + BATCH_SIZE / BATCH_LENGTH,
                Found::Other(_) => BATCH_SIZE / BATCH_LENGTH,
                Found::Package(_) | Found::Fault(_) => BATCH_SIZE,
            };
            waiting.push(found);
            if *size >= BATCH_SIZE {
                *size = 0;
                sender.send(mem::take(waiting)).map_err(|_| Dropped)?;
            }
            Ok(())
        };
        inputs.iter().try_for_each(|input| walk_one(input.path(), input.bytes(), &progress, &send))?;
        sender.send(batch.take().0).map_err(|_| Dropped)
    });
    let end = iter::once_with(move || match started {
        Ok(thread) => thread.join().map_or_else(|panic| panic::resume_unwind(panic), |_| None),
        Err(error) => Some(Found::Fault(Fault::io(format_args!("cannot start a thread to read the input: {error}")))),
    });
    receiver.into_iter().flatten().chain(end.flatten())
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
    let FolderFiles { mut files, faults, .. } = FolderFiles::of(path);
    faults.into_iter().try_for_each(|fault| send(Found::Fault(fault)))?;
    let layers = images_in_folder(&place, &files, progress, send)?;
    files.retain(|file| !layers.contains(&file.id));
    let read = |Listed { path: file, size, .. }: &Listed| {
        let below_folder = file.strip_prefix(path).ok().map(Path::to_owned);
        (Place { below_folder, size: *size, ..Place::at(file) }, open_if_wanted(file, *size).transpose())
    };
    ordered::for_each_file(
        &files,
        |file| file.size.min(MAX_SIZE_TO_READ),
        read,
        |(place, binary)| match binary {
            Some(binary) => opened(binary, place, progress, send),
            None => send(Found::Other(place)),
        },
    )
}

/// Of a large file that cannot hold device code, only the ends are touched.
fn open_if_wanted(path: &Path, size: u64) -> Result<Option<Binary>, Fault> {
    let file = fs::File::open(path).map_err(|error| Fault::io(format_args!("cannot open the file: {error}")))?;
    let binary = if size > MAX_SIZE_TO_READ {
        Binary::from_file(&file)?
    } else {
        let mut bytes = Vec::with_capacity(size as usize);
        let read = file.take(size).read_to_end(&mut bytes);
        read.map_err(|error| Fault::io(format_args!("cannot read the file: {error}")))?;
        Binary::from_bytes(bytes)
    };
    if Format::of(binary.bytes(), &path.to_string_lossy()).is_none() {
        return Ok(None);
    }
    // Opening it by name finds a thin archive's members, and says that an empty file is so.
    if binary.bytes().is_empty() || binary.bytes().starts_with(b"!<thin>") {
        return open(path).map(Some);
    }
    files_read::add(path);
    Ok(Some(binary))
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
