//! Which group goes next, and where to.

use cudump_sass::Operation;

use super::constants::STACK_TOP;
use super::execute::Execution;
use super::group::{Group, State, WarpState};
use super::settings::Settings;
use super::walker::Walker;
use crate::event::{Branch, Divergence, Event};
use crate::kernel::Kernel;
use crate::launch::{Dimensions, Launch, MAX_THREADS, WARP_SIZE};
use crate::meaning::{Node, Primitive, Variable};
use crate::place::Space;
use crate::program::{Action, End, Jump, JumpMode, Obstacle, Program, Step};
use crate::symbolic::{Algebra, Condition, Facts, Input, Origin, Sources, Spread, Value};
use crate::trace::Trace;

impl Kernel<'_> {
    /// Follows the threads of one block, which may be any block of the grid.
    pub fn follow(&self, launch: &Launch, settings: &Settings) -> Trace {
        let block = if settings.any_block { Dimensions::linear(WARP_SIZE as u32) } else { launch.block };
        let (events, ready, waiting, signals, open_loops, notes) = Default::default();
        let algebra = Algebra::new(block.volume().clamp(1, MAX_THREADS as u64) as usize, settings.budget);
        let (kernel, program, obstacle) = (self, &self.program, (!block.fits_a_block()).then_some(Obstacle::TooLarge));
        let mut walker = Walker {
            kernel,
            program,
            launch,
            settings,
            algebra,
            events,
            obstacle,
            ready,
            waiting,
            signals,
            open_loops,
            notes,
        };
        let (state, warp) = (walker.first_state(), WarpState::default());
        let all = Group { block: Program::ENTRY, frames: Vec::new(), active: Condition::ALWAYS, state, warp };
        walker.send(all, Program::ENTRY);
        walker.run();
        walker.doubt_loaded_pointers();
        let Walker { algebra, events, obstacle, notes, .. } = walker;
        Trace { algebra, events, block, obstacle, stack_bottom: STACK_TOP - notes.stack_depth, written: notes.written }
    }
}

impl<'a> Walker<'a> {
    fn first_state(&mut self) -> State {
        let (mut state, facts) = (State::new(), Facts::any(Spread::Block, Sources::TRACED | Sources::DATA));
        for &variable in self.program.live(Program::ENTRY) {
            match variable {
                Variable::Word(index) => {
                    state.set_word(index, Some(self.algebra.input(Input::Undefined(variable), facts)))
                }
                Variable::Truth(index) => {
                    let test = self.algebra.input(Input::Undefined(variable), facts.between(0, 1));
                    state.truths[usize::from(index)] = Some(self.algebra.test(test));
                }
            }
        }
        state
    }

    /// Only at the end is it known whether a pointer to shared memory is ever stored.
    fn doubt_loaded_pointers(&mut self) {
        let generic =
            self.program.steps.iter().filter(
                |step| matches!(&step.action, Action::Memory(memory) if memory.address.space == Space::Generic),
            );
        let generic: foldhash::HashSet<_> = generic.map(|step| step.place).collect();
        let mut events = std::mem::take(&mut self.events);
        for event in events.iter_mut().filter(|_| self.notes.escaped != Sources::NONE) {
            if let Event::Access(access) = event
                && access.space == Space::Global
                && generic.contains(&access.place)
                && self.may_be_escaped(access.high, Sources::SHARED_WINDOW)
            {
                access.space = Space::Generic;
            }
        }
        self.events = events;
    }

    /// Until no group is left, or there is an obstacle.
    pub fn run(&mut self) {
        while self.obstacle.is_none() {
            let count = self.events.len();
            let next = self.next_group();
            match next.filter(|_| !self.stops_if_spent(count)) {
                Some(group) if group.frames.last().is_some_and(|frame| frame.header == group.block) => {
                    self.start_turn(group)
                }
                Some(group) => self.run_block(group),
                None => break,
            }
        }
        self.stops_if_spent(self.events.len());
    }

    /// What was worked out since there were `count` events may be wrong then.
    pub fn stops_if_spent(&mut self, count: usize) -> bool {
        if self.algebra.is_spent() && self.obstacle.is_none() {
            self.events.truncate(count);
            self.obstacle = Some(Obstacle::Budget);
        }
        self.obstacle.is_some()
    }

    pub fn run_block(&mut self, mut group: Group) {
        let steps = self.program.steps_of(group.block);
        for step in steps {
            let count = self.events.len();
            self.execute(&mut group, step);
            if self.stops_if_spent(count) || group.active == Condition::NEVER {
                return;
            }
        }
        let count = self.events.len();
        match (self.program.ends[group.block], steps.last().map(|step| (step, &step.action))) {
            (End::Stop(obstacle), _) => self.obstacle = Some(obstacle),
            (End::Jump { is_conditional }, Some((step, Action::Jump(jump)))) => {
                self.jump(group, step, jump, is_conditional)
            }
            (_, Some((step, Action::Barrier(_) | Action::WarpSync(_)))) => self.arrive(group, step),
            _ => self.go_on(group),
        }
        self.stops_if_spent(count);
    }

    /// To the block that follows.
    pub fn go_on(&mut self, group: Group) {
        if let Some(&next) = self.program.successors(group.block).last() {
            self.send(group, next);
        }
    }

