"""Makes a Triton kernel subtract where it added, in its machine code. It needs Triton, but no GPU or CUDA toolkit."""

import re

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import cudump


@triton.jit
def combine(left: tl.tensor, right: tl.tensor, out: tl.tensor) -> None:
    offsets = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + offsets, tl.load(left + offsets) + tl.load(right + offsets))


signature = {"left": "*fp32", "right": "*fp32", "out": "*fp32"}
compiled = triton.compile(triton.compiler.ASTSource(combine, signature), target=GPUTarget("cuda", 90, 32))
original = compiled.asm["cubin"]

# It becomes max(left - right, 0). The new lines have no control codes, so the assembler chooses them.
text, count = re.subn(
    r"\[.*\] FADD (R\d+), (R\d+), (R\d+) ;", r"FADD \1, \2, -\3 ; FMNMX \1, \1, RZ, !PT ;", cudump.editable(original)
)
assert count == 1
edited = cudump.assemble(text)
print(cudump.disassemble(edited, schedule=True))

# Triton loads these bytes at the first launch, as in compiled[grid](left, right, out).
compiled.kernel = edited
