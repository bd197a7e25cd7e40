//! A form with every name resolved for one architecture, and the interpreter that defines what it prints.

use std::ops::Range;

use crate::{Bits, Domain, Kind, Number, Pattern, RegisterClass, cover};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Form {
    pub mnemonic: String,
    pub modifiers: Template,
    /// An operand that prints nothing is left out, with its comma.
    pub operands: Vec<Template>,
    /// Whether the first operand follows the modifiers without a space, as in `CCTL.QRY1[R2]`.
    pub unspaced: bool,
    pub guard: Option<RegisterClass>,
    pub barriers: Barriers,
    pub pattern: Pattern,
    pub exceptions: Vec<Pattern>,
    pub accesses: Vec<Access>,
    pub class: Option<String>,
    /// How control leaves the words that match the pattern, if not simply to the next instruction.
    pub flow: Option<(String, Pattern)>,
}

/// Neighbouring registers that are read or written.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub writes: bool,
    pub first: Number,
    /// Prints how many. Nothing counts as none.
    pub count: Template,
}

/// Which scoreboard barriers the instruction can set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Barriers {
    pub read: bool,
    pub write: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Template(pub Vec<Piece>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    Table(Table),
    Number(Number),
    Choice(Choice),
}

/// A spelling for each value of some bits. A value without one is not part of the form.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Table {
    pub bits: Bits,
    pub entries: Vec<Option<String>>,
}

/// The first case whose tests all hold, or else `otherwise`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Choice {
    pub cases: Vec<Case>,
    pub otherwise: Template,
    /// Whether the cases are different operands, and not shorter ways to write `otherwise`.
    pub is_variant: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Case {
    pub tests: Vec<Test>,
    pub template: Template,
}

/// Holds when the bits have one of the values.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Test {
    pub bits: Bits,
    pub values: Vec<u64>,
}

impl Form {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        std::iter::once(&self.modifiers).chain(&self.operands)
    }

    /// Every piece, those inside choices included.
    pub fn pieces(&self) -> Vec<&Piece> {
        self.templates().flat_map(Template::pieces).collect()
    }

    pub fn numbers(&self) -> Vec<&Number> {
        self.pieces()
            .into_iter()
            .filter_map(|piece| if let Piece::Number(number) = piece { Some(number) } else { None })
            .collect()
    }

    /// What stands before the first operand.
    pub fn gap(&self) -> &'static str {
        if self.unspaced { "" } else { " " }
    }

    pub fn domain(&self) -> Domain {
        let mut exceptions = self.exceptions.clone();
        for piece in self.pieces() {
            if let Piece::Table(table) = piece {
                exceptions.extend(table.gaps());
            }
        }
        exceptions.sort();
        exceptions.dedup();
        Domain { pattern: self.pattern, exceptions }
    }

    /// `@!P0` for the value of the guard's bits, or nothing if the instruction always runs.
    pub fn guard_text(&self, value: u64) -> String {
        match (&self.guard, value) {
            (None, _) | (_, 7) => String::new(),
            (Some(class), _) => format!("@{}{}", if value > 7 { "!" } else { "" }, class.spell(value as i64 & 7)),
        }
    }

    /// The text of a word of this form, without guard or semicolon. `next` is the address after it.
    pub fn print(&self, word: u128, next: u64) -> String {
        let mut text = self.mnemonic.clone() + &self.modifiers.print(word, next);
        let operands = self.operands.iter().map(|operand| operand.print(word, next));
        for (index, operand) in operands.filter(|operand| !operand.is_empty()).enumerate() {
            text += if index == 0 { self.gap() } else { ", " };
            text += &operand;
        }
        text
    }
}

impl Access {
    /// The numbers of the registers. They end before the constant register, which itself stands for none.
    pub fn registers(&self, word: u128) -> Range<i64> {
        let end = match &self.first.kind {
            Kind::Register(RegisterClass { width, constant: Some(_), .. }) => (1 << width) - 1,
            _ => 255,
        };
        let (first, count) = (self.first.value(word, 0), self.count.print(word, 0).parse().unwrap_or(0));
        first..if first - self.first.bias == end { first } else { end.min(first + count) }
    }
}

