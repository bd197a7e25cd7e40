//! A section of code as nvdisasm shows it: in pairs on Maxwell, and with names in place of some numbers.

use std::ops::Range;

use cudump_analysis::{Catalog, Code};
use cudump_binary::{Cubin, Relocation, SymbolKind, Target};
use cudump_core::renaming::Renaming;
use cudump_core::wording::describe_unknown;
use cudump_sass::{Slot, TEXT_CAPACITY};

use super::labels::Labels;
use crate::listing::SpelledPart;
use crate::listing::margin::overhang;

/// So many lines are written while a text comes from memory.
const LOOK_AHEAD: usize = 16;
const UNKNOWN_TEXT: &[u8] = b"UNKNOWN;";

pub struct Routine<'a> {
    pub section: usize,
    pub code: Code<'a>,
    /// For each instruction; empty where there are no pairs.
    parts: Vec<Part>,
    /// For each instruction; empty where all are shown.
    is_hidden: Vec<bool>,
    /// The decoder's texts, each part with its first position; empty where they are spelled one by one.
    texts: Vec<(usize, SpelledPart<'a>)>,
    /// The instructions whose text is not the decoder's, in order.
    pub specials: Vec<Special>,
}

/// Two instructions that issue together are one to NVIDIA's tool: they share labels, nodes and life ranges.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Alone,
    First,
    Second,
}

pub struct Special {
    pub position: usize,
    pub text: Vec<u8>,
    pub overhang: usize,
    /// It is kept only for JSON, which is made of tokens.
    pub renaming: Option<Box<Renaming>>,
    /// Such as `"SpillRefill"`, with the quotes.
    pub note: Vec<u8>,
}

/// The text of one instruction.
pub struct Spelled<'a> {
    /// With the guard and the closing semicolon.
    pub text: &'a [u8],
    /// How far it starts before its column.
    pub overhang: usize,
    pub note: &'a [u8],
}

/// Spells instructions in ascending order.
pub struct Speller<'a> {
    code: &'a Code<'a>,
    specials: &'a [Special],
    texts: &'a [(usize, SpelledPart<'a>)],
    scratch: [u8; TEXT_CAPACITY],
}

/// Kepler issues pairs too, but NVIDIA does not mark them.
pub fn has_pairs(target: Target) -> bool {
    (50..70).contains(&target.number)
}

/// Among routines that are in the order of their sections.
pub fn find<'r, 'a>(routines: &'r [Routine<'a>], section: usize) -> Option<&'r Routine<'a>> {
    routines.binary_search_by_key(&section, |routine| routine.section).ok().map(|index| &routines[index])
}

impl<'a> Routine<'a> {
    pub fn new(section: usize, code: Code<'a>, marks_pairs: bool) -> Self {
        let mut last = Part::Alone;
        let part = |position: usize| {
            let is_paired = || code.instruction(position).is_some_and(|instruction| instruction.schedule().paired);
            last = match last {
                Part::First => Part::Second,
                _ if position + 1 < code.slots.len() && is_paired() => Part::First,
                _ => Part::Alone,
            };
            last
        };
        let parts = if marks_pairs { (0..code.slots.len()).map(part).collect() } else { Vec::new() };
        Self { section, code, parts, is_hidden: Vec::new(), texts: Vec::new(), specials: Vec::new() }
    }

    pub fn with_texts(self, parts: Vec<SpelledPart<'a>>) -> Self {
        let mut end = 0;
        let placed = parts.into_iter().map(|part| {
            end += part.records.len();
            (end - part.records.len(), part)
        });
        Self { texts: placed.collect(), ..self }
    }

    #[inline]
    pub fn part(&self, position: usize) -> Part {
        self.parts.get(position).copied().unwrap_or(Part::Alone)
    }

    /// The instruction itself, or the first of its pair.
    pub fn leader(&self, position: usize) -> usize {
        position - usize::from(self.part(position) == Part::Second)
    }

    /// The instruction itself, or the second of its pair.
    pub fn trailer(&self, position: usize) -> usize {
        position + usize::from(self.part(position) == Part::First)
    }

    /// Wherever NVIDIA's tool analyses the flow, it drops what lies between an unconditional jump and the next label.
    pub fn hide_dead_code(&mut self, labels: &Labels<'_>) {
        let code = &self.code;
        self.is_hidden = vec![false; code.slots.len()];
        for jump in code.jumps.iter().filter(|jump| !jump.continues()) {
            let first = self.trailer(jump.position) + 1;
            let next_label = labels.starting_at(self.section, code.slots.at(first - 1).address + 1).first();
            let end = next_label.map_or(code.slots.len(), |&(address, _)| code.slots.count_before(address));
            if self.is_hidden.get(first) == Some(&false) {
                self.is_hidden[first..end].fill(true);
            }
        }
    }

