//! The names that a function gives to registers, parameters and shared variables.

use std::ops::Range;

use cudump_analysis::{RegisterSet, driver_constants, shared_base};
use cudump_sass::{Access, Diagnostic, Instruction, InstructionSet, RegisterFile};
use foldhash::HashMap;

use crate::source::{FunctionText, Meaning, Name};

/// The parts of a pair, and of a quad.
const PARTS: [(&str, u8, u8); 6] = [("lo", 2, 0), ("hi", 2, 1), ("x", 4, 0), ("y", 4, 1), ("z", 4, 2), ("w", 4, 3)];

/// What each name is replaced with.
pub struct Names {
    spellings: HashMap<String, String>,
    /// Most words of an instruction start with a letter that no name does.
    is_initial: [bool; 256],
    /// The registers that had no number: each name with its file and numbers.
    chosen: Vec<(String, RegisterFile, Range<u8>)>,
}

impl Names {
    /// Until [`allocate`](Self::allocate), the registers without a number are one that changes no count.
    pub fn new(
        text: &str,
        function: &FunctionText,
        architecture: u32,
        parameter_base: u32,
        mistakes: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut names = Self { spellings: HashMap::default(), is_initial: [false; 256], chosen: Vec::new() };
        for Name { span, meaning } in &function.names {
            let name = &text[span.clone()];
            if names.spellings.contains_key(name) || name.contains('.') || is_register(name) {
                let why = if names.spellings.contains_key(name) { "is declared twice" } else { "cannot be a name" };
                mistakes.push(Diagnostic::new(span.clone(), format!("`{name}` {why}")));
                continue;
            }
            match *meaning {
                Meaning::Parameter(offset) => names.define(name, format!("{:#x}", parameter_base + offset)),
                Meaning::SharedVariable(offset) => {
                    names.define(name, format!("{:#x}", shared_base(architecture) + offset))
                }
                Meaning::Registers {
                    file: file @ (RegisterFile::Predicate | RegisterFile::UniformPredicate),
                    number: None,
                    ..
                } => {
                    names.define(name, format!("{}T", file.prefix()));
                }
                Meaning::Registers { file, count, number } => {
                    names.define_registers(name, file, count, number.unwrap_or(0))
                }
            }
        }
        for (offset, description) in driver_constants(architecture) {
            let name = match description {
                "global memory descriptor" => "descriptor",
                "stack start" => "stack",
                other => other,
            };
            if !name.contains(' ') && !names.spellings.contains_key(name) {
                names.define(name, format!("{offset:#x}"));
            }
        }
        names
    }

    /// Gives the registers without a number those after the last that the code uses otherwise. Where `other_code` runs
    /// with the same registers, it says which, and none is known to be free.
    pub fn allocate(
        &mut self,
        text: &str,
        function: &FunctionText,
        set: &InstructionSet,
        mut used: RegisterSet,
        other_code: Option<&str>,
        mistakes: &mut Vec<Diagnostic>,
    ) {
        let declared = function.names.iter().filter_map(|name| match name.meaning {
            Meaning::Registers { file, count, number } => Some((name.span.clone(), file, count, number)),
            _ => None,
        });
        let mut declared: Vec<_> = declared.collect();
        declared.sort_by_key(|&(_, _, count, number)| (number.is_none(), std::cmp::Reverse(count)));
        for (span, file, count, number) in declared {
            let (count_wide, next) = (usize::from(count), used.numbers(file).max().map_or(0, |last| last + 1));
            let free = match file {
                // R1 is the stack pointer.
                RegisterFile::General => Some(next.max(2).next_multiple_of(count_wide))
                    .filter(|first| first + count_wide <= most_registers(set)),
                RegisterFile::Uniform => {
                    Some(next.max(4).next_multiple_of(count_wide)).filter(|first| first + count_wide <= 63)
                }
                _ => (0..7).find(|&number| used.numbers(file).all(|taken| taken != number)),
            };
            if let Some(other) = other_code.filter(|_| number.is_none()) {
                let message =
                    format!("{other} may use any register, so choose one for this, as in `= {}4`", file.prefix());
                mistakes.push(Diagnostic::new(span, message));
                continue;
            }
            match number.map(usize::from).or(free) {
                Some(first) => {
                    let numbers = first as u8..first as u8 + count;
                    self.chosen.extend(number.is_none().then(|| (text[span.clone()].into(), file, numbers)));
                    (first..first + count_wide).for_each(|number| used.insert(file, number));
                    self.define_registers(&text[span], file, count, first as u8);
                }
                None => mistakes.push(Diagnostic::new(
                    span,
                    format!("no register is left for this; choose one with `= {}4`", file.prefix()),
                )),
            }
        }
    }

    /// An access that reaches beyond its name would overwrite whatever got the next number.
    pub fn overrun(&self, instruction: &Instruction) -> Option<String> {
        self.chosen.iter().find_map(|(name, file, numbers)| {
            let mut accesses = instruction.reads().chain(instruction.writes());
            let access = accesses.find(|Access { first, count, .. }| {
                first.file == *file && numbers.contains(&first.number) && *count > numbers.end - first.number
            })?;
            Some(format!("this uses {} registers from {}, which is more than `{name}` has", access.count, access.first))
        })
    }

    /// The name that a text starts with, as its length and its replacement. The text starts with a word.
    #[inline]
    pub fn find(&self, text: &str) -> Option<(usize, &str)> {
        if !self.is_initial[usize::from(*text.as_bytes().first()?)] {
            return None;
        }
        let word = |start: usize| start + text[start..].bytes().take_while(|&byte| is_word_byte(byte)).count();
        let first = word(0);
        let with_part = text[first..].starts_with('.').then(|| word(first + 1));
        // `c[` and `desc[` are no names.
        let lengths = with_part.into_iter().chain([first]).filter(|&length| !text[length..].starts_with('['));
        lengths.into_iter().find_map(|length| Some((length, self.spellings.get(&text[..length])?.as_str())))
    }

    fn define(&mut self, name: &str, spelling: String) {
        self.is_initial[usize::from(name.as_bytes()[0])] = true;
        self.spellings.insert(name.into(), spelling);
    }

    fn define_registers(&mut self, name: &str, file: RegisterFile, count: u8, first: u8) {
        self.define(name, format!("{}{first}", file.prefix()));
        for (part, _, index) in PARTS.into_iter().filter(|part| part.1 == count) {
            self.define(&format!("{name}.{part}"), format!("{}{}", file.prefix(), first + index));
        }
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// How many a thread can use.
pub fn most_registers(set: &InstructionSet) -> usize {
    match set.sm() {
        32.. => 255,
        20.. => 63,
        _ => 128,
    }
}

fn is_register(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let number = name.strip_prefix('U').unwrap_or(&name).strip_prefix(['R', 'P']);
    number.is_some_and(|number| matches!(number, "Z" | "T") || number.parse::<u8>().is_ok())
}
