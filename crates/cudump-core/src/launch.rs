//! How kernels are launched: what the user says, completed from the files.

use std::collections::BTreeMap;

use cudump_binary::Fault;
pub use cudump_threads::{Dimensions, ParameterIndex};
use cudump_threads::{Kernel, Launch, LaunchSource};
use serde::Serialize;

use crate::bytes::Bytes;
use crate::gpus::{Demand, Limit, Multiprocessor};
use crate::kernel::{Function, Memory, Unit};
use crate::wording::count;

const POINTER_SIZE: u32 = 8;
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 0xffff, 0xffff];

/// It outranks what the files say, and holds for every kernel that is chosen.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LaunchOptions {
    /// The default is the size that the kernel requires, or Triton's, or a profile's. Without any, a size is assumed.
    pub block_size: Option<Dimensions>,
    /// The default is any.
    pub grid_size: Option<Dimensions>,
    /// In bytes. The default is Triton's, or 0 for a kernel that uses none.
    pub dynamic_shared: Option<u64>,
    /// The values of integer parameters. The others may have any.
    pub parameters: BTreeMap<ParameterIndex, i128>,
    /// The bytes of global memory that pointer parameters point to.
    pub buffers: BTreeMap<ParameterIndex, u64>,
}

/// The launch that an answer is for.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LaunchSummary {
    /// Its x, y and z.
    pub block_size: [u32; 3],
    /// Who gave the block's size: `option`, `cubin`, `triton`, `profile`, or `assumed` if nobody did.
    pub source: &'static str,
    /// In bytes. It is null if the kernel may use some, and nothing says how much.
    pub dynamic_shared: Option<u32>,
}

impl From<&Launch> for LaunchSummary {
    fn from(launch: &Launch) -> Self {
        let source = match launch.block_source {
            LaunchSource::Option => "option",
            LaunchSource::Cubin => "cubin",
            LaunchSource::Triton => "triton",
            LaunchSource::Profile => "profile",
            LaunchSource::Assumed => "assumed",
        };
        Self { block_size: launch.block.0, source, dynamic_shared: launch.dynamic_shared }
    }
}

impl LaunchOptions {
    /// Fails if the kernel cannot be launched so.
    #[doc(hidden)]
    pub fn resolve(&self, unit: &Unit<'_>, function: &Function, kernel: &Kernel<'_>) -> Result<Launch, Fault> {
        let (attributes, triton) =
            (&unit.catalog.sections[function.section].launch, unit.site.triton_launch(&function.name));
        let recorded = unit.site.recorded(&function.name).and_then(|recorded| recorded.shape());
        let (block, block_source) = [
            (self.block_size, LaunchSource::Option),
            (recorded.map(|shape| Dimensions(shape.block)), LaunchSource::Profile),
            (attributes.required_block.map(Dimensions), LaunchSource::Cubin),
            (triton.map(|triton| Dimensions::linear(triton.block_size())), LaunchSource::Triton),
        ]
        .into_iter()
        .find_map(|(block, source)| Some((block?, source)))
        .unwrap_or_else(|| {
            (kernel.likely_blocks().first().copied().unwrap_or(Dimensions::linear(1)), LaunchSource::Assumed)
        });

        let memory = Memory::new(unit, function, kernel.may_reach_shared());
        let dynamic_shared = self.dynamic_shared.or(recorded.and_then(|shape| shape.dynamic_shared));
        let dynamic_shared = dynamic_shared.or(triton.map(|triton| triton.dynamic_shared));
        let dynamic_shared = dynamic_shared.or((!memory.may_use_dynamic_shared).then_some(0));
        let shared = memory.static_shared.saturating_add(dynamic_shared.unwrap_or(0));
        let refusal = (block_source != LaunchSource::Assumed).then(|| block_refusal(unit, function, block)).flatten();
        let refusal = refusal.or_else(|| shared_refusal(unit, shared)).or_else(|| self.refusal(unit, function));
        if let Some(cause) = refusal {
            return Err(unit.site.fault_in(&function.name, Fault::invalid_option(cause)));
        }
        let dynamic_shared = dynamic_shared.and_then(|bytes| bytes.try_into().ok());
        let recorded_grid =
            recorded.filter(|_| block_source == LaunchSource::Profile).map(|shape| Dimensions(shape.grid));
        let grid = self.grid_size.or(recorded_grid.filter(is_grid));
        let (parameters, buffers) = (self.parameters.clone(), self.buffers.clone());
        Ok(Launch { block, block_source, grid, dynamic_shared, parameters, buffers })
    }

