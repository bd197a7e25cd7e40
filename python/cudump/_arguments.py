"""The kinds of argument that several functions take."""

import os
from collections.abc import Iterable, Mapping
from typing import TypedDict

from cudump._errors import UsageError

Path = str | os.PathLike[str]
Source = Path | bytes | bytearray | memoryview
"""The path of a binary, wheel, conda package or folder, or the contents of a file."""
Names = str | Iterable[str]
Shape = int | tuple[int, ...]
"""The size of a block or a grid: 256, or (32, 8)."""
Parameters = Mapping[int, int] | Mapping[int | str, int]
"""By the number of the parameter from 0, or "0+16" for a field of a struct."""
Architecture = int | str | tuple[int, int]
Architectures = int | str | Iterable[int | str | tuple[int, int]]


class Query(TypedDict):
    names: list[str]
    architectures: list[str]
    device_functions: bool
    relocatable: bool


class RunsOnOptions(TypedDict):
    gpus: list[str]
    driver: str | None
    jit: bool
    deep: bool
    allow: list[str]
    allow_file: list[str]


class DiffOptions(TypedDict):
    new_name: str | None
    new_arch: str | None
    fail_on: list[str]
    max_slowdown: float | None
    ignore: list[str]
    hunks: bool
    context: int


class Launch(TypedDict):
    block_size: str | None
    grid_size: str | None
    dynamic_shared: str | None
    params: list[str]
    buffers: list[str]


def launch(
    block_size: Shape | None,
    grid_size: Shape | None,
    dynamic_shared: int | None,
    params: Parameters | None,
    buffers: Parameters | None,
) -> Launch:
    def shape(sides: Shape | None) -> str | None:
        return None if sides is None else ",".join(map(str, sides if isinstance(sides, Iterable) else [sides]))

    def assignments(values: Parameters | None) -> list[str]:
        return [
            f"{index}={int(value) if isinstance(value, bool) else value}" for index, value in (values or {}).items()
        ]

    return Launch(
        block_size=shape(block_size),
        grid_size=shape(grid_size),
        dynamic_shared=None if dynamic_shared is None else str(dynamic_shared),
        params=assignments(params),
        buffers=assignments(buffers),
    )


class ProfileOptions(TypedDict):
    names: list[str]
    ranges: list[str]
    devices: list[int]
    start_ns: int | None
    end_ns: int | None
    trace: bool
    metrics: list[str]
    binaries: list[str | bytes]


def query(name: Names, arch: Architectures, *, device_functions: bool = False, relocatable: bool = False) -> Query:
    return Query(
        names=texts(name),
        architectures=[part for text in texts(arch) for part in text.split(",")],
        device_functions=bool(device_functions),
        relocatable=bool(relocatable),
    )


def one_architecture(arch: Architecture | None) -> str | None:
    names = texts(arch)
    if arch is not None and len(names) != 1:
        raise UsageError(["arch takes one architecture"])
    return names[0] if names else None


def native(source: Source) -> str | bytes:
    return bytes(source) if isinstance(source, bytes | bytearray | memoryview) else os.fsdecode(source)


def natives(sources: Source | Iterable[Source]) -> list[str | bytes]:
    if isinstance(sources, str | os.PathLike | bytes | bytearray | memoryview):
        return [native(sources)]
    return [native(source) for source in sources]


def texts(values: object) -> list[str]:
    """Takes one value or several. A pair such as (8, 9), which PyTorch gives for a GPU, is one."""
    match values:
        case None:
            return []
        case tuple((int(major), int(minor))) if minor < 10:
            return [f"{major}.{minor}"]
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [text for value in values for text in texts(value)]
    return [str(values)]
