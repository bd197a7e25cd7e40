//! Reads a target from its name.

use std::str::FromStr;

use crate::{Fault, Result, Target};

/// Reads what [`Display`](std::fmt::Display) writes, such as `sm_90a`.
impl FromStr for Target {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let target = text.strip_prefix("sm_").and_then(Self::from_number_and_suffix);
        target.ok_or_else(|| {
            Fault::invalid_option(format_args!("'{text}' is no architecture; write it like sm_90 or sm_90a"))
        })
    }
}
