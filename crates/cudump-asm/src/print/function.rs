//! The text of one function.

use std::fmt::Write;

use cudump_analysis::SourceLines;
use cudump_binary::{AttributeId, Function, Relocation, ValuePart};
use cudump_sass::{Instruction, Token, TokenKind, Value};

use super::directives;
use super::instruction::InstructionPrinter;
use super::labels::Labels;
use crate::fingerprint::Original;
use crate::holders::{Held, JumpTable};
use crate::marks::{EVIDENT, Mark, evident};
use crate::references::{is_kernel, own_address, usual_relocation};
use crate::resources::{Resources, may_have_dynamic_shared};
use crate::study::{StudiedFunction, Study};
use crate::words::{START, plain_or_quoted, quoted};

/// Where a source line's comment starts, if the instruction leaves room.
const COMMENT_COLUMN: usize = 80;

pub struct FunctionPrinter<'a> {
    study: &'a Study<'a>,
    section: usize,
    function: &'a StudiedFunction<'a>,
    labels: Labels<'a>,
    instructions: InstructionPrinter,
}

impl<'a> FunctionPrinter<'a> {
    /// `None`, with nothing printed, if its bytes are not laid out as instructions are.
    pub fn print(study: &Study<'_>, lines: &SourceLines, of_cubin: Function<'_>, out: &mut String) -> Option<Original> {
        let (section, catalog) = (of_cubin.section, &study.catalog);
        let function = &study.function(section)?;
        let is_kernel = is_kernel(catalog, section);
        _ = writeln!(out, "\n{} {}", if is_kernel { ".kernel" } else { ".function" }, plain_or_quoted(of_cubin.name));
        let has_dynamic_shared = is_kernel && may_have_dynamic_shared(catalog, section, &function.code);
        let resources = Resources { has_dynamic_shared, ..Resources::of(catalog, section, &function.attributes) };
        directives::print(&resources, catalog.sections[section].launch.parameter_base, out);
        let (labels, instructions) = (Labels::new(study, section, function), InstructionPrinter::new(study.set));
        FunctionPrinter { study, section, function, labels, instructions }.body(lines, out);
        Some(function.original())
    }

    fn body(&mut self, lines: &SourceLines, out: &mut String) {
        let StudiedFunction { places, holders, length, .. } = self.function;
        for table in holders.tables.iter().filter(|table| table.branch.is_none()) {
            _ = writeln!(out, "    .table {:#x}, {}", table.offset, self.labels.list(&table.entries));
        }
        if let Some(reason) = holders.pins.get(&None) {
            _ = writeln!(out, "    .pin all, {}", quoted(reason.as_bytes()));
        }
        out.push('\n');

        let definitions: Vec<_> =
            self.labels.definitions().map(|(position, name)| (position, name.to_owned())).collect();
        let mut definitions = definitions.into_iter().peekable();
        let mut pins = holders.pins.iter().filter_map(|(address, reason)| Some(((*address)?, reason))).peekable();
        let mut marks = self.printed_marks().into_iter().peekable();
        let mut tables = holders.tables.iter().filter(|table| table.branch.is_some()).peekable();
        let mut rows = lines.rows_of(self.section).iter().map(|&row| &lines.rows[row]).peekable();
        let mut source_line = None;
        for position in 0..=*length {
            while let Some((address, reason)) = pins.next_if(|pin| places.position(pin.0) <= position) {
                _ = writeln!(out, "    .pin {address:#x}, {}", quoted(reason.as_bytes()));
            }
            while let Some((_, name)) = definitions.next_if(|label| label.0 == position) {
                _ = writeln!(out, "{name}:");
            }
            let Some(&address) = places.addresses[..*length].get(position) else { break };
            let start = out.len();
            self.instruction(position, out);
            let mut targets = &[][..];
            while let Some(mark) = marks.next_if(|mark| mark.address == address) {
                self.mark(mark, out);
                targets = &mark.targets;
            }
            if let Some(JumpTable { offset, entries, .. }) = tables.next_if(|table| table.branch == Some(position)) {
                _ = write!(out, " .table {offset:#x}");
                if entries != targets {
                    _ = write!(out, ", {}", self.labels.list(entries));
                }
            }
            let row = std::iter::from_fn(|| rows.next_if(|row| row.address <= address)).last();
            let place = row.and_then(|row| Some((row.file?, row.line))).filter(|&place| source_line != Some(place));
            if let Some((file, line)) = place {
                let name = lines.files[file].rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or_default();
                let gap = COMMENT_COLUMN.saturating_sub(out.len() - start);
                _ = write!(out, "{:gap$} // {}:{line}", "", name.escape_ascii());
                source_line = place;
            }
            out.push('\n');
        }
    }

