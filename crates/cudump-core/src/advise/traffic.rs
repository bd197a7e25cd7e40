//! What each access to shared and global memory costs, over all its executions.

use std::collections::BTreeMap;

use cudump_sass::{Class, Operation};
use cudump_threads::{Access, Space, Trace};
use foldhash::{HashMap, HashSet};

use super::answer::{MemoryAccess, Rule};
use super::banks;
use super::footprint::{Footprint, Warp};
use super::neighbours::{self, Course, Member};
use super::sectors::{Sectors, sectors};
use super::subject::{Clue, Subject};

/// The executions of one instruction that are looked at, besides those that stand for any turn.
const MAX_EXECUTIONS: usize = 64;
/// For each further pass or sector.
pub const CYCLES: u32 = 2;
/// A sector or two more is what any ragged edge costs.
const LEAST_WASTE: u32 = 3;
/// Up to here, a thread's neighbouring accesses make up for a stride, as with the fields of a small struct.
const MOST_REPAIRED_WASTE: u32 = 4;

/// By position, and whether it is the access to shared memory.
#[derive(Default)]
pub struct Traffic {
    figures: BTreeMap<(usize, bool), Figures>,
    pub clues: Vec<Clue>,
    /// Whether the threads were followed to their end.
    is_complete: bool,
    /// The instructions at which some thread made an access of any kind, or one that has no model.
    reached: HashSet<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Figures {
    /// The least and the most that the worst warp takes.
    worst: [u32; 2],
    ideal: u32,
    has_unknown: bool,
}

/// The worst that an instruction does.
struct Waste {
    excess: u32,
    clue: Clue,
    /// Of an uncoalesced access.
    warp: Option<(Warp, Sectors)>,
}

impl Traffic {
    pub fn new(subject: &Subject<'_, '_>, trace: &Trace) -> Self {
        let (mut traffic, mut members, mut wastes) = (Self::default(), Vec::new(), BTreeMap::new());
        let (mut seen, mut executions) = (HashSet::default(), HashMap::<_, usize>::default());
        let mut courses = HashMap::<_, Course>::default();
        let accesses = trace.accesses().filter(|access| access.place.section == subject.function.section);
        for access in accesses.filter(|access| matches!(access.space, Space::Shared | Space::Global)) {
            let Some(position) = subject.listing.code.at(access.place.address) else { continue };
            let key = (position, access.space == Space::Shared);
            if !seen.insert((key, access.address, access.active)) {
                continue;
            }
            let (figures, count) = (traffic.figures.entry(key).or_default(), executions.entry(key).or_default());
            *count += 1;
            let footprint =
                (*count <= MAX_EXECUTIONS || access.is_any_turn).then(|| Footprint::of(trace, access)).flatten();
            figures.has_unknown |=
                footprint.is_none() || trace.obstacle().is_some() && subject.loop_at(position).is_some();
            let is_open = footprint.as_ref().is_some_and(|footprint| footprint.is_open);
            for warp in footprint.iter().flat_map(|footprint| &footprint.warps) {
                let before = figures.worst[0];
                let add = if key.1 { Figures::add_shared } else { Figures::add_global };
                let waste = add(figures, subject, position, access, warp).filter(|_| !is_open);
                if is_open {
                    figures.worst[0] = before.max(1);
                }
                if let Some(waste) =
                    waste.filter(|new| wastes.get(&key).is_none_or(|old: &Waste| old.excess < new.excess))
                {
                    wastes.insert(key, waste);
                }
            }
            footprint.iter().for_each(|footprint| courses.entry(position).or_default().add(footprint));
            members.extend(footprint.filter(|_| *count == 1).map(|footprint| Member { position, access, footprint }));
        }
        for group in neighbours::groups(subject, &members, &courses) {
            let mut is_wasteful = false;
            for (start, member) in &group {
                let key = (member.position, member.access.space == Space::Shared);
                let distances = Vec::from_iter(group.range(start - 32..start + 32).map(|(other, _)| other - start));
                if wastes.get(&key).is_some_and(|waste| waste.is_repaired(member.access.width, &distances)) {
                    wastes.remove(&key);
                }
                is_wasteful |= wastes.contains_key(&key) && !key.1;
            }
            // Wider accesses would not mend that.
            traffic.clues.extend(if is_wasteful { Vec::new() } else { neighbours::find(subject, &group) });
        }
        traffic.clues.extend(wastes.into_values().map(|waste| waste.clue));
        let places = trace.accesses().map(|access| access.place).chain(trace.unmodelled());
        let own = places.filter(|place| place.section == subject.function.section);
        let reached = own.filter_map(|place| subject.listing.code.at(place.address)).collect();
        Self { is_complete: trace.obstacle().is_none(), reached, ..traffic }
    }

    pub fn passes(&self, position: usize) -> Option<u32> {
        self.figures.get(&(position, true))?.exact()
    }

    /// Forgets the figures that another launch does not give too.
    pub fn keep_agreed(&mut self, other: &Self) {
        self.figures
            .iter_mut()
            .for_each(|(key, figures)| figures.has_unknown |= other.figures.get(key) != Some(figures));
        self.reached.extend(&other.reached);
    }