    pub fn send(&mut self, mut group: Group, block: usize) {
        self.algebra.spend(4 + self.ready.len() / 8);
        if group.active == Condition::NEVER {
            return;
        }
        if let Some(mut open) = self.open_loops.pop() {
            let depth = self.program.loops_around(open.header).count();
            let is_round = block == open.header && group.frames[depth - 1].turn + 1 == open.last_turn;
            let stays = self.program.is_in_loop(block, open.header);
            let earlier = match stays {
                true => open.returned.as_mut().filter(|_| is_round),
                false => open.exits.iter_mut().find(|exit| exit.0 == block).map(|exit| &mut exit.1),
            };
            match earlier {
                Some(earlier) => self.merge(earlier, &group, block),
                None if is_round => open.returned = Some(group),
                None if !stays => open.exits.push((block, group)),
                None => self.enqueue(group, block),
            }
            return self.open_loops.push(open);
        }
        if block == Program::EXIT {
            return self.events.push(Event::Exit(std::mem::replace(&mut group.active, Condition::NEVER)));
        }
        self.enqueue(group, block);
    }

    fn enqueue(&mut self, mut group: Group, block: usize) {
        group.move_to(block, self.program, self.algebra.work());
        match self.ready.binary_search_by(|other| group.compare(other, self.program)) {
            Ok(index) => {
                let mut earlier = self.ready.remove(index);
                self.merge(&mut earlier, &group, block);
                self.ready.insert(index, earlier);
            }
            Err(index) => self.ready.insert(index, group),
        }
    }

    fn jump(&mut self, mut group: Group, step: &'a Step, jump: &Jump, is_conditional: bool) {
        let successors = self.program.successors(group.block);
        let targets = &successors[..successors.len() - usize::from(is_conditional)];
        let mut taken = group.active;
        if is_conditional {
            let condition = self.jump_condition(&mut group, step, jump);
            taken = self.algebra.and(group.active, condition);
            let others = self.algebra.and_not(group.active, condition);
            self.note_branch(&mut group, step, jump, [taken, others]);
            if taken == Condition::NEVER {
                return self.go_on(group);
            }
            if others != Condition::NEVER {
                self.algebra.spend(group.state.words.len() / 64);
                self.go_on(group.with(others));
            }
        }
        let Some((&last, cases)) = targets.split_last() else { return };
        group.active = taken;
        for &case in cases {
            let chosen = self.open_condition(&mut group, step);
            let active = self.algebra.and(group.active, chosen);
            self.algebra.spend(group.state.words.len() / 16);
            self.send(group.with(active), case);
            group.active = self.algebra.and_not(group.active, chosen);
        }
        self.send(group, last);
    }

    /// Some function of what the jump reads.
    fn open_condition(&mut self, group: &mut Group, step: &Step) -> Condition {
        let inputs = self.read_all(group, Execution { step, guard: Condition::ALWAYS, active: group.active });
        let facts = self.algebra.facts_of_all(&inputs);
        let facts =
            Facts::any(if inputs.is_empty() { Spread::Thread } else { facts.spread }, facts.sources | Sources::DATA);
        self.fresh_truth(Origin::Computed { uses_all: false, commutes: false }, step.place, &inputs, facts)
    }

    fn jump_condition(&mut self, group: &mut Group, step: &'a Step, jump: &Jump) -> Condition {
        let tested = jump.tests.iter().chain([&step.guard]).fold(Condition::ALWAYS, |all, &test| {
            let test = self.test(group, test);
            self.algebra.and(all, test)
        });
        let now = Execution { step, guard: Condition::ALWAYS, active: group.active };
        let rest = match jump.mode {
            JumpMode::Plain => return tested,
            JumpMode::AnyLane => return self.any_lane(group, now, tested),
            JumpMode::Unknown => self.open_condition(group, step),
            JumpMode::Convergence { mask, if_together } if self.takes_fast_path(group, now, mask) == if_together => {
                Condition::ALWAYS
            }
            JumpMode::Convergence { .. } => Condition::NEVER,
        };
        self.algebra.and(tested, rest)
    }

    /// The compiler makes two paths that do the same. Only the slow one names the mask, so it is followed unless whole
    /// warps are sure to be there.
    fn takes_fast_path(&mut self, group: &mut Group, now: Execution<'_>, mask: Option<(Node, bool)>) -> bool {
        let Some((mask, is_inverted)) = mask else { return false };
        let mask = self.word(group, now, mask);
        let mask = self.algebra.with_number(Primitive::Xor, mask, if is_inverted { 0 } else { u32::MAX });
        let is_fast = mask == Value::ZERO && !self.lacks_lanes(group.active, Condition::ALWAYS);
        if is_fast {
            group.warp = WarpState::default();
        }
        is_fast
    }

    fn note_branch(&mut self, group: &mut Group, step: &Step, jump: &Jump, sides @ [taken, others]: [Condition; 2]) {
        if matches!(jump.mode, JumpMode::Convergence { .. }) {
            return;
        }
        let is_decided = self.algebra.and(group.active, self.algebra.about(taken).may) == taken;
        let successors = self.program.successors(group.block);
        let mut leaves_loop = None;
        for frame in &mut group.frames {
            if successors.iter().any(|&next| !self.program.is_in_loop(next, frame.header)) {
                frame.is_counted |= is_decided && step.instruction.operation() != Operation::EXIT;
                leaves_loop = Some(self.program.start_of(frame.header));
            }
        }
        let divergence =
            match !sides.contains(&Condition::NEVER) && self.algebra.coexist_in(Spread::Warp, taken, others) {
                true if is_decided => Divergence::Certain,
                true => Divergence::Possible,
                false => Divergence::Never,
            };
        self.events.push(Event::Branch(Branch {
            place: step.place,
            active: group.active,
            taken,
            divergence,
            leaves_loop,
        }));
    }
}
