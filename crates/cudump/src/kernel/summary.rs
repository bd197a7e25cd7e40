//! The figures of one function, from one pass over its code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cudump_sass::{Class, Slot};
use serde::Serialize;

use super::{Function, Name, Site, Unit};
use crate::analysis::{LocalAccess, LocalAccesses, may_be_local, unpadded_length};
use crate::gpus::{Demand, Multiprocessor, Occupancy};

/// For a kernel that was compiled for no size in particular.
const USUAL_BLOCK_SIZE: u32 = 256;
/// From here on, linking adds the driver's share to a kernel's section of shared memory.
const FIRST_WITH_RESERVE_IN_SECTION: u32 = 90;
const LINKED: u16 = 2;

/// Sizes are in bytes.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    #[serde(flatten)]
    pub name: Arc<Name>,
    #[serde(flatten)]
    pub site: Site,
    /// Otherwise it is a device function.
    pub kernel: bool,
    pub stub: bool,
    pub registers: u32,
    /// Static, for each block.
    pub shared: u64,
    /// For each thread. Recursion leaves it open.
    pub stack: Option<u64>,
    pub barriers: u32,
    pub code_size: u64,
    pub instructions: usize,
    /// Of its own body, as ptxas counts them.
    pub spills: Traffic,
    /// Of the subroutines that the compiler placed after the body.
    pub subroutine_spills: Traffic,
    pub spills_estimated: bool,
    pub other_local: Traffic,
    /// Instructions by class.
    pub mix: BTreeMap<&'static str, usize>,
    /// The mnemonics that use them.
    pub tensor_cores: BTreeSet<&'static str>,
    pub occupancy: Option<Occupancy>,
}

/// The bytes that instructions move, each counted once however often it runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Traffic {
    pub stores: u64,
    pub loads: u64,
}

/// What a binary does not say of a launch.
#[derive(Debug, Clone, Copy, Default)]
pub struct LaunchShape {
    pub block_size: Option<u32>,
    pub dynamic_shared: u64,
}

impl Summary {
    pub fn new(unit: &Unit<'_>, function: &Function, shape: LaunchShape) -> Self {
        let (module, section, resources) = (unit.module, function.section, &function.resources);
        let (cubin, facts) = (module.cubin, &module.sections[section]);
        let code = cubin.section_data(section).unwrap_or_default();
        let mut slots = Vec::with_capacity(code.len() / unit.set.word_size());
        slots.extend(unit.set.slots(code, 0).filter(|slot| !slot.is_control));
        slots.truncate(unpadded_length(unit.set, &slots));
        let decode = |slot: &Slot| unit.set.decode(slot.word, slot.address).ok();

        let mut counts = [(Class::Other, 0); 64];
        let (mut tensor_cores, mut local, mut unknown) = (BTreeSet::new(), Vec::new(), 0);
        for slot in &slots {
            let Some(instruction) = decode(slot) else {
                unknown += 1;
                continue;
            };
            let class = instruction.class();
            counts[class as usize] = (class, counts[class as usize].1 + 1);
            if class == Class::TensorCore {
                tensor_cores.insert(instruction.mnemonic());
            } else if may_be_local(class, !facts.spills.is_empty()) {
                local.push((slot.address, instruction));
            }
        }
        let counts = counts.into_iter().map(|(class, count)| (class_name(class), count)).chain([("unknown", unknown)]);
        let local = LocalAccesses::new(module, section, local.into_iter(), || slots.iter().filter_map(decode));
        let starts = module.functions_in(section).into_iter().map(|symbol| module.symbols[symbol].value);
        let body_end = starts.filter(|&start| start > 0).min().unwrap_or(u64::MAX);

        let sm = cubin.header_target().number;
        let has_reserve = sm >= FIRST_WITH_RESERVE_IN_SECTION && cubin.file_type() == LINKED;
        let shared = resources.shared.saturating_sub(if has_reserve { Multiprocessor::reserved_shared(sm) } else { 0 });
        let launch = &facts.launch;
        let demand = Demand {
            threads: shape.block_size.or(launch.required_threads).or(launch.max_threads).unwrap_or(USUAL_BLOCK_SIZE),
            max_threads: launch.max_threads,
            required_threads: launch.required_threads,
            registers: resources.registers,
            shared: shared.saturating_add(shape.dynamic_shared),
            barriers: launch.barriers,
        };
        Self {
            name: function.name.clone(),
            site: unit.site.clone(),
            kernel: function.is_kernel,
            stub: function.is_kernel && unit.stubs.of(section).is_some(),
            registers: if function.is_kernel { resources.registers } else { facts.registers as u32 },
            shared,
            stack: resources.stack.map(|stack| resources.local.saturating_add(stack.into())),
            barriers: launch.barriers,
            code_size: code.len() as u64,
            instructions: slots.len(),
            spills: Traffic::of(&local, |access| access.is_spill && access.address < body_end),
            subroutine_spills: Traffic::of(&local, |access| access.is_spill && access.address >= body_end),
            spills_estimated: local.is_estimate,
            other_local: Traffic::of(&local, |access| !access.is_spill),
            mix: counts.filter(|count| count.1 > 0).collect(),
            tensor_cores,
            occupancy: Multiprocessor::of(sm).filter(|_| function.is_kernel).map(|one| one.occupancy(sm, demand)),
        }
    }

    /// Why the figures cannot be trusted.
    pub fn fault(&self) -> Option<String> {
        let fault =
            || format!("{}: {} has unknown instructions, so its figures may be too low", self.site, self.name.brief);
        self.mix.contains_key("unknown").then(fault)
    }

    /// Stores and loads, of the body and its subroutines.
    pub fn spilled_bytes(&self) -> u64 {
        self.spills.total() + self.subroutine_spills.total()
    }

    /// `396 B of spill stores and 396 B of spill loads`.
    pub fn describe_spills(&self) -> String {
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
    fn of(local: &LocalAccesses, counts: impl Fn(&&LocalAccess) -> bool) -> Self {
        let bytes = |is_store| {
            local
                .all
                .iter()
                .filter(&counts)
                .filter(|one| one.is_store == is_store)
                .map(|one| u64::from(one.bytes))
                .sum()
        };
        Self { stores: bytes(true), loads: bytes(false) }
    }

    pub fn total(self) -> u64 {
        self.stores + self.loads
    }
}

/// These are keys in JSON.
pub fn class_name(class: Class) -> &'static str {
    match class {
        Class::Integer => "integer",
        Class::Fp16 => "fp16",
        Class::Fp32 => "fp32",
        Class::Fp64 => "fp64",
        Class::SpecialFunction => "special",
        Class::Conversion => "convert",
        Class::Move => "move",
        Class::Predicate => "predicate",
        Class::Video => "video",
        Class::TensorCore => "tensor",
        Class::TensorMemory => "tensor_memory",
        Class::GlobalMemory => "global",
        Class::SharedMemory => "shared",
        Class::LocalMemory => "local",
        Class::GenericMemory => "generic",
        Class::ConstantMemory => "constant",
        Class::AsyncCopy => "async_copy",
        Class::Cache => "cache",
        Class::Texture => "texture",
        Class::Surface => "surface",
        Class::Graphics => "graphics",
        Class::Warp => "warp",
        Class::Barrier => "barrier",
        Class::Control => "control",
        Class::System => "system",
        _ => "other",
    }
}
