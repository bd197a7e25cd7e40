//! PTX in which each statement needs the result of the one before, so that ptxas leaves the least distance it dares.

/// Each makes a new `x` of the old one. `y` is the upper half of a 64-bit value, and `j` and `k` are other numbers.
const LINKS: &[&str] = &[
    "add.s32 x, x, k;",
    "add.s32 x, x, 77;",
    "add.cc.u32 x, x, k; addc.u32 y, y, j; xor.b32 x, x, y;",
    "xor.b32 x, x, k;",
    "shf.l.wrap.b32 x, x, k, j;",
    "prmt.b32 x, x, k, j;",
    "shl.b32 x, x, 3; add.s32 x, x, k;",
    "abs.s32 x, x;",
    "min.s32 x, x, k;",
    "max.s32 x, x, k; max.s32 x, x, j;",
    "bfe.s32 x, x, 3, 9;",
    "bmsk.clamp.b32 x, x, k;",
    "sad.s32 x, x, k, j;",
    "mad.lo.s32 x, x, k, j;",
    "mul.hi.u32 x, x, k;",
    "dp4a.s32.s32 x, x, k, j;",
    "mad.wide.u32 d, x, k, e; mov.b64 {x, y}, d;",
    "mad.wide.u32 d, x, k, e; mov.b64 {y, x}, d;",
    "mov.b64 d, {x, y}; mad.wide.u32 d, j, k, d; mov.b64 {x, y}, d;",
    "mov.b64 d, {y, x}; mad.wide.u32 d, j, k, d; mov.b64 {y, x}, d;",
    "mov.b64 d, {x, y}; add.s64 d, d, e; mov.b64 {x, y}, d;",
    "mov.b64 d, {y, x}; min.s64 d, d, e; mov.b64 {y, x}, d;",
    "fma.rn.f32 x, x, k, j;",
    "min.f32 x, x, k;",
    "mov.b64 d, {x, y}; fma.rn.f32x2 d, d, e, e; mov.b64 {x, y}, d;",
    "fma.rn.f16x2 x, x, k, j;",
    "fma.rn.bf16x2 x, x, k, j;",
    "mul.rn.f16x2 x, x, k;",
    "min.f16x2 x, x, k;",
    "set.lt.f16x2.f16x2 x, x, k;",
    "mov.b32 {h, g}, x; cvt.f32.f16 x, h;",
    "cvt.rn.f16x2.f32 x, x, k;",
    "cvt.rn.satfinite.e4m3x2.f32 h, x, k; cvt.rn.f16x2.e4m3x2 x, h;",
    "cvt.rn.f32.s32 x, x;",
    "cvt.rzi.s32.f32 x, x;",
    "ex2.approx.ftz.f32 x, x;",
    "popc.b32 x, x;",
    "mov.b64 d, {x, y}; fma.rn.f64 d, d, e, e; mov.b64 {x, y}, d;",
    "mov.b64 d, {y, x}; add.rn.f64 d, d, e; mov.b64 {y, x}, d;",
    "mov.b64 d, {x, y}; clmad.lo.u64 d, d, e, e; mov.b64 {x, y}, d;",
    "setp.lt.s32 p, x, k; selp.b32 x, j, y, p;",
    "setp.lt.f32 p, x, k; @p fma.rn.f32 x, x, k, j;",
    "setp.lt.f16x2 p|q, x, k; selp.b32 x, j, y, p;",
    "mov.b64 d, {x, y}; setp.lt.f64 p, d, e; selp.b32 x, j, y, p;",
    "mov.b64 d, {x, y}; setp.lt.s64 p, d, e; @p ld.volatile.global.b32 x, [own];",
    "setp.lt.s32 p, x, k; vote.sync.ballot.b32 x, p, -1;",
    "setp.lt.s32 p, x, k; vote.sync.any.pred q, p, -1; selp.b32 x, j, y, q;",
    "setp.lt.s32 p, x, k; vote.sync.all.pred q, p, -1; @q fma.rn.f32 x, x, k, j;",
    "shfl.sync.bfly.b32 x, x, 1, 31, -1;",
    "match.any.sync.b32 x, x, -1;",
    "redux.sync.add.s32 x, x, -1;",
    "redux.sync.max.s32 x, x, -1;",
    "shfl.sync.idx.b32 x, x, 0, 31, -1; mad.lo.s32 x, x, u, u; shl.b32 x, x, 2; add.s32 x, x, k;",
    "movmatrix.sync.aligned.m8n8.trans.b16 x, x;",
    "ld.volatile.shared.b32 x, [x];",
    "ld.const.b32 x, [x];",
    "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {x}, [x];",
    "mov.b64 d, {x, y}; ld.volatile.global.b32 x, [d];",
    "mov.b64 d, {x, y}; atom.exch.b32 x, [d], k;",
    "st.volatile.shared.b32 [k], x; ld.volatile.shared.b32 x, [j];",
    "st.volatile.global.b32 [own], x; ld.volatile.global.b32 x, [own+4];",
    "cp.async.ca.shared.global [x], [own], 4; cp.async.wait_all; ld.volatile.shared.b32 x, [j];",
    "mbarrier.try_wait.parity.shared.b64 p, [x], k; selp.b32 x, j, y, p;",
    "tex.1d.v4.s32.s32 {x, a1, a2, a3}, [w, {x}];",
    "suld.b.1d.b32.clamp {x}, [w, {x}];",
    "mov.u32 y, %clock; add.s32 x, x, y;",
];

