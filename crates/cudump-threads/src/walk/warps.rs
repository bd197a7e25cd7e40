//! Shuffles and votes.

use super::execute::Execution;
use super::group::Group;
use super::walker::Walker;
use crate::event::{Event, Meeting, Party};
use crate::launch::WARP_SIZE;
use crate::symbolic::{Condition, Facts, Numbers, Origin, Sources, Spread, Sum, ThreadSet, Value};

impl Walker<'_> {
    /// The lanes that execute a shuffle, a vote or a matrix instruction do so together, which orders their accesses.
    pub fn meet_in_passing(&mut self, group: &mut Group, now: Execution<'_>) {
        if group.warp.has_just_met || self.kernel.sm < 70 {
            return;
        }
        let is_whole = group.warp.tiles.is_none()
            && now.guard == Condition::ALWAYS
            && !self.lacks_lanes(now.active, Condition::ALWAYS);
        let party = if is_whole { Party::Warp } else { Party::Lanes(group.warp.tiles) };
        group.warp.has_just_met = is_whole;
        self.events.push(Event::Meeting(Meeting {
            place: now.step.place,
            active: now.active,
            party,
            is_certain: true,
            is_in_passing: true,
        }));
    }

    pub fn shuffle(&mut self, group: &mut Group, now: Execution<'_>, value: Value, lane: Value) -> Value {
        self.meet_in_passing(group, now);
        let (place, facts, threads) = (now.step.place, self.algebra.facts(value), self.algebra.thread_count());
        let mixed = |spread| Facts { spread, sources: facts.sources | Sources::DATA, ..facts };
        if group.warp.has_guests {
            return self.symbol(
                Origin::Collective,
                place,
                &[value],
                Facts::any(Spread::Thread, mixed(facts.spread).sources),
            );
        }
        let Some(lanes) = self.algebra.as_known(lane) else {
            let of_lane = self.algebra.facts(lane);
            let facts = Facts {
                sources: mixed(facts.spread).sources | of_lane.sources,
                ..mixed(of_lane.spread.max(Spread::Warp))
            };
            return match self.algebra.facts(value).spread {
                Spread::Thread => self.symbol(Origin::Collective, place, &[value, lane], facts),
                _ => value,
            };
        };
        let source_of = |(thread, lane): (usize, u32)| thread - thread % WARP_SIZE + lane as usize % WARP_SIZE;
        let sources: Vec<_> = self.algebra.numbers.iter(lanes).enumerate().map(source_of).collect();
        let present = *self.algebra.may(now.active);
        let without_source: ThreadSet = present.iter().filter(|&thread| !present.contains(sources[thread])).collect();
        let sources: Vec<_> = sources.into_iter().map(|source| source.min(threads - 1)).collect();
        self.algebra.spend(threads / 16);

        let sum = self.algebra.parts(value);
        let result = if sum.terms.iter().all(|term| self.algebra.facts(term.0).spread <= Spread::Warp) {
            let table = &mut self.algebra.numbers;
            let mut moved = |numbers: Numbers| match table.spread(numbers) {
                Spread::Thread => table.of(sources.iter().map(|&source| table.get(numbers, source)).collect()),
                _ => numbers,
            };
            let terms = sum.terms.iter().map(|&(symbol, factor)| (symbol, moved(factor))).collect();
            let known = moved(sum.known);
            self.algebra.total(Sum { known, terms })
        } else {
            let sources = self.algebra.numbers.for_each_thread(|thread| sources[thread] as u32);
            let spread = self.algebra.numbers.spread(sources).max(Spread::Warp);
            self.symbol(Origin::Shuffled { sources }, place, &[value], mixed(spread))
        };
        if without_source.is_empty() {
            return result;
        }
        let place = self.program.place_to_show(group.block, now.step);
        let absent =
            self.symbol(Origin::Absent, place, &[lane], Facts::any(Spread::Thread, Sources::DATA | Sources::TRACED));
        let without_source = self.algebra.leaf(without_source);
        self.algebra.select(without_source, absent, result)
    }

    /// The threads that vote yes, if that is the same whenever their warp gets here.
    fn known_votes(&mut self, group: &Group, now: Execution<'_>, votes: Condition) -> Option<ThreadSet> {
        let (yes, warps) = (self.algebra.and(now.active, votes), self.algebra.anywhere_in(Spread::Warp, now.active));
        let yes = self.algebra.simplify(yes, warps);
        (self.algebra.is_leaf(yes) && group.warp.tiles.is_none() && !group.warp.has_guests)
            .then(|| *self.algebra.may(yes))
    }

    fn open_vote(&mut self, group: &Group, now: Execution<'_>, votes: Condition) -> (Value, Facts) {
        let votes = self.algebra.flag(votes);
        let sources = self.algebra.facts(votes).sources | self.algebra.about(now.active).sources;
        (votes, Facts::any(if group.warp.tiles.is_some() { Spread::Thread } else { Spread::Warp }, sources))
    }

    pub fn ballot(&mut self, group: &mut Group, now: Execution<'_>, votes: Condition) -> Value {
        let votes = self.algebra.simplify(votes, now.active);
        // That is `__activemask()`, for which no lane waits.
        if votes != Condition::ALWAYS {
            self.meet_in_passing(group, now);
        }
        if let Some(yes) = self.known_votes(group, now, votes) {
            return self.algebra.for_each_thread(|thread| yes.lanes(thread / WARP_SIZE));
        }
        let origin = if votes == Condition::ALWAYS { Origin::ActiveLanes(now.active) } else { Origin::Collective };
        let (votes, facts) = self.open_vote(group, now, votes);
        self.symbol(origin, now.step.place, &[votes], facts)
    }

    pub fn any_lane(&mut self, group: &mut Group, now: Execution<'_>, votes: Condition) -> Condition {
        let votes = self.algebra.simplify(votes, now.active);
        if self.algebra.about(votes).spread <= Spread::Warp && !group.warp.has_guests {
            return votes;
        }
        self.meet_in_passing(group, now);
        if let Some(yes) = self.known_votes(group, now, votes) {
            return self.algebra.leaf(yes.whole_warps());
        }
        let (flag, facts) = self.open_vote(group, now, votes);
        let by_others = self.fresh_truth(Origin::Collective, now.step.place, &[flag], facts);
        // A lane's own vote is enough, but to say so would make the outcome look as if it differed within the warp.
        if facts.spread == Spread::Thread { self.algebra.or(votes, by_others) } else { by_others }
    }
}
