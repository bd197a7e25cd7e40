//! The figures of one function.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cudump_analysis::LocalAccess;
use cudump_binary::Fault;
use serde::Serialize;

use super::measured::Recorded;
use super::memory::Memory;
use super::site::{FunctionName, Site};
use super::tally::Tally;
use super::unit::{Function, Unit};
use crate::gpus::{Demand, Multiprocessor, Occupancy};

/// For a kernel that was compiled for no size in particular.
const USUAL_BLOCK_SIZE: u32 = 256;

/// Sizes are in bytes.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelSummary {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Otherwise it is a device function.
    pub kernel: bool,
    /// Whether it only returns, prints or traps.
    pub stub: bool,
    /// For each thread, at launch.
    pub registers: u32,
    /// The numbers of registers that `setmaxnreg` later gives the threads of some warps, ascending.
    pub reallocated_registers: BTreeSet<u32>,
    /// Static, for each block.
    pub shared: u64,
    /// For each block. It is null if the kernel may use some, and neither an option nor Triton's JSON says how much.
    pub dynamic_shared: Option<u64>,
    /// For each thread. Recursion leaves it open, and so do calls before device linking.
    pub stack: Option<u64>,
    /// Whether it or a callee has a stack frame or other local memory. It is null if that depends on a callee that is
    /// not linked yet.
    pub uses_local_memory: Option<bool>,
    /// Named barriers for each block.
    pub barriers: u32,
    /// The most threads in a block that it was compiled for.
    pub max_block_size: Option<u32>,
    /// The only number of threads in a block that it allows.
    pub required_block_size: Option<u32>,
    /// The blocks in a cluster, if it was compiled for one size.
    pub cluster_size: Option<u32>,
    /// The offset and size of each.
    #[serde(skip)]
    pub(crate) parameters: BTreeSet<(u32, u32)>,
    /// Of its machine code.
    pub code_size: u64,
    /// Without the padding at the end.
    pub instructions: usize,
    /// To local memory, of its own body, as ptxas counts them.
    pub spills: Traffic,
    /// Of the functions in its cubin that it calls by name.
    pub subroutine_spills: Traffic,
    /// To shared memory, with those of its subroutines. ptxas does not count these as spills.
    pub shared_spills: Traffic,
    /// Whether the compiler left no record of spills, so that they were told from the code.
    pub spills_estimated: bool,
    /// Accesses to local memory that are no spills, as to arrays.
    pub other_local: Traffic,
    /// Instructions by class.
    pub mix: BTreeMap<&'static str, usize>,
    /// The mnemonics that use them.
    pub tensor_cores: BTreeSet<&'static str>,
    /// There is none for a device function, or for a GPU whose limits are not known.
    pub occupancy: Option<Occupancy>,
    /// Its launches, if its cubin is in a profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
}

/// The bytes that instructions move, each counted once however often it runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Traffic {
    /// Written.
    pub stores: u64,
    /// Read.
    pub loads: u64,
}

/// What the user says of a launch. It overrides what the files say.
#[derive(Debug, Clone, Copy, Default)]
pub struct LaunchShape {
    /// The threads in a block.
    pub block_size: Option<u32>,
    /// The bytes of dynamic shared memory for each block.
    pub dynamic_shared: Option<u64>,
}

