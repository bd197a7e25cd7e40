//! Libraries and programs that the C compiler links. They are pruned and run, and print what their wrappers lead to.

use std::fs;

use super::safety::PRUNE;
use super::{entry, noise};
use crate::build::{Entry, fatbin};
use crate::host::{Host, LIBRARY, other_layouts};
use crate::run::Folder;

const INPUT: [&str; 4] = ["sm_75 sm_80 compute_80", "sm_75 sm_80", "sm_75", "sm_80 sm_86 sm_90a"];
const FOR_A100: [&str; 4] = ["", "sm_80", "", "sm_80"];
/// More than the largest page.
const ENTRY_SIZE: usize = 150_000;

fn fatbins(names: [&str; 4]) -> [Vec<u8>; 4] {
    let large = |name| {
        let entry = entry(name);
        Entry { payload: [entry.payload.clone(), noise(ENTRY_SIZE, entry.sm.into())].concat(), ..entry }
    };
    names.map(|names| fatbin(&names.split_whitespace().map(large).collect::<Vec<_>>()))
}

fn link(options: &str) -> Option<Host> {
    Host::link(options, &fatbins(INPUT))
}

impl Host {
    /// Returns the warnings.
    #[track_caller]
    fn prune(&self, options: &str) -> String {
        self.change(&format!("prune input {options}"))
    }

    #[track_caller]
    fn expect(&self, names: [&str; 4], context: &str) {
        let loaded = self.loaded().expect(context);
        assert!(loaded == fatbins(names).concat(), "{context}: {}", super::names(&loaded));
    }
}

/// Prunes twice, so that the second time meets a file with split segments and moved sections.
fn check(options: &str) -> Option<()> {
    let host = link(options)?;
    host.expect(INPUT, options);
    let size = host.size();
    host.prune("--drop sm_75");
    host.expect(["sm_80 compute_80", "sm_80", "", "sm_80 sm_86 sm_90a"], options);
    host.prune("--gpu a100");
    host.expect(FOR_A100, options);
    assert!(host.size() < size - 6 * ENTRY_SIZE, "{options}: {size} to {}", host.size());
    assert!(host.tool("strip input"), "{options}");
    host.expect(FOR_A100, options);
    Some(())
}

#[test]
fn libraries_and_programs_shrink_and_still_run() {
    for options in [LIBRARY, "-fPIE -pie", "-fno-PIE -no-pie"] {
        check(options).unwrap();
    }
}

#[test]
fn so_do_those_of_other_layouts_and_linkers() {
    let checked = other_layouts().filter_map(|options| check(&options));
    assert!(checked.count() >= 3);
}

/// Code refers to what follows its table of segments, so there may be room for one more segment only.
#[test]
fn a_static_program_loses_its_largest_hole() {
    let Some(host) = link("-static") else { return };
    let size = host.size();
    host.prune("--gpu a100");
    host.expect(FOR_A100, "static");
    assert!(host.size() < size - 3 * ENTRY_SIZE);
    assert!(host.tool("strip input") && host.build_id().unwrap() < 4096);
    host.expect(FOR_A100, "static and stripped");
}

#[test]
fn relocatable_code_stays_where_the_driver_would_link_it() {
    let host = link(LIBRARY).unwrap();
    assert_eq!(host.prune("--gpu h100"), "");
    host.expect(["compute_80", "", "", "sm_90a"], "h100");
}

#[test]
fn a_fatbin_that_only_code_reaches_keeps_its_address() {
    let host = link(&format!("{LIBRARY} -DUNWRAPPED")).unwrap();
    assert!(host.prune("--gpu a100").contains("freed bytes stay as zeros"));
    host.expect(FOR_A100, "unwrapped");
}

#[test]
fn a_pointer_into_a_fatbin_is_refused() {
    for options in [LIBRARY, "-fno-PIE -no-pie"] {
        let host = link(&format!("{options} -DOFFSET=16")).unwrap();
        host.folder.run("prune input --gpu a100 -o output").error(&["a pointer leads into the middle of a fatbin"]);
    }
}

#[test]
fn appended_data_is_refused_but_padding_is_not() {
    let host = link(LIBRARY).unwrap();
    let library = fs::read(host.folder.path("input")).unwrap();
    let with_zip = [library.clone(), super::wheels::zip(&[("data", b"text")])].concat();
    Folder::with_input(&with_zip).run("prune input --gpu a100 -o output").error(&["appended"]);
    fs::write(host.folder.path("input"), [library, vec![0; 100]].concat()).unwrap();
    host.prune("--gpu a100");
    host.expect(FOR_A100, "padded");
}

#[test]
fn damage_to_the_tables_is_pruned_or_refused() {
    let input = fs::read(link(LIBRARY).unwrap().folder.path("input")).unwrap();
    super::safety::survives_damage(PRUNE, &input, 4..0x600, 60);
    super::safety::survives_damage(PRUNE, &input, input.len() - 0xa00..input.len(), 60);
}
