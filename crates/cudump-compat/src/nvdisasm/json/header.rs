//! The object that opens the JSON. It is spelled out by hand, because NVIDIA spaces it irregularly.

use cudump_binary::{Abi, Cubin, Note, SectionKind, Target, words};

use super::style::string;
use crate::nvdisasm::data::{TOOL_NOTE_FIELDS, string_at};
use crate::release::Nvdisasm;
use crate::text::Text;
use crate::text::little_endian;

const OLD_LAYOUT: u32 = 4;
/// The OS ABI and ABI version that are given for raw words.
const ABI_OF_WORDS: [u8; 2] = [51, 7];
/// A tool's note starts with its own version, or in CUDA 12 with the toolkit's, such as 129.
const LEAST_TOOLKIT_VERSION: u64 = 100;

const TOOL_STRINGS: [&str; 5] = [
    r#""tki_objFname": "#,
    r#" "tki_toolName": "#,
    r#""tki_toolVersion": "#,
    r#""tki_toolBranch": "#,
    r#""tki_toolOptions": "#,
];

pub fn of_words(target: Target, release: &Nvdisasm) -> Vec<u8> {
    object(OLD_LAYOUT, ABI_OF_WORDS, target, release, b"")
}

pub fn of_cubin(cubin: &Cubin<'_>, release: &Nvdisasm, has_notes: bool) -> Vec<u8> {
    let sections =
        (0..cubin.sections().len()).filter(|&index| has_notes && cubin.sections()[index].kind == SectionKind::NOTE);
    let mut notes: Vec<_> = sections.filter_map(|index| cubin.notes(index).next()?.ok()).collect();
    notes.sort_by_key(|note| note.kind);
    let mut members = Vec::new();
    notes.iter().for_each(|note| write_note(note, &mut members));
    let layout = if cubin.abi() == Abi::Old { OLD_LAYOUT } else { cubin.flags() & 7 };
    object(layout, [cubin.image()[7], cubin.abi_version()], cubin.target(), release, &members)
}

fn object(layout: u32, [os_abi, abi_version]: [u8; 2], target: Target, release: &Nvdisasm, rest: &[u8]) -> Vec<u8> {
    let members = [
        format!(r#""ELF":{{"layout-id":{layout},"ei_osabi":{os_abi},"ei_abiversion":{abi_version}}}"#),
        format!(r#""SM":{{"version":{{"major":{},"minor":{}}}}}"#, target.number / 10, target.number % 10),
        format!(
            r#""SchemaVersion":{{"major":{},"minor":{},"revision":0}}"#,
            release.json_schema.0, release.json_schema.1
        ),
        format!(r#""Producer":"cudump {}","Description":"""#, env!("CARGO_PKG_VERSION")),
    ];
    [b"{", members.join(",").as_bytes(), rest, b"}"].concat()
}

fn write_note(note: &Note<'_>, out: &mut Vec<u8>) {
    let [version, virtual_sm, toolkit] = [0, 2, 4].map(|at| note.description.get(at..at + 2).map_or(0, little_endian));
    match (note.kind, note.description.split_at_checked(TOOL_NOTE_FIELDS)) {
        (Note::CUDA, _) if version == 1 => {
            out.put(&[
                br#",".note.nv.cuver":"#,
                format!(r#"{{"nv_note_cuver":1,"nv_note_cu_virt_smver":{virtual_sm}}}"#).as_bytes(),
            ]);
        }
        (Note::CUDA, _) => {
            let members = format!(
                r#""nv_note_cuinfo":{version},"nv_note_cuinfo_virt_sm":{virtual_sm},"nv_note_cuinfo_toolVersion":{toolkit}"#
            );
            out.put(&[br#",".note.nv.cuinfo":{"#, members.as_bytes(), b"}"]);
        }
        (Note::TOOL, Some((fields, strings))) => {
            let key = if version < LEAST_TOOLKIT_VERSION { "nv_note_tkinfo" } else { "tki_toolkitVersion" };
            out.extend_from_slice(format!(r#",".note.nv.tkinfo":{{"{key}": {version}"#).as_bytes());
            for (key, offset) in TOOL_STRINGS.iter().zip(words(fields).skip(1)) {
                out.put(&[b",", key.as_bytes()]);
                string(string_at(strings, offset).unwrap_or_default(), out);
            }
            out.push(b'}');
        }
        _ => {}
    }
}
