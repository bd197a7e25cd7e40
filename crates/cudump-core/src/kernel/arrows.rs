//! Draws branches in the margin.

use std::collections::BTreeMap;

/// More are a maze. A branch that finds no lane has only its label.
const MAX_LANES: usize = 6;

/// Rows of one width.
pub struct Margins {
    cells: Vec<char>,
    width: usize,
}

impl Margins {
    pub fn row(&self, row: usize) -> impl Iterator<Item = &char> {
        self.cells[row * self.width..][..self.width].iter()
    }
}

/// The margin of each row. `branches` are the rows from and to which control goes.
pub fn margins(row_count: usize, branches: impl Iterator<Item = (usize, usize)>) -> Margins {
    // Branches to one row share a lane.
    let mut sources: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    branches.for_each(|(from, to)| sources.entry(to).or_default().push(from));
    let span = |(&to, from): (&usize, &Vec<usize>)| {
        (from.iter().fold(to, |a, &b| a.min(b)), from.iter().fold(to, |a, &b| a.max(b)), to)
    };
    let mut spans: Vec<_> = sources.iter().map(span).collect();
    spans.sort_by_key(|&(first, last, _)| last - first);

    // The shortest lie innermost. Each lane has the last row and the target of its spans, by their first row.
    let mut lanes: Vec<BTreeMap<usize, (usize, usize)>> = vec![BTreeMap::new(); MAX_LANES];
    for (first, last, to) in spans {
        let is_free = |lane: &&mut BTreeMap<usize, (usize, usize)>| {
            lane.range(..=last).next_back().is_none_or(|(_, other)| other.0 < first)
        };
        lanes.iter_mut().find(is_free).map(|lane| lane.insert(first, (last, to)));
    }
    lanes.retain(|lane| !lane.is_empty());

    let width = if lanes.is_empty() { 0 } else { lanes.len() + 1 };
    let mut cells = vec![' '; row_count * width];
    for (index, lane) in lanes.iter().enumerate() {
        let column = lanes.len() - 1 - index;
        for (&first, &(last, to)) in lane {
            (first..=last).for_each(|row| cells[row * width + column] = '│');
            for &row in sources[&to].iter().chain([&to]) {
                let cells = &mut cells[row * width..][column..width];
                cells[0] = if row == first {
                    '┌'
                } else if row == last {
                    '└'
                } else {
                    '├'
                };
                for cell in &mut cells[1..] {
                    *cell = match *cell {
                        '│' | '├' | '┼' => '┼',
                        '┌' | '┬' => '┬',
                        '└' | '┴' => '┴',
                        _ => '─',
                    };
                }
                if row == to {
                    cells[cells.len() - 1] = '>';
                }
            }
        }
    }
    Margins { cells, width }
}

#[cfg(test)]
#[test]
fn short_branches_lie_within_long_ones_and_share_their_targets() {
    let margins = margins(7, [(0, 6), (4, 2), (3, 6)].into_iter());
    assert_eq!(
        Vec::from_iter((0..7).map(|row| String::from_iter(margins.row(row)))),
        ["┌──", "│  ", "│┌>", "├┼─", "│└─", "│  ", "└─>"]
    );
}
