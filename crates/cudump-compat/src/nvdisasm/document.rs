//! A cubin made ready for any of nvdisasm's views: its code decoded, its places labelled, its operands named.

use cudump_analysis::Catalog;
use cudump_binary::Fault;

use super::labels::Labels;
use super::routine::{self, Routine};
use crate::release::Nvdisasm;

pub struct Document<'a> {
    pub catalog: &'a Catalog<'a>,
    pub release: &'static Nvdisasm,
    /// The `.headerflags` line.
    pub flags: String,
    /// The sections to show, in order.
    pub sections: Vec<usize>,
    /// The sections of code among them, by index.
    pub routines: Vec<Routine<'a>>,
    pub labels: Labels<'a>,
    pub flow: Flow,
}

/// What is shown of control flow.
#[derive(Clone, Copy)]
pub struct Flow {
    /// Whether the view is a graph or has life ranges.
    pub is_subject: bool,
    /// Whether 12.9 or 13.5 can analyse the code, so that there is an analysis to imitate.
    pub has_reference: bool,
    /// Whether jumps have notes of the targets that the compiler recorded.
    pub names_targets: bool,
    /// Whether there are jumps whose targets only the reconvergence stack tells, and they are named.
    pub follows_stack: bool,
}

impl<'a> Document<'a> {
    pub fn routine(&self, section: usize) -> Option<&Routine<'a>> {
        routine::find(&self.routines, section)
    }

    /// `-ndf` turns off every note, this one too.
    pub fn marks_spills(&self) -> bool {
        self.release.marks_spills && self.flow.names_targets
    }

    /// In the order of the listing.
    pub fn listed_routines(&self) -> impl Iterator<Item = &Routine<'a>> {
        self.sections.iter().filter_map(|&section| self.routine(section))
    }

    /// What the views lack.
    pub fn faults(&self) -> Vec<String> {
        let cubin = self.catalog.cubin;
        if self.routines.is_empty() && self.sections.iter().any(|&index| cubin.sections()[index].is_code()) {
            return vec![format!("{}, and shows it as bytes", Fault::cannot_disassemble(cubin.target()))];
        }
        self.routines.iter().flat_map(|routine| routine.faults_in(cubin)).collect()
    }
}
