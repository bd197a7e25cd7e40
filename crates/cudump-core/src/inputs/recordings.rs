//! Opens recorded profiles, compressed or not.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::Path;
use std::{env, fs};

use cudump_binary::{Fault, FaultKind, Step};
use cudump_profile::{Container, Recording, read_database, read_report, read_trace};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
use tempfile::NamedTempFile;

use super::compression::{Compression, unpacked};
use super::folder::FolderFiles;
use super::input::Input;
use super::packages::{ALLOWANCE, Checked, MAX_RATIO};
use crate::bytes::Bytes;
use crate::files_read;
use crate::progress::Progress;
use crate::temporary::Temporary;

const HEAD_SIZE: u64 = 16 << 10;
const BUFFER_SIZE: usize = 128 << 10;

/// Reads one profile into the model. Its `faults` start with the file's name.
pub fn recording(input: &Input, progress: &Progress) -> Result<Recording, Fault> {
    let path = input.path();
    let place = [Step::File(name_of(input).into())];
    progress.at(path.display());
    let result = match input.bytes() {
        Some(bytes) => read_recording(bytes, None, progress),
        None if path == Path::new("-") => read_recording(io::stdin().lock(), None, progress),
        None => open(path, progress),
    };
    let mut recording = result.map_err(|fault| fault.within(place.clone()))?;
    recording.faults.iter_mut().for_each(|fault| *fault = fault.clone().within(place.clone()));
    Ok(recording)
}

/// Gives `visit` each profile with its name, one at a time. Of a folder's files, those that are no profile are passed
/// over. Returns the faults.
pub fn each_recording(inputs: &[Input], progress: &Progress, mut visit: impl FnMut(&str, &Recording)) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut read = |input: &Input| {
        let recording = recording(input, progress)?;
        visit(&name_of(input), &recording);
        Ok::<_, Fault>(recording.faults)
    };
    for input in inputs {
        if input.bytes().is_some() || !input.path().is_dir() {
            faults.extend(read(input).unwrap_or_else(|fault| vec![fault]));
            continue;
        }
        let FolderFiles { files, faults: unlisted, .. } = FolderFiles::of(input.path());
        faults.extend(unlisted);
        let mut has_any = false;
        for file in files.iter().filter(|file| file.size > 0 && !is_exported(&file.path)) {
            match read(&Input::at(&file.path)) {
                Err(fault) if fault.kind() == FaultKind::NoMatch => continue,
                result => faults.extend(result.unwrap_or_else(|fault| vec![fault])),
            }
            has_any = true;
        }
        if !has_any {
            faults.push(Fault::no_match("there is no profile in the folder").in_file(input.path()));
        }
    }
    faults
}

/// Whether an input is one file that starts as a profile does. A pipe is not looked into, as that would use it up.
pub fn is_recording(input: &Input) -> bool {
    match input.bytes() {
        Some(bytes) => container_of(bytes).is_some(),
        None if input.path().is_file() => fs::File::open(input.path()).is_ok_and(|file| container_of(file).is_some()),
        None => false,
    }
}

/// Of a stream that starts as a profile does. Other JSON does not count.
pub(super) fn container_of(stored: impl Read) -> Option<Container> {
    let mut head = Vec::new();
    // What a damaged stream gives before its error is enough.
    let _ = decoded(BufReader::new(stored)).ok()?.take(HEAD_SIZE).read_to_end(&mut head);
    let marks: [&[u8]; 3] = [b"\"traceEvents\"", b"\"deviceProperties\"", b"\"ph\""];
    let is_trace = || marks.iter().any(|mark| memmem::find(&head, mark).is_some());
    Container::of(&head).ok().filter(|&container| container != Container::Trace || is_trace())
}

