//! How long one turn of a loop takes to issue, and which pipe it keeps busy for longest.

use std::collections::BTreeMap;

use cudump_sass::{Class, Instruction, Operation, Pipe};
use foldhash::HashMap;

use super::answer::{Bound, Cycles};
use crate::gpus::Pipes;
use crate::kernel::listing::FunctionListing;
use crate::kernel::matrix::Product;
use crate::kernel::reading::Values;

/// Each loop walks the blocks of those within it, which in a deep nest would take quadratic time.
const MAX_WALKS_OF_A_BLOCK: usize = 32;
const FIRST_WITH_EXACT_STALLS: u32 = 50;
/// The threads that a multiprocessor converts to or from 64 bits in a cycle, at most.
const WIDE_CONVERSIONS: u32 = 16;

/// What is known of a run beyond the code.
pub struct Conditions<'a> {
    /// The GPU.
    pub sm: u32,
    /// For an instruction's position, its passes through the banks of shared memory.
    pub passes: &'a dyn Fn(usize) -> Option<u32>,
    /// For the address of a conditional branch, whether no thread comes to it.
    pub is_passed_by: &'a dyn Fn(u64) -> bool,
}

pub struct Turns<'a> {
    listing: &'a FunctionListing<'a>,
    values: Values<'a>,
    conditions: &'a Conditions<'a>,
    /// For each block. An edge to one with no higher rank leads back.
    ranks: Vec<usize>,
    blocks_left: usize,
}

/// The paths from a loop's header to the end of a block.
#[derive(Clone, Copy)]
struct Paths {
    cycles: Cycles,
    /// The block before, on the longest.
    previous: Option<usize>,
}

impl<'a> Turns<'a> {
    pub fn new(listing: &'a FunctionListing<'a>, values: Values<'a>, conditions: &'a Conditions<'a>) -> Self {
        let ranks = if listing.nest.loops.is_empty() { Vec::new() } else { listing.graph.ranks(&listing.code) };
        Self { listing, values, conditions, blocks_left: MAX_WALKS_OF_A_BLOCK * ranks.len(), ranks }
    }

    pub fn of(&mut self, index: usize) -> (Option<Cycles>, Option<Bound>) {
        match self.longest_path(index).filter(|_| self.listing.code.set.sm() >= FIRST_WITH_EXACT_STALLS) {
            Some((cycles, path)) => (Some(cycles), self.bound(&path)),
            None => (None, None),
        }
    }

    fn longest_path(&mut self, index: usize) -> Option<(Cycles, Vec<usize>)> {
        let FunctionListing { nest, graph, .. } = self.listing;
        let (header, mut blocks) =
            (nest.loops[index].header, Vec::from_iter(nest.blocks(index).take(self.blocks_left + 1)));
        self.blocks_left = self.blocks_left.saturating_sub(blocks.len());
        (self.blocks_left > 0).then_some(())?;
        blocks.sort_by_key(|&block| self.ranks[block]);
        let start = Paths { cycles: Cycles { least: 0, most: 0 }, previous: None };
        let (mut entering, mut whole) = (HashMap::from_iter([(header, start)]), None);
        for block in blocks {
            let Some(&Paths { cycles, .. }) = entering.get(&block) else { continue };
            let own: u64 = self.instructions(block).map(|(_, instruction)| stall(&instruction)).sum();
            let leaving =
                Paths { cycles: Cycles { least: cycles.least + own, most: cycles.most + own }, previous: Some(block) };
            for &next in &graph.blocks[block].successors {
                if next == header {
                    whole = Some(leaving.or(whole));
                } else if self.ranks[next] > self.ranks[block] {
                    entering.insert(next, leaving.or(entering.get(&next).copied()));
                }
            }
        }
        let path = std::iter::successors(whole?.previous, |block| entering[block].previous);
        Some((whole?.cycles, path.collect()))
    }

