//! From a function's text to its words, and to all that holds their addresses.

mod expression;
mod line;
mod names;
mod notes;

use cudump_analysis::RegisterSet;
use cudump_binary::Relocation;
use cudump_sass::{Diagnostic, Flow, Instruction, InstructionSet, Operation, RegisterFile};
use foldhash::HashMap;

use self::expression::Scope;
use self::line::{EncodedLine, LineEncoder};
use self::names::Names;
pub use self::names::most_registers;
use self::notes::{Addresses, Symbols};
use crate::fingerprint::Fingerprint;
use crate::marks::Mark;
use crate::parse::Parsed;
use crate::places::Places;
use crate::resources::parameter_base;
use crate::source::{FunctionText, Line, Meaning, Note, Source, Span};
use crate::study::Study;
use crate::words::OWN_POSITION;

pub struct Encoded<'a> {
    pub places: Places,
    pub words: Vec<u128>,
    pub fingerprints: Vec<Fingerprint>,
    /// For each instruction, whether its control code was left out.
    pub is_open: Vec<bool>,
    /// Each with the position of the instruction after it.
    pub labels: HashMap<&'a str, usize>,
    pub marks: Vec<Mark>,
    pub relocations: Vec<Relocation>,
    /// The offset and the entries of each.
    pub tables: Vec<(u64, Vec<u64>, Span)>,
    /// What is doubtful. It is told only if the code has changed.
    pub warnings: Vec<Diagnostic>,
    /// What a GPU would trap on. The same holds.
    pub traps: Vec<Diagnostic>,
}

impl Encoded<'_> {
    pub fn instructions(&self, set: &'static InstructionSet) -> impl Iterator<Item = (usize, Instruction)> {
        let all = self.words.iter().zip(&self.places.addresses).enumerate();
        all.filter_map(move |(position, (&word, &address))| Some((position, set.decode(word, address).ok()?)))
    }
}

/// `home` is the cubin and the section that the function goes to. Without it, symbols are not looked up.
pub fn encode<'a>(
    source: &'a Source,
    function: &'a FunctionText,
    home: Option<(&Study<'_>, usize)>,
    mistakes: &mut Vec<Diagnostic>,
) -> Encoded<'a> {
    let (set, text) = (source.set, source.text.as_str());
    let base = home.and_then(|(study, section)| study.catalog.sections[section].launch.parameter_base);
    let mut names = Names::new(text, function, set.sm(), base.unwrap_or(parameter_base(set.sm())), mistakes);
    let mut labels = HashMap::default();
    for (span, position) in &function.labels {
        if labels.insert(&text[span.clone()], *position).is_some() {
            mistakes
                .push(Diagnostic::new(span.clone(), format!("the label `{}` is defined twice", &text[span.clone()])));
        }
    }
    let mut places = Places::new(set, function.lines.iter().map(|_| set.word_size()));
    let mut encoder = LineEncoder::new(set);

    // A first pass finds the registers that are taken, and the sizes of Tesla's words.
    let has_short_words = set.sm() < 20;
    if has_short_words || function.names.iter().any(|name| matches!(name.meaning, Meaning::Registers { .. })) {
        let scope = Scope { text, function_name: &function.name, labels: &labels, places: &places };
        let (mut used, mut sizes) = (RegisterSet::default(), Vec::new());
        let mut other_code = (!function.is_kernel).then_some("a caller");
        for (line, &address) in function.lines.iter().zip(&places.addresses) {
            let encoded = line.raw.is_none().then(|| encoder.encode(&scope, &names, line.span.clone(), address).ok());
            let instruction = match &line.raw {
                Some(word) => set.decode(**word, address).ok(),
                None => encoded.as_ref().and_then(|encoded| Some(encoded.as_ref()?.instruction)),
            };
            if instruction.is_some_and(|call| call.flow() == Flow::Call) && !encoded.flatten().is_some_and(stays_within)
            {
                other_code.get_or_insert("a function that this kernel calls");
            }
            instruction
                .iter()
                .flat_map(|known| known.reads().chain(known.writes()))
                .for_each(|access| used.add(access));
            let word = line.raw.as_deref().copied().or(instruction.map(|known| known.word()));
            sizes.push(word.map_or(set.word_size(), |word| set.size_of(word)));
        }
        names.allocate(text, function, set, used, other_code, mistakes);
        places = Places::new(set, sizes.into_iter());
    }

    let scope = Scope { text, function_name: &function.name, labels: &labels, places: &places };
    let mut addresses = Addresses::new(&scope, home.map(|(study, section)| Symbols { study, section }));
    let (mut words, mut fingerprints, mut is_open) = (Vec::new(), Vec::new(), Vec::new());
    let (mut warnings, mut traps) = (Vec::new(), Vec::new());
    let mistakes_before = mistakes.len();
    for (position, line) in function.lines.iter().enumerate() {
        let (address, size) =
            (places.addresses[position], (places.starts[position + 1] - places.addresses[position]) as usize);
        let mut word_of = || {
            let Some(word) = &line.raw else {
                let encoded = encoder.encode(&scope, &names, line.span.clone(), address)?;
                encoder.warnings(&encoded.instruction, line.span.start, &mut warnings);
                traps.extend(encoder.misaligned(&encoded.instruction, line.span.start));
                warnings.extend(numeric_target(&encoded, line));
                if let Some(message) = names.overrun(&encoded.instruction) {
                    return Err(Diagnostic::new(line.span.clone(), message));
                }
                addresses.reference(&encoded)?;
                return Ok((final_word(&encoded, line)?, encoded.names_address));
            };
            Ok((**word, false))
        };
        let (word, names_address) = word_of().map_err(|mistake| mistakes.push(mistake)).unwrap_or_default();
        mistakes.extend(line.notes.iter().filter_map(|note| addresses.note(note, address).err()));
        if has_short_words
            && mistakes.len() == mistakes_before
            && (!address.is_multiple_of(size as u64) || set.size_of(word) != size)
        {
            mistakes.push(Diagnostic::new(
                line.span.clone(),
                "instructions of 4 bytes come in pairs; expected a second one before this",
            ));
        }
        words.push(word);
        fingerprints.push(Fingerprint::of(set, word, size, names_address));
        is_open.push(line.raw.is_none() && !text[line.span.clone()].starts_with('['));
    }
    let tables = function.tables.iter().filter_map(|table| {
        let entries =
            table.entries.iter().map(|entry| scope.address(entry).map_err(|mistake| mistakes.push(mistake)).ok());
        let entries: Vec<_> = entries.collect();
        Some((table.offset, entries.into_iter().collect::<Option<_>>()?, table.span.clone()))
    });
    let tables = tables.collect();
    for (span, position) in function.labels.iter().filter(|label| text[label.0.clone()].starts_with(OWN_POSITION)) {
        let next = words.get(*position).and_then(|&word| set.decode(word, 0).ok());
        if next.is_some_and(|next| next.operation() != Operation::LEPC) {
            mistakes.push(Diagnostic::new(
                span.clone(),
                "this label is the address of a LEPC, so that must come right after it",
            ));
        }
    }
    let Addresses { marks, relocations, .. } = addresses;
    Encoded { places, words, fingerprints, is_open, labels, marks, relocations, tables, warnings, traps }
}

