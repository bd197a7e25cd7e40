//! The tables of `size`.

use std::io::{self, Write};

use anstyle::Style;
use cudump_binary::Target;
use cudump_core::bytes::Bytes;
use cudump_core::names::{self, ShortNames};
use cudump_core::size::{
    Amount, Breakdown, DEBUG_INFORMATION, Dimension, Duplicate, DuplicateKind, RELOCATABLE, Row, SHARED, Savings,
    Sizes, TargetSaving, Usage,
};
use cudump_core::style::{BAD, BOLD, DIM, DOUBTFUL, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, grouped, list, percent, safe};

use crate::terminal::Column::{self, Left, Name, Right, Words};
use crate::terminal::{Cell, Screen, Table};

const ROWS_SHOWN: usize = 10;
const DUPLICATES_SHOWN: usize = 5;

struct View<'v> {
    sizes: &'v Sizes,
    top: Option<usize>,
    has_download: bool,
    /// Whether there are several tables, of which that by architecture has the bytes that belong to no kernel.
    is_overview: bool,
}

pub fn write(
    sizes: &Sizes,
    is_overview: bool,
    top: Option<usize>,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    if sizes.total == Amount::default() && !sizes.errors.is_empty() {
        return Ok(());
    }
    let screen = screen.bounded();
    let has_download =
        sizes.total.download.is_some() && sizes.against.as_ref().is_none_or(|old| old.total.download.is_some());
    let view = View { sizes, top: top.map(|top| if top == 0 { usize::MAX } else { top }), has_download, is_overview };
    writeln!(out, "{}", view.headline(screen))?;
    let mut tables: Vec<_> = sizes.breakdowns.iter().filter_map(|breakdown| view.breakdown(breakdown)).collect();
    if sizes.against.is_none() && is_overview {
        tables.extend(view.duplicates(&sizes.duplicates));
        tables.extend(view.savings(&sizes.savings));
    }
    if let Some(usage) = &sizes.usage {
        tables = view.usage(usage);
    }
    for table in tables {
        writeln!(out)?;
        table.write(out, screen)?;
    }
    if let Some(usage) = &sizes.usage {
        let found = format!(
            "{} of the {} recorded are here.",
            grouped(usage.found_kernels),
            count(usage.recorded_kernels, "kernel")
        );
        writeln!(out, "\n{}", screen.paint_wrapped(DIM, &format!("{found} Another run may launch others.")))?;
        usage
            .notes
            .iter()
            .try_for_each(|note| writeln!(out, "{}", screen.paint_wrapped(DOUBTFUL, &format!("note: {note}"))))?;
    }
    for input in sizes.inputs.iter().filter(|input| input.over_max) {
        let max = sizes.max.unwrap_or(0);
        let excess = format!("{} is {} over the limit of {}", input.path, Bytes(input.size - max), Bytes(max));
        writeln!(out, "\n{}", screen.paint(BAD, excess))?;
    }
    Ok(())
}

