//! What the linker and the driver read: relocations, calls, prototypes, unified tables and metadata.

use cudump_binary::RelocationKind;

use super::subject::{Section, Shown, Subject, string_at, to_words};
use super::text::Text;

/// What a relocation takes from its symbol, by number.
const SYMBOL_KINDS: [&str; 10] =
    ["ADDR", "GADDR", "FDESC", "HEADER_INDEX", "BINDLESSOFF", "PCREL", "CBANK", "INSTR", "CLEAR", "UADDR"];

pub fn relocations(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let address_mask = if subject.cubin.is_64_bit() { u64::MAX } else { u32::MAX.into() };
    for relocation in subject.cubin.relocations(section.index)? {
        let kind = match relocation.kind.0 {
            1 if subject.has_old_layout() => "R_NV_32",
            2 if subject.has_old_layout() => "R_NV_64",
            kind => name(kind),
        };
        match subject.has_old_layout() {
            true => text.decimal("", relocation.offset),
            false => text.hex("", relocation.offset),
        }
        text.put("    ");
        text.parts(&[subject.symbol_name(relocation.symbol)?, b"    ", kind.as_bytes()]);
        relocation.addend.into_iter().for_each(|addend| text.hex("    ", addend as u64 & address_mask));
        text.put("\n");
    }
    Ok(())
}

fn name(relocation: u32) -> &'static str {
    RelocationKind(relocation).name().unwrap_or("UNKNOWN REL TYPE")
}

/// Describes kinds of relocation to drivers that are older than they are.
pub fn relocation_actions(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let mut records = subject.data(section)?.as_chunks::<8>().0.iter();
    let base = records.next().map_or(0, |&header| u64::from_le_bytes(header) as u32);
    writeln!(text, "Header : Base Relocation : {}", name(base));
    text.put("Reloc type : Symbol Kind,Addend Shift,Source Position1,length1,Destination Position1,");
    text.put("Source Position2,length2,Destination Position2\n");
    for (index, [symbol_kind, fields @ ..]) in (0..).zip(records) {
        write!(text, "{} : ", name(base.saturating_add(index)));
        SYMBOL_KINDS
            .get(usize::from(*symbol_kind))
            .into_iter()
            .for_each(|kind| write!(text, "EIVALUE_SYM_KIND_{kind}"));
        fields.iter().for_each(|field| write!(text, ",{field}"));
        text.put("\n");
    }
    Ok(())
}

pub fn call_graph(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    for &[caller, callee] in to_words(subject.data(section)?).as_chunks().0 {
        writeln!(text, " <{},{}>", caller as i32, callee as i32);
    }
    Ok(())
}

pub fn prototypes(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let strings = strings(subject)?;
    for &[function, prototype] in to_words(subject.data(section)?).as_chunks().0 {
        write!(text, " <{},{}(", function as i32, prototype as i32);
        text.parts(&[string_at(strings, prototype)?, b")>\n"]);
    }
    Ok(())
}

pub fn unified_entries(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let (entries, rest) = subject.data(section)?.as_chunks::<32>();
    for entry in entries {
        let [first, offset, id, more_id] = [0, 1, 2, 3].map(|index| u64::from_le_bytes(entry.as_chunks().0[index]));
        let (symbol, attributes) = (first as u32, first >> 32);
        writeln!(text, " <symidx={symbol:#x},attr={attributes:#x},offset={offset:#x},id=({id:08x},{more_id:08x})>");
    }
    if rest.is_empty() { Ok(()) } else { Err("the section ends within an entry".into()) }
}

/// Each record is a number, a name, and a count of values that each follow their format.
pub fn metadata(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let (strings, words) = (strings(subject)?, to_words(subject.data(section)?));
    let mut rest = &words[..];
    while !rest.is_empty() {
        let cut = "the section ends within a record";
        let (&[number, name, count], after) = rest.split_first_chunk().ok_or(cut)?;
        write!(text, "\t<{number:#x}>\tName:\t");
        text.parts(&[string_at(strings, name)?, b"\n"]);
        let values;
        (values, rest) = after.split_at_checked((count as usize).saturating_mul(2)).ok_or(cut)?;
        for &[format, value] in values.as_chunks().0 {
            match format {
                1 => writeln!(text, "\t\tFormat: EMFMT_WORD   : {value:#x}"),
                2 => writeln!(text, "\t\tFormat: EMFMT_INDEX  : {value:#x}"),
                3 => text.parts(&[b"\t\tFormat: EMFMT_STRING : ", string_at(strings, value)?, b"\n"]),
                _ => {}
            }
        }
        text.put("\n");
    }
    Ok(())
}

fn strings<'a>(subject: &Subject<'a>) -> Shown<&'a [u8]> {
    subject.named(b".strtab").map_or(Ok(&[]), |section| subject.data(section))
}
