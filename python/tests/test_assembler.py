import pytest

import cudump

LOAD = "[B------:R-:W2:-:S01] LDG.E R2, desc[UR4][R2.64] ;"
WORD = (0x000EA2000C1E1900_0000000402027981).to_bytes(16, "little")


@pytest.mark.parametrize("source", [LOAD, LOAD.lower(), f"{LOAD}\r\n".encode("utf-16"), bytearray(LOAD.encode())])
@pytest.mark.parametrize("arch", [90, "sm_90a", (9, 0)])
def test_text_becomes_the_compilers_word(source, arch):
    assert cudump.assemble(source, arch) == WORD


def test_every_bad_line_has_a_message():
    with pytest.raises(cudump.Error) as caught:
        cudump.assemble("FMLU R0, R1, R2\nNOP\nMOV R0, 0x100000000", 90)
    assert [message.split(": ")[0] for message in caught.value.messages] == ["1:1", "3:9"]
    assert not isinstance(caught.value, cudump.UsageError)


def test_a_doubtful_line_warns():
    with pytest.warns(UserWarning, match="1:6: R1 is the first of 2 registers"):
        assert len(cudump.assemble("DADD R1, R2, R4", 90)) == 16


@pytest.mark.parametrize("arch", ["hopper", 999, [80, 90], ()])
def test_a_bad_architecture_is_a_usage_error(arch):
    with pytest.raises(cudump.UsageError):
        cudump.assemble("NOP", arch)


def test_editable_text_is_the_commands_and_gives_the_same_cubin(command):
    text = cudump.editable("samples/kernels.fatbin", arch=90)
    assert text == command.run("sass", "--editable", "--arch", "90", "samples/kernels.fatbin").stdout
    assert cudump.assemble(text) == cudump.open("samples/kernels.fatbin").entries[2].unpack()
    with pytest.raises(cudump.Error, match="there are 3 cubins"):
        cudump.editable("samples/kernels.fatbin")


def test_a_hazard_raises_unless_it_is_allowed():
    text = cudump.editable("samples/kernels.fatbin", arch=90).replace("[B--2---", "[B------")
    with pytest.raises(cudump.Error, match="without waiting"):
        cudump.assemble(text)
    with pytest.warns(UserWarning, match="without waiting"):
        assert cudump.assemble(text, allow_hazards=True).startswith(b"\x7fELF")


def test_explain_is_the_commands_json(command):
    answer = cudump.explain(LOAD, 90)
    assert answer == command.json("explain", "--arch", "90", LOAD)
    assert answer["instruction"]["word"] == ["0x0000000402027981", "0x000ea2000c1e1900"]
    with pytest.raises(cudump.UsageError, match="did you mean FMUL"):
        cudump.explain("FMLU")
    with pytest.raises(cudump.UsageError):
        cudump.explain("NOP", address=-1)
