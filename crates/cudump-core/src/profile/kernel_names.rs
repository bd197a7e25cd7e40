//! Names that fit a column, for kernels of which there may be only the demangled text.

use std::collections::HashMap;
use std::sync::Arc;

use crate::names::{self, ShortName, ShortNames};
use crate::signature::Signature;

/// One for each full name, which comes with its mangled one if that is known.
pub fn short_names(names: &[(&str, Option<&str>)]) -> Vec<Arc<ShortName>> {
    let mut overloads = HashMap::<_, usize>::new();
    names.iter().for_each(|(name, _)| *overloads.entry(Signature::new(name).name).or_default() += 1);
    let source = |&(name, mangled): &(&str, Option<&str>)| match (mangled, Signature::new(name)) {
        (Some(mangled), _) if names::demangle(mangled) != mangled => mangled.to_owned(),
        (_, Signature { name, parameters: Some(parameters) }) if overloads[name] > 1 => {
            format!("{}({parameters})", respelt(name))
        }
        (_, signature) => respelt(signature.name),
    };
    let sources: Vec<_> = names.iter().map(source).collect();
    let short = ShortNames::new(sources.iter().map(String::as_str));
    sources.iter().map(|source| short.of(source).clone()).collect()
}

/// As our demangler would write it.
fn respelt(name: &str) -> String {
    let spellings =
        [("<unnamed>", "(anonymous namespace)"), ("(bool)1", "true"), ("(bool)0", "false"), ("(int)", ""), (" >", ">")];
    spellings.into_iter().fold(name.to_owned(), |name, (theirs, ours)| name.replace(theirs, ours))
}

#[cfg(test)]
#[test]
fn any_spelling_gives_the_short_name() {
    let names = [
        ("void ns::tile<(int)32, (bool)1>(float *)", None),
        ("void ns::scale<float>(T1 *, int)", Some("_ZN2ns5scaleIfEEvPT_i")),
        ("k(int)", None),
        ("k(float)", None),
        ("sgemm_nn", Some("sgemm_nn")),
    ];
    let short = Vec::from_iter(short_names(&names).iter().map(|name| name.fit(40)));
    assert_eq!(short, ["ns::tile<32, true>", "ns::scale<float>", "k(int)", "k(float)", "sgemm_nn"]);
}
