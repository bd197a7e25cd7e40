//! Control flow and liveness where NVIDIA's tools give none.

use super::{KEPLER, LINKED, VIEWS, edges, nvdisasm};
use crate::build::cubin_of_class;
use crate::run::Folder;
use crate::text_cubins;

/// The marks of the general registers at the instruction that holds `text`.
fn marks<'a>(listing: &'a str, text: &str) -> &'a str {
    listing.lines().find(|line| line.contains(text)).unwrap().split('|').nth(1).unwrap().trim()
}

#[test]
fn a_jump_table_and_the_reconvergence_stack_give_edges() {
    let expected = [
        "flow>BB0",
        "flow>BB2",
        "BB0>.L_x_1",
        ".L_x_1>.L_x_1",
        ".L_x_1>BB1",
        "BB1>.L_x_0",
        ".L_x_0>.L_x_2",
        "BB2>.L_x_2",
    ];
    assert_eq!(edges(&nvdisasm("-bbcfg", KEPLER).success()), expected);
}

#[test]
fn a_plain_listing_names_no_target_that_nvidia_would_not() {
    assert!(nvdisasm("-c", KEPLER).success().contains(" NOP.S;\n"));
}

#[test]
fn registers_live_through_loops_tables_and_subroutines() {
    let listing = nvdisasm("-c -lrm narrow", KEPLER).success();
    // R0 counts, R4 and R5 point to the data, R7 is the value and R8 the target.
    assert_eq!(marks(&listing, "BRX R8"), "5 :   :: :v");
    assert_eq!(marks(&listing, "FADD R7"), "3     :: x");
    assert_eq!(marks(&listing, "FMUL R7"), "4 :   :: x");
    assert_eq!(marks(&listing, "EXIT"), "");
}

#[test]
fn either_release_draws_the_cubins_of_the_other() {
    let as_12_9 = Folder::with_input(LINKED).run_as("12.9", "nvdisasm -cfg input").success();
    assert!(edges(&as_12_9).contains(&".L_x_1>.L_x_1".to_owned()), "{as_12_9}");
    let exit = 0x000f_ea00_0380_0000_0000_0000_0000_794d_u128.to_le_bytes();
    assert!(nvdisasm("-cfg", &cubin_of_class(true, 90, &[("k", &exit)])).success().contains("EXIT"));
}

#[test]
fn every_view_reads_tesla_and_fermi() {
    let fermi =
        [0x2800_4000_8000_1de4_u64, 0x9000_0000_0000_9c05, 0x8000_0000_0000_1de7].map(u64::to_le_bytes).concat();
    let fermi = cubin_of_class(false, 20, &[("k", &fermi)]);
    for view in VIEWS {
        assert!(nvdisasm(view, text_cubins::SMALL.as_bytes()).success().contains("GST.U32"), "{view}");
        assert!(nvdisasm(view, &fermi).success().contains("ST.U8"), "{view}");
    }
    let listing = nvdisasm("-c -lrm narrow", text_cubins::SMALL.as_bytes()).success();
    assert_eq!([marks(&listing, "MOV R0"), marks(&listing, "MVI R1"), marks(&listing, "GST")], ["1 ^", "2 :^", "2 vv"]);
}
