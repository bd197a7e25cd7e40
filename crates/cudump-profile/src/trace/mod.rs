//! The traces of PyTorch's profiler, which are JSON in Chrome's trace format.

mod event;
mod fields;
mod numbers;
mod scanner;

use std::io::Read;

use cudump_binary::Fault;
use serde::de::IgnoredAny;

use self::event::{DeviceProperties, Events};
use self::fields::{Event, parse_event};
use self::scanner::{Scanner, Stop, parse};
use crate::container::not_a_profile;
use crate::recording::Recording;

struct Reader<R> {
    scanner: Scanner<R>,
    events: Events,
    /// Whether it has come to the list of events under its key.
    has_list: bool,
    invalid_events: u64,
    first_invalid: u64,
}

/// Reads a trace as it comes, so memory follows the number of events and not the size of the text. An event that is not
/// valid JSON costs only itself.
pub fn read_trace(stream: &mut dyn Read) -> Result<Recording, Fault> {
    let (scanner, events) = (Scanner::new(stream), Events::new());
    let mut reader = Reader { scanner, events, has_list: false, invalid_events: 0, first_invalid: 0 };
    let result = reader.document();
    let is_cut = matches!(result, Err(Stop::End)) && reader.invalid_events == 0 || reader.scanner.failure().is_some();
    let is_invalid = matches!(result, Err(Stop::Invalid));
    let Reader { scanner, events, has_list, invalid_events, first_invalid } = reader;
    let is_trace = has_list || events.has_any || events.has_devices;

    let mut faults = Vec::new();
    if invalid_events > 0 {
        faults.push(Fault::damaged(format_args!(
            "events that are not valid JSON are left out: {invalid_events}, the first at byte {first_invalid}"
        )));
    }
    faults.extend(scanner.failure().or(result.err().map(|stop| match stop {
        Stop::End => Fault::damaged(format_args!("the trace ends after {} bytes; it looks truncated", scanner.size())),
        Stop::Invalid => Fault::damaged(format_args!("the JSON is not valid at byte {}", scanner.offset())),
        Stop::Fault(fault) => fault,
    })));
    if !is_trace {
        let cause = match is_invalid {
            true => {
                format!("this text has no traceEvents before byte {}, where it is not valid JSON", scanner.offset())
            }
            false => "this text has no traceEvents".into(),
        };
        return Err(faults.pop().filter(|_| is_cut).unwrap_or_else(|| not_a_profile(&cause)));
    }
    let mut recording = events.finish();
    recording.faults.splice(..0, faults);
    Ok(recording)
}

impl<R: Read> Reader<R> {
    fn document(&mut self) -> Result<(), Stop> {
        // The oldest traces are the list alone.
        if self.scanner.peek()? == b'[' {
            self.list()?;
            return self.scanner.expect_end();
        }
        self.scanner.expect(b'{')?;
        let mut has_more = !self.scanner.take(b'}')?;
        while has_more {
            let key: String = self.scanner.value(|text| parse(text))?;
            self.scanner.expect(b':')?;
            match key.as_str() {
                "traceEvents" => {
                    self.has_list = true;
                    self.list()?;
                }
                "deviceProperties" | "computeProperties" => {
                    let read = |text: &[u8]| {
                        let (devices, size): (Vec<DeviceProperties<'_>>, _) =
                            parse(text).or_else(|_| parse::<IgnoredAny>(text).map(|(_, size)| (Vec::new(), size)))?;
                        devices.into_iter().for_each(|device| self.events.add_device(device));
                        Ok(((), size))
                    };
                    self.scanner.value(read)?;
                }
                _ => drop(self.scanner.value(|text| parse::<IgnoredAny>(text))?),
            }
            has_more = !self.scanner.take(b'}')?;
            if has_more {
                self.scanner.expect(b',')?;
            }
        }
        self.scanner.expect_end()
    }

    /// Some writers leave a comma too many, or one too few.
    fn list(&mut self) -> Result<(), Stop> {
        self.scanner.expect(b'[')?;
        loop {
            while self.scanner.take(b',')? {}
            if self.scanner.take(b']')? {
                return Ok(());
            }
            let start = self.scanner.offset();
            let read = |text: &[u8]| {
                let mut event = Event::default();
                parse_event(text, &mut event).map(|size| (self.events.add(&event), size))
            };
            match self.scanner.value(read) {
                Ok(()) => self.events.has_room().map_err(Stop::Fault)?,
                Err(Stop::Invalid) => {
                    self.first_invalid = if self.invalid_events == 0 { start } else { self.first_invalid };
                    self.invalid_events += 1;
                    self.scanner.skip_to_next_event()?;
                }
                Err(stop) => return Err(stop),
            }
        }
    }
}