impl View<'_> {
    fn headline(&self, screen: Screen) -> String {
        let Sizes { inputs, total, device_code, against, .. } = self.sizes;
        let name = if let [only] = &inputs[..] { only.path.clone() } else { count(inputs.len(), "input") };
        let size: u64 = inputs.iter().map(|input| input.size).sum();
        let rest = match against {
            Some(old) if old.size == size => format!(", as much as {}", safe(&old.path)),
            Some(old) => {
                let (change, style) = difference(size, old.size, false);
                format!(", {} against {} ({})", screen.paint(style, change), safe(&old.path), Bytes(old.size))
            }
            None => {
                let installed =
                    if total.stored == size { String::new() } else { format!(", {} installed", Bytes(total.stored)) };
                let debug_information = self.sizes.savings.debug_information.map(|amount| {
                    let mark = if amount.stored_is_estimate { "~" } else { "" };
                    format!(", {mark}{} its line and debug information", percent(amount.stored, total.stored))
                });
                let device_code = percent(device_code.stored, total.stored);
                format!("{installed}, {device_code} device code{}", debug_information.unwrap_or_default())
            }
        };
        format!("{}: {}{rest}", screen.paint(BOLD, name), Bytes(size))
    }

    fn columns(&self) -> impl Iterator<Item = Column<'static>> + use<> {
        [Right("stored"), Right("unpacked")].into_iter().chain(self.has_download.then_some(Right("download")))
    }

    fn cells(&self, style: Style, amount: Amount, old: Option<Amount>) -> Vec<Cell> {
        let figures = |amount: Amount| [amount.stored, amount.unpacked, amount.download.unwrap_or(0)];
        let marks = [amount.stored_is_estimate, false, amount.download_is_estimate];
        let cells = (0..2 + usize::from(self.has_download)).map(|index| match (figures(amount)[index], old) {
            (size, Some(old)) => {
                let (text, style) = difference(size, figures(old)[index], marks[index]);
                Cell::styled(style, text)
            }
            (0, None) => Cell::styled(DIM, "-"),
            (size, None) => Cell::styled(style, format_args!("{}{}", if marks[index] { "~" } else { "" }, Bytes(size))),
        });
        cells.collect()
    }

    fn breakdown(&self, Breakdown { by, rows, .. }: &Breakdown) -> Option<Table<'static>> {
        let title = match by[..] {
            [Dimension::Arch] => "arch",
            [Dimension::File] => "file",
            [Dimension::Template] => "template",
            [Dimension::Kernel] => "kernel",
            [Dimension::Section] => "section",
            _ => "",
        };
        let last = Right(if self.sizes.against.is_some() { "now" } else { "share" });
        let mut table = Table::new([Name(title)].into_iter().chain(self.columns()).chain([last]));
        self.rows(&mut table, rows, by, 0);
        let old = self.sizes.against.as_ref().map(|old| old.total);
        table.row(self.line(Cell::styled(BOLD, "total"), BOLD, self.sizes.total, old));
        let is_redundant = self.is_overview
            && by[..] == [Dimension::Template]
            && rows.iter().all(|row| row.instances.is_none() && row.name.starts_with('['));
        (rows.iter().any(is_shown) && !is_redundant).then_some(table)
    }

    fn rows(&self, table: &mut Table<'_>, rows: &[Row], by: &[Dimension], level: usize) {
        let is_elsewhere = |row: &&Row| {
            self.is_overview
                && by == [Dimension::Template]
                && row.name.starts_with('[')
                && ![SHARED, DEBUG_INFORMATION].contains(&&*row.name)
        };
        let (elsewhere, mut rows): (Vec<_>, Vec<_>) = rows.iter().filter(|row| is_shown(row)).partition(is_elsewhere);
        if by[level] == Dimension::Arch && self.top.is_none() {
            rows.sort_by_key(|row| place_of_target(&row.name));
        }
        let top = self.top.unwrap_or(if by[level] == Dimension::Arch { usize::MAX } else { ROWS_SHOWN });
        let shown =
            if rows.len() <= top.saturating_add(1) && self.top.is_none() { rows.len() } else { top.min(rows.len()) };
        let indent = "  ".repeat(level);
        let short = ShortNames::new(rows[..shown].iter().filter_map(|row| Some(row.mangled.first()?.as_str())));
        for row in &rows[..shown] {
            let (name, style) = match (&row.mangled[..], row.instances) {
                ([_, ..], _) => (String::new(), PLAIN),
                (_, Some(instances @ 2..)) => (format!("{} ×{}", row.name, grouped(instances)), PLAIN),
                _ if row.name == RELOCATABLE => (format!("{} (--all)", row.name), DIM),
                _ if row.name.starts_with('[') => (row.name.clone(), DIM),
                _ => (row.name.clone(), PLAIN),
            };
            let style = if style == PLAIN && level + 1 < by.len() { NAME } else { style };
            let name = match row.mangled.first() {
                Some(mangled) => Cell::kernel(style, short.of(mangled), [&indent, ""]),
                None => Cell::styled(style, format_args!("{indent}{name}")),
            };
            table.row(self.line(name, PLAIN, row.amount, row.old));
            if !row.rows.is_empty() {
                self.rows(table, &row.rows, by, level + 1);
            }
        }
        let more = format!("{} more", grouped(rows.len() - shown));
        for (name, rows) in
            [(&*more, &rows[shown..]), ("[all else]", &elsewhere)].into_iter().filter(|(_, rows)| !rows.is_empty())
        {
            let (mut new, mut old) = (Amount::default(), Amount::default());
            for row in rows {
                new += row.amount;
                old += row.old.unwrap_or_default();
            }
            let name = Cell::styled(DIM, format_args!("{indent}{name}"));
            table.row(self.line(name, PLAIN, new, self.sizes.against.as_ref().and(Some(old))));
        }
    }

    fn line(&self, name: Cell, style: Style, amount: Amount, old: Option<Amount>) -> Vec<Cell> {
        let last = match old {
            None => percent(amount.stored, self.sizes.total.stored),
            Some(_) if amount.unpacked == 0 && amount.download.is_none() => "gone".into(),
            Some(old) if old.unpacked == 0 && old.download.is_none() => "new".into(),
            Some(_) => format!("{}{}", if amount.stored_is_estimate { "~" } else { "" }, Bytes(amount.stored)),
        };
        [vec![name], self.cells(style, amount, old), vec![Cell::styled(DIM, last)]].concat()
    }

    fn usage(&self, usage: &Usage) -> Vec<Table<'static>> {
        let new = |title| Table::new([Name(title)].into_iter().chain(self.columns()).chain([Right("share")]));
        let (mut classes, mut templates) = (new("kernels"), new("never launched"));
        let all =
            [(usage.launched, "launched"), (usage.never_launched, "never launched"), (usage.undecided, "undecided")];
        for (class, name) in all.into_iter().filter(|&(class, name)| class.kernels > 0 || name != "undecided") {
            classes.row(self.line(format!("{} {name}", grouped(class.kernels)).into(), PLAIN, class.amount, None));
        }
        self.rows(&mut templates, &usage.never_launched_templates, &[Dimension::Template], 0);
        [classes].into_iter().chain((usage.never_launched.kernels > 0).then_some(templates)).collect()
    }

    fn duplicates(&self, duplicates: &[Duplicate]) -> Option<Table<'static>> {
        let mut table = Table::new([Name("duplicates waste")].into_iter().chain(self.columns()).chain([Left("")]));
        let shown = self.top.unwrap_or(DUPLICATES_SHOWN).min(duplicates.len());
        let short = ShortNames::new(duplicates[..shown].iter().map(|duplicate| duplicate.mangled[0].as_str()));
        for duplicate in &duplicates[..shown] {
            let files = duplicate.places.chunk_by(|a, b| a.file == b.file).count();
            let what = match (duplicate.kind, duplicate.names.len()) {
                (DuplicateKind::Repeated, _) => format!("in {}", count(duplicate.copies, "module")),
                (DuplicateKind::Identical, 1) if files > 1 => format!("same code in {}", count(files, "file")),
                (DuplicateKind::Identical, 1) => format!("same code in {}", count(duplicate.copies, "module")),
                (DuplicateKind::Identical, names) => format!("same code as {}", count(names - 1, "other")),
            };
            let name = Cell::kernel(PLAIN, short.of(&duplicate.mangled[0]), ["", ""]);
            table.row([vec![name], self.cells(PLAIN, duplicate.wasted, None), vec![what.into()]].concat());
        }
        let mut total = Amount::default();
        duplicates.iter().for_each(|duplicate| total += duplicate.wasted);
        if duplicates.len() > 1 {
            let name = Cell::styled(BOLD, format_args!("all {}", grouped(duplicates.len())));
            table.row([vec![name], self.cells(BOLD, total, None)].concat());
        }
        (shown > 0).then_some(table)
    }

    fn savings(&self, savings: &Savings) -> Option<Table<'static>> {
        let columns =
            [Left("to save"), Right("stored")].into_iter().chain(self.has_download.then_some(Right("download")));
        let mut table = Table::new(columns.chain([Words("and then")]));
        let mut row = |action: String, amount, cost| {
            let mut cells = self.cells(PLAIN, amount, None);
            cells.remove(1);
            table.row([vec![action.into()], cells, vec![cost]].concat());
        };
        if let Some(amount) = savings.debug_information {
            row("no -lineinfo or -G".into(), amount, "profilers and debuggers show no source lines".into());
        }
        if let Some(recompress) = &savings.recompress {
            let driver = recompress.needs_driver.map(|driver| format!("driver {driver} ")).unwrap_or_default();
            row(
                "recompress".into(),
                recompress.saves,
                format!("it takes {driver}(CUDA {}) or later", recompress.needs_cuda).into(),
            );
        }
        let drops = if savings.drop.len() > 1 { &savings.drop[..] } else { &[] };
        drops.iter().for_each(|drop| row(format!("drop {}", drop.target), drop.saves, cost(drop)));
        (savings.debug_information.is_some() || savings.recompress.is_some() || !drops.is_empty()).then_some(table)
    }
}

