//! What one function's needs mean for those that call it.

use std::collections::BTreeSet;

use cudump_binary::{SectionKind, SymbolKind};

use super::editor::Editor;
use crate::encode::Encoded;
use crate::references::{is_kernel, own_symbol};
use crate::resources::is_relocatable;
use crate::satellites::is_for_debugging;

/// The first entry of the call graph is a mark, and the direct calls follow it.
const CALL_SIZE: usize = 8;

impl Editor<'_> {
    /// Once it is linked, a kernel's figures cover all that it calls.
    pub(super) fn raise_in_callers(&mut self, section: usize, raise: impl Fn(&mut Self, usize)) {
        let catalog = &self.study.catalog;
        if is_relocatable(catalog.cubin) || is_kernel(catalog, section) {
            return;
        }
        // Any kernel may call what a variable points to.
        let own = own_symbol(catalog, section);
        let is_pointed_to = catalog.sections.iter().enumerate().any(|(holder, facts)| {
            !catalog.cubin.sections()[holder].is_code()
                && facts.relocations.iter().any(|relocation| Some(relocation.symbol) == own)
                && !is_for_debugging(catalog.cubin.section_name(holder))
        });
        for kernel in
            catalog.cubin.functions().map(|function| function.section).filter(|&other| is_kernel(catalog, other))
        {
            if is_pointed_to || catalog.reached_from(kernel).contains(&section) {
                raise(self, kernel);
            }
        }
    }

    /// Enters the functions that the code did not name before in the call graph.
    pub(super) fn calls(&mut self, section: usize, code: &Encoded<'_>) {
        let catalog = &self.study.catalog;
        let named =
            BTreeSet::from_iter(catalog.sections[section].relocations.iter().map(|relocation| relocation.symbol));
        let new = BTreeSet::from_iter(code.relocations.iter().map(|relocation| relocation.symbol));
        let graph = catalog.cubin.sections().iter().position(|section| section.kind == SectionKind::CALL_GRAPH);
        for &callee in new.difference(&named) {
            let symbol = &catalog.symbols[callee as usize];
            if symbol.kind != SymbolKind::FUNCTION || symbol.is_kernel() || symbol.section() == Some(section) {
                continue;
            }
            let graph = graph
                .and_then(|graph| self.draft.sections[graph].data.as_mut())
                .filter(|graph| graph.len() >= CALL_SIZE);
            if let Some((graph, caller)) = graph.zip(own_symbol(catalog, section)) {
                graph.splice(CALL_SIZE..CALL_SIZE, [caller, callee].into_iter().flat_map(u32::to_le_bytes));
            }
            self.new_calls
                .extend(symbol.section().filter(|_| !is_relocatable(catalog.cubin)).map(|callee| (section, callee)));
        }
    }

    /// Does for the new calls in a linked cubin what the linker does.
    pub fn cover_new_calls(&mut self) {
        let catalog = &self.study.catalog;
        let calls = std::mem::take(&mut self.new_calls);
        for kernel in catalog
            .cubin
            .functions()
            .map(|function| function.section)
            .filter(|&other| !calls.is_empty() && is_kernel(catalog, other))
        {
            let known = catalog.reached_from(kernel);
            let (mut reached, mut pending) =
                (BTreeSet::from([kernel]), Vec::from_iter(known.iter().copied().chain([kernel])));
            while let Some(caller) = pending.pop() {
                let callees = calls.iter().filter(|call| call.0 == caller).map(|call| call.1);
                let callees = callees.flat_map(|callee| catalog.reached_from(callee).into_iter().chain([callee]));
                pending.extend(
                    callees
                        .filter(|&callee| callee < catalog.sections.len() && reached.insert(callee))
                        .collect::<Vec<_>>(),
                );
            }
            for callee in reached.into_iter().filter(|&callee| callee != kernel) {
                let [registers, frame] = self.registers_and_frame(callee);
                self.raise_registers(kernel, registers);
                self.grow_stack(kernel, frame.into());
            }
        }
    }
}
