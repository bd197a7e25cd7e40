//! The attributes that list instructions. In the text, each entry is a mark after its instruction, and so goes wherever
//! that does.

use cudump_binary::{AttributeFormat, AttributeId, AttributeLayout, DraftAttribute, FieldKind};
use cudump_sass::{Instruction, Operation};

use crate::places::Places;

/// What a cooperative group's mask is if it is in no register.
const ALL_LANES: u32 = u32::MAX;

#[derive(Debug, PartialEq)]
pub struct MarkKind {
    pub name: &'static str,
    pub id: AttributeId,
    /// The first of its words, where the name stands for it.
    pub implied: Option<u32>,
}

const fn kind(name: &'static str, id: AttributeId, implied: Option<u32>) -> MarkKind {
    MarkKind { name, id, implied }
}

/// The first that fits is printed.
pub const KINDS: [MarkKind; 24] = [
    kind(".exit", AttributeId::EXIT_INSTR_OFFSETS, None),
    kind(".reads_block_index", AttributeId::S2RCTAID_INSTR_OFFSETS, None),
    kind(".coop_group", AttributeId::COOP_GROUP_INSTR_OFFSETS, None),
    kind(".warp_wide", AttributeId::INT_WARP_WIDE_INSTR_OFFSETS, None),
    kind(".mbarrier", AttributeId::MBARRIER_INSTR_OFFSETS, None),
    kind(".syscall", AttributeId::SYSCALL_OFFSETS, None),
    kind(".unused_load_bytes", AttributeId::UNUSED_LOAD_BYTE_OFFSET, None),
    kind(".targets", AttributeId::INDIRECT_BRANCH_TARGETS, Some(0)),
    kind(".indirect_call", AttributeId::INDIRECT_BRANCH_TARGETS, Some(1)),
    kind(".indirect_branch", AttributeId::INDIRECT_BRANCH_TARGETS, None),
    kind(".spill", AttributeId::ANNOTATIONS, Some(1)),
    kind(".annotation", AttributeId::ANNOTATIONS, None),
    kind(".load_cache_mode", AttributeId::LD_CACHEMOD_INSTR_OFFSETS, None),
    kind(".system_atomic", AttributeId::ATOM_SYS_INSTR_OFFSETS, None),
    kind(".emulated_f16_atomic", AttributeId::ATOMF16_EMUL_INSTR_OFFSETS, None),
    kind(".emulated_16_bit_atomic", AttributeId::ATOM16_EMUL_INSTR_REG_MAP, None),
    kind(".coroutine_resume", AttributeId::COROUTINE_RESUME_ID_OFFSETS, None),
    kind(".register_map", AttributeId::INSTR_REG_MAP, None),
    kind(".system_membar", AttributeId::SW_WAR_MEMBAR_SYS_INSTR_OFFSETS, None),
    kind(".stack_canary_trap", AttributeId::STACK_CANARY_TRAP_OFFSETS, None),
    kind(".local_async_store", AttributeId::LOCAL_CTA_ASYNC_STORE_OFFSETS, None),
    kind(".ignores_out_of_bounds", AttributeId::IGNOREOOB_CP_ASYNC_BULK_INSTR_OFFSETS, None),
    kind(".live_state", AttributeId::RT_LIVESTATE_SASS_MAP, None),
    kind(".listed", AttributeId::INSTR_OFFSETS, None),
];

/// One entry of such an attribute.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub address: u64,
    /// The attribute's number.
    pub id: u8,
    /// The rest of the entry.
    pub words: Vec<u32>,
    /// Of an indirect branch.
    pub targets: Vec<u64>,
}

impl Mark {
    pub fn new(id: AttributeId, address: u64, words: Vec<u32>) -> Self {
        Self { address, id: id.0, words, targets: Vec::new() }
    }

    /// With the words that its name does not stand for.
    pub fn spelling(&self) -> Option<(&'static str, &[u32])> {
        KINDS.iter().filter(|kind| kind.id.0 == self.id).find_map(|kind| match kind.implied {
            Some(first) => Some((kind.name, self.words.strip_prefix(&[first])?)),
            None => Some((kind.name, &self.words[..])),
        })
    }

