//! What a load, a store, an atomic or a copy does.

use cudump_sass::{Instruction, Operand, OperandKind, Operation, Register};

use super::operands::{Test, register_of, word_from};
use crate::meaning::{Node, Variable};
use crate::place::Space;

/// A matrix of `ldmatrix` has this many rows, each of 16 bytes and named by one lane.
const MATRIX_ROWS: u32 = 8;

/// What an access does to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
    /// The store of a `cp.async`, which happens at some time before the wait for it.
    AsyncStore,
}

/// `base * stride + uniform + offset`. The pairs are the low and the high word.
#[derive(Debug, Clone)]
pub struct AddressParts {
    pub space: Space,
    pub base: [Node; 2],
    pub stride: u32,
    pub uniform: [Node; 2],
    pub offset: i64,
}

#[derive(Debug, Clone)]
pub struct MemoryStep {
    pub kind: AccessKind,
    pub address: AddressParts,
    /// In bytes, for each thread.
    pub width: u32,
    pub is_signed: bool,
    pub is_exchange: bool,
    pub clears_bits: bool,
    /// Others may change the memory at any time, so two threads may load different values.
    pub is_volatile: bool,
    /// The access happens only if this holds. For a copy, only its load does.
    pub condition: Test,
    pub stored: Vec<Node>,
    /// What a compare-and-swap expects.
    pub expected: Vec<Node>,
    /// For a matrix, how many lanes of a warp name a row.
    pub rows: Option<u32>,
    /// Where a copy loads from, and whether the low bits of that address tell how much of it.
    pub source: Option<(AddressParts, bool)>,
}

impl MemoryStep {
    /// `None` for any other instruction, and for the forms that are not modelled.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        use AccessKind::{AsyncStore, Atomic, Load, Store};
        let operation = instruction.operation();
        let (kind, space) = match operation {
            Operation::LDG | Operation::LDGMC => (Load, Space::Global),
            Operation::STG => (Store, Space::Global),
            Operation::ATOMG | Operation::REDG => (Atomic, Space::Global),
            Operation::LDS | Operation::LDSM => (Load, Space::Shared),
            Operation::STS | Operation::STSM => (Store, Space::Shared),
            Operation::ATOMS => (Atomic, Space::Shared),
            Operation::LDGSTS => (AsyncStore, Space::Shared),
            Operation::LDL => (Load, Space::Local),
            Operation::STL => (Store, Space::Local),
            Operation::LD => (Load, Space::Generic),
            Operation::ST => (Store, Space::Generic),
            Operation::ATOM | Operation::RED => (Atomic, Space::Generic),
            Operation::LDC | Operation::ULDC | Operation::LDCU => (Load, Space::Constant(0)),
            _ => return None,
        };
        let modifiers: Vec<_> = instruction.modifiers().collect();
        let has = |names: &[&str]| names.iter().any(|name| modifiers.contains(name));
        let operands: Vec<_> = instruction.operands().collect();
        let place = operands.iter().position(|operand| operand.address().is_some())?;
        let rows = match operation {
            Operation::LDSM | Operation::STSM if !has(&["16"]) || !has(&["M88", "MT88"]) => return None,
            Operation::LDSM | Operation::STSM => {
                Some(MATRIX_ROWS << (u32::from(has(&["2"])) + 2 * u32::from(has(&["4"]))))
            }
            _ => None,
        };
        let width = if rows.is_some() { 16 } else { modifiers.iter().find_map(|name| width_of(name)).unwrap_or(4) };
        let is_masked =
            width == 32 && operands.iter().any(|mask| mask.kind() == OperandKind::Immediate && mask.is_shown());
        if has(&["ARRIVE", "IL", "IS", "ISL", "TEXUNPACK", "HDRUNPACK"]) || is_masked {
            return None;
        }
        let words = rows.map_or(width.div_ceil(4).min(4), |rows| rows / MATRIX_ROWS) as usize;
        let data = operands[place + 1..].iter().filter_map(register_of);
        let mut stored: Vec<_> =
            data.flat_map(|first| (0..words).filter_map(move |word| word_from(first, word))).collect();
        let expected = stored.drain(..if has(&["CAS", "CAST"]) { words.min(stored.len()) } else { 0 }).collect();
        let source = match kind {
            AsyncStore => Some((AddressParts::of(operands.get(place + 1)?, Space::Global, true)?, has(&["ZFILL"]))),
            _ => None,
        };
        let is_wide = has(&["E"]) && matches!(space, Space::Global | Space::Generic);
        // Before Volta, that predicate only hints at the space.
        let condition = operands[place + 1..].iter().find_map(Test::of).filter(|_| instruction.set().sm() >= 70);
        Some(Self {
            kind,
            address: AddressParts::of(&operands[place], space, is_wide)?,
            width,
            is_signed: has(&["S8", "S16"]),
            is_exchange: has(&["EXCH"]),
            clears_bits: has(&["AND"]),
            is_volatile: has(&["STRONG", "MMIO", "CV", "CG"]),
            condition: condition.unwrap_or(Test::ALWAYS),
            stored,
            expected,
            rows,
            source,
        })
    }
}

impl AddressParts {
    pub fn of(operand: &Operand, space: Space, is_wide: bool) -> Option<Self> {
        let (address, suffixes) = (operand.address()?, Vec::from_iter(operand.suffixes()));
        let pair = |register: Option<Register>, is_wide: bool| {
            let word = |index| register.and_then(|first| word_from(first, index)).unwrap_or(Node::Number(0));
            [word(0), if is_wide { word(1) } else { Node::Number(0) }]
        };
        Some(Self {
            space: if let Space::Constant(_) = space { Space::Constant(address.bank?) } else { space },
            base: pair(address.base, is_wide && !suffixes.contains(&"U32")),
            stride: suffixes.iter().find_map(|suffix| suffix.strip_prefix('X')?.parse().ok()).unwrap_or(1),
            uniform: pair(address.uniform_base, is_wide),
            offset: address.offset,
        })
    }

    pub fn is_fixed(&self) -> bool {
        [self.base[0], self.uniform[0]].iter().all(|part| !matches!(part, Node::Read(Variable::Word(_))))
    }
}

fn width_of(modifier: &str) -> Option<u32> {
    Some(match modifier {
        "U8" | "S8" => 1,
        "U16" | "S16" => 2,
        "64" | "U64" | "S64" | "F64" | "F32x2" | "F16x4" | "BF16x4" | "E5M2x8" | "E4M3x8" => 8,
        "128" | "U128" | "F32x4" | "F16x8" | "BF16x8" | "E5M2x16" | "E4M3x16" => 16,
        "256" => 32,
        _ => return None,
    })
}
