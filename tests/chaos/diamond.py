"""Workflows that follow two others by `upstream`, in a diamond of unequal depth."""

from collections import Counter
from datetime import datetime

from tests.support.api import ENDED, bash, workflow

TABLE = "postgres/public.insert_retried_postgres"
WRITERS = {TABLE: "insert_retried_postgres"}
INPUTS = {"side": [TABLE, "join"], "deep": ["side"], "tip": [TABLE, "join", "deep"]}


def workflows():
    return [
        workflow(
            bash("j", retry={"max": 100}),
            name=name,
            params={"key": "upstream"},
            upstream={
                "tables": [each for each in inputs if each in WRITERS],
                "workflows": [each for each in inputs if each not in WRITERS],
                "any": True,
            },
        )
        for name, inputs in INPUTS.items()
    ]


def violations(runs):
    """`runs` are all of a campaign's. The diamond's own have their `upstream`."""
    successes = Counter(run["workflow"] for run in runs if run["state"] == "succeeded")
    own = [run for run in runs if run["workflow"] in INPUTS]
    counts, consumers = Counter(), {}
    for run in own:
        name = run["workflow"]
        if run["state"] not in ENDED:
            yield f"never ended: {name} {run['id']}: {run['reason']}"
        counts.update({(name, each["input"]): each["count"] for each in run["upstream"]})
        for update in updates_of(run):
            if consumers.setdefault((name, update["run"]), run) is not run:
                yield f"an update was consumed twice: by {name}, of run {update['run']}"
    for name, inputs in INPUTS.items():
        for each in inputs:
            if (count := counts[name, each]) != (made := successes[WRITERS.get(each, each)]):
                yield f"updates were lost or doubled: {name} consumed {count} of {made} of {each}"
    for run in (run for run in own if run["workflow"] == "tip"):
        yield from of_tip(run, consumers)


def updates_of(run):
    return [update for each in run["upstream"] for update in each["updates"]]


def of_tip(run, consumers):
    """What its first update started on the long way round has ended before it."""
    updates = updates_of(run)
    if len(updates) < sum(each["count"] for each in run["upstream"]):
        return  # the first is no longer listed
    first = min(updates, key=lambda update: datetime.fromisoformat(update["at"]))
    side = consumers.get(("side", first["run"]))
    for earlier in filter(None, (side, side and consumers.get(("deep", side["id"])))):
        ended_at = earlier["ended_at"] and datetime.fromisoformat(earlier["ended_at"])
        if not ended_at or ended_at > datetime.fromisoformat(run["created_at"]):
            yield f"the tip of the diamond ran early: {run['id']}, before {earlier['id']}"
