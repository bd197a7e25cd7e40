//! The targets of indirect branches in cubins from before compilers recorded them.
//!
//! A `switch` becomes `IMNMX.U32 index, index, LAST`, a shift, `LDC target, c[0x2][index+TABLE]` and `BRX target`.

use std::collections::HashSet;

use cudump_binary::words;
use cudump_sass::{Instruction, OperandKind, Operation, Value};

use crate::{Catalog, Code, Evidence, JumpKind};

/// How far before a branch the load of its target is looked for.
const REACH: usize = 32;
/// Compilers add this to the index and take it off the offset, which is signed.
const BIAS: i128 = 0x8000;

/// Where a branch finds its target.
pub struct Table {
    /// The position of the load.
    pub load: usize,
    /// In the function's own constants.
    pub offset: u64,
}

pub fn resolve(code: &mut Code<'_>, catalog: &Catalog<'_>, section: usize) {
    let Some(constants) = catalog.sections[section].own_constants else { return };
    let constants = catalog.cubin.section_data(constants).unwrap_or_default();
    let open = (0..code.jumps.len()).filter(|&index| code.jumps[index].evidence == Evidence::None);
    let tables: Vec<_> =
        open.filter_map(|index| Some((index, code.jump_table(index, catalog, section)?.offset))).collect();
    let mut starts: Vec<u64> = tables.iter().map(|table| table.1).collect();
    starts.sort_unstable();
    starts.dedup();
    let named: HashSet<usize> = code.jumps.iter().flat_map(|jump| jump.targets.iter().copied()).collect();
    // A table is read once, however many branches claim it.
    let mut is_read = vec![false; starts.len()];
    for (index, offset) in tables {
        let number = starts.partition_point(|&start| start < offset);
        if std::mem::replace(&mut is_read[number], true) {
            continue;
        }
        let end = starts.get(number + 1).map_or(constants.len(), |&next| constants.len().min(next as usize));
        let entries = words(constants.get(offset as usize..end).unwrap_or_default());
        // Nothing gives a table's length, so it ends before the first word that is no address after a jump.
        let follows_jump = |&target: &usize| target > 0 && code.jump_at(target - 1).is_some();
        let entries = entries.map_while(|address| code.at(address.into()));
        let mut targets: Vec<_> =
            entries.take_while(|&target| follows_jump(&target) || named.contains(&target)).collect();
        targets.sort_unstable();
        targets.dedup();
        if !targets.is_empty() {
            (code.jumps[index].targets, code.jumps[index].evidence) = (targets, Evidence::Table);
        }
    }
}

impl Code<'_> {
    /// The table from which the jump with this index loads its target, if that is how it works.
    pub fn jump_table(&self, index: usize, catalog: &Catalog<'_>, section: usize) -> Option<Table> {
        let jump = Some(&self.jumps[index]).filter(|jump| jump.kind == JumpKind::Branch)?;
        let branch = self
            .instruction(jump.position)
            .filter(|branch| matches!(branch.operation(), Operation::BRX | Operation::BRXU))?;
        let register = branch.operands().filter(|operand| operand.is_shown()).flat_map(|operand| operand.values());
        let register = register
            .filter_map(|value| if let Value::Register(register) = value { Some(register) } else { None })
            .last()?;
        let mut earlier = self.decoded(jump.position.saturating_sub(REACH)..jump.position).rev();
        let (load, instruction) =
            earlier.find(|(_, earlier)| earlier.writes().any(|access| access.first == register))?;
        let offset = constant_offset(&instruction)?;
        let offset = match catalog.sections[section].relocations_in(self.slots.at(load).address..self.end_of(load)) {
            [relocation, ..] => {
                i128::from(catalog.symbols.get(relocation.symbol as usize)?.value)
                    + i128::from(relocation.addend.unwrap_or(0))
            }
            [] => offset,
        };
        Some(Table { load, offset: u64::try_from(if offset < 0 { offset + BIAS } else { offset }).ok()? })
    }
}

fn constant_offset(load: &Instruction) -> Option<i128> {
    let constant = load.operands().find(|operand| operand.kind() == OperandKind::Constant)?;
    constant.values().filter_map(|value| if let Value::Integer(number) = value { Some(number) } else { None }).last()
}
