//! Makes the nodes of a formula, and works out at once what needs no register.

use super::formula::{Formula, Node};
use super::primitive::Primitive;
use super::variable::Variable;

/// The first nodes of every builder.
const ZERO: usize = 0;
const FALSE: usize = 1;
const TRUE: usize = 2;
/// Where each of three inputs is 1 in a table of eight bits.
const TABLE_INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

pub struct Builder {
    nodes: Vec<Node>,
}

impl Builder {
    pub fn new() -> Self {
        let mut nodes = Vec::with_capacity(32);
        nodes.extend([Node::Number(0), Node::Truth(false), Node::Truth(true)]);
        Self { nodes }
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.iter().position(|&known| known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn number(&mut self, number: u32) -> usize {
        self.add(Node::Number(number))
    }

    pub fn constant(&self, index: usize) -> Option<u32> {
        match self.nodes[index] {
            Node::Number(number) => Some(number),
            Node::Truth(truth) => Some(truth.into()),
            _ => None,
        }
    }

    fn is_truth(&self, index: usize) -> bool {
        match self.nodes[index] {
            Node::Truth(_) | Node::Read(Variable::Truth(_)) | Node::Any(_) => true,
            Node::Apply(primitive, _) => primitive.is_comparison(),
            Node::Choose([_, yes, _]) => self.is_truth(yes),
            _ => false,
        }
    }

    pub fn as_word(&mut self, index: usize) -> usize {
        if !self.is_truth(index) {
            return index;
        }
        let one = self.number(1);
        self.choose(index, one, ZERO)
    }

    pub fn as_truth(&mut self, index: usize) -> usize {
        if self.is_truth(index) {
            return index;
        }
        let is_zero = self.apply(Primitive::Equal, [index, ZERO, ZERO]);
        self.not(is_zero)
    }

    pub fn not(&mut self, index: usize) -> usize {
        match self.nodes[index] {
            Node::Choose([inner, FALSE, TRUE]) => inner,
            _ => self.choose(index, FALSE, TRUE),
        }
    }

    pub fn choose(&mut self, condition: usize, mut yes: usize, mut no: usize) -> usize {
        let condition = self.as_truth(condition);
        if self.is_truth(yes) != self.is_truth(no) {
            (yes, no) = (self.as_word(yes), self.as_word(no));
        }
        match (condition, yes, no) {
            (TRUE, ..) => yes,
            (FALSE, ..) => no,
            (_, TRUE, FALSE) => condition,
            _ if yes == no => yes,
            _ => self.add(Node::Choose([condition, yes, no])),
        }
    }

    pub fn binary(&mut self, primitive: Primitive, a: usize, b: usize) -> usize {
        self.apply(primitive, [a, b, ZERO])
    }

    pub fn apply(&mut self, primitive: Primitive, operands: [usize; 3]) -> usize {
        use Primitive::*;
        if let [a, b, _] = operands
            && matches!(primitive, And | Or | Xor | Equal)
            && self.is_truth(a)
            && self.is_truth(b)
        {
            let (a, b) = if self.constant(b).is_some() { (b, a) } else { (a, b) };
            let not_b = self.not(b);
            return match primitive {
                And => self.choose(a, b, FALSE),
                Or => self.choose(a, TRUE, b),
                Xor => self.choose(a, not_b, b),
                _ => self.choose(a, b, not_b),
            };
        }
        let operands @ [a, b, _] = operands.map(|operand| self.as_word(operand));
        match (primitive, operands.map(|operand| self.constant(operand))) {
            (_, [Some(a), Some(b), Some(c)]) if primitive.is_comparison() => FALSE + primitive.of(a, b, c) as usize,
            (_, [Some(a), Some(b), Some(c)]) => self.number(primitive.of(a, b, c)),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShift, [_, Some(0), _]) => a,
            (Multiply, [_, Some(1), _]) | (And, [_, Some(u32::MAX), _]) => a,
            (Add | Or | Xor, [Some(0), ..]) | (Multiply, [Some(1), ..]) | (And, [Some(u32::MAX), ..]) => b,
            (Multiply | HighProduct | SignedHighProduct | And, [Some(0), ..] | [_, Some(0), _]) => ZERO,
            (ShiftLeft | ShiftRight, [Some(0), ..] | [_, Some(32..), _]) => ZERO,
            (Less, [_, Some(0), _]) => FALSE,
            _ => self.add(Node::Apply(primitive, operands)),
        }
    }

    /// Writes the function with as few ands, ors and xors as splitting on one input allows.
    pub fn table(&mut self, inputs: [usize; 3], mut table: u8) -> usize {
        let is_truth = self.is_truth(inputs[0]);
        let all = if is_truth { TRUE } else { self.number(u32::MAX) };
        let none = if is_truth { FALSE } else { ZERO };
        for (index, &input) in inputs.iter().enumerate().filter(|&(_, &input)| input == all || input == none) {
            table = fixing(table, index)[usize::from(input == all)];
        }
        let mut used: Vec<_> = (0..3).filter(|&index| fixing(table, index)[0] != fixing(table, index)[1]).collect();
        used.sort_by_key(|&index| self.constant(inputs[index]).is_none());
        let is_simple = |&&index: &&usize| {
            let [off, on] = fixing(table, index);
            off == !on || [off, on].iter().any(|&half| half == 0 || half == 0xff)
        };
        let Some(&index) = used.iter().find(is_simple).or(used.first()) else {
            return if table == 0 { none } else { all };
        };
        let (input, [off, on]) = (inputs[index], fixing(table, index));
        let inverse = self.binary(Primitive::Xor, input, all);
        let mut with = |primitive, input, table| {
            let rest = self.table(inputs, table);
            self.binary(primitive, input, rest)
        };
        match (off, on) {
            (0, _) => with(Primitive::And, input, on),
            (_, 0) => with(Primitive::And, inverse, off),
            (_, 0xff) => with(Primitive::Or, input, off),
            (0xff, _) => with(Primitive::Or, inverse, on),
            _ if off == !on => with(Primitive::Xor, input, off),
            _ => {
                let halves = (with(Primitive::And, input, on), with(Primitive::And, inverse, off));
                self.binary(Primitive::Or, halves.0, halves.1)
            }
        }
    }

    /// Leaves out the nodes that no result needs.
    pub fn finish(mut self, mut results: Vec<(Variable, usize)>) -> Formula {
        let mut is_needed = vec![false; self.nodes.len()];
        results.iter().for_each(|&(_, index)| is_needed[index] = true);
        for index in (0..self.nodes.len()).rev() {
            if is_needed[index] {
                self.nodes[index].operands_mut().iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        let (mut nodes, mut new_indices) = (Vec::new(), Vec::with_capacity(self.nodes.len()));
        for (mut node, is_needed) in self.nodes.into_iter().zip(is_needed) {
            new_indices.push(nodes.len());
            if is_needed {
                node.operands_mut().iter_mut().for_each(|operand| *operand = new_indices[*operand]);
                nodes.push(node);
            }
        }
        results.iter_mut().for_each(|(_, index)| *index = new_indices[*index]);
        Formula { nodes, results }
    }
}

/// The table with one input held at 0, and at 1.
fn fixing(table: u8, input: usize) -> [u8; 2] {
    let (ones, distance) = (TABLE_INPUTS[input], 4 >> input);
    let (off, on) = (table & !ones, table & ones);
    [off | off << distance, on | on >> distance]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_is_rebuilt() {
        for table in 0..=u8::MAX {
            let mut builder = Builder::new();
            let inputs = TABLE_INPUTS.map(|bits| builder.number(bits.into()));
            let result = builder.table(inputs, table);
            assert_eq!(builder.constant(result).map(|bits| bits as u8), Some(table));
        }
    }
}