impl Template {
    pub fn text(text: &str) -> Self {
        let mut template = Self::default();
        template.push(Piece::Text(text.into()));
        template
    }

    /// Appends a piece, and keeps neighbouring text in one.
    pub fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (Some(Piece::Text(last)), Piece::Text(text)) => *last += &text,
            (_, piece) => self.0.push(piece),
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|piece| self.push(piece.clone()));
    }

    pub fn print(&self, word: u128, next: u64) -> String {
        let print = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Table(table) => table.entries[table.bits.get(word) as usize].clone().unwrap_or_default(),
            Piece::Number(number) => number.print(word, next),
            Piece::Choice(choice) => choice.pick(word).print(word, next),
        };
        self.0.iter().map(print).collect()
    }

    /// Every piece, those inside choices included.
    pub fn pieces(&self) -> Vec<&Piece> {
        let mut all = Vec::new();
        for piece in &self.0 {
            all.push(piece);
            if let Piece::Choice(choice) = piece {
                all.extend(choice.templates().flat_map(Self::pieces));
            }
        }
        all
    }

    /// Prints `shown` for the words in whose text the number stands, and `hidden` for the others.
    pub fn where_shown(&self, number: &Number, shown: &Self, hidden: &Self) -> Self {
        let is_it = |piece: &Piece| matches!(piece, Piece::Number(other) if other == number);
        self.0.iter().fold(hidden.clone(), |hidden, piece| match piece {
            Piece::Choice(choice) if choice.templates().flat_map(Self::pieces).any(is_it) => {
                Self(vec![Piece::Choice(choice.map(|case| case.where_shown(number, shown, &hidden)))])
            }
            _ if is_it(piece) => shown.clone(),
            _ => hidden,
        })
    }

    /// The bits that the text depends on.
    pub fn support(&self) -> u128 {
        let own = |piece: &Piece| match piece {
            Piece::Text(_) => 0,
            Piece::Table(Table { bits, .. }) | Piece::Number(Number { bits, .. }) => bits.mask(),
            Piece::Choice(choice) => choice.cases.iter().flat_map(|c| &c.tests).fold(0, |m, t| m | t.bits.mask()),
        };
        self.pieces().into_iter().fold(0, |mask, piece| mask | own(piece))
    }
}

impl Table {
    /// Shows `text` when the bits hold `value`, and nothing otherwise.
    pub fn flag(text: &str, bits: Bits, value: u64) -> Self {
        let entries = (0..=bits.all_ones()).map(|index| Some(if index == value { text } else { "" }.into())).collect();
        Self { bits, entries }
    }

    /// The values that have no spelling.
    pub fn gaps(&self) -> Vec<Pattern> {
        let patterns = |spelled: bool| -> Vec<Pattern> {
            let entries = self.entries.iter().zip(0..).filter(|(entry, _)| entry.is_some() == spelled);
            entries.map(|(_, index)| self.bits.equal_to(index)).collect()
        };
        if self.entries.contains(&None) { cover(&patterns(false), &patterns(true)) } else { Vec::new() }
    }
}

impl Choice {
    pub fn pick(&self, word: u128) -> &Template {
        self.cases.iter().find(|case| case.holds(word)).map_or(&self.otherwise, |case| &case.template)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.cases.iter().map(|case| &case.template).chain([&self.otherwise])
    }

    /// The same choice between other templates.
    pub fn map(&self, change: impl Fn(&Template) -> Template) -> Self {
        let case = |case: &Case| Case { tests: case.tests.clone(), template: change(&case.template) };
        Self { cases: self.cases.iter().map(case).collect(), otherwise: change(&self.otherwise), ..*self }
    }
}

impl Case {
    pub fn holds(&self, word: u128) -> bool {
        self.tests.iter().all(|test| test.values.contains(&test.bits.get(word)))
    }
}
