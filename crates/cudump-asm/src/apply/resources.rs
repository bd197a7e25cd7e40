//! Gives a function the registers, barriers and memory that its directives say, and that its code needs.

use cudump_analysis::StaticShared;
use cudump_binary::{Abi, AttributeId, DraftAttribute, DraftSection, DraftSymbol, Fault, SectionKind, SymbolKind};
use cudump_sass::Diagnostic;

use super::editor::Editor;
use super::needs::Needs;
use crate::encode::{Encoded, most_registers};
use crate::references::is_kernel;
use crate::resources::{Resources, SHAPES, is_relocatable};
use crate::source::FunctionText;

const REGISTERS_PER_BLOCK: u64 = 65536;
/// Registers are handed out in these steps.
const REGISTER_UNIT: u32 = 8;
const WARP: u64 = 32;
/// Where the old ABI has the number of barriers, in a section's flags.
const BARRIER_SHIFT: u32 = 20;
const WRITABLE_MEMORY: u64 = 3;
const SHARED_ALIGNMENT: u64 = 16;
/// In `st_other`.
const IN_SHARED_MEMORY: u8 = 0x40;
/// More takes a launch that asks for it, as dynamic shared memory.
const MAX_STATIC_SHARED: u64 = 48 << 10;

impl Editor<'_> {
    pub(super) fn resources(
        &mut self,
        text: &FunctionText,
        section: usize,
        code: &Encoded<'_>,
        has_changed: bool,
    ) -> Result<(), Fault> {
        let catalog = &self.study.catalog;
        let old = Resources::of(catalog, section, &self.study.satellites[section].read_attributes(catalog.cubin));
        let said = &text.resources;
        let is_lowered = [(said.registers, old.registers), (said.barriers, old.barriers)]
            .iter()
            .any(|(new, old)| new.is_some() && new < old);
        let needs = (has_changed || is_lowered).then(|| self.needs_with_callees(section, code));
        if let Some(needs) = needs.as_ref().filter(|_| has_changed) {
            self.announce(section, needs);
        }
        let registers = self.registers(text, &old, needs.as_ref());
        if Some(registers) != old.registers {
            self.set_registers(section, registers);
            self.raise_in_callers(section, |editor, caller| editor.raise_registers(caller, registers));
        }
        let barriers = said.barriers.or(old.barriers).max(needs.map(|needs| needs.barriers)).unwrap_or(0);
        if Some(barriers) != old.barriers {
            self.set_barriers(section, barriers);
            self.raise_in_callers(section, |editor, caller| {
                if editor.study.catalog.sections[caller].launch.barriers < barriers {
                    editor.set_barriers(caller, barriers);
                }
            });
        }
        if let Some((new, old)) = said.stack.zip(old.stack).filter(|(new, old)| new != old) {
            self.change_figure(section, AttributeId::FRAME_SIZE, |_| new);
            self.grow_stack(section, i64::from(new) - i64::from(old));
            self.raise_in_callers(section, |editor, caller| editor.grow_stack(caller, new.saturating_sub(old).into()));
        }
        if let Some(shared) = said.shared.filter(|&shared| Some(shared) != old.shared) {
            self.set_shared(text, section, shared)?;
        }
        for (((_, id), new), old) in SHAPES.into_iter().zip(said.shapes).zip(old.shapes) {
            if let Some(shape) = new.filter(|_| new != old) {
                self.set_shape(text, section, id, shape);
            }
        }
        if !said.parameters.is_empty() && said.parameters != old.parameters {
            self.set_parameters(text, section);
        }
        Ok(())
    }

    fn needs_with_callees(&self, section: usize, code: &Encoded<'_>) -> Needs {
        let (catalog, mut needs) = (&self.study.catalog, Needs::of(code.instructions(self.study.set)));
        if is_kernel(catalog, section) && !is_relocatable(catalog.cubin) {
            let own = &catalog.sections[section];
            for callee in catalog.reached_from(section).into_iter().filter_map(|callee| catalog.sections.get(callee)) {
                needs.registers = needs.registers.max(callee.registers.min(own.registers) as u32);
                needs.barriers = needs.barriers.max(callee.launch.barriers.min(own.launch.barriers));
            }
        }
        needs
    }

    fn registers(&mut self, text: &FunctionText, old: &Resources, needs: Option<&Needs>) -> u32 {
        let (said, most) =
            (text.resources.registers.or(old.registers).unwrap_or(0), most_registers(self.study.set) as u32);
        let mut registers = said;
        if let Some(Needs { registers: needed, last_register_at, reallocated, .. }) = needs {
            let limit = reallocated.map_or(most, |reallocated| reallocated.max(said));
            match text.lines.get(*last_register_at).filter(|_| *needed > limit) {
                Some(line) => {
                    let message = format!("with this, a thread needs {needed} registers, but it has at most {limit}");
                    self.mistakes.push(Diagnostic::new(line.span.clone(), message));
                }
                // Where warps trade registers, the count is what each starts with.
                None if reallocated.is_none() => registers = said.max(*needed),
                None => {}
            }
        }
        let shapes = [0, 1].map(|index| text.resources.shapes[index].or(old.shapes[index]));
        let threads =
            shapes.into_iter().flatten().map(|shape| shape.into_iter().fold(1, u32::saturating_mul)).max().unwrap_or(0);
        let allocated = u64::from(registers).next_multiple_of(REGISTER_UNIT.into());
        let total = u64::from(threads).next_multiple_of(WARP).saturating_mul(allocated);
        if total > REGISTERS_PER_BLOCK && (Some(registers) > old.registers || shapes[..] != old.shapes[..2]) {
            let message = format!(
                "{threads} threads with {registers} registers each could not be launched, since a block has {REGISTERS_PER_BLOCK} at most"
            );
            self.mistakes.push(Diagnostic::new(text.span.clone(), message));
        }
        registers
    }

    pub(super) fn raise_registers(&mut self, section: usize, registers: u32) {
        if self.registers_and_frame(section)[0] < registers {
            self.set_registers(section, registers);
        }
    }

    fn set_registers(&mut self, section: usize, registers: u32) {
        let header = &mut self.draft.sections[section];
        if header.info >> 24 != 0 || self.study.set.sm() < 90 {
            header.info = header.info & 0xff_ffff | registers << 24;
        }
        self.change_figure(section, AttributeId::REGCOUNT, |_| registers);
        for limit in self.attributes(section).iter_mut().filter(|attribute| attribute.id == AttributeId::MAXREG_COUNT) {
            if limit.value.first().is_some_and(|&limit| u32::from(limit) < registers) {
                *limit = DraftAttribute::of_half(limit.id, registers as u16);
            }
        }
    }

    fn set_barriers(&mut self, section: usize, barriers: u32) {
        let has_attribute = self.attributes(section).iter().any(|attribute| attribute.id == AttributeId::NUM_BARRIERS);
        if has_attribute || self.study.catalog.cubin.abi() == Abi::New {
            self.set_attribute(section, DraftAttribute::of_byte(AttributeId::NUM_BARRIERS, barriers as u8));
        } else {
            let flags = &mut self.draft.sections[section].flags;
            *flags = *flags & !(0x7f << BARRIER_SHIFT) | u64::from(barriers) << BARRIER_SHIFT;
        }
    }

    pub(super) fn grow_stack(&mut self, section: usize, growth: i64) {
        // The largest number stands for a stack that recursion leaves open.
        let grow = |size: u32| {
            if size == u32::MAX { size } else { (i64::from(size) + growth).clamp(0, (u32::MAX - 1).into()) as u32 }
        };
        self.change_figure(section, AttributeId::MIN_STACK_SIZE, grow);
    }

    fn set_shared(&mut self, text: &FunctionText, section: usize, bytes: u64) -> Result<(), Fault> {
        let catalog = &self.study.catalog;
        let (existing, is_relocatable) = (catalog.sections[section].shared_memory, is_relocatable(catalog.cubin));
        let old = existing.map_or(0, |shared| catalog.cubin.sections()[shared].size);
        let mistake = match () {
            () if bytes > MAX_STATIC_SHARED.max(old) => "a kernel has at most 49152 bytes of static shared memory",
            () if !is_kernel(catalog, section) => "only a kernel has shared memory of its own",
            () if text.resources.has_dynamic_shared => {
                "the code finds its dynamic shared memory where the static part ended; once you have moved those \
                 addresses to the new end, delete `.dynamic_shared`"
            }
            () if is_relocatable && existing.is_some() => {
                "before linking, the variables in shared memory give its size"
            }
            () => "",
        };
        if !mistake.is_empty() {
            self.mistakes.push(Diagnostic::new(text.span.clone(), mistake));
            return Ok(());
        }
        let size = bytes + StaticShared::of(catalog, section).reserved;
        if let Some(shared) = existing {
            self.draft.sections[shared].new_size = Some(size);
            return Ok(());
        }
        let kind = if is_relocatable { SectionKind::SHARED } else { SectionKind::NOBITS };
        let new = DraftSection {
            kind: kind.0,
            flags: WRITABLE_MEMORY,
            size,
            alignment: SHARED_ALIGNMENT,
            ..Default::default()
        };
        let shared = self.add_satellite(section, ".nv.shared.", new);
        let name = self.draft.section_name(shared).to_vec();
        self.draft.add_symbol(&DraftSymbol {
            name: &name,
            kind: SymbolKind::SECTION.0,
            section: shared,
            ..Default::default()
        })?;
        if is_relocatable {
            // The linker lays out variables, whose value is their alignment until then.
            let (name, kind) = (&[b"$", &text.name[..], b"$shared"].concat(), SymbolKind::CUDA_OBJECT.0);
            let (other, value) = (IN_SHARED_MEMORY, SHARED_ALIGNMENT);
            self.draft.add_symbol(&DraftSymbol { name, kind, binding: 0, other, section: shared, value, size })?;
        }
        Ok(())
    }
}
