//! The labels of one function.

use std::collections::BTreeMap;

use cudump_binary::SymbolKind;

use crate::holders::Held;
use crate::places::Places;
use crate::study::{StudiedFunction, Study};
use crate::words::{EXACT, OWN_POSITION};

pub struct Labels<'a> {
    places: &'a Places,
    /// By the position of the instruction after them. Operands name the first.
    names: BTreeMap<usize, Vec<String>>,
    own_positions: BTreeMap<usize, String>,
}

impl<'a> Labels<'a> {
    pub fn new(study: &Study<'_>, section: usize, function: &'a StudiedFunction<'_>) -> Self {
        let (catalog, StudiedFunction { places, holders, marks, .. }) = (&study.catalog, function);
        let mut labels = Self { places, names: BTreeMap::new(), own_positions: BTreeMap::new() };
        for &index in &catalog.sections[section].symbols {
            let symbol = &catalog.symbols[index];
            let name = study
                .names
                .unique(catalog, index as u32)
                .filter(|_| symbol.value != 0 && symbol.kind != SymbolKind::SECTION);
            if let Some((position, name)) = places.label_at(symbol.value).zip(name) {
                labels.names.entry(position).or_default().push(name.into());
            }
        }
        for held in holders.operands.values() {
            if let &Held::OwnPosition(address) = held {
                let name = format!("{OWN_POSITION}{}", labels.own_positions.len());
                labels.own_positions.insert(places.position(address), name);
            }
        }
        let named =
            holders.addresses(catalog, section).chain(marks.all.iter().flat_map(|mark| mark.targets.iter().copied()));
        for position in named.filter_map(|address| places.label_at(address)) {
            labels.names.entry(position).or_default();
        }
        let unnamed = labels.names.iter_mut().filter(|(_, names)| names.is_empty());
        for (number, (position, names)) in unnamed.enumerate() {
            names.push(labels.own_positions.get(position).cloned().unwrap_or_else(|| format!(".L{number}")));
        }
        labels
    }

    /// In order, each with the position of the instruction after it.
    pub fn definitions(&self) -> impl Iterator<Item = (usize, &str)> {
        self.names.iter().flat_map(|(&position, names)| names.iter().map(move |name| (position, name.as_str())))
    }

    /// The number itself, if it is the address of no instruction.
    pub fn name(&self, address: u64) -> String {
        let label = self.places.label_at(address).and_then(|position| Some((position, &self.names.get(&position)?[0])));
        match label {
            Some((position, name)) if self.places.starts[position] == address => name.clone(),
            Some((_, name)) => format!("{name}{EXACT}"),
            None => format!("{address:#x}"),
        }
    }

    pub fn list(&self, addresses: &[u64]) -> String {
        addresses.iter().map(|&address| self.name(address)).collect::<Vec<_>>().join(", ")
    }
}
