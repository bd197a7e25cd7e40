//! Follows what nothing defined, to where it is sure to have an effect: an address, or a store to global memory.

use foldhash::HashMap;

use super::outcome::{Fault, Problem, Reason};
use super::report::{Evidence, Inspection, Suspicion};
use crate::event::{Access, Event};
use crate::meaning::Primitive::{Max, Min, Multiply, SignedMax, SignedMin};
use crate::meaning::Variable;
use crate::place::{Place, Space};
use crate::program::AccessKind;
use crate::symbolic::{Condition, Input, Node, Origin, Sources, ThreadSet, Value};

/// No GPU has more shared memory.
pub const MAX_SHARED: usize = 1 << 18;
/// A value that is shifted further may be the padding of a struct.
const MAX_SHIFT: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Unwritten,
    AbsentLanes,
}

#[derive(Clone, Copy)]
enum Source {
    Register(Variable),
    Shared { place: Place, thread: usize, address: usize },
    Absent(Place),
}

#[derive(Clone, Copy)]
struct Garbage {
    threads: ThreadSet,
    source: Source,
}

struct Flow<'s, 'a> {
    at: &'s mut Inspection<'a>,
    wanted: Wanted,
    values: HashMap<Value, Garbage>,
    /// All values below it have been looked at.
    next: Value,
    /// For each byte of shared memory, whether anything may have been stored there. It is empty once any may.
    is_touched: Vec<bool>,
    /// The words that are sure to hold garbage.
    spoiled: HashMap<usize, Source>,
}

pub fn trace_garbage(inspection: &mut Inspection<'_>, wanted: Wanted) {
    let has_hidden_writes = inspection.events.iter().any(|event| match event {
        Event::Unmodelled { .. } => true,
        Event::LoopEnd(summary) => summary.may_poll,
        _ => false,
    });
    let is_known = wanted == Wanted::Unwritten && !has_hidden_writes && !inspection.is_any_block;
    let is_touched = vec![false; if is_known { MAX_SHARED } else { 0 }];
    let mut flow = Flow {
        at: inspection,
        wanted,
        values: HashMap::default(),
        next: Value::ZERO,
        is_touched,
        spoiled: HashMap::default(),
    };
    for event in flow.at.events {
        match event {
            _ if flow.at.should_stop() => return,
            Event::Access(access) => flow.access(access),
            Event::Meeting(meeting) if !meeting.is_certain && !meeting.is_in_passing => flow.forget_memory(),
            _ => {}
        }
    }
}

impl Flow<'_, '_> {
    fn forget_memory(&mut self) {
        self.is_touched.clear();
        self.spoiled.clear();
    }

    fn access(&mut self, access: &Access) {
        let data = if access.space == Space::Global { &access.stored[..] } else { &[] };
        // One word of several may be the padding of a struct.
        let words: Option<Vec<_>> = data.iter().map(|&word| self.of(word)).collect();
        let in_all = |first: Garbage, next: Garbage| Garbage { threads: first.threads & next.threads, ..first };
        for garbage in
            words.and_then(|words| words.into_iter().reduce(in_all)).into_iter().chain(self.of(access.address))
        {
            self.accuse(garbage, access);
        }
        match access.space {
            Space::Generic if access.kind != AccessKind::Load => self.forget_memory(),
            Space::Shared if !self.is_touched.is_empty() => {
                self.at.algebra.spend(self.at.algebra.may(access.active).len() * access.width.div_ceil(4) as usize / 8);
                if matches!(access.kind, AccessKind::Load | AccessKind::Atomic)
                    && !access.is_any_turn
                    && !access.is_exchange
                    && !access.clears_bits
                {
                    self.read(access);
                }
                if access.kind != AccessKind::Load {
                    self.write(access);
                }
            }
            _ => {}
        }
    }

