"""A job's container ends with its executor, as its processes would."""

import os
import signal

import psutil
import pytest

from tests.support.api import bash, job, workflow
from tests.support.podman import Docker, Podman
from tests.support.waiting import eventually

pytestmark = pytest.mark.wide
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="docker's daemon needs root")
# It sheds the mark by which the guard finds a job's processes, and it ignores SIGTERM.
STUBBORN = "ulimit -x unlimited; trap '' TERM; sleep 600"


@pytest.fixture(scope="module", params=[Podman, pytest.param(Docker, marks=needs_root)])
def engine(request):
    with request.param() as running:
        running.image("tools:1")
        yield running


@pytest.fixture
def executor(stack, api, engine):
    return lambda: stack.serve("executor", "--pool", api.workspace, image_engine=engine.program)


def start(api, engine, *retries):
    """A job for each count of retries. Gives the run, and the containers in that order."""
    keys = {"image": "tools:1", "pool": api.workspace}
    jobs = [bash(f"j{most}", STUBBORN, retry={"max": most}, **keys) for most in retries]
    api.apply(workflow(*jobs))
    run = api.start()
    eventually(lambda: len(engine.containers(running=True)) == len(retries))
    return run, sorted(engine.containers(), key=lambda name: int(name.rpartition("-")[2]))


def kill_with_guard(process):
    children = psutil.Process(process.pid).children()
    [guard] = [each for each in children if "processes.guard" in " ".join(each.cmdline())]
    process.send_signal(signal.SIGSTOP)
    guard.kill()
    process.kill()
    process.wait()


def test_a_killed_executor_leaves_no_container(api, engine, executor):
    with executor() as process:
        run, _ = start(api, engine, 0)
        process.kill()
        eventually(lambda: engine.containers() == [])
    assert job(api.finish(run), "j0")["attempts"][0]["failure"] == "lost"


def test_a_frozen_executor_loses_the_containers_that_will_be_retried(api, engine, executor):
    with executor() as process:
        run, (once, _again) = start(api, engine, 0, 1)
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: engine.containers() == [once])
        api.command(run, "cancel")
        api.finish(run)
        process.send_signal(signal.SIGCONT)
        eventually(lambda: engine.containers() == [])


def test_the_next_executor_removes_what_one_left_that_died_with_its_guard(api, engine, executor):
    with executor() as process:
        _, left = start(api, engine, 0)
        kill_with_guard(process)
    assert engine.containers(running=True) == left
    with executor():
        eventually(lambda: engine.containers() == [])


def test_a_retry_never_runs_beside_the_container_of_the_lost_attempt(api, engine, executor):
    with executor() as first:
        run, [old] = start(api, engine, 1)
        with executor():
            eventually(
                lambda: (
                    len(
                        [
                            e
                            for e in api.get("executors").json()["items"]
                            if e["pool"] == api.workspace
                        ]
                    )
                    == 2
                )
            )
            kill_with_guard(first)
            now = eventually(lambda: set(names := engine.containers()) - {old} and names)
            assert old not in now
            api.command(run, "cancel")
            api.finish(run)
    assert engine.containers() == []
