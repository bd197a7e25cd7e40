//! The rule `misaligned`. A pointer parameter is taken to be aligned as `cudaMalloc` returns it.

use super::outcome::{Fault, Problem, Reason};
use super::report::{Inspection, Suspicion};
use crate::event::{Access, Event};
use crate::kernel::Kernel;
use crate::launch::ParameterIndex;
use crate::place::Space;
use crate::program::Feature;
use crate::symbolic::{Algebra, Condition, Input, Node, Numbers, Sources, Value};

/// How many choices between pointers are looked through.
const MAX_CHOICES: u32 = 4;

pub fn check(inspection: &mut Inspection<'_>) {
    inspection.doubt_features(|feature| feature != Feature::MatrixDescriptor);
    for event in inspection.events {
        match event {
            _ if inspection.should_stop() => return,
            Event::Access(access) if access.is_partial => {
                inspection.doubt(Reason::MayBeMisaligned, access.place, Sources::NONE)
            }
            Event::Access(access) => {
                examine(inspection, access, [access.address, access.high], access.active, MAX_CHOICES)
            }
            _ => {}
        }
    }
}

/// The parameter that an address is counted from: the one whose two words are added to those of the address.
pub fn base_of(kernel: &Kernel<'_>, algebra: &Algebra, [low, high]: [Value; 2]) -> Option<(Value, ParameterIndex)> {
    let (low, high) = (algebra.parts(low).terms, algebra.parts(high).terms);
    let mut bases = low.iter().filter(|term| term.1 == Numbers::ONE).filter_map(|&(symbol, _)| {
        let Some(Input::Parameter(index)) = algebra.as_input(symbol) else { return None };
        let upper = Input::Parameter(ParameterIndex { offset: index.offset + 4, ..index });
        let is_added = high.iter().any(|term| term.1 == Numbers::ONE && algebra.as_input(term.0) == Some(upper));
        let is_whole = kernel.parameters().iter().any(|own| own.ordinal == index.index && own.size >= index.offset + 8);
        (is_added && is_whole && index.offset % 8 == 0).then_some((symbol, index))
    });
    // Of a pointer and an offset of 64 bits, it cannot be told which is which.
    let is_variable =
        |term: &(Value, Numbers)| matches!(algebra.as_input(term.0), Some(Input::Address { .. } | Input::Buffer(_)));
    bases.next().filter(|_| bases.next().is_none() && !high.iter().any(is_variable))
}

fn examine(
    inspection: &mut Inspection<'_>,
    access: &Access,
    address @ [low, _]: [Value; 2],
    active: Condition,
    choices: u32,
) {
    let (algebra, needed) = (&mut *inspection.algebra, access.width.trailing_zeros());
    if algebra.facts(low).zeros() >= needed || active == Condition::NEVER {
        return;
    }
    algebra.spend(4);
    let base =
        base_of(inspection.kernel, algebra, address).filter(|_| matches!(access.space, Space::Global | Space::Generic));
    let mut sum = algebra.parts(low);
    sum.terms.retain(|term| Some(term.0) != base.map(|base| base.0) && algebra.facts_of_term(*term).zeros() < needed);
    let choice = sum.terms.iter().find_map(|term| match *algebra.node(term.0) {
        Node::Select(condition, ..) | Node::Flag(condition) => Some(condition),
        _ => None,
    });
    if let Some(condition) = choice.filter(|_| choices > 0) {
        for active in [algebra.and(active, condition), algebra.and_not(active, condition)] {
            let address = address.map(|word| inspection.algebra.under(word, active));
            examine(inspection, access, address, active, choices - 1);
        }
        return;
    }
    let known_bits = sum.terms.iter().map(|&term| algebra.facts_of_term(term).zeros()).min().unwrap_or(needed);
    let sources = sum.terms.iter().fold(Sources::NONE, |all, term| all | algebra.facts(term.0).sources);
    if algebra.numbers.zeros(sum.known) < known_bits {
        algebra.spend(algebra.thread_count() / 16);
        let remainder = |algebra: &Algebra, thread| algebra.numbers.get(sum.known, thread) & ((1 << known_bits) - 1);
        let misaligned = algebra.may(active).iter().filter(|&thread| remainder(algebra, thread) != 0).collect();
        let sources = sources | algebra.about(active).sources;
        match inspection.pick(misaligned, active, access.is_any_turn) {
            Some((thread, evidence)) => {
                let (remainder, address) =
                    (remainder(inspection.algebra, thread), inspection.algebra.describe(low, inspection.block));
                let problem = Problem::Misaligned {
                    kind: access.kind,
                    space: access.space,
                    width: access.width,
                    remainder,
                    address,
                };
                let fault = Fault { place: access.place, thread, related: None, other_thread: None, problem };
                inspection.suspect(
                    Suspicion { fault, evidence, may_be_harmless: false },
                    Reason::MayBeMisaligned,
                    sources,
                );
            }
            None if !misaligned.is_empty() => inspection.doubt(Reason::MayBeMisaligned, access.place, sources),
            None => {}
        }
    }
    if known_bits < needed {
        inspection.doubt(Reason::MayBeMisaligned, access.place, sources);
    }
}
