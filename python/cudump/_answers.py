"""The commands whose answers are their JSON documents."""

import json
import os
from collections.abc import Iterable
from typing import Any, Literal

from cudump import _native
from cudump._arguments import (
    Architecture,
    Architectures,
    DiffOptions,
    Names,
    Parameters,
    Path,
    RunsOnOptions,
    Shape,
    Source,
    launch,
    native,
    natives,
    one_architecture,
    query,
    texts,
)
from cudump._errors import Error, UsageError, checked_arguments, whole

Dimension = Literal["arch", "file", "template", "kernel", "section"]
Ignored = Literal["registers", "scheduling"]
Rule = Literal["race", "out-of-bounds", "misaligned", "divergent-barrier", "uninitialized", "hazard"]
FileKind = Literal["cubin", "ptx", "fatbin", "lto-ir"]


def info(source: Source) -> dict[str, Any]:
    """Tells what device code there is: targets, GPUs, toolkit, kernels and sizes, as `cudump info --json` does.

    >>> [row["target"] for row in info("samples/kernels.fatbin")["inputs"][0]["linked"]["targets"]]
    ['sm_80', 'sm_90a', 'sm_120', 'compute_80']

    Args:
        source: A path, or the contents of a file.
    """
    return _answer(_native.info(native(source)))


def runs_on(
    source: Source,
    gpu: Architectures = (),
    *,
    driver: str | None = None,
    jit: bool = True,
    deep: bool = False,
    allow: Names = (),
    allow_file: Names = (),
) -> dict[str, Any]:
    """Tells whether a GPU finds code that it can load in every module, as `cudump runs-on --json` does.

    >>> runs_on("samples/kernels.fatbin", "h100")["runs"]
    True

    Args:
        source: A path, or the contents of a file.
        gpu: One or several, such as 89, "sm_89", "8.9", (8, 9), "h100" or "RTX 4090". Without any, `runs` is None
            and `gpus` has all that there are. "here" asks the installed driver, which initialises CUDA in this
            process: a child that is forked afterwards cannot use it.
        driver: Such as "535.104.05", its CUDA version, or "JetPack 6.2". The default is the installed one for "here",
            and otherwise the newest that exists for the GPU.
        jit: Whether JIT compilation counts as running.
        deep: Whether to look for kernels that are stubs for this GPU, but real for another.
        allow: Patterns of kernels that are never launched there.
        allow_file: Patterns of files that are never loaded there.
    """
    options: RunsOnOptions = {
        "gpus": texts(gpu),
        "driver": None if driver is None else str(driver),
        "jit": bool(jit),
        "deep": bool(deep),
        "allow": texts(allow),
        "allow_file": texts(allow_file),
    }
    with checked_arguments():
        text = _native.runs_on(native(source), options)
    return _answer(text)


def size(
    source: Source,
    *,
    by: Dimension | Iterable[Dimension] = (),
    against: Path | None = None,
    relocatable: bool = False,
    used_by: Source | Iterable[Source] = (),
) -> dict[str, Any]:
    """Tells where the bytes go and what would save some, as `cudump size --json` does.

    >>> [row["name"] for row in size("samples/spill.cubin", by="arch")["breakdowns"][0]["rows"]]
    ['sm_90']

    Args:
        source: A path, or the contents of a file.
        by: What to divide by, outermost first. The default is a breakdown each by file, arch and template.
        against: The path of an older build to compare with.
        relocatable: Whether to divide the relocatable code too, which is otherwise one row.
        used_by: Profiles, to tell under "usage" which kernels were never launched.
    """
    if isinstance(against, bytes | bytearray | memoryview):
        raise TypeError("against takes a path, not the contents of a file")
    against = None if against is None else os.fsdecode(against)
    with checked_arguments():
        text = _native.size(native(source), texts(by), against, bool(relocatable), natives(used_by))
    return _answer(text)


