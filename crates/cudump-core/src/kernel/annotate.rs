//! Makes a function's listing: finds its labels, loops and spills, and adds the notes.

use cudump_analysis::{Code, Graph, JumpKind, LocalAccesses, Loops, Nest, may_be_local, unpadded_length};

use super::listing::{FunctionListing, ListedLine};
use super::measured::Measured;
use super::notes::Notes;
use super::unit::{Function, Unit};
use crate::names;

impl<'a> FunctionListing<'a> {
    pub fn new(unit: &Unit<'a>, function: &Function) -> Self {
        let (catalog, section) = (unit.catalog, function.section);
        let code = Code::of_section(unit.set, catalog, section);
        let count = unpadded_length(unit.set, code.slots.iter());
        // A return names the start of the section, as the base of its address.
        let is_named =
            |&&(position, _): &&(usize, i64)| code.jump_at(position).is_none_or(|jump| jump.kind != JumpKind::Return);
        let named = code.references.iter().filter(is_named);
        let named: Vec<_> =
            named.filter_map(|&(position, address)| Some((position, code.at(address as u64)?))).collect();
        let graph = Graph::new(&code, named.iter().map(|reference| reference.1));

        let mut lines: Vec<_> = (0..count).map(|position| ListedLine::new(&code, position)).collect();
        let loops = Loops::new(&code, &graph);
        for (index, block) in graph.blocks.iter().enumerate().filter(|(_, block)| block.instructions.start < count) {
            let lines = &mut lines[block.instructions.start..block.instructions.end.min(count)];
            lines[0].starts_loop = loops.is_header[index];
            lines.iter_mut().for_each(|line| line.depth = loops.depths[index]);
        }
        for jump in code.jumps.iter().filter(|jump| jump.position < count) {
            lines[jump.position].places = jump.targets.iter().copied().filter(|&target| target < count).collect();
            lines[jump.position].is_branch = jump.kind == JumpKind::Branch;
        }
        let named: Vec<_> = named.into_iter().filter(|&(position, target)| position.max(target) < count).collect();
        for &(position, target) in &named {
            if lines[position].places.is_empty() {
                lines[position].places.push(target);
            }
        }
        let nest = Nest::new(&code, &graph, &loops);
        let mut listing = Self { code, graph, nest, lines, measurement: Measured::new(unit, function) };
        listing.label(unit);
        for (position, target) in named {
            let label = listing.lines[target].label.clone().unwrap_or_default();
            listing.lines[position].name_target(&label, "");
        }

        let has_tags = !catalog.sections[section].spills.is_empty();
        let local = (0..count)
            .filter(|&position| listing.lines[position].class.is_some_and(|class| may_be_local(class, has_tags)));
        let local =
            local.filter_map(|position| Some((listing.lines[position].address, listing.code.instruction(position)?)));
        let local = LocalAccesses::new(catalog, section, local, || {
            listing.code.decoded(0..count).map(|(_, instruction)| instruction)
        });
        for access in local.all.iter().filter(|access| access.is_spill) {
            let position = listing.lines.partition_point(|line| line.address < access.address);
            listing.lines[position].spill = Some(*access);
        }
        Notes::new(unit, function, local.is_estimate).add_to(&mut listing);
        listing
    }

    fn label(&mut self, unit: &Unit<'_>) {
        let mut is_place = vec![false; self.lines.len()];
        self.lines.iter().flat_map(|line| &line.places).for_each(|&place| is_place[place] = true);
        for &(position, symbol) in self.code.functions.iter().filter(|function| function.0 > 0) {
            if let Some((line, symbol)) = self.lines.get_mut(position).zip(symbol) {
                // Such as `$kernel$helper`.
                let name = String::from_utf8_lossy(unit.catalog.symbols[symbol].name());
                line.label = Some(names::demangle_briefly(name.rsplit('$').next().unwrap_or_default()).into());
                line.starts_subroutine = true;
            }
        }
        let places = self.lines.iter_mut().zip(is_place).filter(|(line, is_place)| *is_place && line.label.is_none());
        places.zip(1..).for_each(|((line, _), number)| line.label = Some(format!(".L{number}")));
    }
}
