"""Is each file loaded once, each replica equal to its source, and each schema copied whole?"""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.row_checker import OUTAGE
from tests.chaos.warehouse import ROWS

# A replica mends itself with a new copy, which would hide a change that was lost or doubled.
MENDED = re.compile(
    r".*(Making a new copy of every table|rows that the source has changed"
    r"|whose key a change gives|but was left with).*"
)
FIRST_COPY = re.compile(".*the target has no position.*")


@dataclass
class Moved:
    arrived: dict = field(default_factory=dict)
    """The files that were put where a workflow loads from."""
    loaded: dict = field(default_factory=dict)
    """How often a file's name and a number are in that workflow's table."""
    balances: dict = field(default_factory=dict)
    """What a reader of each replica saw, in order."""
    differences: dict = field(default_factory=dict)
    logs: dict = field(default_factory=dict)
    temporaries: list = field(default_factory=list)
    copies: dict = field(default_factory=dict)
    """The rows of each table, by the key of the run that copied the schema."""


def judges(run):
    """The row checker knows neither items nor runs without an end."""
    return run["workflow"].startswith(("replica", "tables"))


def violations(runs, moved):
    for name, files in moved.arrived.items():
        owed = Counter(itertools.product(files, range(1, ROWS + 1)))
        for file in sorted({file for file, _ in owed - moved.loaded[name]}):
            yield f"a file's rows are missing: {name} {file}"
        for file in sorted({file for file, _ in moved.loaded[name] - owed}):
            yield f"a file's rows are doubled: {name} {file}"
    for name in moved.temporaries:
        yield f"a temporary file is left: {name}"
    for run in runs:
        yield from (of_copy if run["workflow"] == "tables" else of_replica)(run, moved)


def of_replica(run, moved):
    name = run["workflow"]
    for table, rows in moved.differences[name].items():
        yield f"a replica differs from its source: {name}, {table}: {str(rows)[:300]}"
    # MariaDB's tables are there, empty, during the first copy.
    if halves := set(itertools.dropwhile(lambda sum_: sum_ is None, moved.balances[name])) - {0}:
        yield f"a reader saw half a transaction: {name} had the balances {halves}"
    before, committed, after = moved.logs[name].partition("Committed")
    for found in MENDED.finditer(FIRST_COPY.sub("", before) + committed + after):
        yield f"a replica mended itself: {name}: {found[0]}"
    for attempt in run["jobs"][0]["attempts"][:-1]:
        if attempt["failure"] != "lost" and not OUTAGE.search(attempt["error"]):
            yield f"failed with no fault to excuse it: {name}: {attempt['error']}"
    if run["state"] != "cancelled":
        yield f"did not follow until it was stopped: {name}, {run['state']}: {run['reason']}"


def of_copy(run, moved):
    key, has_succeeded = run["params"]["key"], run["state"] == "succeeded"
    if not has_succeeded and "it may have committed" not in (run["reason"] or ""):
        yield f"failed with no fault to excuse it: tables {key}, {run['state']}: {run['reason']}"
    for table, rows in moved.copies[key].items():
        if (rows or has_succeeded) and sorted(rows) != [(n,) for n in range(1, ROWS + 1)]:
            yield f"rows doubled or lost: tables {key} has {len(rows)} for {ROWS} in {table}"
