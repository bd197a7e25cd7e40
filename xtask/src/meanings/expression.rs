//! Random integer expressions, as CUDA C and as values. They have no undefined behaviour.

use fastrand::Rng;

/// What an expression is a function of.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub thread: u32,
    pub block: u32,
    pub parameters: [u32; 3],
}

/// A name in the kernel, with its value.
type Leaf = (&'static str, fn(Inputs) -> u32);
/// C with `A`, `B` and `C` for three words, and what it comes to.
type Operation = (&'static str, fn(u32, u32, u32) -> u32);
/// C with `A` and `B`, and for a lane and its `B` the lane whose `A` it gets.
type Shuffle = (&'static str, fn(u32, u32) -> u32);

pub enum Expression {
    Number(u32),
    Leaf(Leaf),
    Operation(Operation, Box<[Self; 3]>),
    Shuffle(Shuffle, Box<[Self; 2]>),
    /// The lanes for which the first is less than the second.
    Ballot(Box<[Self; 2]>),
}

pub const PRELUDE: &str = "typedef unsigned u32; typedef unsigned long long u64; typedef long long i64;
#define PAIR(high, low) ((u64)(high) << 32 | (low))
#define FOLD(pair) ((u32)((u64)(pair) >> 32) * 3 + (u32)(pair))
__device__ __forceinline__ u32 pick(u32 a, u32 b, u32 c) { return a & 1 ? b : a & 2 ? c : a & 4 ? b + c : a & 8 ? 7 : b - c; }
";

/// The first three are the same for all threads, which leads to the uniform instructions.
const LEAVES: [Leaf; 6] = [
    ("p", |inputs| inputs.parameters[0]),
    ("q", |inputs| inputs.parameters[1]),
    ("blockIdx.x", |inputs| inputs.block),
    ("threadIdx.x", |inputs| inputs.thread),
    ("(threadIdx.x * 0x9e3779b9u + r)", |inputs| {
        inputs.thread.wrapping_mul(0x9e37_79b9).wrapping_add(inputs.parameters[2])
    }),
    ("(blockIdx.x * 256 + threadIdx.x)", |inputs| inputs.block.wrapping_mul(256).wrapping_add(inputs.thread)),
];

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn fold(pair: u64) -> u32 {
    ((pair >> 32) as u32).wrapping_mul(3).wrapping_add(pair as u32)
}

fn wide(word: u32) -> i64 {
    word.cast_signed().into()
}

fn permute(a: u32, b: u32, selector: u32) -> u32 {
    u32::from_le_bytes([0, 4, 8, 12].map(|place| pair(b, a).to_le_bytes()[(selector >> place & 7) as usize]))
}

const OPERATIONS: [Operation; 54] = [
    ("A + B", |a, b, _| a.wrapping_add(b)),
    ("A - B", |a, b, _| a.wrapping_sub(b)),
    ("A + B - C", |a, b, c| a.wrapping_add(b).wrapping_sub(c)),
    ("A * B", |a, b, _| a.wrapping_mul(b)),
    ("A * B + C", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
    ("B - A * 16", |a, b, _| b.wrapping_sub(a << 4)),
    ("(A >> 7) + B", |a, b, _| (a >> 7).wrapping_add(b)),
    ("((int)A >> 9) + B", |a, b, _| ((wide(a) >> 9) as u32).wrapping_add(b)),
    ("A & B", |a, b, _| a & b),
    ("A | ~B", |a, b, _| a | !b),
    ("A ^ B", |a, b, _| a ^ b),
    ("A & B | ~A & C", |a, b, c| a & b | !a & c),
    ("A << (B & 31)", |a, b, _| a << (b & 31)),
    ("A >> (B & 31)", |a, b, _| a >> (b & 31)),
    ("(int)A >> (B & 31)", |a, b, _| (wide(a) >> (b & 31)) as u32),
    ("A & (1u << (B & 31)) - 1", |a, b, _| a & ((1 << (b & 31)) - 1)),
    ("A >> 5 & 0x3ff", |a, _, _| a >> 5 & 0x3ff),
    ("(int)(A << 7) >> 19", |a, _, _| (wide(a << 7) >> 19) as u32),
    ("A & ~0xff0u | B << 4 & 0xff0", |a, b, _| a & !0xff0 | b << 4 & 0xff0),
    ("(signed char)A + (unsigned short)B", |a, b, _| (a as i8 as u32).wrapping_add(b & 0xffff)),
    ("(short)A * (short)B", |a, b, _| (a as i16 as u32).wrapping_mul(b as i16 as u32)),
    ("A / (B | 1)", |a, b, _| a / (b | 1)),
    ("A % (B >> 20 | 2)", |a, b, _| a % (b >> 20 | 2)),
    ("(int)A / (int)(B & ~1u | 2)", |a, b, _| (wide(a) / wide(b & !1 | 2)) as u32),
    ("A / 24 + (int)B % 7", |a, b, _| (a / 24).wrapping_add((wide(b) % 7) as u32)),
    ("(int)A / 32", |a, _, _| (wide(a) / 32) as u32),
    ("min(A, B)", |a, b, _| a.min(b)),
    ("max((int)A, max((int)B, (int)C))", |a, b, c| wide(a).max(wide(b)).max(wide(c)) as u32),
    ("min((int)(A + B), (int)C)", |a, b, c| wide(a.wrapping_add(b)).min(wide(c)) as u32),
    ("abs((int)(A | 1))", |a, _, _| wide(a | 1).unsigned_abs() as u32),
    ("__umulhi(A, B) + __mulhi(B, C)", |a, b, c| {
        (((u64::from(a) * u64::from(b)) >> 32) as u32).wrapping_add(((wide(b) * wide(c)) >> 32) as u32)
    }),
    ("__umul24(A, B)", |a, b, _| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)),
    ("__popc(A) + __brev(B)", |a, b, _| a.count_ones().wrapping_add(b.reverse_bits())),
    ("__clz(A) * 64 + __ffs(B)", |a, b, _| a.leading_zeros() * 64 + (b.trailing_zeros() + 1) % 33),
    ("__byte_perm(A, B, C)", |a, b, c| permute(a, b, c)),
    ("__byte_perm(A, B, 0x2610)", |a, b, _| permute(a, b, 0x2610)),
    ("__funnelshift_l(A, B, C)", |a, b, c| (pair(b, a) << (c & 31) >> 32) as u32),
    ("__funnelshift_rc(A, B, C & 63)", |a, b, c| (pair(b, a) >> (c & 63).min(32)) as u32),
    ("A < B ? B : C", |a, b, c| if a < b { b } else { c }),
    ("(int)A >= (int)B && B != C || A == 5", |a, b, c| (wide(a) >= wide(b) && b != c || a == 5).into()),
    ("((int)A > 0) != (B <= C) ? A : -C", |a, b, c| if (wide(a) > 0) != (b <= c) { a } else { c.wrapping_neg() }),
    ("pick(A, B, C)", |a, b, c| [b, c, b.wrapping_add(c), 7, b.wrapping_sub(c)][a.trailing_zeros().min(4) as usize]),
    ("FOLD(PAIR(A, B) + PAIR(B, C) + C)", |a, b, c| fold(pair(a, b).wrapping_add(pair(b, c)).wrapping_add(c.into()))),
    ("FOLD(PAIR(A, B) - PAIR(C, A))", |a, b, c| fold(pair(a, b).wrapping_sub(pair(c, a)))),
    ("FOLD(PAIR(A, B) + (i64)(int)C * 8)", |a, b, c| fold(pair(a, b).wrapping_add_signed(wide(c) * 8))),
    ("FOLD(PAIR(C, A) - (PAIR(A, B) << 3))", |a, b, c| fold(pair(c, a).wrapping_sub(pair(a, b) << 3))),
    ("FOLD((i64)(int)A * (int)B + PAIR(B, C))", |a, b, c| fold(pair(b, c).wrapping_add_signed(wide(a) * wide(b)))),
    ("FOLD(PAIR(A, B) * PAIR(C, A))", |a, b, c| fold(pair(a, b).wrapping_mul(pair(c, a)))),
    ("FOLD(__umul64hi(PAIR(A, B), PAIR(B, C)))", |a, b, c| {
        fold(((u128::from(pair(a, b)) * u128::from(pair(b, c))) >> 64) as u64)
    }),
    ("FOLD(PAIR(A, B) << (C & 63) ^ PAIR(B, A) >> (C & 63))", |a, b, c| {
        fold(pair(a, b) << (c & 63) ^ pair(b, a) >> (c & 63))
    }),
    ("FOLD((i64)PAIR(A, B) >> (C & 63))", |a, b, c| fold((pair(a, b).cast_signed() >> (c & 63)) as u64)),
    ("(PAIR(A & 1, B) <= PAIR(C & 1, A)) + 2 * ((i64)PAIR(B, A) > (int)C)", |a, b, c| {
        u32::from(pair(a & 1, b) <= pair(c & 1, a)) + 2 * u32::from(pair(b, a).cast_signed() > wide(c))
    }),
    ("FOLD(min((i64)PAIR(A, B), (i64)PAIR(C, A)))", |a, b, c| {
        fold(pair(a, b).cast_signed().min(pair(c, a).cast_signed()) as u64)
    }),
    ("FOLD(PAIR(A, B) / PAIR(C & 3, C | 1))", |a, b, c| fold(pair(a, b) / pair(c & 3, c | 1))),
];

const SHUFFLES: [Shuffle; 5] = [
    ("__shfl_sync(~0u, A, B)", |_, b| b & 31),
    ("__shfl_sync(~0u, A, B, 8)", |lane, b| lane & 24 | b & 7),
    ("__shfl_up_sync(~0u, A, B & 31, 16)", |lane, b| if lane & 15 >= b & 31 { lane - (b & 31) } else { lane }),
    ("__shfl_down_sync(~0u, A, B & 31)", |lane, b| if lane + (b & 31) < 32 { lane + (b & 31) } else { lane }),
    ("__shfl_xor_sync(~0u, A, B & 31)", |lane, b| lane ^ b & 31),
];

/// Small ones, powers of two and the edges of the range are as likely as any others.
pub fn word(random: &mut Rng) -> u32 {
    match random.u8(..5) {
        0 => random.u32(..40),
        1 => 1 << random.u32(..32),
        2 => (1_u32 << random.u32(..32)).wrapping_neg(),
        3 => [0, u32::MAX, i32::MAX as u32, 0xffff][random.usize(..4)],
        _ => random.u32(..),
    }
}

impl Expression {
    /// `may_shuffle` is for a place that all lanes are sure to reach.
    pub fn random(random: &mut Rng, depth: u32, is_uniform: bool, may_shuffle: bool) -> Self {
        let kind = random.u8(..20);
        let mut part = || Self::random(random, depth.saturating_sub(1), is_uniform, false);
        match kind {
            _ if depth == 0 && kind < 4 => Self::Number(word(random)),
            _ if depth == 0 || (kind < 5 && !may_shuffle) => {
                Self::Leaf(LEAVES[random.usize(..if is_uniform { 3 } else { LEAVES.len() })])
            }
            0 => Self::Ballot(Box::new([part(), part()])),
            1..3 => {
                let parts = Box::new([part(), part()]);
                Self::Shuffle(SHUFFLES[random.usize(..SHUFFLES.len())], parts)
            }
            _ => {
                let parts = Box::new([part(), part(), part()]);
                Self::Operation(OPERATIONS[random.usize(..OPERATIONS.len())], parts)
            }
        }
    }

    pub fn text(&self) -> String {
        let filled = |template: &str, parts: &[Self]| {
            let words = template.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric());
            let fill = |word: &str| match word.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric()) {
                name @ ("A" | "B" | "C") => parts[usize::from(name.as_bytes()[0] - b'A')].text() + &word[1..],
                _ => word.into(),
            };
            format!("(u32)({})", String::from_iter(words.map(fill)))
        };
        match self {
            Self::Number(number) => format!("{number:#x}u"),
            Self::Leaf(leaf) => leaf.0.into(),
            Self::Operation(operation, parts) => filled(operation.0, &parts[..]),
            Self::Shuffle(shuffle, parts) => filled(shuffle.0, &parts[..]),
            Self::Ballot(parts) => filled("__ballot_sync(~0u, A < B)", &parts[..]),
        }
    }

    pub fn value(&self, inputs: Inputs) -> u32 {
        let in_lane = |lane: u32| Inputs { thread: inputs.thread & !31 | lane, ..inputs };
        match self {
            Self::Number(number) => *number,
            Self::Leaf(leaf) => leaf.1(inputs),
            Self::Operation(operation, parts) => {
                operation.1(parts[0].value(inputs), parts[1].value(inputs), parts[2].value(inputs))
            }
            Self::Shuffle(shuffle, parts) => {
                parts[0].value(in_lane(shuffle.1(inputs.thread & 31, parts[1].value(inputs))))
            }
            Self::Ballot(parts) => (0..32)
                .map(|lane| u32::from(parts[0].value(in_lane(lane)) < parts[1].value(in_lane(lane))) << lane)
                .sum(),
        }
    }
}
