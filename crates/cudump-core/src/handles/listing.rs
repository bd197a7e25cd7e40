use std::fmt;
use std::path::PathBuf;

use cudump_binary::Fault;
use indexmap::IndexSet;

use super::kernel::Kernel;
use crate::error::{Result, whole};
use crate::kernel::loops::Structure;
use crate::kernel::{Columns, SourceTexts, View};
use crate::ordered;
use crate::style::Markup;

/// What a [`Listing`] shows beside the instructions. The default is none of this.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Layout {
    schedule: bool,
    live_registers: bool,
    source_root: Option<PathBuf>,
    markup: Markup,
}

/// The text that `cudump sass` prints, which [`Display`](fmt::Display) gives. It is laid out for people, and may
/// change: a program should read [`Kernel::lines`].
#[derive(Debug, Clone)]
pub struct Listing(String);

impl Layout {
    /// Whether to show stalls, and the barriers that each instruction waits for and sets.
    pub fn schedule(self, schedule: bool) -> Self {
        Self { schedule, ..self }
    }

    /// Whether to show how many registers are live.
    pub fn live_registers(self, live_registers: bool) -> Self {
        Self { live_registers, ..self }
    }

    /// Shows source lines, for code that was built with `-lineinfo`. Their text is read from no other folder.
    pub fn source_root(self, folder: impl Into<PathBuf>) -> Self {
        Self { source_root: Some(folder.into()), ..self }
    }

    /// Whether to use a terminal's colours.
    pub fn color(self, color: bool) -> Self {
        Self { markup: if color { Markup::Ansi } else { Markup::Plain }, ..self }
    }

    /// Gives HTML in colour, for the inside of a `<pre>`, in place of text.
    pub fn html(self) -> Self {
        Self { markup: Markup::Html, ..self }
    }
}

impl Listing {
    /// Lists `kernels` in their order. A word that the decoder does not know is an error, and is marked in the
    /// partial listing.
    pub fn new(kernels: &[Kernel], layout: &Layout) -> Result<Self> {
        let sources = match layout.source_root.as_deref().map(SourceTexts::under).transpose() {
            Ok(sources) => sources,
            Err(fault) => return whole(Self(String::new()), vec![fault]),
        };
        let view = View {
            markup: layout.markup,
            columns: Columns { schedule: layout.schedule, live: layout.live_registers },
            width: None,
            sources: sources.as_ref(),
        };
        let (text, faults) = ordered::with_deep_stack(|| {
            let (mut text, mut faults) = (String::new(), IndexSet::<Fault>::new());
            let list = |kernel: &Kernel| {
                kernel.with_listing(sources.as_ref(), |unit, function, listing| {
                    view.function(unit, function, listing, &Structure::new(unit, function, listing), None)
                })
            };
            let Ok(()) = ordered::for_each(
                kernels.chunk_by(|a, b| a.entry() == b.entry()),
                |kernels| kernels.iter().map(|kernel| kernel.resources().code_size).sum(),
                // The first opens the cubin for the others.
                |kernels| (list(&kernels[0]), ordered::map(&kernels[1..], list)),
                |(first, others)| {
                    for (more_text, more_faults) in [first].into_iter().chain(others) {
                        text += &more_text;
                        faults.extend(more_faults);
                    }
                    Ok::<_, std::convert::Infallible>(())
                },
            );
            (text, faults)
        });
        whole(Self(text), faults.into_iter().collect())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Listing> for String {
    fn from(listing: Listing) -> Self {
        listing.0
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
