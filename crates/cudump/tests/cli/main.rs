//! Tests of the real binary, on the sample and on files that the tests build.

mod advise;
mod asm;
mod bad_input;
mod build;
mod checking;
mod containers;
mod cuobjdump_clients;
mod editing;
mod elf;
mod explain;
mod explorer;
mod extraction;
mod file_safety;
mod functions;
mod habits;
mod hazards;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod interruptions;
mod library;
#[cfg(target_os = "linux")]
mod limits;
mod listings;
mod nvdisasm;
mod nvprune;
mod old_gpus;
mod old_hosts;
mod old_options;
mod options;
mod patch;
mod profiles;
mod prune;
mod run;
mod shims;
mod shipping;
#[cfg(target_os = "linux")]
mod surroundings;
#[cfg(unix)]
mod terminal;
mod text_cubins;
mod tile_kernels;
mod tuning;
#[cfg(windows)]
mod windows;
