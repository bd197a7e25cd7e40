//! A bar on standard error, which appears only at a terminal and only once the work has proved long.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);

/// Work is counted in bytes, and is added as it is found. Clones share the bar.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    is_wanted: bool,
}

impl Progress {
    pub fn at_terminal() -> Self {
        Self { is_wanted: io::stderr().is_terminal(), ..Self::hidden() }
    }

    pub fn hidden() -> Self {
        let style = ProgressStyle::with_template("{bar:24} {percent:>3}% {wide_msg}").expect("the template is valid");
        Self {
            bar: ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style),
            is_wanted: false,
        }
    }

    /// Names what is being worked on.
    pub fn at(&self, name: impl std::fmt::Display) {
        if self.is_wanted {
            let name = super::safe(name);
            self.bar.set_message(name.rsplit(['/', '\\']).next().unwrap_or(&name).to_owned());
        }
    }

    pub fn expect(&self, work: u64) {
        self.bar.inc_length(work);
    }

    pub fn advance(&self, work: u64) {
        if self.is_wanted && !self.bar.is_finished() {
            if self.bar.is_hidden() && self.bar.elapsed() > DELAY {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.bar.inc(work);
        }
    }

    /// Advances by what is read.
    pub fn counting<R: Read>(&self, stream: R) -> impl Read + use<R> {
        Counting(stream, self.clone())
    }

    /// Takes the bar off the screen for good.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    /// Takes the bar off the screen while something is written.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}

struct Counting<R>(R, Progress);

impl<R: Read> Read for Counting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&size| self.1.advance(size as u64))
    }
}
