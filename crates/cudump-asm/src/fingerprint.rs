//! What the text keeps of the cubin that it was printed from, to tell later what has changed. These hashes are part of
//! the format.

use cudump_binary::Cubin;
use cudump_sass::InstructionSet;
use sha2::{Digest, Sha256};

use crate::places::Places;

/// A hash of the cubin that a text was printed from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin(pub(crate) u128);

impl Origin {
    /// Padding after the end of an ELF file does not count.
    pub(crate) fn of(cubin: &Cubin<'_>) -> Self {
        Self(hash(cubin.image()))
    }

    /// Whether these are the bytes of that cubin.
    pub fn matches(&self, cubin: &[u8]) -> bool {
        Cubin::parse(cubin).is_ok_and(|cubin| Self::of(&cubin) == *self)
    }
}

/// The first half of the SHA-256.
pub fn hash(bytes: &[u8]) -> u128 {
    Sha256::digest(bytes)[..16].iter().fold(0, |hash, &byte| hash << 8 | u128::from(byte))
}

/// Three bytes that tell an instruction from most others, wherever it stands and however it is scheduled. The lowest
/// bit marks Tesla's short words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 3]);

impl Fingerprint {
    /// Of an instruction that names a label, only the mnemonic counts.
    pub fn of(set: &'static InstructionSet, word: u128, size: usize, names_label: bool) -> Self {
        let mnemonic = names_label.then(|| set.decode(word, 0).ok()).flatten().map(|known| known.mnemonic());
        let key = match mnemonic {
            Some(mnemonic) => mnemonic.bytes().fold(0, |key, byte| key << 8 | u128::from(byte)),
            None => word & !set.scheduling_mask(),
        };
        let mix = |value: u64| (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [.., low, middle, high] = mix(mix(mix(key as u64) ^ (key >> 64) as u64)).to_le_bytes();
        Self([low & !1 | u8::from(size < set.word_size()), middle, high])
    }
}

/// A function's code as it was.
#[derive(Debug, Clone, Default)]
pub struct Original {
    pub hash: u128,
    /// Without those of the padding.
    pub fingerprints: Vec<Fingerprint>,
}

impl Original {
    pub fn places(&self, set: &'static InstructionSet, size: u64) -> Places {
        let size_of = |print: &Fingerprint| if print.0[0] & 1 == 1 && set.sm() < 20 { 4 } else { set.word_size() };
        let places = Places::new(set, self.fingerprints.iter().map(size_of));
        Places { size: size.max(places.size), ..places }
    }
}
