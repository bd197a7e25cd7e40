//! The names of places in a cubin: its own symbols, and the `.L_x_1` and `.L_1` that a listing adds.

use std::borrow::Cow;

use cudump_analysis::Catalog;
use cudump_binary::SymbolKind;
use foldhash::HashMapExt;

use crate::text::Text;

const PLACES_FOR_A_SECTION: usize = 16;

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
    /// Until then, the last label of each section and offset.
    latest: foldhash::HashMap<(usize, u64), Label>,
    /// For each symbol, the label after its last byte.
    pub ends: Vec<Option<Label>>,
    code_count: u32,
    data_count: u32,
}

impl<'a> Labels<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let mut repeats = 0;
        let mut seen = foldhash::HashSet::default();
        let names = catalog.symbols.iter().map(|symbol| match symbol.name() {
            name if name.is_empty() || seen.insert(name) => Cow::Borrowed(name),
            name => {
                repeats += 1;
                Cow::Owned([name, format!("__{}", repeats - 1).as_bytes()].concat())
            }
        });
        let (places, ends) = (vec![Vec::new(); catalog.sections.len()], vec![None; catalog.symbols.len()]);
        let latest = foldhash::HashMap::with_capacity(PLACES_FOR_A_SECTION * catalog.sections.len());
        Self { catalog, names: names.collect(), places, latest, ends, code_count: 0, data_count: 0 }
    }

    pub fn name(&self, symbol: usize) -> &[u8] {
        self.names.get(symbol).map_or(b"", |name| name)
    }

    pub fn define(&mut self, section: usize, offset: u64, symbol: usize) {
        self.latest.insert((section, offset), Label::Symbol(symbol));
        self.places[section].push((offset, Label::Symbol(symbol)));
    }

    /// The place's label, which is made if it has none.
    pub fn require(&mut self, section: usize, offset: u64) -> Label {
        self.latest.get(&(section, offset)).copied().unwrap_or_else(|| self.offer(section, offset))
    }

    /// Like [`require`](Self::require), but uses up a number even if the place has a label, as NVIDIA's tool mostly does.
    pub fn offer(&mut self, section: usize, offset: u64) -> Label {
        let is_code = self.catalog.cubin.sections()[section].is_code();
        let count = if is_code { &mut self.code_count } else { &mut self.data_count };
        let label = if is_code { Label::Code(*count) } else { Label::Data(*count) };
        *count += 1;
        *self.latest.entry((section, offset)).or_insert_with(|| {
            self.places[section].push((offset, label));
            label
        })
    }

    /// Labels are given before this, and looked up after it.
    pub fn settle(&mut self) {
        self.places.iter_mut().for_each(|places| places.sort_by_key(|place| place.0));
        self.latest = Default::default();
    }

    pub fn at(&self, section: usize, offset: u64) -> Option<Label> {
        let places = self.places.get(section)?;
        let last = places[..places.partition_point(|place| place.0 <= offset)].last();
        last.filter(|place| place.0 == offset).map(|place| place.1)
    }

    /// What a branch calls the place: a function's name, if one starts there.
    pub fn as_target(&self, section: usize, offset: u64) -> Option<Label> {
        let here = self.starting_at(section, offset).take_while(|place| place.0 == offset).map(|place| place.1);
        here.reduce(|first, next| if self.is_function(first) { first } else { next })
    }

    pub fn is_function(&self, label: Label) -> bool {
        matches!(label, Label::Symbol(index) if self.catalog.symbols[index].kind == SymbolKind::FUNCTION)
    }

    /// Those of a section at this offset and after it.
    pub fn starting_at(&self, section: usize, offset: u64) -> impl Iterator<Item = (u64, Label)> {
        let places = &self.places[section];
        places[places.partition_point(|place| place.0 < offset)..].iter().copied()
    }

    pub fn write(&self, label: Label, out: &mut Vec<u8>) {
        let (prefix, number): (&[u8], _) = match label {
            Label::Symbol(index) => return out.extend_from_slice(self.name(index)),
            Label::Code(number) => (b".L_x_", number),
            Label::Data(number) => (b".L_", number),
        };
        out.extend_from_slice(prefix);
        out.put_decimal(number.into());
    }
}
