//! The records of `.nv.info` and `.nv.compat`.

use cudump_binary::{Attribute, AttributeFormat, AttributeId};

use super::attribute_values::{self, Value};
use super::subject::{Damage, Section, Shown, Subject, to_words};
use super::text::Text;

pub fn information(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let name = |id: AttributeId| id.name().filter(|_| !subject.release.unnamed_attributes.contains(&id.0));
    records(subject, section, text, name, attribute_values::information)
}

pub fn compatibility(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let name = |id: AttributeId| match id.0 {
        number if number == subject.release.compatibility_attributes_end => Some("EICOMPAT_ATTR_ERROR_LAST"),
        number if subject.release.unnamed_compatibility_attributes.contains(&number) => None,
        _ => id.compatibility_name(),
    };
    records(subject, section, text, name, attribute_values::compatibility)
}

/// A value that is damaged costs only itself, and the first is reported.
fn records(
    subject: &Subject<'_>,
    section: Section<'_>,
    text: &mut Text<'_>,
    name: impl Fn(AttributeId) -> Option<&'static str>,
    write_value: fn(&Subject<'_>, &Attribute<'_>, &str, Value<'_>, &mut Text<'_>) -> Shown,
) -> Shown {
    let mut outcome = Ok(());
    for (number, attribute) in (1..).zip(subject.cubin.attributes(section.index)) {
        let attribute = attribute?;
        let Attribute { id, format, value, .. } = attribute;
        let name = name(id).unwrap_or("unknown Attribute");
        let words;
        let (format, value) = match (format, value) {
            (AttributeFormat::Byte, &[byte]) => ("BVAL", Some(Value::Byte(byte))),
            (AttributeFormat::Half, &[low, high]) => ("HVAL", Some(Value::Half(u16::from_le_bytes([low, high])))),
            (AttributeFormat::Sized, _) => {
                words = to_words(value);
                ("SVAL", Some(Value::Words(&words)))
            }
            _ => ("NVAL", None),
        };
        match subject.has_old_layout() {
            true => text.hex("\t<", number),
            // Decimal, in spite of the prefix.
            false => text.decimal("\t<0x", number),
        }
        text.parts(&[b">\n\tAttribute:\t", name.as_bytes(), b"\n\tFormat:\tEIFMT_", format.as_bytes(), b"\n"]);
        if let Some(value) = value {
            text.put("\tValue:\t");
            let written = write_value(subject, &attribute, name, value, text);
            outcome = outcome.and(written.map_err(|Damage(cause)| Damage(format!("{name}: {cause}"))));
            text.put("\n");
        }
    }
    outcome
}
