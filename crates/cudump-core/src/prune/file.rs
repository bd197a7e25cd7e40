//! Prunes the fatbins of one binary.

use std::collections::{BTreeMap, HashSet};

use cudump_binary::{Edits, Entry, Fault, Recompressed, Rewritable, Rewritten, WRAPPER_SECTION};

use super::answer::{Emptied, PrunedFile, TargetTally};
use super::coverage::{Coverage, has_contents};
use super::options::Options;
use crate::inputs::{File, Image, Module, Origin, PruneNote};
use crate::losses::{Losses, ModuleLosses};
use crate::ordered;
use crate::progress::Progress;
use crate::repack::SizeChange;
use crate::vendors::VendorLibrary;

pub struct Pruned<'a> {
    pub outcome: PrunedFile,
    pub rewritten: Rewritten<'a>,
    pub losses: Losses,
    pub warnings: Vec<Fault>,
}

/// What becomes of one module.
struct Decision<'a> {
    kept: Vec<Image<'a>>,
    removed: Vec<Image<'a>>,
    /// With the entry whose place it takes.
    note: Option<(Entry<'a>, PruneNote)>,
    emptied: Option<Emptied>,
    losses: Losses,
    warnings: Vec<Fault>,
}

pub fn prune<'a>(
    file: &'a File,
    modules: &[Module<'a>],
    options: &Options,
    coverage: &mut Coverage,
    progress: &Progress,
) -> Result<Pruned<'a>, Fault> {
    let fault = |error: Fault| file.place.locate(error);
    let is_finished = Rewritable::of(file.binary.bytes()).map_err(fault)? == Rewritable::Linked;
    let movable: Vec<_> = modules.iter().filter(|module| is_movable(module)).collect();
    let vendor = VendorLibrary::of(file);
    let left_in_data = modules.len() - movable.len();
    let mut outcome = PrunedFile { member: file.place.inner_name(), left_in_data, ..PrunedFile::default() };
    let (mut edits, mut to_recompress, mut tallies) = (Edits::default(), Vec::new(), BTreeMap::new());
    let (mut losses, mut warnings) = (Losses::default(), Vec::new());

    progress.expect(movable.iter().map(|module| module.least_size()).fold(0, u64::saturating_add));
    let decide = |module: &Module<'a>| {
        let decision = Decision::of(module, options, is_finished, vendor);
        progress.advance(module.least_size());
        decision
    };
    ordered::for_each(
        movable.into_iter(),
        |module| module.least_size(),
        decide,
        |decision| {
            coverage.add_decided(&decision.kept, &decision.removed);
            outcome.emptied.extend(decision.emptied);
            losses.add_all(decision.losses);
            warnings.extend(decision.warnings.into_iter().map(fault));
            for (images, stay) in [(&decision.kept, true), (&decision.removed, false)] {
                for image in images {
                    let key = (image.is_relocatable, !image.kind.is_cubin(), image.target, image.target_name());
                    let tally = tallies.entry(key).or_insert_with(|| empty_tally(image));
                    *if stay { &mut tally.kept } else { &mut tally.removed } += 1;
                }
            }
            decision.removed.iter().filter_map(Image::entry).for_each(|entry| edits.remove(entry));
            to_recompress.extend(decision.kept.iter().filter(|_| options.recompress).filter_map(Image::entry).cloned());
            let Some((entry, note)) = decision.note else { return Ok(()) };
            edits.replace_with_ptx(&entry, note.target, note.ptx_version, &note.text).map_err(fault)
        },
    )?;

    outcome.recompressed = recompress(to_recompress, &mut edits, progress).map_err(fault)?;
    let rewritten = edits.apply(&file.binary).map_err(fault)?;
    outcome.size = SizeChange { before: file.place.size, after: rewritten.size() };
    outcome.targets = tallies.into_values().collect();
    warnings.extend(rewritten.notes().iter().map(|note| file.place.locate(Fault::refused(note))));
    Ok(Pruned { outcome, rewritten, losses, warnings })
}

fn is_movable(module: &Module<'_>) -> bool {
    module.origin != Origin::Data
        && module.parts().all(|part| part.fatbin().is_some())
        && module.location().section != Some(WRAPPER_SECTION)
}

/// Returns how many got smaller.
fn recompress<'a>(entries: Vec<Entry<'a>>, edits: &mut Edits<'a>, progress: &Progress) -> Result<usize, Fault> {
    progress.expect(entries.iter().map(Entry::size_hint).fold(0, u64::saturating_add));
    let mut count = 0;
    let compress = |entry: Entry<'a>| Recompressed::of(&entry).inspect(|_| progress.advance(entry.size_hint()));
    ordered::for_each(entries.into_iter(), Entry::size_hint, compress, |smaller| {
        smaller?.iter().inspect(|_| count += 1).try_for_each(|smaller| edits.replace(smaller))
    })?;
    Ok(count)
}

fn empty_tally(image: &Image<'_>) -> TargetTally {
    TargetTally {
        target: image.target_name(),
        relocatable: image.is_relocatable,
        kept: 0,
        removed: 0,
        code: image.code_name(),
    }
}

impl<'a> Decision<'a> {
    fn of(module: &Module<'a>, options: &Options, is_finished: bool, vendor: Option<&VendorLibrary>) -> Self {
        let (mut kept, mut removed) = (Vec::new(), Vec::new());
        for (image, stays) in options.apply(module, is_finished, vendor.is_some()) {
            if stays { kept.push(image) } else { removed.push(image) }
        }
        let mut reader = ModuleLosses::new(module, vendor);
        let gone: HashSet<_> = removed.iter().map(Image::identity).collect();
        let stays = |image: &Image<'a>| !gone.contains(&image.identity());
        let is_for_others =
            vendor.is_some_and(|vendor| vendor.dispatches) && kept.is_empty() && options.is_for_other_gpus(module);
        let hidden = if removed.is_empty() { BTreeMap::new() } else { reader.hidden_without(stays) };
        let note = match is_for_others {
            true => PruneNote::of_no_code(&Vec::from_iter(options.gpus.iter().map(|gpu| gpu.sm))),
            false => (!hidden.is_empty()).then(|| PruneNote::of_lost_kernels(&hidden)),
        };
        let note = note.and_then(|note| Some((note.place_among(&removed)?, note)));
        // Without the note that it needs, a module stays whole.
        let mut warnings = Vec::new();
        if note.is_none() && (is_for_others || !hidden.is_empty()) {
            kept.append(&mut removed);
            let cause = "this module is left whole, because it has no room to note which kernels would fail";
            warnings.extend((!is_for_others).then(|| Fault::refused(cause).within(module.location())));
        }
        let losses = if removed.is_empty() { Losses::default() } else { reader.with_only(stays) };
        warnings.extend(reader.into_damage());
        warnings.sort_by_key(Fault::to_string);
        warnings.dedup();
        let is_emptied = !kept.iter().any(|image| image.kind.has_target()) && removed.iter().any(has_contents);
        let emptied = is_emptied.then(|| Emptied {
            module: module.number,
            location: module.location().to_string(),
            kernels: module.contents().map(|contents| contents.kernels.clone()).unwrap_or_default(),
        });
        Self { kept, removed, note, emptied, losses, warnings }
    }
}
