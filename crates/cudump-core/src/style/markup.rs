//! How a style is written down.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Color, Effects, Style};

use crate::wording::safe;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NAME: Style = AnsiColor::Cyan.on_default();

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Markup {
    #[default]
    Plain,
    Ansi,
    /// For the inside of a `<pre>`. It needs no style sheet, which an untrusted notebook would strip.
    Html,
}

impl Markup {
    /// `text` in a style, with its control characters made visible.
    pub fn paint(self, style: Style, text: impl Display) -> String {
        let mut painted = String::new();
        self.push(style, &text.to_string(), &mut painted);
        painted
    }

    /// Appends what [`paint`](Self::paint) returns.
    pub fn push(self, style: Style, text: &str, out: &mut String) {
        // Without an early exit, many bytes are tested at once.
        match text.bytes().fold(true, |all, byte| all & (b' '..0x7f).contains(&byte)) {
            true => self.push_safe(style, text, out),
            false => self.push_safe(style, &safe(text), out),
        }
    }

    /// For text that has no control characters, because it is not from a file.
    #[inline]
    pub fn push_safe(self, style: Style, text: &str, out: &mut String) {
        let has_style = self != Self::Plain && style != PLAIN && !text.is_empty();
        let written = match self {
            Self::Ansi if has_style => write!(out, "{style}{text}{style:#}"),
            Self::Html if has_style => {
                write!(out, r#"<span style="{}">{}</span>"#, css(style), html_escape::encode_text(text))
            }
            Self::Html => out.write_str(&html_escape::encode_text(text)),
            Self::Plain | Self::Ansi => out.write_str(text),
        };
        written.expect("a string takes any text");
    }
}

fn css(style: Style) -> String {
    // Middle tones, which can be read on a light and on a dark page.
    let color = style.get_fg_color().and_then(|color| match color {
        Color::Ansi(AnsiColor::Red) => Some("color:#e0413a"),
        Color::Ansi(AnsiColor::Green) => Some("color:#2a9147"),
        Color::Ansi(AnsiColor::Yellow) => Some("color:#b57500"),
        Color::Ansi(AnsiColor::Blue) => Some("color:#3b7de8"),
        Color::Ansi(AnsiColor::Magenta) => Some("color:#b857c9"),
        Color::Ansi(AnsiColor::Cyan) => Some("color:#128fa0"),
        _ => None,
    });
    let effects =
        [(Effects::BOLD, "font-weight:bold"), (Effects::DIMMED, "opacity:.65"), (Effects::ITALIC, "font-style:italic")];
    let effects = effects.into_iter().filter(|(effect, _)| style.get_effects().contains(*effect));
    color.into_iter().chain(effects.map(|(_, css)| css)).collect::<Vec<_>>().join(";")
}
