//! Which values can have an effect, and for which threads. What is loaded and then thrown away does no harm.

use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashSet;

use crate::event::{Access, Event};
use crate::meaning::Primitive;
use crate::program::AccessKind;
use crate::symbolic::{Algebra, Condition, Decision, Node, Numbers, Origin, Sources, Spread, Value};

/// A longer condition is replaced by its threads.
const MAX_DEPTH: u16 = 24;

/// Where each traced value may reach memory, an address or a barrier.
#[derive(Default)]
pub struct Usage(BTreeMap<Value, Demand>);

#[derive(Clone, Copy, PartialEq)]
struct Demand {
    threads: Condition,
    /// The compiler fills half a register and leaves the other half as it was.
    bits: u32,
}

impl Usage {
    pub fn new(algebra: &mut Algebra, events: &[Event]) -> Self {
        let mut search =
            Search { algebra, usage: Self::default(), pending: BinaryHeap::new(), seen: HashSet::default() };
        for event in events {
            let active = match event {
                Event::Access(access) => {
                    let stored = if access.is_spill { &[] } else { &access.stored[..] };
                    let for_data = search.threads_with_data(access);
                    let bits = !u32::MAX.unbounded_shl(8 * access.width);
                    stored.iter().chain(&access.expected).for_each(|&word| search.demand_bits(word, for_data, bits));
                    [access.address, access.high].into_iter().for_each(|word| search.demand(word, access.active));
                    access.active
                }
                &Event::Use { value, active } => {
                    search.demand(value, active);
                    active
                }
                Event::Meeting(meeting) if !meeting.is_in_passing => meeting.active,
                Event::LoopEnd(summary) => summary.continuing,
                Event::Trap { active, .. } => *active,
                _ => continue,
            };
            search.demand_tests(active, Condition::ALWAYS);
        }
        while let Some(value) = search.pending.pop().filter(|_| !search.algebra.is_spent()) {
            if search.pending.peek() != Some(&value) {
                search.pass_on(value);
            }
        }
        search.usage
    }

    pub fn of(&self, value: Value) -> Condition {
        self.0.get(&value).map_or(Condition::NEVER, |demand| demand.threads)
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.0.keys().copied()
    }

    /// The bytes of an access to shared memory that matter: where they start, how many they are, and for whom.
    pub fn parts(&self, algebra: &mut Algebra, access: &Access) -> Vec<(u32, u32, Condition)> {
        if access.kind != AccessKind::Load {
            return vec![(0, access.width, access.active)];
        }
        let mut parts: Vec<(u32, u32, Condition)> = Vec::new();
        if access.is_matrix {
            let any = access.loaded.iter().fold(Condition::NEVER, |any, &word| algebra.or(any, self.of(word)));
            let warps = algebra.anywhere_in(Spread::Warp, any);
            parts.push((0, access.width, algebra.and(access.active, warps)));
        }
        for (index, &word) in access.loaded.iter().enumerate().filter(|_| !access.is_matrix) {
            let used = algebra.and(access.active, self.of(word));
            match parts.last_mut() {
                Some(last) if last.2 == used => last.1 += 4,
                _ => parts.push((4 * index as u32, access.width.min(4), used)),
            }
        }
        parts.retain(|part| part.2 != Condition::NEVER);
        parts
    }
}

struct Search<'a> {
    algebra: &'a mut Algebra,
    usage: Usage,
    /// The latest comes first, so that most are visited once.
    pending: BinaryHeap<Value>,
    seen: HashSet<(Condition, Condition)>,
}

