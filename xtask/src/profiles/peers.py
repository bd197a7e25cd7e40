"""What nvprof and HolisticTraceAnalysis say of a profile."""

import csv
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

NAMED_CALLS = 1000


def nvprof_rows(nvprof: Path, file: Path, *options: str) -> list[list[str]]:
    said = subprocess.run([nvprof, "-i", file, "--csv", "-u", "ns", *options], capture_output=True, check=False)
    return list(csv.reader((said.stdout + said.stderr).decode().splitlines()))


def nvprof_summary(nvprof: Path, file: Path) -> dict[str, list[tuple[str, int, int, int, int]]]:
    """The name, calls, and total, least and most time of each row, by the kind of row."""
    tables: dict[str, list[tuple[str, int, int, int, int]]] = {"GPU activities": [], "API calls": []}
    for row in nvprof_rows(nvprof, file, "--demangling", "off"):
        if row and row[0] in tables:
            total, least, most = (round(float(row[column])) for column in (2, 5, 6))
            tables[row[0]].append((row[7], int(row[3]), total, least, most))
    return tables


def nvprof_call_names(nvprof: Path, file: Path, api: str) -> list[str]:
    """Fills a copy of a database with one call of each number, and reads the names that nvprof gives them."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(file, folder))
        with closing(sqlite3.connect(copy)) as database:
            database.executescript("DELETE FROM CUPTI_ACTIVITY_KIND_DRIVER; DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME")
            columns = "cbid, start, end, processId, threadId, correlationId, returnValue"
            database.executemany(
                f"INSERT INTO CUPTI_ACTIVITY_KIND_{api.upper()}({columns}) VALUES (?, ?, ?, 1, 1, ?, 0)",
                [(number, 10 * number, 10 * number + 1, number) for number in range(1, NAMED_CALLS)],
            )
            database.commit()
        rows = nvprof_rows(nvprof, copy, "--print-api-trace")
    names = [cell for row in rows for cell in row if cell.startswith("cu")]
    # It repeats its last name for the numbers that it does not know.
    while names[-2:-1] == names[-1:] != []:
        names.pop()
    return names


def holistic_times(file: Path) -> tuple[float, float] | None:
    """The busy and the idle microseconds of a whole trace, or None if HolisticTraceAnalysis finds no work in it."""
    os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
    from hta.analyzers.breakdown_analysis import BreakdownAnalysis
    from hta.common.trace import Trace

    logging.disable(logging.CRITICAL)
    trace = Trace(trace_files={0: str(file.absolute())}, trace_dir=str(file.absolute().parent))
    # Loading it in the usual way drops the last step, and all work whose launch lies in no step.
    trace.parse_traces(use_multiprocessing=False)
    events, symbols = trace.traces[0], trace.symbol_table.get_sym_id_map()
    events["ts"] -= events["ts"].min()
    # It takes whatever names a stream as that stream's work, also the host's waits and Triton's operators.
    on_host = [symbols.get(category, -1) for category in ("cuda_sync", "cpu_op")]
    trace.traces[0] = events = events[~events["cat"].isin(on_host)]
    if not (events["stream"] >= 0).any():
        return None
    row = BreakdownAnalysis.get_temporal_breakdown(trace, visualize=False).iloc[0]
    return row["kernel_time(us)"] - row["idle_time(us)"], row["idle_time(us)"]


def holistic_summary(file: Path) -> None:
    """What a user runs to get the tables that `cudump profile` prints."""
    from hta.trace_analysis import TraceAnalysis

    analysis = TraceAnalysis(trace_files={0: str(file.absolute())}, trace_dir=str(file.absolute().parent))
    print(analysis.get_temporal_breakdown(visualize=False), analysis.get_gpu_kernel_breakdown(visualize=False))


if __name__ == "__main__":
    holistic_summary(Path(sys.argv[1]))
