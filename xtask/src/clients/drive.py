"""Has one client disassemble through whichever tools the environment leads it to, and prints what it got."""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def triton_kernels() -> list[Any]:
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def product(left: tl.tensor, right: tl.tensor, out: tl.tensor, steps: tl.tensor) -> None:
        tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        total = tl.zeros((64, 64), tl.float32)
        for step in range(steps):
            total += tl.dot(tl.load(left + tile + step * 4096), tl.load(right + tile + step * 4096))
        tl.store(out + tile, tl.exp(total))

    signature = {"left": "*fp16", "right": "*fp16", "out": "*fp32", "steps": "i32"}
    source = triton.compiler.ASTSource(product, signature)
    return [triton.compile(source, target=GPUTarget("cuda", sm, 32)) for sm in (80, 90, 100, 120)]


def triton(_: Path) -> None:
    for kernel in triton_kernels():
        print(kernel.asm["sass"])


def tritonparse(folder: Path) -> None:
    from tritonparse.tools.disasm import extract

    for kernel in triton_kernels():
        (folder / "triton.cubin").write_bytes(kernel.asm["cubin"])
        print(extract(str(folder / "triton.cubin")))


def numba(folder: Path) -> None:
    from numba.cuda import codegen
    from numba.cuda.cudadrv.driver import inspect_obj_content

    cubin = SimpleNamespace(code=(folder / "kernels.cubin").read_bytes())
    print(codegen.disassemble_cubin(cubin), codegen.disassemble_cubin_for_cfg(cubin))
    print(sorted(inspect_obj_content(str(folder / "kernels.fatbin"))))


def tinygrad(folder: Path) -> None:
    from tinygrad.runtime.support.compiler_cuda import NVCCCompiler

    NVCCCompiler("sm_90", ptx=False).disassemble((folder / "kernels.cubin").read_bytes())


if __name__ == "__main__":
    {client.__name__: client for client in (triton, tritonparse, numba, tinygrad)}[sys.argv[1]](Path.cwd())
