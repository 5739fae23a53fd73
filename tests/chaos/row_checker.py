"""Do the tables hold what the runs' states say?"""

import re
from collections import Counter, defaultdict

from tests.chaos.warehouse import ROWS
from tests.support.api import ENDED

# What a fault of a database or of its connection gives.
OUTAGE = re.compile(
    "connection to the (database|source) was lost|cannot connect to|terminating connection"
    "|Connection was killed|driver's process has died|shutting down"
)


def violations(runs, tables):
    by_workflow = defaultdict(list)
    for run in runs:
        by_workflow[run["workflow"]].append(run)
        yield from of_state(run)
    for name, rows in tables.items():
        if name.startswith("follow"):
            yield from of_follower(name, rows, tables["source"])
        elif name != "source":
            yield from of_table(name, rows, by_workflow[name])


def last_attempt(run):
    return run["jobs"][0]["attempts"][-1]


def is_doubtful(run):
    return run["state"] == "failed" and last_attempt(run)["committed"] == "maybe"


def of_state(run):
    title = f"{run['workflow']} {run['params']['key']}: {run['reason']}"
    if run["state"] not in ENDED:
        yield f"never ended: {title}"
    elif run["workflow"] == "unpreparable":
        if "control character" not in (run["reason"] or ""):
            yield f"did not fail for its own cause: {title}"
    elif is_doubtful(run):
        if "it may have committed" not in run["reason"]:
            yield f"hides that it may have committed: {title}"
    elif run["state"] != "succeeded":
        has_cause = last_attempt(run)["failure"] == "lost" or OUTAGE.search(run["reason"])
        if "retried" in run["workflow"] or not has_cause:
            yield f"failed with no fault to excuse it: {title}"


def of_follower(name, rows, source):
    if missing := source - rows:
        yield f"rows of the source are missing or stale: {name} lacks {sorted(missing)[:5]}"
    if extra := rows - source:
        yield f"rows that the source does not have: {name} has {sorted(extra)[:5]}"


def of_table(name, rows, runs):
    loaded = defaultdict(Counter)
    for (key, number), times in rows.items():
        loaded[key][number] = times
    overwrites = name.startswith("overwrite")
    if overwrites and len(loaded) > 1:
        yield f"rows of several overwrites: {name} has those of {sorted(loaded)}"
    if overwrites and not loaded and any(run["state"] == "succeeded" for run in runs):
        yield f"succeeded without its rows: {name} is empty"
    for run in runs:
        key = run["params"]["key"]
        found, title = loaded.pop(key, None), f"{name} {key}"
        if found and found != Counter(range(1, ROWS + 1)):
            yield f"rows doubled or lost: {title} has {found.total()} for {ROWS}"
        elif found and run["state"] != "succeeded" and not is_doubtful(run):
            yield f"failed, yet its rows are there: {title}"
        elif not found and run["state"] == "succeeded" and not overwrites:
            yield f"succeeded without its rows: {title}"
    if loaded:
        yield f"rows of no run: {name} has those of {sorted(loaded)}"
