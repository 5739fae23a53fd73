"""Holds a service's shutdown to its deadline, from a thread, since the event loop may be stuck."""

import asyncio
import faulthandler
import math
import os
import select
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import structlog

SIGNALS = (signal.SIGTERM, signal.SIGINT)
TIME_TO_CLOSE = 10.0
TIME_TO_LOG = 1.0

log = structlog.get_logger()


class Shutdown:
    """After a signal, a service has `time_to_finish` for its work, and then the time to close."""

    def __init__(self, time_to_finish: float) -> None:
        self._after_a_signal = time_to_finish + TIME_TO_CLOSE
        self._loop = asyncio.get_running_loop()
        self._asked = asyncio.Event()
        self._deadline = math.inf
        self._lock = threading.RLock()  # a signal's handler may interrupt its holder
        self._news, self._wakeup = os.pipe()
        os.set_blocking(self._wakeup, False)
        threading.Thread(target=self._watch, name="shutdown", daemon=True).start()

    def on_signal(self) -> asyncio.Event:
        # The thread hears a signal if the loop is blocked in C; the handler, if it holds the GIL.
        signal.set_wakeup_fd(self._wakeup)
        for number in SIGNALS:
            signal.signal(number, lambda *_: self._exit_within(self._after_a_signal))
        return self._asked

    def start_closing(self) -> None:
        self._exit_within(TIME_TO_CLOSE)

    def _exit_within(self, seconds: float) -> None:
        with self._lock:
            if (deadline := time.monotonic() + seconds) < self._deadline:
                self._deadline = deadline
                # Its thread needs no GIL, so it works when ours cannot.
                faulthandler.dump_traceback_later(seconds + 2 * TIME_TO_LOG, exit=True)
                os.write(self._wakeup, b"\0")

    def _watch(self) -> None:
        news = select.poll()
        news.register(self._news, select.POLLIN)
        while (left := self._deadline - time.monotonic()) > 0:
            if news.poll(min(left, 3600) * 1000) and os.read(self._news, 1)[0] in SIGNALS:
                self._exit_within(self._after_a_signal)
                with suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(self._asked.set)
        # A log that nobody reads may be the very thing that is stuck.
        telling = threading.Thread(target=self._tell, daemon=True)
        telling.start()
        telling.join(TIME_TO_LOG)
        os._exit(1)

    def _tell(self) -> None:
        frames = sys._current_frames()
        log.error(
            "did not stop in time",
            tasks=sorted(
                {path_of(awaiting(each.get_coro())) for each in asyncio.all_tasks(self._loop)}
            ),
            threads={
                thread.name: path_of(calling(frames[thread.ident]))
                for thread in threading.enumerate()
                if not thread.daemon and thread.ident in frames
            },
        )


def awaiting(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def calling(innermost: FrameType) -> Iterator[FrameType]:
    return reversed([frame for frame, _ in traceback.walk_stack(innermost)])


def path_of(frames: Iterator[FrameType]) -> str:
    return " > ".join(
        f"{frame.f_code.co_qualname} ({Path(frame.f_code.co_filename).name}:{frame.f_lineno})"
        for frame in frames
    )
