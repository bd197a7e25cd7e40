//! Pairs the functions of two inputs, and compares each pair.

use std::io;

use cudump_binary::Fault;
use indexmap::IndexSet;

use super::alignment::{Alignment, ChangeKind, Ignored};
use super::answer::{Change, Diff, TargetTotals};
use super::hunks::{self, Hunk, Listed};
use super::options::Options;
use super::pairing::{self, Found, Leeway, Pair};
use crate::inputs::{Image, Input};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{FunctionListing, KernelSummary, Site, Unit};
use crate::ordered;
use crate::progress::Progress;

/// The two inputs, kept open so that instructions are compared a few cubins at a time.
#[doc(hidden)]
pub struct Comparison<'a> {
    /// Both are the same, unless the sides were chosen apart.
    searches: [&'a Search<'a>; 2],
    leeway: Leeway,
    options: &'a Options,
    images: [Vec<(Site, Image<'a>)>; 2],
    found: [Vec<Found>; 2],
}

#[doc(hidden)]
impl Comparison<'_> {
    pub fn compare(&self, with_hunks: bool) -> Diff {
        let ([old, new], Options { ignore, context, .. }) = (&self.found, self.options);
        // What cannot be read was not removed.
        if (old.is_empty() || new.is_empty()) && self.has_failed() {
            return Diff::default();
        }
        let (pairs, [removed, added]) = pairing::pair(old, new, self.leeway);
        let mut diff = Diff {
            removed: removed.iter().map(|&index| old[index].summary.clone()).collect(),
            added: added.iter().map(|&index| new[index].summary.clone()).collect(),
            ..Diff::default()
        };
        let compare = |pair: Pair, sides: [Listed<'_>; 2]| {
            let (old, new) = (&old[pair[0]].summary, &new[pair[1]].summary);
            let alignment = Alignment::new(sides[0].listing, sides[1].listing, ignore);
            let resources = |kernel: &KernelSummary| {
                (
                    Some(&kernel.name.id).filter(|_| !self.leeway.name).cloned(),
                    kernel.shared,
                    kernel.stack,
                    kernel.barriers,
                    [kernel.max_block_size, kernel.required_block_size, kernel.cluster_size],
                    Some(kernel.registers).filter(|_| !ignore.contains(&Ignored::Registers)),
                )
            };
            let launches = old.site.triton_launch(&old.name).zip(new.site.triton_launch(&new.name));
            let has_other_resources = resources(old) != resources(new) || launches.is_some_and(|(old, new)| old != new);
            let kind = alignment.kind.max(has_other_resources.then_some(ChangeKind::Resources))?;
            let [removed_instructions, added_instructions] = alignment.unequal();
            let hunks = with_hunks.then(|| hunks::of(&alignment, sides, *context));
            Some(Change {
                old: old.clone(),
                new: new.clone(),
                kind,
                removed_instructions,
                added_instructions,
                hunks,
                pair,
            })
        };
        let keep = |change| {
            diff.changed.extend(change);
            Ok(())
        };
        self.each_pair(pairs, compare, keep).expect("nothing is written");
        diff.same = diff.added.is_empty() && diff.removed.is_empty() && diff.changed.is_empty();
        diff.targets = self.totals(&diff);
        let changed = diff.changed.iter().map(|change| (Some(&change.old), Some(&change.new)));
        let (added, removed) =
            (diff.added.iter().map(|new| (None, Some(new))), diff.removed.iter().map(|old| (Some(old), None)));
        for (old, new) in changed.chain(added).chain(removed) {
            let found = self.options.fail_on.iter().map(|gate| gate.find(old, new));
            diff.regressions
                .extend(found.filter_map(|found| found.map_err(|fault| self.searches[1].fail(fault)).ok()?));
        }
        if !self.options.fail_on.is_empty() && diff.removed.len() == old.len() && diff.regressions.is_empty() {
            self.searches[1].fail(Fault::no_match("no kernel is in both builds, so the gate has nothing to compare"));
        }
        diff
    }

    /// Whether something could not be read, or nothing matched.
    pub fn has_failed(&self) -> bool {
        self.searches.iter().any(|search| search.has_failed())
    }

    /// Works out the hunks of each change again, because those of two libraries would not fit in memory together.
    pub fn each_change<T: Send>(
        &self,
        changes: &[Change],
        prepare: impl Fn(&KernelSummary, &[Hunk]) -> T + Sync,
        consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let Options { ignore, context, .. } = self.options;
        let of_pair = |pair: Pair, sides: [Listed<'_>; 2]| {
            let alignment = Alignment::new(sides[0].listing, sides[1].listing, ignore);
            prepare(&self.found[1][pair[1]].summary, &hunks::of(&alignment, sides, *context))
        };
        self.each_pair(changes.iter().map(|change| change.pair).collect(), of_pair, consume)
    }

    fn totals(&self, diff: &Diff) -> Vec<TargetTotals> {
        let mut all = std::collections::BTreeMap::new();
        let mut add = |kernel: &KernelSummary, count: &dyn Fn(&mut TargetTotals)| {
            let [old, new] = self.found.each_ref().map(|side| match self.leeway.target {
                true => &side[0].summary.site,
                false => &kernel.site,
            });
            count(all.entry(new.architecture).or_insert_with(|| TargetTotals {
                target: new.target.clone(),
                old_target: (old.target != new.target).then(|| old.target.clone()),
                ..TargetTotals::default()
            }));
        };
        self.found[0]
            .iter()
            .for_each(|found| add(&found.summary, &|totals| totals.old_code_size += found.summary.code_size));
        self.found[1]
            .iter()
            .for_each(|found| add(&found.summary, &|totals| totals.new_code_size += found.summary.code_size));
        self.found[1].iter().for_each(|found| add(&found.summary, &|totals| totals.unchanged += 1));
        diff.removed.iter().for_each(|kernel| add(kernel, &|totals| totals.removed += 1));
        diff.added.iter().for_each(|kernel| add(kernel, &|totals| totals.added += 1));
        diff.changed.iter().for_each(|change| add(&change.new, &|totals| totals.changed += 1));
        all.into_values()
            .map(|totals| TargetTotals { unchanged: totals.unchanged - totals.added - totals.changed, ..totals })
            .collect()
    }

    /// Opens each two cubins once.
    fn each_pair<T: Send>(
        &self,
        mut pairs: Vec<Pair>,
        prepare: impl Fn(Pair, [Listed<'_>; 2]) -> T + Sync,
        mut consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let images = |pair: &Pair| [1, 0].map(|side| self.found[side][pair[side]].image);
        pairs.sort_by_key(|pair| (images(pair), pair[1]));
        let groups = || pairs.chunk_by(|a, b| images(a) == images(b));
        let image = |group: &[Pair], side: usize| &self.images[side][self.found[side][group[0][side]].image];
        // A listing is many times the size of its code.
        let work = |group: &&[Pair]| 8 * image(group, 1).1.size_hint();
        self.searches[0].progress.expect(groups().map(|group| work(&group)).sum());
        let prepare_group = |group: &[Pair]| {
            let (old, new) = (image(group, 0), image(group, 1));
            let in_both = |old: &Unit<'_>, new: &Unit<'_>| {
                ordered::map(group, |&pair| {
                    let (before, after) = (self.listing(old, 0, pair), self.listing(new, 1, pair));
                    let section = |side: usize| self.found[side][pair[side]].section;
                    let old = Listed { place_of: &|at| old.source_places(section(0), at).last(), listing: &before };
                    let new = Listed { place_of: &|at| new.source_places(section(1), at).last(), listing: &after };
                    prepare(pair, [old, new])
                })
            };
            let prepared = self.searches[0]
                .open(&old.0, &old.1, |old| self.searches[1].open(&new.0, &new.1, |new| in_both(old, new)));
            self.searches[0].progress.advance(work(&group));
            prepared.flatten().unwrap_or_default()
        };
        ordered::for_each(groups(), work, prepare_group, |prepared| prepared.into_iter().try_for_each(&mut consume))
    }

    fn listing<'a>(&self, unit: &Unit<'a>, side: usize, pair: Pair) -> FunctionListing<'a> {
        let section = self.found[side][pair[side]].section;
        FunctionListing::new(
            unit,
            &unit.functions[unit.functions.partition_point(|function| function.section < section)],
        )
    }
}

