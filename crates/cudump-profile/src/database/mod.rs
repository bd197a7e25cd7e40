//! The SQLite files of nvprof and Nsight Systems. Both are CUPTI's records, with a table for each kind.

mod cupti;
mod nsight_systems;
mod nvprof;
mod nvprof_counts;
mod tables;

use std::path::Path;

use cudump_binary::Fault;

use self::tables::Database;
use crate::container::not_a_profile;
use crate::recording::Recording;

/// Reads a database of nvprof, or an export of Nsight Systems. Nothing is written to the file or beside it.
pub fn read_database(path: &Path) -> Result<Recording, Fault> {
    let database = Database::open(path)?;
    let mut recording = if database.has("StringIds") {
        nsight_systems::read(&database)
    } else if database.has("StringTable") {
        nvprof::read(&database)
    } else {
        Err(database.truncation().unwrap_or_else(|| not_a_profile("this database is no profile")))
    }?;
    recording.faults.splice(..0, database.truncation());
    Ok(recording)
}
