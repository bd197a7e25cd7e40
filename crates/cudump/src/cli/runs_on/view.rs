//! The answer for each GPU that was named, or a table of all.

use std::io::{self, Write};

use anstyle::Style;
use indexmap::{IndexMap, IndexSet};

use super::{Answer, Arguments, Kernel, Question, RunsOn, Tally};
use crate::gpus::Verdict;
use crate::names;
use crate::show::Column::{Left, Name, Right, Words};
use crate::show::{BAD, BOLD, Cell, DIM, DOUBTFUL, GOOD, NAME, Screen, Table, count, grouped, list};

const GROUPS_SHOWN: usize = 8;
const TEMPLATES_SHOWN: usize = 5;

struct View<'v> {
    /// What every file's name starts with.
    package: String,
    all: bool,
    out: &'v mut dyn Write,
    screen: Screen,
}

/// Kernels of one file to which the same thing happens.
struct Group<'r> {
    style: Style,
    file: &'r str,
    heading: String,
    kernels: Vec<&'r Kernel>,
}

pub fn write(result: &RunsOn, arguments: &Arguments, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let Some(first) = result.gpus.first() else { return Ok(()) };
    if first.modules.total() == 0 {
        return match first.in_data.modules {
            0 if !result.errors.is_empty() => Ok(()),
            0 => writeln!(out, "{}: there is no CUDA device code to judge", screen.paint(DOUBTFUL, "unknown")),
            _ => {
                writeln!(
                    out,
                    "{}: all device code is in data sections, and the program chooses what to load",
                    screen.paint(DOUBTFUL, "unknown")
                )?;
                let fitting = result.gpus.iter().filter(|answer| answer.in_data.fitting > 0 || result.runs.is_some());
                fitting.into_iter().try_for_each(|answer| writeln!(out, "  {}: {}", answer.gpu, in_data(answer)))
            }
        };
    }
    let Arguments { inputs, question, all, .. } = arguments;
    let package = if let [only] = &inputs.paths[..] { format!("{}: ", only.display()) } else { String::new() };
    let mut view = View { package, all: *all, out, screen };
    if result.runs.is_none() {
        return view.table(&result.gpus, question);
    }
    for (index, answer) in result.gpus.iter().enumerate() {
        writeln!(
            view.out,
            "{}{}",
            if index == 0 { "" } else { "\n" },
            view.headline(answer, !result.errors.is_empty())
        )?;
        view.details(answer)?;
    }
    let Some(fix) = &result.fix else { return Ok(()) };
    writeln!(view.out, "\n{}", screen.paint(BOLD, "To mend it, build with"))?;
    writeln!(view.out, "  {}", fix.gencode.join(" "))?;
    writeln!(view.out, "  or TORCH_CUDA_ARCH_LIST=\"{}\"", fix.torch_cuda_arch_list)?;
    fix.notes.iter().try_for_each(|note| writeln!(view.out, "  ({note})"))
}

