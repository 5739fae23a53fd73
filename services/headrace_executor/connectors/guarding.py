"""The executor's end of its tie to the guard."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import structlog

log = structlog.get_logger()


class Guard:
    def __init__(self, owner: int, folder: Path) -> None:
        self._arguments = [str(os.getpid()), str(owner), str(folder)]
        self._deadline: float | None = None
        self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def extend(self, deadline: float) -> None:
        """Attempts that will be retried may live until this time of the monotonic clock."""
        self._deadline = deadline
        with contextlib.suppress(BrokenPipeError, BlockingIOError):
            os.write(self._pipe, f"{deadline}\n".encode())

    def revive(self) -> None:
        if self._process.poll() is None:
            return
        log.warning("replacing the guard", status=self._process.returncode)
        os.close(self._pipe)
        self._start()
        if self._deadline is not None:
            self.extend(self._deadline)

    def dismiss(self) -> None:
        """It kills what is left and removes the working folders, as after the executor's death."""
        self.revive()
        os.close(self._pipe)
        self._process.wait()

    def _start(self) -> None:
        reading, self._pipe = os.pipe()
        os.set_blocking(self._pipe, False)
        environment = {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-m", f"{__package__}.guard", *self._arguments],
            stdin=reading,
            env=environment,
            cwd="/",
            start_new_session=True,  # it must survive a signal to the executor's process group
        )
        os.close(reading)
