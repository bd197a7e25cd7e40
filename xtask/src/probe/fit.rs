//! From any word of a form to its base: a word that shows every optional part, with its numbers traced to their bits.

use std::collections::BTreeMap;

use cudump_spec::{Bits, Kind, Number, Piece};

use super::base::Base;
use super::bench::Bench;
use super::line::{self, Line, Value};

const MOST_CLIMBS: usize = 12;
const SCRAMBLES: usize = 24;
const OTHER_CONTEXTS: usize = 6;

struct Sample {
    word: u128,
    line: Line,
}

/// Two samples that are alike, and one bit apart.
struct Flip<'a> {
    bit: u8,
    from: &'a Sample,
    to: Sample,
}

pub fn base_near(bench: &mut Bench, seed: u128) -> Option<Base> {
    let classes = &bench.target.classes;
    let body = Bits::of_mask(bench.target.body());
    let guarded = bench.target.guard.set(seed, 1);
    let start = richest(bench, vec![seed, guarded])?;
    let base = climb(bench, start, &body);
    let base = without_negated_numbers(bench, base, &body);

    let mut flips = alike_flips(bench, &[&base], &body);
    let harmless = flips.iter().fold(0, |mask, flip| mask | 1 << flip.bit);
    let numeric = flips.iter().filter(|flip| flip.to.line.columns != base.line.columns).fold(0, |m, f| m | 1 << f.bit);
    // A flip may have landed on a special value, such as PT, that hides its field. Elsewhere it does not.
    let scrambled = (0..SCRAMBLES).map(|_| bench.scramble(base.word, numeric)).collect();
    let mut contexts = samples(bench, scrambled);
    contexts.retain(|context| context.line.is_like(&base.line, classes));
    let elsewhere: Vec<&Sample> = contexts.iter().take(OTHER_CONTEXTS).collect();
    flips.extend(alike_flips(bench, &elsewhere, &Bits::of_mask(body.mask() & !harmless)));

    let piece = |(column, index): (usize, usize)| {
        let text = &base.line.columns[column][index];
        let shows = |number: &Number| {
            let right = |s: &&Sample| number.print(s.word, s.line.next) == s.line.columns[column][index];
            let moved: Vec<&Sample> =
                flips.iter().filter(|flip| number.bits.0.contains(&flip.bit)).map(|flip| &flip.to).collect();
            right(&&base) && 2 * moved.iter().copied().filter(right).count() > moved.len()
        };
        let candidates = match line::value(text, classes) {
            None => Vec::new(),
            Some(Value::Float) => floats(bench, &flips, (column, index)),
            Some(_) => integers(bench, &base, &flips, (column, index)),
        };
        candidates.into_iter().find(shows).map_or_else(|| Piece::Text(text.clone()), Piece::Number)
    };
    let column =
        |(column, tokens): (usize, &Vec<String>)| (0..tokens.len()).map(|index| piece((column, index))).collect();
    let columns = base.line.columns.iter().enumerate().map(column).collect();
    let mut base =
        Base { word: base.word, guard: base.line.guard.clone(), mnemonic: base.line.mnemonic.clone(), columns };
    show_signs(bench, &mut base);
    Some(base)
}

fn samples(bench: &mut Bench, words: Vec<u128>) -> Vec<Sample> {
    let lines = bench.lines(&words);
    words.into_iter().zip(lines).filter_map(|(word, line)| Some(Sample { word, line: line? })).collect()
}

/// Of equals, the last.
fn richest(bench: &mut Bench, words: Vec<u128>) -> Option<Sample> {
    samples(bench, words).into_iter().max_by_key(|sample| sample.line.richness(&bench.target.classes))
}

fn climb(bench: &mut Bench, mut best: Sample, body: &Bits) -> Sample {
    let classes = &bench.target.classes;
    for step in 0..MOST_CLIMBS {
        let height = best.line.richness(classes);
        let mut neighbours = samples(bench, body.0.iter().map(|bit| best.word ^ 1 << bit).collect());
        let numeric =
            |sample: &&Sample| sample.line.is_like(&best.line, classes) && sample.line.columns != best.line.columns;
        let numeric = neighbours.iter().filter(numeric).fold(0, |mask, sample| mask | sample.word ^ best.word);
        neighbours.retain(|sample| sample.line.richness(classes) > height);
        if neighbours.is_empty() && step > 0 {
            break;
        }
        neighbours.sort_by_key(|sample| std::cmp::Reverse(sample.line.richness(classes)));
        let mut tries = vec![best.word];
        for neighbour in &neighbours {
            tries.push(tries[tries.len() - 1] ^ neighbour.word ^ best.word);
        }
        for attempt in 0..SCRAMBLES {
            let from = if attempt % 2 == 0 { neighbours.len() } else { bench.rng.usize(..=neighbours.len()) };
            tries.push(bench.scramble(tries[from], numeric));
        }
        let unmoved = best.word;
        best = richest(bench, tries).filter(|found| found.line.richness(classes) >= height).unwrap_or(best);
        if best.word == unmoved {
            break;
        }
    }
    best
}

/// A `-` before an unsigned number looks like its sign. From a base without it, it shows as a token of its own.
fn without_negated_numbers(bench: &mut Bench, base: Sample, body: &Bits) -> Sample {
    let drops_a_minus = |flip: &Flip| {
        let mut pairs = base.line.tokens().zip(flip.to.line.tokens());
        pairs.any(|(from, to)| to.starts_with("0x") && from.strip_prefix('-') == Some(to))
    };
    let positive = alike_flips(bench, &[&base], body).into_iter().find(drops_a_minus).map(|flip| flip.to);
    positive.unwrap_or(base)
}

