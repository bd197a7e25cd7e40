//! The numbers of the fields that are read. They were worked out from published reports, and the names are ours.
//!
//! A report also holds the profiler's own sections and rules, and the command line. None of those is read.

pub mod file_header {
    pub const VERSION: u64 = 1;
}

pub mod block {
    pub const MODULES: u64 = 1;
    pub const LAUNCHES: u64 = 2;
    /// Names of metrics, which follow those of earlier blocks.
    pub const NAMES: u64 = 4;
    pub const NAME: u64 = 1;
    pub const PAYLOAD_SIZE: u64 = 5;
    pub const PROCESS: u64 = 6;
    pub const PROCESS_ID: u64 = 1;
}

pub mod module {
    pub const ID: u64 = 1;
    /// A later message with the same ID and no cubin adds the functions that were loaded since.
    pub const CUBIN: u64 = 4;
    pub const SOURCES: u64 = 8;
    pub const SOURCE: u64 = 1;
    pub const SOURCE_PATH: u64 = 1;
    pub const SOURCE_TEXT: u64 = 2;
    pub const SYMBOLS: u64 = 9;
    pub const FUNCTION: u64 = 1;
    pub const FUNCTION_NAME: u64 = 1;
    pub const FUNCTION_ADDRESS: u64 = 2;
}

pub mod launch {
    pub const MANGLED_NAME: u64 = 5;
    pub const DEMANGLED_NAME: u64 = 7;
    pub const GRID: u64 = 10;
    pub const BLOCK: u64 = 11;
    pub const METRIC: u64 = 13;
    pub const MODULE: u64 = 15;
    pub const MODULE_ID: u64 = 1;
    pub const STREAM: u64 = 23;
}

pub mod metric {
    pub const NAME: u64 = 1;
    pub const VALUE: u64 = 2;
    /// A value for one key, such as an address or an opcode.
    pub const INSTANCE: u64 = 3;
    pub const INSTANCE_KEY: u64 = 1;
    pub const INSTANCE_VALUE: u64 = 2;
    /// A value is text, or a number in one of these fields, by its type.
    pub const TEXT: u64 = 1;
    pub const NUMBERS: std::ops::RangeInclusive<u64> = 2..=5;
}
