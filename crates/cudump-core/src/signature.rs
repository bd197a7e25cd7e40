//! Demangled names of kernels, which each tool spells in its own way.

use crate::wording::words;

/// `void ns::scale<float>(float*, int)`, taken apart.
pub struct Signature<'n> {
    /// `ns::scale<float>`.
    pub name: &'n str,
    /// `float*, int`.
    pub parameters: Option<&'n str>,
}

/// Words that only some demanglers write, or that they put in different places.
const NOISE: [&str; 4] = ["const", "volatile", "void", "operator"];

impl<'n> Signature<'n> {
    pub fn new(text: &'n str) -> Self {
        let text = text.rsplit_once(" [clone ").map_or(text, |(text, _)| text);
        let last_group = outermost(text).filter(|&(_, character)| character == '(').last();
        let Some((start, _)) = last_group.filter(|&(start, _)| start > 0 && text.ends_with(')')) else {
            return Self { name: text, parameters: None };
        };
        let (name, parameters) = (text[..start].trim_end(), &text[start + 1..text.len() - 1]);
        let result_end = outermost(name).filter(|&(_, character)| character == ' ').last();
        Self { name: result_end.map_or(name, |(end, _)| &name[end + 1..]), parameters: Some(parameters) }
    }

    /// `ns::scale`, and the rest if it is a template.
    pub fn split(&self) -> (&'n str, &'n str) {
        let is_start = |&(at, character): &(usize, char)| character == '<' && !self.name[at..].starts_with("<unnamed>");
        self.name.split_at(outermost(self.name).find(is_start).map_or(self.name.len(), |(at, _)| at))
    }

    /// The same for every spelling of a function, and for its overloads.
    pub fn key(&self) -> String {
        key_of(self.name)
    }

    /// The same for every instantiation of a template.
    pub fn template_key(&self) -> String {
        key_of(self.split().0)
    }

    /// Tells overloads apart. NVIDIA's demangler writes `T1` for a template's parameter, so this may differ for one kernel.
    pub fn parameters_key(&self) -> String {
        key_of(self.parameters.unwrap_or_default())
    }
}

/// The characters that lie in no brackets, and the brackets that open there.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut round, mut others) = (0_usize, 0_usize);
    text.char_indices().filter(move |&(_, character)| {
        let is_outside = round + others == 0;
        match character {
            '(' => round += 1,
            ')' => round = round.saturating_sub(1),
            // In round brackets, these may be comparisons.
            '<' | '[' | '{' if round == 0 => others += 1,
            '>' | ']' | '}' if round == 0 => others = others.saturating_sub(1),
            _ => {}
        }
        is_outside
    })
}

/// What lies in round brackets goes: casts, as in `(int)128`, and the parameters of the function around a lambda.
fn key_of(name: &str) -> String {
    let name = name.replace("<unnamed>", "").replace("(instance ", "#(");
    let (mut key, mut depth, mut is_instance) = (String::new(), 0_usize, false);
    let mut words = words(&name, &['_', '$']).peekable();
    while let Some(word) = words.next() {
        let is_number = word.starts_with(|character: char| character.is_ascii_digit());
        let is_kept = depth == 0 || depth == 1 && std::mem::take(&mut is_instance);
        let word = match word {
            "#" => {
                is_instance = depth == 0 && words.peek() == Some(&"(");
                continue;
            }
            "(" | ")" => {
                depth = if word == "(" { depth + 1 } else { depth.saturating_sub(1) };
                continue;
            }
            _ if !is_kept || NOISE.contains(&word) => continue,
            "true" => "1",
            "false" => "0",
            "*" | "-" => word,
            _ if is_number => word.trim_end_matches(['u', 'l', 'U', 'L']),
            _ if word.len() == 1
                && !word.starts_with(|character: char| character.is_ascii_alphabetic() || character == '_') =>
            {
                continue;
            }
            _ => word,
        };
        key.extend([word, " "]);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_a_name_apart() {
        let signature =
            Signature::new("std::enable_if<(1)>(0), void>::type <unnamed>::k<f(int)::{lambda()#1}>(T1, int (*)())");
        assert_eq!(signature.split(), ("<unnamed>::k", "<f(int)::{lambda()#1}>"));
        assert_eq!(signature.parameters, Some("T1, int (*)()"));
        for plain in ["ampere_sgemm_nn", "Memcpy HtoD", "(string 7)", "", ")("] {
            assert_eq!(Signature::new(plain).name, plain);
        }
    }

    #[test]
    fn spellings_of_one_kernel_have_one_key() {
        let key = |text| Signature::new(text).key();
        let gnu = "void (anonymous namespace)::k<128u, true, -1, float const*, f(int)::{lambda(int)#2}::operator()() const::X>(int)";
        let nvidia = "void <unnamed>::k<(unsigned int)128, (bool)1, (int)-1, const float *, \
                      f(int)::[lambda(int) (instance 2)]::operator ()() const::X>(T1)";
        assert_eq!(key(gnu), key(nvidia));
        for (from, to) in [("128u", "64u"), ("true", "false"), ("-1", "1"), ("const*", "const"), ("#2", "#3")] {
            assert_ne!(Signature::new(&gnu.replace(from, to)).key(), key(nvidia), "{from}");
        }
    }
}
