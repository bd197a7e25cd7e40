//! A diff as the comment of a pull request.

use std::fmt::Write;

use cudump_core::diff::{Diff, TargetTotals};
use cudump_core::kernel::FunctionName;
use cudump_core::profile::TimeChange;
use cudump_core::wording::{count, grouped, safe};

use super::figures::{self, Figure, Trend};
use crate::cli::profile;

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_SIZE: usize = 60_000;
const NAME_WIDTH: usize = 60;

pub struct Comment {
    text: String,
    /// The kernels whose instructions did not fit.
    left_out: usize,
}

impl Comment {
    pub fn new(diff: &Diff, has_gates: bool, has_failed: bool, top: usize) -> Self {
        let total = |count: fn(&TargetTotals) -> usize| diff.targets.iter().map(count).sum::<usize>();
        let counts = [(diff.changed.len(), "changed"), (diff.added.len(), "added"), (diff.removed.len(), "removed")];
        let counts = counts.into_iter().filter(|count| count.0 > 0).chain([(total(|row| row.unchanged), "the same")]);
        let counts: Vec<_> = counts.map(|(number, what)| format!("{} {what}", grouped(number))).collect();
        let title =
            diff.times.as_ref().map_or_else(|| format!("kernels: {}", counts.join(", ")), profile::diff::headline);
        let mut comment = Self { text: format!("### CUDA {title}\n"), left_out: 0 };
        if has_failed {
            comment.text += "\n**Not everything could be compared.** The log has the errors.\n";
        }

        if let Some(times) = &diff.times {
            comment.table(
                "Too slow",
                &["over the limit"],
                profile::diff::excess(times).iter().map(|line| vec![code(line)]),
                top,
            );
            let row = |kernel: &TimeChange| {
                [&[code(&kernel.short_name.fit(NAME_WIDTH))], &profile::diff::cells(diff, kernel)[..]].concat()
            };
            comment.table("Times", &profile::diff::TITLES, times.kernels.iter().map(row), top);
        }

        let kernels = diff.changed.iter().flat_map(|change| [&change.old, &change.new]);
        let kernels = kernels.chain(&diff.added).chain(&diff.removed);
        let names = FunctionName::shorten(kernels.map(|kernel| &*kernel.name));
        let named = |name: &FunctionName| {
            let short = names.of(&name.mangled);
            code(&short.fit(NAME_WIDTH)) + &if short.is_hard_to_type() { format!(" ({})", name.id) } else { "".into() }
        };
        let regressions = diff.regressions.iter();
        let regressions = regressions.map(|one| vec![named(&one.name), one.site.target.clone(), one.reason.clone()]);
        comment.table("Regressions", &["kernel", "target", "regression"], regressions, top);
        if has_gates && diff.regressions.is_empty() && !has_failed {
            comment.text += "\nNo regression.\n";
        }

        let changes = figures::by_weight(&diff.changed);
        let columns = Figure::changed_in(&changes[..top.min(changes.len())]);
        let titles = ["kernel", "target"].into_iter().chain(columns.iter().map(|figure| figure.title));
        let rows = changes.iter().map(|change| {
            let (old, new) = (&change.old, &change.new);
            let before = (old.name.brief != new.name.brief).then(|| named(&old.name) + " → ");
            let start =
                [before.unwrap_or_default() + &named(&new.name), figures::targets(&old.site.target, &new.site.target)];
            let cells = columns.iter().map(|figure| match figure.describe(change) {
                (text, Trend::Worse) => format!("**{text}**"),
                (text, _) => text,
            });
            let end = [figures::growth(old.code_size, new.code_size).0, figures::mix(change, 3)];
            start.into_iter().chain(cells.map(|cell| cell.replace('~', "≈"))).chain(end).collect()
        });
        comment.table("Changed", &Vec::from_iter(titles.chain(["code", "instructions"])), rows, top);
        for (title, kernels) in [("Added", &diff.added), ("Removed", &diff.removed)] {
            let rows = kernels.iter().map(|kernel| vec![named(&kernel.name), kernel.site.target.clone()]);
            comment.table(title, &["kernel", "target"], rows, top);
        }
        let variables = diff.changed_variables.iter().map(|one| vec![code(&one.name), one.site.target.clone()]);
        comment.table("Other initial values", &["variable", "target"], variables, top);
        let ptx = diff.changed_ptx.iter().map(|kernel| vec![named(&kernel.name), kernel.site.target.clone()]);
        comment.table("Only PTX, which differs", &["kernel", "target"], ptx, top);
        comment
    }

    fn table(&mut self, title: &str, titles: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>, top: usize) {
        let mut left = rows.len();
        if left > 0 {
            _ = writeln!(self.text, "\n#### {title}\n\n| {} |\n{}|", titles.join(" | "), "|---".repeat(titles.len()));
        }
        for row in rows.take(top) {
            if self.text.len() > MAX_SIZE {
                break;
            }
            _ = writeln!(self.text, "| {} |", row.join(" | "));
            left -= 1;
        }
        if left > 0 {
            _ = writeln!(self.text, "\nand {} more", grouped(left));
        }
    }

    /// `hunks` is plain text in which no line starts with a backtick.
    pub fn add_hunks(&mut self, title: &str, hunks: &str) {
        let (title, hunks) = (html_escape::encode_safe(&safe(title)).into_owned(), hunks.trim_start_matches('\n'));
        let folded =
            format!("\n<details><summary><code>{title}</code></summary>\n\n```diff\n{hunks}```\n\n</details>\n");
        match self.text.len() + folded.len() <= MAX_SIZE {
            _ if hunks.is_empty() => {}
            true => self.text += &folded,
            false => self.left_out += 1,
        }
    }

    pub fn finish(mut self) -> String {
        if self.left_out > 0 {
            _ = writeln!(
                self.text,
                "\nThe instructions of {} do not fit in a comment.",
                count(self.left_out, "kernel")
            );
        }
        self.text
    }
}

/// Within backticks, only a backtick and a table's bar have a meaning.
fn code(name: &str) -> String {
    format!("`{}`", safe(name).replace('`', "\\u{60}").replace('|', "\\u{7c}"))
}
