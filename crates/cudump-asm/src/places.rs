//! Where the instructions of a function stand.

use cudump_sass::{InstructionSet, Layout};

/// From sm_80 on, the compiler leaves at least this much after the last instruction, for the fetches that run ahead.
const FETCH_AHEAD: u64 = 128;

/// The instructions are known by their positions. Padding is none of them.
#[derive(Debug, Clone, Default)]
pub struct Places {
    pub addresses: Vec<u64>,
    /// Where jumps to each instruction lead, which may be a control word before it. One more gives their end.
    pub starts: Vec<u64>,
    /// With padding.
    pub size: u64,
}

impl Places {
    /// Without padding so far.
    pub fn new(set: &'static InstructionSet, sizes: impl Iterator<Item = usize>) -> Self {
        let (mut layout, mut places) = (Layout::new(set), Self::default());
        for size in sizes {
            places.starts.push(layout.label_address());
            places.addresses.push(layout.next_address());
            layout.reserve(size);
        }
        places.size = layout.label_address();
        places.starts.push(places.size);
        places
    }

    pub fn end(&self) -> u64 {
        self.starts[self.addresses.len()]
    }

    /// The first instruction at or after the address.
    pub fn position(&self, address: u64) -> usize {
        self.addresses.partition_point(|&other| other < address)
    }

    pub fn instruction_at(&self, address: u64) -> Option<usize> {
        self.addresses.binary_search(&address).ok()
    }

    /// The place before an instruction or at the end that a label can give this address to.
    pub fn label_at(&self, address: u64) -> Option<usize> {
        self.instruction_at(address).or_else(|| self.starts.binary_search(&address).ok())
    }

    /// Pads as the compiler does.
    pub fn pad(&mut self, set: &InstructionSet) {
        self.size = match set.sm() {
            80.. => (self.end() + FETCH_AHEAD).next_multiple_of(128),
            70.. => self.end().next_multiple_of(128),
            30.. => self.end().next_multiple_of(64),
            _ => self.end(),
        };
    }

    /// The bytes of these words in these places, with padding.
    pub fn fill(&self, set: &'static InstructionSet, words: &[u128]) -> Vec<u8> {
        let mut layout = Layout::new(set);
        for ((&word, &address), &end) in words.iter().zip(&self.addresses).zip(&self.starts[1..]) {
            layout.reserve((end - address) as usize);
            layout.put(address, word);
        }
        if let Some(trap) =
            bare_trap(set).filter(|trap| self.end().is_multiple_of(64) && self.size == self.end() + trap.len() as u64)
        {
            layout.code.extend(trap);
        } else if let Some(nop) = padding(set) {
            while layout.next_address() + set.word_size() as u64 <= self.size {
                let address = layout.next_address();
                layout.reserve(set.word_size());
                layout.put(address, nop);
            }
        }
        layout.code
    }
}

/// The word that the compiler pads with, where it does.
pub fn padding(set: &'static InstructionSet) -> Option<u128> {
    let nop = set.encode("NOP", 0).ok().filter(|_| set.is_scheduled())?;
    Some(nop.word() & !set.scheduling_mask() | set.idle_control())
}

/// Where the branch that ends a function would start a bundle, some compilers for Kepler leave out the control word.
pub fn bare_trap(set: &'static InstructionSet) -> Option<Vec<u8>> {
    let branch = (30..50).contains(&set.sm()).then(|| set.encode("BRA 0x0", 0).ok()).flatten()?.word();
    let words = [branch].into_iter().chain(std::iter::repeat_n(padding(set)?, 7));
    Some(words.flat_map(|word| (word as u64).to_le_bytes()).collect())
}
