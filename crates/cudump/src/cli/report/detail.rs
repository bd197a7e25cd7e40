//! What the page shows of one kernel: its source, PTX and machine code with the links between them, and its graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use cudump_analysis::LineTable;
use cudump_core::inputs::{Image, ptx_functions};
use cudump_core::kernel::{Function, FunctionListing, Site, SourceTexts, Unit, class_name};
use serde::Serialize;

use crate::drawing::{Extent, draw};

/// A larger graph is of no use in a pane, and slow to lay out.
const MAX_BLOCKS: usize = 250;
/// Of the source, only this many lines around those that have code go into the page.
const CONTEXT: u64 = 3;

#[derive(Serialize)]
pub struct Detail {
    sass: Vec<InstructionRow>,
    /// A file's number, a line's number, and its text if that was read.
    source: Vec<(usize, u64, Option<String>)>,
    files: Vec<String>,
    ptx: Vec<(u64, String)>,
    /// Where the PTX is not that of the line information: its target.
    unlinked_ptx: Option<String>,
    graph: Result<String, String>,
}

#[derive(Serialize)]
struct InstructionRow {
    address: u64,
    guard: &'static str,
    /// With its modifiers.
    mnemonic: String,
    operands: String,
    note: String,
    class: &'static str,
    label: Option<String>,
    depth: usize,
    spill: bool,
    live: usize,
    target: Option<usize>,
    /// Indices in the source, the innermost first.
    source: Vec<usize>,
    ptx: Option<usize>,
}

/// The PTX of one cubin's functions.
#[derive(Default)]
pub struct Ptx {
    texts: Vec<PtxText>,
    /// For each function, the index of its text and its lines there.
    functions: HashMap<Vec<u8>, (usize, Range<usize>)>,
}

struct PtxText {
    lines: Vec<String>,
    unlinked_target: Option<String>,
}

impl Ptx {
    /// A cubin with line information holds its PTX. Otherwise the newest of `entries` stands in.
    pub fn new(unit: &Unit<'_>, entries: Vec<&(Site, Image<'_>)>) -> Self {
        let (cubin, mut ptx) = (unit.catalog.cubin, Self::default());
        let own =
            (0..cubin.sections().len()).filter(|&index| cubin.section_name(index).starts_with(b".nv_debug_ptx_txt"));
        let own =
            own.filter(|&index| !unit.catalog.is_mercury(index)).filter_map(|index| cubin.section_data(index).ok());
        // Each line there ends in a NUL.
        own.for_each(|text| {
            ptx.add(&Vec::from_iter(text.iter().map(|&byte| if byte == 0 { b'\n' } else { byte })), None)
        });
        let newest = entries.iter().map(|entry| entry.0.architecture).max().filter(|_| ptx.texts.is_empty());
        for (site, image) in entries.into_iter().filter(|entry| Some(entry.0.architecture) == newest) {
            ptx.add(&image.unpack().unwrap_or_default(), Some(site.target.clone()));
        }
        ptx
    }

    fn add(&mut self, text: &[u8], unlinked_target: Option<String>) {
        let ends: Vec<_> = memchr::memchr_iter(b'\n', text).collect();
        let line_of = |offset: usize| ends.partition_point(|&end| end < offset);
        for function in ptx_functions(text) {
            self.functions.insert(
                function.name.into(),
                (self.texts.len(), line_of(function.span.start)..line_of(function.span.end) + 1),
            );
        }
        let lines = String::from_utf8_lossy(text).lines().map(|line| line.trim().replace('\t', " ")).collect();
        self.texts.push(PtxText { lines, unlinked_target });
    }
}

pub fn of(unit: &Unit<'_>, function: &Function, ptx: &Ptx, sources: Option<&SourceTexts>) -> Detail {
    let mut listing = FunctionListing::new(unit, function);
    listing.add_readings(unit, function, None);
    let places = |table, address| unit.places(table, function.section, address);

    // Files are numbered as they are met, so the kernel's own comes first.
    let (mut files, mut numbers) = (Vec::new(), HashMap::new());
    let mut chains = Vec::new();
    for line in &listing.lines {
        let rows: Vec<_> = places(LineTable::Source, line.address).collect();
        let chain = rows.into_iter().rev().map(|row| {
            let number = *numbers.entry(row.file).or_insert_with(|| {
                let path = unit.source_path(row);
                files.iter().position(|known| *known == path).unwrap_or_else(|| {
                    files.push(path);
                    files.len() - 1
                })
            });
            (number, row.line)
        });
        chains.push(chain.collect::<Vec<_>>());
    }
    let texts: Vec<_> = files.iter().map(|path| sources?.get(path)).collect();
    let mut source = BTreeMap::new();
    for (file, number) in chains.iter().flatten().copied().collect::<BTreeSet<_>>() {
        for near in number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT) {
            let text = texts[file].as_ref().and_then(|text| text.line(near));
            source.extend((text.is_some() || near == number).then(|| ((file, near), text.map(str::to_owned))));
        }
    }
    let source: Vec<_> = source.into_iter().map(|((file, number), text)| (file, number, text)).collect();

    let (text, span) = ptx
        .functions
        .get(function.name.mangled.as_bytes())
        .map(|(text, span)| (&ptx.texts[*text], span.clone()))
        .unzip();
    let is_linked = text.is_some_and(|text| text.unlinked_target.is_none());
    let ptx_line = |address| places(LineTable::Ptx, address).next().map(|row| row.line).filter(|_| is_linked);
    let own_lines = span.unwrap_or_default().map(|index| index as u64 + 1);
    let numbers: BTreeSet<_> =
        listing.lines.iter().filter_map(|line| ptx_line(line.address)).chain(own_lines).collect();
    let with_text = |number: u64| Some((number, text?.lines.get(usize::try_from(number - 1).ok()?)?.clone()));
    let ptx: Vec<_> = numbers.into_iter().filter_map(with_text).filter(|line| !line.1.is_empty()).collect();

    let sass = listing.lines.iter().zip(listing.pressure()).zip(&chains).map(|((line, live), chain)| InstructionRow {
        address: line.address,
        guard: line.guard,
        mnemonic: line.head_and_operands().0.into(),
        operands: line.head_and_operands().1.into(),
        note: line.note.clone(),
        class: line.class.map_or("unknown", class_name),
        label: line.label.clone(),
        depth: line.depth,
        spill: line.spill.is_some(),
        live,
        target: line.places.first().copied(),
        source: chain
            .iter()
            .rev()
            .filter_map(|place| source.binary_search_by_key(place, |row| (row.0, row.1)).ok())
            .collect(),
        ptx: ptx_line(line.address).and_then(|number| ptx.binary_search_by_key(&number, |row| row.0).ok()),
    });
    let graph = draw(&listing, Extent { title: None, block_lines: 0, max_blocks: MAX_BLOCKS });
    Detail {
        sass: sass.collect(),
        source,
        files,
        ptx,
        unlinked_ptx: text.and_then(|text| text.unlinked_target.clone()),
        graph,
    }
}
