//! Finds faults in machine code without running it.
//!
//! A rule is a variant of [`Rule`], and a function from a subject to its outcome, which `apply` names.

mod answer;
mod hazard;
mod sarif;
mod subject;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use answer::{Check, CheckedKernel, Finding, Located, Rule, Severity, SourcePlace, Verdict};
use cudump_analysis::Code;
use strum::VariantArray;
use subject::{RuleOutcome, Subject};

use crate::inputs::Input;
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{FunctionName, Unit};
use crate::names::Pattern;
use crate::ordered;
use crate::progress::Progress;
use crate::query::Query;

/// What to check.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which functions. Device functions are always included, and so is all that the chosen ones call by name.
    pub query: Query,
    /// Which rules. Without any, all of them.
    pub only: Vec<Rule>,
    /// The functions whose findings do not make the check fail.
    pub allow: Vec<Pattern>,
}

struct Chosen {
    section: usize,
    name: Arc<FunctionName>,
    is_kernel: bool,
}

/// Gives each function a verdict for each rule, and lists the faults.
pub fn check(inputs: &[Input], options: &Options, progress: &Progress) -> Check {
    let search = Search::new(&options.query, Wanted::Functions, progress);
    let (mut kernels, mut findings) = (Vec::new(), Vec::new());
    let found = search.each_unit(
        inputs,
        |unit| ordered::map(&with_callees(unit), |function| check_function(unit, function, options)),
        |checked| {
            for (kernel, its_findings) in checked {
                kernels.push(kernel);
                findings.extend(its_findings);
            }
            Ok(())
        },
    );
    found.expect("nothing is written");
    let errors = search.finish();
    Check { passed: errors.is_empty() && !findings.iter().any(Finding::fails), kernels, findings, errors }
}

fn apply(rule: Rule, subject: &Subject<'_, '_>) -> RuleOutcome {
    match rule {
        Rule::Hazard => hazard::check(subject),
    }
}

fn with_callees(unit: &Unit<'_>) -> Vec<Chosen> {
    let named = unit.functions.iter();
    let mut chosen = Vec::from_iter(named.map(|function| Chosen {
        section: function.section,
        name: function.name.clone(),
        is_kernel: function.is_kernel,
    }));
    let own: BTreeSet<_> = chosen.iter().map(|function| function.section).collect();
    let callees = unit.catalog.reached_from_any(&own);
    chosen.extend(unit.catalog.cubin.functions().filter(|function| callees.contains(&function.section)).map(
        |callee| {
            let name = Arc::new(FunctionName::new(&String::from_utf8_lossy(callee.name)));
            Chosen { section: callee.section, name, is_kernel: false }
        },
    ));
    chosen
}

fn check_function(unit: &Unit<'_>, function: &Chosen, options: &Options) -> (CheckedKernel, Vec<Finding>) {
    let (section, name) = (function.section, function.name.clone());
    let subject = Subject {
        unit,
        section,
        code: Code::of_section(unit.set, unit.catalog, section),
        is_allowed: options.allow.iter().any(|pattern| pattern.matches(&name.mangled)),
        name: name.clone(),
    };
    let (mut verdicts, mut reasons, mut findings) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for &rule in Rule::VARIANTS.iter().filter(|rule| options.only.is_empty() || options.only.contains(rule)) {
        let outcome = match unit.catalog.cubin.section_data(section) {
            Ok(_) if subject.code.leftover == 0 => apply(rule, &subject),
            _ => RuleOutcome { findings: Vec::new(), unknown: Some("the code is cut short".into()) },
        };
        let has_error = outcome.findings.iter().any(|finding| finding.severity == Severity::Error);
        let otherwise = if outcome.unknown.is_some() { Verdict::Unknown } else { Verdict::Clean };
        verdicts.insert(rule, if has_error { Verdict::Found } else { otherwise });
        reasons.extend(outcome.unknown.map(|reason| (rule, reason)));
        findings.extend(outcome.findings);
    }
    (CheckedKernel { name, site: unit.site.clone(), kernel: function.is_kernel, verdicts, reasons }, findings)
}
