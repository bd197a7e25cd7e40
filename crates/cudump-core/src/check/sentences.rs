//! What a finding of the threads' rules says.

use cudump_threads::{AbsenceKind, AccessKind, Caveat, Finding, Problem, Race, Space, WARP_SIZE};

use super::answer::MemoryPlace;
use crate::wording::count;

pub struct Words {
    pub kind: &'static str,
    pub message: String,
    pub fix: String,
    pub condition: Option<String>,
}

impl Words {
    pub fn of(finding: &Finding) -> Self {
        let fault = &finding.fault;
        let name = |thread| match (finding.block.index_of(thread), finding.block.rank()) {
            ([x, ..], 1) => format!("thread {x}"),
            ([x, y, _], 2) => format!("thread ({x},{y})"),
            ([x, y, z], _) => format!("thread ({x},{y},{z})"),
        };
        let other_thread = fault.other_thread.unwrap_or(fault.thread);
        let (own, other) = (name(fault.thread), name(other_thread));
        let (kind, message, fix) = match fault.problem {
            Problem::Race(ref race) => {
                let is_within_warp = fault.thread / WARP_SIZE == other_thread / WARP_SIZE;
                of_race(race, [&own, &other], is_within_warp, fault.related == Some(fault.place))
            }
            Problem::OutOfBounds { kind, space, offset, width, size, buffer } => {
                let memory = match (space, buffer) {
                    (_, Some(parameter)) => format!("the buffer of parameter {parameter}"),
                    (Space::Constant(bank), _) => format!("constant bank {bank}"),
                    _ => format!("{space} memory"),
                };
                let (bytes, size) = (count(width as usize, "byte"), count(size as usize, "byte"));
                let fix = match space {
                    _ if offset < 0 => "keep the index from going below 0",
                    Space::Shared => {
                        "guard the index, make the array larger, or launch with more dynamic shared memory"
                    }
                    Space::Global => "guard the index, or allocate more",
                    _ => "guard the index, or make the array larger",
                };
                let message = format!("{own} {} {bytes} at byte {offset} of {memory}, which has {size}", verb(kind));
                (if offset < 0 { "before-start" } else { "past-end" }, message, fix.into())
            }
            Problem::Misaligned { kind, space, width, remainder, ref address } => (
                "misaligned",
                format!(
                    "{own} {} {width} bytes of {space} memory at {remainder} past a multiple of {width}: {address}",
                    verb(kind)
                ),
                format!("make the address a multiple of {width}, or use a narrower type"),
            ),
            Problem::Absence(kind) => of_absence(kind, &own, &other),
            Problem::AbsentLane => (
                "absent-lane",
                format!("{own} uses what it shuffles from a lane that takes no part"),
                "keep that lane from exiting first, or leave its value out".into(),
            ),
            Problem::UnwrittenShared { offset } => (
                "shared-memory",
                format!(
                    "{own} reads byte {offset} of shared memory before anything has written it, and the value is used"
                ),
                "store a value there first, with a barrier before the read".into(),
            ),
            Problem::UnwrittenRegister(register) => (
                "register",
                format!("{own} uses a value that comes from {register} before anything has written it"),
                "give the variable a value on every path".into(),
            ),
        };
        Self { kind, message, fix, condition: condition(finding) }
    }
}

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "reads",
        AccessKind::Store => "writes",
        AccessKind::Atomic => "updates",
        AccessKind::AsyncStore => "copies to",
    }
}

