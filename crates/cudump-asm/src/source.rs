//! A text, read as far as is possible without a cubin.

use std::collections::BTreeMap;
use std::ops::Range;

use cudump_binary::{CubinDraft, RelocationKind, Target};
use cudump_sass::{Diagnostic, InstructionSet, RegisterFile};

use crate::fingerprint::{Origin, Original};
use crate::marks::MarkKind;
use crate::resources::Resources;

/// Some bytes of the text.
pub type Span = Range<usize>;

/// The text of a cubin, or of some of its functions.
#[derive(Debug)]
pub struct Source {
    /// With blanks in place of its comments.
    pub(crate) text: String,
    pub(crate) target: Target,
    pub(crate) target_span: Span,
    pub(crate) set: &'static InstructionSet,
    pub(crate) origin: Option<(Origin, Span)>,
    pub(crate) is_relocatable: bool,
    /// The release whose cubins a new one is to be like: 129 for CUDA 12.9.
    pub(crate) toolkit: Option<u32>,
    /// The functions that are defined in another cubin.
    pub(crate) externs: Vec<Vec<u8>>,
    pub(crate) functions: Vec<FunctionText>,
    /// `None` also if it has mistakes.
    pub(crate) container: Option<Container>,
    /// Of the directive that starts the container.
    pub(crate) container_span: Option<Span>,
    /// They are told together with those that only assembling finds.
    pub(crate) mistakes: Vec<Diagnostic>,
}

/// All of a cubin but its functions.
#[derive(Debug)]
pub enum Container {
    /// The code of each function is zeros, and is described by the original with its section's index.
    Elf { draft: CubinDraft, originals: BTreeMap<usize, Original> },
    /// A cubin in the form of text.
    Text(Vec<u8>),
}

#[derive(Debug, Default)]
pub struct FunctionText {
    pub name: Vec<u8>,
    /// Of the name.
    pub span: Span,
    pub is_kernel: bool,
    pub resources: Resources,
    pub names: Vec<Name>,
    pub lines: Vec<Line>,
    /// Each with the position of the instruction after it.
    pub labels: Vec<(Span, usize)>,
    pub pins: Vec<Pin>,
    pub tables: Vec<Table>,
}

#[derive(Debug)]
pub struct Name {
    pub span: Span,
    pub meaning: Meaning,
}

#[derive(Debug, Clone, Copy)]
pub enum Meaning {
    /// With its offset from the first.
    Parameter(u32),
    /// With its offset from the first.
    SharedVariable(u64),
    /// Without a number, the assembler chooses one.
    Registers { file: RegisterFile, count: u8, number: Option<u8> },
}

/// An instruction.
#[derive(Debug)]
pub struct Line {
    /// With its control code, and without its semicolon.
    pub span: Span,
    /// Of `.word`.
    pub raw: Option<Box<u128>>,
    pub notes: Vec<Note>,
}

/// What follows an instruction's semicolon.
#[derive(Debug)]
pub enum Note {
    Mark {
        kind: &'static MarkKind,
        words: Vec<u32>,
        targets: Vec<Span>,
        span: Span,
    },
    Relocation {
        kind: RelocationKind,
        symbol: Span,
        addend: Option<Span>,
    },
    /// These bits are the opposite of what the instruction's text gives.
    Flip(u128),
    ExplicitDescriptor,
    /// Those that no operand shows.
    ReuseFlags(u8),
    ThenExit,
}

/// Code that may not move.
#[derive(Debug)]
pub struct Pin {
    /// Where the instruction at `position` must stay. Without it, all must stay where they are.
    pub address: Option<u64>,
    pub position: usize,
    pub reason: String,
    pub span: Span,
}

/// Words of the function's own constant bank that hold addresses of its code.
#[derive(Debug)]
pub struct Table {
    pub offset: u64,
    pub entries: Vec<Span>,
    pub span: Span,
}

impl Source {
    /// What its code is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Mangled.
    pub fn function_names(&self) -> impl Iterator<Item = &[u8]> {
        self.functions.iter().map(|function| &function.name[..])
    }

    /// What it was printed from, unless it was written from scratch.
    pub fn origin(&self) -> Option<Origin> {
        self.origin.as_ref().map(|(origin, _)| *origin)
    }

    /// Otherwise it has only functions, to be applied to a cubin or to make a new one.
    pub fn is_whole_cubin(&self) -> bool {
        self.container_span.is_some()
    }
}