    /// By address, and without those that the instructions make evident.
    fn printed_marks(&self) -> Vec<&'a Mark> {
        let StudiedFunction { code, marks, .. } = self.function;
        let all = code.decoded(0..code.slots.len());
        let found: Vec<_> =
            all.filter_map(|(_, instruction)| Some((evident(&instruction)?, instruction.address()))).collect();
        let is_evident = |id: AttributeId| {
            marks.of(id).map(|mark| mark.address).eq(found.iter().filter(|one| one.0 == id).map(|one| one.1))
        };
        let left_out: Vec<_> = EVIDENT.into_iter().filter(|&id| is_evident(id)).map(|id| id.0).collect();
        let mut printed: Vec<_> = marks.all.iter().filter(|mark| !left_out.contains(&mark.id)).collect();
        printed.sort_by_key(|mark| (mark.address, !mark.targets.is_empty()));
        printed
    }

    fn mark(&self, mark: &Mark, out: &mut String) {
        let Some((name, words)) = mark.spelling() else { return };
        let targets = mark.targets.iter().map(|&target| self.labels.name(target));
        let arguments: Vec<_> = words.iter().map(|word| format!("{word:#x}")).chain(targets).collect();
        _ = write!(out, " {name}{}{}", if arguments.is_empty() { "" } else { " " }, arguments.join(", "));
    }

    fn instruction(&mut self, position: usize, out: &mut String) {
        let StudiedFunction { code, holders, .. } = self.function;
        let held = holders.operands.get(&position);
        out.push_str("    ");
        let remainder = code.instruction(position).and_then(|instruction| match held {
            None => self.instructions.print(&instruction, None, out),
            Some(held) => {
                let name = self.operand(held);
                self.instructions.print(&instruction, Some((&|token| is_held(held, &instruction, token), &name)), out)
            }
        });
        let mut relocations = Vec::new();
        match remainder.zip(code.instruction(position)) {
            Some((remainder, instruction)) => {
                out.push_str(" ;");
                remainder.print(&instruction, out);
            }
            None => {
                _ = write!(out, ".word {:#x} ;", code.slots.at(position).word);
                relocations.extend(
                    held.and_then(|held| if let Held::Symbol(relocation) = held { Some(relocation) } else { None }),
                );
            }
        }
        for relocation in relocations.into_iter().chain(holders.noted.get(&position).into_iter().flatten()) {
            self.relocation(relocation, out);
        }
    }

    fn operand(&self, held: &Held) -> String {
        let (catalog, labels) = (&self.study.catalog, &self.labels);
        let relocation = match *held {
            Held::Target(address) | Held::Number(address) | Held::OwnPosition(address) => {
                return format!("`({})", labels.name(address));
            }
            Held::Start | Held::BranchBase => return format!("`({START})"),
            Held::Symbol(relocation) => relocation,
        };
        let name = match (own_address(catalog, self.section, &relocation), relocation.addend.unwrap_or(0)) {
            (Some(0), _) => START.into(),
            (Some(address), _) => labels.name(address),
            (None, 0) => self.study.names.spell(catalog, relocation.symbol),
            (None, addend @ 1..) => format!("{}+{addend:#x}", self.study.names.spell(catalog, relocation.symbol)),
            (None, addend) => format!("{}{}", self.study.names.spell(catalog, relocation.symbol), signed(addend)),
        };
        match relocation.kind.effect().map(|effect| effect.part) {
            Some(ValuePart::Low32) => format!("32@lo({name})"),
            Some(ValuePart::High32) => format!("32@hi({name})"),
            _ => format!("`({name})"),
        }
    }

    fn relocation(&self, relocation: &Relocation, out: &mut String) {
        let catalog = &self.study.catalog;
        let kind = relocation.kind.name().map_or_else(|| format!("{:#x}", relocation.kind.0), String::from);
        _ = write!(out, " .relocation {kind}, {}", self.study.names.spell(catalog, relocation.symbol));
        let own = own_address(catalog, self.section, relocation)
            .filter(|&address| self.function.places.label_at(address).is_some());
        _ = match (relocation.addend, own) {
            (None, _) => Ok(()),
            (Some(addend), Some(address)) if addend != 0 && address != 0 => {
                write!(out, ", {}", self.labels.name(address))
            }
            (Some(addend), _) => write!(out, ", {}", signed(addend)),
        };
    }
}

fn signed(number: i64) -> String {
    format!("{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs())
}

fn is_held(held: &Held, instruction: &Instruction, token: &Token) -> bool {
    match held {
        Held::Target(_) | Held::Start => token.kind() == TokenKind::Target,
        Held::BranchBase | Held::Number(_) | Held::OwnPosition(_) => {
            token.kind() == TokenKind::Immediate && matches!(token.value(), Some(Value::Integer(_)))
        }
        Held::Symbol(relocation) => {
            let usual = relocation.kind.effect().and_then(|effect| usual_relocation(instruction, effect.part, 0, 0));
            usual.is_some_and(|(_, place)| place.bits() == token.bits() && place.kind() == token.kind())
        }
    }
}
