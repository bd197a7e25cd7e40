use cudump_binary::Target;

use super::alignment::Ignored;
use super::regression::Regression;
use crate::kernel::LaunchShape;
use crate::query::Query;

/// What `diff` compares, and how much it tells.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Which kernels. Device functions are always compared.
    pub query: Query,
    /// A pattern for the new side. It and the query must each leave one name, and those two are compared.
    pub new_name: Option<String>,
    /// The architecture of the new side. The query must leave one target for the old side.
    pub new_arch: Option<Target>,
    /// The changes that are listed as regressions.
    pub fail_on: Vec<Regression>,
    /// For two profiles: the percentage by which their kernels may become slower.
    pub max_slowdown: Option<f64>,
    /// The launch for which occupancy is worked out.
    pub launch: LaunchShape,
    /// The differences that do not count.
    pub ignore: Vec<Ignored>,
    /// Whether to give the instructions that differ, as by default.
    pub hunks: bool,
    /// The unchanged instructions around each change: 3 by default.
    pub context: usize,
}

impl Default for Options {
    fn default() -> Self {
        let (query, new_name, new_arch, fail_on, launch, ignore) = Default::default();
        Self { query, new_name, new_arch, fail_on, launch, ignore, max_slowdown: None, hunks: true, context: 3 }
    }
}

impl Options {
    /// `None` if it is that of the old side.
    pub(super) fn new_query(&self) -> Option<Query> {
        let mut query = self.query.clone();
        if let Some(name) = &self.new_name {
            query.patterns.clear();
            query = query.name(name);
        }
        if let Some(arch) = self.new_arch {
            query.arch = vec![arch];
        }
        (self.new_name.is_some() || self.new_arch.is_some()).then_some(query)
    }
}
