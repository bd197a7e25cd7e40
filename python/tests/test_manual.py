"""Keeps the manual true: its commands run as written and print what it shows, and its links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
# Stands above a block whose input is not in the repository.
UNTESTED = re.compile(r"<!-- needs .*? -->\s*```.*?```", re.DOTALL)
# The other commands of the manual build, install or download.
TESTED = re.compile(r"(cudump|echo|sed|source|python3 -c) ")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_of(page):
    """Each command, with the output that the page shows for it or None."""
    text = UNTESTED.sub("", page.read_text("utf-8"))
    for _, language, indented in BLOCK.findall(text):
        block = textwrap.dedent(indented)
        if language == "console":
            yield from (example.split("\n", 1) for example in re.split(r"(?m)^\$ ", block)[1:])
        else:
            yield from ((line.strip().removeprefix("run: "), None) for line in block.splitlines())
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text)):
        if "samples/" in span or span.startswith("cudump explain '"):
            yield span, None


def start_server(line, **where):
    with subprocess.Popen(["bash", "-c", f"exec {line}"], stdout=subprocess.PIPE, text=True, **where) as server:
        address = server.stdout.readline()
        server.terminate()
    assert address.startswith("http://127.0.0.1:"), line


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@each_page
def test_commands(page, command, tmp_path):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    path = f"{command.path.parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PATH": path, "HOME": str(tmp_path), "COLUMNS": "120", "GITHUB_STEP_SUMMARY": "summary.md"}
    status = 0
    for line, shown in commands_of(page):
        if line.startswith("cudump view "):
            start_server(line, cwd=tmp_path, env=settings)
        elif TESTED.match(line):
            # `echo $?` shows the status of the command before it.
            shell = ["bash", "-o", "pipefail", "-c", f"(exit {status}); {line}"]
            run = subprocess.run(shell, cwd=tmp_path, env=settings, capture_output=True, encoding="utf-8", check=False)
            status, output = run.returncode, run.stderr + run.stdout
            if shown is None:
                assert status in (0, 1) and not re.search("error|fatal|Traceback", run.stderr), f"{line}\n{run.stderr}"
            else:
                assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), f"{line}\n{output}"


@each_page
def test_python(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    blocks = [(language, block) for _, language, block in BLOCK.findall(page.read_text("utf-8"))]
    assert "python" not in dict(blocks), "write it as pycon, so that it runs"
    text = "\n".join(block for language, block in blocks if language == "pycon")
    assert doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)).failed == 0


def test_the_examples_are_found():
    assert ("cudump advise samples/matmul.cubin", None) in commands_of(ROOT / "README.md")
    assert ["echo $?", "1\n"] in commands_of(ROOT / "docs/ci.md")
    assert "pycon" in [language for _, language, _ in BLOCK.findall((ROOT / "docs/python.md").read_text("utf-8"))]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_pages_that_the_code_names_exist():
    files = [file for top in ("crates", "python", "samples", "xtask") for file in (ROOT / top).rglob("*.*")]
    sources = [file for file in files if file.suffix in (".rs", ".py", ".isa", ".txt", ".toml", ".cu")]
    named = {name for file in sources for name in re.findall(r"\bdocs/[\w-]+\.md", file.read_text("utf-8"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
