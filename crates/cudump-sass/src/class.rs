//! What sort of work an instruction does, and where control goes after it.

/// The kind of work that an instruction is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Integer arithmetic, logic and comparison.
    Integer,
    /// Arithmetic on halves, `HFMA2.MMA` included.
    Fp16,
    /// Single-precision arithmetic and comparison.
    Fp32,
    /// Double-precision arithmetic and comparison.
    Fp64,
    /// Reciprocals, roots, exponentials and the like.
    SpecialFunction,
    /// Conversion between number formats.
    Conversion,
    /// Moves, selections and permutations.
    Move,
    /// Logic on predicates and condition codes.
    Predicate,
    /// Sub-word SIMD for video.
    Video,
    /// Matrix multiplication on tensor cores.
    TensorCore,
    /// Access to tensor memory.
    TensorMemory,
    /// Access to global memory.
    GlobalMemory,
    /// Access to shared memory.
    SharedMemory,
    /// Access to a thread's local memory, where spills go.
    LocalMemory,
    /// Access by a generic address, which may lie in any of the three.
    GenericMemory,
    /// Loads from constant banks.
    ConstantMemory,
    /// Copies that go on in the background: `LDGSTS`, bulk copies and TMA.
    AsyncCopy,
    /// Cache control.
    Cache,
    /// Texture fetches and queries.
    Texture,
    /// Surface access.
    Surface,
    /// Attributes, interpolation and the rest of the graphics pipeline.
    Graphics,
    /// Exchange within a warp: shuffles, votes, matches and reductions.
    Warp,
    /// Barriers, fences and waits.
    Barrier,
    /// Branches, calls and reconvergence.
    Control,
    /// Special registers, traps and machine state.
    System,
    /// Anything else, such as `NOP`.
    Other,
}

/// Where control goes from an instruction whose guard and condition hold. Otherwise it goes to the next one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To its [target](crate::Instruction::target), or else to an absolute or computed address.
    Branch,
    /// Like a branch, and back to the next instruction.
    Call,
    /// Back to the caller.
    Return,
    /// Nowhere: the thread ends.
    Exit,
    /// To the next instruction, having noted its target for later, as `SSY`, `PBK` and `BSSY` do.
    Prepare,
    /// To a target that was noted on the reconvergence stack, as with `SYNC`, `BRK` and Kepler's `.S`.
    Reconverge,
}
