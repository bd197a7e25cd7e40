//! Lists what two builds hold, without decoding. A cubin that both have is opened once.

use std::path::Path;
use std::sync::Arc;

use cudump_analysis::Shapes;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::digest;
use super::variables::{self, Variable};
use crate::inputs::Image;
use crate::kernel::search::Search;
use crate::kernel::{FunctionName, Site, Unit};
use crate::ordered;

#[derive(Default)]
pub struct Survey<'a> {
    pub functions: Vec<Found<'a>>,
    pub variables: Vec<(&'a Site, &'a str, Variable)>,
}

/// A function of one build.
pub struct Found<'a> {
    pub site: &'a Site,
    /// Its file's name within the input.
    pub file: &'a str,
    pub image: usize,
    /// A hash of its cubin as it is stored.
    pub cubin: u128,
    pub facts: Facts,
}

#[derive(Clone)]
pub struct Facts {
    pub name: Arc<FunctionName>,
    pub section: usize,
    pub is_kernel: bool,
    pub code_size: u64,
    /// Hashes of its code alone, and of all that its listing is made from.
    pub code: u128,
    pub listing: u128,
    /// A hash of the constants that the compiler made for it.
    pub constants: u128,
    pub shapes: Shapes,
}

type Contents = (Vec<Facts>, Vec<Variable>);

pub fn of_both<'a>(
    searches: [&Search<'_>; 2],
    inputs: [&Path; 2],
    images: &'a [Vec<(Site, Image<'_>)>; 2],
) -> [Survey<'a>; 2] {
    let hashes = images.each_ref().map(|images| {
        ordered::collect(
            images,
            |(_, image)| image.stored_size / 8,
            |(_, image)| xxh3_128(image.stored()) ^ image.member.map_or(0, |member| member as u128 + 1),
        )
    });
    let old = searches[0].open_all(&Vec::from_iter(&images[0]), contents);

    // What a profile has recorded decides which of a cubin's kernels are wanted.
    let key = |side: usize, index: usize| {
        let (site, is_one_search) = (&images[side][index].0, std::ptr::eq(searches[0], searches[1]));
        (is_one_search && site.recorded_module().is_none()).then_some((hashes[side][index], site.architecture))
    };
    let known = old.iter().enumerate().filter_map(|(index, contents)| key(0, index).zip(contents.as_ref()));
    let known: HashMap<_, _> = known.collect();
    let twins: Vec<_> = (0..images[1].len()).map(|index| known.get(&key(1, index)?).copied()).collect();
    let others = images[1].iter().zip(&twins).filter(|(_, twin)| twin.is_none()).map(|(image, _)| image);
    let mut others = searches[1].open_all(&Vec::from_iter(others), contents).into_iter();
    let new: Vec<_> = twins.into_iter().map(|twin| twin.cloned().or_else(|| others.next()?)).collect();

    [(0, old), (1, new)].map(|(side, all)| {
        let (mut survey, input) = (Survey::default(), inputs[side].to_string_lossy());
        for (image, (functions, variables)) in all.into_iter().map(Option::unwrap_or_default).enumerate() {
            let (site, cubin) = (&images[side][image].0, hashes[side][image]);
            let file = site.file.strip_prefix(&*input).unwrap_or_default();
            survey.functions.extend(functions.into_iter().map(|facts| Found { site, file, image, cubin, facts }));
            survey.variables.extend(variables.into_iter().map(|variable| (site, file, variable)));
        }
        survey
    })
}

fn contents(unit: &Unit<'_>) -> Contents {
    let (cubin, shared) = (unit.catalog.cubin, digest::of_shared(unit));
    let functions = unit.functions.iter().map(|function| {
        let (section, name) = (function.section, function.name.clone());
        let code = xxh3_128(cubin.section_data(section).unwrap_or_default());
        let facts = &unit.catalog.sections[section];
        let constants = xxh3_128(facts.own_constants.and_then(|own| cubin.section_data(own).ok()).unwrap_or_default());
        let listing = digest::of_function(unit, section, [shared, code, constants]);
        let (code_size, shapes) = (cubin.sections()[section].size, facts.launch.shapes());
        Facts { name, section, is_kernel: function.is_kernel, code_size, code, listing, constants, shapes }
    });
    (functions.collect(), variables::of(unit))
}
