import json
import subprocess
import sysconfig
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
