//! Turns a description into the flat tables that `cudump-sass` runs. Their types are in its `tables.rs`.

mod array;
mod characters;
mod compiler;
mod defaults;
mod printers;
mod steps;

use std::collections::BTreeMap;
use std::fmt::Write;

use characters::Characters;
use compiler::{Compiler, length_bounds, pattern};
pub use defaults::Defaults;

use crate::instruction_set::Resolved;
use crate::{Architecture, Bits, Description, Domain, Entry, Error, Family, Form, InstructionSet, Pattern, Piece};

/// The decoder sets this bit in a long word that starts between two 8-byte boundaries, which no GPU runs.
const MISALIGNED: Pattern = Pattern { mask: 1 << 64, value: 1 << 64 };
const NEVER: Pattern = Pattern { mask: 0, value: 1 };

/// The files that the generated module consists of.
#[derive(Debug)]
pub struct Compiled {
    /// Includes `text` as `text.txt`.
    pub rust: String,
    pub text: Vec<u8>,
    pub printers: String,
    /// A constant for each operation.
    pub operations: String,
}

/// Each description goes with the defaults at the same index.
pub fn compile(descriptions: &[Description], defaults: &[Defaults]) -> Result<Compiled, Error> {
    let mut compiler = Compiler::default();
    for (description, defaults) in descriptions.iter().zip(defaults) {
        let mut resolved = Resolved::default();
        for &architecture in &description.family.architectures {
            let set = InstructionSet::with_resolved(description, architecture, &mut resolved)?;
            compiler.instruction_set(description, defaults, architecture, set)?;
        }
    }
    let arrays = [
        ("INSTRUCTION_SETS", "InstructionSet", &compiler.sets),
        ("STARTS", "u16", &compiler.starts.items),
        ("CANDIDATES", "u16", &compiler.candidates.items),
        ("ENCODINGS", "Encodings", &compiler.encodings.items),
        ("DEFAULTS", "DefaultBits", &compiler.defaults.items),
        ("FORMS", "Form", &compiler.forms),
        ("DETAILS", "Details", &compiler.details),
        ("OPERANDS", "Span", &compiler.operands.items),
        ("ACCESSES", "Access", &compiler.accesses.items),
        ("STEPS", "Step", &compiler.steps.items),
        ("NUMBERS", "Number", &compiler.numbers.items),
        ("PATTERNS", "Pattern", &compiler.patterns.items),
        ("RUNS", "Run", &compiler.runs.items),
    ];
    let mut rust = String::new();
    for (name, kind, items) in arrays {
        _ = writeln!(rust, "pub static {name}: [{kind}; {}] = [\n{}\n];", items.len(), items.join(",\n"));
    }
    _ = writeln!(rust, "pub static TEXT: &str = include_str!(\"text.txt\");");
    let mnemonics: Vec<_> = compiler.mnemonics.into_iter().collect();
    _ = writeln!(rust, "pub const MNEMONICS: Table = {};", compiler.texts.table(&mnemonics));
    _ = writeln!(rust, "pub const OPERATION_COUNT: u16 = {};", mnemonics.len());
    let constant = |(number, name)| format!("/// `{name}`\npub const {name}: Self = Self({number});\n");
    let operations =
        format!("impl Operation {{\n{}}}\n", mnemonics.iter().enumerate().map(constant).collect::<String>());
    let text = compiler.texts.finish();
    _ = writeln!(rust, "pub const TEXT_SIZE: usize = {};", text.len());
    Ok(Compiled { rust, text, operations, printers: printers::functions(&compiler.printers.items) })
}

