//! Reads CUDA fatbins and cubins, and the host files that hold them.
//!
//! A [`Binary`] holds [`Object`]s, whose [`FatbinSection`]s hold [`Fatbin`]s of [`Entry`]s. Each level borrows from the
//! one above and reads headers alone; only [`Entry::unpack`] touches a payload, which may be a [`Cubin`].
//! Before CUDA 4.0, the entries are in [`Object::old_fatbins`]. [`Edits`] write a file again with fewer entries.
//!
//! ```
//! use cudump_binary::{Binary, Contents, Cubin};
//!
//! let binary = Binary::open("../../samples/kernels.fatbin".as_ref())?;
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
//! # Ok::<(), cudump_binary::Error>(())
//! ```
#![warn(missing_docs)]

mod bytes;
mod cubin;
mod error;
mod fatbin;
mod host;
mod location;
mod rewrite;
mod source;
mod target;

#[doc(hidden)]
pub use cubin::{Abi, TextCubin};
pub use cubin::{
    Attribute, AttributeFormat, AttributeId, ConstantBank, Cubin, Function, FunctionResources, Note, Relocation,
    RelocationKind, Resources, Section, SectionKind, Symbol, SymbolKind,
};
pub use error::{Error, Result};
pub use fatbin::{Compression, Entry, EntryKind, Fatbin, FatbinSection, HostSystem};
pub use host::{Binary, Contents, Embedded, Object, OldFatbin};
#[doc(hidden)]
pub use host::{HostSection, HostSectionKind, Registration};
pub use location::Location;
#[doc(hidden)]
pub use rewrite::{Edits, Recompressed, Rewritable, Rewritten};
pub use target::{Target, Variant};
