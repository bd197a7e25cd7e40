//! The table of kernels, which grows while the cubins are read.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::Arc;

use cudump_core::gpus::Occupancy;
use cudump_core::inputs::Image;
use cudump_core::kernel::search::Search;
use cudump_core::kernel::{Function, FunctionName, KernelSummary, LaunchShape, Site, Traffic, Unit};
use cudump_core::ordered;
use cudump_core::profile::Profile;
use cudump_core::wording::cut;
use indexmap::IndexMap;
use serde::Serialize;

use super::page::Part;
use super::paths::Paths;
use super::subject::Cubins;

pub const NAME_WIDTH: usize = 72;

#[derive(Clone)]
pub struct Row {
    pub summary: KernelSummary,
    /// Among the cubins.
    pub image: usize,
    pub section: usize,
    pub launch: KnownLaunch,
    /// Its place among the kernels of the profiles, and its time there.
    pub profiled: Option<(usize, u64)>,
    pub has_code: bool,
    /// How many there are, if it has been analysed.
    pub findings: Option<usize>,
}

/// What the options, a profile or Triton's JSON say of a launch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KnownLaunch {
    pub block: Option<[u32; 3]>,
    pub dynamic_shared: Option<u64>,
    /// Where the block is from, if there is one.
    pub origin: &'static str,
}

#[derive(Default)]
pub struct Rows {
    pub all: Vec<Row>,
    /// Each once, with its first row. Most recur for each target, and are long.
    names: IndexMap<String, usize>,
    cubins_read: usize,
    end: Option<End>,
}

#[derive(Serialize)]
struct End {
    /// For each name. They depend on one another.
    short_names: Vec<String>,
    errors: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Batch<'a> {
    names: Vec<NameRecord<'a>>,
    kernels: Vec<RowRecord<'a>>,
    cubins_read: usize,
    end: Option<&'a End>,
}

#[derive(Serialize)]
struct NameRecord<'a> {
    #[serde(flatten)]
    name: &'a FunctionName,
    short: String,
}

#[derive(Serialize)]
struct RowRecord<'a> {
    name_index: usize,
    file: String,
    module: usize,
    target: &'a str,
    stub: bool,
    registers: u32,
    reallocated_registers: &'a BTreeSet<u32>,
    shared: u64,
    dynamic_shared: Option<u64>,
    stack: Option<u64>,
    spills: [u64; 2],
    subroutine_spills: [u64; 2],
    shared_spills: [u64; 2],
    other_local: [u64; 2],
    spills_estimated: bool,
    code_size: u64,
    instructions: usize,
    mix: Vec<(&'static str, usize)>,
    tensor_cores: &'a BTreeSet<&'static str>,
    occupancy: Option<&'a Occupancy>,
    profiled: Option<(usize, u64)>,
    has_code: bool,
    findings: Option<usize>,
}

