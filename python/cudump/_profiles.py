"""Recorded profiles: their summary, and their events."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cudump import _native
from cudump._answers import _answer
from cudump._arguments import Names, ProfileOptions, Source, native, natives, texts
from cudump._errors import Error, UsageError, whole


def profile(
    source: Source | Iterable[Source],
    name: Names = (),
    *,
    within: Names = (),
    device: int | Iterable[int] = (),
    start_ns: int | None = None,
    end_ns: int | None = None,
    trace: bool = False,
    metric: Names = (),
    binary: Source | Iterable[Source] = (),
) -> dict[str, Any]:
    """Sums up recorded profiles and says what to look at, as `cudump profile --json` does.

    >>> trace = b'[{"ph": "X", "cat": "kernel", "name": "saxpy", "ts": 10, "dur": 2.5}]'
    >>> [(kernel["name"], kernel["total_ns"]) for kernel in profile(trace)["kernels"]]
    [('saxpy', 2500)]

    Args:
        source: The path of a profile or of a folder of them, the contents of one, or several of these.
        name: Patterns of the kernels to keep, as in `Binary.kernels`.
        within: Patterns of ranges. Only what was launched during those counts.
        device: The GPUs to keep, by their numbers in the profile.
        start_ns: Only what starts this long after a file's first event, or later.
        end_ns: Only what starts before this.
        trace: Whether to list every launch and copy.
        metric: Patterns of the metrics of Nsight Compute to add to each kernel.
        binary: Binaries or packages in which to look for the kernels' code.
    """
    options = ProfileOptions(
        names=texts(name),
        ranges=texts(within),
        devices=[_natural("device", one, 32) for one in (device if isinstance(device, Iterable) else [device])],
        start_ns=None if start_ns is None else _natural("start_ns", start_ns, 64),
        end_ns=None if end_ns is None else _natural("end_ns", end_ns, 64),
        trace=bool(trace),
        metrics=texts(metric),
        binaries=natives(binary),
    )
    if not (sources := natives(source)):
        raise UsageError(["give at least one profile"])
    return _answer(_native.profile(sources, options))


def _natural(argument: str, value: int, bits: int) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise UsageError([f"{argument} cannot be {value}"])
    return operator.index(value)


class Device(NamedTuple):
    """A GPU of a profile. `sm` is its compute capability, such as 90."""

    id: int
    name: str | None
    sm: int | None
    multiprocessors: int | None


class Call(NamedTuple):
    """A call of CUDA's runtime or driver."""

    name: str
    start_ns: int
    duration_ns: int
    process: int
    thread: int


class Range(NamedTuple):
    """A named stretch of a host thread's time. `kind` is "marked", "operator" or "function"."""

    name: str
    start_ns: int
    duration_ns: int
    process: int
    thread: int
    kind: str


class Shape(NamedTuple):
    """What a launch asked for. `shared` is the bytes for each block, with the dynamic ones."""

    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int | None
    shared: int | None
    dynamic_shared: int | None


class Counts(NamedTuple):
    """What was counted at an instruction. `sectors` and `wavefronts` are each the actual and the ideal number."""

    samples: int
    stalls: Mapping[str, int]
    executions: int | None
    threads: int | None
    sectors: tuple[int, int] | None
    wavefronts: tuple[int, int] | None


class Measurement(NamedTuple):
    """What the hardware counted during a launch. `instructions` is by mangled name, and then by offset."""

    cubin: bytes | None
    metrics: Mapping[str, float]
    instructions: Mapping[str, Mapping[int, Counts]]

    def __repr__(self) -> str:
        return f"<Measurement of {len(self.metrics)} metrics>"


class Launch(NamedTuple):
    """One run of a kernel. `name` is as the profiler wrote it, and `call` is the one that asked for it."""

    start_ns: int
    duration_ns: int | None
    device: int
    stream: int
    call: Call | None
    name: str
    mangled_name: str | None
    shape: Shape | None
    measurement: Measurement | None


class Copy(NamedTuple):
    """A copy or memset. `direction` is such as "HtoD", and `host_memory` "pageable", "pinned" or "managed"."""

    start_ns: int
    duration_ns: int | None
    device: int
    stream: int
    call: Call | None
    direction: str
    host_memory: str | None
    bytes: int | None


class GraphRun(NamedTuple):
    """A run of a CUDA graph whose nodes were not recorded."""

    start_ns: int
    duration_ns: int | None
    device: int
    stream: int
    call: Call | None


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, repr=False)
class Recording:
    """Every event of a profile. Each list is in the order of the starts, which count from the first event.

    Attributes:
        format: "nvprof", "nsight-systems", "pytorch" or "nsight-compute".
        has_timeline: False where kernels were replayed to be measured, so that their starts say nothing.
    """

    format: str
    has_timeline: bool
    devices: list[Device]
    launches: list[Launch]
    copies: list[Copy]
    graph_runs: list[GraphRun]
    calls: list[Call]
    ranges: list[Range]

    def __repr__(self) -> str:
        return f"<Recording by {self.format}: {len(self.launches)} launches>"


def recording(source: Source) -> Recording:
    """Reads every event of a profile. They are named tuples, so `pandas.DataFrame(recording.launches)` works.

    >>> trace = b'[{"ph": "X", "cat": "kernel", "name": "saxpy", "ts": 10, "dur": 2.5}]'
    >>> [(launch.name, launch.duration_ns) for launch in recording(trace).launches]
    [('saxpy', 2500)]

    Args:
        source: A path, or the contents of a file.
    """
    fields, messages = _native.recording(native(source))
    if fields is None:
        raise Error(messages)
    calls = [Call(*call) for call in fields["calls"]]
    shapes = [Shape(*shape) for shape in fields["shapes"]]
    measurements = [
        Measurement(
            _item(fields["cubins"], cubin),
            metrics,
            {name: {at: Counts(*one) for at, one in counts.items()} for name, counts in functions.items()},
        )
        for cubin, metrics, functions in fields["measurements"]
    ]

    def placed(place: tuple[int, int | None, int, int, int | None]) -> GraphRun:
        return GraphRun(*place[:4], _item(calls, place[4]))

    result = Recording(
        format=fields["format"],
        has_timeline=fields["has_timeline"],
        devices=[Device(*device) for device in fields["devices"]],
        launches=[
            Launch(*placed(place), name, mangled, _item(shapes, shape), _item(measurements, measurement))
            for place, name, mangled, shape, measurement in fields["launches"]
        ],
        copies=[Copy(*placed(place), *rest) for place, *rest in fields["copies"]],
        graph_runs=[placed(place) for place in fields["graphs"]],
        calls=calls,
        ranges=[Range(*one) for one in fields["ranges"]],
    )
    return whole(result, messages)


def _item(items: list[Any], index: int | None) -> Any:
    return None if index is None else items[index]
