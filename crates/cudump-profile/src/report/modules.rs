//! The cubins of a report, and where their functions lay in the GPU's memory.

use std::collections::BTreeMap;

use cudump_binary::Fault;
use foldhash::HashMap;

use super::fields::module;
use super::launch::Unplaced;
use super::wire::Message;
use crate::builder::Builder;
use crate::counts::{FunctionCounts, Measurement, Module, SourceFile};
use crate::events::Text;

#[derive(Default)]
pub struct Modules {
    /// By process and ID. An ID that is used again stands for the latest cubin.
    indices: HashMap<(u32, u64), u32>,
    /// For each module, the names of its functions by their addresses.
    functions: Vec<BTreeMap<u64, Text>>,
}

impl Modules {
    pub fn index(&self, process: u32, id: u64) -> Option<u32> {
        self.indices.get(&(process, id)).copied()
    }

    pub fn add(&mut self, message: Message<'_>, process: u32, builder: &mut Builder) -> Result<(), Fault> {
        let id = message.integer(module::ID).unwrap_or(0);
        if let Some(cubin) = message.bytes(module::CUBIN).filter(|cubin| !cubin.is_empty()) {
            builder.spend(cubin.len() + 2 * size_of::<Module>());
            self.indices.insert((process, id), self.functions.len() as u32);
            self.functions.push(BTreeMap::new());
            builder.recording.modules.push(Module { cubin: cubin.into(), sources: Vec::new() });
        }
        let Some(index) = self.index(process, id) else { return Ok(()) };
        for source in message.message(module::SOURCES)?.messages(module::SOURCE) {
            let source = source?;
            if let Some((path, text)) = source.bytes(module::SOURCE_PATH).zip(source.bytes(module::SOURCE_TEXT)) {
                builder.spend(path.len() + text.len() + 2 * size_of::<SourceFile>());
                let file = SourceFile { path: String::from_utf8_lossy(path).into(), text: text.into() };
                builder.recording.modules[index as usize].sources.push(file);
            }
            builder.has_room()?;
        }
        for function in message.message(module::SYMBOLS)?.messages(module::FUNCTION) {
            let function = function?;
            // A function that is not loaded yet has no address.
            let address = function.integer(module::FUNCTION_ADDRESS).filter(|&address| address > 0);
            if let Some((address, name)) = address.zip(function.bytes(module::FUNCTION_NAME)) {
                builder.spend(2 * size_of::<(u64, Text)>());
                self.functions[index as usize].insert(address, builder.text(name));
            }
            builder.has_room()?;
        }
        Ok(())
    }

    /// Gives each address to the function that starts last before it. The oldest reports have the starts without names,
    /// and then only the kernel's own instructions can be placed.
    pub fn place(&self, mut unplaced: Unplaced, measurement: &mut Measurement) {
        unplaced.function_addresses.sort_unstable();
        let starts = &unplaced.function_addresses;
        let mut by_start: BTreeMap<u64, FunctionCounts> = BTreeMap::new();
        for (address, counts) in unplaced.counts {
            let function = measurement.module.and_then(|module| {
                let named = self.functions[module as usize].range(..=address).next_back();
                let nameless = starts[..starts.partition_point(|&start| start <= address)].last();
                match (named, nameless) {
                    (Some((&start, &name)), _) if nameless.is_none_or(|&other| other <= start) => {
                        Some((module, start, name))
                    }
                    (_, Some(&start)) if Some(start) == unplaced.entry => Some((module, start, unplaced.kernel)),
                    _ => None,
                }
            });
            match function {
                Some((module, start, name)) => {
                    let new = || FunctionCounts { module, name, instructions: BTreeMap::new() };
                    by_start.entry(start).or_insert_with(new).instructions.insert(address - start, counts);
                }
                None => measurement.elsewhere.add(&counts),
            }
        }
        measurement.functions = by_start.into_values().collect();
    }
}
