"""A shutdown ends by its deadline, and says what held it up."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.stack import environment

SERVICE = Path(__file__).with_name("troubled_service.py")


@contextmanager
def started(*loops, time_to_close=0.5):
    command = [sys.executable, SERVICE, str(time_to_close), *loops]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), text=True, **pipes) as service:
        try:
            yield service
        finally:
            service.kill()


def stopped(loop, number=signal.SIGTERM, **options):
    """Its exit status, and its log."""
    with started(loop, **options) as service:
        assert service.stdout.readline() == "ready\n"
        service.send_signal(number)
        return service.wait(60), service.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_healthy_service_ends_quietly(number):
    assert stopped("healthy", number, time_to_close=60) == (0, "")


@pytest.mark.parametrize(
    ("loop", "kind", "culprit"),
    [
        ("deaf", "tasks", "deaf (troubled_service.py:"),
        ("blocked_in_c", "threads", "blocked_in_c (troubled_service.py:"),
        ("leaving_a_thread", "threads", "Event.wait (threading.py:"),
    ],
)
def test_at_its_deadline_it_logs_what_it_waits_for(loop, kind, culprit):
    status, log = stopped(loop)
    last = json.loads(log.splitlines()[-1])
    assert (status, last["event"]) == (1, "did not stop in time")
    assert culprit in str(last[kind])


@pytest.mark.parametrize("loop", ["holding_the_gil", "filling_the_log"])
def test_the_deadline_holds_even_if_it_cannot_log(loop):
    assert stopped(loop)[0] == 1


@pytest.mark.parametrize("loop", ["failing", "cancelled_by_a_library"])
def test_a_loop_that_ends_badly_starts_a_shutdown_with_a_deadline(loop):
    with started("deaf", loop) as service:
        assert service.wait(60) == 1
        first, last = map(json.loads, service.stderr)
    assert (first["event"], first["loop"]) == ("stopping, since a loop has failed", loop)
    assert last["event"] == "did not stop in time"
