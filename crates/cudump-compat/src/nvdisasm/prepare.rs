//! Makes a [`Document`]: decodes a cubin's code, labels its places and names its operands.

use std::sync::OnceLock;

use cudump_analysis::{Catalog, Code, Evidence};
use cudump_binary::{Abi, Cubin, SectionKind};
use cudump_core::ordered;

use super::document::{Document, Flow};
use super::request::{Request, View};
use super::routine::{self, Routine};
use super::{numbering, operands, stack_targets};
use crate::listing::{Block, Decoder, Disassembly, header_flags};
use crate::release::{self, Nvdisasm};

/// These are shown through what refers to them.
const UNLISTED: [SectionKind; 7] = [
    SectionKind(0),
    SectionKind::SYMTAB,
    SectionKind::STRTAB,
    SectionKind::REL,
    SectionKind::RELA,
    SectionKind::SYMTAB_SHNDX,
    SectionKind::RESOLVED_RELA,
];

impl<'a> Document<'a> {
    /// `texts` is where those of the instructions are kept.
    pub fn new(catalog: &'a Catalog<'a>, request: &Request, texts: &'a OnceLock<Disassembly>) -> Result<Self, String> {
        let (cubin, target) = (catalog.cubin, catalog.cubin.target());
        let needs_flow = request.view.has_life_ranges() || matches!(request.view, View::Graph { .. });
        let release = release::nvdisasm_for(request.release, target, needs_flow && cubin.abi() == Abi::Old);
        let mut sections = listed_sections(catalog, request.functions.as_deref())?;
        // Beside life ranges, NVIDIA's tool keeps only the code, its attributes and its constants.
        if matches!(request.view, View::Listing(layout) if layout.life_ranges.is_some() && !layout.code_only) {
            sections.retain(|&index| {
                let section = &cubin.sections()[index];
                section.is_code()
                    || section.kind == SectionKind::INFO
                    || cubin.section_name(index).starts_with(b".nv.constant")
            });
        }
        let code: Vec<usize> = sections.iter().copied().filter(|&index| cubin.sections()[index].is_code()).collect();
        let (mut routines, (labels, addresses)) = ordered::join(
            || routines(catalog, &code, request, texts),
            || numbering::label_data(catalog, &sections, release),
        );
        let flow = Flow::new(cubin, &routines, request, release, needs_flow);
        if flow.has_reference && flow.follows_stack {
            routines.iter_mut().for_each(|routine| stack_targets::keep_those_of_nvidia(&mut routine.code));
        }
        let flags = header_flags::of_cubin(cubin, request.release);
        let mut document = Self { catalog, release, flags, sections: sections.clone(), routines, labels, flow };
        numbering::label_code(&mut document, &addresses);
        if flow.has_reference && (flow.is_subject || flow.follows_stack) {
            document.routines.iter_mut().for_each(|routine| routine.hide_dead_code(&document.labels));
        }

        let as_json = matches!(request.view, View::Json { .. });
        let size = |routine: &Routine<'_>| routine.code.bytes.len() as u64;
        let specials =
            ordered::collect(&document.routines, size, |routine| operands::specials(&document, routine, as_json));
        document.routines.iter_mut().zip(specials).for_each(|(routine, specials)| routine.specials = specials);
        if request.is_sorted {
            sections.sort_by_key(|&index| cubin.section_name(index));
        }
        Ok(Self { sections, ..document })
    }
}

fn routines<'a>(
    catalog: &'a Catalog<'a>,
    sections: &[usize],
    request: &Request,
    texts: &'a OnceLock<Disassembly>,
) -> Vec<Routine<'a>> {
    let (cubin, target) = (catalog.cubin, catalog.cubin.target());
    let decoder = Decoder::for_sm(target.number).in_syntax(request.syntax);
    let Some(set) = decoder.set else { return Vec::new() };
    let block = |&section: &usize| Block { address: 0, code: cubin.section_data(section).unwrap_or_default() };
    // A listing shows every instruction, and spelling them all together decodes them on the way.
    let is_spelled = matches!(request.view, View::Listing(_)) && set.word_size() == 16;
    let spell = || Disassembly::new(decoder, &Vec::from_iter(sections.iter().map(block)));
    let texts = is_spelled.then(|| texts.get_or_init(spell));
    let routine = |&(block, &section): &(usize, &usize)| {
        let spelled = Vec::from_iter(texts.into_iter().flat_map(|texts| texts.parts_of(block)));
        let forms = is_spelled.then(|| {
            let mut forms = Vec::with_capacity(spelled.iter().map(|part| part.records.len()).sum());
            spelled.iter().for_each(|part| forms.extend(part.records.iter().map(|record| record.form)));
            forms
        });
        let code = Code::of_decoded_section(set, catalog, section, forms);
        Routine::new(section, code, request.marks_pairs && routine::has_pairs(target)).with_texts(spelled)
    };
    let sections = Vec::from_iter(sections.iter().enumerate());
    ordered::collect(&sections, |&(_, &section)| cubin.sections()[section].size, routine)
}

impl Flow {
    fn new(
        cubin: &Cubin<'_>,
        routines: &[Routine<'_>],
        request: &Request,
        release: &Nvdisasm,
        is_subject: bool,
    ) -> Self {
        let unrecorded = routines.iter().flat_map(|routine| {
            let jumps = routine
                .code
                .jumps
                .iter()
                .filter(|jump| !matches!(jump.evidence, Evidence::Instruction | Evidence::Attribute));
            jumps.filter_map(|jump| routine.code.instruction(jump.position)).map(|instruction| instruction.flow())
        });
        let unrecorded: Vec<_> = unrecorded.collect();
        let is_old = cubin.header_target().number < release::FIRST_OF_12_9;
        // NVIDIA's tool gives up its analysis at an indirect branch whose targets the compiler did not record.
        let gives_up = unrecorded.contains(&cudump_sass::Flow::Branch);
        let has_reference = !is_old && !gives_up;
        let is_analysed = cubin.abi() == release.analysed_abi(cubin.target())
            && if is_old { is_subject || !gives_up } else { !gives_up && !request.view.has_life_ranges() };
        let follows_stack = request.follows_stack && is_analysed && unrecorded.contains(&cudump_sass::Flow::Reconverge);
        Self { is_subject, has_reference, names_targets: request.follows_stack || is_subject, follows_stack }
    }
}

fn listed_sections(catalog: &Catalog<'_>, functions: Option<&[usize]>) -> Result<Vec<usize>, String> {
    let section_of = |&index: &usize| {
        let symbol = catalog.symbols.get(index);
        symbol
            .map(|symbol| symbol.section())
            .ok_or_else(|| format!("No symbol with index {index}; 'cuobjdump -elf' lists them"))
    };
    let chosen: Option<Vec<_>> = functions.map(|indices| indices.iter().map(section_of).collect()).transpose()?;
    let all = catalog.cubin.sections().iter().enumerate();
    let listed = all.filter(|&(index, section)| {
        let is_chosen = !section.is_code() || chosen.as_ref().is_none_or(|chosen| chosen.contains(&Some(index)));
        is_chosen && !UNLISTED.contains(&section.kind) && !catalog.is_mercury(index)
    });
    Ok(listed.map(|(index, _)| index).collect())
}
