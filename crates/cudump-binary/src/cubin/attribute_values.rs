//! The values of attributes: as fields for whoever prints or moves code, and as types for whoever needs their meaning.

use std::iter;

use super::attribute_table::{AttributeId, AttributeLayout, FieldKind};
use super::attributes::{Attribute, AttributeFormat};
use crate::{Fault, Result, bytes};

const SPILL: u32 = 1;
const INSTRUCTION_NOTE: u32 = 2;
const FUNCTION_NOTE: u32 = 3;

/// One number in an attribute's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AttributeField {
    /// In the attribute's section.
    pub offset: usize,
    /// What it is, and how large.
    pub kind: FieldKind,
    /// Its number.
    pub value: u64,
    /// Where an element of a list starts: its number, from 0.
    pub element: Option<usize>,
}

/// A kernel's parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parameter {
    /// Of a symbol, or 0.
    pub index: u32,
    /// From 0.
    pub ordinal: u32,
    /// From the first parameter, in bytes.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// The logarithm of the alignment of what it points to.
    pub pointee_alignment: u32,
    /// The memory space that it points into.
    pub space: u32,
    /// In the first layout: its constant bank, and whether it is passed in shared memory instead.
    pub bank: Option<(u32, bool)>,
}

/// A jump or call through a register.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndirectBranch {
    /// Of the instruction.
    pub address: u32,
    /// Otherwise it is a jump.
    pub is_call: bool,
    /// How many targets it declares.
    pub count: u32,
    /// Fewer than that if the value ends early.
    pub targets: Vec<u32>,
}

/// What the compiler noted about some code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Annotation<'a> {
    /// The instruction at this address spills or refills a register.
    Spill(u32),
    /// A text about the instruction at this address.
    Instruction(u32, &'a [u8]),
    /// A text about the function.
    Function(&'a [u8]),
    /// One of this kind, whose size is not known. The next word is taken for the next one's kind.
    Unknown(u32),
}

/// An instruction that works on an mbarrier, with the barrier's address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MbarrierUse {
    /// Of the instruction.
    pub address: u32,
    /// Which operation, by number.
    pub operation: u32,
    /// The register in the barrier's address.
    pub register: u32,
    /// The uniform register in it.
    pub uniform_register: u32,
    /// The constant in it.
    pub displacement: u32,
    /// What the register is multiplied by.
    pub stride: u32,
}

impl<'a> Attribute<'a> {
    /// The fields of its value, by the table. Bytes that no field covers are left out.
    pub fn fields(&self) -> Vec<AttributeField> {
        let mut fields = Vec::new();
        self.visit_fields(self.id.layout(), |field| fields.push(field));
        fields
    }

    /// Goes through them, with `layout` for a value that has a size before it.
    #[inline]
    pub fn visit_fields(&self, layout: Option<AttributeLayout>, visit: impl FnMut(AttributeField)) {
        use FieldKind::{Byte, CodeAddress, Half, Word};
        let (start, layout) = match self.format {
            AttributeFormat::Sized => (4, layout),
            AttributeFormat::Half => (2, Some(AttributeLayout::Record(&[Half]))),
            AttributeFormat::Byte | AttributeFormat::Flag => (2, Some(AttributeLayout::Record(&[Byte]))),
        };
        let mut reader = FieldReader { rest: self.value, offset: self.offset + start, visit };
        let mut elements = (0..).map(Some);
        match layout {
            None => {}
            Some(AttributeLayout::Record(kinds)) => _ = reader.read(kinds, None),
            Some(AttributeLayout::List(kinds)) => while reader.read(kinds, elements.next().flatten()).is_some() {},
            Some(AttributeLayout::Run(first, others)) => {
                reader.read(first, None);
                while reader.read(others, None).is_some() {}
            }
            Some(AttributeLayout::IndirectBranches) => {
                while let Some(count) = reader.read(&[CodeAddress, Half, Half, Word], elements.next().flatten()) {
                    (0..count).map_while(|_| reader.read(&[CodeAddress], None)).for_each(drop);
                }
            }
            Some(AttributeLayout::Annotations) => {
                while let Some(kind) = reader.read(&[Word], elements.next().flatten()).map(|kind| kind as u32) {
                    if matches!(kind, SPILL | INSTRUCTION_NOTE) {
                        reader.read(&[CodeAddress], None);
                    }
                    if matches!(kind, INSTRUCTION_NOTE | FUNCTION_NOTE) {
                        let size = reader.read(&[Word], None).unwrap_or(0).next_multiple_of(4);
                        (0..size).map_while(|_| reader.read(&[Byte], None)).for_each(drop);
                    }
                }
            }
        }
    }

