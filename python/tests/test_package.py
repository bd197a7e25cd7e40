import doctest
import importlib.metadata
import sys

import cudump


def test_the_command_is_native_and_of_the_same_version(command):
    assert not command.path.read_bytes().startswith(b"#!")
    assert command.run("--version").stdout.split() == ["cudump", cudump.__version__]
    assert importlib.metadata.version("cudump") == cudump.__version__


def test_types_manual_pages_and_completions_are_installed():
    names = {file.name for file in importlib.metadata.files("cudump")}
    assert names >= {"py.typed", "_native.pyi", "cudump.1", "cudump-sass.1", "_cudump", "cudump.fish"}


def test_the_examples_in_docstrings():
    results = [doctest.testmod(module) for name, module in sys.modules.items() if name.split(".")[0] == "cudump"]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)
