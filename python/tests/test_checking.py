import pytest

import cudump

KERNELS = "crates/cudump-threads/tests/kernels/kernels.fatbin"


def test_a_fault_is_found_with_the_launch():
    answer = cudump.check(KERNELS, "barrier_by_row", arch=90, only="divergent-barrier", block_size=(32, 4))
    verdicts = {kernel["mangled"]: kernel["verdicts"]["divergent-barrier"] for kernel in answer["kernels"]}
    assert verdicts == {"barrier_by_row_broken": "found", "barrier_by_row_fixed": "clean"}
    assert not answer["passed"]


@pytest.mark.parametrize(("count", "verdict"), [(1000, "clean"), (1001, "found")])
def test_parameters_and_buffers_settle_bounds(count, verdict):
    launch = {"block_size": 128, "grid_size": 8, "params": {2: count}, "buffers": {0: 4000, 1: 4000}}
    answer = cudump.check(KERNELS, "grid_tail_fixed", arch=80, **launch)
    assert answer["kernels"][0]["verdicts"]["out-of-bounds"] == verdict


@pytest.mark.parametrize("options", [{"block_size": 0}, {"params": {2: 0.5}}, {"buffers": {-1: 4}}, {"effort": 0}])
def test_a_bad_launch_is_a_usage_error(options):
    with pytest.raises(cudump.UsageError):
        cudump.check(KERNELS, **options)
