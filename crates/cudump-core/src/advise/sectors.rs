//! The sectors of 32 bytes that a warp's access to global memory touches.

use super::footprint::Warp;

const SECTOR: i64 = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sectors {
    /// At the best alignment, if no two rows share a sector.
    pub least: u32,
    /// At the worst.
    pub most: u32,
    /// What its bytes would fill.
    pub ideal: u32,
}

/// `neighbours` are the distances to the same thread's other accesses that count too. `None` if no alignment fits.
pub fn sectors(warp: &Warp, width: u32, neighbours: &[i64]) -> Option<Sectors> {
    let places =
        warp.lanes.iter().flat_map(|lane| neighbours.iter().map(move |distance| (lane.row, lane.offset + distance)));
    let mut places = Vec::from_iter(places);
    places.sort_unstable();
    places.dedup();
    let count = |shift: i64| {
        let sector = |&(row, offset): &(u8, i64)| (row, (offset + shift).div_euclid(SECTOR));
        places.chunk_by(|a, b| sector(a) == sector(b)).count() as u32
    };
    let counts = Vec::from_iter(warp.shifts(SECTOR, width).map(count));
    let ideal = (places.len() as u32 * width).div_ceil(SECTOR as u32);
    Some(Sectors { least: *counts.iter().min()?, most: *counts.iter().max()?, ideal })
}
