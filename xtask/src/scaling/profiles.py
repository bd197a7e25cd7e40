"""Writes profiles of any size into the current folder.

`timeline LAUNCHES NAMES` makes `trace` and `database`. `report CUBINS KERNELS INSTRUCTIONS` makes `measured` for `cubin`.
"""

import json
import sqlite3
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

INSTRUCTION_SIZE = 16
# In microseconds. The GPU is idle for most of a step, so that each has gaps to explain.
STEP = 400
METRICS = [
    "gpu__time_duration.sum",
    "launch__function_pcs",
    "inst_executed",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
]


def kernel_name(number: int) -> str:
    return f"void ops::kernel<float, {number}>(float*)"


def trace_events(launches: int, names: int) -> Iterator[dict[str, object]]:
    for number in range(launches):
        start, copy, launch = STEP * number, 2 * number + 1, 2 * number + 2
        shape = {"grid": [1 + number % 200, 1, 1], "block": [128, 1, 1]}
        events: list[tuple[str, str, int, int, dict[str, object]]] = [
            ("user_annotation", f"step {number % names}", 0, STEP - 1, {}),
            ("cuda_runtime", "cudaMemcpy", 1, 30, {"correlation": copy}),
            ("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 10, 20, {"correlation": copy, "bytes": 4096}),
            ("cpu_op", "aten::add", 35, 20, {}),
            ("cuda_runtime", "cudaLaunchKernel", 40, 5, {"correlation": launch}),
            ("kernel", kernel_name(number % names), 50, 60, {"correlation": launch, **shape}),
        ]
        for category, name, offset, duration, arguments in events:
            place = {"pid": 1, "tid": 1, "ts": start + offset, "dur": duration}
            yield {"ph": "X", "cat": category, "name": name, **place, "args": {"device": 0, "stream": 7, **arguments}}


def write_trace(launches: int, names: int) -> None:
    gpu = {"id": 0, "name": "H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
    Path("trace").write_text(json.dumps({"deviceProperties": [gpu], "traceEvents": [*trace_events(launches, names)]}))


def write_database(launches: int, names: int) -> None:
    """As Nsight Systems exports it."""
    starts = [(number, 1000 * STEP * (number + 1)) for number in range(launches)]
    tables: dict[str, list[tuple[object, ...]]] = {
        "StringIds(id, value)": list(enumerate([*map(kernel_name, range(names)), "cudaLaunchKernel"])),
        "NVTX_EVENTS(start, end, eventType, text, globalTid)": [
            (start, start + 90_000, 59, f"step {number % names}", 1) for number, start in starts
        ],
        "CUPTI_ACTIVITY_KIND_RUNTIME(start, end, nameId, globalTid, correlationId)": [
            (start + 1000, start + 5000, names, 1, number + 1) for number, start in starts
        ],
        "CUPTI_ACTIVITY_KIND_KERNEL(start, end, deviceId, streamId, correlationId, demangledName)": [
            (start + 10_000, start + 70_000, 0, 7, number + 1, number % names) for number, start in starts
        ],
    }
    Path("database").unlink(missing_ok=True)
    with sqlite3.connect("database") as database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    """Protobuf. `report/fields.rs` in cudump-profile names the numbers."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def framed(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def launch_message(module: int, name: bytes, address: int, instructions: int) -> bytes:
    def by_key(metric: int, values: list[tuple[int, int]]) -> bytes:
        instances = [(3, message((1, message((5, key))), (2, message((5, value))))) for key, value in values]
        return message((1, metric), *instances)

    counts = [(address + INSTRUCTION_SIZE * index, 100) for index in range(instructions)]
    time = message((1, 0), (2, message((5, 10_000))))
    metrics = [(13, metric) for metric in [time, by_key(1, [(0, address)]), by_key(2, counts), by_key(3, counts)]]
    sides = message((1, 128), (2, 1), (3, 1))
    return message((5, name), (10, sides), (11, sides), (15, message((1, module))), *metrics)


def write_report(cubins: int, kernels: int, instructions: int) -> None:
    """As Nsight Compute writes it, with one launch of each kernel, and samples on its first instructions."""
    cubin = Path("cubin").read_bytes()
    metric_names = message(*[(1, name.encode()) for name in METRICS])
    parts = [b"NVR\0", framed(message((1, 7))), framed(message((4, metric_names)))]
    for module in range(cubins):
        functions = [(b"k%07d" % number, (number + 1) << 32) for number in range(module, module + kernels)]
        symbols = message(*[(1, message((1, name), (2, address))) for name, address in functions])
        renamed = cubin.replace(b"k0000000", functions[0][0])
        launches = [launch_message(module, name, address, instructions) for name, address in functions]
        payload = b"".join(map(framed, [message((1, module), (4, renamed), (9, symbols)), *launches]))
        parts += [framed(message((1, 1), (2, kernels), (5, len(payload)))), payload]
    Path("measured").write_bytes(b"".join(parts))


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[2:]]
    if sys.argv[1] == "report":
        write_report(*sizes)
    else:
        write_trace(*sizes)
        write_database(*sizes)
