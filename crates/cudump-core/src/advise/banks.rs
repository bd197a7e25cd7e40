//! The passes that a warp's access makes through the 32 banks of shared memory.

use cudump_threads::{Access, AccessKind};

use super::footprint::{Lane, Warp};

const BANKS: i64 = 32;
const WORD: i64 = 4;
/// With fewer elements between two lanes, it is no row that could be padded.
const SHORTEST_ROW: i64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Passes {
    pub total: u32,
    /// The most that lanes which go together take.
    pub ways: u32,
    /// One for each such group.
    pub ideal: u32,
}

/// `None` if it depends on what is not known.
pub fn passes(warp: &Warp, access: &Access) -> Option<Passes> {
    let repeats =
        |lane: &Lane| warp.lanes.iter().any(|other| other.number < lane.number && other.offset == lane.offset);
    // How atomics on one word are served depends on the operation.
    if warp.rows() > 1 || (access.kind == AccessKind::Atomic && warp.lanes.iter().any(repeats)) {
        return None;
    }
    let may_pair = access.kind == AccessKind::Load && !access.is_matrix;
    let mut all = warp.shifts(WORD.max(access.width.into()), access.width).map(|shift| {
        count(&Vec::from_iter(warp.lanes.iter().map(|lane| (lane.number, lane.offset + shift))), access.width, may_pair)
    });
    // A copy writes as its data arrive, so only a gross conflict is sure to be one.
    let is_sure = |passes: &Passes| access.kind != AccessKind::AsyncStore || passes.ways != 2;
    all.next().filter(|&first| all.all(|other| other == first)).filter(is_sure)
}

/// A pass moves 128 bytes, so wide accesses go by halves or quarters of a warp. Two of those go together in a load
/// whose lanes read in pairs.
fn count(lanes: &[(u8, i64)], width: u32, may_pair: bool) -> Passes {
    let mut places = [None; 32];
    lanes.iter().for_each(|&(number, offset)| places[usize::from(number)] = Some(offset));
    let reads_in_pairs =
        |distance: usize| (0..32).all(|lane| places[lane].zip(places[lane ^ distance]).is_none_or(|(a, b)| a == b));
    let words = width.div_ceil(4);
    let together =
        (32 / words as usize) << usize::from(words > 1 && may_pair && (reads_in_pairs(1) || reads_in_pairs(2)));
    let mut passes = Passes { total: 0, ways: 0, ideal: 0 };
    for group in places.chunks(together.max(1)) {
        let mut firsts = Vec::from_iter(group.iter().flatten().map(|offset| offset.div_euclid(WORD)));
        firsts.sort_unstable();
        firsts.dedup();
        let mut banks = [0; BANKS as usize];
        firsts.iter().for_each(|first| banks[first.rem_euclid(BANKS) as usize] += 1);
        let ways = banks.into_iter().max().unwrap_or(0);
        passes = Passes { total: passes.total + ways, ways: passes.ways.max(ways), ideal: passes.ideal + ways.min(1) };
    }
    passes
}

/// It tries the paddings, so that it suggests none that would not help.
pub fn fix(warp: &Warp, access: &Access) -> String {
    let (width, start) =
        (i64::from(access.width).max(WORD), warp.lanes.iter().map(|lane| lane.offset).min().unwrap_or(0));
    let may_pair = access.kind == AccessKind::Load && !access.is_matrix;
    let with = |row: i64, padding: i64| {
        let padded = warp.lanes.iter().map(|lane| (lane.number, lane.offset + (lane.offset - start) / row * padding));
        count(&Vec::from_iter(padded), access.width, may_pair)
    };
    let shortest = SHORTEST_ROW * WORD.min(access.width.into());
    // Lanes may be several rows apart, and a row is most likely no longer than all banks.
    let step = warp.lanes.iter().map(|lane| lane.offset - start).filter(|&step| step >= shortest).min();
    let rows =
        step.into_iter().flat_map(|step| [(step % (BANKS * WORD) == 0).then_some(BANKS * WORD), Some(step)]).flatten();
    let candidates = rows.flat_map(|row| (1..=8).map(move |units| (row, units * width)));
    let is_far = warp.step().is_some_and(|step| step >= shortest) || access.is_matrix;
    let best = candidates.filter(|_| is_far).find(|&(row, padding)| with(row, padding).ways == 1);
    match best {
        Some((_, padding)) if access.is_matrix => {
            format!("Pad the rows by {padding} bytes, or swizzle their 16-byte pieces with XOR")
        }
        Some((row, padding)) if access.width == 4 && row == BANKS * WORD && step == Some(row) => {
            format!("Pad the rows to {} floats", (row + padding) / WORD)
        }
        Some((_, padding)) => format!("Pad the rows by {padding} bytes"),
        None if is_far => "Pad the rows, or swizzle the columns with XOR".into(),
        None if warp.step() == Some(access.width.into()) => {
            "A warp spans several rows, so choose a row length that puts them in different banks".into()
        }
        None => "Let neighbouring threads use neighbouring elements".into(),
    }
}

#[cfg(test)]
#[test]
fn wide_accesses_go_by_parts_of_a_warp() {
    let passes = |width, may_pair, address: fn(i64) -> i64| {
        let Passes { total, ways, ideal } =
            count(&Vec::from_iter((0..32).map(|lane| (lane as u8, address(lane)))), width, may_pair);
        [total, ways, ideal]
    };
    assert_eq!(passes(4, true, |lane| 128 * lane), [32, 32, 1]);
    assert_eq!(passes(4, true, |lane| 132 * lane), [1, 1, 1]);
    assert_eq!(passes(1, true, |lane| lane), [1, 1, 1]);
    assert_eq!(passes(8, true, |lane| 8 * lane), [2, 1, 2]);
    assert_eq!(passes(8, true, |lane| 8 * (lane / 2)), [1, 1, 1]);
    assert_eq!(passes(16, true, |lane| 16 * lane), [4, 1, 4]);
    assert_eq!(passes(16, true, |lane| 32 * lane), [8, 2, 4]);
    assert_eq!([true, false].map(|may_pair| passes(16, may_pair, |_| 0)), [[2, 1, 2], [4, 1, 4]]);
}
