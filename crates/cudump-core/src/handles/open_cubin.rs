//! Keeps the last few cubins parsed, so that a loop over the kernels of one does not parse it for each.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cudump_analysis::Catalog;
use cudump_binary::{Cubin, Fault};
use cudump_sass::InstructionSet;

use crate::kernel::{Site, Unit};

/// Enough to go through the architectures of a module side by side.
const KEPT: usize = 8;

self_cell::self_cell!(
    pub(super) struct Parsed {
        owner: Cubin<'static>,
        #[covariant]
        dependent: Catalog,
    }
);

self_cell::self_cell!(
    pub(super) struct OpenCubin {
        owner: Parsed,
        #[not_covariant]
        dependent: Unit,
    }
);

#[derive(Default)]
pub(super) struct RecentCubins(Mutex<VecDeque<(Identity, Arc<OpenCubin>)>>);

impl OpenCubin {
    pub(super) fn parse(bytes: Vec<u8>, site: &Site) -> Result<Self, Fault> {
        let set = InstructionSet::for_sm(site.architecture.number);
        let set = set.ok_or_else(|| Fault::cannot_disassemble(site.architecture))?;
        let cubin = Cubin::parse(bytes)?;
        let parsed = Parsed::try_new(cubin, |cubin| Catalog::new(cubin))?;
        Ok(Self::new(parsed, |parsed| Unit::new(site.clone(), parsed.borrow_dependent(), set, Vec::new())))
    }
}

impl RecentCubins {
    pub(super) fn get_or_open(
        &self,
        wanted: Identity,
        open: impl FnOnce() -> Result<OpenCubin, Fault>,
    ) -> Result<Arc<OpenCubin>, Fault> {
        let kept = || self.0.lock().expect("no thread panics with the lock");
        if let Some((_, cubin)) = kept().iter().find(|(identity, _)| *identity == wanted) {
            return Ok(cubin.clone());
        }
        let cubin = Arc::new(open()?);
        let mut kept = kept();
        kept.push_front((wanted, cubin.clone()));
        kept.truncate(KEPT);
        Ok(cubin)
    }
}

/// Where an image's payload is in memory, and which member it is of those that share that.
pub(super) type Identity = (usize, Option<usize>);
