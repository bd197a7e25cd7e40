//! A function's parameters and resources.

use std::fmt::Write;

use crate::resources::{ParameterPlace, Resources, SHAPES};

/// `base` is where constant bank 0 has the parameters, if it does.
pub fn print(resources: &Resources, base: Option<u32>, out: &mut String) {
    let mut previous = None;
    for (number, parameter) in resources.parameters.iter().enumerate() {
        let start = out.len();
        _ = match parameter.size {
            size @ (1 | 2 | 4 | 8) => write!(out, "    .param param{number} b{}", 8 * size),
            size => write!(out, "    .param param{number} b8[{size}]"),
        };
        if ParameterPlace::after(previous, parameter.size) != *parameter {
            _ = write!(out, " at {:#x}", parameter.offset);
        }
        if let Some(base) = base {
            let gap = 32_usize.saturating_sub(out.len() - start);
            _ = write!(out, "{:gap$} // c[0x0][{:#x}]", "", base + parameter.offset);
        }
        out.push('\n');
        previous = Some(parameter);
    }
    let Resources { registers, barriers, shared, stack, shapes, .. } = *resources;
    let figures = [
        (".registers", registers.map(u64::from), 255),
        (".barriers", barriers.map(u64::from), 16),
        (".shared", shared, u32::MAX.into()),
        (".stack", stack.map(u64::from), u32::MAX.into()),
    ];
    // What no GPU has could not be read back, and what is left out stays as it is.
    for (directive, figure, limit) in figures {
        if let Some(figure) = figure.filter(|figure| (1..=limit).contains(figure)) {
            _ = writeln!(out, "    {directive} {figure}");
        }
    }
    if resources.has_dynamic_shared {
        out.push_str("    .dynamic_shared\n");
    }
    for ((directive, _), shape) in SHAPES.iter().zip(shapes) {
        if let Some([x, y, z]) = shape {
            _ = writeln!(out, "    {directive} {x}, {y}, {z}");
        }
    }
}
