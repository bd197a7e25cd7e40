//! What the targets share.

#[cfg(feature = "commands")]
mod commands;
mod inputs;
mod mutators;

#[cfg(feature = "commands")]
pub use commands::{
    CONTAINER_COMMANDS, CUBIN_COMMANDS, PROFILE_COMMANDS, THREAD_COMMANDS, run, run_on_elf_cubin, run_with_edit,
};
pub use inputs::{FATBIN_MAGIC, choice, contains};
pub use mutators::{mutate_code, mutate_in_place, mutate_line, mutate_package, mutate_section};
