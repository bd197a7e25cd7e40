use cudump_analysis::Catalog;
use cudump_binary::{AttributeId, Cubin, FunctionResources};

use crate::help::*;

fn resources(cubin: &[u8], name: &str) -> FunctionResources {
    let cubin = Cubin::parse(cubin).unwrap();
    let index = cubin.functions().position(|function| function.name == name.as_bytes()).unwrap();
    cubin.resources().unwrap().functions.swap_remove(index)
}

#[test]
fn registers_and_barriers_follow_the_code() {
    for (name, line, registers) in
        [("maxwell", "MOV R40, RZ", 41), ("ampere", "CS2R R40, SRZ", 44), ("blackwell", "MOV R40, RZ", 43)]
    {
        let cubin =
            cubin_of(&edited(&text_of(&fixture(name)), ".kernel cases", "    [", &format!("{line}\nBAR.SYNC 0x2\n[")));
        assert_eq!(resources(&cubin, "cases").registers, registers);
        assert!(text_of(&cubin).contains(&format!(".registers {registers}\n    .barriers 3\n")));
        assert_eq!(resources(&cubin, "prints"), resources(&fixture(name), "prints"));
    }
}

#[test]
fn a_kernel_gets_the_registers_of_what_it_calls() {
    let cubin = cubin_of(&edited(&text_of(&fixture("hopper-debug")), ".function _Z5twicef", "    [", "MOV R99, RZ\n["));
    let registers = ["cases", "pointers", "prints"].map(|name| resources(&cubin, name).registers);
    assert_eq!(registers, [102, 102, resources(&fixture("hopper-debug"), "prints").registers]);
}

