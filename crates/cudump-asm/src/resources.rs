//! What a function's directives say.

use cudump_analysis::{Catalog, Code, StaticShared, may_reach_shared, may_use_dynamic_shared};
use cudump_binary::{AttributeId, Cubin, DraftAttribute};

const RELOCATABLE: u16 = 1;

/// The directives that give the x, y and z of a launch.
pub const SHAPES: [(&str, AttributeId); 3] = [
    (".max_threads", AttributeId::MAX_THREADS),
    (".required_threads", AttributeId::REQNTID),
    (".cluster", AttributeId::CTA_PER_CLUSTER),
];

/// What is `None` in a text stays as the cubin has it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Resources {
    pub registers: Option<u32>,
    pub barriers: Option<u32>,
    /// Without what the system reserves.
    pub shared: Option<u64>,
    /// Whether the code may have the address at which dynamic shared memory starts.
    pub has_dynamic_shared: bool,
    /// The function's own frame.
    pub stack: Option<u32>,
    /// In the order of `SHAPES`.
    pub shapes: [Option<[u32; 3]>; 3],
    pub parameters: Vec<ParameterPlace>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ParameterPlace {
    /// From the first parameter.
    pub offset: u32,
    pub size: u32,
}

impl Resources {
    pub fn of(catalog: &Catalog<'_>, section: usize, attributes: &[DraftAttribute]) -> Self {
        let facts = &catalog.sections[section];
        let shape = |(_, id): (&str, AttributeId)| {
            let words: Vec<_> = attributes.iter().find(|attribute| attribute.id == id)?.view().words().collect();
            words.try_into().ok()
        };
        let parameters = facts.launch.parameters.iter();
        Self {
            registers: Some(facts.registers as u32),
            barriers: Some(facts.launch.barriers),
            shared: Some(StaticShared::of(catalog, section).size),
            has_dynamic_shared: false,
            stack: Some(facts.frame_size),
            shapes: SHAPES.map(shape),
            parameters: parameters
                .map(|parameter| ParameterPlace { offset: parameter.offset, size: parameter.size })
                .collect(),
        }
    }
}

impl ParameterPlace {
    pub fn end(&self) -> u32 {
        self.offset.saturating_add(self.size)
    }

    /// Where one of this size goes unless the text says otherwise.
    pub fn after(previous: Option<&Self>, size: u32) -> Self {
        let alignment = 1 << size.trailing_zeros().min(3);
        Self { offset: previous.map_or(0, Self::end).checked_next_multiple_of(alignment).unwrap_or(u32::MAX), size }
    }
}

/// For a kernel. Until it is linked, a relocation has the address.
pub fn may_have_dynamic_shared(catalog: &Catalog<'_>, section: usize, code: &Code<'_>) -> bool {
    let facts = &catalog.sections[section];
    let mut all = code.decoded(0..code.slots.len());
    (facts.shared_memory.is_some() && catalog.is_linked())
        && (facts.makes_calls || all.any(|(_, instruction)| may_reach_shared(instruction.class())))
        && may_use_dynamic_shared(code.set, catalog, section)
}

pub fn is_relocatable(cubin: &Cubin<'_>) -> bool {
    cubin.file_type() == RELOCATABLE
}

/// Where the parameters start in constant bank 0. Tesla has them in shared memory.
pub fn parameter_base(architecture: u32) -> u32 {
    match architecture {
        100.. => 0x380,
        90.. => 0x210,
        70.. => 0x160,
        30.. => 0x140,
        20.. => 0x20,
        _ => 0x10,
    }
}
