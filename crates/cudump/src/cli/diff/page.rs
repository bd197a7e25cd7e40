//! Two builds side by side, as a page.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use cudump_core::Fault;
use cudump_core::diff::{Change, Comparison, Diff, Hunk, HunkLine};
use cudump_core::kernel::{FunctionName, KernelSummary, SourceTexts};
use serde_json::{Value, json};

use super::figures::{self, Figure, Trend};
use crate::explorer::page::{self, Part};
use crate::explorer::{NAME_WIDTH, Paths};

/// Of both sides together. The further changes have only their figures.
const MAX_INSTRUCTIONS: usize = 600_000;
const CLASSES_OF_MIX: usize = 3;

pub struct Page {
    paths: Paths,
    index: Value,
    parts: Vec<(String, Part)>,
}

impl Page {
    /// The comparison's context must be the whole function, since the page does the folding.
    pub fn new(
        diff: &Diff,
        comparison: &Comparison<'_>,
        inputs: &[PathBuf],
        (with_code, keeps_paths, sources): (bool, bool, Option<&SourceTexts>),
    ) -> Self {
        let (paths, changes) = (Paths::new(inputs, keeps_paths), figures::by_weight(&diff.changed));
        let mut budget = if with_code { MAX_INSTRUCTIONS } else { 0 };
        let fits = |change: &&&Change| {
            budget.checked_sub(change.old.instructions + change.new.instructions).map(|left| budget = left).is_some()
        };
        let chosen: Vec<Change> = changes.iter().filter(fits).map(|&change| change.clone()).collect();
        let numbers: HashMap<_, _> =
            changes.iter().enumerate().map(|(number, change)| (identity(&change.new), number)).collect();
        let prepare = |kernel: &KernelSummary, hunks: &[Hunk]| {
            let lines = hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line_record(line, &paths, sources));
            (numbers[&identity(kernel)], Part::of(&Vec::from_iter(lines)))
        };
        let (mut parts, mut listed) = (Vec::new(), HashSet::new());
        let keep = |(number, part)| {
            listed.insert(number);
            parts.push((format!("change/{number}"), part));
            Ok(())
        };
        comparison.each_change(&chosen, prepare, keep).expect("nothing is written");

        let all = changes.iter().map(|change| &change.new).chain(&diff.added).chain(&diff.removed);
        let short = FunctionName::shorten(all.map(|kernel| &*kernel.name));
        let kernel = |kernel: &KernelSummary| {
            json!({
                "name": kernel.name.demangled,
                "id": kernel.name.id,
                "short": short.of(&kernel.name.mangled).fit(NAME_WIDTH),
                "target": kernel.site.target,
                "registers": kernel.registers,
                "code_size": kernel.code_size,
            })
        };
        let columns = Figure::changed_in(&changes);
        let change = |(number, change): (usize, &&Change)| {
            json!({
                "kernel": kernel(&change.new),
                "old": {"short": change.old.name.short(), "id": change.old.name.id, "target": change.old.site.target},
                "figures": Vec::from_iter(columns.iter().map(|figure| cell(figure.describe(change)))),
                "growth": cell(figures::growth(change.old.code_size, change.new.code_size)),
                "mix": figures::mix(change, CLASSES_OF_MIX),
                "has_code": listed.contains(&number),
            })
        };
        let index = json!({
            "inputs": Vec::from_iter(inputs.iter().map(|path| paths.input(path))),
            "version": env!("CARGO_PKG_VERSION"),
            "targets": diff.targets,
            "titles": Vec::from_iter(columns.iter().map(|figure| figure.title)),
            "changed": Vec::from_iter(changes.iter().enumerate().map(change)),
            "added": Vec::from_iter(diff.added.iter().map(kernel)),
            "removed": Vec::from_iter(diff.removed.iter().map(kernel)),
            "ptx": Vec::from_iter(diff.changed_ptx.iter().map(|one| (one.name.short(), &one.site.target))),
            "variables": Vec::from_iter(diff.changed_variables.iter().map(|one| [&one.name, &one.site.target])),
        });
        Self { paths, index, parts }
    }

    pub fn finish(mut self, errors: &[Fault]) -> String {
        self.index["errors"] = errors.iter().map(|error| self.paths.text(&error.to_string())).collect();
        self.parts.push(("comparison".into(), Part::of(&self.index)));
        page::with_parts(&self.parts)
    }
}

fn identity(kernel: &KernelSummary) -> (String, String, String) {
    (kernel.site.to_string(), kernel.site.target.clone(), kernel.name.mangled.clone())
}

fn cell((text, trend): (String, Trend)) -> (String, &'static str) {
    let style = match trend {
        Trend::Better => "good",
        Trend::Worse => "bad",
        _ => "",
    };
    (text, style)
}

fn line_record(line: &HunkLine, paths: &Paths, sources: Option<&SourceTexts>) -> Value {
    let source = line.source.as_ref().map(|place| {
        // The file on disk is that of the new build.
        let file = sources.filter(|_| line.new_address.is_some()).and_then(|sources| sources.get(&place.path));
        let text = file.as_ref().and_then(|file| file.line(place.line)).unwrap_or_default();
        format!("{place}  {}", text.trim()).trim_end().to_owned()
    });
    json!([
        line.old_address,
        line.new_address,
        line.label,
        line.label_only_in,
        line.text,
        paths.text(&line.note),
        source
    ])
}
