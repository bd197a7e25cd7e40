//! The names that nvcc's `code=` gives to what a fatbin holds: `sm_90a`, `compute_90`, `lto_90`.

use std::str::FromStr;

use cudump_binary::{EntryKind, Target};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CodeName {
    pub kind: EntryKind,
    pub target: Target,
}

impl FromStr for CodeName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let parsed = name.split_once('_').and_then(|(prefix, number)| {
            let kind = match prefix {
                "sm" => EntryKind::ELF,
                "compute" => EntryKind::PTX,
                "lto" => EntryKind::LTO_IR,
                _ => return None,
            };
            Some(Self { kind, target: Target::from_number_and_suffix(number)? })
        });
        parsed.ok_or_else(|| format!("'{name}' is no architecture; write it like sm_80, sm_90a or compute_80"))
    }
}
