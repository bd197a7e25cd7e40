use cudump_analysis::Catalog;
use cudump_binary::{Cubin, FunctionResources};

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
