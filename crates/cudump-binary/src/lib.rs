//! Reads CUDA fatbins and cubins, and the host files that hold them.
//!
//! A [`Binary`] holds [`Object`]s, whose [`FatbinSection`]s hold [`Fatbin`]s of [`Entry`]s. Each level borrows from the
//! one above and reads headers alone; only [`Entry::unpack`] touches a payload, which may be a [`Cubin`].
//! Entries that are compressed together are in [`Entry::members`], and those from before CUDA 4.0 in
//! [`Object::old_fatbins`]. For a cubin's sections, symbols and relocations, give [`Cubin::image`] to any ELF reader.
//!
//! ```
//! use cudump_binary::{Binary, Contents, Cubin};
//!
//! # std::env::set_current_dir("../..").unwrap();
//! let binary = Binary::open("samples/kernels.fatbin".as_ref())?;
//! let mut found = Vec::new();
//! for object in binary.objects() {
//!     let sections = match object.contents()? {
//!         Contents::Host(sections) => sections,
//!         Contents::Fatbin(section) => vec![section],
//!         _ => continue,
//!     };
//!     for fatbin in sections.iter().flat_map(|section| section.fatbins()) {
//!         for entry in fatbin?.entries() {
//!             let entry = entry?;
//!             if entry.kind().is_cubin() {
//!                 let cubin = Cubin::parse(entry.unpack()?)?;
//!                 found.push(format!("{}: {} functions", entry.target(), cubin.functions().len()));
//!             }
//!         }
//!     }
//! }
//! assert_eq!(found, ["sm_80: 3 functions", "sm_90a: 3 functions", "sm_120: 3 functions"]);
//! # Ok::<(), cudump_binary::Fault>(())
//! ```
#![warn(missing_docs)]

mod backing;
mod bytes;
mod cubin;
mod fatbin;
mod fault;
mod host;
mod location;
mod rewrite;
mod target;
mod target_name;

pub use cubin::{ConstantBank, Cubin, Function, FunctionResources, Resources};
pub use fatbin::{Compression, Entry, EntryKind, Fatbin, FatbinSection};
/// Another name for [`Fault`].
pub use fault::Fault as Error;
pub use fault::{Fault, FaultKind, Result};
pub use host::{Binary, Contents, Object, OldFatbin};
pub use location::{Location, Step};
pub use target::{Target, Variant};
// These serve cudump's commands, and may change in any release.
#[doc(hidden)]
pub use {
    bytes::words,
    cubin::{Abi, Note, Section, SectionKind, Symbol, SymbolKind, TextCubin},
    cubin::{Annotation, Attribute, AttributeField, AttributeFormat, AttributeId, AttributeLayout, FieldKind},
    cubin::{CubinDraft, DraftAttribute, DraftHeader, DraftSection, DraftSegment, DraftSymbol},
    cubin::{IndirectBranch, MbarrierUse, Parameter, constant_bank},
    cubin::{RelocatedValue, Relocation, RelocationEffect, RelocationKind, ValuePart},
    fatbin::HostSystem,
    host::{Container, Embedded, Holdings, HostSection, HostSectionKind, Registration, WRAPPER_SECTION},
    rewrite::{CubinEdits, Edits, Recompressed, Rewritable, Rewritten},
};
