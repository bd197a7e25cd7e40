//! Columns of text that line up and fit the terminal.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use cudump_core::names::ShortName;
use cudump_core::style::{DIM, PLAIN};
use cudump_core::wording::{cut, safe};
use unicode_width::UnicodeWidthStr;

use super::screen::Screen;

const GAP: usize = 2;
/// A column is never cut to less.
const MIN_WIDTH: usize = 20;
/// Names shrink to this before a column with a finding goes.
const ROOM_BESIDE_FINDINGS: usize = 30;
/// In a pipe, a longer cell pushes its own row aside, and not all the others.
const MAX_PADDED_WIDTH: usize = 160;
/// What a kernel's name that is longer than that shrinks to.
const LONG_NAME_WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
    /// To the left, and cut in the middle where the terminal is too narrow.
    Name(&'a str),
    /// The last column, which goes on in further lines where the terminal is too narrow.
    Words(&'a str),
}

/// Any text is one.
#[derive(Clone)]
pub struct Cell {
    text: String,
    style: Style,
    /// The kernel that it names, which has better ways to shrink than a cut, and the text before and after that.
    kernel: Option<Box<(Arc<ShortName>, [String; 2])>>,
    is_finding: bool,
}

impl Cell {
    pub fn styled(style: Style, text: impl Display) -> Self {
        Self { text: safe(text), style, kernel: None, is_finding: false }
    }

    /// Its column is the last to be dropped.
    pub fn finding(style: Style, text: impl Display) -> Self {
        Self { is_finding: true, ..Self::styled(style, text) }
    }

    pub fn kernel(style: Style, name: &Arc<ShortName>, [before, after]: [&str; 2]) -> Self {
        let shown = if name.whole.len() <= MAX_PADDED_WIDTH { name.whole.clone() } else { name.fit(LONG_NAME_WIDTH) };
        let kernel = Some(Box::new((name.clone(), [before.into(), after.into()])));
        Self { kernel, ..Self::styled(style, format_args!("{before}{shown}{after}")) }
    }

    /// For a table that has no column of IDs.
    pub fn kernel_with_id(style: Style, name: &Arc<ShortName>, id: &str) -> Self {
        Self::kernel(style, name, ["", &if name.is_hard_to_type() { format!(" ({id})") } else { String::new() }])
    }

    fn fit(&self, width: usize) -> String {
        match self.kernel.as_deref().filter(|_| self.text.width() > width) {
            Some((name, [before, after])) => {
                let name = name.fit(width.saturating_sub(before.width() + after.width()).max(1));
                cut(&safe(format_args!("{before}{name}{after}")), width)
            }
            None => cut(&self.text, width),
        }
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(PLAIN, text)
    }
}

pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    rows: Vec<Vec<Cell>>,
    indent: usize,
}

