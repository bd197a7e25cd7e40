//! What `prune` prints.

use std::io::{self, Write};

use super::file::Outcome;
use super::{Pruning, Sizes};
use crate::gpus::Release;
use crate::show::Column::{Left, Name, Right};
use crate::show::{BOLD, Bytes, Cell, DIM, GOOD, NAME, Screen, Table, count, grouped, list, percent};

pub fn write(pruning: &Pruning, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let title = pruning.output.as_ref().map_or_else(|| format!("{} (dry run)", pruning.input), String::clone);
    writeln!(out, "{}", screen.paint(BOLD, title))?;
    let mut facts = Table::new([Left(""), Name("")]).indented(2);
    let mut fact = |label: &str, text: String| facts.row([Cell::styled(DIM, label), text.into()]);
    match pruning.installed_size {
        Some(installed) => {
            fact("download", change(pruning.size));
            fact("installed", change(installed));
        }
        None => fact("size", change(pruning.size)),
    }
    let sum = |part: fn(&Outcome) -> usize| pruning.files.iter().map(part).sum::<usize>();
    if let recompressed @ 1.. = sum(|file| file.recompressed) {
        let needs = Release::for_zstd();
        fact("recompressed", format!("{} with zstd, which needs {needs} or later", count(recompressed, "image")));
    }
    if let left @ 1.. = sum(|file| file.left_in_data) {
        fact("not touched", format!("{} among other data, which host code may point to", count(left, "module")));
    }
    facts.write(out, screen)?;
    match &pruning.files[..] {
        [] => Ok(()),
        [file] if file.member.is_none() && file.targets.is_empty() => Ok(()),
        [file] if file.member.is_none() => writeln!(out).and_then(|()| targets(file).write(out, screen)),
        files => writeln!(out).and_then(|()| members(files).write(out, screen)),
    }
}

fn change(Sizes { before, after }: Sizes) -> String {
    format!("{} to {} ({})", Bytes(before), Bytes(after), percent(after, before))
}

fn targets(file: &Outcome) -> Table<'static> {
    let mut table = Table::new([Left("target"), Right("kept"), Right("removed")]).indented(2);
    for tally in &file.targets {
        let name = format!("{}{}", tally.target, if tally.relocatable { " (relocatable)" } else { "" });
        let (name_style, kept_style) = if tally.kept > 0 { (NAME, GOOD) } else { (DIM, DIM) };
        let (kept, removed) = (grouped(tally.kept), grouped(tally.removed));
        table.row([Cell::styled(name_style, name), Cell::styled(kept_style, kept), removed.into()]);
    }
    table
}

fn members(files: &[Outcome]) -> Table<'static> {
    let mut table = Table::new([Name("file"), Right("before"), Right("after"), Name("kept")]).indented(2);
    for file in files {
        let mut kept = Vec::new();
        for tally in file.targets.iter().filter(|tally| tally.kept > 0) {
            if !kept.contains(&&tally.target) {
                kept.push(&tally.target);
            }
        }
        let (name, Sizes { before, after }) = (file.member.clone().unwrap_or_default(), file.size);
        let kept = if kept.is_empty() && !file.targets.is_empty() { "nothing".into() } else { list(kept) };
        table.row([name.into(), Bytes(before).into(), Bytes(after).into(), Cell::styled(NAME, kept)]);
    }
    table
}
