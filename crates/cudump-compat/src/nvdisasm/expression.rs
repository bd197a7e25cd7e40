//! Relocations, as the expressions that an assembler would turn back into them.

use cudump_analysis::Catalog;
use cudump_binary::{RelocatedValue, Relocation, RelocationEffect, SymbolKind, ValuePart};

use super::directives::is_unplaced;
use super::document::Document;
use super::routine::{Routine, place_in_code};
use crate::text::Text;
use crate::text::little_endian;

/// In an instruction: the lowest bit of the field, if a listing shows the relocation in its place.
pub fn shown_bit(effect: &RelocationEffect) -> Option<u32> {
    use RelocatedValue::{Address, BindlessOffset, BranchOffset, ConstantPlace, FunctionDescriptor, UnifiedAddress};
    let is_shown = matches!(
        effect.value,
        Address | BindlessOffset | BranchOffset | ConstantPlace | FunctionDescriptor | UnifiedAddress
    );
    effect.bits.first().filter(|_| is_shown && effect.is_in_instruction).map(|bits| bits.start)
}

/// In data: how many bytes a listing gives it.
pub fn data_size(effect: &RelocationEffect) -> u64 {
    match effect.mask().count_ones() {
        8 if !effect.is_in_instruction => 1,
        64 if !effect.is_in_instruction => 8,
        _ => 4,
    }
}

/// Of the word that holds it, a texture's or sampler's handle takes only some bits.
pub fn handle_bits(effect: &RelocationEffect) -> Option<&'static str> {
    match effect.value {
        RelocatedValue::TextureHandle | RelocatedValue::SurfaceHandle => Some("20@lo"),
        RelocatedValue::SamplerHandle if !effect.bits.is_empty() => Some("0xfff00000@field"),
        _ => None,
    }
}

/// The functions that are applied to the value, outermost first.
fn functions(effect: &RelocationEffect) -> Vec<String> {
    use RelocatedValue::{
        Cleared, FunctionDescriptor, GenericAddress, SurfaceDescriptor, SurfaceHandle, SurfaceSlot, UnifiedAddress,
    };
    let part = match effect.part {
        ValuePart::Whole => None,
        ValuePart::Low32 => Some("32@lo".into()),
        ValuePart::High32 => Some("32@hi".into()),
        ValuePart::Byte(0) => Some("8@lo".into()),
        ValuePart::Byte(7) => Some("8@hi".into()),
        ValuePart::Byte(byte) => Some(format!("{:#x}@field", 0xff_u64 << (8 * byte))),
    };
    let meaning = match effect.value {
        UnifiedAddress => Some("fun@unified".into()),
        FunctionDescriptor if effect.is_in_instruction || part.is_some() => Some("fun@fdesc".into()),
        FunctionDescriptor | GenericAddress | Cleared | SurfaceDescriptor | SurfaceHandle | SurfaceSlot => {
            Some(format!("fun@{}", effect.name))
        }
        _ => None,
    };
    part.into_iter().chain(meaning).collect()
}

/// Those without an addend of their own get the one that stands in their place.
pub fn data_relocations(catalog: &Catalog<'_>, section: usize) -> impl Iterator<Item = Relocation> {
    let bytes = catalog.cubin.section_data(section).unwrap_or_default();
    catalog.sections[section].relocations.iter().copied().map(move |mut relocation| {
        let size = relocation.kind.effect().filter(|effect| handle_bits(effect).is_none()).map(data_size);
        let stored = size
            .filter(|&size| size > 1)
            .and_then(|size| bytes.get(relocation.offset as usize..)?.get(..size as usize));
        relocation.addend = relocation.addend.or(stored.map(|stored| little_endian(stored) as i64));
        relocation
    })
}

impl Document<'_> {
    /// In JSON, labels are shown as numbers.
    pub fn write_relocation(&self, relocation: &Relocation, as_json: bool, out: &mut Vec<u8>) {
        let functions = relocation.kind.effect().map_or_else(|| vec![format!("fun@{}", relocation.kind.0)], functions);
        functions.iter().for_each(|function| out.put(&[function.as_bytes(), b"("]));
        let name = self.labels.name(relocation.symbol as usize);
        let addend = relocation.addend.unwrap_or(0);
        let variable =
            self.catalog.symbols.get(relocation.symbol as usize).filter(|symbol| symbol.kind != SymbolKind::FUNCTION);
        // JSON has only the addend of a variable, or else the value of a local one.
        let number =
            variable.filter(|symbol| as_json && (addend != 0 || symbol.binding == 0)).map(|symbol| match addend {
                0 if !is_unplaced(self.catalog, relocation.symbol as usize) => symbol.value as i64,
                _ => addend,
            });
        let place = place_in_code(self.catalog, &self.routines, relocation).filter(|_| !as_json);
        match (place, number) {
            (Some((routine, address)), _) => {
                // NVIDIA's tool steps over the control word that would follow the end of the code.
                let control_word = routine.code.slots.get(0).filter(|_| address == routine.code.bytes.len() as u64);
                let anchor = routine.anchor(address);
                sum(
                    (address.saturating_sub(anchor) + control_word.map_or(0, |first| first.address)) as i64,
                    out,
                    |out| {
                        out.put(&[b"(", name, b" + "]);
                        self.write_address(routine, anchor, out);
                        out.push(b')');
                    },
                );
            }
            (None, Some(number)) => write_signed(number, out),
            (None, None) => sum(addend, out, |out| out.extend_from_slice(name)),
        }
        out.resize(out.len() + functions.len(), b')');
    }

    /// An address within its section, as `.L_x_1@srel`.
    pub fn write_address(&self, routine: &Routine<'_>, address: u64, out: &mut Vec<u8>) {
        let anchor = routine.anchor(address);
        match self.labels.at(routine.section, anchor) {
            Some(label) => sum(address.saturating_sub(anchor) as i64, out, |out| {
                self.labels.write(label, out);
                out.extend_from_slice(b"@srel");
            }),
            None => write_signed(address as i64, out),
        }
    }
}

fn sum(addend: i64, out: &mut Vec<u8>, write_base: impl FnOnce(&mut Vec<u8>)) {
    if addend == 0 {
        return write_base(out);
    }
    out.push(b'(');
    write_base(out);
    out.extend_from_slice(b" + ");
    write_signed(addend, out);
    out.push(b')');
}

pub fn write_signed(value: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(if value < 0 { b"-0x" } else { b"0x" });
    out.put_hex(value.unsigned_abs(), 1);
}
