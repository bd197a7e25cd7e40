//! Pairs the functions of two inputs, and compares each pair.

use std::io;

use cudump_binary::Fault;
use foldhash::HashMap;
use indexmap::IndexSet;

use super::alignment::{Alignment, ChangeKind, Ignored};
use super::answer::{Change, Diff, TargetTotals};
use super::hunks::{self, Hunk, Listed};
use super::options::Options;
use super::pairing::{self, Leeway, Pair};
use super::ptx::{self, PtxKernel};
use super::survey::{self, Found};
use super::variables::{self, ChangedVariable};
use crate::inputs::{Image, Input};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, FunctionListing, KernelSummary, Site, Unit};
use crate::ordered;
use crate::progress::Progress;

/// The two inputs, kept open so that instructions are compared a few cubins at a time.
#[doc(hidden)]
pub struct Comparison<'a> {
    /// Both are the same, unless the sides were chosen apart.
    searches: [&'a Search<'a>; 2],
    leeway: Leeway,
    options: &'a Options,
    images: &'a [Vec<(Site, Image<'a>)>; 2],
    found: [Vec<Found<'a>>; 2],
    changed_variables: Vec<ChangedVariable>,
    changed_ptx: Vec<PtxKernel>,
}

/// A function in its open cubin.
type Opened<'r, 'u> = (&'r Unit<'u>, &'r Function);
type Sides<'r, 'old, 'new> = (Opened<'r, 'old>, Opened<'r, 'new>);

#[doc(hidden)]
impl Comparison<'_> {
    pub fn compare(&self, with_hunks: bool) -> Diff {
        let [old, new] = &self.found;
        // What cannot be read was not removed.
        if (old.is_empty() || new.is_empty()) && self.has_failed() {
            return Diff::default();
        }
        let (mut pairs, [removed, added]) = pairing::pair(old, new, self.leeway);
        let mut diff = Diff {
            removed: self.summaries(0, &removed),
            added: self.summaries(1, &added),
            changed_variables: self.changed_variables.clone(),
            changed_ptx: self.changed_ptx.clone(),
            ..Diff::default()
        };
        pairs.retain(|pair| {
            let (old, new) = (&old[pair[0]], &new[pair[1]]);
            (old.cubin, old.facts.section) != (new.cubin, new.facts.section) || has_other_launch(old, new)
        });
        let keep = |change| {
            diff.changed.extend(change);
            Ok(())
        };
        self.each_pair(pairs, |pair, sides| self.change(pair, sides, with_hunks), keep).expect("nothing is written");
        let others = diff.changed_variables.len() + diff.changed_ptx.len();
        diff.same = diff.added.len() + diff.removed.len() + diff.changed.len() + others == 0;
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
        if let Some(PtxKernel { name, site }) = diff.changed_ptx.first().filter(|_| !self.options.fail_on.is_empty()) {
            let name = name.short();
            let cause =
                format_args!("{name} has only PTX, which differs, so the gate cannot judge it; pick others with -k");
            self.searches[1].fail(site.locate(Fault::no_match(cause)));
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
        let summaries: HashMap<_, _> = changes.iter().map(|change| (change.pair, &change.new)).collect();
        let of_pair = |pair, sides: Sides<'_, '_, '_>| prepare(summaries[&pair], &self.align(sides, true).1);
        self.each_pair(changes.iter().map(|change| change.pair).collect(), of_pair, consume)
    }

    fn change(&self, pair: Pair, sides: Sides<'_, '_, '_>, with_hunks: bool) -> Option<Change> {
        let summary = |(unit, function): Opened<'_, '_>| KernelSummary::new(unit, function, self.options.launch);
        let (old, new) = (summary(sides.0), summary(sides.1));
        let resources = |kernel: &KernelSummary| {
            (
                Some(kernel.name.identity).filter(|_| !self.leeway.name),
                kernel.shared,
                kernel.stack,
                kernel.barriers,
                [kernel.max_block_size, kernel.required_block_size, kernel.cluster_size],
                Some(kernel.registers).filter(|_| !self.options.ignore.contains(&Ignored::Registers)),
            )
        };
        let [before, after] = [0, 1].map(|side| &self.found[side][pair[side]]);
        let has_other_resources = resources(&old) != resources(&new)
            || (!self.leeway.name && old.parameters != new.parameters)
            || before.facts.shapes != after.facts.shapes
            // No instruction shows the entries of a table that is read by index, such as one of functions.
            || (before.facts.code == after.facts.code && before.facts.constants != after.facts.constants)
            || has_other_launch(before, after);
        if !has_other_resources && before.facts.listing == after.facts.listing {
            return None;
        }
        let (alignment, hunks) = self.align(sides, with_hunks);
        let kind = alignment.kind.max(has_other_resources.then_some(ChangeKind::Resources))?;
        let ([removed_instructions, added_instructions], hunks) = (alignment.unequal(), with_hunks.then_some(hunks));
        Some(Change { old, new, kind, removed_instructions, added_instructions, hunks, pair })
    }

    fn align(&self, (old, new): Sides<'_, '_, '_>, with_hunks: bool) -> (Alignment, Vec<Hunk>) {
        let (before, after) = (FunctionListing::new(old.0, old.1), FunctionListing::new(new.0, new.1));
        let alignment = Alignment::new(&before, &after, &self.options.ignore);
        let old = Listed { place_of: &|at| old.0.source_places(old.1.section, at).last(), listing: &before };
        let new = Listed { place_of: &|at| new.0.source_places(new.1.section, at).last(), listing: &after };
        let hunks = if with_hunks { hunks::of(&alignment, [old, new], self.options.context) } else { Vec::new() };
        (alignment, hunks)
    }

    fn totals(&self, diff: &Diff) -> Vec<TargetTotals> {
        let mut all = std::collections::BTreeMap::new();
        let mut add = |site: &Site, count: &dyn Fn(&mut TargetTotals)| {
            let [old, new] = self.found.each_ref().map(|side| if self.leeway.target { side[0].site } else { site });
            count(all.entry(new.architecture).or_insert_with(|| TargetTotals {
                target: new.target.clone(),
                old_target: (old.target != new.target).then(|| old.target.clone()),
                ..TargetTotals::default()
            }));
        };
        self.found[0].iter().for_each(|found| add(found.site, &|totals| totals.old_code_size += found.facts.code_size));
        self.found[1].iter().for_each(|found| add(found.site, &|totals| totals.new_code_size += found.facts.code_size));
        self.found[1].iter().for_each(|found| add(found.site, &|totals| totals.unchanged += 1));
        diff.removed.iter().for_each(|kernel| add(&kernel.site, &|totals| totals.removed += 1));
        diff.added.iter().for_each(|kernel| add(&kernel.site, &|totals| totals.added += 1));
        diff.changed.iter().for_each(|change| add(&change.new.site, &|totals| totals.changed += 1));
        all.into_values()
            .map(|totals| TargetTotals { unchanged: totals.unchanged - totals.added - totals.changed, ..totals })
            .collect()
    }

    /// Of functions without a counterpart, which are in the order of their cubins.
    fn summaries(&self, side: usize, indices: &[usize]) -> Vec<KernelSummary> {
        let found = &self.found[side];
        let groups = Vec::from_iter(indices.chunk_by(|&a, &b| found[a].image == found[b].image));
        let image = |group: &[usize]| &self.images[side][found[group[0]].image];
        let of_group = |group: &&[usize]| {
            self.searches[side].open(&image(group).0, &image(group).1, |unit| {
                ordered::map(group, |&index| {
                    KernelSummary::new(unit, function(unit, &found[index]), self.options.launch)
                })
            })
        };
        ordered::collect(&groups, |group| image(group).1.size_hint(), of_group)
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    }

    /// Opens each two cubins once.
    fn each_pair<T: Send>(
        &self,
        mut pairs: Vec<Pair>,
        prepare: impl Fn(Pair, Sides<'_, '_, '_>) -> T + Sync,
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
                    let [before, after] = [0, 1].map(|side| &self.found[side][pair[side]]);
                    prepare(pair, ((old, function(old, before)), (new, function(new, after))))
                })
            };
            let prepared = self.searches[0]
                .open(&old.0, &old.1, |old| self.searches[1].open(&new.0, &new.1, |new| in_both(old, new)));
            self.searches[0].progress.advance(work(&group));
            prepared.flatten().unwrap_or_default()
        };
        ordered::for_each(groups(), work, prepare_group, |prepared| prepared.into_iter().try_for_each(&mut consume))
    }
}

