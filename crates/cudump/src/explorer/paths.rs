//! Keeps the folders of the machine that built or read a file out of a page that is passed on.

use std::path::{Path, PathBuf};

pub struct Paths {
    are_kept: bool,
    /// Each input as it was given, with its last part.
    inputs: Vec<(String, String)>,
}

impl Paths {
    pub fn new(inputs: &[PathBuf], are_kept: bool) -> Self {
        let with_name = |path: &PathBuf| Some((path.display().to_string(), path.file_name()?.display().to_string()));
        let mut inputs: Vec<_> = inputs.iter().filter_map(with_name).collect();
        inputs.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self { are_kept, inputs }
    }

    pub fn input(&self, path: &Path) -> String {
        self.file(&path.components().as_path().display().to_string())
    }

    /// For text that is one path, with anything after it.
    pub fn file(&self, path: &str) -> String {
        if self.are_kept { path } else { last_part(path) }.to_owned()
    }

    /// For text that may mention paths.
    pub fn text(&self, text: &str) -> String {
        if self.are_kept || !text.contains(['/', '\\']) {
            return text.to_owned();
        }
        let shorten =
            |text: String, (path, name): &(String, String)| text.replace(path.trim_end_matches(['/', '\\']), name);
        let text = self.inputs.iter().fold(text.to_owned(), shorten);
        let words =
            text.split_inclusive(|character: char| character.is_whitespace() || "\"'`(<[{=,;|".contains(character));
        // Where a path started that may go on after a space in a folder's name.
        let (mut shortened, mut open) = (String::new(), None);
        for word in words {
            let after_label = word.split_once(':').map(|(_, rest)| rest).filter(|rest| is_rooted(rest));
            let rest = match (Some(word).filter(|word| is_rooted(word)).or(after_label), open) {
                (Some(path), _) => {
                    shortened.push_str(&word[..word.len() - path.len()]);
                    open = Some(shortened.len());
                    last_part(path)
                }
                (None, Some(start)) if word.contains(['/', '\\']) => {
                    shortened.truncate(start);
                    last_part(word)
                }
                _ if is_source_path(word) => last_part(word),
                _ => word,
            };
            shortened.push_str(rest);
            open = open.filter(|_| rest.ends_with(' ') && !rest.contains('.'));
        }
        shortened
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Other words with slashes are divisions, comments, members of packages or names of layers.
fn is_rooted(word: &str) -> bool {
    match word.as_bytes() {
        [b'/', b'/', b'/', ..] => true,
        [b'/', next, rest @ ..] => (next.is_ascii_alphanumeric() || b"._".contains(next)) && rest.contains(&b'/'),
        [drive, b':', b'\\' | b'/', ..] => drive.is_ascii_alphabetic(),
        _ => ["./", "../", "~/", ".\\", "..\\", "\\\\"].iter().any(|start| word.starts_with(start)),
    }
}

/// A relative path, as `__FILE__` has it. Only its ending tells it from other words with slashes.
fn is_source_path(word: &str) -> bool {
    const ENDINGS: [&str; 18] = [
        "c", "cc", "cpp", "cu", "cuf", "cuh", "cxx", "f", "f90", "h", "hh", "hpp", "hxx", "inc", "inl", "jl", "py",
        "rs",
    ];
    let mut endings =
        last_part(word).split('.').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next());
    endings.any(|ending| ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending)))
}

#[cfg(test)]
#[test]
fn only_folders_are_left_out() {
    let paths = Paths::new(&["build/me/model.whl".into()], false);
    for (text, expected) in [
        ("build/me/model.whl: lib/_C.so", "model.whl: lib/_C.so"),
        (r#"&"/home/me/k.cu", C:\me\k.cu and ../me/k.cu"#, r#"&"k.cu", k.cu and k.cu"#),
        (r#"&"secret/src/k.cu" me\k.cuh:12 (me/t.py)"#, r#"&"k.cu" k.cuh:12 (t.py)"#),
        ("/home/me/train.py(12): step", "train.py(12): step"),
        ("load:/home/me/a.pt file:///home/me/b.pt {/home/me/c} `/home/me/d`", "load:a.pt file:b.pt {c} `d`"),
        ("in /home/me/My Big Secret/src/c.py and/or", "in c.py and/or"),
        ("// R11 / 10 /* attention/qkv */", "// R11 / 10 /* attention/qkv */"),
    ] {
        assert_eq!(paths.text(text), expected);
        assert_eq!(Paths::new(&[], true).text(text), text);
    }
}
