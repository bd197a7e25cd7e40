//! The files of one encoding family, and the instruction set that they give each architecture.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use crate::resolve::Resolver;
use crate::syntax::{self, Block};
use crate::{Bits, Domain, Error, Form, Kind, Location, RegisterClass};

/// The number in `sm_90`.
pub type Architecture = u32;

#[derive(Debug, Default)]
pub struct Description {
    /// In the order that ranges such as `sm80..sm90` follow.
    pub architectures: Vec<Architecture>,
    /// The bits that every form fixes, and by which the decoder looks forms up.
    pub opcode: Bits,
    /// A predicate's number, then its negation.
    pub guard: Bits,
    pub schedule: BTreeMap<String, Bits>,
    pub forms: Vec<FormSource>,
    registers: Vec<(RegisterClass, Vec<Architecture>)>,
    pub(crate) definitions: HashMap<String, Block>,
}

/// A form as it is written, for any number of architectures.
#[derive(Debug)]
pub struct FormSource {
    pub location: Location,
    pub last_line: usize,
    pub architectures: Vec<Architecture>,
    pub opcode: u64,
    pub(crate) template: String,
    pub(crate) clauses: Vec<(String, Vec<String>)>,
}

/// The forms of one architecture by opcode, aliases before the forms that they narrow.
#[derive(Debug, Default)]
pub struct InstructionSet(pub BTreeMap<u64, Vec<(Form, Domain, Location)>>);

const CLAUSES: [&str; 6] = ["on", "opcode", "match", "except", "guard", "barriers"];

