//! The figures of each kernel, and gates on them.

use std::cmp::Reverse;
use std::sync::Arc;

use cudump_binary::Fault;
use foldhash::HashMap;
use serde::Serialize;
use strum::{EnumString, VariantNames};

pub use crate::gpus::{Limit, Occupancy};
use crate::inputs::Input;
use crate::kernel::search::Search;
pub use crate::kernel::{FunctionName, KernelSummary, LaunchShape, Site, Traffic};
use crate::ordered;
use crate::progress::Progress;
use crate::query::Query;

/// Which kernels to list, and what they must be like.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which kernels.
    pub query: Query,
    /// Their order.
    pub sort: Order,
    /// The launch for which occupancy is worked out.
    pub launch: LaunchShape,
    /// A kernel with one of these is an offender.
    pub fail_on: Vec<Flaw>,
    /// So is one with more registers.
    pub max_registers: Option<u32>,
    /// So is one that does not use this.
    pub require: Option<Requirement>,
}

/// What to sort kernels by. The worst or largest come first.
#[derive(Debug, Clone, Copy, Default, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Order {
    /// Alphabetical.
    #[default]
    Name,
    /// For each thread.
    Registers,
    /// Static and dynamic shared memory.
    Shared,
    /// For each thread.
    Stack,
    /// Spilled bytes.
    Spills,
    /// Of the machine code.
    Size,
    /// Tensor-core instructions.
    Tensor,
    /// The lowest first.
    Occupancy,
    /// By ID.
    Id,
    /// The oldest first.
    Target,
    /// Dynamic shared memory.
    Dynamic,
    /// The spilled bytes of subroutines.
    SubroutineSpills,
    /// The bytes spilled to shared memory.
    SharedSpills,
    /// The bytes of local memory that are no spills.
    OtherLocal,
    /// By the largest class of instructions, and then by its share.
    Mix,
    /// The threads in a block.
    Block,
    /// By file, and by module in that.
    File,
    /// In the profile that holds their cubin.
    Time,
}

/// What a kernel must not have.
#[derive(Debug, Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Flaw {
    /// Registers that are spilled to local memory.
    Spills,
    /// Any use of local memory.
    LocalMemory,
    /// A body that only returns, prints or traps.
    Stubs,
}

/// What a kernel must use.
#[derive(Debug, Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Requirement {
    /// At least one tensor-core instruction.
    TensorCores,
}

/// The kernels that were asked for.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Kernels {
    /// Once for each target.
    pub kernels: Vec<KernelSummary>,
    /// One for each gate that a kernel fails.
    pub offenders: Vec<Offender>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// A kernel that fails a gate.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Offender {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// As on the command line.
    pub gate: &'static str,
    /// What it has or lacks.
    pub reason: String,
}

/// Lists kernels with their figures, and those that fail a gate.
pub fn kernels(inputs: &[Input], options: &Options, progress: &Progress) -> Kernels {
    let search = Search::of_query(&options.query, progress).as_gate(options.has_gates());
    let mut kernels = Vec::new();
    let found = search.each_unit(
        inputs,
        |unit| ordered::map(&unit.functions, |function| KernelSummary::new(unit, function, options.launch)),
        |summaries| {
            kernels.extend(summaries);
            Ok(())
        },
    );
    found.expect("nothing is written");
    kernels.iter().filter_map(KernelSummary::fault).for_each(|fault| search.fail(fault));
    if options.fail_on.contains(&Flaw::LocalMemory) {
        for KernelSummary { site, name, .. } in kernels.iter().filter(|kernel| kernel.uses_local_memory.is_none()) {
            let cause = "calls a function that is not linked yet, so its local memory is unknown";
            search.fail(site.locate(Fault::no_match(format_args!("{} {cause}; check the linked file", name.short()))));
        }
    }
    options.sort.apply(&mut kernels);
    let offenders = kernels.iter().flat_map(|kernel| {
        let offender = |(gate, reason)| Offender { name: kernel.name.clone(), site: kernel.site.clone(), gate, reason };
        options.offences(kernel).into_iter().flatten().map(offender)
    });
    Kernels { offenders: offenders.collect(), kernels, errors: search.finish() }
}