/// `on_disk` is the regular file that `stored` reads, if there is one.
pub(super) fn read_recording(
    stored: impl Read,
    on_disk: Option<&Path>,
    progress: &Progress,
) -> Result<Recording, Fault> {
    let unreadable = |error| Fault::damaged(format_args!("cannot be read ({error})"));
    let (stored_size, mut unpacked_size) = (std::cell::Cell::new(0_u64), 0);
    let count = |size| {
        stored_size.update(|stored| stored + size);
        Ok(())
    };
    let mut stored = BufReader::with_capacity(BUFFER_SIZE, Checked { stream: progress.counting(stored), check: count });
    let is_compressed = Compression::of(stored.fill_buf().map_err(unreadable)?).is_some();
    let check = |size| {
        unpacked_size += size;
        let limit = stored_size.get().saturating_mul(MAX_RATIO).saturating_add(ALLOWANCE);
        let cause = format_args!("it unpacks to more than {}, which is the limit for its size", Bytes(limit));
        if unpacked_size > limit { Err(Fault::over_limit(cause)) } else { Ok(()) }
    };
    let (mut stream, mut head) = (Checked { stream: decoded(stored).map_err(unreadable)?, check }, Vec::new());
    let failure = (&mut stream).take(HEAD_SIZE).read_to_end(&mut head).err();
    let container = match (Container::of(&head), failure.as_ref()) {
        (Err(_), Some(error)) if head.is_empty() => Err(unreadable(io::Error::other(error.to_string()))),
        (container, _) => container,
    }?;
    let mut stream = Cursor::new(head).chain(Failing(failure)).chain(stream);
    match (container, on_disk) {
        (Container::Database, Some(path)) if !is_compressed => read_database(path),
        (Container::Database, _) => read_database_from_stream(stream),
        (Container::Report, _) => read_report(&mut stream),
        _ => read_trace(&mut stream),
    }
}

/// Unpacked, and in UTF-8 if it starts with the mark of UTF-16, as what PowerShell's `>` writes does.
fn decoded<'r>(stored: impl BufRead + 'r) -> io::Result<impl Read + 'r> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(unpacked(stored)?))
}

fn open(path: &Path, progress: &Progress) -> Result<Recording, Fault> {
    files_read::add(path);
    let cannot_open = |error| Fault::io(format_args!("cannot open the file: {error}"));
    let file = fs::File::open(path).map_err(cannot_open)?;
    let metadata = file.metadata().map_err(cannot_open)?;
    if metadata.is_dir() {
        return Err(Fault::io("this is a directory, not a file"));
    }
    progress.expect(metadata.len());
    read_recording(file, metadata.is_file().then_some(path), progress)
}

/// SQLite reads only a file with a name.
fn read_database_from_stream(stream: impl Read) -> Result<Recording, Fault> {
    let no_room = |error| Fault::no_temporary_space(&env::temp_dir(), error);
    let file = Temporary::new(|| NamedTempFile::with_prefix(".cudump-")).map_err(no_room)?;
    let mut stream = BufReader::with_capacity(BUFFER_SIZE, stream);
    let failure = loop {
        let size = match stream.fill_buf() {
            Ok([]) => break None,
            Ok(part) => file.as_file().write_all(part).map(|()| part.len()).map_err(no_room)?,
            Err(error) => break Some(Fault::damaged(format_args!("cannot be read to its end ({error})"))),
        };
        stream.consume(size);
    };
    let mut recording = read_database(file.path()).map_err(|fault| failure.clone().unwrap_or(fault))?;
    recording.faults.splice(..0, failure);
    Ok(recording)
}

/// Nsight Systems leaves its own file beside the export.
fn is_exported(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nsys-rep" || extension == "qdrep")
        && path.with_extension("sqlite").is_file()
}

fn name_of(input: &Input) -> String {
    let is_stdin = input.bytes().is_none() && input.path() == Path::new("-");
    if is_stdin { "stdin".into() } else { input.path().display().to_string() }
}

/// Gives an error that was met earlier at its place in the stream.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