    /// What is wrong with the number of its words, if anything.
    pub fn check(&self) -> Result<(), String> {
        let id = AttributeId(self.id);
        let expected = match id.layout() {
            _ if id == AttributeId::COOP_GROUP_INSTR_OFFSETS => self.words.len().min(1),
            Some(AttributeLayout::Annotations) => match self.words[..] {
                [2, size, ..] => 2 + size.div_ceil(4) as usize,
                [1, ..] => 1,
                _ => return Err("expected the kind of the annotation: 1 or 2".into()),
            },
            Some(AttributeLayout::List(fields) | AttributeLayout::Record(fields)) => shape(fields).0 - 1,
            _ => 1,
        };
        match (self.words.len() == expected, self.targets.is_empty() || id == AttributeId::INDIRECT_BRANCH_TARGETS) {
            (false, _) => Err(format!("expected {expected} numbers in all, found {}", self.words.len())),
            (_, false) => Err("this mark takes no labels".into()),
            _ => Ok(()),
        }
    }
}

/// The attributes that need no marks, since an instruction says whether it belongs in them.
pub const EVIDENT: [AttributeId; 2] = [AttributeId::EXIT_INSTR_OFFSETS, AttributeId::S2RCTAID_INSTR_OFFSETS];

pub fn evident(instruction: &Instruction) -> Option<AttributeId> {
    match instruction.operation() {
        Operation::EXIT => Some(AttributeId::EXIT_INSTR_OFFSETS),
        Operation::S2R if instruction.tokens().any(|token| token.text().starts_with("SR_CTAID")) => {
            Some(AttributeId::S2RCTAID_INSTR_OFFSETS)
        }
        _ => None,
    }
}

/// The words of an entry, and which of them is the address.
fn shape(fields: &[FieldKind]) -> (usize, usize) {
    let words = |fields: &[FieldKind]| fields.iter().map(|field| field.size()).sum::<usize>() / 4;
    let before = fields.iter().position(|&field| field == FieldKind::CodeAddress).unwrap_or(0);
    (words(fields), words(&fields[..before]))
}

/// The marks of a function, in the order of its attributes.
#[derive(Default)]
pub struct Marks {
    pub all: Vec<Mark>,
    /// For each attribute, whether the marks say all that it does.
    pub is_covered: Vec<bool>,
    /// The annotations that are about no instruction.
    notes: Vec<u32>,
}

impl Marks {
    pub fn read(attributes: &[DraftAttribute], places: &Places) -> Self {
        let mut marks = Self::default();
        for attribute in attributes {
            let mut notes = Vec::new();
            let is_placed = |mark: &Mark| {
                places.instruction_at(mark.address).is_some()
                    && mark.targets.iter().all(|&target| places.label_at(target).is_some())
            };
            let entries = split(attribute, &mut notes).filter(|entries| entries.iter().all(is_placed));
            marks.is_covered.push(entries.is_some());
            marks.notes.extend(notes.into_iter().filter(|_| entries.is_some()));
            marks.all.extend(entries.into_iter().flatten());
        }
        let groups = || marks.all.iter().filter(|mark| mark.id == AttributeId::COOP_GROUP_INSTR_OFFSETS.0);
        let masks = attributes.iter().position(|attribute| attribute.id == AttributeId::COOP_GROUP_MASK_REGIDS);
        if let Some(masks) = masks.filter(|&masks| attributes[masks].value.len() == 4 * groups().count()) {
            let groups = marks.all.iter_mut().filter(|mark| mark.id == AttributeId::COOP_GROUP_INSTR_OFFSETS.0);
            groups.zip(attributes[masks].view().words()).for_each(|(group, mask)| group.words.push(mask));
            marks.is_covered[masks] = true;
        }
        marks
    }

    pub fn of(&self, id: AttributeId) -> impl Iterator<Item = &Mark> + Clone {
        self.all.iter().filter(move |mark| mark.id == id.0)
    }

