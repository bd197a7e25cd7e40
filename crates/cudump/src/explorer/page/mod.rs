//! Puts the page together. All data is packed, so no text from a file ever meets the HTML parser.

use std::fmt::Write as _;
use std::io::{BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// Each comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("scripts/dom.js"),
    include_str!("scripts/words.js"),
    include_str!("scripts/parts.js"),
    include_str!("scripts/address.js"),
    include_str!("scripts/lanes.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/pane.js"),
    include_str!("scripts/splitter.js"),
    include_str!("scripts/name-tree.js"),
    include_str!("scripts/catalog.js"),
    include_str!("scripts/overview/kernel-table.js"),
    include_str!("scripts/overview/gpu-table.js"),
    include_str!("scripts/overview/treemap.js"),
    include_str!("scripts/overview/screen.js"),
    include_str!("scripts/kernel/model.js"),
    include_str!("scripts/kernel/header.js"),
    include_str!("scripts/kernel/listing.js"),
    include_str!("scripts/kernel/texts.js"),
    include_str!("scripts/kernel/graph-layout.js"),
    include_str!("scripts/kernel/graph.js"),
    include_str!("scripts/kernel/strip.js"),
    include_str!("scripts/kernel/panels.js"),
    include_str!("scripts/kernel/toolbar.js"),
    include_str!("scripts/kernel/screen.js"),
    include_str!("scripts/profile/tracks.js"),
    include_str!("scripts/profile/timeline.js"),
    include_str!("scripts/profile/screen.js"),
    include_str!("scripts/comparison.js"),
    include_str!("scripts/main.js"),
];

/// JSON, as a zlib stream.
#[derive(Clone)]
pub struct Part(pub Vec<u8>);

impl Part {
    pub fn of(data: &impl Serialize) -> Self {
        let mut packer = ZlibEncoder::new(Vec::new(), Compression::new(3));
        let mut buffered = BufWriter::with_capacity(64 << 10, &mut packer);
        serde_json::to_writer(&mut buffered, data).expect("the data has only text for keys");
        buffered.flush().expect("a vector takes any bytes");
        drop(buffered);
        Self(packer.finish().expect("a vector takes any bytes"))
    }
}

/// One file that holds its parts, and may load nothing.
pub fn with_parts(parts: &[(String, Part)]) -> String {
    let mut data = String::new();
    for (name, Part(packed)) in parts {
        writeln!(data, r#"<script type="text/plain" id="part/{name}">{}</script>"#, STANDARD.encode(packed))
            .expect("a string takes any text");
    }
    assemble("'none'", &data)
}

/// One that asks its server for them.
pub fn without_parts() -> String {
    assemble("'self'", "")
}

fn assemble(connections: &str, data: &str) -> String {
    let script = script();
    include_str!("page.html")
        .replace("{connections}", connections)
        .replace("{hash}", &STANDARD.encode(Sha256::digest(&script)))
        .replace("{style}", include_str!("explorer.css"))
        .replace("{script}", &script)
        .replace("{data}", data)
}

/// Joins the modules into one, so that building needs no bundler. Their top-level names must differ.
fn script() -> String {
    let (mut script, mut is_in_import) = (String::new(), false);
    // The browser hashes the script with plain line ends, however the files were checked out.
    for line in MODULES.iter().flat_map(|module| module.lines()) {
        if is_in_import || line.starts_with("import ") {
            is_in_import = !line.ends_with(';');
        } else {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
    }
    script
}
