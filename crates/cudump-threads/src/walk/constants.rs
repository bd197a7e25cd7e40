//! What a thread is given: special registers, parameters, the constant banks and the addresses of symbols.

use cudump_analysis::{Constant, ConstantOperand};
use cudump_binary::{RelocatedValue, Relocation, ValuePart};

use super::walker::Walker;
use crate::launch::{MAX_THREADS, ParameterIndex, WARP_SIZE};
use crate::meaning::Primitive;
use crate::place::Space;
use crate::symbolic::{Facts, Input, Sources, Spread, Value};

/// Where the stack is taken to start. Nothing depends on the choice.
pub const STACK_TOP: u32 = 0x00ff_f000;
/// Before Volta the windows lie at multiples of this in the low 4 GiB.
const WINDOW_BITS: u32 = 24;
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 0xffff, 0xffff];
const MAX_CLUSTER_SIZE: i64 = 16;
/// No GPU has more shared memory.
const MAX_SHARED: i64 = 1 << 19;

impl Walker<'_> {
    fn input(&mut self, input: Input, sources: Sources, range: Option<(i64, i64)>) -> Value {
        let facts = Facts::any(Spread::Block, sources);
        self.algebra.input(input, range.map_or(facts, |(low, high)| facts.between(low, high)))
    }

    pub fn lane(&mut self, word_of: impl Fn(u32) -> u32) -> Value {
        self.algebra.for_each_thread(|thread| word_of((thread % WARP_SIZE) as u32))
    }

    pub fn special(&mut self, name: &str) -> Value {
        let axis = name.bytes().last().map_or(0, |letter| letter.wrapping_sub(b'X'));
        match name {
            // A debug build traps if the stack pointer is below the second.
            "SRZ" | "SR_LMEMHIOFF" => Value::ZERO,
            "SR_TID.X" | "SR_TID.Y" | "SR_TID.Z" if self.settings.any_block => {
                let facts = Facts::any(Spread::Thread, Sources::BLOCK_SIZE).between(0, MAX_THREADS as i64 - 1);
                self.algebra.input(Input::ThreadIndex(axis), facts)
            }
            "SR_TID.X" | "SR_TID.Y" | "SR_TID.Z" => {
                self.algebra.for_each_thread(|thread| self.launch.block.index_of(thread)[usize::from(axis)])
            }
            "SR_CTAID.X" | "SR_CTAID.Y" | "SR_CTAID.Z" => self.block_index(axis),
            "SR_LANEID" => self.lane(|lane| lane),
            "SR_EQMASK" => self.lane(|lane| 1 << lane),
            "SR_LTMASK" => self.lane(|lane| (1 << lane) - 1),
            "SR_LEMASK" => self.lane(|lane| u32::MAX >> (31 - lane)),
            "SR_GTMASK" => self.lane(|lane| !(u32::MAX >> (31 - lane))),
            "SR_GEMASK" => self.lane(|lane| u32::MAX << lane),
            "SR_SWINHI" => self.window(Space::Shared),
            "SR_LWINHI" => self.window(Space::Local),
            "SR_CgaCtaId" => self.input(Input::ClusterRank, Sources::NONE, Some((0, MAX_CLUSTER_SIZE - 1))),
            "SR_CgaSize" | "SR_SMEMSZ" | "SR_NTID" => self.unknown_word(Spread::Block),
            _ => self.unknown_word(Spread::Thread),
        }
    }

    fn block_index(&mut self, axis: u8) -> Value {
        let side = self.launch.grid.map_or(MAX_GRID, |grid| grid.0)[usize::from(axis)];
        match &self.settings.guess {
            Some(guess) => self.algebra.number(guess.block_index[usize::from(axis)]),
            None if side <= 1 => Value::ZERO,
            None => self.input(Input::BlockIndex(axis), Sources::BLOCK_INDEX, Some((0, i64::from(side) - 1))),
        }
    }

    fn window(&mut self, space: Space) -> Value {
        let sources = if space == Space::Shared { Sources::SHARED_WINDOW } else { Sources::LOCAL_WINDOW };
        let (facts, zeros) = (Facts::any(Spread::Block, sources), if self.kernel.sm < 70 { WINDOW_BITS } else { 0 });
        let greatest = if self.kernel.sm < 70 { 0xff << WINDOW_BITS } else { 0xffff };
        self.algebra.input(Input::Window(space), facts.between(1 << zeros, greatest).with_zeros(zeros))
    }

    /// A word of a bank, as the code of a section sees it.
    pub fn constant(&mut self, section: usize, bank: u8, offset: u32) -> Value {
        let section = if bank == 0 { self.kernel.section } else { section };
        if let Some(&value) = self.notes.constants.get(&(section, bank, offset)) {
            return value;
        }
        let operand = ConstantOperand { bank: bank.into(), offset: offset.into(), is_indexed: false };
        let value = match self.kernel.banks.find(section, operand) {
            Some(Constant::Driver(name)) => self.of_driver(name),
            Some(Constant::Parameter { number, offset: within, .. }) => {
                Some(self.parameter(ParameterIndex { index: number, offset: within }, offset))
            }
            Some(Constant::Literal(bytes)) => {
                bytes.first_chunk().map(|&word| self.algebra.number(u32::from_le_bytes(word)))
            }
            Some(Constant::Address { symbol, is_high_half }) => {
                let index = self.kernel.catalog.symbols.iter().position(|known| std::ptr::eq(known, symbol));
                index.map(|index| self.address_of(index as u32, 0, is_high_half))
            }
            Some(Constant::Variable(..)) => None,
            None => self.window_constant(offset).filter(|_| bank == 0),
        };
        let value = value.unwrap_or_else(|| self.input(Input::Constant { bank, offset }, Sources::DATA, None));
        self.notes.constants.insert((section, bank, offset), value);
        value
    }

    fn of_driver(&mut self, name: &str) -> Option<Value> {
        let axis = name.bytes().last()?.wrapping_sub(b'x');
        let grid = self.launch.grid.or(self.settings.guess.as_ref().and_then(|guess| guess.grid));
        Some(match (name.split('.').next()?, grid, self.launch.dynamic_shared) {
            ("blockDim", ..) if self.settings.any_block => {
                self.input(Input::BlockSize(axis), Sources::BLOCK_SIZE, Some((1, MAX_THREADS as i64)))
            }
            ("blockDim", ..) => self.algebra.number(self.launch.block.0[usize::from(axis)]),
            ("gridDim", Some(grid), _) => self.algebra.number(grid.0[usize::from(axis)]),
            ("gridDim", None, _) => {
                self.input(Input::GridSize(axis), Sources::GRID_SIZE, Some((1, MAX_GRID[usize::from(axis)].into())))
            }
            ("dynamic shared size", _, Some(size)) => self.algebra.number(size),
            ("dynamic shared size", _, None) => {
                self.input(Input::DynamicShared, Sources::DYNAMIC_SHARED, Some((0, MAX_SHARED)))
            }
            ("stack start", ..) => self.algebra.number(STACK_TOP),
            _ => return None,
        })
    }

    /// Where the driver tells the generic addresses of shared and local memory.
    fn window_constant(&mut self, offset: u32) -> Option<Value> {
        match (self.kernel.sm, offset) {
            (..70, 0) | (70..100, 0x1c) => Some(self.window(Space::Shared)),
            (..70, 4) | (70..100, 0x24) | (100.., 0x2fc) => Some(self.window(Space::Local)),
            (70..100, 0x18 | 0x20) | (100.., 0x2f8) => Some(Value::ZERO),
            _ => None,
        }
    }

    /// The word may hold several small parameters, of which some are given.
    fn parameter(&mut self, index: ParameterIndex, offset_in_bank: u32) -> Value {
        let pointer = ParameterIndex { offset: index.offset & !7, ..index };
        let is_guessed_pointer = self.settings.guess.as_ref().is_some_and(|guess| guess.pointers.contains(&pointer));
        if self.launch.buffers.contains_key(&pointer) || is_guessed_pointer {
            let high = self.input(Input::Buffer(pointer), Sources::BUFFER, Some((0x100, 0x7fff)));
            return if index == pointer { Value::ZERO } else { high };
        }
        let bytes = [0, 1, 2, 3].map(|byte| self.given_byte(offset_in_bank.saturating_add(byte)));
        let open = u32::from_le_bytes(bytes.map(|byte| if byte.is_none() { 0xff } else { 0 }));
        let symbol = self.input(Input::Parameter(index), Sources::PARAMETER, None);
        let symbol = self.algebra.with_number(Primitive::And, symbol, open);
        self.algebra.add_number(symbol, u32::from_le_bytes(bytes.map(Option::unwrap_or_default)))
    }

    fn given_byte(&self, offset_in_bank: u32) -> Option<u8> {
        let operand = ConstantOperand { bank: 0, offset: offset_in_bank.into(), is_indexed: false };
        let Constant::Parameter { number, offset, size } = self.kernel.banks.find(self.kernel.section, operand)? else {
            return None;
        };
        let mut earlier = self.launch.parameters.range(..=ParameterIndex { index: number, offset });
        let given = earlier.next_back().filter(|given| given.0.index == number).and_then(|(field, &value)| {
            let is_long = size == 8 || !(i128::from(i32::MIN)..=u32::MAX.into()).contains(&value);
            value.to_le_bytes()[..if is_long { 8 } else { 4 }].get((offset - field.offset) as usize).copied()
        });
        given.or_else(|| {
            let word = match (size, offset) {
                (..4, _) => 1,
                (8, 4..) => 0,
                _ => self.settings.guess.as_ref()?.integers?.word(number + offset / 4),
            };
            self.settings.guess.as_ref()?.integers.map(|_| word.to_le_bytes()[offset as usize % 4])
        })
    }

    pub fn relocated(&mut self, relocation: Option<Relocation>) -> Value {
        let known = relocation.and_then(|relocation| Some((relocation, relocation.kind.effect()?)));
        match known.filter(|(_, effect)| effect.value != RelocatedValue::ConstantPlace) {
            Some((relocation, effect)) => {
                self.address_of(relocation.symbol, relocation.addend.unwrap_or(0), effect.part == ValuePart::High32)
            }
            None => self.unknown_word(Spread::Block),
        }
    }

    fn address_of(&mut self, index: u32, addend: i64, is_high: bool) -> Value {
        let (catalog, facts) = (self.kernel.catalog, Facts::any(Spread::Block, Sources::PLACEMENT));
        if is_high {
            return self.algebra.input(Input::Address { symbol: index, addend, is_high }, facts);
        }
        // Before linking, the value of a shared variable is its alignment.
        let zeros = catalog.symbols.get(index as usize).map_or(0, |symbol| {
            let home = symbol.section().and_then(|section| catalog.cubin.sections().get(section));
            (symbol.value | home.map_or(symbol.value, |home| home.alignment).max(1)).trailing_zeros().min(8)
        });
        let address = self.algebra.input(Input::Address { symbol: index, addend: 0, is_high }, facts.with_zeros(zeros));
        self.algebra.add_number(address, addend as u32)
    }
}
