//! Long names in tables and messages, and the IDs that stand for them.

use super::{EXIT, SPILL, cudump, json};
use crate::build::cubin_of_class;
use crate::run::Folder;

/// `cutlass::device_kernel<Gemm<Aaa…, Tile<TILE>, Zzz…>>`.
fn library() -> Vec<u8> {
    let (first, last) = ("A".repeat(300), "Z".repeat(300));
    let names =
        [64, 128, 256].map(|tile| format!("_ZN7cutlass13device_kernelI4GemmI300{first}4TileILi{tile}EE300{last}EEEvv"));
    cubin_of_class(true, 80, &names.each_ref().map(|name| (name.as_str(), &EXIT[..])))
}

#[test]
fn a_table_shows_where_kernels_differ_and_an_id_that_picks_one() {
    let table = Folder::with_input(&library()).run_narrow("kernels input").success();
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
    let row = table.lines().find(|row| row.starts_with("Gemm[Tile<256>]")).unwrap_or_else(|| panic!("{table}"));
    let id = row.split_whitespace().find(|word| word.len() == 7).unwrap();
    let picked = json(&cudump(&format!("kernels --json -k {id}"), &library()))["kernels"].take();
    assert!(picked.as_array().unwrap().len() == 1 && picked[0]["id"] == id);
    assert!(picked[0]["name"].as_str().unwrap().contains("Tile<256>"));
}

#[test]
fn no_message_or_heading_has_a_whole_long_name() {
    let error = cudump("graph -o -", &library()).stderr;
    assert!(error.len() < 200 && error.contains(" for Gemm[Tile<64>]"), "{error}");
    for command in ["kernels", "sass", "kernels --require tensor-cores", "size --by kernel"] {
        assert!(cudump(command, &library()).stdout.lines().all(|line| line.len() < 300), "{command}");
    }
}

#[test]
fn every_heading_sorts() {
    let table = cudump("kernels", SPILL).success();
    let headings = table.lines().next().unwrap().split("  ").map(str::trim).filter(|heading| !heading.is_empty());
    let folder = Folder::with_input(SPILL);
    let first = |heading: &str| {
        let output = folder.command("kernels input --sort").arg(heading).output().unwrap();
        assert!(output.status.success(), "{heading}");
        String::from_utf8(output.stdout).unwrap().lines().nth(1).unwrap().split(' ').next().unwrap().to_owned()
    };
    let with_filter_first: Vec<_> = headings.filter(|heading| first(heading) == "filter").collect();
    assert_eq!(with_filter_first, ["regs", "stack", "spill st/ld", "code", "block"]);
}
