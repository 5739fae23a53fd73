"""A schema of many small tables, from Postgres to Postgres. `--rows` does not apply."""

import json

from benchmarks.moving.bench import CHECKSUM, COLUMNS, POSTGRES_ROWS, Bench, Figures
from tests.support.stack import ask

TABLES = [f"t{number:03}" for number in range(200)]
ROWS = 1000


def checksums(url: str, schema: str) -> list[tuple[int, int]]:
    return ask(url, " union all ".join(CHECKSUM.format(table=f"{schema}.{t}") for t in TABLES))


def small_tables(bench: Bench) -> list[Figures]:
    """First into an empty database, and then again over the tables that this has made."""
    source = bench.connection("small", bench.stack.new_database())
    columns, rows = COLUMNS.format(timestamp="timestamp"), POSTGRES_ROWS.format(rows=ROWS)
    made = (
        f"create table {t} ({columns}, primary key (id)); insert into {t} {rows}" for t in TABLES
    )
    ask(source, ";".join(made))
    ask(source, "vacuum (freeze, analyze)")
    wanted, replication = checksums(source, "public"), bench.folder / "replication.json"
    stream = {"mode": "full-refresh", "object": "sling.{stream_table}"}
    plan = {"source": "SOURCE", "target": "TARGET", "streams": {"public.*": stream}}
    replication.write_text(json.dumps(plan))
    ways = {
        "headrace": bench.sync(
            {"connection": "small", "tables": ["public.*"]},
            {"connection": "target", "schema": "headrace", "create": True},
        ),
        "sling": bench.peers.sling("-r", str(replication), source=source, target=bench.target),
    }

    def is_exact(tool: str) -> bool:
        return sorted(checksums(bench.target, tool)) == sorted(wanted)

    def drop() -> None:
        ask(bench.target, "drop schema if exists headrace, sling cascade")

    first = bench.race(drop, is_exact, **ways)
    if bench.wants("headrace") and bench.wants("sling"):
        ways["headrace"].run()  # Sling's turn came last, and began by dropping these
    again = bench.race(lambda: None, is_exact, **ways)
    return [
        {"rows": ROWS * len(TABLES), "load": load} | figures
        for load, found in (("first", first), ("again", again))
        for figures in found
    ]
