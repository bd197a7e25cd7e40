//! Where the lanes of each warp are in one execution of an access.

use cudump_threads::{
    Access, Expression, ParameterIndex, Sources, Space, Spread, Symbol, Term, ThreadSet, Trace, WARP_SIZE,
};

/// `cudaMalloc` aligns to more.
const ALLOCATION_ZEROS: u32 = 8;

/// One active thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lane {
    pub number: u8,
    /// Lanes of different rows are apart by a multiple of some stride that is not known.
    pub row: u8,
    /// From the first lane of the warp, but for its low 8 bits.
    pub offset: i64,
}

/// Warps that are alike count once.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Warp {
    pub lanes: Vec<Lane>,
    /// How many low bits are 0 in all that is added to the offsets.
    pub zeros: u32,
    /// The parameter that parts its rows. There is none if there is one row, if something else does, or if it counts
    /// bytes.
    pub stride: Option<ParameterIndex>,
}

pub struct Footprint {
    pub expression: Expression,
    pub threads: ThreadSet,
    pub warps: Vec<Warp>,
    /// The pointer parameter that it is within.
    pub pointer: Option<ParameterIndex>,
    /// Whether the lanes that can be active may never be so together.
    pub is_open: bool,
}

impl Footprint {
    /// `None` if the addresses depend on each lane's data.
    pub fn of(trace: &Trace, access: &Access) -> Option<Self> {
        let (expression, threads) = (trace.expression(access.address), trace.possible_threads(access.active));
        let tests = trace.lane_tests(access.active);
        let is_open = tests.on_data || tests.on_equality;
        let high = trace.expression(access.high);
        let is_high_word = |low: ParameterIndex| {
            high.terms
                .iter()
                .any(|term| term.symbol == Symbol::Parameter(ParameterIndex { offset: low.offset + 4, ..low }))
        };
        let pointer =
            expression.terms.iter().filter(|_| access.space == Space::Global).find_map(|term| match term.symbol {
                Symbol::Parameter(index) if term.factors[0] == 1 && is_high_word(index) => Some(index),
                _ => None,
            });
        let mut footprint = Self { expression, threads, warps: Vec::new(), pointer, is_open };
        for first in (0..footprint.expression.known.len()).step_by(WARP_SIZE) {
            let members = Vec::from_iter((first..first + WARP_SIZE).filter(|&thread| threads.contains(thread)));
            if !members.is_empty() {
                let warp = footprint.warp(&members, access.width)?;
                if !footprint.warps.contains(&warp) {
                    footprint.warps.push(warp);
                }
            }
        }
        (!footprint.warps.is_empty()).then_some(footprint)
    }

    /// How many low bits are 0 in a term of a thread's address.
    pub fn zeros(&self, term: &Term, thread: usize) -> u32 {
        let is_pointer = self.pointer.is_some_and(|pointer| term.symbol == Symbol::Parameter(pointer));
        term.factors[thread].trailing_zeros() + if is_pointer { ALLOCATION_ZEROS } else { term.zeros }
    }

    fn warp(&self, members: &[usize], width: u32) -> Option<Warp> {
        let Expression { known, terms } = &self.expression;
        let first = members[0];
        if members.len() > 1
            && terms
                .iter()
                .any(|term| term.spread == Spread::Thread && members.iter().any(|&one| term.factors[one] != 0))
        {
            return None;
        }
        let varying = Vec::from_iter(
            terms.iter().filter(|term| members.iter().any(|&one| term.factors[one] != term.factors[first])),
        );
        let mut leaders = Vec::new();
        let lane = |&thread: &usize| {
            let is_in_row = |&leader: &usize| varying.iter().all(|term| term.factors[leader] == term.factors[thread]);
            let row = leaders.iter().position(is_in_row).unwrap_or_else(|| {
                leaders.push(thread);
                leaders.len() - 1
            });
            let offset = i64::from(known[thread].wrapping_sub(known[first] & !0xff).cast_signed());
            Lane { number: (thread % WARP_SIZE) as u8, row: row as u8, offset }
        };
        let lanes = members.iter().map(lane).collect();
        let zeros = terms.iter().flat_map(|term| leaders.iter().map(|&thread| self.zeros(term, thread))).min();
        // A stride in bytes, as of PyTorch's tensors, is mostly the size of an element.
        let counts_elements = |term: &Term| {
            members.iter().all(|&one| term.factors[one].wrapping_sub(term.factors[first]).is_multiple_of(width))
        };
        let stride = match varying[..] {
            [term @ Term { symbol: Symbol::Parameter(index), sources, .. }] if !sources.has_any(Sources::DATA) => {
                counts_elements(term).then_some(*index)
            }
            _ => None,
        };
        Some(Warp { lanes, zeros: zeros.unwrap_or(ALLOCATION_ZEROS).min(ALLOCATION_ZEROS), stride })
    }
}

impl Warp {
    pub fn rows(&self) -> usize {
        self.lanes.iter().map(|lane| usize::from(lane.row) + 1).max().unwrap_or(0)
    }

    /// What may be added to the offsets, modulo `period`, so that the access is aligned to its width.
    pub fn shifts(&self, period: i64, width: u32) -> impl Iterator<Item = i64> {
        let all = (0..period).step_by(1 << self.zeros);
        all.filter(move |shift| (self.lanes[0].offset + shift) % i64::from(width) == 0)
    }

    /// For each lane, from the multiple of 128 before the lowest.
    pub fn offsets(&self) -> Vec<Option<u32>> {
        let lowest = self.lanes.iter().map(|lane| lane.offset).min().unwrap_or(0) & !0x7f;
        let of =
            |number| self.lanes.iter().find(|lane| lane.number == number).map(|lane| (lane.offset - lowest) as u32);
        (0..WARP_SIZE as u8).map(of).collect()
    }

    /// The bytes between the first two different addresses.
    pub fn step(&self) -> Option<i64> {
        self.lanes.iter().map(|lane| (lane.offset - self.lanes[0].offset).abs()).find(|&step| step != 0)
    }
}
