//! The text of the instructions that refer to labels or symbols, or that carry a note.

use cudump_analysis::{Effects, Evidence, Jump, JumpKind, RegisterSet};
use cudump_binary::{RelocatedValue, Relocation, RelocationEffect};
use cudump_core::renaming::{Renaming, is_integer_or_target};
use cudump_sass::{Instruction, Operation, TEXT_CAPACITY, TokenKind};

use super::document::Document;
use super::expression::{self, shown_bit};
use super::labels::Label;
use super::routine::{Part, Routine, Special, Spelled};
use crate::listing::margin::overhang;
use crate::text::{Text, hex_digits};

const IMAD_ALIASES: [&str; 3] = [".MOV", ".IADD", ".SHL"];

pub fn specials(document: &Document<'_>, routine: &Routine<'_>, as_json: bool) -> Vec<Special> {
    let (code, facts) = (&routine.code, &document.catalog.sections[routine.section]);
    let tables = routine.jump_tables(document.catalog);
    let spills = if document.marks_spills() { &facts.spills[..] } else { &[] };
    let relocated = facts.relocations.iter().map(|relocation| relocation.offset & !7);
    let mut positions: Vec<usize> =
        relocated.chain(spills.iter().copied()).filter_map(|address| code.at(address)).collect();
    positions.extend(code.references.iter().map(|reference| reference.0));
    positions.extend(code.jumps.iter().filter(|jump| jump.evidence != Evidence::Instruction).map(|jump| jump.position));
    // Where NVIDIA's tool has followed the stack, a pair whose order matters says which comes first.
    let numbers_slots = document.flow.follows_stack && !as_json;
    let is_ordered = |position: usize| {
        let effects =
            |position| code.instruction(position).map(|instruction| Effects::of(&instruction)).unwrap_or_default();
        numbers_slots && routine.part(position) != Part::Alone && {
            let (first, second) = (effects(routine.leader(position)), effects(routine.trailer(position)));
            first.reads & second.writes != RegisterSet::default()
        }
    };
    positions.extend((0..if numbers_slots { code.slots.len() } else { 0 }).filter(|&position| is_ordered(position)));
    positions.sort_unstable();
    positions.dedup();

    let mut speller = routine.speller(0);
    let special = |position: usize| {
        let address = code.slots.at(position).address;
        let instruction = code.instruction(position)?;
        let (mut notes, mut relocated) = (Vec::new(), None);
        for relocation in facts.relocations_in(address..code.end_of(position)) {
            match relocation.kind.effect() {
                Some(effect) if effect.value == RelocatedValue::YieldOpcode => {
                    let mnemonic = instruction.mnemonic();
                    notes.push(format!("RELOCATOR OPCODE,{mnemonic},{}", relocation.addend.unwrap_or(0)).into_bytes());
                }
                Some(effect) if relocated.is_none() => {
                    relocated = relocate(document, instruction, relocation, effect, as_json);
                }
                _ => {}
            }
        }
        let is_table = tables.binary_search_by_key(&position, |table| table.position).is_ok();
        let target = code.reference_at(position).filter(|_| relocated.is_none() && !is_table);
        let named = target.and_then(|target| Some((target, name_target(document, routine, target, as_json)?)));
        let quick = named
            .as_ref()
            .filter(|_| !as_json)
            .and_then(|(target, (_, name))| text_ending_in(&speller.spell(position), *target, name));
        let renaming = match named {
            _ if quick.is_some() => None,
            Some((_, (kind, name))) => Renaming::of_last_number(instruction, kind, name),
            None if is_table => relocated.or_else(|| name_table_base(document, routine, instruction, as_json)),
            None => relocated,
        };
        let (mut text, overhang) = quick.unwrap_or_else(|| {
            let (text, guard_length) = renaming.as_ref().map_or_else(|| plain_text(&instruction), Renaming::text);
            let overhang = overhang(&text, guard_length);
            (text, overhang)
        });
        if is_ordered(position) {
            text.pop();
            text.extend_from_slice(if routine.part(position) == Part::First { b"  SLOT 0;" } else { b"  SLOT 1;" });
        }
        notes.extend(
            code.jump_at(position)
                .filter(|_| document.flow.names_targets)
                .and_then(|jump| note_of(document, routine, jump)),
        );
        notes.extend(spills.binary_search(&address).ok().map(|_| b"SpillRefill".to_vec()));
        let notes: Vec<_> = notes.iter().map(|note| [b"\"", &note[..], b"\""].concat()).collect();
        let renaming = renaming.filter(|_| as_json).map(Box::new);
        Some(Special { position, text, overhang, renaming, note: notes.join(&b',') })
    };
    let mut specials = Vec::with_capacity(positions.len());
    specials.extend(positions.into_iter().filter_map(special));
    specials
}

/// With where the operation starts.
fn plain_text(instruction: &Instruction) -> (Vec<u8>, usize) {
    let mut text = [0; TEXT_CAPACITY];
    let operation = instruction.write(&mut text);
    (text[..operation.end].to_vec(), operation.start)
}

