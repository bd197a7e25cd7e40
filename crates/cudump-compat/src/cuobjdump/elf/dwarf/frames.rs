//! `.debug_frame`. Registers have numbers too large for gimli's own reader of it.

use foldhash::HashMap;
use gimli::{DwCfa, Format, Reader as _, constants as dw};

use super::expression::{self, Registers};
use super::reader::{Reader, address_size, reader};
use super::registers::Register;
use crate::cuobjdump::elf::subject::{Section, Shown, Subject};
use crate::cuobjdump::elf::text::Text;

const NO_RETURN_ADDRESS: u64 = 0xffff_ffff;
/// The bits of an opcode that hold an operand, where the others are not 0.
const OPERAND: u8 = 0x3f;

pub fn show(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let all = reader(subject, section)?;
    if all.is_empty() {
        return Ok(());
    }
    let mut symbols = HashMap::default();
    for relocations in subject.relocations_of(section).filter(|section| section.name.starts_with(b".rel")) {
        for relocation in subject.cubin.relocations(relocations.index)? {
            symbols.entry(relocation.offset).or_insert(relocation.symbol);
        }
    }
    writeln!(text, "decodeDebugFrame, frameBuf {:#x}, total_length {}", first_word(all), all.len());
    let mut rest = all;
    while !rest.is_empty() {
        let (length, format) = rest.read_initial_length()?;
        let mut entry = rest.split(length)?;
        let (id, is_common) = match format {
            Format::Dwarf32 if subject.has_old_layout() => entry.read_i32().map(|id| (id.into(), id == -1))?,
            Format::Dwarf32 => entry.read_u32().map(|id| (id.into(), id == u32::MAX))?,
            Format::Dwarf64 => entry.read_i64().map(|id| (id, id == -1))?,
        };
        if is_common {
            common(subject, &mut entry, length, id, text)?;
            let (size, next) = (entry.len(), first_word(all.range_from(entry.offset_from(all)..)));
            writeln!(text, "  initial instructions: {size} bytes, ptr = {next:#x}, frameBuf = {:#x}", first_word(all));
        } else {
            let symbol = symbols.get(&(entry.offset_from(all) as u64));
            let size = address_size(subject);
            writeln!(text, " Debug Frame Description Entry\n  length:                 {length}");
            writeln!(text, "  CIE_pointer:            {id}");
            let (start, range) = (entry.read_address(size)?, entry.read_address(size)?);
            if subject.has_old_layout() {
                let [start, range] =
                    [start, range].map(|value| if value == 0 { "0".into() } else { format!("{value:#x}") });
                writeln!(text, "  initial_location:       {start}\n  address_range:          {range}");
            } else {
                writeln!(text, "  initial_location:       {start:#x}\n  address_range:          {range:#x}");
                let function = symbol.map_or(Ok(&b"N/A"[..]), |&symbol| subject.symbol_name(symbol))?;
                text.parts(&[b"  function:               ", function, b"\n"]);
            }
            writeln!(text, "  instructions: {} bytes", entry.len());
        }
        while !entry.is_empty() {
            instruction(subject, &mut entry, text)?;
        }
    }
    Ok(())
}

/// What NVIDIA prints as a pointer is the word that it points to.
fn first_word(mut reader: Reader<'_>) -> u32 {
    reader.read_u32().unwrap_or(0)
}

/// A common information entry, up to its instructions.
fn common(subject: &Subject<'_>, entry: &mut Reader<'_>, length: usize, id: i64, text: &mut Text<'_>) -> Shown {
    let (version, augmentation) = (entry.read_u8()?, entry.read_null_terminated_slice()?.slice());
    let sizes = if version >= 4 { Some((entry.read_u8()?, entry.read_u8()?)) } else { None };
    let (before_code, code_factor) = (entry.len(), entry.read_uleb128()?);
    let (before_data, data_factor) = (entry.len(), entry.read_sleb128()?);
    writeln!(text, "CIE length {length}, cie_id {id}\nversion {version}\naugmentation slen {}", augmentation.len() + 1);
    text.parts(&[b"augmentation ", augmentation, b"\n"]);
    writeln!(text, "code_align_factor slen {}", before_code - before_data);
    writeln!(text, "data_align_factor slen {}", before_data - entry.len());
    writeln!(text, " Debug Frame Common Information Entry\n  length:                 {length}");
    writeln!(text, "  CIE_id :                {id}\n  version:                {version}");
    text.parts(&[b"  augmentation:           ", augmentation, b"\n"]);
    if let Some((address, segment)) = sizes {
        writeln!(text, "  address size:           {address}\n  segment selector size:  {segment}");
    }
    writeln!(text, "  code align factor:      {code_factor:x}\n  data align factor:      {data_factor}");
    match if version == 1 { entry.read_i8()? as u64 } else { entry.read_uleb128()? } {
        NO_RETURN_ADDRESS => writeln!(text, "  return address register {NO_RETURN_ADDRESS:#x}"),
        code if subject.has_old_layout() => writeln!(text, "  return address register {code}"),
        code => writeln!(text, "  return address register {}", Register::new(subject, code)),
    }
    Ok(())
}

