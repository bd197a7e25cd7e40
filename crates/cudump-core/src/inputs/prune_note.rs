//! The notes that `prune` leaves in a module, so that `runs-on` can still tell what the removed images showed.
//!
//! Each is a PTX entry without code, for a target that none of the GPUs loads. Users store them, so their text stays.

use std::collections::{BTreeMap, BTreeSet};

use cudump_binary::{Entry, Target, Variant};

use super::image::Image;
use crate::wording::list;

const START: &str = "// cudump 1: ";
const NO_CODE: &str = "this module had no code for";
const LOST_KERNELS: &str = "lost kernels";
/// By this much the header of a PTX entry may be longer than the one whose place it takes.
const OPTIONS_SIZE: usize = 16;
/// The `a` targets, each with the first version of PTX that has it.
const TARGETS: [(u32, (u16, u16)); 4] = [(90, (8, 0)), (100, (8, 6)), (120, (8, 7)), (103, (8, 8))];
/// A driver passes over PTX for GPUs that are newer than its own.
const AFTER_ALL_GPUS: Target = Target { number: 999, variant: Variant::Plain };

pub struct PruneNote {
    pub target: Target,
    pub ptx_version: (u16, u16),
    pub text: String,
}

impl PruneNote {
    /// For a module of cuBLAS or its kin that was only for other GPUs, which could otherwise not be told from one that
    /// lost code which these need. `None` if each target that it could have is one of the GPUs.
    pub fn of_no_code(sms: &[u32]) -> Option<Self> {
        let (number, ptx_version) = TARGETS.into_iter().find(|(number, _)| !sms.contains(number))?;
        let (target, (major, minor)) = (Target { number, variant: Variant::Specific }, ptx_version);
        let gpus: String = sms.iter().map(|sm| format!(" sm_{sm}")).collect();
        let text = format!("{START}{NO_CODE}{gpus}\n.version {major}.{minor}\n.target {target}\n.address_size 64\n");
        Some(Self { target, ptx_version, text })
    }

    /// For a module that still loads on some GPUs, but without the real code of these kernels.
    pub fn of_lost_kernels(sms_by_kernel: &BTreeMap<String, BTreeSet<u32>>) -> Self {
        let lines = sms_by_kernel.iter().map(|(kernel, sms)| format!("// {}: {kernel}\n", list(sms)));
        let text =
            format!("{START}{LOST_KERNELS}\n{}.version 8.0\n.target {AFTER_ALL_GPUS}\n", String::from_iter(lines));
        Self { target: AFTER_ALL_GPUS, ptx_version: (8, 0), text }
    }

    /// The first of these entries that has room for it.
    pub fn place_among<'a>(&self, images: &[Image<'a>]) -> Option<Entry<'a>> {
        let size = (self.text.len() + 1).next_multiple_of(8) + OPTIONS_SIZE;
        images.iter().find(|image| image.member.is_none() && image.stored().len() > size)?.entry().cloned()
    }

    pub(super) fn is_in(entry: &Entry<'_>) -> bool {
        body(entry, NO_CODE).or_else(|| body(entry, LOST_KERNELS)).is_some()
    }

    pub(super) fn says_no_code(entry: &Entry<'_>, sm: u32) -> bool {
        let line = body(entry, NO_CODE).and_then(|body| body.lines().next());
        line.is_some_and(|line| line.split_whitespace().any(|name| name == format!("sm_{sm}")))
    }

    pub(super) fn lost_kernels<'a>(entry: &Entry<'a>, sm: u32) -> impl Iterator<Item = &'a str> + use<'a> {
        let lines = body(entry, LOST_KERNELS).unwrap_or_default().lines();
        let lines = lines.filter_map(|line| line.strip_prefix("// ")?.split_once(": "));
        lines.filter(move |(sms, _)| sms.split(", ").any(|number| number.parse() == Ok(sm))).map(|(_, kernel)| kernel)
    }
}

/// What follows the heading, if the entry is a note of that kind.
fn body<'a>(entry: &Entry<'a>, heading: &str) -> Option<&'a str> {
    let text = entry.stored_payload().strip_prefix(START.as_bytes()).filter(|_| entry.kind().is_ptx())?;
    std::str::from_utf8(text.strip_prefix(heading.as_bytes())?).ok()
}
