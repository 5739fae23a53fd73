"""Starts the parts, keeps them running, and stops them in order."""

import contextlib
import itertools
import os
import signal
import time
from collections.abc import Callable, Sequence

from headrace_stack.component import Component
from headrace_stack.errors import StackError
from headrace_stack.processes import children, kill_children
from headrace_stack.readiness import not_ready
from headrace_stack.terminal import say

START_TIMEOUT = 120.0
SLOW_START = 15.0
BUSY_TICK = 0.05
IDLE_TICK = 1.0
KILL_TIMEOUT = 6.0
ORPHAN_TIMEOUT = 2.0
WAKING = (signal.SIGCHLD, signal.SIGALRM)


def stop_signals() -> set[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {signal.SIGINT, signal.SIGTERM, *(() if under_nohup else (signal.SIGHUP,))}


class ProcessMonitor:
    """Signals are blocked and taken only in `_sleep`, so none lands in the middle of a step."""

    def __init__(self, parts: Sequence[Component]) -> None:
        self._parts = parts
        self._stop_asked = False
        self._hurried = False
        self._signals = {*WAKING, *stop_signals()}
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)

    def start(self) -> bool:
        """Return True once every service is ready, or False if asked to stop before that."""
        for part in self._parts:
            part.start()
        began, told = time.monotonic(), False
        while not self._stop_asked:
            for part, ending in self._collect():
                raise StackError(f"{part.name} could not start: it {ending}. {part.log.quote()}")
            waiting = self._waiting()
            if not waiting:
                return True
            elapsed = time.monotonic() - began
            if elapsed > START_TIMEOUT:
                raise StackError(
                    "\n".join(
                        f"{part.name} is not ready after {START_TIMEOUT:.0f} s: {reason}. "
                        + part.log.quote()
                        for part, reason in waiting
                    )
                )
            if elapsed > SLOW_START and not told:
                told = True
                for part, reason in waiting:
                    say(f"Still waiting for {part.name}: {reason}. See {part.log.path}")
            self._sleep(BUSY_TICK)
        return False

    def keep(self, restarted: Callable[[], None]) -> None:
        """Restart whatever dies, until asked to stop."""
        while not self._stop_asked:
            for part, ending in self._collect():
                say(f"{part.name} {ending}; starting it again. See {part.log.path}", error=True)
            for part in self._parts:
                with contextlib.suppress(OSError):  # a deleted log or a full disk stops nothing
                    part.log.trim()
                if part.process is None and part.due_at <= time.monotonic():
                    self._restart(part, restarted)
            self._sleep(IDLE_TICK if all(part.process for part in self._parts) else BUSY_TICK)

    def stop(self) -> None:
        self._stop_asked = True
        ordered = sorted(self._parts, key=lambda part: part.stop_order)
        for _, group in itertools.groupby(ordered, key=lambda part: part.stop_order):
            self._stop_together(list(group))
        # The guard of a killed executor is still clearing away its jobs and their folders.
        self._wait(lambda: not children(), ORPHAN_TIMEOUT)
        kill_children()

    def _restart(self, part: Component, restarted: Callable[[], None]) -> None:
        try:
            part.start()
            restarted()
        except (OSError, StackError) as error:
            part.back_off()
            say(f"While restarting {part.name}: {error}", error=True)

    def _stop_together(self, parts: list[Component]) -> None:
        def ended() -> bool:
            return not any(part.process for part in parts)

        for part in parts:
            part.send(part.stop_signal)
            part.send(signal.SIGCONT)  # a suspended process would not act on it
        self._wait(lambda: ended() or self._hurried, max(part.stop_timeout for part in parts))
        for part in parts:
            part.send(part.kill_signal)
        self._wait(ended, KILL_TIMEOUT)

    def _wait(self, done: Callable[[], bool], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not done() and time.monotonic() < deadline:
            self._sleep(BUSY_TICK)
            self._collect()

    def _waiting(self) -> list[tuple[Component, str]]:
        return [
            (part, reason)
            for part in self._parts
            if part.probe_port and (reason := not_ready(part.probe_port))
        ]

    def _collect(self) -> list[tuple[Component, str]]:
        """The parts that have ended, and how. Adopted orphans that have ended are let go."""
        ended = [(part, ending) for part in self._parts if (ending := part.collect())]
        ours = {part.process.pid for part in self._parts if part.process}
        with contextlib.suppress(ChildProcessError):
            peek = os.WEXITED | os.WNOHANG | os.WNOWAIT
            while (child := os.waitid(os.P_ALL, 0, peek)) and child.si_pid not in ours:
                os.waitpid(child.si_pid, 0)
        return ended

    def _sleep(self, seconds: float) -> None:
        # Python's sigtimedwait returns garbage if the process is suspended past its timeout.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        if (received := signal.sigwait(self._signals)) not in WAKING:
            # A closing terminal sends SIGHUP twice, and `make` repeats a SIGTERM.
            self._hurried |= self._stop_asked and received == signal.SIGINT
            self._stop_asked = True
