//! A section's code, reduced to what its timing depends on.

use std::cell::Cell;

use super::classes::{Classes, TimingClass, UNKNOWN_CLASS};
use super::paths::{Edges, Paths};
use super::step::{BARRIERS, Step, Touch};
use crate::Code;

/// Real code takes under a hundredth of this.
const WORK_PER_INSTRUCTION: usize = 20_000;

pub struct Program<'a> {
    pub classes: &'a Classes,
    /// One for each instruction.
    pub steps: Vec<Step>,
    pub paths: Paths,
    /// Whether the words are those of Volta and later.
    pub is_wide: bool,
    touches: Vec<Touch>,
    work_left: Cell<usize>,
}

impl<'a> Program<'a> {
    /// Fails with the position of a word that is no instruction.
    pub fn new(code: &Code<'_>, classes: &'a Classes) -> Result<Self, usize> {
        let (mut steps, mut touches) = (Vec::with_capacity(code.slots.len()), Vec::with_capacity(4 * code.slots.len()));
        for position in 0..code.slots.len() {
            let instruction = code.instruction(position).ok_or(position)?;
            let class = classes.of(&instruction);
            steps.push(Step::new(&instruction, class, &classes.all[usize::from(class)], &mut touches));
        }
        let paths = Paths::new(code);
        for (edges, index) in paths.all().iter().zip(0..) {
            (steps[edges.position].jump, steps[edges.position].leaves) = (Some(index), edges.leaves);
        }
        let work_left = Cell::new(if paths.is_incomplete { 0 } else { WORK_PER_INSTRUCTION * (steps.len() + 1) });
        Ok(Self { classes, steps, paths, is_wide: code.set.word_size() == 16, touches, work_left })
    }

    /// Numbers the classes as another list does, which has all their names.
    pub fn reclassify(&mut self, other: &'a Classes) {
        let ids =
            Vec::from_iter(self.classes.all.iter().map(|class| other.named(&class.name).unwrap_or(UNKNOWN_CLASS)));
        self.steps.iter_mut().for_each(|step| step.class = ids[usize::from(step.class)]);
        self.classes = other;
    }

    #[inline]
    pub fn touches(&self, step: &Step) -> &[Touch] {
        &self.touches[step.touches.start as usize..step.touches.end as usize]
    }

    #[inline]
    pub fn edges(&self, position: usize) -> Option<&Edges> {
        Some(&self.paths.all()[self.steps[position].jump? as usize])
    }

    #[inline]
    pub fn class(&self, step: &Step) -> &'a TimingClass {
        &self.classes.all[usize::from(step.class)]
    }

    /// Whether there is any left. It keeps the time linear on code that was made to have many paths.
    #[inline]
    pub fn spend(&self, work: usize) -> bool {
        self.work_left.set(self.work_left.get().saturating_sub(work));
        !self.is_exhausted()
    }

    /// The barriers that some `DEPBAR` counts on, as a mask.
    pub fn counted_barriers(&self) -> u8 {
        let waits = self.steps.iter().filter_map(|step| step.counted_wait).filter(|wait| wait.barrier < BARRIERS);
        waits.fold(0, |all, wait| all | 1 << wait.barrier)
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.work_left.get() == 0
    }
}
