//! Which products a name stands for. The facts are in `cards.toml`, which is read only when a name is asked for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::gpu::Gpu;

/// A longer number is a model, not an amount of memory or a share of the GPU.
const MAX_SUFFIX_DIGITS: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Facts {
    makers: Vec<String>,
    optional: Vec<String>,
    suffixes: String,
    cards: BTreeMap<u32, Vec<String>>,
}

static FACTS: LazyLock<Facts> =
    LazyLock::new(|| toml::from_str(include_str!("cards.toml")).expect("the tests read cards.toml"));

static CARDS: LazyLock<Vec<Card>> = LazyLock::new(|| {
    let mut cards = Vec::new();
    for (&sm, patterns) in &FACTS.cards {
        let gpu = Gpu::with_sm(sm).expect("gpus.toml lists the compute capability");
        let names = patterns.iter().flat_map(|pattern| expand(pattern));
        cards.extend(names.map(|name| Card { words: words(&name), name, gpu }));
    }
    cards
});

/// Every product of a compute capability.
pub fn card_names(sm: u32) -> impl Iterator<Item = &'static str> {
    CARDS.iter().filter(move |card| card.gpu.sm == sm).map(|card| card.name.as_str())
}

pub struct Card {
    pub name: String,
    pub gpu: &'static Gpu,
    words: Vec<String>,
}

impl Card {
    pub fn all() -> &'static [Self] {
        &CARDS
    }

    /// All that `text` may stand for, by compute capability.
    pub fn matching(text: &str) -> Vec<&'static Self> {
        let mut words = words(text);
        let cards = by_longest_name(&words);
        // GRID tells the Turing card in `GRID RTX6000-24Q`, and is a mere brand elsewhere.
        if cards.is_empty() && words.first().is_some_and(|word| word == "GRID") {
            words.remove(0);
            return by_longest_name(&words);
        }
        cards
    }
}

/// The cards with the longest name that the words start with, if only suffixes follow it.
fn by_longest_name(words: &[String]) -> Vec<&'static Card> {
    let shortest = words.iter().rposition(|word| !is_suffix(word)).map_or(1, |last| last + 1);
    for length in (shortest..=words.len()).rev() {
        let (name, suffixes) = (words[..length].concat(), &words[length..]);
        // The laptop's GTX 960 is the GTX 960M, which is another chip.
        let is_mobile = suffixes.iter().any(|word| matches!(word.as_str(), "LAPTOP" | "MOBILE" | "NOTEBOOK"));
        for name in is_mobile.then(|| format!("{name}M")).into_iter().chain([name]) {
            let cards = by_name(&name, suffixes.iter().find(|word| is_generation(word)));
            if !cards.is_empty() {
                return cards;
            }
        }
    }
    Vec::new()
}

/// A full name outranks one that lacks optional words: the Quadro 4000 is no Quadro RTX 4000.
fn by_name(name: &str, generation: Option<&String>) -> Vec<&'static Card> {
    let is_of_generation = |card: &&Card| generation.is_none_or(|word| card.gpu.generation.eq_ignore_ascii_case(word));
    let mut cards: Vec<_> = CARDS.iter().filter(|card| spells(&card.words, name)).filter(is_of_generation).collect();
    let is_full = |card: &&Card| card.words.concat() == name;
    if cards.iter().any(is_full) {
        cards.retain(is_full);
    }
    cards
}

/// Whether `name` is these words without spaces, less any optional ones.
fn spells(words: &[String], name: &str) -> bool {
    let Some((first, rest)) = words.split_first() else { return name.is_empty() };
    name.strip_prefix(first).is_some_and(|name| spells(rest, name))
        || (contains(&FACTS.optional, first) && spells(rest, name))
}

fn is_suffix(word: &str) -> bool {
    let runs = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let is_number = |run: &[u8]| run[0].is_ascii_digit() && run.len() <= MAX_SUFFIX_DIGITS;
    let shape: Vec<u8> = runs.flat_map(|run| if is_number(run) { b"#" } else { run }).copied().collect();
    is_generation(word)
        || FACTS.suffixes.split_whitespace().any(|suffix| suffix.as_bytes().eq_ignore_ascii_case(&shape))
}

fn is_generation(word: &str) -> bool {
    Gpu::all().iter().any(|gpu| gpu.generation.eq_ignore_ascii_case(word))
}

fn contains(list: &[String], word: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// In capitals, without the makers.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !contains(&FACTS.makers, word)).map(str::to_uppercase).collect()
}

/// `A{1,2}0` is `A10` and `A20`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, end) = rest.split_once('}').expect("the braces in cards.toml are closed");
    choices.split(',').flat_map(|choice| expand(&format!("{start}{choice}{end}"))).collect()
}
