//! What the places in the constant banks hold.

use std::ops::RangeInclusive;

use cudump_binary::{Symbol, SymbolKind, constant_bank};
use cudump_sass::{Operand, OperandKind, Value};

use crate::Catalog;

/// What the driver puts before the parameters, as seen in code that reads each of PTX's special registers.
struct DriverLayout {
    architectures: RangeInclusive<u32>,
    block_size: u32,
    grid_size: u32,
    others: &'static [(u32, &'static str)],
}

const STACK: &str = "stack start";
const DESCRIPTOR: &str = "global memory descriptor";
const DYNAMIC_SHARED: &str = "dynamic shared size";
const GRID_ID: &str = "grid id";
const MULTIPROCESSORS: &str = "number of SM ids";

const DRIVER_LAYOUTS: [DriverLayout; 6] = [
    DriverLayout { architectures: 20..=21, block_size: 0x8, grid_size: 0x14, others: &[] },
    DriverLayout {
        architectures: 30..=37,
        block_size: 0x28,
        grid_size: 0x34,
        others: &[(0x44, STACK), (0xdc, GRID_ID), (0x114, DYNAMIC_SHARED)],
    },
    DriverLayout {
        architectures: 50..=62,
        block_size: 0x8,
        grid_size: 0x14,
        others: &[(0x20, STACK), (0x28, GRID_ID), (0xfc, DYNAMIC_SHARED)],
    },
    DriverLayout {
        architectures: 70..=89,
        block_size: 0,
        grid_size: 0xc,
        others: &[
            (0x28, STACK),
            (0x2c, DYNAMIC_SHARED),
            (0x30, GRID_ID),
            (0x10c, MULTIPROCESSORS),
            (0x118, DESCRIPTOR),
        ],
    },
    DriverLayout {
        architectures: 90..=90,
        block_size: 0,
        grid_size: 0xc,
        others: &[
            (0x28, STACK),
            (0x2c, DYNAMIC_SHARED),
            (0x30, GRID_ID),
            (0x10c, MULTIPROCESSORS),
            (0x144, "clusterDim.x"),
            (0x148, "clusterDim.y"),
            (0x14c, "clusterDim.z"),
            (0x15c, "clusterGridDim.x"),
            (0x160, "clusterGridDim.y"),
            (0x164, "clusterGridDim.z"),
            (0x188, "blocks in the cluster"),
            (0x208, DESCRIPTOR),
        ],
    },
    DriverLayout {
        architectures: 100..=121,
        block_size: 0x360,
        grid_size: 0x370,
        others: &[(0x140, GRID_ID), (0x2d0, MULTIPROCESSORS), (0x358, DESCRIPTOR), (0x37c, STACK)],
    },
];

/// An operand such as `c[0x3][R2+0x10]`.
#[derive(Clone, Copy)]
pub struct ConstantOperand {
    pub bank: u32,
    pub offset: u64,
    pub is_indexed: bool,
}

pub enum Constant<'a> {
    Driver(&'static str),
    Parameter {
        number: u32,
        offset: u32,
        size: u32,
    },
    /// A `__constant__` variable, and the offset in it.
    Variable(&'a Symbol<'a>, u64),
    /// The address of a symbol.
    Address {
        symbol: &'a Symbol<'a>,
        is_high_half: bool,
    },
    /// The bytes from there on, which the compiler put there for this function.
    Literal(&'a [u8]),
}

/// The banks that all functions of a cubin share.
pub struct Banks<'a> {
    catalog: &'a Catalog<'a>,
    /// Each with its section, and its variables by offset.
    shared: Vec<(u32, usize, Vec<&'a Symbol<'a>>)>,
}

impl ConstantOperand {
    pub fn of(operand: &Operand) -> Option<Self> {
        let mut values = operand.values();
        let Some(Value::Integer(bank)) = values.next().filter(|_| operand.kind() == OperandKind::Constant) else {
            return None;
        };
        let mut constant = Self { bank: bank.try_into().ok()?, offset: 0, is_indexed: false };
        for value in values {
            match value {
                Value::Integer(offset) => constant.offset = offset.try_into().ok()?,
                Value::Register(register) => constant.is_indexed |= !register.is_constant,
                _ => {}
            }
        }
        Some(constant)
    }
}

