"""A source and a target that know no database get the value checks and the commit's protocol."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from headrace.broker.messages import Outcome
from headrace.definitions.jobs.sync import SyncJob
from headrace.runs.states import Committed
from headrace_executor.errors import CommitRefused, JobError
from headrace_executor.lineage.recorder import LineageRecorder
from headrace_executor.loading.from_database.spool import SpooledSource
from headrace_executor.loading.load import UNCHANGED, load
from headrace_executor.output.masking import Masker
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Plan
from headrace_executor.runtime.commit_requests import CommitTracker, PreparedCommit

pytestmark = pytest.mark.anyio

END = {"connection": "c", "table": "t"}
JOB = SyncJob.model_validate({"name": "j", "type": "sync", "source": END, "target": END})


class ListSource:
    columns, advice, watermark = [Column("n", Type(Kind.TEXT))], "Mend the list", None

    def __init__(self, *values):
        self.values = values

    async def send(self, plan, deliver):
        for value in self.values:
            await deliver(f"{value}\n".encode())

    def place(self, row, pair):
        return f"item {row + 1}"


class ListTarget:
    name, takes_nul, explaining_errors = "the list", True, contextlib.nullcontext

    def __init__(self, proof="it keeps no record", refuses=False):
        self.rows, self.staged, self.proof, self.refuses = [b"0"], [], proof, refuses

    async def begin(self):
        self.staged = []

    async def columns_for(self, offered):
        return [Column("n", Type(Kind.INTEGER, size=16))]

    async def plan(self, pairs, *, binary):
        return Plan(pairs)

    async def make_room(self, plan):
        return bool(self.rows)

    async def write(self, feed):
        async for batch in feed.batches:
            self.staged += batch.split()
            feed.written(batch.count(b"\n"))

    async def finish(self, rows, watermark):
        return watermark

    async def prepare_commit(self):
        async def carry_out():
            if self.refuses:
                raise CommitRefused("it is full")
            self.rows = self.staged

        return PreparedCommit("c", self.proof, carry_out)


@pytest.fixture
def context():
    async def outcome_of(result):
        return Outcome(attempt=1, result="succeeded", output=result.output)

    asked, lines = asyncio.Event(), []
    log = SimpleNamespace(say=lines.append, lines=lines)
    commits = CommitTracker(1, asked, outcome_of)
    return SimpleNamespace(
        run_log=log,
        submit_log=log,
        masker=Masker(),
        commits=commits,
        asked=asked,
        lineage=LineageRecorder(1, Masker(), asked),
    )


async def test_nothing_is_committed_until_the_supervisor_allows_it(context):
    target = ListTarget(proof={"receipt": "7"})
    loading = asyncio.create_task(load(context, JOB, ListSource(1, 2), target))
    await context.asked.wait()
    request = context.commits.unanswered
    assert (request.proof, request.outcome.output.value, target.rows) == (
        {"receipt": "7"},
        2,
        [b"0"],
    )
    context.commits.allow()
    assert ((await loading).output.value, target.rows) == (2, [b"1", b"2"])


@pytest.mark.parametrize(
    ("values", "error"),
    [((1, 70_000), 'item 2: "70000" does not fit the column "n".*Mend'), ((), "allow_empty")],
)
async def test_a_value_that_does_not_fit_or_an_empty_source_changes_nothing(context, values, error):
    target = ListTarget()
    with pytest.raises(JobError, match=error):
        await load(context, JOB, ListSource(*values), target)
    assert (target.rows, context.run_log.lines[-1]) == ([b"0"], UNCHANGED)
    assert not context.asked.is_set()


async def test_a_misfit_among_spooled_rows_is_named_by_its_place_in_the_source(context, tmp_path):
    with (tmp_path / "spool").open("w+b") as file:
        spool = SpooledSource(ListSource(1, 2, 70_000), file)
        await spool.fill([])
        with pytest.raises(JobError, match='item 3: "70000" does not fit the column "n"'):
            await load(context, JOB, spool, ListTarget())


@pytest.mark.parametrize(("proof", "known"), [("none", Committed.NO), ({"receipt": "7"}, None)])
async def test_a_refused_commit_is_left_to_its_proof_where_there_is_one(context, proof, known):
    loading = asyncio.create_task(
        load(context, JOB, ListSource(1), ListTarget(proof, refuses=True))
    )
    await context.asked.wait()
    context.commits.allow()
    with pytest.raises(JobError, match="it is full"):
        await loading
    assert context.commits.committed is known
