//! Studies one opcode: checks the forms that it has, tries those of other architectures, and drafts the rest.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use cudump_spec::{Bits, Domain, Form, Pattern, Piece};
use fastrand::Rng;

use super::bench::{Bench, noise};
use super::draft::Draft;
use super::line::Line;
use super::oracle::Oracle;
use super::samples;
use super::target::Target;

const MOST_DRAFTS: usize = 160;
const MOST_FAILURES: usize = 4;
const WORDS_PER_SWEEP: usize = 500;
/// Sweeps in a row that must find nothing new.
const QUIET_SWEEPS: usize = 2;

/// A form of the description, resolved for the architecture under study.
#[derive(Clone)]
pub struct Known {
    /// Its index among the description's forms.
    pub source: usize,
    pub form: Form,
    pub domain: Domain,
    /// Whether the description already gives it to this architecture.
    pub established: bool,
}

#[derive(Default)]
pub struct Findings {
    /// Forms of other architectures that hold here too.
    pub adopted: Vec<usize>,
    /// Established forms, each with a word that it gets wrong.
    pub refuted: Vec<(usize, u128)>,
    pub drafted: Vec<Form>,
    pub failures: Vec<String>,
}

struct Survey<'a> {
    bench: Bench<'a>,
    opcode: Pattern,
    known: Vec<Known>,
    drafts: Vec<Draft>,
    /// Words that count most: those of real programs.
    real: &'a [u128],
    findings: Findings,
}

/// `candidates` are in order of preference.
pub fn study(oracle: &Oracle, target: &Target, opcode: u64, candidates: &[Known], real: &[u128], seed: u64) -> Findings {
    let run = |candidates: &[Known]| {
        let rng = Rng::with_seed(seed << 16 ^ opcode);
        let bench = Bench { oracle, target, claimed: Vec::new(), rng, sightings: real.to_vec() };
        let opcode = target.opcode.equal_to(opcode);
        let mut survey = Survey { bench, opcode, known: Vec::new(), drafts: Vec::new(), real, findings: Findings::default() };
        survey.adopt(candidates, seed);
        survey.explore();
        survey
    };
    let mut survey = run(candidates);
    // Where a borrowed form only lacked some spellings, one new form reads better than it and its supplements.
    let drafted: HashSet<_> = survey.drafts.iter().map(|draft| outline(&draft.form)).collect();
    let is_outgrown = |known: &Known| !known.established && drafted.contains(&outline(&known.form));
    if survey.known.iter().any(is_outgrown) {
        let again = run(&candidates.iter().filter(|known| !is_outgrown(known)).cloned().collect::<Vec<_>>());
        let cost = |survey: &Survey| (survey.findings.failures.len(), survey.known.len() + survey.drafts.len());
        if cost(&again) < cost(&survey) {
            survey = again;
        }
    }
    let adopted = survey.known.iter().filter(|known| !known.established).map(|known| known.source).collect();
    Findings { adopted, drafted: survey.drafts.into_iter().map(|draft| draft.form).collect(), ..survey.findings }
}

/// The mnemonic, and where the numbers are.
fn outline(form: &Form) -> (String, u128) {
    let bits = |piece: &Piece| if let Piece::Number(number) = piece { number.bits.mask() } else { 0 };
    (form.mnemonic.clone(), form.pieces().into_iter().fold(0, |mask, piece| mask | bits(piece)))
}

/// The same words for a form on every architecture, so that test cases can be shared.
pub fn tour(target: &Target, form: &Form, seed: u64) -> Vec<u128> {
    let mut hasher = DefaultHasher::new();
    (&form.mnemonic, form.pattern, seed).hash(&mut hasher);
    samples::tour(target, form, &mut Rng::with_seed(hasher.finish()))
}

