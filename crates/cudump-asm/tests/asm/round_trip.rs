use cudump_asm::{Options, Source, print_functions};
use cudump_binary::Cubin;

use crate::help::*;

#[test]
fn text_gives_the_same_bytes() {
    for name in FIXTURES {
        let (cubin, text) = (fixture(name), text_of(&fixture(name)));
        let assembled = assemble(&text).unwrap();
        assert!(assembled.cubin == cubin && assembled.changed.is_empty() && assembled.warnings.is_empty(), "{name}");
        assert!(text.starts_with(".cudump 1\n") && !text.contains(".flip") && !text.contains(".pin"), "{name}");
    }
}

/// These were printed by the first release that had the format, and are never printed again.
#[test]
fn stored_texts_of_version_1_give_the_same_bytes() {
    for (name, text) in [
        ("kepler", include_str!("../fixtures/kepler.v1.sass")),
        ("ampere", include_str!("../fixtures/ampere.v1.sass")),
        ("blackwell", include_str!("../fixtures/blackwell.v1.sass")),
    ] {
        assert!(cubin_of(text) == fixture(name), "{name}");
    }
}

#[test]
fn the_way_that_a_text_was_saved_makes_no_difference() {
    let (cubin, text) = (fixture("ampere"), text_of(&fixture("ampere")));
    let saved = [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        text.replace("    ", "\t").replace("] ", "]\t"),
        format!("// größe\n/* two\nlines */\n{}", text.replace('\n', " # \"a note\n\n")),
        text.trim_end().to_owned(),
    ];
    assert!(saved.iter().all(|text| cubin_of(text) == cubin));
}

#[test]
fn hidden_operands_are_written_out() {
    assert!(text_of(&fixture("ampere")).contains("LDG.E R0, desc[UR36]["));
    assert!(text_of(&fixture("kepler")).contains("@PT CAL `($cases$_Z5twicef) ;"));
}

#[test]
fn bytes_outside_the_sections_and_unknown_words_survive() {
    let mut bytes = fixture("ampere");
    let cubin = Cubin::parse(bytes.clone()).unwrap();
    let code = cubin.sections()[cubin.section_index(b".text.prints").unwrap()].offset as usize;
    bytes[code + 16..code + 32].fill(0xff);
    bytes[12] = 7;
    bytes.extend(b"\0\0tail");
    let text = text_of(&bytes);
    assert!(text.contains(".word 0xffffffffffffffffffffffffffffffff ;") && text.contains(".stray 0xc\n"));
    assert!(cubin_of(&text) == bytes);
}

#[test]
fn some_functions_are_applied_to_their_cubin() {
    let bytes = fixture("blackwell");
    let cubin = Cubin::parse(&bytes[..]).unwrap();
    let text = print_functions(&bytes, cubin.target(), &[cubin.section_index(b".text.cases").unwrap()]).unwrap();
    let source = Source::parse(&text).unwrap();
    assert!(source.function_names().eq([b"cases"]) && !source.is_whole_cubin());
    assert!(source.origin().unwrap().matches(&bytes) && !source.origin().unwrap().matches(&fixture("ampere")));
    assert!(source.apply_to(&bytes, &Options::default()).unwrap().cubin == bytes);
    assert!(error_of(&text).contains("put it back with `cudump patch`"));
    let other = source.apply_to(&fixture("ampere"), &Options::default()).unwrap_err().to_string();
    assert!(other.starts_with("2:9: the cubin is for sm_80"), "{other}");
}

#[test]
fn no_damage_to_a_cubin_is_lost_or_makes_a_panic() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut printed = 0;
    for name in ["maxwell", "blackwell"].repeat(25) {
        let mut bytes = fixture(name);
        for _ in 0..3 {
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
        }
        if let Ok(text) = Cubin::parse(&bytes[..]).and_then(|cubin| cudump_asm::print_cubin(&bytes, cubin.target())) {
            assert!(cubin_of(&text) == bytes);
            printed += 1;
        }
    }
    assert!(printed > 30, "{printed}");
}
