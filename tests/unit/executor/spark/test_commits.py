"""What is known of a Spark driver's rows when it cannot say any more."""

from types import SimpleNamespace

import pytest

from headrace.broker.handover import numbered
from headrace.broker.messages import CommitRequest
from headrace_executor.databases.settlement import settle
from headrace_executor.runtime.commit_requests import CommitTracker
from headrace_executor.spark.clusters.relayed_output import FRAME, catch_up
from headrace_executor.spark.transcript import mark_of

pytestmark = pytest.mark.anyio


async def test_a_lost_attempt_with_no_database_to_ask_may_have_committed():
    request = CommitRequest(attempt=1, connection="", proof={}, outcome=None, otherwise="no")
    outcome = await settle(SimpleNamespace(work=SimpleNamespace(commit=request)))
    assert (outcome.result, outcome.committed) == ("settled", "maybe")


@pytest.mark.parametrize(
    ("told", "committed"),
    [
        (["closed "], None),
        (["committed no", "closed "], "no"),
        (["committed no"], "maybe"),
        (["committed no", "committed maybe", "closed "], "maybe"),
        (["committed no", "committed maybe", "committed partly"], "partly"),
    ],
)
async def test_a_driver_in_a_cluster_is_believed_as_far_as_its_output_has_come(told, committed):
    context = SimpleNamespace(work=SimpleNamespace(name="w"), commits=CommitTracker(1, None, None))
    lines = "".join(f"{mark_of(context)}{each}\n" for each in told).encode()

    async def get(name):
        return FRAME.pack(b"o", len(lines)) + lines if name == numbered("output", 0) else b""

    context.handover = SimpleNamespace(get=get)
    await catch_up(context, SimpleNamespace(read=0))
    assert context.commits.committed == committed