fn alike_flips<'a>(bench: &mut Bench, origins: &[&'a Sample], bits: &Bits) -> Vec<Flip<'a>> {
    let pairs: Vec<(&Sample, u8)> =
        origins.iter().flat_map(|&from| bits.0.iter().map(move |&bit| (from, bit))).collect();
    let lines = bench.lines(&pairs.iter().map(|(from, bit)| from.word ^ 1 << bit).collect::<Vec<_>>());
    let flip = |((from, bit), line): ((&'a Sample, u8), Option<Line>)| {
        let line = line.filter(|line| line.is_like(&from.line, &bench.target.classes))?;
        Some(Flip { bit, from, to: Sample { word: from.word ^ 1 << bit, line } })
    };
    pairs.into_iter().zip(lines).filter_map(flip).collect()
}

/// Readings of the bits that change the token, most likely first.
fn floats(bench: &Bench, flips: &[Flip], (column, index): (usize, usize)) -> Vec<Number> {
    let changing =
        flips.iter().filter(|flip| flip.from.line.columns[column][index] != flip.to.line.columns[column][index]);
    let all = Bits::of_mask(changing.fold(0, |mask, flip| mask | 1 << flip.bit));
    let longest_run = all.runs().max_by_key(|&(_, width)| width).map(|(start, width)| Bits::run(start, width));
    let mut formats = bench.target.floats;
    formats.sort_by_key(|format| format.width());
    let readings = [all].into_iter().chain(longest_run).flat_map(|bits| formats.map(|format| (format, bits.clone())));
    let fitting = readings.filter(|(format, bits)| (format.exponent + 1..=format.width()).contains(&bits.width()));
    fitting.map(|(format, bits)| Number::plain(Kind::Float(format), bits)).collect()
}

/// The reading in which each bit has the weight that its flip showed.
fn integers(bench: &Bench, base: &Sample, flips: &[Flip], (column, index): (usize, usize)) -> Vec<Number> {
    let value = |sample: &Sample| line::value(&sample.line.columns[column][index], &bench.target.classes);
    let amount = |sample: &Sample| match value(sample) {
        Some(Value::Register(_, amount) | Value::Integer(amount)) => amount,
        _ => 0,
    };
    let change = |flip: &Flip, relative: bool| {
        let moved = if relative { i128::from(flip.to.line.next) - i128::from(flip.from.line.next) } else { 0 };
        (amount(&flip.to) - amount(flip.from) - moved) * if flip.to.word >> flip.bit & 1 == 1 { 1 } else { -1 }
    };
    let unmoved = |relative| flips.iter().filter(|flip| change(flip, relative) == 0).count();
    let relative = unmoved(true) > unmoved(false);

    let mut by_weight: BTreeMap<u32, Vec<(u8, bool)>> = BTreeMap::new();
    for flip in flips {
        let change = change(flip, relative);
        if change.unsigned_abs().is_power_of_two() {
            by_weight.entry(change.unsigned_abs().ilog2()).or_default().push((flip.bit, change < 0));
        }
    }
    // Where several bits claim a weight, the true one has the neighbouring weights beside it.
    let has = |weight: u32, bit: u8| by_weight.get(&weight).is_some_and(|bits| bits.iter().any(|&(b, _)| b == bit));
    let support = |weight: u32, bit: u8| has(weight.wrapping_sub(1), bit.wrapping_sub(1)) || has(weight + 1, bit + 1);
    let pick = |(&weight, bits): (&u32, &Vec<(u8, bool)>)| {
        bits.iter().rev().max_by_key(|&&(bit, _)| support(weight, bit)).map(|&(bit, negative)| (weight, bit, negative))
    };
    let weights: Vec<(u32, u8, bool)> = by_weight.iter().filter_map(pick).collect();
    let Some(run) = weights.chunk_by(|a, b| a.0 + 1 == b.0).max_by_key(|run| run.len()) else { return Vec::new() };
    let (shift, _, inverted) = run[0];
    let signed = run[run.len() - 1].2 != inverted;
    let bits = Bits(run.iter().map(|&(_, bit, _)| bit).collect());
    let kind = match value(base) {
        _ if bits.width() > 64 || bits.mask().count_ones() != bits.width() => return Vec::new(),
        Some(Value::Register(class, _)) => Kind::Register(class.clone()),
        _ if relative => Kind::Target,
        _ if signed => Kind::Signed,
        _ => Kind::Unsigned,
    };
    let mut number = Number { kind, bits, inverted, shift, bias: 0 };
    number.bias = (amount(base) as i64).wrapping_sub(number.value(base.word, base.line.next));
    vec![number]
}

/// Sets the top bit of each wide integer, so that the base tells signed from unsigned wherever that varies.
fn show_signs(bench: &mut Bench, base: &mut Base) {
    let integers = base.numbers().filter(|n| matches!(n.kind, Kind::Signed | Kind::Unsigned) && n.bits.width() > 8);
    let word = integers.filter_map(|number| number.bits.0.last()).fold(base.word, |word, bit| word | 1 << bit);
    let line = bench.lines(&[word]).remove(0);
    if line.and_then(|line| base.read(word, &line, false, &bench.target.classes)).as_ref() == Some(&base.columns) {
        base.word = word;
    }
}
