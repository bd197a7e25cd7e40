"""Compiles a Triton kernel and shows its machine code. It needs Triton, but no GPU and no CUDA toolkit."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import cudump


@triton.jit
def add(left: tl.tensor, right: tl.tensor, out: tl.tensor, count: tl.tensor) -> None:
    offsets = tl.program_id(0) * 128 + tl.arange(0, 128)
    inside = offsets < count
    tl.store(out + offsets, tl.load(left + offsets, inside) + tl.load(right + offsets, inside), inside)


signature = {"left": "*fp32", "right": "*fp32", "out": "*fp32", "count": "i32"}
compiled = triton.compile(triton.compiler.ASTSource(add, signature), target=GPUTarget("cuda", 90, 32))
print(cudump.disassemble(compiled.asm["cubin"], source_root="."))
