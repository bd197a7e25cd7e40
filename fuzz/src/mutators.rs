//! Mutations that leave enough of a format whole for an input to get past its first checks.

use std::ops::Range;

use cudump_binary::{Cubin, Section};
use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;

const TAR_BLOCK_SIZE: usize = 512;
const TAR_CHECKSUM: Range<usize> = 148..156;
/// From Volta on an instruction has two words of 8 bytes.
const FIRST_SM_WITH_WIDE_WORDS: u32 = 70;

/// Mutates one of a cubin's `wanted` sections in place. One time in four it takes the whole file, for the headers.
pub fn mutate_section(data: &mut [u8], size: usize, seed: u32, wanted: fn(&Section) -> bool) -> usize {
    match any_section(&data[..size], wanted, &mut Rng::with_seed(seed.into())) {
        Some(section) if !seed.is_multiple_of(4) => mutate_range(data, section),
        _ => return fuzzer_mutate(data, size, size.max(1)),
    }
    size
}

/// Mostly changes or copies one instruction, because an analysis stops at the first word that is unknown.
pub fn mutate_code(data: &mut [u8], size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let is_wide = Cubin::parse(&data[..size]).is_ok_and(|cubin| cubin.target().number >= FIRST_SM_WITH_WIDE_WORDS);
    let width = if is_wide { 16 } else { 8 };
    let mut any_word = || {
        let section = any_section(&data[..size], Section::is_code, &mut random)?;
        let start = section.start + random.choice(0..section.len() / width)? * width;
        Some(start..start + width)
    };
    match (any_word(), any_word(), random.u8(..8)) {
        (Some(word), Some(other), 0 | 1) => data.copy_within(other, word.start),
        (Some(word), _, 2..=4) => data[random.usize(word)] ^= 1 << random.u8(..8),
        (Some(word), _, 5 | 6) => mutate_range(data, word),
        _ => return mutate_section(data, size, random.u32(..), Section::is_code),
    }
    size
}

/// Changes, deletes, copies or moves one line. The base64 that is most of an editable text gets few turns.
pub fn mutate_line(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let mut lines: Vec<_> = data[..size].split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    let is_wanted = |line: &[u8]| !line.trim_ascii_start().starts_with(b".base64") || seed.is_multiple_of(8);
    let wanted: Vec<_> = (0..lines.len()).filter(|&index| is_wanted(&lines[index])).collect();
    let (Some(&index), Some(&other)) = (random.choice(&wanted), random.choice(&wanted)) else {
        return fuzzer_mutate(data, size, max_size);
    };
    let line = &mut lines[index];
    match random.u8(..8) {
        0 => line.clear(),
        1 => lines.insert(index, lines[other].clone()),
        2 => lines.swap(index, other),
        3 | 4 => replace_number(line, &mut random),
        5 => drop(line.drain(..line.iter().position(|&byte| byte == b']').map_or(0, |end| end + 1))),
        _ => {
            let length = line.len();
            line.resize(length + 32, 0);
            let length = fuzzer_mutate(line, length, length + 32);
            line.truncate(length);
        }
    }
    let text = lines.concat();
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text[..size]);
    size
}

/// Mostly stays within a few bytes that are in use, because one byte more or less would move all that follows it.
pub fn mutate_in_place(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let start = (0..100).filter_map(|_| random.choice(0..size)).find(|&start| data[start] != 0);
    match start {
        Some(start) if !seed.is_multiple_of(8) => mutate_range(data, start..size.min(start + random.usize(1..=12))),
        _ => return fuzzer_mutate(data, size, max_size),
    }
    size
}

/// As [`mutate_in_place`], but each header of a tar keeps a right checksum, also in a tar within a tar.
pub fn mutate_package(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let blocks = data[..size].chunks_exact(TAR_BLOCK_SIZE);
    let are_headers: Vec<_> = blocks.map(has_tar_checksum).collect();
    let size = mutate_in_place(data, size, max_size, seed);
    for (block, is_header) in data[..size].chunks_exact_mut(TAR_BLOCK_SIZE).zip(are_headers) {
        if is_header {
            let field = format!("{:07o}\0", tar_checksum(block));
            block[TAR_CHECKSUM].copy_from_slice(field.as_bytes());
        }
    }
    size
}

fn has_tar_checksum(block: &[u8]) -> bool {
    let field = String::from_utf8_lossy(&block[TAR_CHECKSUM]);
    u32::from_str_radix(field.trim_matches([' ', '\0']), 8).is_ok_and(|declared| declared == tar_checksum(block))
}

fn tar_checksum(block: &[u8]) -> u32 {
    let bytes = [&block[..TAR_CHECKSUM.start], &[b' '; 8], &block[TAR_CHECKSUM.end..]];
    bytes.into_iter().flatten().map(|&byte| u32::from(byte)).sum()
}

/// Puts a number at or next to a power of two in place of one in `line`.
fn replace_number(line: &mut Vec<u8>, random: &mut Rng) {
    let starts_number = |&at: &usize| line[at].is_ascii_digit() && (at == 0 || !line[at - 1].is_ascii_digit());
    let Some(start) = random.choice(Vec::from_iter((0..line.len()).filter(starts_number))) else { return };
    let digits = line[start..].iter().take_while(|byte| byte.is_ascii_hexdigit() || **byte == b'x').count();
    let bits = if random.bool() { random.u32(..=8) } else { random.u32(..=64) };
    let number = (1_u128 << bits) + random.u128(..3) - 1;
    line.splice(start..start + digits, number.to_string().into_bytes());
}

fn any_section(cubin: &[u8], wanted: fn(&Section) -> bool, random: &mut Rng) -> Option<Range<usize>> {
    let parsed = Cubin::parse(cubin).ok()?;
    let is_there =
        |section: &&Section| section.size > 0 && section.offset.saturating_add(section.size) <= cubin.len() as u64;
    let section =
        random.choice(Vec::from_iter(parsed.sections().iter().filter(is_there).filter(|section| wanted(section))))?;
    Some(section.offset as usize..(section.offset + section.size) as usize)
}

fn mutate_range(data: &mut [u8], range: Range<usize>) {
    let length = range.len();
    fuzzer_mutate(&mut data[range], length, length);
}
