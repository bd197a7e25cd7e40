//! `cudump diff`: what a change did to the machine code.

mod figures;
mod hunks;
mod markdown;
mod mix;
mod page;
mod view;

use std::path::PathBuf;

use cudump_binary::Target;
use cudump_core::Input;
use cudump_core::code_name::parse_target;
use cudump_core::diff::{Diff, Hunk, Ignored, Options, Regression, Timing, diff, with_comparison};
use cudump_core::kernel::KernelSummary;
use cudump_core::outcome::Outcome;
use cudump_core::profile::TimeDiff;

use self::markdown::Comment;
use self::page::Page;
use super::output_file::save;
use super::profile;
use super::shared::{Json, KernelArguments, LaunchArguments, SourceArguments, one_of};
use super::ui::Ui;
use crate::terminal::Screen;

/// Compare the kernels of two builds: first their figures, then their instructions
///
/// Exits with 0 if they are the same, and with 1 if they differ; with --fail-on, only if they differ for the worse.
/// Addresses that only moved are ignored. Of two profiles, the times are compared too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump diff old.so new.so --summary
  cudump diff old.cubin new.cubin -k softmax --ignore registers,scheduling
  cudump diff old.so new.so -o diff.html
  cudump diff lib.so -k gemm_v1 --new-kernel gemm_v2 --arch 90
  cudump diff lib.so -k softmax --arch 80 --new-arch 90
  cudump diff old.so new.so --fail-on more-spills,less-occupancy --format markdown
  cudump diff before.ncu-rep after.ncu-rep --max-slowdown 5")]
