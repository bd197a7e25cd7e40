//! What is known of each operation. The two files are read when the first question comes, so a listing pays nothing.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::{InstructionSet, Operation};

const OPERATIONS: &str = include_str!("../catalog/operations.txt");
const LATENCIES: &str = include_str!("../catalog/latencies.txt");
/// The groups of operations that the compiler times alike. The hazard analysis reads it.
#[doc(hidden)]
pub const TIMING_CLASSES: &str = include_str!("../catalog/timing_classes.txt");
/// The cycles between those groups.
#[doc(hidden)]
pub const TIMING_CYCLES: &str = include_str!("../catalog/timing_cycles.txt");
/// What the integer instructions compute. `cudump-threads` reads it.
#[doc(hidden)]
pub const MEANINGS: &str = include_str!("../catalog/meanings.txt");
/// Volta split the CUDA cores in two.
const FIRST_WITH_SPLIT_CORES: u32 = 70;
static CATALOG: LazyLock<Vec<Facts>> =
    LazyLock::new(|| parse(OPERATIONS, LATENCIES).expect("a test has read these files"));

/// The unit of a multiprocessor that runs an operation. Instructions for different pipes overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pipe {
    /// The CUDA cores of GPUs before Volta, for both integers and floats.
    Core,
    /// Integer addition, logic, shifts, comparisons and moves, from Volta on.
    Alu,
    /// Single-precision arithmetic and integer multiplication from Volta on, and halves too from Hopper on.
    Fma,
    /// Arithmetic on pairs of 16-bit floats.
    Fp16,
    /// Double-precision arithmetic.
    Fp64,
    /// Reciprocals, roots, exponentials and the like.
    SpecialFunction,
    /// Loads, stores and atomics.
    LoadStore,
    /// Texture fetches and queries.
    Texture,
    /// Matrix multiplication.
    TensorCore,
    /// The tensor memory accelerator, which copies in bulk.
    Tma,
    /// The datapath that computes once for the whole warp.
    Uniform,
    /// Branches and reconvergence.
    Branch,
}

/// Whether the compiler can count the cycles that an operation takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Latency {
    /// It can, and stalls for as long before the result is used.
    Fixed,
    /// It cannot, at least for some forms, and waits on a scoreboard or a barrier.
    Variable,
}

/// Some PTX that the compiler turns into an operation.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct PtxSample {
    /// What has to come first.
    pub setup: &'static str,
    /// They start with the instruction that the sample is about.
    pub statements: &'static str,
}

#[derive(Default, Clone)]
struct Facts {
    summary: Option<&'static str>,
    pipe: Option<Pipe>,
    other_pipes: Vec<(RangeInclusive<u32>, Option<Pipe>)>,
    is_asynchronous: bool,
    samples: Vec<PtxSample>,
    latencies: Vec<(RangeInclusive<u32>, Latency)>,
}

impl Operation {
    /// One sentence on what it does, unless that is unknown.
    ///
    /// ```
    /// assert_eq!(cudump_sass::Operation::DADD.summary(), Some("Adds two doubles."));
    /// ```
    pub fn summary(self) -> Option<&'static str> {
        self.facts().summary
    }

    /// PTX instructions that the compiler was seen to turn into it, on some architecture. Others may lead to it too.
    pub fn ptx(self) -> impl Iterator<Item = &'static str> {
        self.ptx_samples().iter().map(PtxSample::instruction)
    }

    #[doc(hidden)]
    pub fn ptx_samples(self) -> &'static [PtxSample] {
        &self.facts().samples
    }

    fn facts(self) -> &'static Facts {
        &CATALOG[self.index()]
    }
}

impl InstructionSet {
    /// The pipe that runs the operation here, if the architecture has it and the pipe is known.
    pub fn pipe(&self, operation: Operation) -> Option<Pipe> {
        let facts = Some(operation.facts()).filter(|_| self.has(operation))?;
        match self.its_own(&facts.other_pipes).unwrap_or(facts.pipe)? {
            Pipe::Alu | Pipe::Fma if self.sm < FIRST_WITH_SPLIT_CORES => Some(Pipe::Core),
            pipe => Some(pipe),
        }
    }

    /// Whether the operation's latency is fixed, as the compiler takes it for this architecture. It is known where
    /// compiled code shows it, which takes the scoreboards of sm_50 and later, and for work in the background.
    ///
    /// ```
    /// use cudump_sass::{InstructionSet, Latency, Operation};
    ///
    /// let on = |sm| InstructionSet::for_sm(sm).unwrap().latency(Operation::DFMA);
    /// assert_eq!([on(90), on(86), on(35)], [Some(Latency::Fixed), Some(Latency::Variable), None]);
    /// ```
    pub fn latency(&self, operation: Operation) -> Option<Latency> {
        let facts = Some(operation.facts()).filter(|_| self.has(operation))?;
        if facts.is_asynchronous { Some(Latency::Variable) } else { self.its_own(&facts.latencies) }
    }

    fn its_own<T: Copy>(&self, values: &[(RangeInclusive<u32>, T)]) -> Option<T> {
        values.iter().find(|(architectures, _)| architectures.contains(&self.sm)).map(|&(_, value)| value)
    }
}

