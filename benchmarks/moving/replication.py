"""`mode: replicate` beside Postgres's own subscription, and how far a follower is behind."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from benchmarks.moving.bench import CHECKSUM, COLUMNS, POSTGRES_ROWS, Bench, Figures, Way
from tests.support.api import ok, workflow
from tests.support.stack import ask
from tests.support.waiting import eventually

TABLE = f"create table orders ({COLUMNS.format(timestamp='timestamp')}, primary key (id))"
ROWS_A_TRANSACTION = 100
PROBES = 100


def changes(bench: Bench) -> list[Figures]:
    """A table with half of `rows` gets that many inserts, 40% updates and 10% deletes."""
    return race(bench, "changes", ROWS_A_TRANSACTION)


def one_transaction(bench: Bench) -> list[Figures]:
    return race(bench, "one", None)


def race(bench: Bench, name: str, at_once: int | None) -> list[Figures]:
    half = bench.rows // 2
    step = at_once or half
    ends = [bench.stack.new_database() for _ in range(3)]
    source, ours, theirs = ends
    for url in ends:
        ask(url, TABLE)
    bench.connection(f"{name}-source", source)
    bench.connection(f"{name}-target", ours)
    job = bench.sync(
        {"connection": f"{name}-source", "table": "orders"},
        {"connection": f"{name}-target", "table": "orders"},
        name=name,
        mode="replicate",
    )

    def subscribe() -> None:
        [(end,)] = ask(source, "select pg_logical_emit_message(true, 'end', '')")
        ask(theirs, f"alter subscription {name} enable")
        question = f"select 1 from pg_stat_subscription where latest_end_lsn >= '{end}'"
        with psycopg.connect(theirs, autocommit=True) as session:
            while not session.execute(question).fetchall():
                time.sleep(0.02)
        ask(theirs, f"alter subscription {name} disable")

    ways = {"headrace": job, "subscription": Way(subscribe)}
    ways = {tool: way for tool, way in ways.items() if bench.wants(tool)}

    def reset() -> None:
        """Both catch up with the table's first rows, and then have the same changes before them."""
        ask(source, f"truncate orders; insert into orders {POSTGRES_ROWS.format(rows=half)}")
        for way in ways.values():
            way.run()
        for url in ends:
            ask(url, "vacuum analyze orders")
        new = POSTGRES_ROWS.replace(
            "generate_series(1, {rows})", f"generate_series(low + {half}, high + {half})"
        )
        ask(
            source,
            f"""do $$ declare high int; begin for low in 1..{half} by {step} loop
                high = low + {step} - 1;
                insert into orders {new};
                update orders set amount = amount + 1 where id between low and high and id % 5 > 0;
                delete from orders where id between low and high and id % 5 = 0;
                commit;
            end loop; end $$""",
        )

    def is_exact(tool: str) -> bool:
        question = CHECKSUM.format(table="orders")
        return ask(ours if tool == "headrace" else theirs, question) == ask(source, question)

    with subscription(name, source, theirs):
        return bench.race(reset, is_exact, **ways)


@contextmanager
def subscription(name: str, source: str, target: str) -> Iterator[None]:
    """Its worker starts as soon as it is enabled, so that no pause is timed."""
    ask(source, "alter system set wal_retrieve_retry_interval = '10ms'")
    ask(source, "select pg_reload_conf()")
    ask(source, f"create publication {name} for table orders")
    ask(source, f"select pg_create_logical_replication_slot('{name}', 'pgoutput')")
    options = "create_slot = false, copy_data = false, enabled = false"
    ask(
        target,
        f"create subscription {name} connection '{source}' publication {name} with ({options})",
    )
    try:
        yield
    finally:
        drop = "select pg_drop_replication_slot(slot_name) from pg_replication_slots"
        eventually(lambda: not ask(source, "select 1 from pg_replication_slots where active"))
        ask(source, f"{drop} where database = current_database()")


def follower(bench: Bench) -> list[Figures]:
    """From a commit of 100 rows in the source until the target shows it."""
    source = bench.connection("followed", bench.stack.new_database())
    ask(source, TABLE)
    ends = {
        "source": {"connection": "followed", "table": "orders"},
        "target": {"connection": "target", "table": "followed", "create": True},
    }
    job = {"name": "j", "type": "sync", "mode": "replicate", **ends}
    bench.api.apply(workflow(job, name="follower", mode="continuous"))
    ok(bench.api.post("workflows/follower/start"))
    eventually(lambda: ask(bench.target, "select to_regclass('followed')") != [(None,)])
    rows, lags = POSTGRES_ROWS.replace("(1, {rows})", "({0} - 99, {0})"), []
    with (
        psycopg.connect(source, autocommit=True) as writing,
        psycopg.connect(bench.target, autocommit=True) as reading,
    ):
        for last in range(100, 100 * PROBES + 1, 100):
            writing.execute(f"insert into orders {rows.format(last)}")
            committed = time.monotonic()
            while not reading.execute(f"select 1 from followed where id = {last}").fetchall():
                time.sleep(0.005)
            lags.append(time.monotonic() - committed)
    ok(bench.api.post("workflows/follower/stop"))
    median, most = (round(of(lags), 3) for of in (statistics.median, max))
    return [{"tool": "headrace", "rows": 100 * PROBES, "median_lag_s": median, "most_lag_s": most}]
