//! What the two kinds of database have in common.

use cudump_binary::Fault;
use foldhash::{HashMap, HashMapExt};

use super::tables::{Database, Row};
use crate::builder::Builder;
use crate::events::{Copy, Direction, HostMemory, Shape, Span, Text};

pub const PLACE_COLUMNS: &str = "start end deviceId? streamId? correlationId? globalPid?";
pub const SHAPE_COLUMNS: &str = "gridX? gridY? gridZ? blockX? blockY? blockZ? registersPerThread? \
                                 staticSharedMemory? dynamicSharedMemory?";

/// The table of names, by their numbers in the file. Only those that an event uses get into the recording, because the
/// others include the user's environment.
pub struct Strings {
    unused: HashMap<i64, Vec<u8>>,
    used: HashMap<i64, Text>,
}

impl Strings {
    pub fn read(database: &Database, table: &str, key: &str, builder: &mut Builder) -> Self {
        let mut unused = HashMap::new();
        let read = database.each_row(table, &format!("{key} value"), |row| {
            let text = row.bytes("value").unwrap_or_default();
            builder.spend(text.len() + size_of::<(i64, Vec<u8>)>());
            unused.extend(row.integer(key).map(|number| (number, text.to_vec())));
            builder.has_room()
        });
        builder.survive(read);
        Self { unused, used: HashMap::new() }
    }

    /// The name whose number is in a column.
    pub fn get(&mut self, row: &Row<'_>, column: &str, builder: &mut Builder) -> Option<Text> {
        let number = row.integer(column)?;
        if let Some(bytes) = self.unused.remove(&number) {
            self.used.insert(number, builder.text(&bytes));
        }
        self.used.get(&number).copied()
    }

    /// For an event that must have a name. If that is lost, its number keeps it apart from the others.
    pub fn require(&mut self, row: &Row<'_>, column: &str, builder: &mut Builder) -> Text {
        self.get(row, column, builder).unwrap_or_else(|| {
            builder.survive(Err(Fault::damaged("some events have a name that the table of strings lacks")));
            builder.text(format!("(string {})", row.integer(column).unwrap_or(0)).as_bytes())
        })
    }
}

pub fn span(row: &Row<'_>, builder: &mut Builder) -> Option<Span> {
    builder.span(row.integer("start"), row.integer("end"))
}

pub fn shape(row: &Row<'_>) -> Option<Shape> {
    let sides = |[x, y, z]: [&str; 3]| Some([row.number(x)?, row.number(y)?, row.number(z)?]);
    let (fixed, dynamic_shared) = (row.number::<u64>("staticSharedMemory"), row.number("dynamicSharedMemory"));
    Some(Shape {
        grid: sides(["gridX", "gridY", "gridZ"])?,
        block: sides(["blockX", "blockY", "blockZ"])?,
        registers: row.number("registersPerThread"),
        shared: fixed.zip(dynamic_shared).map(|(fixed, dynamic)| fixed + dynamic),
        dynamic_shared,
    })
}

pub fn compute_capability(row: &Row<'_>, major: &str, minor: &str) -> Option<u32> {
    Some(10 * u32::from(row.number::<u8>(major)?) + u32::from(row.number::<u8>(minor)?))
}

/// `pageable` is the first kind of memory, which CUPTI numbers 1 and Nsight Systems 0.
pub fn copy(row: &Row<'_>, pageable: i64) -> Copy {
    let host_memory = |column| match row.integer(column)?.checked_sub(pageable)? {
        0 => Some(HostMemory::Pageable),
        1 => Some(HostMemory::Pinned),
        4 | 6 => Some(HostMemory::Managed),
        _ => None,
    };
    let (direction, host_memory) = match row.integer("copyKind") {
        Some(1 | 3) => (Direction::HostToDevice, host_memory("srcKind")),
        Some(2 | 4) => (Direction::DeviceToHost, host_memory("dstKind")),
        Some(5..=8) => (Direction::DeviceToDevice, None),
        Some(9) => (Direction::HostToHost, None),
        Some(10) => (Direction::PeerToPeer, None),
        Some(11) => (Direction::HostToDevice, Some(HostMemory::Managed)),
        Some(12) => (Direction::DeviceToHost, Some(HostMemory::Managed)),
        Some(13) => (Direction::PeerToPeer, Some(HostMemory::Managed)),
        _ => (Direction::Unknown, None),
    };
    Copy { direction, host_memory, bytes: row.number("bytes") }
}

pub fn memset(row: &Row<'_>) -> Copy {
    Copy { direction: Direction::Set, host_memory: None, bytes: row.number("bytes") }
}
