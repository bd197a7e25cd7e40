//! Writes a text cubin again after its code has been edited.

use crate::cubin::file::Cubin;
use crate::cubin::text_blocks::{Field, TextCubin};
use crate::{Fault, Result};

#[doc(hidden)]
impl Cubin<'_> {
    /// This text cubin with the code and resources of `edited`, which is a changed copy of the ELF file made of it.
    pub fn text_after_edit(&self, edited: &Cubin<'_>) -> Result<Vec<u8>> {
        let mut blocks = self.text.clone().unwrap_or_default();
        let functions = edited.functions().zip(edited.resources()?.functions);
        for (block, (function, resources)) in blocks.iter_mut().filter(|block| block.name == "code").zip(functions) {
            let section = &edited.sections()[function.section];
            let figures =
                [("reg", section.registers().into()), ("bar", section.barriers().into()), ("smem", resources.shared)];
            for (key, figure) in figures {
                let value = figure.to_string().into_bytes().into();
                match block.fields.iter_mut().find(|field| field.key == key) {
                    Some(field) => field.value = value,
                    None => block.fields.push(Field { key: key.into(), value, line: 0 }),
                }
            }
            let code = block.blocks.iter_mut().filter(|inner| inner.name == "bincode");
            code.for_each(|code| code.words = function.code.to_vec().into());
        }
        let mut text = Vec::new();
        TextCubin(blocks).write(&mut text).map_err(Fault::io)?;
        Ok(text)
    }
}
