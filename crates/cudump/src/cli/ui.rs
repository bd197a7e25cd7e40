//! The streams and the exit status of cudump's own commands.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use anstyle::Style;
use clap::ColorChoice;
use cudump_binary::Fault;
use cudump_core::Progress;
use cudump_core::json::Document;
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::style::{BAD, DOUBTFUL, Markup, NAME};
use cudump_core::wording::safe;
use serde::Serialize;

use super::pager::{self, LongLines};
use super::shared::Json;
use crate::terminal::{Bar, Screen};

const NO: u8 = 1;
const ERROR: u8 = 2;

pub struct Ui {
    /// Nothing is escaped on the way: text from a file goes through `screen` or a table first.
    pub out: Box<dyn Write>,
    pub screen: Screen,
    pub progress: Progress,
    pub bar: Bar,
    /// Of the terminal, if there is one and it may have a pager.
    page_height: Option<usize>,
    messages: Markup,
    status: u8,
}

impl Ui {
    pub fn run(color: ColorChoice, may_page: bool, command: impl FnOnce(&mut Self) -> Outcome) -> ExitCode {
        let markup = |automatic| match (color, automatic) {
            (ColorChoice::Never, _) | (ColorChoice::Auto, anstream::ColorChoice::Never) => Markup::Plain,
            _ => Markup::Ansi,
        };
        let bar = Bar::new();
        let size =
            terminal_size::terminal_size_of(io::stdout()).map(|(width, height)| [width.0, height.0].map(usize::from));
        let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&width| width > 0);
        let width = columns.or(size.map(|[width, _]| width));
        let is_paged = may_page && io::stdout().is_terminal();
        let mut ui = Self {
            out: Box::new(BufWriter::with_capacity(128 << 10, AutoStream::always(io::stdout()))),
            screen: Screen { markup: markup(AutoStream::choice(&io::stdout())), width },
            progress: bar.progress(),
            bar,
            page_height: is_paged.then(|| size.map_or(usize::MAX, |[_, height]| height)),
            messages: markup(AutoStream::choice(&io::stderr())),
            status: 0,
        };
        let outcome = command(&mut ui);
        ui.bar.finish();
        match outcome.and(ui.out.flush().map_err(Stop::Output)) {
            Ok(()) => {}
            Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(Stop::Output(error)) => ui.error(format_args!("cannot write the output: {error}")),
            Err(Stop::Fatal(message)) => ui.error(message),
        }
        ExitCode::from(ui.status)
    }

    /// Ends a command: prints its `result` as JSON or with `view`, and then its `errors`.
    pub fn present<T: Serialize>(
        &mut self,
        command: &str,
        Json { json }: Json,
        result: &T,
        errors: &[Fault],
        view: impl FnOnce(&T, &mut dyn Write, Screen) -> io::Result<()>,
    ) -> Outcome {
        self.bar.finish();
        let written =
            if json { self.json(command, result) } else { self.show(|out, screen| view(result, out, screen)) };
        errors.iter().for_each(|error| self.error(error));
        Ok(written?)
    }

    /// At a terminal, a view that is longer than the screen goes to the pager.
    fn show(&mut self, view: impl FnOnce(&mut dyn Write, Screen) -> io::Result<()>) -> io::Result<()> {
        let Some(height) = self.page_height else { return view(&mut self.out, self.screen) };
        let mut text = Vec::new();
        view(&mut text, self.screen)?;
        match text.split(|&byte| byte == b'\n').nth(height) {
            Some(_) => pager::show(LongLines::Wrap, &mut self.out, |out| out.write_all(&text)),
            None => self.out.write_all(&text),
        }
    }

    /// For a listing, which goes to the pager while it is made.
    pub fn stream(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if io::stdout().is_terminal() {
            self.bar.finish();
        }
        match self.page_height {
            Some(_) => pager::show(LongLines::Scroll, &mut self.out, write),
            None => write(&mut self.out),
        }
    }

    pub fn json<T: Serialize>(&mut self, command: &str, result: &T) -> io::Result<()> {
        Document::new(command, result).write(&mut self.out)
    }

    /// Sets the exit status, unless there is an error. Call it before printing, which a closed pipe cuts short.
    pub fn answer(&mut self, is_yes: bool) {
        self.status = self.status.max(if is_yes { 0 } else { NO });
    }

    /// The command may go on, and fails in the end.
    pub fn error(&mut self, message: impl Display) {
        self.status = ERROR;
        self.message(BAD, "error:", message);
    }

    /// An error that is an answer, and no fault of the input.
    pub fn refusal(&mut self, message: impl Display) {
        self.answer(false);
        self.message(BAD, "error:", message);
    }

    /// Lines that belong to the last message.
    pub fn quote(&mut self, lines: &[String]) {
        lines.iter().for_each(|line| self.message(Style::new(), "   ", line));
    }

    pub fn warning(&mut self, message: impl Display) {
        self.message(DOUBTFUL, "warning:", message);
    }

    /// More about the message before it.
    pub fn note(&mut self, message: impl Display) {
        self.message(NAME, "note:", message);
    }

    /// Advice for a person at a terminal.
    pub fn hint(&mut self, message: impl Display) {
        if io::stderr().is_terminal() {
            self.message(NAME, "hint:", message);
        }
    }

    fn message(&mut self, style: Style, severity: &str, message: impl Display) {
        let line = format!("{} {}\n", self.messages.paint(style, severity), safe(message));
        self.bar.suspend(|| {
            // The message follows what it is about. A fault of the output shows again at its end.
            let _ = self.out.flush();
            let _ = AutoStream::always(io::stderr()).write_all(line.as_bytes());
        });
    }
}
