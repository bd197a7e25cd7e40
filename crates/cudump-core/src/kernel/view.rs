//! Lays out one function's listing.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use cudump_analysis::{LineRow, LineTable};
use unicode_width::UnicodeWidthStr;

use super::arrows;
use super::listing::{EXIT_FLAG, FunctionListing, ListedLine, describe_schedule};
use super::loops::{Structure, folded, is_number, loop_rows, role_rows};
use super::measured::{describe_recorded, instruction_note, line_rows, share, short_count};
use super::source_text::SourceTexts;
use super::spill_places::{SpillPlace, SpillPlaces};
use super::summary::{KernelSummary, LaunchShape};
use super::unit::{Function, Unit};
use crate::style::{BAD, BOLD, DIM, DOUBTFUL, LABEL, Markup, PLAIN};
use crate::wording::{count, cut, list};

const MAX_INDENTED_LOOPS: usize = 4;
/// A longer instruction pushes its own note aside, and not all the others.
const MAX_NOTE_COLUMN: usize = 52;
/// Of the samples.
const HOT_PERCENT: f64 = 5.0;
const LEAST_WIDTH: usize = 20;
const SPILL_PLACES: usize = 3;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SCHEDULE_TITLES: [&str; 4] = ["stall", "wait  ", "rd", "wr"];

pub struct View<'a> {
    pub markup: Markup,
    pub columns: Columns,
    /// What the heading and its tables are fitted to.
    pub width: Option<usize>,
    /// With these, source lines are shown.
    pub sources: Option<&'a SourceTexts>,
}

#[derive(Clone, Copy)]
pub struct Columns {
    pub schedule: bool,
    pub live: bool,
}

enum Item<'a> {
    Blank,
    Label,
    /// With how many calls lie between it and the function.
    Source(&'a LineRow, usize),
    Instruction,
}