    /// Its value as whole words.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        bytes::words(self.value)
    }

    /// For one that is a figure of a symbol, such as `REGCOUNT` or `IMAGE_SLOT`: the symbol's index, and the figure.
    pub fn symbol_and_figure(&self) -> Option<(u32, u32)> {
        let is_figure = self.id.layout() == Some(AttributeLayout::Record(&[FieldKind::Symbol, FieldKind::Word]));
        self.first_words().filter(|_| is_figure).map(|[symbol, figure]| (symbol, figure))
    }

    /// For `PARAM_CBANK`: where the parameters start in their constant bank.
    pub fn parameter_base(&self) -> Option<u32> {
        self.first_words().filter(|_| self.id == AttributeId::PARAM_CBANK).map(|[_, place]| place & 0xffff)
    }

    /// For `KPARAM_INFO` in either layout.
    pub fn parameter(&self) -> Option<Parameter> {
        let [index, place, bits] = self.first_words()?;
        let (size, pointee_alignment, space, bank) = match self.id {
            AttributeId::KPARAM_INFO => {
                (bits >> 18, bits & 0xff, bits >> 8 & 0xf, Some((bits >> 12 & 0x1f, bits >> 17 & 1 != 0)))
            }
            AttributeId::KPARAM_INFO_V2 => (bits & 0xffff, bits >> 16 & 0xff, bits >> 24 & 0xf, None),
            _ => return None,
        };
        Some(Parameter { index, ordinal: place & 0xffff, offset: place >> 16, size, pointee_alignment, space, bank })
    }

    /// For the x, y and z of `MAX_THREADS`, `REQNTID` or `CTA_PER_CLUSTER`: their product, unless it is 0.
    pub fn volume(&self) -> Option<u32> {
        Some(self.words().fold(1, u32::saturating_mul)).filter(|&volume| volume > 0)
    }

    /// For `MBARRIER_INSTR_OFFSETS`.
    pub fn mbarrier_uses(&self) -> impl Iterator<Item = MbarrierUse> + use<'a> {
        let mut words = self.words();
        iter::from_fn(move || {
            let [address, register, displacement, bits] = [words.next()?, words.next()?, words.next()?, words.next()?];
            let (operation, uniform_register) = (bits & 0xf, bits >> 16 & 0xff);
            let stride = [4, 8, 16, 1][bits as usize >> 4 & 3];
            Some(MbarrierUse { address, operation, register, uniform_register, displacement, stride })
        })
    }

    /// For `INDIRECT_BRANCH_TARGETS`.
    pub fn indirect_branches(&self) -> impl Iterator<Item = Result<IndirectBranch>> + use<'a> {
        let mut words = self.words();
        iter::from_fn(move || {
            let address = words.next()?;
            let branch = words.next().zip(words.next()).map(|(kind, count)| {
                let targets = words.by_ref().take(count as usize).collect();
                IndirectBranch { address, is_call: kind as u16 == 1, count, targets }
            });
            Some(branch.ok_or_else(ends_early))
        })
    }

    /// For `ANNOTATIONS`. A text comes with its terminator and padding. An error ends them.
    pub fn annotations(&self) -> impl Iterator<Item = Result<Annotation<'a>>> + use<'a> {
        fn word(rest: &mut &[u8]) -> Option<u32> {
            rest.split_off(..4)?.first_chunk().copied().map(u32::from_le_bytes)
        }
        fn text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
            let size = usize::try_from(word(rest)?).ok()?.checked_next_multiple_of(4)?;
            rest.split_off(..size)
        }
        let mut rest = self.value;
        iter::from_fn(move || {
            let annotation = match word(&mut rest)? {
                SPILL => word(&mut rest).map(Annotation::Spill),
                INSTRUCTION_NOTE => {
                    word(&mut rest).zip(text(&mut rest)).map(|(at, text)| Annotation::Instruction(at, text))
                }
                FUNCTION_NOTE => text(&mut rest).map(Annotation::Function),
                kind => Some(Annotation::Unknown(kind)),
            };
            if annotation.is_none() {
                rest = &[];
            }
            Some(annotation.ok_or_else(ends_early))
        })
    }

    fn first_words<const N: usize>(&self) -> Option<[u32; N]> {
        Some(self.value.as_chunks().0.first_chunk::<N>()?.map(u32::from_le_bytes))
    }
}

