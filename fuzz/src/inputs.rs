//! What a target asks of an input.

pub fn contains(input: &[u8], part: &[u8]) -> bool {
    input.windows(part.len()).any(|window| window == part)
}

pub const FATBIN_MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();

/// Which of `count` things to do with an input, so that each mutation costs one run.
pub fn choice(input: &[u8], count: usize) -> usize {
    input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % count
}