    fn refusal(&self, unit: &Unit<'_>, function: &Function) -> Option<String> {
        let parameters = &unit.catalog.sections[function.section].launch.parameters;
        let room = |field: ParameterIndex| match parameters.iter().find(|parameter| parameter.ordinal == field.index) {
            Some(parameter) if field.offset < parameter.size => Ok(parameter.size - field.offset),
            Some(parameter) => {
                Err(format!("parameter {} has only {}", field.index, count(parameter.size as usize, "byte")))
            }
            None => Err(format!("there is no parameter {}: it has {}, counted from 0", field.index, parameters.len())),
        };
        let of_values = self.parameters.iter().map(|(&field, &value)| {
            let bits = 8 * room(field)?.min(POINTER_SIZE);
            let fits = (-(1 << (bits - 1))..1 << bits).contains(&value);
            fits.then_some(()).ok_or_else(|| format!("{value} does not fit the {bits} bits of parameter {field}"))
        });
        let of_buffers = self.buffers.keys().map(|&field| {
            let is_pointer = room(field)? >= POINTER_SIZE && field.offset % POINTER_SIZE == 0;
            is_pointer.then_some(()).ok_or_else(|| format!("parameter {field} is no pointer, so it has no buffer"))
        });
        let grid = self.grid_size.filter(|grid| !is_grid(grid));
        let of_grid = grid.map(|grid| format!("no GPU can launch a grid of {grid}"));
        of_values.chain(of_buffers).find_map(Result::err).or(of_grid)
    }
}

fn is_grid(grid: &Dimensions) -> bool {
    grid.0.iter().zip(MAX_GRID).all(|(side, most)| (1..=most).contains(side))
}

fn limits(unit: &Unit<'_>, threads: u32, registers: u32, shared: u64) -> Vec<Limit> {
    let (sm, is_shared_open) = (unit.set.sm(), false);
    let demand =
        Demand { threads, max_threads: None, required_threads: None, registers, shared, is_shared_open, barriers: 0 };
    let occupancy = Multiprocessor::of(sm).map(|multiprocessor| multiprocessor.occupancy(sm, demand));
    occupancy.filter(|occupancy| occupancy.blocks == 0).map(|occupancy| occupancy.limited_by).unwrap_or_default()
}

fn block_refusal(unit: &Unit<'_>, function: &Function, block: Dimensions) -> Option<String> {
    let (attributes, registers) = (&unit.catalog.sections[function.section].launch, function.resources.registers);
    let why = match (attributes.required_block.map(Dimensions), attributes.max_threads) {
        _ if !block.fits_a_block() => "a block has 1 to 1024 threads, and at most 64 along z".into(),
        // A kernel that requires 768 has been recorded running with 32,24.
        (Some(required), _) if required.volume() != block.volume() => format!("it requires {required}"),
        (_, Some(most)) if block.volume() > most.into() => format!("its launch bounds allow at most {most} threads"),
        _ if limits(unit, block.volume() as u32, registers, 0).contains(&Limit::Registers) => {
            format!("{registers} registers for each thread are more than a block can have")
        }
        _ => return None,
    };
    Some(format!("it cannot be launched with a block of {block}: {why}"))
}

fn shared_refusal(unit: &Unit<'_>, bytes: u64) -> Option<String> {
    let is_too_much = limits(unit, 1, 0, bytes).contains(&Limit::SharedMemory);
    is_too_much.then(|| {
        format!(
            "it cannot be launched with {} of shared memory: no block on {} has that much",
            Bytes(bytes),
            unit.site.target
        )
    })
}

/// Reads `2=1024`, `2=-1` or `0+16=0x80`.
#[doc(hidden)]
pub fn parse_parameter(text: &str) -> Result<(ParameterIndex, i128), &'static str> {
    const ADVICE: &str = "write it like 2=1024; only integers matter, because floats are never computed";
    let (index, value) = text.split_once('=').ok_or(ADVICE)?;
    let value = value.trim();
    let value = value.strip_prefix("0x").map_or_else(|| value.parse(), |digits| i128::from_str_radix(digits, 16));
    Ok((index.parse()?, value.map_err(|_| ADVICE)?))
}

/// Reads `0=4096` or `0=16MiB`.
#[doc(hidden)]
pub fn parse_buffer(text: &str) -> Result<(ParameterIndex, u64), &'static str> {
    let (index, size) = text.split_once('=').ok_or("write it like 0=4096 or 0=16MiB")?;
    Ok((index.parse()?, size.parse::<Bytes>()?.0))
}
