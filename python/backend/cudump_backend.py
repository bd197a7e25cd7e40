"""Builds one wheel with the module and the native command. maturin builds only one of the two.

So cargo builds the command first, into the folder whose files maturin adds to the wheel as scripts and data. The
setting `profile` names cargo's profile: `pip install --config-settings profile=dev .`
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist

__all__ = ["build_editable", "build_sdist", "build_wheel"]

# maturin takes a folder of this name if there is one.
DATA = Path("cudump._native.data")
COMPLETIONS = {
    "bash": "bash-completion/completions/cudump",
    "zsh": "zsh/site-functions/_cudump",
    "fish": "fish/vendor_completions.d/cudump.fish",
}

Settings = Mapping[str, Any] | None

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with command_in_wheel(config_settings) as settings:
        return str(maturin.build_wheel(wheel_directory, settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with command_in_wheel(config_settings) as settings:
        return str(maturin.build_editable(wheel_directory, settings, metadata_directory))


@contextmanager
def command_in_wheel(settings: Settings) -> Iterator[Settings]:
    """Yields the settings for maturin."""
    profile = (settings or {}).get("profile", "release")
    command = build_command(profile)
    try:
        (DATA / "scripts").mkdir(parents=True, exist_ok=True)
        shutil.copy(command, DATA / "scripts")
        write_help(command, DATA / "data" / "share")
        yield {"maturin.build-args": ["--profile", profile, *maturin.get_maturin_pep517_args(settings)]}
    finally:
        shutil.rmtree(DATA)


def build_command(profile: str) -> Path:
    if shutil.which("cargo") is None:
        raise SystemExit("building cudump from source needs Rust, and cargo is not on PATH")
    # With the module among the packages, dependencies get the features that it needs, and are built once for both.
    build = ["cargo", "build", "--locked", "--profile", profile, "-p", "cudump", "-p", "cudump-python", "--bin=cudump"]
    output = subprocess.check_output([*build, "--message-format=json-render-diagnostics"])
    return next(Path(one["executable"]) for one in map(json.loads, output.splitlines()) if one.get("executable"))


def write_help(command: Path, share: Path) -> None:
    subprocess.run([command, "manual", share / "man" / "man1"], check=True, stdout=subprocess.DEVNULL)
    for shell, name in COMPLETIONS.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_bytes(subprocess.check_output([command, "completions", shell]))
