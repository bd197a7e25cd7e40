//! Takes the members out of packages: wheels, zips, tars, conda and Debian packages, and container images.

mod ar;
mod image_layers;
mod image_manifest;
mod image_store;
mod member;
mod repeats;
mod sparse;
mod tar;
mod unpacker;
mod zip;

pub(super) use image_store::images_in_folder;
pub use unpacker::Unpacker;
pub(super) use unpacker::{ALLOWANCE, Checked, MAX_RATIO};
pub use zip::is_conda;
