use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use cudump_analysis::LineTable;
use cudump_binary::Fault;
use cudump_sass::Instruction;

use super::entry::Entry;
use crate::error::{Result, whole};
use crate::inputs::Image;
use crate::kernel::search::Search;
use crate::kernel::{self, Function, KernelSummary, LaunchShape, Unit};
use crate::ordered;
use crate::progress::Progress;
use crate::query::Query;

/// A kernel or device function, for one architecture.
#[derive(Clone)]
pub struct Kernel(Arc<Facts>);

struct Facts {
    entry: Entry,
    function: Function,
    resources: Resources,
    is_stub: bool,
}

/// What a kernel needs. Sizes are in bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// For each thread, at launch.
    pub registers: u32,
    /// The most that a thread ever has. `setmaxnreg` can give some warps more than at launch.
    pub peak_registers: u32,
    /// Static shared memory for each block.
    pub shared: u64,
    /// For each block, from the JSON beside a Triton cubin. It is 0 for a kernel that uses none, and `None` for one
    /// that may use an unknown amount.
    pub dynamic_shared: Option<u64>,
    /// The threads in a block that Triton launches it with, from the same JSON.
    pub launch_block_size: Option<u32>,
    /// For each thread. Recursion leaves it open, and so do calls before device linking.
    pub stack: Option<u64>,
    /// Whether it or a callee has any local memory. It is `None` if that depends on a callee that is not linked yet.
    pub uses_local_memory: Option<bool>,
    /// Named barriers for each block.
    pub barriers: u32,
    /// The most threads in a block that it was compiled for.
    pub max_block_size: Option<u32>,
    /// The only number of threads in a block that it allows.
    pub required_block_size: Option<u32>,
    /// The blocks in a cluster, if it was compiled for one size.
    pub cluster_size: Option<u32>,
    /// Of its machine code.
    pub code_size: u64,
    /// What its spill instructions store in local memory, each counted once, with those of the functions that it calls
    /// by name.
    pub spill_stores: u64,
    /// What they load.
    pub spill_loads: u64,
    /// What they store in shared memory.
    pub shared_spill_stores: u64,
    /// What they load from there.
    pub shared_spill_loads: u64,
    /// Whether the compiler left no record of spills, so that they were told from the code.
    pub spills_estimated: bool,
}

/// One instruction of a kernel, with what a listing says of it. [`Display`](fmt::Display) gives `@P0 BRA .L1`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Line {
    /// From the start of the kernel.
    pub address: u64,
    /// `None` for a word that the decoder does not know.
    pub instruction: Option<Instruction>,
    /// The label before it.
    pub label: Option<String>,
    /// What its numbers stand for, such as a parameter. The wording is for people, and may change.
    pub note: String,
    /// Whether it stores or loads a spilled register.
    pub is_spill: bool,
    /// How many loops it is in.
    pub loop_depth: usize,
    /// Its line, then that of each call that it was inlined for. It is empty without `-lineinfo`.
    pub source: Vec<SourceLine>,
    text: String,
}

/// A place in the source.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path that the compiler saw.
    pub file: Arc<str>,
    /// From 1.
    pub line: u64,
}

