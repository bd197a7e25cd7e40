//! Why one of the threads' rules is unknown, and which option would settle it.

use cudump_threads::{Doubt, Launch, Obstacle, Place, Reason, Sources};

use super::subject::Subject;
use crate::wording::list;

pub fn reason(subject: &Subject<'_, '_>, doubt: Doubt, launch: Option<&Launch>) -> String {
    let name = |place: Place| match subject.instruction_at(place) {
        Some(instruction) => format!("{} at {:#x}", instruction.mnemonic(), place.address),
        None => format!("the word at {:#x}", place.address),
    };
    let here = doubt.place.map(name).unwrap_or_default();
    let why = match doubt.reason {
        Reason::Obstacle(Obstacle::Budget) => return "the budget ran out; a higher --effort may settle it".into(),
        Reason::Obstacle(Obstacle::TooOld) => return "threads are followed only from sm_50 on".into(),
        Reason::Obstacle(Obstacle::TooLarge) => return "with its calls inlined it is too large to follow".into(),
        Reason::Obstacle(Obstacle::UnknownWord(place)) => return format!("{} is no known instruction", name(place)),
        Reason::Obstacle(Obstacle::UnknownTarget(place)) => {
            return format!("it is not known where {} leads", name(place));
        }
        Reason::Obstacle(Obstacle::Recursion(place)) => return format!("{} is recursive", name(place)),
        Reason::Obstacle(Obstacle::NoEnd(_)) => return "control runs off the end of the code".into(),
        Reason::Unmodelled(feature) => return format!("it uses {feature}, which is not modelled"),
        Reason::NotLinked => return "its shared memory is not laid out yet; check it after device linking".into(),
        Reason::AssumedBlock(block) => {
            return format!("it holds for an assumed block of {block}; --block-size settles it");
        }
        Reason::Warning => "there is a warning".into(),
        Reason::Traps => format!("with this launch, threads are sure to trap at {here}"),
        Reason::GenericAddress => format!("it is not known which kind of memory {here} reaches"),
        Reason::MayRace(other) if Some(other) == doubt.place => {
            format!("two threads may write one address with {here}")
        }
        Reason::MayRace(other) => format!("{here} may race with {}", name(other)),
        Reason::UnevenBarriers => format!("the threads do not all meet at {here}"),
        Reason::MayBeOutside(space) => format!("the {space} address of {here} has no known bounds"),
        Reason::DynamicSharedSize => format!("{here} reaches beyond the static shared memory"),
        Reason::MayBeMisaligned => format!("the alignment of the address of {here} is not known"),
        Reason::MayBeAbsent => format!("it is not known which threads reach {here}"),
        Reason::MayBeUnwritten => format!("{here} may read shared memory that nothing has written"),
        Reason::MayBeUndefined(register) => format!("{register} may be used before anything has written it"),
    };
    let (has, has_grid) = (|kinds| doubt.sources.has_any(kinds), launch.is_some_and(|launch| launch.grid.is_some()));
    let options = [
        (has(Sources::BLOCK_SIZE), "--block-size"),
        (has(Sources::DYNAMIC_SHARED), "--dynamic-shared"),
        (has(Sources::PARAMETER), "--param"),
        (has(Sources::GRID_SIZE | Sources::BLOCK_INDEX) && !has_grid, "--grid-size"),
    ];
    match Vec::from_iter(options.into_iter().filter(|option| option.0).map(|option| option.1)) {
        options if !options.is_empty() => format!("{why}; {} may settle it", list(options)),
        _ if has(Sources::DATA) => format!("{why}; that depends on data, so only a run can tell"),
        _ => why,
    }
}
