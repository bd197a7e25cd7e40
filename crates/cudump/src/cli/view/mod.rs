//! `cudump view`: the explorer, with a server that makes each part when it is asked for.

mod parts;
mod server;

use std::io::{self, IsTerminal};
use std::{env, thread};

use cudump_core::Progress;
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::outcome::{Outcome, Stop};

use self::parts::Parts;
use self::server::Server;
use super::shared::{InputArguments, KernelArguments, LaunchArguments, SourceArguments};
use super::ui::Ui;
use crate::explorer::code::SourceAccess;
use crate::explorer::{Row, Rows, Subject, profile};

/// The lines of source around those that have code.
const SOURCE_CONTEXT: u64 = 40;

/// Explore binaries and profiles in a browser
///
/// Prints an address, and serves the page there until it is interrupted. Only this machine can connect, and only with the
/// token in the address.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump view libkernels.so --source-root src
  cudump view trace.json.gz libkernels.so
  cudump view run.ncu-rep --port 8765      then elsewhere: ssh -L 8765:127.0.0.1:8765 HOST")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    launch: LaunchArguments,
    /// The port to listen on [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address, as happens anyway in a pipe, over SSH or without a display
    #[arg(long)]
    no_open: bool,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let (quiet, texts, query) = (Progress::hidden(), arguments.source.texts()?, arguments.kernels.query());
    let subject = Subject::open(&arguments.inputs.paths, true, &ui.progress)?;
    let search = Search::new(&query, Wanted::Kernels, &quiet);
    let (cubins, is_narrowed) = (subject.cubins(&search), arguments.kernels.is_narrowed());
    ui.bar.finish();
    if subject.profiles.is_empty() && (cubins.is_empty() || (cubins.images.is_empty() && is_narrowed)) {
        let [errors, _] = subject.finish(search, &cubins, is_narrowed);
        errors.iter().for_each(|error| ui.error(error));
        return Ok(());
    }
    let cannot_listen = |error| Stop::fatal(format_args!("cannot listen for the browser: {error}"));
    let server = Server::listen(arguments.port.unwrap_or(0)).map_err(cannot_listen)?;
    writeln!(ui.out, "{}", server.address())?;
    ui.out.flush()?;
    ui.hint(format_args!("Ctrl-C ends it. From another machine: ssh -L {0}:127.0.0.1:{0} HOST", server.port));
    if !arguments.no_open && has_screen() && open::that_detached(server.address_for_one_visit()).is_err() {
        ui.hint("no browser could be started, so open the address in one");
    }

    let access = SourceAccess { texts: texts.as_ref(), context: SOURCE_CONTEXT };
    let parts = Parts::new(&subject, &cubins, access, arguments.kernels.all);
    let failure = thread::scope(|scope| {
        let serving = thread::Builder::new().spawn_scoped(scope, || server.serve(|name| parts.named(name)));
        let serving = match serving {
            Ok(serving) => serving,
            Err(error) => return error,
        };
        let profile = profile::sum_up(&subject, &quiet);
        parts.profile.get_or_init(|| profile::part(&profile, &subject));
        let keep = |of_cubin| parts.change_rows(|rows| rows.add(of_cubin));
        Row::survey(&search, &cubins, (arguments.launch.shape(), &profile), keep);
        let faults = subject.finish(search, &cubins, is_narrowed);
        let short_names = Rows::shorten(&parts.change_rows(|rows| rows.names()));
        parts.change_rows(|rows| rows.end(short_names, faults.each_ref().map(|faults| subject.messages(faults))));
        faults[0].iter().for_each(|error| ui.error(error));
        serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    Err(cannot_listen(failure))
}

/// Whether a browser that is started here would be in front of the user.
fn has_screen() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = cfg!(any(windows, target_os = "macos")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    io::stdout().is_terminal() && has_display && !is_set("SSH_CONNECTION")
}
