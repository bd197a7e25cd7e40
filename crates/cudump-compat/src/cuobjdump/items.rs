//! Turns the walk through a file into the sequence of things that cuobjdump shows.

use std::borrow::Cow;
use std::iter;

use cudump_binary::{
    Binary, Container, Contents, Cubin, Entry, EntryKind, Fatbin, Fault, Holdings, Location, OldFatbin, Target, Variant,
};

use super::sources;

/// Which fatbin entries to show.
#[derive(Clone, Copy)]
pub struct EntryFilter<'s> {
    pub sources: Option<&'s [String]>,
    pub architecture: Option<Target>,
    pub with_relocatable: bool,
}

impl EntryFilter<'_> {
    pub const ALL: Self = Self { sources: None, architecture: None, with_relocatable: true };
}

pub enum Item<'a> {
    /// The start of an archive member or of a slice of a universal file.
    Member(Location<'a>),
    /// The start of a fatbin from before CUDA 4.0.
    OldFatbin(Box<OldFatbin<'a>>),
    Code(CodeItem<'a>),
    Damage(Fault),
}

pub enum CodeItem<'a> {
    /// The file itself is a cubin.
    Bare(&'a [u8]),
    Entry {
        entry: Box<Entry<'a>>,
        in_group: bool,
    },
}

pub struct Items<'a> {
    objects: Vec<Holdings<'a>>,
}

type Sequence<'s, 'a> = Box<dyn Iterator<Item = Item<'a>> + 's>;

impl<'a> Items<'a> {
    pub fn new(binary: &'a Binary) -> Self {
        Self { objects: binary.walk().collect() }
    }

    /// Whether the file is in no format that could hold device code.
    pub fn is_foreign(&self) -> bool {
        matches!(&self.objects[..], [only] if matches!(only.contents, Ok(Contents::Foreign)) && !only.is_member())
    }

    /// Whether the file has device code, or is too damaged to tell.
    pub fn may_have_code(&self) -> bool {
        self.objects.iter().any(|holdings| match holdings.contents {
            Ok(Contents::Cubin(_) | Contents::Fatbin(_)) => !holdings.is_member(),
            Ok(_) => holdings.is_cuda_host(),
            Err(_) => true,
        })
    }

    pub fn select(&self, selection: EntryFilter<'_>) -> impl Iterator<Item = Item<'a>> {
        let items = self.objects.iter().flat_map(move |holdings| {
            let is_announced =
                holdings.is_member() && matches!(holdings.contents, Ok(Contents::Host(_) | Contents::Cubin(_)));
            let items: Sequence<'_, 'a> = match holdings.contents {
                // Within an archive, NVIDIA's tool looks only into host objects.
                Ok(Contents::Cubin(_) | Contents::Fatbin(_)) if holdings.is_member() => Box::new(iter::empty()),
                _ if selection.with_relocatable => Box::new(holdings.containers().flat_map(container_items)),
                _ => Box::new(holdings.linked_containers().flat_map(container_items)),
            };
            is_announced.then_some(Item::Member(holdings.object.location())).into_iter().chain(items)
        });
        let items = items.filter(move |item| match (item, selection.sources) {
            (Item::OldFatbin(fatbin), Some(wanted)) => {
                wanted.iter().any(|source| sources::is_named(fatbin.source, source))
            }
            (Item::Code(CodeItem::Entry { entry, .. }), Some(wanted)) => {
                wanted.iter().any(|source| sources::is_from(entry, source))
            }
            _ => true,
        });
        items.filter(move |item| match (item, selection.architecture) {
            (Item::Code(CodeItem::Entry { entry, .. }), Some(wanted)) if entry.kind().has_target() => {
                entry.target().number == wanted.number
            }
            // For a bare cubin, NVIDIA's tool is content if both or neither are `a` targets.
            (Item::Code(bare @ CodeItem::Bare(_)), Some(wanted)) => bare.target().ok().is_none_or(|target| {
                let is_specific = |target: Target| target.variant == Variant::Specific;
                target.number == wanted.number || is_specific(target) == is_specific(wanted)
            }),
            _ => true,
        })
    }

    /// The selected code alone.
    pub fn code(&self, selection: EntryFilter<'_>) -> impl Iterator<Item = CodeItem<'a>> {
        self.select(selection).filter_map(|item| if let Item::Code(code) = item { Some(code) } else { None })
    }
}

fn container_items<'a>(container: Result<Container<'a>, Fault>) -> Sequence<'a, 'a> {
    match container {
        Err(fault) => Box::new(iter::once(Item::Damage(fault))),
        Ok(Container::Cubin(bytes)) => Box::new(iter::once(Item::Code(CodeItem::Bare(bytes)))),
        Ok(Container::Fatbin(fatbin, _)) => Box::new(fatbin_items(fatbin)),
        Ok(Container::OldFatbin(mut fatbin)) => {
            let item = |entry| Item::Code(CodeItem::Entry { entry: Box::new(entry), in_group: false });
            let entries = std::mem::take(&mut fatbin.entries).into_iter();
            Box::new(
                iter::once(Item::OldFatbin(fatbin))
                    .chain(entries.map(move |entry| entry.map_or_else(Item::Damage, item))),
            )
        }
    }
}

fn fatbin_items(fatbin: Fatbin<'_>) -> impl Iterator<Item = Item<'_>> {
    fatbin.entries().flat_map(|entry| {
        let item = |entry, in_group| Item::Code(CodeItem::Entry { entry: Box::new(entry), in_group });
        let members = match entry.as_ref().map_or(Ok(Vec::new()), Entry::members) {
            Ok(members) => members.into_iter().map(|member| item(member, true)).collect(),
            Err(error) => vec![Item::Damage(error)],
        };
        iter::once(entry.map_or_else(Item::Damage, |entry| item(entry, false))).chain(members)
    })
}

impl<'a> CodeItem<'a> {
    pub fn entry(&self) -> Option<&Entry<'a>> {
        match self {
            Self::Bare(_) => None,
            Self::Entry { entry, .. } => Some(entry),
        }
    }

    pub fn kind(&self) -> EntryKind {
        self.entry().map_or(EntryKind::ELF, Entry::kind)
    }

    pub fn location(&self) -> Location<'a> {
        self.entry().map(Entry::location).unwrap_or_default()
    }

    pub fn size_hint(&self) -> u64 {
        match self {
            Self::Bare(bytes) => bytes.len() as u64,
            Self::Entry { entry, .. } => entry.size_hint(),
        }
    }

    /// The architecture, found without unpacking anything.
    pub fn target(&self) -> Result<Target, Fault> {
        match self {
            Self::Bare(_) => Ok(self.cubin()?.target()),
            Self::Entry { entry, .. } => Ok(entry.target()),
        }
    }

    pub fn unpack(&self) -> Result<Cow<'a, [u8]>, Fault> {
        match self {
            Self::Bare(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Entry { entry, .. } if entry.kind() != EntryKind::ELF => entry.unpack_text(),
            Self::Entry { entry, .. } => entry.unpack(),
        }
    }

    pub fn cubin(&self) -> Result<Cubin<'a>, Fault> {
        self.cubin_over(Vec::new())
    }

    pub fn cubin_over(&self, spare: Vec<u8>) -> Result<Cubin<'a>, Fault> {
        let bytes = match self {
            Self::Entry { entry, .. } if entry.kind() == EntryKind::ELF => entry.unpack_over(spare),
            _ => self.unpack(),
        };
        Cubin::parse(bytes?).map_err(|error| error.within(self.location()))
    }
}