impl KernelSummary {
    #[doc(hidden)]
    pub fn new(unit: &Unit<'_>, function: &Function, shape: LaunchShape) -> Self {
        let (catalog, section, resources) = (unit.catalog, function.section, &function.resources);
        let (cubin, facts) = (catalog.cubin, &catalog.sections[section]);
        let Tally { instructions, mix, mut tensor_cores, local, mut may_reach_shared, mut reallocated_registers } =
            Tally::new(unit, section);
        let callees: Vec<_> = catalog.reached_from(section).into_iter().map(|callee| unit.callee(callee)).collect();
        for callee in &callees {
            tensor_cores.extend(&callee.tensor_cores);
            reallocated_registers.extend(&callee.reallocated_registers);
            may_reach_shared |= callee.may_reach_shared;
        }
        let called = || callees.iter().flat_map(|callee| &callee.local.all);
        let accesses = || local.all.iter().chain(called());
        let is_local_spill = |access: &&LocalAccess| access.is_spill && !access.is_shared;
        let starts = catalog.functions_in(section).into_iter().map(|symbol| catalog.symbols[symbol].value);
        let body_end = starts.filter(|&start| start > 0).min().unwrap_or(u64::MAX);

        let sm = cubin.header_target().number;
        let (memory, launch) = (Memory::new(unit, function, may_reach_shared), &facts.launch);
        let (triton, recorded) = (unit.site.triton_launch(&function.name), unit.site.recorded(&function.name));
        let launched = recorded.and_then(|recorded| recorded.shape());
        let shape = LaunchShape {
            block_size: shape.block_size.or(launched.map(|shape| shape.threads()).filter(|&threads| threads > 0)),
            dynamic_shared: shape.dynamic_shared.or(launched.and_then(|shape| shape.dynamic_shared)),
        };
        let dynamic_shared = shape.dynamic_shared.or(triton.map(|triton| triton.dynamic_shared));
        let dynamic_shared = dynamic_shared.or((!memory.may_use_dynamic_shared).then_some(0));
        let block_size = shape.block_size.or(launch.required_threads).or(triton.map(|triton| triton.block_size()));
        let demand = Demand {
            threads: block_size.or(launch.max_threads).unwrap_or(USUAL_BLOCK_SIZE),
            max_threads: launch.max_threads,
            required_threads: launch.required_threads,
            registers: resources.registers,
            shared: memory.static_shared.saturating_add(dynamic_shared.unwrap_or(0)),
            is_shared_open: dynamic_shared.is_none(),
            barriers: launch.barriers,
        };
        Self {
            name: function.name.clone(),
            site: unit.site.clone(),
            kernel: function.is_kernel,
            stub: function.is_kernel && unit.stubs.of(section).is_some(),
            registers: if function.is_kernel { resources.registers } else { facts.registers as u32 },
            reallocated_registers,
            shared: memory.static_shared,
            dynamic_shared,
            stack: memory.stack,
            uses_local_memory: if accesses().any(|access| !access.is_shared) { Some(true) } else { memory.has_local },
            barriers: launch.barriers,
            max_block_size: launch.max_threads,
            required_block_size: launch.required_threads,
            cluster_size: launch.cluster_size,
            parameters: launch.parameters.iter().map(|parameter| (parameter.offset, parameter.size)).collect(),
            code_size: cubin.sections()[section].size,
            instructions,
            spills: Traffic::of(local.all.iter().filter(|access| access.address < body_end).filter(is_local_spill)),
            subroutine_spills: Traffic::of(
                local.all.iter().filter(|access| access.address >= body_end).chain(called()).filter(is_local_spill),
            ),
            shared_spills: Traffic::of(accesses().filter(|access| access.is_shared)),
            spills_estimated: local.is_estimate || callees.iter().any(|callee| callee.local.is_estimate),
            other_local: Traffic::of(accesses().filter(|access| !access.is_spill)),
            mix,
            tensor_cores,
            recorded: recorded.map(Into::into),
            occupancy: Multiprocessor::of(sm)
                .filter(|_| function.is_kernel && memory.is_settled)
                .map(|multiprocessor| multiprocessor.occupancy(sm, demand)),
        }
    }

    /// Why the figures cannot be trusted.
    #[doc(hidden)]
    pub fn fault(&self) -> Option<Fault> {
        let cause = format_args!("{} has unknown instructions, so its figures may be too low", self.name.short());
        self.mix.contains_key("unknown").then(|| self.site.locate(Fault::unsupported(cause)))
    }

    /// The most that a thread ever has.
    pub fn peak_registers(&self) -> u32 {
        self.reallocated_registers.last().map_or(self.registers, |&most| most.max(self.registers))
    }

    /// Stores and loads of local memory, of the body and its subroutines.
    pub fn spilled_bytes(&self) -> u64 {
        self.spills.total() + self.subroutine_spills.total()
    }

    /// `396 B of spill stores and 396 B of spill loads`.
    #[doc(hidden)]
    pub fn describe_spills(&self) -> String {
        let Traffic { stores, loads } = self.shared_spills;
        let to_shared = format!("{stores} B of spill stores to shared memory and {loads} B of loads");
        match (stores + loads, self.spilled_bytes()) {
            (0, _) => self.describe_local_spills(),
            (_, 0) => to_shared,
            _ => format!("{}, {to_shared}", self.describe_local_spills()),
        }
    }

    /// What a kernel that uses local memory does with it.
    #[doc(hidden)]
    pub fn describe_local_memory(&self) -> String {
        match (self.spilled_bytes() + self.other_local.total(), self.stack) {
            (0, Some(stack @ 1..)) => format!("has {stack} B of stack in local memory"),
            (0, _) => "has a stack in local memory".into(),
            (bytes, _) => format!("moves {bytes} B to and from local memory"),
        }
    }

    fn describe_local_spills(&self) -> String {
        let about = if self.spills_estimated { "an estimated " } else { "" };
        let describe = |Traffic { stores, loads }| format!("{about}{stores} B of spill stores and {loads} B of loads");
        match (self.spills.total(), self.subroutine_spills) {
            (0, inner) if inner.total() == 0 => {
                format!("no spills{}", if self.spills_estimated { " by estimate" } else { "" })
            }
            (0, inner) => format!("{} in subroutines", describe(inner)),
            (_, inner) if inner.total() == 0 => describe(self.spills),
            (_, inner) => {
                format!("{} ({} B and {} B more in subroutines)", describe(self.spills), inner.stores, inner.loads)
            }
        }
    }
}

impl Traffic {
    fn of<'a>(accesses: impl Iterator<Item = &'a LocalAccess>) -> Self {
        let mut traffic = Self::default();
        for access in accesses {
            *if access.is_store { &mut traffic.stores } else { &mut traffic.loads } += u64::from(access.bytes);
        }
        traffic
    }

    /// Stores and loads.
    pub fn total(self) -> u64 {
        self.stores + self.loads
    }
}
