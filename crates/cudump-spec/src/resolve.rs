//! Gives the words of a form their meaning on one architecture.

use crate::description::mnemonic;
use crate::syntax::{self, Block, integer};
use crate::{
    Access, Architecture, Barriers, Bits, Case, Choice, Description, Error, FloatFormat, Form, FormSource, Kind,
};
use crate::{Location, Number, Pattern, Piece, RegisterClass, Syntax, Table, Template, Test};

const MAX_TABLE_BITS: u32 = 14;
const MAX_PART_DEPTH: usize = 16;

pub struct Resolver<'a> {
    description: &'a Description,
    classes: Vec<RegisterClass>,
    floats: [FloatFormat; 5],
    opcode: u128,
    depth: usize,
    /// Whose tables, parts and register names come before the usual ones.
    syntax: Option<&'a Syntax>,
}

/// A fault that is either placed already, in a table or part, or belongs to the line being read.
enum Fault {
    Here(String),
    Placed(Error),
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Here(message)
    }
}

impl Fault {
    fn at(self, location: &Location) -> Error {
        match self {
            Self::Here(message) => location.error(message),
            Self::Placed(error) => error,
        }
    }
}

fn within<T>(location: &Location, result: Result<T, impl Into<Fault>>) -> Result<T, Fault> {
    result.map_err(|fault| Fault::Placed(fault.into().at(location)))
}

impl<'a> Resolver<'a> {
    pub fn new(description: &'a Description, architecture: Architecture) -> Self {
        let family = &description.family;
        let (classes, floats) = (family.register_classes(architecture), family.float_formats(architecture));
        Self { description, classes, floats, opcode: family.opcode_on(architecture).mask(), depth: 0, syntax: None }
    }

    pub fn form(&mut self, source: &FormSource) -> Result<Form, Error> {
        self.unplaced_form(source).map_err(|fault| fault.at(&source.location))
    }

    pub fn form_in(&mut self, source: &FormSource, syntax: &'a Syntax) -> Result<Form, Error> {
        let form = self.form(source)?;
        self.syntax = Some(syntax);
        self.respelled(form, source, syntax).map_err(|fault| fault.at(&source.location))
    }

    fn respelled(&mut self, form: Form, source: &FormSource, syntax: &Syntax) -> Result<Form, Fault> {
        let own = source.clauses.iter().find_map(|(keyword, arguments)| match &arguments[..] {
            [name, template] if keyword == "as" && *name == syntax.name => Some(template),
            _ => None,
        });
        let text = match (own, syntax.is_verbatim) {
            (Some(template), true) => Form { modifiers: self.template(template)?, ..Form::default() },
            (None, true) => return Err(format!("the form has no `as {}`", syntax.name).into()),
            (own, false) => {
                let guard = form.guard.as_ref().and_then(|class| self.class(&class.name)).cloned();
                Form { guard, ..self.text(own.unwrap_or(&source.template))? }
            }
        };
        if let Some(word) = text.domain().exceptions.iter().find_map(|&gap| form.domain().example(gap, 0)) {
            return Err(format!("a table of syntax `{}` has no spelling for {word:#x}", syntax.name).into());
        }
        let Form { mnemonic, modifiers, operands, unspaced, guard, .. } = text;
        Ok(Form { exceptions: form.domain().exceptions, mnemonic, modifiers, operands, unspaced, guard, ..form })
    }

    /// A form that has only the mnemonic, modifiers and operands of the template.
    fn text(&mut self, template: &str) -> Result<Form, Fault> {
        let (head, operands) = template.split_at(template.find([' ', '[']).unwrap_or(template.len()));
        let unspaced = operands.starts_with('[');
        let (mnemonic, modifiers) = head.split_at(mnemonic(template).len());
        if mnemonic.is_empty() {
            return Err("a form starts with its mnemonic".to_owned().into());
        }
        let operands = operands.split(", ").map(str::trim).filter(|operand| !operand.is_empty());
        Ok(Form {
            mnemonic: mnemonic.into(),
            modifiers: self.template(modifiers)?,
            operands: operands.map(|operand| self.template(operand)).collect::<Result<_, _>>()?,
            unspaced,
            ..Form::default()
        })
    }