impl Search<'_> {
    fn threads_with_data(&mut self, access: &Access) -> Condition {
        if access.is_matrix { self.algebra.anywhere_in(Spread::Warp, access.active) } else { access.active }
    }

    fn demand(&mut self, value: Value, threads: Condition) {
        self.demand_bits(value, threads, u32::MAX);
    }

    fn demand_bits(&mut self, value: Value, threads: Condition, bits: u32) {
        let facts = self.algebra.facts(value);
        if !facts.sources.has_any(Sources::TRACED) || threads == Condition::NEVER || bits & facts.bits == 0 {
            return;
        }
        let before = self.usage.0.get(&value).copied().unwrap_or(Demand { threads: Condition::NEVER, bits: 0 });
        let joined = self.algebra.or(before.threads, threads);
        let about = self.algebra.about(joined);
        let joined =
            Demand { threads: if about.depth > MAX_DEPTH { about.may } else { joined }, bits: before.bits | bits };
        if joined != before {
            self.usage.0.insert(value, joined);
            self.pending.push(value);
        }
    }

    /// A test matters where its two outcomes lead to different results.
    fn demand_tests(&mut self, condition: Condition, needed: Condition) {
        let Decision::Test { test, no, yes } = self.algebra.decision(condition) else { return };
        if !self.algebra.about(condition).sources.has_any(Sources::TRACED) || !self.seen.insert((condition, needed)) {
            return;
        }
        self.algebra.spend(1);
        if self.algebra.facts(test).sources.has_any(Sources::TRACED) {
            let opposite = self.algebra.not(no);
            let differs = self.algebra.choose(yes, opposite, no);
            let matters = self.algebra.and(needed, differs);
            self.demand(test, matters);
        }
        [no, yes].into_iter().for_each(|rest| self.demand_tests(rest, needed));
    }

    fn pass_on(&mut self, value: Value) {
        self.algebra.spend(2);
        let Demand { threads: needed, bits } = self.usage.0[&value];
        match self.algebra.node(value).clone() {
            Node::Known(_) | Node::Input(_) => {}
            Node::Sum(_, terms) => terms.iter().for_each(|&(symbol, factor)| {
                let counts = self.where_nonzero(factor);
                let needed = self.algebra.and(needed, counts);
                // A carry only goes upwards.
                let lower = u32::MAX.unbounded_shr(bits.leading_zeros() + self.algebra.numbers.zeros(factor));
                self.demand_bits(symbol, needed, lower);
            }),
            Node::Apply(primitive, operands) => {
                let bits = operand_bits(primitive, self.algebra.as_number(operands[1]), bits);
                operands.into_iter().zip(bits).for_each(|(operand, bits)| self.demand_bits(operand, needed, bits));
            }
            Node::Flag(condition) => self.demand_tests(condition, needed),
            Node::Select(condition, yes, no) => {
                let [on, off] = [self.algebra.and(needed, condition), self.algebra.and_not(needed, condition)];
                self.demand_bits(yes, on, bits);
                self.demand_bits(no, off, bits);
                self.demand_tests(condition, needed);
            }
            Node::Opaque(_) => {
                let Some(opaque) = self.algebra.as_opaque(value).cloned() else { return };
                let threads = *self.algebra.may(needed);
                let needed = match opaque.origin {
                    Origin::Computed { .. } => needed,
                    Origin::Shuffled { sources } => {
                        self.algebra.spend(threads.len() / 16);
                        let sources = threads.iter().map(|thread| self.algebra.numbers.get(sources, thread) as usize);
                        self.algebra.leaf(sources.collect())
                    }
                    Origin::Collective | Origin::ActiveLanes(_) => self.algebra.anywhere_in(Spread::Warp, needed),
                    Origin::Loaded(_) | Origin::Absent => return,
                    Origin::Turn | Origin::Carried | Origin::Lagging | Origin::Unknown => {
                        self.algebra.about(needed).may
                    }
                };
                let is_copy = matches!(opaque.origin, Origin::Shuffled { .. } | Origin::Carried | Origin::Lagging);
                opaque
                    .inputs
                    .iter()
                    .for_each(|&input| self.demand_bits(input, needed, if is_copy { bits } else { u32::MAX }));
            }
        }
    }

    fn where_nonzero(&mut self, factor: Numbers) -> Condition {
        let factor = self.algebra.known(factor);
        let is_zero = self.algebra.compare(Primitive::Equal, factor, Value::ZERO);
        self.algebra.not(is_zero)
    }
}

/// The bits of each operand that these bits of the result depend on. `second` is the second operand, if it is known.
fn operand_bits(primitive: Primitive, second: Option<u32>, bits: u32) -> [u32; 3] {
    match (primitive, second) {
        (Primitive::And, Some(mask)) => [bits & mask, 0, 0],
        (Primitive::And | Primitive::Or | Primitive::Xor, _) => [bits; 3],
        (Primitive::ShiftRight, Some(distance)) => [bits.unbounded_shl(distance), 0, 0],
        (Primitive::Permute, Some(selector)) => {
            let bytes = (0..4).filter(|byte| bits >> (8 * byte) & 0xff != 0);
            let both = bytes.fold(0_u64, |both, byte| both | 0xff << (8 * (selector >> (4 * byte) & 7)));
            [both as u32, 0, (both >> 32) as u32]
        }
        _ => [u32::MAX; 3],
    }
}
