//! A demangled name as a tree, without the words that tell no two kernels apart.

use std::fmt::{self, Write};

const MAX_DEPTH: usize = 256;
const ANONYMOUS: &str = "(anonymous namespace)::";
const BRACKETS: [[char; 2]; 3] = [['<', '>'], ['(', ')'], ['{', '}']];
/// Types whose last argument is the number that they stand for.
const CONSTANTS: [&str; 4] = ["C", "Int", "integral_constant", "constant"];
const INTEGER_WORDS: [&str; 6] = ["unsigned", "int", "long", "short", "char", "bool"];

/// A type, a value or a function.
#[derive(Debug, Clone, Default)]
pub struct Term(pub Vec<Piece>);

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    List([char; 2], Vec<Term>),
}

impl Term {
    /// A name whose brackets do not match is one piece of text.
    pub fn parse(name: &str) -> Self {
        let name = if name.contains(ANONYMOUS) { name.replace(ANONYMOUS, "") } else { name.into() };
        let (mut open, mut term) = (Vec::<([char; 2], Term, Vec<Term>)>::new(), Term::default());
        for part in name.split_inclusive(['<', '>', '(', ')', '{', '}', ',']) {
            let mark = part.chars().next_back().unwrap_or_default();
            let brackets = BRACKETS.into_iter().find(|brackets| brackets[0] == mark);
            let goes_on = open.last().is_some_and(|(brackets, ..)| mark == ',' || mark == brackets[1]);
            term.push_text(if brackets.is_some() || goes_on { &part[..part.len() - 1] } else { part });
            if let Some(brackets) = brackets {
                open.push((brackets, std::mem::take(&mut term), Vec::new()));
            } else if let Some((brackets, outer, mut items)) = open.pop_if(|_| goes_on) {
                items.extend(Some(std::mem::take(&mut term)).filter(|item| !item.0.is_empty()));
                if mark == ',' {
                    open.push((brackets, outer, items));
                } else {
                    term = outer;
                    term.0.push(Piece::List(brackets, items));
                }
            }
            if open.len() > MAX_DEPTH {
                break;
            }
        }
        if open.is_empty() { term } else { Self(vec![Piece::Text(name)]) }
    }

    /// Without namespaces, and with `(128, 64)` for `cute::tuple<cute::C<128>, cute::C<64>>`.
    pub fn simplified(self) -> Self {
        let simplify = |piece| match piece {
            Piece::Text(text) => Piece::Text(without_namespaces(&text)),
            Piece::List(brackets, items) => Piece::List(brackets, items.into_iter().map(Self::simplified).collect()),
        };
        let mut pieces: Vec<_> = self.0.into_iter().map(simplify).collect();
        let is_integer = |name: &Term| name.to_string().split(' ').all(|word| INTEGER_WORDS.contains(&word));
        match &mut pieces[..] {
            [Piece::Text(name), Piece::List(['<', _], items)] if CONSTANTS.contains(&&**name) && !items.is_empty() => {
                items.swap_remove(items.len() - 1)
            }
            [Piece::Text(name), Piece::List(['<', _], items)] if name == "tuple" => {
                Self(vec![Piece::List(['(', ')'], std::mem::take(items))])
            }
            [Piece::List(['(', _], cast), number @ Piece::Text(_)] if cast.len() == 1 && is_integer(&cast[0]) => {
                Self(vec![number.clone()])
            }
            _ => Self(pieces).with_short_lambdas(),
        }
    }

    /// `add::λ4(float)` for `add(Iterator&)::{lambda()#1}::operator()() const::{lambda(float)#4}`.
    fn with_short_lambdas(self) -> Self {
        let lambdas: Vec<_> = self.0.iter().filter_map(Piece::lambda).collect();
        let Some(&(parameters, _)) = lambdas.last() else { return self };
        let is_in_name = |piece: &&Piece| matches!(piece, Piece::Text(_) | Piece::List(['<', _], _));
        let mut short = Self(self.0.iter().take_while(is_in_name).cloned().collect());
        let numbers: Vec<_> = lambdas.iter().map(|lambda| lambda.1).filter(|&number| number != "1").collect();
        let joint = if matches!(short.0.last(), Some(Piece::Text(text)) if text.ends_with(':')) { "" } else { "::" };
        short.push_text(&format!("{joint}λ{}", numbers.join(".")));
        short.0.push(parameters.clone());
        short
    }

    fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            None if !text.trim().is_empty() => self.0.push(Piece::Text(text.trim_start().into())),
            Some(_) if !text.trim().is_empty() => self.0.push(Piece::Text(text.into())),
            _ => {}
        }
    }

    /// The terms in all its brackets.
    pub fn arguments(&self) -> impl Iterator<Item = &Self> {
        self.0.iter().flat_map(|piece| if let Piece::List(_, items) = piece { &items[..] } else { &[] })
    }

    /// Its text outside the brackets.
    pub fn head(&self) -> String {
        self.0.iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(&**text) } else { None }).collect()
    }

    /// The bytes of its text.
    pub fn length(&self) -> usize {
        let of_piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.len(),
            Piece::List(_, items) => items.iter().map(|item| item.length() + 1).sum::<usize>().max(1) + 1,
        };
        self.0.iter().map(of_piece).sum()
    }
}

impl Piece {
    /// The parameters and the number of `{lambda(float)#4}`.
    fn lambda(&self) -> Option<(&Self, &str)> {
        let Self::List(['{', _], items) = self else { return None };
        match &items.first()?.0[..] {
            [Self::Text(word), parameters, Self::Text(number)] if word == "lambda" => {
                Some((parameters, number.strip_prefix('#')?))
            }
            _ => None,
        }
    }
}

/// What follows a bracket, as in `Kernel<…>::Params`, keeps its colons.
fn without_namespaces(text: &str) -> String {
    let mut short = String::new();
    for word in text.split_inclusive([' ']) {
        let last = word.trim_end_matches([':']).as_bytes().windows(2).rposition(|pair| pair == b"::");
        short += match last {
            Some(last @ 1..) if word.starts_with(':') => &word[last..],
            Some(last @ 1..) => &word[last + 2..],
            _ => word,
        };
    }
    short
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::List([opening, closing], items) => {
                f.write_char(*opening)?;
                for (index, item) in items.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { "," })?;
                    item.fmt(f)?;
                }
                f.write_char(*closing)
            }
        })
    }
}

#[cfg(test)]
#[test]
fn only_what_tells_kernels_apart_is_left() {
    for (name, simple) in [
        ("a::k<cute::tuple<cute::C<128>, int>, (unsigned int)4, (b::Mode)1>", "k<(128,int),4,(Mode)1>"),
        ("k<(anonymous namespace)::Op<std::pair<int, a::B const*>>::Params>", "k<Op<pair<int,B const*>>::Params>"),
        ("k<at::add(at::It&)::{lambda()#1}::operator()() const::{lambda(float)#4}>", "k<add::λ4(float)>"),
        ("operator<", "operator<"),
        ("k<a>b)>", "k<a>b)>"),
    ] {
        let term = Term::parse(name).simplified();
        assert_eq!((term.to_string().as_str(), term.length()), (simple, simple.len()));
    }
    assert_eq!(Term::parse(&"<".repeat(100_000)).0.len(), 1);
}
