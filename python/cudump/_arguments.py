"""The kinds of argument that several functions take."""

import os
from collections.abc import Iterable

Path = str | os.PathLike[str]
Source = Path | bytes | bytearray | memoryview
"""The path of a binary, wheel, conda package or folder, or the contents of a file."""
Names = str | Iterable[str]
Architectures = int | str | Iterable[int | str]


def native(source: Source) -> str | bytes:
    return bytes(source) if isinstance(source, bytes | bytearray | memoryview) else os.fsdecode(source)


def texts(values: object) -> list[str]:
    """Takes one value or several."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [str(value) for value in values]
    return [str(values)]
