import random
from datetime import UTC, datetime, timedelta

import pytest

from headrace.store.table_lookup import TableRef
from headrace_api.apply.lost_writes import JobWrites, losses
from headrace_supervisor.freshness.decide import standing

START, HOUR = datetime(2027, 1, 1, tzinfo=UTC), timedelta(hours=1)


@pytest.mark.parametrize("seed", range(20))
def test_alerts_alternate_and_a_table_is_stale_exactly_when_it_is_too_old(seed):
    chance, as_of, news = random.Random(seed), None, ["fresh"]
    stale_since, due_at = None, START
    for now in (START + HOUR * n for n in range(200)):
        if is_updated := chance.random() < 0.2:
            as_of = max(as_of or START - 99 * HOUR, now - HOUR * chance.choice([0, 0, 1, 30]))
        if due_at <= now or (is_updated and stale_since):
            stale_since, due_at, told = standing(
                within=5 * HOUR, since=START, as_of=as_of, stale_since=stale_since, now=now
            )
            assert due_at > now and told != news[-1]
            news += [told] if told else []
        if now >= START + 5 * HOUR:
            assert (
                bool(stale_since) == (now - (as_of or START) >= 5 * HOUR) == (news[-1] == "stale")
            )


def writes(workflow, name, columns, database=1, **keys):
    table = TableRef(hash(name), database, "table", "dw", name, "*" in name or not database)
    return JobWrites(workflow, "j", {table: columns and frozenset(columns)}, **keys)


UNSURE = {"may_write_more": True}


@pytest.mark.parametrize(
    ("after", "lost"),
    [
        ([], [None]),
        ([writes("w", "raw.t", "a")], [{"b"}]),
        ([writes("w", "raw.t", "a"), writes("other", "raw.t", "b")], []),
        ([writes("w", "raw.t", None)], []),
        ([writes("other", "raw.*", "x")], []),
        ([writes("other", "mart.*", "x")], [None]),
        ([writes("other", "raw.*", "x", database=2)], [None]),
        ([writes("other", "raw.t*", "x", database=0)], []),
        ([writes("other", "raw.u", "x", **UNSURE)], []),
        ([writes("w", "raw.u", "x", is_script=True, **UNSURE)], []),
        ([writes("other", "raw.u", "x", is_script=True, **UNSURE)], [None]),
    ],
)
def test_only_what_no_job_can_still_write_is_lost(after, lost):
    assert [each.columns for each in losses([writes("w", "raw.t", "ab")], after)] == lost
