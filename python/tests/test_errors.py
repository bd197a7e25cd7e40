import contextlib
import pickle
import random

import pytest

import cudump


def raised(work, *arguments, **options):
    with pytest.raises(cudump.Error) as caught:
        work(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("contents", [None, b"", b"plain text", b"\x7fELF\x02\x01\x01" + bytes(20)])
def test_messages_are_those_of_the_command(contents, tmp_path, command):
    path = tmp_path / "in\u009bput"
    if contents is not None:
        path.write_bytes(contents)
    assert raised(cudump.disassemble, path).messages == command.errors("sass", path)
    assert raised(cudump.diff, path, path).messages == command.errors("diff", path, path)


def test_to_find_nothing_is_an_error(fatbin, command):
    kernels = cudump.open(fatbin).kernels
    assert [str(raised(kernels, "saxpi"))] == command.errors("kernels", fatbin, "-k", "saxpi")
    assert [str(raised(kernels, arch=86))] == command.errors("kernels", fatbin, "--arch", "86")


def test_damage_costs_only_its_part(fatbin):
    damaged = fatbin.read_bytes() + fatbin.read_bytes()[:100]
    assert len(raised(cudump.open, damaged).partial.kernels()) == 9
    assert len(raised(cudump.disassemble, damaged).partial.kernels) == 9
    error = raised(cudump.size, damaged)
    assert error.partial["total"]["stored"] == len(damaged)
    assert "truncated" in str(error)


def test_an_unknown_word_is_an_error_and_is_marked(spill):
    load = bytes.fromhex("197900000000000000210000")
    damaged = spill.read_bytes().replace(load, bytes(len(load)))
    error = raised(cudump.open(damaged).kernels, "fill")
    assert "has unknown instructions" in str(error)
    unknown = raised(error.partial[0].instructions).partial[1]
    assert (unknown.mnemonic, unknown.operands, unknown.reads, unknown.schedule) == ("UNKNOWN", (), set(), None)
    assert "UNKNOWN" in str(raised(cudump.disassemble, damaged).partial)


def test_bad_arguments(fatbin, command):
    kernel = cudump.open(fatbin).kernels()[0]
    for error, part in [
        (raised(cudump.runs_on, fatbin, "h1000"), command.errors("runs-on", fatbin, "--gpu=h1000")[0]),
        (raised(cudump.size, fatbin, by="colour"), "possible values: arch, file"),
        (raised(cudump.disassemble, fatbin, arch="ninety"), "'ninety' is no architecture"),
        (raised(kernel.summary, block_size=0), "0 is no block size"),
    ]:
        assert isinstance(error, cudump.UsageError)
        assert part in str(error)


def test_an_error_can_go_to_another_process():
    error = raised(cudump.open, b"")
    assert pickle.loads(pickle.dumps(error)).messages == error.messages == ["<bytes>: the file is empty"]


def test_random_damage_raises_nothing_but_our_error(spill):
    generator, opened = random.Random(1), 0
    for _ in range(60):
        damaged = bytearray(spill.read_bytes())
        for _ in range(6):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        with contextlib.suppress(cudump.Error):
            for kernel in cudump.disassemble(damaged, live_registers=True).kernels:
                opened += len([(one.operands, one.reads, one.source) for one in kernel.instructions()]) > 0
    assert opened > 20
