//! Holds what NVIDIA's cuobjdump finds in a pruned file against what should be there.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cudump_binary::{Binary, Contents, Entry, Fatbin, Rewritable, Variant};

use super::output::said;
use crate::toolkit;

pub fn check(input: &Path, pruned: &Path, sm: u32, kind: Rewritable, work: &Path) -> Result<String> {
    let original = Binary::open(input)?;
    let expected = expected(&original, sm, kind)?;
    let name = |entry: &Entry<'_>| format!("{} {}", if entry.kind().is_ptx() { "ptx" } else { "elf" }, entry.target());
    // Each release stops at the architectures that it no longer knows.
    let reader = |file: &Path| {
        let reads = |cuobjdump: &PathBuf| said(Command::new(cuobjdump).arg("-all").arg(file)).is_ok();
        toolkit::every("cuobjdump").into_iter().find(reads)
    };
    let Some(cuobjdump) = reader(pruned) else {
        ensure!(reader(input).is_none(), "cuobjdump reads the original, and not the result");
        return Ok("skipped: no cuobjdump reads the original".into());
    };
    let dump = said(Command::new(&cuobjdump).arg("-all").arg(pruned))?;
    let headers = regex::Regex::new(r"Fatbin (elf|ptx) code:\n=+\narch = (\w+)")?;
    let mut listed: Vec<_> = headers.captures_iter(&dump).map(|found| format!("{} {}", &found[1], &found[2])).collect();
    let mut wanted: Vec<_> = expected.iter().map(name).collect();
    listed.sort();
    wanted.sort();
    ensure!(listed == wanted, "cuobjdump lists {} entries, which are not the {} expected", listed.len(), wanted.len());

    let folder = work.join("extracted");
    std::fs::create_dir(&folder)?;
    if !expected.is_empty() {
        said(Command::new(cuobjdump).args(["-all", "-xelf", "all", "-xptx", "all"]).arg(pruned).current_dir(&folder))?;
    }
    let payloads =
        expected.iter().map(|entry| if entry.kind().is_ptx() { entry.unpack_text() } else { entry.unpack() });
    let payloads = payloads.map(|payload| Ok(hash(&payload?))).collect::<Result<HashSet<_>>>()?;
    let mut count = 0;
    for file in folder.read_dir()? {
        let path = file?.path();
        ensure!(payloads.contains(&hash(&std::fs::read(&path)?)), "{} is not in the original", path.display());
        count += 1;
    }
    ensure!(count > 0 || expected.is_empty(), "cuobjdump extracts nothing");
    // Entries of one name overwrite each other.
    Ok(format!("cuobjdump lists the {} expected, and the {count} files that it extracts are identical", wanted.len()))
}

/// Without the padding at its end.
pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].hash(&mut hasher);
    hasher.finish()
}

/// Each fatbin, and whether it is relocatable.
pub fn fatbins(binary: &Binary) -> Result<Vec<(Fatbin<'_>, bool)>> {
    let mut fatbins = Vec::new();
    for object in binary.objects() {
        let sections = match object.contents()? {
            Contents::Fatbin(section) => vec![section],
            Contents::Host(sections) => sections,
            _ => Vec::new(),
        };
        for section in sections {
            section.fatbins().try_for_each(|one| one.map(|fatbin| fatbins.push((fatbin, section.is_relocatable()))))?;
        }
    }
    Ok(fatbins)
}

/// A second, plainer statement of the rules, for a GPU that is no Tegra. It takes all device links of a file for one.
fn expected(binary: &Binary, sm: u32, kind: Rewritable) -> Result<Vec<Entry<'_>>> {
    let (mut linked, mut relocatable) = (Vec::new(), Vec::new());
    let objects = binary.objects();
    let links = objects.iter().flat_map(|object| object.registrations()).filter(|record| record.is_device_link);
    let links: HashSet<_> = links.map(|record| record.fatbin.as_ptr()).collect();
    let mut is_linked_again = kind != Rewritable::Linked || links.is_empty();
    for (fatbin, is_relocatable) in fatbins(binary)? {
        let mut entries = fatbin.entries().collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| {
            let (target, is_ptx) = (entry.target(), entry.kind().is_ptx());
            let is_near = target.number / 10 == sm / 10 || is_ptx && target.variant == Variant::Plain;
            let is_elsewhere = target.variant == Variant::Specific && target.number != sm;
            (is_ptx || entry.kind().is_cubin()) && target.number <= sm && is_near && !is_elsewhere
        });
        let rank = |entry: &Entry<'_>| {
            let target = entry.target();
            (entry.kind().is_cubin(), target.number, target.variant == Variant::Specific, target.variant)
        };
        let best = entries.iter().map(rank).max();
        entries.retain(|entry| Some(rank(entry)) == best);
        is_linked_again |= entries.is_empty() && links.contains(&fatbin.bytes().as_ptr());
        if is_relocatable { &mut relocatable } else { &mut linked }.extend(entries);
    }
    linked.extend(relocatable.into_iter().filter(|_| is_linked_again));
    Ok(linked)
}
