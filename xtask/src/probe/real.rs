//! Words from real programs, thinned out to one of each kind.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use cudump_binary::{Binary, Contents, Cubin, EntryKind};
use cudump_spec::Pattern;

use super::target::Target;

const MOST_KINDS_PER_OPCODE: usize = 600;

/// By opcode. Each word comes with plain scheduling bits, and once more with its reuse flags.
pub fn words(files: &[PathBuf], target: &Target) -> Result<BTreeMap<u64, Vec<u128>>> {
    let mut kinds: HashMap<u128, u128> = HashMap::new();
    let mut take = |cubin: Cubin| {
        if cubin.target().number == target.architecture {
            for word in cubin.functions().flat_map(|function| target.unpack(function.code)) {
                kinds.entry(kind(target, word)).or_insert(word);
            }
        }
    };
    for file in files {
        for object in Binary::open(file)?.objects() {
            let sections = match object.contents()? {
                Contents::Host(sections) => sections,
                Contents::Fatbin(section) => vec![section],
                Contents::Cubin(image) => {
                    take(Cubin::parse(image)?);
                    continue;
                }
                _ => continue,
            };
            for fatbin in sections.iter().flat_map(|section| section.fatbins()) {
                for entry in fatbin?.entries() {
                    let entry = entry?;
                    if entry.kind() == EntryKind::ELF && entry.target().number == target.architecture {
                        take(Cubin::parse(entry.unpack()?)?);
                    }
                }
            }
        }
    }
    let mut by_opcode: BTreeMap<u64, Vec<u128>> = BTreeMap::new();
    kinds.into_values().for_each(|word| by_opcode.entry(target.opcode.get(word)).or_default().push(word));
    for words in by_opcode.values_mut() {
        words.sort();
        let stride = words.len().div_ceil(MOST_KINDS_PER_OPCODE);
        let both = |&word: &u128| {
            let plain = target.plain_schedule().force(word);
            [plain, Pattern::like(word, target.reuse.mask()).force(plain)]
        };
        *words = words.iter().step_by(stride).flat_map(both).collect();
        words.dedup();
    }
    Ok(by_opcode)
}

/// The word with each byte of registers and immediates reduced to whether it is 0, all ones, or something else.
fn kind(target: &Target, word: u128) -> u128 {
    let mut bytes = (word & (target.body() | target.opcode.mask() | target.reuse.mask())).to_le_bytes();
    for byte in &mut bytes[target.operand_bytes()] {
        *byte = if matches!(*byte, 0 | 0x3f | 0xff) { *byte } else { 1 };
    }
    u128::from_le_bytes(bytes)
}