impl View<'_> {
    /// With `chosen`, only the lines of that loop are shown.
    pub fn function(
        &self,
        unit: &Unit<'_>,
        function: &Function,
        listing: &FunctionListing<'_>,
        structure: &Structure,
        chosen: Option<usize>,
    ) -> String {
        let (markup, lines) = (self.markup, &listing.lines);
        let pressure = if self.columns.live { listing.pressure() } else { Vec::new() };
        let peak = pressure.iter().copied().max();
        let mut out = String::with_capacity(128 * lines.len());
        self.heading(unit, function, listing, peak, &mut out);
        let loops =
            &structure.loops[chosen.map_or(0..structure.loops.len(), |index| index..listing.nest.loops[index].end)];
        self.table(&role_rows(&structure.roles), None, &mut out);
        self.table(&loop_rows(loops), folded(loops), &mut out);
        let measured = listing.measured();
        measured
            .into_iter()
            .for_each(|measured| self.table(&line_rows(&measured.by_line(unit, function)), None, &mut out));
        let has_samples = measured.is_some_and(|measured| measured.total.samples > 0);
        let has_runs = measured.is_some_and(|measured| measured.total.executions.is_some());

        let positions = listing.positions_in(chosen);
        let items = self.items(unit, function, lines, &positions);
        let mut row_of = vec![[None; 2]; lines.len()];
        for (row, (position, item)) in items.iter().enumerate() {
            match item {
                Item::Label => row_of[*position][0] = Some(row),
                Item::Instruction => row_of[*position][1] = Some(row),
                _ => {}
            }
        }
        let branches = lines.iter().zip(&row_of).filter(|(line, _)| line.is_branch);
        let branches =
            branches.flat_map(|(line, rows)| line.places.iter().filter_map(|&place| rows[1].zip(row_of[place][0])));
        let margins = arrows::margins(items.len(), branches);

        let digits = lines.last().map_or(4, |line| format!("{:04x}", line.address).len());
        let has_schedule = self.columns.schedule && listing.code.set.is_scheduled();
        let mut titles = " ".repeat(digits);
        titles
            .extend([(has_samples, " samples"), (has_runs, "  runs")].map(|(has, title)| if has { title } else { "" }));
        SCHEDULE_TITLES.iter().filter(|_| has_schedule).for_each(|title| titles += &format!("  {title}"));
        titles += if peak.is_some() { "   live" } else { "" };
        if !titles.trim().is_empty() {
            out += &format!("{}\n", markup.paint(DIM, &titles));
        }
        let guard_width = lines.iter().map(|line| line.guard.len()).max().unwrap_or(0).max(2) + 1;
        let width = |line: &ListedLine| indent(line) + line.operation.chars().count();
        let note_column = lines.iter().map(width).filter(|&width| width <= MAX_NOTE_COLUMN).max().unwrap_or(0) + 2;

        let mut cell = String::new();
        for (row, (position, item)) in items.iter().enumerate() {
            let line = &lines[*position];
            let figures = measured.and_then(|measured| measured.at(line.address));
            if let Item::Instruction = item {
                let digit = |place: usize| char::from_digit((line.address >> (4 * place)) as u32 & 0xf, 16);
                cell.clear();
                cell.extend((0..digits).rev().filter_map(digit));
                markup.push_safe(DIM, &cell, &mut out);
                if has_samples {
                    let is_hot = figures.as_ref().and_then(|figures| figures.blame_percent) >= Some(HOT_PERCENT);
                    let text = format!(" {:>7}", figures.as_ref().map(share).unwrap_or_default());
                    markup.push(if is_hot { BAD } else { PLAIN }, &text, &mut out);
                }
                if has_runs {
                    let runs = figures.as_ref().and_then(|figures| figures.executions).map(short_count);
                    markup.push(DIM, &format!(" {:>5}", runs.unwrap_or_default()), &mut out);
                }
                if has_schedule {
                    let cells = listing
                        .code
                        .instruction(*position)
                        .map(|instruction| describe_schedule(&instruction, ""))
                        .unwrap_or_default();
                    cells
                        .iter()
                        .zip(SCHEDULE_TITLES)
                        .for_each(|(cell, title)| out += &format!("  {cell:0$}", title.len()));
                }
                if let Some((&live, peak)) = pressure.get(*position).zip(peak) {
                    let bar = BARS[live * (BARS.len() - 1) / peak.max(1)];
                    markup.push(if live == peak { DOUBTFUL } else { PLAIN }, &format!("  {live:3} {bar}"), &mut out);
                }
            } else {
                pad(titles.len(), &mut out);
            }
            out.push(' ');
            cell.clear();
            cell.extend(margins.row(row));
            let is_blank = cell.bytes().all(|byte| byte == b' ');
            markup.push_safe(if is_blank { PLAIN } else { LABEL.effects(anstyle::Effects::new()) }, &cell, &mut out);
            out.push(' ');
            match *item {
                Item::Blank => {}
                Item::Label => {
                    markup.push(LABEL, &format!("{}:", line.label.as_deref().unwrap_or_default()), &mut out);
                    if line.starts_loop {
                        let index = listing.nest.innermost[listing.graph.index_of(*position)];
                        let waits = if index.is_some_and(|index| structure.loops[index].only_waits) {
                            ", only waits"
                        } else {
                            ""
                        };
                        markup.push(DIM, &format!("  loop, depth {}{waits}", line.depth), &mut out);
                    }
                }
                Item::Source(row, calls) => {
                    pad(guard_width + indent(line), &mut out);
                    self.source(unit, row, calls, &mut out);
                }
                Item::Instruction => {
                    pad(indent(line) + guard_width - 1 - line.guard.len(), &mut out);
                    markup.push_guard(line.guard, &mut out);
                    out.push(' ');
                    push_operation(markup, line, &mut out);
                    pad(note_column.saturating_sub(width(line)).max(2), &mut out);
                    let seen =
                        figures.zip(measured).map(|(figures, all)| instruction_note(&figures, all.total.samples));
                    if let Some(seen) = seen.filter(|seen| !seen.is_empty()) {
                        markup.push(DOUBTFUL, &format!("// {seen}"), &mut out);
                        markup.push(
                            DIM,
                            &if line.note.is_empty() { String::new() } else { format!("; {}", line.note) },
                            &mut out,
                        );
                    } else if !line.note.is_empty() {
                        cell.clear();
                        cell.extend(["// ", &line.note]);
                        markup.push(if line.spill.is_some() { BAD } else { DIM }, &cell, &mut out);
                    }
                }
            }
            out.truncate(out.trim_end_matches(' ').len());
            out.push('\n');
        }
        out + "\n"
    }

    fn heading(
        &self,
        unit: &Unit<'_>,
        function: &Function,
        listing: &FunctionListing<'_>,
        peak: Option<usize>,
        out: &mut String,
    ) {
        let summary = KernelSummary::new(unit, function, LaunchShape::default());
        let room = self.width.map(|width| width.saturating_sub(unit.site.target.len() + 2));
        let title = format!("{}  {}", function.name.title(room), unit.site.target);
        self.fill([(BOLD, title), (DIM, unit.site.to_string())], "  ", out);
        let facts = [
            (PLAIN, (!function.is_kernel).then(|| "device function".into())),
            (DOUBTFUL, summary.stub.then(|| "a stub".into())),
            (PLAIN, Some(count(summary.instructions, "instruction"))),
            (PLAIN, (summary.registers > 0).then(|| registers(&summary))),
            (PLAIN, peak.map(|peak| format!("at most {peak} live"))),
            (PLAIN, (summary.shared > 0).then(|| format!("{} B shared", summary.shared))),
            (
                PLAIN,
                match summary.dynamic_shared {
                    None => Some("dynamic shared memory of unknown size".into()),
                    Some(bytes) => (bytes > 0).then(|| format!("{bytes} B dynamic shared")),
                },
            ),
            (PLAIN, summary.stack.filter(|&stack| stack > 0).map(|stack| format!("{stack} B stack"))),
            (if summary.spilled_bytes() > 0 { BAD } else { PLAIN }, Some(summary.describe_spills())),
        ];
        self.fill(facts.into_iter().filter_map(|(style, fact)| Some((style, fact?))), ", ", out);
        if let Some(recorded) = &summary.recorded {
            self.sentence(PLAIN, &describe_recorded(recorded), out);
        }
        if summary.spilled_bytes() + summary.shared_spills.total() > 0 {
            self.sentence(PLAIN, &spill_places(&SpillPlaces::new(unit, function, listing)), out);
        }
        if let Some(sources) = self.sources {
            let rows =
                listing.lines.iter().flat_map(|line| unit.places(LineTable::Source, function.section, line.address));
            let files: BTreeMap<_, _> = rows.map(|row| (row.file, row)).collect();
            let paths: BTreeSet<_> = files.values().map(|row| unit.source_path(row)).collect();
            let texts: Vec<_> = paths
                .iter()
                .filter_map(|path| Some(sources.for_site(&unit.site, path)?.path.display().to_string()))
                .collect();
            let note = match paths.first() {
                None => "no line information".into(),
                Some(path) if texts.is_empty() => format!("no source text: {path} is not under --source-root"),
                Some(_) => format!("source text from {}", list(texts)),
            };
            self.sentence(DIM, &note, out);
        }
        out.push('\n');
    }

    fn sentence(&self, style: Style, text: &str, out: &mut String) {
        match self.width.is_some_and(|width| text.width() > width) {
            true => self.fill(text.split(' ').map(|word| (style, word.into())), " ", out),
            false => self.fill([(style, text.into())], "", out),
        }
    }

    /// As many parts on each line as fit. One that is longer than a line is cut.
    fn fill(&self, parts: impl IntoIterator<Item = (Style, String)>, separator: &str, out: &mut String) {
        let line_end = separator.trim_end();
        let room = self.width.map_or(usize::MAX, |width| width.max(LEAST_WIDTH) - line_end.len());
        let mut used = 0;
        for (style, part) in parts {
            let part = cut(&part, room);
            if used > 0 && used + separator.len() + part.width() > room {
                *out += &format!("{line_end}\n");
                used = 0;
            } else if used > 0 {
                *out += separator;
                used += separator.len();
            }
            used += part.width();
            *out += &self.markup.paint(style, part);
        }
        out.push('\n');
    }

    /// The first row has the titles.
    fn table(&self, rows: &[Vec<String>], remark: Option<String>, out: &mut String) {
        let Some(titles) = rows.first() else { return };
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..titles.len()).map(width));
        let mut shown = Vec::from_iter(0..titles.len());
        let is_too_wide = |shown: &[usize]| {
            self.width.is_some_and(|room| shown.iter().map(|&column| widths[column] + 2).sum::<usize>() - 2 > room)
        };
        // The widest columns go first, and the one that names the rows stays.
        while shown.len() > 1 && is_too_wide(&shown) {
            shown.remove((1..shown.len()).max_by_key(|&index| widths[shown[index]]).unwrap_or(1));
        }
        for (index, row) in rows.iter().enumerate() {
            let cells = shown.iter().map(|&column| (&row[column], widths[column], &titles[column]));
            let cells = cells.map(|(cell, width, title)| match is_number(title) {
                true => format!("{cell:>width$}  "),
                false => format!("{cell:width$}  "),
            });
            *out += &format!(
                "{}\n",
                self.markup.paint(if index == 0 { DIM } else { PLAIN }, String::from_iter(cells).trim_end())
            );
        }
        *out += &remark.map(|remark| format!("{}\n", self.markup.paint(DIM, remark))).unwrap_or_default();
        out.push('\n');
    }

    /// Each with the position of the line that it belongs to.
    fn items<'a>(
        &self,
        unit: &'a Unit<'_>,
        function: &Function,
        lines: &[ListedLine],
        positions: &[usize],
    ) -> Vec<(usize, Item<'a>)> {
        let mut items = Vec::with_capacity(lines.len());
        let mut shown: Vec<&LineRow> = Vec::new();
        for (index, &position) in positions.iter().enumerate() {
            let (line, follows_gap) = (&lines[position], index > 0 && positions[index - 1] + 1 != position);
            items.extend((line.starts_subroutine || follows_gap).then_some((position, Item::Blank)));
            items.extend(line.label.as_ref().map(|_| (position, Item::Label)));
            if self.sources.is_some() {
                let mut places: Vec<_> = unit.places(LineTable::Source, function.section, line.address).collect();
                places.reverse();
                let same = places.iter().zip(&shown).take_while(|(a, b)| (a.file, a.line) == (b.file, b.line)).count();
                // Back in a caller, its line is shown again.
                let same = if places.len() == shown.len() { same } else { same.min(places.len().saturating_sub(1)) };
                items.extend(
                    places.iter().enumerate().skip(same).map(|(calls, row)| (position, Item::Source(row, calls))),
                );
                shown = places;
            }
            items.push((position, Item::Instruction));
        }
        items
    }

    fn source(&self, unit: &Unit<'_>, row: &LineRow, calls: usize, out: &mut String) {
        let inlining = if calls == 0 { String::new() } else { format!("{}inlined ", "  ".repeat(calls.min(8))) };
        self.markup.push(DIM, &format!("// {inlining}{}  ", unit.describe_place(row)), out);
        let text = self.sources.and_then(|sources| sources.for_site(&unit.site, &unit.source_path(row)));
        let text = text.as_ref().and_then(|text| text.line(row.line)).unwrap_or_default();
        self.markup.push(anstyle::Style::new().italic(), text.trim(), out);
    }
}