impl Survey<'_> {
    fn adopt(&mut self, candidates: &[Known], seed: u64) {
        let Bench { oracle, target, .. } = self.bench;
        let words = |known: &Known| {
            let real = self.real.iter().copied().filter(|&word| known.domain.contains(word));
            tour(target, &known.form, seed).into_iter().chain(real).collect::<Vec<_>>()
        };
        let (established, mut borrowed): (Vec<&Known>, Vec<&Known>) = candidates.iter().partition(|known| known.established);
        self.known = established.into_iter().cloned().collect();
        let own: Vec<u128> = self.known.iter().flat_map(words).collect();
        // Test only forms that could be adopted together, since the rest is moot if they hold.
        while !borrowed.is_empty() {
            let meets = |a: &Known, b: &Known| a.domain.shared_word(&b.domain, 0).is_some();
            borrowed.retain(|candidate| !self.known.iter().any(|known| meets(known, candidate)));
            let mut round: Vec<&Known> = Vec::new();
            borrowed.retain(|&candidate| {
                let must_wait = round.iter().any(|other| meets(other, candidate));
                round.extend((!must_wait).then_some(candidate));
                must_wait
            });
            oracle.ask(&round.iter().flat_map(|known| words(known)).collect::<Vec<_>>());
            let holds = |known: &&Known| {
                let words = words(known);
                words.iter().zip(oracle.ask(&words)).all(|(&word, reply)| !target.contradicts(&known.form, word, &reply))
            };
            self.known.extend(round.into_iter().filter(holds).cloned());
        }
        self.examine(&own);
    }

    fn explore(&mut self) {
        let mut quiet = 0;
        while quiet < QUIET_SWEEPS && self.findings.failures.len() < MOST_FAILURES {
            let words = self.sweep();
            let mut changed = self.examine(&words);
            while let Some(seed) = self.unexplained() {
                changed = true;
                if let Err(failure) = self.explain(seed) {
                    self.findings.failures.push(failure);
                }
                if self.findings.failures.len() >= MOST_FAILURES {
                    return;
                }
            }
            quiet = if changed { 0 } else { quiet + 1 };
        }
    }

    fn forms(&self) -> impl Iterator<Item = (&Form, &Domain)> {
        let known = self.known.iter().map(|known| (&known.form, &known.domain));
        known.chain(self.drafts.iter().map(|draft| (&draft.form, &draft.domain)))
    }

    /// Random words, the neighbours of each form, and the real words.
    fn sweep(&mut self) -> Vec<u128> {
        let Bench { oracle, target, .. } = self.bench;
        let mut rng = self.bench.rng.fork();
        let blank = self.opcode.force(target.plain_schedule().value);
        let free = target.body() | target.guard.mask();
        let mut origins = vec![blank];
        let mut words = self.real.to_vec();
        let mut selectors = 0;
        for (form, domain) in self.forms() {
            let members = samples::members(target, form, blank, 8, &mut rng);
            let edges = domain.exceptions.iter().map(|exception| exception.force(members[0]));
            words.extend(edges.chain(Bits::of_mask(form.pattern.mask & free).0.iter().map(|bit| members[0] ^ 1 << bit)));
            origins.extend(members);
            selectors |= domain.exceptions.iter().fold(form.pattern.mask, |mask, e| mask | e.mask) & !outline(form).1 & free;
        }
        // Rare forms hide in the combinations of the bits that tell the known ones apart.
        let combinations = if selectors == 0 { 0 } else { 1 << selectors.count_ones().min(10) };
        words.extend((0..combinations).map(|_| origins[rng.usize(1..origins.len())] ^ rng.u128(..) & selectors));
        let count = WORDS_PER_SWEEP + 4 * origins.len();
        let mut stray = |origins: &[u128], index: usize, least_thinning: usize| {
            let origin = if index % 4 + least_thinning == 0 { blank } else { origins[rng.usize(..origins.len())] };
            let thinning = rng.usize(least_thinning..5);
            // Some forms exist only where a register that they do not use is RZ.
            let bytes = target.operand_bytes().filter(|_| index % 3 == 0 && rng.bool());
            let zero_registers = bytes.fold(0, |mask, byte| mask | 0xff << (8 * byte));
            origin ^ noise(&mut rng, thinning) & free | zero_registers
        };
        words.extend((0..count).map(|index| stray(&origins, index, 0)));
        // With nothing valid in sight, breed the words that have the fewest reserved fields.
        for _ in 0..6 {
            let mut ranked: Vec<_> = words.iter().zip(oracle.ask(&words)).filter(|(_, reply)| !reply.text.is_empty()).collect();
            ranked.sort_by_key(|(_, reply)| reply.reserved_fields());
            let best: Vec<u128> = ranked.iter().take(16).map(|(word, _)| **word).collect();
            if ranked.first().is_none_or(|(_, reply)| reply.is_valid()) {
                break;
            }
            words.extend((0..WORDS_PER_SWEEP).map(|index| stray(&best, index, 2)));
        }
        words
    }

    /// Holds every form against the words. Returns whether any was wrong.
    fn examine(&mut self, words: &[u128]) -> bool {
        let Bench { oracle, target, .. } = self.bench;
        let mut any_wrong = false;
        for (&word, reply) in words.iter().zip(oracle.ask(words)) {
            self.bench.sightings.extend((reply.is_valid() && target.has_plain_schedule(word)).then_some(word));
            let Some((index, (form, _))) = self.forms().enumerate().find(|(_, (_, domain))| domain.contains(word)) else {
                continue;
            };
            if !target.contradicts(form, word, &reply) {
                continue;
            }
            any_wrong = true;
            if let Some(draft) = index.checked_sub(self.known.len()) {
                let refined = self.refine(draft, word);
                self.findings.failures.extend(refined.err());
            } else {
                let known = self.known.remove(index);
                self.findings.refuted.extend(known.established.then_some((known.source, word)));
            }
        }
        any_wrong
    }

    fn unexplained(&mut self) -> Option<u128> {
        let mut sightings = std::mem::take(&mut self.bench.sightings);
        let plain = |word: u128| self.bench.target.has_plain_schedule(word);
        sightings.retain(|&word| plain(word) && !self.forms().any(|(_, domain)| domain.contains(word)));
        let replies = self.bench.oracle.ask(&sightings);
        let first = replies.iter().position(|reply| Line::parse(reply).is_some())?;
        self.bench.sightings = sightings.split_off(first + 1);
        Some(sightings[first])
    }

    /// Widens a draft to take the word, or else drafts forms until one has it.
    fn explain(&mut self, seed: u128) -> Result<(), String> {
        for index in 0..self.drafts.len() {
            let word = self.drafts[index].with_guard(&self.bench, seed);
            let line = Line::parse(&self.bench.oracle.ask_one(word));
            if line.is_some_and(|line| self.drafts[index].could_take(&self.bench, word, &line)) {
                self.refine(index, word)?;
                if self.drafts[index].domain.contains(seed) {
                    return Ok(());
                }
            }
        }
        if self.drafts.len() >= MOST_DRAFTS {
            return Err(format!("too many forms; the next is `{}`", self.bench.oracle.ask_one(seed).text));
        }
        self.bench.claimed = self.forms().map(|(_, domain)| domain.clone()).collect();
        self.drafts.push(Draft::learn(&mut self.bench, seed)?);
        self.bench.sightings.insert(0, seed);
        Ok(())
    }

    /// A draft that cannot be made right is dropped.
    fn refine(&mut self, index: usize, suspect: u128) -> Result<(), String> {
        let mut draft = self.drafts.remove(index);
        self.bench.claimed = self.forms().map(|(_, domain)| domain.clone()).collect();
        draft.refine(&mut self.bench, &[suspect])?;
        self.drafts.insert(index, draft);
        Ok(())
    }
}
