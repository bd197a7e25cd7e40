//! The store of all values and conditions of one walk.

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::facts::{Facts, Sources, Spread};
use super::node::{Condition, Decision, Input, Node, Opaque, Value};
use super::numbers::{NumberTable, Numbers};
use super::range::Range;
use super::threads::ThreadSet;
use crate::meaning::Primitive;

/// Operations on conditions recurse this deep.
const MAX_DEPTH: u16 = 400;

#[derive(Clone, Copy)]
pub struct ConditionFacts {
    /// The threads for which it can hold, and those for which it always does. Both are leaves.
    pub may: Condition,
    pub must: Condition,
    pub spread: Spread,
    pub sources: Sources,
    pub depth: u16,
}

/// What has been worked out before.
#[derive(Default)]
pub(super) struct Memory {
    pub applied: HashMap<(Primitive, [Value; 3]), Value>,
    pub compared: HashMap<(Primitive, Value, Value), Condition>,
    pub narrowed: HashMap<(Value, Condition), Value>,
    pub chosen: HashMap<[Condition; 3], Condition>,
    pub simplified: HashMap<(Condition, Condition), Condition>,
    /// By a number for the transformation.
    pub transformed: HashMap<(Condition, u64), Condition>,
}

pub struct Algebra {
    pub numbers: NumberTable,
    pub(super) memory: Memory,
    nodes: IndexSet<Node, FixedState>,
    facts: Vec<Facts>,
    opaque: Vec<Opaque>,
    sets: IndexSet<ThreadSet, FixedState>,
    decisions: IndexSet<Decision, FixedState>,
    condition_facts: Vec<ConditionFacts>,
    work: u64,
    limit: u64,
}

impl Algebra {
    pub fn new(threads: usize, budget: u64) -> Self {
        let (memory, nodes, facts, opaque, sets, decisions, condition_facts) = Default::default();
        let numbers = NumberTable::new(threads);
        let mut algebra =
            Self { numbers, memory, nodes, facts, opaque, sets, decisions, condition_facts, work: 0, limit: budget };
        algebra.number(0);
        algebra.leaf(ThreadSet::default());
        algebra.leaf((0..threads).collect());
        algebra
    }

    pub fn thread_count(&self) -> usize {
        self.numbers.threads
    }

    /// A unit takes some 50 ns and keeps some 30 bytes.
    pub fn work(&self) -> u64 {
        self.work + self.numbers.work
    }

    pub fn spend(&mut self, work: usize) {
        self.work += work as u64;
    }

    /// From then on, operations on conditions give up at once, so their results mean nothing.
    pub fn is_spent(&self) -> bool {
        self.work() > self.limit
    }

