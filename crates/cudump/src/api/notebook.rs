//! Turns text with a terminal's colours into HTML.

use anstream::adapter::WinconBytes;
use anstyle::{AnsiColor, Color, Effects, Style};

/// It needs no style sheet, which an untrusted notebook would strip.
pub fn html(colored: &str) -> String {
    let mut html = String::from(r#"<pre style="white-space:pre;overflow-x:auto;line-height:1.2">"#);
    for (style, text) in WinconBytes::new().extract_next(colored.as_bytes()) {
        let text = html_escape::encode_text(&text);
        match css(style) {
            css if css.is_empty() => html += &text,
            css => html += &format!(r#"<span style="{css}">{text}</span>"#),
        }
    }
    html + "</pre>"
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
