use cudump_binary::Cubin;
use cudump_sass::InstructionSet;

use crate::help::*;

/// As nvcc wrote them, with tabs, blanks at the ends of lines, and no prefix on 0.
fn text_cubin(sm: u32, source: &str) -> Vec<u8> {
    let code = InstructionSet::for_sm(sm).unwrap().assemble(source).unwrap().code;
    let words: String = cudump_binary::words(&code).map(|word| format!("{word:#010x} ")).collect();
    let constants = "const  {\n\t\tsegnum = 1\n\t\tbytes = 4\n\t\tmem  {\n\t\t\t0000000000 \n\t\t}\n\t}";
    format!("architecture {{sm_{sm}}}\ncode  {{\n\tname = k\n\tsmem = 24\n\treg = 2\n\tbincode  {{\n\t\t{words}\n\t}}\n\t{constants}\n}}\n").into()
}

#[test]
fn code_moves_on_tesla() {
    let cubin = text_cubin(
        13,
        "SSY `(join)\nBRA C0.NE, `(join)\nCAL.NOINC `(add)\njoin: NOP.S\nRET\nadd: IADD32 R0, R0, R1\nIADD32 R1, R0, R1\nRET",
    );
    let text = text_of(&cubin);
    assert!(cubin_of(&text) == cubin);

    let moved = cubin_of(&edited(&text, ".kernel", "CAL", "MOV32 R5, R1\nMOV32 R0, R5\nMVI R1, 0x3\nCAL"));
    let expected = ["SSY 0x28", "BRA C0.NE, 0x28", "MOV32 R5, R1", "MOV32 R0, R5", "MVI R1, 0x3", "CAL.NOINC 0x38"];
    assert_eq!(listing(&moved, "k")[..6], expected);
    let moved = Cubin::parse(moved).unwrap();
    let resources = &moved.resources().unwrap().functions[0];
    assert!(moved.is_text() && (resources.registers, resources.shared, resources.constants[0].size) == (6, 24, 4));

    let error = error_of(&edited(&text, ".kernel", "CAL", "MOV32 R5, R1\nCAL"));
    assert!(error.ends_with("instructions of 4 bytes come in pairs; expected a second one before this"), "{error}");
}

#[test]
fn the_flag_that_ends_a_thread_on_tesla_is_written_out() {
    let text =
        edited(&text_of(&text_cubin(13, "MOV R0, R1\nRET")), ".kernel", "MOV R0, R1 ;", "MOV R0, R1 ; .then_exit");
    let again = text_of(&cubin_of(&text));
    assert!(again.contains("MOV R0, R1 ; .then_exit\n") && !again.contains(".flip"), "{again}");
}

#[test]
fn code_moves_on_fermi() {
    let cubin =
        text_cubin(20, "again: SSY `(join)\n@P0 BRA `(again)\nCAL `(add)\njoin: EXIT\nadd: IADD R0, R0, R1\nRET");
    let text = text_of(&cubin);
    assert!(cubin_of(&text) == cubin);
    let moved = cubin_of(&edited(&edited(&text, ".kernel", "CAL", "MOV R1, R0\nCAL"), ".kernel", ".L0:", "NOP\n.L0:"));
    assert_eq!(listing(&moved, "k")[..5], ["NOP", "SSY 0x28", "@P0 BRA 0x8", "MOV R1, R0", "CAL 0x30"]);
}

#[test]
fn nothing_moves_where_a_branch_may_lead_anywhere() {
    let text = text_of(&text_cubin(20, "BRX R0 -0x8\nMOV R1, R0\nEXIT"));
    let error = error_of(&edited(&text, ".kernel", "EXIT", "NOP\nEXIT"));
    assert!(
        error.contains("this instruction has moved")
            && error.ends_with("it is not known where the branch at 0x0 leads"),
        "{error}"
    );
    assert_eq!(listing(&cubin_of(&edited(&text, ".kernel", "MOV R1, R0", "MOV R0, R1")), "k")[1], "MOV R0, R1");
}
