//! The answer for each GPU that was named: a verdict, a line for each library that matters, and what would fix it.

use std::collections::HashSet;
use std::io::{self, Write};

use anstyle::Style;
use cudump_core::runs_on::{Finding, GpuAnswer, KernelName, LibraryAnswer, RunsOn, StubBehavior};
use cudump_core::style::{BOLD, DIM, DOUBTFUL};
use cudump_core::wording::{count, cut, grouped, list};
use cudump_core::{Driver, Verdict, names};
use indexmap::{IndexMap, IndexSet};

use super::table;
use crate::terminal::Column::{Left, Name, Words};
use crate::terminal::{Cell, Screen, Table};

/// With a headline and the advice, this many fill a terminal of 24 lines.
const LINES_FOR_LIBRARIES: usize = 14;
const LIBRARIES_SHOWN: usize = 8;
/// More libraries than this that have one cause share a line.
const ALIKE_SHOWN: usize = 3;
const KERNEL_LINES: usize = 6;
/// A pipe has no width, but one name of CUTLASS's would fill a screen.
const NAME_WIDTH: usize = 100;

struct View<'v> {
    /// What every file's name starts with.
    input: String,
    all: bool,
    out: &'v mut dyn Write,
    screen: Screen,
}

/// One line of the answer, and what stands under it.
struct Line<'r> {
    style: Style,
    text: String,
    /// The targets that the failing modules have.
    built_for: Vec<&'r str>,
    kernels: Vec<&'r KernelName>,
}

/// The modules of one library that have one cause.
struct Trouble<'r> {
    library: &'r LibraryAnswer,
    findings: Vec<&'r Finding>,
}

pub struct Settings {
    /// The input's path if there is only one, which names then leave out.
    pub input: String,
    /// The driver, if it is to be named because the user did not.
    pub driver: Option<Driver>,
    pub deep: bool,
    pub all: bool,
}

pub fn write(result: &RunsOn, settings: Settings, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let Some(first) = result.gpus.first() else { return Ok(()) };
    if result.gpus.iter().all(|answer| answer.modules.judged() == 0) {
        let unknown = screen.paint(DOUBTFUL, "unknown");
        return match first.in_data.modules {
            0 if !result.errors.is_empty() => Ok(()),
            0 => writeln!(out, "{unknown}: there is no CUDA device code to judge"),
            _ => {
                writeln!(out, "{unknown}: all device code is in data sections, and the program chooses what to load")?;
                let fitting = result.gpus.iter().filter(|answer| answer.in_data.fitting > 0 || result.runs.is_some());
                fitting.into_iter().try_for_each(|answer| writeln!(out, "  {}: {}", answer.gpu, in_data(answer)))
            }
        };
    }
    let Settings { input, driver, deep, all } = settings;
    if result.runs.is_none() {
        return table::write(&result.gpus, deep, all, out, screen);
    }
    let mut view = View { input, all, out, screen };
    if let Some(driver) = driver {
        view.wrapped(0, DIM, &format!("With {driver}:"))?;
    }
    for (index, answer) in result.gpus.iter().enumerate() {
        let headline = view.headline(answer, !result.errors.is_empty());
        writeln!(view.out, "{}{headline}", if index == 0 { "" } else { "\n" })?;
        view.details(answer)?;
    }
    view.advice(result)
}