def diff(
    old: Source,
    new: Source,
    name: Names = (),
    *,
    arch: Architectures = (),
    new_name: str | None = None,
    new_arch: Architecture | None = None,
    fail_on: Names = (),
    max_slowdown: float | None = None,
    ignore: Ignored | Iterable[Ignored] = (),
    hunks: bool = True,
    context: int = 3,
    relocatable: bool = False,
) -> dict[str, Any]:
    """Compares the kernels of two builds, as `cudump diff --json` does.

    >>> [change["new"]["spills"] for change in diff("samples/spill.cubin", "samples/spill-fixed.cubin")["changed"]]
    [{'stores': 0, 'loads': 0}]

    Args:
        old: A path, or the contents of a file.
        new: Another.
        name: As in `Binary.kernels`.
        arch: Likewise.
        new_name: A pattern for the new side. It and `name` must each leave one kernel, and those two are compared.
        new_arch: The architecture of the new side, if it is another.
        fail_on: The changes to list under "regressions", such as "more-spills".
        max_slowdown: For two profiles, the percentage above which "times" marks a kernel or the whole as "too_slow".
        ignore: The differences to ignore.
        hunks: Whether to give the instructions that differ.
        context: The unchanged instructions around each change.
        relocatable: As in `Binary.kernels`.
    """
    kernels = query(name, arch, relocatable=relocatable)
    with checked_arguments():
        options = DiffOptions(
            new_name=new_name,
            new_arch=one_architecture(new_arch),
            fail_on=texts(fail_on),
            max_slowdown=max_slowdown,
            ignore=texts(ignore),
            hunks=bool(hunks),
            context=context,
        )
        text = _native.diff(native(old), native(new), kernels, options)
    return _answer(text)


def check(
    source: Source,
    name: Names = (),
    *,
    arch: Architectures = (),
    only: Rule | Iterable[Rule] = (),
    allow: Names = (),
    block_size: Shape | None = None,
    grid_size: Shape | None = None,
    dynamic_shared: int | None = None,
    params: Parameters | None = None,
    buffers: Parameters | None = None,
    effort: int = 1,
    relocatable: bool = False,
) -> dict[str, Any]:
    """Finds races, bad accesses, divergent barriers and scheduling hazards, as `cudump check --json` does.

    >>> answer = check("samples/spill.cubin", "filter", only=["race", "hazard"], block_size=256)
    >>> answer["passed"], [kernel["verdicts"] for kernel in answer["kernels"]]
    (True, [{'race': 'clean', 'hazard': 'clean'}])

    Args:
        source: A path, or the contents of a file.
        name: As in `Binary.kernels`. What these functions call is checked too.
        arch: As in `Binary.kernels`.
        only: The rules. The default is all of them.
        allow: Patterns of functions whose findings leave `passed` true.
        block_size: The default is the size that the kernel requires, Triton's, or an assumed one.
        grid_size: The default is any.
        dynamic_shared: In bytes. The default is Triton's, or unknown.
        params: The values of integer parameters, such as `{2: 1024}`.
        buffers: The bytes that pointer parameters point to, such as `{0: 4096}`.
        effort: How many times the usual budget a kernel may take.
        relocatable: As in `Binary.kernels`.
    """
    kernels = query(name, arch, relocatable=relocatable)
    with checked_arguments():
        shape = launch(block_size, grid_size, dynamic_shared, params, buffers)
        text = _native.check(native(source), kernels, texts(only), texts(allow), shape, effort)
    return _answer(text)


def advise(
    source: Source,
    name: Names = (),
    *,
    arch: Architectures = (),
    gpu: str | None = None,
    fail_on: Names = (),
    block_size: Shape | None = None,
    grid_size: Shape | None = None,
    dynamic_shared: int | None = None,
    params: Parameters | None = None,
    relocatable: bool = False,
) -> dict[str, Any]:
    """Tells why kernels are slow, as `cudump advise --json` does.

    >>> answer = advise("samples/matmul.cubin", "tiled", gpu="a100", fail_on="bank-conflict")
    >>> answer["passed"], answer["findings"][0]["fix"]
    (False, 'Pad the rows by 4 bytes')

    Args:
        source: A path, or the contents of a file.
        name: As in `Binary.kernels`.
        arch: As in `Binary.kernels`.
        gpu: Only the code that this GPU loads, judged by its limits.
        fail_on: The rules whose findings make `passed` false.
        block_size: As in `check`.
        grid_size: As in `check`.
        dynamic_shared: As in `check`.
        params: As in `check`.
        relocatable: As in `Binary.kernels`.
    """
    kernels = query(name, arch, relocatable=relocatable)
    with checked_arguments():
        shape = launch(block_size, grid_size, dynamic_shared, params, None)
        text = _native.advise(native(source), kernels, shape, gpu, texts(fail_on))
    return _answer(text)


