"""Holds a report against itself, and the predictions of `advise` against what the hardware counted in it."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from score import Score, ask

COUNTS = ("samples", "executions")
WAITS = ("long_scoreboard", "short_scoreboard", "memory_dependency")
TRAFFIC = {"shared": ("wavefronts", "bank-conflict"), "global": ("sectors", "uncoalesced")}
# With fewer samples of an issuing warp, a loop's cycles are mostly chance.
LEAST_ISSUED = 100


def examine(product: Path, file: Path, profile: Any, score: Score) -> None:
    kernels = [one for one in profile["kernels"] if any(one.get("measured", {}).get(key) for key in COUNTS)]
    if kernels:
        listings = {listing["mangled"]: listing for listing in ask(product, "sass", file)["kernels"]}
        with_itself(file, [kernel["measured"] for kernel in kernels], list(listings.values()), score)
        for kernel in kernels:
            with_advice(product, file, kernel, listings[kernel["mangled"]], score)
            with_cycles(f"{file.name}: {kernel['short_name']}", listings[kernel["mangled"]], score)


def with_itself(file: Path, totals: list[Any], listings: list[Any], score: Score) -> None:
    """Kernels share the functions that they call, so the sums are those of the whole report."""
    executions: Counter[str] = Counter()
    blamed = 0
    for listing in listings:
        for instruction in (one for one in listing["instructions"] if "measured" in one):
            counts, place = instruction["measured"], f"{file.name}: {listing['id']} at {instruction['address']:04x}"
            executions[instruction["mnemonic"]] += counts["executions"] or 0
            blamed += sum(counts["blame"].values())
            if counts["samples"] or counts["stalls"]:
                score.expect("addresses whose reasons add up", place, sum(counts["stalls"].values()), counts["samples"])
            if any(reason in counts["stalls"] for reason in WAITS):
                score.expect("waits that lie on a wait mask", place, bool(instruction["schedule"]["waits"]), True)
                score.count("waits that are charged to their cause", "waits_for" in counts, place)
    score.expect("reports whose samples are all blamed once", file.name, blamed, sum(one["samples"] for one in totals))
    if opcodes := sum((Counter(one["opcodes"]) for one in totals), Counter[str]()):
        score.expect("reports whose opcodes add up", file.name, executions - opcodes, opcodes - executions)


def with_advice(product: Path, file: Path, kernel: Any, listing: Any, score: Score) -> None:
    """`advise` gets the bare cubin and the launch shape."""
    shape = kernel["shapes"][0]
    if any(other["block"] != shape["block"] for other in kernel["shapes"]):
        return
    launch = ["--block-size", ",".join(map(str, shape["block"])), "--dynamic-shared", str(shape["dynamic_shared"])]
    launch += ["--grid-size", ",".join(map(str, shape["grid"]))] if len(kernel["shapes"]) == 1 else []
    with tempfile.TemporaryDirectory() as folder:
        ask(product, "extract", file, "-o", folder)
        advice = ask(product, "advise", folder, "-k", f"^{kernel['mangled']}$", *launch)
    figures = {(access["address"], access["space"]): access for access in advice["kernels"][0]["accesses"]}
    counts = {one["address"]: one["measured"] for one in listing["instructions"] if "measured" in one}
    for space, (traffic, rule) in TRAFFIC.items():
        findings = [finding for finding in advice["findings"] if finding["rule"] == rule]
        counted = {address: one for address, one in counts.items() if one[traffic] and one["executions"]}
        for address, one in counted.items():
            place, access = f"{file.name}: {kernel['short_name']} at {address:04x}", figures.get((address, space), {})
            figure, mean = access.get("transactions"), one[traffic]["actual"] / one["executions"]
            score.count(f"{space} accesses with a figure", figure is not None)
            score.count(f"{space} accesses with a figure or a range", bool(figure or access.get("range")))
            if figure is not None:
                # The figure is the worst warp's, and the count is the mean of all.
                score.count("figures that the count equals", abs(mean - figure) <= 0.02 * figure)
                score.count("figures that the count does not exceed", mean <= 1.02 * figure, f"{place}: {mean:.2f}")
            if one[traffic]["actual"] >= 2 * one[traffic]["ideal"]:
                is_found = any(address in finding["addresses"] for finding in findings)
                score.count("accesses with twice their traffic that are findings", is_found)
        for finding in findings:
            seen = [counted[address][traffic] for address in finding["addresses"] if address in counted]
            if seen:
                is_true = sum(one["actual"] for one in seen) >= 1.1 * sum(one["ideal"] for one in seen)
                score.expect("findings that the counts confirm", f"{file.name}: {finding['message']}", is_true, True)


def with_cycles(subject: str, listing: Any, score: Score) -> None:
    """An instruction is `selected` for one cycle, and the rest of its stall count is sampled as `wait`."""
    outer = {loop["parent"] for loop in listing["loops"]}
    for loop in listing["loops"]:
        stalls = loop["measured"]["stalls"]
        if (
            loop["name"] not in outer
            and loop["cycles"]
            and "wait" in stalls
            and stalls.get("selected", 0) >= LEAST_ISSUED
        ):
            cycles = loop["measured"]["executions"] / loop["turns"] * (1 + stalls["wait"] / stalls["selected"])
            least, most = loop["cycles"]["least"], loop["cycles"]["most"]
            error = min(max(cycles, least), most) / cycles - 1
            print(f"{subject}: {loop['name']}: {least} to {most} cycles, and {cycles:.0f} measured ({error:+.0%})")
            score.count("loops whose cycles are within 10%", abs(error) <= 0.1)
