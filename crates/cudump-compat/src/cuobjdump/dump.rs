//! No option, and the options that dump: each entry's header, and the contents that were asked for.

use std::borrow::Cow;
use std::io::{self, Write};

use cudump_binary::{Cubin, EntryKind, Fault, Resources};
use cudump_core::ordered;
use cudump_core::outcome::Outcome;

use super::choice::Choice;
use super::elf::Elf;
use super::hints::{self, Wanted};
use super::invocation::Invocation;
use super::items::{CodeItem, Item};
use super::request::Dump;
use super::sass::Sass;
use super::{entry_header, resources, symbols};
use crate::console::Console;
use crate::nvdisasm::json;
use crate::release::{Layout, ToolRelease};
use crate::spares::Spares;

enum Contents<'a> {
    NotWanted,
    Ptx(Cow<'a, [u8]>),
    Cubin(Box<PreparedCubin<'a>>),
}

struct PreparedCubin<'a> {
    cubin: Cubin<'a>,
    choice: Choice,
    elf: Option<Elf>,
    resources: Option<Result<Resources, Fault>>,
    sass: Option<Sass>,
}

/// What a run has come across, for telling the user about what it has not.
#[derive(Default)]
struct Seen {
    entry: bool,
    ptx: bool,
    /// A cubin that has functions, whether or not `-fun` chose any.
    code: bool,
    chosen_function: bool,
    /// For each `-fun` name.
    names: Vec<bool>,
    /// A symbol with the `-findex` number.
    index: bool,
}

pub fn run(invocation: &Invocation<'_>, dump: &Dump, console: &mut Console) -> Outcome {
    let mut seen = Seen { names: vec![false; dump.functions.names.as_ref().map_or(0, Vec::len)], ..Seen::default() };
    // The texts of a whole cubin take up to twice its room.
    let copies = 1 + 2 * u64::from(dump.sass && dump.functions.names.is_none());
    let work = |item: &Item<'_>| match item {
        Item::Code(code) if dump.wants(code.kind()) => code.size_hint().saturating_mul(copies),
        _ => 0,
    };
    let spares = Spares::new();
    let prepare = |item| {
        let contents = if let Item::Code(code) = &item {
            dump.prepare(code, invocation.release, &spares)
        } else {
            Ok(Contents::NotWanted)
        };
        (item, contents)
    };
    ordered::for_each(invocation.selected(), work, prepare, |(item, mut contents)| match item {
        Item::Member(member) => invocation.announce_member(member, console),
        Item::OldFatbin(fatbin) => entry_header::write_old_fatbin(&fatbin, &mut console.out),
        Item::Damage(error) => invocation.report(error, console),
        Item::Code(code) => {
            write(invocation, dump, &code, &mut contents, &mut seen, console)?;
            if let Ok(Contents::Cubin(prepared)) = contents
                && let Cow::Owned(buffer) = prepared.cubin.into_bytes()
            {
                spares.give(buffer);
            }
            Ok(())
        }
    })?;
    Ok(explain_gaps(invocation, dump, &seen, console)?)
}

impl Dump {
    fn wants_functions(&self) -> bool {
        self.sass || self.json || self.resources || self.function_names || self.text_cubin
    }

    fn wants_code(&self) -> bool {
        self.wants_functions() || self.elf || self.symbols
    }

    fn wants(&self, kind: EntryKind) -> bool {
        (kind.is_cubin() && self.wants_code()) || (kind.is_ptx() && self.ptx)
    }

    fn prepare<'a>(&self, code: &CodeItem<'a>, release: &ToolRelease, spares: &Spares) -> Result<Contents<'a>, Fault> {
        if !self.wants(code.kind()) {
            // A bare cubin has no header to show, so this is the only chance to notice that it is damaged.
            return code.target().map(|_| Contents::NotWanted);
        }
        if code.kind().is_ptx() {
            return code.unpack().map(Contents::Ptx);
        }
        let cubin = code.cubin_over(spares.take().unwrap_or_default())?;
        let choice = self.wants_functions().then(|| Choice::new(&cubin, &self.functions)).transpose();
        let choice = choice.map_err(|error| error.within(code.location()))?.unwrap_or_default();
        let elf = self.elf.then(|| Elf::new(&cubin, &release.cuobjdump));
        let resources = self.resources.then(|| cubin.resources().map_err(|error| error.within(code.location())));
        let sass = self.sass.then(|| Sass::new(&cubin, &choice, self.syntax));
        Ok(Contents::Cubin(Box::new(PreparedCubin { cubin, choice, elf, resources, sass })))
    }
}