/// Also returns the faults.
#[doc(hidden)]
pub fn with_comparison<T>(
    inputs: [&Input; 2],
    options: &Options,
    progress: &Progress,
    work: impl FnOnce(&Comparison<'_>) -> T,
) -> (T, Vec<Fault>) {
    let search = Search::new(&options.query, Wanted::Functions, progress);
    let new_query = options.new_query();
    let new_search = new_query.as_ref().map(|query| Search::new(query, Wanted::Functions, progress));
    let searches = [&search, new_search.as_ref().unwrap_or(&search)];
    let files = [0, 1].map(|side| Vec::from_iter(searches[side].files(std::slice::from_ref(inputs[side]))));
    let images = [0, 1].map(|side| searches[side].all_images(&files[side]));
    let survey = |unit: &Unit<'_>| {
        ordered::map(&unit.functions, |function| {
            let code = unit.catalog.cubin.section_data(function.section).unwrap_or_default();
            (KernelSummary::new(unit, function, options.launch), function.section, xxhash_rust::xxh3::xxh3_64(code))
        })
    };
    let mut found = [0, 1].map(|side| {
        let found = searches[side].map_units(&images[side], survey).into_iter();
        found
            .map(|(image, (summary, section, digest))| Found::new(summary, inputs[side].path(), image, section, digest))
            .collect()
    });
    let leeway = if new_query.is_some() { Leeway::of(searches, &mut found, options) } else { Ok(Leeway::default()) };
    let leeway = leeway.unwrap_or_else(|fault| {
        search.fail(fault);
        found = Default::default();
        Leeway::default()
    });
    let result = work(&Comparison { searches, leeway, options, images, found });
    let faults = IndexSet::<Fault>::from_iter(new_search.into_iter().chain([search]).rev().flat_map(Search::finish));
    (result, Vec::from_iter(faults))
}
