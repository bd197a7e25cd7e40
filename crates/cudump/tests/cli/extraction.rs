//! Extraction loses nothing, and stays in the working directory.

use std::fs;

use crate::build::{self, Entry, fatbin};
use crate::run::{Folder, SAMPLE};

/// Extracts one cubin for each identifier, and returns the files' names in the order of the entries.
fn extracted_names(identifiers: &[&str]) -> Vec<String> {
    let entry = |(index, identifier): (usize, &&str)| Entry::cubin(80, &format!("k{index}")).with_source(identifier);
    let entries: Vec<_> = identifiers.iter().enumerate().map(entry).collect();
    let folder = Folder::with_input(&fatbin(&entries));
    let report = folder.run("cuobjdump -xelf all input").success();
    let names: Vec<_> = report.lines().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect();
    let expected = names.iter().cloned().zip(entries.into_iter().map(|entry| entry.payload));
    assert_eq!((folder.new_files().len(), folder.new_files()), (identifiers.len(), expected.collect()));
    names
}

#[test]
fn listed_names_pick_what_is_extracted() {
    let folder = Folder::with_input(SAMPLE);
    let expected = "Extracting PTX file and ptxas options    1: input.1.sm_80.ptx -arch=sm_80 \n\
                    Extracting ELF file    3: input.3.sm_120.cubin\n";
    assert_eq!(folder.run("cuobjdump -sass -lelf -xelf sm_120,none -xptx input.1.sm_80.ptx input").success(), expected);
    assert_eq!(Vec::from_iter(folder.new_files().into_keys()), ["input.1.sm_80.ptx", "input.3.sm_120.cubin"]);
}

#[test]
fn bytes_after_a_cubin_are_left_out() {
    let folder = Folder::with_input(&[&build::cubin(80, "k")[..], b"\n"].concat());
    folder.run("cuobjdump -xelf all input").success();
    assert_eq!(folder.new_files()["input.sm_80.cubin"], build::cubin(80, "k"));
}

#[test]
fn entries_of_one_name_each_get_a_file() {
    let names = extracted_names(&["x/a.cu", "y/a.cu", "a.2.cu", "A.cu"]);
    assert_eq!(names, ["a.sm_80.cubin", "a.2-2.sm_80.cubin", "a.2.sm_80.cubin", "A.4.sm_80.cubin"]);
}

#[test]
fn paths_and_control_characters_stay_out_of_names() {
    let names = extracted_names(&["../../up.cu", "/rooted.cu", "..", "line\nbreak.cu"]);
    assert_eq!(names, ["up.sm_80.cubin", "rooted.sm_80.cubin", "..sm_80.cubin", "line_break.sm_80.cubin"]);
}

#[test]
fn what_windows_forbids_in_a_name_changes_there_alone() {
    let names = extracted_names(&["aux.cu", "NUL.x.cu", "a:b*.cu"]);
    let stems = if cfg!(windows) { ["_aux", "_NUL.x", "a_b_"] } else { ["aux", "NUL.x", "a:b*"] };
    assert_eq!(names, stems.map(|stem| format!("{stem}.sm_80.cubin")));
}

#[test]
fn long_names_are_shortened_and_still_differ() {
    let sources = "é.cu ".repeat(900);
    for name in extracted_names(&[&sources, &(sources.clone() + "last.cu")]) {
        assert!(
            (250..=255).contains(&name.len()) && name.starts_with("é-é-") && name.ends_with(".sm_80.cubin"),
            "{name}"
        );
    }
}

#[test]
fn the_input_is_not_overwritten() {
    let file = fatbin(&[Entry::cubin(80, "k").with_source("a.cu")]);
    let folder = Folder::with_input(b"");
    fs::write(folder.path("a.sm_80.cubin"), &file).unwrap();
    folder.run("cuobjdump -xelf all a.sm_80.cubin").success();
    assert_eq!(
        folder.new_files(),
        [("a.1.sm_80.cubin".into(), build::cubin(80, "k")), ("a.sm_80.cubin".into(), file)].into()
    );
}

#[cfg(unix)]
#[test]
fn a_link_is_replaced_and_not_followed() {
    let (folder, elsewhere) = (Folder::with_input(&build::cubin(80, "k")), Folder::with_input(b"precious"));
    std::os::unix::fs::symlink(elsewhere.path("input"), folder.path("input.sm_80.cubin")).unwrap();
    folder.run("cuobjdump -xelf all input").success();
    assert_eq!(fs::read(elsewhere.path("input")).unwrap(), b"precious");
    assert_eq!(folder.new_files()["input.sm_80.cubin"], build::cubin(80, "k"));
}

#[test]
fn a_file_that_cannot_be_written_is_named() {
    let folder = Folder::with_input(&build::cubin(80, "k"));
    fs::create_dir(folder.path("input.sm_80.cubin")).unwrap();
    assert_eq!(folder.run("cuobjdump -xelf all input").failure(&["cannot write 'input.sm_80.cubin'"]), "");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_damaged_cubin_is_saved_and_reported() {
    let folder = Folder::with_input(&fatbin(&[Entry { payload: b"not elf!".into(), ..Entry::cubin(80, "") }]));
    folder.run("cuobjdump -xelf all input").failure(&["entry 1 (sm_80): this is not a cubin"]);
    assert_eq!(folder.new_files()["input.1.sm_80.cubin"], b"not elf!");
}
