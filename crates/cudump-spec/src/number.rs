//! Registers and immediates. The printing here is the plain definition that `cudump-sass` is tested against.

use crate::Bits;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RegisterClass {
    pub name: String,
    pub width: u8,
    /// The name of the last register, which reads as zero or true.
    pub constant: Option<String>,
}

impl RegisterClass {
    pub fn spell(&self, index: i64) -> String {
        match &self.constant {
            Some(name) if index == (1 << self.width) - 1 => name.clone(),
            _ => format!("{}{index}", self.name),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FloatFormat {
    pub name: &'static str,
    pub exponent: u32,
    pub fraction: u32,
    /// Whether a signalling NaN prints as a quiet one.
    pub quiets_nans: bool,
}

impl FloatFormat {
    pub const ALL: [Self; 5] = [
        Self { name: "f16", exponent: 5, fraction: 10, quiets_nans: false },
        Self { name: "bf16", exponent: 8, fraction: 7, quiets_nans: false },
        Self { name: "e6m9", exponent: 6, fraction: 9, quiets_nans: false },
        Self { name: "f32", exponent: 8, fraction: 23, quiets_nans: false },
        Self { name: "f64", exponent: 11, fraction: 52, quiets_nans: false },
    ];

    pub fn width(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    fn spell(self, raw: u64) -> String {
        let negative = raw >> (self.width() - 1) & 1 == 1;
        let fraction = raw & ((1 << self.fraction) - 1);
        let top = (1 << self.exponent) - 1;
        let exponent = (raw >> self.fraction) as i32 & top;
        if exponent == top {
            let quiet = self.quiets_nans || fraction >> (self.fraction - 1) == 1;
            let name = if fraction == 0 {
                "INF"
            } else if quiet {
                "QNAN"
            } else {
                "SNAN"
            };
            return format!("{}{name} ", if negative { '-' } else { '+' });
        }
        let significand = (fraction | u64::from(exponent != 0) << self.fraction) as f64;
        let magnitude = significand / 2f64.powi(self.fraction as i32) * 2f64.powi(exponent.max(1) - top / 2);
        match (negative, magnitude) {
            (true, 0.0) => "-0.0 ".into(),
            (true, _) => format!("-{}", spell_magnitude(magnitude)),
            (false, _) => spell_magnitude(magnitude),
        }
    }
}

/// C's `%.20e` from 1e9 up, and `%.20g` below.
fn spell_magnitude(value: f64) -> String {
    let scientific = format!("{value:.*e}", if value >= 1e9 { 20 } else { 19 });
    let (digits, exponent) = scientific.split_once('e').expect("scientific notation");
    let exponent: i32 = exponent.parse().expect("a decimal exponent");
    let trim = |text: &str| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent {
        9.. => format!("{digits}e{exponent:+03}"),
        -4.. => trim(&format!("{value:.*}", (19 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", trim(digits)),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Register(RegisterClass),
    Unsigned,
    Signed,
    /// A signed distance from the next instruction, printed as an address.
    Target,
    /// An address in the code, counted from its start.
    Address,
    /// Bits fewer than the format's are its leading ones.
    Float(FloatFormat),
}

impl Kind {
    /// Those that every description has.
    pub fn built_in(floats: [FloatFormat; 5]) -> impl Iterator<Item = Self> {
        [Self::Unsigned, Self::Signed, Self::Target, Self::Address].into_iter().chain(floats.map(Self::Float))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Register(class) => &class.name,
            Self::Unsigned => "uint",
            Self::Signed => "int",
            Self::Target => "target",
            Self::Address => "address",
            Self::Float(format) => format.name,
        }
    }
}

/// `KIND@BITS`: the bits, complemented if `inverted`, times `1 << shift`, plus `bias`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Number {
    pub kind: Kind,
    pub bits: Bits,
    pub inverted: bool,
    pub shift: u32,
    pub bias: i64,
}

impl Number {
    pub fn plain(kind: Kind, bits: Bits) -> Self {
        Self { kind, bits, inverted: false, shift: 0, bias: 0 }
    }

    /// `next` is the address of the following instruction.
    pub fn value(&self, word: u128, next: u64) -> i64 {
        let raw = self.bits.get(if self.inverted { !word } else { word });
        let spare = 64 - self.bits.width();
        let signed = (raw.wrapping_shl(spare) as i64).wrapping_shr(spare);
        let (value, origin) = match &self.kind {
            Kind::Register(_) | Kind::Unsigned | Kind::Address => (raw as i64, 0),
            Kind::Signed => (signed, 0),
            Kind::Target => (signed, next as i64),
            Kind::Float(format) => ((raw << (format.width() - self.bits.width())) as i64, 0),
        };
        (value << self.shift).wrapping_add(self.bias).wrapping_add(origin)
    }

    pub fn print(&self, word: u128, next: u64) -> String {
        let value = self.value(word, next);
        match &self.kind {
            Kind::Register(class) => class.spell(value),
            Kind::Signed | Kind::Target if value < 0 => format!("-{:#x}", value.unsigned_abs()),
            Kind::Unsigned | Kind::Signed | Kind::Target | Kind::Address => format!("{value:#x}"),
            Kind::Float(format) => format.spell(value as u64),
        }
    }

    /// What the bits hold when they name the constant register, such as `RZ`.
    pub fn constant_register(&self) -> Option<(u64, &str)> {
        let Kind::Register(RegisterClass { constant: Some(name), .. }) = &self.kind else { return None };
        let raw = if self.inverted { 0 } else { self.bits.all_ones() };
        (Self { bias: 0, ..self.clone() }.print(self.bits.set(0, raw), 0) == *name).then_some((raw, name))
    }
}