fn cost(drop: &TargetSaving) -> Cell {
    let named = |gpus: &[String]| match gpus {
        [first, .., last] if gpus.len() > 4 => format!("{} from {first} to {last}", count(gpus.len(), "GPU")),
        _ => list(gpus),
    };
    let mut costs = Vec::new();
    if !drop.then_stubs.is_empty() {
        let (stubs, gpus) = (Vec::from_iter(&drop.stub_kernels), named(&drop.then_stubs));
        costs.push(format!(
            "stubs on {gpus} in place of {} ({})",
            count(stubs.len(), "kernel"),
            names::some_of(&stubs)
        ));
    }
    costs.extend((!drop.then_fails.is_empty()).then(|| format!("fails on {}", named(&drop.then_fails))));
    costs.extend((!drop.then_jit.is_empty()).then(|| format!("JIT on {}", named(&drop.then_jit))));
    if !drop.then_unchecked.is_empty() {
        costs.push(format!("NVIDIA's code for {} is not checked for stubs", named(&drop.then_unchecked)));
    }
    match &costs[..] {
        [] if drop.target.starts_with("sm_") => Cell::styled(GOOD, "no GPU loses a kernel or needs more JIT"),
        [] if drop.target.starts_with("compute_") => Cell::styled(PLAIN, "no GPU known today is lost"),
        _ if drop.then_fails.is_empty() => Cell::styled(DOUBTFUL, costs.join("; ")),
        _ => Cell::styled(PLAIN, costs.join("; ")),
    }
}

/// Machine code from old to new, then the other kinds, then what has no target.
fn place_of_target(name: &str) -> impl Ord + use<> {
    let target = name
        .split_once('_')
        .and_then(|(kind, number)| Some((kind != "sm", kind.to_owned(), Target::from_number_and_suffix(number)?)));
    (target.is_none(), target)
}

/// Against an old build, only what changed.
fn is_shown(row: &Row) -> bool {
    let figures = |amount: Amount| (amount.stored, amount.unpacked);
    row.old.is_none_or(|old| figures(old) != figures(row.amount) || row.rows.iter().any(is_shown))
}

fn difference(new: u64, old: u64, is_estimate: bool) -> (String, Style) {
    let (mark, size) = (if is_estimate { "~" } else { "" }, Bytes(new.abs_diff(old)));
    match new.cmp(&old) {
        std::cmp::Ordering::Greater => (format!("{mark}+{size}"), DOUBTFUL),
        std::cmp::Ordering::Less => (format!("{mark}-{size}"), GOOD),
        std::cmp::Ordering::Equal => ("0".into(), DIM),
    }
}
