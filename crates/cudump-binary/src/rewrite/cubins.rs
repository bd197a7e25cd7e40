//! Puts other cubins into a file: where the old ones were if they fit, and otherwise into a new layout.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;
use std::sync::Arc;

use super::changes::{Changes, fatbins};
use super::rope::Rope;
use super::{Rewritable, Rewritten, in_place, signatures};
use crate::fatbin::Effort;
use crate::{Binary, Contents, Cubin, Embedded, Entry, Fault, Result};

/// The cubins that are to be replaced in one [`Binary`].
#[derive(Debug, Default)]
pub struct CubinEdits<'a> {
    in_entries: HashMap<usize, Arc<[u8]>>,
    bare: HashMap<usize, Arc<[u8]>>,
    removed: HashSet<usize>,
    binary: PhantomData<&'a Binary>,
}

impl<'a> CubinEdits<'a> {
    /// Replaces the cubin in an entry, which may be a member of a group, or lie among other data.
    pub fn replace(&mut self, entry: &Entry<'a>, cubin: &Cubin<'_>) -> Result<()> {
        if entry.profile().is_some() || cubin.is_text() {
            let cause = "code from before CUDA 4.0 can be replaced only where it is a file of its own";
            return Err(Fault::unsupported(cause).within(entry.location()));
        }
        self.in_entries.insert(entry.id(), cubin.image().into());
        Ok(())
    }

    /// Replaces a cubin outside any fatbin. `old` is a part of the [`Binary`], or all of it.
    pub fn replace_bare(&mut self, old: &'a [u8], new: &[u8]) {
        self.bare.insert(old.as_ptr().addr(), new.into());
    }

    /// Leaves out another entry of a fatbin whose cubin is replaced.
    pub fn remove(&mut self, entry: &Entry<'a>) {
        self.removed.insert(entry.id());
    }

    /// Lays out the new file.
    pub fn apply(self, original: &'a Binary) -> Result<Rewritten<'a>> {
        let data = original.bytes();
        if original.thin_member_paths().next().is_some() {
            return Err(Fault::unsupported("a thin archive holds no code itself; patch the files that it names"));
        }
        let mut notes = Vec::new();
        let changes = self.encode(original, Effort::Usual)?;
        if let Some(cubin) = changes.bare_cubin(data) {
            return Ok(Rewritten { original, rope: cubin.to_vec().into(), changes, notes });
        }
        let kind = Rewritable::of(data);
        let mut lay_out = || match kind {
            Ok(kind) => changes.lay_out(original, kind, &mut notes),
            Err(_) => Err(Fault::refused("only little-endian ELF files, and archives of them, can grow")),
        };
        // A bare fatbin has no addresses to keep, and no use for padding.
        let rope = match kind {
            Ok(Rewritable::Fatbin) => lay_out(),
            _ => match keep_layout(original, &changes)? {
                Ok(rope) => Ok(rope),
                Err(_) => lay_out(),
            },
        };
        let cannot_grow = match rope {
            Ok(rope) => return Ok(Rewritten { original, changes, rope, notes }),
            Err(cannot_grow) => cannot_grow,
        };
        let changes = self.encode(original, Effort::Highest)?;
        match keep_layout(original, &changes)? {
            Ok(rope) => Ok(Rewritten { original, changes, rope, notes: Vec::new() }),
            Err(no_room) if no_room.place() == cannot_grow.place() && kind.is_ok() => Err(no_room),
            Err(no_room) => {
                Err(Fault::refused(format_args!("{}; {}", no_room.cause(), cannot_grow.cause()))
                    .within(no_room.place()))
            }
        }
    }

    fn encode(&self, original: &'a Binary, effort: Effort) -> Result<Changes> {
        let parsed = self.in_entries.iter().map(|(&id, bytes)| Ok((id, Cubin::parse(&**bytes)?)));
        let cubins: HashMap<_, _> = parsed.collect::<Result<_>>()?;
        let new_cubin = |entry: &Entry<'_>| cubins.get(&entry.id());
        let keeps = |entry: &Entry<'_>| !self.removed.contains(&entry.id());
        let mut replaced = HashMap::new();
        for object in original.objects() {
            let is_host = matches!(object.contents()?, Contents::Host(_));
            let among_data =
                if is_host { object.embedded() } else { Vec::new() }.into_iter().filter_map(|code| match code {
                    Ok(Embedded::Fatbin(fatbin)) => Some(fatbin),
                    _ => None,
                });
            for entry in fatbins(&object)?.into_iter().chain(among_data).flat_map(|fatbin| fatbin.entries()) {
                let entry = entry?;
                let bytes = match new_cubin(&entry) {
                    Some(cubin) => entry.encode_cubin(cubin, effort)?,
                    None if entry.members()?.iter().all(|member| keeps(member) && new_cubin(member).is_none()) => {
                        continue;
                    }
                    None => entry.encode_group(keeps, new_cubin, effort)?,
                };
                replaced.insert(entry.id(), bytes.into());
            }
        }
        let (removed, cubins, bare_cubins) = (self.removed.clone(), self.in_entries.clone(), self.bare.clone());
        Ok(Changes { removed, replaced, cubins, bare_cubins, ..Changes::default() })
    }
}

/// The inner error says that something does not fit, and the outer one that the file must not change at all.
fn keep_layout<'a>(original: &'a Binary, changes: &Changes) -> Result<Result<Rope<'a>>> {
    let (data, mut splices, mut no_room) = (original.bytes(), Vec::new(), None);
    for object in original.objects() {
        let both = in_place::among_data(data, &object, changes)
            .and_then(|among_data| Ok([among_data, in_place::in_sections(data, &object, changes)?].concat()));
        if !both.as_ref().is_ok_and(Vec::is_empty) {
            signatures::refuse_signed(object.bytes()).map_err(|error| error.within(object.location()))?;
        }
        match both {
            Ok(both) => splices.extend(both),
            Err(error) => no_room = no_room.or(Some(error)),
        }
    }
    match no_room {
        Some(no_room) => Ok(Err(no_room)),
        None => signatures::with_checksum(data, Rope::from(data).spliced(splices)?).map(Ok),
    }
}
