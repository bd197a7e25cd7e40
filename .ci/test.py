"""Runs all tests: Rust's, then Python's on a debug wheel that is installed in target/venv."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / "target" / "venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(status)


run("cargo", "test", "--locked", "--workspace", "--exclude", "cudump-python")
venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
install: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
run(*install, "pytest", "jsonschema")
run(*install, "--config-settings=profile=dev", "--config-settings=maturin.build-args=--compression-method=stored", ".")
run(PYTHON, "-m", "pytest", "--quiet")
