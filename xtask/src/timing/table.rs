//! Turns evidence into the lines of `timing_cycles.txt`.
//!
//! Any distance that compiled code has is safe. One is the least only if the compiler stalled for it again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cudump_analysis::hazard::learning::{Cause, ClassId, Classes, Cycles, LONGEST_STALL, Port, Storage, UNKNOWN_CLASS};

use super::evidence::{ENOUGH, Evidence, Key, is_true_dependency};

/// The compiler must have stalled for this many different pairs before a closer one is a hazard.
const FORCED_FOR_HAZARD: usize = 4;
/// Releases of ptxas differ by a cycle or two for rare pairs, so with fewer than `FORCED_FOR_EXACT` it takes more.
const MARGIN: u8 = 2;
const FORCED_FOR_EXACT: usize = ENOUGH;
/// A class has several operations. Examples of fewer pairs of them than this may be exceptions.
const VARIED: usize = 3;
/// So many make the least distance of a whole row or column a bound for its rare pairs.
const FORCED_FOR_BOUND: usize = 32;

/// It must have stalled for this many before the scheduler keeps two instructions apart that share no register.
const FORCED_FOR_SPACING: usize = 2;

#[derive(Clone, Copy)]
struct Figure {
    seen: u8,
    /// At least `seen`: more if some operations of the classes are slower than others.
    safe: u8,
    forced: usize,
    /// Whether those examples are of several operations, and so speak for their classes.
    is_varied: bool,
}

type Row = BTreeMap<(Port, ClassId), Figure>;

pub fn lines(evidence: &Evidence, classes: &Classes) -> String {
    let mut rows = BTreeMap::<Cause, Row>::new();
    for (key, cell) in evidence.cells.iter().filter(|(key, _)| ![key.cause.class, key.class].contains(&UNKNOWN_CLASS)) {
        let slower = evidence.slower.keys().filter(|slower| slower.0 == *key).map(|slower| slower.2);
        let figure = Figure {
            seen: cell.seen,
            safe: slower.fold(cell.seen, u8::max),
            forced: cell.forced.len(),
            is_varied: cell.forced_operations.len() >= VARIED,
        };
        rows.entry(key.cause).or_default().insert((key.port, key.class), figure);
    }
    let mut text = String::new();
    let (waits, rows): (BTreeMap<_, _>, _) = rows.into_iter().partition(|(cause, _)| cause.port == Port::SetBarrier);
    let floor = floor(&rows);
    for (&cause, row) in &rows {
        let start = format!("{} {} {}", classes.all[usize::from(cause.class)].name, cause.port, cause.storage);
        let otherwise = unseen(cause, None, row);
        _ = writeln!(text, "{start} * {otherwise}");
        for port in row.keys().map(|key| key.0).collect::<BTreeSet<_>>() {
            let mut lists = BTreeMap::<Cycles, Vec<&str>>::new();
            let usual = unseen(cause, Some(port), row);
            for (id, class) in classes.all.iter().enumerate().skip(1) {
                let cycles = cycles(&rows, classes, Key { cause, port, class: id as ClassId }, usual, floor);
                if cycles != usual {
                    lists.entry(cycles).or_default().push(&class.name);
                }
            }
            if !lists.is_empty() || usual != otherwise {
                let lists: String =
                    lists.iter().map(|(cycles, names)| format!(" {cycles}:{}", names.join(","))).collect();
                _ = writeln!(text, "{start} {port} {usual}{lists}");
            }
        }
    }
    text += &barrier_lines(&waits, classes);
    // What no instruction is ever close before, the scheduler keeps away from all.
    let mut lists = BTreeMap::<u8, Vec<&str>>::new();
    for (id, class) in classes.all.iter().enumerate() {
        let column = rows.values().filter_map(|row| row.get(&(Port::Issue, id as ClassId)));
        if let Some(least @ 2..) = column.map(|figure| figure.seen.min(LONGEST_STALL)).min() {
            lists.entry(least).or_default().push(&class.name);
        }
    }
    let lists: String = lists.iter().map(|(safe, names)| format!(" 0/0/{safe}:{}", names.join(","))).collect();
    text + &format!("* issue - issue 0{lists}\n")
}

