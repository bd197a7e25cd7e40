//! The spellings of a mangled name.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleNodeType, DemangleOptions, DemangleWrite, ParseOptions, Symbol};
use memchr::memmem;

use crate::wording::{cut, list};

/// CUTLASS nests its templates deeper than the demangler allows by default.
const MAX_DEPTH: u32 = 256;
/// Back references let a short name stand for any amount of text.
const MAX_LENGTH: usize = 256 << 10;
/// Among 20,000 kernels, two share an ID with a chance of 0.6%.
pub const ID_LENGTH: usize = 7;
const ID_DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// `void scale<float>(float*, int)`, or the name as it is if it cannot be demangled.
pub fn demangle(name: &str) -> Cow<'_, str> {
    Parsed::new(name).spell(DemangleOptions::new(), false)
}

/// `scale<float>`.
pub fn demangle_briefly(name: &str) -> Cow<'_, str> {
    Parsed::new(name).spell(briefly(), false)
}

/// The two above, for the price of reading the name once.
pub fn demangle_both(name: &str) -> [Cow<'_, str>; 2] {
    let parsed = Parsed::new(name);
    [DemangleOptions::new(), briefly()].map(|options| parsed.spell(options, false))
}

/// `scale<>`, which all instantiations share. A function that is no template has no brackets.
pub fn template_of(name: &str) -> Cow<'_, str> {
    let demangled = || Parsed::new(name).spell(briefly(), true);
    leading_template(without_static_prefix(name)).map_or_else(demangled, Cow::Owned)
}

/// `scale<>, copy and others`: the first few templates of these kernels.
pub fn some_of(mangled: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 4;
    let mut templates = indexmap::IndexSet::new();
    for name in mangled {
        templates.insert(cut(&template_of(name.as_ref()), 80));
        if templates.len() > SHOWN {
            return format!("{} and others", list(templates.iter().take(SHOWN)));
        }
    }
    list(templates)
}

/// The name up to its first template arguments. Those take the demangler long, and it cannot read them at all if one
/// is a device lambda, which nvcc mangles in a way of its own.
fn leading_template(mangled: &str) -> Option<String> {
    let rest = mangled.strip_prefix("_Z")?;
    let (mut rest, is_nested) = rest.strip_prefix('N').map_or((rest, false), |rest| (rest, true));
    let mut words = Vec::new();
    while words.is_empty() || is_nested && !rest.starts_with('I') {
        rest = rest.trim_start_matches('L');
        let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let word;
        (word, rest) = after.split_at_checked(digits.parse().ok()?)?;
        words.push(if word.starts_with("_GLOBAL__N_") { "(anonymous namespace)" } else { word });
    }
    rest.starts_with('I').then(|| words.join("::") + "<>")
}

fn briefly() -> DemangleOptions {
    DemangleOptions::new().no_params().no_return_type()
}

enum Parsed<'a> {
    Rust(&'a str, rustc_demangle::Demangle<'a>),
    /// Without a symbol if it is not mangled, or cannot be read.
    Cpp(&'a str, Option<Symbol<&'a [u8]>>),
}

impl<'a> Parsed<'a> {
    fn new(name: &'a str) -> Self {
        // Rust's old names are valid C++ ones too, which end in a hash.
        let is_rust =
            name.starts_with("_R") || name.len().checked_sub(20).and_then(|at| name.get(at..at + 3)) == Some("17h");
        if let Some(Ok(symbol)) = is_rust.then(|| rustc_demangle::try_demangle(name)) {
            return Self::Rust(name, symbol);
        }
        // The compiler's copies of a function end in `$` and a number.
        let original =
            name.rsplit_once('$').filter(|(name, copy)| name.starts_with("_Z") && copy.parse::<u32>().is_ok());
        let mangled = without_static_prefix(original.map_or(name, |original| original.0));
        let parsing = ParseOptions::default().recursion_limit(MAX_DEPTH);
        let symbol = mangled.starts_with("_Z").then(|| Symbol::new_with_options(mangled.as_bytes(), &parsing).ok());
        Self::Cpp(mangled, symbol.flatten())
    }

    fn spell(&self, options: DemangleOptions, hides_arguments: bool) -> Cow<'a, str> {
        let mut text =
            Demangled { text: String::new(), room: MAX_LENGTH, nodes: Vec::new(), hides_arguments, hidden: 0 };
        let options = options.recursion_limit(MAX_DEPTH);
        match self {
            Self::Rust(_, symbol) if text.write_string(&format!("{symbol:#}")).is_ok() => text.text.into(),
            Self::Cpp(_, Some(symbol)) if symbol.structured_demangle(&mut text, &options).is_ok() => {
                tidy(text.text).into()
            }
            Self::Rust(name, _) | Self::Cpp(name, _) => (*name).into(),
        }
    }
}

/// The mangled name without what nvcc derives from a source file's path and contents, so the same in every build.
pub fn without_hashes(name: &str) -> Cow<'_, str> {
    if name.len() <= "_INTERNAL_".len() {
        return name.into();
    }
    ["_GLOBAL__N_", "_INTERNAL_"].into_iter().fold(without_static_prefix(name).into(), cut_down_to)
}

/// A few letters and digits that stand for a function in every build, and on every target.
pub fn id_of(mangled: &str) -> String {
    spell_id(identity(mangled))
}

pub fn identity(mangled: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(without_hashes(mangled).as_bytes())
}

