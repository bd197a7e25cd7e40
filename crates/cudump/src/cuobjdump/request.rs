//! cuobjdump's options, and what a command line asks for.

use std::ffi::OsString;
use std::path::PathBuf;

use cudump_binary::Target;

use super::items::Selection;
use crate::console::{Console, Outcome, Stop};
use crate::options::{Definition, Tool};

pub struct Request {
    pub file: PathBuf,
    pub selection: Selection,
    pub action: Action,
}

/// As in NVIDIA's tool, extracting overrides listing, which overrides dumping.
pub enum Action {
    Extract { cubins: Option<Vec<String>>, ptx: Option<Vec<String>> },
    List { cubins: bool, ptx: bool },
    Dump(Dump),
}

/// What to print after the header of each entry.
pub struct Dump {
    pub resources: bool,
    pub sass: bool,
    pub ptx: bool,
    pub functions: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Sass,
    Ptx,
    Resources,
    ListCubins,
    ListPtx,
    ExtractCubins,
    ExtractPtx,
    Architecture,
    Functions,
    All,
}

const fn switch(key: Key, short: &'static str, long: &'static str, help: &'static str) -> Definition<Key> {
    Definition { key, short, long, value: None, help }
}

const TOOL: Tool<Key> = Tool {
    name: "cuobjdump",
    summary: "Shows the device code in an executable, library, object, archive, fatbin or cubin.\n\
              With no option, prints the header of each fatbin entry.",
    options: &[
        switch(Key::Sass, "-sass", "--dump-sass", "Disassemble the machine code."),
        switch(Key::Ptx, "-ptx", "--dump-ptx", "Print the PTX."),
        switch(Key::Resources, "-res-usage", "--dump-resource-usage", "Print each function's registers and memory."),
        switch(Key::ListCubins, "-lelf", "--list-elf", "List the cubins, in place of any dump."),
        switch(Key::ListPtx, "-lptx", "--list-ptx", "List the PTX files, in place of any dump."),
        Definition {
            key: Key::ExtractCubins,
            short: "-xelf",
            long: "--extract-elf",
            value: Some("TEXT,..."),
            help: "Save the cubins whose listed name contains a TEXT, or 'all', in the working directory.",
        },
        Definition {
            key: Key::ExtractPtx,
            short: "-xptx",
            long: "--extract-ptx",
            value: Some("TEXT,..."),
            help: "Save the PTX files whose listed name contains a TEXT, or 'all', in the working directory.",
        },
        Definition {
            key: Key::Architecture,
            short: "-arch",
            long: "--gpu-architecture",
            value: Some("sm_XX"),
            help: "Only the fatbin entries for this architecture, whatever their suffix.",
        },
        Definition {
            key: Key::Functions,
            short: "-fun",
            long: "--function",
            value: Some("NAME,..."),
            help: "With -sass or -res-usage, only the functions with these mangled names.",
        },
        switch(Key::All, "-all", "--all-fatbin", "Include relocatable code even where there is linked code."),
    ],
    unsupported: &[
        ("-elf", "--dump-elf"),
        ("-findex", "--function-index"),
        ("-json", "--emit-json"),
        ("-ltext", "--list-text"),
        ("-sort", "--sort-functions"),
        ("-symbols", "--dump-elf-symbols"),
        ("-xtext", "--extract-text"),
    ],
};

impl Request {
    /// `None` when help or the version was asked for, and has been printed.
    pub fn parse(arguments: Vec<OsString>, console: &mut Console) -> Outcome<Option<Self>> {
        let Some(line) = TOOL.parse(arguments, console)? else { return Ok(None) };
        let architecture = line.last(Key::Architecture).map(architecture).transpose()?;
        let action = if line.has(Key::ExtractCubins) || line.has(Key::ExtractPtx) {
            Action::Extract { cubins: line.list(Key::ExtractCubins), ptx: line.list(Key::ExtractPtx) }
        } else if line.has(Key::ListCubins) || line.has(Key::ListPtx) {
            Action::List { cubins: line.has(Key::ListCubins), ptx: line.has(Key::ListPtx) }
        } else {
            let (resources, sass, ptx) = (line.has(Key::Resources), line.has(Key::Sass), line.has(Key::Ptx));
            Action::Dump(Dump { resources, sass, ptx, functions: line.list(Key::Functions) })
        };
        let selection = Selection { architecture, with_relocatable: line.has(Key::All) };
        Ok(Some(Self { file: line.file, selection, action }))
    }
}

fn architecture(name: &str) -> Outcome<Target> {
    let target = name.strip_prefix("sm_").and_then(Target::from_number_and_suffix);
    target.ok_or_else(|| Stop::fatal(format_args!("'{name}' is no architecture; write it like sm_80 or sm_90a")))
}
