"""The test plays an executor, to send what a network does to messages."""

import asyncio
import uuid

import aio_pika
import psycopg
import pytest

from headrace.broker.messages import Outcome, Reply, Report
from headrace.broker.topology import REPORTS, declare_inbox
from headrace.runs.results import LogChunk
from tests.support.api import bash, job, workflow
from tests.support.waiting import eventually


class Executor:
    def __init__(self, url, pool):
        self.id, self.pool, self.loop = uuid.uuid4().hex, pool, asyncio.Runner()
        self.loop.run(self.connect(url))

    async def connect(self, url):
        self.connection = await aio_pika.connect(url)
        self.channel, self.replies = await self.connection.channel(), asyncio.Queue()
        self.inbox = await declare_inbox(self.channel)
        await self.inbox.consume(self.replies.put, no_ack=True)

    def send(self, body):
        message = aio_pika.Message(body, reply_to=self.inbox.name)
        self.loop.run(self.channel.default_exchange.publish(message, REPORTS))

    def tell(self, number, **facts):
        fixed = {"host": "test", "pool": self.pool, "types": ["bash"], "slots": 1, "free": 1}
        self.send(
            Report(executor=self.id, number=number, **fixed | facts).model_dump_json().encode()
        )

    def report(self, number, **facts):
        self.tell(number, **facts)
        return self.reply(number)

    def reply(self, number):
        while not (body := self.loop.run(self.replies.get()).body):
            pass
        reply = Reply.model_validate_json(body)
        assert reply.number == number
        return reply


@pytest.fixture
def executor(stack, api):
    played = Executor(stack.broker_url, api.workspace)
    yield played
    played.tell(999, leaving=True)
    played.loop.run(played.connection.close())
    played.loop.close()


@pytest.fixture
def run(api):
    api.apply(workflow(bash("a", pool=api.workspace), bash("b", pool=api.workspace)))
    started = api.start()
    api.job_when(started, "b", "queued")
    return started


def granted(reply):
    return [grant.attempt for grant in reply.grants]


def test_a_grant_that_was_not_heard_is_given_again_and_no_other(executor, run):
    first = granted(executor.report(1))
    assert len(first) == 1
    assert granted(executor.report(1)) == first
    assert granted(executor.report(2)) == first
    assert granted(executor.report(3, held=first, free=0)) == []


def test_a_repeated_or_overtaken_report_changes_nothing(api, executor, run):
    (attempt,) = granted(executor.report(1))
    ending = {"outcomes": [Outcome(attempt=attempt, result="succeeded")]}
    second = granted(executor.report(2, **ending))
    assert granted(executor.report(2, **ending)) == second != [attempt]
    executor.tell(1, outcomes=[Outcome(attempt=second[0], result="failed")])
    assert executor.report(3, held=second, free=0).stops == []
    assert [job(api.read(run), name)["state"] for name in "ab"] == ["succeeded", "running"]
    assert job(api.read(run), "a")["attempts"][0]["late_report"] is None


def test_an_executor_cannot_end_an_attempt_that_it_was_not_granted(stack, api, executor, run):
    ((attempt,),) = stack.sql("select id from attempts where run_id = %s and job = 'a'", run["id"])
    reply = executor.report(
        1, free=0, held=[attempt + 1], outcomes=[Outcome(attempt=attempt, result="succeeded")]
    )
    assert (reply.stops, job(api.read(run), "a")["state"]) == ([attempt + 1], "queued")


def test_what_a_leaving_executor_never_started_is_queued_again(api, executor, run):
    executor.report(1)
    executor.report(2, free=0, draining=True, leaving=True)
    assert [each["state"] for each in job(api.read(run), "a")["attempts"]] == ["queued"]


def test_an_outcome_that_cannot_be_stored_fails_only_its_attempt(api, executor, run):
    executor.send(b"\xff not a report")
    first, second = granted(executor.report(1, free=2))
    torn = LogChunk(stream="run", offset=2**70, text="x")
    outcomes = [
        Outcome(attempt=first, result="succeeded", logs=[torn]),
        Outcome(attempt=second, result="succeeded"),
    ]
    executor.report(2, outcomes=outcomes)
    run = api.finish(run)
    assert [each["state"] for each in run["jobs"]] == ["failed", "succeeded"]
    assert "could not be stored" in run["reason"]


def test_an_attempt_given_up_while_its_report_waited_is_not_granted_again(stack, executor, run):
    (attempt,) = granted(executor.report(1))
    with psycopg.connect(stack.database_url) as rival:
        rival.execute("update executors set turns = turns + 1 where id = %s", [executor.id])
        rival.execute("update attempts set state = 'failed' where id = %s", [attempt])
        executor.tell(2, free=0)
        eventually(lambda: stack.sql("select 1 from pg_locks where not granted"))
    assert granted(executor.reply(2)) == []