fn function<'u>(unit: &'u Unit<'_>, found: &Found<'_>) -> &'u Function {
    &unit.functions[unit.functions.partition_point(|function| function.section < found.facts.section)]
}

fn has_other_launch(old: &Found<'_>, new: &Found<'_>) -> bool {
    let launches = old.site.triton_launch(&old.facts.name).zip(new.site.triton_launch(&new.facts.name));
    launches.is_some_and(|(old, new)| old != new)
}

/// Also returns the faults.
#[doc(hidden)]
pub fn with_comparison<T>(
    inputs: [&Input; 2],
    options: &Options,
    progress: &Progress,
    work: impl FnOnce(&Comparison<'_>) -> T,
) -> (T, Vec<Fault>) {
    let new_query = options.new_query();
    let is_whole = options.query.patterns.is_empty() && new_query.is_none();
    let search = Search::new(&options.query, if is_whole { Wanted::Everything } else { Wanted::Functions }, progress);
    let new_search = new_query.as_ref().map(|query| Search::new(query, Wanted::Functions, progress));
    let searches = [&search, new_search.as_ref().unwrap_or(&search)];
    let files = [0, 1].map(|side| Vec::from_iter(searches[side].files(std::slice::from_ref(inputs[side]))));
    let images = [0, 1].map(|side| searches[side].all_images(&files[side]));
    let [old, new] = survey::of_both(searches, inputs.map(Input::path), &images);
    let changed_variables = if is_whole { variables::changed([&old.variables, &new.variables]) } else { Vec::new() };
    let mut found = [old.functions, new.functions];
    let changed_ptx = if new_query.is_none() { ptx::changed(&search, &files, &found) } else { Vec::new() };
    let leeway = if new_query.is_some() { Leeway::of(searches, &mut found, options) } else { Ok(Leeway::default()) };
    let leeway = leeway.unwrap_or_else(|fault| {
        search.fail(fault);
        found = Default::default();
        Leeway::default()
    });
    let result =
        work(&Comparison { searches, leeway, options, images: &images, found, changed_variables, changed_ptx });
    let faults = IndexSet::<Fault>::from_iter(new_search.into_iter().chain([search]).rev().flat_map(Search::finish));
    (result, Vec::from_iter(faults))
}
