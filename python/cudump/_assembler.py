"""From machine code to text that can be edited and back, and what an instruction means."""

import json
import warnings
from typing import Any

from cudump import _native
from cudump._arguments import Architecture, Architectures, Names, Source, native, one_architecture, query
from cudump._errors import UsageError, checked_arguments, whole


def editable(
    source: Source, name: Names = (), *, arch: Architectures = (), module: int | None = None, relocatable: bool = False
) -> str:
    """Prints one cubin as text that `assemble` and `patch` read, as `cudump sass --editable` does.

    >>> editable("samples/kernels.fatbin", "saxpy", arch=90).splitlines()[:2]
    ['.cudump 1', '.target sm_90a']

    Args:
        source: A path, or the contents of a file.
        name: Patterns of functions. With any, the text has only those, and `patch` puts it back.
        arch: Which target, where there are several.
        module: Which module of its file, counted from 1.
        relocatable: Whether to look at the relocatable code that is kept beside linked code.
    """
    if module is not None and not 0 < module < 1 << 32:
        raise UsageError(["modules are counted from 1"])
    with checked_arguments():
        return whole(*_native.editable(native(source), query(name, arch, relocatable=relocatable), module))


def assemble(
    source: str | bytes | bytearray | memoryview, arch: Architecture | None = None, *, allow_hazards: bool = False
) -> bytes:
    r"""Turns text into a cubin, as `cudump asm` does.

    >>> text = editable("samples/spill.cubin").replace("FFMA ", "FFMA.RZ ")
    >>> assemble(text)[:4]
    b'\x7fELF'
    >>> len(assemble("FADD R0, R1, 0.5\nEXIT", "sm_90a"))
    32

    Bad lines and hazards raise `Error`, with a message that starts with `LINE:COLUMN` for each. What has an encoding
    but is unlikely to run, such as a pair of registers that starts at an odd one, gives a `UserWarning`.

    Args:
        source: What `editable` returns, a kernel written by hand, or the contents of a file with either.
        arch: Such as 90, "sm_90a" or (9, 0). With it, the text is instructions alone, and the result is their bytes.
        allow_hazards: Whether a scheduling hazard in changed code is only a warning.
    """
    text = source.encode(errors="replace") if isinstance(source, str) else bytes(memoryview(source))
    with checked_arguments():
        code, doubts, mistakes = _native.assemble(text, one_architecture(arch), bool(allow_hazards))
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return whole(code, mistakes)


def explain(
    instruction: str, arch: Architecture | None = None, *, address: int | None = None, control: int | None = None
) -> dict[str, Any]:
    """Tells what an instruction does and what its bits mean, as `cudump explain --json` does.

    >>> explain("DADD")["operation"]["summary"]
    'Adds two doubles.'

    Args:
        instruction: A mnemonic, an instruction's text, or its word in hex.
        arch: As in `assemble`. A word needs it. The default is sm_90, or else the newest that has the instruction.
        address: Where the instruction stands, which branch targets count from.
        control: For a word from sm_30 to sm_62, the control word of its bundle.
    """
    if any(number is not None and not 0 <= number < 1 << 64 for number in (address, control)):
        raise UsageError(["address and control have 64 bits and no sign"])
    with checked_arguments():
        text = _native.explain(instruction, one_architecture(arch), address, control)
    document: dict[str, Any] = json.loads(text)
    return document
