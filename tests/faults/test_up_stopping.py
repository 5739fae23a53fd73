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


def assert_a_signal_stops_everything(up, number):
    family = up.family()
    assert up.stop(number) == 0
    assert alive(family) == []
    assert not (up.data / "stack.json").exists()
    assert (up.data / "logs/postgres.log").read_text().endswith("database system is shut down\n")


def test_a_running_job_ends_first_and_the_next_start_has_its_result_and_the_same_keys(data):
    with Up(data) as up:
        before = up.ready()
        run, _ = up.sleeping_job(3)
        assert_a_signal_stops_everything(up, signal.SIGTERM)
    with Up(data, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as up:
        assert up.ready() | {"pids": {}} == before | {"pids": {}}
        assert up.output_of(run) == "woke"
        for name in ("executor-default", "postgres"):
            os.kill(up.stack["pids"][name], signal.SIGSTOP)  # which must not hold the stop up
        assert_a_signal_stops_everything(up, signal.SIGHUP)


def test_a_second_ctrl_c_does_not_wait_for_jobs(data):
    with Up(data, env={"HEADRACE_DRAIN_GRACE": "10m"}) as up:
        up.ready()
        up.sleeping_job(600)
        family = up.family()
        up.process.send_signal(signal.SIGINT)
        eventually(lambda: "Stopping" in up.output)
        assert up.stop(signal.SIGINT) == 0
    assert alive(family) == []


def test_a_killed_up_takes_its_parts_and_jobs_with_it_and_the_next_replaces_a_taken_port(data):
    with Up(data) as up:
        port = urlsplit(up.ready()["database_url"]).port
        up.sleeping_job(600)
        family = up.family()
        up.stop(signal.SIGKILL)
        eventually(lambda: not alive(family))
        assert up.stack is None
    with socket.create_server(("127.0.0.1", port)), Up(data) as up:
        assert urlsplit(up.ready()["database_url"]).port != port
        assert up.bash("echo again") == "again"
        assert_a_signal_stops_everything(up, signal.SIGINT)


def test_a_first_start_that_is_killed_does_not_spoil_the_folder(tmp_path):
    with Up(tmp_path) as up:
        eventually(lambda: any(tmp_path.glob("postgres/d*")))
        family = up.family()
        up.stop(signal.SIGKILL)
        eventually(lambda: not alive(family))
    with Up(tmp_path) as up:
        up.ready()
        assert up.bash("echo whole") == "whole"


def test_a_part_that_cannot_start_shows_its_cause_and_the_rest_are_stopped(data):
    with Up(data, env={"HEADRACE_LEASE": "soon"}) as up:
        eventually(lambda: "Starting" in up.output)
        started = eventually(up.family)
        assert "could not start" in up.refusal()
        assert "HEADRACE_LEASE" in up.output
    assert alive(started) == []
