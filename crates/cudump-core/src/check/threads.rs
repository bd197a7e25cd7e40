//! The rules that follow a kernel's threads.

use std::collections::BTreeMap;

use cudump_binary::Fault;
use cudump_threads::{self as threads, Doubt, Kernel, Outcome, Reason, Settings, Sources};

use super::answer::{Finding, Located, Options, Rule, Severity};
use super::reasons::reason;
use super::sentences::{Words, memory_of};
use super::subject::{RuleOutcome, Subject};
use crate::kernel::Function;
use crate::launch::LaunchSummary;

/// One missing barrier in unrolled code makes hundreds.
const MOST_FINDINGS: usize = 8;

#[derive(Default)]
pub struct Followed {
    pub outcomes: BTreeMap<Rule, RuleOutcome>,
    pub launch: Option<LaunchSummary>,
    /// Why it cannot be launched as the options say.
    pub error: Option<Fault>,
}

fn counterpart(rule: Rule) -> Option<threads::Rule> {
    Some(match rule {
        Rule::Race => threads::Rule::Race,
        Rule::OutOfBounds => threads::Rule::OutOfBounds,
        Rule::Misaligned => threads::Rule::Misaligned,
        Rule::DivergentBarrier => threads::Rule::DivergentBarrier,
        Rule::Uninitialized => threads::Rule::Uninitialized,
        Rule::Hazard => return None,
    })
}

/// Applies those of the rules that are of this kind.
pub fn check(subject: &Subject<'_, '_>, function: &Function, rules: &[Rule], options: &Options) -> Followed {
    let (unit, rules) =
        (subject.unit, Vec::from_iter(rules.iter().filter_map(|&rule| Some((rule, counterpart(rule)?)))));
    let all_unknown = |why: String, error| {
        let outcomes =
            rules.iter().map(|rule| (rule.0, RuleOutcome { findings: Vec::new(), unknown: Some(why.clone()) }));
        Followed { outcomes: outcomes.collect(), launch: None, error }
    };
    if rules.is_empty() {
        return Followed::default();
    }
    if !unit.catalog.damage.is_empty() {
        return all_unknown("a part of its cubin cannot be read".into(), None);
    }
    let kernel = match Kernel::new(unit.set, unit.catalog, unit.banks(), function.section) {
        Ok(kernel) => kernel,
        Err(obstacle) => {
            let doubt = Doubt { reason: Reason::Obstacle(obstacle), place: None, sources: Sources::NONE };
            return all_unknown(reason(subject, doubt, None), None);
        }
    };
    let launch = match options.launch.resolve(unit, function, &kernel) {
        Ok(launch) => launch,
        Err(error) => return all_unknown(error.cause().into(), Some(error)),
    };
    let budget = Settings::DEFAULT_BUDGET.saturating_mul(options.effort.max(1).into());
    let mut outcomes = kernel.check(&launch, &Vec::from_iter(rules.iter().map(|rule| rule.1)), budget);
    let outcomes = rules.iter().filter_map(|&(rule, own)| {
        let Outcome { findings, doubt } = outcomes.remove(&own)?;
        let unknown = doubt.map(|doubt| reason(subject, doubt, Some(&launch)));
        Some((rule, RuleOutcome { findings: listed(subject, rule, findings), unknown }))
    });
    Followed { outcomes: outcomes.collect(), launch: Some((&launch).into()), error: None }
}

/// Errors come first. Those that repeat an earlier one's lines, or without lines one of its instructions, are left out.
fn listed(subject: &Subject<'_, '_>, rule: Rule, mut seen: Vec<threads::Finding>) -> Vec<Finding> {
    seen.sort_by_key(|finding| finding.caveat.is_some());
    let is_same = |a: &Located, b: &Located| match (a.source.first(), b.source.first()) {
        (Some(a), Some(b)) => (&a.path, a.line) == (&b.path, b.line),
        _ => (&a.function, a.address) == (&b.function, b.address),
    };
    let mut findings: Vec<Finding> = Vec::new();
    for finding in seen.iter().filter_map(|seen| finding(subject, rule, seen)) {
        let repeats = |earlier: &Finding| {
            let has_same_other = earlier.related.as_ref().zip(finding.related.as_ref()).map(|(a, b)| is_same(a, b));
            earlier.kind == finding.kind
                && match finding.instruction.source.is_empty() {
                    true => is_same(&earlier.instruction, &finding.instruction) || has_same_other == Some(true),
                    false => is_same(&earlier.instruction, &finding.instruction) && has_same_other != Some(false),
                }
        };
        if !findings.iter().any(repeats) {
            findings.push(finding);
        }
        if findings.len() == MOST_FINDINGS {
            break;
        }
    }
    findings
}

fn finding(subject: &Subject<'_, '_>, rule: Rule, seen: &threads::Finding) -> Option<Finding> {
    let (fault, words) = (&seen.fault, Words::of(seen));
    let severity = if seen.caveat.is_none() { Severity::Error } else { Severity::Warning };
    Some(Finding {
        instruction: subject.locate_place(fault.place)?,
        related: fault.related.and_then(|place| subject.locate_place(place)),
        threads: [fault.thread]
            .into_iter()
            .chain(fault.other_thread)
            .map(|thread| seen.block.index_of(thread))
            .collect(),
        memory: memory_of(&fault.problem),
        register: if let threads::Problem::UnwrittenRegister(register) = fault.problem {
            Some(register.to_string())
        } else {
            None
        },
        message: words.message,
        fix: words.fix,
        condition: words.condition,
        ..subject.finding(rule, words.kind, severity, &subject.instruction_at(fault.place)?)
    })
}
