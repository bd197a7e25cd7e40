//! What one instruction does to a group's registers.

use cudump_analysis::is_callee_saved;
use cudump_sass::RegisterFile;

use super::constants::STACK_TOP;
use super::group::Group;
use super::walker::Walker;
use crate::event::Event;
use crate::meaning::{Formula, Node, Primitive, Variable};
use crate::program::{Action, Mixing, Obstacle, Step, Test};
use crate::symbolic::{Condition, Facts, Input, Origin, Sources, Spread, Value};
use crate::trace::Written;

/// No frame is larger, so a lower value in the stack pointer is something else.
const MAX_STACK: u32 = 1 << 20;
/// These return, and touch no shared memory.
const HARMLESS_FUNCTIONS: [&[u8]; 4] = [b"vprintf", b"vfprintf", b"malloc", b"free"];

/// One execution of an instruction.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub step: &'a Step,
    /// As simple as it can be among the group's threads.
    pub guard: Condition,
    /// The threads that execute it.
    pub active: Condition,
}

#[derive(Clone, Copy)]
enum Datum {
    Word(Value),
    Truth(Condition),
}

impl<'a> Walker<'a> {
    /// `None` if no thread executes it.
    pub fn begin(&mut self, group: &mut Group, step: &'a Step) -> Option<Execution<'a>> {
        let guard = self.test(group, step.guard);
        let guard = self.algebra.simplify(guard, group.active);
        (guard != Condition::NEVER).then(|| Execution { step, guard, active: self.algebra.and(guard, group.active) })
    }

    /// Jumps and barriers are left to the end of the block.
    pub fn execute(&mut self, group: &mut Group, step: &'a Step) {
        self.algebra.spend(1);
        if step.waits & self.program.copy_scoreboards != 0 && self.notes.has_copies {
            self.events.push(Event::AwaitCopies { allowed: 0, active: group.active });
        }
        if matches!(step.action, Action::Nothing | Action::Jump(_) | Action::Barrier(_) | Action::WarpSync(_)) {
            return;
        }
        let Some(now @ Execution { active, .. }) = self.begin(group, step) else { return };
        match &step.action {
            Action::Compute(formula) => self.compute(group, now, formula),
            Action::Opaque(mixing) => self.leave_open(group, now, *mixing, &step.writes),
            Action::Special(name) => {
                for (index, &variable) in step.writes.iter().enumerate() {
                    let value = self.special(if index == 0 || name == "SRZ" { name } else { "" });
                    self.write_word(group, now, variable, value);
                }
            }
            Action::Memory(memory) => self.access(group, now, memory),
            Action::QuerySpace(parts, space) => self.query_space(group, now, parts, *space),
            Action::CommitCopies => self.events.push(Event::CommitCopies(active)),
            &Action::CountDown { scoreboard, allowed } => {
                if 1_u32.unbounded_shl(scoreboard.into()) & u32::from(self.program.copy_counters) != 0 {
                    self.events.push(Event::AwaitCopies { allowed, active });
                }
            }
            Action::Together => self.meet_in_passing(group, now),
            Action::Rejoin => (group.warp.tiles, group.warp.has_guests) = (None, false),
            Action::Trap => self.trap(group, now),
            Action::CallOut(register) => self.call_out(group, now, *register),
            &Action::Unmodelled(feature) => {
                self.events.push(Event::Unmodelled { place: step.place, feature });
                self.leave_open(group, now, Mixing::Unknown, &step.writes);
            }
            Action::Nothing | Action::Jump(_) | Action::Barrier(_) | Action::WarpSync(_) => {}
        }
    }

    pub fn test(&mut self, group: &mut Group, test: Test) -> Condition {
        let truth = match test.variable {
            Some(Variable::Truth(index)) => self.truth(group, index),
            _ => Condition::ALWAYS,
        };
        if test.is_negated { self.algebra.not(truth) } else { truth }
    }

    fn truth(&mut self, group: &mut Group, index: u8) -> Condition {
        *group.state.truths[usize::from(index)].get_or_insert_with(|| self.unknown_truth(Spread::Thread, Sources::DATA))
    }

    /// For the nodes that have no operands. A truth is 0 or 1.
    pub fn word(&mut self, group: &mut Group, now: Execution<'_>, node: Node) -> Value {
        match node {
            Node::Number(word) => self.algebra.number(word),
            Node::Read(Variable::Word(index)) => match group.state.word(index) {
                Some(value) => self.algebra.under(value, now.active),
                None => self.unknown_word(Spread::Thread),
            },
            Node::Read(Variable::Truth(index)) => {
                let truth = self.truth(group, index);
                let truth = self.algebra.simplify(truth, now.active);
                self.algebra.flag(truth)
            }
            Node::Constant { bank, offset } => self.constant(now.step.place.section, bank, offset),
            Node::Relocated => self.relocated(now.step.relocation),
            Node::Lane => self.lane(|lane| lane),
            _ => self.unknown_word(Spread::Thread),
        }
    }

    pub fn write_word(&mut self, group: &mut Group, now: Execution<'_>, variable: Variable, value: Value) {
        let Variable::Word(index) = variable else {
            let is_zero = self.algebra.compare(Primitive::Equal, value, Value::ZERO);
            let truth = self.algebra.not(is_zero);
            return self.write_truth(group, now, variable, truth);
        };
        let merged = match (now.guard, group.state.word(index)) {
            (Condition::ALWAYS, _) => value,
            (_, old) => {
                let old = old.unwrap_or_else(|| self.unknown_word(Spread::Thread));
                let others = if self.algebra.facts(old).has_choice {
                    self.algebra.and_not(group.active, now.guard)
                } else {
                    Condition::ALWAYS
                };
                let old = self.algebra.under(old, others);
                self.algebra.select(now.guard, value, old)
            }
        };
        group.state.set_word(index, Some(merged));
        if variable == Variable::STACK_POINTER {
            let depth = self.algebra.as_number(value).map(|pointer| STACK_TOP.wrapping_sub(pointer));
            self.notes.stack_depth = depth.filter(|&depth| depth <= MAX_STACK).unwrap_or(0).max(self.notes.stack_depth);
        }
        if self.settings.keeps_values && usize::from(index) < Variable::REGISTERS {
            let written = self.notes.written.entry(now.step.place).or_default();
            match written.iter_mut().find(|written| written.register == variable) {
                Some(written) => written.last = value,
                None => written.push(Written { register: variable, first: value, last: value }),
            }
        }
    }

    pub fn write_truth(&mut self, group: &mut Group, now: Execution<'_>, variable: Variable, truth: Condition) {
        if let Variable::Truth(index) = variable {
            let old = if now.guard == Condition::ALWAYS { truth } else { self.truth(group, index) };
            group.state.truths[usize::from(index)] = Some(self.algebra.choose(now.guard, truth, old));
        }
    }

    fn compute(&mut self, group: &mut Group, now: Execution<'a>, formula: &Formula) {
        let mut data: Vec<Datum> = Vec::with_capacity(formula.nodes.len());
        self.algebra.spend(formula.nodes.len() / 2);
        for &node in &formula.nodes {
            // The builder has put each kind where it is needed.
            let word = |index: usize| if let Datum::Word(value) = data[index] { value } else { Value::ZERO };
            let truth = |index: usize| if let Datum::Truth(truth) = data[index] { truth } else { Condition::NEVER };
            let datum = match node {
                Node::Truth(holds) => Datum::Truth(if holds { Condition::ALWAYS } else { Condition::NEVER }),
                Node::Read(Variable::Truth(index)) => Datum::Truth(self.truth(group, index)),
                Node::Apply(primitive, [a, b, _]) if primitive.is_comparison() => {
                    Datum::Truth(self.algebra.compare(primitive, word(a), word(b)))
                }
                Node::Apply(primitive, operands) => Datum::Word(self.algebra.apply(primitive, operands.map(word))),
                Node::Choose([condition, yes, no]) if matches!(data[yes], Datum::Truth(_)) => {
                    Datum::Truth(self.algebra.choose(truth(condition), truth(yes), truth(no)))
                }
                Node::Choose([condition, yes, no]) => {
                    let condition = self.algebra.simplify(truth(condition), now.active);
                    Datum::Word(self.algebra.select(condition, word(yes), word(no)))
                }
                Node::Shuffle([value, lane]) => Datum::Word(self.shuffle(group, now, word(value), word(lane))),
                Node::Ballot(votes) => Datum::Word(self.ballot(group, now, truth(votes))),
                Node::Any(votes) => Datum::Truth(self.any_lane(group, now, truth(votes))),
                _ => Datum::Word(self.word(group, now, node)),
            };
            data.push(datum);
        }
        let is_left = |variable: &&Variable| formula.results.iter().all(|result| result.0 != **variable);
        let left: Vec<_> = now.step.writes.iter().filter(is_left).copied().collect();
        if !left.is_empty() {
            self.leave_open(group, now, Mixing::Partial, &left);
        }
        for &(variable, index) in &formula.results {
            match data[index] {
                Datum::Word(value) => self.write_word(group, now, variable, value),
                Datum::Truth(truth) => self.write_truth(group, now, variable, truth),
            }
        }
    }

    pub fn read_all(&mut self, group: &mut Group, now: Execution<'_>) -> Vec<Value> {
        let read = |&variable: &Variable| {
            let word = self.word(group, now, Node::Read(variable));
            if now.step.low_halves.contains(&variable) {
                self.algebra.with_number(Primitive::And, word, 0xffff)
            } else {
                word
            }
        };
        now.step.reads.iter().map(read).collect()
    }

    /// Gives each of the results a new symbol.
    pub fn leave_open(&mut self, group: &mut Group, now: Execution<'a>, mixing: Mixing, results: &[Variable]) {
        let inputs = self.read_all(group, now);
        let of_inputs = self.algebra.facts_of_all(&inputs);
        let (origin, spread) = match mixing {
            Mixing::Whole | Mixing::Partial => {
                (Origin::Computed { uses_all: mixing == Mixing::Whole, commutes: now.step.commutes }, of_inputs.spread)
            }
            Mixing::Reduction if group.warp.tiles.is_none() => (Origin::Collective, Spread::Warp),
            Mixing::Reduction | Mixing::Collective => (Origin::Collective, Spread::Thread),
            Mixing::BarrierResult if self.notes.has_named_barrier => (Origin::Unknown, Spread::Warp),
            Mixing::BarrierResult => (Origin::Unknown, Spread::Block),
            Mixing::Unknown => (Origin::Unknown, Spread::Thread),
        };
        match origin {
            Origin::Collective => self.meet_in_passing(group, now),
            Origin::Unknown => inputs.iter().for_each(|&value| self.note_use(value, now.active)),
            _ => {}
        }
        let facts = Facts::any(spread, of_inputs.sources | Sources::DATA);
        for &variable in results {
            match variable {
                Variable::Word(_) => {
                    let value = self.symbol(origin, now.step.place, &inputs, facts);
                    self.write_word(group, now, variable, value);
                }
                Variable::Truth(_) => {
                    let truth = self.fresh_truth(origin, now.step.place, &inputs, facts);
                    self.write_truth(group, now, variable, truth);
                }
            }
        }
    }

    pub fn note_use(&mut self, value: Value, active: Condition) {
        if self.algebra.facts(value).sources.has_any(Sources::TRACED) {
            self.events.push(Event::Use { value, active });
        }
    }

    fn trap(&mut self, group: &mut Group, now: Execution<'_>) {
        self.events.push(Event::Trap { place: now.step.place, active: now.active });
        group.active = self.algebra.and_not(group.active, now.guard);
    }

    fn call_out(&mut self, group: &mut Group, now: Execution<'_>, register: Option<Node>) {
        let in_register = register.map(|register| self.word(group, now, register));
        let index = match (now.step.relocation, in_register.and_then(|target| self.algebra.as_input(target))) {
            (Some(relocation), _) => Some(relocation.symbol),
            (None, Some(Input::Address { symbol, .. })) => Some(symbol),
            _ => None,
        };
        match index.and_then(|index| self.kernel.catalog.symbols.get(index as usize)) {
            Some(callee) if callee.is_named(b"__assertfail") => self.trap(group, now),
            Some(callee) if HARMLESS_FUNCTIONS.iter().any(|name| callee.is_named(name)) => {
                let scratch = (0..u8::MAX.into()).filter(|&number| !is_callee_saved(number));
                for variable in scratch.filter_map(|number| Variable::in_file(RegisterFile::General, number)) {
                    if let Variable::Word(index) = variable {
                        group.state.set_word(index, None);
                    }
                }
                group.state.truths = [None; Variable::TRUTHS];
            }
            _ => self.obstacle = Some(Obstacle::UnknownTarget(now.step.place)),
        }
    }
}