impl Compiler {
    /// Adds the architecture once for each syntax. All of them decode alike, to forms that share their details.
    fn instruction_set(
        &mut self,
        description: &Description,
        defaults: &Defaults,
        sm: Architecture,
        set: InstructionSet,
    ) -> Result<(), Error> {
        let family = &description.family;
        let mut by_opcode = vec![Vec::new(); 1 << family.opcode.width()];
        let mut by_mnemonic = BTreeMap::<String, [Vec<usize>; 2]>::new();
        for entry in &set.0 {
            let key = (entry.location.clone(), entry.form.clone());
            let number = *self.form_numbers.entry(key).or_insert(self.forms.len());
            if number == self.forms.len() {
                let respell = |syntax| description.resolve_in(&description.forms[entry.source], sm, syntax);
                let respelled = family.syntaxes.iter().map(respell).collect::<Result<Vec<_>, _>>()?;
                for form in [&entry.form].into_iter().chain(&respelled) {
                    self.form(family, form, &entry.domain).map_err(|message| entry.location.error(message))?;
                }
                self.details(family, entry);
            }
            let [preferred, others] = by_mnemonic.entry(entry.form.mnemonic.clone()).or_default();
            if may_omit_a_register(&entry.form) { others } else { preferred }.push(number);
            let open = Bits::of_mask(family.opcode.mask() & !entry.form.pattern.mask);
            for word in (0..=open.all_ones()).map(|value| open.set(entry.form.pattern.value, value)) {
                if entry.domain.example(Pattern::like(word, family.opcode.mask()), 0).is_some() {
                    by_opcode[family.opcode.get(word) as usize].push(number);
                }
            }
        }
        let ends = by_opcode.iter().scan(0, |end, forms| {
            *end += forms.len();
            Some(*end)
        });
        let starts = self.starts.start_of([0].into_iter().chain(ends).map(|start| start.to_string()).collect());

        let fields = common_fields(family, sm)?;
        let others = family.syntaxes.iter().map(|syntax| (syntax.name.as_str(), syntax.is_verbatim));
        for (offset, (syntax, is_verbatim)) in [("nvidia", false)].into_iter().chain(others).enumerate() {
            let candidates = by_opcode.iter().flatten().map(|number| (number + offset).to_string()).collect();
            let encodings = by_mnemonic.iter().map(|(mnemonic, forms)| {
                let forms =
                    self.candidates.add(forms.iter().flatten().map(|number| (number + offset).to_string()).collect());
                let lines = defaults.of(mnemonic, sm);
                let lines = lines.map(|line| {
                    format!("DefaultBits {{ when: {}, bits: {} }}", pattern(&line.when), pattern(&line.bits))
                });
                let defaults = self.defaults.add(lines.collect());
                format!("Encodings {{ operation: Operation::{mnemonic}, forms: {forms}, defaults: {defaults} }}")
            });
            let encodings = encodings.collect();
            let encodings = self.encodings.add(encodings);
            let set = format!(
                "syntax: Syntax::{}, has_semicolon: {}, encodings: {encodings}, starts: {starts}, candidates: {}, {fields}",
                variant(syntax),
                !is_verbatim,
                self.candidates.start_of(candidates),
            );
            let kin = family.kin.iter().filter(|&&(_, relative)| relative == sm).map(|&(kin, _)| kin);
            self.sets.extend(kin.chain([sm]).map(|sm| format!("InstructionSet {{ sm: {sm}, {set} }}")));
        }
        Ok(())
    }

    /// Its details must be the next to be added.
    fn form(&mut self, family: &Family, form: &Form, domain: &Domain) -> Result<(), String> {
        steps::check_numbers(form)?;
        let misaligned = family.short.map(|_| MISALIGNED);
        let exceptions = self.patterns.add(domain.exceptions.iter().chain(&misaligned).map(pattern).collect());
        let guards = (0..=family.guard.all_ones()).map(|value| family.guard_text(form, value));
        let guards: Vec<_> = guards.map(|guard| if guard.is_empty() { guard } else { guard + " " }).collect();
        let guards = self.texts.table(&guards);
        let listing = steps::listing(form)?;
        let print = match printers::is_common(family, form) {
            true => format!("Print::Function({})", self.printer(family, guards, &listing)),
            false => format!("Print::Steps({})", self.program(&listing, true)),
        };
        let barriers = [(form.barriers.read, "read_barrier"), (form.barriers.write, "write_barrier")];
        let barriers =
            barriers.iter().filter(|(has, _)| *has).fold(0, |mask, (_, name)| mask | family.field(name).mask());
        self.forms.push(format!(
            "Form {{ pattern: {}, exceptions: {exceptions}, print: {print}, guards: {guards}, details: {}, \
             is_relative: {}, barriers: {:#x} }}",
            pattern(&form.pattern),
            self.details.len(),
            form.numbers().iter().any(|number| number.kind == crate::Kind::Target),
            barriers >> 64,
        ));
        Ok(())
    }

