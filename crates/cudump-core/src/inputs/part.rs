//! One fatbin of a module.

use std::sync::Arc;

use cudump_binary::{Entry, EntryKind, Fatbin, Fault, Location};

use super::host;
use super::image::Image;
use super::prune_note::PruneNote;

/// A fatbin, or what stands in the place of one.
pub struct Part<'a> {
    pub location: Location<'a>,
    pub is_relocatable: bool,
    /// Whether some of its entries cannot be read.
    pub is_damaged: bool,
    pub(super) host: Option<Arc<host::Host<'a>>>,
    pub(super) source: PartImages<'a>,
}

impl<'a> Part<'a> {
    /// In the order of the file, with the members of a group in its place.
    pub fn images(&self) -> Vec<Image<'a>> {
        match &self.source {
            PartImages::Fatbin(fatbin) => images_of(fatbin, self.is_relocatable).flatten().collect(),
            PartImages::Images(images) => images.clone(),
        }
    }

    /// `None` for a bare cubin or PTX text, and before CUDA 4.0.
    pub fn fatbin(&self) -> Option<Fatbin<'a>> {
        if let PartImages::Fatbin(fatbin) = self.source { Some(fatbin) } else { None }
    }

    /// The images whose kernels the host may register. nvcc registers those of the last `-gencode`, and clang those that
    /// host code sees, which the newest target is the likeliest to have.
    pub fn registered_images(&self) -> Vec<Image<'a>> {
        let mut images = if self.host.is_some() { self.images() } else { Vec::new() };
        images.retain(|image| image.kind.is_readable_code());
        let newest = images.iter().map(|image| image.target).max();
        let mut targets = Vec::from_iter(images.last().map(|last| last.target).into_iter().chain(newest));
        targets.dedup();
        // A cubin is quicker to read.
        let image_for =
            |target| images.iter().filter(|image| image.target == target).min_by_key(|image| image.kind.is_ptx());
        targets.into_iter().filter_map(image_for).cloned().collect()
    }

    /// Whether the host has this kernel's name, as it must to register it.
    pub fn host_knows(&self, kernel: &str) -> bool {
        self.host.as_ref().is_some_and(|host| host.has_name(kernel))
    }

    pub(super) fn of_fatbin(fatbin: Fatbin<'a>, is_relocatable: bool, damage: &mut Vec<Fault>) -> Self {
        let before = damage.len();
        damage.extend(images_of(&fatbin, is_relocatable).filter_map(Result::err));
        let is_damaged = damage.len() > before;
        Self { location: fatbin.location(), is_relocatable, is_damaged, host: None, source: PartImages::Fatbin(fatbin) }
    }

    pub(super) fn of_images(
        images: Vec<Result<Image<'a>, Fault>>,
        mut location: Location<'a>,
        damage: &mut Vec<Fault>,
    ) -> Self {
        let count = images.len();
        let images: Vec<_> = images.into_iter().filter_map(|image| sound(image, damage)).collect();
        location = images.first().map_or(location, |image| image.location);
        (location.entry, location.target) = (None, None);
        let is_damaged = images.len() < count;
        Self { location, is_relocatable: false, is_damaged, host: None, source: PartImages::Images(images) }
    }
}

pub(super) enum PartImages<'a> {
    /// Its images are made anew for each use, because the members of a group keep it unpacked while they live.
    Fatbin(Fatbin<'a>),
    Images(Vec<Image<'a>>),
}

pub(super) fn images_of<'a>(
    fatbin: &Fatbin<'a>,
    is_relocatable: bool,
) -> impl Iterator<Item = Result<Image<'a>, Fault>> + use<'a> {
    let of_entry = move |entry: Entry<'a>| match entry.kind() {
        EntryKind::GROUP => Ok(Image::of_group(&entry, is_relocatable)?.into_iter().map(Ok).collect()),
        _ if PruneNote::is_in(&entry) => Ok(Vec::new()),
        _ => Ok(vec![Ok(Image::of_entry(entry, is_relocatable))]),
    };
    fatbin.entries().flat_map(move |entry| entry.and_then(of_entry).unwrap_or_else(|error| vec![Err(error)]))
}

pub(super) fn sound<T>(result: Result<T, Fault>, damage: &mut Vec<Fault>) -> Option<T> {
    result.map_err(|error| damage.push(error)).ok()
}
