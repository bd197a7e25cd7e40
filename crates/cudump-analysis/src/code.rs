//! The instructions of one section, and where each of its jumps leads.

use std::collections::HashSet;
use std::ops::Range;

use cudump_sass::{
    Class, Flow, FormNumber, Instruction, InstructionSet, OperandKind, Operation, RegisterFile, Slot, Value,
};

use crate::{Catalog, Slots};

/// Instructions are known by their position among those of the section, control words not counted.
pub struct Code<'a> {
    pub set: &'static InstructionSet,
    pub bytes: &'a [u8],
    /// The address of the first byte.
    pub base: u64,
    pub slots: Slots<'a>,
    pub forms: Vec<FormNumber>,
    /// How many bytes there are after the last whole word.
    pub leftover: usize,
    /// The positions of the words that are no known instruction. Control is taken to pass through them.
    pub unknown: Vec<usize>,
    /// The instructions that name an address in the code, such as branches, `BSSY` and `LEPC`, with that address.
    pub references: Vec<(usize, i64)>,
    /// In order.
    pub jumps: Vec<Jump>,
    /// Where each function starts, with its symbol if it has one.
    pub functions: Vec<(usize, Option<usize>)>,
}

/// An instruction after which control may go elsewhere than to the next.
#[derive(Debug, Clone)]
pub struct Jump {
    pub position: usize,
    pub kind: JumpKind,
    pub is_conditional: bool,
    /// Those in the same section.
    pub targets: Vec<usize>,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum JumpKind {
    Branch,
    Call,
    Return,
    Exit,
}

/// How a jump's targets are known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Evidence {
    /// From the instruction alone.
    Instruction,
    /// From the compiler's attribute.
    Attribute,
    /// By following the reconvergence stack.
    Stack,
    /// From the table of constants that the branch reads.
    Table,
    /// They are not.
    None,
}

impl<'a> Code<'a> {
    /// Words without a cubin, which count as one function.
    pub fn of_words(set: &'static InstructionSet, bytes: &'a [u8], base: u64) -> Self {
        Self::with_forms(set, bytes, base, None)
    }

    pub(crate) fn with_forms(
        set: &'static InstructionSet,
        bytes: &'a [u8],
        base: u64,
        forms: Option<Vec<FormNumber>>,
    ) -> Self {
        let (slots, leftover) = Slots::new(set, bytes, base);
        let functions = slots.get(0).map(|_| (0, None)).into_iter().collect();
        let forms = forms.unwrap_or_else(|| slots.iter().map(|slot| set.form_of(slot.word)).collect());
        let (unknown, references, jumps) = Default::default();
        let mut code = Self { set, bytes, base, slots, forms, leftover, unknown, references, jumps, functions };
        for position in 0..code.slots.len() {
            match code.instruction(position) {
                Some(instruction) => code.note(position, &instruction),
                None => code.unknown.push(position),
            }
        }
        code
    }

    /// The same code with other scheduling bits in its instructions. `bytes` stays as it is.
    pub fn with_words(&self, words: &[u128]) -> Self {
        let slots = self.slots.with_words(words);
        let forms = slots.iter().map(|slot| self.set.form_of(slot.word)).collect();
        let (unknown, references) = (self.unknown.clone(), self.references.clone());
        Self {
            slots,
            forms,
            unknown,
            references,
            jumps: self.jumps.clone(),
            functions: self.functions.clone(),
            ..*self
        }
    }

    #[inline(always)]
    pub fn instruction(&self, position: usize) -> Option<Instruction> {
        let slot = self.slots.at(position);
        self.set.decode_as(self.forms[position], slot.word, slot.address)
    }

    /// The known instructions among these, with their positions.
    pub fn decoded(&self, positions: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Instruction)> {
        positions.filter_map(|position| Some((position, self.instruction(position)?)))
    }

    /// The instruction that runs when control reaches an address, which may be that of a control word.
    #[inline]
    pub fn at(&self, address: u64) -> Option<usize> {
        if self.set.word_size() == 16 {
            let offset = usize::try_from(address.checked_sub(self.base)?).ok()?;
            return Some(offset / 16).filter(|&position| offset.is_multiple_of(16) && position < self.slots.len());
        }
        let position = self.slots.count_before(address);
        let distance = self.slots.get(position)?.address - address;
        (distance == 0 || (distance == 8 && address >= self.start_of(position))).then_some(position)
    }

    /// The address after the instruction before this one, so that of its control word if it follows one.
    pub fn start_of(&self, position: usize) -> u64 {
        position.checked_sub(1).map_or(self.base, |before| self.end_of(before))
    }

