//! Makes the [`Code`] of a cubin's section, with every jump that can be resolved.

use cudump_sass::{FormNumber, InstructionSet};

use crate::{Catalog, Code, jump_tables, reconvergence};

impl<'a> Code<'a> {
    pub fn of_section(set: &'static InstructionSet, catalog: &Catalog<'a>, section: usize) -> Self {
        Self::of_decoded_section(set, catalog, section, None)
    }

    /// For a caller that may have the form of each instruction already.
    pub fn of_decoded_section(
        set: &'static InstructionSet,
        catalog: &Catalog<'a>,
        section: usize,
        forms: Option<Vec<FormNumber>>,
    ) -> Self {
        let mut code = Self::with_forms(set, catalog.cubin.section_data(section).unwrap_or_default(), 0, forms);
        let starts = catalog.functions_in(section).into_iter();
        let mut starts: Vec<_> =
            starts.filter_map(|at| Some((code.at(catalog.symbols[at].value)?, Some(at)))).collect();
        starts.append(&mut code.functions);
        starts.sort_by_key(|&(position, _)| position);
        starts.dedup_by_key(|&mut (position, _)| position);
        code.functions = starts;

        let mut jumps = std::mem::take(&mut code.jumps);
        jumps.iter_mut().for_each(|jump| code.resolve(jump, catalog, section));
        code.jumps = jumps;
        jump_tables::resolve(&mut code, catalog, section);
        reconvergence::resolve(&mut code);
        code
    }
}