/// With a name in place of the target, if that ends the text, and its overhang. Nearly every branch is thus spared its tokens.
fn text_ending_in(spelled: &Spelled<'_>, target: i64, name: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (whole, digits) = (spelled.text, hex_digits(target as u64));
    let open = whole.strip_suffix(b";")?.trim_ascii_end();
    let before = open.strip_suffix(&digits[(target | 1).leading_zeros() as usize / 4..])?.strip_suffix(b" 0x")?;
    Some(([before, b" ", name, &whole[open.len()..]].concat(), spelled.overhang))
}

fn name_target(
    document: &Document<'_>,
    routine: &Routine<'_>,
    target: i64,
    as_json: bool,
) -> Option<(TokenKind, Vec<u8>)> {
    let address = routine.target_address(target)?;
    let label = document.labels.as_target(routine.section, address)?;
    let mut name = Vec::with_capacity("`(.L_x_1000000)".len());
    match label {
        Label::Symbol(_) if as_json => document.labels.write(label, &mut name),
        _ if as_json => expression::write_signed(address as i64, &mut name),
        _ => quoted(&mut name, |out| document.labels.write(label, out)),
    }
    let kind = if matches!(label, Label::Symbol(_)) { TokenKind::Name } else { TokenKind::Target };
    Some((kind, name))
}

/// `BRX` adds its register to the next address and an offset, which makes the table's entries count from the start.
fn name_table_base(
    document: &Document<'_>,
    routine: &Routine<'_>,
    instruction: Instruction,
    as_json: bool,
) -> Option<Renaming> {
    let base = document.labels.at(routine.section, 0)?;
    let size = format!("{:#x}", routine.code.set.word_size());
    let mut name = Vec::new();
    match as_json {
        true => name.extend_from_slice(size.as_bytes()),
        false => quoted(&mut name, |out| {
            out.extend_from_slice(b"((");
            document.labels.write(base, out);
            out.put(&[b" - .) - ", size.as_bytes(), b")"]);
        }),
    }
    Renaming::of_last_number(instruction, TokenKind::Target, name)
}

fn relocate(
    document: &Document<'_>,
    instruction: Instruction,
    relocation: &Relocation,
    effect: &RelocationEffect,
    as_json: bool,
) -> Option<Renaming> {
    // The field is zero until it is linked. With another value, it is not left out.
    let bit = shown_bit(effect)? + 8 * (relocation.offset - instruction.address()) as u32;
    let stand_in = 0b11_u128.checked_shl(bit + 4)?;
    let instruction = instruction.set().decode(instruction.word() | stand_in, instruction.address()).ok()?;
    let tokens: Vec<_> = instruction.tokens().collect();
    let field = tokens.iter().position(|token| is_integer_or_target(token) && token.bits() & stand_in != 0)?;

    let mut name = Vec::new();
    // In JSON, a symbol in brackets counts as an operand.
    let is_in_brackets = matches!(tokens[field].kind(), TokenKind::Offset | TokenKind::ConstantOffset);
    if as_json && is_in_brackets && relocation.addend.unwrap_or(0) == 0 {
        name.push(b',');
    }
    let write = |out: &mut Vec<u8>| document.write_relocation(relocation, as_json, out);
    if as_json || effect.is_half() {
        write(&mut name)
    } else {
        quoted(&mut name, write)
    }
    let mut renaming = Renaming::new(instruction, &tokens, field, TokenKind::Name, name);
    // The symbol stands for the bank too: `c[0x2][R5+0x30]` becomes `c[R5+name]`.
    if effect.value == RelocatedValue::ConstantPlace {
        let bank = tokens[..field].iter().rposition(|token| token.kind() == TokenKind::ConstantBank)?;
        renaming.left_out.extend(bank - 1..=bank + 1);
    }
    // NVIDIA's tool gives no alias to what is not linked yet.
    if instruction.operation() == Operation::IMAD {
        renaming.left_out.extend(tokens.iter().position(|token| IMAD_ALIASES.contains(&token.text())));
    }
    Some(renaming)
}

fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(b"`(");
    write(out);
    out.push(b')');
}

fn note_of(document: &Document<'_>, routine: &Routine<'_>, jump: &Jump) -> Option<Vec<u8>> {
    let (start, end): (&[u8], &[u8]) = match jump.evidence {
        Evidence::Attribute if jump.kind == JumpKind::Call => return Some(b"INDIRECT_CALL".to_vec()),
        Evidence::Attribute => (b"BRANCH_TARGETS ", b""),
        Evidence::Stack if document.flow.follows_stack && jump.targets.len() == 1 => (b"TARGET= ", b" "),
        _ => return None,
    };
    let names = jump.targets.iter().filter_map(|&target| {
        let mut name = Vec::new();
        let address = routine.code.slots.at(routine.leader(target)).address;
        document.labels.write(document.labels.at(routine.section, address)?, &mut name);
        Some(name)
    });
    Some([start, &names.collect::<Vec<_>>().join(&b','), end].concat())
}