impl View<'_> {
    fn headline(&self, answer: &Answer, has_errors: bool) -> String {
        let Tally { native, jit, unknown, fails, allowed, .. } = answer.modules;
        let all = answer.modules.with_code();
        let of_all = |some: usize| match some {
            _ if all == 1 => "its one module".into(),
            _ if some == all => format!("all {}", count(all, "module")),
            _ => format!("{} of {}", grouped(some), count(all, "module")),
        };
        let what = match answer.verdict {
            Verdict::Fails => format!(" for {} in {}", count(answer.failing_kernels, "kernel"), of_all(fails)),
            Verdict::Unknown if unknown > 0 => format!(" for {}", of_all(unknown)),
            Verdict::Unknown if has_errors => ", because not everything could be read".into(),
            Verdict::Jit => format!(" of {}", of_all(jit)),
            _ if all == 0 => ", having no kernels".into(),
            _ if allowed > 0 => format!(", {}", of_all(native)),
            _ => String::new(),
        };
        let allowed = if allowed > 0 { format!(" ({} allowed to fail)", grouped(allowed)) } else { String::new() };
        let verdict = match answer.verdict {
            Verdict::Native => "runs natively",
            Verdict::Jit => "runs after JIT compilation",
            other => word(other),
        };
        let names = Some(list(answer.names.iter().take(2)))
            .filter(|names| !names.is_empty())
            .map(|names| format!(" ({names})"));
        let (gpu, verdict) = (self.screen.paint(BOLD, answer.gpu), self.screen.paint(style(answer.verdict), verdict));
        format!("{gpu}{}: {verdict}{what}{allowed}", names.unwrap_or_default())
    }

    fn details(&mut self, answer: &Answer) -> io::Result<()> {
        let mut findings = IndexMap::<_, Vec<_>>::new();
        answer
            .findings
            .iter()
            .for_each(|one| findings.entry((one.verdict, &one.file, &one.message)).or_default().push(one));
        findings.sort_by(|a, _, b, _| b.0.cmp(&a.0));
        let findings = findings.into_iter().map(|((verdict, file, message), modules)| {
            let subject = match modules[..] {
                [one] => format!("module {}", one.module),
                _ => count(modules.len(), "module"),
            };
            // Where the driver is at fault, all kernels are alike.
            let of_code = modules.iter().filter(|finding| self.all || !finding.reason.starts_with("driver_"));
            let kernels = of_code.flat_map(|finding| &finding.kernels).collect();
            Group { style: style(verdict), file, heading: format!("{subject}: {message}"), kernels }
        });
        self.groups(findings.collect())?;

        let mut stubs = IndexMap::<_, Vec<_>>::new();
        for stub in &answer.stubs {
            stubs.entry((&stub.file, &stub.target, stub.does)).or_default().push(stub);
        }
        let stubs = stubs.into_iter().map(|((file, target, does), stubs)| {
            let kernels: Vec<_> = stubs.iter().map(|stub| &stub.kernel).collect();
            let real_for: IndexSet<_> = stubs.iter().flat_map(|stub| &stub.real_for).collect();
            let some = if stubs.iter().all(|stub| stub.real_for.len() == real_for.len()) { "" } else { "some of " };
            let heading = format!(
                "warning: {} whose {target} code {}; real for {some}{}",
                count(kernels.len(), "stub"),
                does.describe(),
                list(real_for)
            );
            Group { style: DOUBTFUL, file, heading, kernels }
        });
        self.groups(stubs.collect())?;
        if answer.in_data.modules > 0 {
            writeln!(self.out, "  {}", self.screen.paint(DIM, format_args!("not judged: {}", in_data(answer))))?;
        }
        Ok(())
    }

    fn groups(&mut self, groups: Vec<Group<'_>>) -> io::Result<()> {
        let shown = if self.all { groups.len() } else { groups.len().min(GROUPS_SHOWN) };
        for (index, group) in groups[..shown].iter().enumerate() {
            if index == 0 || groups[index - 1].file != group.file {
                writeln!(
                    self.out,
                    "  {}",
                    self.screen.paint(NAME, group.file.strip_prefix(&self.package).unwrap_or(group.file))
                )?;
            }
            let mut heading = Table::new([Words("")]).indented(4);
            heading.row([Cell::styled(group.style, &group.heading)]);
            heading.write(self.out, self.screen)?;
            self.kernels(&group.kernels)?;
        }
        match groups.len() - shown {
            0 => Ok(()),
            more => writeln!(
                self.out,
                "  {}",
                self.screen.paint(DIM, format_args!("and {} more like these (--all)", grouped(more)))
            ),
        }
    }

    /// Where they are many, instantiations stand together under their template.
    fn kernels(&mut self, kernels: &[&Kernel]) -> io::Result<()> {
        let mut table = Table::new([Name(""), Left("")]).indented(6);
        if self.all || kernels.len() <= TEMPLATES_SHOWN {
            kernels.iter().for_each(|kernel| table.row([names::demangle_briefly(&kernel.mangled).into()]));
            return table.write(self.out, self.screen);
        }
        let mut templates = IndexMap::<_, usize>::new();
        kernels.iter().for_each(|kernel| *templates.entry(names::template_of(&kernel.mangled)).or_default() += 1);
        templates.sort_by(|_, a, _, b| b.cmp(a));
        for (name, &number) in templates.iter().take(TEMPLATES_SHOWN) {
            table.row([name.into(), Cell::styled(DIM, count(number, "kernel"))]);
        }
        let more: usize = templates.values().skip(TEMPLATES_SHOWN).sum();
        if more > 0 {
            table.row([Cell::styled(DIM, format_args!("and {} more (--all)", grouped(more)))]);
        }
        table.write(self.out, self.screen)
    }

    fn table(&mut self, answers: &[Answer], question: &Question) -> io::Result<()> {
        let stubs = question.deep.then_some(Right("stubs"));
        let mut table = Table::new(
            [Left("GPU"), Name("such as"), Left("verdict")].into_iter().chain(stubs).chain([Words("modules")]),
        );
        let runs_nothing =
            |answer: &&Answer| answer.modules.fails > 0 && answer.modules.fails == answer.modules.with_code();
        let too_old = answers.iter().take_while(runs_nothing).count();
        let too_old = if self.all || too_old < 3 || too_old == answers.len() { 0 } else { too_old };
        if let Some(last) = answers[..too_old].last() {
            let gpus = Cell::styled(DIM, format_args!("{} and all before it", last.gpu));
            let cells = ["older".into(), gpus, Cell::styled(BAD, "fails")];
            table.row(cells.into_iter().chain(stubs.map(|_| "".into())).chain(["all".into()]));
        }
        for answer in &answers[too_old..] {
            let Tally { native, jit, unknown, fails, allowed, .. } = answer.modules;
            let failing = format!("fail ({})", count(answer.failing_kernels, "kernel"));
            let parts =
                [(fails, &*failing), (unknown, "unknown"), (jit, "JIT"), (native, "native"), (allowed, "allowed")];
            let parts: Vec<_> = parts.into_iter().filter(|&(number, _)| number > 0).collect();
            let modules = match parts[..] {
                [_] if allowed == 0 => "all".into(),
                _ => list(parts.iter().map(|&(number, what)| format!("{} {what}", grouped(number)))),
            };
            let verdict = Cell::styled(style(answer.verdict), word(answer.verdict));
            let stubs =
                answer.stub_kernels.map(|stubs| Cell::styled(if stubs > 0 { DOUBTFUL } else { DIM }, grouped(stubs)));
            let cells = [Cell::styled(NAME, answer.gpu), answer.gpu.examples().into(), verdict];
            table.row(cells.into_iter().chain(stubs).chain([modules.into()]));
        }
        table.write(self.out, self.screen)?;
        match answers[0].in_data.modules {
            0 => Ok(()),
            modules => writeln!(
                self.out,
                "\nNot judged: {} in data sections, which the program loads by itself.",
                count(modules, "module")
            ),
        }
    }
}

fn in_data(answer: &Answer) -> String {
    format!(
        "{} in data sections, of which it could load {}",
        count(answer.in_data.modules, "module"),
        grouped(answer.in_data.fitting)
    )
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Native => "native",
        Verdict::Jit => "JIT",
        Verdict::Unknown => "unknown",
        Verdict::Fails => "fails",
    }
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Native => GOOD,
        Verdict::Jit | Verdict::Unknown => DOUBTFUL,
        Verdict::Fails => BAD,
    }
}
