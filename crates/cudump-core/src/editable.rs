//! A cubin, or some of its functions, as text that can be edited and assembled.

use cudump_asm::{print_cubin, print_functions};
use cudump_binary::{Fault, Target};

use crate::error::{Result, whole};
use crate::inputs::{Image, Input};
use crate::kernel::Site;
use crate::kernel::search::{Search, Wanted};
use crate::progress::Progress;
use crate::query::Query;
use crate::wording::{count, list};

const CHOICES_SHOWN: usize = 12;

/// Which cubin is wanted, and how much of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// With a name, the text has only those functions, and [`patch`](crate::patch()) puts them back.
    pub query: Query,
    /// Only this module, counted from 1 in its file.
    pub module: Option<usize>,
}

/// A cubin, with the sections of the functions that were named.
struct Candidate<'i, 'f> {
    site: &'i Site,
    image: &'i Image<'f>,
    sections: Vec<usize>,
}

/// The text of `cudump sass --editable`. The options must leave one cubin, or copies of one.
///
/// ```
/// use cudump_core::{Input, Progress, assemble, editable};
///
/// # std::env::set_current_dir("../..")?;
/// let text = editable(&[Input::at("samples/spill.cubin")], &editable::Options::default(), &Progress::hidden())?;
/// let cubin = assemble(&text, &assemble::Options::default())?.cubin;
/// assert_eq!(cubin, std::fs::read("samples/spill.cubin")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn editable(inputs: &[Input], options: &Options, progress: &Progress) -> Result<String> {
    let (text, faults) =
        text(inputs, options, progress).map_or_else(|faults| (String::new(), faults), |text| (text, Vec::new()));
    whole(text, faults)
}

fn text(inputs: &[Input], options: &Options, progress: &Progress) -> std::result::Result<String, Vec<Fault>> {
    let search = Search::new(&options.query, Wanted::Functions, progress);
    let files: Vec<_> = search.files(inputs).collect();
    let mut images = search.all_images(&files);
    let has_modules = !images.is_empty();
    images.retain(|(site, _)| options.module.is_none_or(|module| site.module == module));
    if let Some(module) = options.module.filter(|_| has_modules && images.is_empty()) {
        return Err(vec![Fault::no_match(format_args!("module {module} has no such machine code"))]);
    }
    let is_whole = options.query.patterns.is_empty();
    let candidates = match is_whole {
        true => images.iter().map(|(site, image)| Candidate { site, image, sections: Vec::new() }).collect(),
        false => with_named_functions(&search, &images),
    };
    // Whatever could not be read may have been another candidate.
    let faults = if is_whole && !candidates.is_empty() { search.into_faults() } else { search.finish() };
    let (Some(Candidate { site, image, sections }), true) = (candidates.first(), faults.is_empty()) else {
        return Err(faults);
    };
    let located = |fault: Fault| vec![site.in_file(fault.within(image.location))];
    let bytes = image.unpack().map_err(located)?;
    if candidates[1..]
        .iter()
        .any(|other| other.image.target != image.target || other.image.unpack().ok().as_ref() != Some(&bytes))
    {
        return Err(vec![ambiguity(&candidates)]);
    }
    let text =
        if is_whole { whole_text(&bytes, image.target) } else { print_functions(&bytes, image.target, sections) };
    text.map_err(located)
}

/// The text may be all that is kept, so it is tried. Symbols or relocations that lead nowhere have no spelling.
fn whole_text(cubin: &[u8], target: Target) -> std::result::Result<String, Fault> {
    let text = print_cubin(cubin, target)?;
    match crate::assemble(&text, &Default::default()) {
        Ok(assembled) if assembled.cubin == cubin => Ok(text),
        Ok(_) => Err(Fault::damaged("its text would not give the same bytes again; the cubin looks damaged")),
        Err(error) => {
            Err(Fault::damaged(format_args!("its text would not assemble again ({error}); the cubin looks damaged")))
        }
    }
}

/// A whole name wins over parts of others.
fn with_named_functions<'i, 'f>(search: &Search<'_>, images: &'i [(Site, Image<'f>)]) -> Vec<Candidate<'i, 'f>> {
    let mut found = search.map_units(images, |unit| {
        unit.functions.iter().map(|function| (search.is_named_exactly(&function.name), function.section)).collect()
    });
    if search.query.patterns.len() == 1 && found.iter().any(|&(_, (is_exact, _))| is_exact) {
        found.retain(|&(_, (is_exact, _))| is_exact);
    }
    let candidate = |functions: &[(usize, (bool, usize))]| {
        let (site, image) = &images[functions[0].0];
        Candidate { site, image, sections: functions.iter().map(|&(_, (_, section))| section).collect() }
    };
    found.chunk_by(|one, next| one.0 == next.0).map(candidate).collect()
}

fn ambiguity(candidates: &[Candidate<'_, '_>]) -> Fault {
    let choices = |describe: fn(&Site) -> String| {
        let all = indexmap::IndexSet::<String>::from_iter(candidates.iter().map(|candidate| describe(candidate.site)));
        let more = (all.len() > CHOICES_SHOWN).then(|| "...".to_owned());
        (all.len() > 1).then(|| list(all.into_iter().take(CHOICES_SHOWN).chain(more)))
    };
    let advice = choices(|site| site.target.clone()).map(|targets| format!("pick one with --arch: {targets}"));
    let advice = advice.or_else(|| {
        choices(|site| site.file.clone()).map(|files| format!("name a kernel with -k, or give one file: {files}"))
    });
    let advice = advice.or_else(|| {
        choices(|site| site.module.to_string()).map(|all| format!("pick one with -k, or with --module: {all}"))
    });
    let advice = advice.unwrap_or_else(|| "`cudump extract` writes each to a file of its own".into());
    Fault::invalid_option(format_args!(
        "a text is of one cubin, but there are {}; {advice}",
        count(candidates.len(), "cubin")
    ))
}
