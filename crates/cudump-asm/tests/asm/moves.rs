use std::collections::BTreeMap;

use cudump_analysis::{Catalog, JumpKind, LineTable, SourceLines};
use cudump_asm::{Source, print_functions};
use cudump_binary::{Cubin, SectionKind, SymbolKind};

use crate::help::*;

/// ptxas has compiled each fixture again with more instructions, and has reordered some of the others.
#[test]
fn the_code_of_a_second_build_brings_all_its_addresses_with_it() {
    for name in FIXTURES {
        let (first, second) = (fixture(name), fixture(&format!("{name}-extra")));
        let wanted = Cubin::parse(&second[..]).unwrap();
        let sections: Vec<_> = wanted.functions().map(|function| function.section).collect();
        let text = print_functions(&second, wanted.target(), &sections).unwrap();
        let got = Source::parse(&text).unwrap().apply_to(&first, &with_hazards()).unwrap();
        assert!(got.changed.len() >= 3, "{name}");
        let got = Cubin::parse(got.cubin).unwrap();

        let (ours, theirs) = (Catalog::new(&got).unwrap(), Catalog::new(&wanted).unwrap());
        for (index, section) in wanted.sections().iter().enumerate().filter(|(_, section)| !section.is_mercury()) {
            let own = String::from_utf8_lossy(wanted.section_name(index));
            if section.is_code() || section.kind == SectionKind::INFO || own.starts_with(".nv.constant") {
                assert!(got.section_data(index) == wanted.section_data(index), "{name}: {own}");
            }
            if section.is_code() || own == ".debug_frame" {
                let [ours, theirs] = [&ours, &theirs].map(|catalog| {
                    let mut all = catalog.sections[index].relocations.clone();
                    all.sort_by_key(|one| (one.offset, one.kind.0));
                    all
                });
                assert_eq!(ours, theirs, "{name}: {own}");
            }
        }
        let [ours, theirs] = [&ours, &theirs].map(|catalog| {
            let functions = catalog.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::FUNCTION);
            Vec::from_iter(functions.map(|symbol| (symbol.value, symbol.size)))
        });
        assert_eq!(ours, theirs, "{name}");
    }
}

/// Without optimisation ptxas reorders nothing, so inserting its extra instruction must give its second build.
#[test]
fn debug_information_follows_as_the_compiler_has_it() {
    let (first, second) = (text_of(&fixture("hopper-debug")), text_of(&fixture("hopper-debug-extra")));
    let text = format!("{}{}", &second[..second.find("\n.elf").unwrap()], &first[first.find("\n.elf").unwrap()..]);
    let (got, wanted) = (cubin_of(&text), fixture("hopper-debug-extra"));
    let (got, wanted) = (Cubin::parse(got).unwrap(), Cubin::parse(wanted).unwrap());
    for name in [".debug_frame", ".rela.debug_frame", ".rela.debug_loc", ".nv_debug_info_reg_sass"] {
        assert!(section(&got, name) == section(&wanted, name), "{name}");
        assert!(
            name.starts_with(".rela")
                || section(&got, name) != section(&Cubin::parse(fixture("hopper-debug")).unwrap(), name)
        );
    }
}

/// What each instruction is, where it leads, and its source lines, by position in the code without markers.
fn meaning(bytes: &[u8]) -> BTreeMap<(usize, usize), String> {
    let cubin = Cubin::parse(bytes).unwrap();
    let catalog = Catalog::new(&cubin).unwrap();
    let tables = [LineTable::Source, LineTable::Ptx].map(|table| SourceLines::new(&catalog, table));
    let mut all = BTreeMap::new();
    for section in cubin.functions().map(|function| function.section) {
        let code = code(&catalog, section);
        let kept: Vec<_> =
            code.decoded(0..code.slots.len()).filter(|(_, one)| !one.to_string().contains("0x5a5a5")).collect();
        let kept = &kept[..=kept.iter().rposition(|(_, one)| one.mnemonic() != "NOP").unwrap()];
        let rank = |position: usize| kept.partition_point(|one| one.0 < position);
        for (number, (position, instruction)) in kept.iter().enumerate() {
            let jump = code.jump_at(*position);
            let targets = jump.map(|jump| Vec::from_iter(jump.targets.iter().map(|&target| rank(target))));
            let reference = code.reference_at(*position).and_then(|address| code.at(address as u64)).map(rank);
            let is_loaded =
                |address: u64| kept.iter().any(|(_, one)| one.to_string().ends_with(&format!(", {address:#x} ;")));
            let returns = jump.filter(|jump| jump.kind == JumpKind::Call).map(|_| is_loaded(code.end_of(*position)));
            let lines = tables.each_ref().map(|lines| {
                let row = lines
                    .rows_of(section)
                    .iter()
                    .map(|&row| &lines.rows[row])
                    .rfind(|row| row.address <= instruction.address());
                Vec::from_iter(row.into_iter().flat_map(|row| lines.calls(row)).map(|row| (row.file, row.line)))
            });
            let returns = returns.filter(|_| instruction.size() == 16);
            all.insert(
                (section, number),
                format!("{} {targets:?} {reference:?} {returns:?} {lines:?}", instruction.mnemonic()),
            );
        }
    }
    all
}

