//! From text to a [`Source`].

mod comments;
mod container;
mod cursor;
mod directives;
mod statements;

use cudump_binary::Target;
use cudump_sass::{AssemblyError, Diagnostic, InstructionSet};

use self::container::ContainerReader;
pub(crate) use self::cursor::{Cursor, Parsed};
use crate::fingerprint::Origin;
use crate::source::{FunctionText, Source, Span};
use crate::words::FORMAT_VERSION;

/// The directives before the first function.
const HEAD: [&str; 4] = [".origin", ".relocatable", ".toolkit", ".extern"];

impl Source {
    /// Fails only if the version or the target cannot be read. Assembling tells all other mistakes.
    pub fn parse(original: &str) -> Result<Self, AssemblyError> {
        let mut mistakes = Vec::new();
        let text = comments::without_comments(original, &mut mistakes);
        let mut lines = lines(&text);
        let mut next = || lines.next().unwrap_or_else(|| Cursor::new(&text, text.len()..text.len()));
        let head = version(next()).and_then(|()| target(next()));
        let (target, target_span, set) = head.map_err(|mistake| AssemblyError::new(vec![mistake], original))?;

        let mut reader = Reader { mistakes, ..Reader::default() };
        for line in lines {
            reader.line(line).unwrap_or_else(|mistake| reader.mistakes.push(mistake));
        }
        let Reader { origin, is_relocatable, toolkit, externs, functions, container, mut mistakes, .. } = reader;
        let (container_span, container) = (container.span(), container.finish(&mut mistakes));
        Ok(Self {
            text,
            target,
            target_span,
            set,
            origin,
            is_relocatable,
            toolkit,
            externs,
            functions,
            container,
            container_span,
            mistakes,
        })
    }

    /// Whether the text starts as ours does, whatever else is wrong with it.
    pub fn is_recognised(text: &str) -> bool {
        lines(&comments::without_comments(text, &mut Vec::new()))
            .next()
            .is_some_and(|mut line| line.skip_word(".cudump"))
    }
}

/// Those that are not blank.
fn lines(text: &str) -> impl Iterator<Item = Cursor<'_>> {
    let spans =
        text.split_inclusive('\n').scan(0, |start, line| Some(std::mem::replace(start, *start + line.len())..*start));
    spans.map(|span| Cursor::new(text, span)).filter(|cursor| !cursor.is_at_end())
}

fn version(mut line: Cursor<'_>) -> Parsed<()> {
    if !line.skip_word(".cudump") {
        return Err(line.expected(format_args!(
            "`.cudump {FORMAT_VERSION}`, as `cudump sass --editable` prints it; for instructions alone, use --raw"
        )));
    }
    let span = line.rest.clone();
    match line.number("the version of the format", u64::MAX)? {
        1..=FORMAT_VERSION => line.finish(),
        other => Err(Diagnostic::new(
            span,
            format!("this cudump reads version {FORMAT_VERSION} of the format; a later one may read version {other}"),
        )),
    }
}

fn target(mut line: Cursor<'_>) -> Parsed<(Target, Span, &'static InstructionSet)> {
    if !line.skip_word(".target") {
        return Err(line.expected("the architecture, as in `.target sm_90a`"));
    }
    let target: Target = line.peek().parse().map_err(|_| line.expected("an architecture such as sm_90a"))?;
    let span = line.advance(line.peek().len());
    let unknown = || Diagnostic::new(span.clone(), cudump_binary::Fault::cannot_assemble(target).to_string());
    let set = InstructionSet::for_sm(target.number).ok_or_else(unknown)?;
    line.finish().map(|()| (target, span, set))
}

fn toolkit(line: &mut Cursor<'_>) -> Parsed<u32> {
    let (major, minor) = line.peek().split_once('.').unwrap_or((line.peek(), "0"));
    match (major.parse::<u32>(), minor.parse::<u32>()) {
        (Ok(major @ 11..=99), Ok(minor @ 0..=9)) => {
            line.advance(line.peek().len());
            Ok(10 * major + minor)
        }
        _ => Err(line.expected("a release of CUDA from 11.0 on, such as 13.0")),
    }
}

#[derive(Default)]
struct Reader {
    origin: Option<(Origin, Span)>,
    is_relocatable: bool,
    toolkit: Option<u32>,
    externs: Vec<Vec<u8>>,
    functions: Vec<FunctionText>,
    container: ContainerReader,
    mistakes: Vec<Diagnostic>,
    /// Whether the last function takes the next line.
    is_in_function: bool,
}

impl Reader {
    fn line(&mut self, mut line: Cursor<'_>) -> Parsed<()> {
        let word = line.peek();
        let is_label = line.remaining()[word.len()..].starts_with(':');
        match word {
            ".kernel" | ".function" if !is_label => {
                line.advance(word.len());
                let name = line.string("the function's name");
                let (name_bytes, span) = name.clone().unwrap_or_else(|mistake| (Vec::new(), mistake.span));
                let is_kernel = word == ".kernel";
                self.functions.push(FunctionText { name: name_bytes, span, is_kernel, ..FunctionText::default() });
                self.is_in_function = true;
                name.and_then(|_| line.finish())
            }
            _ if !is_label && container::DIRECTIVES.contains(&word) => {
                self.is_in_function = false;
                self.container.line(line)
            }
            _ if !is_label && HEAD.contains(&word) => {
                let span = line.advance(word.len());
                match word {
                    ".origin" => self.origin = Some((Origin(line.wide_number("a hash", u128::MAX)?), span)),
                    ".toolkit" => self.toolkit = Some(toolkit(&mut line)?),
                    ".extern" => self.externs.push(line.string("a function's name")?.0),
                    _ => self.is_relocatable = true,
                }
                line.finish()
            }
            _ => match self.functions.last_mut().filter(|_| self.is_in_function) {
                Some(function) => statements::read(function, line),
                None => Err(line.expected("`.kernel NAME` or `.function NAME` before this")),
            },
        }
    }
}
