//! Says in the text form as much of an ELF cubin as that has words for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::cubin::file::Cubin;
use crate::cubin::resources::constant_bank;
use crate::cubin::text_blocks::{Block, Field};
use crate::{Abi, AttributeId, Fault, Result, Section, SectionKind, Symbol, SymbolKind, bytes};

const INDEPENDENT_TEXTURES: u32 = 0x200;
/// Bounds the work on sections and variables that share their bytes.
const READS_OF_CUBIN: u64 = 4;

/// What a function's other sections add to its block.
#[derive(Default)]
struct Extras<'a> {
    barriers: Option<u8>,
    uses_ctaid_z: bool,
    constants: Vec<Block<'a>>,
}

pub fn from_elf<'a>(cubin: &'a Cubin<'_>, positions: impl Iterator<Item = usize>) -> Result<Vec<Block<'a>>> {
    let symbols = cubin.symbols()?;
    let mut variables: HashMap<usize, Vec<&Symbol<'a>>> = HashMap::new();
    for symbol in symbols.iter().filter(|symbol| is_variable(symbol) && symbol.size != 0) {
        symbol.section().into_iter().for_each(|section| variables.entry(section).or_default().push(symbol));
    }
    let mut extras: HashMap<usize, Extras<'a>> =
        cubin.functions().map(|function| (function.section, Extras::default())).collect();
    let (mut texture_units, mut module) = (BTreeMap::new(), Vec::new());
    let relocations = cubin.sections().iter().filter(|section| is_relocations(section));
    let relocated: HashSet<_> = relocations.map(|section| section.info as usize).collect();
    let mut size_left = READS_OF_CUBIN * cubin.bytes.len() as u64;
    let mut read = |size: u64| {
        size_left =
            size_left.checked_sub(size).ok_or_else(|| Fault::damaged("parts overlap; the cubin looks damaged"))?;
        Ok(())
    };
    for (index, section) in cubin.sections().iter().enumerate() {
        let (name, mut function) = (cubin.names_from(index), extras.get_mut(&(section.info as usize)));
        if let Some((bank, _)) = constant_bank(name) {
            let data = cubin.section_data(index)?;
            match (function, variables.get(&index)) {
                (Some(function), _) => function.constants.push(constants("const", None, bank, 0, data)),
                // The `reloc` blocks stand for a bank of nothing but addresses.
                (None, None) if relocated.contains(&index) && data.iter().all(|&byte| byte == 0) => {}
                (None, None) => module.push(constants("consts", None, bank, 0, data)),
                (None, Some(variables)) => {
                    for variable in variables {
                        read(variable.size)?;
                        let data = bytes::slice(data, variable.value, variable.size, "a constant")?;
                        module.push(constants("consts", Some(variable.name()), bank, variable.value, data));
                    }
                }
            }
        } else if name.starts_with(b".nv.info") {
            for attribute in cubin.attributes(index) {
                let attribute = attribute?;
                match (attribute.id, attribute.value, &mut function) {
                    (AttributeId::CTAIDZ_USED, _, Some(function)) => function.uses_ctaid_z = true,
                    (AttributeId::NUM_BARRIERS, &[count, ..], Some(function)) => function.barriers = Some(count),
                    (AttributeId::IMAGE_SLOT, ..) => {
                        texture_units
                            .extend(attribute.symbol_and_figure().map(|(symbol, unit)| (symbol as usize, unit)));
                    }
                    _ => {}
                }
            }
        } else if is_relocations(section) {
            let target = section.info as usize;
            let is_shared = cubin.sections().get(target).is_some_and(|bank| bank.info == 0);
            let Some((bank, _)) = constant_bank(cubin.names_from(target)).filter(|_| is_shared) else { continue };
            for relocation in cubin.relocations(index)? {
                if let Some(variable) = symbols.get(relocation.symbol as usize).filter(|symbol| is_variable(symbol)) {
                    let contents = first_contents(cubin, variable).unwrap_or_default();
                    read(contents.len() as u64)?;
                    let block =
                        Block::new("reloc").named(variable.name()).with("segname", "reloc").with("segnum", bank);
                    module.push(block.with("offset", relocation.offset).with("bytes", variable.size).holding(contents));
                }
            }
        } else {
            continue;
        }
        read(section.size)?;
    }

    let mut blocks = header(cubin);
    for (index, unit) in texture_units {
        let texture = symbols.get(index).filter(|symbol| symbol.kind == SymbolKind::TEXTURE);
        blocks.extend(texture.map(|texture| Block::new("sampler").named(texture.name()).with("texunit", unit)));
    }
    blocks.append(&mut module);
    let (functions, resources): (Vec<_>, _) = (cubin.functions().collect(), cubin.resources()?.functions);
    for (function, needs) in positions.filter_map(|position| functions.get(position).zip(resources.get(position))) {
        let Extras { barriers, uses_ctaid_z, mut constants } = extras.remove(&function.section).unwrap_or_default();
        let block = (Block::new("code").named(function.name))
            .with("lmem", needs.local)
            .with("smem", needs.shared)
            .with("reg", needs.registers)
            .with("bar", barriers.map_or(cubin.sections()[function.section].barriers(), u32::from))
            .with("ctaidZUsed", u8::from(uses_ctaid_z));
        constants.push(Block { words: function.code.into(), ..Block::new("bincode") });
        blocks.push(Block { blocks: constants, ..block });
    }
    Ok(blocks)
}

