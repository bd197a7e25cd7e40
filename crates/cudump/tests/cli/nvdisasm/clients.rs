//! What the programs that run nvdisasm rely on, each read in the way that the program reads it.

use serde_json::Value;

use super::{LINKED, edges, nvdisasm};
use crate::build::NOP;
use crate::run::{Folder, cuobjdump};

fn source_lines(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("\t//## File ")).collect()
}

#[test]
fn tritonparse_reads_the_lines_of_source_and_ptx_together() {
    let text = nvdisasm("-c -gp -g -gi", LINKED).success();
    let lines = source_lines(&text);
    assert!(lines.contains(&"\"flow.cu\", line 6 inlined at \"flow.cu\", line 12"), "{lines:?}");
    assert!(lines.iter().any(|line| line.starts_with("\".nv_debug_ptx_txt\", line ")), "{lines:?}");
}

#[test]
fn compiler_explorer_puts_options_after_the_file() {
    let text = Folder::with_input(LINKED).run("nvdisasm input -c -g -hex").success();
    assert_eq!(source_lines(&text)[0], "\"flow.cu\", line 10");
    assert_eq!(text, nvdisasm("-c -g -hex", LINKED).success());
}

#[test]
fn cuda_jl_strips_the_indentation_before_each_address() {
    let text = nvdisasm("--print-code --print-line-info", LINKED).success();
    let instructions: Vec<_> = text.lines().filter(|line| line.ends_with(';')).collect();
    assert_eq!(instructions.len(), 40);
    assert!(instructions.iter().all(|line| line.starts_with("        /*0") && line[16..].starts_with(&" ".repeat(14))));
}

#[test]
fn jax_appends_a_newline_to_the_cubin() {
    for options in ["-ndf -c", "-ndf -c -hex"] {
        assert_eq!(nvdisasm(options, &[LINKED, b"\n"].concat()).success(), nvdisasm(options, LINKED).success());
    }
}

#[test]
fn hpctoolkit_runs_it_bare_and_ends_its_list_with_a_comma() {
    assert!(Folder::with_input(b"").run("nvdisasm").success().starts_with("Usage"));
    let dot = nvdisasm("-cfg -poff -fun 15,8,", LINKED).success();
    assert!(edges(&dot).contains(&".L_x_1>.L_x_1".to_owned()) && dot.contains("\\l00c0:\\ \\ \\ IADD3"), "{dot}");
}

#[test]
fn mesa_checks_the_version_and_reads_raw_lines() {
    for (release, build) in [("", "cuda_13"), ("12.9", "cuda_12")] {
        assert!(Folder::with_input(b"").run_as(release, "nvdisasm --version").success().contains(build));
    }
    assert_eq!(nvdisasm("-b SM86 --print-raw", &NOP).success().trim(), "/*0000*/                   NOP;");
}

#[test]
fn tinygrad_and_nvbit_need_only_success() {
    assert!(nvdisasm("", LINKED).success().contains("FADD R5, R5, R5 ;"));
    assert!(nvdisasm("-b SM90", &NOP).success().contains("NOP"));
}

#[test]
fn cuassembler_finds_every_directive_that_rebuilds_a_cubin() {
    let text = nvdisasm("", LINKED).success();
    for directive in
        ["elftype", "section", "sectionflags", "align", "global", "type", "size", "other", "byte", "word", "zero"]
    {
        let first_words = text.lines().map(|line| line.rsplit("*/").next().unwrap().split_whitespace().next());
        assert!(first_words.flatten().any(|word| word.strip_prefix('.') == Some(directive)), "{directive}");
    }
}

#[test]
fn cuda_gdb_asks_cuobjdump_for_the_json_of_one_function() {
    let text = cuobjdump("--dump-sass -json --function flow", LINKED).success();
    let json: Value = serde_json::from_str(&text[text.find('[').unwrap()..]).unwrap();
    assert_eq!(json[1][0]["function-name"], "flow");
    assert_eq!(json[1][0]["sass-instructions"][0], serde_json::json!({"opcode": "LDC", "operands": "R1,c[0x0][0x28]"}));
}
