//! Tells what a file is from its bytes.

use cudump_binary::Binary;
use memchr::memmem;

use super::compression::Compression;
use super::image::TILE_IR_MAGIC;
use super::package_marks::{ends_as_zip, has_tar_checksum, is_tar_header};
use super::ptx;

/// How much of a host file tells its format.
const HEAD_SIZE: usize = 4096;
/// An installer's script ends within this many bytes.
const MAX_SCRIPT_SIZE: usize = 1 << 20;
/// What `tar` writes for no files, all zeros.
const EMPTY_TAR_SIZE: usize = 10240;

/// Formats that may hold device code and are not opened, each with a mark and its offset.
const UNREAD: [(&str, usize, &[u8]); 24] = [
    ("7z", 0, b"7z\xbc\xaf"),
    ("RAR", 0, b"Rar!\x1a\x07"),
    ("RPM", 0, b"\xed\xab\xee\xdb"),
    ("LZ4", 0, b"\x04\x22\x4d\x18"),
    ("LZ4", 0, b"\x02\x21\x4c\x18"),
    ("lzip", 0, b"LZIP\x01"),
    ("lzop", 0, b"\x89LZO\0"),
    ("Snappy", 0, b"\xff\x06\0\0sNaPpY"),
    ("files made by compress", 0, b"\x1f\x9d\x90"),
    ("cabinet files", 0, b"MSCF\0\0\0\0"),
    ("WIM", 0, b"MSWIM\0\0\0"),
    ("xar", 0, b"xar!\0\x1c"),
    ("cpio", 0, b"\xc7\x71\0"),
    ("Nix archives", 8, b"nix-archive-1\0"),
    ("split zips", 0, b"PK\x07\x08PK\x03\x04"),
    ("SquashFS", 0, b"hsqs"),
    ("SIF images", 32, b"SIF_MAGIC"),
    ("AppImages", 8, b"AI\x02\0\0\0\0\0"),
    ("EROFS images", 1024, b"\xe2\xe1\xf5\xe0"),
    ("ext4 images", 1080, b"\x53\xef\x01\0\x01\0"),
    ("ISO images", 0x8000, b"\x01CD001\x01"),
    ("QCOW images", 0, b"QFI\xfb"),
    ("VMDK images", 0, b"KDMV"),
    ("VHDX images", 0, b"vhdxfile"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// A host file, static archive, fatbin, cubin, PTX text or Tile IR.
    Binary,
    Utf16Ptx,
    Zip,
    Tar,
    Deb,
    Compressed(Compression),
    /// Saying that it holds no device code would be a guess.
    Unread(&'static str),
    /// Its name promises code or a package, and its bytes are neither.
    NotAsNamed,
}

impl Format {
    /// `None` for a file that cannot hold device code. `name` counts only where the bytes tell nothing.
    pub fn of(bytes: &[u8], name: &str) -> Option<Self> {
        Self::by_content(bytes).or_else(|| is_not_as_named(bytes, name).then_some(Self::NotAsNamed))
    }

    /// Whether a longer file that starts with `head` has to be seen whole.
    pub fn may_start_with(head: &[u8], name: &str) -> bool {
        Self::of(head, name).is_some() || head.starts_with(b"#!") || ptx::may_follow(head)
    }

    fn by_content(bytes: &[u8]) -> Option<Self> {
        // A tar starts with a file's name, which may look like any other format.
        if is_tar_header(bytes) {
            return Some(Self::Tar);
        }
        if let Some(compression) = Compression::of(bytes) {
            return Some(Self::Compressed(compression));
        }
        let has = |offset: usize, mark: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(mark));
        if let Some((format, ..)) = UNREAD.iter().find(|(_, offset, mark)| has(*offset, mark)) {
            return Some(Self::Unread(format));
        }
        Some(match bytes {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if has(0, b"!<arch>\ndebian-binary") => Self::Deb,
            _ if Binary::may_start_with(&bytes[..bytes.len().min(HEAD_SIZE)]) => Self::Binary,
            _ if has(0, TILE_IR_MAGIC) || ptx::header(bytes).is_some() => Self::Binary,
            _ if ptx::from_utf16(bytes).is_some() => Self::Utf16Ptx,
            // The first header is damaged, which reading it reports.
            _ if has(257, b"ustar\0") || has(257, b"ustar  \0") => Self::Tar,
            _ if is_cpio(bytes) => Self::Unread("cpio"),
            _ if ends_as_zip(bytes) => Self::Zip,
            [b'#', b'!', ..] => return Self::after_script(&bytes[..bytes.len().min(MAX_SCRIPT_SIZE)]),
            _ => return None,
        })
    }

    /// zipapp and pex put a zip after a script. Installers, such as CUDA's `.run` files, put other archives there.
    fn after_script(bytes: &[u8]) -> Option<Self> {
        let text_end = memchr::memchr(0, bytes)?;
        let line_ends = memchr::memchr_iter(b'\n', &bytes[..text_end]);
        line_ends.map(|end| &bytes[end + 1..]).find_map(|rest| {
            if rest.starts_with(b"PK\x03\x04") {
                return Some(Self::Zip);
            }
            let is_payload = Compression::of(rest).is_some() || rest.starts_with(b"\x7fELF") || is_tar_header(rest);
            is_payload.then_some(Self::Unread("self-extracting scripts"))
        })
    }
}

/// Its header is text, and the name after it ends in a zero.
fn is_cpio(bytes: &[u8]) -> bool {
    [b"070701", b"070702", b"070707"].iter().any(|mark| bytes.starts_with(*mark))
        && bytes.get(..76).is_some_and(|header| header.iter().all(u8::is_ascii_hexdigit))
        && bytes.iter().take(HEAD_SIZE).any(|&byte| byte == 0)
}

/// Files on disk and in plain tars have no checksum, so only the name tells that the first bytes are damaged or cut.
fn is_not_as_named(bytes: &[u8], name: &str) -> bool {
    const LFS_POINTER: &[u8] = b"version https://git-lfs";
    // macOS keeps a file's attributes under a like name, and WebAssembly libraries end in `.so`.
    if bytes.starts_with(b"\0\x05\x16\x07") || bytes.starts_with(b"\0asm") {
        return false;
    }
    // No tar starts so, but the checksum shows that it is no damage. Python's tests have such a file.
    if has_tar_checksum(bytes) {
        return false;
    }
    if name.ends_with(".cubin") || name.ends_with(".fatbin") {
        return true;
    }
    if name.ends_with(".ptx") {
        let has_code = [".target sm_", ".entry "].iter().all(|word| memmem::find(bytes, word.as_bytes()).is_some());
        return has_code || bytes.is_empty() || bytes.starts_with(LFS_POINTER);
    }
    let is_empty_tar =
        || name.ends_with(".tar") && bytes.len() <= EMPTY_TAR_SIZE && bytes.iter().all(|&byte| byte == 0);
    // A text of such a name is a linker script, or a link from a system that has none.
    let is_text = || !bytes.iter().take(HEAD_SIZE).any(|&byte| byte == 0);
    let is_cut_in_magic = [&b"\x7fELF"[..], b"PK\x03\x04", b"MZ"].iter().any(|magic| magic.starts_with(bytes));
    promises_code(name) && (bytes.starts_with(LFS_POINTER) || is_cut_in_magic || !is_text() && !is_empty_tar())
}

/// Whether a file of this name should be a library, device code or a package.
pub(super) fn promises_code(path: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        ".so", ".dll", ".pyd", ".cubin", ".fatbin", ".whl", ".conda", ".deb", ".tar", ".tgz", ".tar.gz", ".tar.bz2",
        ".tar.xz", ".tar.zst",
    ];
    // Containers get the driver's libraries from their host, and their images have empty files or links in their place.
    const OF_THE_DRIVER: [&str; 6] =
        ["libcuda.so", "libcudadebugger.so", "libnvidia-", "libnvcuvid.so", "libnvoptix.so", "_nvidia.so"];
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let unversioned = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    (ENDINGS.iter().any(|ending| name.ends_with(ending)) || unversioned.ends_with(".so"))
        && !OF_THE_DRIVER.iter().any(|part| name.contains(part))
}
