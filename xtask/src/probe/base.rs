//! The base of a form, and how the text of other words is lined up with it.

use std::ops::Range;

use cudump_spec::{Kind, Number, Piece, RegisterClass};

use super::line::{self, Line, Value};

/// Tokens of the modifiers or of an operand: text, or the number that a token shows.
pub type Column = Vec<Piece>;

#[derive(Debug, Clone)]
pub struct Base {
    pub word: u128,
    pub guard: String,
    pub mnemonic: String,
    pub columns: Vec<Column>,
}

/// Tokens of a base column, and what stands in their place.
#[derive(Debug, PartialEq)]
pub struct Edit<'a> {
    pub tokens: Range<usize>,
    pub replacement: &'a [Piece],
}

pub fn numbers(pieces: &[Piece]) -> impl Iterator<Item = &Number> {
    pieces.iter().filter_map(|piece| if let Piece::Number(number) = piece { Some(number) } else { None })
}

impl Base {
    pub fn numbers(&self) -> impl Iterator<Item = &Number> {
        self.columns.iter().flat_map(|column| numbers(column))
    }

    /// The line in the base's columns, or nothing if it is of another form. Only where some field has a `special`
    /// value may numbers be missing, or change their signedness.
    pub fn read(&self, word: u128, line: &Line, special: bool, classes: &[RegisterClass]) -> Option<Vec<Column>> {
        if line.mnemonic != self.mnemonic || line.guard != self.guard || line.columns.len() > self.columns.len() {
            return None;
        }
        let read = |ours: usize, theirs: usize| {
            read_column(&self.columns[ours], &line.columns[theirs], word, line.next, special, classes)
        };
        // best[n] places the first n of the line's columns among those of the base seen so far.
        let mut best: Vec<Option<(usize, Vec<Column>)>> = vec![None; line.columns.len() + 1];
        best[1] = Some((0, vec![read(0, 0)?]));
        let missing = self.columns.len() - line.columns.len();
        for (ours, column) in self.columns.iter().enumerate().skip(1) {
            let may_be_left_out = special || numbers(column).next().is_none();
            let extend = |from: &Option<(usize, Vec<Column>)>, found: Option<Column>| {
                let ((score, columns), found) = (from.as_ref()?, found?);
                let shared = found.iter().filter(|piece| column.contains(piece)).count();
                Some((score + shared, [&columns[..], &[found]].concat()))
            };
            for placed in (1..best.len()).rev() {
                let in_reach = placed > 1 && placed <= ours + 1 && ours < placed + missing;
                let taken = if in_reach { extend(&best[placed - 1], read(ours, placed - 1)) } else { None };
                let skipped = extend(&best[placed], (may_be_left_out && missing > 0).then(Vec::new));
                best[placed] = taken.into_iter().chain(skipped).max_by_key(|(score, _)| *score);
            }
        }
        best.pop()?.map(|(_, columns)| columns)
    }
}

fn read_column(
    base: &Column,
    tokens: &[String],
    word: u128,
    next: u64,
    special: bool,
    classes: &[RegisterClass],
) -> Option<Column> {
    // A number that was traced to no bits is spelled by a table, as a name is. Registers never are.
    let is_number = |text: &str| matches!(line::value(text, classes), Some(Value::Integer(_) | Value::Float));
    let has_fixed_number = base.iter().any(|piece| matches!(piece, Piece::Text(text) if is_number(text)));
    let mut ahead: Vec<&Number> = numbers(base).collect();
    let mut column = Column::new();
    for token in tokens {
        if line::value(token, classes).is_none() {
            column.push(Piece::Text(token.clone()));
            continue;
        }
        let find = |token: &str| {
            ahead.iter().enumerate().find_map(|(index, &number)| {
                let mut readings =
                    [Some(number.clone()), other_signedness(number).filter(|_| special)].into_iter().flatten();
                readings.find(|reading| reading.print(word, next) == token).map(|reading| (index, reading))
            })
        };
        let negated = || token.strip_prefix('-').filter(|magnitude| magnitude.starts_with("0x")).and_then(find);
        if let Some((index, number)) = find(token).or_else(negated) {
            column.extend((number.print(word, next) != *token).then(|| Piece::Text("-".into())));
            ahead.drain(..=index);
            column.push(Piece::Number(number));
        } else if has_fixed_number && is_number(token)
            || base.contains(&Piece::Text(token.clone()))
            || special && line::is_special(token, classes)
        {
            column.push(Piece::Text(token.clone()));
        } else {
            return None;
        }
    }
    (special || numbers(&column).eq(numbers(base))).then_some(column)
}

fn other_signedness(number: &Number) -> Option<Number> {
    let kind = match number.kind {
        Kind::Signed => Kind::Unsigned,
        Kind::Unsigned => Kind::Signed,
        _ => return None,
    };
    Some(Number { kind, ..number.clone() })
}

/// The fewest edits that turn `base` into `other`.
pub fn edits<'a>(base: &[Piece], other: &'a [Piece]) -> Vec<Edit<'a>> {
    // A number anchors better than punctuation does.
    let weight = |piece: &Piece| if matches!(piece, Piece::Number(_)) { 3 } else { 1 };
    let mut common = vec![vec![0; other.len() + 1]; base.len() + 1];
    for i in (0..base.len()).rev() {
        for j in (0..other.len()).rev() {
            let kept = if base[i] == other[j] { common[i + 1][j + 1] + weight(&base[i]) } else { 0 };
            common[i][j] = kept.max(common[i + 1][j]).max(common[i][j + 1]);
        }
    }
    let (mut i, mut j, mut start) = (0, 0, (0, 0));
    let mut found = Vec::new();
    loop {
        let ended = i == base.len() && j == other.len();
        if ended || i < base.len() && j < other.len() && base[i] == other[j] {
            if start != (i, j) {
                found.push(Edit { tokens: start.0..i, replacement: &other[start.1..j] });
            }
            if ended {
                return found;
            }
            (i, j) = (i + 1, j + 1);
            start = (i, j);
        } else if j == other.len() || i < base.len() && common[i + 1][j] >= common[i][j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
}
