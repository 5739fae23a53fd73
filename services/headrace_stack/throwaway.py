"""A stack for one `headrace try` or one pytest session, which leaves nothing behind.

Its keeper is a process apart, so that it can clear up after a caller that was killed.
"""

import json
import os
import subprocess
import sys
from typing import Self

from headrace.client.errors import HeadraceError
from headrace.client.server import Server

# What describes this machine. Any other setting could lead to a real server or its data.
KEPT = (
    "AGENT_IMAGE",
    "ALLOW_SUDO",
    "CACHE",
    "DOWNLOADS",
    "HIDDEN",
    "IMAGE_ENGINE",
    "IMAGE_NETWORK",
    "JOBS_FOLDER",
    "PYTHON",
    "SLOTS",
    "SPARK_JAVA_OPTIONS",
)
SETTINGS = {
    "DRAIN_GRACE": "0",
    "STOP_GRACE": "1s",
    "SHARE_ENVIRONMENTS": "true",
    "REPLICATION_SLOTS": "false",
}


def environment(inherited: dict[str, str]) -> dict[str, str]:
    env = {
        name: value
        for name, value in inherited.items()
        if not name.upper().startswith(("HEADRACE_", "OTEL_", "PG"))
        or name.removeprefix("HEADRACE_") in KEPT
    }
    return env | {f"HEADRACE_{name}": value for name, value in SETTINGS.items()}


class ThrowawayStack:
    """It starts on entry, and the caller can do other work until it needs the `server`."""

    def __enter__(self) -> Self:
        if sys.platform != "linux":
            raise HeadraceError("a throwaway stack needs Linux. On Windows, run it in WSL")
        self._ready: dict[str, str] | None = None
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "headrace_stack.keeper", str(os.getpid())],
            env=environment(dict(os.environ)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.terminate()
        self._keeper.communicate()

    @property
    def server(self) -> Server:
        return Server(self._facts()["url"], self._facts()["token"], is_local_stack=True)

    @property
    def folder(self) -> str:
        """For HEADRACE_DATA."""
        return self._facts()["folder"]

    def _facts(self) -> dict[str, str]:
        assert self._keeper.stdout is not None
        if self._ready is None:
            self._ready = json.loads(self._keeper.stdout.readline() or '{"error": "it ended"}')
        if "error" in self._ready:
            raise HeadraceError(f"the throwaway stack did not start: {self._ready['error']}")
        return self._ready
