//! Fills a form of `catalog/meanings.txt` with an instruction's operands and modifiers.

use cudump_analysis::Effects;
use cudump_sass::{Instruction, Operand, OperandKind, Register, RegisterFile, Role, Value};

use super::builder::Builder;
use super::formula::{Formula, Node};
use super::parser::MEANINGS;
use super::primitive::Primitive;
use super::syntax::{Expression, Function, Target};
use super::variable::Variable;

/// Every form knows them.
const COMMON_SUFFIXES: [&str; 4] = ["reuse", "CC", "NEG", "INV"];
const PREDICATES_IN_A_WORD: usize = 7;

impl Formula {
    /// What the instruction computes, if a form fits it. With `is_relocated`, its first number is not final.
    pub fn of(instruction: &Instruction, is_relocated: bool) -> Option<Self> {
        let (operation, sm, count) = (instruction.operation(), instruction.set().sm(), instruction.operands().len());
        let form = MEANINGS.forms.iter().find(|form| {
            form.operands == count && form.architectures.contains(&sm) && form.operations.contains(&operation)
        })?;
        let modifiers: Vec<_> = instruction.modifiers().collect();
        let operands: Vec<_> = instruction.operands().map(Source::new).collect();
        let mut suffixes = operands.iter().flat_map(|operand| &operand.suffixes);
        if !modifiers.iter().all(|modifier| form.tested.modifiers.contains(modifier))
            || !suffixes.all(|suffix| COMMON_SUFFIXES.contains(suffix) || form.tested.suffixes.contains(suffix))
        {
            return None;
        }
        let relocated = match is_relocated {
            true => Some(operands.iter().position(|operand| operand.kind == OperandKind::Immediate)?),
            false => None,
        };
        let mut instance = Instance { instruction, modifiers, operands, relocated, builder: Builder::new() };
        let mut names: Vec<_> = (0..count).map(Binding::Operand).collect();
        let mut results = Vec::new();
        for (target, expression) in &form.statements {
            match target {
                Target::Let => names.push(instance.bind(expression, &names)),
                _ => results.extend(instance.assign(target, expression, &names).unwrap_or_default()),
            }
        }
        (!results.is_empty()).then(|| instance.builder.finish(results))
    }
}

struct Source {
    operand: Operand,
    kind: OperandKind,
    suffixes: Vec<&'static str>,
    is_negated: bool,
    is_inverted: bool,
}

impl Source {
    fn new(operand: Operand) -> Self {
        let suffixes: Vec<_> = operand.suffixes().collect();
        let is_negated = operand.is_negated() || suffixes.contains(&"NEG");
        let is_inverted = operand.is_inverted() || suffixes.contains(&"INV");
        Self { operand, kind: operand.kind(), suffixes, is_negated, is_inverted }
    }

    fn register(&self) -> Option<Register> {
        match self.operand.values().next() {
            Some(Value::Register(register)) if self.kind == OperandKind::Register => Some(register),
            _ => None,
        }
    }

