//! `-cfg` and `-bbcfg`: each function's control flow, in the language of Graphviz.

use std::io::{self, Write};
use std::ops::Range;

use cudump_analysis::{Evidence, Graph, Jump, JumpKind};
use cudump_core::ordered;

use super::directives::Style;
use super::document::Document;
use super::labels::Label;
use super::routine::{Part, Routine};
use crate::console::Output;
use crate::text::Text;

/// Instructions that are entered only at the first. With `-cfg` they can be left at several.
struct Node {
    instructions: Range<usize>,
    labels: Vec<Label>,
    /// Counts the nodes without a label.
    number: usize,
}

struct Cluster<'a> {
    routine: &'a Routine<'a>,
    symbol: Option<usize>,
    nodes: Vec<Node>,
}

pub fn write(document: &Document<'_>, basic_blocks: bool, offsets: bool, out: &mut Output) -> io::Result<()> {
    let routines: Vec<_> = document.listed_routines().collect();
    let divide = |routine: &&'_ Routine<'_>| {
        clusters(document, document.routine(routine.section).expect("it is one of them"), basic_blocks)
    };
    let clusters = ordered::collect(&routines, |routine| routine.code.bytes.len() as u64, divide);
    let mut clusters: Vec<_> = clusters.into_iter().flatten().collect();
    let unlabelled = clusters.iter_mut().flat_map(|cluster| &mut cluster.nodes).filter(|node| node.labels.is_empty());
    unlabelled.enumerate().for_each(|(number, node)| node.number = number);

    out.write_all(b"digraph f {\n")?;
    let work = |cluster: &&Cluster<'_>| cluster.nodes.iter().map(|node| 64 * node.instructions.len() as u64).sum();
    ordered::for_each(clusters.iter(), work, |cluster| cluster.format(document, offsets), |text| out.write_all(&text))?;
    out.write_all(b"}\n")
}

fn clusters<'a>(document: &Document<'_>, routine: &'a Routine<'a>, basic_blocks: bool) -> Vec<Cluster<'a>> {
    let code = &routine.code;
    let graph = Graph::new(code, []);
    let mut labels = document.labels.starting_at(routine.section, 0).iter().copied().peekable();
    let mut is_target = vec![false; code.slots.len()];
    code.jumps.iter().flat_map(|jump| &jump.targets).for_each(|&target| is_target[routine.leader(target)] = true);
    let cluster = |(range, &(_, symbol)): (Range<usize>, &(usize, Option<usize>))| {
        let mut nodes: Vec<Node> = Vec::new();
        for position in range.clone() {
            let address = code.slots.at(position).address;
            let here: Vec<_> =
                std::iter::from_fn(|| labels.next_if(|label| label.0 <= address)).map(|label| label.1).collect();
            let ends_node =
                |before: usize| routine.exit_at(before).is_some_and(|jump| basic_blocks || !jump.continues());
            match nodes.last_mut() {
                Some(node) if here.is_empty() && !is_target[position] && !ends_node(position - 1) => {
                    node.instructions.end += 1
                }
                _ => nodes.push(Node { instructions: position..position + 1, labels: here, number: 0 }),
            }
        }
        nodes.retain(|node| graph.block_of(node.instructions.start).is_reachable);
        Cluster { routine, symbol, nodes }
    };
    code.function_ranges().zip(&code.functions).map(cluster).collect()
}

impl Routine<'_> {
    /// Of calls, NVIDIA's tool draws only those of 128-bit code to a relative address.
    fn exit_at(&self, position: usize) -> Option<&Jump> {
        let is_drawn = |jump: &&Jump| {
            jump.kind != JumpKind::Call || (self.code.set.word_size() == 16 && jump.evidence == Evidence::Instruction)
        };
        self.code.jump_at(position).filter(is_drawn)
    }
}

