//! One instruction in JSON. NVIDIA's operands there are those of its listing, but joined and ordered in other ways.

use cudump_core::renaming::{Piece, pieces};
use cudump_sass::{Access, Class, Instruction, Operation, RegisterFile, TokenKind, Value};

use super::style::{Style, string};
use crate::nvdisasm::routine::Routine;
use crate::text::Text;

/// Besides those of [`Class::Control`].
const CONTROL_FLOW: [Operation; 9] = [
    Operation::BPT,
    Operation::ELECT,
    Operation::ENDCOLLECTIVE,
    Operation::KIL,
    Operation::KILL,
    Operation::NANOSLEEP,
    Operation::PREEXIT,
    Operation::RPCMOV,
    Operation::WARPSYNC,
];

/// What NVIDIA takes for one operand.
type Field<'a> = &'a [Piece<'a>];

pub struct InstructionWriter<'a> {
    routine: &'a Routine<'a>,
    spills: &'a [u64],
    style: Style,
    operands: Vec<u8>,
    deferred: Vec<u8>,
}

impl<'a> InstructionWriter<'a> {
    pub fn new(routine: &'a Routine<'a>, spills: &'a [u64], style: Style) -> Self {
        Self { routine, spills, style, operands: Vec::new(), deferred: Vec::new() }
    }

