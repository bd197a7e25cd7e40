//! Makes what the attributes say of mbarriers follow the code.

use cudump_binary::{AttributeId, DraftAttribute};
use cudump_sass::{Instruction, InstructionSet, OperandKind, RegisterFile, Value};

use super::editor::Editor;
use crate::marks::Mark;
use crate::places::Places;

/// The parts of a mark's last word.
const OPERATION: u32 = 0xf;
const STRIDE_SHIFT: u32 = 4;
const UNIFORM_SHIFT: u32 = 16;
const ADDRESS_BITS: u32 = 3 << STRIDE_SHIFT | 0xff << UNIFORM_SHIFT;
const INITIALIZE: u32 = 0;
/// By their numbers in the mark, from 1.
const STRIDES: [&str; 3] = ["X4", "X8", "X16"];
const NO_REGISTER: u32 = 255;

/// Gives the `.mbarrier` mark of each new instruction the address that the instruction has.
pub fn follow_addresses(
    set: &'static InstructionSet,
    marks: &mut [Mark],
    words: &[u128],
    places: &Places,
    is_new: impl Fn(usize) -> bool,
) {
    for mark in marks.iter_mut().filter(|mark| mark.id == AttributeId::MBARRIER_INSTR_OFFSETS.0) {
        let position = places.instruction_at(mark.address).filter(|&position| is_new(position));
        let address = position.and_then(|position| address_of(&set.decode(words[position], mark.address).ok()?));
        if let (Some([register, offset, bits]), &[_, _, old]) = (address, &mark.words[..]) {
            mark.words = vec![register, offset, old & !ADDRESS_BITS | bits];
        }
    }
}

/// As the words of a mark. Where one operation takes several instructions, the marked one may have no address.
fn address_of(instruction: &Instruction) -> Option<[u32; 3]> {
    let address = instruction.operands().find(|operand| operand.kind() == OperandKind::Address)?;
    let no_uniform = if instruction.set().sm() >= 100 { 255 } else { 63 };
    let (mut general, mut uniform, mut offset) = (NO_REGISTER, no_uniform, 0);
    for value in address.values() {
        match value {
            Value::Register(register) if register.is_constant => {}
            Value::Register(register) if register.file == RegisterFile::Uniform => uniform = register.number.into(),
            Value::Register(register) => general = register.number.into(),
            Value::Integer(number) => offset = number as u32,
            _ => {}
        }
    }
    let stride = address.suffixes().find_map(|suffix| STRIDES.iter().position(|&stride| stride == suffix));
    Some([general, offset, stride.map_or(0, |index| index as u32 + 1) << STRIDE_SHIFT | uniform << UNIFORM_SHIFT])
}

impl Editor<'_> {
    /// The compiler counts the instructions that initialise one. Any other figure stands for a number that it did not know.
    pub(super) fn count_mbarriers(&mut self, section: usize, old: &[Mark], new: &[Mark]) {
        let initializes = |mark: &&Mark| {
            mark.id == AttributeId::MBARRIER_INSTR_OFFSETS.0
                && mark.words.last().is_some_and(|bits| bits & OPERATION == INITIALIZE)
        };
        let [old, new] = [old, new].map(|marks| marks.iter().filter(initializes).count().min(u16::MAX.into()) as u16);
        if old == new {
            return;
        }
        let count = |count| DraftAttribute::of_half(AttributeId::NUM_MBARRIERS, count);
        let said = self.attributes(section).iter().find(|attribute| attribute.id == AttributeId::NUM_MBARRIERS);
        if said.map_or(old == 0, |said| said.value == count(old).value) {
            self.set_attribute(section, count(new));
        }
    }
}