def extract(
    source: Source,
    output: Path,
    name: Names = (),
    *,
    arch: Architectures = (),
    kind: FileKind | Iterable[FileKind] = ("cubin", "ptx"),
    relocatable: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Writes cubins, PTX or whole fatbins to files, and lists them as `cudump extract --json` does.

    To find nothing to write raises `Error`, which says what there is instead.

    Args:
        source: A path, or the contents of a file.
        output: The folder to write to, which is made if need be.
        name: Only from the fatbins that have such a kernel, as in `Binary.kernels`.
        arch: As in `Binary.kernels`.
        kind: What to write.
        relocatable: As in `Binary.kernels`.
        force: Whether to replace files that are in the way. An input is never replaced.
    """
    kernels = query(name, arch, relocatable=relocatable)
    with checked_arguments():
        text = _native.extract(native(source), os.fsdecode(output), texts(kind), kernels, bool(force))
    document = _answer(text)
    return whole(document, [_native.safe(document["note"])] if document["note"] else [])


def prune(
    source: Path,
    output: Path | None,
    gpu: Architectures = (),
    *,
    keep: Architectures = (),
    drop: Architectures = (),
    recompress: bool = False,
) -> dict[str, Any]:
    """Makes a library, program, package or folder smaller, and tells what was lost as `cudump prune --json` does.

    >>> pruning = prune("samples/kernels.fatbin", None, "a100")
    >>> pruning["size"]["after"] < pruning["size"]["before"]
    True

    Args:
        source: The path of what to shrink.
        output: What to write, which may be `source`. With None, nothing is written.
        gpu: Keep what these load, named as in `runs_on`.
        keep: Keep these targets too, such as "sm_90a", "compute_90", or 90 for both kinds.
        drop: Leave these targets out, whatever else is said.
        recompress: Whether to compress what stays with zstd, which older drivers cannot read.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        raise TypeError("prune takes a path, not the contents of a file")
    choices = texts(gpu), texts(keep), texts(drop)
    if not any(choices) and not recompress:
        raise UsageError(["say what to prune, with gpu, keep, drop or recompress"])
    output = None if output is None else os.fsdecode(output)
    with checked_arguments():
        text, messages = _native.prune(os.fsdecode(source), output, *choices, bool(recompress))
    if text is None:
        raise Error(messages)
    return _answer(text)


def patch(
    source: Path, edit: Source, output: Path | None = None, *, at: Names = (), allow_hazards: bool = False
) -> dict[str, Any]:
    """Puts an edit back into a library, program, package or folder, and reports as `cudump patch --json` does.

    >>> patching = patch("samples/spill.cubin", "samples/spill-fixed.cubin")
    >>> patching["gpus"][0]["runs"]
    'edit'

    Args:
        source: The path of what to patch.
        edit: A cubin, or editable text of one or of some of its kernels: a path, bytes, or a string with a line break.
        output: What to write, which may be `source`. With None, nothing is written.
        at: Where the edit fits several cubins that differ, a part of the place of each one to patch.
        allow_hazards: Whether a scheduling hazard in changed text is only a warning.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        raise TypeError("patch takes a path, not the contents of a file")
    output = None if output is None else os.fsdecode(output)
    if isinstance(edit, str) and ("\n" in edit or "\r" in edit):
        edit = edit.encode()
    with checked_arguments():
        text, messages = _native.patch(os.fsdecode(source), native(edit), output, texts(at), bool(allow_hazards))
    if text is None:
        raise Error(messages)
    return _answer(text)


def _answer(text: str) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(text)
    return whole(document, [_native.safe(message) for message in document["errors"]])
