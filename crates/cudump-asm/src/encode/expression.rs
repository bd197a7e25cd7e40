//! Sums of labels, symbols and numbers, such as `table+0x10`.

use cudump_sass::Diagnostic;
use foldhash::HashMap;

use crate::parse::{Cursor, Parsed};
use crate::places::Places;
use crate::source::Span;
use crate::words::{EXACT, START};

const MAX_NESTING: usize = 16;

/// What the names in a function's expressions stand for.
pub struct Scope<'a> {
    pub text: &'a str,
    pub function_name: &'a [u8],
    /// Each with the position of the instruction after it.
    pub labels: &'a HashMap<&'a str, usize>,
    pub places: &'a Places,
}

#[derive(Default)]
pub struct Sum {
    /// With the addresses of the labels.
    pub number: i64,
    pub names_label: bool,
    /// Whether it has `.`, the instruction's own address.
    pub is_from_here: bool,
    /// A name that is no label.
    pub symbol: Option<Span>,
}

impl Scope<'_> {
    pub fn sum(&self, span: Span, here: u64) -> Parsed<Sum> {
        let (mut cursor, mut sum) = (Cursor::new(self.text, span), Sum::default());
        self.terms(&mut cursor, here, 1, 0, &mut sum)?;
        if cursor.is_at_end() { Ok(sum) } else { Err(cursor.expected("`+`, `-` or the end of the address")) }
    }

    /// For what can only be an address in the function.
    pub fn address(&self, span: &Span) -> Parsed<u64> {
        match self.sum(span.clone(), 0)? {
            Sum { symbol: Some(name), .. } => Err(self.no_label(name)),
            Sum { number, .. } => Ok(number as u64),
        }
    }

    pub fn no_label(&self, name: Span) -> Diagnostic {
        Diagnostic::new(name.clone(), format!("there is no label `{}`", &self.text[name]))
    }

    fn terms(&self, cursor: &mut Cursor<'_>, here: u64, sign: i64, depth: usize, sum: &mut Sum) -> Parsed<()> {
        loop {
            cursor.skip("+");
            let sign = if cursor.skip("-") { -sign } else { sign };
            if depth < MAX_NESTING && cursor.skip("(") {
                self.terms(cursor, here, sign, depth + 1, sum)?;
                cursor.skip(")").then_some(()).ok_or_else(|| cursor.expected("`)`"))?;
            } else {
                let value = self.term(cursor, here, sign, sum)?;
                sum.number = sum.number.wrapping_add((value as i64).wrapping_mul(sign));
            }
            if !cursor.remaining().starts_with(['+', '-']) {
                return Ok(());
            }
        }
    }

    fn term(&self, cursor: &mut Cursor<'_>, here: u64, sign: i64, sum: &mut Sum) -> Parsed<u64> {
        if cursor.is_at_number() {
            return cursor.number("a number", u64::MAX);
        }
        let span = cursor.name("a label, a symbol or a number")?;
        let (name, is_exact) = (&self.text[span.clone()], cursor.skip(EXACT));
        // nvdisasm writes this after a label.
        cursor.skip("@srel");
        let is_start = name == START || name.strip_prefix(".text.").unwrap_or(name).as_bytes() == self.function_name;
        let address = match self.labels.get(name) {
            Some(&position) if is_exact && position < self.places.addresses.len() => self.places.addresses[position],
            Some(&position) => self.places.starts[position],
            None if is_start => 0,
            None if name == "." => {
                sum.is_from_here = true;
                here
            }
            None if sign < 0 || sum.symbol.is_some() => return Err(self.no_label(span)),
            None => {
                sum.symbol = Some(span);
                return Ok(0);
            }
        };
        sum.names_label = true;
        Ok(address)
    }
}