    fn read(&mut self, access: &Access) {
        let Some(starts) = self.at.algebra.as_known(access.address).filter(|_| !access.is_matrix) else { return };
        let start_of = self.at.kernel.shared_start() as usize;
        let end = self
            .at
            .kernel
            .static_shared_end()
            .zip(self.at.launch.dynamic_shared)
            .map(|(end, more)| end as usize + more as usize);
        for word in 0..access.width.div_ceil(4) as usize {
            let (algebra, mut found) = (&*self.at.algebra, None::<Garbage>);
            let (mut untouched, mut newly_spoiled) = (Vec::new(), Vec::new());
            for thread in algebra.may(access.active).iter() {
                let address = algebra.numbers.get(starts, thread) as usize + 4 * word;
                let bytes = self.is_touched.get(address..address + access.width.min(4) as usize);
                // What is out of bounds is another rule's.
                let is_untouched = address >= start_of
                    && end.is_none_or(|end| address < end)
                    && bytes.is_some_and(|bytes| !bytes.contains(&true));
                let own = Source::Shared { place: access.place, thread, address };
                let Some(source) = is_untouched.then_some(own).or_else(|| self.spoiled.get(&(address / 4)).copied())
                else {
                    continue;
                };
                let garbage = found.get_or_insert(Garbage { threads: ThreadSet::default(), source });
                garbage.threads = garbage.threads | [thread].into_iter().collect();
                untouched.extend(is_untouched.then_some((thread, address)));
                newly_spoiled.extend(
                    (access.kind == AccessKind::Atomic && algebra.must(access.active).contains(thread))
                        .then_some((address / 4, source)),
                );
            }
            self.spoiled.extend(newly_spoiled);
            self.values.extend(access.loaded.get(word).copied().zip(found));
            let used = access.loaded.get(word).map_or(Condition::NEVER, |&word| self.at.usage.of(word));
            let used = if access.kind == AccessKind::Atomic {
                access.active
            } else {
                self.at.algebra.and(access.active, used)
            };
            // Where it goes may only be seen once the parameters are numbers.
            let picked = self.at.pick(untouched.iter().map(|own| own.0).collect(), used, true);
            if let Some((&(thread, address), evidence)) =
                picked.and_then(|(thread, evidence)| Some((untouched.iter().find(|own| own.0 == thread)?, evidence)))
            {
                self.suspect(Source::Shared { place: access.place, thread, address }, thread, None, evidence, used);
            }
        }
    }

    fn write(&mut self, access: &Access) {
        let stored: Vec<_> = access
            .stored
            .iter()
            .map(|&word| self.of(word).filter(|_| access.kind == AccessKind::Store && !access.is_matrix))
            .collect();
        let (sum, algebra) = (self.at.algebra.parts(access.address), &mut *self.at.algebra);
        for thread in algebra.may(access.active).iter() {
            let range = algebra.range_in_thread(&sum, thread).unsigned();
            let bytes = range.low as usize..range.high as usize + access.width as usize;
            if bytes.len() > MAX_SHARED / 16 {
                return self.forget_memory();
            }
            algebra.spend(bytes.len() / 256);
            self.is_touched
                .get_mut(bytes.start.min(MAX_SHARED)..bytes.end.min(MAX_SHARED))
                .unwrap_or_default()
                .fill(true);
            if (access.kind != AccessKind::Atomic || access.is_exchange) && !self.spoiled.is_empty() {
                algebra.spend(bytes.len() / 16);
                (bytes.start / 4..bytes.end.div_ceil(4)).for_each(|word| _ = self.spoiled.remove(&word));
            }
            let is_sure = range.single().is_some()
                && access.width >= 4
                && !access.is_any_turn
                && algebra.must(access.active).contains(thread);
            for (word, garbage) in stored.iter().enumerate().filter(|_| is_sure) {
                self.spoiled.extend(
                    garbage
                        .filter(|garbage| garbage.threads.contains(thread))
                        .map(|garbage| (bytes.start / 4 + word, garbage.source)),
                );
            }
        }
    }

    fn accuse(&mut self, garbage: Garbage, effect: &Access) {
        if let Some((thread, evidence)) = self.at.pick(garbage.threads, effect.active, effect.is_any_turn) {
            self.suspect(garbage.source, thread, Some(effect.place), evidence, effect.active);
        }
    }

