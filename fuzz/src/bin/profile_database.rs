//! The databases of nvprof and Nsight Systems.
#![no_main]

use cudump_fuzz::{PROFILE_COMMANDS, run};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|input: &[u8]| -> Corpus {
    if input.starts_with(b"SQLite format 3\0") { run(PROFILE_COMMANDS, input) } else { Corpus::Reject }
});

// A byte more or less would move every page after it, so most mutations stay within a few bytes that are in use.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let start = (seed as usize / 16 % size.max(1)..size).find(|&at| data[at] != 0).unwrap_or(0);
    match (size - start).min(8) {
        length @ 1.. if !seed.is_multiple_of(16) => {
            fuzzer_mutate(&mut data[start..][..length], length, length);
            size
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});