#[test]
fn instructions_inserted_anywhere_change_no_target_and_no_source_line() {
    let mut random = fastrand::Rng::with_seed(7);
    for name in FIXTURES {
        let marker = match name {
            "kepler" => "[B------:R-:W-:-:S01] MOV32I RZ, 0x5a5a5 ;\n",
            "maxwell" => "[B------:R-:W-:Y:S01] MOV32I RZ, 0x5a5a5 ;\n",
            _ => "[B------:R-:W-:Y:S01] MOV RZ, 0x5a5a5 ;\n",
        };
        let (text, mut new) = (text_of(&fixture(name)), String::new());
        let lines: Vec<_> = text.lines().collect();
        for (line, next) in lines.iter().zip(&lines[1..]) {
            let is_between = [line, next].iter().all(|line| line.starts_with("    [")) && !line.contains("reuse");
            new.extend([*line, "\n", if is_between && random.u8(..4) == 0 { marker } else { "" }]);
        }
        let moved = Source::parse(&(new + ".end")).unwrap().assemble(&with_hazards()).unwrap().cubin;
        assert!(moved.len() > fixture(name).len() || name == "blackwell");
        assert_eq!(meaning(&moved), meaning(&fixture(name)), "{name}");

        let lines = text_of(&moved);
        let again: String = lines.split_inclusive('\n').filter(|line| !line.contains("0x5a5a5")).collect();
        let again = Source::parse(&again).unwrap().assemble(&with_hazards()).unwrap().cubin;
        for function in Cubin::parse(fixture(name)).unwrap().functions() {
            let own = format!(".text.{}", String::from_utf8_lossy(function.name));
            assert!(section(&Cubin::parse(&again[..]).unwrap(), &own) == function.code, "{name}: {own}");
        }
    }
}

#[test]
fn an_instruction_that_moves_takes_its_source_line_along() {
    let text = text_of(&fixture("ampere"));
    let mut lines: Vec<_> = text.lines().collect();
    let find = |part: &str| lines.iter().position(|line| line.contains(part)).unwrap();
    let (from, to) = (find("SHFL.BFLY"), find("SR_TID.X"));
    let line = lines.remove(from);
    lines.insert(to, line);
    let moved = Source::parse(&lines.join("\n")).unwrap().assemble(&with_hazards()).unwrap().cubin;
    let [before, after] = [&fixture("ampere"), &moved].map(|cubin| {
        let places = meaning(cubin)
            .into_values()
            .map(|line| line.split(' ').next().unwrap().to_owned() + &line[line.find(" [[").unwrap()..]);
        let mut places = Vec::from_iter(places);
        places.sort();
        places
    });
    assert_eq!(before, after);
    let text = text_of(&moved);
    assert!(text.lines().any(|line| line.contains("SHFL.BFLY") && line.contains(".coop_group 0xffffffff")));
}

#[test]
fn an_edit_leaves_no_mercury_copy() {
    let (bytes, text) = (fixture("blackwell"), text_of(&fixture("blackwell")));
    let has_mercury = |bytes: &[u8]| bytes.windows(5).any(|name| name == b"merc.");
    assert!(has_mercury(&bytes) && has_mercury(&cubin_of(&text)));
    let constants = edited(&text, ".section \".nv.constant0.cases\"", ".zero 908", ".words 1\n.zero 904");
    for text in [
        edited(&text, ".kernel prints", ":S01]", ":S02]"),
        edited(&text, ".kernel", ".registers 24", ".registers 32"),
        constants,
    ] {
        let new = cubin_of(&text);
        assert!(
            !has_mercury(&new) && Cubin::parse(new).unwrap().sections().iter().all(|section| !section.is_mercury())
        );
    }
}

#[test]
fn code_does_not_move_across_a_number_that_may_be_an_address() {
    let mut bytes = fixture("ampere");
    // The offsets of the exits become those of an attribute that no release has.
    let cubin = Cubin::parse(bytes.clone()).unwrap();
    let info = cubin.section_index(b".nv.info.prints").unwrap();
    let exits = cubin.attributes(info).map(Result::unwrap).find(|attribute| attribute.id.0 == 0x1c).unwrap();
    bytes[cubin.sections()[info].offset as usize + exits.offset + 1] = 0xf0;
    let (text, exit) = (text_of(&bytes), exits.words().next().unwrap());

    let error = error_of(&edited(&text, ".kernel prints", "    [", "NOP\n["));
    let expected =
        format!("must stay at {exit:#x}, but would be at {:#x}: the attribute 0xf0 has this number", exit + 16);
    assert!(error.contains(&expected) && error.lines().count() == 1, "{error}");
    assert!(assemble(&edited(&text, ".kernel prints", "EXIT ;", "EXIT ;\nNOP")).is_ok());
    assert!(assemble(&edited(&text, ".kernel cases", "    [", "NOP\n[")).is_ok());
}

#[test]
fn nothing_comes_between_a_lepc_and_its_label() {
    let error = error_of(&edited(&text_of(&fixture("ampere")), ".kernel prints", ".Lpc0:", ".Lpc0: NOP"));
    assert!(error.ends_with("this label is the address of a LEPC, so that must come right after it"), "{error}");
}
