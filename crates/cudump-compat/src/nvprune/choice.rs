//! Which entries of a fatbin NVIDIA's tool keeps. These are its habits, and not quite what a GPU loads.

use cudump_binary::{Entry, EntryKind, Target, Variant};
use cudump_core::Gpu;
use cudump_core::code_name::CodeName;

/// `-ipc` carries no cubin over to this architecture, though it is no Tegra.
const WITHOUT_OLDER_CUBINS: u32 = 103;

pub struct Wish {
    pub names: Vec<CodeName>,
    /// From this architecture on, a name stands for the best entry that fits, and not for the entries of that name.
    pub best_fit_from: u32,
    pub with_possible: bool,
    pub with_relocatable_cubins: bool,
}

impl Wish {
    /// For each of a fatbin's entries, whether it stays.
    pub fn keeps(&self, entries: &[Entry<'_>], is_relocatable: bool) -> Vec<bool> {
        let name_of = |entry: &Entry<'_>| CodeName { kind: entry.kind(), target: entry.target() };
        let present: Vec<_> = entries.iter().map(name_of).collect();
        let resolve = |&wanted: &CodeName| match wanted.target.number < self.best_fit_from {
            true => Some(wanted),
            false => best_fit(wanted, &present),
        };
        let lto = self.names.iter().copied().filter(|name| name.kind == EntryKind::LTO_IR);
        let chosen: Vec<_> = self.names.iter().filter_map(resolve).chain(lto).collect();
        let keeps = |mut code: CodeName| {
            if code.kind == EntryKind::BESIDE_CUBIN {
                code.kind = EntryKind::ELF;
            }
            let is_possible = self.with_possible && self.names.iter().any(|&wanted| is_possible(code, wanted));
            let is_unwanted = is_relocatable && code.kind == EntryKind::ELF && !self.with_relocatable_cubins;
            (chosen.contains(&code) || is_possible) && !is_unwanted
        };
        present.iter().copied().map(keeps).collect()
    }
}

/// The newest that fits, even if that is PTX and an older cubin would run. LTO-IR is the last resort.
fn best_fit(wanted: CodeName, present: &[CodeName]) -> Option<CodeName> {
    let is_offered = |kind| match kind {
        EntryKind::ELF | EntryKind::LTO_IR => wanted.kind == EntryKind::ELF,
        _ => kind == EntryKind::PTX,
    };
    let rank = |&CodeName { kind, target: Target { number, variant } }: &CodeName| {
        let suffix = (variant == Variant::Specific, variant == Variant::Family);
        (kind != EntryKind::LTO_IR, number, kind == EntryKind::ELF, suffix)
    };
    present.iter().copied().filter(|&code| is_offered(code.kind) && fits(code, wanted.target)).max_by_key(rank)
}

fn fits(code: CodeName, wanted: Target) -> bool {
    let [own, other] = [code.target.number, wanted.number].map(Gpu::current_sm);
    match code.target.variant {
        Variant::Specific => own == other && wanted.variant == Variant::Specific,
        Variant::Plain if code.kind != EntryKind::ELF => code.target.number <= wanted.number,
        _ => own / 10 == other / 10 && own <= other,
    }
}

fn is_possible(code: CodeName, wanted: CodeName) -> bool {
    let (own, other) = (code.target.number, wanted.target.number);
    let crosses_tegra = own != other && [own, other].into_iter().filter_map(Gpu::with_sm).any(|gpu| gpu.tegra);
    match code.kind {
        _ if wanted.kind != EntryKind::ELF => false,
        EntryKind::ELF => {
            let is_isolated = crosses_tegra || own != other && other == WITHOUT_OLDER_CUBINS;
            let is_specific = code.target.variant == Variant::Specific && wanted.target.variant != Variant::Specific;
            own / 10 == other / 10 && own <= other && !is_isolated && !is_specific
        }
        EntryKind::PTX => fits(code, wanted.target) && !(crosses_tegra && code.target.variant == Variant::Family),
        _ => false,
    }
}
