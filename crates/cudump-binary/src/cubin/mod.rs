//! Cubins: ELF files of machine code for one architecture, and the text that came before them.

mod attribute_table;
mod attribute_values;
mod attributes;
mod draft;
mod file;
mod notes;
mod parse;
mod relocation_table;
mod relocations;
mod resources;
mod section_names;
mod sections;
mod symbols;
mod text;
mod text_blocks;

pub use attribute_table::{AttributeId, AttributeLayout, FieldKind};
pub use attribute_values::{Annotation, AttributeField, IndirectBranch, MbarrierUse, Parameter};
pub(crate) use attributes::marks_specific_target;
pub use attributes::{Attribute, AttributeFormat};
pub use draft::{CubinDraft, DraftAttribute, DraftHeader, DraftSection, DraftSegment, DraftSymbol};
pub use file::{Abi, Cubin, Function};
pub use notes::Note;
pub use relocation_table::{RelocatedValue, RelocationEffect, RelocationKind, ValuePart};
pub use relocations::Relocation;
pub use resources::{ConstantBank, FunctionResources, Resources, constant_bank};
pub use sections::{Section, SectionKind};
pub use symbols::{Symbol, SymbolKind};
pub use text_blocks::TextCubin;
