//! What a profile measured of a function, by instruction. Each wait is charged to the instruction that caused it.

use std::collections::BTreeMap;

use cudump_analysis::{Code, Graph, JumpKind, Waits, unpadded_length};
use cudump_binary::Fault;
use cudump_profile::{Counts, Stall, Stalls};
use cudump_sass::{Class, Instruction};

use crate::kernel::unit::{Function, Unit};
use crate::shares::shares;

pub struct Measured {
    /// By address. Those that have neither counts nor a charge are left out.
    pub instructions: BTreeMap<u64, MeasuredInstruction>,
    pub total: Counts,
}

pub struct MeasuredInstruction {
    pub instruction: Instruction,
    /// As recorded, so a wait shows at the instruction that waited.
    pub counts: Counts,
    /// The samples that it is to blame for: its own but for its waits, and the waits of others for it.
    pub blame: Stalls,
    /// The addresses of those to which its waits were charged.
    pub waits_for: Vec<u64>,
}

impl Measured {
    /// `None` unless its cubin is in a profile that has counts for it. Counts that lie on no instruction are a fault.
    pub fn new(unit: &Unit<'_>, function: &Function) -> Option<Result<Self, Fault>> {
        let (catalog, recorded) = (unit.catalog, unit.site.recorded_module()?);
        // The compiler puts subroutines into their caller's section, each with a symbol of its own.
        let symbols = catalog.functions_in(function.section).into_iter().map(|index| &catalog.symbols[index]);
        let mut starts: BTreeMap<_, _> =
            symbols.map(|symbol| (String::from_utf8_lossy(symbol.name()), symbol.value)).collect();
        // Old reports hold the cubin as it was loaded, where the kernel's symbol is an address on the GPU.
        starts.insert(function.name.mangled.as_str().into(), 0);
        let counts = starts.iter().filter_map(|(name, start)| Some((recorded.functions.get(&**name)?, start)));
        let counts = counts.flat_map(|(function, start)| {
            function.instructions.iter().map(|(offset, counts)| (start.saturating_add(*offset), counts))
        });
        let mut counts = counts.peekable();
        counts.peek()?;

        let code = Code::of_section(unit.set, catalog, function.section);
        let mut measured = Self { instructions: BTreeMap::new(), total: Counts::default() };
        // A warp that has exited is sampled at the word after its EXIT, which may be padding that no listing shows.
        let last = unpadded_length(unit.set, code.slots.iter()).saturating_sub(1);
        for (address, counts) in counts {
            match code.at(address).and_then(|position| measured.entry(&code, position.min(last))) {
                Some(instruction) => instruction.counts.add(counts),
                None if counts.samples == 0 && counts.executions.unwrap_or(0) == 0 => {}
                None => {
                    let cause =
                        format_args!("the profile has counts at {address:#x}, where there is no known instruction");
                    return Some(Err(Fault::damaged(cause)));
                }
            }
            measured.total.add(counts);
        }
        measured.charge_waits(&code);
        Some(Ok(measured))
    }

    fn entry(&mut self, code: &Code<'_>, position: usize) -> Option<&mut MeasuredInstruction> {
        let instruction = code.instruction(position)?;
        let (counts, blame, waits_for) = Default::default();
        let new = MeasuredInstruction { instruction, counts, blame, waits_for };
        Some(self.instructions.entry(code.slots.at(position).address).or_insert(new))
    }

    fn charge_waits(&mut self, code: &Code<'_>) {
        let graph = Graph::new(code, []);
        let mut waits = Waits::new(code, &graph);
        let sampled = self.instructions.iter().filter(|(_, measured)| measured.counts.stalls.iter().next().is_some());
        let sampled: Vec<_> = sampled.map(|(&address, measured)| (address, measured.counts.stalls.clone())).collect();
        for (address, stalls) in sampled {
            let Some(position) = code.at(address) else { continue };
            let is_wait = |stall: &Stall| stall.is_long_scoreboard() || stall.is_short_scoreboard();
            let producers =
                if stalls.sum(is_wait) > 0 { Vec::from_iter(waits.producers(position)) } else { Vec::new() };
            for (stall, samples) in stalls.iter() {
                let mut culprits = match stall.name() {
                    "drain" => last_stores(code, &graph, position),
                    _ if is_wait(stall) => self.culprits(code, &producers, stall),
                    _ => Vec::new(),
                };
                if culprits.is_empty() {
                    culprits.push(position);
                }
                for (share, culprit) in shares(samples, self.weights(code, &culprits)).zip(culprits) {
                    self.entry(code, culprit).into_iter().for_each(|culprit| culprit.blame.add(stall, share));
                    let waiting = self.entry(code, position).filter(|_| culprit != position && share > 0);
                    waiting.into_iter().for_each(|waiting| waiting.waits_for.push(code.slots.at(culprit).address));
                }
            }
        }
    }

    /// The reason tells the kind of unit that was waited for, and an instruction that never ran holds nothing.
    fn culprits(&self, code: &Code<'_>, producers: &[usize], stall: &Stall) -> Vec<usize> {
        let has_run =
            |&position: &usize| self.counts_at(code, position).is_none_or(|counts| counts.executions != Some(0));
        let is_of_the_kind = |&position: &usize| {
            use Class::{AsyncCopy, Cache, GenericMemory, GlobalMemory, LocalMemory, Surface, Texture};
            match code.instruction(position).map(|instruction| instruction.class()) {
                Some(GenericMemory) => true,
                Some(GlobalMemory | LocalMemory | AsyncCopy | Cache | Texture | Surface) => stall.is_long_scoreboard(),
                _ => stall.is_short_scoreboard(),
            }
        };
        let ran = || producers.iter().copied().filter(has_run);
        let of_the_kind: Vec<_> = ran().filter(is_of_the_kind).collect();
        if of_the_kind.is_empty() { ran().collect() } else { of_the_kind }
    }

    /// A sample does not say which of several loads was the late one, so they share it by their traffic.
    fn weights(&self, code: &Code<'_>, culprits: &[usize]) -> Vec<u64> {
        let measures: [fn(&Counts) -> Option<u64>; 3] = [
            |counts| Some(counts.sectors?.actual),
            |counts| Some(counts.wavefronts?.actual),
            |counts| counts.executions,
        ];
        let by = |measure: fn(&Counts) -> Option<u64>| {
            culprits.iter().map(|&at| measure(self.counts_at(code, at)?)).collect()
        };
        measures.into_iter().find_map(by).unwrap_or_else(|| vec![1; culprits.len()])
    }

    fn counts_at(&self, code: &Code<'_>, position: usize) -> Option<&Counts> {
        Some(&self.instructions.get(&code.slots.at(position).address)?.counts)
    }
}

/// A warp drains its stores after an EXIT, at or before `position`. These are the stores of that block, or else the EXIT.
fn last_stores(code: &Code<'_>, graph: &Graph, position: usize) -> Vec<usize> {
    let is_exit = |&position: &usize| code.jump_at(position).is_some_and(|jump| jump.kind == JumpKind::Exit);
    let Some(exit) = position.checked_sub(1).into_iter().chain([position]).find(is_exit) else { return Vec::new() };
    let is_store = |instruction: &Instruction| matches!(instruction.mnemonic(), "STG" | "ST" | "STL" | "RED" | "REDG");
    let before = code.decoded(graph.block_of(exit).instructions.start..exit);
    let stores: Vec<_> =
        before.filter(|(_, instruction)| is_store(instruction)).map(|(position, _)| position).collect();
    if stores.is_empty() { vec![exit] } else { stores }
}
