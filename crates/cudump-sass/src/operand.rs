use std::fmt;

use crate::Register;
use crate::float::NUMBER_CAPACITY;
use crate::number_text::write_number;
use crate::tables::{Details, Kind, Number, Part, Parts, Span};

/// One operand of an instruction. [`Display`](fmt::Display) gives its text in a listing, which may be empty.
#[derive(Clone, Copy)]
pub struct Operand {
    pub(crate) steps: Span,
    pub(crate) word: u128,
    pub(crate) next: u64,
    pub(crate) details: &'static Details,
    pub(crate) is_first: bool,
}

/// What an operand refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OperandKind {
    /// A register or predicate, and for an indirect branch also its offset.
    Register,
    /// A number that the instruction holds.
    Immediate,
    /// An address in the code.
    Target,
    /// A place in a constant bank, as in `c[0x0][0x210]`.
    Constant,
    /// Anything else in brackets: a memory address, an attribute or a descriptor.
    Address,
    /// Something known by its name, as in `SR_TID.X` or `2D`.
    Name,
}

/// A register or number within an operand.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A register or predicate.
    Register(Register),
    /// An integer, signed or not as a listing shows it.
    Integer(i128),
    /// A floating-point number of any width. All of them fit exactly.
    Float(f64),
    /// Where a branch goes, counted like the instruction's own address.
    Target(i64),
}

impl Operand {
    /// What the operand refers to.
    pub fn kind(&self) -> OperandKind {
        let mut first = None;
        for part in Parts::complete(self.steps, self.word) {
            match part {
                Part::Number(number) => first = first.or(Some(number.kind)),
                Part::Text(text) => {
                    let Some(bracket) = text.as_bytes().iter().position(|&byte| byte == b'[') else { continue };
                    return match text.as_str()[..bracket].trim_matches(['-', '~', '|', ' ']) {
                        "c" | "cx" => OperandKind::Constant,
                        _ => OperandKind::Address,
                    };
                }
            }
        }
        match first {
            Some(Kind::Register(..)) => OperandKind::Register,
            Some(Kind::Target) => OperandKind::Target,
            Some(Kind::Signed | Kind::Unsigned | Kind::Float(_)) => OperandKind::Immediate,
            None => OperandKind::Name,
        }
    }

    /// Its registers and numbers from left to right, with those that a listing leaves out, such as a zero offset.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        let operand = *self;
        Parts::complete(self.steps, self.word).filter_map(move |part| match part {
            Part::Text(_) => None,
            Part::Number(number) => Some(operand.value(number)),
        })
    }

    /// Whether a listing shows it. One with its default value, such as an unused `PT`, is often left out.
    pub fn is_shown(&self) -> bool {
        Parts::shown(self.steps, self.word).any(|part| !matches!(part, Part::Text(text) if text.as_bytes().is_empty()))
    }

    /// Whether it has a `-` that is not part of a number.
    pub fn is_negated(&self) -> bool {
        self.texts().any(|text| text.starts_with('-'))
    }

    /// Whether it has a `~` or a `!`.
    pub fn is_inverted(&self) -> bool {
        self.texts().any(|text| text.contains(['~', '!']))
    }

    /// Whether it stands between `|` and `|`.
    pub fn is_absolute(&self) -> bool {
        self.texts().any(|text| text.bytes().any(|byte| byte == b'|'))
    }

    /// What follows its registers, without the dots: `reuse`, `H0_H0`, `64`, `X4` and the like.
    pub fn suffixes(&self) -> impl Iterator<Item = &'static str> + use<> {
        let texts = (self.kind() != OperandKind::Name).then(|| self.texts()).into_iter().flatten();
        let texts = texts.filter(|text| text.bytes().any(|byte| byte == b'.'));
        texts.flat_map(|text| text.split('.').skip(1)).filter_map(|rest| rest.split(['+', ']', '|']).next())
    }

    fn texts(&self) -> impl Iterator<Item = &'static str> + use<> {
        Parts::complete(self.steps, self.word).filter_map(|part| match part {
            Part::Text(spelling) => Some(spelling.as_str()),
            Part::Number(_) => None,
        })
    }

    pub(crate) fn spell(&self, number: &Number) -> String {
        if let Value::Register(register) = self.value(number) {
            return register.to_string();
        }
        let mut text = [0; NUMBER_CAPACITY];
        let length = write_number(number.kind, number.value(self.word, self.next), &mut text);
        String::from_utf8_lossy(&text[..length]).into_owned()
    }

    /// The bits of the registers and numbers in its text.
    pub(crate) fn shown_bits(&self) -> u128 {
        Parts::shown(self.steps, self.word)
            .fold(0, |mask, part| if let Part::Number(number) = part { mask | number.mask() } else { mask })
    }

    pub(crate) fn nan_bits(&self) -> u128 {
        Parts::complete(self.steps, self.word).fold(0, |mask, part| match part {
            Part::Number(number) if matches!(self.value(number), Value::Float(value) if value.is_nan()) => {
                mask | number.mask()
            }
            _ => mask,
        })
    }

    #[inline]
    fn value(&self, number: &Number) -> Value {
        Value::of(number, number.value(self.word, self.next))
    }
}

impl Value {
    #[inline]
    pub(crate) fn of(number: &Number, value: i64) -> Self {
        match number.kind {
            Kind::Register(file, constant) => {
                Self::Register(Register { file, number: value as u8, is_constant: value == i64::from(constant) })
            }
            Kind::Unsigned => Self::Integer((value as u64).into()),
            Kind::Signed => Self::Integer(value.into()),
            Kind::Target => Self::Target(value),
            Kind::Float(format) => Self::Float(format.to_f64(value as u64)),
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Parts::shown(self.steps, self.word).try_for_each(|part| match part {
            Part::Text(spelling) => f.write_str(spelling.as_str()),
            Part::Number(number) => match self.value(number) {
                Value::Register(register) => register.fmt(f),
                _ => f.write_str(&self.spell(number)),
            },
        })
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Operand({:?} `{self}`)", self.kind())
    }
}
