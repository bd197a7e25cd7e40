"""Times `report`, and `view` in Chromium: on libraries, on a large switch, and on a million events.

`cargo xtask bench-explorer` runs it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CASES = 1000
LAUNCHES = 500_000
OPTIONS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --window-size=1600,1000 --remote-debugging-pipe"
)
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self, folder: Path) -> None:
        # Its sandbox does not start as root.
        sandbox = "--no-sandbox" if os.geteuid() == 0 else ""
        line = f'exec chromium {OPTIONS} {sandbox} "$0" 3<&0 4>&1 >/dev/null 2>&1'
        command = ["sh", "-c", line, f"--user-data-dir={folder / 'browser'}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)

    def call(self, method: str, **parameters: object) -> Any:
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin and stdout
        stdin.write(json.dumps({"id": 1, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        stdin.flush()
        while True:
            reply = json.loads(bytes(iter(lambda: stdout.read(1)[0], 0)))
            if "id" in reply:
                return reply["result"]

    def seconds(self, action: str, selector: str = "body") -> float:
        """From the start of a script until an element is painted."""
        until = f"while (!document.querySelector({selector!r})) await new Promise(done => setTimeout(done, 2))"
        body = f"const start = performance.now(); {action}; {until}; {PAINTED}; return performance.now() - start"
        reply = self.call("Runtime.evaluate", expression=f"(async () => {{ {body} }})()", awaitPromise=True)
        return float(reply["result"]["value"]) / 1000


@contextmanager
def viewing(cudump: str, path: Path, browser: Browser, selector: str) -> Iterator[float]:
    """Gives the time from the start of the command until an element is painted."""
    start = time.monotonic()
    with subprocess.Popen([cudump, "view", path], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            browser.call("Page.navigate", url=server.stdout.readline().strip())
            browser.seconds("", selector)
            yield time.monotonic() - start
        finally:
            browser.call("Page.navigate", url="about:blank")
            server.terminate()


def time_report(cudump: str, library: Path) -> None:
    start = time.monotonic()
    with subprocess.Popen([cudump, "report", library, "-o", "-"], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    busy, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    print(f"  report: {time.monotonic() - start:.1f} s, {busy:.1f} s of processor time, {memory:.0f} MB")


def time_view(cudump: str, library: Path, browser: Browser) -> None:
    with viewing(cudump, library, browser, "#kernels a") as first:
        whole = first + browser.seconds("", "#overview:has(#totals.complete):has(.measured):has(#gpus td)")
        print(f"  view: first rows and targets after {first:.2f} s, all of the overview after {whole:.1f} s")
        times = []
        # The table starts with the largest kernels.
        for row in range(0, 100, 20):
            click = f"const links = document.querySelectorAll('#kernels a'); links[{row} % links.length].click()"
            times.append(browser.seconds(click, "#sass .row"))
            browser.seconds("", "#verdicts")
            browser.seconds("history.back()", "#overview")
        print(f"  one of the largest kernels: median {statistics.median(times):.2f} s, most {max(times):.2f} s")


def switch_in_a_loop() -> str:
    def branch(here: int, there: int, guard: int) -> int:
        return 0x000FE200_03800000 << 64 | (16 * (there - here - 1)) % (1 << 50) << 32 | guard << 12 | 0x947

    tests = [branch(case, CASES + 1 + case, 0) for case in range(CASES)]
    leave = 0x000FE200_03800000_00000000_0000794D
    words = [*tests, leave, *(branch(CASES + 1 + case, 0, 7) for case in range(CASES))]
    halves = "\n".join(f"{word >> shift & 0xFFFFFFFF:#010x}" for word in words for shift in range(0, 128, 32))
    return f"architecture {{sm_80}}\ncode {{\nname = switch\nbincode {{\n{halves}\n}}\n}}\n"


def write_trace(path: Path) -> None:
    with path.open("w") as file:
        file.write('{"traceEvents": [')
        for launch in range(LAUNCHES):
            common = f'"pid": 1, "tid": 1, "args": {{"correlation": {launch + 1}, "device": 0, "stream": {launch % 4}}}'
            call = f'"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": {10 * launch}, "dur": 4'
            kernel = f'"cat": "kernel", "name": "kernel{launch % 50}", "ts": {10 * launch + 5}, "dur": 8'
            file.write(f'{"," if launch else ""}\n{{"ph": "X", {call}, {common}}},\n{{"ph": "X", {kernel}, {common}}}')
        file.write("]}")


def time_drawing(cudump: str, folder: Path, browser: Browser) -> None:
    (folder / "switch.cubin").write_text(switch_in_a_loop())
    with viewing(cudump, folder / "switch.cubin", browser, "#kernels a"):
        folded = browser.seconds("document.querySelector('#kernels a').click()", "#graph .block")
        unfold = "[...document.querySelectorAll('button')].find(button => button.textContent === 'Unfold').click()"
        unfolded = browser.seconds(unfold, f"#node-{2 * CASES}")
        print(f"a loop round {CASES} cases: opens in {folded:.2f} s, unfolds in {unfolded:.2f} s")
    write_trace(folder / "trace.json")
    with viewing(cudump, folder / "trace.json", browser, "#timeline canvas[width]") as first:
        zoom = (
            "document.getElementById('timeline').dispatchEvent(new KeyboardEvent('keydown', {key: 'w', bubbles: true}))"
        )
        frames = [1000 * browser.seconds(zoom) for _ in range(25)]
        print(f"{2 * LAUNCHES} events: shown after {first:.1f} s")
        print(
            f"  a step of zoom, until it is painted: median {statistics.median(frames):.0f} ms, most {max(frames):.0f} ms"
        )


def main(cudump: str, *libraries: str) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(Path(folder))
        with browser.process:
            for library in map(Path, libraries):
                print(f"{library.name}, {library.stat().st_size / 1e6:.0f} MB")
                time_report(cudump, library)
                time_view(cudump, library, browser)
            time_drawing(cudump, Path(folder), browser)


if __name__ == "__main__":
    main(*sys.argv[1:])
