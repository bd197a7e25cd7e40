//! What a register holds, in terms of parameters and indices. It is worked out backwards from the question, so a listing
//! pays only for the instructions that lead to its addresses.

use cudump_analysis::{Banks, Catalog, Constant, ConstantOperand, Immediate};
use cudump_sass::{Class, Flow, Instruction, Operation, Register};
use cudump_threads::{Formula, Node, Primitive, Variable};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::polynomial::{AtomKind, Polynomial};
use crate::kernel::listing::FunctionListing;
use crate::kernel::matrix;
use crate::kernel::unit::{Function, Unit};
use crate::names;

const MAX_DEPTH: usize = 160;
const STEPS_FOR_EACH_INSTRUCTION: usize = 16;
const STACK_POINTER: Variable = Variable::Word(1);
const LONGEST_ATOM: usize = 44;
const SPECIAL_REGISTERS: [(&str, &str); 4] =
    [("SR_TID", "threadIdx"), ("SR_CTAID", "blockIdx"), ("SR_LANEID", "lane"), ("SR_CgaCtaId", CLUSTER_RANK)];
pub const CLUSTER_RANK: &str = "block_rank";

pub struct Values<'a> {
    pub parameter_names: Option<Vec<String>>,
    catalog: &'a Catalog<'a>,
    banks: &'a Banks<'a>,
    section: usize,
    listing: &'a FunctionListing<'a>,
    /// It is made for the first question.
    index: Option<Index>,
    known: IndexMap<(Point, Variable), Polynomial, foldhash::fast::RandomState>,
    depth: usize,
    steps_left: usize,
}

#[derive(Default)]
struct Index {
    /// The positions that write each, in order.
    writers: HashMap<Variable, Vec<usize>>,
    /// A call may write any.
    calls: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    AfterInstruction(usize),
    StartOfBlock(usize),
}

impl<'a> Values<'a> {
    pub fn new(unit: &'a Unit<'_>, function: &Function, listing: &'a FunctionListing<'a>) -> Self {
        let (section, steps_left) = (function.section, 1000 + STEPS_FOR_EACH_INSTRUCTION * listing.lines.len());
        let (catalog, banks) = (unit.catalog, unit.banks());
        Self {
            parameter_names: None,
            catalog,
            banks,
            section,
            listing,
            index: None,
            known: IndexMap::default(),
            depth: 0,
            steps_left,
        }
    }

    /// As the instruction at `position` reads it.
    pub fn read(&mut self, position: usize, register: Register) -> Polynomial {
        Variable::of(register).map_or_else(Polynomial::default, |variable| self.before(position, variable))
    }

    pub fn constant(&mut self, position: usize, register: Register) -> Option<u32> {
        self.read(position, register).as_number()
    }

    /// The number of the parameter that it holds, if it holds just one and parameters have no names.
    pub fn parameter(&mut self, position: usize, register: Register) -> Option<u32> {
        self.read(position, register).describe().strip_prefix("param")?.parse().ok()
    }

    /// Of a `tcgen05.mma`.
    pub fn instruction_descriptor(&mut self, position: usize, instruction: &Instruction) -> Option<u32> {
        self.constant(position, *matrix::descriptors(instruction, "idesc").first()?)
    }

    fn before(&mut self, position: usize, variable: Variable) -> Polynomial {
        let block = self.listing.graph.index_of(position);
        let guard = self.listing.code.instruction(position).and_then(|reader| reader.guard());
        let Some(writer) = self.last_writer(block, position, variable) else {
            return self.at(Point::StartOfBlock(block), variable);
        };
        // A write under the reader's own guard has happened whenever the read does.
        let has_happened = self.listing.code.instruction(writer).and_then(|writer| writer.guard()).is_none_or(|its| {
            let changed =
                Variable::of(its.predicate).and_then(|predicate| self.last_writer(block, position, predicate));
            Some(its) == guard && changed < Some(writer)
        });
        if has_happened { self.at(Point::AfterInstruction(writer), variable) } else { self.opaque(writer, variable) }
    }

    fn at_end(&mut self, block: usize, variable: Variable) -> Polynomial {
        match self.last_writer(block, self.listing.graph.blocks[block].instructions.end, variable) {
            Some(writer) if self.listing.code.instruction(writer).is_some_and(|one| one.guard().is_none()) => {
                self.at(Point::AfterInstruction(writer), variable)
            }
            Some(writer) => self.opaque(writer, variable),
            None => self.at(Point::StartOfBlock(block), variable),
        }
    }

