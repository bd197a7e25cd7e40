//! Decides at the start of each turn whether a loop is followed further, or summed up.
//!
//! A loop is followed turn by turn while numbers decide whether it goes on. Otherwise one turn, with symbols for all
//! that changes, stands for the rest. If its addresses repeat only every few turns, as with double buffering, that
//! many turns do.

use std::rc::Rc;

use super::group::{Frame, Group, Visit};
use super::walker::Walker;
use crate::event::{Access, Event};
use crate::place::{Place, Space};
use crate::program::Future;
use crate::symbolic::{Origin, Sources, Value};

/// Pipelines have up to this many stages.
const MAX_PERIOD: usize = 8;
/// For a loop with a fixed limit that may also end sooner.
const MAX_UNDECIDED_TURNS: u32 = 33;
/// The parts of the budget that a loop may take turn by turn: if it keeps coming to new addresses that the rules look
/// at, if it has such accesses or barriers at all, and otherwise.
const SHARES: [u64; 3] = [8, 80, 400];

impl Walker<'_> {
    pub fn start_turn(&mut self, mut group: Group) {
        if self.open_loops.last().is_some_and(|open| open.header == group.block) {
            return self.run_block(group);
        }
        self.algebra.spend(8 + group.state.words.len() / 16);
        let (first_event, first_value) = (self.events.len(), self.algebra.next_value());
        let visit = Visit { state: group.state.clone(), active: group.active, first_event, first_value };
        let Some(frame) = group.frames.last_mut() else { return };
        let history = Rc::make_mut(&mut frame.history);
        history.drain(..history.len().saturating_sub(MAX_PERIOD + 1));
        history.push(Rc::new(visit));
        let period = self.period_to_sum_up(frame);
        frame.is_counted = false;
        let may_seek = frame.seeks_period_since.is_none() && !self.notes.aperiodic_loops.contains(&group.block);
        match period {
            Some(period) if self.sum_up(&group, period, may_seek) => {}
            Some(_) => {
                group.frames.last_mut().into_iter().for_each(|frame| frame.seeks_period_since = Some(frame.turn));
                self.run_block(group);
            }
            None => self.run_block(group),
        }
    }

    /// `None` to follow one more turn.
    fn period_to_sum_up(&mut self, frame: &Frame) -> Option<usize> {
        let [.., before, now] = &frame.history[..] else { return None };
        let turns: Vec<_> =
            frame.history.windows(2).rev().map(|pair| pair[0].first_event..pair[1].first_event).collect();
        let last = self.addresses(turns[0].clone());
        let repeats_after =
            |walker: &Self, period: usize| turns.get(period).is_some_and(|turn| walker.addresses(turn.clone()) == last);
        if let Some(since) = frame.seeks_period_since {
            let period = (2..=MAX_PERIOD).find(|&period| repeats_after(self, period));
            if period.is_none() && frame.turn > since + MAX_PERIOD as u32 {
                self.notes.aperiodic_loops.insert(frame.header);
                return Some(1);
            }
            return period;
        }
        let is_decided = self.algebra.and(before.active, self.algebra.about(now.active).may) == now.active;
        let share = match last.is_empty() {
            false if !repeats_after(self, 1) => SHARES[0],
            true if !self.program.contents[frame.header].has_any(Future::BARRIER) => SHARES[2],
            _ => SHARES[1],
        };
        let is_counted = frame.is_counted && frame.turn < MAX_UNDECIDED_TURNS && share == SHARES[0];
        let is_affordable = self.algebra.work() - frame.work_at_entry < self.settings.budget / share;
        let is_moving = before.state.words != now.state.words || before.state.truths != now.state.truths;
        (!((is_decided || is_counted) && is_affordable && is_moving)).then_some(1)
    }

    fn addresses(&self, events: std::ops::Range<usize>) -> Vec<(Place, Value)> {
        let matters = |access: &Access| match access.space {
            Space::Global => {
                self.algebra.facts(access.high).sources.has_any(Sources::BUFFER) && !self.launch.buffers.is_empty()
            }
            _ => !access.is_spill,
        };
        let events = self.events.get(events).unwrap_or_default().iter();
        let accesses = events.filter_map(|event| if let Event::Access(access) = event { Some(access) } else { None });
        accesses.filter(|access| matters(access)).map(|access| (access.place, access.address)).collect()
    }

    /// Whether a shared address among these events depends on the turn in some other way than by a steady step.
    pub fn may_have_period(&self, start: usize, first_value: Value) -> bool {
        self.events[start..].iter().any(|event| {
            let Event::Access(Access { space: Space::Shared, address, .. }) = event else { return false };
            self.algebra.parts(*address).terms.iter().any(|&(symbol, _)| {
                let sources = self.algebra.facts(symbol).sources;
                let is_counter = self.algebra.as_opaque(symbol).is_some_and(|symbol| symbol.origin == Origin::Turn);
                let is_given = sources.has_any(Sources::DATA | Sources::PARAMETER | Sources::BLOCK_SIZE);
                symbol >= first_value && sources.has_any(Sources::LOOP) && !is_counter && !is_given
            })
        })
    }
}
