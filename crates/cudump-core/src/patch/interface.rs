//! What host code and linkers rely on in a cubin: its kernels with their parameters, its variables and its functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cudump_binary::{Cubin, Fault, SectionKind, SymbolKind};

use crate::names::demangle;
use crate::wording::list;

const RELOCATABLE_FILE: u16 = 1;
const LOCAL_BINDING: u8 = 0;
const PROBLEMS_SHOWN: usize = 3;

/// By mangled name.
pub struct Interface(BTreeMap<String, Item>);

struct Item {
    kind: Kind,
    /// Whether other relocatable code may refer to it.
    is_exported: bool,
}

#[derive(PartialEq)]
enum Kind {
    /// The offset and size of each parameter.
    Kernel(BTreeSet<(u32, u32)>),
    DeviceFunction,
    /// With its size. Textures and surfaces count too.
    Variable(u64),
}

pub fn is_relocatable(cubin: &Cubin<'_>) -> bool {
    cubin.file_type() == RELOCATABLE_FILE
}

impl Interface {
    pub fn of(cubin: &Cubin<'_>) -> Result<Self, Fault> {
        let mut parameters = parameters_by_section(cubin)?;
        let mut items = BTreeMap::new();
        for symbol in cubin.symbols()? {
            let kind = match (symbol.kind, symbol.section()) {
                (SymbolKind::FUNCTION, Some(section)) if symbol.is_kernel() => {
                    Kind::Kernel(parameters.remove(&section).unwrap_or_default())
                }
                (SymbolKind::FUNCTION, Some(_)) => Kind::DeviceFunction,
                (SymbolKind::OBJECT | SymbolKind::CUDA_OBJECT, Some(section)) if has_variables(cubin, section) => {
                    Kind::Variable(symbol.size)
                }
                (SymbolKind::TEXTURE | SymbolKind::SAMPLER | SymbolKind::SURFACE, _) => Kind::Variable(0),
                _ => continue,
            };
            let is_exported = is_relocatable(cubin) && symbol.binding != LOCAL_BINDING;
            items.insert(String::from_utf8_lossy(symbol.name()).into_owned(), Item { kind, is_exported });
        }
        Ok(Self(items))
    }

    /// What tells a cubin from others: its kernels, or if it has none, all the rest.
    pub fn names(&self) -> BTreeSet<String> {
        let kernels: BTreeSet<_> = self.kernels().cloned().collect();
        if kernels.is_empty() { self.0.keys().cloned().collect() } else { kernels }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, item)| matches!(item.kind, Kind::Kernel(_))).map(|(name, _)| name)
    }

    /// Refuses an `edit` that would break a user of this cubin. `may_be_registered` tells whether host code may know a name.
    pub fn check(&self, edit: &Self, may_be_registered: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let mut problems = self.0.iter().filter_map(|(name, old)| {
            let problem = old.kind.problem(edit.0.get(name).map(|new| &new.kind), name)?;
            // The compiler's own tables and strings have such names.
            let is_for_host =
                old.kind != Kind::DeviceFunction && !name.starts_with('$') && !name.starts_with("__cudart_");
            (old.is_exported || is_for_host && may_be_registered(name)).then_some(problem)
        });
        let shown: Vec<_> = problems.by_ref().take(PROBLEMS_SHOWN).collect();
        let more = if problems.next().is_some() { "; and more" } else { "" };
        match shown.is_empty() {
            true => Ok(()),
            false => Err(Fault::refused(format_args!(
                "the edit would break the code that uses it: {}{more}",
                shown.join("; ")
            ))),
        }
    }
}

impl Kind {
    fn problem(&self, new: Option<&Self>, name: &str) -> Option<String> {
        let name = || demangle(name);
        let layout = |parameters: &BTreeSet<(u32, u32)>| match parameters.is_empty() {
            true => "none".into(),
            false => list(parameters.iter().map(|(offset, size)| format!("{size} bytes at {offset}"))),
        };
        match (self, new) {
            (Self::Kernel(old), Some(Self::Kernel(new))) => (old != new)
                .then(|| format!("the parameters of {} were ({}), and are ({})", name(), layout(old), layout(new))),
            (Self::Variable(old), Some(Self::Variable(new))) => {
                (new < old).then(|| format!("the variable {} had {old} bytes, and has {new}", name()))
            }
            (Self::DeviceFunction, Some(Self::DeviceFunction)) => None,
            (Self::Kernel(_), _) => Some(format!("it lacks the kernel {}", name())),
            (Self::Variable(_), _) => Some(format!("it lacks the variable {}", name())),
            (Self::DeviceFunction, _) => Some(format!("it lacks the function {}", name())),
        }
    }
}

/// Bank 0 only holds parameters.
fn has_variables(cubin: &Cubin<'_>, section: usize) -> bool {
    let name = cubin.section_name(section);
    name.starts_with(b".nv.global") || name.starts_with(b".nv.constant") && !name.starts_with(b".nv.constant0")
}

/// By the section of the kernel's code.
fn parameters_by_section(cubin: &Cubin<'_>) -> Result<HashMap<usize, BTreeSet<(u32, u32)>>, Fault> {
    let mut parameters = HashMap::<_, BTreeSet<_>>::new();
    let mut room = cubin.image().len() as u64;
    for (index, section) in cubin.sections().iter().enumerate().filter(|(_, section)| section.kind == SectionKind::INFO)
    {
        let overlap = || Fault::damaged("the sections overlap; the cubin looks damaged");
        room = room.checked_sub(section.size).ok_or_else(overlap)?;
        for attribute in cubin.attributes(index) {
            let parameter = attribute?.parameter().map(|parameter| (parameter.offset, parameter.size));
            parameters.entry(section.info as usize).or_default().extend(parameter);
        }
    }
    Ok(parameters)
}