impl Description {
    /// The text of every `.isa` file of a folder, by name.
    pub fn read_files(folder: &Path) -> Result<BTreeMap<String, String>, Error> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "isa") {
                files.insert(entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path())?);
            }
        }
        Ok(files)
    }

    pub fn parse(files: &BTreeMap<String, String>) -> Result<Self, Error> {
        let mut blocks = Vec::new();
        for (name, text) in files {
            blocks.extend(syntax::blocks(name, text)?);
        }
        blocks.sort_by_key(|block| (block.keyword != "architectures", block.keyword != "register"));
        let mut description = Self::default();
        for block in blocks {
            let words = block.words()?;
            description.add(&block, &words).map_err(|message| block.location.error(message))?;
        }
        let required = [("opcode", &description.opcode), ("guard", &description.guard)];
        match required.iter().find(|(_, bits)| bits.0.is_empty()) {
            Some((keyword, _)) => Err(Error::Missing(keyword)),
            None => Ok(description),
        }
    }

    fn add(&mut self, block: &Block, words: &[String]) -> Result<(), String> {
        match (block.keyword.as_str(), words) {
            ("architectures", _) => self.architectures = words.iter().map(|w| architecture(w)).collect::<Result<_, _>>()?,
            ("opcode", [bits]) => self.opcode = bits.parse()?,
            ("guard", [bits]) => self.guard = bits.parse()?,
            ("schedule", [name, bits]) => drop(self.schedule.insert(name.clone(), bits.parse()?)),
            ("register", [name, width, rest @ ..]) => {
                let (constant, on) = rest.split_at(rest.iter().position(|word| word == "on").unwrap_or(rest.len()));
                let width = width.parse().ok().filter(|width| (1..=8).contains(width));
                let width = width.ok_or("a register's number has 1 to 8 bits")?;
                let on = if on.is_empty() { self.architectures.clone() } else { self.ranges(&on[1..])? };
                self.registers.push((RegisterClass { name: name.clone(), width, constant: constant.first().cloned() }, on));
            }
            ("table" | "part", [name, ..]) => {
                let name = name.split(':').next().unwrap_or(name);
                if Kind::built_in().any(|kind| kind.name() == name) || self.registers.iter().any(|(c, _)| c.name == name) {
                    return Err(format!("`{name}` is the name of a kind of number or register"));
                }
                if let Some(earlier) = self.definitions.insert(name.into(), block.clone()) {
                    return Err(format!("`{name}` is already defined at {}", earlier.location));
                }
            }
            ("form", _) => self.forms.push(self.form_source(block)?),
            (keyword, _) => return Err(format!("`{keyword}` is no keyword, or has the wrong number of words")),
        }
        Ok(())
    }

    fn form_source(&self, block: &Block) -> Result<FormSource, String> {
        let mut clauses: Vec<(String, Vec<String>)> = Vec::new();
        for word in block.body.iter().flat_map(|(_, words)| words) {
            match clauses.last_mut() {
                _ if CLAUSES.contains(&word.as_str()) => clauses.push((word.clone(), Vec::new())),
                Some((_, arguments)) => arguments.push(word.clone()),
                None => return Err(format!("`{word}` is none of {}", CLAUSES.join(", "))),
            }
        }
        let clause = |name: &str| {
            let found = clauses.iter().find(|(keyword, arguments)| keyword == name && !arguments.is_empty());
            found.map(|(_, arguments)| arguments).ok_or(format!("the form has no `{name}`"))
        };
        Ok(FormSource {
            location: block.location.clone(),
            last_line: block.body.last().map_or(block.location.line, |(location, _)| location.line),
            architectures: self.ranges(clause("on")?)?,
            opcode: syntax::integer(&clause("opcode")?[0])?,
            template: block.header.clone(),
            clauses,
        })
    }

    /// The architectures that words such as `sm75..sm89` stand for.
    pub fn ranges(&self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Architecture>, String> {
        let position = |name: &str| {
            let number = architecture(name)?;
            let found = self.architectures.iter().position(|&known| known == number);
            found.ok_or(format!("`{name}` is not among the family's architectures"))
        };
        let mut all = Vec::new();
        for word in words {
            let word = word.as_ref();
            let (first, last) = word.split_once("..").unwrap_or((word, word));
            let range = self.architectures.get(position(first)?..=position(last)?).filter(|range| !range.is_empty());
            all.extend(range.ok_or(format!("`{word}` runs backwards"))?);
        }
        Ok(all)
    }

    /// Writes architectures as an `on` clause does.
    pub fn spell_ranges(&self, architectures: &[Architecture]) -> String {
        let runs = self.architectures.split(|known| !architectures.contains(known));
        let spell = |run: &[Architecture]| match run {
            [] => None,
            [one] => Some(format!("sm{one}")),
            [first, .., last] => Some(format!("sm{first}..sm{last}")),
        };
        runs.filter_map(spell).collect::<Vec<_>>().join(" ")
    }

    pub fn register_classes(&self, architecture: Architecture) -> Vec<RegisterClass> {
        self.registers.iter().filter(|(_, on)| on.contains(&architecture)).map(|(class, _)| class.clone()).collect()
    }

    /// The form as it would be on `architecture`, whether or not it is said to exist there.
    pub fn resolve(&self, source: &FormSource, architecture: Architecture) -> Result<Form, Error> {
        Resolver::new(self, architecture).form(source)
    }

    /// The names of tables and parts, each with its definition on one line.
    pub fn definitions(&self) -> Result<BTreeMap<String, Vec<String>>, Error> {
        self.definitions.iter().map(|(name, block)| Ok((name.clone(), block.words()?))).collect()
    }

    /// Resolves the architecture's forms, and checks that no word has two of them, unless one is an alias.
    pub fn instruction_set(&self, architecture: Architecture) -> Result<InstructionSet, Error> {
        let mut set = InstructionSet::default();
        for source in self.forms.iter().filter(|source| source.architectures.contains(&architecture)) {
            let form = self.resolve(source, architecture)?;
            let domain = form.domain();
            let siblings = set.0.entry(source.opcode).or_default();
            let mut place = siblings.len();
            for (index, (_, other, location)) in siblings.iter().enumerate() {
                let Some(word) = domain.shared_word(other, 0) else { continue };
                match (domain.is_within(other), other.is_within(&domain)) {
                    (true, false) => place = place.min(index),
                    (false, true) => {}
                    _ => {
                        let overlap = format!("on sm{architecture}, this form and the one at {location} both match");
                        return Err(source.location.error(format!("{overlap} {word:#034x}, and neither is narrower")));
                    }
                }
            }
            siblings.insert(place, (form, domain, source.location.clone()));
        }
        Ok(set)
    }
}

impl FormSource {
    pub fn mnemonic(&self) -> &str {
        self.template.split(['.', '{', ' ']).next().unwrap_or_default()
    }
}

impl InstructionSet {
    pub fn find(&self, opcode: u64, word: u128) -> Option<&(Form, Domain, Location)> {
        self.0.get(&opcode)?.iter().find(|(_, domain, _)| domain.contains(word))
    }
}

fn architecture(name: &str) -> Result<Architecture, String> {
    name.strip_prefix("sm").and_then(|number| number.parse().ok()).ok_or(format!("`{name}` is not like `sm90`"))
}
