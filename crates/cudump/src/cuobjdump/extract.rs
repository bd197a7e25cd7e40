//! `-xelf` and `-xptx`: each entry gets a file of its own in the working directory, and nowhere else.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use cudump_binary::{Cubin, Error};

use super::items::{Code, Item};
use super::names::{Kind, Name, Namer};
use super::{Input, list};
use crate::console::{Console, Outcome, Stop};
use crate::ordered;

/// In bytes, on all common file systems.
const MAX_NAME_LENGTH: usize = 255;

enum Step<'a> {
    Extract(Name, Code<'a>),
    Other(Item<'a>),
}

pub fn run(input: &Input<'_>, cubins: Option<&[String]>, ptx: Option<&[String]>, console: &mut Console) -> Outcome {
    let patterns = |kind| if kind == Kind::Cubin { cubins } else { ptx };
    let steps = || {
        let mut namer = Namer::new(input);
        input.selected().filter_map(move |item| {
            let Item::Code(code) = item else { return Some(Step::Other(item)) };
            match namer.name(Kind::of(&code)?, &code) {
                Ok(name) => matches(&name, patterns(name.kind)?).then_some(Step::Extract(name, code)),
                Err(error) => Some(Step::Other(Item::Damage(error))),
            }
        })
    };
    let names = steps().filter_map(|step| if let Step::Extract(name, _) = step { Some(name) } else { None });
    let mut file_names = FileNames::new(names, input.path);

    let mut extracted = Vec::new();
    let work = |step: &Step<'_>| if let Step::Extract(_, code) = step { code.size_hint() } else { 0 };
    let unpack = |step| {
        let payload = if let Step::Extract(_, code) = &step { code.unpack() } else { Ok(Cow::default()) };
        (step, payload)
    };
    ordered::for_each(steps(), work, unpack, |(step, payload)| match (step, payload) {
        (Step::Extract(name, code), Ok(payload)) => {
            extracted.push(name.kind);
            extract(input, &name, &file_names.take(&name), &code, &payload, console)
        }
        (Step::Other(Item::Member(member)), _) => Ok(input.announce_member(member, console)?),
        (Step::Other(Item::Damage(error)), _) | (_, Err(error)) => Ok(input.report(error, console)?),
        (Step::Other(Item::Code(_)), _) => Ok(()),
    })?;

    for kind in [Kind::Cubin, Kind::Ptx] {
        let Some(patterns) = patterns(kind).filter(|_| !extracted.contains(&kind)) else { continue };
        if input.items.code(input.selection).any(|code| Kind::of(&code) == Some(kind)) {
            let option = if kind == Kind::Cubin { "-lelf" } else { "-lptx" };
            let advice = format!("no name contains '{}'; {option} lists the names", patterns.join("' or '"));
            let is_sound = !console.has_failed();
            console.hint(|| is_sound.then_some(advice))?;
        } else {
            list::report_none(input, kind, console)?;
        }
    }
    Ok(())
}

fn matches(name: &Name, patterns: &[String]) -> bool {
    let name = name.to_bytes();
    let name = String::from_utf8_lossy(&name);
    patterns == ["all"] || patterns.iter().any(|pattern| name.contains(pattern))
}

fn extract(
    input: &Input<'_>,
    name: &Name,
    file_name: &str,
    code: &Code<'_>,
    payload: &[u8],
    console: &mut Console,
) -> Outcome {
    let cubin: Option<Result<Cubin<'_>, Error>> = (name.kind == Kind::Cubin).then(|| Cubin::parse(payload));
    // A damaged cubin is saved as it is, for the user to look into.
    let contents = if let Some(Ok(cubin)) = &cubin { cubin.image() } else { payload };
    save(file_name, contents).map_err(|error| Stop::fatal(format_args!("cannot write '{file_name}': {error}")))?;

    let number = name.number;
    match code.entry().filter(|_| name.kind == Kind::Ptx) {
        None => write!(console.out, "Extracting ELF file {number:4}: {file_name}")?,
        Some(entry) => {
            write!(
                console.out,
                "Extracting PTX file and ptxas options {number:4}: {file_name} -arch={}",
                entry.target()
            )?;
            entry.options().map_or(Ok(()), |options| console.out.write_parts(&[b" ", options]))?;
        }
    }
    writeln!(console.out)?;
    if let Some(Err(error)) = cubin {
        input.report(error.within(code.location()), console)?;
    }
    Ok(())
}

/// Renaming a finished file into place never leaves half a file, and replaces a link instead of writing through it.
fn save(name: &str, contents: &[u8]) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(".")?;
    file.write_all(contents)?;
    file.persist(name)?;
    Ok(())
}

/// Hands out file names that differ even where the file system ignores case. The sets hold them in lower case.
struct FileNames {
    /// The names that entries have by themselves, which no renamed entry may take from them.
    natural: HashSet<String>,
    taken: HashSet<String>,
}

impl FileNames {
    fn new(names: impl Iterator<Item = Name>, input: &Path) -> Self {
        let natural = names.map(|name| file_name(&name, 0).to_lowercase()).collect();
        let here = Path::new(".").canonicalize().ok();
        let input = input.canonicalize().ok().filter(|input| input.parent() == here.as_deref());
        let taken =
            input.iter().filter_map(|input| Some(input.file_name()?.to_string_lossy().to_lowercase())).collect();
        Self { natural, taken }
    }

    fn take(&mut self, name: &Name) -> String {
        let candidates = (0..).map(|attempt| (attempt, file_name(name, attempt)));
        let mut free = candidates.filter(|(attempt, candidate)| {
            let key = candidate.to_lowercase();
            (*attempt == 0 || !self.natural.contains(&key)) && self.taken.insert(key)
        });
        free.next().expect("the attempts never end").1
    }
}

/// The first attempt is the listed name where the file system allows it. Later ones add the entry's number.
fn file_name(name: &Name, attempt: usize) -> String {
    let Name { number, ending, .. } = name;
    let ending = match attempt {
        0 if !name.shows_number => ending.clone(),
        0 | 1 => format!(".{number}{ending}"),
        _ => format!(".{number}-{attempt}{ending}"),
    };
    let is_forbidden =
        |c: char| c.is_control() || std::path::is_separator(c) || (cfg!(windows) && "<>:\"|?*".contains(c));
    let mut stem = String::from_utf8_lossy(&name.stem).replace(is_forbidden, "_");
    while stem.len() + ending.len() > MAX_NAME_LENGTH {
        stem.pop();
    }
    stem + &ending
}
