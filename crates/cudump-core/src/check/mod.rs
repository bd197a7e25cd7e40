//! Finds faults in machine code without running it.

mod answer;
mod hazard;
mod reasons;
mod sarif;
mod sentences;
mod subject;
mod threads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use answer::{Check, CheckedKernel, Finding, Located, MemoryPlace, Options, Rule, Severity, SourcePlace, Verdict};
use cudump_analysis::Code;
use cudump_binary::Fault;
use strum::VariantArray;
use subject::{RuleOutcome, Subject};
use threads::Followed;

use crate::inputs::Input;
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, FunctionName, Unit};
use crate::ordered;
use crate::progress::Progress;

struct Chosen<'a> {
    section: usize,
    name: Arc<FunctionName>,
    /// There is none for a device function.
    kernel: Option<&'a Function>,
}

struct Checked {
    kernel: CheckedKernel,
    findings: Vec<Finding>,
    error: Option<Fault>,
}

/// Gives each function a verdict for each rule, and lists the faults.
pub fn check(inputs: &[Input], options: &Options, progress: &Progress) -> Check {
    let search = Search::new(&options.query, Wanted::Functions, progress);
    let (mut kernels, mut findings, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let found = search.each_unit(
        inputs,
        |unit| ordered::map(&with_callees(unit), |function| check_function(unit, function, options)),
        |checked| {
            for function in checked.into_iter().filter(|function| !function.kernel.verdicts.is_empty()) {
                kernels.push(function.kernel);
                findings.extend(function.findings);
                errors.extend(function.error);
            }
            Ok(())
        },
    );
    found.expect("nothing is written");
    errors.extend(search.finish());
    Check { passed: errors.is_empty() && !findings.iter().any(Finding::fails), kernels, findings, errors }
}

fn with_callees<'a>(unit: &'a Unit<'_>) -> Vec<Chosen<'a>> {
    let named = unit.functions.iter();
    let mut chosen = Vec::from_iter(named.map(|function| Chosen {
        section: function.section,
        name: function.name.clone(),
        kernel: function.is_kernel.then_some(function),
    }));
    let own: BTreeSet<_> = chosen.iter().map(|function| function.section).collect();
    let callees = unit.catalog.reached_from_any(&own);
    chosen.extend(unit.catalog.cubin.functions().filter(|function| callees.contains(&function.section)).map(
        |callee| {
            let name = Arc::new(FunctionName::new(&String::from_utf8_lossy(callee.name)));
            Chosen { section: callee.section, name, kernel: None }
        },
    ));
    chosen
}

fn check_function(unit: &Unit<'_>, function: &Chosen<'_>, options: &Options) -> Checked {
    let (section, name) = (function.section, function.name.clone());
    let subject = Subject {
        unit,
        section,
        code: Code::of_section(unit.set, unit.catalog, section),
        is_allowed: options.allow.iter().any(|pattern| pattern.matches(&name.mangled)),
        name: name.clone(),
    };
    let is_asked = |rule: &Rule| options.only.is_empty() || options.only.contains(rule);
    let applies = |rule: &Rule| *rule == Rule::Hazard || function.kernel.is_some();
    let rules: Vec<_> = Rule::VARIANTS.iter().copied().filter(is_asked).filter(applies).collect();
    let is_whole = unit.catalog.cubin.section_data(section).is_ok() && subject.code.leftover == 0;
    let followed = function.kernel.filter(|_| is_whole).map(|kernel| threads::check(&subject, kernel, &rules, options));
    let Followed { mut outcomes, launch, error } = followed.unwrap_or_default();
    if is_whole && rules.contains(&Rule::Hazard) {
        outcomes.insert(Rule::Hazard, hazard::check(&subject));
    }

    let (mut verdicts, mut reasons, mut findings) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for rule in rules {
        let cut_short = || RuleOutcome { findings: Vec::new(), unknown: Some("the code is cut short".into()) };
        let outcome = outcomes.remove(&rule).unwrap_or_else(cut_short);
        let has_error = outcome.findings.iter().any(|finding| finding.severity == Severity::Error);
        let otherwise = if outcome.unknown.is_some() { Verdict::Unknown } else { Verdict::Clean };
        verdicts.insert(rule, if has_error { Verdict::Found } else { otherwise });
        reasons.extend(outcome.unknown.map(|reason| (rule, reason)));
        findings.extend(outcome.findings);
    }
    let (site, kernel) = (unit.site.clone(), function.kernel.is_some());
    Checked { kernel: CheckedKernel { name, site, kernel, launch, verdicts, reasons }, findings, error }
}