fn is_relocations(section: &Section) -> bool {
    matches!(section.kind, SectionKind::REL | SectionKind::RELA)
}

fn is_variable(symbol: &Symbol<'_>) -> bool {
    matches!(symbol.kind, SymbolKind::OBJECT | SymbolKind::CUDA_OBJECT)
}

fn header(cubin: &Cubin<'_>) -> Vec<Block<'static>> {
    let is_independent = cubin.abi() == Abi::Old && cubin.flags() & INDEPENDENT_TEXTURES != 0;
    let values = [
        ("architecture", &*cubin.target().to_string()),
        ("abiversion", "1"),
        ("cubinversion", "1"),
        ("modname", "cubin"),
        ("texmode", if is_independent { "texmode_independent" } else { "texmode_unified" }),
    ];
    values.map(|(name, value)| Block { values: vec![value.into()], ..Block::new(name) }).into()
}

fn constants<'a>(kind: &str, name: Option<&'a [u8]>, bank: u32, offset: u64, data: &'a [u8]) -> Block<'a> {
    let block = name.into_iter().fold(Block::new(kind), Block::named);
    block.with("segname", "const").with("segnum", bank).with("offset", offset).with("bytes", data.len()).holding(data)
}

/// What a variable starts as, where the file has that.
fn first_contents<'a>(cubin: &'a Cubin<'_>, variable: &Symbol<'_>) -> Option<&'a [u8]> {
    let section = variable.section().filter(|&index| cubin.sections().get(index).is_some_and(Section::has_bytes))?;
    bytes::slice(cubin.section_data(section).ok()?, variable.value, variable.size, "a variable").ok()
}

impl<'a> Block<'a> {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    fn named(self, name: &'a [u8]) -> Self {
        self.with_bytes("name", name.into())
    }

    fn with(self, key: &str, value: impl ToString) -> Self {
        self.with_bytes(key, value.to_string().into_bytes().into())
    }

    fn with_bytes(mut self, key: &str, value: Cow<'a, [u8]>) -> Self {
        self.fields.push(Field { key: key.to_owned(), value, line: 0 });
        self
    }

    /// Zeros go without saying.
    fn holding(mut self, data: &'a [u8]) -> Self {
        if data.iter().any(|&byte| byte != 0) {
            self.blocks.push(Self { words: data.into(), ..Self::new("mem") });
        }
        self
    }
}
