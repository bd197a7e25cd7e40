//! From a text to a cubin, step by step.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use cudump_binary::{Cubin, CubinDraft, Fault, Variant};
use cudump_sass::{AssemblyError, Diagnostic};
use foldhash::HashMap;

use crate::apply::{Editor, add_functions, empty_cubin, oldest_toolkit, remove_mercury};
use crate::debug::{self, Edits};
use crate::encode::encode;
use crate::fingerprint::{Origin, Original};
use crate::scheduling::{self, Changed};
use crate::source::{Container, Source};
use crate::study::Study;
use crate::words::quoted;

/// How to assemble.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Makes a hazard in changed code a warning.
    pub allow_hazards: bool,
}

/// A cubin that was assembled from text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembled {
    /// Its bytes.
    pub cubin: Vec<u8>,
    /// What is doubtful about the lines that are new.
    pub warnings: Vec<Diagnostic>,
    /// The mangled names of the functions whose code is new or has changed.
    pub changed: Vec<String>,
}

/// Why nothing was assembled. The spans count the bytes of the text as UTF-8.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Some lines are wrong.
    Source(AssemblyError),
    /// Changed code has hazards.
    Hazards(AssemblyError),
    /// The cubin or the architecture does not allow it.
    Cubin(Fault),
}

type Originals = BTreeMap<usize, Original>;

impl Source {
    /// Makes the cubin that the text describes.
    pub fn assemble(&self, options: &Options) -> Result<Assembled, Error> {
        let at_head = |message: &dyn fmt::Display| {
            let span = self.container_span.as_ref().or(self.origin.as_ref().map(|origin| &origin.1));
            self.all_mistakes(Some(Diagnostic::new(span.unwrap_or(&self.target_span).clone(), message.to_string())))
        };
        let assembled = match &self.container {
            Some(Container::Elf { draft, originals }) => {
                self.apply(draft.clone(), Some(originals), self.origin(), options)
            }
            Some(Container::Text(cubin)) => self.apply_to(cubin, options),
            None if self.is_whole_cubin() => Err(self.all_mistakes(None)),
            None if self.origin.is_some() => Err(at_head(
                &"this text lacks the rest of the cubin that it is from; put it back with `cudump patch`, or delete this line to make a new cubin",
            )),
            None if self.functions.is_empty() => Err(at_head(&"expected a `.kernel` after this")),
            None => empty_cubin(self.target, self.toolkit(), self.is_relocatable)
                .map_err(Error::Cubin)
                .and_then(|draft| self.apply(draft, None, None, options)),
        };
        assembled.map_err(|error| if let Error::Cubin(fault) = error { at_head(&fault) } else { error })
    }

    /// Replaces the functions of a cubin that the text has, and adds those that the cubin lacks.
    pub fn apply_to(&self, bytes: &[u8], options: &Options) -> Result<Assembled, Error> {
        let cubin = Cubin::parse(bytes)?;
        let mut assembled = self.apply(CubinDraft::read(&cubin)?, None, Some(Origin::of(&cubin)), options)?;
        if cubin.is_text() {
            let edited = Cubin::parse(&assembled.cubin[..])?;
            assembled.cubin =
                if edited.image() == cubin.image() { bytes.into() } else { cubin.text_after_edit(&edited)? };
        }
        Ok(assembled)
    }

    /// Without `originals`, the draft has its code. `origin` is of the cubin that the draft's Mercury sections fit.
    fn apply(
        &self,
        mut draft: CubinDraft,
        originals: Option<&Originals>,
        origin: Option<Origin>,
        options: &Options,
    ) -> Result<Assembled, Error> {
        let base = self.with_all_functions(&mut draft)?;
        let base = Cubin::parse(base)?;
        let study = Study::new(&base)?;
        let mut editor = Editor::new(&study, draft);
        let sections = self.sections(&base, originals, &mut editor.mistakes);
        let (mut movements, mut changed) = (BTreeMap::new(), Vec::new());
        for (text, section) in self.functions.iter().zip(sections) {
            let count = editor.mistakes.len();
            let mut code = encode(self, text, section.map(|section| (&study, section)), &mut editor.mistakes);
            let Some(section) = section.filter(|_| editor.mistakes.len() == count && self.mistakes.is_empty()) else {
                continue;
            };
            let studied = || study.function(section).map(|function| function.original()).unwrap_or_default();
            let original = originals.and_then(|originals| originals.get(&section).cloned()).unwrap_or_else(studied);
            if let Some(movement) = editor.function(text, section, &original, &mut code)? {
                movements.insert(section, movement);
                changed.push(Changed { text, section, is_open: code.is_open });
            }
        }
        if !editor.mistakes.is_empty() || !self.mistakes.is_empty() {
            return Err(Error::Source(self.located([&self.mistakes[..], &editor.mistakes].concat())));
        }
        editor.cover_new_calls();
        editor.store_attributes()?;
        let Editor { mut draft, mut warnings, traps, .. } = editor;
        if !movements.is_empty() {
            debug::follow(&Edits { study: &study, movements: &movements }, &mut draft)?;
        }
        let mut cubin = draft.write()?;
        if draft.sections.iter().any(|section| section.is_mercury()) {
            let written = Cubin::parse(&cubin[..])?;
            if origin != Some(Origin::of(&written)) {
                remove_mercury(&mut draft, &written)?;
                cubin = draft.write()?;
            }
        }
        let mut findings = scheduling::settle(self, &mut cubin, &changed)?;
        findings.hazards.extend(traps);
        if !findings.hazards.is_empty() && !options.allow_hazards {
            return Err(Error::Hazards(self.located(findings.hazards)));
        }
        warnings.extend(findings.hazards.into_iter().chain(findings.doubts));
        let changed = changed.iter().map(|function| String::from_utf8_lossy(&function.text.name).into()).collect();
        Ok(Assembled { cubin, warnings: self.located(warnings).diagnostics, changed })
    }

