"""A pytest check that kernels do not spill registers. It needs no GPU. Point BINARY at your own build."""

from pathlib import Path

import pytest

import cudump

BINARY = Path(__file__).parents[2] / "samples" / "spill-fixed.cubin"


@pytest.mark.parametrize("kernel", cudump.open(BINARY).kernels(), ids=lambda kernel: f"{kernel.name}-{kernel.target}")
def test_does_not_spill(kernel: cudump.Kernel) -> None:
    spills = [instruction for instruction in kernel.instructions() if instruction.is_spill]
    assert not spills, f"{kernel.name} spills {kernel.resources.spill_stores} bytes:\n{cudump.disassemble(kernel)}"
