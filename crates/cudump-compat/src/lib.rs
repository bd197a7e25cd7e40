//! NVIDIA's `cuobjdump`, `nvdisasm` and `nvprune`: their options, layouts and habits, release by release.
//!
//! This crate serves cudump, and any release may change it.

mod console;
mod cuobjdump;
mod listing;
mod nvdisasm;
mod nvprune;
mod options;
mod release;
mod spares;
mod text;

use std::ffi::OsString;
use std::process::ExitCode;

use console::Console;
pub use console::Output;

#[derive(Clone, Copy)]
pub enum Tool {
    Cuobjdump,
    Nvdisasm,
    Nvprune,
}

impl Tool {
    pub const ALL: [Self; 3] = [Self::Cuobjdump, Self::Nvdisasm, Self::Nvprune];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Cuobjdump => "cuobjdump",
            Self::Nvdisasm => "nvdisasm",
            Self::Nvprune => "nvprune",
        }
    }

    /// On the standard streams. `arguments` lack the program's name.
    pub fn run(self, arguments: Vec<OsString>) -> ExitCode {
        cudump_core::ordered::let_caller_work();
        Console::run(self.name(), |console| match self {
            Self::Cuobjdump => cuobjdump::run(arguments, console),
            Self::Nvdisasm => nvdisasm::run(arguments, console),
            Self::Nvprune => nvprune::run(arguments, console),
        })
    }
}
