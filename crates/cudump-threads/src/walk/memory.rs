//! Loads, stores and atomics. Of all memory, only the words of the stack keep their values.

use super::constants::STACK_TOP;
use super::execute::Execution;
use super::group::Group;
use super::walker::Walker;
use crate::event::{Access, Event};
use crate::launch::WARP_SIZE;
use crate::meaning::{Node, Primitive, Variable};
use crate::place::Space;
use crate::program::{AccessKind, AddressParts, MemoryStep, Mixing};
use crate::symbolic::{Condition, Facts, Input, Numbers, Origin, Range, Sources, Spread, Value};

const MAX_STACK_WORDS: u32 = 1024;
/// A shared address has the rank of its block in the cluster from this bit on.
const CLUSTER_RANK_UNIT: Numbers = Numbers::same(1 << 24);

#[derive(Clone, Copy)]
struct Located {
    space: Space,
    low: Value,
    high: Value,
}

impl<'a> Walker<'a> {
    pub fn access(&mut self, group: &mut Group, mut now: Execution<'a>, memory: &MemoryStep) {
        let condition = self.test(group, memory.condition);
        if let Some((source, is_partial)) = &memory.source {
            self.notes.has_copies = true;
            let loading = Execution { active: self.algebra.and(now.active, condition), ..now };
            if loading.active != Condition::NEVER {
                let source = self.locate(group, loading, source);
                let access = self.event(loading, memory, source);
                self.events.push(Event::Access(Access { kind: AccessKind::Load, is_partial: *is_partial, ..access }));
            }
        } else if condition != Condition::ALWAYS {
            self.leave_open(group, now, Mixing::Partial, &now.step.writes);
            (now.guard, now.active) = (self.algebra.and(now.guard, condition), self.algebra.and(now.active, condition));
        }
        if now.active == Condition::NEVER {
            return;
        }
        let located = self.locate(group, now, &memory.address);
        let mut access = self.event(now, memory, located);
        access.stored = memory.stored.iter().map(|&node| self.word(group, now, node)).collect();
        access.expected = memory.expected.first().map(|&node| self.word(group, now, node));
        if let Some(rows) = memory.rows {
            self.meet_in_passing(group, now);
            let lanes = (0..self.algebra.thread_count()).filter(|thread| thread % WARP_SIZE < rows as usize);
            let lanes = self.algebra.leaf(lanes.collect());
            access.active = self.algebra.and(now.active, lanes);
        }
        access.loaded = self.load(group, now, memory, located);
        if memory.kind != AccessKind::Load {
            access.is_spill &= self.store(group, now, &access);
        }
        group.warp.has_just_met &= !matches!(located.space, Space::Shared | Space::Generic);
        if !matches!(located.space, Space::Constant(_)) || !memory.address.is_fixed() {
            self.algebra.spend(4);
            self.events.push(Event::Access(access));
        }
    }

    fn event(&self, now: Execution<'_>, memory: &MemoryStep, located: Located) -> Access {
        Access {
            place: now.step.place,
            kind: memory.kind,
            space: located.space,
            width: memory.width,
            address: located.low,
            high: located.high,
            active: now.active,
            is_any_turn: self.is_any_turn(),
            is_matrix: memory.rows.is_some(),
            is_volatile: memory.is_volatile,
            is_exchange: memory.is_exchange,
            clears_bits: memory.clears_bits,
            is_partial: false,
            is_spill: now.step.is_spill,
            loaded: Box::default(),
            stored: Box::default(),
            expected: None,
        }
    }

