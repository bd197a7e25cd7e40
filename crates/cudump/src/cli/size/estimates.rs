//! How well bytes compress, from samples of them.

use flate2::{Compress, Compression, FlushCompress};

/// Deflate looks back 32 KiB, so a longer sample would tell no more.
const DEFLATE_SAMPLE: usize = 32 << 10;
const DEFLATE_STRIDE: usize = 512 << 10;
const DEFLATE_LEVEL: u32 = 2;

/// Kernels resemble their neighbours, which only a long sample shows.
pub const ZSTD_SAMPLE: usize = 512 << 10;
const ZSTD_LEVEL: i32 = 3;

/// About the size of `bytes` in a zip. Only its ratio to that of other bytes counts.
pub fn deflated(bytes: &[u8]) -> u64 {
    let (mut deflate, mut room) = (Compress::new(Compression::new(DEFLATE_LEVEL), false), [0; 2 * DEFLATE_SAMPLE]);
    let stretches = bytes.chunks(bytes.len().div_ceil(bytes.len().div_ceil(DEFLATE_STRIDE).max(1)).max(1));
    let sizes = stretches.map(|stretch| {
        let sample = around(stretch, stretch.len() / 2, DEFLATE_SAMPLE);
        deflate.reset();
        let size = deflate
            .compress(sample, &mut room, FlushCompress::Finish)
            .map_or(sample.len() as u64, |_| deflate.total_out());
        size * stretch.len() as u64 / sample.len() as u64
    });
    sizes.sum()
}

/// The share that zstd leaves of the bytes around `position`.
pub fn zstd_ratio(bytes: &[u8], position: usize) -> Option<f64> {
    let sample = Some(around(bytes, position, ZSTD_SAMPLE)).filter(|sample| !sample.is_empty())?;
    Some(zstd::bulk::compress(sample, ZSTD_LEVEL).ok()?.len() as f64 / sample.len() as f64)
}

fn around(bytes: &[u8], position: usize, length: usize) -> &[u8] {
    let length = length.min(bytes.len());
    &bytes[position.saturating_sub(length / 2).min(bytes.len() - length)..][..length]
}