impl<'a> Banks<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        let shared = (0..catalog.sections.len()).filter_map(|section| {
            let (bank, _) = constant_bank(catalog.cubin.section_name(section)).filter(|(_, owner)| owner.is_empty())?;
            let symbols = catalog.sections[section].symbols.iter().map(|&index| &catalog.symbols[index]);
            let mut variables: Vec<_> = symbols.filter(|symbol| symbol.kind != SymbolKind::SECTION).collect();
            variables.sort_by_key(|symbol| (symbol.value, symbol.size));
            Some((bank, section, variables))
        });
        Self { catalog, shared: shared.take(32).collect() }
    }

    /// Each with the number of its bank before it.
    pub fn shared_sections(&self) -> impl Iterator<Item = (u32, usize)> {
        self.shared.iter().map(|&(bank, section, _)| (bank, section))
    }

    /// For an operand in this section of code.
    pub fn find(&self, section: usize, operand: ConstantOperand) -> Option<Constant<'a>> {
        let (catalog, ConstantOperand { bank, offset, is_indexed }) = (self.catalog, operand);
        // Tesla has its parameters in shared memory.
        if bank == 0 && catalog.cubin.header_target().number >= 20 {
            let offset = u32::try_from(offset).ok()?;
            let of_driver = || driver_constants(catalog.cubin.header_target().number).find(|place| place.0 == offset);
            let of_driver = || of_driver().filter(|_| !is_indexed).map(|(_, name)| Constant::Driver(name));
            return self.parameter(section, offset).or_else(of_driver);
        }
        let own = catalog.sections[section].own_constants.filter(|&own| catalog.constant_bank(own) == Some(bank));
        let shared = self.shared.iter().find(|shared| shared.0 == bank);
        let holder = own.or(shared.map(|shared| shared.1))?;
        let relocations = catalog.sections[holder].relocations_in(offset.saturating_sub(4)..offset.saturating_add(1));
        if let Some(relocation) =
            relocations.last().filter(|relocation| relocation.offset == offset || catalog.cubin.is_64_bit())
        {
            let symbol = catalog.symbols.get(relocation.symbol as usize)?;
            return (!is_indexed).then_some(Constant::Address { symbol, is_high_half: relocation.offset != offset });
        }
        if own.is_some() {
            let bytes = catalog.cubin.section_data(holder).ok()?.get(offset as usize..)?;
            return (!is_indexed).then_some(Constant::Literal(bytes));
        }
        let variables = &shared?.2;
        let variable = variables[..variables.partition_point(|symbol| symbol.value <= offset)].last()?;
        // The register may hold the address of any of them, unless the offset is that of one.
        let is_certain = !is_indexed || variables.len() == 1 || (offset == variable.value && offset != 0);
        (is_certain && offset - variable.value < variable.size)
            .then(|| Constant::Variable(variable, offset - variable.value))
    }

    /// The bytes of a bank, as this section of code sees it.
    pub fn size(&self, section: usize, bank: u32) -> Option<u64> {
        let (catalog, facts) = (self.catalog, &self.catalog.sections[section]);
        if bank == 0 {
            let last = facts.launch.parameters.last()?;
            return Some([facts.launch.parameter_base?, last.offset, last.size].into_iter().map(u64::from).sum());
        }
        let own = facts.own_constants.filter(|&own| catalog.constant_bank(own) == Some(bank));
        let holder = own.or_else(|| self.shared.iter().find(|shared| shared.0 == bank).map(|shared| shared.1))?;
        Some(catalog.cubin.sections()[holder].size)
    }

    fn parameter(&self, section: usize, offset: u32) -> Option<Constant<'a>> {
        let launch = &self.catalog.sections[section].launch;
        let offset = offset.checked_sub(launch.parameter_base?)?;
        let parameter =
            launch.parameters[..launch.parameters.partition_point(|parameter| parameter.offset <= offset)].last()?;
        let (offset, size) = (offset - parameter.offset, parameter.size);
        (offset < size).then_some(Constant::Parameter { number: parameter.ordinal, offset, size })
    }
}

/// What the driver puts in bank 0 before the parameters, by offset.
pub fn driver_constants(architecture: u32) -> impl Iterator<Item = (u32, &'static str)> {
    DRIVER_LAYOUTS.iter().filter(move |layout| layout.architectures.contains(&architecture)).flat_map(|layout| {
        let block = (layout.block_size..).step_by(4).zip(["blockDim.x", "blockDim.y", "blockDim.z"]);
        let grid = (layout.grid_size..).step_by(4).zip(["gridDim.x", "gridDim.y", "gridDim.z"]);
        block.chain(grid).chain(layout.others.iter().copied())
    })
}
