use std::fmt;
use std::ops::Range;

/// Something wrong or doubtful in source text. [`Display`](fmt::Display) gives `LINE:COLUMN: message`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Counted from 1.
    pub line: usize,
    /// Counted in characters, from 1.
    pub column: usize,
    /// The bytes of the source that it is about. There are none where something is missing.
    pub span: Range<usize>,
    /// What is wrong, and what was expected.
    pub message: String,
}

/// Why source text could not be assembled.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssemblyError {
    /// One for each bad instruction, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

pub const BYTE_ORDER_MARK: char = '\u{feff}';

impl Diagnostic {
    /// Its line and column are left to [`locate`].
    #[doc(hidden)]
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { line: 0, column: 0, span, message: message.into() }
    }
}

impl AssemblyError {
    /// Puts them in the order of the text, and finds their lines and columns.
    #[doc(hidden)]
    pub fn new(mut diagnostics: Vec<Diagnostic>, source: &str) -> Self {
        locate(&mut diagnostics, source);
        Self { diagnostics }
    }
}

/// Sorts them, and finds their lines and columns in one pass over the source.
pub fn locate(diagnostics: &mut [Diagnostic], source: &str) {
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    let (mut line, mut column, mut at) = (1, 1, 0);
    for diagnostic in diagnostics {
        let mut passed = source.get(at..diagnostic.span.start).unwrap_or_default();
        at += passed.len();
        if let Some((earlier_lines, own_line)) = passed.rsplit_once('\n') {
            line += 1 + earlier_lines.bytes().filter(|&byte| byte == b'\n').count();
            (column, passed) = (1, own_line);
        }
        column += passed.chars().filter(|&character| character != BYTE_ORDER_MARK).count();
        (diagnostic.line, diagnostic.column) = (line, column);
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

/// One diagnostic a line.
impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Diagnostic {}
impl std::error::Error for AssemblyError {}
