//! What a function needs of shared and local memory, with its callees.

use cudump_analysis::{StaticShared, may_use_dynamic_shared};

use super::unit::{Function, Unit};

/// Sizes are in bytes.
pub struct Memory {
    /// Whether the figures are final. The linker adds what the callees need.
    pub is_settled: bool,
    pub static_shared: u64,
    pub may_use_dynamic_shared: bool,
    pub stack: Option<u64>,
    /// Whether it or a callee has any local memory. `None` if that depends on a callee that is not linked yet.
    pub has_local: Option<bool>,
}

impl Memory {
    /// `may_reach_shared` is whether it or a callee has an instruction that can.
    pub fn new(unit: &Unit<'_>, function: &Function, may_reach_shared: bool) -> Self {
        let (catalog, section, resources) = (unit.catalog, function.section, &function.resources);
        let (facts, is_linked) = (&catalog.sections[section], catalog.is_linked());
        let with_callees = Vec::from_iter(catalog.reached_from(section).into_iter().chain([section]));
        let is_settled = is_linked || !facts.makes_calls;
        let has_unknown_callee = !is_linked && with_callees.iter().any(|&part| catalog.sections[part].calls_elsewhere);

        let unplaced = if is_linked { 0 } else { catalog.unplaced_shared(section) };
        let reserved = StaticShared::of(catalog, section).reserved;
        let may_use_dynamic_shared = match is_linked {
            true => may_reach_shared && may_use_dynamic_shared(unit.set, catalog, section),
            false => has_unknown_callee || with_callees.iter().any(|&part| catalog.names_extern_shared(part)),
        };

        let stack = if is_linked { resources.stack } else { Some(facts.frame_size).filter(|_| is_settled) };
        let has_frame = resources.local > 0 || with_callees.iter().any(|&part| catalog.sections[part].frame_size > 0);
        let has_local = has_frame || (is_linked && stack != Some(0));
        Self {
            is_settled,
            static_shared: resources.shared.saturating_sub(reserved).saturating_add(unplaced),
            may_use_dynamic_shared: function.is_kernel && may_use_dynamic_shared,
            stack: stack.map(|stack| resources.local.saturating_add(stack.into())),
            has_local: (has_local || !has_unknown_callee).then_some(has_local),
        }
    }
}
