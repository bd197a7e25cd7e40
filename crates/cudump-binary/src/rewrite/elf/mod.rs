//! Shrinks or grows the fatbin sections of an ELF object, shared library or executable.

mod compare;
mod file;
mod growth;
mod layout;
mod pointers;
mod repacked;
mod room;
mod tables;

use std::collections::{BTreeMap, HashSet};

pub(super) use compare::compare_hosts;
use file::ElfFile;
use file::constants::ET_REL;
use layout::Layout;
use pointers::Pointer;
use repacked::{Repacked, fatbin_name};
use room::{Destination, Hole};

use super::changes::Changes;
use super::pack::Packed;
use super::rope::{Rope, Splice};
use crate::{Fault, Location, Result};

/// Linkers gather all fatbins in two sections. Objects that are linked with `-r --unique` have a few more.
const MAX_SECTIONS: usize = 256;
/// What an x86 instruction's distance to its own end is, mostly.
const INSTRUCTION_TAIL: u64 = 4;

pub(super) fn is_linked(data: &[u8]) -> Result<bool> {
    file::read_header(data).map(|(header, _)| header.kind != ET_REL)
}

/// `patches` are changes outside the fatbin sections, which keep their sizes.
pub(super) fn rewrite<'a>(
    data: &'a [u8],
    changes: &Changes,
    mut patches: Vec<Splice<'a>>,
    notes: &mut Vec<String>,
) -> Result<Rope<'a>> {
    refuse_appended_data(data)?;
    let file = ElfFile::parse(data)?;
    let (indices, names) = fatbin_sections(&file)?;
    let pointers = pointers::find(&file, &indices)?;
    let reached: HashSet<_> = pointers.values().map(|pointer| (pointer.section, pointer.target)).collect();
    let mut sections = Vec::new();
    for (position, (index, name)) in indices.into_iter().zip(names).enumerate() {
        let section = &file.sections[index];
        // Once a file is linked, code can reach a fatbin in ways that no relocation shows.
        let is_pinned = |offset| file.is_linked() && !reached.contains(&(position, offset));
        let location = Location { section: Some(name), ..Location::default() };
        let packed = Packed::new(file.bytes(section), location, section.alignment, is_pinned, changes)?;
        if packed.wasted > 0 {
            let wasted = packed.wasted;
            notes.push(format!("{name}: {wasted} freed bytes stay as zeros, before fatbins that no wrapper points to"));
        }
        sections.push(Repacked { index, name, packed });
    }

    let hole = |repacked: &Repacked<'_>| {
        let range = file.sections[repacked.index].range();
        Hole { section: repacked.index, range: range.start + repacked.packed.rope.len()..range.end }
    };
    let has_grown = |repacked: &&Repacked<'_>| repacked.packed.rope.len() > file.sections[repacked.index].size;
    let (grown, others): (Vec<_>, Vec<_>) = sections.iter().partition(has_grown);
    let holes: Vec<_> = others.into_iter().map(hole).collect();
    let layout = match file.is_linked() {
        true if grown.is_empty() => Layout::of_linked(&file, holes, notes),
        true => {
            for (position, repacked) in sections.iter().enumerate().filter(|(_, repacked)| has_grown(repacked)) {
                growth::check_movable(&file, repacked, position, &pointers)?;
            }
            growth::layout(&file, &grown, holes, notes)?
        }
        false => Layout::of_object(&file, &holes, &grown),
    };

    patches.extend(follow(&file, &sections, &pointers, &layout)?);
    patches.extend(tables::symbols_and_tags(&file, &sections, &layout)?);
    let patched = Rope::from(data).spliced(patches)?;
    let mut splices = tables::headers(&file, &sections, &layout, &patched);
    splices.extend(growth::contents(&sections, &layout, &patched));
    for Repacked { index, packed, .. } in sections {
        let range = file.sections[index].range();
        let mut contents = if layout.placed(index).is_some() { Rope::default() } else { packed.rope };
        if let Some(moved) = layout.moves.iter().find(|moved| moved.destination == Destination::Hole { section: index })
        {
            contents.pad_to(moved.to - range.start);
            contents.append(patched.slice(moved.from.clone()));
        }
        contents.pad_to(layout.new_offset(range.end) - layout.new_offset(range.start));
        splices.push((range, contents));
    }
    patched.spliced(splices)
}

/// An appended zip or payload may hold offsets from the start of the file, and a signature covers all of it.
pub(super) fn refuse_appended_data(data: &[u8]) -> Result<()> {
    match ElfFile::parse(data)?.appended() {
        padding if padding.iter().all(|&byte| byte == 0) => Ok(()),
        appended => Err(Fault::refused(format_args!(
            "{} bytes are appended to this ELF file, and a change could break them; make it before they are added",
            appended.len()
        ))),
    }
}

fn fatbin_sections(file: &ElfFile<'_>) -> Result<(Vec<usize>, Vec<&'static str>)> {
    let sections = file.sections.iter().enumerate().filter(|(_, section)| !section.range().is_empty());
    let named = sections.filter_map(|(index, section)| Some((index, fatbin_name(file.name(section))?)));
    let (indices, names): (Vec<_>, _) = named.unzip();
    match indices.len() {
        0 => Err(Fault::refused("its fatbins lie among other data, as CUDA 4.0 built them, and cannot move")),
        1..=MAX_SECTIONS => Ok((indices, names)),
        count => {
            Err(Fault::over_limit(format_args!("it has {count} fatbin sections, and the limit is {MAX_SECTIONS}")))
        }
    }
}

/// Makes each pointer lead to where its fatbin is now.
fn follow<'a>(
    file: &ElfFile<'_>,
    sections: &[Repacked<'_>],
    pointers: &BTreeMap<u64, Pointer>,
    layout: &Layout,
) -> Result<Vec<Splice<'a>>> {
    let mut words = Vec::new();
    for (&field, pointer) in pointers {
        let repacked = &sections[pointer.section];
        let after_instruction = pointer.target.wrapping_add(INSTRUCTION_TAIL);
        let is_relative = pointer.is_in_code && repacked.packed.is_start(after_instruction);
        let target = if is_relative { after_instruction } else { pointer.target };
        let shift = |offset: u64| repacked.new_offset(offset, "a pointer").map(|new| new.wrapping_sub(offset));
        // A symbol goes along with its section, so only an address has to.
        let travel = layout.travel(file, repacked.index);
        let shift = shift(target)?.wrapping_sub(pointer.base.map_or(Ok(travel.wrapping_neg()), shift)?);
        if let Some(old) = file.word_at(field).filter(|_| shift != 0) {
            let word = old.wrapping_add(shift).to_le_bytes()[..file.word].to_vec();
            words.push((field..field + file.word as u64, word.into()));
        }
    }
    Ok(words)
}
