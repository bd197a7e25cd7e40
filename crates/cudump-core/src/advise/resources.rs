//! Local memory, occupancy and debug builds.

use cudump_sass::{Class, Instruction, Register, RegisterFile};

use super::answer::Rule;
use super::subject::{Clue, Subject};
use crate::gpus::{Demand, Limit, Multiprocessor};
use crate::kernel::KernelSummary;
use crate::kernel::reading::is_within_sine;
use crate::wording::count;

const LOCAL_ACCESS_CYCLES: f64 = 8.0;
const MOST_REGISTERS: u32 = 255;
/// Above this, more warps seldom help.
const ENOUGH_OCCUPANCY: u64 = 75;
/// At most an eighth of the registers, and a sixteenth of the shared memory, are "a few".
const FEW_REGISTERS: u32 = 8;
const FEW_BYTES: u64 = 16;

pub fn debug_build(subject: &Subject<'_, '_>) -> Option<Clue> {
    // Line information has no such section.
    subject.unit.catalog.cubin.section_index(b".nv_debug_info_reg_sass")?;
    let words =
        ["debug build", ": it was compiled with -G, which turns optimisation off", "Build with -lineinfo instead"];
    let clue = Clue { is_overall: true, ..Clue::new(Rule::DebugBuild, 0, 4.0 * subject.total_weight(), words) };
    (subject.function.is_kernel && !subject.listing.lines.is_empty()).then_some(clue)
}

pub fn local_arrays(subject: &Subject<'_, '_>) -> Vec<Clue> {
    let mut clues = Vec::new();
    for (position, instruction) in subject.listing.code.decoded(0..subject.listing.lines.len()) {
        let is_array = instruction.class() == Class::LocalMemory && subject.listing.lines[position].spill.is_none();
        if is_array && has_variable_index(&instruction) && !is_within_sine(&subject.listing.code, position) {
            let evidence = ": an array with a variable index is in local memory";
            let fix = "Unroll the loops that index it, or move it to shared memory";
            clues.push(Clue::new(Rule::LocalArray, position, LOCAL_ACCESS_CYCLES, ["local access", evidence, fix]));
        }
    }
    clues
}

fn has_variable_index(instruction: &Instruction) -> bool {
    let is_index =
        |register: Register| !register.is_constant && (register.file, register.number) != (RegisterFile::General, 1);
    let mut addresses = instruction.operands().filter_map(|operand| operand.address());
    addresses.any(|address| address.base.into_iter().chain(address.uniform_base).any(is_index))
}

pub fn spills(subject: &Subject<'_, '_>, summary: &KernelSummary) -> Option<Clue> {
    let lines = subject.listing.lines.iter().enumerate();
    let spills = Vec::from_iter(
        lines.filter_map(|(position, line)| Some((position, line.spill.filter(|spill| !spill.is_shared)?))),
    );
    let spills = Vec::from_iter(
        spills.into_iter().filter(|spill| !subject.is_in_library(spill.0) && subject.function.is_kernel),
    );
    let &(hottest, _) = spills.iter().rev().max_by(|a, b| subject.weight(a.0).total_cmp(&subject.weight(b.0)))?;
    let bytes = |in_loops: bool| -> u32 {
        spills.iter().filter(|spill| !in_loops || subject.loop_at(spill.0).is_some()).map(|spill| spill.1.bytes).sum()
    };
    let what =
        format!("{}{} B of spill stores and loads", if summary.spills_estimated { "about " } else { "" }, bytes(false));
    let evidence = match bytes(true) {
        0 => ", none in a loop".into(),
        in_loops => format!(", {in_loops} B of them in loops"),
    };
    let fix = match summary.registers {
        _ if !summary.reallocated_registers.is_empty() => {
            "Give the role that spills more registers with setmaxnreg, or keep fewer values live".into()
        }
        MOST_REGISTERS.. => "Keep fewer values live: unroll less, or use a smaller tile".into(),
        registers => format!(
            "Allow more than {registers} registers with __launch_bounds__ or -maxrregcount, or keep fewer values live"
        ),
    };
    let cycles: f64 = spills.iter().map(|spill| LOCAL_ACCESS_CYCLES * subject.weight(spill.0)).sum();
    Some(Clue { is_overall: true, ..Clue::new(Rule::Spills, hottest, cycles, [&what, &evidence, &fix]) })
}

pub fn occupancy(subject: &Subject<'_, '_>, summary: &KernelSummary, is_block_given: bool) -> Option<Clue> {
    let (own, multiprocessor) = (summary.occupancy.as_ref()?, Multiprocessor::of(subject.sm)?);
    let demand = Demand {
        threads: own.block_size,
        max_threads: summary.max_block_size,
        required_threads: summary.required_block_size,
        registers: summary.registers,
        shared: summary.shared.saturating_add(summary.dynamic_shared?),
        is_shared_open: false,
        barriers: summary.barriers,
    };
    let with = |demand| multiprocessor.occupancy(subject.sm, demand);
    let now = Some(with(demand)).filter(|now| now.blocks > 0 && now.percent() <= ENOUGH_OCCUPANCY)?;
    let gains = |demand: &Demand| with(*demand).blocks > now.blocks;
    let (better, what, fix) = match now.limited_by[..] {
        // Fewer registers would only add to the spills.
        [Limit::Registers] if summary.spilled_bytes() == 0 && summary.reallocated_registers.is_empty() => {
            let few = (demand.registers / FEW_REGISTERS).min(FEW_REGISTERS);
            let better = (1..=few).map(|less| Demand { registers: demand.registers - less, ..demand }).find(gains)?;
            let what = count((demand.registers - better.registers) as usize, "register");
            let fix = format!("Try __launch_bounds__({}, {})", demand.threads, with(better).blocks);
            (better, format!("{what} too many, with {}", demand.registers), fix)
        }
        [Limit::SharedMemory] => {
            let less = |bytes: u64| Demand { shared: demand.shared - bytes, ..demand };
            let few = Vec::from_iter((4..=demand.shared / FEW_BYTES).step_by(4));
            let bytes = *few.get(few.partition_point(|&bytes| !gains(&less(bytes))))?;
            let fix = format!("Stay within {} B", demand.shared - bytes);
            (less(bytes), format!("{bytes} B of shared memory too many, with {}", demand.shared), fix)
        }
        _ => return None,
    };
    let then = with(better);
    let evidence = format!(
        ": {} fit where {} could, for {}% occupancy and not {}%",
        count(now.blocks as usize, "block"),
        then.blocks,
        now.percent(),
        then.percent()
    );
    // Half of the gain in warps is taken to become time.
    let cycles = subject.total_weight() * (then.warps - now.warps) as f64 / then.max_warps as f64 / 2.0;
    let mut clue = Clue { is_overall: true, ..Clue::new(Rule::Occupancy, 0, cycles, [&what, &evidence, &fix]) };
    clue.assumptions.extend((!is_block_given).then(|| format!("a block has {} threads", demand.threads)));
    Some(clue).filter(|_| !summary.stub && !subject.listing.lines.is_empty())
}
