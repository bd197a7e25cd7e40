//! Chooses the control codes that were left out, and looks for hazards in the code that has changed.

use std::cell::LazyCell;

use cudump_analysis::hazard::{ScheduleError, choose_control_codes, hazards};
use cudump_analysis::{Catalog, Code};
use cudump_binary::{Cubin, Fault};
use cudump_sass::Diagnostic;

use crate::places::Places;
use crate::soundness;
use crate::source::{FunctionText, Source};

pub struct Changed<'a> {
    pub text: &'a FunctionText,
    pub section: usize,
    /// For each instruction, whether its control code was left out.
    pub is_open: Vec<bool>,
}

#[derive(Default)]
pub struct Findings {
    pub hazards: Vec<Diagnostic>,
    /// Why there may be other hazards.
    pub doubts: Vec<Diagnostic>,
}

pub fn settle(source: &Source, bytes: &mut [u8], changed: &[Changed<'_>]) -> Result<Findings, Fault> {
    let (set, mut findings) = (source.set, Findings::default());
    // Before Kepler, the hardware keeps instructions apart by itself.
    if changed.is_empty() || !set.is_scheduled() {
        return Ok(findings);
    }
    let line_ends = LazyCell::new(|| Vec::from_iter(source.text.match_indices('\n').map(|(offset, _)| offset)));
    let cubin = Cubin::parse(&*bytes)?;
    let catalog = Catalog::new(&cubin)?;
    let mut rewritten = Vec::new();
    for Changed { text, section, is_open } in changed {
        // Padding has no line.
        let span = |position: Option<usize>| {
            position.and_then(|position| text.lines.get(position)).map_or(&text.span, |line| &line.span).clone()
        };
        let place = |position| {
            let start = span(Some(position)).start;
            format!("on line {}", line_ends.partition_point(|&end| end < start) + 1)
        };
        let mut code = Code::of_section(set, &catalog, *section);
        let faults = soundness::faults(text, &catalog, *section, &code).into_iter();
        findings.hazards.extend(faults.map(|(position, message)| Diagnostic::new(span(Some(position)), message)));
        match is_open.contains(&true).then(|| choose_control_codes(&code, is_open)) {
            Some(Ok(words)) => {
                let places = Places::new(set, words.iter().map(|_| set.word_size()));
                rewritten.push((cubin.sections()[*section].offset as usize, places.fill(set, &words)));
                code = code.with_words(&words);
            }
            Some(Err(error @ ScheduleError::Unavoidable(_))) => {
                findings.hazards.push(Diagnostic::new(span(error.position()), error.reason(&code, &place)));
                continue;
            }
            // Such lines keep the slowest control code, and the check says what is not known.
            Some(Err(ScheduleError::Unknown(_))) | None => {}
        }
        let report = hazards(&code);
        findings.hazards.extend(report.hazards.iter().map(|hazard| {
            let message = format!("{}; {}", hazard.problem(&code, &place), hazard.remedy(&code, &place));
            Diagnostic::new(span(Some(hazard.consumer)), message)
        }));
        findings.doubts.extend(report.unknown.map(|unknown| {
            Diagnostic::new(
                span(unknown.position()),
                format!("there may be a hazard: {}", unknown.reason(&code, &place)),
            )
        }));
    }
    for (offset, code) in rewritten {
        bytes[offset..][..code.len()].copy_from_slice(&code);
    }
    Ok(findings)
}
