/// Where `patch` puts the edit, and how it assembles a text.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Each chooses among the cubins that the edit could replace, by a part of the place that an error lists for it.
    /// Without any, the edit replaces the cubin that fits it best, and every identical copy.
    pub at: Vec<String>,
    /// Makes a hazard in the changed code of a text a warning.
    pub allow_hazards: bool,
}
