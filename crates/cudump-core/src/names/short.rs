//! Names that fit a column, and still show in which template arguments some kernels differ.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::demangle::{demangle, demangle_briefly, template_of};
use super::term::{Piece, Term};
use crate::ordered;

/// These only launch the class that is their argument.
const LAUNCHERS: [&str; 3] = ["cutlass::device_kernel", "cutlass::Kernel", "cutlass::Kernel2"];
/// A term up to this length is compared whole, since `(128,128,64)` says more than `64`.
const LONGEST_WHOLE_TERM: usize = 20;
/// No name is cut to less, to make room for its arguments.
const SHORTEST_STEM: usize = 14;
const SHORTEST_DIFFERENCE: usize = 4;
/// As many bytes of code take as long.
const WORK_OF_A_NAME: u64 = 4 << 10;
const LONGEST_TO_TYPE: usize = 28;

/// The short names of some functions, each of which depends on the others.
pub struct ShortNames(HashMap<String, Arc<ShortName>>);

#[derive(Debug, Clone)]
pub struct ShortName {
    /// Without the parameters, unless only those tell it from another.
    pub whole: String,
    /// The same without namespaces.
    simple: String,
    /// The template, with as many namespaces as tell it from the others.
    stem: String,
    /// Those in which it differs from other instantiations.
    differences: Vec<Difference>,
}

#[derive(Debug, Clone)]
struct Difference {
    text: String,
    /// Without the words that all its alternatives share. `None` if the other differences are enough.
    essence: Option<String>,
}

/// A name, flattened.
struct Outline {
    whole: String,
    simple: String,
    template: String,
    arguments: Vec<Argument>,
}

struct Argument {
    /// A hash of its place in the tree.
    place: u64,
    /// A hash of all arguments before it.
    history: u64,
    text: String,
}

impl ShortNames {
    pub fn new<'a>(mangled: impl IntoIterator<Item = &'a str>) -> Self {
        let mangled = Vec::from_iter(HashSet::from_iter(mangled));
        let briefs = ordered::collect(&mangled, |_| WORK_OF_A_NAME, |name| demangle_briefly(name));
        Self::with_briefs(mangled.into_iter().zip(briefs.iter().map(|brief| &**brief)).collect())
    }

    /// For distinct mangled names, each with its brief spelling.
    pub fn with_briefs(names: Vec<(&str, &str)>) -> Self {
        let mut spellings = HashMap::<&str, usize>::default();
        names.iter().for_each(|(_, brief)| *spellings.entry(brief).or_default() += 1);
        let outline = |&(mangled, brief): &(&str, &str)| Outline::new(mangled, brief, spellings[brief] > 1);
        let outlines = ordered::collect(&names, |_| WORK_OF_A_NAME, outline);

        let (mut by_place, mut by_history) = (Variety::default(), Variety::default());
        for argument in outlines.iter().flat_map(|outline| &outline.arguments) {
            by_place.add(argument.place, &argument.text);
            by_history.add(argument.history, &argument.text);
        }
        let mut by_ending = Variety::default();
        for Outline { template, .. } in &outlines {
            endings(template).for_each(|ending| by_ending.add(hash(ending), template));
        }
        let shorten = |outline: &Outline| {
            let stem = endings(&outline.template).find(|&ending| !by_ending.varies(hash(ending)));
            let mut seen = HashSet::default();
            let differences = outline.arguments.iter().filter(|argument| !argument.text.is_empty()).filter_map(|one| {
                let essence = by_history.essence(one.history, &one.text).map(String::from);
                let is_new = seen.insert(&one.text);
                let is_shown = essence.is_some() || (is_new && by_place.varies(one.place));
                is_shown.then(|| Difference { text: one.text.clone(), essence })
            });
            let (stem, differences) = (stem.unwrap_or(&outline.template).into(), differences.collect());
            Arc::new(ShortName { whole: outline.whole.clone(), simple: outline.simple.clone(), stem, differences })
        };
        Self(
            names
                .iter()
                .map(|name| name.0.into())
                .zip(ordered::collect(&outlines, |_| WORK_OF_A_NAME, shorten))
                .collect(),
        )
    }

    /// It must be one of those that were given.
    pub fn of(&self, mangled: &str) -> &Arc<ShortName> {
        &self.0[mangled]
    }
}

impl ShortName {
    /// Whether people would rather pick it by its ID.
    pub fn is_hard_to_type(&self) -> bool {
        self.whole.len() > LONGEST_TO_TYPE
    }

