use std::collections::BTreeSet;

use cudump_binary::{Target, Variant};

use crate::gpus::Gpu;
use crate::names::Pattern;

/// Which kernels are wanted. The default is all of them.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Query {
    pub(crate) patterns: Vec<Pattern>,
    /// Mangled names. If there are any, no other function is wanted.
    pub(crate) symbols: BTreeSet<String>,
    pub(crate) arch: Vec<Target>,
    pub(crate) device_functions: bool,
    pub(crate) relocatable: bool,
    /// Only the cubins that it loads.
    pub(crate) gpu: Option<&'static Gpu>,
}

impl Query {
    /// Adds those whose mangled or demangled name contains `pattern`, in which `*` is any text and `^` and `$` are the
    /// ends.
    pub fn name(mut self, pattern: &str) -> Self {
        let Ok(pattern) = pattern.parse::<Pattern>();
        self.patterns.push(pattern);
        self
    }

    /// Exactly these functions. Unlike a pattern, this spares the demangling of all others.
    #[doc(hidden)]
    pub fn of_symbols<'a>(mangled: impl IntoIterator<Item = &'a str>) -> Self {
        Self { symbols: mangled.into_iter().map(String::from).collect(), ..Self::default() }
    }

    /// Adds those for an architecture. `sm_90` includes `sm_90a`.
    pub fn arch(mut self, target: Target) -> Self {
        self.arch.push(target);
        self
    }

    /// Whether to include the device functions that were not inlined or placed within a kernel.
    pub fn device_functions(self, is_wanted: bool) -> Self {
        Self { device_functions: is_wanted, ..self }
    }

    /// Whether to include the relocatable code that linked code was made from, and a profile's kernels that never ran.
    pub fn relocatable(self, is_wanted: bool) -> Self {
        Self { relocatable: is_wanted, ..self }
    }

    pub(crate) fn includes(&self, target: Target) -> bool {
        self.arch.is_empty() || self.arch.iter().any(|&wanted| covers(wanted, target))
    }
}

pub(crate) fn covers(wanted: Target, target: Target) -> bool {
    wanted == target || wanted == Target { variant: Variant::Plain, ..target }
}
