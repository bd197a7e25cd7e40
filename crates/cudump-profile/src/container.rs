//! Tells from a file's first bytes which reader it needs.

use cudump_binary::Fault;

pub(crate) const REPORT_MAGIC: &[u8] = b"NVR\0";
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The kinds of file that hold a profile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// SQLite, for [`read_database`](crate::read_database).
    Database,
    /// JSON, for [`read_trace`](crate::read_trace).
    Trace,
    /// For [`read_report`](crate::read_report).
    Report,
}

impl Container {
    /// `head` is the first few kilobytes. A fault says what to do instead, and is of the kind `NoMatch` if the file has
    /// nothing to do with profiles.
    pub fn of(head: &[u8]) -> Result<Self, Fault> {
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
        match text {
            _ if head.is_empty() => Err(Fault::damaged("the file is empty")),
            _ if head.starts_with(b"SQLite format 3\0") => Ok(Self::Database),
            _ if head.starts_with(REPORT_MAGIC) => Ok(Self::Report),
            [b'{' | b'[', ..] => Ok(Self::Trace),
            _ if head.starts_with(b"NVIDIA Tegra Profiler Report") => Err(Fault::unsupported(
                "this is Nsight Systems' own format, which is not documented; \
                 run `nsys export --type sqlite` on it, and give the .sqlite file",
            )),
            [b'<', ..] => Err(Fault::no_match(
                "this is XML and no profile; if it is a project of the Visual Profiler, \
                 give the database that it names, or one from `nvprof -o`",
            )),
            _ if head.starts_with(b"version https://git-lfs") => {
                Err(Fault::no_match("this is only a pointer of Git LFS; run `git lfs pull` to get the file"))
            }
            _ => Err(not_a_profile("this is no profile")),
        }
    }
}

pub(crate) fn not_a_profile(what: &str) -> Fault {
    Fault::no_match(format_args!(
        "{what}; cudump reads PyTorch's traces, Nsight Systems' .sqlite, .ncu-rep, .nvprof and .nvvp"
    ))
}