    fn locate(&mut self, group: &mut Group, now: Execution<'_>, parts: &AddressParts) -> Located {
        let [base, uniform] = [parts.base, parts.uniform].map(|pair| pair.map(|node| self.word(group, now, node)));
        let scaled = self.algebra.scale(base[0], Numbers::same(parts.stride));
        let sum = self.algebra.add(scaled, uniform[0]);
        let mut low = self.algebra.add_number(sum, parts.offset as u32);
        let mut high = self.algebra.add(base[1], uniform[1]);
        if self.algebra.facts(high).sources.has_any(Sources::BUFFER) {
            let offset = self.algebra.number(parts.offset as u32);
            for (total, part) in [(sum, uniform[0]), (low, offset)] {
                let carry = self.algebra.compare(Primitive::Less, total, part);
                let carry = self.algebra.flag(carry);
                high = self.algebra.add(high, carry);
            }
            high = self.algebra.add_number(high, (parts.offset >> 32) as u32);
        }
        if now.step.relocation.is_some() {
            let symbol = self.relocated(now.step.relocation);
            low = self.algebra.add(low, symbol);
        }
        let located = Located { space: parts.space, low, high };
        let mut located = if parts.space == Space::Generic { self.resolve_generic(located) } else { located };
        if located.space == Space::Shared && self.kernel.sm >= 90 {
            let mut sum = self.algebra.parts(located.low);
            sum.terms.retain(|term| {
                (self.algebra.as_input(term.0), term.1) != (Some(Input::ClusterRank), CLUSTER_RANK_UNIT)
            });
            located.low = self.algebra.total(sum);
        }
        located
    }

    /// An address that owes nothing to a window is global, unless it was loaded. The end of the walk sees to those.
    fn resolve_generic(&mut self, located @ Located { low, high, .. }: Located) -> Located {
        let windows = Sources::SHARED_WINDOW | Sources::LOCAL_WINDOW;
        let space = match self.algebra.facts_of_all(&[low, high]).sources & windows {
            Sources::NONE => return Located { space: Space::Global, ..located },
            Sources::SHARED_WINDOW => Space::Shared,
            Sources::LOCAL_WINDOW => Space::Local,
            _ => return located,
        };
        let is_in_low = self.kernel.sm < 70;
        let terms = self.algebra.parts(if is_in_low { low } else { high }).terms;
        let is_window = |term: &&(Value, Numbers)| self.algebra.as_input(term.0) == Some(Input::Window(space));
        match terms.iter().find(is_window) {
            Some(&(window, Numbers::ONE)) => Located {
                space,
                low: if is_in_low { self.algebra.subtract(low, window) } else { low },
                high: Value::ZERO,
            },
            _ => located,
        }
    }

    /// Whether a generic address that seems global may be a pointer into a window that was kept in memory.
    pub fn may_be_escaped(&self, high: Value, window: Sources) -> bool {
        let terms = self.algebra.parts(high).terms;
        let is_base = |term: &(Value, Numbers)| term.1 == Numbers::ONE && self.algebra.as_input(term.0).is_some();
        self.notes.escaped.has_any(window) && !terms.iter().any(is_base)
    }

    pub fn query_space(&mut self, group: &mut Group, now: Execution<'a>, parts: &AddressParts, space: Space) {
        let Located { space: own, high, .. } = self.locate(group, now, parts);
        let is_open = own == Space::Generic || (own == Space::Global && self.may_be_escaped(high, Sources::POINTERS));
        if is_open {
            return self.leave_open(group, now, Mixing::Partial, &now.step.writes);
        }
        for &variable in &now.step.writes {
            let answer = match variable {
                Variable::Truth(_) => self.algebra.number((own == space).into()),
                Variable::Word(_) => self.unknown_word(Spread::Thread),
            };
            self.write_word(group, now, variable, answer);
        }
    }

    /// Returns the words.
    fn load(&mut self, group: &mut Group, now: Execution<'_>, memory: &MemoryStep, located: Located) -> Box<[Value]> {
        let Located { space, low, high } = located;
        let (of_address, fixed) = (self.algebra.facts_of_all(&[low, high]), self.algebra.as_number(low));
        let is_own = memory.is_volatile || memory.kind == AccessKind::Atomic || memory.rows.is_some();
        let spread =
            if is_own || matches!(space, Space::Local | Space::Generic) { Spread::Thread } else { of_address.spread };
        let traced = if space == Space::Shared { Sources::TRACED } else { Sources::NONE };
        let mut facts = Facts::any(spread, Sources::DATA | traced);
        if memory.width < 4 {
            let (size, is_signed) = (1 << (8 * memory.width), i64::from(memory.is_signed));
            facts = facts.between(-size / 2 * is_signed, size - size / 2 * is_signed - 1);
        }
        let mut loaded = Vec::new();
        for &variable in &now.step.writes {
            if let Variable::Truth(_) = variable {
                let truth = self.unknown_truth(Spread::Thread, Sources::DATA);
                self.write_truth(group, now, variable, truth);
                continue;
            }
            let address = fixed.map(|address| address.wrapping_add(4 * loaded.len() as u32));
            let known = match (space, address) {
                (Space::Constant(bank), Some(address)) => Some(self.constant_part(now, bank, address, memory)),
                (Space::Local, Some(address)) if memory.width >= 4 => {
                    let slot = slot_at(address).filter(|&slot| group.state.word(slot).is_some());
                    slot.map(|slot| self.word(group, now, Node::Read(Variable::Word(slot))))
                }
                _ => None,
            };
            loaded
                .push(known.unwrap_or_else(|| self.symbol(Origin::Loaded(space), now.step.place, &[low, high], facts)));
        }
        let registers = now.step.writes.iter().filter(|variable| matches!(variable, Variable::Word(_)));
        for (index, &variable) in registers.enumerate() {
            // Of 256 bits, the upper four words are named first.
            let index = if loaded.len() == 8 { index ^ 4 } else { index };
            self.write_word(group, now, variable, loaded[index]);
        }
        loaded.into()
    }

