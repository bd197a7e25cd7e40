//! The PTX names of the instructions for mbarriers, asynchronous copies and tensor cores.

use std::sync::LazyLock;

use cudump_sass::{Instruction, Operation};

use crate::kernel::matrix::Product;

const TYPES: [&str; 14] =
    ["F16", "BF16", "TF32", "F32", "E4M3", "E5M2", "E3M2", "E2M3", "E2M1", "S8", "U8", "S4", "U4", "POPC"];

struct Rule {
    modifiers: Vec<&'static str>,
    name: &'static str,
}

/// By operation.
static RULES: LazyLock<Vec<Vec<Rule>>> = LazyLock::new(|| {
    let mut rules = Vec::from_iter(Operation::all().map(|_| Vec::new()));
    for line in include_str!("ptx_names.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (head, name) = line.split_once(' ').expect("the tests read ptx_names.txt");
        let mut words = head.split('.');
        if let Some(operation) = words.next().and_then(Operation::from_mnemonic) {
            rules[operation.index()].push(Rule { modifiers: words.collect(), name: name.trim() });
        }
    }
    rules
});

pub fn of(instruction: &Instruction) -> Option<String> {
    let has = |name: &&str| instruction.modifiers().any(|modifier| modifier == *name);
    let rule = RULES[instruction.operation().index()].iter().find(|rule| rule.modifiers.iter().all(has))?;
    let suffixes = instruction.modifiers().filter_map(|modifier| match modifier {
        "1D" | "2D" | "3D" | "4D" | "5D" => Some(modifier.to_lowercase()),
        "GATHER4" | "SCATTER4" => Some(format!("tile::{}", modifier.to_lowercase())),
        "IM2COL" | "WS" | "SP" => Some(modifier.to_lowercase()),
        "MULTICAST" => Some("multicast::cluster".into()),
        "2CTA" => Some("cta_group::2".into()),
        _ => None,
    });
    let product = Product::of(instruction);
    let types = instruction.modifiers().filter(|modifier| product.is_some() && TYPES.contains(modifier));
    let words = suffixes.chain(product.as_ref().map(Product::name)).chain(types.map(str::to_lowercase));
    let (name, remark) = rule.name.split_at(rule.name.find([',', ' ']).unwrap_or(rule.name.len()));
    Some(words.fold(name.to_owned(), |name, word| format!("{name}.{word}")) + remark)
}