impl Kernel {
    pub(super) fn all_in(entry: &Entry, image: &Image<'_>, search: &Search<'_>) -> Vec<Self> {
        let kernel = |unit: &Unit<'_>, function: &Function| {
            let summary = KernelSummary::new(unit, function, LaunchShape::default());
            summary.fault().into_iter().for_each(|fault| search.fail(fault));
            let resources = Resources::of(&summary);
            Self(Arc::new(Facts { entry: entry.clone(), function: function.clone(), resources, is_stub: summary.stub }))
        };
        let all = |unit: &Unit<'_>| ordered::map(&unit.functions, |function| kernel(unit, function));
        search.open(entry.site(), image, all).unwrap_or_default()
    }

    /// Demangled: `void scale<float>(float*, int)`.
    pub fn name(&self) -> &str {
        &self.0.function.name.demangled
    }

    /// As in the symbol table.
    pub fn mangled_name(&self) -> &str {
        &self.0.function.name.mangled
    }

    /// The cubin that it is in.
    pub fn entry(&self) -> &Entry {
        &self.0.entry
    }

    /// Whether only other device code calls it.
    pub fn is_device_function(&self) -> bool {
        !self.0.function.is_kernel
    }

    /// Whether it does no work, but only returns, prints or traps.
    pub fn is_stub(&self) -> bool {
        self.0.is_stub
    }

    /// Its registers, memory, launch bounds and spills.
    pub fn resources(&self) -> &Resources {
        &self.0.resources
    }

    /// All its figures, as `kernels` gives them, with the occupancy of a launch.
    pub fn summary(&self, launch: LaunchShape) -> std::result::Result<KernelSummary, Fault> {
        self.with_unit(|unit, function| KernelSummary::new(unit, function, launch))
    }

    /// Its instructions, without the padding at the end. A word that the decoder does not know is an error.
    pub fn lines(&self) -> Result<Vec<Line>> {
        let (lines, faults) = ordered::with_deep_stack(|| {
            self.with_listing(None, |unit, function, listing| {
                let files = &unit.lines(LineTable::Source).files;
                let files: Vec<Arc<str>> = files.iter().map(|path| String::from_utf8_lossy(path).into()).collect();
                let line = |(position, line): (usize, &kernel::ListedLine)| Line {
                    address: line.address,
                    instruction: listing.code.instruction(position),
                    label: line.label.clone(),
                    note: line.note.clone(),
                    is_spill: line.spill.is_some(),
                    loop_depth: line.depth,
                    source: unit
                        .places(LineTable::Source, function.section, line.address)
                        .filter_map(|row| Some(SourceLine { file: files[row.file?].clone(), line: row.line }))
                        .collect(),
                    text: line.text(),
                };
                listing.lines.iter().enumerate().map(line).collect()
            })
        });
        whole(lines, faults)
    }

    /// Also returns the faults.
    pub(super) fn with_listing<T: Default>(
        &self,
        sources: Option<&kernel::SourceTexts>,
        work: impl FnOnce(&Unit<'_>, &Function, &kernel::FunctionListing<'_>) -> T,
    ) -> (T, Vec<Fault>) {
        let worked = self.with_unit(|unit, function| {
            let mut listing = kernel::FunctionListing::new(unit, function);
            listing.add_readings(unit, function, sources);
            let result = work(unit, function, &listing);
            let unknown = listing.fault().map(|fault| unit.site.fault_in(&function.name, fault));
            (result, unit.damage().map(|damage| unit.site.locate(damage.clone())).chain(unknown).collect())
        });
        worked.unwrap_or_else(|fault| (T::default(), vec![fault]))
    }

    pub(super) fn with_unit<T>(&self, work: impl FnOnce(&Unit<'_>, &Function) -> T) -> std::result::Result<T, Fault> {
        Ok(self.0.entry.open_cubin()?.with_dependent(|_, unit| work(unit, &self.0.function)))
    }
}

impl Resources {
    fn of(summary: &KernelSummary) -> Self {
        Self {
            registers: summary.registers,
            peak_registers: summary.peak_registers(),
            shared: summary.shared,
            dynamic_shared: summary.dynamic_shared,
            launch_block_size: summary.site.triton_launch(&summary.name).map(|launch| launch.block_size()),
            uses_local_memory: summary.uses_local_memory,
            stack: summary.stack,
            barriers: summary.barriers,
            max_block_size: summary.max_block_size,
            required_block_size: summary.required_block_size,
            cluster_size: summary.cluster_size,
            code_size: summary.code_size,
            spill_stores: summary.spills.stores + summary.subroutine_spills.stores,
            spill_loads: summary.spills.loads + summary.subroutine_spills.loads,
            shared_spill_stores: summary.shared_spills.stores,
            shared_spill_loads: summary.shared_spills.loads,
            spills_estimated: summary.spills_estimated,
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} for {})", self.name(), self.entry().target_name())
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Entry {
    /// The kernels of a cubin. Other kinds of entry have none.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        if !self.kind().is_cubin() {
            return Ok(Vec::new());
        }
        let (kernels, faults) = ordered::with_deep_stack(|| {
            let (query, progress) = (Query::default(), Progress::hidden());
            let search = Search::of_query(&query, &progress);
            let kernels = self.with_image(|image| Kernel::all_in(self, image, &search));
            (kernels.map_err(|fault| search.fail(fault)).unwrap_or_default(), search.into_faults())
        });
        whole(kernels, faults)
    }
}
