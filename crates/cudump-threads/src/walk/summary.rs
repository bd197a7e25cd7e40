//! Follows a turn that stands for all the rest of a loop.
//!
//! It claims how each variable changes, follows the turn from a state with symbols, and checks the claims at its end.
//! Those that fail are weakened, and the turn is taken back and tried again.

use super::group::{Group, State, Visit};
use super::walker::{Bounds, Change, OpenLoop, Walker};
use crate::event::{AbsenceKind, Event, LoopSummary, Meeting, Party};
use crate::meaning::{Primitive, Variable};
use crate::place::{Place, Space};
use crate::program::{AccessKind, Future};
use crate::symbolic::{Condition, Facts, Forget, Node, Origin, Sources, Spread, Sum, Value};

struct Claim {
    variable: Variable,
    change: Change,
    /// What stands for the part that is not known, in this try.
    symbol: Option<Value>,
}

impl Bounds {
    fn of(facts: Facts) -> Self {
        Self { zeros: facts.zeros(), spread: facts.spread, pointers: facts.sources & Sources::POINTERS }
    }

    fn join(self, other: Self) -> Self {
        Self {
            zeros: self.zeros.min(other.zeros),
            spread: self.spread.max(other.spread),
            pointers: self.pointers | other.pointers,
        }
    }

    fn facts(self, sources: Sources) -> Facts {
        Facts::any(self.spread, sources | self.pointers | Sources::LOOP | Sources::TRACED)
            .with_zeros(self.zeros.min(31))
    }
}

