from pathlib import Path

import pytest

import cudump


def test_runs_on(fatbin, command):
    assert cudump.runs_on(fatbin) == command.json("runs-on", fatbin)
    answer = cudump.runs_on(fatbin, [75, "b200"], driver="580.65", jit=False, deep=True, allow="saxpy")
    options = ["--gpu=75,b200", "--driver=580.65", "--no-jit", "--deep", "--allow=saxpy"]
    assert answer == command.json("runs-on", fatbin, *options)
    assert answer["runs"] is False
    assert cudump.runs_on(fatbin.read_bytes(), "h100")["runs"] is True


def test_size(fatbin, spill, command):
    answer = cudump.size(fatbin, by=["arch", "kernel"], against=spill)
    assert answer == command.json("size", fatbin, "--by=arch,kernel", "--against", spill)
    assert cudump.size(fatbin.read_bytes())["total"]["stored"] == fatbin.stat().st_size


def test_diff(spill, fixed, command):
    answer = cudump.diff(spill, fixed, "filter", ignore="registers", context=1)
    assert answer == command.json("diff", spill, fixed, "-k", "filter", "--ignore=registers", "-U1")
    [change] = cudump.diff(spill.read_bytes(), fixed.read_bytes(), hunks=False)["changed"]
    assert (change["old"]["file"], change["new"]["file"], "hunks" in change) == ("<old>", "<new>", False)
    assert cudump.diff(spill, spill.read_bytes())["same"]


def test_a_value_is_never_taken_for_an_option(spill):
    with pytest.raises(cudump.Error, match="no kernel matches '--help'"):
        cudump.diff(spill, spill, "--help")


def test_a_capability_may_be_a_pair(fatbin):
    assert cudump.runs_on(fatbin, (8, 9)) == cudump.runs_on(fatbin, 89)
    assert cudump.runs_on(fatbin, [(8, 9), (12, 0)]) == cudump.runs_on(fatbin, (89, 120))


def test_size_is_held_against_a_path_only(fatbin):
    with pytest.raises(TypeError, match="takes a path"):
        cudump.size(fatbin, against=fatbin.read_bytes())


def test_info(fatbin, command):
    assert cudump.info(fatbin) == command.json("info", fatbin)
    assert cudump.info(fatbin.read_bytes())["inputs"][0]["kernels"] == 3


def test_extract(fatbin, command, tmp_path):
    answer = cudump.extract(fatbin, tmp_path, "saxpy", arch=90, kind="cubin")
    assert answer == command.json("extract", fatbin, "-o", tmp_path, "-k", "saxpy", "--arch=90", "--kind=cubin")
    [written] = tmp_path.iterdir()
    assert cudump.open(written).entries[0].target == "sm_90a"
    with pytest.raises(cudump.Error, match="no kernel matches 'saxpi'"):
        cudump.extract(fatbin, tmp_path, "saxpi")


def test_extract_replaces_a_file_only_when_forced(fatbin, tmp_path):
    [file] = cudump.extract(fatbin.read_bytes(), tmp_path, arch=120)["files"]
    Path(file["path"]).write_text("mine")
    with pytest.raises(cudump.Error, match="is there already"):
        cudump.extract(fatbin.read_bytes(), tmp_path, arch=120)
    assert Path(file["path"]).read_text() == "mine"
    cudump.extract(fatbin.read_bytes(), tmp_path, arch=120, force=True)
    assert Path(file["path"]).stat().st_size == file["size"]


def test_prune(fatbin, command, tmp_path):
    assert cudump.prune(fatbin, None, "a100") == command.json("prune", fatbin, "--gpu=a100", "--dry-run")
    cudump.prune(fatbin, tmp_path / "small.fatbin", keep="sm_80")
    assert [entry.target for entry in cudump.open(tmp_path / "small.fatbin").entries] == ["sm_80"]


def test_prune_writes_nothing_that_cannot_run(fatbin, tmp_path):
    with pytest.raises(cudump.Error, match="no code in it runs on sm_60"):
        cudump.prune(fatbin, tmp_path / "small.fatbin", "p100")
    with pytest.raises(cudump.UsageError, match="say what to prune"):
        cudump.prune(fatbin, tmp_path / "small.fatbin")
    assert not list(tmp_path.iterdir())


def test_patch(spill, fixed, command, tmp_path):
    assert cudump.patch(spill, fixed) == command.json("patch", spill, fixed, "--dry-run")
    cudump.patch(spill, fixed.read_bytes(), output=tmp_path / "patched.cubin")
    assert (tmp_path / "patched.cubin").read_bytes() == fixed.read_bytes()


def test_patch_lists_the_cubins_to_choose_from(spill, fixed, tmp_path):
    (tmp_path / "a.cubin").write_bytes(spill.read_bytes())
    (tmp_path / "b.cubin").write_bytes(fixed.read_bytes())
    with pytest.raises(cudump.Error, match=r'at="b\.cubin, module 1"'):
        cudump.patch(tmp_path, fixed)
    assert [image["member"] for image in cudump.patch(tmp_path, fixed, at="a.cubin")["patched"]] == ["a.cubin"]


def test_patch_takes_a_string_with_a_line_break_for_text(fatbin, command, tmp_path):
    text = command.run("sass", "--editable", fatbin, "-k", "saxpy", "--arch=80").stdout
    patching = cudump.patch(fatbin, text.replace("FFMA ", "FFMA.RZ "), tmp_path / "patched.fatbin")
    assert [image["functions"] for image in patching["patched"]] == [["saxpy"]]
    assert "FFMA.RZ" in command.run("sass", tmp_path / "patched.fatbin", "-k", "saxpy", "--arch=80").stdout
    with pytest.raises(cudump.Error, match=r"<edit>:\d+:\d+: `FMFA` is no instruction"):
        cudump.patch(fatbin, text.replace("FFMA", "FMFA"))