    pub fn grant(&mut self, budget: u64) {
        if self.is_spent() {
            self.memory = Memory::default();
        }
        self.limit = self.work().saturating_add(budget);
    }

    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[value.0 as usize]
    }

    pub fn facts(&self, value: Value) -> Facts {
        self.facts[value.0 as usize]
    }

    /// All that is made from now on is at least this.
    pub fn next_value(&self) -> Value {
        Value(self.nodes.len() as u32)
    }

    pub(super) fn intern(&mut self, node: Node, facts_of: impl FnOnce(&Self, &Node) -> Facts) -> Value {
        let (index, is_new) = self.nodes.insert_full(node);
        self.work += 1;
        if is_new {
            self.work += 2;
            self.facts.push(facts_of(self, &self.nodes[index]));
        }
        Value(index as u32)
    }

    pub fn known(&mut self, numbers: Numbers) -> Value {
        self.intern(Node::Known(numbers), |algebra, _| algebra.facts_of_numbers(numbers))
    }

    pub fn number(&mut self, word: u32) -> Value {
        self.known(Numbers::same(word))
    }

    pub fn for_each_thread(&mut self, word_of: impl FnMut(usize) -> u32) -> Value {
        let numbers = self.numbers.for_each_thread(word_of);
        self.known(numbers)
    }

    pub(super) fn facts_of_numbers(&self, numbers: Numbers) -> Facts {
        let facts = Facts::any(self.numbers.spread(numbers), Sources::NONE);
        match numbers.as_same() {
            Some(word) => facts.within(Range::of(word), word),
            None => facts.within(self.numbers.range(numbers), u32::MAX.unbounded_shl(self.numbers.zeros(numbers))),
        }
    }

    pub fn as_known(&self, value: Value) -> Option<Numbers> {
        if let Node::Known(numbers) = *self.node(value) { Some(numbers) } else { None }
    }

    pub fn as_number(&self, value: Value) -> Option<u32> {
        self.as_known(value)?.as_same()
    }

    pub fn input(&mut self, input: Input, facts: Facts) -> Value {
        self.intern(Node::Input(input), |_, _| facts)
    }

    pub fn as_input(&self, value: Value) -> Option<Input> {
        if let Node::Input(input) = *self.node(value) { Some(input) } else { None }
    }

    pub fn fresh(&mut self, opaque: Opaque, facts: Facts) -> Value {
        self.work += 2 + opaque.inputs.len() as u64 / 4;
        self.opaque.push(opaque);
        self.intern(Node::Opaque(self.opaque.len() as u32 - 1), |_, _| Facts { has_choice: false, ..facts })
    }

    pub fn as_opaque(&self, value: Value) -> Option<&Opaque> {
        if let Node::Opaque(index) = *self.node(value) { self.opaque.get(index as usize) } else { None }
    }

    /// For what a loop carries, whose next value is made after it.
    pub fn set_inputs(&mut self, symbol: Value, inputs: &[Value]) {
        if let Node::Opaque(index) = *self.node(symbol) {
            self.opaque[index as usize].inputs = inputs.into();
        }
    }

    /// The spread and the sources of a function of these.
    pub fn facts_of_all(&self, values: &[Value]) -> Facts {
        values.iter().fold(Facts::any(Spread::Block, Sources::NONE), |all, &value| {
            let facts = self.facts(value);
            Facts::any(all.spread.max(facts.spread), all.sources | facts.sources)
        })
    }

    pub fn decision(&self, condition: Condition) -> Decision {
        self.decisions[condition.0 as usize]
    }

    pub fn about(&self, condition: Condition) -> ConditionFacts {
        self.condition_facts[condition.0 as usize]
    }

    /// The threads for which it can hold.
    pub fn may(&self, condition: Condition) -> &ThreadSet {
        match self.decision(self.about(condition).may) {
            Decision::Threads(index) => &self.sets[index as usize],
            Decision::Test { .. } => unreachable!("`may` is a leaf"),
        }
    }

    /// The threads for which it holds whatever the symbols are.
    pub fn must(&self, condition: Condition) -> &ThreadSet {
        self.may(self.about(condition).must)
    }

    pub fn is_leaf(&self, condition: Condition) -> bool {
        self.about(condition).depth == 0
    }

    /// Threads that the block does not have are left out.
    pub fn leaf(&mut self, threads: ThreadSet) -> Condition {
        let all = self.sets.get_index(1).copied();
        let threads = all.map_or(threads, |all| threads & all);
        self.work += 2;
        let (set, _) = self.sets.insert_full(threads);
        let (index, is_new) = self.decisions.insert_full(Decision::Threads(set as u32));
        let leaf = Condition(index as u32);
        if is_new {
            let spread = match all {
                None => Spread::Block,
                Some(all) if threads.whole_warps() & all == threads => Spread::Warp,
                Some(_) => Spread::Thread,
            };
            self.condition_facts.push(ConditionFacts {
                may: leaf,
                must: leaf,
                spread,
                sources: Sources::NONE,
                depth: 0,
            });
        }
        leaf
    }

    pub(super) fn branch(&mut self, test: Value, no: Condition, yes: Condition) -> Condition {
        let decision = Decision::Test { test, no, yes };
        if let Some(index) = if no == yes { Some(no.0 as usize) } else { self.decisions.get_index_of(&decision) } {
            return Condition(index as u32);
        }
        let (facts, off, on) = (self.facts(test), self.about(no), self.about(yes));
        let mut combine = |a: Condition, b: Condition, neutral, join: fn(ThreadSet, ThreadSet) -> ThreadSet| match () {
            () if a == b || b == neutral => a,
            () if a == neutral => b,
            () => self.leaf(join(*self.may(a), *self.may(b))),
        };
        let facts = ConditionFacts {
            may: combine(off.may, on.may, Condition::NEVER, |a, b| a | b),
            must: combine(off.must, on.must, Condition::ALWAYS, |a, b| a & b),
            spread: facts.spread.max(off.spread).max(on.spread),
            sources: facts.sources | off.sources | on.sources,
            depth: off.depth.max(on.depth) + 1,
        };
        if facts.depth > MAX_DEPTH {
            self.limit = 0;
            return Condition::NEVER;
        }
        self.work += 2;
        self.condition_facts.push(facts);
        Condition(self.decisions.insert_full(decision).0 as u32)
    }

    /// That a value which is 0 or 1 is 1.
    pub fn test(&mut self, test: Value) -> Condition {
        self.branch(test, Condition::NEVER, Condition::ALWAYS)
    }
}
