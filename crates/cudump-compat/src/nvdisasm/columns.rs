//! Where notes, words and life ranges start in the lines of a listing.

use cudump_core::ordered;

use super::request::Layout;
use super::routine::{Part, Routine};
use crate::listing::margin::{TEXT_COLUMN, address_digits};

/// Each follows the longest instruction of the whole listing. An instruction's guard counts, though it stands in the margin.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    pub note: usize,
    /// Where the longest instruction ends, with its note.
    pub end: usize,
    /// Where the longest line would end in a raw listing.
    pub raw_end: usize,
    pub has_words: bool,
}

impl Columns {
    pub fn new(routines: &[Routine<'_>], layout: Layout) -> Self {
        let notes = routines.iter().flat_map(|routine| {
            let noted = routine.specials.iter().filter(|special| !special.note.is_empty());
            noted.map(move |special| note_width(routine, special.position, &special.note))
        });
        let longest_note = notes.max();
        if layout.is_raw || !(layout.hex || layout.life_ranges.is_some() || longest_note.is_some()) {
            return Self::default();
        }
        let widest = |routine: &Routine<'_>| {
            let mut speller = routine.speller(0);
            let widths = routine.shown(0..routine.code.slots.len()).map(|position| {
                let spelled = speller.spell(position);
                let width = address_digits(routine.code.slots.at(position).address) + spelled.text.len();
                let ending = match spelled.note {
                    [] => pair_end_width(routine, position),
                    note => RAW_GAP_BEFORE_NOTE + note_width(routine, position, note),
                };
                (width, width + ending)
            });
            widths.fold((0, 0), longer)
        };
        let widths = ordered::collect(routines, |routine| routine.code.bytes.len() as u64, widest);
        let (width, raw_width) = widths.into_iter().fold((0, 0), longer);
        let note = TEXT_COLUMN + width;
        Self { note, end: note + longest_note.unwrap_or(0), raw_end: TEXT_COLUMN + raw_width, has_words: layout.hex }
    }

    /// Where the lines are taken to end, if the longest directive is so long. NVIDIA's tool adds to the longest raw line
    /// what aligning adds to the instructions or takes from them, and counts a word twice.
    pub fn margin(&self, longest_directive: usize) -> usize {
        let words = if self.has_words { 2 * WORD_WIDTH } else { 0 };
        (self.raw_end + words).max(longest_directive) + self.end - self.raw_end
    }
}

pub fn longer(a: (usize, usize), b: (usize, usize)) -> (usize, usize) {
    (a.0.max(b.0), a.1.max(b.1))
}

/// How much a note adds to its line.
pub fn note_width(routine: &Routine<'_>, position: usize, note: &[u8]) -> usize {
    "(**)".len() + note.len() + pair_end_width(routine, position)
}

/// How much longer a line is for closing a pair.
pub fn pair_end_width(routine: &Routine<'_>, position: usize) -> usize {
    if routine.part(position) == Part::Second { PAIR_END.len() - 1 } else { 0 }
}

pub const BRACE_OVERHANG: usize = 10;
/// What closes a pair, in place of the semicolon.
pub const PAIR_END: &[u8] = b"        }";
pub const RAW_GAP_BEFORE_NOTE: usize = 9;
pub const GAP_BEFORE_WORD: usize = 2;
pub const WORD_WIDTH: usize = "/* 0x0000000000000000 */".len();
