//! Blanks out comments, so that all else keeps its offset.

use cudump_sass::{Diagnostic, with_line_feeds};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn without_comments(text: &str, mistakes: &mut Vec<Diagnostic>) -> String {
    let mut bytes = with_line_feeds(text).into_owned().into_bytes();
    let mut at = 0;
    while let Some(passed) = bytes[at..].iter().position(|byte| matches!(byte, b'/' | b'#' | b'(' | b'"' | 0xef)) {
        at += passed;
        let rest = &bytes[at..];
        let line = || rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        let length = match rest {
            [b'#', ..] | [b'/', b'/', ..] => line(),
            [opening @ (b'/' | b'('), b'*', inside @ ..] => {
                let closing = if *opening == b'/' { "*/" } else { "*)" };
                inside.windows(2).position(|pair| pair == closing.as_bytes()).map(|length| length + 4).unwrap_or_else(
                    || {
                        mistakes.push(Diagnostic::new(at..at + 2, format!("the comment has no closing `{closing}`")));
                        rest.len()
                    },
                )
            }
            [b'"', inside @ ..] => {
                at += 2 + inside.iter().position(|byte| matches!(byte, b'"' | b'\n')).unwrap_or(inside.len());
                at = at.min(bytes.len());
                continue;
            }
            _ if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
            _ => {
                at += 1;
                continue;
            }
        };
        bytes[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at += length;
    }
    String::from_utf8(bytes).expect("only whole characters were replaced")
}