    /// The attributes that have these marks of one kind in place of the old ones.
    pub fn join(&self, id: AttributeId, marks: &[&Mark]) -> Vec<DraftAttribute> {
        let entry = |mark: &Mark| {
            let mut words = mark.words.clone();
            let at = match id.layout() {
                _ if id == AttributeId::COOP_GROUP_INSTR_OFFSETS => return vec![mark.address as u32],
                Some(AttributeLayout::List(fields) | AttributeLayout::Record(fields)) => shape(fields).1,
                Some(AttributeLayout::IndirectBranches) => {
                    words.push(mark.targets.len() as u32);
                    words.extend(mark.targets.iter().map(|&target| target as u32));
                    0
                }
                _ => 1,
            };
            words.insert(at, mark.address as u32);
            words
        };
        let of_words = |words: Vec<u32>| DraftAttribute::of_words(id, words);
        let mut attributes: Vec<_> = match id.layout() {
            Some(AttributeLayout::Record(_)) => marks.iter().map(|mark| of_words(entry(mark))).collect(),
            Some(AttributeLayout::Run(..)) => marks
                .chunk_by(|one, next| one.words == next.words)
                .map(|run| {
                    of_words(run[0].words.iter().copied().chain(run.iter().map(|mark| mark.address as u32)).collect())
                })
                .collect(),
            _ => {
                let notes = self.notes.iter().copied().filter(|_| id == AttributeId::ANNOTATIONS);
                let entries = std::iter::once(notes.collect()).chain(marks.iter().map(|mark| entry(mark)));
                fill(entries).into_iter().map(of_words).collect()
            }
        };
        if id == AttributeId::COOP_GROUP_INSTR_OFFSETS && marks.iter().any(|mark| !mark.words.is_empty()) {
            let masks = marks.iter().map(|mark| mark.words.first().copied().unwrap_or(ALL_LANES));
            attributes.insert(0, DraftAttribute::of_words(AttributeId::COOP_GROUP_MASK_REGIDS, masks));
        }
        attributes
    }
}

/// Puts entries in as few values as their size field of 16 bits allows.
fn fill(entries: impl Iterator<Item = Vec<u32>>) -> Vec<Vec<u32>> {
    let mut values: Vec<Vec<u32>> = Vec::new();
    for entry in entries.filter(|entry| !entry.is_empty()) {
        match values.last_mut().filter(|value| 4 * (value.len() + entry.len()) <= u16::MAX.into()) {
            Some(value) => value.extend(entry),
            None => values.push(entry),
        }
    }
    values
}

/// `None` unless it lists instructions and is whole.
fn split(attribute: &DraftAttribute, notes: &mut Vec<u32>) -> Option<Vec<Mark>> {
    let id = attribute.id;
    let has_marks = KINDS.iter().any(|kind| kind.id == id) && attribute.format == AttributeFormat::Sized;
    let layout = id.layout().filter(|_| has_marks && attribute.value.len().is_multiple_of(4))?;
    let words: Vec<u32> = attribute.view().words().collect();
    let (mut rest, mut marks) = (&words[..], Vec::new());
    if let AttributeLayout::Run(..) = layout {
        let (&kind, addresses) = rest.split_first()?;
        return Some(addresses.iter().map(|&address| Mark::new(id, address.into(), vec![kind])).collect());
    }
    while !rest.is_empty() {
        let (length, at) = match (layout, rest) {
            (AttributeLayout::List(fields) | AttributeLayout::Record(fields), _) => shape(fields),
            (AttributeLayout::IndirectBranches, &[_, _, count, ..]) => ((count as usize).saturating_add(3), 0),
            (AttributeLayout::Annotations, [1, ..]) => (2, 1),
            (AttributeLayout::Annotations, &[2, _, size, ..]) => (3 + size.div_ceil(4) as usize, 1),
            (AttributeLayout::Annotations, &[3, size, ..]) => {
                notes.extend(rest.split_off(..2 + size.div_ceil(4) as usize)?);
                continue;
            }
            _ => return None,
        };
        let mut words = rest.split_off(..length)?.to_vec();
        let mut mark = Mark::new(id, words.remove(at).into(), words);
        if layout == AttributeLayout::IndirectBranches {
            mark.targets = mark.words.drain(1..).skip(1).map(u64::from).collect();
        }
        marks.push(mark);
    }
    Some(marks)
}
