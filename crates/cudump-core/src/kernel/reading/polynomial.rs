//! Sums of products of named values, modulo 2³².

use std::rc::Rc;

use crate::wording::cut;

const MAX_TERMS: usize = 8;
const MAX_DEGREE: usize = 4;

/// A value that is not taken apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Atom {
    pub kind: AtomKind,
    pub text: Rc<str>,
    /// The positions of the instructions and loops on which it depends.
    pub origins: Rc<[usize]>,
}

/// In the order in which a sum is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AtomKind {
    /// A parameter of 8 bytes, or where a space of memory starts.
    Pointer,
    Named,
    /// What some instruction left in a register.
    Opaque,
}

/// Each term is its atoms in order, and a factor that is not 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Polynomial(Rc<[Term]>);

type Term = (Rc<[Atom]>, u32);

impl Polynomial {
    pub fn number(value: u32) -> Self {
        Self(if value == 0 { Rc::default() } else { Rc::new([(Rc::default(), value)]) })
    }

    pub fn atom(kind: AtomKind, text: &str, origins: &[usize]) -> Self {
        Self(Rc::new([(Rc::new([Atom { kind, text: text.into(), origins: origins.into() }]), 1)]))
    }

    pub fn as_number(&self) -> Option<u32> {
        match &self.0[..] {
            [] => Some(0),
            [(atoms, value)] if atoms.is_empty() => Some(*value),
            _ => None,
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter().flat_map(|term| term.0.iter())
    }

    /// Adds `factor` times another. It is `None` if that is more than anyone would read, like the next.
    pub fn plus(&self, factor: u32, other: &Self) -> Option<Self> {
        let scaled = other.0.iter().map(|(atoms, own)| (atoms.clone(), own.wrapping_mul(factor)));
        Self::of_terms(self.0.iter().cloned().chain(scaled).collect())
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let pairs = self.0.iter().flat_map(|first| other.0.iter().map(move |second| (first, second)));
        Self::of_terms(Vec::from_iter(pairs.map(|(first, second)| {
            let atoms = match (&first.0, &second.0) {
                (none, atoms) | (atoms, none) if none.is_empty() => atoms.clone(),
                (first, second) => {
                    let mut atoms = [&first[..], second].concat();
                    atoms.sort();
                    atoms.into()
                }
            };
            (atoms, first.1.wrapping_mul(second.1))
        })))
    }

    /// Leaves out the terms that have this atom.
    pub fn without(&self, text: &str) -> Self {
        Self(self.0.iter().filter(|term| term.0.iter().all(|atom| *atom.text != *text)).cloned().collect())
    }

    fn of_terms(mut terms: Vec<Term>) -> Option<Self> {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| next.0 == kept.0 && (kept.1 = kept.1.wrapping_add(next.1), true).1);
        terms.retain(|term| term.1 != 0);
        (terms.len() <= MAX_TERMS && terms.iter().all(|term| term.0.len() <= MAX_DEGREE)).then_some(Self(terms.into()))
    }

    /// `in + 4 * (blockIdx.x * 256 + threadIdx.x) + 16`.
    pub fn describe(&self) -> String {
        let is_pointer = |term: &&Term| matches!(&term.0[..], [atom] if atom.kind == AtomKind::Pointer && term.1 == 1);
        let pointer = self.0.iter().find(is_pointer);
        let mut index: Vec<_> = self.0.iter().filter(|&term| !term.0.is_empty() && Some(term) != pointer).collect();
        index.sort_by_key(|term| {
            (term.1.cast_signed() < 0, std::cmp::Reverse((term.0.len(), term.1.cast_signed().unsigned_abs())))
        });
        // The size of an element is a power of 2, up to 16.
        let size = index.iter().map(|term| 1 << term.1.trailing_zeros().min(4)).min().filter(|_| pointer.is_some());
        let size = size.filter(|&size| index.len() > 1 || i64::from(index[0].1.cast_signed()) == size);
        let size: i64 = size.unwrap_or(1);
        let product = |term: &Term| {
            let factor = i64::from(term.1.cast_signed()) / size;
            let names = term.0.iter().map(|atom| atom.text.to_string());
            (factor < 0, Vec::from_iter(names.chain((factor.abs() != 1).then(|| number(factor.abs())))).join(" * "))
        };
        let inner = sum(index.iter().map(|term| product(term)));
        let middle = match index.len() {
            0 => Vec::new(),
            _ if size == 1 => index.iter().map(|term| product(term)).collect(),
            1 => vec![(false, format!("{size} * {inner}"))],
            _ => vec![(false, format!("{size} * ({inner})"))],
        };
        let constant = self.0.first().filter(|term| term.0.is_empty()).map(|term| i64::from(term.1.cast_signed()));
        let parts = pointer.map(|term| (false, cut(&term.0[0].text, 40))).into_iter().chain(middle);
        sum(parts.chain(constant.map(|constant| (constant < 0, number(constant.abs())))))
    }

    /// The same, in parentheses unless it is one word.
    pub fn describe_as_operand(&self) -> String {
        let is_one_word =
            self.0.len() <= 1 && self.0.iter().all(|term| term.0.is_empty() || (term.0.len(), term.1) == (1, 1));
        match self.as_number() {
            Some(mask @ 64..) if !mask.is_power_of_two() => format!("{mask:#x}"),
            _ if is_one_word => self.describe(),
            _ => format!("({})", self.describe()),
        }
    }
}

/// Each part with whether it is subtracted.
fn sum(parts: impl Iterator<Item = (bool, String)>) -> String {
    let text = parts.fold(String::new(), |text, (is_negative, part)| {
        let signs = if text.is_empty() { ["", "-"] } else { [" + ", " - "] };
        text + signs[usize::from(is_negative)] + &part
    });
    if text.is_empty() { "0".into() } else { text }
}

fn number(value: i64) -> String {
    if value < 1 << 24 { value.to_string() } else { format!("{value:#x}") }
}
