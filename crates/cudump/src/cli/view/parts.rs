//! Makes each part of the page when it is asked for.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};

use cudump_core::Progress;

use crate::explorer::code::SourceAccess;
use crate::explorer::page::Part;
use crate::explorer::{Cubins, Row, Rows, Subject, code, findings, overview, timeline};

/// The first rows are shown while the rest is on its way.
const BATCH_SIZE: usize = 4000;

pub struct Parts<'a> {
    subject: &'a Subject,
    cubins: &'a Cubins<'a>,
    access: SourceAccess<'a>,
    with_relocatable: bool,
    rows: Mutex<Rows>,
    rows_changed: Condvar,
    pub profile: OnceLock<Part>,
    sizes: OnceLock<Part>,
    gpus: OnceLock<Part>,
    timelines: Vec<OnceLock<Part>>,
}

impl<'a> Parts<'a> {
    pub fn new(subject: &'a Subject, cubins: &'a Cubins<'a>, access: SourceAccess<'a>, with_relocatable: bool) -> Self {
        let (rows, rows_changed, profile, sizes, gpus) = Default::default();
        let timelines = subject.profiles.iter().map(|_| OnceLock::new()).collect();
        Self { subject, cubins, access, with_relocatable, rows, rows_changed, profile, sizes, gpus, timelines }
    }

    pub fn change_rows<T>(&self, change: impl FnOnce(&mut Rows) -> T) -> T {
        let result = change(&mut self.rows());
        self.rows_changed.notify_all();
        result
    }

    /// A name is never a path: it only picks among what was opened.
    pub fn named(&self, name: &str) -> Option<Part> {
        let (subject, cubins, quiet) = (self.subject, self.cubins, Progress::hidden());
        let Some((kind, number)) = name.split_once('/') else {
            return Some(match name {
                "index" => overview::index(subject, cubins, None, self.access.texts.is_some()),
                "sizes" => self.sizes.get_or_init(|| overview::sizes(subject, self.with_relocatable, &quiet)).clone(),
                "gpus" => self.gpus.get_or_init(|| overview::gpus(subject, &quiet)).clone(),
                "profile" => self.profile.wait().clone(),
                _ => return None,
            });
        };
        let number: usize = number.parse().ok()?;
        match kind {
            "kernels" => self.rows_past(number).batch(number, BATCH_SIZE, &subject.paths),
            "code" => code::of_rows(&[&self.row(number)?], cubins, self.access, &subject.paths).0.pop(),
            "findings" => {
                Some(Part::of(findings::of_rows(&[&self.row(number)?], cubins, &subject.paths).ok()?.first()?))
            }
            "timeline" => {
                let (_, recording) = subject.profiles.get(number)?;
                Some(self.timelines[number].get_or_init(|| timeline::part(recording, &subject.paths)).clone())
            }
            _ => None,
        }
    }

    fn row(&self, number: usize) -> Option<Row> {
        self.rows_past(number).all.get(number).cloned()
    }

    /// Waits until there are more than so many, or all.
    fn rows_past(&self, count: usize) -> MutexGuard<'_, Rows> {
        let waited = self.rows_changed.wait_while(self.rows(), |rows| !rows.has_news(count));
        waited.expect("no thread panics with the lock")
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock().expect("no thread panics with the lock")
    }
}
