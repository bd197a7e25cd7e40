//! Goes through a JSON text of any length, and hands `serde_json` one value at a time as a slice, which it parses
//! several times as fast as a stream.

use std::io::{self, Read};

use cudump_binary::Fault;
use serde::Deserialize;

use crate::container::BYTE_ORDER_MARK;

const BUFFER_SIZE: usize = 512 << 10;
/// With this much at hand, few values have to be parsed twice, and no number is cut in two.
const LOOKAHEAD: usize = 32 << 10;
const MAX_VALUE_SIZE: usize = 64 << 20;
/// Between the parts of what marks the start of an event.
const MAX_SPACE: usize = 256;

pub enum Stop {
    End,
    Invalid,
    Fault(Fault),
}

pub struct Scanner<R> {
    stream: R,
    buffer: Vec<u8>,
    position: usize,
    /// The bytes before the buffer.
    dropped: u64,
    has_ended: bool,
    error: Option<io::Error>,
}

/// The value at the start of `text`, and its size.
pub fn parse<'t, T: Deserialize<'t>>(text: &'t [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, values.byte_offset()))
}

impl<R: Read> Scanner<R> {
    pub fn new(stream: R) -> Self {
        let mut scanner = Self { stream, buffer: Vec::new(), position: 0, dropped: 0, has_ended: false, error: None };
        if scanner.ahead().starts_with(BYTE_ORDER_MARK) {
            scanner.position = BYTE_ORDER_MARK.len();
        }
        scanner
    }

    pub fn offset(&self) -> u64 {
        self.dropped + self.position as u64
    }

    /// Of what has been read.
    pub fn size(&self) -> u64 {
        self.dropped + self.buffer.len() as u64
    }

    /// Why the stream ended before its end.
    pub fn failure(&self) -> Option<Fault> {
        let (error, size) = (self.error.as_ref()?, self.size());
        let fault = error.get_ref().and_then(|inner| inner.downcast_ref::<Fault>()).cloned();
        Some(fault.unwrap_or_else(|| {
            Fault::damaged(format_args!("the trace cannot be read past {size} bytes ({error}); it looks truncated"))
        }))
    }

    fn read_more(&mut self, size: usize) {
        self.buffer.drain(..self.position);
        self.dropped += std::mem::take(&mut self.position) as u64;
        self.buffer.reserve(size);
        let result = (&mut self.stream).take(size as u64).read_to_end(&mut self.buffer);
        self.has_ended = !result.as_ref().is_ok_and(|&read| read == size);
        self.error = result.err();
    }

    fn ahead(&mut self) -> &[u8] {
        if self.buffer.len() - self.position < LOOKAHEAD && !self.has_ended {
            self.read_more(BUFFER_SIZE);
        }
        &self.buffer[self.position..]
    }

    /// The next byte that is no space.
    pub fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            let ahead = self.ahead();
            let (size, rest) = (ahead.len(), ahead.trim_ascii_start());
            let next = rest.first().copied();
            self.position += size - rest.len();
            match next {
                Some(byte) => return Ok(byte),
                None if self.has_ended => return Err(Stop::End),
                None => {}
            }
        }
    }

    pub fn take(&mut self, byte: u8) -> Result<bool, Stop> {
        let is_next = self.peek()? == byte;
        self.position += usize::from(is_next);
        Ok(is_next)
    }

    pub fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        if self.take(byte)? { Ok(()) } else { Err(Stop::Invalid) }
    }

    pub fn expect_end(&mut self) -> Result<(), Stop> {
        self.peek().map_or(Ok(()), |_| Err(Stop::Invalid))
    }

    /// `read` returns a value and its size, and is called again with more text if that ran out. After an error, the
    /// scanner is where the text stopped being valid.
    pub fn value<T>(&mut self, mut read: impl FnMut(&[u8]) -> serde_json::Result<(T, usize)>) -> Result<T, Stop> {
        self.peek()?;
        loop {
            let error = match read(self.ahead()) {
                Ok((value, size)) => {
                    self.position += size;
                    return Ok(value);
                }
                Err(error) => error,
            };
            let text = &self.buffer[self.position..];
            let line_ends = memchr::memchr_iter(b'\n', text).take(error.line().saturating_sub(1));
            let reached = text.len().min(line_ends.last().map_or(0, |end| end + 1) + error.column());
            // A number that is cut after its sign or point is reported as invalid.
            if !error.is_eof() && reached < text.len() {
                self.position += reached.max(1);
                return Err(Stop::Invalid);
            } else if self.has_ended {
                return Err(Stop::End);
            } else if text.len() >= MAX_VALUE_SIZE {
                let cause = format_args!("the value at byte {} has more than 64 MiB", self.offset());
                return Err(Stop::Fault(Fault::over_limit(cause)));
            }
            self.read_more(text.len().max(BUFFER_SIZE));
        }
    }

    /// Goes on to the next `}, {"ph"` or the like, or to the `}]` that is followed by a key of the document or its end.
    pub fn skip_to_next_event(&mut self) -> Result<(), Stop> {
        loop {
            let ahead = self.ahead();
            match memchr::memchr(b'}', ahead) {
                None if ahead.is_empty() => return Err(Stop::End),
                None => self.position += ahead.len(),
                Some(end) => {
                    self.position += end + 1;
                    let (ahead, has_ended) = (self.ahead().len(), self.has_ended);
                    let text = &self.buffer[self.position..][..ahead.min(MAX_SPACE)];
                    let mut marks = [0; 16];
                    let text = text.iter().filter(|byte| !byte.is_ascii_whitespace());
                    let size = marks.iter_mut().zip(text).map(|(mark, &byte)| *mark = byte).count();
                    let marks = &marks[..size];
                    let starts: [&[u8]; 5] = [b",{\"ph\"", b",{\"name\"", b",{\"cat\"", b"],\"trace", b"],\"display"];
                    if starts.iter().any(|start| marks.starts_with(start)) || has_ended && matches!(marks, b"]" | b"]}")
                    {
                        return Ok(());
                    }
                }
            }
        }
    }
}
