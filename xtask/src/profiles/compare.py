"""Holds `cudump profile` against nvprof and HolisticTraceAnalysis, and each report against itself."""

import argparse
import sys
from pathlib import Path
from typing import Any

import peers
import reports
from score import Score, ask

CALL_NAMES = Path(__file__).parents[3] / "crates/cudump-profile/src/database"


def with_nvprof(nvprof: Path, file: Path, profile: Any, score: Score) -> None:
    def figures(rows: list[Any]) -> tuple[int, ...]:
        times = (sum(row["total_ns"] for row in rows), min(row["min_ns"] for row in rows))
        return sum(row["calls"] for row in rows), *times, max(row["max_ns"] for row in rows)

    ours: dict[str, list[Any]] = {kernel["mangled"]: [kernel] for kernel in profile["kernels"]}
    ours |= {call["name"]: [call] for call in profile["api_calls"]}
    for copy in profile["copies"]:
        # nvprof has these in a table of their own.
        if copy["host_memory"] != "managed":
            name = "[CUDA memset]" if copy["direction"] == "memset" else f"[CUDA memcpy {copy['direction']}]"
            ours.setdefault(name, []).append(copy)
    theirs = {name: tuple(rest) for rows in peers.nvprof_summary(nvprof, file).values() for name, *rest in rows}
    # For a database with metrics it prints no summary.
    if profile["files"][0]["span_ns"] is not None:
        for name in ours.keys() | theirs.keys():
            score.expect(
                "rows of nvprof's summary", name, figures(ours[name]) if name in ours else None, theirs.get(name)
            )


def with_holistic(file: Path, profile: Any, score: Score) -> None:
    if len(profile["gpus"]) != 1:
        return
    try:
        theirs = peers.holistic_times(file)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        theirs = print(f"HolisticTraceAnalysis cannot read {file}: {error!r}"[:200])
    if theirs is not None:
        ours = [profile["gpus"][0][key] / 1000 for key in ("busy_ns", "idle_ns")]
        # Its times are floats.
        is_close = all(abs(one - other) <= 1 for one, other in zip(ours, theirs, strict=True))
        score.expect("busy and idle time of HolisticTraceAnalysis", file, ours, ours if is_close else theirs)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("product", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--nvprof", type=Path)
    arguments = parser.parse_args()
    score = Score()
    for file in arguments.files:
        profile = ask(arguments.product, "profile", file)
        reports.examine(arguments.product, file, profile, score)
        match profile["files"][0]["format"]:
            case "pytorch":
                with_holistic(file, profile, score)
            case "nvprof" if arguments.nvprof:
                with_nvprof(arguments.nvprof, file, profile, score)
                for api in ("runtime", "driver") if profile["api_calls"] else ():
                    known = (CALL_NAMES / f"{api}_calls.txt").read_text().split()
                    score.expect("names of calls", api, known, peers.nvprof_call_names(arguments.nvprof, file, api))
    for row, count in sorted(score.tried.items()):
        print(f"{score.right[row]:8} of {count:<8} {row}")
    sys.exit(not score.tried or score.has_failed)


if __name__ == "__main__":
    main()