impl PtxSample {
    /// The name of the first instruction, with its modifiers.
    pub fn instruction(&self) -> &'static str {
        self.statements.split([' ', ';']).find(|word| !word.starts_with('@')).unwrap_or_default()
    }
}

impl Pipe {
    const NAMES: [(Self, &'static str); 12] = [
        (Self::Core, "core"),
        (Self::Alu, "alu"),
        (Self::Fma, "fma"),
        (Self::Fp16, "fp16"),
        (Self::Fp64, "fp64"),
        (Self::SpecialFunction, "special-function"),
        (Self::LoadStore, "load-store"),
        (Self::Texture, "texture"),
        (Self::TensorCore, "tensor-core"),
        (Self::Tma, "tma"),
        (Self::Uniform, "uniform"),
        (Self::Branch, "branch"),
    ];
}

/// `alu`, `load-store`.
impl fmt::Display for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES.iter().find(|(pipe, _)| pipe == self).map_or("", |(_, name)| name))
    }
}

/// `fixed` or `variable`.
impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fixed => "fixed",
            Self::Variable => "variable",
        })
    }
}

/// An error is the line that cannot be read. Operations that no description has are passed over, so that taking an
/// architecture out breaks nothing here.
fn parse(operations: &'static str, latencies: &'static str) -> Result<Vec<Facts>, &'static str> {
    let lines = |text: &'static str| text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    // The last is for those that are passed over.
    let mut catalog = vec![Facts::default(); Operation::all().len() + 1];
    let index_of = |mnemonic| Operation::from_mnemonic(mnemonic).map_or(Operation::all().len(), Operation::index);
    let mut current: Option<usize> = None;
    for line in lines(operations) {
        match line.strip_prefix("  ") {
            Some(detail) => catalog[current.ok_or(line)?].add_detail(detail).ok_or(line)?,
            None => {
                let (mnemonic, rest) = line.split_once(' ').ok_or(line)?;
                catalog[*current.insert(index_of(mnemonic))] = Facts::new(rest).ok_or(line)?;
            }
        }
    }
    for line in lines(latencies) {
        let (mnemonic, rest) = line.split_once(' ').ok_or(line)?;
        catalog[index_of(mnemonic)].latencies.extend(by_architecture(rest, latency_named).ok_or(line)?);
    }
    Ok(catalog)
}

impl Facts {
    /// From `PIPE SENTENCE`.
    fn new(text: &'static str) -> Option<Self> {
        let (pipe, sentence) = text.split_once(' ')?;
        let summary = Some(sentence.trim()).filter(|&sentence| sentence != "unknown");
        Some(Self { summary, pipe: pipe_named(pipe)?, ..Self::default() })
    }

    fn add_detail(&mut self, line: &'static str) -> Option<()> {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("asynchronous", "") => self.is_asynchronous = true,
            ("pipe", text) => self.other_pipes.extend(by_architecture(text, pipe_named)?),
            ("ptx", text) => {
                let (setup, statements) = text.split_once(">> ").unwrap_or(("", text));
                self.samples.push(PtxSample { setup, statements });
            }
            _ => return None,
        }
        Some(())
    }
}

/// `unknown` is a name too.
fn pipe_named(name: &str) -> Option<Option<Pipe>> {
    let pipe = Pipe::NAMES.iter().find(|(_, known)| *known == name).map(|&(pipe, _)| pipe);
    (pipe.is_some() || name == "unknown").then_some(pipe)
}

fn latency_named(name: &str) -> Option<Latency> {
    [Latency::Fixed, Latency::Variable].into_iter().find(|latency| latency.to_string() == name)
}

/// From `VALUE sm70 sm80..sm90`.
fn by_architecture<T: Copy>(text: &str, named: fn(&str) -> Option<T>) -> Option<Vec<(RangeInclusive<u32>, T)>> {
    let mut words = text.split_whitespace();
    let value = named(words.next()?)?;
    let number = |name: &str| name.strip_prefix("sm")?.parse().ok();
    let ends = words.map(|range| range.split_once("..").unwrap_or((range, range)));
    ends.map(|(first, last)| Some((number(first)?..=number(last)?, value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_lists_every_operation_once_and_nothing_else() {
        let heads = OPERATIONS.lines().filter(|line| !line.is_empty() && !line.starts_with(['#', ' ']));
        let mut listed: Vec<_> = heads.filter_map(|line| line.split(' ').next()).collect();
        let missing: Vec<_> = Operation::all().filter(|operation| !listed.contains(&operation.mnemonic())).collect();
        assert_eq!(missing, [], "add these to catalog/operations.txt");
        listed.sort_unstable();
        assert_eq!(listed, Operation::all().map(Operation::mnemonic).collect::<Vec<_>>());
    }

    #[test]
    fn a_summary_is_one_sentence() {
        for summary in Operation::all().filter_map(Operation::summary) {
            assert!(
                summary.starts_with(char::is_uppercase) && summary.ends_with('.') && !summary.contains(". "),
                "{summary}"
            );
        }
    }

    #[test]
    fn a_line_that_makes_no_sense_is_named() {
        assert_eq!(parse("FADD fpu  Adds.", "").err(), Some("FADD fpu  Adds."));
        assert_eq!(parse("FADD fma  Adds.\n  async", "").err(), Some("  async"));
        assert_eq!(parse("", "FADD fixed 70").err(), Some("FADD fixed 70"));
    }
}