    /// It leaves out those that no thread makes in this launch.
    pub fn accesses(&self, subject: &Subject<'_, '_>) -> Vec<MemoryAccess> {
        let mut all = Vec::new();
        for (position, instruction) in subject.listing.code.decoded(0..subject.listing.lines.len()) {
            let was_seen = |is_shared| self.figures.contains_key(&(position, is_shared));
            let is_dead = instruction.guard().is_some_and(|guard| guard.negated && guard.predicate.is_constant);
            let spaces: &[_] = match instruction.class() {
                _ if is_dead || (self.is_complete && !self.reached.contains(&position)) => &[],
                _ if instruction.operation() == Operation::LDGSTS => &["global", "shared"],
                Class::GlobalMemory => &["global"],
                Class::SharedMemory => &["shared"],
                Class::GenericMemory => [&["generic"][..], &["global"], &["shared"], &["global", "shared"]]
                    [usize::from(was_seen(false)) + 2 * usize::from(was_seen(true))],
                _ => &[],
            };
            all.extend(spaces.iter().map(|&space| {
                let figures = self.figures.get(&(position, space == "shared")).filter(|figures| !figures.has_unknown);
                MemoryAccess {
                    address: instruction.address(),
                    mnemonic: instruction.mnemonic(),
                    space,
                    transactions: figures.and_then(Figures::exact),
                    range: figures.map(|figures| figures.worst).filter(|[least, most]| least != most),
                    ideal: figures.map(|figures| figures.ideal),
                    r#loop: subject.loop_at(position).map(|index| subject.listing.loop_name(index)),
                    source: subject.source(position),
                }
            }));
        }
        all
    }
}

impl Figures {
    fn exact(&self) -> Option<u32> {
        Some(self.worst[0]).filter(|&least| !self.has_unknown && least == self.worst[1])
    }

    fn add(&mut self, [least, most]: [u32; 2], ideal: u32) {
        self.ideal = if most > self.worst[1] { ideal } else { self.ideal };
        self.worst = [self.worst[0].max(least), self.worst[1].max(most)];
    }

    fn add_shared(
        &mut self,
        subject: &Subject<'_, '_>,
        position: usize,
        access: &Access,
        warp: &Warp,
    ) -> Option<Waste> {
        let passes = banks::passes(warp, access);
        self.has_unknown |= passes.is_none();
        let passes = passes?;
        self.add([passes.total; 2], passes.ideal);
        (passes.total >= 2 * passes.ideal).then(|| {
            let (excess, evidence) = (passes.total - passes.ideal, format!(": {}-way bank conflict", passes.ways));
            let (what, fix) = (subject.spell(position), banks::fix(warp, access));
            let clue = Clue::new(Rule::BankConflict, position, CYCLES * excess, [&what, &evidence, &fix]);
            Waste { excess, clue: Clue { lanes: warp.offsets(), ..clue }, warp: None }
        })
    }

    fn add_global(
        &mut self,
        subject: &Subject<'_, '_>,
        position: usize,
        access: &Access,
        warp: &Warp,
    ) -> Option<Waste> {
        let counted = sectors(warp, access.width, &[0]);
        self.has_unknown |= counted.is_none() || warp.rows() > 1;
        let counted @ Sectors { least, most, ideal } = counted?;
        self.add([least, most], ideal);
        (least >= 2 * ideal && least >= ideal + LEAST_WASTE && least > access.width).then_some(())?;
        let (stride, assumption) = match warp.stride {
            _ if warp.rows() == 1 => (format!("{} bytes", warp.step()?), None),
            Some(stride) => (format!("parameter {stride}"), Some(format!("it is {} or more", 32 / access.width))),
            None => return None,
        };
        let is_regular = match warp.rows() {
            1 => warp.step() > Some(access.width.into()),
            _ => warp.lanes.get(1).is_some_and(|second| second.row == 1),
        };
        let cause = if is_regular { format!(", from a stride of {stride}") } else { String::new() };
        let evidence = format!(": uncoalesced, {least} sectors where {ideal} would do{cause}");
        let fix = match is_regular {
            true => "Let neighbouring threads take neighbouring elements, or go through shared memory",
            false => "Let each warp take longer runs of bytes, or go through shared memory",
        };
        let mut clue = Clue::new(
            Rule::Uncoalesced,
            position,
            CYCLES * (least - ideal),
            [&subject.spell(position), &evidence, fix],
        );
        clue.assumptions.extend(assumption.map(|text| if is_regular { text } else { "the rows are far apart".into() }));
        clue.lanes = if warp.rows() == 1 { warp.offsets() } else { Vec::new() };
        Some(Waste { excess: least - ideal, clue, warp: Some((warp.clone(), counted)) })
    }
}

impl Waste {
    /// Whether the thread's other accesses use the rest of the sectors, which the cache then still holds.
    fn is_repaired(&self, width: u32, distances: &[i64]) -> bool {
        self.warp.as_ref().is_some_and(|(warp, alone)| {
            let together = sectors(warp, width, distances);
            alone.least <= MOST_REPAIRED_WASTE * alone.ideal
                && together.is_some_and(|together| together.least < 2 * together.ideal)
        })
    }
}