fn of_race(race: &Race, [own, other]: [&str; 2], is_within_warp: bool, is_one: bool) -> (&'static str, String, String) {
    let place =
        race.offset.map_or("an address in shared memory".into(), |offset| format!("byte {offset} of shared memory"));
    let (earlier, later) = (verb(race.earlier), verb(race.later));
    if race.is_in_flight {
        let message = format!("{own} {later} {place} while the cp.async of {other} to it may still be under way");
        let barrier = if own == other { "" } else { ", and then at a barrier" };
        return ("copy-in-flight", message, format!("wait for the copy's group first{barrier}"));
    }
    if is_one {
        let message = format!("{own} and {other} write different values to {place}");
        return (
            "write-write",
            message,
            "give each thread its own place, let one alone write, or use an atomic".into(),
        );
    }
    let kind = match (race.earlier, race.later) {
        (AccessKind::Load, _) => "write-after-read",
        (_, AccessKind::Load) => "read-after-write",
        _ => "write-write",
    };
    let message = format!("{own} {later} {place} with no barrier since {other} {earlier} it");
    (
        kind,
        message,
        format!(
            "put {} between the two",
            if is_within_warp { "__syncwarp() or __syncthreads()" } else { "__syncthreads()" }
        ),
    )
}

fn of_absence(kind: AbsenceKind, own: &str, other: &str) -> (&'static str, String, String) {
    const UNCONDITIONAL: &str = "move the barrier out of the condition, so that every thread of the block reaches it";
    const OWN_MASK: &str =
        "name in the mask just the lanes that get here, as __ballot_sync() before the branch tells them";
    let (kind, message, fix) = match kind {
        AbsenceKind::SkipsBarrier { .. } | AbsenceKind::Undecided => {
            ("skipped-barrier", format!("{own} waits at a barrier that {other} passes by"), UNCONDITIONAL)
        }
        AbsenceKind::WaitsAtLaterBarrier => (
            "skipped-barrier",
            format!("{own} waits at a barrier that {other} passes by, to wait at a later one"),
            UNCONDITIONAL,
        ),
        AbsenceKind::SplitsWarp => (
            "split-warp",
            format!("{own} and {other}, of one warp, wait at different barrier instructions"),
            UNCONDITIONAL,
        ),
        AbsenceKind::NeverCompletes => (
            "incomplete-barrier",
            format!("{own} waits at a barrier for more threads than arrive"),
            "make the barrier's count that of the threads that arrive",
        ),
        AbsenceKind::SkipsWarpSync { .. } => {
            ("absent-lane", format!("the mask of {own} names {other}, which passes this by"), OWN_MASK)
        }
        AbsenceKind::MaskWaitsElsewhere => {
            ("absent-lane", format!("the mask of {own} names {other}, which waits for something else"), OWN_MASK)
        }
        AbsenceKind::NotInOwnMask => {
            ("not-in-mask", format!("{own} gets here with a mask that does not name it"), OWN_MASK)
        }
    };
    (kind, message, fix.into())
}

fn condition(finding: &Finding) -> Option<String> {
    let block = finding.block;
    Some(match (finding.caveat, finding.block_index) {
        (Some(Caveat::AssumedBlock), _) => {
            format!("with an assumed block of {block}, and with the other usual sizes; --block-size settles it")
        }
        (Some(Caveat::Parameters), _) => "for some values of the parameters; --param settles it".into(),
        (Some(Caveat::SmallGrid), _) => "in a grid that is smaller than the work; --grid-size settles it".into(),
        (Some(Caveat::MayBeHarmless), _) => match finding.fault.problem {
            Problem::OutOfBounds { .. } => "but the value is not used",
            Problem::Race(Race { is_unused: true, .. }) => {
                "but the reader does not use the value, so the compiler may have moved the load there"
            }
            Problem::Race(_) => "in one instruction of one warp, so one of the values is kept",
            _ => "which may do no harm: threads that exit count as arrived, and any instruction can be their barrier",
        }
        .into(),
        (None, Some([x, y, z])) => format!("in block ({x},{y},{z})"),
        (None, None) if finding.needs_parameters => "whenever the parameters lead there".into(),
        (None, None) => return None,
    })
}

pub fn memory_of(problem: &Problem) -> Option<MemoryPlace> {
    let (space, offset) = match *problem {
        Problem::Race(Race { offset, .. }) => (Space::Shared, offset?),
        Problem::OutOfBounds { space, offset, .. } => (space, offset),
        Problem::UnwrittenShared { offset } => (Space::Shared, offset),
        _ => return None,
    };
    Some(MemoryPlace { space: space.to_string(), offset })
}
