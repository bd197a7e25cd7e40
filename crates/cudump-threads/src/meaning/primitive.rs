//! The operations on words that all meanings are made of.

/// `catalog/meanings.txt` says what each is. Operands that one does not take are 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Subtract,
    Multiply,
    HighProduct,
    SignedHighProduct,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShift,
    Min,
    Max,
    SignedMin,
    SignedMax,
    CountOnes,
    Reverse,
    TopBit,
    Permute,
    Join,
    FloatUp,
    Reciprocal,
    Truncate,
    TruncateHigh,
    Less,
    SignedLess,
    Equal,
}

/// With the number of operands. The others are operators.
const FUNCTIONS: [(&str, Primitive, usize); 17] = [
    ("high_product", Primitive::HighProduct, 2),
    ("signed_high_product", Primitive::SignedHighProduct, 2),
    ("signed_shift", Primitive::SignedShift, 2),
    ("min", Primitive::Min, 2),
    ("max", Primitive::Max, 2),
    ("signed_min", Primitive::SignedMin, 2),
    ("signed_max", Primitive::SignedMax, 2),
    ("count_ones", Primitive::CountOnes, 1),
    ("reverse", Primitive::Reverse, 1),
    ("top_bit", Primitive::TopBit, 1),
    ("permute", Primitive::Permute, 3),
    ("join", Primitive::Join, 2),
    ("float_up", Primitive::FloatUp, 2),
    ("reciprocal", Primitive::Reciprocal, 1),
    ("truncate", Primitive::Truncate, 1),
    ("truncate_high", Primitive::TruncateHigh, 1),
    ("signed_less", Primitive::SignedLess, 2),
];

impl Primitive {
    pub(crate) fn named(name: &str, operands: usize) -> Option<Self> {
        FUNCTIONS.iter().find(|function| function.0 == name && function.2 == operands).map(|function| function.1)
    }

    /// Its name and the number of its operands, unless it is written as an operator.
    pub(crate) fn as_function(self) -> Option<(&'static str, usize)> {
        FUNCTIONS.iter().find(|function| function.1 == self).map(|function| (function.0, function.2))
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::SignedLess | Self::Equal)
    }

    /// A comparison gives 0 or 1.
    #[inline]
    pub fn of(self, a: u32, b: u32, c: u32) -> u32 {
        let (x, y) = (a.cast_signed(), b.cast_signed());
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::HighProduct => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::SignedHighProduct => ((i64::from(x) * i64::from(y)) >> 32) as u32,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.unbounded_shl(b),
            Self::ShiftRight => a.unbounded_shr(b),
            Self::SignedShift => x.unbounded_shr(b).cast_unsigned(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::SignedMin => x.min(y).cast_unsigned(),
            Self::SignedMax => x.max(y).cast_unsigned(),
            Self::CountOnes => a.count_ones(),
            Self::Reverse => a.reverse_bits(),
            Self::TopBit => a.checked_ilog2().unwrap_or(u32::MAX),
            Self::Permute => permute(a, b, c),
            Self::Join => a & 0xffff | b << 16,
            Self::FloatUp => float_up(u64::from(b) << 32 | u64::from(a)),
            Self::Reciprocal => f32::from_bits(a).recip().to_bits(),
            Self::Truncate => f32::from_bits(a) as u64 as u32,
            Self::TruncateHigh => (f32::from_bits(a) as u64 >> 32) as u32,
            Self::Less => (a < b).into(),
            Self::SignedLess => (x < y).into(),
            Self::Equal => (a == b).into(),
        }
    }
}

fn permute(low: u32, selector: u32, high: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|place| {
        let byte = bytes[(selector >> place & 7) as usize];
        if selector >> place & 8 == 0 { byte } else { (byte.cast_signed() >> 7).cast_unsigned() }
    }))
}

fn float_up(number: u64) -> u32 {
    let nearest = number as f32;
    if (nearest as u128) < u128::from(number) { nearest.next_up() } else { nearest }.to_bits()
}
