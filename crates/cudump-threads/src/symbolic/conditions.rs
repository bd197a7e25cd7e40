//! Logic on conditions.

use foldhash::HashSet;

use super::algebra::Algebra;
use super::facts::{Sources, Spread};
use super::node::{Condition, Decision, Value};

/// Which tests of a condition are to count as open.
#[derive(Debug, Clone, Copy)]
pub enum Forget {
    /// Those that differ among the threads of a block, or of a warp.
    Within(Spread),
    /// This and all that were made later.
    From(Value),
    /// Those that depend on data.
    Data,
}

impl Algebra {
    fn top(&self, condition: Condition) -> Option<Value> {
        if let Decision::Test { test, .. } = self.decision(condition) { Some(test) } else { None }
    }

    /// What it is if the test fails, and if it holds.
    fn cases(&self, condition: Condition, of: Value) -> [Condition; 2] {
        match self.decision(condition) {
            Decision::Test { test, no, yes } if test == of => [no, yes],
            _ => [condition; 2],
        }
    }

    pub fn choose(&mut self, condition: Condition, yes: Condition, no: Condition) -> Condition {
        let yes = if yes == condition { Condition::ALWAYS } else { yes };
        let no = if no == condition { Condition::NEVER } else { no };
        let all = match (condition, yes, no) {
            (Condition::ALWAYS, ..) => return yes,
            (Condition::NEVER, ..) => return no,
            (_, Condition::ALWAYS, Condition::NEVER) => return condition,
            _ if yes == no || self.is_spent() => return no,
            _ => [condition, yes, no],
        };
        self.spend(1);
        if let Some(&known) = self.memory.chosen.get(&all) {
            return known;
        }
        let result = match all.iter().filter_map(|&part| self.top(part)).max() {
            None => {
                let [condition, yes, no] = all.map(|part| *self.may(part));
                self.leaf((condition & yes) | (no - condition))
            }
            Some(test) => {
                let [condition, yes, no] = all.map(|part| self.cases(part, test));
                let [off, on] = [0, 1].map(|case| self.choose(condition[case], yes[case], no[case]));
                self.branch(test, off, on)
            }
        };
        self.memory.chosen.insert(all, result);
        result
    }

    pub fn and(&mut self, a: Condition, b: Condition) -> Condition {
        self.choose(a, b, Condition::NEVER)
    }

    pub fn or(&mut self, a: Condition, b: Condition) -> Condition {
        self.choose(a, Condition::ALWAYS, b)
    }

    pub fn not(&mut self, condition: Condition) -> Condition {
        self.choose(condition, Condition::NEVER, Condition::ALWAYS)
    }

    pub fn and_not(&mut self, a: Condition, b: Condition) -> Condition {
        self.choose(b, Condition::NEVER, a)
    }

    pub fn implies(&mut self, a: Condition, b: Condition) -> bool {
        self.and_not(a, b) == Condition::NEVER
    }

    pub fn meets(&mut self, a: Condition, b: Condition) -> bool {
        self.and(a, b) != Condition::NEVER
    }

    /// A condition that is the same where `given` holds, and mostly has fewer tests.
    pub fn simplify(&mut self, condition: Condition, given: Condition) -> Condition {
        if matches!(condition, Condition::NEVER | Condition::ALWAYS) || given == Condition::ALWAYS || self.is_spent() {
            return condition;
        }
        if let Some(&known) = self.memory.simplified.get(&(condition, given)) {
            return known;
        }
        self.spend(1);
        let result = match (self.top(condition), self.top(given)) {
            _ if !self.meets(condition, given) => Condition::NEVER,
            _ if self.implies(given, condition) => Condition::ALWAYS,
            (None, _) => condition,
            (Some(own), Some(other)) if other > own => {
                let [off, on] = self.cases(given, other);
                let given = self.or(off, on);
                self.simplify(condition, given)
            }
            (Some(test), _) => match (self.cases(condition, test), self.cases(given, test)) {
                ([_, rest], [Condition::NEVER, given]) | ([rest, _], [given, Condition::NEVER]) => {
                    self.simplify(rest, given)
                }
                (rest, given) => {
                    let all = self.or(given[0], given[1]);
                    if self.and(rest[0], all) == self.and(rest[1], all) {
                        self.simplify(rest[0], all)
                    } else {
                        let [off, on] = [0, 1].map(|case| self.simplify(rest[case], given[case]));
                        self.branch(test, off, on)
                    }
                }
            },
        };
        self.memory.simplified.insert((condition, given), result);
        result
    }

