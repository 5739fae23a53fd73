"""However `up` ends, no process stays, and the next start finds the data."""

import os
import signal
import socket
from urllib.parse import urlsplit

import pytest

from tests.faults.up_process import Up, alive
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("stack")


def kill_and_await_family(up):
    family = up.family()
    up.stop(signal.SIGKILL)
    eventually(lambda: not alive(family))


def test_a_killed_first_start_spoils_nothing_and_a_stop_keeps_the_keys_and_a_running_job(tmp_path):
    with Up(tmp_path) as up:
        eventually(lambda: any(tmp_path.glob("postgres/d*")))
        kill_and_await_family(up)
    with Up(tmp_path) as up:
        before = up.ready()
        assert up.bash("echo whole") == "whole"
        run, _ = up.sleeping_job(3)
        up.assert_a_signal_stops_everything(signal.SIGTERM)
    with Up(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as up:
        assert up.ready() | {"pids": {}} == before | {"pids": {}}
        assert up.output_of(run) == "woke"
        for name in ("executor-default", "postgres"):
            os.kill(up.stack["pids"][name], signal.SIGSTOP)  # which must not hold the stop up
        up.assert_a_signal_stops_everything(signal.SIGHUP)


def test_a_kill_or_a_second_ctrl_c_ends_all_jobs_at_once_and_a_taken_port_is_replaced(data):
    with Up(data) as up:
        port = urlsplit(up.ready()["database_url"]).port
        up.sleeping_job(600)
        kill_and_await_family(up)
        assert up.stack is None
    patient = {"HEADRACE_DRAIN_GRACE": "10m"}
    with socket.create_server(("127.0.0.1", port)), Up(data, env=patient) as up:
        assert urlsplit(up.ready()["database_url"]).port != port
        assert up.bash("echo again") == "again"
        up.sleeping_job(600)
        family = up.family()
        up.process.send_signal(signal.SIGINT)
        eventually(lambda: "Stopping" in up.output)
        assert up.stop(signal.SIGINT) == 0
    assert alive(family) == []


def test_a_part_that_cannot_start_shows_its_cause_and_the_rest_are_stopped(data):
    with Up(data, env={"HEADRACE_LEASE": "soon"}) as up:
        eventually(lambda: "Starting" in up.output)
        started = eventually(up.family)
        assert "could not start" in up.refusal()
        assert "HEADRACE_LEASE" in up.output
    assert alive(started) == []
