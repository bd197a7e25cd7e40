//! `cudump shims`, and cudump under a tool's name.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::nvdisasm::LINKED;
use crate::run::Folder;

#[test]
fn each_shim_acts_as_its_tool() {
    let folder = Folder::with_input(LINKED);
    assert_eq!(folder.run("shims new/bin").success(), "new/bin/cuobjdump\nnew/bin/nvdisasm\nnew/bin/nvprune\n");
    for (tool, option) in [("cuobjdump", "-sass"), ("nvdisasm", "-c"), ("nvdisasm", "--version")] {
        let mut shim = Command::new(folder.path("new/bin").join(tool));
        let output = shim.arg(option).arg(folder.path("input")).env_remove("CUDUMP_COMPAT").output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), folder.run(&format!("{tool} {option} input")).success());
    }
}

#[test]
fn a_foreign_file_stops_all_three_unless_forced() {
    let folder = Folder::with_input(b"");
    fs::write(folder.path("nvdisasm"), "NVIDIA's").unwrap();
    folder.run("shims .").error(&["nvdisasm is not cudump", "--force"]);
    assert_eq!(Vec::from_iter(folder.new_files()), [("nvdisasm".into(), b"NVIDIA's".into())]);
    folder.run("shims . --force").success();
    assert!(folder.path("nvdisasm").is_symlink());
}

#[test]
fn its_own_files_are_replaced_without_force() {
    let folder = Folder::with_input(b"");
    folder.run("shims bin").success();
    fs::remove_file(folder.path("bin/nvprune")).unwrap();
    symlink("/moved/away/cudump", folder.path("bin/nvprune")).unwrap();
    folder.run("shims bin").success();
    assert!(folder.path("bin/nvprune").is_file());
}

#[test]
fn forcing_replaces_a_link_and_not_what_it_leads_to() {
    let folder = Folder::with_input(b"NVIDIA's");
    symlink("input", folder.path("cuobjdump")).unwrap();
    folder.run("shims .").error(&["cuobjdump is not cudump"]);
    folder.run("shims -f .").success();
    assert_eq!(fs::read(folder.path("input")).unwrap(), b"NVIDIA's");
}