    /// The longest form that takes at most so many columns, of which there must be one.
    pub fn fit(&self, width: usize) -> String {
        if fits(&self.whole, width) {
            return self.whole.clone();
        }
        let simple = format!("{}{}", self.stem, self.simple);
        if fits(&simple, width) || self.differences.is_empty() {
            return cut_end(&simple, width);
        }
        let cost = |text: &str| text.width() + 1;
        let needed = self.differences.iter().filter(|difference| difference.essence.is_some());
        let Some(mut room) = width.checked_sub(cost(&self.stem) + needed.map(|one| cost(&one.text)).sum::<usize>())
        else {
            return self.squeeze(width);
        };
        let shown = self.differences.iter().filter(|one| {
            one.essence.is_some() || room.checked_sub(cost(&one.text)).inspect(|&left| room = left).is_some()
        });
        with_brackets(&self.stem, &Vec::from_iter(shown.map(|difference| difference.text.clone())))
    }

    /// The stem gives way first, and then the longest of the differences.
    fn squeeze(&self, width: usize) -> String {
        let essences: Vec<_> = self.differences.iter().filter_map(|one| one.essence.as_deref()).collect();
        let taken = |most: usize| essences.iter().map(|text| text.width().min(most) + 1).sum::<usize>() + 1;
        let stem = self.stem.trim_end_matches("_kernel").trim_end_matches("Kernel");
        let stem = cut_end(stem, width.saturating_sub(taken(width)).max(SHORTEST_STEM));
        let most = (SHORTEST_DIFFERENCE..=width).rev().find(|&most| stem.width() + taken(most) <= width);
        let shown = essences.iter().map(|text| cut_end(text, most.unwrap_or(SHORTEST_DIFFERENCE)));
        cut_end(&with_brackets(&stem, &Vec::from_iter(shown)), width)
    }
}

fn with_brackets(stem: &str, differences: &[String]) -> String {
    if differences.is_empty() { stem.into() } else { format!("{stem}[{}]", differences.join(",")) }
}

impl Outline {
    fn new(mangled: &str, brief: &str, is_overloaded: bool) -> Self {
        let whole = if is_overloaded { demangle(mangled).into_owned() } else { brief.to_owned() };
        // The demangler cannot read all that nvcc writes.
        let is_unread = brief.starts_with("_Z");
        let mut term = Term::parse(&if is_unread { template_of(mangled) } else { brief.into() });
        if let [Piece::Text(name), Piece::List(_, launched)] = &term.0[..]
            && LAUNCHERS.contains(&&**name)
            && let [launched] = &launched[..]
        {
            term = launched.clone();
        }
        let template = match term.0.first() {
            Some(Piece::Text(name)) => name.clone(),
            _ => String::new(),
        };
        term.0.drain(..usize::from(!template.is_empty()));
        if is_overloaded {
            term.0.extend(Term::parse(&whole).0.pop().filter(|last| matches!(last, Piece::List(['(', _], _))));
        }
        let term = term.simplified();
        let (root, mut arguments) = (hash(&template), Vec::new());
        flatten(&term, root, &mut { root }, &mut arguments);
        Self { whole, simple: term.to_string(), template, arguments }
    }
}

fn flatten(term: &Term, parent: u64, history: &mut u64, all: &mut Vec<Argument>) {
    // An empty one stands for the end of the list.
    let end = Term::default();
    for (index, argument) in term.arguments().chain([&end]).enumerate() {
        let is_whole = argument.length() <= LONGEST_WHOLE_TERM;
        let (place, text) = (hash((parent, index)), if is_whole { argument.to_string() } else { argument.head() });
        let before = std::mem::replace(history, hash((*history, &text)));
        let inner = hash((place, &text));
        all.push(Argument { place, history: before, text });
        if !is_whole {
            flatten(argument, inner, history, all);
        }
    }
}

/// For each key, the texts that it has had.
#[derive(Default)]
struct Variety<'a>(HashMap<u64, Texts<'a>>);

struct Texts<'a> {
    first: &'a str,
    /// The bytes that all share at their start and at their end, once there are two.
    shared: Option<[usize; 2]>,
}

impl<'a> Variety<'a> {
    fn add(&mut self, key: u64, text: &'a str) {
        let Texts { first, shared } = self.0.entry(key).or_insert(Texts { first: text, shared: None });
        if *first != text {
            let start = first.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
            let end = first.bytes().rev().zip(text.bytes().rev()).take_while(|(a, b)| a == b).count();
            *shared = Some(shared.map_or([start, end], |known| [known[0].min(start), known[1].min(end)]));
        }
    }