impl View<'_> {
    fn headline(&self, answer: &GpuAnswer, has_errors: bool) -> String {
        let libraries = &answer.libraries;
        let alike = libraries.iter().filter(|library| library.verdict == answer.verdict).count();
        let among = match libraries.len() {
            1 => String::new(),
            all if alike == all => format!(" in all {} libraries", grouped(all)),
            all => format!(" in {} of {} libraries", grouped(alike), grouped(all)),
        };
        let what = match answer.verdict {
            Verdict::Fails if libraries.iter().all(|library| library.nothing_runs) => ", nothing runs".into(),
            Verdict::Fails if answer.failing_kernels == 0 => among,
            Verdict::Fails => format!(" for {}{among}", count(answer.failing_kernels, "kernel")),
            Verdict::Unknown if alike == 0 && has_errors => ", because not everything could be read".into(),
            Verdict::Unknown | Verdict::Jit if alike > 0 => among,
            _ => String::new(),
        };
        let allowed = match answer.modules.allowed {
            0 => String::new(),
            allowed => format!(" ({} allowed to fail)", count(allowed, "module")),
        };
        let verdict = match answer.verdict {
            Verdict::Native => "runs natively",
            Verdict::Jit => "runs after JIT compilation",
            other => table::word(other),
        };
        let names =
            if answer.names.is_empty() { String::new() } else { format!(" ({})", list(answer.names.iter().take(2))) };
        let (gpu, verdict) =
            (self.screen.paint(BOLD, &answer.gpu), self.screen.paint(table::style(answer.verdict), verdict));
        format!("{gpu}{names}: {verdict}{what}{allowed}")
    }

    fn details(&mut self, answer: &GpuAnswer) -> io::Result<()> {
        let mut lines = self.trouble_lines(answer);
        lines.extend(self.stub_lines(answer));
        let shown = if self.all { lines.len() } else { lines.len().min(LIBRARIES_SHOWN) };
        let with_details = lines[..shown].iter().filter(|line| !line.kernels.is_empty()).count();
        let room = (LINES_FOR_LIBRARIES - shown.min(LINES_FOR_LIBRARIES)) / with_details.max(1);
        for line in &lines[..shown] {
            self.wrapped(2, line.style, &line.text)?;
            let shows_targets = !line.built_for.is_empty() && (self.all || room > 1 || with_details == 0);
            if shows_targets {
                self.wrapped(4, DIM, &format!("built for {}", list(&line.built_for)))?;
            }
            self.kernels(&line.kernels, room.saturating_sub(shows_targets.into()).min(KERNEL_LINES))?;
        }
        if lines.len() > shown {
            self.wrapped(2, DIM, &format!("and {} more like these (--all)", grouped(lines.len() - shown)))?;
        }
        if answer.modules.for_other_gpus > 0 {
            let modules = count(answer.modules.for_other_gpus, "module");
            self.wrapped(2, DIM, &format!("for other GPUs: {modules} of code that the program picks by GPU"))?;
        }
        if answer.in_data.modules > 0 {
            self.wrapped(2, DIM, &format!("not judged: {}", in_data(answer)))?;
        }
        Ok(())
    }

    /// The worst first, and among those the libraries that lose most kernels.
    fn trouble_lines<'r>(&self, answer: &'r GpuAnswer) -> Vec<Line<'r>> {
        let mut causes = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
        for finding in &answer.findings {
            let cause = match finding.reason {
                "no_image" => format!("no code for {}", answer.gpu),
                _ => finding.message.clone(),
            };
            causes.entry((finding.verdict, cause)).or_default().entry(finding.library).or_default().push(finding);
        }
        let mut lines = Vec::new();
        for ((verdict, cause), libraries) in causes {
            let trouble = |(index, findings): (usize, _)| Trouble { library: &answer.libraries[index], findings };
            let mut troubles: Vec<_> = libraries.into_iter().map(trouble).collect();
            // The user's own code comes before NVIDIA's.
            troubles
                .sort_by_key(|trouble| (trouble.library.vendor_library.is_some(), usize::MAX - trouble.kernel_count()));
            let apart = if self.all || troubles.len() <= ALIKE_SHOWN + 1 { troubles.len() } else { ALIKE_SHOWN };
            let style = table::style(verdict);
            for trouble in &troubles[..apart] {
                let text = format!("{cause}: {}", trouble.effect(self.short(&trouble.library.name)));
                let shows_kernels = self.all || trouble.has_kernels_worth_naming();
                let kernels = trouble.findings.iter().flat_map(|finding| &finding.kernels).filter(|_| shows_kernels);
                lines.push((verdict, Line { style, text, built_for: trouble.built_for(), kernels: kernels.collect() }));
            }
            if troubles.len() > apart {
                let text = format!("{cause}: likewise in {} more libraries (--all)", grouped(troubles.len() - apart));
                lines.push((verdict, Line { style, text, built_for: Vec::new(), kernels: Vec::new() }));
            }
        }
        lines.sort_by_key(|&(verdict, _)| std::cmp::Reverse(verdict));
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// The stubs that are no failure.
    fn stub_lines<'r>(&self, answer: &'r GpuAnswer) -> Vec<Line<'r>> {
        let failing = answer
            .findings
            .iter()
            .flat_map(|finding| finding.kernels.iter().map(|kernel| (&finding.file, finding.module, &kernel.mangled)));
        let failing: HashSet<_> = failing.collect();
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for stub in
            answer.stubs.iter().filter(|stub| !failing.contains(&(&stub.file, stub.module, &stub.kernel.mangled)))
        {
            groups.entry((&stub.file, &stub.target, stub.does)).or_default().push(stub);
        }
        let lines = groups.into_iter().map(|((file, target, does), stubs)| {
            let real_for: IndexSet<_> = stubs.iter().flat_map(|stub| &stub.real_for).collect();
            let some = if stubs.iter().all(|stub| stub.real_for.len() == real_for.len()) { "" } else { "some of " };
            let (number, does, file) = (count(stubs.len(), "stub"), describe(does), self.short(file));
            let text =
                format!("warning: {number} in {file} whose {target} code {does}; real for {some}{}", list(real_for));
            Line {
                style: DOUBTFUL,
                text,
                built_for: Vec::new(),
                kernels: stubs.iter().map(|stub| &stub.kernel).collect(),
            }
        });
        lines.collect()
    }

    /// In at most `room` lines. Where kernels are many, instantiations stand together under their template.
    fn kernels(&mut self, kernels: &[&KernelName], room: usize) -> io::Result<()> {
        let mut table = Table::new([Name(""), Left("")]).indented(4);
        let cut = |name: &str| Cell::from(if self.all { name.into() } else { cut(name, NAME_WIDTH) });
        if self.all || kernels.len() <= room {
            let short = names::ShortNames::new(kernels.iter().map(|kernel| kernel.mangled.as_str()));
            let width = if self.all { usize::MAX } else { NAME_WIDTH };
            kernels.iter().for_each(|kernel| table.row([short.of(&kernel.mangled).fit(width).into()]));
            return table.write(self.out, self.screen);
        }
        let mut templates = IndexMap::<_, usize>::new();
        kernels.iter().for_each(|kernel| *templates.entry(names::template_of(&kernel.mangled)).or_default() += 1);
        templates.sort_by(|_, a, _, b| b.cmp(a));
        let shown = if templates.len() <= room { templates.len() } else { room.saturating_sub(1) };
        for (name, &number) in templates.iter().take(shown) {
            table.row([cut(name), Cell::styled(DIM, count(number, "kernel"))]);
        }
        let more: usize = templates.values().skip(shown).sum();
        if more > 0 && shown > 0 {
            table.row([Cell::styled(DIM, format_args!("and {} more (--all)", grouped(more)))]);
        }
        table.write(self.out, self.screen)
    }

    fn advice(&mut self, result: &RunsOn) -> io::Result<()> {
        if result.advice.is_empty() && result.fix.is_none() {
            return Ok(());
        }
        writeln!(self.out, "\n{}", self.screen.paint(BOLD, "To fix it"))?;
        result.advice.iter().try_for_each(|advice| self.wrapped(2, Style::new(), &advice.message))?;
        let Some(fix) = &result.fix else { return Ok(()) };
        let is_another_way = result.advice.iter().any(|advice| advice.kind == "other_package");
        writeln!(self.out, "  {}build with {}", if is_another_way { "or " } else { "" }, fix.gencode.join(" "))?;
        if !fix.torch_cuda_arch_list.is_empty() {
            writeln!(self.out, "    or TORCH_CUDA_ARCH_LIST=\"{}\"", fix.torch_cuda_arch_list)?;
        }
        fix.notes.iter().try_for_each(|note| self.wrapped(4, Style::new(), &format!("({note})")))
    }

    fn wrapped(&mut self, indent: usize, style: Style, text: &str) -> io::Result<()> {
        let mut table = Table::new([Words("")]).indented(indent);
        table.row([Cell::styled(style, text)]);
        table.write(self.out, self.screen)
    }

    /// A file's name within the only input.
    fn short<'n>(&self, name: &'n str) -> &'n str {
        let rest = name.strip_prefix(&self.input).filter(|_| !self.input.is_empty());
        let inner = rest.map(|rest| rest.trim_start_matches([':', ' ', '/', '\\'])).filter(|rest| !rest.is_empty());
        inner.unwrap_or(name)
    }
}