fn push_operation(markup: Markup, line: &ListedLine, out: &mut String) {
    match line.instruction {
        None => markup.push(BAD, &line.operation, out),
        // Printing is much faster than making tokens.
        Some(_) if markup == Markup::Plain => markup.push(PLAIN, &line.operation, out),
        Some(instruction) => {
            markup.push_sass(&instruction, line.renaming.as_deref(), out);
            out.push_str(if line.has_exit_flag() { EXIT_FLAG } else { "" });
        }
    }
}

fn registers(summary: &KernelSummary) -> String {
    let at_launch = count(summary.registers as usize, "register");
    let later: Vec<_> = summary.reallocated_registers.iter().map(u32::to_string).collect();
    match later.is_empty() {
        true => at_launch,
        false => format!("{} registers by setmaxnreg ({} at launch)", later.join(" or "), summary.registers),
    }
}

fn spill_places(SpillPlaces { places, lacks_lines, callees_without_lines }: &SpillPlaces) -> String {
    let describe = |SpillPlace { name, bytes, is_in_loop }: &SpillPlace| {
        format!("{name} ({bytes} B{})", if *is_in_loop { " in a loop" } else { "" })
    };
    let more = places.len().saturating_sub(SPILL_PLACES);
    let more = (more > 0).then(|| count(more, "other place"));
    let known = (!places.is_empty())
        .then(|| format!("spills at {}", list(places.iter().take(SPILL_PLACES).map(describe).chain(more))));
    let advice = match (lacks_lines, callees_without_lines.is_empty()) {
        (true, _) => Some("to see where it spills, build with -lineinfo".into()),
        (false, false) => Some(format!("spills in code without line information: {}", list(callees_without_lines))),
        (false, true) => None,
    };
    Vec::from_iter(known.into_iter().chain(advice)).join("; ")
}

fn indent(line: &ListedLine) -> usize {
    2 * line.depth.min(MAX_INDENTED_LOOPS)
}

fn pad(count: usize, out: &mut String) {
    const SPACES: &str = "                                ";
    (0..count).step_by(SPACES.len()).for_each(|done| out.push_str(&SPACES[..SPACES.len().min(count - done)]));
}
