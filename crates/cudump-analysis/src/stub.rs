//! Kernels that do no work: what is left where `#if __CUDA_ARCH__` took the body away.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use cudump_binary::{AttributeId, Cubin, SectionKind, SymbolKind, words};
use cudump_sass::{Class, Flow, InstructionSet, Operation};

/// Enough to print a message from one thread.
const MAX_CODE_SIZE: usize = 2048;
const MAX_PTX_SIZE: usize = 4096;
const REPORTERS: [&str; 2] = ["vprintf", "__assertfail"];

/// What it takes in PTX to choose a thread and pass arguments.
const IDLE_PTX: [&str; 20] = [
    "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "and", "or", "xor", "not", "shl", "shr", "setp", "selp", "bra",
    "ret", "exit", "ld.param", "st.param",
];

/// All that a stub does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stub {
    Returns,
    /// It calls `printf` or fails an `assert`.
    Reports,
    Traps,
}

impl Stub {
    /// `body` reaches from brace to brace. `helpers` are the device functions that are stubs themselves.
    pub fn of_ptx(body: &[u8], helpers: &HashMap<&[u8], Self>) -> Option<Self> {
        let text = std::str::from_utf8(Some(body).filter(|body| body.len() <= MAX_PTX_SIZE)?).ok()?;
        let lines = text.lines().map(|line| line.split("//").next().unwrap_or(line));
        // This directive ends with its line, and not with a semicolon.
        let code: Vec<_> = lines
            .filter(|line| !line.trim_start().starts_with(".loc\t") && !line.trim_start().starts_with(".loc "))
            .collect();
        let code = code.join("\n");
        let (mut stub, mut labels) = (Self::Returns, HashSet::new());
        for statement in code.split(';') {
            let all =
                statement.split(|c: char| c.is_whitespace() || "{}(),".contains(c)).filter(|word| !word.is_empty());
            labels.extend(all.clone().filter_map(|word| word.strip_suffix(':')));
            let mut words = all.filter(|word| !word.ends_with(':') && !word.starts_with('@'));
            let Some(operation) = words.next().filter(|word| !word.starts_with('.')) else { continue };
            let is =
                |name: &str| operation.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            if is("trap") || is("brkpt") {
                stub = Self::Traps;
            } else if is("call") {
                let reports = |word| REPORTERS.contains(&word).then_some(Self::Reports);
                stub = stub.max(words.find_map(|word| reports(word).or(helpers.get(word.as_bytes()).copied()))?);
            } else if !(IDLE_PTX.into_iter().any(is) || is("st.local")) || words.any(|word| labels.contains(word)) {
                return None;
            }
        }
        Some(stub)
    }
}

/// Tests the functions of one cubin.
pub struct Stubs<'a> {
    cubin: &'a Cubin<'a>,
    set: Option<&'static InstructionSet>,
    /// The sections of code that call `printf` or `assert`, and nothing else.
    reporters: OnceLock<HashSet<usize>>,
}

impl<'a> Stubs<'a> {
    pub fn new(cubin: &'a Cubin<'a>) -> Self {
        Self { cubin, set: InstructionSet::for_sm(cubin.header_target().number), reporters: OnceLock::new() }
    }

    /// `None` if the function in this section touches memory, loops, calls code of the program's, or cannot be decoded.
    pub fn of(&self, section: usize) -> Option<Stub> {
        let code = self.cubin.section_data(section).ok()?;
        let set = self.set.filter(|_| (1..=MAX_CODE_SIZE).contains(&code.len()))?;
        let mut stub = Stub::Returns;
        for slot in set.slots(code, 0).filter(|slot| !slot.is_control) {
            let instruction = set.decode(slot.word, slot.address).ok()?;
            match (instruction.flow(), instruction.operation()) {
                (_, Operation::BPT | Operation::TRAP) => stub = Stub::Traps,
                (_, Operation::NOP) => {}
                (_, Operation::NANOSLEEP | Operation::PREEXIT | Operation::ACQBULK) => return None,
                // What it calls in its own section is tested with it.
                (Flow::Call, operation)
                    if instruction.target().is_some()
                        && (operation == Operation::CAL
                            || instruction.modifiers().any(|modifier| modifier == "REL")) => {}
                (Flow::Call, _) if self.only_reports(section) => stub = stub.max(Stub::Reports),
                (Flow::Call, _) => return None,
                // Code ends in a branch to itself, which is never reached.
                (Flow::Branch, _) if instruction.target()? + 8 < slot.address as i64 => return None,
                _ if !is_idle(instruction.class()) => return None,
                _ => {}
            }
        }
        Some(stub)
    }

    fn only_reports(&self, section: usize) -> bool {
        self.reporters.get_or_init(|| reporters(self.cubin).unwrap_or_default()).contains(&section)
    }
}

fn is_idle(class: Class) -> bool {
    use Class::*;
    // Constants are also moved by `HFMA2`, and the arguments of `printf` lie on the stack.
    matches!(
        class,
        Integer | Fp16 | Move | Predicate | ConstantMemory | LocalMemory | Control | System | Warp | Barrier
    )
}

fn reporters(cubin: &Cubin<'_>) -> Option<HashSet<usize>> {
    let symbols = cubin.symbols().ok()?;
    let symbol = |index: u32| symbols.get(index as usize);
    let is_reporter =
        |index| symbol(index).is_some_and(|symbol| REPORTERS.iter().any(|name| symbol.is_named(name.as_bytes())));
    let is_other_function =
        |index| !is_reporter(index) && symbol(index).is_some_and(|symbol| symbol.kind == SymbolKind::FUNCTION);
    let (mut reporting, mut calling) = (HashSet::new(), HashSet::new());
    let mut bytes_left = cubin.image().len() as u64;
    for (index, section) in cubin.sections().iter().enumerate() {
        let owner = section.info as usize;
        let is_of_code = cubin.sections().get(owner).is_some_and(|owner| owner.is_code());
        if [SectionKind::INFO, SectionKind::CALL_GRAPH, SectionKind::REL, SectionKind::RELA].contains(&section.kind) {
            bytes_left = bytes_left.checked_sub(section.size)?;
        }
        match section.kind {
            SectionKind::INFO if is_of_code => {
                let externs = cubin
                    .attributes(index)
                    .map_while(Result::ok)
                    .filter(|attribute| attribute.id == AttributeId::EXTERNS);
                for index in externs.flat_map(|attribute| attribute.words()) {
                    if is_reporter(index) { &mut reporting } else { &mut calling }.insert(owner);
                }
            }
            SectionKind::CALL_GRAPH => {
                let words: Vec<_> = words(cubin.section_data(index).ok()?).collect();
                let section = |index| symbol(index)?.section();
                let leaves =
                    |&&[caller, callee]: &&[u32; 2]| is_other_function(callee) && section(caller) != section(callee);
                calling.extend(words.as_chunks().0.iter().filter(leaves).filter_map(|&[caller, _]| section(caller)));
            }
            SectionKind::REL | SectionKind::RELA if is_of_code => {
                // A return address names the function that it is in.
                let is_elsewhere = |index| symbol(index).is_some_and(|symbol| symbol.section() != Some(owner));
                let relocations = cubin.relocations(index).ok()?;
                if relocations
                    .iter()
                    .any(|relocation| is_other_function(relocation.symbol) && is_elsewhere(relocation.symbol))
                {
                    calling.insert(owner);
                }
            }
            _ => {}
        }
    }
    Some(&reporting - &calling)
}
