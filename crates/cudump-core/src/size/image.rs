//! Divides an unpacked image among its functions and its kinds of section.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cudump_binary::{Cubin, Fault, SectionKind, constant_bank};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::debug_information;
use crate::inputs::{kernel_names, ptx_functions};
use crate::shares::shares;

/// A section's name is a short prefix and then a function's, which may have dots too.
const MAX_PREFIX_LENGTH: usize = 48;
/// Names may overlap in their table, and so stand for any amount of text.
const NAME_BYTES_PER_BYTE: usize = 8;
const ELF_HEADERS: &str = "[ELF headers]";

#[derive(Default)]
pub struct Division {
    pub functions: Vec<Function>,
    /// Such as `.text` and `.nv.info`, without the function's name.
    pub sections: Vec<String>,
    /// They add up to the image's unpacked size.
    pub pieces: Vec<Piece>,
}

pub struct Function {
    pub name: Box<[u8]>,
    /// Of its machine code.
    pub hash: Option<u64>,
    pub is_kernel: bool,
}

pub struct Piece {
    pub owner: Owner,
    pub section: usize,
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Function(usize),
    /// What `-lineinfo` and `-G` add.
    DebugInformation,
    /// All else, which the functions share.
    Shared,
}

impl Piece {
    pub fn function(&self) -> Option<usize> {
        if let Owner::Function(index) = self.owner { Some(index) } else { None }
    }
}

impl Division {
    pub fn whole(section: &str, size: u64) -> Self {
        Self { sections: vec![section.into()], ..Self::default() }.with_rest(0, size)
    }

    pub fn of_ptx(text: &[u8], size: u64) -> Self {
        let mut division = Self { sections: vec!["PTX".into()], ..Self::default() };
        for (index, function) in ptx_functions(text).into_iter().enumerate() {
            division.functions.push(Function { name: function.name.into(), hash: None, is_kernel: function.is_kernel });
            let size = (function.span.len() as u64).saturating_sub(debug_information::in_ptx(&text[function.span]));
            division.pieces.push(Piece { owner: Owner::Function(index), section: 0, size });
        }
        // In damaged text, a debug section may seem to run over functions.
        let rest = size.saturating_sub(division.pieces.iter().map(|piece| piece.size).sum());
        let debug_size = debug_information::in_ptx(text).min(rest);
        division.pieces.push(Piece { owner: Owner::DebugInformation, section: 0, size: debug_size });
        division.with_rest(0, size)
    }

    /// A function has its sections, and their names and symbols.
    pub fn of_cubin(bytes: Cow<'_, [u8]>, size: u64) -> Result<Self, Fault> {
        let cubin = Cubin::parse(bytes)?;
        let Some((mut division, mut pieces)) = Self::by_names(&cubin) else { return Ok(Self::whole("cubin", size)) };
        let (sections, length) = (cubin.sections(), cubin.image().len() as u64);
        // Mercury's sections share bytes with the ordinary ones before them in the table.
        let mut in_file: Vec<_> = (0..sections.len()).filter(|&index| sections[index].has_bytes()).collect();
        in_file.sort_by_key(|&index| sections[index].offset);
        let mut covered = 0;
        for index in in_file {
            let end = sections[index].offset.saturating_add(sections[index].size).min(length);
            pieces[index].size = end.saturating_sub(covered.max(sections[index].offset));
            covered = covered.max(end);
        }

        division.take_table_entries(&cubin, &mut pieces)?;
        let headers = division.sections.len();
        division.sections.push(ELF_HEADERS.into());
        division.pieces.extend(pieces);
        // A text cubin has been made into an ELF file of another size.
        if cubin.is_text() {
            let sizes = shares(size, division.pieces.iter().map(|piece| piece.size).collect());
            division.pieces.iter_mut().zip(sizes).for_each(|(piece, size)| piece.size = size);
        }
        Ok(division.with_rest(headers, size))
    }