impl Cluster<'_> {
    fn format(&self, document: &Document<'_>, offsets: bool) -> Vec<u8> {
        let mut out = Vec::new();
        let name = self
            .symbol
            .map_or(document.catalog.cubin.section_name(self.routine.section), |index| document.labels.name(index));
        out.extend_from_slice(b"subgraph ");
        quote(&[b"cluster_", name].concat(), &mut out);
        out.extend_from_slice(b" {\n");
        let names: Vec<_> = self.nodes.iter().map(|node| node.name(document)).collect();
        let name_at = |position: usize| {
            let index =
                self.nodes.binary_search_by_key(&self.routine.leader(position), |node| node.instructions.start).ok()?;
            Some(&names[index])
        };
        for (node, name) in self.nodes.iter().zip(&names) {
            out.put(&[b"node [fontname=\"Courier\",fontsize=10,shape=Mrecord];\n", name, b"\n[label=\"{<entry>"]);
            let (exits, last_port) = self.write_fields(document, node, offsets, &mut out);
            out.extend_from_slice(b"}\"]\n");
            let mut edge = |port: &str, side: &[u8], target: &[u8]| {
                out.put(&[name, b":", port.as_bytes(), side, b" -> ", target, b":entry:n [style=solid];\n"]);
            };
            for (number, jump) in exits.iter().enumerate() {
                jump.targets
                    .iter()
                    .filter_map(|&target| name_at(target))
                    .for_each(|target| edge(&format!("exit{number}"), b":e", target));
            }
            let end = node.instructions.end;
            if let Some(next) = (end < self.routine.code.slots.len()).then(|| name_at(end)).flatten()
                && self.routine.code.jump_at(end - 1).is_none_or(Jump::continues)
            {
                edge(&last_port, b":s", next);
            }
        }
        out.extend_from_slice(b"}\n");
        out
    }

    /// Each exit is a field of its own, and so is what follows it. Returns the exits, and the name of the last field.
    fn write_fields(
        &self,
        document: &Document<'_>,
        node: &Node,
        offsets: bool,
        out: &mut Vec<u8>,
    ) -> (Vec<&Jump>, String) {
        let routine = self.routine;
        let mut text = Vec::new();
        node.labels.iter().for_each(|&label| document.write_definition(label, Style::Node, &mut text));
        escape(&text, out);
        let (mut exits, mut port, mut follows_exit) = (Vec::new(), String::from("entry"), false);
        let mut speller = routine.speller(node.instructions.start);
        for position in node.instructions.clone() {
            let exit = routine.exit_at(position);
            if exit.is_some() || follows_exit {
                port = if exit.is_some() {
                    format!("exit{}", exits.len())
                } else {
                    format!("exitpost{}", exits.len() - 1)
                };
                out.put(&[b"|<", port.as_bytes(), b">"]);
            }
            exits.extend(exit);
            follows_exit = exit.is_some();

            let (part, spelled) = (routine.part(position), speller.spell(position));
            text.clear();
            if offsets && part == Part::Second {
                text.pad_to(9);
            } else if offsets {
                text.put_hex(routine.code.slots.at(position).address, 4);
                text.extend_from_slice(b": ");
            }
            text.extend_from_slice(if part == Part::First { b"{ " } else { b"  " });
            text.extend_from_slice(spelled.open_text());
            if !spelled.note.is_empty() {
                text.put(&[b" (*", spelled.note, b"*)"]);
            }
            text.extend_from_slice(if part == Part::Second { b"}\n" } else { b";\n" });
            escape(&text, out);
        }
        (exits, port)
    }
}

impl Node {
    fn name(&self, document: &Document<'_>) -> Vec<u8> {
        let (mut name, mut quoted) = (Vec::new(), Vec::new());
        match self.labels.first() {
            Some(&label) => document.labels.write(label, &mut name),
            None => name = format!("BB{}", self.number).into_bytes(),
        }
        quote(&name, &mut quoted);
        quoted
    }
}

fn quote(name: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in name {
        out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        out.push(byte);
    }
    out.push(b'"');
}

/// For the label of a record, where lines are set flush left.
fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'\n' => out.extend_from_slice(b"\\l"),
            b' ' | b'[' | b']' | b'<' | b'>' | b'{' | b'}' | b'|' | b'"' | b'\\' => {
                out.extend_from_slice(&[b'\\', byte])
            }
            _ => out.push(byte),
        }
    }
}
