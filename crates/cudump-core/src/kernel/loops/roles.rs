//! The roles of a warp-specialised kernel. Each starts where some warps set their number of registers.

use cudump_sass::{Class, Operation, Pipe, Value};

use super::answer::Role;
use crate::kernel::listing::{FunctionListing, ListedLine};

const MAX_ROLES: usize = 32;
const WORK: [&str; 6] = ["tensor", "tma", "cp.async", "tensor memory", "special", "global"];

/// Also gives each block's role. Code that several lead to has none.
pub fn find(listing: &FunctionListing<'_>) -> (Vec<Role>, Vec<Option<usize>>) {
    let FunctionListing { graph, lines, .. } = listing;
    let starts = lines.iter().enumerate().filter_map(|(position, line)| {
        let instruction = line.instruction.filter(|instruction| instruction.operation() == Operation::USETMAXREG)?;
        let Value::Integer(registers) = instruction.operands().flat_map(|operand| operand.values()).last()? else {
            return None;
        };
        Some((graph.index_of(position), line.address, registers as u32))
    });
    let starts: Vec<_> = starts.take(MAX_ROLES).collect();
    if starts.is_empty() {
        return Default::default();
    }
    let mut reached_by = vec![0_u32; graph.blocks.len()];
    for (role, &(start, ..)) in starts.iter().enumerate() {
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            if reached_by[block] >> role & 1 == 0 && (block == start || starts.iter().all(|other| other.0 != block)) {
                reached_by[block] |= 1 << role;
                pending.extend(&graph.blocks[block].successors);
            }
        }
    }
    let role_of =
        Vec::from_iter(reached_by.iter().map(|roles| roles.is_power_of_two().then(|| roles.ilog2() as usize)));
    let pressure = listing.pressure();
    let role = |(role, &(_, address, registers)): (usize, &(usize, u64, u32))| {
        let blocks = graph.blocks.iter().zip(&role_of).filter(|block| *block.1 == Some(role));
        let positions =
            Vec::from_iter(blocks.flat_map(|block| block.0.instructions.clone()).filter(|&at| at < lines.len()));
        let work = Vec::from_iter(positions.iter().filter_map(|&position| work(&lines[position])));
        Role {
            address,
            registers,
            live_peak: positions.iter().map(|&position| pressure[position]).max().unwrap_or(0),
            instructions: positions.len(),
            spilled_bytes: positions.iter().filter_map(|&at| lines[at].spill).map(|spill| u64::from(spill.bytes)).sum(),
            work: WORK.into_iter().filter(|kind| work.contains(kind)).collect(),
        }
    };
    (starts.iter().enumerate().map(role).collect(), role_of)
}

fn work(line: &ListedLine) -> Option<&'static str> {
    let instruction = line.instruction?;
    Some(match instruction.class() {
        Class::TensorCore if instruction.mnemonic().ends_with("MMA") => "tensor",
        Class::AsyncCopy if instruction.operation() == Operation::LDGSTS => "cp.async",
        Class::AsyncCopy if instruction.set().pipe(instruction.operation()) == Some(Pipe::Tma) => "tma",
        Class::TensorMemory => "tensor memory",
        Class::SpecialFunction => "special",
        Class::GlobalMemory => "global",
        _ => return None,
    })
}
