"""Starts the guard, and tells it the deadlines and database sessions that it must watch."""

import contextlib
import itertools
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import structlog

from headrace_executor.processes.guard import cut
from headrace_executor.processes.image_containers import engine_environment

GUARD = "headrace_executor.processes.guard"

Deadline = Literal["lease", "alive"]

log = structlog.get_logger()


class Guard:
    def __init__(self, owner: int, folder: Path, image_engine: str | None) -> None:
        self._arguments = [str(os.getpid()), str(owner), str(folder), image_engine or ""]
        self._for_engine = engine_environment() if image_engine else {}
        self._deadlines: dict[Deadline, float] = {}
        self._sessions: dict[int, socket.socket] = {}
        self._numbers = itertools.count()
        self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def extend(self, which: Deadline, until: float) -> None:
        """Moves a deadline to this time of the monotonic clock."""
        self._deadlines[which] = until
        self._tell(f"{which} {until}")

    @contextlib.contextmanager
    def watching(self, handle: int) -> Iterator[None]:
        """Gives it the socket of a database session, to cut if the executor freezes."""
        number = next(self._numbers)
        session = self._sessions[number] = socket.socket(fileno=os.dup(handle))
        self._tell(f"watch {number}", session.fileno())
        try:
            yield
        finally:
            cut(self._sessions.pop(number))  # or the guard's copy could keep it open
            self._tell(f"forget {number}")

    def revive(self) -> None:
        if self._process.poll() is None:
            return
        log.warning("replacing the guard", status=self._process.returncode)
        self._channel.close()
        self._start()
        for which, until in self._deadlines.items():
            self._tell(f"{which} {until}")
        for number, session in self._sessions.items():
            self._tell(f"watch {number}", session.fileno())

    def dismiss(self) -> None:
        """It kills what is left and removes the working folders, as after the executor's death."""
        self.revive()
        self._channel.close()
        self._process.wait()

    def _tell(self, message: str, *handles: int) -> None:
        with contextlib.suppress(OSError):  # it is dead or stopped
            socket.send_fds(self._channel, [message.encode()], handles)

    def _start(self) -> None:
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        environment = self._for_engine | {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        }
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-m", GUARD, *self._arguments],
                stdin=theirs.fileno(),
                env=environment,
                cwd="/",
                start_new_session=True,  # it must survive a signal to the executor's process group
            )
