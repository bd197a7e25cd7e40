//! What the page starts with: the index, the sizes and the GPUs.

use std::collections::BTreeMap;

use cudump_core::gpus::card_names;
use cudump_core::size::{self, Dimension};
use cudump_core::wording::cut;
use cudump_core::{Progress, names, runs_on};
use indexmap::IndexSet;
use serde_json::json;

use super::page::Part;
use super::subject::{Cubins, Subject};

const DIMENSIONS: [Dimension; 4] = [Dimension::File, Dimension::Arch, Dimension::Template, Dimension::Kernel];
const LONGEST_LABEL: usize = 160;

/// Without `max_instructions`, a server has every part. It needs only headers, so it is there at once.
pub fn index(subject: &Subject, cubins: &Cubins<'_>, max_instructions: Option<usize>, has_source: bool) -> Part {
    let mut targets = BTreeMap::<_, [u64; 2]>::new();
    for (site, image) in cubins.images.iter().chain(&cubins.ptx) {
        let [stored, unpacked] = targets.entry(&site.target).or_default();
        (*stored, *unpacked) =
            (stored.saturating_add(image.stored_size), unpacked.saturating_add(image.unpacked_size()));
    }
    let profiles = subject.profiles.iter().map(|(input, _)| subject.paths.input(input.path()));
    Part::of(&json!({
        "inputs": Vec::from_iter(subject.inputs.iter().map(|path| subject.paths.input(path))),
        "version": env!("CARGO_PKG_VERSION"),
        "max_instructions": max_instructions,
        "has_source": has_source,
        "has_binaries": !subject.binaries.is_empty(),
        "cubins": cubins.images.len(),
        "targets": targets,
        "profiles": Vec::from_iter(profiles),
    }))
}

/// A flat table, which the page groups as the user likes.
#[derive(Default)]
struct Sizes {
    /// Each with the ID of its kernel, if it is one.
    labels: IndexSet<(String, Option<String>)>,
    /// A label for each dimension, the stored and unpacked bytes, and whether the stored ones are an estimate.
    cells: Vec<(Vec<usize>, u64, u64, bool)>,
}

impl Sizes {
    fn add(&mut self, row: &size::Row, outer: &[usize], subject: &Subject) {
        let name = if outer.is_empty() { subject.paths.text(&row.name) } else { cut(&row.name, LONGEST_LABEL) };
        let label = self.labels.insert_full((name, row.mangled.first().map(|symbol| names::id_of(symbol)))).0;
        let labels = [outer, &[label]].concat();
        row.rows.iter().for_each(|part| self.add(part, &labels, subject));
        if row.rows.is_empty() {
            let (mut labels, amount) = (labels, row.amount);
            labels.resize(DIMENSIONS.len(), label);
            self.cells.push((labels, amount.stored, amount.unpacked, amount.stored_is_estimate));
        }
    }
}

pub fn sizes(subject: &Subject, with_relocatable: bool, progress: &Progress) -> Part {
    let (mut options, mut sizes) = (size::Options::default(), Sizes::default());
    (options.by, options.relocatable) = (DIMENSIONS.into(), with_relocatable);
    let answer = size::size(&subject.binaries, &options, progress);
    answer.breakdowns.iter().flat_map(|breakdown| &breakdown.rows).for_each(|row| sizes.add(row, &[], subject));
    Part::of(&json!({"labels": Vec::from_iter(sizes.labels), "cells": sizes.cells}))
}

pub fn gpus(subject: &Subject, progress: &Progress) -> Part {
    let answer = runs_on::runs_on(&subject.binaries, &runs_on::Options::default(), progress);
    let record = |gpu: &runs_on::GpuAnswer| {
        let sm = gpu.gpu.strip_prefix("sm_").and_then(|number| number.parse().ok());
        json!({
            "gpu": gpu.gpu,
            "names": gpu.names,
            "cards": Vec::from_iter(sm.into_iter().flat_map(card_names)),
            "verdict": gpu.verdict,
            "modules": gpu.modules,
        })
    };
    Part::of(&Vec::from_iter(answer.gpus.iter().map(record)))
}
