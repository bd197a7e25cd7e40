//! PyTorch's traces, and all that is worked out from a timeline.
#![no_main]

use cudump_fuzz::{PROFILE_COMMANDS, run};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if matches!(input, [b'{' | b'[', ..]) { run(PROFILE_COMMANDS, input) } else { Corpus::Reject }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    cudump_fuzz::mutate_line(data, size, max_size, seed)
});
