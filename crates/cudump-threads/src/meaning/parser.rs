//! Reads `catalog/meanings.txt`.

use std::sync::LazyLock;

use cudump_sass::Operation;

use super::primitive::Primitive;
use super::syntax::{Definition, Expression, Form, Function, Meanings, Target, Tested};
use super::variable::Variable;

pub static MEANINGS: LazyLock<Meanings> =
    LazyLock::new(|| parse(cudump_sass::MEANINGS).expect("a test has read this file"));

/// From the loosest to the tightest, as in C.
const OPERATORS: [&[(&str, Primitive)]; 8] = [
    &[("|", Primitive::Or)],
    &[("^", Primitive::Xor)],
    &[("&", Primitive::And)],
    &[("==", Primitive::Equal), ("!=", Primitive::Equal)],
    &[("<", Primitive::Less)],
    &[("<<", Primitive::ShiftLeft), (">>", Primitive::ShiftRight)],
    &[("+", Primitive::Add), ("-", Primitive::Subtract)],
    &[("*", Primitive::Multiply)],
];

/// An error is the line that cannot be read.
fn parse(text: &'static str) -> Result<Meanings, &'static str> {
    let mut parser = Parser::default();
    let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    while let Some(line) = lines.next() {
        parser.tokens = tokens(line);
        while let Some(more) = lines.next_if(|line| line.starts_with("    ")) {
            parser.tokens.extend(tokens(more));
        }
        parser.tokens.reverse();
        let parsed = match line.split_once(':') {
            _ if line.starts_with(' ') => parser.statement(),
            _ if parser.take("define") => parser.definition(),
            head => head.and_then(|(head, operands)| parser.form(head, operands)),
        };
        parsed.filter(|()| parser.tokens.is_empty()).ok_or(line)?;
    }
    Ok(parser.meanings)
}

/// A dot belongs to its word, as in `.U32.U32` and `a.H1`.
fn tokens(mut line: &'static str) -> Vec<&'static str> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.');
    let mut tokens = Vec::new();
    while let Some(first) = line.trim_start().chars().next() {
        line = line.trim_start();
        let length = match is_word(first) {
            true => line.find(|letter| !is_word(letter)).unwrap_or(line.len()),
            false if ["<<", ">>", "==", "!="].iter().any(|pair| line.starts_with(pair)) => 2,
            false => first.len_utf8(),
        };
        tokens.push(&line[..length]);
        line = &line[length..];
    }
    tokens
}

#[derive(Default)]
struct Parser {
    meanings: Meanings,
    /// The rest of the line, last first.
    tokens: Vec<&'static str>,
    names: Vec<&'static str>,
    tested: Tested,
}

impl Parser {
    fn take(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn name(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|&known| known == name)
    }

    /// What stands between parentheses, the first of which has been taken.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn definition(&mut self) -> Option<()> {
        let name = self.tokens.pop()?;
        self.expect("(")?;
        (self.names, self.tested) = (self.list(|parser| parser.tokens.pop())?, Tested::default());
        self.expect("=")?;
        let (body, parameters) = (self.expression()?, self.names.len());
        self.meanings.definitions.push(Definition { name, parameters, body, tested: self.tested.clone() });
        Some(())
    }

    fn form(&mut self, head: &'static str, operands: &'static str) -> Option<()> {
        let (mut operations, mut architectures) = (Vec::new(), 50..=u32::MAX);
        for word in head.split(' ') {
            let bound = |text: &str, open| text.strip_prefix("sm").map_or(Some(open), |number| number.parse().ok());
            match word.split_once("..") {
                Some((first, last)) => architectures = bound(first, 50)?..=bound(last, u32::MAX)?,
                None => operations.push(Operation::from_mnemonic(word)?),
            }
        }
        (self.names, self.tested) = (operands.split(',').map(str::trim).collect(), Tested::default());
        self.tokens.clear();
        let (operands, statements, tested) = (self.names.len(), Vec::new(), Tested::default());
        self.meanings.forms.push(Form { operations, architectures, operands, statements, tested });
        Some(())
    }

    fn statement(&mut self) -> Option<()> {
        let first = self.tokens.pop()?;
        if first == "allow" {
            self.tested.modifiers.extend(self.tokens.drain(..).map(|modifier| modifier.trim_start_matches('.')));
        } else {
            let (target, new_name) = match first {
                "let" => (Target::Let, self.tokens.pop()),
                "high" => (Target::High(self.expect("(").and_then(|()| self.name_in_parentheses())?), None),
                _ => (self.name(first).map(Target::Operand).or(Variable::flag_named(first).map(Target::Flag))?, None),
            };
            self.expect("=")?;
            let value = self.expression()?;
            self.names.extend(new_name);
            self.meanings.forms.last_mut()?.statements.push((target, value));
        }
        self.meanings.forms.last_mut()?.tested = self.tested.clone();
        Some(())
    }

    fn name_in_parentheses(&mut self) -> Option<usize> {
        let name = self.tokens.pop()?;
        self.expect(")").and_then(|()| self.name(name))
    }

    fn expression(&mut self) -> Option<Expression> {
        let condition = self.operators(0)?;
        if !self.take("?") {
            return Some(condition);
        }
        let yes = self.expression()?;
        self.expect(":")?;
        Some(Expression::Call(Function::Choose, vec![condition, yes, self.expression()?]))
    }

    fn operators(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.operators(level + 1)?;
        while let Some(&(token, primitive)) = operators.iter().find(|operator| self.take(operator.0)) {
            left = Expression::Call(Function::Primitive(primitive), vec![left, self.operators(level + 1)?]);
            if token == "!=" {
                left = Expression::Not(Box::new(left));
            }
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Expression> {
        let with_number = |primitive, number, operand| {
            Expression::Call(Function::Primitive(primitive), vec![Expression::Number(number), operand])
        };
        Some(match self.tokens.pop()? {
            "(" => self.expression().filter(|_| self.take(")"))?,
            "!" => Expression::Not(Box::new(self.operand()?)),
            "-" => with_number(Primitive::Subtract, 0, self.operand()?),
            "~" => with_number(Primitive::Xor, u32::MAX, self.operand()?),
            "true" => Expression::Truth(true),
            "false" => Expression::Truth(false),
            "unknown" => Expression::Unknown,
            "lane" => Expression::Lane,
            name if self.take("(") => self.call(name)?,
            word => self.word(word)?,
        })
    }

    fn word(&mut self, word: &'static str) -> Option<Expression> {
        match word.split_once('.') {
            Some(("", modifiers)) => {
                self.tested.modifiers.extend(modifiers.split('.'));
                Some(Expression::Modifiers(modifiers.split('.').collect()))
            }
            Some((name, suffix)) => {
                self.tested.suffixes.push(suffix);
                Some(Expression::Suffix(self.name(name)?, suffix))
            }
            None => {
                let number = word.strip_prefix("0x").map_or(word.parse(), |digits| u32::from_str_radix(digits, 16));
                let named = self.name(word).map(Expression::Name).or(Variable::flag_named(word).map(Expression::Flag));
                number.ok().map(Expression::Number).or(named)
            }
        }
    }

    fn call(&mut self, name: &str) -> Option<Expression> {
        if name == "high" {
            return self.name_in_parentheses().map(Expression::High);
        }
        let arguments = self.list(Self::expression)?;
        let definitions = &self.meanings.definitions;
        let defined = definitions.iter().position(|known| known.name == name && known.parameters == arguments.len());
        let function = match (name, arguments.len(), defined) {
            (_, _, Some(index)) => {
                self.tested.modifiers.extend(&definitions[index].tested.modifiers);
                self.tested.suffixes.extend(&definitions[index].tested.suffixes);
                Function::Defined(index)
            }
            ("table", 4, _) => Function::Table,
            ("shuffle", 2, _) => Function::Shuffle,
            ("ballot", 1, _) => Function::Ballot,
            ("any", 1, _) => Function::Any,
            (name, count, _) => Function::Primitive(Primitive::named(name, count)?),
        };
        Some(Expression::Call(function, arguments))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_forms_fit_one_instruction() {
        let forms = &MEANINGS.forms;
        for (index, form) in forms.iter().enumerate() {
            assert!(!form.statements.is_empty(), "{:?}", form.operations);
            for other in forms[..index].iter().filter(|other| other.operands == form.operands) {
                let (ours, theirs) = (&form.architectures, &other.architectures);
                let overlaps = ours.start() <= theirs.end() && theirs.start() <= ours.end();
                assert!(!overlaps || !form.operations.iter().any(|own| other.operations.contains(own)));
            }
        }
    }

    #[test]
    fn a_mistake_names_its_line() {
        for mistake in ["  d = b", "  d = min(a)", "  d = a +", "  d = (a", "  d = a a", "NOSUCH: d"] {
            assert_eq!(parse(format!("MOV: d, a\n{mistake}").leak()).err(), Some(mistake));
        }
    }
}