    /// With a comma after it.
    pub fn write(&mut self, position: usize, out: &mut Vec<u8>) {
        let (code, specials) = (&self.routine.code, &self.routine.specials);
        if code.start_of(position) != code.slots.at(position).address {
            out.extend_from_slice(br#"{"opcode":""},"#);
        }
        out.push(b'{');
        let special = specials.binary_search_by_key(&position, |special| special.position).ok();
        let renaming = special.and_then(|index| specials[index].renaming.as_deref());
        match renaming.map(|renaming| renaming.instruction).or(code.instruction(position)) {
            Some(instruction) => {
                let tokens: Vec<_> = instruction.tokens().collect();
                let mut all = Vec::with_capacity(tokens.len());
                all.extend(pieces(&tokens, renaming));
                self.write_instruction(&instruction, &all, out);
            }
            None => out.extend_from_slice(br#""opcode":"UNKNOWN""#),
        }
        if self.spills.binary_search(&code.slots.at(position).address).is_ok() {
            out.extend_from_slice(br#","annotations":[{"type":"program-analysis","info":"SpillRefill"}]"#);
        }
        out.extend_from_slice(b"},");
    }

    fn write_instruction(&mut self, instruction: &Instruction, pieces: &[Piece<'_>], out: &mut Vec<u8>) {
        let mnemonic = pieces.iter().position(|piece| piece.kind == TokenKind::Mnemonic).unwrap_or(0);
        let (guard, rest) = pieces.split_at(mnemonic);
        let is_of_opcode =
            |piece: &&Piece<'_>| piece.operand.is_none() && piece.kind != TokenKind::Space && piece.text != b";";
        let (opcode, rest) = rest.split_at(rest.iter().take_while(is_of_opcode).count());
        let fields = split(rest);
        let ends_in_number = fields.last().is_some_and(|field| is_number(field));
        let predicate = self.join_operands(instruction, &guard[..guard.len().min(1)], fields);

        if let [predicate] = predicate {
            out.put(&[br#""predicate":""#, predicate.text, b"\","]);
        }
        out.extend_from_slice(br#""opcode":""#);
        opcode.iter().for_each(|piece| out.extend_from_slice(piece.text));
        out.push(b'"');
        if !self.operands.is_empty() {
            out.extend_from_slice(br#","operands":"#);
            string(&self.operands, out);
        }
        write_attributes(instruction, ends_in_number, self.style, out);
    }

    /// Returns what is then taken for the guard.
    fn join_operands<'p>(
        &mut self,
        instruction: &Instruction,
        mut guard: Field<'p>,
        mut fields: Vec<Field<'p>>,
    ) -> Field<'p> {
        let Self { style, operands, deferred, .. } = self;
        let (operation, is_wide) = (instruction.operation(), instruction.size() == 16);
        if matches!(operation, Operation::BREAK | Operation::BSSY) && fields.len() > 1 && is_predicate(fields[0]) {
            fields.swap(0, 1);
        }
        // Before sm_90, the comma after the first address of `LDGSTS` goes with its hidden descriptor.
        let is_descriptor = |access: Access| access.first.file == RegisterFile::Uniform && access.count == 2;
        let hides_comma =
            operation == Operation::LDGSTS && style.target.number < 90 && instruction.reads().any(is_descriptor);
        operands.clear();
        for (index, mut field) in fields.into_iter().enumerate() {
            // From Volta on, a `PR` that is read is taken for the guard, and the guard for an operand.
            if is_wide && matches!(field, [only] if only.text == b"PR") && !operands.is_empty() {
                std::mem::swap(&mut guard, &mut field);
            }
            let starts_with = |text: &[u8]| field.first().is_some_and(|first| first.text == text);
            let starts_address = starts_with(b"[") && style.release.json_defers_addresses;
            let jumps_ahead = is_wide && (starts_with(b"desc") || is_predicate(field));
            let list =
                if starts_address || !(deferred.is_empty() || jumps_ahead) { &mut *deferred } else { &mut *operands };
            let is_joined = list.is_empty() || starts_address || field.is_empty() || (hides_comma && index == 1);
            list.extend((!is_joined).then_some(b','));
            write_field(field, list);
        }
        operands.append(deferred);
        guard
    }
}

/// At commas and spaces, but not before an offset in brackets, or after a float that ends in a space.
fn split<'a>(pieces: &'a [Piece<'a>]) -> Vec<Field<'a>> {
    let is_inner_space = |index: usize| {
        let follows_float = pieces[..index].last().is_some_and(|piece| matches!(piece.value, Some(Value::Float(_))));
        pieces[index].operand.is_some()
            && (follows_float || pieces.get(index + 1).is_some_and(|next| next.text == b"["))
    };
    let (mut fields, mut start) = (Vec::with_capacity(8), 0);
    for index in 0..=pieces.len() {
        let separates = pieces.get(index).is_none_or(|piece| match piece.kind {
            TokenKind::Punctuation => matches!(piece.text, b"," | b";"),
            TokenKind::Space => !is_inner_space(index),
            _ => false,
        });
        if separates {
            fields.extend((start < index).then(|| &pieces[start..index]));
            start = index + 1;
        }
    }
    fields
}

fn is_predicate(field: Field<'_>) -> bool {
    field.last().is_some_and(|last| last.kind == TokenKind::Predicate)
}

fn is_number(field: Field<'_>) -> bool {
    field.first().is_some_and(|first| matches!(first.kind, TokenKind::Immediate | TokenKind::Target))
}

/// The suffixes of a number, such as `.NEG`, count as operands, and so does the test in `CC.EQ`.
fn write_field(field: Field<'_>, out: &mut Vec<u8>) {
    let splits_suffixes = is_number(field) || field.first().is_some_and(|first| first.text == b"CC");
    for (index, piece) in field.iter().enumerate() {
        match (piece.kind, piece.text) {
            (TokenKind::Suffix, [b'.', name @ ..])
                if splits_suffixes && name.first().is_some_and(u8::is_ascii_uppercase) =>
            {
                out.put(&[b",", name]);
            }
            (TokenKind::Space, _) if field.get(index + 1).is_some_and(|next| next.text == b"[") => {}
            (_, text) => out.extend_from_slice(text),
        }
    }
}

fn write_attributes(instruction: &Instruction, ends_in_number: bool, style: Style, out: &mut Vec<u8>) {
    let (operation, release) = (instruction.operation(), style.release);
    let is_control = (instruction.class() == Class::Control && operation != Operation::BREAK)
        || CONTROL_FLOW.contains(&operation)
        || release.json_control_flow.contains(&operation);
    let is_call = operation == Operation::CALL
        && release.json_marks_calls
        && !(ends_in_number && instruction.modifiers().any(|modifier| modifier == "REL"));
    let attributes = [
        ("control-flow", is_control),
        ("subroutine-call", is_call),
        ("inter-warp-barrier", release.json_barriers.contains(&operation)),
    ];
    let mut start: &[u8] = br#","other-attributes":{"#;
    for (name, _) in attributes.iter().filter(|attribute| attribute.1) {
        out.put(&[std::mem::replace(&mut start, b","), b"\"", name.as_bytes(), br#"":"True""#]);
    }
    out.extend((start == b",").then_some(b'}'));
}
