//! Words through the hazard check and the scheduler, whose choice must leave no hazard.
#![no_main]

use std::hint::black_box;

use cudump::sass::InstructionSet;
use cudump_analysis::hazard::{choose_control_codes, hazards};
use cudump_analysis::{Catalog, Code};
use cudump_binary::Cubin;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    let Ok(cubin) = Cubin::parse(input) else { return Corpus::Reject };
    let (Some(set), Ok(catalog)) = (InstructionSet::for_sm(cubin.target().number), Catalog::new(&cubin)) else {
        return Corpus::Reject;
    };
    for function in cubin.functions() {
        let code = Code::of_section(set, &catalog, function.section);
        let report = hazards(&code);
        report.hazards.iter().for_each(|hazard| _ = black_box(hazard.sentence(&code)));
        black_box(report.unknown.map(|unknown| unknown.sentence(&code)));

        let some = Vec::from_iter(code.slots.iter().map(|slot| slot.word.count_ones() % 3 == 0));
        black_box(choose_control_codes(&code, &some).is_ok());
        if let Ok(words) = choose_control_codes(&code, &vec![true; code.slots.len()]) {
            assert_eq!(hazards(&code.with_words(&words)).hazards, []);
        }
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, _max_size: usize, seed: u32| {
    cudump_fuzz::mutate_code(data, size, seed)
});
