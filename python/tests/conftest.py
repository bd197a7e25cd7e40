import json
import sqlite3
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_root(monkeypatch):
    monkeypatch.chdir(ROOT)


class Command:
    """The command that was installed with the module."""

    path = Path(sysconfig.get_path("scripts"), "cudump" + sysconfig.get_config_var("EXE"))

    def run(self, *arguments):
        return subprocess.run([self.path, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def errors(self, *arguments):
        return [line.removeprefix("error: ") for line in self.run(*arguments).stderr.splitlines()]


@pytest.fixture
def command():
    return Command()


@pytest.fixture
def fatbin():
    return Path("samples/kernels.fatbin")


@pytest.fixture
def spill():
    return Path("samples/spill.cubin")


@pytest.fixture
def fixed():
    return Path("samples/spill-fixed.cubin")


@pytest.fixture
def trace(tmp_path):
    """Two launches of the sample's saxpy, of which the first has its call and range, and a copy between them."""

    def event(category, name, start, duration, **arguments):
        place = {"pid": 100, "tid": 101} if "stream" not in arguments else {"pid": 0, "tid": 7}
        return {"ph": "X", "cat": category, "name": name, "ts": start, "dur": duration, "args": arguments} | place

    launch = {"stream": 7, "grid": [4, 1, 1], "block": [256, 1, 1], "registers per thread": 10, "shared memory": 0}
    events = [
        event("user_annotation", "step", 1000, 50),
        event("cuda_runtime", "cudaLaunchKernel", 1010, 4, correlation=1),
        event("kernel", "saxpy", 1020, 5.5, correlation=1, **launch),
        event("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 1100, 30, stream=7, bytes=4096),
        event("kernel", "saxpy", 2000, 6, **launch),
    ]
    gpu = {"id": 0, "name": "A100", "computeMajor": 8, "computeMinor": 0, "numSms": 108}
    (tmp_path / "trace.json").write_text(json.dumps({"deviceProperties": [gpu], "traceEvents": events}))
    return tmp_path / "trace.json"


@pytest.fixture
def analysis(tmp_path, spill):
    """What nvprof writes for one sampled launch."""
    tables = {
        "StringTable(_id_, value)": (1, "_Z4fillPf"),
        "CUPTI_ACTIVITY_KIND_KERNEL(start, end, name, correlationId)": (100, 900, 1, 5),
        "CUPTI_ACTIVITY_KIND_MODULE(id, cubin)": (1, spill.read_bytes()),
        "CUPTI_ACTIVITY_KIND_FUNCTION(id, moduleId, name)": (1, 1, 1),
        "CUPTI_ACTIVITY_KIND_PC_SAMPLING(correlationId, functionId, pcOffset, samples, stallReason)": (
            5,
            1,
            16,
            300,
            8,
        ),
    }
    with closing(sqlite3.connect(tmp_path / "analysis.nvprof")) as database:
        for table, row in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        database.commit()
    return tmp_path / "analysis.nvprof"
