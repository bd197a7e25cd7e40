//! Each fault is found where it is, and nothing is where it is not.

use std::collections::BTreeMap;

use cudump_threads::Rule::{DivergentBarrier, Misaligned, OutOfBounds, Race, Uninitialized};
use cudump_threads::{
    AccessKind, Caveat, Feature, Launch, LaunchSource, Obstacle, Outcome, Problem, Reason, Rule, Settings, Space,
};

use crate::compiled::{each, launch};

type Outcomes = BTreeMap<Rule, Outcome>;

fn check(name: &str, launch: &Launch, mut judge: impl FnMut(u32, Outcomes)) {
    each(name, |sm, kernel| judge(sm, kernel.check(launch, &Rule::ALL, Settings::DEFAULT_BUDGET)));
}

#[track_caller]
fn has_no_error(name: &str, launch: &Launch, open: &[Rule]) {
    check(name, launch, |sm, outcomes| {
        for (rule, outcome) in outcomes {
            assert!(!outcome.has_error(), "{name} on sm_{sm}: {outcome:?}");
            let is_proved = outcome.findings.is_empty() && outcome.doubt.is_none();
            assert!(is_proved || open.contains(&rule), "{rule:?} of {name} on sm_{sm}: {outcome:?}");
        }
    });
}

/// The broken kernel has an error from `first_sm` on. Of the fixed one, all rules but the `open` ones are proved.
#[track_caller]
fn turns(name: &str, launch: &Launch, rule: Rule, first_sm: u32, open: &[Rule]) {
    check(&format!("{name}_broken"), launch, |sm, outcomes| {
        assert_eq!(outcomes[&rule].has_error(), sm >= first_sm, "{name} on sm_{sm}: {:?}", outcomes[&rule]);
    });
    has_no_error(&format!("{name}_fixed"), launch, open);
}

#[test]
fn races_between_warps() {
    for name in ["reused_buffer", "zeroing", "zeroing_floats", "double_buffer", "named_barriers", "generic_pointer"] {
        turns(name, &launch("128"), Race, 0, &[]);
    }
    for name in ["zeroing_histogram", "softmax_rows", "runs_ahead"] {
        turns(name, &launch("128"), Race, 0, &[]);
    }
    turns("guarded_by_grid", &launch("128"), Race, 0, &[Uninitialized]);
    turns("shared_scratch", &launch("128"), Race, 0, &[]);
    turns("producer_loop", &launch("128"), Race, 0, &[Race, DivergentBarrier, Uninitialized]);
}

#[test]
fn races_within_a_warp_need_volta() {
    turns("warp_loops", &launch("128"), Race, 70, &[]);
    turns("open_warp_loops", &launch("128"), Race, 70, &[Race, OutOfBounds, Uninitialized]);
    // For sm_70 the compiler drops the mask, because it knows that the warp is together.
    turns("half_warps", &launch("128"), Race, 80, &[]);
}

#[test]
fn a_race_names_two_threads_that_do_it() {
    check("reused_buffer_broken", &launch("128"), |_, outcomes| {
        let fault = &outcomes[&Race].findings[0].fault;
        let Problem::Race(race) = &fault.problem else { panic!("{fault:?}") };
        assert_eq!((race.earlier, race.later), (AccessKind::Load, AccessKind::Store));
        assert_eq!((fault.other_thread, race.offset), (Some(127 - fault.thread), Some(4 * fault.thread as i64)));
    });
}

#[test]
fn a_copy_is_under_way_until_it_is_waited_for() {
    turns("copy_pipeline", &launch("128"), Race, 80, &[]);
    has_no_error("unoptimized_copy", &launch("128"), &[]);
    check("copy_pipeline_broken", &launch("128"), |_, outcomes| {
        assert!(matches!(&outcomes[&Race].findings[0].fault.problem, Problem::Race(race) if race.is_in_flight));
    });
}

#[test]
fn bounds_of_each_space() {
    turns("past_32", &launch("128"), OutOfBounds, 0, &[]);
    turns("past_32_unused", &launch("128"), OutOfBounds, 0, &[]);
    turns("local_array", &launch("128"), OutOfBounds, 0, &[]);
    turns("constant_table", &launch("128"), OutOfBounds, 0, &[]);
    let mut tail = Launch { grid: "8".parse().ok(), ..launch("128") };
    tail.parameters.insert(2.into(), 1000);
    tail.buffers.extend([(0.into(), 4000), (1.into(), 4000)]);
    turns("grid_tail", &tail, OutOfBounds, 0, &[]);
    check("grid_tail_broken", &tail, |_, outcomes| {
        let finding = &outcomes[&OutOfBounds].findings[0];
        assert!(matches!(finding.fault.problem, Problem::OutOfBounds { space: Space::Global, offset: 4000, .. }));
        assert_eq!((finding.block_index, finding.fault.thread), (Some([7, 0, 0]), 104));
    });
}

