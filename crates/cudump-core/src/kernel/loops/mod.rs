//! What each loop of a function costs, and the roles of a warp-specialised kernel.

mod answer;
mod cycles;
mod roles;
mod table;

use std::collections::BTreeMap;

pub use answer::{Bound, Cycles, LoopSummary, Role};
use cudump_sass::Class;
pub use table::{folded, is_number, loop_rows, role_rows};

pub use self::cycles::Conditions;
use self::cycles::Turns;
use super::listing::FunctionListing;
use super::reading::{Values, is_within_sine};
use super::tally::class_name;
use super::unit::{Function, Unit};

/// How many turns a loop is taken to make, where loops are weighed against each other.
pub const USUAL_TURNS: f64 = 8.0;

pub struct Structure {
    /// As in the listing's nest.
    pub loops: Vec<LoopSummary>,
    pub roles: Vec<Role>,
}

impl Structure {
    /// For the GPU of its own target, and without conflicts.
    pub fn new(unit: &Unit<'_>, function: &Function, listing: &FunctionListing<'_>) -> Self {
        Self::under(
            unit,
            function,
            listing,
            &Conditions { sm: unit.set.sm(), passes: &|_| None, is_passed_by: &|_| false },
        )
    }

    pub fn under(
        unit: &Unit<'_>,
        function: &Function,
        listing: &FunctionListing<'_>,
        conditions: &Conditions<'_>,
    ) -> Self {
        let FunctionListing { nest, graph, lines, .. } = listing;
        let (roles, role_of_block) = roles::find(listing);
        let mut turns = Turns::new(listing, Values::new(unit, function, listing), conditions);
        let (mut loops, mut weights) = (Vec::<LoopSummary>::new(), Vec::new());
        for (index, subject) in nest.loops.iter().enumerate() {
            let own = || subject.own_blocks.iter().flat_map(|&block| listing.lines_of(block));
            let mut mix = BTreeMap::new();
            own().for_each(|line| *mix.entry(line.class.map_or("unknown", class_name)).or_default() += 1);
            let (start, parent) =
                (graph.blocks[subject.header].instructions.start, subject.parent.map(|parent| &loops[parent]));
            // The branch back has the line of the `for`.
            let latches =
                subject.own_blocks.iter().filter(|&&block| graph.blocks[block].successors.contains(&subject.header));
            let last = latches.filter_map(|&block| listing.lines_of(block).last()).next_back().or(lines.get(start));
            let (cycles, bound) = if subject.is_wait { (None, None) } else { turns.of(index) };
            let depth = parent.map_or(1, |parent| parent.depth + 1);
            let products =
                own().filter(|line| line.class == Some(Class::TensorCore) && line.operation.contains("MMA")).count();
            weights.push((
                products > 0,
                USUAL_TURNS.powi(depth.min(64) as i32) * if products > 0 { products } else { own().count() } as f64,
            ));
            loops.push(LoopSummary {
                name: listing.loop_name(index),
                address: listing.code.slots.at(start).address,
                parent: parent.map(|parent| parent.name.clone()),
                depth,
                source: last
                    .map(|line| unit.source_places(function.section, line.address).collect())
                    .unwrap_or_default(),
                only_waits: subject.is_wait,
                main: false,
                role: role_of_block.get(subject.header).copied().flatten(),
                instructions: own().count(),
                mix,
                spilled_bytes: own().filter_map(|line| line.spill).map(|spill| u64::from(spill.bytes)).sum(),
                waits: 0,
                cycles,
                bound,
                measured: listing.measured().map(|measured| {
                    let inner = nest.loops[index..subject.end].iter().flat_map(|inner| &inner.own_blocks);
                    measured.sum(inner.flat_map(|&block| listing.lines_of(block)).map(|line| line.address))
                }),
                turns: listing
                    .measured()
                    .and_then(|measured| measured.executions(listing.code.slots.at(start).address)),
            });
        }
        for (index, parent) in nest.loops.iter().enumerate().rev().filter_map(|(index, one)| Some((index, one.parent?)))
        {
            let (outer, inner) = loops.split_at_mut(index);
            outer[parent].include(&inner[0]);
        }
        // A subroutine's loop is mostly on a slow path, as that of a sine is.
        let body_end = listing.code.functions.get(1).map_or(u64::MAX, |next| listing.code.slots.at(next.0).address);
        let weight = |&index: &usize| {
            let blocks = nest.loops[index].own_blocks.iter().map(|&block| &graph.blocks[block].instructions);
            let mut exits =
                blocks.filter_map(|block| listing.code.jump_at(block.end - 1)).filter(|jump| jump.is_conditional);
            let runs = exits.any(|jump| !(conditions.is_passed_by)(listing.code.slots.at(jump.position).address));
            let is_slow_path = is_within_sine(&listing.code, graph.blocks[nest.loops[index].header].instructions.start);
            let own = nest.loops[index].own_blocks.iter().flat_map(|&block| listing.lines_of(block));
            let samples =
                listing.measured().and_then(|measured| measured.sum(own.map(|line| line.address)).blame_percent);
            (samples, runs && !is_slow_path && loops[index].address < body_end, weights[index])
        };
        let working = (0..loops.len()).rev().filter(|&index| !loops[index].only_waits);
        if let Some(main) = working.max_by(|a, b| weight(a).partial_cmp(&weight(b)).expect("no weight is NaN")) {
            loops[main].main = true;
        }
        Self { loops, roles }
    }

    /// By its name, with or without the dot, or as `main`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.loops
            .iter()
            .position(|one| one.name.eq_ignore_ascii_case(name.trim_start_matches('.')) || (name == "main" && one.main))
    }
}

impl LoopSummary {
    fn include(&mut self, inner: &Self) {
        if inner.only_waits {
            self.waits += 1;
            return;
        }
        self.instructions += inner.instructions;
        self.spilled_bytes += inner.spilled_bytes;
        self.waits += inner.waits;
        inner.mix.iter().for_each(|(class, count)| *self.mix.entry(class).or_default() += count);
    }
}