fn write(
    invocation: &Invocation<'_>,
    dump: &Dump,
    code: &CodeItem<'_>,
    contents: &mut Result<Contents<'_>, Fault>,
    seen: &mut Seen,
    console: &mut Console,
) -> io::Result<()> {
    let mut indent: &[u8] = b"";
    if let CodeItem::Entry { entry, in_group } = code {
        seen.entry |= entry.kind().has_target();
        indent = if *in_group { b"\t" } else { b"" };
        entry_header::write(entry, *in_group, &invocation.release.cuobjdump, &mut console.out)?;
    }
    let prepared = match contents {
        Ok(Contents::Cubin(prepared)) => prepared,
        Ok(Contents::NotWanted) => return Ok(()),
        Ok(Contents::Ptx(text)) => {
            seen.ptx = true;
            let is_ended = invocation.release.cuobjdump.layout == Layout::Old && text.ends_with(b"\n");
            return console.out.write_parts(&[indent, text, if is_ended { b"" } else { b"\n" }]);
        }
        Err(error) => return invocation.report(error, console),
    };

    let PreparedCubin { cubin, choice, elf, resources, sass } = &mut **prepared;
    let (cubin, choice) = (&*cubin, &*choice);
    seen.code |= cubin.functions().len() > 0;
    seen.chosen_function |= !choice.is_empty();
    seen.index |= choice.has_index;
    for &position in &choice.names_found {
        seen.names[position] = true;
    }
    let release = &invocation.release.cuobjdump;
    let place = || code.entry().map(|entry| format!("{}: ", entry.location())).unwrap_or_default();
    if let Some(elf) = elf.take() {
        for fault in elf.write(cubin, release, &mut console.out)? {
            console.warning(format_args!("{}: {}{fault}", invocation.path.display(), place()))?;
        }
    }
    match resources {
        Some(Ok(resources)) => resources::write(cubin, resources, choice, &mut console.out)?,
        Some(Err(error)) => invocation.report(error, console)?,
        None => {}
    }
    if dump.function_names {
        console.out.write_all(b"\nfunctions:\n")?;
        choice.among(cubin.functions()).try_for_each(|function| console.out.write_parts(&[function.name, b"\n"]))?;
    }
    match dump.text_cubin.then(|| cubin.to_text(choice.among(0..cubin.functions().len()))) {
        Some(Ok(text)) => {
            // What is printed for a bare cubin is itself a cubin.
            console.out.write_all(if code.entry().is_some() { b"\n" } else { b"" })?;
            text.write(&mut console.out)?;
        }
        Some(Err(error)) => invocation.report(error.within(code.location()), console)?,
        None => {}
    }
    if let Some(sass) = sass {
        sass.write(cubin, choice, invocation.release, &mut console.out)?;
        for fault in sass.faults(cubin, choice) {
            invocation.report(format_args!("{}{fault}", place()), console)?;
        }
    }
    if dump.json {
        let sections: Vec<_> = choice.among(cubin.functions()).map(|function| function.section).collect();
        for fault in json::write_sections(cubin, &sections, invocation.release, &mut console.out)? {
            invocation.report(format_args!("{}{fault}", place()), console)?;
        }
    }
    match dump.symbols.then(|| cubin.symbols()) {
        Some(Ok(all)) => symbols::write(&all, release.symbols, &mut console.out),
        Some(Err(error)) => invocation.report(error.within(code.location()), console),
        None => Ok(()),
    }
}

fn explain_gaps(invocation: &Invocation<'_>, dump: &Dump, seen: &Seen, console: &mut Console) -> io::Result<()> {
    let names = dump.functions.names.as_deref().filter(|_| dump.wants_functions());
    if names.is_some_and(<[String]>::is_empty) {
        console.warning("Empty function name provided with --function")?;
    }
    for (name, &is_found) in names.into_iter().flatten().zip(&seen.names) {
        if !is_found {
            console.warning(format_args!("Function listed in --function '{name}' not found"))?;
        }
        if !is_found || (!seen.chosen_function && dump.functions.index.is_none()) {
            console.hint(|| hints::unknown_function(invocation, name))?;
        }
    }
    // What is missing may be in the damaged part, which has been reported.
    if console.has_failed() {
        return Ok(());
    }
    match dump.functions.index.filter(|_| dump.wants_functions() && seen.code) {
        Some(index) if !seen.index => {
            invocation.report(format_args!("no cubin has a symbol {index}; -elf lists them"), console)?
        }
        Some(index) if !seen.chosen_function => {
            let which = if names.is_some() { "none of the -fun names" } else { "no function" };
            console.hint(|| Some(format!("symbol {index} is {which}; -elf lists the symbols")))?;
        }
        _ => {}
    }
    if dump.wants_code() && !seen.code {
        console.hint(|| Some(hints::nothing_found(invocation, Wanted::MachineCode)))?;
    }
    if dump.ptx && !seen.ptx {
        console.hint(|| Some(hints::nothing_found(invocation, Wanted::Ptx)))?;
    }
    if !dump.wants_code() && !dump.ptx && !seen.entry {
        console.hint(|| Some(hints::nothing_found(invocation, Wanted::Entries)))?;
    }
    Ok(())
}
