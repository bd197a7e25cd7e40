//! The distances that compiled code leaves between instructions, and which of them the compiler stalled for.

use std::collections::BTreeMap;

use cudump_analysis::Code;
use cudump_analysis::hazard::learning::{Cause, ClassId, Pair, Port, Program, Storage, each_pair};
use cudump_sass::Operation;
use foldhash::{HashMap, HashSet};

/// No other latency is longer than a stall, and no matrix instruction takes this long.
const HORIZON: u8 = 16;
const MATRIX_HORIZON: u8 = 80;
/// More examples than this prove nothing more.
pub const ENOUGH: usize = 256;

/// Different pairs of instructions, each by [`identity`].
type Examples = HashSet<(u64, u64)>;

/// A cause, and what the second instruction is and does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub cause: Cause,
    pub port: Port,
    pub class: ClassId,
}

#[derive(Default)]
pub struct Cell {
    /// The least distance.
    pub seen: u8,
    /// The different pairs of instructions for which the compiler stalled until exactly then, with no other reason.
    pub forced: Examples,
    /// The pairs of operations among those.
    pub forced_operations: HashSet<[Operation; 2]>,
}

/// Each function is added twice: first all to `measure`, then all to `explain`.
#[derive(Default)]
pub struct Evidence {
    pub cells: HashMap<Key, Cell>,
    by_operations: HashMap<(Key, [Operation; 2]), u8>,
    /// Operations that the compiler never brings as close as others of their classes, and stalls for.
    pub slower: BTreeMap<(Key, [Operation; 2], u8), Examples>,
}

struct Observation {
    key: Key,
    first: usize,
    second: usize,
    distance: u8,
    /// The instruction before the second.
    last: usize,
}

impl Evidence {
    pub fn measure(&mut self, code: &Code<'_>, program: &Program<'_>) {
        let all_operations = Vec::from_iter(code.decoded(0..code.slots.len()).map(|(_, known)| known.operation()));
        observe(program, |seen| {
            let cell = self.cells.entry(seen.key).or_insert_with(|| Cell { seen: seen.distance, ..Cell::default() });
            cell.seen = cell.seen.min(seen.distance);
            if is_true_dependency(seen.key) {
                let operations = [all_operations[seen.first], all_operations[seen.second]];
                let least = self.by_operations.entry((seen.key, operations)).or_insert(seen.distance);
                *least = seen.distance.min(*least);
            }
        });
    }

    pub fn explain(&mut self, code: &Code<'_>, program: &Program<'_>) {
        let (mut all, nop) = (Vec::new(), program.classes.named("nop"));
        observe(program, |seen| {
            // A `NOP` only holds the rest of a stall.
            let is_stalled_for =
                seen.last + 1 == seen.second && program.steps[seen.last].cycles() > 1 && Some(seen.key.class) != nop;
            all.extend(is_stalled_for.then_some(seen));
        });
        all.sort_by_key(|seen| seen.second);
        for same_second in all.chunk_by(|a, b| a.second == b.second) {
            let is_tight =
                |seen: &&Observation| self.cells.get(&seen.key).is_some_and(|cell| cell.seen == seen.distance);
            let (issue, mut reasons): (Vec<_>, Vec<_>) =
                same_second.iter().filter(is_tight).partition(|seen| seen.key.port == Port::Issue);
            if reasons.is_empty() && issue.is_empty() {
                self.note_slower(code, same_second);
            }
            // An instruction that overwrites what it reads says nothing of the write.
            if reasons.iter().any(|seen| is_true_dependency(seen.key)) {
                reasons.retain(|seen| is_true_dependency(seen.key));
            }
            // Nor does the overwriting of an accumulator say when it was read.
            let is_written = |first| same_second.iter().any(|seen| seen.first == first && seen.key.cause.port.writes());
            reasons.retain(|seen| !(seen.key.cause.port.reads() && is_written(seen.first)));
            reasons.extend(issue);
            if let [only, others @ ..] = &reasons[..]
                && others.iter().all(|other| other.key == only.key)
                && let Some(cell) = self.cells.get_mut(&only.key)
            {
                cell.forced.extend((cell.forced.len() < ENOUGH).then(|| identity(code, only)));
                cell.forced_operations.extend(operations(code, only));
            }
        }
    }

    fn note_slower(&mut self, code: &Code<'_>, same_second: &[Observation]) {
        let mut dependencies = same_second.iter().filter(|seen| is_true_dependency(seen.key));
        if let (Some(only), None) = (dependencies.next(), dependencies.next())
            && only.first == only.last
            && only.key.port != Port::Wait
            && let Some(operations) = operations(code, only)
            && self.by_operations.get(&(only.key, operations)) == Some(&only.distance)
        {
            self.slower.entry((only.key, operations, only.distance)).or_default().insert(identity(code, only));
        }
    }
}

pub fn is_true_dependency(key: Key) -> bool {
    key.port == Port::Wait || (key.cause.port.writes() && !key.port.writes())
}

fn observe(program: &Program<'_>, mut visit: impl FnMut(Observation)) {
    let horizon = |cause: Cause| match cause.storage {
        Storage::General | Storage::None if program.classes.all[usize::from(cause.class)].is_matrix() => MATRIX_HORIZON,
        _ => HORIZON,
    };
    each_pair(program, horizon, |&Pair { first, second, cause, port, distance, awaited, path, .. }| {
        // The compiler counts a wait as some cycles.
        if cause.storage != Storage::None
            && (awaited.later || (awaited.first && !program.class(&program.steps[first]).is_counted))
        {
            return;
        }
        let key = Key { cause, port, class: program.steps[second].class };
        visit(Observation { key, first, second, distance, last: path[path.len() - 1] });
    });
}

fn operations(code: &Code<'_>, seen: &Observation) -> Option<[Operation; 2]> {
    Some([code.instruction(seen.first)?.operation(), code.instruction(seen.second)?.operation()])
}

/// Templates repeat the same code many times, which counts once.
fn identity(code: &Code<'_>, seen: &Observation) -> (u64, u64) {
    (code.slots.at(seen.first).word as u64, code.slots.at(seen.second).word as u64)
}