impl Order {
    fn apply(self, kernels: &mut [KernelSummary]) {
        // Names may share their first kilobytes, so each is compared only once for all its targets.
        let mut names =
            Vec::from_iter(HashMap::from_iter(kernels.iter().map(|one| (Arc::as_ptr(&one.name), &one.name))));
        names.sort_unstable_by_key(|&(_, name)| (&name.brief, &name.mangled));
        let ranks = HashMap::from_iter(names.iter().enumerate().map(|(rank, &(address, _))| (address, rank)));
        kernels.sort_by_cached_key(|one| (self.key(one), ranks[&Arc::as_ptr(&one.name)], one.site.architecture));
    }

    fn key(self, kernel: &KernelSummary) -> (String, Reverse<u64>) {
        let largest_class = || kernel.mix.iter().min_by_key(|class| Reverse(class.1));
        let text = match self {
            Self::Id => &kernel.name.id,
            Self::File => &kernel.site.file,
            Self::Mix => largest_class().map_or("", |class| class.0),
            _ => "",
        };
        let figure = match self {
            Self::Name | Self::Id => 0,
            Self::Target => u64::MAX - u64::from(kernel.site.architecture.number),
            Self::Dynamic => kernel.dynamic_shared.unwrap_or(u64::MAX),
            Self::SubroutineSpills => kernel.subroutine_spills.total(),
            Self::SharedSpills => kernel.shared_spills.total(),
            Self::OtherLocal => kernel.other_local.total(),
            Self::Mix => largest_class().map_or(0, |(_, count)| (1000 * count / kernel.instructions) as u64),
            Self::Block => kernel.occupancy.as_ref().map_or(0, |occupancy| occupancy.block_size.into()),
            Self::File => u64::MAX - kernel.site.module as u64,
            Self::Registers => kernel.registers.into(),
            Self::Shared => kernel.shared.saturating_add(kernel.dynamic_shared.unwrap_or(0)),
            Self::Stack => kernel.stack.unwrap_or(u64::MAX),
            Self::Spills => kernel.spilled_bytes(),
            Self::Time => kernel.recorded.as_ref().map_or(0, |recorded| recorded.total_ns),
            Self::Size => kernel.code_size,
            Self::Tensor => kernel.mix.get("tensor").map_or(0, |&count| count as u64),
            Self::Occupancy => kernel.occupancy.as_ref().map_or(0, |occupancy| 101 - occupancy.percent()),
        };
        (text.into(), Reverse(figure))
    }
}

impl Options {
    /// Whether a kernel can fail.
    pub fn has_gates(&self) -> bool {
        !self.fail_on.is_empty() || self.max_registers.is_some() || self.require.is_some()
    }

    fn offences(&self, kernel: &KernelSummary) -> [Option<(&'static str, String)>; 5] {
        let has = |flaw, is_present| self.fail_on.contains(&flaw) && is_present;
        let most = self.max_registers.filter(|&most| kernel.registers > most);
        let lacks_tensor_cores = self.require.is_some() && kernel.kernel && kernel.tensor_cores.is_empty();
        [
            has(Flaw::Spills, kernel.spilled_bytes() > 0)
                .then(|| ("spills", format!("has {}", kernel.describe_spills()))),
            has(Flaw::LocalMemory, kernel.uses_local_memory == Some(true))
                .then(|| ("local-memory", kernel.describe_local_memory())),
            has(Flaw::Stubs, kernel.stub).then(|| ("stubs", "is a stub".into())),
            most.map(|most| ("max-registers", format!("has {} registers, over {most}", kernel.registers))),
            lacks_tensor_cores.then(|| ("tensor-cores", "does not use tensor cores".into())),
        ]
    }
}
