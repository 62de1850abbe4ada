"""Reads what cudafx-bench and tools/time-peers.py print."""

import sys
from pathlib import Path

Figures = dict[str, float]


class Run:
    """The rows of one or more outputs. A row that several have gets the figures of them all."""

    def __init__(self, *paths: str) -> None:
        self.machine = ""
        self.rows: dict[str, Figures] = {}
        self.failed: list[str] = []
        for path in paths:
            try:
                lines = Path(path).read_text().splitlines()
            except OSError as error:
                sys.exit(f"{path}: {error.strerror}")
            for line in lines:
                self.read(line)
        if not self.rows and not self.failed:
            sys.exit(f"{', '.join(paths)}: no rows of the benchmark")

    def read(self, line: str) -> None:
        name, *fields = (part.strip() for part in line.split(" | "))
        if not fields and line.startswith("GStreamer "):
            self.machine = self.machine or line
        elif " | FAILED" in line:
            self.failed.append(name)
        elif fields and "/" in name:
            for field in fields:
                label, _, figure = field.rpartition(" ")
                self.rows.setdefault(name, {})[label] = float(figure)
