//! Notes that read the code for you: what an instruction computes, as a programmer would write it.

mod addresses;
mod bits;
mod division;
mod parameter_names;
mod polynomial;
mod ptx_names;
mod sine;
mod values;

use cudump_sass::{Class, Instruction, Operation, Register};

pub use self::division::divides_by_reciprocal;
pub use self::sine::{is_within_sine, starts_sine};
pub use self::values::Values;
use super::listing::FunctionListing;
use super::matrix::{self, Product};
use super::source_text::SourceTexts;
use super::unit::{Function, Unit};

impl FunctionListing<'_> {
    /// With `sources`, parameters have their names.
    pub fn add_readings(&mut self, unit: &Unit<'_>, function: &Function, sources: Option<&SourceTexts>) {
        let mut values = Values::new(unit, function, self);
        values.parameter_names = sources.and_then(|sources| parameter_names::find(unit, function, sources));
        let read = |(position, instruction): (usize, Instruction)| {
            let note = match instruction.class() {
                _ if self.lines[position].spill.is_some() => None,
                Class::TensorCore => product(&mut values, position, &instruction),
                Class::Integer | Class::Move | Class::Predicate => {
                    bits::describe(&instruction).or_else(|| division::describe(&self.code, position, &instruction))
                }
                Class::Fp32 | Class::Fp16 | Class::Fp64 | Class::Control => None,
                _ => ptx_names::of(&instruction).or_else(|| addresses::describe(&mut values, position, &instruction)),
            };
            Some((position, note?))
        };
        let notes: Vec<_> = self.code.decoded(0..self.lines.len()).filter_map(read).collect();
        notes.into_iter().for_each(|(position, note)| self.lines[position].add_note(note));
    }
}

/// The PTX name of a tensor-core instruction, with what its descriptors hold.
fn product(values: &mut Values<'_>, position: usize, instruction: &Instruction) -> Option<String> {
    let mut note = ptx_names::of(instruction)?;
    if let Some(descriptor) = values.instruction_descriptor(position, instruction)
        && let Some(product) = Product::of_descriptor(instruction, descriptor)
    {
        note += &format!(" {}, {}", product.name(), matrix::describe_operands(instruction, descriptor));
    }
    let firsts = matrix::descriptors(instruction, "gdesc");
    let later = |mut register: Register, by: u8| {
        register.number = register.number.saturating_add(by);
        register
    };
    // wgmma has both in one quad, unless A is in registers.
    let matrices = match firsts[..] {
        [a, b] => vec![("A", a), ("B", b)],
        [first] if instruction.mnemonic().starts_with("UTC") => vec![("B", first)],
        [first] => {
            let has_a = instruction.reads().any(|access| access.first == first && access.count == 4);
            Vec::from_iter(has_a.then_some(("A", first)).into_iter().chain([("B", later(first, 2))]))
        }
        _ => Vec::new(),
    };
    let layouts =
        matrices.into_iter().filter(|_| instruction.operation() != Operation::UTCBAR).filter_map(|(name, first)| {
            let words = [0, 1].map(|word| values.constant(position, later(first, word)));
            Some((name, matrix::describe_layout(instruction, words)?))
        });
    Some(match &Vec::from_iter(layouts)[..] {
        [(_, a), (_, b)] if a == b => format!("{note}; A and B: {a}"),
        layouts => layouts.iter().fold(note, |note, (name, layout)| format!("{note}; {name}: {layout}")),
    })
}
