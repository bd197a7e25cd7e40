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
use crate::listing::SpelledPart;
use crate::listing::margin::{BLANK_MARGIN, TEXT_COLUMN, write_address};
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
        let first = positions.start.checked_sub(1).map_or(0, |before| code.slots.at(before).address + 1);
        let mut labels = self.document.map_or(&[][..], |document| document.labels.starting_at(routine.section, first));
        let mut comments = self.comments.map(|comments| comments.cursor(routine, positions.start));
        let mut speller = routine.speller(positions.start);
        // The word of a pair's second instruction is held back, to a line of its own after the next labels.
        let unwritten = |position: usize| match position.checked_sub(1) {
            Some(before) if routine.part(before) == Part::Second => code.slots.at(before).address,
            _ => code.start_of(position),
        };
        rows.inspect(|rows| rows.write_heading(out));

        // Most lines have only an address and a text, and get a loop of their own.
        let is_bare = !self.layout.hex && rows.is_none() && comments.is_none() && !routine.hides_some();
        let mut position = positions.start;
        while position < positions.end {
            if is_bare {
                let label = labels.first().map_or(positions.end, |label| code.slots.count_before(label.0));
                let SpelledPart { records, texts } = speller.plain_run(position);
                for record in records.iter().take(label.min(positions.end).saturating_sub(position)) {
                    self.write_margin(code.slots.at(position).address, record.overhang.into(), out);
                    speller.look_ahead(position);
                    record.append(texts, out);
                    out.push(b'\n');
                    position += 1;
                }
            }
            let Some(shown) = routine.shown(position..positions.end).next() else { break };
            position = shown;
            let address = code.slots.at(position).address;
            if labels.first().is_some_and(|label| label.0 <= address) {
                let here;
                (here, labels) = labels.split_at(labels.iter().take_while(|label| label.0 <= address).count());
                self.write_labels(here, position, rows, out);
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
            position += 1;
        }

        if positions.end == code.slots.len() {
            self.write_labels(labels, positions.end, rows, out);
            if self.layout.hex && routine.shown(positions.end.saturating_sub(1)..positions.end).next().is_some() {
                self.write_words(routine, unwritten(positions.end)..code.start_of(positions.end), out.len(), out);
            }
            rows.inspect(|rows| rows.write_legend(out));
        }
    }

    fn write_labels(&self, labels: &[(u64, Label)], position: usize, rows: Option<&Rows<'_>>, out: &mut Vec<u8>) {
        let Some(document) = self.document else { return };
        let start = out.len();
        if self.layout.separates_functions && labels.iter().any(|&(_, label)| document.labels.is_function(label)) {
            out.extend_from_slice(b"\n\n\n\n");
        }
        labels.iter().for_each(|&(_, label)| document.write_definition(label, Style::Spaces, out));
        rows.inspect(|rows| rows.finish_labels(position, start, out));
    }

    /// Returns where instructions without an overhang start.
    #[inline(always)]
    fn write_margin(&self, address: u64, overhang: usize, out: &mut Vec<u8>) -> usize {
        let start = out.len();
        out.extend_from_slice(&BLANK_MARGIN);
        let column = start + TEXT_COLUMN + write_address(out.last_chunk_mut().expect("it was just added"), address);
        out.truncate(column - if self.layout.is_raw { 0 } else { overhang });
        column
    }

    fn write_instruction(&self, address: u64, spelled: &Spelled<'_>, part: Part, out: &mut Vec<u8>) {
        let start = out.len();
        let column = self.write_margin(address, spelled.overhang, out);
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