    pub fn end_of(&self, position: usize) -> u64 {
        self.slots.at(position).address.saturating_add(self.slots.at(position).size.into())
    }

    pub fn jump_at(&self, position: usize) -> Option<&Jump> {
        self.jumps.binary_search_by_key(&position, |jump| jump.position).ok().map(|index| &self.jumps[index])
    }

    pub fn reference_at(&self, position: usize) -> Option<i64> {
        let index = self.references.binary_search_by_key(&position, |reference| reference.0).ok()?;
        Some(self.references[index].1)
    }

    /// The instructions of each function.
    pub fn function_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.functions.iter().skip(1).map(|function| function.0).chain([self.slots.len()]);
        self.functions.iter().zip(ends).map(|(function, end)| function.0..end)
    }

    #[inline]
    fn note(&mut self, position: usize, instruction: &Instruction) {
        let flow = instruction.flow();
        let may_refer = || matches!(instruction.class(), Class::System | Class::Warp | Class::Barrier);
        if flow == Flow::Next && !(instruction.depends_on_address() && may_refer()) {
            return;
        }
        let reference = instruction.operands().flat_map(|operand| operand.values()).find_map(|value| match value {
            Value::Target(address) => Some(address),
            _ => None,
        });
        self.references.extend(reference.map(|address| (position, address)));
        let kind = match flow {
            Flow::Branch | Flow::Reconverge => JumpKind::Branch,
            Flow::Call => JumpKind::Call,
            Flow::Return => JumpKind::Return,
            Flow::Exit => JumpKind::Exit,
            _ => return,
        };
        let target = instruction.target().filter(|_| matches!(flow, Flow::Branch | Flow::Call));
        let is_known = target.is_some() || matches!(kind, JumpKind::Return | JumpKind::Exit);
        self.jumps.push(Jump {
            position,
            kind,
            is_conditional: is_conditional(instruction),
            targets: target.and_then(|address| self.at(address as u64)).into_iter().collect(),
            evidence: if is_known { Evidence::Instruction } else { Evidence::None },
        });
    }

    pub(crate) fn resolve(&self, jump: &mut Jump, catalog: &Catalog<'_>, section: usize) {
        let Some(targets) = catalog.sections[section].indirect_jumps.get(&self.slots.at(jump.position).address) else {
            return;
        };
        jump.evidence = Evidence::Attribute;
        // The attribute has one for each case of a `switch`.
        let mut seen = HashSet::new();
        jump.targets = targets.iter().filter_map(|&address| self.at(address)).filter(|&at| seen.insert(at)).collect();
        jump.kind = if targets.is_empty() { JumpKind::Call } else { JumpKind::Branch };
    }
}

impl Jump {
    /// Whether the next instruction can follow, at once or after a return.
    pub fn continues(&self) -> bool {
        self.is_conditional || self.kind == JumpKind::Call
    }
}

/// Compilers end code with a branch to itself that is never reached, and fill up with `NOP`.
pub fn unpadded_length(
    set: &'static InstructionSet,
    slots: impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator,
) -> usize {
    let decode =
        |slot: &Slot| set.decode(slot.word, slot.address).ok().filter(|instruction| instruction.guard().is_none());
    let is_filler = |slot: &Slot| {
        decode(slot)
            .is_some_and(|instruction| instruction.operation() == Operation::NOP && instruction.flow() == Flow::Next)
    };
    let count = slots.len();
    let Some((last, slot)) = slots.enumerate().rfind(|(_, slot)| !is_filler(slot)) else { return count };
    let target = decode(&slot)
        .filter(|instruction| instruction.flow() == Flow::Branch)
        .and_then(|instruction| instruction.target());
    // It may name the control word before it.
    let is_spin = target.is_some_and(|target| (0..=8).contains(&(slot.address as i64).wrapping_sub(target)));
    last + usize::from(!is_spin || last == 0)
}

/// Whether control may pass a jump by.
pub fn is_conditional(instruction: &Instruction) -> bool {
    let is_predicate = |value| match value {
        Value::Register(register) => !matches!(register.file, RegisterFile::General | RegisterFile::Uniform),
        _ => false,
    };
    // The operands of an instruction that merely has a flag to reconverge are its work, and no condition.
    let mut tests =
        instruction.operands().filter(|operand| operand.is_shown() && instruction.class() == Class::Control);
    instruction.guard().is_some()
        || tests.any(|operand| operand.kind() == OperandKind::Name || operand.values().any(is_predicate))
        || instruction.modifiers().any(|modifier| matches!(modifier, "DIV" | "CONV"))
}
