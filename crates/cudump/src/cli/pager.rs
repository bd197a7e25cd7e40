//! Sends long output through a pager at a terminal.

use std::env;
use std::io::{self, BufWriter, Write};
use std::process::{Command, Stdio};

const SHELL_SYNTAX: &str = "|&;<>()$`\\\"'*?[#~=%\n";
/// A shell's statuses for a program that it cannot start or find.
const NOT_RUN: [i32; 2] = if cfg!(windows) { [1, 9009] } else { [126, 127] };

/// Whether a line that is wider than the screen goes on in the next.
#[derive(Clone, Copy, PartialEq)]
pub enum LongLines {
    Wrap,
    Scroll,
}

/// Returns when the reader is done, so that messages come after the pager's screen is gone. Where there is no pager,
/// it writes to `out`.
pub fn show(
    long_lines: LongLines,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let line = env::var("PAGER").unwrap_or_else(|_| "less".into());
    let pager = command(&line).and_then(|mut command| {
        // Colours, and no paging of what fits the screen.
        let scroll = if long_lines == LongLines::Scroll { "S" } else { "" };
        let options = format!("-R{scroll}FX {}", env::var("LESS").unwrap_or_default());
        command.env("LESS", options).stdin(Stdio::piped()).spawn().ok()
    });
    let Some(mut pager) = pager else { return write(out) };
    let mut pipe = BufWriter::new(pager.stdin.take().expect("its input is a pipe"));
    let written = write(&mut pipe).and_then(|()| pipe.flush());
    drop(pipe);
    if pager.wait()?.code().is_some_and(|code| NOT_RUN.contains(&code)) {
        return Err(io::Error::other(format!("cannot run the pager '{line}'; change PAGER, or use --no-pager")));
    }
    written
}

/// `PAGER` is a command for the shell, as it is to git and man. Plain words need none, and can fall back to no pager.
fn command(line: &str) -> Option<Command> {
    if line.contains(|character| SHELL_SYNTAX.contains(character)) {
        return Some(in_shell(line));
    }
    let mut words = line.split_whitespace();
    let program = words.next()?;
    // Without a shell only an `.exe` is found, and this is the one pager that Windows has.
    let mut command =
        Command::new(if cfg!(windows) && program.eq_ignore_ascii_case("more") { "more.com" } else { program });
    command.args(words);
    Some(command)
}

#[cfg(not(windows))]
fn in_shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn in_shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    // It would look in the working directory first, which may hold the very files that are being examined.
    command.env("NoDefaultCurrentDirectoryInExePath", "1");
    command
}
