//! The PTX of one cubin's functions.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use cudump_core::inputs::{Image, ptx_functions};
use cudump_core::kernel::{Site, Unit};

#[derive(Default)]
pub struct Ptx {
    texts: Vec<PtxText>,
    /// For each function, the index of its text and the numbers of its lines there.
    functions: HashMap<Vec<u8>, (usize, Range<u64>)>,
}

pub struct PtxText {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
    /// Where it is not the text of the line information: its target.
    pub unlinked_target: Option<String>,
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
        own.for_each(|text| ptx.add(text.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect(), None));
        let newest = entries.iter().map(|entry| entry.0.architecture).max().filter(|_| ptx.texts.is_empty());
        for (site, image) in entries.into_iter().filter(|entry| Some(entry.0.architecture) == newest) {
            ptx.add(image.unpack().unwrap_or_default().into_owned(), Some(site.target.clone()));
        }
        ptx
    }

    fn add(&mut self, bytes: Vec<u8>, unlinked_target: Option<String>) {
        let line_starts = Vec::from_iter([0].into_iter().chain(memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1)));
        let line_of = |offset: usize| line_starts.partition_point(|&start| start <= offset) as u64;
        for function in ptx_functions(&bytes) {
            let lines = line_of(function.span.start)..line_of(function.span.end) + 1;
            self.functions.insert(function.name.into(), (self.texts.len(), lines));
        }
        self.texts.push(PtxText { bytes, line_starts, unlinked_target });
    }

    pub fn function(&self, symbol: &str) -> Option<(&PtxText, Range<u64>)> {
        self.functions.get(symbol.as_bytes()).map(|(text, lines)| (&self.texts[*text], lines.clone()))
    }
}

impl PtxText {
    /// Those that exist and are not empty, with their numbers, which count from 1.
    pub fn lines(&self, numbers: BTreeSet<u64>) -> impl Iterator<Item = (u64, String)> {
        numbers.into_iter().filter_map(|number| {
            let index = usize::try_from(number.checked_sub(1)?).ok()?;
            let start = *self.line_starts.get(index)?;
            let end = self.line_starts.get(index + 1).copied().unwrap_or(self.bytes.len());
            let line = String::from_utf8_lossy(self.bytes[start..end].trim_ascii()).replace('\t', " ");
            (!line.is_empty()).then_some((number, line))
        })
    }
}
