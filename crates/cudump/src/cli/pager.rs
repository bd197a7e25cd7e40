//! Sends long output through a pager at a terminal.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Command, Stdio};

use super::Ui;

#[derive(clap::Args, Clone, Copy)]
pub struct Pager {
    /// Use no pager at a terminal. Otherwise it is the one in PAGER, or less
    #[arg(long, display_order = 850)]
    no_pager: bool,
}

impl Pager {
    /// Returns when the reader is done, so that messages come after the pager's screen is gone.
    pub fn show(self, ui: &mut Ui, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if !io::stdout().is_terminal() {
            return write(&mut ui.out);
        }
        ui.progress.finish();
        let line = env::var("PAGER").unwrap_or_else(|_| "less".into());
        let mut words = line.split_whitespace();
        let pager = words.next().filter(|_| !self.no_pager).and_then(|program| {
            // Colours, no wrapping, and no paging of what fits the screen.
            let options = format!("-RSFX {}", env::var("LESS").unwrap_or_default());
            Command::new(program).args(words).env("LESS", options).stdin(Stdio::piped()).spawn().ok()
        });
        let Some(mut pager) = pager else { return write(&mut ui.out) };
        let mut pipe = BufWriter::new(pager.stdin.take().expect("its input is a pipe"));
        let written = write(&mut pipe).and_then(|()| pipe.flush());
        drop(pipe);
        pager.wait().and(written)
    }
}