    fn unplaced_form(&mut self, source: &FormSource) -> Result<Form, Fault> {
        if source.opcode.value & !self.opcode != 0 {
            return Err("the opcode has a bit that this architecture ignores".to_owned().into());
        }
        let mut form = Form {
            guard: self.class("P").cloned(),
            pattern: Pattern::like(source.opcode.value, source.opcode.mask & self.opcode),
            class: self.description.classes.get(source.mnemonic()).cloned(),
            ..self.text(&source.template)?
        };
        form.flow = self.flow(&form)?;
        for (keyword, arguments) in &source.clauses {
            match (keyword.as_str(), arguments.as_slice()) {
                ("on", _) | ("opcode", [_]) => {}
                ("as", [name, _]) => _ = self.description.family.syntax(name)?,
                ("match", _) => form.pattern = self.pattern(form.pattern, arguments)?,
                ("except", [_, ..]) => form.exceptions.push(self.pattern(Pattern::default(), arguments)?),
                ("reads" | "writes", _) => {
                    for word in arguments {
                        form.accesses.extend(self.accesses(keyword == "writes", word)?);
                    }
                }
                ("guard", [name]) if name == "none" => form.guard = None,
                ("guard", [name]) if self.class(name).is_some() => form.guard = self.class(name).cloned(),
                ("barriers", names) if names.iter().all(|name| name == "read" || name == "write") => {
                    let has = |wanted: &str| names.iter().any(|name| name == wanted);
                    form.barriers = Barriers { read: has("read"), write: has("write") };
                }
                _ => return Err(format!("`{keyword} {}` is not understood", arguments.join(" ")).into()),
            }
        }
        if form.domain().example(Pattern::default(), 0).is_none() {
            return Err("no word matches this form".to_owned().into());
        }
        Ok(form)
    }

    /// That of the mnemonic, or else that of a flag among the modifiers, or else that of a test that the opcode allows.
    fn flow(&mut self, form: &Form) -> Result<Option<(String, Pattern)>, Fault> {
        let flows = &self.description.flows;
        let flagged = |piece: &Piece| match piece {
            Piece::Table(Table { bits, entries }) if bits.width() == 1 => {
                Some((flows.get(entries[1].as_ref()?)?.clone(), bits.equal_to(1)))
            }
            _ => None,
        };
        let always = flows.get(&form.mnemonic).map(|flow| (flow.clone(), Pattern::default()));
        let mut found = always.or_else(|| form.modifiers.0.iter().find_map(flagged));
        for (test, flow) in flows.iter().filter(|(member, _)| member.contains('=')) {
            let words = self.pattern(Pattern::default(), std::slice::from_ref(test))?;
            found = found.or(words.and(form.pattern).map(|_| (flow.clone(), words)));
        }
        Ok(found)
    }

    /// A register, or a part for each register that it shows. In brackets is how many: a number, or a table or part
    /// that prints one.
    fn accesses(&mut self, writes: bool, word: &str) -> Result<Vec<Access>, Fault> {
        let (register, count) = word.strip_suffix(']').and_then(|word| word.split_once('[')).unwrap_or((word, "1"));
        let operand = match self.class(register) {
            Some(class) if class.width == 0 => {
                Template(vec![Piece::Number(Number::plain(Kind::Register(class.clone()), Bits::default()))])
            }
            _ => self.placeholder(register)?,
        };
        let mut registers = Vec::new();
        for piece in operand.pieces() {
            match piece {
                Piece::Number(number @ Number { kind: Kind::Register(_), .. }) if !registers.contains(&number) => {
                    registers.push(number);
                }
                _ => {}
            }
        }
        let count = if count.parse::<u8>().is_ok() { Template::text(count) } else { self.placeholder(count)? };
        let is_count = |piece: &&Piece| match piece {
            Piece::Text(text) => text.parse::<u8>().is_ok(),
            Piece::Table(table) => {
                table.entries.iter().flatten().all(|text| text.is_empty() || text.parse::<u8>().is_ok())
            }
            Piece::Choice(choice) => choice.templates().all(|template| template.0.len() < 2),
            Piece::Number(_) => false,
        };
        if registers.is_empty() || count.0.len() > 1 || !count.pieces().iter().all(is_count) {
            return Err(format!("`{word}` is not a register and a count").into());
        }
        let access = |first: &Number| {
            let count = operand.where_shown(first, &count, &Template::text("0"));
            Access { writes, first: first.clone(), count }
        };
        Ok(registers.into_iter().map(access).collect())
    }