/// The shape and types of an `mma`, with the registers of its result and of its two factors.
const MATRICES: &[(&str, usize, usize, usize)] = &[
    ("m8n8k4.row.col.f16.f16.f16.f16", 4, 2, 2),
    ("m8n8k4.row.col.f32.f16.f16.f32", 8, 2, 2),
    ("m16n8k8.row.col.f16.f16.f16.f16", 2, 2, 1),
    ("m16n8k8.row.col.f32.f16.f16.f32", 4, 2, 1),
    ("m16n8k16.row.col.f16.f16.f16.f16", 2, 4, 2),
    ("m16n8k16.row.col.f32.f16.f16.f32", 4, 4, 2),
    ("m16n8k16.row.col.f32.bf16.bf16.f32", 4, 4, 2),
    ("m16n8k4.row.col.f32.tf32.tf32.f32", 4, 2, 1),
    ("m16n8k8.row.col.f32.tf32.tf32.f32", 4, 4, 2),
    ("m8n8k16.row.col.s32.s8.s8.s32", 2, 1, 1),
    ("m8n8k32.row.col.s32.s4.s4.s32", 2, 1, 1),
    ("m16n8k16.row.col.s32.s8.s8.s32", 4, 2, 1),
    ("m16n8k32.row.col.s32.s8.s8.s32", 4, 4, 2),
    ("m16n8k32.row.col.s32.s4.s4.s32", 4, 2, 1),
    ("m16n8k64.row.col.s32.s4.s4.s32", 4, 4, 2),
    ("m8n8k128.row.col.s32.b1.b1.s32.and.popc", 2, 1, 1),
    ("m16n8k128.row.col.s32.b1.b1.s32.and.popc", 4, 2, 1),
    ("m16n8k256.row.col.s32.b1.b1.s32.and.popc", 4, 4, 2),
    ("m16n8k16.row.col.f32.e4m3.e4m3.f32", 4, 2, 1),
    ("m16n8k32.row.col.f16.e4m3.e4m3.f16", 2, 4, 2),
    ("m16n8k32.row.col.f32.e4m3.e4m3.f32", 4, 4, 2),
    ("m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", 4, 4, 2),
];
const SPARSE_MATRICES: &[(&str, usize, usize, usize)] = &[
    ("m16n8k16.row.col.f16.f16.f16.f16", 2, 2, 2),
    ("m16n8k16.row.col.f32.f16.f16.f32", 4, 2, 2),
    ("m16n8k32.row.col.f16.f16.f16.f16", 2, 4, 4),
    ("m16n8k32.row.col.f32.f16.f16.f32", 4, 4, 4),
    ("m16n8k8.row.col.f32.tf32.tf32.f32", 4, 2, 2),
    ("m16n8k16.row.col.f32.tf32.tf32.f32", 4, 4, 4),
    ("m16n8k32.row.col.s32.s8.s8.s32", 4, 2, 2),
    ("m16n8k64.row.col.s32.s8.s8.s32", 4, 4, 4),
    ("m16n8k64.row.col.f32.e4m3.e4m3.f32", 4, 4, 4),
    ("m16n8k128.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", 4, 4, 4),
];

pub struct Link {
    pub statements: String,
    /// Tells the links of one matrix instruction from those of others, with which they are not paired.
    pub matrix: Option<usize>,
}

pub fn links() -> Vec<Link> {
    let mut links = Vec::from_iter(LINKS.iter().map(|&link| Link { statements: link.into(), matrix: None }));
    let dense = MATRICES.iter().map(|matrix| ("", "", matrix));
    let sparse = SPARSE_MATRICES.iter().map(|matrix| (".sp::ordered_metadata", ", j, 0", matrix));
    for (index, (sparsity, metadata, &(kind, results, rows, columns))) in dense.chain(sparse).enumerate() {
        let list = |first: &str, letter: char, count| {
            format!("{{{first}{}}}", (1..count).map(|number| format!(", {letter}{number}")).collect::<String>())
        };
        let scales = if kind.contains("block_scale") { ", k, {0, 0}, j, {0, 0}" } else { "" };
        let (result, b) = (list("x", 'c', results), list("b0", 'b', columns));
        // The old value is the addend, or a factor.
        for (a, c) in [(list("a0", 'a', rows), result.clone()), (list("x", 'a', rows), list("b0", 'b', results))] {
            let statements = format!("mma{sparsity}.sync.aligned.{kind} {result}, {a}, {b}, {c}{metadata}{scales};");
            links.push(Link { statements, matrix: Some(index) });
        }
    }
    links
}

/// The parameters and body of a kernel, on one line. With `is_uniform`, all threads compute the same.
pub fn kernel<'a>(links: impl Iterator<Item = &'a str>, is_uniform: bool) -> String {
    let numbered = |letter: char, count| (0..count).map(move |number| format!("{letter}{number}"));
    let names = ["x", "y", "j", "k"].map(String::from).into_iter();
    let names = names.chain(numbered('a', 4)).chain(numbered('b', 8)).chain(numbered('c', 8));
    let load = |(name, index): (String, usize)| match is_uniform {
        true => format!("ld.param.b32 {name}, [uniform+{}]; ", 4 * index),
        false => format!("ld.volatile.global.b32 {name}, [own+{}]; ", 4 * index),
    };
    let (loads, body): (String, String) = (names.zip(0..).map(load).collect(), links.collect());
    format!(
        "(.param .b64 memory, .param .align 8 .b8 uniform[128]) {{ \
         .reg .b32 x, y, j, k, u, thread, a<4>, b<8>, c<8>; .reg .b64 d, e, w, own; .reg .b16 g, h; .reg .pred p, q; \
         ld.param.b64 w, [memory]; ld.param.b32 u, [uniform+124]; mov.u32 thread, %tid.x; \
         mad.wide.u32 own, thread, 256, w; {loads} mov.b64 e, {{j, k}}; {body} \
         mad.lo.s32 x, thread, x, y; st.volatile.global.v4.b32 [own], {{x, c1, c2, c3}}; }}"
    )
}
