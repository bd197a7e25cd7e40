//! Kernels that have only PTX. There is no machine code to compare, but a change to them must not pass for none.

use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3Default;

use super::survey::Found;
use crate::inputs::{File, Image, ptx_functions};
use crate::kernel::search::Search;
use crate::kernel::{FunctionName, Site};
use crate::{names, ordered};

/// A kernel without machine code, whose module only one of the builds has with this text.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PtxKernel {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is in the new build, or else in the old one.
    #[serde(flatten)]
    pub site: Site,
}

pub fn changed(search: &Search<'_>, files: &[Vec<File>; 2], found: &[Vec<Found<'_>>; 2]) -> Vec<PtxKernel> {
    if !search.query.arch.is_empty() || found.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let mut images = files.each_ref().map(|files| images(search, files));
    let stored = images.each_ref().map(|side| HashSet::from_iter(side.iter().map(|(_, image)| image.stored())));
    images.iter_mut().for_each(|side| side.retain(|(_, image)| !stored.iter().all(|all| all.contains(image.stored()))));
    let [old, new] = [0, 1].map(|side| kernels(search, &images[side], &found[side]));
    let key = |(kernel, text): &(PtxKernel, u128)| (kernel.name.identity, *text);
    let keys = [&old, &new].map(|side| HashSet::from_iter(side.iter().map(key)));
    let mut listed = HashSet::default();
    let changed = new.into_iter().chain(old).filter(|one| !keys.iter().all(|keys| keys.contains(&key(one))));
    changed.map(|(kernel, _)| kernel).filter(|kernel| listed.insert(kernel.name.identity)).collect()
}

fn images<'f>(search: &Search<'_>, files: &'f [File]) -> Vec<(Site, Image<'f>)> {
    let mut images = Vec::new();
    for file in files {
        for module in search.modules(file).iter().filter(|module| !module.images(true).any(|one| one.kind.is_cubin())) {
            let ptx = module.images(true).filter(|image| image.kind.is_ptx());
            images.extend(ptx.map(|image| (Site::of(file, module, &image), image)));
        }
    }
    images
}

/// Each with a hash of its module. A loose PTX file does not count where a cubin has its kernels.
fn kernels(search: &Search<'_>, images: &[(Site, Image<'_>)], found: &[Found<'_>]) -> Vec<(PtxKernel, u128)> {
    let compiled = HashSet::from_iter(found.iter().map(|found| found.facts.name.identity));
    let of_image = |(site, image): &(Site, Image<'_>)| {
        let text = image.unpack().map_err(|fault| search.fail(site.in_file(fault))).unwrap_or_default();
        let names = ptx_functions(&text).into_iter().filter(|function| function.is_kernel);
        let names = names.filter_map(|kernel| search.wanted_name(kernel.name));
        let names = Vec::from_iter(names.filter(|name| !compiled.contains(&name.identity)));
        let hash = if names.is_empty() { 0 } else { hash(&text) };
        Vec::from_iter(names.into_iter().map(|name| (PtxKernel { name, site: site.clone() }, hash)))
    };
    ordered::collect(images, |(_, image)| image.size_hint(), of_image).into_iter().flatten().collect()
}

/// Without comments, source places and spacing.
fn hash(text: &[u8]) -> u128 {
    let mut hasher = Xxh3Default::new();
    for line in String::from_utf8_lossy(text).lines() {
        let mut words = line.split("//").next().unwrap_or(line).split_ascii_whitespace().peekable();
        if words.peek().is_some_and(|first| ![".loc", ".file"].contains(first)) {
            words.for_each(|word| hasher.update(names::without_hashes(word).as_bytes()));
        }
    }
    hasher.digest128()
}
