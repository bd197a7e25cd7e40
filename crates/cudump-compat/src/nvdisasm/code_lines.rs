//! The lines of a section of code: labels, comments, instructions, and the columns after them.

use std::ops::Range;

use super::columns::{BRACE_OVERHANG, Columns, GAP_BEFORE_WORD, PAIR_END, RAW_GAP_BEFORE_NOTE};
use super::directives::Style;
use super::document::Document;
use super::labels::Label;
use super::life_ranges::Rows;
use super::line_comments::LineComments;
use super::request::Layout;
use super::routine::{Part, Routine, Spelled};
use crate::listing::margin::{BLANK_MARGIN, TEXT_COLUMN, overhang, write_address};
use crate::text::Text;
use crate::text::little_endian;

pub struct CodeLines<'a> {
    /// Raw words have none.
    pub document: Option<&'a Document<'a>>,
    pub layout: Layout,
    pub columns: Columns,
    pub comments: Option<&'a LineComments>,
}

impl CodeLines<'_> {
    pub fn write(&self, routine: &Routine<'_>, positions: Range<usize>, rows: Option<&Rows<'_>>, out: &mut Vec<u8>) {
        let code = &routine.code;
        let first = positions.start.checked_sub(1).map_or(0, |before| code.slots[before].address + 1);
        let labels = self.document.into_iter().flat_map(|document| document.labels.starting_at(routine.section, first));
        let (mut labels, mut here) = (labels.peekable(), Vec::new());
        let mut comments = self.comments.map(|comments| comments.cursor(routine, positions.start));
        let mut speller = routine.speller(positions.start);
        // The word of a pair's second instruction is held back, to a line of its own after the next labels.
        let unwritten = |position: usize| match position.checked_sub(1) {
            Some(before) if routine.part(before) == Part::Second => code.slots[before].address,
            _ => code.start_of(position),
        };
        rows.inspect(|rows| rows.write_heading(out));

        for position in routine.shown(positions.clone()) {
            let address = code.slots[position].address;
            if labels.peek().is_some_and(|label| label.0 <= address) {
                here.clear();
                here.extend(std::iter::from_fn(|| labels.next_if(|label| label.0 <= address)).map(|label| label.1));
                self.write_labels(&here, position, rows, out);
            }
            if self.layout.hex {
                self.write_words(routine, unwritten(position)..address, out.len(), out);
            }
            if let Some(comments) = &mut comments {
                comments.write(address, out);
            }
            let start = out.len();
            self.write_instruction(address, &speller.spell(position), routine.part(position), out);
            if self.layout.hex && routine.part(position) != Part::Second {
                self.write_words(routine, address..code.end_of(position), start, out);
                out.pop();
            }
            rows.inspect(|rows| rows.finish_instruction(position, start, out));
            out.push(b'\n');
        }

        if positions.end == code.slots.len() {
            self.write_labels(&labels.map(|label| label.1).collect::<Vec<_>>(), positions.end, rows, out);
            if self.layout.hex && routine.shown(positions.end.saturating_sub(1)..positions.end).next().is_some() {
                self.write_words(routine, unwritten(positions.end)..code.start_of(positions.end), out.len(), out);
            }
            rows.inspect(|rows| rows.write_legend(out));
        }
    }

    fn write_labels(&self, labels: &[Label], position: usize, rows: Option<&Rows<'_>>, out: &mut Vec<u8>) {
        let Some(document) = self.document else { return };
        let start = out.len();
        if self.layout.separates_functions && labels.iter().any(|&label| document.labels.is_function(label)) {
            out.extend_from_slice(b"\n\n\n\n");
        }
        labels.iter().for_each(|&label| document.write_definition(label, Style::Spaces, out));
        rows.inspect(|rows| rows.finish_labels(position, start, out));
    }

    #[inline]
    fn write_instruction(&self, address: u64, spelled: &Spelled<'_>, part: Part, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&BLANK_MARGIN);
        let column = start + TEXT_COLUMN + write_address(out.last_chunk_mut().expect("it was just added"), address);
        out.truncate(column - if self.layout.is_raw { 0 } else { overhang(spelled.text, spelled.guard_length) });
        if part == Part::First {
            out[column - BRACE_OVERHANG] = b'{';
        }
        if spelled.note.is_empty() && part != Part::Second {
            return out.extend_from_slice(spelled.text);
        }
        out.extend_from_slice(spelled.open_text());
        if !spelled.note.is_empty() {
            out.pad_to(if self.layout.is_raw { out.len() + RAW_GAP_BEFORE_NOTE } else { start + self.columns.note });
            out.put(&[b"(*", spelled.note, b"*)"]);
        }
        out.extend_from_slice(if part == Part::Second { PAIR_END } else { b";" });
    }

    /// A line for each 8 bytes. The first continues the line that starts at `start`.
    fn write_words(&self, routine: &Routine<'_>, addresses: Range<u64>, mut start: usize, out: &mut Vec<u8>) {
        let code = &routine.code;
        let bytes = &code.bytes[(addresses.start - code.base) as usize..(addresses.end - code.base) as usize];
        for word in bytes.chunks(8) {
            out.pad_to(start + self.columns.end + GAP_BEFORE_WORD);
            out.extend_from_slice(b"/* 0x");
            out.put_hex(little_endian(word), 2 * word.len());
            out.extend_from_slice(b" */\n");
            start = out.len();
        }
    }
}
