//! The shape and types of a tensor-core instruction, and the fields of its descriptors, as the PTX manual gives them.

use cudump_sass::{Class, Instruction, Operation, Register, Value};

/// The shapes that a modifier such as `.16816` runs together.
const WARP_SHAPES: [[u32; 2]; 2] = [[16, 8], [8, 8]];

/// What one instruction multiplies.
#[derive(Clone, Copy)]
pub struct Product {
    /// M, N and K.
    pub shape: [u32; 3],
    /// Of an element of A.
    pub bits: u32,
    pub is_sparse: bool,
}

impl Product {
    /// Of `mma` and `wgmma`, whose modifiers have it.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let has = |names: &[&str]| instruction.modifiers().any(|modifier| names.contains(&modifier));
        let bits = match instruction.operation() {
            Operation::DMMA => 64,
            Operation::HMMA | Operation::HGMMA if has(&["TF32"]) => 32,
            Operation::HMMA | Operation::HGMMA => 16,
            Operation::IMMA if has(&["S4", "U4"]) => 4,
            Operation::IMMA | Operation::IGMMA | Operation::QMMA | Operation::QGMMA => 8,
            Operation::OMMA => 4,
            Operation::BMMA | Operation::BGMMA => 1,
            _ => return None,
        };
        Some(Self { shape: instruction.modifiers().find_map(shape)?, bits, is_sparse: has(&["SP"]) })
    }

    /// Of `tcgen05.mma`, whose instruction descriptor has it.
    pub fn of_descriptor(instruction: &Instruction, descriptor: u32) -> Option<Self> {
        let bits = match (instruction.operation(), field(descriptor, 7, 3)) {
            (Operation::UTCHMMA, 2) => 32,
            (Operation::UTCHMMA, _) => 16,
            (Operation::UTCQMMA | Operation::UTCIMMA, _) => 8,
            (Operation::UTCOMMA, _) => 4,
            _ => return None,
        };
        let is_sparse = field(descriptor, 2, 1) == 1;
        // The scaled kinds keep only the upper two bits of M, at the same place.
        let is_scaled = instruction.tokens().filter(|token| token.text().starts_with("tmem")).count() > 2 && !is_sparse;
        let rows = if is_scaled || bits == 4 { field(descriptor, 27, 2) << 7 } else { field(descriptor, 24, 5) << 4 };
        let depth = if bits == 4 && descriptor >> 31 == 1 { 96 } else { (256 / bits) << u32::from(is_sparse) };
        let shape = [rows, field(descriptor, 17, 6) << 3, depth];
        shape.iter().all(|&side| side > 0).then_some(Self { shape, bits, is_sparse })
    }

    /// `m16n8k16`.
    pub fn name(&self) -> String {
        let [m, n, k] = self.shape;
        format!("m{m}n{n}k{k}")
    }
}

fn shape(modifier: &str) -> Option<[u32; 3]> {
    if modifier.contains('x') {
        return modifier.split('x').map(|side| side.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok();
    }
    WARP_SHAPES.into_iter().find_map(|[m, n]| Some([m, n, modifier.strip_prefix(&format!("{m}{n}"))?.parse().ok()?]))
}

/// The first register of each operand of that kind, such as `gdesc` or `idesc`.
pub fn descriptors(instruction: &Instruction, kind: &str) -> Vec<Register> {
    let operands = instruction.operands().filter(|_| instruction.class() == Class::TensorCore);
    let operands = operands.filter(|operand| operand.to_string().trim_start_matches('-').starts_with(kind));
    let register = |value| if let Value::Register(register) = value { Some(register) } else { None };
    operands.filter_map(|operand| operand.values().find_map(register)).collect()
}

/// The types and transposes in an instruction descriptor: `f16 × f16, B transposed`.
pub fn describe_operands(instruction: &Instruction, descriptor: u32) -> String {
    let types: &[&str] = match instruction.operation() {
        Operation::UTCHMMA => &["f16", "bf16", "tf32"],
        Operation::UTCQMMA => &["e4m3", "e5m2", "?", "e2m3", "e3m2", "e2m1"],
        Operation::UTCIMMA => &["u8", "s8"],
        _ => &["?", "e2m1"],
    };
    let [a, b] = [7, 10].map(|place| types.get(field(descriptor, place, 3) as usize).unwrap_or(&"?"));
    let transposed = ["", ", A transposed", ", B transposed", ", both transposed"][field(descriptor, 15, 2) as usize];
    format!("{a} × {b}{transposed}")
}

/// What the two words of a matrix's descriptor say of its layout in shared memory, as far as they are known.
pub fn describe_layout(instruction: &Instruction, [low, high]: [Option<u32>; 2]) -> Option<String> {
    let high = high?;
    let swizzle = match (instruction.mnemonic().starts_with("UTC"), high >> 29) {
        (_, 0) | (false, 1) => "no",
        (true, 1) => "128B base 32B",
        (_, 2) | (false, 3) => "128B",
        (_, 4) | (false, 5) => "64B",
        (_, 6) | (false, 7) => "32B",
        _ => return None,
    };
    let place =
        low.map(|low| format!("at {:#x}, leading offset {}, ", field(low, 0, 14) << 4, field(low, 16, 14) << 4));
    Some(format!("{}stride {}, {swizzle} swizzle", place.unwrap_or_default(), field(high, 0, 14) << 4))
}

fn field(word: u32, first: u32, bits: u32) -> u32 {
    word >> first & ((1 << bits) - 1)
}
