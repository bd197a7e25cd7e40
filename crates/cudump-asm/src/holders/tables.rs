//! The addresses that indirect branches and calls load from the function's own constants.

use std::collections::BTreeSet;

use cudump_analysis::{Catalog, Code, ConstantOperand, JumpKind};
use cudump_binary::words;
use cudump_sass::{Flow, Instruction, Operation, RegisterFile, TokenKind, Value};

use super::found::{Held, Holders, JumpTable};
use crate::places::Places;
use crate::references::jumps_absolutely;

/// How far before a call the load of its target, and its `PRET`, are looked for.
const REACH: usize = 256;
/// So many tables are searched for in all the constants, where their loads are out of reach.
const MOST_SEARCHES: usize = 1024;

struct Constants<'a> {
    code: &'a Code<'a>,
    bank: Option<u32>,
    words: Vec<u64>,
    is_claimed: Vec<bool>,
    searches: usize,
}

pub fn find(catalog: &Catalog<'_>, section: usize, code: &Code<'_>, places: &Places, holders: &mut Holders) {
    let is_indirect = |instruction: &Instruction| {
        matches!(instruction.flow(), Flow::Branch | Flow::Call)
            && (instruction.target().is_none() || target_register(instruction).is_some())
    };
    let jumps =
        code.jumps.iter().enumerate().filter_map(|(index, jump)| Some((index, jump, code.instruction(jump.position)?)));
    // Relocations give the addresses that absolute jumps take.
    let is_absolute =
        |jump: &Instruction| jumps_absolutely(jump) || matches!(jump.operation(), Operation::JMX | Operation::JMXU);
    let jumps: Vec<_> = jumps.filter(|(.., jump)| is_indirect(jump) && !is_absolute(jump)).collect();
    if jumps.is_empty() {
        return;
    }
    let facts = &catalog.sections[section];
    let data = facts.own_constants.and_then(|own| catalog.cubin.section_data(own).ok()).unwrap_or_default();
    let words: Vec<u64> = words(data).map(u64::from).collect();
    let bank = facts.own_constants.and_then(|own| catalog.constant_bank(own));
    let mut constants = Constants { code, bank, is_claimed: vec![false; words.len()], words, searches: 0 };
    let first_word = |index| code.jump_table(index, catalog, section).map(|table| table.offset as usize / 4);
    let mut ends = None;
    let mut has_pointers = false;

    for (index, jump, instruction) in &jumps {
        let (position, address) = (jump.position, instruction.address());
        if matches!(instruction.operation(), Operation::BRX | Operation::BRXU) && counts_from_start(instruction) {
            holders.operands.insert(position, Held::BranchBase);
        } else if !matches!(holders.operands.get(&position), Some(Held::Start)) {
            holders.pin(None, &format!("it is not known what the jump at {address:#x} counts from"));
            continue;
        }
        let declared = facts.indirect_jumps.get(&address).filter(|targets| !targets.is_empty());
        let first = match declared {
            _ if jump.kind == JumpKind::Call => None,
            Some(targets) => constants.place_of(targets, first_word(*index)).map(|first| (first, targets.len())),
            None => first_word(*index).map(|first| {
                let ends =
                    ends.get_or_insert_with(|| constants.ends(jumps.iter().filter_map(|jump| first_word(jump.0))));
                let end = ends.range(first + 1..).next().map_or(usize::MAX, |end| end - first);
                let entries = constants.words.iter().skip(first).take(end);
                (first, entries.take_while(|&&word| word != 0 && places.label_at(word).is_some()).count())
            }),
        };
        match (first.filter(|&(_, count)| count > 0), declared) {
            (Some((first, count)), _) => holders.tables.extend(constants.claim(Some(position), first, count)),
            (None, Some(targets)) => {
                let reason = format!("the branch at {address:#x} leads here, and its table was not found");
                targets.iter().for_each(|&target| holders.pin(places.label_at(target).map(|_| target), &reason));
            }
            (None, None) if jump.kind != JumpKind::Call && !constants.follows_pret(position) => {
                holders.pin(None, &format!("it is not known where the branch at {address:#x} leads"));
            }
            (None, None) if constants.loads_target(position, instruction) => has_pointers = true,
            (None, None) => {
                let reason = format!("the call at {address:#x} may lead here, and its pointer was not found");
                subroutines(catalog, code).for_each(|start| holders.pin(Some(start), &reason));
            }
        }
    }
    if has_pointers {
        let starts: BTreeSet<_> = subroutines(catalog, code).collect();
        for word in 0..constants.words.len() {
            if starts.contains(&constants.words[word]) {
                holders.tables.extend(constants.claim(None, word, 1));
            }
        }
    }
}

