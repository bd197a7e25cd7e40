//! What is outstanding at one place on a path, and what an instruction does to that.

use cudump_sass::Register;

use super::outstanding::Outstanding;
use super::paths::Calls;
use super::port::Port;
use super::program::Program;
use super::step::{Step, Touch};

/// An instruction that touches a register too early.
pub struct Conflict<'a> {
    pub outstanding: &'a Outstanding,
    pub consumer: usize,
    pub port: Port,
    pub register: Register,
}

/// What the analysis tells, and asks.
pub trait Observer {
    /// Returns the barriers that the consumer is taken to wait for from here on, so that one fault is found once.
    /// The same conflict may come again.
    fn conflict(&mut self, conflict: &Conflict<'_>) -> u8;

    /// Sees what is outstanding when an instruction issues that leaves the section, or an open one that must wait
    /// for more than its registers. Returns the same.
    fn boundary(&mut self, position: usize, outstanding: &[Outstanding]) -> u8;

    /// Whether it is worth following into another block.
    fn follows(&self, _: &Outstanding) -> bool {
        true
    }
}

#[derive(Clone, Default)]
pub struct InFlight {
    pub outstanding: Vec<Outstanding>,
    /// At least the hashes of the results, and of the sources.
    results: u64,
    sources: u64,
}

impl InFlight {
    pub fn issue(&mut self, program: &Program<'_>, position: usize, observer: &mut impl Observer) {
        let step = &program.steps[position];
        let (class, touches) = (program.class(step), program.touches(step));
        if step.is_open {
            self.outstanding.iter_mut().for_each(|outstanding| outstanding.has_met_open = true);
        }
        if step.watched() != 0 {
            self.outstanding.retain(|outstanding| !outstanding.is_ended_by(step.waits(), step.counted_wait));
            self.rehash();
        }
        if step.touched & self.results != 0 || step.written & self.sources != 0 {
            self.find_conflicts(program, position, observer);
        }
        if (step.leaves || (step.is_open && (class.is_fence || class.switches))) && !self.outstanding.is_empty() {
            let waits = observer.boundary(position, &self.outstanding);
            self.outstanding.retain(|outstanding| !outstanding.is_ended_by(waits, None));
        }
        if class.drains.is_some() && step.guard.is_none() {
            let is_drained = |old: &Outstanding| !old.is_result() && old.queue.keeps_order_with(class.drains);
            self.outstanding.retain(|outstanding| !is_drained(outstanding));
        }
        if class.results.is_some() || class.sources.is_some() {
            self.enqueue(program, position);
        }
        if step.drains() {
            // Compiled code shows this only where every instruction drains, so the scheduler does not rely on it.
            let stays = |producer: &Step| producer.is_open || step.is_open || program.class(producer).is_grouped;
            self.outstanding.retain(|outstanding| stays(&program.steps[outstanding.producer]));
        }
        if touches.iter().any(|touch| touch.port.writes() && touch.is_predicate()) {
            for outstanding in &mut self.outstanding {
                outstanding.guard = outstanding.guard.filter(|guard| !guard.is_changed_by(touches));
            }
        }
    }

    fn find_conflicts(&mut self, program: &Program<'_>, consumer: usize, observer: &mut impl Observer) {
        let (step, mut waits) = (&program.steps[consumer], 0);
        self.outstanding.retain(|outstanding| {
            let hash = if outstanding.is_result() { step.touched } else { step.written };
            if outstanding.hash & hash == 0 || outstanding.is_ended_by(waits, None) {
                return true;
            }
            let mut touches = program.touches(step).iter();
            let found = touches.find_map(|&touch| Some((touch.port, conflict(program, outstanding, step, touch)?)));
            let Some((port, register)) = found else { return true };
            waits |= observer.conflict(&Conflict { outstanding, consumer, port, register });
            false
        });
        if waits != 0 {
            self.outstanding.retain(|outstanding| !outstanding.is_ended_by(waits, None));
        }
    }

    fn enqueue(&mut self, program: &Program<'_>, producer: usize) {
        let step = &program.steps[producer];
        let (class, touches) = (program.class(step), program.touches(step));
        let queue_of = |touch: &Touch| class.queue_of(touch.port, touch.first.file).filter(|_| !step.never_runs());
        let late = || touches.iter().filter(|touch| queue_of(touch).is_some());
        self.outstanding.retain_mut(|outstanding| {
            if !is_behind(program, outstanding, step) {
                return true;
            }
            outstanding.hold(step, !outstanding.is_result());
            // What waits for the later access has waited for this one, which keeps the list short.
            let takes_over =
                |touch: &Touch| touch.port.writes() == outstanding.is_result() && touch.contains(outstanding.touch);
            outstanding.hash & step.touched == 0
                || outstanding.result_queue != class.results
                || (step.guard.is_some() && step.guard != outstanding.guard)
                || !late().any(takes_over)
        });
        for &touch in touches {
            let Some(queue) = queue_of(&touch) else { continue };
            let mut outstanding = Outstanding {
                producer,
                touch,
                hash: touch.hash(),
                queue,
                result_queue: class.results,
                holders: Default::default(),
                guard: step.guard,
                calls: Calls::default(),
                has_met_open: step.is_open,
            };
            outstanding.hold(step, !touch.port.writes() || (class.has_early_predicate && touch.is_predicate()));
            *if outstanding.is_result() { &mut self.results } else { &mut self.sources } |= outstanding.hash;
            self.outstanding.push(outstanding);
        }
    }

    pub fn rehash(&mut self) {
        (self.results, self.sources) = (0, 0);
        for outstanding in &self.outstanding {
            *if outstanding.is_result() { &mut self.results } else { &mut self.sources } |= outstanding.hash;
        }
    }
}

/// The scheduler relies on no order between different classes, since the checker's queues err on the wide side.
fn is_behind(program: &Program<'_>, outstanding: &Outstanding, later: &Step) -> bool {
    outstanding.is_ahead_of(program.class(later)) && {
        let producer = &program.steps[outstanding.producer];
        producer.class == later.class || !(producer.is_open || later.is_open)
    }
}

fn conflict(program: &Program<'_>, outstanding: &Outstanding, step: &Step, touch: Touch) -> Option<Register> {
    let register = outstanding.touch.shared_with(touch)?;
    let is_in_other_threads = step.excludes(outstanding.guard) || step.never_runs();
    let class = program.class(step);
    let is_safe = match touch.port {
        Port::Guard => !outstanding.is_result(),
        _ if is_in_other_threads => true,
        port if port.writes() => class.results.is_some() && is_behind(program, outstanding, step),
        _ if !outstanding.is_result() => true,
        // A unit that keeps its order hands results on within itself. The table of cycles says how soon.
        Port::Addend if class.is_grouped => is_behind(program, outstanding, step),
        _ => class.forwards && is_behind(program, outstanding, step),
    };
    (!is_safe).then_some(register)
}
