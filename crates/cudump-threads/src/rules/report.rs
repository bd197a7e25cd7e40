//! What a rule is given, and what it makes of one trace.

use super::outcome::{Doubt, Fault, Reason};
use super::usage::Usage;
use crate::event::Event;
use crate::kernel::Kernel;
use crate::launch::{Dimensions, Launch};
use crate::place::Place;
use crate::program::Feature;
use crate::symbolic::{Algebra, Condition, Forget, Sources, Spread, ThreadSet};

/// An unrolled loop repeats a fault many times.
const MAX_SUSPICIONS: usize = 300;

/// What it takes for a suspicion to be a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Nothing more.
    Certain,
    /// That the code can be reached.
    IfReached,
    /// Also that the host passes parameters which let these threads do it.
    IfAllowed,
}

pub struct Suspicion {
    pub fault: Fault,
    pub evidence: Evidence,
    pub may_be_harmless: bool,
}

#[derive(Default)]
pub struct Report {
    pub suspicions: Vec<Suspicion>,
    /// The first.
    pub doubt: Option<Doubt>,
    /// Those of all doubts and suspicions.
    pub sources: Sources,
}

pub struct Inspection<'a> {
    pub kernel: &'a Kernel<'a>,
    pub launch: &'a Launch,
    pub block: Dimensions,
    pub is_any_block: bool,
    pub events: &'a [Event],
    pub stack_bottom: u32,
    pub usage: &'a Usage,
    pub algebra: &'a mut Algebra,
    pub report: Report,
}

impl Inspection<'_> {
    pub fn doubt(&mut self, reason: Reason, place: Place, sources: Sources) {
        self.report.sources = self.report.sources | sources;
        self.report.doubt.get_or_insert(Doubt { reason, place: Some(place), sources });
    }

    /// It is also a doubt, for the case that nothing confirms it.
    pub fn suspect(&mut self, suspicion: Suspicion, reason: Reason, sources: Sources) {
        if self.algebra.is_spent() {
            return;
        }
        self.doubt(reason, suspicion.fault.place, sources);
        let rank = |known: &Suspicion| (known.may_be_harmless, known.evidence);
        let places = |known: &Suspicion| (known.fault.place, known.fault.related);
        let suspicions = &mut self.report.suspicions;
        match suspicions.iter().position(|known| places(known) == places(&suspicion)) {
            Some(index) if rank(&suspicion) < rank(&suspicions[index]) => suspicions[index] = suspicion,
            None if suspicions.len() < MAX_SUSPICIONS => suspicions.push(suspicion),
            _ => {}
        }
    }

    pub fn should_stop(&self) -> bool {
        self.algebra.is_spent() || self.report.suspicions.len() >= MAX_SUSPICIONS
    }

    /// Doubts the rule if the trace has one of these, and tells whether it has.
    pub fn doubt_features(&mut self, matters: impl Fn(Feature) -> bool) -> bool {
        let found = self.events.iter().find_map(|event| match *event {
            Event::Unmodelled { place, feature } if matters(feature) => Some((place, feature)),
            _ => None,
        });
        found.inspect(|&(place, feature)| self.doubt(Reason::Unmodelled(feature), place, Sources::NONE)).is_some()
    }

    /// One of the threads for which the condition holds with the best evidence. There is none if data decide it.
    pub fn pick(&mut self, among: ThreadSet, condition: Condition, is_any_turn: bool) -> Option<(usize, Evidence)> {
        if let Some(thread) = (among & *self.algebra.must(condition)).first() {
            return Some((thread, if is_any_turn { Evidence::IfReached } else { Evidence::Certain }));
        }
        let with_any_data = self.algebra.surely(condition, Forget::Data);
        let thread = (among & *self.algebra.may(with_any_data)).first()?;
        // `blockIdx.x * 256 + threadIdx.x < n` is meant to let whole blocks through. `threadIdx.x < n` may not be.
        let picks_threads = self.algebra.tests_of(with_any_data).into_iter().any(|test| {
            let facts = self.algebra.facts(test);
            facts.spread > Spread::Block && !facts.sources.has_any(Sources::BLOCK_INDEX)
        });
        Some((thread, if picks_threads { Evidence::IfAllowed } else { Evidence::IfReached }))
    }
}
