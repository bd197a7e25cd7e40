//! The standard streams and the exit status: buffered output, and messages in the form that NVIDIA's tools use.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use cudump_core::outcome::{Outcome, Stop};
use cudump_core::wording::escaped;

/// Large enough to make system calls rare, small enough to stay in the processor's cache.
const BUFFER_SIZE: usize = 128 << 10;
/// From this size on, a copy costs more than a system call.
const LEAST_UNBUFFERED: usize = 24 << 10;
const FAILURE: u8 = 1;

pub struct Console {
    pub out: Output,
    tool: &'static str,
    status: u8,
}

impl Console {
    /// Runs `command`, whose messages go under the name `tool`.
    pub fn run(tool: &'static str, command: impl FnOnce(&mut Self) -> Outcome) -> ExitCode {
        // A pipe with room for two buffers lets its reader work while the next one is filled.
        #[cfg(target_os = "linux")]
        if rustix::pipe::fcntl_getpipe_size(io::stdout()).is_ok_and(|size| size < 2 * BUFFER_SIZE) {
            let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 2 * BUFFER_SIZE);
        }
        let mut console = Self { out: Output::new(io::stdout(), io::stdout().is_terminal()), tool, status: 0 };
        let outcome = command(&mut console);
        let flushed = console.out.flush().map_err(Stop::Output);
        let fatal = match outcome.and(flushed) {
            Ok(()) => None,
            Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => None,
            Err(Stop::Output(error)) => Some(format!("cannot write the output: {error}")),
            Err(Stop::Fatal(message)) => Some(message),
        };
        if let Some(message) = fatal {
            console.status = FAILURE;
            console.write_message("fatal", message);
        }
        ExitCode::from(console.status)
    }

    /// Reports a fault that costs only a part of the answer. The run goes on, and fails in the end.
    pub fn error(&mut self, message: impl Display) -> io::Result<()> {
        self.status = FAILURE;
        self.message("error", message)
    }

    pub fn warning(&mut self, message: impl Display) -> io::Result<()> {
        self.message("warning", message)
    }

    pub fn info(&mut self, message: impl Display) -> io::Result<()> {
        self.message("info", message)
    }

    /// Tells what is being done, for an option such as `--verbose`.
    pub fn trace(&self, line: impl Display) {
        let _ = writeln!(io::stderr(), "{}", escaped(line.to_string().as_bytes(), &[]));
    }

    /// Gives advice to a person. A script gets none, because clients take any text on stderr for a failure.
    pub fn hint(&mut self, advice: impl FnOnce() -> Option<String>) -> io::Result<()> {
        match io::stderr().is_terminal().then(advice).flatten() {
            Some(advice) => self.message("hint", advice),
            None => Ok(()),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.status != 0
    }

    pub fn set_status(&mut self, status: u8) {
        self.status = status;
    }

    fn message(&mut self, severity: &str, message: impl Display) -> io::Result<()> {
        // Where both streams go to one place, the message follows what it is about.
        self.out.flush()?;
        self.write_message(severity, message);
        Ok(())
    }

    fn write_message(&self, severity: &str, message: impl Display) {
        let message = escaped(message.to_string().as_bytes(), &[]);
        // There is nowhere left to report that stderr failed.
        let _ = io::stderr().write_all(format!("{} {severity:8}: {message}\n", self.tool).as_bytes());
    }
}

/// Standard output. At a terminal, control characters from a file are shown as text.
pub struct Output {
    buffer: Vec<u8>,
    sink: Box<dyn Write + Send>,
    pub is_terminal: bool,
}

impl Output {
    pub fn new(sink: impl Write + Send + 'static, is_terminal: bool) -> Self {
        Self { buffer: Vec::with_capacity(2 * BUFFER_SIZE), sink: Box::new(sink), is_terminal }
    }

    pub fn write_parts(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        parts.iter().try_for_each(|part| self.write_all(part))
    }

    fn send(sink: &mut dyn Write, is_terminal: bool, bytes: &[u8]) -> io::Result<()> {
        if is_terminal {
            // PTX from Windows ends its lines in CR LF.
            sink.write_all(escaped(bytes, &['\n', '\t']).replace("\\u{d}\n", "\n").as_bytes())
        } else {
            sink.write_all(bytes)
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() < LEAST_UNBUFFERED {
            if self.buffer.len() >= BUFFER_SIZE {
                self.flush()?;
            }
            self.buffer.extend_from_slice(bytes);
        } else {
            self.flush()?;
            Self::send(&mut self.sink, self.is_terminal, bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let sent = Self::send(&mut self.sink, self.is_terminal, &self.buffer);
        self.buffer.clear();
        sent.and_then(|()| self.sink.flush())
    }
}
