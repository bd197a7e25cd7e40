//! The reports of Nsight Compute, and their counts on the way to instructions.
#![no_main]

use cudump_fuzz::{PROFILE_COMMANDS, run};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if input.starts_with(b"NVR\0") { run(PROFILE_COMMANDS, input) } else { Corpus::Reject }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    cudump_fuzz::mutate_in_place(data, size, max_size, seed)
});