impl<'r> Trouble<'r> {
    fn kernel_count(&self) -> usize {
        self.findings.iter().map(|finding| finding.kernels.len()).sum()
    }

    fn effect(&self, library: &str) -> String {
        let (kernels, modules) = (self.kernel_count(), self.findings.len());
        let some_modules = match self.library.modules.judged() {
            1 => library.to_owned(),
            all if all == modules => format!("all {} of {library}", count(all, "module")),
            all => format!("{} of {} of {library}", grouped(modules), count(all, "module")),
        };
        match self.findings[0].verdict {
            Verdict::Fails if self.library.nothing_runs && modules == self.library.modules.fails => match kernels {
                0 => format!("nothing runs in {library}"),
                _ => format!("nothing runs in {library} ({})", count(kernels, "kernel")),
            },
            Verdict::Fails if kernels == 1 => format!("1 kernel does not run in {library}"),
            Verdict::Fails if kernels > 1 => format!("{} do not run in {library}", count(kernels, "kernel")),
            Verdict::Fails => format!("{some_modules} cannot be loaded"),
            _ => some_modules,
        }
    }

    /// Where the driver is at fault all kernels are alike, and the names in NVIDIA's libraries tell a user nothing.
    fn has_kernels_worth_naming(&self) -> bool {
        !self.findings[0].reason.starts_with("driver_") && self.library.vendor_library.is_none()
    }

    fn built_for(&self) -> Vec<&'r str> {
        let findings = self.findings.iter().filter(|finding| finding.reason == "no_image");
        let findings = findings.filter(|_| self.library.vendor_library.is_none());
        let targets: IndexSet<_> = findings.flat_map(|finding| &finding.targets).map(String::as_str).collect();
        let mut targets = Vec::from_iter(targets);
        let number = |name: &str| name.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok();
        targets.sort_by_key(|&name| (!name.starts_with("sm_"), number(name), name));
        targets
    }
}

fn in_data(answer: &GpuAnswer) -> String {
    let (modules, fitting) = (count(answer.in_data.modules, "module"), grouped(answer.in_data.fitting));
    format!("{modules} in data sections, of which it could load {fitting}")
}

fn describe(stub: StubBehavior) -> &'static str {
    match stub {
        StubBehavior::Returns => "does nothing",
        StubBehavior::Reports => "only prints or asserts",
        StubBehavior::Traps => "traps",
        StubBehavior::Missing => "is missing",
    }
}
