//! Counts what is the same, by row, and keeps examples of what is not.

use std::fmt::Debug;

const MOST_EXAMPLES: usize = 10;
const MOST_EXAMPLE_LENGTH: usize = 600;

/// How one run of cudump compares.
#[derive(Default)]
pub struct Tally {
    same: usize,
    compared: usize,
    /// Runs that NVIDIA's tool refused, and that count neither way.
    refused: usize,
    examples: Vec<String>,
}

pub struct Score {
    unit: &'static str,
    rows: Vec<(String, Tally)>,
}

impl Tally {
    pub fn refused() -> Self {
        Self { refused: 1, ..Self::default() }
    }

    /// One thing, which is the same unless there is a `difference`.
    pub fn one(difference: Option<String>) -> Self {
        Self { same: difference.is_none().into(), compared: 1, refused: 0, examples: Vec::from_iter(difference) }
    }

    /// Item by item. One that only one side has is a mismatch.
    pub fn of_items<T: PartialEq + Debug>(theirs: &[T], ours: &[T]) -> Self {
        let compared = theirs.len().max(ours.len());
        let mismatches = Vec::from_iter((0..compared).filter(|&index| theirs.get(index) != ours.get(index)));
        let show = |item: Option<&T>| item.map_or("nothing".into(), |item| format!("{item:?}"));
        let example =
            |&index: &usize| format!("NVIDIA has {}, and cudump {}", show(theirs.get(index)), show(ours.get(index)));
        let examples = mismatches.iter().take(MOST_EXAMPLES).map(example).collect();
        Self { same: compared - mismatches.len(), compared, refused: 0, examples }
    }

    /// As one thing, with its first mismatch.
    pub fn whole(self) -> Self {
        Self::one(self.examples.into_iter().next())
    }

    /// Says in each example how to see it again.
    pub fn found_by(mut self, command: &str) -> Self {
        self.examples.iter_mut().for_each(|example| *example = format!("{command}: {example}"));
        self
    }

    fn add(&mut self, other: &Self) {
        self.same += other.same;
        self.compared += other.compared;
        self.refused += other.refused;
        self.examples.extend_from_slice(&other.examples);
    }
}

impl Score {
    /// Tallies with the same name make one row.
    pub fn new(unit: &'static str, tallies: Vec<(String, Tally)>) -> Self {
        let mut rows: Vec<(String, Tally)> = Vec::new();
        for (name, tally) in tallies {
            match rows.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => sum.add(&tally),
                None => rows.push((name, tally)),
            }
        }
        Self { unit, rows }
    }

    pub fn is_perfect(&self) -> bool {
        let total = self.total();
        total.compared > 0 && total.same == total.compared
    }

    pub fn print(&self) {
        let total = self.total();
        println!("{:32}{:>10}{:>10}{:>10}", self.unit, "same", "of", "refused");
        for (name, tally) in self.rows.iter().map(|(name, tally)| (name.as_str(), tally)).chain([("all", &total)]) {
            println!("  {name:30}{:>10}{:>10}{:>10}", tally.same, tally.compared, tally.refused);
        }
        for example in total.examples.iter().take(MOST_EXAMPLES) {
            println!("{example:.MOST_EXAMPLE_LENGTH$}");
        }
        println!();
    }

    fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.rows.iter().for_each(|(_, tally)| total.add(tally));
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_perfect(tally: Tally) -> bool {
        Score::new("things", vec![("row".into(), tally)]).is_perfect()
    }

    #[test]
    fn a_changed_missing_or_extra_item_is_a_mismatch() {
        assert!(is_perfect(Tally::of_items(&["a", "b"], &["a", "b"])));
        for ours in [&["a", "c"][..], &["a"], &["a", "b", "c"]] {
            assert!(!is_perfect(Tally::of_items(&["a", "b"], ours)));
            assert!(!is_perfect(Tally::of_items(&["a", "b"], ours).whole()));
        }
    }

    #[test]
    fn comparing_nothing_is_no_success() {
        assert!(!is_perfect(Tally::refused()));
        assert!(!is_perfect(Tally::of_items::<&str>(&[], &[])));
    }
}
