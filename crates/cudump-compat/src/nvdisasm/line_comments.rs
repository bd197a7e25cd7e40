//! `-g`, `-gi` and `-gp`: a comment wherever the source line changes.

use std::collections::HashMap;

use cudump_analysis::{LineRow, LineTable, SourceLines};

use super::document::Document;
use super::request::Layout;
use super::routine::Routine;
use crate::text::Text;

const PTX_FILE: &[u8] = b".nv_debug_ptx_txt";

pub struct LineComments {
    tables: Vec<(LineTable, SourceLines)>,
    /// For a table's index and a section, the last row of the sections before. A line that goes on gets no new comment.
    inherited: HashMap<(usize, usize), usize>,
    inlining: bool,
}

/// Goes through the instructions of one section.
pub struct Cursor<'a> {
    comments: &'a LineComments,
    /// For each table, the rows that are to come, and the one that holds.
    places: Vec<(&'a [usize], Option<&'a LineRow>)>,
}

impl LineComments {
    pub fn new(document: &Document<'_>, layout: Layout) -> Self {
        let wanted = [(LineTable::Source, layout.source_lines), (LineTable::Ptx, layout.ptx_lines)];
        let wanted = wanted.into_iter().filter(|table| table.1);
        let tables: Vec<_> = wanted.map(|(table, _)| (table, SourceLines::new(document.catalog, table))).collect();
        let mut inherited = HashMap::new();
        for (index, (_, lines)) in tables.iter().enumerate() {
            let mut last = None;
            for routine in document.listed_routines() {
                inherited.extend(last.map(|row| ((index, routine.section), row)));
                last = lines.rows_of(routine.section).last().copied().or(last);
            }
        }
        Self { tables, inherited, inlining: layout.inlining }
    }

    pub fn damage(&self) -> Vec<String> {
        self.tables.iter().filter_map(|table| Some(table.1.damage.as_ref()?.to_string())).collect()
    }

    pub fn cursor(&self, routine: &Routine<'_>, first: usize) -> Cursor<'_> {
        let places = self.tables.iter().enumerate().map(|(index, (_, lines))| {
            let rows = lines.rows_of(routine.section);
            let last_address = first.checked_sub(1).map(|before| routine.code.slots.at(before).address);
            let (past, coming) =
                rows.split_at(rows.partition_point(|&row| Some(lines.rows[row].address) <= last_address));
            (coming, past.last().or(self.inherited.get(&(index, routine.section))).map(|&row| &lines.rows[row]))
        });
        Cursor { comments: self, places: places.collect() }
    }
}

impl Cursor<'_> {
    #[inline]
    pub fn write(&mut self, address: u64, out: &mut Vec<u8>) {
        for ((table, lines), (coming, current)) in self.comments.tables.iter().zip(&mut self.places) {
            let count = coming.iter().take_while(|&&row| lines.rows[row].address <= address).count();
            let Some(row) = coming.split_off(..count).and_then(<[usize]>::last).map(|&row| &lines.rows[row]) else {
                continue;
            };
            let inlining = self.comments.inlining;
            let place = |row: &LineRow| (row.file.map(|file| &lines.files[file]), row.line);
            let calls = |row| lines.calls(row).take(if inlining { usize::MAX } else { 1 });
            // A line that is inlined twice in a row gets one comment, which names the first call.
            if current.replace(row).is_some_and(|before| place(before) == place(row)) {
                continue;
            }
            let write_place = |row: &LineRow, out: &mut Vec<u8>| {
                let file = place(row).0.map_or(&b""[..], Vec::as_slice);
                let is_unnamed = *table == LineTable::Ptx && !file.starts_with(PTX_FILE);
                out.put(&[b"\"", if is_unnamed { PTX_FILE } else { file }, b"\", line "]);
                out.put_decimal(row.line);
            };
            for row in calls(row) {
                out.extend_from_slice(b"\t//## File ");
                write_place(row, out);
                if let Some(call) = row.inlined_at.filter(|_| inlining) {
                    out.extend_from_slice(b" inlined at ");
                    write_place(&lines.rows[call], out);
                }
                out.push(b'\n');
            }
        }
    }
}
