//! What a host file tells of the kernels and variables that it registers with the CUDA runtime.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::OnceLock;

use cudump_binary::{Fatbin, HostSectionKind, Object};

const REGISTER: &[u8] = b"__cudaRegister";
const REGISTER_FATBIN: &[u8] = b"FatBinary";

/// Each fact is read when it is first asked for, which is rare.
pub(super) struct Host<'a> {
    object: Object<'a>,
    registers_only_fatbins: OnceLock<bool>,
    /// The addresses of the fatbins that device links made.
    device_links: OnceLock<HashSet<usize>>,
    /// The texts in its data, sorted by their ends.
    strings: OnceLock<Vec<&'a [u8]>>,
}

impl<'a> Host<'a> {
    pub fn new(object: Object<'a>) -> Self {
        Self {
            object,
            registers_only_fatbins: OnceLock::new(),
            device_links: OnceLock::new(),
            strings: OnceLock::new(),
        }
    }

    /// Whether it calls the runtime to register fatbins, but no kernel or variable. With the runtime linked in, it is
    /// not known to.
    pub fn registers_only_fatbins(&self) -> bool {
        *self.registers_only_fatbins.get_or_init(|| {
            let imported = self.object.imported_symbols();
            let after_prefix = |name: &'a [u8]| Some(&name[memchr::memmem::find(name, REGISTER)? + REGISTER.len()..]);
            let registered: Vec<_> = imported.into_iter().filter_map(after_prefix).collect();
            !registered.is_empty() && registered.iter().all(|what| what.starts_with(REGISTER_FATBIN))
        })
    }

    /// Whether its data has the string by which it would register a kernel. Linkers merge a string into one that ends
    /// with it.
    pub fn has_name(&self, name: &str) -> bool {
        let strings = self.strings.get_or_init(|| {
            let data = self.object.sections().into_iter().filter(|section| section.kind == HostSectionKind::Data);
            let strings = data.flat_map(|section| section.bytes.split(|&byte| byte == 0));
            let mut strings: Vec<_> =
                strings.filter(|string| string.last().is_some_and(u8::is_ascii_graphic)).collect();
            strings.sort_unstable_by(|first, second| by_ends(first, second));
            strings.dedup();
            strings
        });
        let index = strings.partition_point(|string| by_ends(string, name.as_bytes()).is_lt());
        strings.get(index).is_some_and(|string| string.ends_with(name.as_bytes()))
    }

    pub fn is_device_link(&self, fatbin: &Fatbin<'_>) -> bool {
        let links = self.device_links.get_or_init(|| {
            let links = self.object.registrations().into_iter().filter(|record| record.is_device_link);
            links.map(|record| record.fatbin.as_ptr().addr()).collect()
        });
        links.contains(&fatbin.bytes().as_ptr().addr())
    }
}

fn by_ends(first: &[u8], second: &[u8]) -> Ordering {
    first.iter().rev().cmp(second.iter().rev())
}
