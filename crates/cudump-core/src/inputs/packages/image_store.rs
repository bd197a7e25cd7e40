//! Finds container images in a tar or a folder, and gives their manifests and layers by name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::Path;

use cudump_binary::{Binary, Fault};
use indexmap::IndexMap;

use super::image_manifest::{Blob, MANIFEST_NAMES, Manifests, Store, normalized};
use super::repeats::Repeats;
use super::tar::{EndMark, Entry, Kind};
use super::unpacker::{Unpacker, member_of};
use crate::files_read::FileId;
use crate::inputs::file::{Dropped, Found, Place, Send, open};
use crate::inputs::folder::Listed;
use crate::progress::Progress;

/// An image has at most 127 layers. Further members of a tar are read as ordinary ones.
const MAX_HELD: usize = 4096;
const MAX_SIZE_IN_MEMORY: u64 = 64 << 10;
const MAX_LINK_CHAIN: usize = 8;

/// The members of a tar that may be parts of an image, which only a manifest tells, and that may come last.
#[derive(Default)]
struct HeldMembers<'a> {
    files: IndexMap<String, Blob<'a>>,
    links: HashMap<String, String>,
}

struct FolderStore<'a>(&'a Path);

impl Unpacker<'_> {
    /// `mapped` is the whole tar if it is not compressed, which saves copying the layers.
    pub(super) fn tar_or_image(
        &self,
        place: &Place,
        stream: &mut dyn Read,
        mapped: Option<&[u8]>,
        depth: usize,
    ) -> Result<(), Dropped> {
        let mut held = HeldMembers::default();
        let mut repeats = mapped.map(Repeats::of).unwrap_or_default();
        self.tar_entries(place, stream, EndMark::Required, &mut |entry| {
            if repeats.is_replaced(&entry) {
                return Ok(());
            }
            let name = normalized(&entry.name);
            if !may_be_part_of_image(&name) || held.has(&name) || held.files.len() + held.links.len() >= MAX_HELD {
                return match mapped {
                    Some(_) => self.tar_member(place, entry, depth),
                    None => self.streamed_member(place, entry, &mut repeats, depth),
                };
            }
            match &entry.kind {
                Kind::HardLink(target) => drop(held.links.insert(name, normalized(target))),
                // Older Docker links to a layer that it has already saved.
                Kind::SymbolicLink(target) => {
                    held.links.insert(name.clone(), normalized(&format!("{name}/../{target}")));
                }
                Kind::File | Kind::SparseFile => match self.hold(entry, mapped) {
                    Ok(blob) => drop(held.files.insert(name, blob)),
                    Err(cause) => self.fault(&member_of(place, &name, 0), cause)?,
                },
                Kind::Folder | Kind::Device => {}
            }
            Ok(())
        })?;

        let mut layers = HashSet::new();
        for root in roots(held.files.keys().map(String::as_str)) {
            let manifests = Manifests::read(&held, &root);
            let place = if root.is_empty() { place.clone() } else { member_of(place, root.trim_end_matches('/'), 0) };
            self.container_images(&place, &manifests, &held, depth)?;
            layers.extend(manifests.images.into_iter().flat_map(|image| image.layers));
        }
        for (name, blob) in held.files.into_iter().filter(|(name, _)| !layers.contains(name)) {
            let member = member_of(place, &name, blob.bytes().len() as u64);
            match blob {
                Blob::Borrowed(bytes) => self.member(member, bytes, depth)?,
                Blob::Owned(binary) => self.whole(member, binary, depth)?,
            }
        }
        Ok(())
    }

    fn hold<'a>(&self, entry: Entry<'_>, mapped: Option<&'a [u8]>) -> Result<Blob<'a>, Fault> {
        if let Some(tar) = mapped.filter(|_| entry.kind == Kind::File) {
            let bytes = || tar.get(entry.position.try_into().ok()?..)?.get(..entry.size.try_into().ok()?);
            return bytes()
                .map(Blob::Borrowed)
                .ok_or_else(|| Fault::damaged("ends early; the package looks truncated"));
        }
        let mut contents =
            if entry.kind == Kind::File { Box::new(entry.contents) } else { self.limited(entry.contents) };
        if entry.size > MAX_SIZE_IN_MEMORY {
            return Binary::from_stream(&mut contents as &mut dyn Read).map(Blob::Owned);
        }
        let mut bytes = Vec::new();
        contents
            .read_to_end(&mut bytes)
            .map_err(|error| Fault::damaged(format_args!("cannot be unpacked ({error})")))?;
        Ok(Blob::Owned(Binary::from_bytes(bytes)))
    }
}

/// Sends the files of the images among `files`, which are those of the folder at `place`. Returns the layers.
pub fn images_in_folder(
    place: &Place,
    files: &[Listed],
    progress: &Progress,
    send: Send<'_>,
) -> Result<HashSet<FileId>, Dropped> {
    let manifests = files.iter().filter(|file| MANIFEST_NAMES.iter().any(|name| file.path.ends_with(name)));
    let mut all_layers = HashSet::new();
    for root in manifests.filter_map(|file| file.path.parent()).collect::<BTreeSet<_>>() {
        let (store, below_folder) = (FolderStore(root), root.strip_prefix(&place.path).ok());
        let manifests = Manifests::read(&store, "");
        let names = manifests.images.iter().flat_map(|image| &image.layers);
        let layers: HashSet<_> = names.filter_map(|name| FileId::of(&root.join(name))).collect();
        if manifests.images.is_empty() && manifests.faults.is_empty() {
            continue;
        }
        let size = files.iter().filter(|file| layers.contains(&file.id)).map(|file| file.size).sum();
        let below_folder = below_folder.filter(|path| !path.as_os_str().is_empty()).map(Path::to_owned);
        let place = Place { path: root.into(), below_folder, size, ..place.clone() };
        send(Found::Package(place.clone()))?;
        Unpacker::new(size, progress, send).container_images(&place, &manifests, &store, 1)?;
        all_layers.extend(layers);
    }
    Ok(all_layers)
}

impl Store for HeldMembers<'_> {
    fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    fn open(&self, name: &str) -> Result<Blob<'_>, Fault> {
        self.files
            .get(name)
            .map(|blob| Blob::Borrowed(blob.bytes()))
            .ok_or_else(|| Fault::damaged("it is not in the tar"))
    }

    fn real_name(&self, name: &str) -> String {
        (0..MAX_LINK_CHAIN).fold(normalized(name), |name, _| self.links.get(&name).cloned().unwrap_or(name))
    }
}

impl Store for FolderStore<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).is_file()
    }

    fn open(&self, name: &str) -> Result<Blob<'_>, Fault> {
        match self.has(name) {
            true => open(&self.0.join(name)).map(Blob::Owned),
            false => Err(Fault::damaged("it is not in the folder")),
        }
    }
}

/// The folders that have a manifest, each empty or with a slash at its end.
fn roots<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let split = names.map(|name| name.split_at(name.rfind('/').map_or(0, |slash| slash + 1)));
    split.filter(|(_, file)| MANIFEST_NAMES.contains(file)).map(|(folder, _)| folder.to_owned()).collect()
}

fn may_be_part_of_image(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    let hash = file.strip_prefix("sha256:").unwrap_or(file);
    MANIFEST_NAMES.contains(&file)
        || file == "oci-layout"
        || file.split('.').skip(1).any(|ending| ending == "tar" || ending == "tgz")
        || name.split('/').rev().nth(2) == Some("blobs")
        || hash.len() >= 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
