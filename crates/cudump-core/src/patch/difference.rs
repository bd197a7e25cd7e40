//! What an edit changes in a cubin, and whether a copy of the old code stays behind in it.
//!
//! From sm_100 on, a cubin has its code a second time in Mercury sections, from which a driver may build it again.

use std::collections::HashMap;

use cudump_binary::{Cubin, Fault};

use crate::names::some_of;

const MERCURY_CODE: &[u8] = b".nv.capmerc.text.";

/// The functions whose machine code is changed or new, mangled.
pub fn changed_functions(old: &Cubin<'_>, new: &Cubin<'_>) -> Vec<String> {
    let old_code: HashMap<_, _> = old.functions().map(|function| (function.name, function.code)).collect();
    let changed = new.functions().filter(|function| old_code.get(function.name) != Some(&function.code));
    changed.map(|function| String::from_utf8_lossy(function.name).into_owned()).collect()
}

pub fn has_mercury(cubin: &Cubin<'_>) -> bool {
    !mercury_code(cubin).is_empty()
}

/// Refuses a cubin in which one of the `changed` functions still has the Mercury code of the old one.
pub fn refuse_stale_mercury(old: &Cubin<'_>, new: &Cubin<'_>, changed: &[String]) -> Result<(), Fault> {
    let (old, new) = (mercury_code(old), mercury_code(new));
    let is_stale = |name: &&String| new.get(name.as_bytes()).is_some_and(|code| old.get(name.as_bytes()) == Some(code));
    match &Vec::from_iter(changed.iter().filter(is_stale))[..] {
        [] => Ok(()),
        stale => Err(Fault::refused(format_args!(
            "the edit changes the code of {} but not its copy in the Mercury sections, from which a driver could build \
             the old code again; make the edit in the text of sass --editable, whose assembler removes them",
            some_of(stale)
        ))),
    }
}

fn mercury_code<'c>(cubin: &'c Cubin<'_>) -> HashMap<&'c [u8], &'c [u8]> {
    let code = |index| Some((cubin.section_name(index).strip_prefix(MERCURY_CODE)?, cubin.section_data(index).ok()?));
    (0..cubin.sections().len()).filter_map(code).collect()
}
