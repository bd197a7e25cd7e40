//! Reads the plain tables of an untrusted SQLite file. Nothing that the file defines is run: no view, and no expression.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use cudump_binary::Fault;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

/// A row takes at least this many bytes of the file.
const MIN_ROW_SIZE: u64 = 4;

pub struct Database {
    connection: Connection,
    tables: HashSet<String>,
    size: u64,
    declared_size: u64,
    /// Pages that point to the same pages can stand for any number of rows, so no more is read than the file can hold.
    bytes_left: Cell<u64>,
}

/// A column that the table lacks reads as null.
pub struct Row<'r> {
    row: &'r rusqlite::Row<'r>,
    columns: &'r [&'r str],
}

impl Database {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let cannot_open = |error| Fault::io(format_args!("cannot open the file: {error}"));
        let (file, mut header) = (File::open(path).map_err(cannot_open)?, Vec::new());
        let size = file.metadata().map_err(cannot_open)?.len();
        file.take(100).read_to_end(&mut header).map_err(cannot_open)?;
        let declared_size = declared_size(&header).unwrap_or(size);

        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let address = immutable_address(&std::path::absolute(path).map_err(cannot_open)?);
        let open = || {
            let connection = Connection::open_with_flags(address, flags)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
            // Only so does SQLite read a file that is shorter than it says. The file stays read-only.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, size < declared_size)?;
            connection.pragma_update(None, "cell_size_check", true)?;
            Ok(connection)
        };
        let connection = open().map_err(|error| damaged("the database", &error))?;
        let mut database =
            Self { connection, tables: HashSet::new(), size, declared_size, bytes_left: (2 * size).into() };
        let mut tables = HashSet::new();
        let listed = database.select("sqlite_master", &["type", "name", "rootpage"], |row| {
            if row.bytes("type") == Some(b"table") && row.integer("rootpage").is_some_and(|page| page > 0) {
                tables.extend(row.string("name"));
            }
            Ok(())
        });
        database.tables = tables;
        match listed {
            Err(fault) if database.tables.is_empty() || database.truncation().is_none() => {
                Err(database.truncation().unwrap_or(fault))
            }
            _ => Ok(database),
        }
    }

    pub fn truncation(&self) -> Option<Fault> {
        let (size, declared_size) = (self.size, self.declared_size);
        let cause = format_args!("the database has {size} of its {declared_size} bytes; it looks truncated");
        (size < declared_size).then(|| Fault::damaged(cause))
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    /// Goes through a table, which may be missing if it has no rows. `columns` has spaces between the names, and a `?`
    /// after those that not every release writes.
    pub fn each_row(
        &self,
        table: &str,
        columns: &str,
        visit: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.has(table) {
            return Ok(());
        }
        let stored = self.stored_columns(table).map_err(|error| damaged(&format!("the table {table}"), &error))?;
        let mut present = Vec::new();
        for column in columns.split_whitespace() {
            let name = column.trim_end_matches('?');
            if stored.contains(name) {
                present.push(name);
            } else if name == column {
                return Err(Fault::unsupported(format_args!("the table {table} has no column {name}")));
            }
        }
        self.select(table, &present, visit)
    }

    /// Without the generated ones, whose expressions could do any amount of work.
    fn stored_columns(&self, table: &str) -> rusqlite::Result<HashSet<String>> {
        let mut columns = HashSet::new();
        self.connection.pragma(None, "table_xinfo", table, |row| {
            if row.get::<_, i64>("hidden")? == 0 {
                columns.insert(row.get("name")?);
            }
            Ok(())
        })?;
        Ok(columns)
    }

    /// The names are ours, and never the file's.
    fn select(
        &self,
        table: &str,
        columns: &[&str],
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let unreadable = |error| damaged(&format!("the table {table}"), &error);
        let list: String = columns.iter().map(|column| format!("[{column}], ")).collect();
        let query = format!("SELECT {list}0 FROM [{table}] NOT INDEXED");
        let mut statement = self.connection.prepare(&query).map_err(unreadable)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(unreadable)? {
            let length = |index| row.get_ref(index).ok().and_then(bytes).map_or(0, |bytes| bytes.len() as u64);
            let size = MIN_ROW_SIZE + (0..columns.len()).map(length).sum::<u64>();
            let excess = || Fault::damaged(format_args!("the table {table} has more in it than the file can hold"));
            self.bytes_left.set(self.bytes_left.get().checked_sub(size).ok_or_else(excess)?);
            visit(&Row { row, columns })?;
        }
        Ok(())
    }
}

impl Row<'_> {
    fn value(&self, column: &str) -> Option<ValueRef<'_>> {
        self.row.get_ref(self.columns.iter().position(|&name| name == column)?).ok()
    }

    pub fn integer(&self, column: &str) -> Option<i64> {
        self.value(column)?.as_i64().ok()
    }

    /// `None` if it does not fit either.
    pub fn number<T: TryFrom<i64>>(&self, column: &str) -> Option<T> {
        self.integer(column)?.try_into().ok()
    }

    /// For CUPTI's unsigned 32-bit numbers, which nvprof stores with a sign.
    pub fn id(&self, column: &str) -> u32 {
        self.integer(column).unwrap_or(0) as u32
    }

    pub fn bytes(&self, column: &str) -> Option<&[u8]> {
        bytes(self.value(column)?)
    }

    pub fn string(&self, column: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(column)?).into())
    }
}

fn bytes(value: ValueRef<'_>) -> Option<&[u8]> {
    if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = value { Some(bytes) } else { None }
}

fn damaged(what: &str, error: &rusqlite::Error) -> Fault {
    match error {
        rusqlite::Error::SqliteFailure(_, Some(message)) | rusqlite::Error::SqlInputError { msg: message, .. } => {
            Fault::damaged(format_args!("{what} cannot be read to its end ({message})"))
        }
        _ => Fault::damaged(format_args!("{what} cannot be read to its end ({error})")),
    }
}

/// The count of pages holds only if it was written with the last change.
fn declared_size(header: &[u8]) -> Option<u64> {
    let word = |offset: usize| Some(u32::from_be_bytes(*header.get(offset..)?.first_chunk()?));
    let page_size = match word(16)? >> 16 {
        1 => 1 << 16,
        size => size,
    };
    (word(24)? == word(92)?).then_some(u64::from(word(28)?) * u64::from(page_size))
}

/// `immutable` keeps SQLite from taking locks, and from looking for a journal beside the file.
fn immutable_address(path: &Path) -> String {
    let mut address = String::from("file:");
    for &byte in path.as_os_str().as_encoded_bytes() {
        write!(address, "%{byte:02x}").expect("a string takes any text");
    }
    address + "?immutable=1"
}
