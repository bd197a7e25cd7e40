//! How the text names symbols, and which relocation an operand such as `32@lo(table)` stands for.

use cudump_analysis::Catalog;
use cudump_binary::{Relocation, RelocationKind, SymbolKind, ValuePart};
use cudump_sass::{Instruction, Operation, Token, TokenKind, Value};
use foldhash::HashMap;

use crate::words::plain;

pub struct SymbolNames<'a> {
    /// `None` where several have the name.
    indices: HashMap<&'a [u8], Option<u32>>,
    count: usize,
}

impl<'a> SymbolNames<'a> {
    pub fn new(catalog: &Catalog<'a>) -> Self {
        let mut indices = HashMap::default();
        for (index, symbol) in (0..).zip(&catalog.symbols) {
            indices.entry(symbol.name()).and_modify(|known| *known = None).or_insert(Some(index));
        }
        Self { indices, count: catalog.symbols.len() }
    }

    /// Its name, if that leads back to it and cannot be taken for a label of ours.
    pub fn unique<'n>(&self, catalog: &Catalog<'n>, index: u32) -> Option<&'n str> {
        let name = plain(catalog.symbols.get(index as usize)?.name())?;
        (self.find(name) == Some(index) && !name.starts_with(".L") && name != crate::words::START).then_some(name)
    }

    /// `%` and its index if it has no such name.
    pub fn spell(&self, catalog: &Catalog<'_>, index: u32) -> String {
        self.unique(catalog, index).map_or_else(|| format!("%{index}"), String::from)
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        match name.strip_prefix('%') {
            Some(digits) => digits.parse().ok().filter(|&index| (index as usize) < self.count),
            None => *self.indices.get(name.as_bytes())?,
        }
    }
}

/// The symbol of the function that a section starts with.
pub fn own_symbol(catalog: &Catalog<'_>, section: usize) -> Option<u32> {
    let index = catalog.cubin.sections()[section].function_symbol();
    let symbol = catalog.symbols.get(index as usize)?;
    (symbol.section() == Some(section) && symbol.kind == SymbolKind::FUNCTION && symbol.value == 0).then_some(index)
}

pub fn is_kernel(catalog: &Catalog<'_>, section: usize) -> bool {
    own_symbol(catalog, section).is_some_and(|own| catalog.symbols[own as usize].is_kernel())
}

/// The address in this section that a relocation is of, if it is of one.
pub fn own_address(catalog: &Catalog<'_>, section: usize, relocation: &Relocation) -> Option<u64> {
    let symbol = catalog.symbols.get(relocation.symbol as usize).filter(|symbol| symbol.section() == Some(section))?;
    Some(symbol.value.wrapping_add_signed(relocation.addend.unwrap_or(0)))
}

/// Whether its target is an address in all the GPU's code, which only a relocation can give.
pub fn jumps_absolutely(instruction: &Instruction) -> bool {
    match instruction.operation() {
        Operation::JCAL | Operation::JMP => true,
        Operation::CALL => instruction.modifiers().any(|modifier| modifier == "ABS"),
        _ => false,
    }
}

/// The relocation that puts a symbol's address in an instruction's operand, with that operand. It is 0 so far.
pub fn usual_relocation(
    instruction: &Instruction,
    part: ValuePart,
    symbol: u32,
    addend: i64,
) -> Option<(Relocation, Token)> {
    let architecture = instruction.set().sm();
    let [whole, low, high] = match architecture {
        90.. if jumps_absolutely(instruction) => [0x4b, 0, 0],
        70.. if jumps_absolutely(instruction) => [0x3a, 0, 0],
        70.. => [0x37, 0x38, 0x39],
        50.. => [0x2a, 0x2b, 0x2c],
        32.. => [0x0c, 0x0d, 0x0e],
        20.. => [0x05, 0x0a, 0x0b],
        _ => return None,
    };
    let kind = RelocationKind(match part {
        ValuePart::Low32 => low,
        ValuePart::High32 => high,
        _ => whole,
    });
    let mask = kind.effect()?.mask();
    let is_place = |token: &Token| match (token.kind(), token.value()) {
        (TokenKind::Immediate | TokenKind::Target, _) if jumps_absolutely(instruction) => token.bits() & mask != 0,
        (TokenKind::Immediate, Some(Value::Integer(_))) => token.bits() == mask,
        _ => false,
    };
    let token = instruction.tokens().find(is_place).filter(|_| instruction.word() & mask == 0)?;
    let addend = Some(addend).filter(|&addend| addend != 0 || architecture >= 90);
    Some((Relocation::new(instruction.address(), kind, symbol, addend), token))
}
