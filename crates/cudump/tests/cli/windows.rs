//! What only Windows has: devices by name, drive letters, a limit on paths, locked files, and shells without wildcards.

use std::fs;

use serde_json::Value;

use crate::prune::fatbin_of;
use crate::run::{Folder, SAMPLE};

fn folder_with(names: &[&str], contents: &[u8]) -> Folder {
    let folder = Folder::with_input(contents);
    for name in names {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        fs::write(folder.path(name), contents).unwrap();
    }
    folder
}

fn set_read_only(folder: &Folder, name: &str, is_read_only: bool) {
    let mut permissions = folder.path(name).metadata().unwrap().permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(folder.path(name), permissions).unwrap();
}

#[test]
fn wildcards_are_expanded_in_inputs_alone() {
    let folder = folder_with(&[r"dist[1]\a.whl", r"dist[1]\B.WHL", r"dist[1]\c.txt", "saxophone"], SAMPLE);
    for command in ["", "info", "size"] {
        let answer: Value =
            serde_json::from_str(&folder.run(&format!(r"{command} dist[1]\*.whl inp?t --json")).success()).unwrap();
        let mut paths = Vec::from_iter(answer["inputs"].as_array().unwrap().iter().map(|input| input["path"].as_str()));
        paths.sort();
        assert_eq!(paths, [r"dist[1]\B.WHL", r"dist[1]\a.whl", "input"].map(Some), "{command}");
    }
    assert_eq!(folder.run("runs-on --gpu a100 inp*").success(), folder.run("runs-on --gpu a100 input").success());
    assert_eq!(folder.run("sass inp* -k sax*").success(), folder.run("sass input -k saxpy").success());
    folder.run("info *.none").error(&["*.none"]);
    folder.run("graph input -k saxpy --arch 80 -o sax*").error(&["cannot write sax*"]);
    assert_eq!(fs::read(folder.path("saxophone")).unwrap(), SAMPLE);
}

#[test]
fn nul_is_a_device_and_no_file() {
    let folder = Folder::with_input(SAMPLE);
    for device in ["NUL", "nul", r"\\.\NUL"] {
        folder.run(&format!("graph input -k saxpy --arch 80 -o {device}")).success();
        folder.run(&format!("prune input --gpu a100 -o {device}")).error(&["it is not a regular file"]);
    }
    assert!(folder.new_files().is_empty());
}

#[test]
fn each_spelling_of_a_path_is_the_same_file() {
    let folder = Folder::with_input(SAMPLE);
    let (full, verbatim) = (folder.path("input"), folder.path("input").canonicalize().unwrap());
    let spellings = [full.display().to_string().replace('\\', "/"), "INPUT".into(), r".\input".into()];
    for spelling in [full, verbatim].into_iter().chain(spellings.map(Into::into)) {
        let listing = folder.command("cuobjdump -sass").arg(&spelling).output().unwrap().stdout;
        assert_eq!(String::from_utf8(listing).unwrap(), folder.run("cuobjdump -sass input").success());
        let run = folder.command("graph input -k saxpy --arch 80 -o").arg(&spelling).output().unwrap();
        assert!(String::from_utf8_lossy(&run.stderr).contains("is an input"), "{spelling:?}: {run:?}");
    }
}

#[test]
fn a_path_may_have_over_260_characters() {
    let deep = vec!["d".repeat(100); 3].join(r"\");
    let folder = folder_with(&[&format!(r"{deep}\k")], SAMPLE);
    for (command, output, written) in [
        ("prune --gpu a100", "small", "small"),
        ("graph -k saxpy --arch 80", "k.svg", "k.svg"),
        ("extract", "out", r"out\k.1.sm_80.cubin"),
    ] {
        assert_eq!(folder.run(&format!(r"{command} {deep}\k -o {deep}\{output}")).status, 0, "{command}");
        assert!(folder.path(&deep).join(written).is_file(), "{command}");
    }
}

#[test]
fn a_read_only_file_stops_a_folder_before_anything_changes() {
    let code = fatbin_of("sm_80 sm_90");
    let folder = folder_with(&[r"site\a", r"site\b"], &code);
    set_read_only(&folder, r"site\b", true);
    folder.run("prune site --gpu a100 -o site").error(&["cannot write 'site': b: "]);
    assert_eq!(fs::read_dir(folder.path("site")).unwrap().count(), 2);
    assert!([r"site\a", r"site\b"].iter().all(|name| fs::read(folder.path(name)).unwrap() == code));
    // What is made from it can be made again.
    for _ in 0..2 {
        folder.run(r"prune site\b --gpu a100 -o small").success();
    }
    set_read_only(&folder, r"site\b", false);
}
