from collections import Counter

import pytest

from tests.chaos import diamond, moving_checker, row_checker
from tests.chaos.checker import Record, violations
from tests.chaos.warehouse import ROWS
from tests.support.api import bash, workflow

WORKFLOW = workflow(bash("a", retry={"max": 1}), bash("b", after=["a"]))
SOUND = "start a 1, start a 2, end a 2, start b 3, end b 3"
RUN = {"workflow": "w", "params": {"key": "k"}, "state": "succeeded", "reason": None}


def judged(ledger=SOUND, runs=(RUN,), processes=()):
    lines = [each.strip().replace(" ", " w k ", 1) for each in ledger.split(",")]
    found = violations(Record([WORKFLOW], lines, {("w", "k")}, runs, processes))
    return [each.partition(":")[0] for each in found]


def failed(failure):
    jobs = [{"name": "b", "state": "failed", "attempts": [{"failure": failure}]}]
    return RUN | {"state": "failed", "jobs": jobs}


def test_a_retry_and_a_lost_attempt_break_no_promise():
    assert judged() == judged(runs=[failed("lost")]) == []


@pytest.mark.parametrize(
    ("record", "violation"),
    [
        ({"ledger": f"{SOUND}, start b 4"}, "ran twice without retry"),
        ({"ledger": SOUND.replace("end a 2", "busy a 1, end a 2")}, "two attempts overlapped"),
        ({"ledger": f"{SOUND}, start a 4"}, "still at work after a later job started"),
        ({"ledger": "start b 1", "runs": [failed("lost")]}, "started before its upstreams ended"),
        ({"ledger": SOUND.removesuffix(", end b 3")}, "succeeded without running to its end"),
        ({"runs": []}, "0 runs for one cause"),
        ({"runs": [RUN, RUN]}, "2 runs for one cause"),
        ({"runs": [RUN | {"state": "running"}]}, "never ended"),
        ({"runs": [failed("error")]}, "failed though no executor was lost"),
        ({"processes": ["bash"]}, "a process is left"),
    ],
)
def test_each_broken_promise_is_found(record, violation):
    assert judged(**record) == [violation]


def test_a_diamond_that_runs_early_or_loses_or_repeats_an_update_is_found():
    def run(name, second, **consumed):
        time = f"2027-01-01T00:00:0{second}Z"
        upstream = [
            {"input": key, "count": 1, "updates": [{"run": key, "at": f"2027-01-01T00:00:0{at}Z"}]}
            for key, at in consumed.items()
        ]
        times = {"created_at": time, "ended_at": time}
        return RUN | times | {"id": name, "workflow": name, "upstream": upstream}

    def found(*runs):
        return {each.partition(":")[0] for each in diamond.violations(runs)}

    before = run("join", 1), run("side", 2, join=1), run("deep", 4, side=2)
    tip = run("tip", 5, join=1, deep=4)
    assert found(*before, tip) == set()
    assert found(*before) == {"updates were lost or doubled"}
    assert "an update was consumed twice" in found(*before, tip, dict(tip))
    early = run("tip", 3, join=1), run("tip", 5, deep=4)
    assert found(*before, *early) == {"the tip of the diamond ran early"}


WHOLE = Counter(("k", n) for n in range(1, ROWS + 1))


def judged_rows(rows, name="append", failure=None, committed=None, reason="it may have committed"):
    jobs = [{"attempts": [{"failure": failure, "committed": committed}]}]
    run = RUN | {"workflow": name, "jobs": jobs}
    run |= {"state": "failed", "reason": reason} if failure else {}
    found = row_checker.violations([run], {name: rows, "source": WHOLE})
    return [each.partition(":")[0] for each in found]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"rows": WHOLE}, []),
        ({"rows": Counter(), "failure": "lost"}, []),
        ({"rows": WHOLE, "failure": "lost", "committed": "maybe"}, []),
        ({"rows": WHOLE + WHOLE}, ["rows doubled or lost"]),
        ({"rows": Counter()}, ["succeeded without its rows"]),
        ({"rows": WHOLE, "failure": "lost"}, ["failed, yet its rows are there"]),
        ({"rows": Counter(), "failure": "error"}, ["failed with no fault to excuse it"]),
        ({"rows": Counter(), "name": "follow"}, ["rows of the source are missing or stale"]),
        ({"rows": WHOLE + WHOLE, "name": "follow"}, ["rows that the source does not have"]),
        (
            {"rows": WHOLE + Counter([("other", 1)]), "name": "overwrite"},
            ["rows of several overwrites", "rows of no run"],
        ),
    ],
)
def test_the_tables_are_compared_with_the_runs(facts, expected):
    assert judged_rows(**facts) == expected


COPY = [(n,) for n in range(1, ROWS + 1)]
NO_POSITION = "Making a new copy of every table, since the target has no position\n"


def judged_moves(error="cannot connect to it", follower="cancelled", copy="succeeded", **facts):
    sound = {"arrived": {"once": ["k"]}, "loaded": {"once": WHOLE}, "copies": {"k": {"a": COPY}}}
    sound |= {"balances": {"replica": [None, 0]}, "differences": {"replica": {}}}
    moved = moving_checker.Moved(**sound | {"logs": {"replica": "Committed"}} | facts)
    jobs = [{"attempts": [{"failure": "error", "error": error}, {}]}]
    runs = [RUN | {"workflow": "replica", "state": follower, "jobs": jobs}]
    runs += [RUN | {"workflow": "tables", "state": copy}]
    return [each.partition(":")[0] for each in moving_checker.violations(runs, moved)]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, []),
        ({"loaded": {"once": Counter()}}, ["a file's rows are missing"]),
        ({"loaded": {"once": WHOLE + WHOLE}}, ["a file's rows are doubled"]),
        ({"temporaries": [".headrace-1.tmp"]}, ["a temporary file is left"]),
        ({"differences": {"replica": {"t": {(1,)}}}}, ["a replica differs from its source"]),
        ({"balances": {"replica": [0, -5, 0]}}, ["a reader saw half a transaction"]),
        ({"balances": {"replica": [0, None]}}, ["a reader saw half a transaction"]),
        ({"logs": {"replica": "t has 0 rows, but was left with 2"}}, ["a replica mended itself"]),
        ({"logs": {"replica": f"{NO_POSITION}{NO_POSITION}Committed"}}, []),
        ({"logs": {"replica": f"Committed\n{NO_POSITION}"}}, ["a replica mended itself"]),
        ({"error": "KeyError"}, ["failed with no fault to excuse it"]),
        ({"follower": "failed"}, ["did not follow until it was stopped"]),
        ({"copy": "failed"}, ["failed with no fault to excuse it"]),
        ({"copies": {"k": {"a": COPY * 2}}}, ["rows doubled or lost"]),
        ({"copies": {"k": {"a": []}}}, ["rows doubled or lost"]),
    ],
)
def test_files_replicas_and_schemas_are_compared_with_their_sources(facts, expected):
    assert judged_moves(**facts) == expected
