//! What `patch` prints.

use std::collections::BTreeSet;
use std::io::{self, Write};

use cudump_core::bytes::Bytes;
use cudump_core::names;
use cudump_core::patch::{GpuAccount, Patching, Runs, SizeChange};
use cudump_core::style::{BOLD, DIM, DOUBTFUL, GOOD, PLAIN};
use cudump_core::wording::{count, list};

use crate::terminal::Column::{Left, Words};
use crate::terminal::{Cell, Screen, Table};

const PLACES_SHOWN: usize = 8;
const GPUS_IN_A_LINE: usize = 5;

pub fn write(patching: &Patching, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let screen = screen.bounded();
    let title = patching.output.as_ref().map_or_else(|| format!("{} (dry run)", patching.input), String::clone);
    writeln!(out, "{}", screen.paint(BOLD, title))?;
    facts(patching).write(out, screen)?;
    writeln!(out)?;
    match &patching.gpus[..] {
        [] => writeln!(out, "  {}", screen.paint(DOUBTFUL, "No GPU known today loads this code.")),
        gpus => account(gpus).write(out, screen),
    }
}

fn facts(patching: &Patching) -> Table<'static> {
    let mut facts = Table::new([Left(""), Words("")]).indented(2);
    let mut fact = |label: &str, mut lines: Vec<String>| {
        if lines.len() > PLACES_SHOWN + 1 {
            let more = format!("and {} more", lines.len() - PLACES_SHOWN);
            lines.splice(PLACES_SHOWN.., [more]);
        }
        for (index, line) in lines.into_iter().enumerate() {
            facts.row([Cell::styled(DIM, if index == 0 { label } else { "" }), line.into()]);
        }
    };
    let change = |SizeChange { before, after }| vec![format!("{} to {}", Bytes(before), Bytes(after))];
    match patching.installed_size {
        Some(installed) => {
            fact("download", change(patching.size));
            fact("installed", change(installed));
        }
        None => fact("size", change(patching.size)),
    }
    fact("patched", patching.patched.iter().map(|image| image.place.clone()).collect());
    let changed: BTreeSet<_> = patching.patched.iter().flat_map(|image| &image.functions).collect();
    let changed = match Vec::from_iter(changed) {
        functions if functions.is_empty() => "no function's machine code".into(),
        functions => format!("{}: {}", count(functions.len(), "function"), names::some_of(&functions)),
    };
    fact("changed", vec![changed]);
    let copies = patching.other_copies.iter().map(|copy| {
        let member = copy.member.as_ref().map(|member| format!("{member}: ")).unwrap_or_default();
        format!("{member}module {}, with {}", copy.module, names::some_of(&copy.kernels))
    });
    fact("other copies", copies.collect());
    facts
}

/// GPUs that fare alike share a row, and those that run the edit come first.
fn account(gpus: &[GpuAccount]) -> Table<'static> {
    let mut groups = Vec::<(Runs, String, Vec<&str>)>::new();
    for account in gpus {
        let text = described(account);
        match groups.iter_mut().find(|(_, known, _)| *known == text) {
            Some((.., names)) => names.push(&account.gpu),
            None => groups.push((account.runs, text, vec![&account.gpu])),
        }
    }
    groups.sort_by_key(|(runs, ..)| *runs);
    let mut table = Table::new([Left("GPU"), Words("runs")]).indented(2);
    for (runs, text, names) in groups {
        let (name_style, style) = match runs {
            Runs::Edit => (BOLD, GOOD),
            Runs::Partly | Runs::Unknown => (BOLD, DOUBTFUL),
            _ => (PLAIN, PLAIN),
        };
        for line in names.chunks(GPUS_IN_A_LINE) {
            table.row([Cell::styled(name_style, list(line)), Cell::styled(style, text.clone())]);
        }
    }
    table
}

fn described(account: &GpuAccount) -> String {
    let loads = list(&account.loads);
    let runs = match account.runs {
        Runs::Edit => "the edit".into(),
        Runs::Partly => format!("the edit in only some of the patched modules ({loads})"),
        Runs::OtherCode => "other machine code".into(),
        Runs::Ptx => format!("PTX ({loads})"),
        Runs::Nothing => "nothing of the patched modules".into(),
        _ if loads.is_empty() => "unknown".into(),
        _ => format!("unknown ({loads})"),
    };
    match (account.runs, account.other_copies) {
        (Runs::OtherCode | Runs::Ptx, _) | (_, 0) => runs,
        (_, copies) => format!("{runs}; the old code in {}", count(copies, "other module")),
    }
}
