//! Command lines in the manner of NVIDIA's tools: `-short` and `--long` names, values after a space or `=`, and the
//! file anywhere among them.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use crate::console::{Console, Outcome, Stop};

/// The release of NVIDIA's tools whose output is reproduced.
const RELEASE: &str = "13.5";

pub struct Definition<Key> {
    pub key: Key,
    pub short: &'static str,
    pub long: &'static str,
    /// What the help calls the value, or nothing for a switch.
    pub value: Option<&'static str>,
    pub help: &'static str,
}

pub struct Tool<Key: 'static> {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [Definition<Key>],
    /// The short and long names of NVIDIA's options that cudump lacks.
    pub unsupported: &'static [(&'static str, &'static str)],
}

pub struct CommandLine<Key> {
    pub file: PathBuf,
    options: Vec<(Key, String)>,
}

impl<Key: Copy + PartialEq> Tool<Key> {
    /// `None` when help or the version was asked for, and has been printed.
    pub fn parse(&self, arguments: Vec<OsString>, console: &mut Console) -> Outcome<Option<CommandLine<Key>>> {
        let mut arguments = if arguments.is_empty() { vec!["-h".into()] } else { arguments }.into_iter();
        let mut files = Vec::new();
        let mut options = Vec::new();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            match &*text {
                "-h" | "--help" => return self.print_help(console).map(|()| None),
                "-V" | "--version" => return self.print_version(console).map(|()| None),
                option if option.starts_with('-') => options.push(self.parse_option(option, &mut arguments)?),
                _ => files.push(PathBuf::from(argument)),
            }
        }
        match <[PathBuf; 1]>::try_from(files) {
            Ok([file]) => Ok(Some(CommandLine { file, options })),
            Err(files) if files.is_empty() => Err(Stop::fatal("No input file is given")),
            Err(files) => {
                let (first, second) = (files[0].display(), files[1].display());
                Err(Stop::fatal(format_args!("Only one input file can be given, not both '{first}' and '{second}'")))
            }
        }
    }

    fn parse_option(&self, argument: &str, rest: &mut impl Iterator<Item = OsString>) -> Outcome<(Key, String)> {
        let (name, attached) = argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
        let option = self.options.iter().find(|option| name == option.short || name == option.long);
        let option = option.ok_or_else(|| self.unknown(name))?;
        let value = match (option.value, attached) {
            (None, None) => String::new(),
            (None, Some(_)) => return Err(Stop::fatal(format_args!("Option '{name}' takes no value"))),
            (Some(_), Some(value)) => value.to_owned(),
            (Some(what), None) => {
                let missing = || Stop::fatal(format_args!("Option '{name}' needs a value: {name} {what}"));
                rest.next().ok_or_else(missing)?.to_string_lossy().into_owned()
            }
        };
        Ok((option.key, value))
    }

    fn unknown(&self, name: &str) -> Stop {
        if self.unsupported.iter().any(|&(short, long)| name == short || name == long) {
            return Stop::fatal(format_args!("Option '{name}' is not supported by cudump"));
        }
        let names = self.options.iter().flat_map(|option| [option.short, option.long]);
        let distances = names.map(|known| (strsim::damerau_levenshtein(name, known), known));
        match distances.min().filter(|&(distance, _)| distance <= 2) {
            Some((_, nearest)) => Stop::fatal(format_args!("Unknown option '{name}'; did you mean '{nearest}'?")),
            None => Stop::fatal(format_args!("Unknown option '{name}'; --help lists the options")),
        }
    }

    fn print_help(&self, console: &mut Console) -> Outcome {
        writeln!(console.out, "Usage: cudump {} [options] FILE\n\n{}\n\nOptions:", self.name, self.summary)?;
        for Definition { short, long, value, help, .. } in self.options {
            let value = value.map(|value| format!(" {value}")).unwrap_or_default();
            writeln!(console.out, "  {short}, {long}{value}\n        {help}")?;
        }
        Ok(writeln!(
            console.out,
            "  -h, --help\n        Print this help.\n  -V, --version\n        Print the version."
        )?)
    }

    fn print_version(&self, console: &mut Console) -> Outcome {
        let (name, version) = (self.name, env!("CARGO_PKG_VERSION"));
        Ok(writeln!(console.out, "{name}: cudump {version}, which follows NVIDIA's {name} of release {RELEASE}")?)
    }
}

impl<Key: PartialEq> CommandLine<Key> {
    pub fn has(&self, key: Key) -> bool {
        self.last(key).is_some()
    }

    /// The value of an option that takes one. When it is repeated, the last counts.
    pub fn last(&self, key: Key) -> Option<&str> {
        self.options.iter().rfind(|option| option.0 == key).map(|option| &*option.1)
    }

    /// The distinct values of an option that takes a comma-separated list, and may be repeated.
    pub fn list(&self, key: Key) -> Option<Vec<String>> {
        let lists = self.options.iter().filter(|option| option.0 == key);
        let mut seen = std::collections::HashSet::new();
        let values = lists.flat_map(|option| option.1.split(',')).map(str::trim);
        let values = values.filter(|value| !value.is_empty() && seen.insert(*value)).map(str::to_owned).collect();
        self.has(key).then_some(values)
    }
}
