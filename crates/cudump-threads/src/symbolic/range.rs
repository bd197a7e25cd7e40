//! Intervals of words.

const WORDS: i64 = 1 << 32;

/// A word is in it if it equals one of these integers modulo 2³². So -1..=3 and 0x7fffffff..=0x80000001 are both short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const ANY: Self = Self { low: 0, high: WORDS - 1 };
    pub const ZERO: Self = Self { low: 0, high: 0 };
    const ANY_SIGNED: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };

    pub fn new(low: i64, high: i64) -> Self {
        let is_short = low <= high && high.saturating_sub(low) < WORDS - 1 && low.unsigned_abs() < 1 << 60;
        if is_short { Self { low, high } } else { Self::ANY }
    }

    pub fn of(word: u32) -> Self {
        Self::new(word.cast_signed().into(), word.cast_signed().into())
    }

    pub fn is_any(self) -> bool {
        self.high - self.low >= WORDS - 1
    }

    pub fn single(self) -> Option<u32> {
        (self.low == self.high).then_some(self.low as u32)
    }

    /// The least and the greatest as unsigned or as signed words.
    pub fn seen(self, is_signed: bool) -> Self {
        let all = if is_signed { Self::ANY_SIGNED } else { Self::ANY };
        let low = (self.low - all.low).rem_euclid(WORDS) + all.low;
        Some(Self { low, high: low + (self.high - self.low) }).filter(|moved| moved.high <= all.high).unwrap_or(all)
    }

    pub fn unsigned(self) -> Self {
        self.seen(false)
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    pub fn negated(self) -> Self {
        Self::new(-self.high, -self.low)
    }

    pub fn times(self, other: Self) -> Self {
        if self.is_any() && other != Self::ZERO {
            return Self::ANY;
        }
        let (low, high) = self.products(other);
        i64::try_from(low).and_then(|low| Ok(Self::new(low, high.try_into()?))).unwrap_or(Self::ANY)
    }

    /// The least and the greatest product, in full.
    pub fn products(self, other: Self) -> (i128, i128) {
        let [a, b, c, d] = [self.low, self.high, other.low, other.high].map(i128::from);
        let corners = [a * c, a * d, b * c, b * d];
        corners.iter().fold((corners[0], corners[0]), |(low, high), &corner| (low.min(corner), high.max(corner)))
    }

    pub fn union(self, other: Self) -> Self {
        let hull = |is_signed| {
            let (a, b) = (self.seen(is_signed), other.seen(is_signed));
            Self::new(a.low.min(b.low), a.high.max(b.high))
        };
        let (signed, unsigned) = (hull(true), hull(false));
        if signed.high - signed.low <= unsigned.high - unsigned.low { signed } else { unsigned }
    }
}
