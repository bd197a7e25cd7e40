"""Times `cudump profile` beside HolisticTraceAnalysis, and on a very large trace."""

import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
# Far enough that repeats of a trace share neither a moment nor a correlation.
SHIFTS = {b"ts": 100_000_000, b"correlation": 10_000_000}


def measure(label: str, size: int, *command: str | Path) -> float:
    """Prints the least times of a few runs, and the peak of memory. Returns the processor's seconds."""
    runs = []
    for _ in range(RUNS):
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{label} failed")
        runs.append((usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6))
    seconds, wall, memory = min(run[0] for run in runs), min(run[1] for run in runs), max(run[2] for run in runs)
    print(
        f"{label:32}{size / 1e6:8.0f} MB{seconds:9.2f} s{wall:9.2f} s{size / 1e6 / seconds:7.0f} MB/s{memory:7.0f} MB"
    )
    return seconds


def write_large(trace: Path, output: Path, size: int) -> None:
    text = unpacked(trace)
    start = text.index(b"[", text.index(b'"traceEvents"')) + 1
    events = text[start : text.rindex(b"]")]
    pieces = re.split(rb'(?<=")(ts|correlation)": *(\d+)', events)
    with output.open("wb") as file:
        file.write(text[:start])
        for repeat in range(-(-size // len(events))):
            shifted = (
                b'%s": %d%s' % (key, int(number) + repeat * SHIFTS[key], rest)
                for key, number, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
            )
            file.write((b"," if repeat else b"") + pieces[0] + b"".join(shifted))
        file.write(b"]}")


def unpacked(trace: Path) -> bytes:
    stored = trace.read_bytes()
    return gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored


def main(product: str, trace: Path, megabytes: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain, large = Path(folder, "plain.json"), Path(folder, "large.json")
        # A child's peak starts at its parent's, so this process never holds a trace.
        subprocess.run([sys.executable, "-B", __file__, "--write", trace, plain, large, megabytes], check=True)
        size = plain.stat().st_size
        print(f"{'':32}{'JSON':>11}{'processor':>11}{'wall':>11}{'':12}{'memory':>10}")
        ours = measure("cudump profile", size, product, "profile", trace)
        theirs = measure("HolisticTraceAnalysis", size, sys.executable, Path(__file__).with_name("peers.py"), trace)
        measure("cudump profile, unpacked", size, product, "profile", plain)
        measure("cudump profile, repeated", large.stat().st_size, product, "profile", large)
        print(f"HolisticTraceAnalysis takes {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    if sys.argv[1] == "--write":
        Path(sys.argv[3]).write_bytes(unpacked(Path(sys.argv[2])))
        write_large(Path(sys.argv[2]), Path(sys.argv[4]), int(sys.argv[5]) * 1_000_000)
    else:
        main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
