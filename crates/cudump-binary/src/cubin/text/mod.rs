//! Text cubins, which nvcc wrote up to CUDA 2.3: blocks of `key = value` lines, of other blocks, and of hex words.

mod edited;
mod from_elf;
mod parse;
mod to_elf;

pub(super) use parse::{is_text_cubin, parse};
pub(super) use to_elf::to_elf;

use super::file::Cubin;
use super::text_blocks::TextCubin;
use crate::Result;

#[doc(hidden)]
impl Cubin<'_> {
    /// Whether it was read from the text form. Everything else then describes the ELF file that was made of that.
    pub fn is_text(&self) -> bool {
        self.text.is_some()
    }

    /// The text form, with only these of [`functions`](Self::functions), given by their positions.
    pub fn to_text(&self, functions: impl Iterator<Item = usize>) -> Result<TextCubin<'_>> {
        let Some(blocks) = &self.text else { return from_elf::from_elf(self, functions).map(TextCubin) };
        let (code, others): (Vec<_>, Vec<_>) = blocks.iter().partition(|block| block.name == "code");
        let code = functions.filter_map(|position| code.get(position).copied());
        Ok(TextCubin(others.into_iter().chain(code).cloned().collect()))
    }
}
