//! What a summary says of each changed kernel, in any format.

use std::cmp::Reverse;

use cudump_core::diff::{Change, ChangeKind};
use cudump_core::kernel::KernelSummary;
use cudump_core::wording::list;

use super::mix::{ClassChange, class_changes};

pub struct Figure {
    pub title: &'static str,
    of: fn(&KernelSummary) -> u64,
    is_cost: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    Same,
    Better,
    Worse,
}

const fn figure(title: &'static str, of: fn(&KernelSummary) -> u64, is_cost: bool) -> Figure {
    Figure { title, of, is_cost }
}

const FIGURES: [Figure; 9] = [
    figure("regs", |kernel| kernel.registers.into(), true),
    figure("spill bytes", KernelSummary::spilled_bytes, true),
    figure("spill to shared", |kernel| kernel.shared_spills.total(), true),
    figure("shared", |kernel| kernel.shared, true),
    figure("dynamic", |kernel| kernel.dynamic_shared.unwrap_or(0), true),
    figure("stack", |kernel| kernel.stack.unwrap_or(0), true),
    figure("threads", |kernel| kernel.required_block_size.or(kernel.max_block_size).unwrap_or(0).into(), false),
    figure("cluster", |kernel| kernel.cluster_size.unwrap_or(0).into(), false),
    figure("occupancy %", warps, false),
];

impl Figure {
    pub fn changed_in(changes: &[&Change]) -> Vec<Self> {
        let has_changed = |figure: &Self| changes.iter().any(|one| (figure.of)(&one.old) != (figure.of)(&one.new));
        FIGURES.into_iter().filter(has_changed).collect()
    }

    /// `32 → 48`.
    pub fn describe(&self, Change { old, new, .. }: &Change) -> (String, Trend) {
        let spell = |kernel: &KernelSummary| match self.title {
            "spill bytes" if kernel.spills_estimated => format!("~{}", (self.of)(kernel)),
            "dynamic" if kernel.dynamic_shared.is_none() => "?".into(),
            "occupancy %" if kernel.dynamic_shared.is_none() => format!("≤{}", (self.of)(kernel)),
            _ => (self.of)(kernel).to_string(),
        };
        match Trend::of((self.of)(old), (self.of)(new), self.is_cost) {
            Trend::Same if spell(new).trim_start_matches('~') == "0" => ("-".into(), Trend::Same),
            Trend::Same => (spell(new), Trend::Same),
            trend => (format!("{} → {}", spell(old), spell(new)), trend),
        }
    }
}

impl Trend {
    fn of(old: u64, new: u64, is_cost: bool) -> Self {
        match new == old {
            true => Self::Same,
            false if (new > old) == is_cost => Self::Worse,
            false => Self::Better,
        }
    }
}

pub fn growth(old: u64, new: u64) -> (String, Trend) {
    let percent = 100.0 * (new as f64 - old as f64) / old.max(1) as f64;
    (if old == new { "=".into() } else { format!("{percent:+.1}%") }, Trend::of(old, new, true))
}

/// `sm_90`, or `sm_80 → sm_90`.
pub fn targets(old: &str, new: &str) -> String {
    if old == new { new.into() } else { format!("{old} → {new}") }
}

/// What is most likely to change the speed comes first.
pub fn by_weight(changes: &[Change]) -> Vec<&Change> {
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_cached_key(|change| Reverse(weight(change)));
    changes
}

pub fn warps(kernel: &KernelSummary) -> u64 {
    kernel.occupancy.as_ref().map_or(0, |occupancy| occupancy.percent())
}

fn weight(Change { old, new, kind, .. }: &Change) -> impl Ord {
    let gains_costly_class = class_changes(old, new).iter().any(|class| class.is_new && class.is_costly());
    let is_recast = old.stub != new.stub || old.tensor_cores != new.tensor_cores || gains_costly_class;
    let spills = old.spilled_bytes().abs_diff(new.spilled_bytes());
    (
        is_recast,
        spills,
        warps(old).abs_diff(warps(new)),
        old.registers.abs_diff(new.registers),
        old.code_size.abs_diff(new.code_size),
        *kind,
    )
}

pub fn mix(Change { old, new, kind, removed_instructions, added_instructions, .. }: &Change, most: usize) -> String {
    let moves = class_changes(old, new);
    let shown = most.max(moves.iter().filter(|change| change.is_notable()).count());
    let describe = |ClassChange { class, difference, is_new }: &ClassChange| {
        format!("{difference:+} {class}{}", if *is_new { " (new)" } else { "" })
    };
    let text = match kind {
        _ if old.stub != new.stub => if new.stub { "now a stub" } else { "was a stub" }.into(),
        ChangeKind::Scheduling => "only scheduling".into(),
        ChangeKind::Registers => "only registers".into(),
        ChangeKind::Resources => "the same operations".into(),
        ChangeKind::Instructions if moves.is_empty() => {
            format!("{} differ, same mix", removed_instructions.max(added_instructions))
        }
        ChangeKind::Instructions => {
            list(moves.iter().take(shown).map(describe).chain((moves.len() > shown).then(|| "…".into())))
        }
    };
    let has_other_parameters = old.name.brief == new.name.brief && old.name.id != new.name.id;
    if has_other_parameters { format!("other parameters, {text}") } else { text }
}
