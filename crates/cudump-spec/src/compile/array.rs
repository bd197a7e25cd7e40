//! The arrays of the generated module, in which equal stretches are stored once.

use std::collections::HashMap;
use std::hash::Hash;

/// The printer copies this many bytes for every spelling.
pub const COPY_WIDTH: usize = 32;

#[derive(Default)]
pub struct Array<T> {
    pub items: Vec<T>,
    starts: HashMap<Vec<T>, usize>,
}

impl<T: Clone + Eq + Hash> Array<T> {
    pub fn start_of(&mut self, stretch: Vec<T>) -> usize {
        *self.starts.entry(stretch).or_insert_with_key(|stretch| {
            self.items.extend_from_slice(stretch);
            self.items.len() - stretch.len()
        })
    }

    /// The `Span` expression of the stretch.
    pub fn add(&mut self, stretch: Vec<T>) -> String {
        let length = stretch.len();
        format!("Span({}, {length})", self.start_of(stretch))
    }
}

/// Tables of spellings. Each spelling is its offset in one text, shifted left by 8, plus its length.
#[derive(Default)]
pub struct Texts {
    spellings: Array<u32>,
    offsets: HashMap<String, usize>,
    text: String,
}

impl Texts {
    /// The index of the table's first spelling.
    pub fn table(&mut self, entries: Vec<String>) -> usize {
        let spelling = |entry: String| {
            let length = entry.len();
            let offset = *self.offsets.entry(entry).or_insert_with_key(|entry| {
                self.text += entry;
                self.text.len() - length
            });
            u32::try_from(offset << 8 | length).expect("less than 16 MB of text")
        };
        let table = entries.into_iter().map(spelling).collect();
        self.spellings.start_of(table)
    }

    pub fn finish(self) -> (Vec<u8>, String) {
        (self.spellings.items.into_iter().flat_map(u32::to_le_bytes).collect(), self.text + &" ".repeat(COPY_WIDTH))
    }
}