    fn at(&mut self, point: Point, variable: Variable) -> Polynomial {
        if let Some(known) = self.known.get(&(point, variable)) {
            return known.clone();
        }
        let opaque = match point {
            Point::AfterInstruction(position) => self.opaque(position, variable),
            Point::StartOfBlock(block) => {
                let start = self.listing.graph.blocks[block].instructions.start;
                let label = self.listing.lines.get(start).and_then(|line| line.label.as_deref());
                let place = label.map_or_else(|| format!("block{block}"), |label| label.trim_start_matches('.').into());
                Polynomial::atom(AtomKind::Opaque, &format!("{variable}@{place}"), &[start])
            }
        };
        // A question that comes round to itself gets this answer.
        self.known.insert((point, variable), opaque.clone());
        if self.depth == MAX_DEPTH || self.steps_left == 0 {
            return opaque;
        }
        (self.depth, self.steps_left) = (self.depth + 1, self.steps_left - 1);
        let value = match point {
            Point::AfterInstruction(position) => self.result(position, variable),
            Point::StartOfBlock(block) => self.on_entry(block, variable, &opaque),
        };
        self.depth -= 1;
        let value = value.unwrap_or(opaque);
        self.known.insert((point, variable), value.clone());
        value
    }

    /// All ways into the block must agree. In a loop, a value may grow by the same step in each turn.
    fn on_entry(&mut self, block: usize, variable: Variable, itself: &Polynomial) -> Option<Polynomial> {
        let FunctionListing { nest, graph, lines, .. } = self.listing;
        let headed = nest.innermost[block].filter(|&index| nest.loops[index].header == block);
        let is_within = |block| headed.is_some_and(|index| nest.holds(index, block));
        let (latches, entries): (Vec<_>, Vec<_>) =
            self.index().predecessors[block].iter().partition(|&&predecessor| is_within(predecessor));
        let first = self.agreed(&entries, variable)?;
        if latches.is_empty() {
            return Some(first);
        }
        let settled = self.known.len();
        let next = self.agreed(&latches, variable);
        let step = next?.plus(u32::MAX, itself)?;
        if step.atoms().flat_map(|atom| atom.origins.iter()).any(|&origin| is_within(graph.index_of(origin))) {
            return None;
        }
        // Those answers were in terms of the value that is only known now.
        self.known.truncate(settled);
        let start = graph.blocks[block].instructions.start;
        let name = format!("turn({})", lines.get(start)?.label.as_deref()?.trim_start_matches('.'));
        first.plus(1, &step.times(&Polynomial::atom(AtomKind::Named, &name, &[start]))?)
    }

    fn agreed(&mut self, blocks: &[usize], variable: Variable) -> Option<Polynomial> {
        let (&first, others) = blocks.split_first()?;
        let value = self.at_end(first, variable);
        others.iter().all(|&other| self.at_end(other, variable) == value).then_some(value)
    }

    fn result(&mut self, position: usize, variable: Variable) -> Option<Polynomial> {
        let code = &self.listing.code;
        let instruction = code.instruction(position)?;
        let mut written = instruction.writes().flat_map(|access| access.registers());
        let word = written.position(|register| Variable::of(register) == Some(variable))?;
        if matches!(instruction.operation(), Operation::S2R | Operation::S2UR) {
            let special = instruction.operands().last()?.to_string();
            let (register, axis) = special.split_at(special.find('.').unwrap_or(special.len()));
            let (_, name) = SPECIAL_REGISTERS.iter().find(|known| known.0 == register)?;
            return Some(Polynomial::atom(AtomKind::Named, &format!("{name}{}", axis.to_lowercase()), &[]));
        }
        let relocations =
            self.catalog.sections[self.section].relocations_in(instruction.address()..code.end_of(position));
        if !relocations.is_empty() {
            return None;
        }
        if let Some(Immediate { bits, .. }) = Immediate::of(&instruction, &code.slots.at(position)) {
            return Some(Polynomial::number(bits));
        }
        if instruction.class() == Class::ConstantMemory {
            let place = ConstantOperand::of(&instruction.constants().next()?.1).filter(|place| !place.is_indexed)?;
            let is_whole = instruction.modifiers().all(|modifier| matches!(modifier, "64" | "128"));
            return self
                .constant_word(ConstantOperand { offset: place.offset + 4 * word as u64, ..place })
                .filter(|_| is_whole);
        }
        let formula = Formula::of(&instruction, false)?;
        let &(_, node) = formula.results.iter().find(|result| result.0 == variable)?;
        self.evaluate(&formula, node, position)
    }

