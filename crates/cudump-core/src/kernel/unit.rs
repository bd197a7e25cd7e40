use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use cudump_analysis::{
    Banks, Catalog, LineRow, LineTable, LocalAccesses, SourceLines, Stubs, may_be_local, may_reach_shared,
    unpadded_length,
};
use cudump_binary::{Fault, FunctionResources, Symbol};
use cudump_sass::{Class, InstructionSet, Operation, Slot, Value};

use super::site::{FunctionName, Site, SourcePlace};
use super::tally::{Tally, class_name};

/// A cubin, opened for questions about its functions.
pub struct Unit<'a> {
    pub site: Site,
    pub catalog: &'a Catalog<'a>,
    pub set: &'static InstructionSet,
    /// Those that were asked for.
    pub functions: Vec<Function>,
    pub(super) stubs: Stubs<'a>,
    pub(super) banks: OnceLock<Banks<'a>>,
    pub(super) lines: [OnceLock<SourceLines>; 2],
    /// By section, for the functions that others call.
    pub(super) callees: Vec<OnceLock<Tally>>,
}

impl<'a> Unit<'a> {
    pub fn new(site: Site, catalog: &'a Catalog<'a>, set: &'static InstructionSet, functions: Vec<Function>) -> Self {
        Self {
            site,
            catalog,
            set,
            functions,
            stubs: Stubs::new(catalog.cubin),
            banks: OnceLock::new(),
            lines: Default::default(),
            callees: catalog.sections.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    pub fn lines(&self, table: LineTable) -> &SourceLines {
        self.lines[table as usize].get_or_init(|| SourceLines::new(self.catalog, table))
    }

    /// The line of an instruction, then that of the call that it was inlined for, and so on outwards.
    pub fn places(&self, table: LineTable, section: usize, address: u64) -> impl Iterator<Item = &LineRow> {
        let lines = self.lines(table);
        let rows = lines.rows_of(section);
        let row = rows[..rows.partition_point(|&row| lines.rows[row].address <= address)].last();
        row.into_iter().flat_map(|&row| lines.calls(&lines.rows[row])).filter(|row| row.line != 0)
    }

    /// The same in the source, with paths.
    pub fn source_places(&self, section: usize, address: u64) -> impl Iterator<Item = SourcePlace> {
        let rows = self.places(LineTable::Source, section, address);
        rows.map(|row| SourcePlace { path: self.source_path(row), line: row.line })
    }

    /// As the compiler saw it.
    pub fn source_path(&self, row: &LineRow) -> String {
        row.file.map_or("?".into(), |file| String::from_utf8_lossy(&self.lines(LineTable::Source).files[file]).into())
    }

    /// `saxpy.cu:12`.
    pub fn describe_place(&self, row: &LineRow) -> String {
        format!("{}:{}", self.source_path(row).rsplit(['/', '\\']).next().unwrap_or_default(), row.line)
    }

    /// The text of a string literal. Its symbol says little, since the compiler numbers them through the whole file.
    pub fn string_of(&self, symbol: &Symbol<'_>) -> Option<&'a [u8]> {
        let name = symbol.name();
        let is_literal = name.starts_with(b"__unnamed_") || memchr::memmem::find(name, b"$str").is_some();
        let home = self.catalog.cubin.section_data(symbol.section().filter(|_| is_literal)?).ok()?;
        home.get(symbol.value as usize..)?.get(..symbol.size as usize)?.strip_suffix(b"\0")
    }

    /// The faults of the parts that have been read.
    pub fn damage(&self) -> impl Iterator<Item = &Fault> {
        self.catalog.damage.iter().chain(self.lines.iter().filter_map(|lines| lines.get()?.damage.as_ref()))
    }

    pub(super) fn callee(&self, section: usize) -> &Tally {
        self.callees[section].get_or_init(|| Tally::new(self, section))
    }

    pub fn banks(&self) -> &Banks<'a> {
        self.banks.get_or_init(|| Banks::new(self.catalog))
    }
}

#[derive(Clone)]
pub struct Function {
    pub name: Arc<FunctionName>,
    pub section: usize,
    pub is_kernel: bool,
    pub resources: FunctionResources,
}

impl Tally {
    pub fn new(unit: &Unit<'_>, section: usize) -> Self {
        let code = unit.catalog.cubin.section_data(section).unwrap_or_default();
        let mut slots = Vec::with_capacity(code.len() / unit.set.word_size());
        slots.extend(unit.set.slots(code, 0).filter(|slot| !slot.is_control));
        slots.truncate(unpadded_length(unit.set, slots.iter().copied()));
        let decode = |slot: &Slot| unit.set.decode(slot.word, slot.address).ok();

        let has_tags = !unit.catalog.sections[section].spills.is_empty();
        let mut counts = [(Class::Other, 0); 64];
        let (mut tensor_cores, mut local, mut unknown) = (BTreeSet::new(), Vec::new(), 0);
        let mut reallocated_registers = BTreeSet::new();
        for slot in &slots {
            let Some(instruction) = decode(slot) else {
                unknown += 1;
                continue;
            };
            let class = instruction.class();
            counts[class as usize] = (class, counts[class as usize].1 + 1);
            if class == Class::TensorCore {
                tensor_cores.insert(instruction.mnemonic());
            } else if may_be_local(class, has_tags) {
                local.push((slot.address, instruction));
            } else if class == Class::System
                && instruction.operation() == Operation::USETMAXREG
                && let Some(Value::Integer(count)) = instruction.operands().flat_map(|operand| operand.values()).last()
            {
                reallocated_registers.insert(count as u32);
            }
        }
        let may_reach_shared = counts.iter().any(|&(class, _)| may_reach_shared(class));
        let counts = counts.into_iter().map(|(class, count)| (class_name(class), count)).chain([("unknown", unknown)]);
        let local = LocalAccesses::new(unit.catalog, section, local.into_iter(), || slots.iter().filter_map(decode));
        let mix = counts.filter(|&(_, count)| count > 0).collect();
        Self { instructions: slots.len(), mix, tensor_cores, local, may_reach_shared, reallocated_registers }
    }
}
