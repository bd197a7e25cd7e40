//! The initial values of `__constant__` and `__device__` variables, which change results without changing code.

use std::hash::Hash;

use cudump_binary::SymbolKind;
use indexmap::IndexMap;
use serde::Serialize;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::unmoved::in_the_same_files;
use crate::kernel::{Site, Unit};
use crate::names;

const VARIABLE_KINDS: [SymbolKind; 2] = [SymbolKind::OBJECT, SymbolKind::CUDA_OBJECT];

/// A `__constant__` or `__device__` variable whose size or initial value differs.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangedVariable {
    /// Demangled.
    pub name: String,
    /// As in the symbol table.
    pub mangled: String,
    /// Where it is in the new build.
    #[serde(flatten)]
    pub site: Site,
}

#[derive(Clone)]
pub struct Variable {
    mangled: String,
    /// A hash of its size, its bytes and the addresses in it. Zeros at the end are left out, as in a section without bytes.
    value: u128,
    /// For constants without a symbol, a hash of the names of their cubin's functions, which tells whose they are.
    owners: u64,
}

/// Strings are compared where the code names them.
pub fn of(unit: &Unit<'_>) -> Vec<Variable> {
    let (catalog, cubin) = (unit.catalog, unit.catalog.cubin);
    let banks = unit.banks().shared_sections().map(|(_, section)| section);
    let homes =
        banks.chain([&b".nv.global"[..], b".nv.global.init"].into_iter().filter_map(|name| cubin.section_index(name)));
    let mut variables = Vec::new();
    for home in homes {
        let bytes = cubin.section_data(home).ok().filter(|_| cubin.sections()[home].has_bytes()).unwrap_or_default();
        // Symbols may overlap, and so stand for any amount of bytes.
        let mut room = 2 * bytes.len();
        for symbol in catalog.sections[home].symbols.iter().map(|&index| &catalog.symbols[index]) {
            if !VARIABLE_KINDS.contains(&symbol.kind) || unit.string_of(symbol).is_some() {
                continue;
            }
            let rest = bytes.get(symbol.value as usize..).unwrap_or_default();
            let value = &rest[..rest.len().min(symbol.size as usize).min(room)];
            room -= value.len();
            let mut hasher = Xxh3Default::new();
            (symbol.size, &value[..value.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
                .hash(&mut hasher);
            for relocation in
                catalog.sections[home].relocations_in(symbol.value..symbol.value.saturating_add(value.len() as u64))
            {
                let target = catalog.symbols.get(relocation.symbol as usize);
                let text = target.map(|target| unit.string_of(target).unwrap_or(target.name()));
                let text = String::from_utf8_lossy(text.unwrap_or_default());
                (relocation.offset - symbol.value, relocation.addend.unwrap_or(0), names::without_hashes(&text))
                    .hash(&mut hasher);
            }
            variables.push(Variable {
                mangled: String::from_utf8_lossy(symbol.name()).into(),
                value: hasher.digest128(),
                owners: 0,
            });
        }
    }
    variables.extend(unit.banks().shared_sections().filter_map(|(_, section)| unnamed_constants(unit, section)));
    variables
}

/// What no symbol covers in a bank goes by the name of its section.
fn unnamed_constants(unit: &Unit<'_>, section: usize) -> Option<Variable> {
    let (catalog, cubin) = (unit.catalog, unit.catalog.cubin);
    let bytes = cubin.section_data(section).ok().filter(|_| cubin.sections()[section].has_bytes())?;
    let symbols = catalog.sections[section].symbols.iter().map(|&index| &catalog.symbols[index]);
    let named = symbols.filter(|symbol| VARIABLE_KINDS.contains(&symbol.kind));
    let mut named = Vec::from_iter(named.map(|symbol| (symbol.value, symbol.value.saturating_add(symbol.size))));
    named.sort_unstable();
    let (mut gaps, mut covered) = (Vec::new(), 0);
    for (start, end) in named.into_iter().chain([(u64::MAX, 0)]) {
        let gap = bytes.get(covered as usize..start.min(bytes.len() as u64) as usize).unwrap_or_default();
        gaps.extend(gap.iter().rposition(|&byte| byte != 0).map(|last| &gap[..=last]));
        covered = end.max(covered);
    }
    let mangled = String::from_utf8_lossy(cubin.section_name(section)).into();
    let owners = unit.functions.iter().fold(0, |all, function| all ^ function.name.identity);
    Some(Variable { mangled, value: xxh3_128(&gaps.concat()), owners })
}

/// Several source files may each have a variable of one name, so a value must have gone and another come.
/// Each comes with its file's name within the input.
pub fn changed<'a>(sides: [&'a [(&Site, &str, Variable)]; 2]) -> Vec<ChangedVariable> {
    let name = |site: &Site, one: &'a Variable| (names::without_hashes(&one.mangled), one.owners, site.architecture);
    let unmoved = in_the_same_files(sides.map(|side| side.iter().map(|(site, file, one)| (name(site, one), *file))));
    let mut by_name = IndexMap::<_, IndexMap<u128, (isize, _)>, foldhash::fast::RandomState>::default();
    for (variables, step) in sides.into_iter().zip([-1, 1]) {
        for (site, file, variable) in variables {
            let name = name(site, variable);
            let values = by_name.entry((unmoved.contains(&name).then_some(file), name)).or_default();
            let surplus = values.get(&variable.value).map_or(0, |counted| counted.0) + step;
            values.insert(variable.value, (surplus, (*site, variable)));
        }
    }
    let changed = by_name.into_values().filter_map(|values| {
        values.values().find(|(surplus, _)| *surplus < 0)?;
        let &(_, (site, Variable { mangled, .. })) = values.values().find(|(surplus, _)| *surplus > 0)?;
        Some(ChangedVariable { name: names::demangle(mangled).into(), mangled: mangled.clone(), site: site.clone() })
    });
    changed.collect()
}