    /// For `PR` and `UPR`.
    fn predicate_file(&self) -> Option<RegisterFile> {
        match (self.kind == OperandKind::Name).then(|| self.operand.to_string())?.as_str() {
            "PR" => Some(RegisterFile::Predicate),
            "UPR" => Some(RegisterFile::UniformPredicate),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Binding {
    Operand(usize),
    Node(usize),
    Unknown,
}

struct Instance<'a> {
    instruction: &'a Instruction,
    modifiers: Vec<&'static str>,
    operands: Vec<Source>,
    relocated: Option<usize>,
    builder: Builder,
}

impl Instance<'_> {
    fn assign(&mut self, target: &Target, value: &Expression, names: &[Binding]) -> Option<Vec<(Variable, usize)>> {
        let mut writes = self.instruction.writes();
        let variable = match *target {
            Target::Flag(flag) => writes.any(|access| access.first.file == RegisterFile::ConditionCode).then_some(flag),
            Target::Operand(index) | Target::High(index) => {
                let source = self.operands.get(index)?;
                if let Some(file) = source.predicate_file() {
                    let word = self.evaluate(value, names)?;
                    return Some(self.unpack(file, word));
                }
                let (register, part) = (source.register()?, u8::from(matches!(target, Target::High(_))));
                let is_written = writes.any(|access| access.first == register && access.count > part)
                    && source.operand.role() == Role::Destination;
                Variable::in_file(register.file, usize::from(register.number) + usize::from(part))
                    .filter(|_| is_written)
            }
            Target::Let => None,
        }?;
        let node = self.evaluate(value, names)?;
        let is_truth = matches!(variable, Variable::Truth(_));
        Some(vec![(variable, if is_truth { self.builder.as_truth(node) } else { self.builder.as_word(node) })])
    }

    fn bind(&mut self, expression: &Expression, names: &[Binding]) -> Binding {
        match *expression {
            Expression::Name(index) => names[index],
            _ => self.evaluate(expression, names).map_or(Binding::Unknown, Binding::Node),
        }
    }

    fn evaluate(&mut self, expression: &Expression, names: &[Binding]) -> Option<usize> {
        let node = match expression {
            Expression::Number(number) => Node::Number(*number),
            Expression::Truth(truth) => Node::Truth(*truth),
            Expression::Unknown => return None,
            Expression::Lane => Node::Lane,
            Expression::Flag(flag) => Node::Read(*flag),
            Expression::Modifiers(run) => Node::Truth(self.modifiers.windows(run.len()).any(|own| own == run)),
            Expression::Suffix(name, suffix) => Node::Truth(match names[*name] {
                Binding::Operand(index) => match (*suffix, &self.operands[index]) {
                    ("NEG", source) => source.is_negated,
                    ("INV", source) => source.is_inverted,
                    ("NUMBER", source) => source.kind == OperandKind::Immediate,
                    ("ABS", source) => source.operand.is_absolute(),
                    (_, source) => source.suffixes.contains(suffix),
                },
                _ => false,
            }),
            Expression::Name(name) | Expression::High(name) => {
                let is_high = matches!(expression, Expression::High(_));
                return match names[*name] {
                    Binding::Operand(index) => self.read(index, is_high),
                    Binding::Node(node) => Some(node).filter(|_| !is_high),
                    Binding::Unknown => None,
                };
            }
            Expression::Not(inner) => return self.evaluate(inner, names).map(|inner| self.builder.not(inner)),
            Expression::Call(function, arguments) => return self.call(*function, arguments, names),
        };
        Some(self.builder.add(node))
    }

    fn call(&mut self, function: Function, arguments: &[Expression], names: &[Binding]) -> Option<usize> {
        if let Function::Defined(index) = function {
            let bound: Vec<_> = arguments.iter().map(|argument| self.bind(argument, names)).collect();
            return self.evaluate(&MEANINGS.definitions[index].body, &bound);
        }
        let mut nodes = [self.builder.number(0); 4];
        for (index, argument) in arguments.iter().enumerate() {
            nodes[index] = self.evaluate(argument, names)?;
            // The other side may be unknown.
            if let (Function::Choose, 0, Some(condition)) = (function, index, self.builder.constant(nodes[0])) {
                return self.evaluate(&arguments[if condition == 0 { 2 } else { 1 }], names);
            }
        }
        let ([a, b, c, last], builder) = (nodes, &mut self.builder);
        let node = match function {
            Function::Primitive(primitive) => return Some(builder.apply(primitive, [a, b, c])),
            Function::Choose => return Some(builder.choose(a, b, c)),
            Function::Table => return builder.constant(last).map(|table| builder.table([a, b, c], table as u8)),
            Function::Shuffle => Node::Shuffle([builder.as_word(a), builder.as_word(b)]),
            Function::Ballot => Node::Ballot(builder.as_truth(a)),
            Function::Any => Node::Any(builder.as_truth(a)),
            Function::Defined(_) => return None,
        };
        Some(builder.add(node))
    }

    fn read(&mut self, index: usize, is_high: bool) -> Option<usize> {
        let source = &self.operands[index];
        if let Some(file) = source.predicate_file() {
            return Some(self.pack(file));
        }
        let node = match (source.kind, source.operand.values().next()) {
            _ if self.relocated == Some(index) => Some(Node::Relocated).filter(|_| !is_high)?,
            (OperandKind::Register, Some(Value::Register(register))) => match register.file {
                RegisterFile::Predicate | RegisterFile::UniformPredicate if register.is_constant => Node::Truth(true),
                _ if register.is_constant => Node::Number(0),
                file => Node::Read(Variable::in_file(file, usize::from(register.number) + usize::from(is_high))?),
            },
            (OperandKind::Immediate, Some(Value::Integer(number))) => {
                Node::Number(if is_high { number >> 32 } else { number } as u32)
            }
            (OperandKind::Immediate, Some(Value::Float(number))) if !number.is_nan() && !is_high => {
                Node::Number((number as f32).to_bits())
            }
            (OperandKind::Constant, _) => {
                let address = source.operand.address()?;
                let is_plain = [address.base, address.uniform_base].iter().flatten().all(|index| index.is_constant);
                let offset = u32::try_from(address.offset).ok().filter(|_| is_plain)? + if is_high { 4 } else { 0 };
                Node::Constant { bank: address.bank?, offset }
            }
            (OperandKind::Name, _) if matches!(source.operand.to_string().as_str(), "RZ" | "URZ") => Node::Number(0),
            _ => return None,
        };
        let builder = &mut self.builder;
        let (mut value, zero) = (builder.add(node), builder.number(0));
        if matches!(node, Node::Truth(_) | Node::Read(Variable::Truth(_))) {
            return Some(if source.is_inverted { builder.not(value) } else { value });
        }
        if source.operand.is_absolute() {
            let negative = Some(builder.binary(Primitive::Subtract, zero, value)).filter(|_| !is_high)?;
            value = builder.binary(Primitive::SignedMax, value, negative);
        }
        if source.is_inverted || (source.is_negated && is_high) {
            let all = builder.number(u32::MAX);
            value = builder.binary(Primitive::Xor, value, all);
        } else if source.is_negated {
            value = builder.binary(Primitive::Subtract, zero, value);
        }
        Some(value)
    }

    fn pack(&mut self, file: RegisterFile) -> usize {
        let mut word = self.builder.number(0);
        for number in Effects::of(self.instruction).reads.numbers(file).filter(|&number| number < PREDICATES_IN_A_WORD)
        {
            let Some(predicate) = Variable::in_file(file, number) else { continue };
            let (predicate, place) = (self.builder.add(Node::Read(predicate)), self.builder.number(number as u32));
            let bit = self.builder.binary(Primitive::ShiftLeft, predicate, place);
            word = self.builder.binary(Primitive::Add, word, bit);
        }
        word
    }

    /// With a mask in a register, it is not known which predicates are written.
    fn unpack(&mut self, file: RegisterFile, word: usize) -> Vec<(Variable, usize)> {
        let has_plain_mask = self.operands.last().is_some_and(|mask| mask.kind == OperandKind::Immediate);
        let numbers = Effects::of(self.instruction).writes.numbers(file).collect::<Vec<_>>();
        let unpack_one = |number: usize| {
            let bit = self.builder.number(1 << number);
            let bit = self.builder.binary(Primitive::And, word, bit);
            Some((Variable::in_file(file, number)?, self.builder.as_truth(bit)))
        };
        numbers.into_iter().filter(|_| has_plain_mask).filter_map(unpack_one).collect()
    }
}
