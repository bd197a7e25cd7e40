use cudump_asm::{Error, Source};

use crate::help::*;

#[test]
fn all_mistakes_are_told_in_one_run() {
    let text = ".cudump 1\n.target sm_90\n.kernel k\n.param x pointer\n.reg R3\n.registers 300\nFMLU R0, R1, R2\nBRA `(away)\n\
        here: here: NOP ; .spil\n--:-:-:-:1 MOV R0, R1;\n.reg sum\nFADD sum, sum, sun\n.text\nEXIT";
    let expected = [
        "4:10: expected a type, such as u32, f32, ptr or b8[40]",
        "5:6: `R3` cannot be a name",
        "6:12: expected a number of registers, up to 255",
        "7:1: `FMLU` is no instruction; did you mean FMUL?",
        "8:7: there is no label `away`",
        "9:7: the label `here` is defined twice",
        "9:19: `.spil` is no note on an instruction",
        "10:1: this control code is in the style of maxas",
        "12:16: ",
        "13:1: `.text` is no directive of a function",
    ];
    let error = error_of(text);
    assert!(
        error.lines().count() == expected.len()
            && error.lines().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{error}"
    );
}

#[test]
fn the_head_of_the_text_is_checked() {
    for (text, message) in [
        ("", "1:1: expected `.cudump 1`"),
        ("NOP", "for instructions alone, use --raw"),
        (".cudump 2\n.target sm_90", "1:9: this cudump reads version 1 of the format; a later one may read version 2"),
        (".cudump 1\n.target sm_999", "cannot assemble code for sm_999"),
        (".cudump 1\n.target sm_90", "expected a `.kernel` after this"),
        (".cudump 1\n.target sm_90\nEXIT", "3:1: expected `.kernel NAME` or `.function NAME` before this"),
        (".cudump 1\n.target sm_20\n.kernel k\nEXIT", "from scratch from sm_30 on"),
        (".cudump 1\n.target sm_90\n.kernel k\n@P0 EXIT", "4:1: the code would run on past this"),
        (".cudump 1\n.target sm_90\n.kernel k\nEXIT\n.kernel k\nEXIT", "5:9: this function is defined twice"),
    ] {
        assert!(error_of(text).contains(message), "{}", error_of(text));
    }
}

#[test]
fn only_code_that_can_be_reached_needs_an_end() {
    let kernel = |code| format!(".cudump 1\n.target sm_90\n.kernel k\n{code}");
    assert!(assemble(&kernel("EXIT\nNOP")).is_ok());
    for code in ["@P0 BRA `(end)\nEXIT\nend: NOP", "BRA P0, `(.start)"] {
        assert!(error_of(&kernel(code)).contains("would run on"), "{code}");
    }
}

#[test]
fn a_text_that_has_lost_a_part_is_refused() {
    let text = text_of(&fixture("maxwell"));
    let lines: Vec<_> = text.lines().collect();
    for length in (0..lines.len()).step_by(7) {
        assert!(assemble(&lines[..length].join("\n")).is_err(), "{length}");
    }
    let [start, end] = [".kernel prints", "\n// The rest"].map(|part| text.find(part).unwrap());
    let end = text[start + 1..].find(".kernel").map_or(end, |next| start + 1 + next);
    assert!(error_of(&format!("{}{}", &text[..start], &text[end..])).contains("the text lacks the code of \"prints\""));
    assert!(error_of(&edited(&text, ".section \".symtab\"", "    .base64", "//")).contains("bytes, but its size is"));
}

#[test]
fn sizes_have_limits() {
    let text = text_of(&fixture("maxwell"));
    assert!(
        error_of(&edited(&text, ".elf", ".zero 3", ".zero 9999999993"))
            .contains("expected a number of bytes, up to 1073741824")
    );
    assert!(error_of(&edited(&text, ".elf", " size=0x", " size=0xfffff")).contains("up to 1073741824"));
}

#[test]
fn no_damage_to_a_text_makes_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let texts = ["maxwell", "ampere"].map(|name| text_of(&fixture(name)));
    let pieces = ["0", "ffffffffffffffff", "-", "`(", ")", ";", ".", "\"", "é", "\n", " ", ":", "32@lo(", "[", "/*"];
    for round in 0..120 {
        let mut text = texts[round % 2].clone();
        let at = random.usize(..text.len() - 4);
        text.replace_range(at..at + random.usize(..4), pieces[random.usize(..pieces.len())]);
        let diagnostics =
            match Source::parse(&text).map_err(Error::from).and_then(|source| source.assemble(&with_hazards())) {
                Ok(assembled) => assembled.warnings,
                Err(Error::Source(error)) => error.diagnostics,
                Err(other) => panic!("{other}"),
            };
        assert!(diagnostics.iter().all(|diagnostic| text.get(diagnostic.span.clone()).is_some()));
    }
}