    fn constant_part(&mut self, now: Execution<'_>, bank: u8, address: u32, memory: &MemoryStep) -> Value {
        let word = self.constant(now.step.place.section, bank, address & !3);
        let (bits, shifted) =
            (8 * memory.width, self.algebra.with_number(Primitive::ShiftRight, word, 8 * (address & 3)));
        match (bits, memory.is_signed) {
            (32.., _) => word,
            (_, false) => self.algebra.with_number(Primitive::And, shifted, (1 << bits) - 1),
            (_, true) => {
                let raised = self.algebra.with_number(Primitive::ShiftLeft, shifted, 32 - bits);
                self.algebra.with_number(Primitive::SignedShift, raised, 32 - bits)
            }
        }
    }

    /// Returns whether the words are kept.
    fn store(&mut self, group: &mut Group, now: Execution<'_>, access: &Access) -> bool {
        let first =
            self.algebra.as_number(access.address).filter(|_| access.space == Space::Local && access.width >= 4);
        let slot_of = |word| slot_at(first?.wrapping_add(4 * word as u32));
        let slots: Option<Vec<_>> = (0..access.stored.len()).map(slot_of).collect();
        let slots = slots.filter(|_| access.kind == AccessKind::Store);
        if slots.is_none() || !access.is_spill {
            let windows =
                self.algebra.facts_of_all(&access.stored).sources & (Sources::SHARED_WINDOW | Sources::LOCAL_WINDOW);
            self.notes.escaped = self.notes.escaped | windows;
        }
        match (&slots, access.space) {
            (Some(slots), _) => {
                slots
                    .iter()
                    .zip(&access.stored)
                    .for_each(|(&slot, &word)| self.write_word(group, now, Variable::Word(slot), word));
                self.notes.spill_slots.extend(slots.iter().filter(|_| access.is_spill));
            }
            (None, Space::Local) => {
                let reach = self.algebra.facts(access.address).range.plus(Range::new(-3, i64::from(access.width) - 1));
                self.forget_stack(group, reach.unsigned());
            }
            (None, Space::Generic) => self.forget_stack(group, Range::ANY),
            (None, Space::Global) if self.may_be_escaped(access.high, Sources::LOCAL_WINDOW) => {
                self.forget_stack(group, Range::ANY)
            }
            _ => {}
        }
        slots.is_some()
    }

    /// No array reaches into the compiler's spills.
    fn forget_stack(&mut self, group: &mut Group, reach: Range) {
        self.algebra.spend((group.state.words.len() - Variable::REGISTERS) / 16);
        for (index, word) in group.state.words.iter_mut().enumerate().skip(Variable::REGISTERS) {
            let address = i64::from(STACK_TOP) - 4 * (index - Variable::REGISTERS + 1) as i64;
            if (reach.low..=reach.high).contains(&address) && !self.notes.spill_slots.contains(&(index as u16)) {
                *word = None;
            }
        }
    }
}

fn slot_at(address: u32) -> Option<u16> {
    let word = (STACK_TOP - 4).checked_sub(address).filter(|depth| depth % 4 == 0)? / 4;
    (word < MAX_STACK_WORDS).then(|| (Variable::REGISTERS as u32 + word) as u16)
}
