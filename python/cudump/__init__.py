"""Reads and disassembles the GPU code in CUDA binaries, without the CUDA toolkit.

>>> import cudump
>>> for kernel in cudump.open("samples/spill.cubin").kernels("filter"):
...     print(kernel.resources.registers, kernel.resources.spill_stores > 0)
32 True

`open` leads to entries, kernels and instructions, and `disassemble` to a listing. `info`, `runs_on`, `size`, `diff`,
`check`, `advise`, `explain`, `extract`, `prune` and `patch` return what the commands print with `--json`. `assemble`
turns text into machine code. `profile` sums up a recorded profile, and `recording` gives its events.
"""

from cudump._answers import advise, check, diff, extract, info, patch, prune, runs_on, size
from cudump._assembler import assemble, editable, explain
from cudump._binary import Binary, Entry, Kernel, Resources, open
from cudump._errors import Error, UsageError
from cudump._instruction import Instruction, Operand, Schedule, SourceLine
from cudump._listing import Listing, disassemble
from cudump._native import VERSION as __version__
from cudump._profiles import (
    Call,
    Copy,
    Counts,
    Device,
    GraphRun,
    Launch,
    Measurement,
    Range,
    Recording,
    Shape,
    profile,
    recording,
)

__all__ = [
    "Binary",
    "Call",
    "Copy",
    "Counts",
    "Device",
    "Entry",
    "Error",
    "GraphRun",
    "Instruction",
    "Kernel",
    "Launch",
    "Listing",
    "Measurement",
    "Operand",
    "Range",
    "Recording",
    "Resources",
    "Schedule",
    "Shape",
    "SourceLine",
    "UsageError",
    "__version__",
    "advise",
    "assemble",
    "check",
    "diff",
    "disassemble",
    "editable",
    "explain",
    "extract",
    "info",
    "open",
    "patch",
    "profile",
    "prune",
    "recording",
    "runs_on",
    "size",
]
