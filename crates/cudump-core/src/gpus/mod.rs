//! GPUs and drivers, and what they can load. The facts are in the TOML files.

mod cards;
mod choice;
mod driver;
mod driver_number;
mod gpu;
mod libcuda;
mod lookup;
mod occupancy;
mod pipes;
mod release;
mod rules;

pub use cards::card_names;
pub use choice::GpuChoice;
pub use driver::Driver;
pub use gpu::Gpu;
pub use occupancy::{Demand, Limit, Multiprocessor, Occupancy};
pub use pipes::Pipes;
pub use release::{MinimumDriver, Release};
pub use rules::{FIRST_WITH_MERCURY, Fit, Load, Obstacle, Verdict, load, load_alone, loaded_by_any_driver, lto_ir};
