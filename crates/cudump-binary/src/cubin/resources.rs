//! The registers and memory that a cubin's functions need.

use std::collections::HashMap;

use super::attribute_table::AttributeId;
use super::attributes;
use super::file::Cubin;
use super::relocation_table::RelocationKind;
use super::sections::SectionKind;
use super::symbols::{Symbol, SymbolKind};
use crate::{Fault, Result, Step};

const KEPLER: u32 = 30;
/// Kepler has a whole descriptor in place of a handle, and NVIDIA does not count it.
const SURFACE_DESCRIPTOR: RelocationKind = RelocationKind(8);

/// What a cubin needs. Sizes are in bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Global variables.
    pub global: u64,
    /// The constant banks that all functions share, in the order of their sections.
    pub constants: Vec<ConstantBank>,
    /// One for each of [`Cubin::functions`], in the same order.
    pub functions: Vec<FunctionResources>,
}

/// The part of a constant bank that is in use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConstantBank {
    /// The 3 of `c[0x3]`.
    pub number: u32,
    /// In bytes.
    pub size: u64,
}

/// What one function needs. Sizes are in bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionResources {
    /// Registers per thread. From sm_90 on, it is 0 for a function that is not a kernel.
    pub registers: u32,
    /// Stack per thread: `None` if recursion leaves it open, and 0 before device linking.
    pub stack: Option<u32>,
    /// Static shared memory per block.
    pub shared: u64,
    /// Local memory per thread, apart from the stack.
    pub local: u64,
    /// The function's own constant banks, in the order of their sections.
    pub constants: Vec<ConstantBank>,
    /// Texture references, which texture objects have replaced.
    pub textures: u32,
    /// Surface references.
    pub surfaces: u32,
    /// Sampler references.
    pub samplers: u32,
}

impl Cubin<'_> {
    /// Gathers what the cubin needs from its sections and attributes.
    pub fn resources(&self) -> Result<Resources> {
        let symbols = self.symbols()?;
        let mut resources = Resources { functions: self.registers_and_stacks(&symbols)?, ..Resources::default() };
        let function_at = |section: u32| self.code_sections.binary_search(&(section as usize)).ok();
        let mut size_read = 0_u64;
        let mut read = |size: u64| {
            size_read = size_read.saturating_add(size);
            let overlap = || Fault::damaged("the sections overlap; the cubin looks damaged");
            if size_read > self.bytes.len() as u64 { Err(overlap()) } else { Ok(()) }
        };
        let has_image_slots = self.header_target().number < KEPLER;
        let mut of_module = FunctionResources::default();
        for (index, section) in self.sections.iter().enumerate() {
            let name = self.names_from(index);
            let function = function_at(section.info).map(|position| &mut resources.functions[position]);
            if let Some((number, _)) = constant_bank(name) {
                let banks = function.map_or(&mut resources.constants, |function| &mut function.constants);
                banks.push(ConstantBank { number, size: section.size });
            } else if name.starts_with(b".nv.global\0") || name.starts_with(b".nv.global.init\0") {
                resources.global = resources.global.saturating_add(section.size);
            } else if has_image_slots && name.starts_with(b".nv.info") {
                read(section.size)?;
                let slots = self
                    .attributes(index)
                    .map_while(Result::ok)
                    .filter(|attribute| attribute.id == AttributeId::IMAGE_SLOT);
                let bound = slots.filter_map(|slot| slot.words().next());
                function.unwrap_or(&mut of_module).count_references(bound.collect(), &symbols);
            } else if let Some(function) = function {
                if name.starts_with(b".nv.shared.") {
                    function.shared = section.size;
                } else if name.starts_with(b".nv.local.") {
                    function.local = section.size;
                }
            } else if section.kind == SectionKind::REL && name.starts_with(b".rel.nv.constant") {
                read(section.size)?;
                let bank = self.sections.get(section.info as usize);
                if let Some(position) = bank.and_then(|bank| function_at(bank.info)) {
                    // The driver writes the handle of each reference into the kernel's constant bank.
                    let handles =
                        self.relocations(index)?.into_iter().filter(|handle| handle.kind != SURFACE_DESCRIPTOR);
                    resources.functions[position]
                        .count_references(handles.map(|handle| handle.symbol).collect(), &symbols);
                }
            }
        }
        // A text cubin does not say which kernel uses a texture.
        if self.is_text() {
            resources.functions.iter_mut().for_each(|function| function.textures = of_module.textures);
        }
        Ok(resources)
    }

    fn registers_and_stacks(&self, symbols: &[Symbol<'_>]) -> Result<Vec<FunctionResources>> {
        let info = self.section_index(b".nv.info").map(|index| self.section_data(index)).transpose()?;
        let mut figures = HashMap::new();
        for attribute in attributes::parse(info.unwrap_or_default()) {
            let attribute = attribute.map_err(|error| error.within([Step::Section(".nv.info".into())]))?;
            figures.extend(attribute.symbol_and_figure().map(|(symbol, figure)| ((attribute.id, symbol), figure)));
        }
        let functions = self.code_sections.iter().map(|&index| {
            let section = &self.sections[index];
            let (section_registers, symbol) = (section.registers(), section.function_symbol());
            let is_kernel = symbols.get(symbol as usize).is_some_and(Symbol::is_kernel);
            let figure = |id| figures.get(&(id, symbol)).copied();
            FunctionResources {
                registers: figure(AttributeId::REGCOUNT).filter(|_| is_kernel).unwrap_or(section_registers),
                stack: Some(figure(AttributeId::MIN_STACK_SIZE).unwrap_or(0)).filter(|&size| size != u32::MAX),
                ..FunctionResources::default()
            }
        });
        Ok(functions.collect())
    }
}

impl FunctionResources {
    fn count_references(&mut self, mut indices: Vec<u32>, symbols: &[Symbol<'_>]) {
        indices.sort_unstable();
        indices.dedup();
        for symbol in indices.iter().filter_map(|&index| symbols.get(index as usize)) {
            match symbol.kind {
                SymbolKind::TEXTURE => self.textures += 1,
                SymbolKind::SAMPLER => self.samplers += 1,
                SymbolKind::SURFACE => self.surfaces += 1,
                _ => {}
            }
        }
    }
}

/// The 2 and the `k` of `.nv.constant2.k`. The name may be given with the rest of its table.
pub fn constant_bank(name: &[u8]) -> Option<(u32, &[u8])> {
    let rest = name.strip_prefix(b".nv.constant")?;
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| matches!(byte, b'.' | 0)).unwrap_or(rest.len()));
    Some((std::str::from_utf8(digits).ok()?.parse().ok()?, rest.strip_prefix(b".").unwrap_or_default()))
}
