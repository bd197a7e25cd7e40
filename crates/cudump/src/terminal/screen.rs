use std::fmt::Display;

use anstyle::Style;
use cudump_core::style::Markup;

/// What the output can show.
#[derive(Debug, Clone, Copy, Default)]
pub struct Screen {
    pub markup: Markup,
    /// In columns, at a terminal. Elsewhere nothing is cut.
    pub width: Option<usize>,
}

impl Screen {
    /// For a report that people read, also in a log: its tables are cut to a width even in a pipe.
    pub fn bounded(self) -> Self {
        const WIDTH_IN_A_PIPE: usize = 120;
        Self { width: self.width.or(Some(WIDTH_IN_A_PIPE)), ..self }
    }

    /// `text` in a style, with its control characters made visible.
    pub fn paint(self, style: Style, text: impl Display) -> String {
        self.markup.paint(style, text)
    }

    /// The same, broken into lines that fit.
    pub fn paint_wrapped(self, style: Style, text: &str) -> String {
        let lines = textwrap::wrap(text, self.width.unwrap_or(usize::MAX));
        Vec::from_iter(lines.iter().map(|line| self.paint(style, line))).join("\n")
    }
}
