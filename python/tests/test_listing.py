import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

import cudump


def test_the_text_is_that_of_the_command(fatbin, spill, command):
    assert str(cudump.disassemble(fatbin)) == command.run("sass", fatbin).stdout
    listing = cudump.disassemble(spill, "filter", arch=90, schedule=True, live_registers=True, source_root="samples")
    printed = command.run("sass", spill, "-k", "filter", "--sched", "--live", "--source-root", "samples").stdout
    assert str(listing) == printed
    assert "window[tap]" in printed


def test_takes_a_binary_and_kernels(fatbin):
    binary = cudump.open(fatbin)
    kernels = binary.kernels()
    texts = [str(cudump.disassemble(kernel)) for kernel in kernels]
    assert str(cudump.disassemble(binary)) == "".join(texts)
    assert str(cudump.disassemble(reversed(kernels))) == "".join(reversed(texts))
    with pytest.raises(cudump.UsageError):
        cudump.disassemble(kernels, "saxpy")
    with pytest.raises(TypeError, match="not int"):
        cudump.disassemble(3)


def test_a_notebook_gets_the_same_text_in_colour(spill):
    listing = cudump.disassemble(spill.read_bytes(), live_registers=True)
    page = ElementTree.fromstring(listing._repr_html_())
    assert "".join(page.itertext()) == str(listing).rstrip()
    assert any(span.text == "R1" and "color" in span.get("style") for span in page)


@pytest.mark.parametrize("name", [b"<img src=x onerror=y>", b"\x1b[31m\x1b]0;x\x07&lt;"])
def test_a_name_stays_text(spill, name):
    mangled = b"_Z6filterPKfS0_Pfi"
    listing = cudump.disassemble(spill.read_bytes().replace(mangled, name[: len(mangled)].ljust(len(mangled), b"x")))
    page = ElementTree.fromstring(listing._repr_html_())
    assert {element.tag for element in page.iter()} == {"pre", "span"}
    assert "".join(page.itertext()) == str(listing).rstrip()
    assert name[:8].decode() in "".join(kernel.name for kernel in listing.kernels)
    assert not re.search("[\x00-\x09\x0b-\x1f]", str(listing) + repr(listing.kernels))


def test_a_notebook_gets_only_the_start_of_a_long_listing(spill):
    listing = cudump.disassemble(cudump.open(spill).kernels() * 40)
    lines = "".join(ElementTree.fromstring(listing._repr_html_()).itertext()).split("\n")
    assert len(lines) == 5001
    assert f"{len(str(listing).splitlines()) - 5000:,} more lines" in lines[-1]


@pytest.mark.skipif(os.name == "nt", reason="it needs a pseudo-terminal")
def test_the_heading_is_fitted_to_a_terminal(spill, command):
    screen, terminal = os.openpty()
    line = [command.path, "sass", spill, "-k", "filter", "--no-pager", "--color", "never"]
    with subprocess.Popen(line, stdout=terminal, env={"COLUMNS": "50"}) as process, open(screen) as shown:
        heading = [shown.readline().rstrip() for _ in range(3)]
        process.kill()
    os.close(terminal)
    assert heading[1] == "178 instructions, 32 registers, 80 B stack,"
    assert max(map(len, heading)) <= 50