    fn evaluate(&mut self, formula: &Formula, node: usize, position: usize) -> Option<Polynomial> {
        let (primitive, operands) = match formula.nodes[node] {
            Node::Number(number) => return Some(Polynomial::number(number)),
            Node::Read(variable @ Variable::Word(_)) => return Some(self.before(position, variable)),
            Node::Constant { bank, offset } => {
                return self.constant_word(ConstantOperand {
                    bank: bank.into(),
                    offset: offset.into(),
                    is_indexed: false,
                });
            }
            Node::Apply(primitive, operands) => (primitive, operands),
            _ => return None,
        };
        let (a, b) = (self.evaluate(formula, operands[0], position)?, self.evaluate(formula, operands[1], position)?);
        let operator = match (primitive, a.as_number(), b.as_number()) {
            (Primitive::Permute, ..) => return None,
            (_, Some(a), Some(b)) => return Some(Polynomial::number(primitive.of(a, b, 0))),
            (Primitive::Add, ..) => return a.plus(1, &b),
            (Primitive::Subtract, ..) => return a.plus(u32::MAX, &b),
            (Primitive::Multiply, ..) => return a.times(&b),
            (Primitive::ShiftLeft, _, Some(bits)) => return a.times(&Polynomial::number(1_u32.unbounded_shl(bits))),
            (Primitive::Xor, _, Some(u32::MAX)) => return b.plus(u32::MAX, &a),
            (Primitive::And, ..) => "&",
            (Primitive::Or, ..) => "|",
            (Primitive::Xor, ..) => "^",
            (Primitive::ShiftLeft, ..) => "<<",
            (Primitive::ShiftRight | Primitive::SignedShift, ..) => ">>",
            _ => return None,
        };
        let (a, b) = if a.as_number().is_some() && operator.len() == 1 { (b, a) } else { (a, b) };
        let text = format!("({} {operator} {})", a.describe_as_operand(), b.describe_as_operand());
        let atoms = || a.atoms().chain(b.atoms());
        let is_readable = text.len() <= LONGEST_ATOM && atoms().all(|atom| atom.kind != AtomKind::Opaque);
        let origins = Vec::from_iter(atoms().flat_map(|atom| atom.origins.iter().copied()));
        is_readable.then(|| Polynomial::atom(AtomKind::Named, &text, &origins))
    }

    fn constant_word(&self, place: ConstantOperand) -> Option<Polynomial> {
        let (kind, name) = match self.banks.find(self.section, place)? {
            Constant::Driver("stack start") => (AtomKind::Pointer, "stack".into()),
            Constant::Driver(name) if !name.contains(' ') => (AtomKind::Named, name.into()),
            Constant::Parameter { number, offset, size } => {
                let name = self.parameter_names.as_ref().and_then(|names| names.get(number as usize).cloned());
                let name = name.unwrap_or_else(|| format!("param{number}"));
                match (offset, size) {
                    (0, 8) => (AtomKind::Pointer, name),
                    (0, ..8) => (AtomKind::Named, name),
                    _ if offset % 8 == 0 => (AtomKind::Pointer, format!("{name}[+{offset}]")),
                    _ => (AtomKind::Named, format!("{name}[+{offset}]")),
                }
            }
            Constant::Address { symbol, is_high_half: false } => {
                (AtomKind::Pointer, format!("&{}", names::demangle_briefly(&String::from_utf8_lossy(symbol.name()))))
            }
            Constant::Literal(bytes) => return Some(Polynomial::number(u32::from_le_bytes(*bytes.first_chunk()?))),
            _ => return None,
        };
        Some(Polynomial::atom(kind, &name, &[]))
    }

    /// `R2@00d0`.
    fn opaque(&self, position: usize, variable: Variable) -> Polynomial {
        let name = format!("{variable}@{:04x}", self.listing.code.slots.at(position).address);
        Polynomial::atom(AtomKind::Opaque, &name, &[position])
    }

    /// Within the block, before `end`.
    fn last_writer(&mut self, block: usize, end: usize, variable: Variable) -> Option<usize> {
        let (start, index) = (self.listing.graph.blocks[block].instructions.start, self.index());
        let last =
            |positions: &[usize]| positions[..positions.partition_point(|&position| position < end)].last().copied();
        let call = last(&index.calls).filter(|_| variable != STACK_POINTER);
        index.writers.get(&variable).and_then(|writers| last(writers)).max(call).filter(|&position| position >= start)
    }

    fn index(&mut self) -> &Index {
        let FunctionListing { code, graph, .. } = self.listing;
        self.index.get_or_insert_with(|| {
            let mut index = Index { predecessors: graph.predecessors(), ..Index::default() };
            for position in 0..code.slots.len() {
                let instruction = code.instruction(position).filter(|instruction| instruction.flow() != Flow::Call);
                index.calls.extend(instruction.is_none().then_some(position));
                let written = instruction.iter().flat_map(Instruction::writes).flat_map(|access| access.registers());
                written
                    .filter_map(Variable::of)
                    .for_each(|variable| index.writers.entry(variable).or_default().push(position));
            }
            index
        })
    }
}
