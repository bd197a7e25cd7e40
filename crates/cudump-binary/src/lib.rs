//! Reads CUDA fatbins and cubins, and the host files that hold them.
//!
//! A [`Binary`] holds [`Object`]s, whose [`FatbinSection`]s hold [`Fatbin`]s of [`Entry`]s. Each level borrows from the
//! one above and reads headers alone; only [`Entry::unpack`] touches a payload, which may be a [`Cubin`].
//! Before CUDA 4.0, the entries are in [`Object::old_fatbins`]. [`Edits`] write a file again with fewer entries.
//!
//! ```no_run
//! use cudump_binary::{Binary, Contents};
//!
//! let binary = Binary::open("libkernels.so".as_ref())?;
//! for object in binary.objects() {
//!     if let Contents::Host(sections) = object.contents()? {
//!         for fatbin in sections.iter().flat_map(|section| section.fatbins()) {
//!             for entry in fatbin?.entries() {
//!                 println!("{}", entry?.target());
//!             }
//!         }
//!     }
//! }
//! # Ok::<(), cudump_binary::Error>(())
//! ```

mod bytes;
mod cubin;
mod error;
mod fatbin;
mod host;
mod location;
mod rewrite;
mod source;
mod target;

pub use cubin::{
    Abi, Attribute, AttributeFormat, AttributeId, ConstantBank, Cubin, Function, FunctionResources, Note, Relocation,
    RelocationKind, Resources, Section, SectionKind, Symbol, SymbolKind, TextCubin,
};
pub use error::{Error, Result};
pub use fatbin::{Compression, Entry, EntryKind, Fatbin, FatbinSection, HostSystem};
pub use host::{Binary, Contents, Embedded, HostSection, HostSectionKind, Object, OldFatbin, Registration};
pub use location::Location;
pub use rewrite::{Edits, Recompressed, Rewritable, Rewritten};
pub use target::{Target, Variant};
