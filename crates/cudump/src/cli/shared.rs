//! The arguments that several commands take.

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cudump_binary::Target;
use cudump_core::bytes::Bytes;
use cudump_core::code_name::parse_target;
use cudump_core::kernel::{LaunchShape, SourceTexts};
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::{Input, Query};
use strum::{ParseError, VariantNames};

#[derive(clap::Args)]
pub struct InputArguments {
    /// Binaries, wheels, zips, conda packages or folders; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Json {
    /// Print JSON
    #[arg(long, display_order = 800)]
    pub json: bool,
}

#[derive(clap::Args, Clone, Default)]
pub struct LaunchArguments {
    /// Threads in a block for the occupancy, such as 256 or 32x8 [default: Triton's, the launch bounds, or 256]
    #[arg(long, value_name = "N", value_parser = block_size)]
    pub block_size: Option<u32>,
    /// Dynamic shared memory of a block for the occupancy, such as 4096 or 48KiB [default: Triton's, or unknown]
    #[arg(long, value_name = "BYTES")]
    pub dynamic_shared: Option<Bytes>,
}

#[derive(clap::Args)]
pub struct SourceArguments {
    /// Show source lines with their text, for code that was built with -lineinfo
    #[arg(long)]
    source: bool,
    /// The only folder from which source text is read; implies --source [default: the working directory]
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct KernelArguments {
    /// Only the kernels whose mangled or demangled name contains this, or whose ID it is. * is any text; ^ and $ are the ends
    #[arg(short = 'k', long = "kernel", value_name = "PATTERN")]
    pub patterns: Vec<String>,
    /// Only these architectures: 90 or sm_90, which includes sm_90a, or 90a
    #[arg(long, value_delimiter = ',', value_parser = parse_target)]
    pub arch: Vec<Target>,
    /// Include the relocatable code that the linked code was made from, and a profile's kernels that never ran
    #[arg(long)]
    pub all: bool,
}

impl InputArguments {
    pub fn inputs(&self) -> Vec<Input> {
        self.paths.iter().map(|path| Input::from_argument(path)).collect()
    }
}

impl KernelArguments {
    pub fn is_narrowed(&self) -> bool {
        !self.patterns.is_empty() || !self.arch.is_empty()
    }

    pub fn query(&self) -> Query {
        let query = self.patterns.iter().fold(Query::default(), |query, pattern| query.name(pattern));
        self.arch.iter().copied().fold(query, Query::arch).relocatable(self.all)
    }
}

impl LaunchArguments {
    pub fn shape(&self) -> LaunchShape {
        LaunchShape { block_size: self.block_size, dynamic_shared: self.dynamic_shared.map(|bytes| bytes.0) }
    }
}

impl SourceArguments {
    pub const NO_LINES: &str = "some code has no line information; build it with -lineinfo";

    /// `None` unless source text was asked for.
    pub fn texts(&self) -> Outcome<Option<SourceTexts>> {
        let root = self.source_root.as_deref().or(self.source.then_some(".".as_ref()));
        root.map(SourceTexts::under).transpose().map_err(Stop::fatal)
    }
}

fn block_size(text: &str) -> Result<u32, &'static str> {
    let size = text.split(['x', ',']).try_fold(1_u32, |size, side| size.checked_mul(side.trim().parse().ok()?));
    size.filter(|&size| size > 0).ok_or("write it like 256 or 32x8")
}

/// Parses one of the library's enums, and lists its values in help and completions.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = ParseError> + VariantNames + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