fn ends_early() -> Fault {
    Fault::damaged("the value ends early")
}

struct FieldReader<'a, Visit> {
    rest: &'a [u8],
    offset: usize,
    visit: Visit,
}

impl<Visit: FnMut(AttributeField)> FieldReader<'_, Visit> {
    /// Returns the value of the last field, unless the bytes end before it.
    fn read(&mut self, kinds: &[FieldKind], mut element: Option<usize>) -> Option<u64> {
        let mut last = None;
        for &kind in kinds {
            let bytes = self.rest.split_off(..kind.size())?;
            let value = match <[u8; 4]>::try_from(bytes) {
                Ok(word) => u32::from_le_bytes(word).into(),
                Err(_) => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
            };
            (self.visit)(AttributeField { offset: self.offset, kind, value, element: element.take() });
            self.offset += kind.size();
            last = Some(value);
        }
        last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_words<T>(id: AttributeId, words: &[u32], read: impl FnOnce(Attribute<'_>) -> T) -> T {
        let value: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        read(Attribute { offset: 0x20, id, format: AttributeFormat::Sized, value: &value })
    }

    fn code_addresses(id: AttributeId, words: &[u32]) -> Vec<(usize, u64)> {
        let fields = with_words(id, words, |attribute| attribute.fields()).into_iter();
        fields.filter(|field| field.kind == FieldKind::CodeAddress).map(|field| (field.offset, field.value)).collect()
    }

    #[test]
    fn tells_which_fields_are_addresses_of_code() {
        assert_eq!(code_addresses(AttributeId::EXIT_INSTR_OFFSETS, &[0x70, 0x90]), [(0x24, 0x70), (0x28, 0x90)]);
        assert_eq!(code_addresses(AttributeId::MAX_THREADS, &[0x80, 1, 1]), []);
        assert_eq!(
            code_addresses(AttributeId::INDIRECT_BRANCH_TARGETS, &[0x50, 0, 2, 0x60, 0x80, 0xa0, 1, 0]),
            [(0x24, 0x50), (0x30, 0x60), (0x34, 0x80), (0x38, 0xa0)]
        );
    }

    #[test]
    fn a_text_among_annotations_hides_no_spill_and_makes_none_up() {
        let words = [SPILL, 0x10, FUNCTION_NOTE, 5, SPILL, 0, SPILL, 0x30];
        assert_eq!(code_addresses(AttributeId::ANNOTATIONS, &words), [(0x28, 0x10), (0x40, 0x30)]);
        let spills = with_words(AttributeId::ANNOTATIONS, &words, |attribute| {
            attribute.annotations().filter(|annotation| matches!(annotation, Ok(Annotation::Spill(_)))).count()
        });
        assert_eq!(spills, 2);
    }
}
