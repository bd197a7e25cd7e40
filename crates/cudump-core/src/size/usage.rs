//! Which kernels were launched while some profiles were recorded, and what the others weigh.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use cudump_binary::Fault;
use cudump_profile::{Format, Work};
use indexmap::{IndexMap, IndexSet};

use super::answer::{Amount, KernelBytes, Row, Usage};
use super::duplicates::Copy;
use super::ledger::Ledger;
use crate::inputs::{Input, each_recording};
use crate::launched::{Launched, template_key};
use crate::progress::Progress;
use crate::signature::Signature;
use crate::{names, ordered};

/// `None` unless all profiles were read whole, since a kernel that is missing from a part may have been launched.
pub fn find(
    profiles: &[Input],
    copies: &[Copy],
    ledger: &Ledger,
    progress: &Progress,
    errors: &mut Vec<Fault>,
) -> Option<Usage> {
    let (mut recorded, mut notes) = (IndexSet::new(), BTreeSet::new());
    let faults = each_recording(profiles, progress, |_, recording| {
        let text = |text| recording.text(text).to_owned();
        recorded.extend(recording.kernels.iter().map(|kernel| (text(kernel.name), kernel.mangled.map(text))));
        if recording.activities.iter().any(|activity| activity.work == Work::Graph) {
            notes.insert(
                "the kernels of CUDA graphs were not recorded, and may be among those that count as never launched",
            );
        }
        if recording.format == Format::NsightCompute {
            notes.insert("a report of Nsight Compute has only the launches that it was told to measure");
        }
    });
    if !faults.is_empty() {
        errors.extend(faults);
        return None;
    }
    if recorded.is_empty() {
        errors.push(Fault::no_match("the profile has no kernel, so it cannot tell which are unused"));
        return None;
    }
    let mut launched = Launched::default();
    recorded.iter().enumerate().for_each(|(index, (name, mangled))| launched.add(index, name, mangled.as_deref()));

    let mut amounts = IndexMap::<_, Amount>::new();
    copies.iter().filter(|copy| copy.is_kernel).for_each(|copy| *amounts.entry(copy.name).or_default() += copy.amount);
    let kernels: Vec<_> =
        amounts.into_iter().map(|(label, amount)| (ledger.name(label).into_owned(), amount)).collect();
    let users = ordered::map(&kernels, |(symbol, _)| launched.find(symbol));
    let found: HashSet<_> = users.iter().flatten().copied().collect();
    // A name that was not found may be that of one of these, in a spelling that we do not know.
    let unfound =
        recorded.iter().enumerate().filter(|(index, (_, mangled))| mangled.is_none() && !found.contains(index));
    let doubtful: HashSet<_> = unfound.map(|(_, (name, _))| Signature::new(name).template_key()).collect();

    let notes = notes.into_iter().map(str::to_owned).collect();
    let mut usage = Usage { recorded_kernels: recorded.len(), found_kernels: found.len(), notes, ..Usage::default() };
    let mut templates = IndexMap::<_, KernelBytes>::new();
    for ((symbol, amount), users) in kernels.into_iter().zip(users) {
        if !users.is_empty() {
            usage.launched.add(amount);
        } else if !doubtful.is_empty() && doubtful.contains(&template_key(&symbol)) {
            usage.undecided.add(amount);
        } else {
            usage.never_launched.add(amount);
            templates.entry(names::template_of(&symbol).into_owned()).or_default().add(amount);
        }
    }
    let row = |(name, KernelBytes { kernels, amount })| Row {
        name,
        mangled: Vec::new(),
        instances: Some(kernels),
        amount,
        old: None,
        rows: Vec::new(),
    };
    usage.never_launched_templates = templates.into_iter().map(row).collect();
    usage.never_launched_templates.sort_by_key(|row| Reverse(row.amount.stored));
    Some(usage)
}

impl KernelBytes {
    fn add(&mut self, amount: Amount) {
        self.kernels += 1;
        self.amount += amount;
    }
}
