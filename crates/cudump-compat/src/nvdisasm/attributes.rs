//! Where a listing divides an attribute's value otherwise than the table of attributes does.

use std::ops::Range;

use cudump_binary::{Attribute, AttributeField, AttributeFormat, AttributeId, AttributeLayout, FieldKind, SectionKind};

use crate::release::Nvdisasm;

/// Whether sections of this kind have a structure of their own, and show no symbols.
pub fn is_described(kind: SectionKind) -> bool {
    [
        SectionKind::INFO,
        SectionKind::CALL_GRAPH,
        SectionKind::PROTOTYPES,
        SectionKind::RELOCATION_ACTIONS,
        SectionKind::EMBEDDED_HOST,
    ]
    .contains(&kind)
}

/// Where in its section the value lies, if a size stands before it.
pub fn sized_value(attribute: &Attribute<'_>) -> Option<Range<u64>> {
    let start = attribute.offset as u64 + 4;
    (attribute.format == AttributeFormat::Sized).then_some(start..start + attribute.value.len() as u64)
}

/// What no field covers is shown as bytes.
pub fn visit_fields(attribute: &Attribute<'_>, release: &Nvdisasm, mut visit: impl FnMut(AttributeField)) {
    let layout = match attribute.id {
        AttributeId(number) if number >= release.attribute_count => None,
        // NVIDIA's tool takes every annotation for a spill, and all of them for one element.
        AttributeId::ANNOTATIONS if release.marks_spills => {
            Some(AttributeLayout::Run(&[], &[FieldKind::Word, FieldKind::CodeAddress]))
        }
        AttributeId::ANNOTATIONS => Some(AttributeLayout::Record(&[FieldKind::Word])),
        id => id.layout(),
    };
    let mut starts_element =
        attribute.id == AttributeId::ANNOTATIONS && attribute.format == AttributeFormat::Sized && layout.is_some();
    let labels_addresses = release.labels_addresses || attribute.id == AttributeId::INDIRECT_BRANCH_TARGETS;
    attribute.visit_fields(layout, |mut field| {
        if std::mem::take(&mut starts_element) {
            field.element = Some(0);
        }
        if field.kind == FieldKind::CodeAddress && !labels_addresses {
            field.kind = FieldKind::Word;
        }
        visit(field);
    });
}

/// Whether a number is shown without leading zeros.
pub fn is_short(attribute: &Attribute<'_>, field: &AttributeField) -> bool {
    let is_of_branch =
        attribute.id == AttributeId::INDIRECT_BRANCH_TARGETS && attribute.format == AttributeFormat::Sized;
    is_of_branch && field.kind != FieldKind::CodeAddress
}
