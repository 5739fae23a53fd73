"""A job that is stopped while it prepares or cleans up does not carry on."""

import asyncio
import time
from types import SimpleNamespace

import asyncssh
import httpx
import pytest

from headrace.definitions.kinds.node import Node
from headrace_executor.attempts.lease import Lease
from headrace_executor.http import exchange
from headrace_executor.processes.lifecycle import Processes
from headrace_executor.runtime.cache import built_once, is_built
from headrace_executor.ssh import connection
from headrace_executor.waits import uninterrupted

pytestmark = pytest.mark.anyio


class Step:
    """Waits until it is stopped, and then fails to clean up."""

    def __init__(self, error):
        self.error, self.begun, self.count = error, asyncio.Event(), 0

    async def __call__(self, *_):
        self.count += 1
        self.begun.set()
        try:
            await asyncio.Event().wait()
        finally:
            raise self.error

    async def is_stopped_in(self, work):
        job = asyncio.create_task(work)
        await self.begun.wait()
        job.cancel()
        await asyncio.wait([job], timeout=30)
        return job.cancelled()


async def test_a_stop_during_the_last_step_of_a_build_keeps_the_build_and_ends_the_job(tmp_path):
    user = SimpleNamespace(can_reach=lambda _: True)
    machine = SimpleNamespace(
        settings=SimpleNamespace(cache=tmp_path), processes=SimpleNamespace(user=user)
    )

    async def seal():
        job.cancel()

    job = asyncio.create_task(built_once(machine, "python", [], lambda _: uninterrupted(seal())))
    await asyncio.wait([job])
    assert job.cancelled()
    assert is_built(machine, "python", [])


async def test_a_step_on_a_node_is_not_begun_again_if_its_connection_breaks_as_it_stops(
    monkeypatch,
):
    async def sign_in(_):
        return SimpleNamespace(is_closed=lambda: True, abort=lambda: None)

    monkeypatch.setattr(connection, "sign_in", sign_in)
    node = Node.model_construct(name="n", host="127.0.0.1", user="etl", host_key="")
    to_node = connection.NodeConnection(node, print)
    await to_node.open()
    step = Step(asyncssh.ConnectionLost("it hung up"))
    assert await step.is_stopped_in(to_node.do(step))
    assert step.count == 1


async def test_a_request_whose_connection_breaks_as_it_stops_has_not_failed(monkeypatch):
    step = Step(httpx.CloseError("reset"))
    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", step)
    request = httpx.Request("GET", "http://127.0.0.1/")
    async with exchange.Client() as client:
        assert await step.is_stopped_in(client.exchange(request, [], lambda _: True, print))


async def test_a_job_is_not_started_if_the_lease_ran_out_while_it_was_prepared():
    processes = object.__new__(Processes)  # a real one would adopt this process's orphans
    lease = Lease(lambda: job.cancel(), lambda *_: None)
    processes.check_lease = lease.check
    lease.renew(time.monotonic() - lease.seconds)
    cleaned_up = []

    async def run():
        try:
            await processes.run(SimpleNamespace(retried=True))
        finally:
            await asyncio.sleep(0)
            cleaned_up.append(True)

    job = asyncio.create_task(run())
    await asyncio.wait([job])
    assert job.cancelled()
    assert cleaned_up