pub fn spell_id(identity: u64) -> String {
    (0..ID_LENGTH).map(|place| char::from(ID_DIGITS[(identity >> (5 * place)) as usize % ID_DIGITS.len()])).collect()
}

/// Of each identifier that starts with `mark`, leaves only that.
fn cut_down_to<'a>(name: Cow<'a, str>, mark: &str) -> Cow<'a, str> {
    let (mut kept, mut done) = (String::new(), 0);
    for start in memmem::find_iter(name.as_bytes(), mark) {
        let Some(before) = name.get(done..start) else { continue };
        // An identifier has its length before it, and the one before that may end in a digit too.
        let digits = before.bytes().rev().take(3).take_while(u8::is_ascii_digit).count();
        let with_end = |digits| Some((digits, start + name[start - digits..start].parse::<usize>().ok()?));
        let is_whole = |&(_, end): &(usize, usize)| end >= start + mark.len() && name.is_char_boundary(end);
        if let Some((digits, end)) = (1..=digits).rev().filter_map(with_end).find(is_whole) {
            kept.extend([&name[done..start - digits], mark]);
            done = end;
        }
    }
    if done == 0 { name } else { (kept + &name[done..]).into() }
}

/// With separate compilation, nvcc puts `__nv_static_LENGTH_MODULE_` before the name of what is `static`.
fn without_static_prefix(name: &str) -> &str {
    let rest = || {
        let (length, rest) = name.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?..)?.strip_prefix('_')
    };
    rest().unwrap_or(name)
}

/// An empty parameter pack leaves its comma behind.
fn tidy(mut text: String) -> String {
    for (stray, tidy) in [(", , ", ", "), (", >", ">"), (", )", ")"), ("<, ", "<"), ("(, ", "("), ("> >", ">>")] {
        while text.contains(stray) {
            text = text.replace(stray, tidy);
        }
    }
    text
}

struct Demangled {
    text: String,
    room: usize,
    /// For each open node, whether it is a list of template arguments that is left out.
    nodes: Vec<bool>,
    hides_arguments: bool,
    hidden: usize,
}

impl DemangleWrite for Demangled {
    fn push_demangle_node(&mut self, node: DemangleNodeType) {
        let hides = self.hides_arguments && node == DemangleNodeType::TemplateArgs;
        self.hidden += usize::from(hides);
        self.nodes.push(hides);
    }

    fn write_string(&mut self, text: &str) -> fmt::Result {
        self.room = self.room.checked_sub(text.len()).ok_or(fmt::Error)?;
        if self.hidden == 0 {
            // Dropping the space of `> >` here is much quicker than afterwards.
            if text == ">" && self.text.ends_with("> ") {
                self.text.pop();
            }
            self.text.push_str(text);
        }
        Ok(())
    }

    fn pop_demangle_node(&mut self) {
        self.hidden -= usize::from(self.nodes.pop() == Some(true));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCALE: &str = "_ZN2ns5scaleIfJEEEvPT_i";

    #[test]
    fn hashes_of_paths_are_left_out() {
        let name = "_ZN42_GLOBAL__N__3b6e1a2c_4_k_cu_9d1f0e7b_123451kIN33_INTERNAL_3b6e1a2c_4_k_cu_9d1f0e71TEEEvv";
        assert_eq!(without_hashes(name), "_ZN_GLOBAL__N_1kIN_INTERNAL_1TEEEvv");
        assert_eq!(without_hashes("__nv_static_8__ab12_cu__Z1kv"), "_Z1kv");
        assert_eq!(demangle_briefly("_Z5heavyPfi$3"), "heavy");
        assert_eq!(without_hashes("_Z99_INTERNAL_"), "_Z99_INTERNAL_");
    }

    #[test]
    fn an_id_is_the_same_in_every_build_and_release() {
        assert_eq!([id_of("_Z1kv"), id_of("__nv_static_8__ab12_cu__Z1kv")], ["vp3xbmp"; 2]);
        assert_ne!(id_of("_Z1kv"), id_of("_Z1ki"));
    }

    #[test]
    fn demangles_in_three_lengths() {
        assert_eq!(demangle(SCALE), "void ns::scale<float>(float*, int)");
        assert_eq!(demangle_briefly(SCALE), "ns::scale<float>");
        assert_eq!(template_of(SCALE), "ns::scale<>");
        assert_eq!([template_of("_Z4copy3BoxIiE"), template_of("_ZNK3BoxIiE3getEv")], ["copy", "Box<>::get"]);
        assert_eq!(template_of("_ZN2ns4eachIZ4fillvEUnvdl1_PFvvE4fill1_PiEEvT_"), "ns::each<>");
        assert_eq!(demangle("__nv_static_25__f8c82de5_6_ops_cu_9e0c38__Z1kPi"), "k(int*)");
        assert_eq!(demangle("_ZN7kernels3add17h0123456789abcdefE"), "kernels::add");
        for plain in ["f", "saxpy", "_Z", "__nv_static_99_x"] {
            assert_eq!(demangle(plain), plain);
        }
    }

    #[test]
    fn a_name_that_is_too_deep_or_too_long_stays_mangled() {
        let deep = format!("_Z1f{}i", "P".repeat(100_000));
        let doubling: String =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|n| format!("S_IS{n}_S{n}_E")).collect();
        let check = move || [deep, format!("_Z1f1aIiiE{doubling}")].iter().all(|name| demangle(name) == *name);
        let thread = std::thread::Builder::new().stack_size(crate::ordered::STACK_SIZE).spawn(check);
        assert!(thread.unwrap().join().unwrap());
    }
}
