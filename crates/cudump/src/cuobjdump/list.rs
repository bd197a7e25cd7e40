//! `-lelf` and `-lptx`.

use std::io::{self, Write};

use super::Input;
use super::hints::{self, Wanted};
use super::items::Item;
use super::names::{Kind, Namer};
use crate::console::{Console, Outcome};

pub fn run(input: &Input<'_>, cubins: bool, ptx: bool, console: &mut Console) -> Outcome {
    let wanted = [cubins.then_some(Kind::Cubin), ptx.then_some(Kind::Ptx)];
    let mut missing: Vec<Kind> = wanted.into_iter().flatten().collect();
    let mut namer = Namer::new(input);
    for item in input.selected() {
        match item {
            Item::Member(member) => input.announce_member(member, console)?,
            Item::OldFatbin(_) => {}
            Item::Damage(error) => input.report(error, console)?,
            Item::Code(code) => match Kind::of(&code).map(|kind| (kind, namer.name(kind, &code))) {
                Some((kind, Ok(name))) if wanted.contains(&Some(kind)) => {
                    missing.retain(|&other| other != kind);
                    write!(console.out, "{} file {:4}: ", kind.label(), name.number)?;
                    console.out.write_parts(&[&name.to_bytes(), b"\n"])?;
                }
                Some((_, Err(error))) => input.report(error, console)?,
                _ => {}
            },
        }
    }
    Ok(missing.into_iter().try_for_each(|kind| report_none(input, kind, console))?)
}

/// Says that there is nothing of this kind, unless damage may be the reason.
pub fn report_none(input: &Input<'_>, kind: Kind, console: &mut Console) -> io::Result<()> {
    if console.has_failed() {
        return Ok(());
    }
    let (label, path) = (kind.label(), input.path.display());
    console.info(format_args!("No {label} file found to extract from '{path}'. You may try with -all option."))?;
    let wanted = if kind == Kind::Cubin { Wanted::MachineCode } else { Wanted::Ptx };
    console.hint(|| Some(hints::nothing_found(input, wanted)))
}
