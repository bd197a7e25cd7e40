//! Finds each function's counterpart in the other build.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::path::Path;

use cudump_binary::Fault;

use super::options::Options;
use crate::kernel::search::Search;
use crate::kernel::{KernelSummary, refuse_several};
use crate::names;
use crate::wording::list;

/// Indices among the old and the new functions.
pub type Pair = [usize; 2];

pub struct Found {
    pub summary: KernelSummary,
    pub image: usize,
    pub section: usize,
    name: String,
    /// Its file's name within the input.
    file: String,
    /// Of its code.
    digest: u64,
}

impl Found {
    pub fn new(summary: KernelSummary, input: &Path, image: usize, section: usize, digest: u64) -> Self {
        let name = names::without_hashes(&summary.name.mangled).into_owned();
        let file = summary.site.file.strip_prefix(&*input.to_string_lossy()).unwrap_or_default().to_owned();
        Self { summary, image, section, name, file, digest }
    }
}

/// What need not be equal in a pair, because the user chose one for each side.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    pub name: bool,
    pub target: bool,
}

/// Also returns those that are left on each side.
pub fn pair(old: &[Found], new: &[Found], leeway: Leeway) -> (Vec<Pair>, [Vec<usize>; 2]) {
    let (mut pairs, mut left) = (Vec::new(), [old, new].map(|side| Vec::from_iter(0..side.len())));
    let target = |found: &Found| Some(found.summary.site.architecture).filter(|_| !leeway.target);
    // Where a name repeats, equal code outranks the module's number, which a new source file shifts.
    // The last round lets a bare cubin meet relocatable code in an object.
    for (by_place, by_content, by_linking) in
        [(true, true, true), (false, true, true), (true, false, true), (false, false, true), (false, false, false)]
    {
        pairs.extend(take_pairs([old, new], &mut left, |found| {
            let (site, name) = (&found.summary.site, Some(&found.name).filter(|_| !leeway.name));
            let place = by_place.then_some((&found.file, site.module));
            Some((name, target(found), place, by_content.then_some(found.digest), by_linking && site.relocatable))
        }));
    }
    // A function whose parameters have changed, unless overloads leave it open which became which.
    let mut spellings: HashMap<&str, HashSet<&str>> = HashMap::new();
    for found in left[0].iter().map(|&index| &old[index]).chain(left[1].iter().map(|&index| &new[index])) {
        spellings.entry(&found.summary.name.brief).or_default().insert(&found.name);
    }
    pairs.extend(take_pairs([old, new], &mut left, |found| {
        let brief = found.summary.name.brief.as_str();
        (spellings[brief].len() == 2).then_some((brief, target(found)))
    }));
    (pairs, left)
}

/// Pairs those with equal keys, in their order.
fn take_pairs<'a, Key: Eq + Hash>(
    [old, new]: [&'a [Found]; 2],
    [old_left, new_left]: &mut [Vec<usize>; 2],
    key: impl Fn(&'a Found) -> Option<Key>,
) -> Vec<Pair> {
    let (mut pairs, mut waiting) = (Vec::new(), HashMap::<_, VecDeque<usize>>::new());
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
    pub fn of(searches: [&Search<'_>; 2], found: &mut [Vec<Found>; 2], options: &Options) -> Result<Self, Fault> {
        for ((found, search), option) in found.iter_mut().zip(searches).zip(["-k", "--new-kernel"]) {
            if options.new_name.is_some() {
                let is_exact = |found: &Found| search.is_named_exactly(&found.summary.name);
                let best = found.iter().map(|found| (is_exact(found), found.summary.kernel)).max();
                found.retain(|found| Some((is_exact(found), found.summary.kernel)) == best);
                refuse_several(found.iter().map(|found| &*found.summary.name), option)?;
            }
        }
        let targets =
            found.each_ref().map(|found| BTreeSet::from_iter(found.iter().map(|one| one.summary.site.architecture)));
        if let Some(several) = targets.iter().find(|targets| targets.len() > 1 && options.new_arch.is_some()) {
            let cause = format_args!("two targets are compared, so pick one with --arch: {}", list(several));
            return Err(Fault::invalid_option(cause));
        }
        let has_one_name = |found: &Vec<Found>| found.iter().all(|one| one.name == found[0].name);
        Ok(Self { name: found.iter().all(has_one_name), target: targets.iter().all(|targets| targets.len() == 1) })
    }
}
