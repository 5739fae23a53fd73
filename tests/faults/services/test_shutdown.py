"""A service that is told to stop exits, whatever state its servers are in."""

import contextlib
import signal

import psutil
import psycopg
import pytest

from tests.support.api import bash, workflow
from tests.support.ports import free_port
from tests.support.stack import is_ready
from tests.support.waiting import eventually

BACKENDS = "select pid from pg_stat_activity where application_name = 'headrace-supervisor'"
BLOCKED = f"{BACKENDS} and wait_event_type = 'Lock' and query like '%run_ends.state%'"


@contextlib.contextmanager
def suspended(processes):
    def send(number):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def test_a_supervisor_whose_rollback_fails_exits_and_is_replaced(stack, api):
    api.apply(workflow(bash("a")))
    supervisor = psutil.Process(stack.info["pids"]["supervisor"])
    log = stack.data / "logs/supervisor.log"
    with psycopg.connect(stack.database_url) as rival:
        rival.execute("lock table run_ends")  # which the outbox reads in a transaction
        eventually(lambda: stack.sql(BLOCKED))
        backends = [psutil.Process(pid) for (pid,) in stack.sql(BACKENDS)]
        with suspended(backends):
            supervisor.terminate()
            eventually(lambda: not is_ready(stack.info["probes"]["supervisor"]))
            for backend in backends:
                backend.terminate()
    eventually(lambda: stack.info["pids"]["supervisor"] != supervisor.pid, 30)
    assert "did not stop in time" not in log.read_text()
    assert api.finish(api.start())["state"] == "succeeded"


@pytest.mark.parametrize("server", ["postgres", "rabbitmq"])
def test_every_service_stops_cleanly_while_a_server_is_frozen(stack, server):
    with contextlib.ExitStack() as cleanup:
        services, urls = {}, []
        for name in ("api", "scheduler", "supervisor", "executor"):
            port = free_port()
            serving = stack.serve(name, port=port, bootstrap_token=stack.token)
            services[name] = cleanup.enter_context(serving)
            urls.append(f"http://127.0.0.1:{port}")
        eventually(lambda: all(map(is_ready, urls)))
        first = psutil.Process(stack.info["pids"][server])
        with suspended([first, *first.children(recursive=True)]):
            eventually(lambda: not is_ready(urls[-1]))  # its report is stuck
            for service in services.values():
                service.terminate()
            statuses = {name: service.wait(60) for name, service in services.items()}
    assert statuses == dict.fromkeys(services, 0)
