//! Packages and folders, and what keeps the user's files safe.

use std::fs;

use super::{cubin, edit, fatbin_with, original, patch, refused, run_in};
use crate::build::NOP;
use crate::prune::wheels::{members, record_line, zip};
use crate::run::Folder;
use crate::shipping::files;

fn wheel(cubin: &[u8]) -> Vec<u8> {
    let code = [("k/k.o", fatbin_with(cubin)), ("k/k.cubin", cubin.into()), ("k/old.cubin", original(75))];
    let record: String = code.iter().map(|(name, contents)| record_line(name, contents)).collect();
    let code = code.iter().map(|(name, contents)| (*name, &contents[..]));
    zip(&Vec::from_iter(code.chain([("k-1.dist-info/RECORD", record.as_bytes())])))
}

#[test]
fn a_wheel_gets_the_edit_in_every_copy_and_a_new_record() {
    let (output, json) = patch(&wheel(&original(80)), &edit(80, 9000), "");
    assert!(members(&output) == members(&wheel(&edit(80, 9000))));
    assert_eq!(
        [&json["patched"][1]["place"], &json["other_copies"][0]["member"]],
        ["k/k.cubin, module 1", "k/old.cubin"]
    );
}

#[test]
fn at_chooses_a_member() {
    let twin = fatbin_with(&cubin(80, "k", &NOP, 8));
    let package = |cubin: &[u8]| zip(&[("cuda12.bin", &twin), ("cuda13.bin", &fatbin_with(cubin))]);
    refused(&package(&original(80)), &edit(80, 8), &["--at 'cuda12.bin: fatbin 1", "--at 'cuda13.bin: fatbin 1"]);
    assert!(members(&patch(&package(&original(80)), &edit(80, 8), "--at cuda13").0) == members(&package(&edit(80, 8))));
}

#[test]
fn a_conda_package_is_patched_and_a_package_within_one_is_refused() {
    let code = fatbin_with(&original(80));
    let (output, _) = patch(&files::conda(&[("k", &code)]), &edit(80, 9000), "");
    assert!(super::cubins(&output) == [original(75), edit(80, 9000)]);
    refused(&zip(&[("inner.zip", &zip(&[("k", &code)]))]), &edit(80, 8), &["patch it by itself"]);
}

#[test]
fn a_folder_is_patched_in_place_though_the_edit_lies_in_it() {
    let folder = Folder::with_input(b"");
    fs::create_dir(folder.path("in")).unwrap();
    fs::write(folder.path("in/k"), fatbin_with(&original(80))).unwrap();
    fs::write(folder.path("in/edit.cubin"), edit(80, 9000)).unwrap();
    folder.run("patch in in/edit.cubin -o in").success();
    assert!(fs::read(folder.path("in/k")).unwrap() == fatbin_with(&edit(80, 9000)));
    assert_eq!(fs::read_dir(folder.path("in")).unwrap().count(), 2);
}

#[test]
fn a_dry_run_writes_nothing_and_the_edit_is_never_overwritten() {
    let folder = Folder::with_input(&fatbin_with(&original(80)));
    assert!(run_in(&folder, &edit(80, 8), "--dry-run -o output").success().starts_with("input (dry run)"));
    run_in(&folder, &edit(80, 8), "-o ./edit").error(&["this is the edit, and is not overwritten"]);
    run_in(&folder, &edit(80, 8), "-o -").error(&["patch reads its output back"]);
    assert!(folder.new_files().is_empty() && fs::read(folder.path("input")).unwrap() == fatbin_with(&original(80)));
}

#[cfg(unix)]
#[test]
fn patching_in_place_keeps_the_mode_and_a_full_disk_keeps_the_input() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with_input(&fatbin_with(&original(80)));
    fs::set_permissions(folder.path("input"), fs::Permissions::from_mode(0o551)).unwrap();
    fs::write(folder.path("edit"), edit(80, 100_000)).unwrap();
    folder.run_after("trap '' XFSZ; ulimit -f 40;", "patch input edit -o input").error(&["cannot write 'input'"]);
    assert!(folder.new_files().len() == 1 && fs::read(folder.path("input")).unwrap() == fatbin_with(&original(80)));
    folder.run("patch input edit -o input").success();
    assert!(fs::read(folder.path("input")).unwrap() == fatbin_with(&edit(80, 100_000)));
    assert_eq!(folder.path("input").metadata().unwrap().permissions().mode() & 0o7777, 0o551);
}
