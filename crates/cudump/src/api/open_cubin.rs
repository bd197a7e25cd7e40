//! Keeps the last few cubins parsed, so that a loop over the kernels of one does not parse it for each.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cudump_binary::Cubin;
use cudump_sass::InstructionSet;

use super::entry::Identity;
use crate::analysis::Module;
use crate::kernel::{Site, Unit};

/// Enough to go through the architectures of a module side by side.
const KEPT: usize = 8;

self_cell::self_cell!(
    pub(super) struct Parsed {
        owner: Cubin<'static>,
        #[covariant]
        dependent: Module,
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
    pub(super) fn parse(bytes: Vec<u8>, site: &Site) -> Result<Self, String> {
        let set = InstructionSet::for_sm(site.architecture.number);
        let set = set.ok_or_else(|| format!("cudump cannot disassemble code for {}", site.architecture))?;
        let cubin = Cubin::parse(bytes).map_err(|error| error.to_string())?;
        let parsed = Parsed::try_new(cubin, |cubin| Module::new(cubin))?;
        Ok(Self::new(parsed, |parsed| Unit::new(site.clone(), parsed.borrow_dependent(), set, Vec::new())))
    }
}

impl RecentCubins {
    pub(super) fn get_or_open(
        &self,
        wanted: Identity,
        open: impl FnOnce() -> Result<OpenCubin, String>,
    ) -> Result<Arc<OpenCubin>, String> {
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