    fn single_number(&mut self, text: &str) -> Result<Number, Fault> {
        match <[Piece; 1]>::try_from(self.placeholder(text)?.0) {
            Ok([Piece::Number(number)]) => Ok(number),
            _ => Err(format!("`{text}` is not a single register or number").into()),
        }
    }

    fn class(&self, name: &str) -> Option<&RegisterClass> {
        let renamed = self.syntax.and_then(|syntax| syntax.registers.get(name));
        renamed.or_else(|| self.classes.iter().find(|class| class.name == name))
    }

    fn pattern(&mut self, mut pattern: Pattern, words: &[String]) -> Result<Pattern, Fault> {
        for word in words {
            let test = self.test(word)?;
            let [value] = test.values[..] else { return Err(format!("`{word}` must have one value here").into()) };
            pattern =
                pattern.and(test.bits.equal_to(value)).ok_or(format!("`{word}` contradicts what is before it"))?;
        }
        Ok(pattern)
    }

    /// `BITS=1|2`, or a number or a part that is one, as in `Ra=RZ`. Values are those of the raw bits.
    fn test(&mut self, word: &str) -> Result<Test, Fault> {
        let (subject, values) = word.split_once('=').ok_or(format!("`{word}` is not like BITS=VALUE"))?;
        let number = match subject.starts_with(|first: char| first.is_ascii_digit()) {
            true => Number::plain(Kind::Unsigned, subject.parse()?),
            false => Resolver { syntax: None, classes: self.classes.clone(), ..*self }.single_number(subject)?,
        };
        let value = |text: &str| match number.constant_register() {
            Some((raw, name)) if name == text => Ok(raw),
            _ => Some(integer(text)?).filter(|&v| v <= number.bits.all_ones()).ok_or(format!("`{word}` does not fit")),
        };
        let values = values.split('|').map(value).collect::<Result<_, _>>()?;
        Ok(Test { bits: number.bits, values })
    }

    fn template(&mut self, text: &str) -> Result<Template, Fault> {
        let text = text.replace("\\n", "\n");
        let mut text = text.as_str();
        let mut template = Template::default();
        while let Some((before, rest)) = text.split_once('{') {
            template.push(Piece::Text(before.into()));
            if let Some(after) = rest.strip_prefix('{') {
                template.push(Piece::Text("{".into()));
                text = after;
            } else {
                let (inside, after) = rest.split_once('}').ok_or("a brace is not closed".to_owned())?;
                template.append(&self.placeholder(inside)?);
                text = after;
            }
        }
        template.push(Piece::Text(text.into()));
        Ok(template)
    }

