//! What a rule is given, and what it answers.

use indexmap::IndexMap;

use super::answer::{Basis, Finding, Rule};
use crate::kernel::loops::USUAL_TURNS;
use crate::kernel::{Function, FunctionListing, SourcePlace, Unit};

const MAX_COUNTED_DEPTH: usize = 6;

/// One function.
#[derive(Clone, Copy)]
pub struct Subject<'a, 'u> {
    pub unit: &'a Unit<'u>,
    pub function: &'a Function,
    pub listing: &'a FunctionListing<'u>,
    /// Of the GPU that runs it.
    pub sm: u32,
}

/// What is wrong with one instruction.
#[derive(Clone)]
pub struct Clue {
    pub rule: Rule,
    pub position: usize,
    /// What the finding is about, such as `LDS`. It gets a count if it recurs, and is followed by the loop.
    pub what: String,
    /// The rest of the message.
    pub evidence: String,
    pub fix: String,
    pub assumptions: Vec<String>,
    pub lanes: Vec<Option<u32>>,
    /// That a warp wastes each time.
    pub cycles: f64,
    /// Whether it is about the whole function, and its cycles count all turns.
    pub is_overall: bool,
    /// Whether a profile has counted the waste.
    pub is_measured: bool,
}

impl Clue {
    pub fn new(rule: Rule, position: usize, cycles: impl Into<f64>, [what, evidence, fix]: [&str; 3]) -> Self {
        let (what, evidence, fix) = (what.into(), evidence.into(), fix.into());
        Self {
            rule,
            position,
            what,
            evidence,
            fix,
            assumptions: Vec::new(),
            lanes: Vec::new(),
            cycles: cycles.into(),
            is_overall: false,
            is_measured: false,
        }
    }
}

impl Subject<'_, '_> {
    /// The innermost one that does not only wait.
    pub fn loop_at(&self, position: usize) -> Option<usize> {
        self.listing.nest.working_loop(self.listing.graph.index_of(position))
    }

    /// How often an instruction is taken to run, or did run for each warp of a profile.
    pub fn weight(&self, position: usize) -> f64 {
        let runs = |position: usize| self.listing.measured()?.executions(self.listing.code.slots.at(position).address);
        if let (Some(runs), Some(warps @ 1..)) = (runs(position), runs(0)) {
            return runs as f64 / warps as f64;
        }
        let around = std::iter::successors(self.loop_at(position), |&index| self.listing.nest.loops[index].parent);
        USUAL_TURNS.powi(around.take(MAX_COUNTED_DEPTH).count() as i32)
    }

    /// About the cycles that a warp takes to issue all of it.
    pub fn total_weight(&self) -> f64 {
        let blocks = self.listing.graph.blocks.iter().map(|block| &block.instructions);
        blocks
            .filter(|block| block.start < self.listing.lines.len())
            .map(|block| block.len() as f64 * self.weight(block.start))
            .sum()
    }

    pub fn source(&self, position: usize) -> Vec<SourcePlace> {
        self.unit.source_places(self.function.section, self.listing.code.slots.at(position).address).collect()
    }

    /// Whether it is in one of the compiler's own subroutines, which nobody can change.
    pub fn is_in_library(&self, position: usize) -> bool {
        let functions = &self.listing.code.functions;
        let (start, _) = functions[functions.partition_point(|function| function.0 <= position) - 1];
        let name = if start == 0 {
            Some(&self.function.name.mangled)
        } else {
            self.listing.lines.get(start).and_then(|line| line.label.as_ref())
        };
        name.is_some_and(|name| name.starts_with("__cuda_") || name.starts_with("__internal_"))
    }

    /// `LDS.128`.
    pub fn spell(&self, position: usize) -> String {
        let Some(instruction) = self.listing.code.instruction(position) else { return String::new() };
        let width = instruction
            .modifiers()
            .find(|modifier| matches!(*modifier, "U8" | "S8" | "U16" | "S16" | "64" | "128" | "256"));
        format!("{}{}", instruction.mnemonic(), width.map(|width| format!(".{width}")).unwrap_or_default())
    }

    /// Clues on one line that say the same become one, also across the copies that unrolling makes of a loop.
    pub fn findings(&self, clues: Vec<Clue>, fail_on: &[Rule]) -> Vec<Finding> {
        let mut groups = IndexMap::<_, Vec<Clue>>::new();
        for clue in clues.into_iter().filter(|clue| clue.is_overall || !self.is_in_library(clue.position)) {
            let line = SourcePlace::own(&self.source(clue.position)).cloned();
            // One padding mends all of a line's conflicts.
            let fix = Some(clue.fix.clone()).filter(|_| clue.rule != Rule::BankConflict);
            groups.entry((clue.rule, line, clue.what.clone(), fix)).or_default().push(clue);
        }
        let cost = |clue: &Clue| clue.cycles * if clue.is_overall { 1.0 } else { self.weight(clue.position) };
        let finding = |clues: Vec<Clue>| {
            let mut by_loop = IndexMap::<_, (f64, Vec<&Clue>)>::new();
            for clue in &clues {
                let (total, members) = by_loop.entry(self.loop_at(clue.position)).or_default();
                *total += cost(clue);
                members.push(clue);
            }
            let (&index, (_, hottest)) = by_loop.iter().rev().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
            let worst = *hottest.iter().rev().max_by(|a, b| a.cycles.total_cmp(&b.cycles))?;
            let times =
                if hottest.len() > 1 && !worst.is_overall { format!(" ×{}", hottest.len()) } else { String::new() };
            let index = index.filter(|_| !worst.is_overall || worst.rule == Rule::Spills);
            let place = if index.is_some() && !worst.is_overall { " in a loop" } else { "" };
            let is_graded = matches!(worst.rule, Rule::BankConflict | Rule::Uncoalesced);
            let is_mixed = is_graded && hottest.iter().any(|clue| clue.evidence != worst.evidence);
            let evidence =
                if is_mixed { worst.evidence.replacen(": ", ", at worst: ", 1) } else { worst.evidence.clone() };
            Some(Finding {
                rule: worst.rule,
                basis: if worst.is_measured { Basis::Measured } else { Basis::Predicted },
                samples_percent: self
                    .listing
                    .measured()
                    .filter(|_| !worst.is_overall || worst.rule == Rule::Spills)
                    .and_then(|measured| {
                        let figures =
                            measured.sum(clues.iter().map(|clue| self.listing.code.slots.at(clue.position).address));
                        // A warp that waits at a barrier is sampled at whatever comes next.
                        let own =
                            figures.blame.iter().filter(|stall| !matches!(&**stall.0, "barrier" | "synchronization"));
                        let (own, all) = (own.map(|stall| stall.1).sum::<u64>(), figures.blame.values().sum::<u64>());
                        Some(figures.blame_percent? * own as f64 / all.max(1) as f64)
                    }),
                fails: fail_on.contains(&worst.rule),
                name: self.function.name.clone(),
                site: self.unit.site.clone(),
                address: self.listing.code.slots.at(worst.position).address,
                addresses: clues.iter().map(|clue| self.listing.code.slots.at(clue.position).address).collect(),
                source: self.source(worst.position),
                r#loop: index.map(|index| self.listing.loop_name(index)),
                message: format!("{}{times}{place}{evidence}", worst.what),
                fix: worst.fix.clone(),
                assumptions: worst.assumptions.clone(),
                lanes: worst.lanes.clone(),
                cost: clues.iter().map(cost).sum::<f64>().ceil() as u64,
            })
        };
        groups.into_values().filter_map(finding).collect()
    }
}