    fn varies(&self, key: u64) -> bool {
        self.0[&key].shared.is_some()
    }

    /// `Causal` of `CausalMask`, if the other text is `ResidualMask`. `None` if there is no other.
    fn essence<'t>(&self, key: u64, text: &'t str) -> Option<&'t str> {
        let ([start, end], bytes) = (self.0[&key].shared?, text.as_bytes());
        let starts_word = |&at: &usize| match bytes[at - 1..=at] {
            [b'_' | b')', next] => next.is_ascii_alphanumeric(),
            [last, next] => last.is_ascii_lowercase() && next.is_ascii_uppercase(),
            _ => false,
        };
        let start = (1..bytes.len().min(start + 1)).rfind(starts_word).unwrap_or(0);
        let end = ((bytes.len() - end).max(start + 1)..bytes.len()).find(starts_word).unwrap_or(bytes.len());
        Some(text[start..end].trim_end_matches('_'))
    }
}

/// `c`, `b::c` and `a::b::c`.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices("::").map(|(at, _)| &name[at + 2..]).chain([name])
}

/// The first arguments of a template say the most.
fn cut_end(text: &str, width: usize) -> String {
    if fits(text, width) {
        return text.into();
    }
    let mut room = width - 1;
    let has_room = |next: &char| room.checked_sub(next.width().unwrap_or(0)).map(|left| room = left).is_some();
    text.chars().take_while(has_room).chain(['…']).collect()
}

/// Measuring a name of kilobytes takes long, and the start mostly tells.
fn fits(text: &str, width: usize) -> bool {
    text.get(..=width).is_none_or(|start| start.width() <= width) && text.width() <= width
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(names: &[String], width: usize) -> Vec<String> {
        let short = ShortNames::new(names.iter().map(String::as_str));
        names.iter().map(|name| short.of(name).fit(width)).collect()
    }

    fn gemm(tile: u32, element: &str) -> String {
        let shape = format!("cute::tuple<cute::C<128>, cute::C<{tile}>>");
        let mainloop = format!("gemm::CollectiveMma<gemm::WarpSpecialized<4>, {shape}, cutlass::{element}, float>");
        format!("cutlass::device_kernel<gemm::GemmUniversal<{mainloop}, gemm::Epilogue<cutlass::{element}>>>")
    }

    #[test]
    fn instantiations_show_where_they_differ() {
        let names = [gemm(64, "half_t"), gemm(64, "bfloat16_t"), gemm(256, "half_t")];
        let expected = ["[(128,64),half_t]", "[(128,64),bfloat16_t]", "[(128,256),half_t]"];
        assert_eq!(fitted(&names, 36), expected.map(|arguments| format!("GemmUniversal{arguments}")));
        assert_eq!(fitted(&names, 26)[2], "GemmUniversal[(128,256)]");
        let masks =
            ["Causal", "Residual"].map(|mask| format!("attention_forward_kernel<{mask}Mask, (Mode){}>", mask.len()));
        assert_eq!(fitted(&masks, 28), ["attention_forward[Causal]", "attention_forward[Residual]"]);
        assert_eq!(fitted(&names, 300), names);
        assert_eq!(fitted(&names[..1], 40), ["GemmUniversal<CollectiveMma<WarpSpecial…"]);
    }

    #[test]
    fn namespaces_and_parameters_stay_where_nothing_else_differs() {
        let names = ["library::hopper::dense::attention", "library::hopper::sparse::attention"].map(String::from);
        assert_eq!(fitted(&names, 20), ["dense::attention", "sparse::attention"]);
        assert_eq!(fitted(&["_Z4fillPf".into(), "_Z4fillPi".into()], 20), ["fill(float*)", "fill(int*)"]);
    }

    #[test]
    fn any_name_fits_any_width() {
        let mut random = fastrand::Rng::with_seed(18);
        let pieces = ["<", ">", "(", ")", "{lambda()#2}", ", ", "::", "核", "tuple", "C", "a_long_word", "_Z", " "];
        for _ in 0..300 {
            let mut name = || (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (names, width) = ([name(), name(), name()], random.usize(1..50));
            assert!(fitted(&names, width).iter().all(|name| name.width() <= width), "{names:?}");
        }
    }
}
