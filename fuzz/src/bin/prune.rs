//! `prune` and `patch`, which also verify what they write.
#![no_main]

use std::iter;

use cudump_binary::Cubin;
use cudump_fuzz::{FATBIN_MAGIC, contains, run_with_edit};
use libfuzzer_sys::{Corpus, fuzz_target};

const COMMANDS: &[&str] = &[
    "prune IN --gpu a100 -o OUT",
    "prune IN --drop sm_80 --recompress -o OUT",
    "prune IN --keep sm_90a --dry-run",
    "nvprune -arch sm_80 IN -o OUT",
    "patch IN EDIT -o OUT",
    "patch IN EDIT --at entry --dry-run",
];
/// `e_shoff` in ELF64.
const SECTION_TABLE_FIELD: usize = 0x28;
const SECTION_HEADER_SIZE: usize = 64;

/// The first cubin of the input, with its table of sections moved behind some bytes that do not compress.
fn grown_cubin(input: &[u8]) -> Option<Vec<u8>> {
    let binary = cudump::Binary::from_bytes(input).unwrap_or_else(cudump::Error::into_partial);
    let mut bytes = binary.entries().iter().find(|entry| entry.kind().is_cubin())?.unpack().ok()?;
    let count = Cubin::parse(&bytes[..]).ok().filter(|cubin| cubin.is_64_bit() && !cubin.is_text())?.sections().len();
    let start = usize::from_le_bytes(*bytes.get(SECTION_TABLE_FIELD..)?.first_chunk()?);
    let table = bytes.get(start..)?.get(..count * SECTION_HEADER_SIZE)?.to_vec();
    let noise = iter::successors(Some(1_u32), |last| Some(last.wrapping_mul(747_796_405).wrapping_add(1)));
    bytes.extend(noise.map(|word| (word >> 24) as u8).take(input.len() % 3 * 4096));
    let start = bytes.len().to_le_bytes();
    bytes[SECTION_TABLE_FIELD..][..start.len()].copy_from_slice(&start);
    Some([bytes, table].concat())
}

fuzz_target!(|input: &[u8]| -> Corpus {
    match contains(input, FATBIN_MAGIC) || input.starts_with(b"PK") {
        true => run_with_edit(COMMANDS, input, &grown_cubin(input).unwrap_or_default()),
        false => Corpus::Reject,
    }
});
