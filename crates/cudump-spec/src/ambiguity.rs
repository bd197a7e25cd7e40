//! The bits of a form that its text does not always settle.

use std::collections::HashMap;

use crate::{Bits, Case, Form, Piece, Template};

/// Neighbouring tables are read together up to this many bits, since one may pass for the other.
const MOST_JOINT_BITS: u32 = 12;

impl Form {
    /// The bits that every word of the form shows, in its text or by being of the form.
    pub fn settled_bits(&self) -> u128 {
        let printed = self.templates().fold(0, |mask, template| mask | settled(self, template));
        self.pattern.mask | printed
    }
}

fn settled(form: &Form, template: &Template) -> u128 {
    let is_spelled = |piece: &Piece| matches!(piece, Piece::Text(_) | Piece::Table(_));
    let run = |run: &[Piece]| match run {
        [Piece::Number(number)] => number.bits.mask(),
        [Piece::Choice(choice)] => {
            let fixed =
                |case: &Case| case.tests.iter().filter(|t| t.values.len() == 1).fold(0, |m, t| m | t.bits.mask());
            let is_unique = |case: &Case| choice.templates().filter(|&other| *other == case.template).count() == 1;
            let cases =
                choice.cases.iter().map(|c| settled(form, &c.template) | if is_unique(c) { fixed(c) } else { 0 });
            cases.fold(settled(form, &choice.otherwise), |all, case| all & case)
        }
        _ if Template(run.to_vec()).support().count_ones() <= MOST_JOINT_BITS => told_apart(form, run),
        _ => run.chunks(1).fold(0, |mask, piece| mask | told_apart(form, piece)),
    };
    template.0.chunk_by(|a, b| is_spelled(a) && is_spelled(b)).map(run).fold(0, |all, mask| all | mask)
}

/// The bits in which no two values with the same spelling differ.
fn told_apart(form: &Form, pieces: &[Piece]) -> u128 {
    let template = Template(pieces.to_vec());
    let bits = Bits::of_mask(template.support() & !form.pattern.mask);
    let is_spelled = |word: &u128| {
        pieces.iter().all(|piece| !matches!(piece, Piece::Table(t) if t.entries[t.bits.get(*word) as usize].is_none()))
    };
    let words = (0..=bits.all_ones()).map(|value| bits.set(form.pattern.value, value)).filter(is_spelled);
    let mut first_with = HashMap::new();
    words.fold(bits.mask(), |mask, word| mask & !(word ^ *first_with.entry(template.print(word, 0)).or_insert(word)))
}