fn subroutines(catalog: &Catalog<'_>, code: &Code<'_>) -> impl Iterator<Item = u64> {
    code.functions.iter().filter_map(|function| Some(catalog.symbols[function.1?].value)).filter(|&start| start != 0)
}

fn target_register(jump: &Instruction) -> Option<cudump_sass::Register> {
    let mut read = jump.reads().map(|access| access.first);
    read.find(|register| matches!(register.file, RegisterFile::General | RegisterFile::Uniform))
        .filter(|_| matches!(jump.operation(), Operation::BRX | Operation::BRXU | Operation::CALL))
}

/// `BRX` adds its register and an offset to the next address.
fn counts_from_start(branch: &Instruction) -> bool {
    let next = i128::from(branch.address()) + branch.size() as i128;
    branch.tokens().any(|token| token.kind() == TokenKind::Immediate && token.value() == Some(Value::Integer(-next)))
}

impl Constants<'_> {
    /// Where the constants have these targets.
    fn place_of(&mut self, targets: &[u64], loaded: Option<usize>) -> Option<usize> {
        let is_there = |&first: &usize| self.words.get(first..).is_some_and(|words| words.starts_with(targets));
        loaded.filter(is_there).or_else(|| {
            self.searches += 1;
            let is_sure = targets.len() > 1 && self.searches <= MOST_SEARCHES;
            let places: Vec<_> = (0..if is_sure { self.words.len() } else { 0 }).filter(is_there).collect();
            places.iter().find(|&&first| !self.is_claimed[first]).or(places.first()).copied()
        })
    }

    /// No table reaches past the start of another, or past a constant that an instruction reads.
    fn ends(&self, tables: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let operands = self.code.decoded(0..self.code.slots.len()).flat_map(|(_, instruction)| instruction.operands());
        let constants = operands.filter_map(|operand| ConstantOperand::of(&operand));
        let read = constants.filter(|constant| Some(constant.bank) == self.bank);
        read.map(|constant| constant.offset as usize / 4).chain(tables).collect()
    }

    /// `None` if another branch has the same table.
    fn claim(&mut self, branch: Option<usize>, first: usize, count: usize) -> Option<JumpTable> {
        let claimed = &mut self.is_claimed[first..first + count];
        claimed.contains(&false).then(|| {
            claimed.fill(true);
            JumpTable { branch, offset: 4 * first as u64, entries: self.words[first..first + count].to_vec() }
        })
    }

    fn before(&self, position: usize) -> impl Iterator<Item = Instruction> {
        self.code.decoded(position.saturating_sub(REACH)..position).rev().map(|(_, instruction)| instruction)
    }

    /// Before Volta, a call through a pointer is a `PRET` and a branch.
    fn follows_pret(&self, position: usize) -> bool {
        let mut earlier = self.before(position).skip_while(|instruction| instruction.flow() == Flow::Next);
        earlier.next().is_some_and(|instruction| instruction.operation() == Operation::PRET)
    }

    fn loads_target(&self, position: usize, call: &Instruction) -> bool {
        let register = target_register(call);
        let writes_it = |earlier: &Instruction| earlier.writes().any(|access| Some(access.first) == register);
        self.before(position).find(writes_it).is_some_and(|load| {
            load.guard().is_none()
                && load
                    .operands()
                    .filter_map(|operand| ConstantOperand::of(&operand))
                    .any(|constant| Some(constant.bank) == self.bank)
        })
    }
}