fn instruction(subject: &Subject<'_>, entry: &mut Reader<'_>, text: &mut Text<'_>) -> Shown {
    let byte = entry.read_u8()?;
    let (opcode, operand) = (DwCfa(if byte > OPERAND { byte & !OPERAND } else { byte }), byte & OPERAND);
    let register = |entry: &mut Reader<'_>| Register::read(subject, entry);
    let name = opcode.static_string().ok_or_else(|| format!("the instruction {byte:#x} is unknown"))?;
    text.parts(&[b"  ", name.as_bytes()]);
    match opcode {
        dw::DW_CFA_nop | dw::DW_CFA_remember_state | dw::DW_CFA_restore_state => {}
        dw::DW_CFA_set_loc => write!(text, " address {}", entry.read_address(address_size(subject))?),
        dw::DW_CFA_advance_loc => write!(text, " delta {operand}"),
        dw::DW_CFA_advance_loc1 => write!(text, " delta {}", entry.read_u8()?),
        dw::DW_CFA_advance_loc2 => write!(text, " delta {}", entry.read_u16()?),
        dw::DW_CFA_advance_loc4 => write!(text, " delta {}", entry.read_u32()?),
        dw::DW_CFA_offset => write!(text, " offset {:x}, register R{operand}", entry.read_uleb128()?),
        dw::DW_CFA_restore => write!(text, " register R{operand}"),
        dw::DW_CFA_offset_extended | dw::DW_CFA_val_offset => {
            write!(text, " register {}, offset {:x}", register(entry)?, entry.read_uleb128()?);
        }
        dw::DW_CFA_offset_extended_sf | dw::DW_CFA_val_offset_sf => {
            write!(text, " register {}, offset {:x}", register(entry)?, entry.read_sleb128()?);
        }
        dw::DW_CFA_restore_extended | dw::DW_CFA_def_cfa_register => write!(text, " register {}", register(entry)?),
        dw::DW_CFA_undefined => write!(text, "  {}", register(entry)?),
        dw::DW_CFA_same_value => write!(text, " {}", register(entry)?),
        dw::DW_CFA_register => write!(text, " register {}, {}", register(entry)?, register(entry)?),
        dw::DW_CFA_def_cfa => write!(text, " register {}, offset {}", register(entry)?, entry.read_uleb128()?),
        dw::DW_CFA_def_cfa_sf => write!(text, " register {}, offset {}", register(entry)?, entry.read_sleb128()?),
        dw::DW_CFA_def_cfa_offset => write!(text, " offset {}", entry.read_uleb128()?),
        dw::DW_CFA_def_cfa_offset_sf => write!(text, " offset {}", entry.read_sleb128()?),
        dw::DW_CFA_def_cfa_expression | dw::DW_CFA_expression | dw::DW_CFA_val_expression => {
            if opcode != dw::DW_CFA_def_cfa_expression {
                write!(text, " {},", register(entry)?);
            }
            // CUDA 12.0 puts the block's form before its length. No true block starts with 5, which is no operation.
            if entry.slice().starts_with(&[dw::DW_FORM_block.0 as u8, 5]) {
                entry.skip(1)?;
            }
            let length = usize::try_from(entry.read_uleb128()?)?;
            let block = entry.split(length)?;
            text.put(" ");
            expression::bytes(subject, block, 20, text);
            expression::in_parentheses(subject, block, Registers::Machine, text)?;
        }
        _ => return Err(format!("the operands of {name} are unknown").into()),
    }
    text.put("\n");
    Ok(())
}
