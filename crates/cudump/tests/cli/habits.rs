//! What people expect of any command: help, manual pages, completions, colour, jobs and standard input.

use std::fs::{self, File};

use crate::run::{Folder, SAMPLE};

const CUBIN: &[u8] = include_bytes!("../../../../samples/spill.cubin");

#[test]
fn each_command_has_examples_a_manual_page_and_completions() {
    let folder = Folder::with_input(b"");
    let help = folder.run("--help").success();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"runs-on"), "{help}");

    assert_eq!(folder.run("manual new/man1").success().lines().count(), 1 + commands.len());
    let scripts =
        ["bash", "zsh", "fish", "powershell"].map(|shell| folder.run(&format!("completions {shell}")).success());
    for command in commands {
        let help = folder.run(&format!("{command} --help")).success();
        assert!(help.split_once("Example").is_some_and(|(_, examples)| examples.contains("cudump ")), "{help}");
        let page = fs::read_to_string(folder.path(&format!("new/man1/cudump-{command}.1"))).unwrap();
        assert!(page.contains("Example") && page.contains(r"\-\-jobs"), "{page}");
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
    folder.run("manual input").error(&["cannot write a manual page in input"]);
}

#[test]
fn the_output_is_the_same_for_any_number_of_jobs() {
    let folder = Folder::with_input(&SAMPLE.repeat(40));
    assert_eq!(folder.run("-j 1 sass input").success(), folder.run("sass input --jobs=3").success());
    assert_eq!(folder.run("-j3 --color never input").success(), folder.run("info input").success());
    folder.run("sass input -j 0").error(&["--jobs"]);
}

#[cfg(target_os = "linux")]
#[test]
fn jobs_are_threads() {
    let folder = Folder::with_input(&SAMPLE.repeat(400));
    let threads = |line, jobs| {
        let mut command = folder.command(line);
        let mut child = command.env("CUDUMP_JOBS", jobs).stdout(std::process::Stdio::piped()).spawn().unwrap();
        // Then it is in the midst of its work, and waits for the pipe.
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut vec![0; 1 << 20]).unwrap();
        let count = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
        child.kill().and_then(|()| child.wait()).unwrap();
        count
    };
    let counts = [threads("sass input", "1"), threads("sass input -j 5", "1"), threads("sass input", "3")];
    // QEMU has a thread of its own.
    assert_eq!(counts, [1, 6, 4].map(|count| count + usize::from(crate::run::emulator().is_some())));
}

#[test]
fn an_option_outranks_no_color() {
    let folder = Folder::with_input(CUBIN);
    let has_color = |line, no_color| {
        let output = folder.command(line).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output().unwrap();
        output.stdout.contains(&0x1b)
    };
    assert!(has_color("sass input", "") && has_color("sass input --color always", "1"));
    assert!(!has_color("sass input", "1") && !has_color("sass input --color never", ""));
}

#[test]
fn a_dash_is_standard_input() {
    let folder = Folder::with_input(CUBIN);
    for line in ["cuobjdump -lelf -sass", "nvdisasm", "sass", "kernels", "runs-on", "diff input"] {
        let mut command = folder.command(&format!("{line} -"));
        let output = command.stdin(File::open(folder.path("input")).unwrap()).output().unwrap();
        let from_file = folder.run(&format!("{line} input")).success();
        assert_eq!(String::from_utf8_lossy(&output.stdout).replace("stdin", "input"), from_file, "{line}");
    }
}
