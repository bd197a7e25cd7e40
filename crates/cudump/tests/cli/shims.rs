//! `cudump shims`, and cudump under a tool's name.

use std::env::consts::EXE_SUFFIX;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;

use crate::nvdisasm::LINKED;
use crate::run::{Folder, native, program};

#[test]
fn each_shim_acts_as_its_tool() {
    let folder = Folder::with_input(LINKED);
    let made = ["cuobjdump", "nvdisasm", "nvprune"].map(|tool| format!("new/bin/{tool}{EXE_SUFFIX}\n"));
    assert_eq!(folder.run(&native("shims new/bin")).success(), native(&made.concat()));
    for (tool, option) in [("cuobjdump", "-sass"), ("nvdisasm", "-c"), ("nvdisasm", "--version")] {
        let mut shim = program(&folder.path("new/bin").join(tool));
        let output = shim.arg(option).arg(folder.path("input")).env_remove("CUDUMP_COMPAT").output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), folder.run(&format!("{tool} {option} input")).success());
    }
}

#[test]
fn a_foreign_file_stops_all_three_unless_forced() {
    let folder = Folder::with_input(b"");
    let name = format!("nvdisasm{EXE_SUFFIX}");
    fs::write(folder.path(&name), "NVIDIA's").unwrap();
    folder.run("shims .").error(&[&format!("{name} is not cudump"), "--force"]);
    assert_eq!(Vec::from_iter(folder.new_files()), [(name.clone(), b"NVIDIA's".into())]);
    folder.run("shims . --force").success();
    assert_eq!(folder.path(&name).is_symlink(), cfg!(unix));
    assert!(folder.finish(program(&folder.path(&name)).arg("--version")).success().starts_with("nvdisasm"));
}

#[test]
fn its_own_files_are_replaced_without_force() {
    let folder = Folder::with_input(b"");
    folder.run("shims bin").success();
    folder.run("shims bin").success();
}

#[cfg(unix)]
#[test]
fn a_link_to_a_cudump_that_has_moved_is_its_own() {
    let folder = Folder::with_input(b"");
    folder.run("shims bin").success();
    fs::remove_file(folder.path("bin/nvprune")).unwrap();
    symlink("/moved/away/cudump", folder.path("bin/nvprune")).unwrap();
    folder.run("shims bin").success();
    assert!(folder.path("bin/nvprune").is_file());
}

#[cfg(unix)]
#[test]
fn forcing_replaces_a_link_and_not_what_it_leads_to() {
    let folder = Folder::with_input(b"NVIDIA's");
    symlink("input", folder.path("cuobjdump")).unwrap();
    folder.run("shims .").error(&["cuobjdump is not cudump"]);
    folder.run("shims -f .").success();
    assert_eq!(fs::read(folder.path("input")).unwrap(), b"NVIDIA's");
}
