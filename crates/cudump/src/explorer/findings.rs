//! What `check` and `advise` say of some kernels.

use std::panic::resume_unwind;
use std::thread;

use cudump_core::launch::{Dimensions, LaunchOptions};
use cudump_core::{Fault, Input, Progress, Query, advise, check, ordered};
use serde::Serialize;

use super::paths::Paths;
use super::rows::Row;
use super::subject::Cubins;

#[derive(Serialize)]
pub struct Findings {
    /// Errors, then warnings, then advice with the costliest first.
    pub findings: Vec<FindingRecord>,
    /// Each rule of `check`, with its verdict and why that is unknown.
    verdicts: Vec<(String, check::Verdict, Option<String>)>,
    /// Why advice may lack.
    unknown: Option<String>,
    /// The block that the threads were followed with, and where it is from.
    block: Option<([u32; 3], &'static str)>,
    errors: Vec<String>,
}

#[derive(Serialize)]
pub struct FindingRecord {
    severity: String,
    rule: String,
    message: String,
    fix: String,
    /// The main one first. There is none if it is in another function.
    addresses: Vec<u64>,
}

/// `rows` are of one cubin, and have one launch.
pub fn of_rows(rows: &[&Row], cubins: &Cubins<'_>, paths: &Paths) -> Result<Vec<Findings>, Fault> {
    let (site, image) = &cubins.images[rows[0].image];
    let inputs = [Input::in_memory(&site.file, &*image.unpack().map_err(|fault| site.in_file(fault))?)];
    let (query, progress) = (Query::of_symbols(rows.iter().map(|row| row.symbol())), Progress::hidden());
    let mut launch = LaunchOptions::default();
    (launch.block_size, launch.dynamic_shared) = (rows[0].launch.block.map(Dimensions), rows[0].launch.dynamic_shared);
    let (mut checking, mut advising) = (check::Options::default(), advise::Options::default());
    (checking.query, checking.launch) = (query.clone(), launch.clone());
    (advising.query, advising.launch) = (query, launch);

    let run_check = || check(&inputs, &checking, &progress);
    let (checked, advice) = thread::scope(|scope| {
        let beside = thread::Builder::new().stack_size(ordered::STACK_SIZE).spawn_scoped(scope, run_check);
        let advice = advise(&inputs, &advising, &progress);
        (
            beside.map_or_else(|_| run_check(), |thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))),
            advice,
        )
    });
    Ok(rows.iter().map(|row| Findings::new(row, &checked, &advice, paths)).collect())
}

impl Findings {
    fn new(row: &Row, checked: &check::Check, advice: &advise::Advice, paths: &Paths) -> Self {
        let (symbol, origin) = (row.symbol(), row.launch.block.map(|_| row.launch.origin));
        let mut faults = Vec::from_iter(checked.findings.iter().filter(|finding| finding.name.mangled == symbol));
        faults.sort_by_key(|finding| finding.severity != check::Severity::Error);
        let faults = faults.into_iter().map(|finding| {
            let places = [&finding.instruction].into_iter().chain(&finding.related);
            let condition = finding.condition.as_ref().map(|condition| format!(" ({condition})"));
            FindingRecord {
                severity: finding.severity.to_string(),
                rule: finding.rule.to_string(),
                message: paths.text(&format!("{}{}", finding.message, condition.unwrap_or_default())),
                fix: paths.text(&finding.fix),
                addresses: places.filter(|place| place.function.is_none()).map(|place| place.address).collect(),
            }
        });
        let costs = advice.findings.iter().filter(|finding| finding.name.mangled == symbol).map(|finding| {
            let others = finding.addresses.iter().copied().filter(|&address| address != finding.address);
            let assumed =
                (!finding.assumptions.is_empty()).then(|| format!(" (if {})", finding.assumptions.join(" and ")));
            FindingRecord {
                severity: "advice".into(),
                rule: finding.rule.to_string(),
                message: paths.text(&format!("{}{}", finding.message, assumed.unwrap_or_default())),
                fix: paths.text(&finding.fix),
                addresses: [finding.address].into_iter().chain(others).collect(),
            }
        });
        let kernel = checked.kernels.iter().find(|kernel| kernel.name.mangled == symbol);
        let verdicts = kernel.into_iter().flat_map(|kernel| {
            let reason = |rule| kernel.reasons.get(rule).map(|reason| paths.text(reason));
            kernel.verdicts.iter().map(move |(rule, &verdict)| (rule.to_string(), verdict, reason(rule)))
        });
        let advised = advice.kernels.iter().find(|kernel| kernel.name.mangled == symbol);
        let errors = indexmap::IndexSet::<_>::from_iter(checked.errors.iter().chain(&advice.errors));
        Self {
            findings: faults.chain(costs).collect(),
            verdicts: verdicts.collect(),
            unknown: advised.and_then(|kernel| kernel.unknown.clone()),
            block: kernel
                .and_then(|kernel| kernel.launch.as_ref())
                .map(|launch| (launch.block_size, origin.unwrap_or(launch.source))),
            errors: errors.into_iter().map(|fault| paths.text(&fault.to_string())).collect(),
        }
    }
}
