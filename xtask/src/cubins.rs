//! The cubins inside real files.

use std::path::PathBuf;

use anyhow::Result;
use cudump_binary::{Binary, Contents, Cubin, EntryKind};

/// Visits each cubin of the files whose architecture is `wanted`.
pub fn each(
    files: &[PathBuf],
    wanted: impl Fn(u32) -> bool,
    mut visit: impl FnMut(&Cubin) -> Result<()>,
) -> Result<()> {
    for file in files {
        for object in Binary::open(file)?.objects() {
            let sections = match object.contents()? {
                Contents::Host(sections) => sections,
                Contents::Fatbin(section) => vec![section],
                Contents::Cubin(image) => {
                    let cubin = Cubin::parse(image)?;
                    if wanted(cubin.target().number) {
                        visit(&cubin)?;
                    }
                    continue;
                }
                _ => continue,
            };
            for fatbin in sections.iter().flat_map(|section| section.fatbins()) {
                for entry in fatbin?.entries() {
                    let entry = entry?;
                    if entry.kind() == EntryKind::ELF && wanted(entry.target().number) {
                        visit(&Cubin::parse(entry.unpack()?)?)?;
                    }
                }
            }
        }
    }
    Ok(())
}
