//! Finds the kernels of a profile among the symbols of a binary, though each tool demangles in its own way.

use std::collections::{HashMap, HashSet};

use crate::names;
use crate::signature::Signature;

/// The kernels that a profile names, each with an index.
#[derive(Default)]
pub struct Launched {
    by_symbol: HashMap<String, Vec<usize>>,
    /// Those without a mangled name, with the key of their parameters if those can tell overloads apart.
    by_key: HashMap<String, Vec<(usize, Option<String>)>>,
    templates: HashSet<String>,
}

impl Launched {
    pub fn add(&mut self, index: usize, name: &str, mangled: Option<&str>) {
        if let Some(mangled) = mangled {
            return self.by_symbol.entry(names::without_hashes(mangled).into()).or_default().push(index);
        }
        let signature = Signature::new(name);
        let is_template = !signature.split().1.is_empty();
        let parameters = signature.parameters.filter(|_| !is_template).map(|_| signature.parameters_key());
        self.by_key.entry(signature.key()).or_default().push((index, parameters));
        self.templates.insert(signature.template_key());
    }

    /// The indices of those that are this symbol. Overloads of a template cannot be told apart by their text, so each of
    /// them counts.
    pub fn find(&self, symbol: &str) -> Vec<usize> {
        let mut found = self.by_symbol.get(&*names::without_hashes(symbol)).cloned().unwrap_or_default();
        if self.has_template_of(symbol) {
            let demangled = names::demangle(symbol);
            let signature = Signature::new(&demangled);
            let is_it = |(_, parameters): &&(usize, Option<String>)| {
                parameters.as_ref().is_none_or(|parameters| *parameters == signature.parameters_key())
            };
            found
                .extend(self.by_key.get(&signature.key()).into_iter().flatten().filter(is_it).map(|&(index, _)| index));
        }
        found
    }

    /// Whether a kernel that is known only by its demangled name has the symbol's template. This is quick to tell.
    pub fn has_template_of(&self, symbol: &str) -> bool {
        !self.templates.is_empty() && self.templates.contains(&template_key(symbol))
    }
}

/// As [`Signature::template_key`] has it.
pub fn template_key(symbol: &str) -> String {
    Signature { name: &names::template_of(symbol), parameters: None }.template_key()
}
