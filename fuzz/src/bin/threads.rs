//! Kernels through the walk of their threads and its rules, and through `advise` and `check`.
#![no_main]

use std::hint::black_box;

use cudump::sass::InstructionSet;
use cudump_analysis::{Banks, Catalog};
use cudump_binary::Cubin;
use cudump_fuzz::{THREAD_COMMANDS, choice, run};
use cudump_threads::{Dimensions, Kernel, Launch, LaunchSource, Rule, Settings};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

/// Small, so that running out of it is tried too.
const BUDGET: u64 = 60_000;

fuzz_target!(|input: &[u8]| -> Corpus {
    let Ok(cubin) = Cubin::parse(input) else { return Corpus::Reject };
    let (Some(set), Ok(catalog)) = (InstructionSet::for_sm(cubin.target().number), Catalog::new(&cubin)) else {
        return Corpus::Reject;
    };
    if choice(input, 3) == 0 {
        return run(THREAD_COMMANDS, input);
    }
    let banks = Banks::new(&catalog);
    for kernel in cubin.functions().filter_map(|function| Kernel::new(set, &catalog, &banks, function.section).ok()) {
        let mut launch = Launch::new(Dimensions([24, 3, 1]), LaunchSource::Assumed);
        launch.buffers.insert(0.into(), 256);
        black_box(kernel.check(&launch, &Rule::ALL, BUDGET));

        let mut settings = Settings::default();
        (settings.budget, settings.keeps_values) = (BUDGET, true);
        let trace = kernel.follow(&launch, &settings);
        trace.accesses().take(100).for_each(|access| _ = black_box(trace.describe(access.address)));
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, _max_size: usize, seed: u32| {
    cudump_fuzz::mutate_code(data, size, seed)
});