    /// What stands between braces: a part's name, or a flag, table, register or number at some bits.
    fn placeholder(&mut self, text: &str) -> Result<Template, Fault> {
        let Some((name, place)) = text.rsplit_once('@') else { return self.part(self.definition(text, "part")?) };
        let (inverted, place) = place.strip_prefix('~').map_or((false, place), |rest| (true, rest));
        let piece = if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            let bits = table_bits(place.parse()?)?;
            let value = if inverted { 0 } else { bits.all_ones() };
            Piece::Table(Table::flag(name, bits, value))
        } else if let Some(kind) = self.kind(name) {
            Piece::Number(number(kind, inverted, place)?)
        } else {
            let block = self.definition(name, "table")?;
            let entries = within(&block.location, table_entries(block))?;
            let bits = bits_or_start(place, entries.len().ilog2())?;
            if inverted || 1 << bits.width().min(32) != entries.len() as u64 {
                return Err(format!("table `{name}` takes {} bits, not inverted", entries.len().ilog2()).into());
            }
            Piece::Table(Table { bits, entries })
        };
        Ok(Template(vec![piece]))
    }

    fn kind(&self, name: &str) -> Option<Kind> {
        let register = self.class(name).cloned().map(Kind::Register);
        register.or_else(|| Kind::built_in(self.floats).find(|kind| kind.name() == name))
    }

    fn definition(&self, name: &str, keyword: &str) -> Result<&'a Block, String> {
        let definitions = &self.description.definitions;
        let own = self.syntax.and_then(|syntax| definitions.get(&format!("{name}/{}", syntax.name)));
        let found = own.or(definitions.get(name)).filter(|block| (block.keyword == "table") == (keyword == "table"));
        found.ok_or(format!("there is no {keyword} `{name}`"))
    }

    fn part(&mut self, block: &Block) -> Result<Template, Fault> {
        self.depth += 1;
        let header = within(&block.location, syntax::words(&block.header))?;
        let template = match (header.as_slice(), block.body.as_slice()) {
            _ if self.depth > MAX_PART_DEPTH => Err("the part is defined by itself".to_owned().into()),
            ([_, text], []) => self.template(text),
            ([_], [cases @ .., (location, last)]) if last.len() == 2 && last[0] == "else" => {
                let cases = cases.iter().map(|(at, words)| within(at, self.case(words))).collect::<Result<_, _>>()?;
                let otherwise = within(location, self.template(&last[1]))?;
                Ok(Template(vec![Piece::Choice(Choice { cases, otherwise, is_variant: block.keyword == "variant" })]))
            }
            _ => Err("a part is one template, or `when` lines and an `else` line".to_owned().into()),
        };
        self.depth -= 1;
        within(&block.location, template)
    }

    fn case(&mut self, words: &[String]) -> Result<Case, Fault> {
        match words {
            [when, tests @ .., text] if when == "when" && !tests.is_empty() => Ok(Case {
                tests: tests.iter().map(|test| self.test(test)).collect::<Result<_, _>>()?,
                template: self.template(text)?,
            }),
            _ => Err("a case is `when`, its tests, and a template".to_owned().into()),
        }
    }
}

/// `BITS*SCALE+BIAS`, where scale and bias are optional.
fn number(kind: Kind, inverted: bool, place: &str) -> Result<Number, String> {
    let (place, bias) = place.split_at(place.find(['+', '-']).unwrap_or(place.len()));
    let bias = if bias.is_empty() { 0 } else { bias.parse().map_err(|_| format!("`{bias}` is not a number"))? };
    let (place, scale) = place.split_once('*').unwrap_or((place, "1"));
    let scale = Some(integer(scale)?).filter(|scale| scale.is_power_of_two()).ok_or("a scale is a power of two")?;
    let (usual, most) = match &kind {
        Kind::Register(class) => (class.width.into(), 8),
        Kind::Float(format) => (format.width(), format.width()),
        Kind::Unsigned | Kind::Signed | Kind::Target | Kind::Address => (1, 64),
    };
    let bits = bits_or_start(place, usual)?;
    if bits.width() > most {
        return Err(format!("`{}` takes at most {most} bits", kind.name()));
    }
    Ok(Number { kind, bits, inverted, shift: scale.ilog2(), bias })
}

/// A lone position is the start of a field of the usual width.
fn bits_or_start(place: &str, usual_width: u32) -> Result<Bits, String> {
    if place.contains([':', ',']) { place.parse() } else { format!("{place}:{usual_width}").parse() }
}

fn table_bits(bits: Bits) -> Result<Bits, String> {
    Some(bits).filter(|bits| bits.width() <= MAX_TABLE_BITS).ok_or(format!("a table has at most {MAX_TABLE_BITS} bits"))
}

/// `NAME:WIDTH`, then `VALUE=TEXT` or `FIRST..LAST=TEXT`. In the text, `%` stands for the value.
fn table_entries(block: &Block) -> Result<Vec<Option<String>>, Fault> {
    let words = block.words().map_err(Fault::Placed)?;
    let (_, width) = words[0].split_once(':').ok_or("a table starts with NAME:WIDTH".to_owned())?;
    let mut entries = vec![None; 1 << table_bits(format!("0:{width}").parse()?)?.width()];
    for word in &words[1..] {
        let (values, text) = word.split_once('=').ok_or(format!("`{word}` is not like VALUE=TEXT"))?;
        let (first, last) = values.split_once("..").unwrap_or((values, values));
        for value in integer(first)?..=integer(last)? {
            let entry = entries.get_mut(value as usize).ok_or(format!("`{word}` does not fit {width} bits"))?;
            if entry.replace(text.replace('%', &value.to_string())).is_some() {
                return Err(format!("value {value} has two spellings").into());
            }
        }
    }
    Ok(entries)
}
