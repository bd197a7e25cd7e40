//! The default view: every section in turn, formatted in parallel.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Mutex;

use cudump_core::ordered;

use super::code_lines::CodeLines;
use super::columns::Columns;
use super::document::Document;
use super::life_ranges::Table;
use super::line_comments::LineComments;
use super::request::Layout;
use super::routine::Routine;
use super::{data, directives};
use crate::console::{Console, Output};
use crate::text::Text;

/// How much text one thread makes at a time. Buffers of one size are reused, and so cost no page faults.
const BATCH_SIZE: usize = 96 << 10;
/// In instructions.
const PIECE: usize = 1024;
const TEXT_FOR_A_BYTE: usize = 16;
const TAB_WIDTH: usize = 8;
const TYPICAL_LINE: usize = 96;

enum Piece<'a> {
    Data(usize),
    Code(&'a Routine<'a>, Range<usize>),
}

/// Returns what was too damaged to show.
pub fn write(document: &Document<'_>, layout: Layout, console: &mut Console) -> io::Result<Vec<String>> {
    let (catalog, out) = (document.catalog, &mut console.out);
    let comments = LineComments::new(document, layout);
    let columns = Columns::new(&document.routines, layout);
    let table = layout.life_ranges.map(|mode| Table::new(document, mode, columns));
    let lines = CodeLines {
        document: Some(document),
        layout,
        columns,
        comments: Some(&comments).filter(|_| layout.source_lines || layout.ptx_lines),
    };
    let mut damage = comments.damage();
    let line_size = table.as_ref().map_or(TYPICAL_LINE, Table::line_size);

    let mut text = Vec::new();
    directives::write_file_header(document, &mut text);
    finish(&mut text, layout);
    out.write_all(&text)?;
    let shown =
        document.sections.iter().filter(|&&section| !layout.code_only || catalog.cubin.sections()[section].is_code());
    let pieces = shown.flat_map(|&section| match document.routine(section) {
        // Life ranges are found for a section as a whole.
        Some(routine) if table.is_some() => vec![Piece::Code(routine, 0..routine.code.slots.len())],
        Some(routine) => pieces_of(routine).map(|range| Piece::Code(routine, range)).collect(),
        None => vec![Piece::Data(section)],
    });
    let size = |piece: &Piece<'_>| match piece {
        Piece::Data(section) => catalog.cubin.section_data(*section).map_or(0, <[u8]>::len) * TEXT_FOR_A_BYTE,
        Piece::Code(_, range) => range.len() * line_size,
    };
    let (batches, faults) = (batches(pieces, size), Mutex::new(BTreeMap::new()));
    let format = |index: usize, text: &mut Vec<u8>| {
        for (position, piece) in batches[index].iter().enumerate() {
            match *piece {
                Piece::Data(section) => {
                    directives::write_section_header(document, section, text);
                    if let Err(fault) = data::write(document, section, text) {
                        faults.lock().expect("no thread panics with the lock").insert((index, position), fault);
                    }
                }
                Piece::Code(routine, ref range) => {
                    if range.start == 0 {
                        directives::write_section_header(document, routine.section, text);
                    }
                    let rows = table.as_ref().map(|table| table.rows(document, routine));
                    lines.write(routine, range.clone(), rows.as_ref(), text);
                }
            }
        }
        finish(text, layout);
    };
    ordered::in_pieces(batches.len(), 2 * BATCH_SIZE, format, |text| out.write_all(text))?;
    damage.extend(faults.into_inner().expect("no thread panics with the lock").values().map(ToString::to_string));
    text.clear();
    document.write_external_symbols(&mut text);
    finish(&mut text, layout);
    out.write_all(&text)?;
    Ok(damage)
}

pub fn write_words(routine: &Routine<'_>, layout: Layout, out: &mut Output) -> io::Result<()> {
    let columns = Columns::new(std::slice::from_ref(routine), layout);
    let lines = CodeLines { document: None, layout, columns, comments: None };
    let pieces = Vec::from_iter(pieces_of(routine));
    let format = |index: usize, text: &mut Vec<u8>| lines.write(routine, pieces[index].clone(), None, text);
    ordered::in_pieces(pieces.len(), PIECE * TYPICAL_LINE, format, |text| out.write_all(text))
}

fn batches<T>(mut pieces: impl Iterator<Item = T>, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    Vec::from_iter(std::iter::from_fn(|| {
        let (mut batch, mut total) = (Vec::new(), 0);
        while let Some(piece) = (total < BATCH_SIZE).then(|| pieces.next()).flatten() {
            total += size(&piece) + TYPICAL_LINE;
            batch.push(piece);
        }
        (!batch.is_empty()).then_some(batch)
    }))
}

/// There is one even for no instructions.
fn pieces_of(routine: &Routine<'_>) -> impl Iterator<Item = Range<usize>> {
    let count = routine.code.slots.len();
    (0..count.max(1)).step_by(PIECE).map(move |start| start..count.min(start + PIECE))
}

/// A raw listing has spaces for tabs.
fn finish(text: &mut Vec<u8>, layout: Layout) {
    if !layout.is_raw {
        return;
    }
    let mut expanded = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let start = expanded.len();
        for (index, cell) in line.split(|&byte| byte == b'\t').enumerate() {
            if index > 0 {
                expanded.pad_to(start + (expanded.len() - start + 1).next_multiple_of(TAB_WIDTH));
            }
            expanded.extend_from_slice(cell);
        }
    }
    *text = expanded;
}
