//! The reports of Nsight Compute: a header, and then blocks of protobuf messages that each follow their length.

mod fields;
mod launch;
mod modules;
mod wire;

use std::io::{self, Read};

use cudump_binary::Fault;

use self::fields::{block, file_header};
use self::launch::{Launches, Unplaced};
use self::modules::Modules;
use self::wire::Message;
use crate::builder::Builder;
use crate::container::{REPORT_MAGIC, not_a_profile};
use crate::recording::{Format, Recording};

/// Every release from 2020 to 2025 writes this one.
const VERSION: u64 = 7;
const MAX_MESSAGE_SIZE: u64 = 1 << 30;

struct Reader {
    builder: Builder,
    modules: Modules,
    launches: Launches,
    /// One for each measurement.
    unplaced: Vec<Unplaced>,
}

/// Reads a report of Nsight Compute, one message at a time. A damaged message costs only itself.
pub fn read_report(mut stream: &mut dyn Read) -> Result<Recording, Fault> {
    let mut buffer = Vec::new();
    if read_bytes(&mut stream, REPORT_MAGIC.len() as u64, &mut buffer)? != REPORT_MAGIC {
        return Err(not_a_profile("this is no report"));
    }
    let header = next_message(&mut stream, &mut buffer)?.ok_or_else(truncated)?;
    let version = Message::new(header)?.integer(file_header::VERSION).unwrap_or(0);
    if version != VERSION {
        let advice =
            if version < VERSION { "record it with Nsight Compute 2020.3 or later" } else { "use a newer cudump" };
        return Err(Fault::unsupported(format_args!(
            "this report has version {version}, and cudump knows only version {VERSION}; {advice}"
        )));
    }
    let builder = Builder::new(Format::NsightCompute);
    let mut reader =
        Reader { builder, modules: Modules::default(), launches: Launches::default(), unplaced: Vec::new() };
    let result = reader.blocks(&mut stream, &mut buffer);
    let Reader { mut builder, modules, unplaced, .. } = reader;
    builder.survive(result);
    builder.recording.has_timeline = false;
    for (unplaced, measurement) in unplaced.into_iter().zip(&mut builder.recording.measurements) {
        modules.place(unplaced, measurement);
    }
    Ok(builder.finish())
}

impl Reader {
    fn blocks(&mut self, stream: &mut impl Read, buffer: &mut Vec<u8>) -> Result<(), Fault> {
        while let Some(header) = next_message(stream, buffer)? {
            let header = Message::new(header)?;
            for name in header.message(block::NAMES)?.all_bytes(block::NAME) {
                self.launches.add_metric(name, &mut self.builder);
                self.builder.has_room()?;
            }
            let process = header.message(block::PROCESS)?.integer(block::PROCESS_ID).unwrap_or(0) as u32;
            let [modules, launches, size] =
                [block::MODULES, block::LAUNCHES, block::PAYLOAD_SIZE].map(|field| header.integer(field).unwrap_or(0));
            let mut payload = stream.by_ref().take(size);
            for index in 0..modules.saturating_add(launches) {
                let message = next_message(&mut payload, buffer)?.ok_or_else(truncated)?;
                let result = Message::new(message).and_then(|message| self.add(message, index < modules, process));
                self.builder.survive(result);
                self.builder.has_room()?;
            }
            // What follows are ranges that were replayed as a whole.
            if io::copy(&mut payload, &mut io::sink()).map_err(unreadable)? > 0 {
                self.builder.unread("results that are no kernel launch", 1);
            }
            if payload.limit() > 0 {
                return Err(truncated());
            }
        }
        Ok(())
    }

    fn add(&mut self, message: Message<'_>, is_module: bool, process: u32) -> Result<(), Fault> {
        if is_module {
            return self.modules.add(message, process, &mut self.builder);
        }
        let module = |id| self.modules.index(process, id);
        self.unplaced.push(self.launches.add(message, process, module, &mut self.builder)?);
        Ok(())
    }
}

/// `None` at the end of the stream.
fn next_message<'b>(stream: &mut impl Read, buffer: &'b mut Vec<u8>) -> Result<Option<&'b [u8]>, Fault> {
    let size = match *read_bytes(stream, 4, buffer)? {
        [] => return Ok(None),
        [a, b, c, d] => u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => return Err(truncated()),
    };
    if size > MAX_MESSAGE_SIZE {
        return Err(Fault::over_limit("a message of the report has more than 1 GiB; the file looks damaged"));
    }
    let message = read_bytes(stream, size, buffer)?;
    if message.len() as u64 == size { Ok(Some(message)) } else { Err(truncated()) }
}

/// The buffer grows with the bytes that come, and not with the size that the file declares.
fn read_bytes<'b>(stream: &mut impl Read, size: u64, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Fault> {
    buffer.clear();
    stream.take(size).read_to_end(buffer).map_err(unreadable)?;
    Ok(buffer)
}

fn truncated() -> Fault {
    Fault::damaged("the report ends within a block; it looks truncated")
}

fn unreadable(error: io::Error) -> Fault {
    error
        .downcast()
        .unwrap_or_else(|error| Fault::damaged(format_args!("the report cannot be read to its end ({error})")))
}
