use std::fmt;

use crate::Target;

/// The path to something through the containers of one file. It displays as nothing for the file as a whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The host CPU of a slice of a universal Mach-O file.
    pub cpu: Option<&'static str>,
    /// The name of an archive member.
    pub member: Option<&'a [u8]>,
    /// The name of the host's section.
    pub section: Option<&'a str>,
    /// Which fatbin of the section, from 1.
    pub fatbin: Option<usize>,
    /// Which entry of the fatbin, from 1.
    pub entry: Option<usize>,
    /// The architecture of the entry.
    pub target: Option<Target>,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        steps.extend(self.cpu.map(|cpu| format!("{cpu} slice")));
        steps.extend(self.member.map(|name| String::from_utf8_lossy(name).into_owned()));
        steps.extend(self.section.map(str::to_owned));
        steps.extend(self.fatbin.map(|number| format!("fatbin {number}")));
        f.write_str(&steps.join(": "))?;
        if let Some(number) = self.entry {
            write!(f, ", entry {number}")?;
        }
        self.target.map_or(Ok(()), |target| write!(f, " ({target})"))
    }
}