    fn details(&mut self, family: &Family, entry: &Entry) {
        let Entry { form, location, .. } = entry;
        let modifiers = self.program(&form.modifiers, false);
        let operands = form.operands.iter().map(|operand| self.program(operand, false)).collect();
        let operands = self.operands.add(operands);
        let access = |access: &crate::Access| {
            let (first, count) = (self.number(&access.first), self.program(&access.count, false));
            format!("Access {{ writes: {}, first: {first}, count: {count} }}", access.writes)
        };
        let accesses = form.accesses.iter().map(access).collect();
        let accesses = self.accesses.add(accesses);
        let (flow, flows_when) = form.flow.clone().unwrap_or(("next".into(), Pattern::default()));
        self.mnemonics.insert(form.mnemonic.clone());
        let shows_guard = form.guard.is_some() && family.unguarded.is_none();
        self.details.push(format!(
            "Details {{ settled: {:#x}, operation: Operation::{}, modifiers: {modifiers}, is_unspaced: {}, \
             modifier_characters: {}, operand_characters: {}, operands: {operands}, accesses: {accesses}, \
             guard_file: {}, class: Class::{}, flow: Flow::{}, flows_when: {}, file: {}, line: {} }}",
            form.settled_bits() | if shows_guard { family.guard.mask() } else { 0 },
            form.mnemonic,
            form.unspaced,
            Characters::of([&form.modifiers]),
            Characters::of(&form.operands),
            form.guard.as_ref().map_or("None".into(), |class| format!("Some(files::{})", class.name)),
            variant(form.class.as_deref().unwrap_or("other")),
            variant(&flow),
            self.patterns.add(vec![pattern(&flows_when)]),
            self.texts.table(&[location.file.to_string()]),
            location.line,
        ));
    }
}

/// The fields of an `InstructionSet` that are the same in every syntax.
fn common_fields(family: &Family, sm: Architecture) -> Result<String, Error> {
    let short = |bits: &Bits| steps::short_field(bits).ok_or(Error::Missing("opcode, guard or schedule in two runs"));
    let mut set = format!("opcode: {}, guard: {}, ", short(&family.opcode)?, short(&family.guard)?);
    for name in ["stall", "no_yield", "write_barrier", "read_barrier", "wait", "reuse"] {
        _ = write!(set, "{name}: {}, ", short(&family.field(name))?);
    }
    let patterns = [
        ("idle", family.state("idle", sm).unwrap_or_default()),
        ("stalling", family.state("stalling", sm).unwrap_or_default()),
        ("paired", family.state("paired", sm).unwrap_or(NEVER)),
        ("unguarded", family.unguarded.unwrap_or(NEVER)),
    ];
    for (name, words) in patterns {
        _ = write!(set, "{name}: {}, ", pattern(&words));
    }
    let bundle = family.bundle_on(sm).map_or("None".into(), |bundle| {
        let (words, start, width) = (bundle.instructions + 1, bundle.share_start, bundle.share_width);
        format!(
            "Some(Bundle {{ words: {words}, share_start: {start}, share_width: {width}, mark: {} }})",
            pattern(&bundle.mark)
        )
    });
    let short = family.short.map_or("None".into(), |words| format!("Some({})", pattern(&words)));
    let (size, scheduling) = (family.word_bits / 8, family.scheduling_bits());
    Ok(format!("{set}word_size: {size}, short: {short}, scheduling: {scheduling:#x}, bundle: {bundle}"))
}

/// Such a form can print the text of one that has no register there, as in `BAR.SYNC 0x0`. The compiler uses the other.
fn may_omit_a_register(form: &Form) -> bool {
    let is_register = |piece: &&Piece| matches!(piece, Piece::Number(crate::Number { kind: crate::Kind::Register(class), .. }) if class.width > 3);
    form.operands.iter().any(|operand| length_bounds(operand).1 == 0 && operand.pieces().iter().any(is_register))
}

/// `tensor-core` is `TensorCore`.
fn variant(name: &str) -> String {
    name.split('-')
        .filter_map(|word| word.split_at_checked(1))
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}
