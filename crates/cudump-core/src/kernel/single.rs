//! Picks the one function that a command such as `graph` is about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cudump_binary::{Fault, Target};

use super::search::Search;
use super::site::{FunctionName, Site};
use crate::inputs::Image;
use crate::wording::{count, list};

const NAMES_SHOWN: usize = 5;
const NAME_WIDTH: usize = 56;

pub struct Single<'i, 'f> {
    pub site: &'i Site,
    pub image: &'i Image<'f>,
    pub name: Arc<FunctionName>,
    pub section: usize,
    /// The targets of all its copies, if it has several.
    pub alternatives: BTreeSet<Target>,
}

impl Search<'_> {
    /// Whether a pattern is all of its name, in one of its spellings.
    pub fn is_named_exactly(&self, name: &FunctionName) -> bool {
        let mut patterns = self.query.patterns.iter().map(ToString::to_string);
        patterns.any(|pattern| [&name.mangled, &name.demangled, &name.brief, &name.id].contains(&&pattern))
    }

    /// A whole name wins over parts of others, and of several targets the newest.
    pub fn single<'i, 'f>(&self, images: &'i [(Site, Image<'f>)]) -> Result<Option<Single<'i, 'f>>, Fault> {
        let functions = self.map_units(images, |unit| {
            unit.functions.iter().map(|function| (function.name.clone(), function.section)).collect()
        });
        let found = functions.into_iter().map(|(index, (name, section))| {
            let (site, image) = &images[index];
            Single { site, image, name, section, alternatives: BTreeSet::new() }
        });
        let mut found: Vec<_> = found.collect();

        let is_exact = |function: &Single<'_, '_>| self.is_named_exactly(&function.name);
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        refuse_several(found.iter().map(|function| &*function.name), "-k")?;
        let alternatives = found.iter().filter(|_| found.len() > 1).map(|copy| copy.site.architecture).collect();
        let newest = found.into_iter().rev().max_by_key(|copy| (copy.site.architecture, !copy.site.relocatable));
        Ok(newest.map(|single| Single { alternatives, ..single }))
    }
}

/// Names that are spelt alike count as one. `option` is how to pick one.
pub fn refuse_several<'n>(names: impl Iterator<Item = &'n FunctionName>, option: &str) -> Result<(), Fault> {
    let names = BTreeMap::from_iter(names.map(|name| (&name.demangled, name)));
    if names.len() <= 1 {
        return Ok(());
    }
    let short = FunctionName::shorten(names.values().map(|name| &**name));
    let shown = names.values().take(NAMES_SHOWN).map(|name| match name.demangled.len() <= NAME_WIDTH {
        true => name.demangled.clone(),
        false => format!("{} for {}", name.id, short.of(&name.mangled).fit(NAME_WIDTH)),
    });
    let more = (names.len() > NAMES_SHOWN).then(|| "and others that `cudump kernels` lists".into());
    let (kernels, shown) = (count(names.len(), "kernel"), list(shown.chain(more)));
    Err(Fault::invalid_option(format_args!("there are {kernels}; pick one with {option}: {shown}")))
}
