//! The source lines of one kernel.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cudump_analysis::LineTable;
use cudump_core::kernel::{Function, FunctionListing, SourceTexts, Unit};
use indexmap::IndexSet;

/// Where text may come from, and how much of it.
#[derive(Clone, Copy)]
pub struct SourceAccess<'a> {
    pub texts: Option<&'a SourceTexts>,
    /// The lines around each that has code.
    pub context: u64,
}

pub struct KernelSource {
    /// As the compiler saw them, with the kernel's own first.
    pub files: IndexSet<String>,
    /// A file's number, a line's number, and its text if that was read.
    pub lines: Vec<(usize, u64, Option<String>)>,
    /// For each instruction, its indices in `lines`, the innermost first.
    pub chains: Vec<Vec<usize>>,
}

impl KernelSource {
    pub fn new(unit: &Unit<'_>, function: &Function, listing: &FunctionListing<'_>, access: SourceAccess<'_>) -> Self {
        let (mut files, mut numbers, mut chains) = (IndexSet::new(), HashMap::new(), Vec::new());
        for line in &listing.lines {
            let rows: Vec<_> = unit.places(LineTable::Source, function.section, line.address).collect();
            let chain = rows.into_iter().rev().map(|row| {
                (*numbers.entry(row.file).or_insert_with(|| files.insert_full(unit.source_path(row)).0), row.line)
            });
            chains.push(chain.collect::<Vec<_>>());
        }
        let (places, mut lines) = (BTreeSet::from_iter(chains.iter().flatten().copied()), BTreeMap::new());
        for (file, path) in files.iter().enumerate() {
            let text = access.texts.and_then(|texts| texts.for_site(&unit.site, path));
            let text_of = |number: u64| text.as_ref()?.line(number).map(str::to_owned);
            for &(_, number) in places.range((file, 0)..=(file, u64::MAX)) {
                for near in number.saturating_sub(access.context)..=number.saturating_add(access.context) {
                    lines.entry((file, near)).or_insert_with(|| text_of(near));
                }
            }
        }
        lines.retain(|place, text| text.is_some() || places.contains(place));
        let lines: Vec<_> = lines.into_iter().map(|((file, number), text)| (file, number, text)).collect();
        let index_of = |place: &(usize, u64)| lines.binary_search_by_key(place, |line| (line.0, line.1)).ok();
        let chains = chains.iter().map(|chain| chain.iter().rev().filter_map(index_of).collect()).collect();
        Self { files, lines, chains }
    }
}