    /// The bytes of the draft, once it has a section for each function.
    fn with_all_functions(&self, draft: &mut CubinDraft) -> Result<Vec<u8>, Error> {
        let bytes = draft.write()?;
        let cubin = Cubin::parse(&bytes[..])?;
        let (wanted, found) = (self.target, cubin.target());
        if (wanted.number, wanted.variant == Variant::Specific) != (found.number, found.variant == Variant::Specific) {
            let message = format!("the cubin is for {found}");
            return Err(self.all_mistakes(Some(Diagnostic::new(self.target_span.clone(), message))));
        }
        let mut known: foldhash::HashSet<_> = cubin.functions().map(|function| function.name).collect();
        let new: Vec<_> = self.functions.iter().filter(|function| known.insert(&function.name)).collect();
        known.extend(
            if self.externs.is_empty() { Vec::new() } else { cubin.symbols()? }.iter().map(|symbol| symbol.name()),
        );
        let externs: Vec<_> = self.externs.iter().map(|name| &name[..]).filter(|name| known.insert(name)).collect();
        if new.is_empty() && externs.is_empty() {
            return Ok(bytes);
        }
        if let Some(function) = new.first().filter(|_| found.number < 30 || !cubin.is_64_bit()) {
            return Err(
                self.all_mistakes(Some(Diagnostic::new(function.span.clone(), "the cubin has no such function")))
            );
        }
        let toolkit = cubin.toolkit().map_or(self.toolkit(), |(major, minor)| 10 * major + minor);
        add_functions(draft, self.target, toolkit, &new, &externs)?;
        Ok(draft.write()?)
    }

    /// That of each function.
    fn sections(
        &self,
        cubin: &Cubin<'_>,
        originals: Option<&Originals>,
        mistakes: &mut Vec<Diagnostic>,
    ) -> Vec<Option<usize>> {
        let mut by_name: HashMap<_, VecDeque<_>> = HashMap::default();
        cubin.functions().for_each(|function| by_name.entry(function.name).or_default().push_back(function.section));
        let mut sections = Vec::new();
        for function in &self.functions {
            let section = by_name.get_mut(&function.name[..]).and_then(VecDeque::pop_front);
            mistakes.extend(
                section.is_none().then(|| Diagnostic::new(function.span.clone(), "this function is defined twice")),
            );
            sections.push(section);
        }
        for (name, left) in by_name
            .iter()
            .filter(|(_, left)| left.iter().any(|left| originals.is_some_and(|all| all.contains_key(left))))
        {
            let message = format!("the text lacks the code of {}, which is section {} of this", quoted(name), left[0]);
            mistakes.push(Diagnostic::new(self.container_span.clone().unwrap_or_default(), message));
        }
        sections
    }

    /// This one, and those that can be found without a cubin.
    fn all_mistakes(&self, mistake: Option<Diagnostic>) -> Error {
        let mut mistakes = Vec::from_iter(self.mistakes.iter().cloned().chain(mistake));
        self.functions.iter().for_each(|function| drop(encode(self, function, None, &mut mistakes)));
        Error::Source(self.located(mistakes))
    }

    fn toolkit(&self) -> u32 {
        self.toolkit.unwrap_or(0).max(oldest_toolkit(self.target))
    }

    fn located(&self, diagnostics: Vec<Diagnostic>) -> AssemblyError {
        AssemblyError::new(diagnostics, &self.text)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Cubin(fault)
    }
}

impl From<AssemblyError> for Error {
    fn from(error: AssemblyError) -> Self {
        Self::Source(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(error) | Self::Hazards(error) => error.fmt(f),
            Self::Cubin(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
