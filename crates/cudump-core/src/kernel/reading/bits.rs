//! `LOP3` and `PLOP3` as formulas, and the bytes of `PRMT`.

use std::sync::LazyLock;

use cudump_sass::{Instruction, Operand, OperandKind, Operation, Value};

/// The truth tables of the three inputs.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

#[derive(Clone, Copy)]
enum Formula {
    Constant(bool),
    Input(usize),
    /// These hold truth tables.
    Not(u8),
    Binary(u8, char, u8),
}

/// For each truth table, a formula with the fewest operators.
static SHORTEST: LazyLock<[Formula; 256]> = LazyLock::new(|| {
    let mut best = [None; 256];
    let mut by_cost: Vec<Vec<u8>> = Vec::new();
    while best.iter().any(Option::is_none) {
        let cost = by_cost.len();
        let mut found = Vec::new();
        let mut offer = |table: u8, formula| {
            if best[usize::from(table)].is_none() {
                best[usize::from(table)] = Some(formula);
                found.push(table);
            }
        };
        if cost == 0 {
            offer(0, Formula::Constant(false));
            offer(0xff, Formula::Constant(true));
            INPUTS.into_iter().enumerate().for_each(|(index, table)| offer(table, Formula::Input(index)));
        }
        // A complement costs half of what another operator does.
        for (first, second) in (0..cost.saturating_sub(1)).rev().map(|left| (&by_cost[left], &by_cost[cost - 2 - left]))
        {
            for (&a, &b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))) {
                for (operator, table) in [('&', a & b), ('|', a | b), ('^', a ^ b)] {
                    offer(table, Formula::Binary(a, operator, b));
                }
            }
        }
        by_cost.last().into_iter().flatten().for_each(|&table| offer(!table, Formula::Not(table)));
        by_cost.push(found);
    }
    best.map(|formula| formula.expect("all were found"))
});

pub fn describe(instruction: &Instruction) -> Option<String> {
    let operands = || Vec::from_iter(instruction.operands().filter(|operand| operand.is_shown()));
    match instruction.operation() {
        Operation::LOP3 | Operation::ULOP3 if instruction.modifiers().eq(["LUT"]) => logic(&operands()),
        Operation::PLOP3 | Operation::UPLOP3 => match &operands()[..] {
            [result, other, a, b, c, table, ..] if is_constant(other) => {
                Some(format!("{result} = {}", formula(integer(table)?, [a, b, c], true)?))
            }
            _ => None,
        },
        Operation::PRMT | Operation::UPRMT if instruction.modifiers().next().is_none() => match &operands()[..] {
            [result, low, selector, high] => Some(format!("{result} = bytes {}", bytes(low, integer(selector)?, high))),
            _ => None,
        },
        _ => None,
    }
}

fn logic(operands: &[Operand]) -> Option<String> {
    let (predicate, rest) = match operands.split_first()? {
        (first, rest) if is_predicate(first) => (Some(first).filter(|first| !is_constant(first)), rest),
        _ => (None, operands),
    };
    let [result, a, b, c, table, last @ ..] = rest else { return None };
    let formula = formula(integer(table)?, [a, b, c], false)?;
    // The predicate is also ORed with the last operand.
    let is_plain = last.iter().all(|last| is_constant(last) && last.is_inverted());
    Some(match (predicate.filter(|_| is_plain), is_constant(result)) {
        (Some(predicate), true) if formula.contains(' ') => format!("{predicate} = ({formula}) != 0"),
        (Some(predicate), true) => format!("{predicate} = {formula} != 0"),
        (None, true) => return None,
        (Some(predicate), false) => format!("{result} = {formula}, {predicate} = {result} != 0"),
        (None, false) => format!("{result} = {formula}"),
    })
}

fn formula(table: u32, inputs: [&Operand; 3], is_truth: bool) -> Option<String> {
    // Each input as a truth table over those that are left, so that constants and repeats drop out.
    let names = inputs.map(|input| name(input).trim_start_matches('!').to_owned());
    let tables = [0, 1, 2].map(|index| {
        let first = names.iter().position(|name| *name == names[index]).unwrap_or(index);
        let plain = if is_constant(inputs[index]) { [0, 0xff][usize::from(is_truth)] } else { INPUTS[first] };
        if is_truth && inputs[index].is_inverted() { !plain } else { plain }
    });
    let row = |bit: u8| tables.iter().fold(0, |row, table| row << 1 | (table >> bit & 1));
    let reduced = (0..8).fold(0, |reduced, bit| reduced | (u8::try_from(table).unwrap_or(0) >> row(bit) & 1) << bit);
    let has_suffix = inputs.iter().any(|input| input.suffixes().any(|suffix| suffix != "reuse"));
    (!has_suffix).then(|| spell(reduced, &names, is_truth, None))
}