impl Walker<'_> {
    /// Returns false, with nothing done, if `may_seek` and it may be worth looking for a period first.
    pub fn sum_up(&mut self, group: &Group, period: usize, may_seek: bool) -> bool {
        let Some(frame) = group.frames.last() else { return true };
        let (header, earlier) = (frame.header, &frame.history[frame.history.len() - 1 - period]);
        let (start, first_value, place) = (self.events.len(), self.algebra.next_value(), self.program.start_of(header));
        let variables = group.state.variables(self.program.live(header));
        let mut claims: Vec<_> =
            variables.into_iter().map(|variable| self.first_claim(group, earlier, variable)).collect();

        let (ready, waiting, signals) =
            (std::mem::take(&mut self.ready), std::mem::take(&mut self.waiting), self.signals.clone());
        let outside = ready.iter().chain(waiting.iter().map(|wait| &wait.group));
        let outside: Vec<_> = outside.map(|group| (group.active, self.program.futures[group.block])).collect();
        let open = loop {
            let state = self.any_turn(&group.state, &mut claims, place);
            let last_turn = frame.turn + period as u32;
            self.open_loops.push(OpenLoop {
                header,
                last_turn,
                returned: None,
                exits: Vec::new(),
                outside: outside.clone(),
            });
            self.run_block(Group { state: state.clone(), ..group.clone() });
            self.run();
            let Some(open) = self.open_loops.pop().filter(|_| self.obstacle.is_none()) else {
                self.events.truncate(start);
                return true;
            };
            if open
                .returned
                .as_ref()
                .is_none_or(|end| self.check_claims(header, &mut claims, [&group.state, &state], end))
            {
                break open;
            }
            self.events.truncate(start);
            self.signals.clone_from(&signals);
        };
        (self.ready, self.waiting) = (ready, waiting);
        if may_seek && self.may_have_period(start, first_value) {
            self.events.truncate(start);
            self.signals = signals;
            return false;
        }
        let is_balanced =
            self.signals.iter().map(|signal| signal.number).eq(signals.iter().map(|signal| signal.number));
        let continuing = open.returned.as_ref().map_or(Condition::NEVER, |group| group.active);
        let staying_on = open.exits.iter().filter(|exit| !self.program.futures[exit.0].is_empty());
        let leaving = staying_on.fold(Condition::NEVER, |all, exit| self.algebra.or(all, exit.1.active));
        let spread = self.spread_of_choice(continuing, leaving);
        let futures = open.exits.iter().fold(Future::default(), |all, exit| all | self.program.futures[exit.0]);
        self.doubt_meetings(start, spread, futures, leaving);
        if !is_balanced {
            self.note_absence(place, AbsenceKind::Undecided, group.active, continuing, None);
            self.events.push(Event::Meeting(Meeting {
                place,
                active: group.active,
                party: Party::Block,
                is_certain: false,
                is_in_passing: false,
            }));
        }
        let may_poll = self.may_poll(start, first_value, continuing);
        let summary = LoopSummary { place, start, period: period as u32, first_value, continuing, spread, may_poll };
        self.events.push(Event::LoopEnd(summary.clone()));
        self.leave(group.active, open.exits, &summary);
        self.stops_if_spent(start);
        true
    }

    fn first_claim(&mut self, group: &Group, earlier: &Visit, variable: Variable) -> Claim {
        let change = match variable {
            Variable::Word(index) => match earlier.state.word(index).zip(group.state.word(index)) {
                Some((before, now)) => self.change_between(before, now, earlier.first_value, group.active),
                None => Change::None,
            },
            Variable::Truth(index) => match group.state.truths[usize::from(index)] {
                Some(now) if earlier.state.truths[usize::from(index)] != Some(now) => {
                    Change::Replaced(self.truth_bounds(now))
                }
                _ => Change::None,
            },
        };
        // A loop within a loop is summed up many times, and need not learn this each time.
        let change = match (self.notes.changes.get(&(group.block, variable)).copied(), change) {
            (Some(known), Change::Steady(_) | Change::Drifts(_) | Change::Replaced(_)) => known,
            _ => change,
        };
        Claim { variable, change, symbol: None }
    }

    fn truth_bounds(&self, truth: Condition) -> Bounds {
        Bounds { zeros: 0, spread: self.algebra.about(truth).spread, pointers: Sources::NONE }
    }

    /// Values from `first_value` on were made in the turn between the two.
    fn change_between(&mut self, before: Value, now: Value, first_value: Value, active: Condition) -> Change {
        let [before, now] = [before, now].map(|value| self.algebra.under(value, active));
        let step = self.algebra.subtract(now, before);
        let is_steady = self.algebra.parts(step).terms.iter().all(|&(symbol, _)| {
            let is_fixed =
                symbol < first_value || !self.algebra.facts(symbol).sources.has_any(Sources::DATA | Sources::LOOP);
            is_fixed && !matches!(self.algebra.node(symbol), Node::Flag(_))
        });
        match step {
            Value::ZERO => Change::None,
            _ if is_steady => Change::Steady(step),
            _ => self.unsteady_change(before, now, step),
        }
    }

    fn unsteady_change(&mut self, before: Value, now: Value, step: Value) -> Change {
        let (old, new) = (self.algebra.parts(before), self.algebra.parts(now));
        let keeps_a_part = old.terms.iter().any(|term| new.terms.contains(term));
        match keeps_a_part || self.algebra.facts(step).spread < self.algebra.facts(now).spread || new.terms.is_empty() {
            true => Change::Drifts(Bounds::of(self.algebra.facts(step))),
            false => Change::Replaced(Bounds::of(self.algebra.facts(now))),
        }
    }

    /// The state at the start of any turn from this one on.
    fn any_turn(&mut self, first: &State, claims: &mut [Claim], place: Place) -> State {
        let mut state = first.clone();
        self.algebra.spend(8 + state.words.len() / 16 + claims.len());
        let turn =
            self.symbol(Origin::Turn, place, &[], Facts::any(Spread::Block, Sources::LOOP).between(0, i32::MAX.into()));
        for claim in claims {
            match (claim.variable, &mut claim.change) {
                (_, Change::None) => {}
                (Variable::Truth(index), change) => {
                    let Some(truth) = first.truths[usize::from(index)] else { continue };
                    let mut bounds = self.truth_bounds(truth);
                    if let Change::Replaced(claimed) = *change {
                        bounds = bounds.join(claimed);
                    }
                    *change = Change::Replaced(bounds);
                    let facts = bounds.facts(self.algebra.about(truth).sources).between(0, 1);
                    let test = *claim.symbol.insert(self.symbol(Origin::Carried, place, &[], facts));
                    state.truths[usize::from(index)] = Some(self.algebra.test(test));
                }
                (Variable::Word(index), change) => {
                    let Some(value) = first.word(index) else { continue };
                    let facts = self.algebra.facts(value);
                    let (kept, added) = match change {
                        Change::None => continue,
                        Change::Steady(step) => (value, self.algebra.binary(Primitive::Multiply, *step, turn)),
                        Change::Drifts(bounds) => {
                            let sources = facts.sources & (Sources::PARAMETER | Sources::DATA | Sources::BLOCK_SIZE);
                            (
                                value,
                                *claim.symbol.insert(self.symbol(Origin::Carried, place, &[], bounds.facts(sources))),
                            )
                        }
                        Change::Replaced(bounds) => {
                            *bounds = bounds.join(Bounds::of(facts));
                            let symbol = self.symbol(Origin::Carried, place, &[], bounds.facts(facts.sources));
                            (Value::ZERO, *claim.symbol.insert(symbol))
                        }
                    };
                    state.set_word(index, Some(self.algebra.add(kept, added)));
                }
            }
        }
        state
    }

    /// Weakens those that do not hold at the end of the turn, and returns whether all did.
    fn check_claims(&mut self, header: usize, claims: &mut [Claim], [first, start]: [&State; 2], end: &Group) -> bool {
        let mut all_hold = true;
        for claim in claims {
            let change = match claim.variable {
                Variable::Word(index) => match (first.word(index), start.word(index)) {
                    (Some(first), Some(before)) => {
                        self.check_word(claim, [first, before], end.state.word(index), end.active)
                    }
                    _ => continue,
                },
                Variable::Truth(index) => {
                    match [first, start, &end.state].map(|state| state.truths[usize::from(index)]) {
                        [Some(first), Some(before), now] => self.check_truth(claim, [first, before], now, end.active),
                        _ => continue,
                    }
                }
            };
            all_hold &= std::mem::replace(&mut claim.change, change) == change;
            if matches!(change, Change::Drifts(_) | Change::Replaced(_)) {
                self.notes.changes.insert((header, claim.variable), change);
            }
        }
        all_hold
    }

    fn check_word(
        &mut self,
        claim: &Claim,
        [first, before]: [Value; 2],
        now: Option<Value>,
        active: Condition,
    ) -> Change {
        let now = now.unwrap_or_else(|| self.unknown_word(Spread::Thread));
        let [first, before, now] = [first, before, now].map(|value| self.algebra.under(value, active));
        let step = self.algebra.subtract(now, before);
        let (change, inputs) = match claim.change {
            Change::None if step == Value::ZERO => return Change::None,
            Change::Steady(claimed) if step == self.algebra.under(claimed, active) => return claim.change,
            Change::None | Change::Steady(_) => return self.unsteady_change(before, now, step),
            Change::Drifts(bounds) => {
                let drift = self.algebra.subtract(now, first);
                (Change::Drifts(bounds.join(Bounds::of(self.algebra.facts(drift)))), [Value::ZERO, drift])
            }
            Change::Replaced(bounds) => {
                (Change::Replaced(bounds.join(Bounds::of(self.algebra.facts(now)))), [first, now])
            }
        };
        claim.symbol.into_iter().for_each(|symbol| self.algebra.set_inputs(symbol, &inputs));
        change
    }

    fn check_truth(
        &mut self,
        claim: &Claim,
        [first, before]: [Condition; 2],
        now: Option<Condition>,
        active: Condition,
    ) -> Change {
        let now = now.unwrap_or_else(|| self.unknown_truth(Spread::Thread, Sources::DATA));
        let simpler = self.algebra.simplify(now, active);
        match claim.change {
            Change::Replaced(bounds) => {
                let inputs = [first, simpler].map(|truth| self.algebra.flag(truth));
                claim.symbol.into_iter().for_each(|symbol| self.algebra.set_inputs(symbol, &inputs));
                Change::Replaced(bounds.join(self.truth_bounds(simpler)))
            }
            _ if self.algebra.and(now, active) == self.algebra.and(before, active) => Change::None,
            _ => Change::Replaced(self.truth_bounds(simpler)),
        }
    }

    /// Among which threads it is the same which of the two holds.
    fn spread_of_choice(&mut self, a: Condition, b: Condition) -> Spread {
        let mut scopes = [Spread::Block, Spread::Warp].into_iter();
        scopes.find(|&scope| !self.algebra.coexist_in(scope, a, b)).unwrap_or(Spread::Thread)
    }

    /// The turn was followed as if no thread had left the loop before it.
    fn doubt_meetings(&mut self, start: usize, spread: Spread, ahead: Future, leaving: Condition) {
        let mut doubted = Vec::new();
        for event in &mut self.events[start..] {
            let Event::Meeting(meeting) = event else { continue };
            let is_doubtful = match meeting.party {
                Party::Block | Party::Named(_) => {
                    spread > Spread::Block && ahead.has_any(Future::BARRIER | Future::SHARED)
                }
                Party::Warp | Party::Lanes(_) => spread > Spread::Warp,
            };
            if is_doubtful && std::mem::replace(&mut meeting.is_certain, false) && !meeting.is_in_passing {
                doubted.push((meeting.place, meeting.active));
            }
        }
        for (place, active) in doubted {
            self.note_absence(place, AbsenceKind::Undecided, active, leaving, None);
        }
    }

    /// A loop that updates a word with compare-and-swap waits for nobody.
    fn may_poll(&mut self, start: usize, first_value: Value, continuing: Condition) -> bool {
        let (mut reads_again, mut updates) = (false, false);
        for event in &self.events[start..] {
            match event {
                Event::Access(access) if access.kind != AccessKind::Store => {
                    let is_visible =
                        access.is_volatile || access.kind == AccessKind::Atomic || access.space != Space::Global;
                    reads_again |= is_visible && !self.algebra.facts(access.address).sources.has_any(Sources::LOOP);
                    updates |= access.expected.is_some_and(|expected| self.algebra.as_known(expected).is_none());
                }
                Event::Meeting(meeting) if matches!(meeting.party, Party::Block) => return false,
                _ => {}
            }
        }
        let is_loaded = |walker: &Self, test: Value| {
            test >= first_value && walker.algebra.facts(test).sources.has_any(Sources::DATA)
        };
        reads_again && !updates && self.algebra.tests_of(continuing).into_iter().any(|test| is_loaded(self, test))
    }

    /// Every thread that entered is taken to leave, by one of the exits that it can take.
    fn leave(&mut self, entered: Condition, mut exits: Vec<(usize, Group)>, summary: &LoopSummary) {
        let forget = Forget::From(summary.first_value);
        let possible: Vec<_> = exits.iter().map(|exit| self.algebra.possibly(exit.1.active, forget)).collect();
        let mut left = entered;
        for (index, (block, mut group)) in exits.drain(..).enumerate() {
            let later = possible[index + 1..].iter().fold(Condition::NEVER, |all, &exit| self.algebra.or(all, exit));
            let elsewhere = self.algebra.and_not(entered, group.active);
            let (spread, sources) =
                (self.spread_of_choice(group.active, elsewhere), self.algebra.about(group.active).sources);
            let decided_by = self.algebra.flag(group.active);
            let facts = Facts::any(spread, sources | Sources::LOOP);
            let chosen = self.fresh_truth(Origin::Lagging, summary.place, &[decided_by], facts);
            let chosen = self.algebra.choose(later, chosen, Condition::ALWAYS);
            let chosen = self.algebra.and(chosen, possible[index]);
            let leaves = self.algebra.and(left, chosen);
            left = self.algebra.and_not(left, chosen);
            self.settle(&mut group, block, summary);
            self.send(Group { active: leaves, ..group }, block);
        }
    }

    /// Simplifies what a group takes out of the loop. Where threads leave in different turns, they no longer agree on
    /// the symbols of the turn.
    fn settle(&mut self, group: &mut Group, block: usize, summary: &LoopSummary) {
        let mut replaced = foldhash::HashMap::default();
        for variable in group.state.variables(self.program.live(block)) {
            match variable {
                Variable::Word(index) => {
                    let Some(value) = group.state.word(index) else { continue };
                    let value = self.algebra.under(value, group.active);
                    let Sum { known, mut terms } = self.algebra.parts(value);
                    for (symbol, _) in &mut terms {
                        let facts = self.algebra.facts(*symbol);
                        if *symbol >= summary.first_value && summary.spread > Spread::Block {
                            let facts = Facts { spread: facts.spread.max(summary.spread), ..facts };
                            *symbol = *replaced
                                .entry(*symbol)
                                .or_insert_with(|| self.symbol(Origin::Lagging, summary.place, &[*symbol], facts));
                        }
                    }
                    group.state.set_word(index, Some(self.algebra.total(Sum { known, terms })));
                }
                Variable::Truth(index) => {
                    let Some(truth) = group.state.truths[usize::from(index)] else { continue };
                    let mut truth = self.algebra.simplify(truth, group.active);
                    if summary.spread > Spread::Block
                        && self.algebra.possibly(truth, Forget::From(summary.first_value)) != truth
                    {
                        let (flag, about) = (self.algebra.flag(truth), self.algebra.about(truth));
                        let facts = Facts::any(about.spread.max(summary.spread), about.sources);
                        truth = self.fresh_truth(Origin::Lagging, summary.place, &[flag], facts);
                    }
                    group.state.truths[usize::from(index)] = Some(truth);
                }
            }
        }
    }
}
