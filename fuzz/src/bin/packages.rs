//! Packages, container images, hosts and fatbins, and the databases of profiles: all that reaches C code.
//!
//! It runs under AddressSanitizer, which watches the heap but not a mapped file, so the input stays in memory.
#![no_main]

use std::hint::black_box;

use cudump_core::size::Dimension;
use cudump_core::{Binary, Error, Input, Progress, info, profile, runs_on, size};
use cudump_fuzz::choice;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| {
    let (inputs, progress) = (&[Input::in_memory("input", input)], &Progress::hidden());
    match choice(input, 4) {
        _ if input.starts_with(b"SQLite format 3\0") => _ = black_box(profile(inputs, &Default::default(), progress)),
        0 => _ = black_box(info(inputs, progress)),
        1 => {
            let mut options = runs_on::Options::default();
            options.deep = true;
            black_box(runs_on(inputs, &options, progress));
        }
        2 => {
            let mut options = size::Options::default();
            options.by = vec![Dimension::File, Dimension::Arch, Dimension::Kernel];
            black_box(size(inputs, &options, progress));
        }
        _ => {
            let binary = Binary::from_bytes(input).unwrap_or_else(Error::into_partial);
            binary.entries().iter().for_each(|entry| _ = black_box(entry.unpack()));
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    cudump_fuzz::mutate_package(data, size, max_size, seed)
});