#[test]
fn too_little_dynamic_shared_memory() {
    let with = |dynamic_shared| Launch { dynamic_shared, ..launch("128") };
    has_no_error("dynamic_rows", &with(Some(512)), &[]);
    check("dynamic_rows", &with(Some(508)), |_, outcomes| assert!(outcomes[&OutOfBounds].has_error()));
    check("dynamic_rows", &with(None), |_, outcomes| {
        assert_eq!(outcomes[&OutOfBounds].doubt.unwrap().reason, Reason::DynamicSharedSize);
    });
}

#[test]
fn alignment() {
    turns("vector_load", &launch("128"), Misaligned, 0, &[]);
}

#[test]
fn barriers_and_masks() {
    turns("barrier_by_row", &launch("32,4"), DivergentBarrier, 0, &[]);
    turns("ragged_tail", &launch("128"), DivergentBarrier, 0, &[]);
    turns("continues", &launch("128"), DivergentBarrier, 0, &[]);
    turns("shuffle_mask", &launch("128"), DivergentBarrier, 70, &[]);
    turns("exited_lanes", &launch("128"), DivergentBarrier, 0, &[]);
}

#[test]
fn what_nothing_has_written() {
    for name in ["half_filled", "not_zeroed"] {
        turns(name, &launch("128"), Uninitialized, 0, &[]);
    }
    // Elsewhere the compiler gives the variable a register that has held something else.
    let mut found = Vec::new();
    check("unset_register_broken", &launch("128"), |sm, outcomes| {
        found.extend(outcomes[&Uninitialized].has_error().then_some(sm))
    });
    assert_eq!(found, [70, 80]);
    has_no_error("unset_register_fixed", &launch("128"), &[]);
}

#[test]
fn harmless_habits_are_proved() {
    for name in ["same_value", "early_return", "two_roles", "unused_tail", "integer_butterfly", "four_channels"] {
        has_no_error(name, &launch("128"), &[]);
    }
}

#[test]
fn what_cannot_be_told_is_neither_an_error_nor_proved() {
    for (name, rule) in [
        ("scatter", Race),
        ("scatter", OutOfBounds),
        ("by_contract", OutOfBounds),
        ("flag_handoff", Race),
        ("half_butterfly", Race),
        ("symmetric", Race),
        ("spare_slot", Race),
        ("cleared_by_bits", Uninitialized),
        ("neighbours_by_contract", Race),
    ] {
        has_no_error(name, &launch("128"), &Rule::ALL);
        check(name, &launch("128"), |sm, outcomes| assert!(outcomes[&rule].doubt.is_some(), "{name} on sm_{sm}"));
    }
    has_no_error("halo_returns", &launch("128"), &[DivergentBarrier]);
    has_no_error("moved_load", &launch("128"), &[Race]);
    check("mbarrier", &launch("128"), |_, outcomes| {
        assert_eq!(outcomes[&Race].doubt.unwrap().reason, Reason::Unmodelled(Feature::Mbarrier));
        assert!(outcomes[&Race].findings.is_empty());
    });
}

#[test]
fn a_parameter_settles_a_contract() {
    let with = |count| Launch { parameters: [(2.into(), count)].into(), ..launch("128") };
    has_no_error("by_contract", &with(32), &[]);
    check("by_contract", &with(33), |_, outcomes| assert!(outcomes[&OutOfBounds].has_error()));
}

#[test]
fn an_assumed_block_proves_nothing_and_makes_no_error() {
    let assumed = Launch { block_source: LaunchSource::Assumed, ..launch("128") };
    check("reused_buffer_fixed", &assumed, |_, outcomes| {
        assert!(outcomes[&Race].doubt.is_some() && outcomes[&Race].findings.is_empty());
        assert!(outcomes[&DivergentBarrier].doubt.is_none(), "that holds for any block");
    });
    check("vector_load_broken", &assumed, |_, outcomes| {
        assert_eq!(outcomes[&Misaligned].findings[0].caveat, Some(Caveat::AssumedBlock));
    });
    check("past_32_broken", &assumed, |_, outcomes| {
        assert!(outcomes[&OutOfBounds].findings.is_empty(), "32 threads fit")
    });
    let assumed = Launch { block_source: LaunchSource::Assumed, ..launch("32,1") };
    check("rows_of_eight", &assumed, |sm, outcomes| {
        assert!(outcomes.values().all(|outcome| outcome.findings.is_empty()), "8 by 4 fits the bounds too: sm_{sm}")
    });
}

#[test]
fn no_budget_is_so_small_that_a_verdict_is_wrong() {
    for (name, is_broken) in
        [("reused_buffer_broken", true), ("double_buffer_broken", true), ("zeroing_floats_fixed", false)]
    {
        each(name, |sm, kernel| {
            assert_eq!(
                kernel.check(&launch("128"), &[Race], 0)[&Race].doubt.unwrap().reason,
                Reason::Obstacle(Obstacle::Budget)
            );
            for budget in (1..40).map(|step| step * step * 20) {
                let outcome = &kernel.check(&launch("128"), &[Race], budget)[&Race];
                let is_right =
                    if is_broken { outcome.has_error() || outcome.doubt.is_some() } else { !outcome.has_error() };
                assert!(is_right, "{name} on sm_{sm} with {budget}: {outcome:?}");
            }
        });
    }
}