impl<'a> Table<'a> {
    /// If no column has a title, there is no line of titles.
    pub fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Self {
        let columns: Vec<_> = columns.into_iter().collect();
        let title = |&(Column::Left(title) | Column::Right(title) | Column::Name(title) | Column::Words(title))| {
            Cell::styled(DIM, title)
        };
        let titles: Vec<_> = columns.iter().map(title).collect();
        let rows = titles.iter().any(|title| !title.text.is_empty()).then_some(titles).into_iter().collect();
        Self { columns, rows, indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn write(&self, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
        let widths = self.widths(screen);
        for row in &self.rows {
            let (mut line, mut owed) = (String::new(), self.indent);
            for ((cell, column), &width) in row.iter().zip(&self.columns).zip(&widths) {
                if let (Column::Words(_), true) = (column, screen.width.is_some() && cell.text.width() > width) {
                    let lines =
                        textwrap::wrap(&cell.text, width).into_iter().map(|text| screen.paint(cell.style, text));
                    let start = self.indent + widths[..widths.len() - 1].iter().map(|width| width + GAP).sum::<usize>();
                    line += &(" ".repeat(owed) + &lines.collect::<Vec<_>>().join(&format!("\n{:start$}", "")));
                    break;
                }
                let text = if screen.width.is_some() { cell.fit(width) } else { cell.text.clone() };
                let padding = width.saturating_sub(text.width());
                let before = if let Column::Right(_) = column { padding } else { 0 };
                owed += before;
                if !text.is_empty() {
                    line.push_str(&" ".repeat(std::mem::take(&mut owed)));
                    line.push_str(&screen.paint(cell.style, text));
                }
                owed += padding - before + GAP;
            }
            writeln!(out, "{line}")?;
        }
        Ok(())
    }

    /// Leaves out the first of these columns, as many as it takes for names to get `room`. Returns those. One with a
    /// finding goes last, and only if the table cannot fit otherwise.
    pub fn drop_to_fit<'t>(&mut self, titles: &'t [&'t str], room: usize, screen: Screen) -> Vec<&'t str> {
        let has_finding = |title| self.index_of(title).is_some_and(|at| self.rows.iter().any(|row| row[at].is_finding));
        let mut titles = Vec::from_iter(titles.iter().map(|&title| (has_finding(title), title)));
        titles.sort_by_key(|&(has_finding, _)| has_finding);
        let mut dropped = Vec::new();
        for (has_finding, title) in titles {
            let room = if has_finding { room.min(ROOM_BESIDE_FINDINGS) } else { room };
            let widths = self.widths(Screen { width: None, ..screen });
            let needed = widths
                .iter()
                .zip(&self.columns)
                .map(|(&width, column)| GAP + if let Column::Name(_) = column { width.min(room) } else { width });
            if screen.width.is_none_or(|width| self.indent + needed.sum::<usize>() <= width + GAP) {
                break;
            }
            if let Some(index) = self.index_of(title) {
                self.columns.remove(index);
                self.rows.iter_mut().for_each(|row| drop(row.remove(index)));
                dropped.push(title);
            }
        }
        dropped
    }

    fn index_of(&self, title: &str) -> Option<usize> {
        self.rows[0].iter().position(|cell| cell.text == title)
    }

    fn widths(&self, screen: Screen) -> Vec<usize> {
        let width =
            |index| self.rows.iter().filter_map(|row| row.get(index)).map(|cell: &Cell| cell.text.width()).max();
        let mut widths: Vec<_> = (0..self.columns.len()).map(|index| width(index).unwrap_or(0)).collect();
        if screen.width.is_none() {
            widths.iter_mut().for_each(|width| *width = MAX_PADDED_WIDTH.min(*width));
            return widths;
        }
        let total = self.indent + widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
        let mut excess = total - screen.width.unwrap_or(total).min(total);
        if let (Some(Column::Words(_)), Some(width)) = (self.columns.last(), widths.last_mut()) {
            let less = excess.min(width.saturating_sub(MIN_WIDTH));
            (*width, excess) = (*width - less, excess - less);
        }
        for _ in 0..excess {
            let names = widths.iter_mut().zip(&self.columns).filter(|(_, column)| matches!(column, Column::Name(_)));
            match names.map(|(width, _)| width).max().filter(|width| **width > MIN_WIDTH) {
                Some(widest) => *widest -= 1,
                None => break,
            }
        }
        widths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_no_more_columns_than_it_must() {
        let mut table = Table::new([Column::Name("name"), Column::Left("first"), Column::Left("second")]);
        table.row(["x".repeat(50).into(), 1.into(), 2.into()]);
        let screen = |width| Screen { width, ..Screen::default() };
        assert_eq!(table.drop_to_fit(&["second", "first"], 20, screen(None)), [""; 0]);
        assert_eq!(table.drop_to_fit(&["absent", "second", "first"], 20, screen(Some(27))), ["second"]);
    }

    #[test]
    fn a_column_with_a_finding_goes_last() {
        let mut table = Table::new([Column::Name("name"), Column::Left("first"), Column::Left("second")]);
        table.row(["x".repeat(50).into(), Cell::finding(PLAIN, 1), 2.into()]);
        let screen = Screen { width: Some(40), ..Screen::default() };
        assert_eq!(table.drop_to_fit(&["first", "second"], 40, screen), ["second"]);
    }

    #[test]
    fn lines_up_escapes_and_cuts_names_to_the_screen() {
        let mut table = Table::new([Column::Name("name"), Column::Right("size")]);
        table.row(["a_kernel_with_a_long_name<float, 128>".into(), 7.into()]);
        table.row(["核\x1b".into(), 12345.into()]);
        let mut text = Vec::new();
        table.write(&mut text, Screen { width: Some(28), ..Screen::default() }).unwrap();
        let expected = "name                    size\na_kernel_with…t, 128>      7\n核\\u{1b}               12345\n";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }

    #[test]
    fn words_go_on_under_their_column() {
        let mut table = Table::new([Column::Left(""), Column::Words("")]).indented(1);
        table.row(["PTX".into(), "compute_75, compute_80, compute_86".into()]);
        let mut text = Vec::new();
        table.write(&mut text, Screen { width: Some(30), ..Screen::default() }).unwrap();
        assert_eq!(text, b" PTX  compute_75, compute_80,\n      compute_86\n");
    }
}
