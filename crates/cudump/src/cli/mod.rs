//! cudump's own commands. Each has its arguments, a function whose result is what its JSON holds, and a view of that.

mod advise;
mod asm;
mod check;
mod diagnostics;
mod diff;
mod explain;
mod extract;
mod graph;
mod help_files;
mod info;
mod kernels;
mod launch;
mod output_file;
mod pager;
mod patch;
mod profile;
mod prune;
mod ptx;
mod report;
mod runs_on;
pub mod sass;
pub mod shared;
pub mod shims;
mod size;
mod ui;
mod view;
#[cfg(windows)]
mod wildcards;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};
use cudump_core::wording::safe;
use cudump_core::{names, ordered};
pub use ui::Ui;

const AFTER_HELP: &str = "\
In place of NVIDIA's tools, with their options:
  cudump cuobjdump, cudump nvdisasm, cudump nvprune

Examples:
  cudump libkernels.so
  cudump runs-on model.whl --gpu h100
  cudump cuobjdump -sass libkernels.so

The exit status is 0 for yes, 1 for no and 2 for an error.";

/// Shows the GPU code inside CUDA binaries, wheels, conda packages and folders
#[derive(Parser)]
#[command(name = "cudump", bin_name = "cudump", version, after_help = AFTER_HELP, max_term_width = 120)]
#[command(override_usage = "cudump FILE...\n       cudump COMMAND [OPTIONS] FILE...")]
#[command(help_template = "{usage-heading} {usage}\n\n{about-with-newline}\n{all-args}{after-help}")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// When to use colour. With auto, NO_COLOR turns it off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 900)]
    color: ColorChoice,
    /// Do not use a pager for long output [default: PAGER, or less]
    #[arg(long, global = true, display_order = 850)]
    no_pager: bool,
    /// How many threads do the work [default: CUDUMP_JOBS, or one for each processor up to 8]
    #[arg(short, long, global = true, value_name = "N", display_order = 901)]
    jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Info(info::Arguments),
    RunsOn(runs_on::Arguments),
    Size(size::Arguments),
    Extract(extract::Arguments),
    Prune(prune::Arguments),
    Kernels(kernels::Arguments),
    Sass(sass::Arguments),
    Ptx(ptx::Arguments),
    Diff(diff::Arguments),
    Advise(advise::Arguments),
    Check(check::Arguments),
    Profile(profile::Arguments),
    Graph(graph::Arguments),
    View(view::Arguments),
    Report(report::Arguments),
    Explain(explain::Arguments),
    Asm(asm::Arguments),
    Patch(patch::Arguments),
    Shims(shims::Arguments),
    Completions(help_files::Completions),
    Manual(help_files::Manual),
}

/// `arguments` lack the program's name.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let cli = match parse(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            // A closed pipe is no reason to say more.
            let _ = error.print();
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    cli.jobs.into_iter().for_each(ordered::set_jobs);
    Ui::run(cli.color, !cli.no_pager, |ui| match cli.command {
        Command::Info(arguments) => info::run(arguments, ui),
        Command::RunsOn(arguments) => runs_on::run(arguments, ui),
        Command::Size(arguments) => size::run(arguments, ui),
        Command::Extract(arguments) => extract::run(arguments, ui),
        Command::Prune(arguments) => prune::run(arguments, ui),
        Command::Kernels(arguments) => kernels::run(arguments, ui),
        Command::Sass(arguments) => sass::run(arguments, ui),
        Command::Ptx(arguments) => ptx::run(arguments, ui),
        Command::Diff(arguments) => diff::run(arguments, ui),
        Command::Advise(arguments) => advise::run(arguments, ui),
        Command::Check(arguments) => check::run(arguments, ui),
        Command::Profile(arguments) => profile::run(arguments, ui),
        Command::Graph(arguments) => graph::run(arguments, ui),
        Command::View(arguments) => view::run(arguments, ui),
        Command::Report(arguments) => report::run(arguments, ui),
        Command::Explain(arguments) => explain::run(arguments, ui),
        Command::Asm(arguments) => asm::run(arguments, ui),
        Command::Patch(arguments) => patch::run(arguments, ui),
        Command::Shims(arguments) => shims::run(arguments, ui),
        Command::Completions(arguments) => arguments.run(Cli::command(), ui),
        Command::Manual(arguments) => arguments.run(Cli::command(), ui),
    })
}

/// Without a command, the arguments are those of `info`.
fn parse(mut arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    let mut definition = Cli::command();
    let mut position = 0;
    while let Some(option) = arguments.get(position).and_then(|option| option.to_str()) {
        position += match option {
            "--color" | "--jobs" | "-j" => 2,
            _ if ["--no-pager", "--color=", "--jobs=", "-j"].iter().any(|start| option.starts_with(start)) => 1,
            _ => break,
        };
    }
    if let Some(word) = arguments.get(position).map(|word| word.to_string_lossy().into_owned()) {
        let commands: Vec<_> = definition.get_subcommands().map(|command| command.get_name()).collect();
        if !commands.contains(&&*word) && !["help", "-h", "--help", "-V", "--version"].contains(&&*word) {
            let is_word = word.starts_with(char::is_alphabetic) && !word.contains(['.', '/', '\\']);
            let nearest = names::nearest(&word, commands.into_iter().chain(shims::TOOLS))[0].to_owned();
            if is_word && !Path::new(&word).exists() && strsim::jaro_winkler(&word, &nearest) > 0.7 {
                let message = match word == nearest {
                    true => format!("'{word}' takes only NVIDIA's options, and must come first"),
                    false => {
                        format!("there is no command or file '{}'; did you mean '{nearest}'?", safe(word))
                    }
                };
                return Err(definition.error(ErrorKind::InvalidSubcommand, message));
            }
            arguments.insert(position, "info".into());
        }
    }
    arguments.insert(0, "cudump".into());
    #[cfg(windows)]
    let arguments = wildcards::expand(&definition, &arguments);
    Cli::from_arg_matches(&definition.try_get_matches_from(arguments)?)
}

#[cfg(test)]
#[test]
fn the_definition_is_sound() {
    Cli::command().debug_assert();
}

#[cfg(test)]
#[test]
fn each_command_with_json_has_a_schema() {
    let schemas = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/schemas");
    for command in Cli::command().get_subcommands() {
        let has_json = command.get_arguments().any(|argument| argument.get_id() == "json");
        assert_eq!(schemas.join(format!("{command}.json")).exists(), has_json, "{command}");
    }
}
