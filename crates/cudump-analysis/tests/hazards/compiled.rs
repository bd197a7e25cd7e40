//! The project's own cubins, as they are and with seeded changes.

use std::fs;
use std::path::Path;

use cudump_analysis::hazard::{choose_control_codes, hazards};
use cudump_analysis::{Catalog, Code};
use cudump_binary::Cubin;
use cudump_sass::{InstructionSet, Schedule};

const CUBINS: [&str; 9] = [
    "nvdisasm/maxwell",
    "nvdisasm/pascal",
    "nvdisasm/relocatable",
    "nvdisasm/linked",
    "tuning/calls",
    "tuning/memory-debug",
    "tuning/memory-unlinked",
    "tuning/registers",
    "tuning/shapes",
];

fn each_function(mut visit: impl FnMut(&str, &Code<'_>)) {
    for name in CUBINS {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../cudump/tests/cli/{name}.cubin"));
        let cubin = Cubin::parse(fs::read(path).unwrap()).unwrap();
        let (set, catalog) = (InstructionSet::for_sm(cubin.target().number).unwrap(), Catalog::new(&cubin).unwrap());
        cubin.functions().for_each(|function| visit(name, &Code::of_section(set, &catalog, function.section)));
    }
}

fn rescheduled<'a>(code: &Code<'a>, mut change: impl FnMut(usize, &mut Schedule)) -> Code<'a> {
    let words = code.decoded(0..code.slots.len()).map(|(position, instruction)| {
        let mut schedule = instruction.schedule();
        change(position, &mut schedule);
        instruction.with_schedule(schedule).word()
    });
    code.with_words(&words.collect::<Vec<_>>())
}

#[test]
fn are_clean() {
    each_function(|name, code| {
        let report = hazards(code);
        assert_eq!((report.hazards, report.unknown), (Vec::new(), None), "{name}");
    });
}

#[test]
fn the_fixes_of_seeded_faults_make_them_clean_again() {
    let (mut random, mut faults) = (fastrand::Rng::with_seed(1), 0);
    each_function(|name, code| {
        for _ in 0..50 {
            let (victim, drops_wait) = (random.usize(..code.slots.len()), random.bool());
            let mut broken = rescheduled(code, |position, schedule| match (position == victim, drops_wait) {
                (true, true) => schedule.wait_mask = 0,
                (true, false) => (schedule.stall, schedule.yields) = (1, true),
                (false, _) => {}
            });
            for round in 0.. {
                let Some(hazard) = hazards(&broken).hazards.into_iter().next() else { break };
                assert!(round < 100 && !hazard.fixes.is_empty(), "{name}: {}", hazard.sentence(&broken));
                faults += usize::from(round == 0);
                broken = rescheduled(&broken, |position, schedule| {
                    hazard.fixes.iter().filter(|fix| fix.position == position).for_each(|fix| *schedule = fix.schedule);
                });
            }
        }
    });
    assert!(faults > 100, "only {faults} changes were found");
}

#[test]
fn any_share_of_their_control_codes_can_be_left_out() {
    let mut random = fastrand::Rng::with_seed(2);
    each_function(|name, code| {
        for percent in [2, 30, 100] {
            let open = Vec::from_iter(code.slots.iter().map(|_| random.u8(..100) < percent));
            let stripped = rescheduled(code, |position, schedule| {
                if open[position] {
                    (schedule.stall, schedule.wait_mask) = (1, 0);
                    (schedule.read_barrier, schedule.write_barrier) = (None, None);
                }
            });
            let words = choose_control_codes(&stripped, &open).unwrap();
            assert_eq!(choose_control_codes(code, &open).as_ref(), Ok(&words), "{name}: the old codes matter");
            let report = hazards(&code.with_words(&words));
            assert_eq!((report.hazards, report.unknown), (Vec::new(), None), "{name}");
        }
    });
}