    /// That it holds for some outcome of the forgotten tests.
    pub fn possibly(&mut self, condition: Condition, forget: Forget) -> Condition {
        let Decision::Test { test, no, yes } = self.decision(condition) else { return condition };
        let (all, own) = (self.about(condition), self.facts(test));
        let (key, has_any, is_forgotten) = match forget {
            Forget::Within(spread) => (spread as u64, all.spread > spread, own.spread > spread),
            Forget::Data => (3, all.sources.has_any(Sources::DATA), own.sources.has_any(Sources::DATA)),
            Forget::From(first) => (8 + u64::from(first.0), test >= first, test >= first),
        };
        if !has_any || self.is_spent() {
            return condition;
        }
        if let Some(&known) = self.memory.transformed.get(&(condition, key)) {
            return known;
        }
        self.spend(1);
        let [off, on] = [no, yes].map(|rest| self.possibly(rest, forget));
        let result = if is_forgotten { self.or(off, on) } else { self.branch(test, off, on) };
        self.memory.transformed.insert((condition, key), result);
        result
    }

    /// That it holds for every outcome of the forgotten tests.
    pub fn surely(&mut self, condition: Condition, forget: Forget) -> Condition {
        let fails = self.not(condition);
        let may_fail = self.possibly(fails, forget);
        self.not(may_fail)
    }

    /// That it may hold for some thread of the same block, or of the same warp.
    pub fn anywhere_in(&mut self, scope: Spread, condition: Condition) -> Condition {
        let (condition, key) = (self.possibly(condition, Forget::Within(scope)), 4 + scope as u64);
        if self.about(condition).spread <= scope || self.is_spent() {
            return condition;
        }
        if let Some(&known) = self.memory.transformed.get(&(condition, key)) {
            return known;
        }
        let result = match self.decision(condition) {
            Decision::Threads(_) if scope == Spread::Block => Condition::ALWAYS,
            Decision::Threads(_) => self.leaf(self.may(condition).whole_warps()),
            Decision::Test { test, no, yes } => {
                let [off, on] = [no, yes].map(|rest| self.anywhere_in(scope, rest));
                self.branch(test, off, on)
            }
        };
        self.memory.transformed.insert((condition, key), result);
        result
    }

    /// Whether one block, or one warp, may have threads of both.
    pub fn coexist_in(&mut self, scope: Spread, a: Condition, b: Condition) -> bool {
        let [a, b] = [a, b].map(|condition| self.anywhere_in(scope, condition));
        self.meets(a, b)
    }

    /// Whether it holds for all of its threads in a block or a warp, as soon as it holds for one.
    pub fn is_exact_in(&mut self, scope: Spread, condition: Condition) -> bool {
        let anywhere = self.anywhere_in(scope, condition);
        self.and(anywhere, self.about(condition).may) == condition
    }

    /// The sets of threads for which two conditions may hold in one block, as pairs of leaves.
    pub fn joint_leaves(&mut self, a: Condition, b: Condition) -> Vec<[Condition; 2]> {
        let mut pending = vec![[a, b].map(|condition| self.possibly(condition, Forget::Within(Spread::Block)))];
        let (mut seen, mut leaves) = (HashSet::default(), Vec::new());
        while let Some(pair @ [a, b]) = pending.pop().filter(|_| !self.is_spent()) {
            if pair.contains(&Condition::NEVER) || !seen.insert(pair) {
                continue;
            }
            self.spend(1);
            match self.top(a).max(self.top(b)) {
                Some(test) => pending.extend([0, 1].map(|case| [self.cases(a, test)[case], self.cases(b, test)[case]])),
                None => leaves.push(pair),
            }
        }
        leaves
    }

    /// Each once.
    pub fn tests_of(&mut self, condition: Condition) -> Vec<Value> {
        let (mut pending, mut seen, mut tests) = (vec![condition], HashSet::default(), Vec::new());
        while let Some(condition) = pending.pop() {
            if let Decision::Test { test, no, yes } = self.decision(condition)
                && seen.insert(condition)
            {
                tests.push(test);
                pending.extend([no, yes]);
            }
        }
        self.spend(tests.len());
        tests.sort_unstable();
        tests.dedup();
        tests
    }
}
