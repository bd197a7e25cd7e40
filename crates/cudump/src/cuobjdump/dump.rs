//! No option, `-sass`, `-ptx` and `-res-usage`: each entry's header, and the contents that were asked for.

use std::borrow::Cow;
use std::io;

use cudump_binary::{Cubin, EntryKind, Error, Resources};

use super::hints::{self, Wanted};
use super::items::{Code, Item};
use super::request::Dump;
use super::sass::Sass;
use super::{Input, entry_header, resources};
use crate::console::{Console, Outcome};
use crate::ordered;

enum Contents<'a> {
    NotWanted,
    Ptx(Cow<'a, [u8]>),
    Cubin(Box<PreparedCubin<'a>>),
}

struct PreparedCubin<'a> {
    cubin: Cubin<'a>,
    choice: Choice,
    resources: Option<Result<Resources, Error>>,
    sass: Option<Sass>,
}

/// The functions of one cubin that are to be shown.
pub struct Choice {
    /// For each function of the cubin.
    is_chosen: Vec<bool>,
    /// The positions of the `-fun` names that the cubin has a symbol for, or `None` without `-fun`.
    names_found: Option<Vec<usize>>,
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
}

pub fn run(input: &Input<'_>, dump: &Dump, console: &mut Console) -> Outcome {
    let mut seen = Seen { names: vec![false; dump.functions.as_ref().map_or(0, Vec::len)], ..Seen::default() };
    let work = |item: &Item<'_>| match item {
        Item::Code(code) if dump.wants(code.kind()) => code.size_hint(),
        _ => 0,
    };
    let prepare = |item| {
        let contents = if let Item::Code(code) = &item { dump.prepare(code) } else { Ok(Contents::NotWanted) };
        (item, contents)
    };
    ordered::for_each(input.selected(), work, prepare, |(item, contents)| match item {
        Item::Member(member) => input.announce_member(member, console),
        Item::Damage(error) => input.report(error, console),
        Item::Code(code) => write(input, &code, contents, &mut seen, console),
    })?;
    Ok(explain_gaps(input, dump, &seen, console)?)
}

impl Dump {
    fn wants_code(&self) -> bool {
        self.sass || self.resources
    }

    fn wants(&self, kind: EntryKind) -> bool {
        (kind == EntryKind::ELF && self.wants_code()) || (kind.is_ptx() && self.ptx)
    }

    fn prepare<'a>(&self, code: &Code<'a>) -> Result<Contents<'a>, Error> {
        if !self.wants(code.kind()) {
            // A bare cubin has no header to show, so this is the only chance to notice that it is damaged.
            return code.target().map(|_| Contents::NotWanted);
        }
        if code.kind().is_ptx() {
            return code.unpack().map(Contents::Ptx);
        }
        let cubin = code.cubin()?;
        let choice = Choice::new(&cubin, self.functions.as_deref()).map_err(|error| error.within(code.location()))?;
        let resources = self.resources.then(|| cubin.resources().map_err(|error| error.within(code.location())));
        let sass = self.sass.then(|| Sass::new(&cubin, &choice));
        Ok(Contents::Cubin(Box::new(PreparedCubin { cubin, choice, resources, sass })))
    }
}

impl Choice {
    /// A name may be that of any symbol in a function's section, such as a subroutine's.
    fn new(cubin: &Cubin<'_>, names: Option<&[String]>) -> Result<Self, Error> {
        let Some(names) = names else {
            return Ok(Self { is_chosen: vec![true; cubin.functions().len()], names_found: None });
        };
        let mut names_found = Vec::new();
        let mut sections = Vec::new();
        for symbol in cubin.symbols()? {
            if let Some(position) = names.iter().position(|name| symbol.is_named(name.as_bytes())) {
                names_found.push(position);
                sections.extend(symbol.section());
            }
        }
        sections.sort_unstable();
        let is_chosen = cubin.functions().map(|function| sections.binary_search(&function.section).is_ok()).collect();
        Ok(Self { is_chosen, names_found: Some(names_found) })
    }

    pub fn is_by_name(&self) -> bool {
        self.names_found.is_some()
    }

    /// Of things that correspond to the cubin's functions, the chosen ones.
    pub fn among<T>(&self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.zip(&self.is_chosen).filter_map(|(one, &is_chosen)| is_chosen.then_some(one))
    }
}

fn write(
    input: &Input<'_>,
    code: &Code<'_>,
    contents: Result<Contents<'_>, Error>,
    seen: &mut Seen,
    console: &mut Console,
) -> io::Result<()> {
    let mut indent: &[u8] = b"";
    if let Code::Entry { entry, in_group } = code {
        seen.entry |= entry.kind().has_target();
        indent = if *in_group { b"\t" } else { b"" };
        entry_header::write(entry, *in_group, &mut console.out)?;
    }
    let prepared = match contents {
        Ok(Contents::Cubin(prepared)) => prepared,
        Ok(Contents::NotWanted) => return Ok(()),
        Ok(Contents::Ptx(text)) => {
            seen.ptx = true;
            return console.out.write_parts(&[indent, &text, b"\n"]);
        }
        Err(error) => return input.report(error, console),
    };

    let PreparedCubin { cubin, choice, resources, sass } = *prepared;
    seen.code |= !choice.is_chosen.is_empty();
    seen.chosen_function |= choice.is_chosen.contains(&true);
    for &position in choice.names_found.iter().flatten() {
        seen.names[position] = true;
    }
    match resources {
        Some(Ok(resources)) => resources::write(&cubin, &resources, &choice, &mut console.out)?,
        Some(Err(error)) => input.report(error, console)?,
        None => {}
    }
    if let Some(sass) = sass {
        sass.write(&cubin, &choice, &mut console.out)?;
        let place = code.entry().map(|entry| format!("{}: ", entry.location())).unwrap_or_default();
        for fault in sass.faults(&cubin, &choice) {
            input.report(format_args!("{place}{fault}"), console)?;
        }
    }
    Ok(())
}

fn explain_gaps(input: &Input<'_>, dump: &Dump, seen: &Seen, console: &mut Console) -> io::Result<()> {
    let names = dump.functions.as_deref().filter(|_| dump.wants_code());
    if names.is_some_and(<[String]>::is_empty) {
        console.warning("Empty function name provided with --function")?;
    }
    for (name, &is_found) in names.into_iter().flatten().zip(&seen.names) {
        if !is_found {
            console.warning(format_args!("Function listed in --function '{name}' not found"))?;
        }
        if !is_found || !seen.chosen_function {
            console.hint(|| hints::unknown_function(input, name))?;
        }
    }
    // What is missing may be in the damaged part, which has been reported.
    if console.has_failed() {
        return Ok(());
    }
    if dump.wants_code() && !seen.code {
        console.hint(|| Some(hints::nothing_found(input, Wanted::MachineCode)))?;
    }
    if dump.ptx && !seen.ptx {
        console.hint(|| Some(hints::nothing_found(input, Wanted::Ptx)))?;
    }
    if !dump.wants_code() && !dump.ptx && !seen.entry {
        console.hint(|| Some(hints::nothing_found(input, Wanted::Entries)))?;
    }
    Ok(())
}
