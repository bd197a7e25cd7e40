//! The names that stand for a device on Windows, in any folder.

use std::path::{Component, Path, Prefix};

/// Whether Windows takes a file of this name for a device, which it may do whatever follows the first dot.
pub fn is_reserved_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_ascii_lowercase();
    match stem.strip_prefix("com").or(stem.strip_prefix("lpt")) {
        Some(port) => port.parse().is_ok_and(|digit| matches!(digit, '0'..='9' | '¹' | '²' | '³')),
        None => ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem),
    }
}

/// Whether this system takes the path for a device or pipe by its spelling, as Windows does `NUL` and `\\.\pipe\name`.
pub fn is_device_path(path: &Path) -> bool {
    let is_drive = |name: &std::ffi::OsStr| name.as_encoded_bytes().ends_with(b":");
    std::path::absolute(path).is_ok_and(|path| match path.components().next() {
        Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::DeviceNS(name) if !is_drive(name)),
        _ => false,
    })
}

#[cfg(test)]
#[test]
fn a_name_is_reserved_whatever_its_case_and_ending() {
    for name in ["aux", "NUL.sm_80.cubin", "Con .ptx", "com1.a", "LPT².a", "conout$"] {
        assert!(is_reserved_name(name), "{name}");
    }
    for name in ["", "com", "com10", "comb", "auxiliary", "aux-main.ptx", "a.nul"] {
        assert!(!is_reserved_name(name), "{name}");
    }
}
