//! What an operation is, and what each bit of one instruction means.

mod answer;
mod facts;
mod word;

pub use answer::{Architecture, Explanation, Field, InstructionFacts, OperandFacts, OperationFacts, Schedule};
use cudump_binary::{Fault, Target};
use cudump_sass::{InstructionSet, Operation};
pub use word::parse_hex;

/// The first to be tried where none is given. After it come the others, newest first.
const USUAL_ARCHITECTURE: u32 = 90;

/// Where the instruction stands.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// A word needs it. Otherwise it is sm_90, or else the newest architecture that has the instruction.
    pub arch: Option<Target>,
    /// Branch targets count from it. The default is the first place for an instruction.
    pub address: Option<u64>,
    /// For a word from sm_30 to sm_62: the control word of its bundle.
    pub control: Option<u64>,
}

/// Explains a mnemonic, an instruction's text, or its word in hex: one number, or two halves with the low one first.
///
/// ```
/// use cudump_core::explain;
///
/// let answer = explain("LOP3.LUT R0, R13, 0x3, RZ, 0xc0, !PT", &explain::Options::default())?;
/// assert_eq!(answer.operation.pipe.as_deref(), Some("alu"));
/// assert_eq!(answer.instruction.unwrap().word[0], "0x000000030d007812");
/// # Ok::<(), cudump_core::Fault>(())
/// ```
pub fn explain(subject: &str, options: &Options) -> Result<Explanation, Fault> {
    let (subject, sets) = (subject.trim(), candidates(options.arch)?);
    let named = operation_named(subject, &sets);
    // `FADD` and `F2F` are hex numbers too.
    if Operation::from_mnemonic(&subject.to_uppercase()).is_none() && word::is_meant(subject) {
        options.arch.ok_or_else(|| Fault::invalid_option("a word needs its architecture, as in --arch sm_90"))?;
        let instruction = word::decode(subject, sets[0], address_in(sets[0], options), options.control)?;
        return Ok(facts::of_instruction(instruction, sets[0].word_size() == 16 || options.control.is_some()));
    }
    if options.control.is_some() {
        return Err(Fault::invalid_option("--control goes with a word; text can start with a control code"));
    }
    let encode = |set: &'static InstructionSet| set.encode(subject, address_in(set, options));
    if let Some((set, operation)) = named {
        let whole = encode(set).map(|instruction| facts::of_instruction(instruction, true));
        return Ok(whole.unwrap_or_else(|_| facts::of_operation(set, operation)));
    }
    // Where no architecture takes the text, the one that reads furthest says what is wrong.
    let mut furthest = (0, String::new());
    for set in sets {
        match encode(set) {
            Ok(instruction) => return Ok(facts::of_instruction(instruction, true)),
            Err(mistake) if mistake.column > furthest.0 => furthest = (mistake.column, mistake.message),
            Err(_) => {}
        }
    }
    let (column, message) = furthest;
    Err(Fault::invalid_option(format_args!("column {column}: {message}")))
}

/// There is at least one.
fn candidates(target: Option<Target>) -> Result<Vec<&'static InstructionSet>, Fault> {
    let Some(target) = target else {
        let mut all: Vec<_> = InstructionSet::all().collect();
        all.sort_by_key(|set| (set.sm() != USUAL_ARCHITECTURE, std::cmp::Reverse(set.sm())));
        return Ok(all);
    };
    Ok(vec![InstructionSet::for_sm(target.number).ok_or_else(|| Fault::cannot_disassemble(target))?])
}

/// For a mnemonic alone or with modifiers, such as `LDG.E.128`.
fn operation_named(subject: &str, sets: &[&'static InstructionSet]) -> Option<(&'static InstructionSet, Operation)> {
    let mut names = subject.split('.');
    let operation = Operation::from_mnemonic(&names.next()?.to_uppercase())?;
    let has_modifiers = |set: &InstructionSet| {
        let known = set.modifiers(operation);
        names.clone().all(|name| known.iter().any(|known| known.eq_ignore_ascii_case(name)))
    };
    sets.iter().find(|set| set.has(operation) && has_modifiers(set)).map(|&set| (set, operation))
}

/// Words of 8 bytes may follow a control word.
fn address_in(set: &InstructionSet, options: &Options) -> u64 {
    options.address.unwrap_or(if set.word_size() == 16 { 0 } else { 8 })
}