    /// Moves each function's symbols and names out of the tables' `pieces`.
    fn take_table_entries(&mut self, cubin: &Cubin<'_>, pieces: &mut [Piece]) -> Result<(), Fault> {
        let mut sizes = vec![[0; 3]; self.functions.len()];
        for (index, piece) in pieces.iter().enumerate() {
            piece
                .function()
                .into_iter()
                .for_each(|function| sizes[function][0] += cubin.section_name(index).len() as u64 + 1);
        }
        let mut room = cubin.image().len();
        for symbol in cubin.symbols()? {
            if let Some(function) =
                symbol.section().and_then(|section| pieces.get(section)?.function()).filter(|_| room > 0)
            {
                let length = symbol.name().len();
                room = room.saturating_sub(length);
                sizes[function][1] += if cubin.is_64_bit() { 24 } else { 16 };
                sizes[function][2] += length as u64 + 1;
            }
        }
        let symbols = cubin.sections().iter().position(|section| section.kind == SectionKind::SYMTAB);
        let tables =
            [cubin.section_index(b".shstrtab"), symbols, symbols.map(|table| cubin.sections()[table].link as usize)];
        for (column, table) in tables.into_iter().enumerate() {
            let Some(table) = table.and_then(|table| pieces.get_mut(table)) else { continue };
            for (function, sizes) in sizes.iter().enumerate() {
                let size = sizes[column].min(table.size);
                table.size -= size;
                self.pieces.push(Piece { owner: Owner::Function(function), section: table.section, size });
            }
        }
        Ok(())
    }

    /// Also returns an empty piece for each section.
    fn by_names(cubin: &Cubin<'_>) -> Option<(Self, Vec<Piece>)> {
        let mut room = NAME_BYTES_PER_BYTE * cubin.image().len();
        let names = (0..cubin.sections().len()).map(|index| {
            let name = cubin.section_name(index);
            room = room.checked_sub(name.len())?;
            Some(name)
        });
        let names: Vec<_> = names.collect::<Option<_>>()?;
        let (mut division, mut functions, mut prefixes) = (Self::default(), HashMap::default(), HashMap::default());
        let kernels = kernel_names(cubin).unwrap_or_default();
        // The same instructions may read other constants of their own. Bank 0 only has parameters.
        let mut constants = HashMap::<_, u64>::default();
        for (index, name) in names.iter().enumerate() {
            if let Some((1.., owner @ [_, ..])) = constant_bank(name) {
                *constants.entry(owner).or_default() ^= xxh3_64(cubin.section_data(index).unwrap_or_default());
            }
        }
        for function in cubin.functions() {
            let is_kernel = kernels.binary_search_by_key(&function.section, |kernel| kernel.0).is_ok();
            functions.insert(function.name, division.functions.len());
            division.functions.push(Function {
                name: function.name.into(),
                hash: Some(xxh3_64(function.code) ^ constants.get(function.name).unwrap_or(&0)),
                is_kernel,
            });
        }
        let pieces = names.into_iter().map(|name| {
            let dots = memchr::memrchr_iter(b'.', &name[..name.len().min(MAX_PREFIX_LENGTH)]);
            let owner = dots.into_iter().find_map(|dot| Some((&name[..dot], *functions.get(&name[dot + 1..])?)));
            let prefix = owner.map_or(name, |(prefix, _)| prefix);
            let section = *prefixes.entry(prefix).or_insert_with(|| {
                division.sections.push(String::from_utf8_lossy(prefix).into_owned());
                division.sections.len() - 1
            });
            let owner = match owner {
                _ if debug_information::is_section(prefix) => Owner::DebugInformation,
                Some((_, function)) => Owner::Function(function),
                None => Owner::Shared,
            };
            Piece { owner, section, size: 0 }
        });
        let pieces = pieces.collect();
        Some((division, pieces))
    }

    fn with_rest(mut self, section: usize, size: u64) -> Self {
        let rest = size.saturating_sub(self.pieces.iter().map(|piece| piece.size).sum());
        self.pieces.retain(|piece| piece.size > 0);
        self.pieces.push(Piece { owner: Owner::Shared, section, size: rest });
        self
    }

    /// Joins the pieces of each owner, for when no table asks for sections.
    pub fn without_sections(mut self) -> Self {
        let mut sizes = BTreeMap::new();
        self.pieces.iter().for_each(|piece| *sizes.entry(piece.owner).or_default() += piece.size);
        self.pieces = sizes.into_iter().map(|(owner, size)| Piece { owner, section: 0, size }).collect();
        self.sections = vec![String::new()];
        self
    }
}
