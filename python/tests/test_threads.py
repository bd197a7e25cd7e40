import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cudump

needs_unix = pytest.mark.skipif(os.name != "posix", reason="needs fork and named pipes")

# The writer can run only if the reader, which waits for it, has let go of the lock.
READ_A_PIPE = """
import sys, threading, cudump
pipe, data = sys.argv[1], open(sys.argv[2], "rb").read()
def write():
    with open(pipe, "wb") as file:
        file.write(data)
for work in (cudump.open, cudump.size, cudump.runs_on, lambda path: cudump.diff(path, data)):
    threading.Thread(target=write).start()
    work(pipe)
"""


@needs_unix
def test_other_threads_run_meanwhile(spill, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    subprocess.run([sys.executable, "-c", READ_A_PIPE, tmp_path / "pipe", spill], check=True, timeout=120)


def test_threads_share_a_binary(fatbin):
    kernels = cudump.open(fatbin).kernels() * 4
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda kernel: str(cudump.disassemble(kernel)), kernels))
    assert "".join(texts) == str(cudump.disassemble(kernels))


def count_kernels(data):
    return len(cudump.open(data).kernels())


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_works_in_a_child_that_is_forked_after_its_threads_started(fatbin):
    large = fatbin.read_bytes() * 40
    assert count_kernels(large) == 360
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_kernels, [large]).get(timeout=120) == 360
