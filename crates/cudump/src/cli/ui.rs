//! The streams and the exit status of cudump's own commands.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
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
    messages: Markup,
    status: u8,
}

impl Ui {
    pub fn run(color: ColorChoice, command: impl FnOnce(&mut Self) -> Outcome) -> ExitCode {
        let markup = |automatic| match (color, automatic) {
            (ColorChoice::Never, _) | (ColorChoice::Auto, anstream::ColorChoice::Never) => Markup::Plain,
            _ => Markup::Ansi,
        };
        let bar = Bar::new();
        let width = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let mut ui = Self {
            out: Box::new(BufWriter::with_capacity(128 << 10, AutoStream::always(io::stdout()))),
            screen: Screen { markup: markup(AutoStream::choice(&io::stdout())), width },
            progress: bar.progress(),
            bar,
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
        let written = if json { self.json(command, result) } else { view(result, &mut self.out, self.screen) };
        errors.iter().for_each(|error| self.error(error));
        Ok(written?)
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
        if io::IsTerminal::is_terminal(&io::stderr()) {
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
