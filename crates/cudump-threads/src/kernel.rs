//! A kernel that is ready to be followed, with any number of launches.

use cudump_analysis::{Banks, Catalog, may_reach_shared};
use cudump_binary::Parameter;
use cudump_sass::InstructionSet;

use crate::program::{Action, Obstacle, Program};

const FIRST_WITH_MEANINGS: u32 = 50;
/// From here on, a block's own shared memory starts after the driver's part.
const FIRST_WITH_RESERVED_SHARED: u32 = 90;
const RESERVED_SHARED: u64 = 1024;

/// Its code and that of all that it calls, decoded once.
pub struct Kernel<'a> {
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) banks: &'a Banks<'a>,
    pub(crate) section: usize,
    pub(crate) sm: u32,
    pub(crate) program: Program,
}

impl<'a> Kernel<'a> {
    pub fn new(
        set: &'static InstructionSet,
        catalog: &'a Catalog<'a>,
        banks: &'a Banks<'a>,
        section: usize,
    ) -> Result<Self, Obstacle> {
        if set.sm() < FIRST_WITH_MEANINGS {
            return Err(Obstacle::TooOld);
        }
        Ok(Self { catalog, banks, section, sm: set.sm(), program: Program::new(set, catalog, section)? })
    }

    /// How many of `threadIdx.x`, `.y` and `.z` a block needs for all that the code reads.
    pub fn block_rank(&self) -> usize {
        let reads =
            |name| self.program.steps.iter().any(|step| matches!(&step.action, Action::Special(own) if own == name));
        ["SR_TID.Y", "SR_TID.Z"].into_iter().rposition(reads).map_or(1, |last| last + 2)
    }

    /// Whether it has an instruction that can have an address in shared memory.
    pub fn may_reach_shared(&self) -> bool {
        self.program.steps.iter().any(|step| may_reach_shared(step.instruction.class()))
    }

    /// The address of the first byte of its shared memory.
    pub fn shared_start(&self) -> u64 {
        if self.sm >= FIRST_WITH_RESERVED_SHARED { RESERVED_SHARED } else { 0 }
    }

    /// The address at which dynamic shared memory starts. The linker has the last word on it.
    pub(crate) fn static_shared_end(&self) -> Option<u64> {
        let memory = self.catalog.sections[self.section].shared_memory;
        let size = memory.map_or(0, |memory| self.catalog.cubin.sections()[memory].size);
        self.catalog.is_linked().then_some(size.max(self.shared_start()).min(u32::MAX.into()))
    }

    pub(crate) fn parameters(&self) -> &[Parameter] {
        &self.catalog.sections[self.section].launch.parameters
    }
}