impl Row {
    /// Gives `keep` the rows of each cubin, in order.
    pub fn survey(
        search: &Search<'_>,
        cubins: &Cubins<'_>,
        (shape, profile): (LaunchShape, &Profile),
        mut keep: impl FnMut(Vec<Self>),
    ) {
        let mut profiled = HashMap::<&str, Vec<usize>>::new();
        for (index, kernel) in profile.kernels.iter().enumerate() {
            let joined = kernel.code.as_ref().map(|code| &code.summary.name.mangled);
            BTreeSet::from_iter(joined.into_iter().chain(&kernel.mangled))
                .into_iter()
                .for_each(|symbol| profiled.entry(symbol).or_default().push(index));
        }
        let size = |(_, (_, image)): &(usize, &(Site, Image<'_>))| image.size_hint();
        search.progress.expect(cubins.images.iter().map(|(_, image)| image.size_hint()).sum());
        let of_image = |(index, (site, image)): (usize, &(Site, Image<'_>))| {
            let of_unit = |unit: &Unit<'_>| {
                ordered::map(&unit.functions, |function| {
                    let namesakes = profiled.get(&*function.name.mangled).map_or(&[][..], Vec::as_slice);
                    Self::new(unit, function, index, shape, profile, namesakes)
                })
            };
            let rows = search.open(site, image, of_unit).unwrap_or_default();
            search.progress.advance(image.size_hint());
            rows
        };
        let Ok(()) = ordered::for_each(cubins.images.iter().enumerate(), size, of_image, |rows| {
            keep(rows);
            Ok::<_, Infallible>(())
        });
    }

    fn new(
        unit: &Unit<'_>,
        function: &Function,
        image: usize,
        given: LaunchShape,
        profile: &Profile,
        namesakes: &[usize],
    ) -> Self {
        let (site, name) = (&unit.site, &function.name);
        let recorded = site.recorded(name).filter(|recorded| recorded.calls() > 0);
        let joined = namesakes.iter().find_map(|&index| {
            let kernel = &profile.kernels[index];
            Some((index, kernel, kernel.code.as_ref().filter(|code| code.summary.site == *site)?))
        });
        let (profiled, ran) = match (recorded, joined) {
            (Some(recorded), _) => (
                namesakes.first().map(|&index| (index, recorded.total_ns())),
                recorded.shape().map(|shape| (shape.block, shape.dynamic_shared)),
            ),
            (None, Some((index, kernel, code))) => (
                Some((index, kernel.times.total_ns)),
                kernel.shapes.first().map(|time| (time.shape.block, code.summary.dynamic_shared)),
            ),
            (None, None) => (None, None),
        };
        let triton = site.triton_launch(name).map(|triton| ([triton.block_size(), 1, 1], Some(triton.dynamic_shared)));
        let (block, dynamic_shared) = ran.or(triton).unzip();
        let launch = KnownLaunch {
            block: given.block_size.map(|threads| [threads, 1, 1]).or(block.filter(|sides| !sides.contains(&0))),
            dynamic_shared: given.dynamic_shared.or(dynamic_shared.flatten()),
            origin: match (given.block_size, ran) {
                (Some(_), _) => "from --block-size",
                (None, Some(_)) => "as it ran",
                (None, None) => "as Triton launches it",
            },
        };
        let block_size = launch.block.map(|sides| sides.into_iter().fold(1, u32::saturating_mul));
        let shape =
            if ran.is_some() { LaunchShape { block_size, dynamic_shared: launch.dynamic_shared } } else { given };
        let summary = KernelSummary::new(unit, function, shape);
        Self { summary, image, section: function.section, launch, profiled, has_code: true, findings: None }
    }

    pub fn symbol(&self) -> &str {
        &self.summary.name.mangled
    }
}

impl Rows {
    pub fn add(&mut self, of_cubin: Vec<Row>) {
        self.cubins_read += 1;
        for row in of_cubin {
            if !self.names.contains_key(row.symbol()) {
                self.names.insert(row.symbol().into(), self.all.len());
            }
            self.all.push(row);
        }
    }

    /// In the order of their first rows.
    pub fn names(&self) -> Vec<Arc<FunctionName>> {
        self.names.values().map(|&row| self.all[row].summary.name.clone()).collect()
    }

    /// It takes long, so it is apart from [`Self::end`], which may be called under a lock.
    pub fn shorten(names: &[Arc<FunctionName>]) -> Vec<String> {
        let short = FunctionName::shorten(names.iter().map(|name| &**name));
        names.iter().map(|name| short.of(&name.mangled).fit(NAME_WIDTH)).collect()
    }

    pub fn end(&mut self, short_names: Vec<String>, [errors, notes]: [Vec<String>; 2]) {
        self.end = Some(End { short_names, errors, notes });
    }

    pub fn has_news(&self, first: usize) -> bool {
        self.end.is_some() || self.all.len() > first
    }

    /// At most `most` rows from `first` on, with the names that no earlier row has.
    pub fn batch(&self, first: usize, most: usize, paths: &Paths) -> Option<Part> {
        let rows = self.all.get(first..)?;
        let (rows, later) = rows.split_at(rows.len().min(most));
        let new_names = self.names.values().filter(|row| (first..first + rows.len()).contains(row));
        let name = |&row: &usize| {
            let name = &*self.all[row].summary.name;
            NameRecord { name, short: cut(&name.brief, NAME_WIDTH) }
        };
        Some(Part::of(&Batch {
            names: new_names.map(name).collect(),
            kernels: rows.iter().map(|row| self.record(row, paths)).collect(),
            cubins_read: self.cubins_read,
            end: self.end.as_ref().filter(|_| later.is_empty()),
        }))
    }

    fn record<'a>(&self, row: &'a Row, paths: &Paths) -> RowRecord<'a> {
        let (summary, pair) = (&row.summary, |Traffic { stores, loads }| [stores, loads]);
        let mut mix = Vec::from_iter(summary.mix.iter().map(|(&class, &count)| (class, count)));
        mix.sort_by_key(|&(_, count)| Reverse(count));
        mix.truncate(3);
        RowRecord {
            name_index: self.names.get_index_of(row.symbol()).expect("it was added with its row"),
            file: paths.text(&summary.site.file),
            module: summary.site.module,
            target: &summary.site.target,
            stub: summary.stub,
            registers: summary.registers,
            reallocated_registers: &summary.reallocated_registers,
            shared: summary.shared,
            dynamic_shared: summary.dynamic_shared,
            stack: summary.stack,
            spills: pair(summary.spills),
            subroutine_spills: pair(summary.subroutine_spills),
            shared_spills: pair(summary.shared_spills),
            other_local: pair(summary.other_local),
            spills_estimated: summary.spills_estimated,
            code_size: summary.code_size,
            instructions: summary.instructions,
            mix,
            tensor_cores: &summary.tensor_cores,
            occupancy: summary.occupancy.as_ref(),
            profiled: row.profiled,
            has_code: row.has_code,
            findings: row.findings,
        }
    }
}
