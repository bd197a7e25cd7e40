//! The `RECORD` of a wheel, packed or installed: a line of CSV for each file, with its name, hash and size.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::changes::{Change, Changes};
use super::member_paths::{parent, resolved};

pub fn is_record(name: &str) -> bool {
    name.ends_with(".dist-info/RECORD")
}

/// The `RECORD` that this file signs, if it is a signature.
pub fn signed_by(name: &str) -> Option<&str> {
    [".jws", ".p7s"].into_iter().find_map(|ending| name.strip_suffix(ending).filter(|record| is_record(record)))
}

/// All other lines, and all quotes and line ends, stay as they are.
pub fn updated(record_name: &str, lines: &[u8], changes: &Changes) -> Vec<u8> {
    let site_packages = parent(parent(record_name));
    let update = |line: &[u8]| {
        let field = line.rsplitn(3, |&byte| byte == b',').nth(2)?;
        let name = String::from_utf8_lossy(field);
        let name = name.trim_start_matches('\u{feff}');
        let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = quoted.map_or(name.into(), |name| name.replace("\"\"", "\""));
        // Installers take `./a\b` for `a/b`.
        let spellings = [resolved(site_packages, &name), resolved(site_packages, &name.replace('\\', "/"))];
        match spellings.iter().find_map(|name| changes.get(name))? {
            Change::Removed => Some(Vec::new()),
            Change::Replaced(staged) => {
                let (hash, size) = (URL_SAFE_NO_PAD.encode(staged.fingerprint.sha256), staged.fingerprint.size);
                Some(
                    [field, format!(",sha256={hash},{size}").as_bytes(), &line[line.trim_ascii_end().len()..]].concat(),
                )
            }
        }
    };
    lines.split_inclusive(|&byte| byte == b'\n').flat_map(|line| update(line).unwrap_or_else(|| line.into())).collect()
}
