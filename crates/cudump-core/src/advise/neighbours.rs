//! A thread's accesses that lie side by side, and whether they could be one.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use cudump_threads::{Access, AccessKind, Expression, Sources, Space, Symbol};
use foldhash::HashMap;

use super::answer::Rule;
use super::footprint::Footprint;
use super::subject::{Clue, Subject};

const WIDEST: u32 = 16;
/// To issue one more access.
const CYCLES: f64 = 4.0;

/// The first execution of an instruction.
pub struct Member<'a> {
    pub position: usize,
    pub access: &'a Access,
    pub footprint: Footprint,
}

/// How an instruction's address moves from one execution to the next. Only those that move alike stay neighbours.
#[derive(Default)]
pub struct Course {
    start: Option<u32>,
    steps: DefaultHasher,
}

impl Course {
    pub fn add(&mut self, footprint: &Footprint) {
        let Expression { known, terms } = &footprint.expression;
        let Some(first) = footprint.threads.first() else { return };
        known[first].wrapping_sub(*self.start.get_or_insert(known[first])).hash(&mut self.steps);
        terms.iter().for_each(|term| (term.value, term.factors[first]).hash(&mut self.steps));
    }
}

/// Accesses of one kind in one block, whose addresses differ by the same number of bytes in all threads. Each has that.
pub fn groups<'m, 'a>(
    subject: &Subject<'_, '_>,
    members: &'m [Member<'a>],
    courses: &HashMap<usize, Course>,
) -> Vec<BTreeMap<i64, &'m Member<'a>>> {
    let barriers =
        subject.listing.lines.iter().enumerate().filter(|line| line.1.class == Some(cudump_sass::Class::Barrier));
    let barriers = Vec::from_iter(barriers.map(|(position, _)| position));
    let (mut groups, mut index) = (Vec::new(), HashMap::default());
    for member @ Member { position, access, footprint } in members {
        let (Some(first), expression) = (footprint.threads.first(), &footprint.expression) else { continue };
        let shape = Vec::from_iter(
            footprint.threads.iter().map(|thread| expression.known[thread].wrapping_sub(expression.known[first])),
        );
        let terms = Vec::from_iter(expression.terms.iter().map(|term| (term.value, &term.factors)));
        let stretch =
            (subject.listing.graph.index_of(*position), barriers.partition_point(|barrier| barrier < position));
        let course = courses.get(position).map(|course| course.steps.finish());
        let key = (stretch, course, access.kind, access.space, access.width, access.active, shape, terms);
        let group = *index.entry(key).or_insert_with(|| {
            groups.push(BTreeMap::new());
            groups.len() - 1
        });
        groups[group].entry(i64::from(expression.known[first].cast_signed())).or_insert(member);
    }
    groups
}

pub fn find(subject: &Subject<'_, '_>, group: &BTreeMap<i64, &Member<'_>>) -> Vec<Clue> {
    let (mut clues, mut next) = (Vec::new(), i64::MIN);
    for (&start, Member { position, access, footprint }) in group {
        let is_plain = matches!(access.kind, AccessKind::Load | AccessKind::Store)
            && !access.is_matrix
            && subject.listing.code.instruction(*position).is_some_and(|instruction| {
                let is_ordered = instruction.modifiers().any(|modifier| matches!(modifier, "STRONG" | "MMIO" | "CV"));
                !is_ordered && instruction.class() != cudump_sass::Class::AsyncCopy
            });
        if !is_plain || start < next {
            continue;
        }
        let is_filled = |bytes: &u32| {
            (0..*bytes).step_by(access.width as usize).all(|at| group.contains_key(&(start + i64::from(at))))
        };
        let mut widths = [WIDEST, 8, 4].into_iter().filter(|&bytes| bytes > access.width).filter(is_filled);
        let Some((bytes, is_proved)) = widths.find_map(|bytes| Some((bytes, alignment(footprint, bytes)?))) else {
            continue;
        };
        next = start + i64::from(bytes);
        let (count, noun) = (bytes / access.width, if access.kind == AccessKind::Load { "load" } else { "store" });
        let vector = match bytes {
            WIDEST => "float4 or uint4",
            8 => "float2 or uint2",
            _ => "half2 or uint32_t",
        };
        let what = format!("{count} neighbouring {}", subject.spell(*position));
        let fix = match access.space {
            Space::Shared => format!("Use {vector}, with the array aligned to {bytes} bytes"),
            _ => format!("Use {vector}"),
        };
        let evidence = format!(" could be one {noun} of {bytes} bytes");
        let mut clue = Clue::new(Rule::Vectorize, *position, CYCLES * f64::from(count - 1), [&what, &evidence, &fix]);
        clue.assumptions.extend((!is_proved).then(|| "the parameters keep it aligned".into()));
        clues.push(clue);
    }
    clues
}

/// Whether the address is proved to be a multiple. `None` if no choice of the parameters is likely to make it one.
fn alignment(footprint: &Footprint, bytes: u32) -> Option<bool> {
    let (expression, mut is_proved) = (&footprint.expression, true);
    for thread in footprint.threads.iter() {
        expression.known[thread].is_multiple_of(bytes).then_some(())?;
        for term in expression.terms.iter().filter(|term| footprint.zeros(term, thread) < bytes.ilog2()) {
            let is_chosen = term.sources.has_any(Sources::PARAMETER) && !term.sources.has_any(Sources::DATA);
            (is_chosen && !matches!(term.symbol, Symbol::Turn(_))).then_some(())?;
            is_proved = false;
        }
    }
    Some(is_proved)
}
