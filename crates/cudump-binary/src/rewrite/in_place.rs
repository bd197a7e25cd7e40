//! Writes changed fatbins and cubins where the old ones were, which works in a host of any format if they fit.

use super::changes::Changes;
use super::pack::rewritten;
use super::rope::{Rope, Splice, offset_in};
use crate::{Contents, Embedded, Fault, Location, Object, Result};

/// For the fatbin sections. The splices keep their sizes, and count from the start of `file`.
pub(super) fn in_sections<'a>(file: &[u8], object: &Object<'a>, changes: &Changes) -> Result<Vec<Splice<'a>>> {
    let sections = match object.contents()? {
        Contents::Host(sections) => sections,
        Contents::Fatbin(section) => vec![section],
        Contents::Cubin(old) => {
            let new = changes.bare_cubin(old).map(|new| fitted(file, old, new.to_vec().into(), object.location()));
            return new.into_iter().collect();
        }
        Contents::Foreign => Vec::new(),
    };
    let mut splices = Vec::new();
    for section in sections {
        for fatbin in section.fatbins() {
            let fatbin = fatbin?;
            if changes.touch(&fatbin) {
                // Zeros behind it are padding, or what an earlier change left.
                let rest = &section.bytes()[offset_in(section.bytes(), fatbin.bytes()) as usize..];
                let zeros = rest[fatbin.bytes().len()..].iter().take_while(|&&byte| byte == 0).count();
                let room = &rest[..fatbin.bytes().len() + zeros];
                splices.push(fitted(file, room, rewritten(&fatbin, changes)?, fatbin.location())?);
            }
        }
    }
    Ok(splices)
}

/// The same for code among a host's other data. That can never move, because host code may point to it in any way.
pub(super) fn among_data<'a>(file: &[u8], object: &Object<'a>, changes: &Changes) -> Result<Vec<Splice<'a>>> {
    let splice = |code: Embedded<'a>| {
        let (new, location) = match code {
            Embedded::Fatbin(fatbin) => (rewritten(&fatbin, changes)?, fatbin.location()),
            Embedded::Cubin { bytes, location } => {
                (changes.bare_cubin(bytes).unwrap_or(bytes).to_vec().into(), location)
            }
        };
        fitted(file, code.bytes(), new, location)
            .map_err(|error| error.about("it lies among other data, and cannot move"))
    };
    changes.among_data(object)?.into_iter().map(splice).collect()
}

fn fitted<'a>(file: &[u8], room: &[u8], mut new: Rope<'a>, location: Location<'_>) -> Result<Splice<'a>> {
    let (start, size) = (offset_in(file, room), room.len() as u64);
    if new.len() > size {
        let cause = format!("with the edit it needs {} bytes, and has {size}", new.len());
        return Err(Fault::refused(cause).within(location));
    }
    new.pad_to(size);
    Ok((start..start + size, new))
}
