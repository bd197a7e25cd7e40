//! Times as a trace writes them.

/// Nanoseconds from microseconds in decimal. Counted from 1970, those have more digits than a float keeps.
pub fn nanoseconds(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit()) {
        let nanoseconds = (text.parse::<f64>().ok()? * 1000.0).round();
        return (nanoseconds.abs() < i64::MAX as f64).then_some(nanoseconds as i64);
    }
    let digit = |place| fraction.as_bytes().get(place).map_or(0, |digit| i64::from(digit - b'0'));
    let fraction = 100 * digit(0) + 10 * digit(1) + digit(2) + i64::from(digit(3) >= 5);
    whole.parse::<i64>().ok()?.checked_mul(1000)?.checked_add(fraction)
}

#[cfg(test)]
#[test]
fn keeps_every_nanosecond() {
    let cases = [("1672876799191768.123", 1_672_876_799_191_768_123), ("7", 7000), ("6.88", 6880), ("0.9996", 1000)];
    for (text, expected) in cases.into_iter().chain([("1.5e3", 1_500_000), ("-2.5", -2500)]) {
        assert_eq!(nanoseconds(text), Some(expected), "{text}");
    }
    assert_eq!(["", "null", "nan", "1e300", "99999999999999999"].map(nanoseconds), [None; 5]);
}