    fn suspect(&mut self, source: Source, thread: usize, effect: Option<Place>, evidence: Evidence, active: Condition) {
        let (place, thread, problem, reason) = match source {
            Source::Register(register) => (
                effect.unwrap_or_default(),
                thread,
                Problem::UnwrittenRegister(register),
                Reason::MayBeUndefined(register),
            ),
            Source::Shared { place, thread, address } => {
                let offset = address as i64 - self.at.kernel.shared_start() as i64;
                (place, thread, Problem::UnwrittenShared { offset }, Reason::MayBeUnwritten)
            }
            Source::Absent(place) => (place, thread, Problem::AbsentLane, Reason::MayBeAbsent),
        };
        let fault =
            Fault { place, thread, related: effect.filter(|&effect| effect != place), other_thread: None, problem };
        let sources = self.at.algebra.about(active).sources;
        self.at.suspect(Suspicion { fault, evidence, may_be_harmless: false }, reason, sources);
    }

    /// Values are made of earlier ones, so they are worked out in order.
    fn of(&mut self, value: Value) -> Option<Garbage> {
        while self.next <= value && self.at.algebra.facts(value).sources.has_any(Sources::TRACED) {
            let next = self.next;
            self.next = Value(next.0 + 1);
            if self.at.algebra.facts(next).sources.has_any(Sources::TRACED) {
                self.at.algebra.spend(1);
                let garbage = self.derive(next).filter(|garbage| !garbage.threads.is_empty());
                self.values.extend(garbage.map(|garbage| (next, garbage)));
            }
        }
        self.values.get(&value).copied()
    }

    fn derive(&self, value: Value) -> Option<Garbage> {
        let (algebra, known) = (&*self.at.algebra, |value: &Value| self.values.get(value).copied());
        let all = *algebra.may(Condition::ALWAYS);
        let within = |garbage: Garbage, threads| Garbage { threads: garbage.threads & threads, ..garbage };
        let join = |first: Garbage, second: Garbage| match first.threads.is_empty() {
            true => second,
            false => Garbage { threads: first.threads | second.threads, ..first },
        };
        match *algebra.node(value) {
            Node::Input(Input::Undefined(register)) if self.wanted == Wanted::Unwritten => {
                Some(Garbage { threads: all, source: Source::Register(register) })
            }
            Node::Sum(_, ref terms) => {
                let counted = terms.iter().filter_map(|(symbol, factor)| {
                    let counts = |&thread: &usize| algebra.numbers.get(*factor, thread).trailing_zeros() < MAX_SHIFT;
                    known(symbol)
                        .map(|garbage| Garbage { threads: garbage.threads.iter().filter(counts).collect(), ..garbage })
                });
                counted.reduce(join)
            }
            Node::Apply(Multiply | Min | Max | SignedMin | SignedMax, ref operands) => {
                operands.iter().filter_map(known).reduce(join)
            }
            Node::Select(condition, yes, no) => {
                let sides = [(known(&yes), *algebra.must(condition)), (known(&no), all - *algebra.may(condition))];
                let both = sides[0].0.zip(sides[1].0).map(|(yes, no)| within(yes, no.threads));
                sides
                    .into_iter()
                    .filter_map(|(garbage, threads)| Some(within(garbage?, threads)))
                    .chain(both)
                    .reduce(join)
            }
            Node::Opaque(_) => {
                let opaque = algebra.as_opaque(value)?;
                match opaque.origin {
                    Origin::Absent if self.wanted == Wanted::AbsentLanes => {
                        Some(Garbage { threads: all, source: Source::Absent(opaque.place) })
                    }
                    Origin::Computed { uses_all: true, .. } => opaque.inputs.iter().filter_map(known).reduce(join),
                    Origin::Shuffled { sources } => known(opaque.inputs.first()?).map(|garbage| {
                        let has_it =
                            |&thread: &usize| garbage.threads.contains(algebra.numbers.get(sources, thread) as usize);
                        Garbage { threads: all.iter().filter(has_it).collect(), ..garbage }
                    }),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