fn spell(table: u8, names: &[String; 3], is_truth: bool, within: Option<char>) -> String {
    match SHORTEST[usize::from(table)] {
        Formula::Constant(value) if is_truth => value.to_string(),
        Formula::Constant(value) => if value { "-1" } else { "0" }.into(),
        Formula::Input(index) => names[index].clone(),
        Formula::Not(table) => {
            format!("{}{}", if is_truth { '!' } else { '~' }, spell(table, names, is_truth, Some('~')))
        }
        Formula::Binary(a, operator, b) => {
            let [a, b] = [a, b].map(|side| spell(side, names, is_truth, Some(operator)));
            if within.is_none_or(|outer| outer == operator) {
                format!("{a} {operator} {b}")
            } else {
                format!("({a} {operator} {b})")
            }
        }
    }
}

/// From the highest to the lowest, as a number is written.
fn bytes(low: &Operand, selector: u32, high: &Operand) -> String {
    let byte = |place: u32| {
        let (digit, is_sign) = (selector >> (4 * place) & 7, selector >> (4 * place) & 8 != 0);
        let source = if digit < 4 { low } else { high };
        match integer(source).or(is_constant(source).then_some(0)) {
            Some(word) if !is_sign => number(word >> (8 * (digit % 4)) & 0xff),
            _ if is_sign => format!("sign({}.{})", name(source), digit % 4),
            _ => format!("{}.{}", name(source), digit % 4),
        }
    };
    [3, 2, 1, 0].map(byte).join(" ")
}

fn name(operand: &Operand) -> String {
    integer(operand).map_or_else(|| operand.to_string().replace(".reuse", ""), number)
}

fn number(value: u32) -> String {
    if value < 10 { value.to_string() } else { format!("{value:#x}") }
}

pub fn integer(operand: &Operand) -> Option<u32> {
    match operand.values().next() {
        Some(Value::Integer(value)) if operand.kind() == OperandKind::Immediate => Some(value as u32),
        _ => None,
    }
}

/// `RZ` or `PT`.
fn is_constant(operand: &Operand) -> bool {
    operand.kind() == OperandKind::Register
        && matches!(operand.values().next(), Some(Value::Register(register)) if register.is_constant)
}

fn is_predicate(operand: &Operand) -> bool {
    matches!(operand.values().next(), Some(Value::Register(register)) if register.file.prefix().ends_with('P'))
}

#[cfg(test)]
mod tests {
    use cudump_sass::InstructionSet;

    use super::*;

    #[test]
    fn every_table_has_its_own_formula() {
        fn table_of(formula: Formula) -> u8 {
            let of = |table: u8| table_of(SHORTEST[usize::from(table)]);
            match formula {
                Formula::Constant(value) => 0xff * u8::from(value),
                Formula::Input(index) => INPUTS[index],
                Formula::Not(a) => !of(a),
                Formula::Binary(a, '&', b) => of(a) & of(b),
                Formula::Binary(a, '|', b) => of(a) | of(b),
                Formula::Binary(a, _, b) => of(a) ^ of(b),
            }
        }
        assert!(SHORTEST.iter().map(|&formula| table_of(formula)).eq(0..=255));
    }

    #[test]
    fn instructions_read_as_formulas() {
        for (sm, text, note) in [
            (90, "LOP3.LUT R0, R13.reuse, 0x3, RZ, 0xc0, !PT", "R0 = R13 & 3"),
            (90, "LOP3.LUT R0, RZ, R17, RZ, 0x33, !PT", "R0 = ~R17"),
            (90, "LOP3.LUT R0, R1, R2, R3, 0x96, !PT", "R0 = R1 ^ R2 ^ R3"),
            (90, "LOP3.LUT R0, R1, 0x70, R3, 0x78, !PT", "R0 = (0x70 & R3) ^ R1"),
            (90, "LOP3.LUT R0, R1, R1, R3, 0x3c, !PT", "R0 = 0"),
            (90, "LOP3.LUT P0, RZ, R8, 0x1f, RZ, 0xc0, !PT", "P0 = (R8 & 0x1f) != 0"),
            (52, "LOP3.LUT R0, R1, R2, R3, 0xfe", "R0 = R1 | R2 | R3"),
            (90, "PLOP3.LUT P0, PT, PT, PT, UP0, 0x80, 0x0", "P0 = UP0"),
            (90, "PLOP3.LUT P0, PT, P1, !P2, PT, 0x80, 0x0", "P0 = !P2 & P1"),
            (90, "PRMT R0, R4, 0x5410, R5", "R0 = bytes R5.1 R5.0 R4.1 R4.0"),
            (90, "PRMT R0, R4, 0x7781, RZ", "R0 = bytes 0 0 sign(R4.0) R4.1"),
        ] {
            let set = InstructionSet::for_sm(sm).unwrap();
            let code = set.assemble(text).unwrap().code;
            let slot = set.slots(&code, 0).find(|slot| !slot.is_control).unwrap();
            assert_eq!(describe(&set.decode(slot.word, 0).unwrap()).as_deref(), Some(note), "{text}");
        }
    }
}