    /// None for a block that only waits.
    fn instructions(&self, block: usize) -> impl Iterator<Item = (usize, Instruction)> + use<'a> {
        let FunctionListing { nest, graph, code, .. } = self.listing;
        let is_wait = nest.innermost[block].is_some_and(|index| nest.loops[index].is_wait);
        code.decoded(if is_wait { 0..0 } else { graph.blocks[block].instructions.clone() })
    }

    fn bound(&mut self, path: &[usize]) -> Option<Bound> {
        let (pipes, mut busy, mut issued) = (Pipes::of(self.conditions.sm)?, BTreeMap::new(), 0);
        for (position, instruction) in Vec::from_iter(path.iter().flat_map(|&block| self.instructions(block))) {
            issued += stall(&instruction).min(1);
            if let Some((pipe, cycles)) = self.cost(pipes, position, &instruction)? {
                *busy.entry(pipe).or_insert(0) += u64::from(cycles);
            }
        }
        let busiest = busy.into_iter().max_by_key(|pipe| pipe.1).filter(|pipe| pipe.1 >= issued);
        let (pipe, cycles) = busiest.unwrap_or(("issue", issued));
        Some(Bound { pipe, cycles })
    }

    /// The outer `None` is for a cost that may matter and is unknown.
    fn cost(
        &mut self,
        pipes: &Pipes,
        position: usize,
        instruction: &Instruction,
    ) -> Option<Option<(&'static str, u32)>> {
        let (operation, class) = (instruction.operation(), instruction.class());
        let has = |names: &[&str]| instruction.modifiers().any(|modifier| names.contains(&modifier));
        if instruction.guard().is_some_and(|guard| guard.negated && guard.predicate.is_constant) {
            return Some(None);
        }
        let (pipe, threads) = match instruction.set().pipe(operation) {
            _ if class == Class::TensorCore && instruction.mnemonic().ends_with("MMA") => {
                return Some(Some(("tensor-core", self.product(pipes, position, instruction)?)));
            }
            Some(Pipe::LoadStore) => {
                let matrices =
                    [("2", 2), ("4", 4)].into_iter().find(|count| has(&[count.0])).map_or(1, |count| count.1);
                let least = if matches!(operation, Operation::LDSM | Operation::STSM) { matrices } else { 1 };
                // All schedulers share one pass a cycle.
                return Some(Some((
                    "load-store",
                    pipes.schedulers * (self.conditions.passes)(position).unwrap_or(least),
                )));
            }
            Some(Pipe::Core) => ("core", pipes.fp32),
            Some(Pipe::Alu) => ("alu", pipes.integer?),
            Some(Pipe::Fma) if instruction.mnemonic().ends_with('2') && class == Class::Fp32 => ("fma", pipes.fp32 / 2),
            Some(Pipe::Fma) => ("fma", pipes.fp32),
            Some(Pipe::Fp16) => ("fp16", pipes.fp16?),
            _ if class == Class::Fp64 => ("fp64", pipes.fp64?),
            None if class == Class::Conversion && has(&["F64", "S64", "U64"]) => {
                ("fp64", pipes.fp64?.min(WIDE_CONVERSIONS))
            }
            Some(Pipe::SpecialFunction) => ("special-function", pipes.special?),
            None if class == Class::Conversion
                || matches!(operation, Operation::POPC | Operation::FLO | Operation::BREV) =>
            {
                ("special-function", pipes.special?)
            }
            _ => return Some(None),
        };
        Some(Some((pipe, pipes.cycles(threads))))
    }

    fn product(&mut self, pipes: &Pipes, position: usize, instruction: &Instruction) -> Option<u32> {
        let has = |name| instruction.modifiers().any(|modifier| modifier == name);
        // How many of the multiprocessor's tensor cores work on it, and on how many of its rows.
        let (product, cores, rows) = match Product::of(instruction) {
            // Only tcgen05 has a documented speed there, and doubles have their own.
            Some(product) if matches!(self.conditions.sm, 100..120) || product.bits == 64 => return None,
            Some(product @ Product { shape: [rows, ..], .. }) => {
                (product, if instruction.mnemonic().ends_with("GMMA") { pipes.schedulers } else { 1 }, rows)
            }
            None => {
                let product =
                    Product::of_descriptor(instruction, self.values.instruction_descriptor(position, instruction)?)?;
                let rows = product.shape[0] >> u32::from(has("2CTA"));
                (product, pipes.schedulers, rows)
            }
        };
        let halves = (rows * product.shape[1] * product.shape[2] * product.bits / 16) >> u32::from(product.is_sparse);
        Some(halves.div_ceil(pipes.tensor? / pipes.schedulers * cores))
    }
}

impl Paths {
    fn or(self, other: Option<Self>) -> Self {
        let Some(other) = other else { return self };
        let longer = if other.cycles.most > self.cycles.most { other } else { self };
        Self { cycles: Cycles { least: self.cycles.least.min(other.cycles.least), ..longer.cycles }, ..longer }
    }
}

/// Before Volta, the first of a pair has none.
fn stall(instruction: &Instruction) -> u64 {
    u64::from(instruction.schedule().stall).max((instruction.size() == 16).into())
}
