//! Words from real programs, thinned out to one of each kind.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use cudump_sass::InstructionSet;
use cudump_spec::Pattern;

use super::target::Target;
use crate::cubins;

const MOST_KINDS_PER_OPCODE: usize = 600;

/// Each word comes with plain scheduling bits, and once more with its reuse flags.
pub fn words(files: &[PathBuf], target: &Target) -> Result<Vec<u128>> {
    let mut kinds: HashMap<u128, u128> = HashMap::new();
    let set = InstructionSet::for_sm(target.architecture);
    cubins::each(
        files,
        |sm| sm == target.architecture,
        |cubin| {
            let slots = set.iter().flat_map(|set| cubin.functions().flat_map(|function| set.slots(function.code, 0)));
            for slot in slots.filter(|slot| !slot.is_control) {
                kinds.entry(kind(target, slot.word)).or_insert(slot.word);
            }
            Ok(())
        },
    )?;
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
    Ok(by_opcode.into_values().flatten().collect())
}

/// The word with each byte of registers and immediates reduced to whether it is 0, all ones, or something else.
fn kind(target: &Target, word: u128) -> u128 {
    let mut bytes = (word & (target.body() | target.opcode.mask() | target.reuse.mask())).to_le_bytes();
    for byte in &mut bytes[target.operand_bytes()] {
        *byte = if matches!(*byte, 0 | 0x3f | 0xff) { *byte } else { 1 };
    }
    u128::from_le_bytes(bytes)
}
