//! Short programs, with control codes in a short form.

use cudump_analysis::Code;
use cudump_analysis::hazard::{HazardReport, hazards};
use cudump_sass::InstructionSet;

/// A line is an instruction, and after `|` its control code: `B02` waits, `R1` and `W2` are barriers, `Y` yields, and
/// a number is the stall, which is 15 if it is left out. A line without `|` is open.
pub struct Source {
    set: &'static InstructionSet,
    bytes: Vec<u8>,
    pub open: Vec<bool>,
}

impl Source {
    pub fn new(sm: u32, lines: &str) -> Self {
        let (mut text, mut open) = (String::new(), Vec::new());
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (label, line) = line.split_at(line.find(": ").map_or(0, |end| end + 1));
            let (instruction, short) = line.split_once('|').unwrap_or((line, "1"));
            text += &format!("{label} {} {instruction};\n", control_code(short));
            open.push(!line.contains('|'));
        }
        let set = InstructionSet::for_sm(sm).unwrap();
        Self { set, bytes: set.assemble(&text).unwrap_or_else(|error| panic!("{error}")).code, open }
    }

    pub fn code(&self) -> Code<'_> {
        Code::of_words(self.set, &self.bytes, 0)
    }
}

pub fn control_code(short: &str) -> String {
    let field = |letter| short.split(' ').find_map(|word| word.strip_prefix(letter));
    let waits = ('0'..'6').map(|digit| if field('B').is_some_and(|all| all.contains(digit)) { digit } else { '-' });
    let stall: u8 = short.split(' ').find_map(|word| word.parse().ok()).unwrap_or(15);
    let yields = if field('Y').is_some() || (stall > 11 && field('N').is_none()) { 'Y' } else { '-' };
    let (read, write) = (field('R').unwrap_or("-"), field('W').unwrap_or("-"));
    format!("[B{}:R{read}:W{write}:{yields}:S{stall:02}]", waits.collect::<String>())
}

pub fn report(sm: u32, lines: &str) -> HazardReport {
    hazards(&Source::new(sm, lines).code())
}

/// Each as `kind producer consumer register`. The verdict must not be unknown.
#[track_caller]
pub fn found(sm: u32, lines: &str) -> Vec<String> {
    let report = report(sm, lines);
    // These few lines leave out what real code has around them.
    assert!(matches!(report.unknown, None | Some(cudump_analysis::hazard::Unknown::Habit(..))), "{lines}: {report:?}");
    let describe = |hazard: &cudump_analysis::hazard::Hazard| {
        let register = hazard.register.map(|register| format!(" {register}")).unwrap_or_default();
        format!("{} {} {}{register}", hazard.kind.name(), hazard.producer, hazard.consumer)
    };
    report.hazards.iter().map(describe).collect()
}

/// `lines` has a `%`, with `good` in whose place it is clean, and with `bad` has just the expected hazard.
#[track_caller]
pub fn turns(sm: u32, lines: &str, good: &str, bad: &str, expected: &str) {
    assert_eq!(found(sm, &lines.replace('%', good)), [""; 0], "sm_{sm} with {good}");
    assert_eq!(found(sm, &lines.replace('%', bad)), [expected], "sm_{sm} with {bad}");
}