/// The time for a barrier to be set is the same for all that set one. Longer distances are those of a busy pipe, which
/// the scheduler keeps too. `DEPBAR` may come sooner than a wait mask.
fn barrier_lines(waits: &BTreeMap<Cause, Row>, classes: &Classes) -> String {
    let figures = || waits.values().flatten();
    let name = |id: ClassId| &classes.all[usize::from(id)].name;
    let forced = figures().filter(|(_, figure)| figure.forced >= FORCED_FOR_BOUND).map(|(_, figure)| figure.seen);
    let usual = forced.min().unwrap_or(0);
    let mut text = String::new();
    for (id, class) in classes.all.iter().enumerate() {
        let row = waits.iter().find(|(cause, _)| usize::from(cause.class) == id).map(|(_, row)| row);
        let own = row.and_then(|row| least_of(row.values()));
        if own.is_none() && class.results.is_none() && class.sources.is_none() {
            continue;
        }
        let safe = own.unwrap_or(LONGEST_STALL).clamp(usual, LONGEST_STALL);
        let sooner =
            figures().filter(|(_, figure)| figure.seen < usual).map(|(key, figure)| (figure.seen, name(key.1)));
        let list = |(seen, name)| format!(" {}:{name}", Cycles { least: seen, proved: seen, safe });
        let lists: String = sooner.collect::<BTreeSet<_>>().into_iter().rev().map(list).collect();
        _ = writeln!(text, "{} barrier - wait {}{lists}", class.name, Cycles { least: usual, proved: usual, safe });
        _ = writeln!(text, "{} barrier - * 0", class.name);
    }
    text
}

/// The most that the compiler was seen to stall for after the cause.
fn latency(row: &Row) -> Option<u8> {
    row.values().filter(|figure| figure.forced > 0).map(|figure| figure.safe).max()
}

/// The least distance from any write of a general register to any read.
fn floor(rows: &BTreeMap<Cause, Row>) -> u8 {
    let results = rows.iter().filter(|(cause, _)| cause.port.writes() && cause.storage == Storage::General);
    least_of(results.flat_map(|(_, row)| alike(row, Port::Read))).unwrap_or(0)
}

/// When a source has been read does not depend on what overwrites it, so the well-known pairs bound the rare ones.
fn longest_read(cause: Cause, row: &Row) -> u8 {
    let known = row.values().filter(|figure| cause.port.reads() && figure.forced >= FORCED_FOR_HAZARD);
    known.map(|figure| figure.safe + MARGIN).max().unwrap_or(u8::MAX)
}

fn least_of<'a>(figures: impl Iterator<Item = &'a Figure>) -> Option<u8> {
    figures.map(|figure| figure.seen).min()
}

/// The figures of the later instructions that use the register in the same way, if not all for the same operand.
fn alike(row: &Row, port: Port) -> impl Iterator<Item = &Figure> + Clone {
    let kind = |port: Port| if port.reads() && port != Port::Guard { Port::Read } else { port };
    row.iter().filter(move |((own, _), _)| kind(*own) == kind(port)).map(|(_, figure)| figure)
}

/// For a later class that compiled code never has nearby, with this port or with any that the row lacks.
fn unseen(cause: Cause, port: Option<Port>, row: &Row) -> Cycles {
    let (least, latency) = (least_of(row.values()).unwrap_or(0), latency(row));
    let (proved, safe) = match cause.port {
        Port::Write | Port::WriteHigh => {
            let longest = latency.unwrap_or(0).max(least_of(alike(row, Port::Read)).unwrap_or(least));
            match port {
                Some(Port::Write | Port::WriteHigh) => {
                    (0, if latency.is_some() { longest } else { longest.max(LONGEST_STALL) })
                }
                Some(Port::Leave) => (0, longest.max(least)),
                Some(port) => (least_of(alike(row, port)).unwrap_or(0), longest.max(LONGEST_STALL)),
                None => (least, longest.max(LONGEST_STALL)),
            }
        }
        Port::Issue => (0, least.min(LONGEST_STALL)),
        _ => (0, latency.unwrap_or(0).max(least).min(longest_read(cause, row))),
    };
    Cycles { least: 0, proved, safe: safe.max(proved) }
}

