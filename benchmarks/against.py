"""Times this checkout against another Headrace in alternating pairs, and prints lines of JSON.

Run it with `.venv/bin/python -m benchmarks.against PATH/.venv/bin/headrace`.
"""

import argparse
import json
import statistics
import time
from typing import Any

from benchmarks.moving.bench import COLUMNS, POSTGRES_ROWS
from tests.support.api import Api, workflow
from tests.support.stack import Stack, ask

CHAIN = 40
SOURCE = {"connection": "source", "table": "orders"}
TARGET = {"connection": "target", "table": "orders"}
SQL = {"type": "sql", "connection": "target"}
# Its text differs in every run, and its lineage has a source and columns.
DATED = (
    "insert into orders (id) select id from (select 1 as id union select id from orders) o "
    "where '${run}' <> '' limit 1"
)
# The job, and how many of it make a chain.
WORK: dict[str, tuple[dict[str, Any], int]] = {
    "load": ({"type": "sync", "source": SOURCE, "target": TARGET}, 1),
    "small_loads": (
        {"type": "sync", "source": SOURCE | {"table": "sample"}, "target": TARGET},
        CHAIN,
    ),
    "inserts": (SQL | {"sql": "insert into orders (id) values (1)"}, CHAIN),
    "dated_inserts": (SQL | {"sql": DATED}, CHAIN),
    "queries": (SQL | {"type": "query", "sql": "select 1"}, CHAIN),
    "bash": ({"type": "bash", "script": "true"}, CHAIN),
}


def timed(api: Api, name: str, target: str) -> tuple[float, int]:
    """From the request to the reported end, and the rows that it left."""
    ask(target, "truncate orders")
    ask(target, "checkpoint")
    began = time.monotonic()
    run = api.run(name, params={"run": str(began)})
    took = time.monotonic() - began
    assert run["state"] == "succeeded", run["reason"]
    return took, ask(target, "select count(*) from orders")[0][0]


def compare(ours: Api, theirs: Api, name: str, target: str, pairs: int) -> dict[str, object]:
    job, length = WORK[name]
    jobs = [job | {"name": f"j{n}", "after": [f"j{n - 1}"] if n else []} for n in range(length)]
    seconds: dict[Api, list[float]] = {ours: [], theirs: []}
    counts = set()
    for api in seconds:
        api.apply(workflow(*jobs, name=name, params={"run": ""}))
        timed(api, name, target)  # to warm it up
    for pair in range(pairs):
        for api in (ours, theirs)[:: 1 if pair % 2 else -1]:
            took, rows = timed(api, name, target)
            seconds[api].append(took)
            counts.add(rows)
    assert len(counts) == 1, counts
    ratios = sorted(a / b for a, b in zip(seconds[ours], seconds[theirs], strict=True))
    return {
        "ours_s": round(statistics.median(seconds[ours]), 3),
        "theirs_s": round(statistics.median(seconds[theirs]), 3),
        "ratio": round(statistics.median(ratios), 3),
        "spread": [round(ratios[0], 3), round(ratios[-1], 3)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="The other's `headrace`.")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--pairs", type=int, default=9)
    parser.add_argument("--only", choices=WORK, action="append")
    given = parser.parse_args()
    # The tables are on a third server, so that neither has them beside its own.
    with Stack() as ours, Stack(given.command) as theirs, Stack() as third:
        source, target, apis = third.new_database(), third.new_database(), []
        for url in (source, target):
            ask(url, f"create table orders ({COLUMNS.format(timestamp='timestamp')})")
        ask(source, f"insert into orders {POSTGRES_ROWS.format(rows=given.rows)}")
        ask(source, "create table sample as select * from orders limit 100")
        ask(source, "vacuum (freeze, analyze)")
        for stack in (ours, theirs):
            apis.append(api := stack.api())
            for name, url in (("source", source), ("target", target)):
                api.apply({"kind": "Connection", "name": name, "url": url})
        for name in given.only or WORK:
            found = compare(apis[0], apis[1], name, target, given.pairs)
            print(json.dumps({"work": name} | found), flush=True)


if __name__ == "__main__":
    main()
