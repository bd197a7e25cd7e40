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

    /// Whether it neither stalls nor waits, and sets none of the barriers that it could.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.set.idle.matches(self.word) & (!(self.word >> 64) as u64 & self.form.barriers == 0)
    }
}
