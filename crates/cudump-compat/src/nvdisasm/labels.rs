//! The names of places in a cubin: its own symbols, and the `.L_x_1` and `.L_1` that a listing adds.

use std::borrow::Cow;

use cudump_analysis::Catalog;
use cudump_binary::{Section, Symbol, SymbolKind};
use foldhash::HashSetExt;

use crate::text::Text;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Label {
    Symbol(usize),
    Code(u32),
    Data(u32),
}

pub struct Labels<'a> {
    pub catalog: &'a Catalog<'a>,
    /// For each symbol, a name that no other has.
    names: Vec<Cow<'a, [u8]>>,
    /// For each section. [`Self::settle`] sorts them by offset, and those of one place stay in the order of the listing.
    places: Vec<Vec<(u64, Label)>>,
    /// For each section of code, a bit for each offset up to its end: whether it has a label.
    taken: Vec<Vec<u64>>,
    /// For each symbol, whether there is a label after its last byte.
    has_end: Vec<bool>,
    code_count: u32,
    data_count: u32,
}

impl<'a> Labels<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let mut repeats = 0;
        let mut seen = foldhash::HashSet::with_capacity(catalog.symbols.len());
        let names = catalog.symbols.iter().map(|symbol| match symbol.name() {
            name if name.is_empty() || seen.insert(name) => Cow::Borrowed(name),
            name => {
                repeats += 1;
                Cow::Owned([name, format!("__{}", repeats - 1).as_bytes()].concat())
            }
        });
        let bits = |(index, section): (usize, &Section)| match catalog.cubin.section_data(index) {
            Ok(code) if section.is_code() => vec![0; code.len() / 64 + 1],
            _ => vec![0; usize::from(section.is_code())],
        };
        let taken = catalog.cubin.sections().iter().enumerate().map(bits).collect();
        let places = vec![Vec::new(); catalog.sections.len()];
        Self {
            catalog,
            names: names.collect(),
            places,
            taken,
            has_end: vec![false; catalog.symbols.len()],
            code_count: 0,
            data_count: 0,
        }
    }

    pub fn name(&self, symbol: usize) -> &[u8] {
        self.names.get(symbol).map_or(b"", |name| name)
    }

    /// Symbols come before all other labels.
    pub fn define(&mut self, section: usize, offset: u64, symbol: usize) {
        self.take(section, offset);
        self.places[section].push((offset, Label::Symbol(symbol)));
    }

    /// Gives a place within code a label, if it has none.
    pub fn require(&mut self, section: usize, offset: u64) {
        if self.take(section, offset) {
            self.offer(section, offset);
        }
    }

    /// Like [`require`](Self::require), but uses up a number even if the place has a label, as NVIDIA's tool mostly does.
    #[inline]
    pub fn offer(&mut self, section: usize, offset: u64) {
        let is_code = !self.taken[section].is_empty();
        let count = if is_code { &mut self.code_count } else { &mut self.data_count };
        self.places[section].push((offset, if is_code { Label::Code(*count) } else { Label::Data(*count) }));
        *count += 1;
        self.take(section, offset);
    }

    pub fn offer_end(&mut self, section: usize, symbol: usize) {
        self.has_end[symbol] = true;
        self.offer(section, end_of(&self.catalog.symbols[symbol]));
    }

    /// Returns whether the place was free.
    #[inline]
    fn take(&mut self, section: usize, offset: u64) -> bool {
        let (bits, bit) = (self.taken[section].get_mut((offset / 64) as usize), 1 << (offset % 64));
        bits.is_none_or(|bits| std::mem::replace(bits, *bits | bit) & bit == 0)
    }

    /// The labels of these sections are given before this, and looked up after it.
    pub fn settle(&mut self, is_done: impl Fn(usize) -> bool) {
        for (_, places) in self.places.iter_mut().enumerate().filter(|(section, _)| is_done(*section)) {
            places.sort_by_key(|place| place.0);
            places.dedup_by(|later, earlier| later.0 == earlier.0 && !matches!(later.1, Label::Symbol(_)));
        }
    }

    /// The label after a symbol's last byte.
    pub fn end(&self, index: usize) -> Option<Label> {
        let symbol = &self.catalog.symbols[index];
        self.at(symbol.section().filter(|_| self.has_end[index])?, end_of(symbol))
    }

    pub fn at(&self, section: usize, offset: u64) -> Option<Label> {
        let places = self.places.get(section)?;
        let last = places[..places.partition_point(|place| place.0 <= offset)].last();
        last.filter(|place| place.0 == offset).map(|place| place.1)
    }

    /// What a branch calls the place: a function's name, if one starts there.
    pub fn as_target(&self, section: usize, offset: u64) -> Option<Label> {
        let here = self.starting_at(section, offset).iter().take_while(|place| place.0 == offset).map(|place| place.1);
        here.reduce(|first, next| if self.is_function(first) { first } else { next })
    }

    pub fn is_function(&self, label: Label) -> bool {
        matches!(label, Label::Symbol(index) if self.catalog.symbols[index].kind == SymbolKind::FUNCTION)
    }

    /// Those of a section at this offset and after it.
    pub fn starting_at(&self, section: usize, offset: u64) -> &[(u64, Label)] {
        let places = &self.places[section];
        &places[places.partition_point(|place| place.0 < offset)..]
    }

    pub fn write(&self, label: Label, out: &mut Vec<u8>) {
        let number = match label {
            Label::Symbol(index) => return out.extend_from_slice(self.name(index)),
            Label::Code(number) | Label::Data(number) => number,
        };
        out.extend_from_slice(b".L_x_");
        out.truncate(out.len() - if matches!(label, Label::Data(_)) { "x_".len() } else { 0 });
        out.put_decimal(number.into());
    }
}

fn end_of(symbol: &Symbol<'_>) -> u64 {
    symbol.value.saturating_add(symbol.size)
}
