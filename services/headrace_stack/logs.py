"""Bounds each component's log file, and quotes it when the component fails."""

import os
import shutil
import textwrap
from pathlib import Path
from typing import IO

from headrace_stack.data_folder import private

MAX_BYTES = 10 * 1024 * 1024
QUOTED_LINES = 20
QUOTED_BYTES = 8192


class Log:
    """The component appends to the file itself, so that it never waits for `up`."""

    def __init__(self, data: Path, name: str) -> None:
        self.path = data / "logs" / f"{name}.log"
        self._start = 0

    def open(self) -> IO[bytes]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        file = open(self.path, "ab", opener=private)  # noqa: SIM115
        self._start = file.tell()
        return file

    def trim(self) -> None:
        """Once the file is full, move its end to NAME.log.1 and empty it."""
        if self.path.stat().st_size <= MAX_BYTES:
            return
        with self.path.open("r+b") as file:
            try:
                with open(f"{self.path}.1", "wb", opener=private) as older:
                    file.seek(-MAX_BYTES, os.SEEK_END)
                    file.readline()
                    shutil.copyfileobj(file, older)
            finally:
                file.truncate(0)
                self._start = 0

    def quote(self) -> str:
        """The last lines that the component wrote since it was started."""
        with self.path.open("rb") as file:
            file.seek(max(self._start, self.path.stat().st_size - QUOTED_BYTES))
            lines = file.read().decode(errors="replace").strip().splitlines()[-QUOTED_LINES:]
        return f"From {self.path}:\n" + textwrap.indent("\n".join(lines) or "(nothing)", "  ")
