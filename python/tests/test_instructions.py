from collections import Counter

import pytest

import cudump


@pytest.fixture
def saxpy(fatbin):
    [kernel] = cudump.open(fatbin).kernels("saxpy", arch=90)
    return {instruction.address: instruction for instruction in kernel.instructions()}


def test_a_load_has_its_parts(saxpy):
    load = saxpy[0xD0]
    assert str(load) == "LDG.E R2, desc[UR4][R2.64]"
    assert (load.mnemonic, load.modifiers, load.category, load.guard) == ("LDG", ("E",), "global", None)
    assert [(str(operand), operand.kind, operand.values, operand.suffixes) for operand in load.operands] == [
        ("R2", "register", ("R2",), ()),
        ("desc[UR4][R2.64]", "address", ("UR4", "R2", 0), ("64",)),
    ]
    assert (load.reads, load.writes) == ({"UR4", "UR5", "R2", "R3"}, {"R2"})


def test_a_user_waits_for_the_barrier_of_a_load(saxpy):
    assert saxpy[0x100].schedule.wait_mask >> saxpy[0xF0].schedule.write_barrier & 1


def test_a_guard_is_read(saxpy):
    assert (str(saxpy[0x70]), saxpy[0x70].guard, saxpy[0x70].reads) == ("@P0 EXIT", "P0", {"P0"})


def test_numbers_keep_their_types(spill):
    [kernel] = cudump.open(spill).kernels("fill")
    operands = kernel.instructions()[3].operands
    assert (operands[1].is_negated, operands[3].values) == (True, (3.390625,))
    assert kernel.instructions()[4].note == "blockDim.x"


def test_spills_loops_branches_and_source_lines(spill):
    [kernel] = cudump.open(spill).kernels("filter")
    instructions = kernel.instructions()
    spills = [one for one in instructions if one.is_spill]
    assert {one.mnemonic for one in spills} == {"LDL", "STL"}
    assert max(one.loop_depth for one in spills) == 1
    assert all(one.source[-1].file.endswith("spill.cu") and 7 <= one.source[-1].line <= 22 for one in spills)
    [back] = [one for one in instructions if one.target is not None and one.target < one.address]
    [head] = [one for one in instructions if one.address == back.target]
    assert str(back).endswith(head.label)


@pytest.mark.parametrize("path", ["samples/kernels.fatbin", "crates/cudump/tests/cli/nvdisasm/kepler.cubin"])
def test_categories_add_up_to_the_mix(path):
    for kernel in cudump.open(path).kernels():
        assert Counter(one.category for one in kernel.instructions()) == kernel.summary()["mix"]
