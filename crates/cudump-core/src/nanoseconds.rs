//! Times as people read and write them.

use std::fmt;
use std::str::FromStr;

const UNITS: [(&str, f64); 4] = [("ns", 1.0), ("µs", 1e3), ("ms", 1e6), ("s", 1e9)];

/// Shows as `26.5 ms`. Reads `1.5s`, `20ms` and `300us`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nanoseconds(pub u64);

impl Nanoseconds {
    /// To the microsecond, and so that it can be read again: `1234.567ms`.
    pub fn exactly(self) -> String {
        format!("{}.{:03}ms", self.0 / 1_000_000, self.0 / 1000 % 1000)
    }
}

impl fmt::Display for Nanoseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = UNITS.into_iter().find(|(_, size)| (self.0 as f64) < 999.5 * size).unwrap_or(UNITS[3]);
        let value = self.0 as f64 / size;
        let digits = if unit == "ns" { 0 } else { usize::from(value < 9.995) + usize::from(value < 99.95) };
        f.pad(&format!("{value:.digits$} {unit}"))
    }
}

impl FromStr for Nanoseconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().replace("us", "µs");
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let size = UNITS.iter().find(|(name, _)| *name == unit.trim_start()).map(|&(_, size)| size);
        let time =
            number.parse::<f64>().ok().and_then(|number| Some(number * size.or((number == 0.0).then_some(1.0))?));
        time.map(|time| Self(time.round() as u64)).ok_or("write a time with its unit, like 1.5s, 20ms or 300us")
    }
}

/// A damaged file may have times that add up to more than 64 bits.
pub fn total(times: impl IntoIterator<Item = u64>) -> u64 {
    times.into_iter().fold(0, u64::saturating_add)
}

/// `part` of `whole`, applied to a time.
pub fn scaled(time: u64, part: u64, whole: u64) -> u64 {
    (u128::from(time) * u128::from(part.min(whole)) / u128::from(whole.max(1))) as u64
}

#[cfg(test)]
#[test]
fn shows_three_digits_and_reads_units() {
    let shown = [0, 999, 1000, 999_500, 26_540_000, 4_000_000_000_000].map(|time| Nanoseconds(time).to_string());
    assert_eq!(shown, ["0 ns", "999 ns", "1.00 µs", "1.00 ms", "26.5 ms", "4000 s"]);
    for (text, time) in [("1.5s", 1_500_000_000), ("20 ms", 20_000_000), ("300us", 300_000), ("7ns", 7), ("0", 0)] {
        assert_eq!(text.parse(), Ok(Nanoseconds(time)));
    }
    assert_eq!(Nanoseconds(1_234_067_000).exactly().parse(), Ok(Nanoseconds(1_234_067_000)));
    assert!(["", "5", "-1s", "1h"].iter().all(|text| text.parse::<Nanoseconds>().is_err()));
}
