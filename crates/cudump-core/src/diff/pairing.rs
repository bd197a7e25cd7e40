//! Finds each function's counterpart in the other build.

use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

use cudump_binary::Fault;
use foldhash::{HashMap, HashSet};

use super::options::Options;
use super::survey::Found;
use super::unmoved::in_the_same_files;
use crate::kernel::refuse_several;
use crate::kernel::search::Search;
use crate::wording::list;

/// Indices among the old and the new functions.
pub type Pair = [usize; 2];

/// What need not be equal in a pair, because the user chose one for each side.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    pub name: bool,
    pub target: bool,
}

/// Also returns those that are left on each side.
pub fn pair<'a>(old: &'a [Found<'a>], new: &'a [Found<'a>], leeway: Leeway) -> (Vec<Pair>, [Vec<usize>; 2]) {
    let (mut pairs, mut left) = (Vec::new(), [old, new].map(|side| Vec::from_iter(0..side.len())));
    let target = |found: &Found<'_>| Some(found.site.architecture).filter(|_| !leeway.target);
    let function = |found: &Found<'_>| (found.facts.name.identity, target(found), found.site.relocatable);
    let unmoved = in_the_same_files([old, new].map(|side| side.iter().map(|found| (function(found), found.file))));
    pairs.extend(take_pairs([old, new], &mut left, |found| {
        unmoved.contains(&function(found)).then(|| (function(found), found.file))
    }));
    for by_place in [true, false] {
        pairs.extend(take_pairs([old, new], &mut left, |found| {
            Some((function(found), found.cubin, by_place.then_some((found.file, found.site.module))))
        }));
    }
    // Like an equal cubin, equal code outranks the module's number, which a new source file shifts.
    // The last round lets a bare cubin meet relocatable code in an object.
    for (by_place, by_content, by_linking) in
        [(true, true, true), (false, true, true), (true, false, true), (false, false, true), (false, false, false)]
    {
        pairs.extend(take_pairs([old, new], &mut left, |found @ Found { site, facts, .. }| {
            let (name, place) =
                ((!leeway.name).then_some(facts.name.identity), by_place.then_some((found.file, site.module)));
            Some((name, target(found), place, by_content.then_some(facts.code), by_linking && site.relocatable))
        }));
    }
    // A function whose parameters have changed, unless overloads leave it open which became which.
    let mut spellings: HashMap<&str, HashSet<u64>> = HashMap::default();
    for found in left[0].iter().map(|&index| &old[index]).chain(left[1].iter().map(|&index| &new[index])) {
        spellings.entry(&found.facts.name.brief).or_default().insert(found.facts.name.identity);
    }
    pairs.extend(take_pairs([old, new], &mut left, |found| {
        let brief = found.facts.name.brief.as_str();
        (spellings[brief].len() == 2).then_some((brief, target(found)))
    }));
    (pairs, left)
}

/// Pairs those with equal keys, in their order.
fn take_pairs<'a, Key: Eq + Hash>(
    [old, new]: [&'a [Found<'a>]; 2],
    [old_left, new_left]: &mut [Vec<usize>; 2],
    key: impl Fn(&'a Found<'a>) -> Option<Key>,
) -> Vec<Pair> {
    let (mut pairs, mut waiting) = (Vec::new(), HashMap::<_, VecDeque<usize>>::default());
    old_left.iter().for_each(|&index| waiting.entry(key(&old[index])).or_default().push_back(index));
    new_left.retain(|&index| {
        let partner = key(&new[index]).and_then(|key| waiting.get_mut(&Some(key))?.pop_front());
        partner.map(|partner| pairs.push([partner, index])).is_none()
    });
    *old_left = waiting.into_values().flatten().collect();
    old_left.sort_unstable();
    pairs
}

impl Leeway {
    /// Where the sides were chosen apart. A whole name wins over parts of others, which leave `found`.
    pub fn of(searches: [&Search<'_>; 2], found: &mut [Vec<Found<'_>>; 2], options: &Options) -> Result<Self, Fault> {
        for ((found, search), option) in found.iter_mut().zip(searches).zip(["-k", "--new-kernel"]) {
            if options.new_name.is_some() {
                let is_exact = |found: &Found<'_>| search.is_named_exactly(&found.facts.name);
                let best = found.iter().map(|found| (is_exact(found), found.facts.is_kernel)).max();
                found.retain(|found| Some((is_exact(found), found.facts.is_kernel)) == best);
                refuse_several(found.iter().map(|found| &*found.facts.name), option)?;
            }
        }
        let targets = found.each_ref().map(|found| BTreeSet::from_iter(found.iter().map(|one| one.site.architecture)));
        if let Some(several) = targets.iter().find(|targets| targets.len() > 1 && options.new_arch.is_some()) {
            let cause = format_args!("two targets are compared, so pick one with --arch: {}", list(several));
            return Err(Fault::invalid_option(cause));
        }
        let has_one_name =
            |found: &Vec<Found<'_>>| found.iter().all(|one| one.facts.name.identity == found[0].facts.name.identity);
        Ok(Self { name: found.iter().all(has_one_name), target: targets.iter().all(|targets| targets.len() == 1) })
    }
}
