"""Asks cudump, and counts how often it is right."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any


def ask(product: Path, *arguments: str | Path) -> Any:
    return json.loads(subprocess.run([product, *arguments, "--json"], capture_output=True, check=True).stdout)


class Score:
    def __init__(self) -> None:
        self.right: Counter[str] = Counter()
        self.tried: Counter[str] = Counter()
        self.has_failed = False

    def count(self, row: str, is_right: bool, otherwise: str = "") -> None:
        """For a row that need not be perfect."""
        self.tried[row] += 1
        self.right[row] += is_right
        if otherwise and not is_right:
            print(f"{row}: {otherwise}"[:400])

    def expect(self, row: str, subject: object, ours: object, theirs: object) -> None:
        self.count(row, ours == theirs, f"{subject}: {ours}, but {theirs}")
        self.has_failed |= ours != theirs
