//! Cubins and their text. A cubin that prints must come back whole, and a text that assembles must make such a cubin.
#![no_main]

use cudump::assemble::{Error, Options, decoded};
use cudump::{Input, Progress, assemble, editable};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if cudump_binary::Cubin::parse(input).is_ok() {
        round_trip(input);
        return Corpus::Keep;
    }
    let text = decoded(input);
    if !text.contains(".cudump") {
        return Corpus::Reject;
    }
    let mut options = Options::default();
    options.allow_hazards = true;
    let diagnostics = match assemble(input, &options) {
        Ok(assembled) => {
            round_trip(&assembled.cubin);
            assembled.warnings
        }
        Err(Error::Source(error) | Error::Hazards(error)) => error.diagnostics,
        Err(_) => Vec::new(),
    };
    assert!(diagnostics.iter().all(|diagnostic| text.get(diagnostic.span.clone()).is_some()));
    Corpus::Keep
});

fn round_trip(cubin: &[u8]) {
    if let Ok(text) = editable(&[Input::in_memory("cubin", cubin)], &Default::default(), &Progress::hidden()) {
        let again = assemble(text, &Options::default()).unwrap_or_else(|error| panic!("{error}"));
        assert!(again.cubin == cubin);
    }
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match data.starts_with(b"\x7fELF") {
        true => cudump_fuzz::mutate_section(data, size, seed, |_| true),
        false => cudump_fuzz::mutate_line(data, size, max_size, seed),
    }
});