    pub fn hides_some(&self) -> bool {
        !self.is_hidden.is_empty()
    }

    /// Those of these instructions that are listed.
    #[inline]
    pub fn shown(&self, positions: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        positions.filter(|&position| self.is_hidden.get(position) != Some(&true))
    }

    pub fn speller(&self, first: usize) -> Speller<'_> {
        let specials = &self.specials[self.specials.partition_point(|special| special.position < first)..];
        let texts = &self.texts[self.texts.partition_point(|part| part.0 <= first).saturating_sub(1)..];
        Speller { code: &self.code, specials, texts, scratch: [0; TEXT_CAPACITY] }
    }

    /// The [`faults`](Self::faults), each after the name of the section.
    pub fn faults_in(&self, cubin: &Cubin<'_>) -> Vec<String> {
        let name = String::from_utf8_lossy(cubin.section_name(self.section));
        self.faults().into_iter().map(|fault| format!("{name}: {fault}")).collect()
    }

    /// What the listing lacks.
    pub fn faults(&self) -> Vec<String> {
        let Code { slots, unknown, leftover, .. } = &self.code;
        let unknown = unknown.first().map(|&first| {
            let Slot { word, size, address, .. } = slots.at(first);
            describe_unknown(word & u128::MAX >> (128 - 8 * size), size.into(), address, unknown.len())
        });
        unknown.into_iter().chain(describe_leftover(*leftover)).collect()
    }
}

pub fn describe_leftover(bytes: usize) -> Option<String> {
    (bytes != 0).then(|| format!("the last word has only {bytes} of its bytes; the file looks truncated"))
}

impl<'a> Speller<'a> {
    /// Those from here on whose texts are ready and not special, as far as they lie together.
    #[inline]
    pub fn plain_run(&mut self, position: usize) -> SpelledPart<'a> {
        while self.specials.first().is_some_and(|special| special.position < position) {
            self.specials = &self.specials[1..];
        }
        while self.texts.get(1).is_some_and(|next| next.0 <= position) {
            self.texts = &self.texts[1..];
        }
        let Some(&(first, SpelledPart { records, texts })) = self.texts.first() else { return SpelledPart::default() };
        let end = self.specials.first().map_or(records.len(), |special| records.len().min(special.position - first));
        SpelledPart { records: &records[position - first..end], texts }
    }

    /// For a caller that goes through the instructions one by one.
    #[inline(always)]
    pub fn look_ahead(&self, position: usize) {
        if let Some((first, SpelledPart { records, texts })) = self.texts.first() {
            records.get(position - first + LOOK_AHEAD).inspect(|record| record.prefetch(texts));
        }
    }

    #[inline]
    pub fn spell(&mut self, position: usize) -> Spelled<'_> {
        if let SpelledPart { records: [record, ..], texts } = self.plain_run(position) {
            return Spelled { text: record.text(texts), overhang: record.overhang.into(), note: b"" };
        }
        if let Some(special) = self.specials.first().filter(|special| special.position == position) {
            return Spelled { text: &special.text, overhang: special.overhang, note: &special.note };
        }
        let Some(instruction) = self.code.instruction(position) else {
            return Spelled { text: UNKNOWN_TEXT, overhang: 0, note: b"" };
        };
        let operation = instruction.write(&mut self.scratch);
        Spelled { text: &self.scratch[..operation.end], overhang: overhang(&self.scratch, operation.start), note: b"" }
    }
}

impl Spelled<'_> {
    /// Without the semicolon, but with any space before that.
    pub fn open_text(&self) -> &[u8] {
        self.text.strip_suffix(b";").unwrap_or(self.text)
    }
}

/// The code and address that a relocation means, if that is within a function and not its start.
pub fn place_in_code<'r, 'a>(
    catalog: &Catalog<'_>,
    routines: &'r [Routine<'a>],
    relocation: &Relocation,
) -> Option<(&'r Routine<'a>, u64)> {
    let symbol =
        catalog.symbols.get(relocation.symbol as usize).filter(|symbol| symbol.kind == SymbolKind::FUNCTION)?;
    let addend = u64::try_from(relocation.addend?).ok().filter(|&addend| addend > 0)?;
    Some((find(routines, symbol.section()?)?, symbol.value.checked_add(addend)?))
}
