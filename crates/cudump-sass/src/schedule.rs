use crate::Instruction;
use crate::tables::ShortField;

const NO_BARRIER: u8 = 7;

/// What the compiler tells the warp scheduler along with an instruction. Kepler has only `stall` and `paired`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule {
    /// Cycles before the next instruction of the warp may issue.
    pub stall: u8,
    /// Whether the scheduler should prefer another warp next.
    pub yields: bool,
    /// Whether the next instruction issues together with this one.
    pub paired: bool,
    /// The scoreboard that is held until the sources have been read.
    pub read_barrier: Option<u8>,
    /// The scoreboard that is held until the result has been written.
    pub write_barrier: Option<u8>,
    /// A bit for each scoreboard to wait for.
    pub wait_mask: u8,
    /// A bit for each source slot whose register stays in the operand cache.
    pub reuse_mask: u8,
}

impl Instruction {
    /// The scheduling fields.
    #[inline]
    pub fn schedule(&self) -> Schedule {
        let set = self.set;
        let field = |field: ShortField| (field.mask() != 0).then(|| field.get(self.word) as u8);
        let barrier = |bits| field(bits).filter(|&number| number != NO_BARRIER);
        Schedule {
            stall: field(set.stall).filter(|_| set.stalling.matches(self.word)).unwrap_or(0),
            yields: field(set.no_yield) == Some(0),
            paired: set.paired.matches(self.word),
            read_barrier: barrier(set.read_barrier),
            write_barrier: barrier(set.write_barrier),
            wait_mask: field(set.wait).unwrap_or(0),
            reuse_mask: field(set.reuse).unwrap_or(0),
        }
    }

    /// The same instruction with other scheduling fields. `paired` follows from the others, and is not read.
    #[doc(hidden)]
    #[must_use]
    pub fn with_schedule(mut self, schedule: Schedule) -> Self {
        let set = self.set;
        let fields = [
            set.stall.equal_to(schedule.stall),
            set.no_yield.equal_to((!schedule.yields).into()),
            set.read_barrier.equal_to(schedule.read_barrier.unwrap_or(NO_BARRIER)),
            set.write_barrier.equal_to(schedule.write_barrier.unwrap_or(NO_BARRIER)),
            set.wait.equal_to(schedule.wait_mask),
            set.reuse.equal_to(schedule.reuse_mask),
        ];
        self.word = fields.iter().fold(self.word, |word, field| field.force(word));
        self
    }

    /// Whether its form has a use for a read barrier.
    #[doc(hidden)]
    pub fn can_set_read_barrier(&self) -> bool {
        self.set.read_barrier.mask() & u128::from(self.form.barriers) << 64 != 0
    }

    /// Whether its form has a use for a write barrier.
    #[doc(hidden)]
    pub fn can_set_write_barrier(&self) -> bool {
        self.set.write_barrier.mask() & u128::from(self.form.barriers) << 64 != 0
    }

    /// Whether it neither stalls nor waits, and sets none of the barriers that it could.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.set.idle.matches(self.word) & (!(self.word >> 64) as u64 & self.form.barriers == 0)
    }
}
