//! The lines that introduce a fatbin entry.

use std::io::{self, Write};

use cudump_binary::{Entry, EntryKind, HostSystem};

use crate::console::Output;
use crate::release::Cuobjdump;

pub fn write(entry: &Entry<'_>, in_group: bool, release: &Cuobjdump, out: &mut Output) -> io::Result<()> {
    let (kind, options_label) = match entry.kind() {
        kind if release.unnamed_entry_kinds.contains(&kind) => ("<unknown kind>", None),
        EntryKind::PTX => ("ptx", Some("ptxasOptions")),
        EntryKind::ELF => ("elf", None),
        EntryKind::OLD_CUBIN => ("cubin", None),
        EntryKind::LTO_IR => ("nvvm", Some("nvvmOptions")),
        EntryKind::INDEX => ("index", None),
        EntryKind::RELOCATABLE_PTX => ("relocatable ptx", Some("ptxasOptions")),
        EntryKind::TILE_IR => ("tile ir", Some("tileIROptions")),
        EntryKind::GROUP => ("concatenated entry", None),
        EntryKind(0) => ("<invalid kind>", None),
        EntryKind(_) => ("<unknown kind>", None),
    };
    let host = match entry.host_system() {
        Some(HostSystem::Linux) => "linux",
        Some(HostSystem::Mac) => "mac",
        Some(HostSystem::Windows) => "windows",
        _ => "<unknown>",
    };
    let indent = if in_group { "\t" } else { "" };
    let title = format!("Fatbin {kind} code:");
    let (major, minor) = entry.code_version();

    writeln!(out, "\n{indent}{title}\n{indent}{}", "=".repeat(title.len()))?;
    if entry.kind().has_target() {
        writeln!(out, "{indent}arch = {}", entry.target())?;
    }
    writeln!(out, "{indent}code version = [{major},{minor}]\n{indent}host = {host}")?;
    writeln!(out, "{indent}compile_size = {}bit", if entry.is_64_bit() { 64 } else { 32 })?;
    if entry.has_debug_info() {
        writeln!(out, "{indent}has debug info")?;
    }
    if entry.is_compressed() {
        writeln!(out, "{indent}compressed")?;
    }
    let identifier = entry.identifier().map(|identifier| ("identifier", identifier));
    for (label, text) in identifier.into_iter().chain(options_label.zip(entry.options())) {
        out.write_parts(&[indent.as_bytes(), label.as_bytes(), b" = ", text, b"\n"])?;
    }
    Ok(())
}
