//! Folders, in place and as a copy.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::fatbin_of;
use super::wheels::{record_line, zip};
use crate::build::cubin;
use crate::run::Folder;

const RECORD: &str = "site/k-1.dist-info/RECORD";

fn record(fatbin: &[u8], cubins: &[&str]) -> Vec<u8> {
    let cubins: String = cubins.iter().map(|name| record_line(name, b"cubin")).collect();
    let fatbins = ["k/k.fatbin", "k/same.fatbin", "../bin/tool"].map(|name| record_line(name, fatbin));
    (fatbins.concat() + &cubins).into()
}

/// An environment in `env`, with one package installed.
fn environment() -> Folder {
    let (folder, code) = (Folder::with_input(b""), fatbin_of("sm_80 sm_90"));
    let files: [(&str, &[u8]); 7] = [
        ("env/site/k/k.fatbin", &code),
        ("env/site/k/80.cubin", &cubin(80, "k")),
        ("env/site/k/90.cubin", &cubin(90, "k")),
        ("env/site/k/__init__.py", b"pass"),
        ("env/site/k-1.dist-info/RECORD", &record(&code, &["k/80.cubin", "k/90.cubin"])),
        ("env/bin/tool", &code),
        ("outside/k.fatbin", &code),
    ];
    for (name, contents) in files {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        fs::write(folder.path(name), contents).unwrap();
    }
    fs::create_dir(folder.path("env/empty")).unwrap();
    for name in ["env/site/k/same.fatbin", "outside/cached"] {
        fs::hard_link(folder.path("env/site/k/k.fatbin"), folder.path(name)).unwrap();
    }
    #[cfg(unix)]
    add_links_and_modes(&folder);
    folder
}

#[cfg(unix)]
fn add_links_and_modes(folder: &Folder) {
    symlink("k.fatbin", folder.path("env/site/k/link")).unwrap();
    symlink("../outside/k.fatbin", folder.path("env/away")).unwrap();
    for (name, mode) in [("env/bin/tool", 0o751), ("env/site/k/__init__.py", 0o444), ("env/empty", 0o710)] {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
}

fn names(folder: &Folder) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder.path("")).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().path().display().to_string()).collect()
}

#[test]
fn a_folder_keeps_its_links_modes_and_records() {
    for output in ["env", "copy"] {
        let folder = environment();
        let time = |root| folder.path(root).join("site/k/__init__.py").metadata().unwrap().modified().unwrap();
        let source_time = time("env");
        let run = folder.run(&format!("prune env --gpu a100 -o {output}"));
        let warning = "warning: env/away: a link leads out of the folder to this file, so it is left as it is\n";
        assert_eq!((run.status, &*run.stderr), (0, if cfg!(unix) { warning } else { "" }));

        let path = |name| folder.path(output).join(name);
        let (small, whole) = (fatbin_of("sm_80"), fatbin_of("sm_80 sm_90"));
        for name in ["site/k/k.fatbin", "site/k/same.fatbin", "bin/tool"] {
            assert_eq!(fs::read(path(name)).unwrap(), small, "{name}");
        }
        assert_eq!(fs::read(path(RECORD)).unwrap(), record(&small, &["k/80.cubin"]));
        assert!(path("site/k/80.cubin").exists() && !path("site/k/90.cubin").exists());
        assert!(same_file::is_same_file(path("site/k/k.fatbin"), path("site/k/same.fatbin")).unwrap());
        assert_eq!(time(output), source_time);
        #[cfg(unix)]
        {
            assert!(path("site/k/link").is_symlink() && path("away").is_symlink());
            assert_eq!(fs::read(path("site/k/link")).unwrap(), small);
            let mode = |name| path(name).metadata().unwrap().mode() & 0o7777;
            assert_eq!(["bin/tool", "site/k/__init__.py", "empty"].map(mode), [0o751, 0o444, 0o710]);
        }

        let untouched = ["outside/k.fatbin", "outside/cached", "env/bin/tool"];
        for name in &untouched[..if output == "env" { 2 } else { 3 }] {
            assert_eq!(fs::read(folder.path(name)).unwrap(), whole, "{name}");
        }
        assert!(!names(&folder).concat().contains(".cudump-"));
    }
}

#[test]
fn a_copy_may_go_into_an_empty_folder() {
    let folder = environment();
    fs::create_dir(folder.path("copy")).unwrap();
    folder.run("prune env/bin --gpu a100 -o copy").success();
    assert_eq!(fs::read(folder.path("copy/tool")).unwrap(), fatbin_of("sm_80"));
}

#[test]
fn a_refusal_or_a_dry_run_changes_nothing() {
    let folder = environment();
    let before = names(&folder);
    for (options, cause) in [
        ("--gpu t4,a100 -o env", "no code in it runs on sm_75"),
        ("--gpu t4,a100 -o copy", "no code in it runs on sm_75"),
        ("--gpu a100 -o outside", "name a new or empty folder"),
        ("--gpu a100 -o input", "name a new or empty folder"),
        ("--gpu a100 -o env/site/copy", "within the input"),
    ] {
        folder.run(&format!("prune env {options}")).error(&[cause]);
    }
    let size = |options| {
        let text = folder.run(&format!("prune env --gpu a100 --json {options}")).stdout;
        serde_json::from_str::<serde_json::Value>(&text).unwrap()["size"].clone()
    };
    let foretold = size("--dry-run");
    assert_eq!(names(&folder), before);
    assert_eq!(fs::read(folder.path("env/bin/tool")).unwrap(), fatbin_of("sm_80 sm_90"));
    assert_eq!(size("-o env"), foretold);
    assert_eq!(size("--dry-run")["before"], foretold["after"]);
}

#[test]
fn a_package_in_a_folder_is_left_with_one_warning() {
    let (folder, code) = (environment(), fatbin_of("sm_80 sm_90"));
    let package = zip(&[("a", &code), ("b", &code)]);
    fs::write(folder.path("env/site/k.whl"), &package).unwrap();
    let run = folder.run("prune env/site --gpu a100 -o env/site");
    assert_eq!((run.status, run.stderr.lines().count()), (0, 1), "{run:?}");
    assert!(
        run.stderr.contains("k.whl: a package within") && fs::read(folder.path("env/site/k.whl")).unwrap() == package
    );
}
