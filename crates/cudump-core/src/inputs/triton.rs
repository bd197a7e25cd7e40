//! How Triton launches a kernel, from the JSON that it writes beside the cubin.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::files_read;

/// Real ones have a few kilobytes.
pub(super) const MAX_JSON_SIZE: u64 = 256 << 10;
const WARP_SIZE: u32 = 32;

#[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct TritonLaunch {
    /// The kernel's symbol.
    pub name: String,
    num_warps: u32,
    /// In bytes, for each block.
    #[serde(rename = "shared")]
    pub dynamic_shared: u64,
}

impl TritonLaunch {
    pub fn block_size(&self) -> u32 {
        self.num_warps.saturating_mul(WARP_SIZE)
    }

    /// `None` for any other JSON.
    pub(super) fn read(stream: impl Read) -> Option<Arc<Self>> {
        let mut text = Vec::new();
        stream.take(MAX_JSON_SIZE).read_to_end(&mut text).ok()?;
        let (text, ..) = encoding_rs::UTF_8.decode(&text);
        serde_json::from_str(&text).ok().filter(|launch: &Self| launch.num_warps > 0).map(Arc::new)
    }

    pub(super) fn beside(cubin: &Path) -> Option<Arc<Self>> {
        // Opening a pipe would wait for ever.
        let path = Some(cubin.with_extension("json")).filter(|path| path.is_file())?;
        files_read::add(&path);
        Self::read(fs::File::open(path).ok()?)
    }
}
