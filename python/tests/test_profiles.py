import gzip

import pytest

import cudump


def test_the_summary_is_the_commands(command, trace, fatbin):
    assert cudump.profile(trace) == command.json("profile", trace)
    narrowed = cudump.profile([trace], "saxpy", within="step", device=0, end_ns=200_000, trace=True, binary=fatbin)
    options = ["-k", "saxpy", "--range", "step", "--device", 0, "--to", "200us", "--trace", "--binary", fatbin]
    assert narrowed == command.json("profile", trace, *options)
    assert [(kernel["calls"], kernel["code"]["summary"]["target"]) for kernel in narrowed["kernels"]] == [(1, "sm_80")]


def test_every_event_is_there(trace):
    recording = cudump.recording(gzip.compress(trace.read_bytes()))
    assert (recording.format, recording.devices) == ("pytorch", [cudump.Device(0, "A100", 80, 108)])
    first, second = recording.launches
    assert first[:4] == (20_000, 5_500, 0, 7)
    assert first.call == cudump.Call("cudaLaunchKernel", 10_000, 4_000, 100, 101) == recording.calls[0]
    assert first.shape == cudump.Shape((4, 1, 1), (256, 1, 1), 10, 0, None)
    assert (second.call, second.measurement) == (None, None)
    assert [copy[5:] for copy in recording.copies] == [("HtoD", "pageable", 4096)]
    assert [(one.name, one.kind, one.duration_ns) for one in recording.ranges] == [("step", "marked", 50_000)]


def test_counts_come_with_their_cubin(analysis, spill):
    [launch] = cudump.recording(analysis).launches
    assert launch.measurement.cubin == spill.read_bytes()
    assert launch.measurement.instructions == {"_Z4fillPf": {0x10: (300, {"pipe_busy": 300}, None, None, None, None)}}
    assert [kernel.mangled_name for kernel in cudump.open(analysis).kernels("fill")] == ["_Z4fillPf"]


def test_a_cut_trace_gives_what_it_has(trace):
    text = trace.read_bytes()
    with pytest.raises(cudump.Error, match="looks truncated") as raised:
        cudump.recording(text[: text.index(b"gpu_memcpy")])
    assert len(raised.value.partial.launches) == 1
    with pytest.raises(cudump.Error, match="no profile"):
        cudump.recording(b"text")


@pytest.mark.parametrize("arguments", [{"start_ns": -1}, {"device": 1 << 40}, {"source": []}])
def test_bad_arguments(trace, arguments):
    with pytest.raises(cudump.UsageError):
        cudump.profile(**{"source": trace} | arguments)


def test_sizes_by_use(command, trace, fatbin):
    sizes = cudump.size(fatbin, used_by=trace)
    assert sizes == command.json("size", fatbin, "--used-by", trace)
    assert [sizes["usage"][key]["kernels"] for key in ("launched", "never_launched")] == [1, 2]


def test_two_profiles_are_compared(trace):
    slower = trace.read_bytes().replace(b'"dur": 6,', b'"dur": 17.5,')
    times = cudump.diff(trace, slower, max_slowdown=50)["times"]
    assert (times["expected_ns"], times["change_percent"], times["too_slow"]) == (11_500, 100, True)
    with pytest.raises(cudump.UsageError):
        cudump.diff(trace, slower, max_slowdown=-1)