fn cycles(rows: &BTreeMap<Cause, Row>, classes: &Classes, key: Key, usual: Cycles, floor: u8) -> Cycles {
    let row = &rows[&key.cause];
    let figure = row.get(&(key.port, key.class));
    if key.port == Port::Issue {
        let own = figure.filter(|figure| figure.forced >= FORCED_FOR_SPACING);
        return Cycles { safe: own.map_or(usual.safe, |figure| figure.seen), ..usual };
    }
    let Some(figure) = figure else { return usual };
    let is_alike = |cause: &Cause| cause.storage == key.cause.storage && cause.port.writes();
    let column =
        rows.iter().filter(|(cause, _)| is_alike(cause)).filter_map(|(_, row)| row.get(&(key.port, key.class)));
    // The least distance after the first class to anything, and before the second from anything.
    let bounds = if is_true_dependency(key) { [firm_least(alike(row, key.port)), firm_least(column)] } else { [0; 2] };
    let [first, second] = [key.cause.class, key.class].map(|id| &classes.all[usize::from(id)]);
    // Stalls before an overwrite mostly have other reasons, and differ between releases. The exception is a quick
    // result that would overtake that of a matrix instruction.
    let would_overtake = key.cause.port.writes() && second.results.is_none() && !second.is_matrix();
    let is_telling = match is_true_dependency(key) {
        true => first.is_matrix() || figure.is_varied,
        false => first.is_matrix() && would_overtake,
    };
    let own = match figure.forced {
        FORCED_FOR_EXACT.. if is_telling && is_true_dependency(key) => figure.seen,
        // Few operations are enough if the rest of the row agrees with them.
        FORCED_FOR_HAZARD.. if figure.seen == bounds[0] && !first.is_matrix() => figure.seen,
        FORCED_FOR_HAZARD.. if is_telling => figure.seen.saturating_sub(MARGIN),
        FORCED_FOR_EXACT.. if is_true_dependency(key) => figure.seen.saturating_sub(MARGIN),
        _ => 0,
    };
    let has_floor = is_true_dependency(key) && key.port.reads() && key.cause.storage == Storage::General;
    let least = own.max(bounds[0].min(bounds[1])).max(if has_floor { floor } else { 0 });
    let proved = match figure.forced {
        FORCED_FOR_HAZARD.. if is_true_dependency(key) => figure.seen,
        FORCED_FOR_EXACT.. if figure.is_varied => figure.seen,
        FORCED_FOR_HAZARD.. if first.is_matrix() && second.results.is_none() => figure.seen.saturating_sub(MARGIN),
        _ => usual.proved.max(bounds[1]).max(least).min(figure.seen),
    };
    // The exact figures of rare pairs would double the table, and save next to nothing.
    let safe = match figure.forced {
        1.. => figure.safe,
        0 if usual.safe > figure.seen + 2 => figure.safe,
        0 => usual.safe,
    };
    Cycles { least, proved, safe: safe.min(longest_read(key.cause, row)).max(proved) }
}

/// The least of the distances if the compiler often stalled for it, and otherwise 0.
fn firm_least<'a>(figures: impl Iterator<Item = &'a Figure> + Clone) -> u8 {
    let least = least_of(figures.clone()).unwrap_or(0);
    let forced: usize = figures.filter(|figure| figure.seen == least).map(|figure| figure.forced).sum();
    if forced >= FORCED_FOR_BOUND { least } else { 0 }
}
