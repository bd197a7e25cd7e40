//! Puts one function's code in its section, and makes its symbols, relocations and jump tables follow.

use cudump_analysis::is_conditional;
use cudump_binary::{DraftSection, Fault, Relocation, SectionKind};
use cudump_sass::{Diagnostic, Flow};
use foldhash::HashMap;

use super::editor::Editor;
use super::mbarriers;
use crate::encode::Encoded;
use crate::fingerprint::{Original, hash};
use crate::movement::Movement;
use crate::places::Places;
use crate::source::{FunctionText, Pin};

impl Editor<'_> {
    /// Returns how its code has moved, if it has changed.
    pub fn function(
        &mut self,
        text: &FunctionText,
        section: usize,
        original: &Original,
        code: &mut Encoded<'_>,
    ) -> Result<Option<Movement>, Fault> {
        let set = self.study.set;
        let old = original.places(set, self.draft.sections[section].size);
        match code.places.end() == old.end() {
            true => code.places.size = old.size,
            false => code.places.pad(set),
        }
        let bytes = code.places.fill(set, &code.words);
        let has_changed = hash(&bytes) != original.hash;
        self.draft.sections[section].data = Some(bytes);

        let mut movement = Movement::new(old, code.places.clone(), &original.fingerprints, &code.fingerprints);
        movement.labelled = self.labelled_symbols(section, code, &movement.old);
        self.mistakes.extend(text.pins.iter().filter_map(|pin| broken(pin, text, &movement)));
        // What the compiler wrote is not doubted.
        let is_new = |position: usize| {
            movement.sources[position].is_none_or(|source| original.fingerprints[source] != code.fingerprints[position])
        };
        if has_changed {
            mbarriers::follow_addresses(set, &mut code.marks, &code.words, &code.places, is_new);
        }
        self.marks(section, code, &movement, has_changed);
        self.relocations(section, code, &movement)?;
        self.tables(section, code);
        self.symbols(section, &movement);
        self.resources(text, section, code, has_changed)?;
        if has_changed {
            self.mistakes.extend(self.open_end(text, code, &movement));
            let is_on_new_line = |diagnostic: &&Diagnostic| {
                is_new(text.lines.partition_point(|line| line.span.end < diagnostic.span.start))
            };
            self.warnings.extend(code.warnings.iter().filter(is_on_new_line).cloned());
            self.traps.extend(code.traps.iter().filter(is_on_new_line).cloned());
        }
        Ok(has_changed.then_some(movement))
    }

    /// Whatever follows a function's code would run as instructions.
    fn open_end(&self, text: &FunctionText, code: &Encoded<'_>, movement: &Movement) -> Option<Diagnostic> {
        let Some(line) = text.lines.last() else {
            return Some(Diagnostic::new(text.span.clone(), "this function has no instruction"));
        };
        let last = text.lines.len() - 1;
        let was_last = movement.sources[last].is_some_and(|source| source + 1 == movement.old.addresses.len());
        let last_label = text.labels.iter().map(|label| label.1).filter(|&position| position <= last).max();
        let ends = (last_label.unwrap_or(0)..=last).rev().any(|position| {
            self.study.set.decode(code.words[position], code.places.addresses[position]).map_or(true, |instruction| {
                !is_conditional(&instruction) && !matches!(instruction.flow(), Flow::Next | Flow::Prepare | Flow::Call)
            })
        });
        (!ends && !was_last).then(|| {
            Diagnostic::new(line.span.clone(), "the code would run on past this; expected an EXIT or RET after it")
        })
    }

    fn relocations(&mut self, section: usize, code: &Encoded<'_>, movement: &Movement) -> Result<(), Fault> {
        let (cubin, satellites) = (self.study.catalog.cubin, &self.study.satellites[section]);
        for &table in &satellites.resolved_relocations {
            let follow = |old: &Relocation| {
                Some(Relocation::new(movement.instruction(old.offset)?, old.kind, old.symbol, old.addend))
            };
            self.draft.set_relocations(table, &Vec::from_iter(cubin.relocations(table)?.iter().filter_map(follow)));
        }
        // The compiler lists them from the last to the first.
        let sorted = |mut all: Vec<Relocation>| {
            all.sort_by_key(|one| std::cmp::Reverse((one.offset, one.kind.0, one.symbol, one.addend)));
            all
        };
        let (placed, unplaced): (Vec<_>, Vec<_>) = self.study.catalog.sections[section]
            .relocations
            .iter()
            .partition(|relocation| movement.old.instruction_at(relocation.offset).is_some());
        if sorted(placed) == sorted(code.relocations.clone()) {
            return Ok(());
        }
        self.calls(section, code);
        let all = sorted([&code.relocations[..], &unplaced].concat());
        satellites.relocations.iter().for_each(|&table| self.draft.set_relocations(table, []));
        for (kind, prefix, fields) in [(SectionKind::REL, ".rel.text.", 2), (SectionKind::RELA, ".rela.text.", 3)] {
            let own: Vec<_> = all.iter().filter(|one| one.addend.is_some() == (kind == SectionKind::RELA)).collect();
            let table = satellites.relocations.iter().copied().find(|&table| cubin.sections()[table].kind == kind);
            if table.is_some() || !own.is_empty() {
                let (link, alignment) = (self.draft.symbol_table().unwrap_or(0) as u32, self.draft.word_size() as u64);
                let new = DraftSection {
                    kind: kind.0,
                    link,
                    alignment,
                    entry_size: fields * alignment,
                    data: Some(Vec::new()),
                    ..Default::default()
                };
                let table = table.unwrap_or_else(|| self.add_satellite(section, prefix, new));
                self.draft.set_relocations(table, own);
            }
        }
        Ok(())
    }

    fn tables(&mut self, section: usize, code: &Encoded<'_>) {
        let own = self.study.catalog.sections[section].own_constants;
        for (offset, entries, span) in &code.tables {
            let bytes: Vec<_> = entries.iter().flat_map(|&entry| (entry as u32).to_le_bytes()).collect();
            let constants = own.and_then(|own| self.draft.sections[own].data.as_mut());
            match constants.and_then(|constants| constants.get_mut(*offset as usize..)?.get_mut(..bytes.len())) {
                Some(place) => place.copy_from_slice(&bytes),
                None => self
                    .mistakes
                    .push(Diagnostic::new(span.clone(), "this table does not fit in the function's own constants")),
            }
        }
    }

    /// A subroutine starts at its label, and ends where the next one starts.
    fn labelled_symbols(&self, section: usize, code: &Encoded<'_>, old: &Places) -> HashMap<u64, u64> {
        let (catalog, new) = (&self.study.catalog, &code.places);
        let symbols = catalog.sections[section].symbols.iter().map(|&index| &catalog.symbols[index]);
        let labelled = symbols.filter_map(|symbol| {
            let position = *code.labels.get(str::from_utf8(symbol.name()).ok()?)?;
            let follows_control_word = old.label_at(symbol.value).is_some_and(|at| old.starts[at] != symbol.value);
            let value = new.addresses.get(position).filter(|_| follows_control_word).unwrap_or(&new.starts[position]);
            (symbol.value != 0).then_some((symbol.value, *value))
        });
        labelled.collect()
    }

    fn symbols(&mut self, section: usize, movement: &Movement) {
        let (catalog, old, new) = (&self.study.catalog, &movement.old, &movement.new);
        for &index in &catalog.sections[section].symbols {
            let symbol = &catalog.symbols[index];
            let value = movement.boundary(symbol.value);
            let is_whole =
                symbol.kind == cudump_binary::SymbolKind::FUNCTION && symbol.value == 0 && symbol.size == old.size;
            let size = match symbol.size {
                _ if is_whole => new.size,
                0 => 0,
                size => symbol.value.checked_add(size).map_or(size, |end| movement.boundary(end).saturating_sub(value)),
            };
            if (value, size) != (symbol.value, symbol.size) {
                self.draft.move_symbol(index, value, size);
            }
        }
    }
}

fn broken(pin: &Pin, text: &FunctionText, movement: &Movement) -> Option<Diagnostic> {
    let new = &movement.new;
    let reason = if pin.reason.is_empty() { String::new() } else { format!(": {}", pin.reason) };
    let Some(address) = pin.address else {
        let span = text.lines[movement.first_moved()?].span.clone();
        return Some(Diagnostic::new(
            span,
            format!("this instruction has moved, but `.pin all` lets no code of its function move{reason}"),
        ));
    };
    let now = new.starts[pin.position];
    let stays = now == address || new.addresses.get(pin.position) == Some(&address);
    (!stays).then(|| {
        Diagnostic::new(
            pin.span.clone(),
            format!("the code after this must stay at {address:#x}, but would be at {now:#x}{reason}"),
        )
    })
}
