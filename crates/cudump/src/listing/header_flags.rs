//! The `.headerflags` lines that open a function's listing.

use cudump_binary::{Abi, Cubin, Target, Variant};

const ADDRESS_64: &str = "EF_CUDA_64BIT_ADDRESS ";
const SPECIFIC_TARGET: &str = "EF_CUDA_ACCELERATORS ";

/// The bits of the old ABI's `e_flags` that have a name. From sm_90 on, 0x800 marks an `a` target instead.
const OLD_FLAGS: [(u32, &str); 5] = [
    (0x100, "EF_CUDA_TEXMODE_UNIFIED "),
    (0x200, "EF_CUDA_TEXMODE_INDEPENDENT "),
    (0x400, ADDRESS_64),
    (0x800, "EF_CUDA_SW_1729687 "),
    (0x1000, "EF_CUDA_SW_1729687_v2 "),
];
const OLD_UNRECOGNIZED_FLAGS: u32 = 0xff00_a000;

/// The first architectures that releases 12.9 and 13.5 read. Each older one is printed as the release before does.
const FIRST_OF_12_9: u32 = 50;
const FIRST_OF_13_5: u32 = 75;

/// Whether every function is listed as raw code, as release 11.8 does.
pub fn is_always_raw(target: Target) -> bool {
    target.number < FIRST_OF_12_9
}

/// The line for a function of this cubin.
pub fn of_cubin(cubin: &Cubin<'_>) -> String {
    let target = cubin.target();
    let is_specific = target.variant == Variant::Specific;
    let mut names = String::new();
    let mut unrecognized = String::new();
    if cubin.abi() == Abi::Old {
        for &(flag, name) in OLD_FLAGS.iter().filter(|&(flag, _)| cubin.flags() & flag != 0) {
            names += if flag == 0x800 && is_specific { SPECIFIC_TARGET } else { name };
        }
        if cubin.flags() & OLD_UNRECOGNIZED_FLAGS != 0 {
            unrecognized = format!(" unrecognized:{:x}", cubin.flags() & OLD_UNRECOGNIZED_FLAGS);
        }
    } else if is_specific {
        names += SPECIFIC_TARGET;
    }
    line(&names, target.number, cubin.virtual_architecture().unwrap_or(target.number), &unrecognized)
}

/// The lines for words without a cubin. Release 13.5 prints the same line twice.
pub fn of_raw_code(target: Target) -> String {
    let (number, specific) = (target.number, if target.variant == Variant::Specific { SPECIFIC_TARGET } else { "" });
    match number {
        ..FIRST_OF_12_9 => format!("\t.headerflags    @\"EF_CUDA_SM{number} EF_CUDA_PTX_SM(EF_CUDA_SM{number})\"\n"),
        _ => line(&[ADDRESS_64, specific].concat(), number, number, "").repeat(if number < FIRST_OF_13_5 {
            1
        } else {
            2
        }),
    }
}

fn line(names: &str, real: u32, virtual_: u32, rest: &str) -> String {
    format!("\t.headerflags\t@\"{names}EF_CUDA_SM{real} EF_CUDA_VIRTUAL_SM(EF_CUDA_SM{virtual_}){rest}\"\n")
}