#[test]
fn what_could_not_be_launched_is_refused() {
    let text = text_of(&fixture("ampere"));
    for (lines, message) in [
        (".max_threads 1024\nMOV R70, RZ", "1024 threads with 73 registers each could not be launched"),
        ("MOV R254, RZ", "a thread needs 257 registers, but it has at most 255"),
        (".shared 50000", "at most 49152 bytes of static shared memory"),
    ] {
        let error = error_of(&edited(&text, ".kernel cases", "    [", &format!("{lines}\n[")));
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn directives_change_a_kernel() {
    for (name, reserved) in [("maxwell", 0), ("ampere", 0), ("blackwell", 1024)] {
        let more = ".param extra f64\n.shared 512\n.stack 16\n.required_threads 32, 4\n    .registers";
        let cubin = cubin_of(&edited(&text_of(&fixture(name)), ".kernel cases", "    .registers", more));
        let (new, old) = (resources(&cubin, "cases"), resources(&fixture(name), "cases"));
        assert_eq!((new.shared, new.stack), (512 + reserved, Some(16)));
        let bank = |of: &FunctionResources| of.constants.iter().find(|bank| bank.number == 0).unwrap().size;
        assert_eq!(bank(&new), bank(&old) + 12);
        assert_eq!(listing(&cubin, "cases"), listing(&fixture(name), "cases"));

        let cubin = Cubin::parse(cubin).unwrap();
        let launch = &Catalog::new(&cubin).unwrap().sections[cubin.section_index(b".text.cases").unwrap()].launch;
        let places: Vec<_> = launch.parameters.iter().map(|one| (one.ordinal, one.offset, one.size)).collect();
        assert_eq!((&places[..], launch.required_threads), (&[(0, 0, 8), (1, 8, 4), (2, 16, 8)][..], Some(128)));
    }
}

#[test]
fn a_figure_cannot_be_lowered_below_what_the_code_uses() {
    let lines = "MOV R40, RZ\nBAR.SYNC 0x2\n[";
    let text = text_of(&cubin_of(&edited(&text_of(&fixture("ampere")), ".kernel cases", "    [", lines)));
    let figures = ".registers 43\n    .barriers 3\n";
    assert!(
        text_of(&cubin_of(&edited(&text, ".kernel cases", figures, ".registers 8\n.barriers 1\n"))).contains(figures)
    );

    let text = text_of(&cubin_of(&edited(
        &text_of(&fixture("hopper-debug")),
        ".function _Z5twicef",
        "    [",
        "MOV R99, RZ\n[",
    )));
    let lowered = cubin_of(&edited(&text, ".kernel cases", ".registers 102", ".registers 8"));
    assert_eq!(resources(&lowered, "cases").registers, 102);
}

#[test]
fn the_driver_is_told_what_the_code_uses() {
    for (sm, lines, id) in [
        (80, "S2R R0, SR_CTAID.Z", AttributeId::CTAIDZ_USED),
        (90, "PREEXIT", AttributeId::PREEXIT_USED),
        (90, ".registers 64\nUSETMAXREG.DEALLOC.CTAPOOL 0x18", AttributeId::REG_RECONFIG),
        (90, ".cluster 2", AttributeId::EXPLICIT_CLUSTER),
    ] {
        let has = |lines| {
            let cubin =
                Cubin::parse(cubin_of(&format!(".cudump 1\n.target sm_{sm}\n.kernel k\n{lines}\nEXIT"))).unwrap();
            let section = cubin.section_index(b".nv.info.k").unwrap();
            cubin.attributes(section).any(|attribute| attribute.unwrap().id == id)
        };
        assert!(has(lines) && !has("NOP"), "{lines}");
    }
}

#[test]
fn a_shape_that_no_gpu_has_is_refused() {
    for (line, message) in [
        (".cluster 2", "sm_90 or later"),
        (".max_threads 64, 32", "at most 1024"),
        (".required_threads 4, 0", "side of 0"),
    ] {
        assert!(error_of(&format!(".cudump 1\n.target sm_80\n.kernel k\n{line}\nEXIT")).contains(message), "{line}");
    }
}

#[test]
fn static_shared_memory_does_not_grow_into_the_dynamic() {
    let text = text_of(&cubin_of(".cudump 1\n.target sm_80\n.kernel k\n.shared 256\nSTS [0x100], RZ\nEXIT"));
    let larger = edited(&text, "", ".shared 256\n    .dynamic_shared", ".shared 512\n.dynamic_shared");
    assert!(error_of(&larger).contains("delete `.dynamic_shared`"));
    let moved = cubin_of(&larger.replace(".dynamic_shared", "").replace("[0x100]", "[0x200]"));
    assert_eq!(resources(&moved, "k").shared, 512);
}

#[test]
fn a_warp_cannot_use_registers_that_it_gave_up() {
    let kernel = |register| {
        format!(
            ".cudump 1\n.target sm_90a\n.kernel k\n.registers 64\n@P0 BRA `(keep)\nUSETMAXREG.DEALLOC.CTAPOOL 0x18\n\
         MOV {register}, RZ\nEXIT\nkeep: MOV R50, RZ\nEXIT"
        )
    };
    assert!(assemble(&kernel("R20")).is_ok());
    assert!(
        error_of(&kernel("R30")).starts_with("7:1: with this, a thread needs 33 registers, but here it has only 24")
    );
}

#[test]
fn a_misaligned_pair_is_refused_on_new_lines_alone() {
    let text = ".cudump 1\n.target sm_90\n.kernel k\nLDS.64 R3, [RZ]\nEXIT\n";
    assert!(matches!(assemble(text), Err(cudump_asm::Error::Hazards(_))));
    assert!(error_of(text).contains("4:8: R3 is the first of 2 registers"));
    let allowed = cudump_asm::Source::parse(text).unwrap().assemble(&with_hazards()).unwrap().cubin;
    assert_eq!(cubin_of(&text_of(&allowed)), allowed);
    cubin_of(&edited(&text_of(&allowed), ".kernel k", "    [", "NOP\n["));
}

#[test]
fn the_addresses_and_the_count_of_mbarriers_follow_the_code() {
    let attributes = |lines: &str, sm| {
        let cubin = cubin_of(&format!(".cudump 1\n.target sm_{sm}\n.kernel k\n{lines}\nEXIT\n"));
        let cubin = Cubin::parse(cubin).unwrap();
        let all: Vec<_> = cubin.attributes(cubin.section_index(b".nv.info.k").unwrap()).map(Result::unwrap).collect();
        let with_id = |id| all.iter().find(|attribute| attribute.id == id).unwrap();
        (
            Vec::from_iter(with_id(AttributeId::MBARRIER_INSTR_OFFSETS).words()),
            with_id(AttributeId::NUM_MBARRIERS).value.to_vec(),
        )
    };
    // The words are those that ptxas writes for these instructions.
    let hopper = "SYNCS.EXCH.64 URZ, [UR9+0x8], UR4 ; .mbarrier 0, 0, 0x100
        SYNCS.EXCH.64 URZ, [UR8], UR4 ; .mbarrier 0, 0, 0x100
        SYNCS.PHASECHK.TRANS64 P1, [R5+URZ+-0x8], R3 ; .mbarrier 0, 0, 0x105";
    let expected = [[0, 255, 8, 0x9_0100], [0x10, 255, 0, 0x8_0100], [0x20, 5, 0xffff_fff8, 0x3f_0105]];
    assert_eq!(attributes(hopper, 90), (expected.concat(), vec![2, 0]));
    let ampere = "STS.64 [R7.X8+0x18], R2 ; .mbarrier 255, 0, 0x40100";
    assert_eq!(attributes(ampere, 80), (vec![0, 7, 0x18, 0x3f_0120], vec![1, 0]));
}