pub struct Arguments {
    /// A binary, wheel, conda package, folder or profile
    old: PathBuf,
    /// The build to compare it with [default with --new-kernel or --new-arch: the same file]
    #[arg(required_unless_present_any = ["new_kernel", "new_arch"])]
    new: Option<PathBuf>,
    #[command(flatten)]
    kernels: KernelArguments,
    /// Compare the kernel of -k with this one
    #[arg(long, value_name = "PATTERN")]
    new_kernel: Option<String>,
    /// Compare the code for --arch with that for this architecture
    #[arg(long, value_name = "ARCH", value_parser = parse_target)]
    new_arch: Option<Target>,
    /// Exit with 1 only for these changes
    #[arg(long, value_name = "CHANGE", value_delimiter = ',', value_parser = one_of::<Regression>())]
    fail_on: Vec<Regression>,
    /// For two profiles: exit with 1 only if all kernels together, or one with 1% of the time, are slower by more
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_slowdown: Option<f64>,
    #[command(flatten)]
    launch: LaunchArguments,
    #[command(flatten)]
    source: SourceArguments,
    /// With markdown, the output is the comment of a pull request
    #[arg(long, default_value = "text", conflicts_with = "json")]
    format: Format,
    /// Write a page with both builds side by side, in place of the text; - is standard output
    #[arg(short, long, value_name = "PAGE.html", conflicts_with_all = ["json", "format", "context", "top", "max_slowdown"])]
    output: Option<PathBuf>,
    /// For -o: keep the folders of the inputs, which may name people and machines
    #[arg(long = "paths", requires = "output")]
    keeps_paths: bool,
    /// Ignore which registers hold the values, or stalls, barriers and reuse flags (but not the order of instructions)
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = one_of::<Ignored>())]
    ignore: Vec<Ignored>,
    /// Leave out the instructions
    #[arg(long)]
    summary: bool,
    /// The unchanged instructions around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = Options::default().context)]
    context: usize,
    /// How many kernels each list of the summary shows; 0 is all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    top: usize,
    #[command(flatten)]
    json: Json,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let (options, sources) = (arguments.options(), arguments.source.texts()?);
    let [old, new] =
        [&arguments.old, arguments.new.as_ref().unwrap_or(&arguments.old)].map(|path| Input::from_argument(path));
    let (progress, screen, has_gates) = (ui.progress.clone(), ui.screen, !options.fail_on.is_empty());
    let passes = |diff: &Diff| match has_gates || options.max_slowdown.is_some() {
        true => diff.regressions.is_empty() && diff.times.as_ref().is_none_or(TimeDiff::passes),
        false => diff.same,
    };
    if arguments.json.json {
        let diff = diff(&old, &new, &options, &progress);
        ui.answer(passes(&diff));
        return ui.present("diff", arguments.json, &diff, &diff.errors, |_, _, _| Ok(()));
    }
    if let Some(output) = &arguments.output {
        let inputs = [old.path().to_owned(), new.path().to_owned()];
        let (page, errors) = with_comparison([&old, &new], &options, &progress, |comparison| {
            let diff = comparison.compare(false);
            ui.answer(passes(&diff));
            let extent = (options.hunks, arguments.keeps_paths, sources.as_ref());
            (!diff.targets.is_empty()).then(|| Page::new(&diff, comparison, &inputs, extent))
        });
        errors.iter().for_each(|error| ui.error(error));
        return page.map_or(Ok(()), |page| save(output, &inputs, page.finish(&errors).as_bytes(), ui));
    }
    let top = if arguments.top == 0 { usize::MAX } else { arguments.top };
    let timing = Timing::new([&old, &new], &options, &progress);
    let time_verdict =
        |has_failed: bool, out: &mut dyn std::io::Write| match timing.times.as_ref().zip(options.max_slowdown) {
            Some((times, limit)) => {
                profile::diff::write_verdict(times, limit, has_failed || !timing.faults.is_empty(), out, screen)
            }
            None => Ok(()),
        };
    if !timing.has_code {
        let diff = timing.join(Diff::default());
        ui.answer(passes(&diff));
        return ui.present("diff", arguments.json, &diff, &timing.faults, |diff, out, screen| match arguments.format {
            Format::Markdown => {
                out.write_all(Comment::new(diff, false, !timing.faults.is_empty(), top).finish().as_bytes())
            }
            Format::Text => profile::diff::write(diff, top, out, screen).and_then(|()| time_verdict(false, out)),
        });
    }
    let (written, errors) = with_comparison([&old, &new], &options, &progress, |comparison| {
        let code = comparison.compare(false);
        let (has_same_code, diff) = (code.same, timing.join(code));
        let with_hunks = if options.hunks { &diff.changed[..] } else { &[] };
        ui.answer(passes(&diff));
        ui.bar.finish();
        if arguments.format == Format::Markdown {
            let mut comment = Comment::new(&diff, has_gates, comparison.has_failed(), top);
            let prepare = |kernel: &KernelSummary, its_hunks: &[Hunk]| {
                let title = format!("{}, {}", kernel.name.short(), kernel.site.target);
                (title, hunks::hunks(kernel, its_hunks, sources.as_ref(), Screen::default()))
            };
            comparison.each_change(with_hunks, prepare, |(title, text)| {
                comment.add_hunks(&title, &text);
                Ok(())
            })?;
            return ui.out.write_all(comment.finish().as_bytes());
        }
        ui.stream(|out| {
            profile::diff::write(&diff, top, out, screen)?;
            if diff.times.is_some() {
                writeln!(out)?;
            }
            view::write_summary(&diff, has_same_code, comparison.has_failed(), top, out, screen)?;
            let prepare = |kernel: &_, its_hunks: &_| hunks::hunks(kernel, its_hunks, sources.as_ref(), screen);
            comparison.each_change(with_hunks, prepare, |text| out.write_all(text.as_bytes()))?;
            time_verdict(comparison.has_failed(), out)?;
            if has_gates { view::write_verdict(&diff, comparison.has_failed(), out, screen) } else { Ok(()) }
        })?;
        way_to_pair(&diff).into_iter().for_each(|note| ui.note(note));
        Ok(())
    });
    timing.with_faults(errors).iter().for_each(|error| ui.error(error));
    Ok(written?)
}

impl Arguments {
    fn options(&self) -> Options {
        let mut options = Options::default();
        (options.query, options.ignore, options.fail_on) =
            (self.kernels.query(), self.ignore.clone(), self.fail_on.clone());
        let context = if self.output.is_some() { usize::MAX } else { self.context };
        (options.hunks, options.context, options.launch) = (!self.summary, context, self.launch.shape());
        (options.new_name, options.new_arch) = (self.new_kernel.clone(), self.new_arch);
        options.max_slowdown = self.max_slowdown;
        options
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0).ok_or("write a percentage like 5 or 2.5%")
}

/// Where no kernel has a counterpart, the user most likely meant two that differ in name or target.
fn way_to_pair(diff: &Diff) -> Option<String> {
    let has_pairs = diff.targets.iter().any(|totals| totals.unchanged + totals.changed > 0);
    let (old, new) = diff.removed.first().zip(diff.added.last()).filter(|_| !has_pairs)?;
    let (targets, ids) = ([&old.site.target, &new.site.target], [&old.name.id, &new.name.id]);
    Some(match targets[0] == targets[1] {
        true => format!(
            "no kernel is in both; to compare two by their names or IDs, add -k {} --new-kernel {}",
            ids[0], ids[1]
        ),
        false => {
            format!("no kernel is in both; to compare two targets, add --arch {} --new-arch {}", targets[0], targets[1])
        }
    })
}