/// Whether a call goes to a label of its own function.
fn stays_within(call: EncodedLine) -> bool {
    let is_indirect = call.instruction.reads().any(|access| access.first.file != RegisterFile::Predicate);
    call.names_address && call.reference.is_none() && !is_indirect
}

/// From sm_80 to sm_89 the text always has the descriptor, and a note says if the word is one that prints it.
fn final_word(encoded: &EncodedLine, line: &Line) -> Parsed<u128> {
    let (instruction, set) = (&encoded.instruction, encoded.instruction.set());
    let is_explicit = line.notes.iter().any(|note| matches!(note, Note::ExplicitDescriptor));
    let word = instruction.with_descriptor_hidden().filter(|_| !is_explicit).unwrap_or(*instruction).word();
    let guard = instruction.ignored_guard();
    let word = word & !guard | if encoded.has_true_guard { guard } else { 0 };
    line.notes.iter().try_fold(word, |word, note| match note {
        Note::Flip(bits) => Ok(word ^ bits),
        Note::ReuseFlags(flags) => Ok(word | set.reuse_bits(*flags)),
        Note::ThenExit => {
            let ended = set
                .decode(word | set.exit_flag(), 0)
                .ok()
                .filter(|ended| ended.size() == 8 && ended.flow() == Flow::Exit);
            ended
                .map(|ended| ended.word())
                .ok_or_else(|| Diagnostic::new(line.span.clone(), "this instruction has no flag to exit"))
        }
        _ => Ok(word),
    })
}

fn numeric_target(encoded: &EncodedLine, line: &Line) -> Option<Diagnostic> {
    let instruction = &encoded.instruction;
    let is_numeric = !encoded.names_address
        && line.notes.is_empty()
        && matches!(instruction.flow(), Flow::Branch | Flow::Prepare)
        && instruction.target().is_some();
    is_numeric.then(|| {
        Diagnostic::new(line.span.clone(), "a number stays as it is when code moves; a label, as in `(name), follows")
    })
}
