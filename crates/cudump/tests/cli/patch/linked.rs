//! Libraries and programs whose fatbins outgrow their sections. They are run, and print what their wrappers lead to.

use std::fs;

use super::{cubin, edit, entry, run_in};
use crate::build::{self, NOP, STORE, fatbin};
use crate::host::{Host, LIBRARY, other_layouts};
use crate::prune::safety::survives_damage;

/// More than the largest page.
const LARGE: usize = 150_000;
const TOOLS: [&str; 5] =
    ["strip", "eu-strip", "llvm-strip", "patchelf --add-needed libm.so.6", "patchelf --set-rpath $ORIGIN/../some.libs"];

fn source(code: &[u8], ballast: usize) -> Vec<u8> {
    build::patched(cubin(80, "source", code, ballast), 16, &[1])
}

/// The cubin of `k` is in the middle of its section.
fn fatbins(source: &[u8], k: &[u8], ballast: usize) -> [Vec<u8>; 4] {
    let other = |sm, name| entry(sm, &cubin(sm, name, &NOP, ballast));
    [vec![entry(80, source)], vec![other(80, "linked")], vec![entry(80, k)], vec![other(80, "last"), other(90, "last")]]
        .map(|entries| fatbin(&entries))
}

fn link(options: &str, ballast: usize) -> Option<Host> {
    Host::link(options, &fatbins(&source(&NOP, ballast), &cubin(80, "k", &NOP, ballast), ballast))
}

impl Host {
    #[track_caller]
    fn patch(&self, edit: &[u8]) {
        fs::write(self.folder.path("edit"), edit).unwrap();
        self.change("patch input edit");
    }

    /// In memory and in the file, where the old code must be gone.
    #[track_caller]
    fn holds(&self, fatbins: &[Vec<u8>; 4], context: &str) {
        assert!(self.loaded().expect(context) == fatbins.concat(), "{context}");
        let file = self.bytes();
        let magic = &fatbins[0][..8];
        assert_eq!(file.windows(8).filter(|window| window == &magic).count(), 4, "{context}");
        assert!(super::cubins(&file).iter().any(|cubin| fatbins[2].ends_with(cubin)), "{context}");
    }

    /// Whether it works after the tool. The file is put back afterwards.
    fn survives(&self, tool: &str) -> bool {
        // A program that this process had open for writing may still be so in another test's child, and would not start.
        let before = self.loaded().unwrap();
        assert!(self.tool("cp input saved"));
        let survives = self.tool(&format!("{tool} input")) && self.loaded() == Ok(before);
        fs::rename(self.folder.path("saved"), self.folder.path("input")).unwrap();
        survives
    }
}

/// With little `ballast`, a section is too small to be cut from the file.
fn check(options: &str, ballast: usize) -> Option<()> {
    let (host, context) = (link(options, ballast)?, format!("{options} with {ballast}"));
    let tools: Vec<_> = TOOLS.into_iter().filter(|tool| host.survives(tool)).collect();
    let (size, mut source) = (host.size(), source(&NOP, ballast));
    for growth in [LARGE, 2 * LARGE, 3 * LARGE, 0] {
        let edit = edit(80, ballast + growth);
        host.patch(&edit);
        host.holds(&fatbins(&source, &edit, ballast), &context);
        if growth == 2 * LARGE {
            source = self::source(&STORE, ballast + 1000);
            host.patch(&source);
            host.holds(&fatbins(&source, &edit, ballast), &context);
        }
        tools.iter().for_each(|tool| assert!(host.survives(tool), "{context}: {tool} after {growth}"));
    }
    // The old sections have left the file, but for some pages.
    assert!(
        options.contains("-static") || host.size() < size + 3 * LARGE + (5 << 16),
        "{context}: {size} to {}",
        host.size()
    );

    host.change("prune input --drop sm_90");
    let mut pruned = fatbins(&source, &edit(80, ballast), ballast);
    pruned[3] = fatbin(&[entry(80, &cubin(80, "last", &NOP, ballast))]);
    host.holds(&pruned, &context);
    Some(())
}

#[test]
fn libraries_and_programs_grow_again_and_again() {
    for options in [LIBRARY, "-fPIE -pie", "-fno-PIE -no-pie"] {
        [8, LARGE].into_iter().for_each(|ballast| check(options, ballast).unwrap());
    }
}

#[test]
fn so_do_those_of_other_layouts_and_linkers() {
    assert!(other_layouts().filter_map(|options| check(&options, LARGE).and(check(&options, 8))).count() >= 3);
}

#[test]
fn so_does_one_that_was_stripped_pruned_or_given_to_patchelf() {
    let steps = TOOLS.into_iter().chain(["prune"]);
    for (step, options) in steps.flat_map(|step| [LIBRARY, "-fPIE -pie"].map(|options| (step, options))) {
        let host = link(options, LARGE).unwrap();
        let mut expected = fatbins(&source(&NOP, LARGE), &edit(80, 3 * LARGE), LARGE);
        if step == "prune" {
            host.change("prune input --drop sm_90");
            expected[3] = fatbin(&[entry(80, &cubin(80, "last", &NOP, LARGE))]);
        } else if !host.tool(&format!("{step} input")) {
            continue;
        }
        let tools: Vec<_> = TOOLS.into_iter().filter(|tool| host.survives(tool)).collect();
        host.patch(&edit(80, 3 * LARGE));
        host.holds(&expected, step);
        tools.iter().for_each(|tool| assert!(host.survives(tool), "{options}: {step}, and then {tool}"));
    }
}

#[test]
fn so_does_a_static_program() {
    let Some(host) = link("-static", LARGE) else { return };
    host.patch(&edit(80, 2 * LARGE));
    host.holds(&fatbins(&source(&NOP, LARGE), &edit(80, 2 * LARGE), LARGE), "static");
    assert!(host.survives("strip"));
}

#[test]
fn a_fatbin_that_only_code_reaches_keeps_its_address() {
    let host = link(&format!("{LIBRARY} -DUNWRAPPED"), 1000).unwrap();
    run_in(&host.folder, &edit(80, 2000), "-o output").error(&["with the edit it needs", "no wrapper points to"]);
    host.patch(&edit(80, 500));
    host.holds(&fatbins(&source(&NOP, 1000), &edit(80, 500), 1000), "unwrapped");
}

#[test]
fn appended_data_is_refused_even_where_the_edit_fits() {
    let library = link(LIBRARY, 1000).unwrap().bytes();
    super::refused(&[&library[..], b"a signature"].concat(), &edit(80, 500), &["appended"]);
}

#[test]
fn damage_to_the_tables_is_patched_or_refused() {
    let input = link(LIBRARY, 8000).unwrap().bytes();
    for range in [4..0x600, input.len() - 0xa00..input.len()] {
        survives_damage(|folder| run_in(folder, &edit(80, 20_000), "-o output"), &input, range, 100);
    }
}
