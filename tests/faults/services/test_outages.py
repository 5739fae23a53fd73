import asyncio
import time

import aio_pika
import pytest

from headrace.broker.topology import REPORTS, orders_name, reports_exchange
from tests.chaos.faults import FULL
from tests.support.api import bash, job, states, workflow
from tests.support.jobs import gate, lines
from tests.support.waiting import eventually

PAST_THE_LEASE = 6


def ledger_workflow(folder, length=60):
    """A job that runs throughout, and beside it two chains whose every start is noted."""
    steps = [
        bash(
            f"{lane}{n}",
            f"echo {lane}{n} >> {folder}/started",
            after=[f"{lane}{n - 1}"] if n else [],
        )
        for lane in "ab"
        for n in range(length)
    ]
    return workflow(
        gate("long", folder, then="echo finished"),
        *steps,
        bash("last", f"echo last >> {folder}/started", after=["long", f"a{length - 1}"]),
    )


def assert_each_ran_once(run, folder):
    assert set(states(run).values()) == {"succeeded"}
    assert sorted(lines(folder / "started")) == sorted(states(run))
    assert {len(each["attempts"]) for each in run["jobs"]} == {1}
    assert job(run, "long")["output"] == "finished"


@pytest.mark.parametrize("part", ["api", "supervisor", "rabbitmq", "postgres"])
def test_a_run_goes_on_when_a_part_is_killed_and_nothing_runs_twice(stack, api, scratch, part):
    api.apply(ledger_workflow(scratch))
    run = api.start()
    eventually(lambda: len(lines(scratch / "started")) > 3)
    stack.kill(part)
    (scratch / "open").touch()
    assert_each_ran_once(api.finish(run), scratch)


@pytest.mark.parametrize("part", ["api", "supervisor"])
def test_an_outage_longer_than_the_lease_kills_no_job(stack, api, scratch, part):
    api.apply(workflow(gate("plain", scratch), gate("retried", scratch, retry={"max": 1})))
    run = api.start()
    eventually(lambda: len(lines(scratch / "started")) == 2)
    with stack.frozen(part):
        time.sleep(PAST_THE_LEASE)
    stack.wait_until_ready()
    time.sleep(2)  # room for a wrong verdict
    (scratch / "open").touch()
    run = api.finish(run)
    assert (run["state"], sorted(lines(scratch / "started"))) == ("succeeded", ["plain", "retried"])


def test_a_full_log_store_holds_work_up_but_loses_none(stack, api, scratch):
    api.apply(workflow(gate("long", scratch, "echo finished"), bash("last", after=["long"])))
    api.apply(workflow(bash("short", f"echo logged; touch {scratch}/short"), name="other"))
    run = api.start()
    eventually(lambda: lines(scratch / "started"))
    stack.sql(FULL)
    try:
        other = api.start("other")
        eventually((scratch / "short").exists)
        time.sleep(PAST_THE_LEASE)
    finally:
        stack.sql("drop trigger full_disk on logs")
    (scratch / "open").touch()
    assert [api.finish(each)["state"] for each in (run, other)] == ["succeeded", "succeeded"]
    assert "logged" in api.logs(other, "short", stream="run")


def test_a_broker_outage_gives_up_only_what_will_run_again(stack, api, scratch):
    done = f"echo $$ >> {scratch}/done"
    api.apply(
        workflow(gate("plain", scratch, done), gate("retried", scratch, done, retry={"max": 1}))
    )
    run = api.start()
    eventually(lambda: len(lines(scratch / "started")) == 2)
    with stack.frozen("rabbitmq"):
        time.sleep(PAST_THE_LEASE)
    eventually(lambda: len(lines(scratch / "started")) == 3)
    (scratch / "open").touch()
    run = api.finish(run)
    assert [each["failure"] for each in job(run, "plain")["attempts"]] == [None]
    assert [each["failure"] for each in job(run, "retried")["attempts"]] == ["lost", None]
    assert len(lines(scratch / "done")) == 2


@pytest.mark.parametrize("everything", [True, False])
def test_a_run_goes_on_when_the_queues_are_wiped(stack, api, scratch, everything):
    async def wipe():
        async with await aio_pika.connect(stack.broker_url) as connection:
            channel = await connection.channel()
            await channel.queue_delete(REPORTS)  # which also unbinds the pool, unknown to it
            if everything:
                await channel.queue_delete(orders_name("default", "bash"))
                await channel.exchange_delete(reports_exchange("default"))

    api.apply(ledger_workflow(scratch))
    run = api.start()
    eventually(lambda: len(lines(scratch / "started")) > 3)
    asyncio.run(wipe())
    (scratch / "open").touch()
    assert_each_ran_once(api.finish(run), scratch)


def test_runs_and_commands_wait_for_a_supervisor(stack, api, scratch):
    api.apply(workflow(gate("a", scratch)))
    running = api.start()
    api.job_when(running, "a", "running")
    with stack.frozen("supervisor"):
        new = api.start()
        assert api.post(f"runs/{running['id']}/cancel").status_code == 202
        eventually(lambda: "no supervisor" in api.read(new)["reason"])
        assert [each["command"] for each in api.read(running)["open_commands"]] == ["cancel"]
    cancelled = api.finish(running)
    assert (cancelled["state"], cancelled["open_commands"]) == ("cancelled", [])
    (scratch / "open").touch()
    assert api.finish(new)["state"] == "succeeded"
