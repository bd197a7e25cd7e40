//! All of a cubin but its functions.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::Engine;
use cudump_binary::{CubinDraft, DraftHeader, DraftSection, DraftSegment};

use crate::fingerprint::Original;
use crate::words::{BASE64, quoted};

const BASE64_BYTES_PER_LINE: usize = 78;
const WORD_BYTES_PER_LINE: usize = 32;

pub fn text_cubin(bytes: &[u8], out: &mut String) {
    out.push_str(".text_cubin\n");
    opaque(bytes, out);
}

pub fn elf(draft: &CubinDraft, originals: &BTreeMap<usize, Original>, out: &mut String) {
    let DraftHeader { os_abi, abi_version, kind, version, flags, names_section, .. } = draft.header;
    let DraftHeader { sections_offset, segments_offset, file_size, .. } = draft.header;
    _ = write!(out, ".elf class={}", 8 * draft.word_size());
    let numbers = [("os_abi", os_abi.into()), ("abi", abi_version.into()), ("type", kind.into()), ("version", version)];
    fields(numbers.into_iter().chain([("flags", flags), ("names", names_section)]), out);
    fields([("sections_at", sections_offset), ("segments_at", segments_offset), ("size", file_size)], out);
    out.push('\n');
    for &DraftSegment { kind, flags, offset, address, physical_address, file_size, memory_size, alignment } in
        &draft.segments
    {
        out.push_str(".segment");
        fields([("type", kind), ("flags", flags)], out);
        fields([("offset", offset), ("address", address), ("physical", physical_address)], out);
        fields([("file_size", file_size), ("memory_size", memory_size), ("align", alignment)], out);
        out.push('\n');
    }
    for (index, section) in draft.sections.iter().enumerate() {
        let DraftSection { name_offset, kind, flags, address, offset, size, link, info, alignment, entry_size, .. } =
            *section;
        let name = draft.section_name(index);
        _ = write!(out, ".section {}", quoted(name));
        fields([("name_at", name_offset), ("type", kind), ("link", link), ("info", info)], out);
        fields([("flags", flags), ("address", address), ("offset", offset), ("size", size)], out);
        fields([("align", alignment), ("entry_size", entry_size)], out);
        out.push_str(if section.data.is_none() { " no_bytes\n" } else { "\n" });
        if let Some(original) = originals.get(&index) {
            _ = writeln!(out, "    .code {:#034x}", original.hash);
            opaque(&Vec::from_iter(original.fingerprints.iter().flat_map(|fingerprint| fingerprint.0)), out);
        } else if name.starts_with(b".nv.constant") || name.starts_with(b".nv.global") {
            values(section.bytes(), out);
        } else {
            opaque(section.bytes(), out);
        }
    }
    for (offset, bytes) in &draft.strays {
        _ = writeln!(out, ".stray {offset:#x}");
        opaque(bytes, out);
    }
}

fn fields<T: Into<u64>>(fields: impl IntoIterator<Item = (&'static str, T)>, out: &mut String) {
    for (key, value) in fields {
        _ = match value.into() {
            0 => Ok(()),
            value @ 1..10 => write!(out, " {key}={value}"),
            value => write!(out, " {key}={value:#x}"),
        };
    }
}

fn opaque(bytes: &[u8], out: &mut String) {
    for line in bytes.chunks(BASE64_BYTES_PER_LINE) {
        out.push_str("    .base64 ");
        BASE64.encode_string(line, out);
        out.push('\n');
    }
}

/// Constants and initial values, which people may want to change.
fn values(bytes: &[u8], out: &mut String) {
    let (whole, rest) = bytes.split_at(bytes.len() / 4 * 4);
    let is_zero = |line: &&[u8]| line.iter().all(|&byte| byte == 0);
    let mut lines = whole.chunks(WORD_BYTES_PER_LINE).peekable();
    while let Some(line) = lines.next() {
        if is_zero(&line) {
            let more: usize = std::iter::from_fn(|| lines.next_if(is_zero)).map(<[u8]>::len).sum();
            _ = writeln!(out, "    .zero {}", line.len() + more);
        } else {
            out.push_str("    .words");
            cudump_binary::words(line).for_each(|word| _ = write!(out, " {word:#010x}"));
            out.push('\n');
        }
    }
    opaque(rest, out);
}
