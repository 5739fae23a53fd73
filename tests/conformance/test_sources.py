"""Every database as the source of a `sync`."""

from tests.support.api import error_of, states
from tests.support.databases import sync_job

IDS = "select id from t order by id"
TYPES = """select format_type(atttypid, atttypmod) from pg_attribute
    where attrelid = 't'::regclass and attnum > 1 order by attnum"""


def test_each_type_keeps_its_value_in_a_query_and_in_a_sync(api, database, db):
    values, target = db.engine.values, database("postgres")
    columns = {f"c{n}": value.declared for n, value in enumerate(values)}
    db.create("t", id="int", **columns)
    db(f"insert into t select 1, {', '.join(value.literal for value in values)}")
    run = api.run_jobs(
        {"name": "q", "type": "query", "connection": db.name, "sql": "select * from t"},
        sync_job(db.at("t"), target.at("t", create=True)),
    )
    assert set(states(run).values()) == {"succeeded"}, (error_of(run, "q"), error_of(run, "j"))
    assert api.result(run, "q")["rows"] == [[1, *(value.cell for value in values)]]
    assert target(TYPES) == [(value.postgres_type,) for value in values]
    printed = ", ".join(f"{name}::text" for name in columns)
    in_utc = f"select {printed} from t, set_config('timezone', 'UTC', true)"
    assert target(in_utc) == [tuple(value.postgres_text for value in values)]


def test_parts_hold_each_row_once_even_with_a_null_key_or_no_rows(api, sync, database, db):
    target = database("postgres")
    db.create("t", id="int", k="int", code="text")
    assert sync(db.at("t"), target.at("t", create=True), partition_key="K") == 0
    rows = "(1, 1, '0a'), (2, 2, 'Ab'), (3, null, 'b1'), (4, 4, null), (5, 60, 'z')"
    db(f"insert into t values {rows}")
    for key in ("k", "code"):
        sync(db.at("t"), target.at("t"), mode="overwrite", partition_key=key)
        assert target(IDS) == [(1,), (2,), (3,), (4,), (5,)]


def test_each_incremental_run_reads_from_the_watermark_on(sync, database, db):
    target = database("postgres")

    def add(*rows):
        values = (f"({n}, {db.engine.time(f'2020-01-01 {time}')})" for n, time in rows)
        db(f"insert into t values {', '.join(values)}")

    def run(**keys):
        incremental = {"column": "seen", "initial": "2020-01-01 09:00:00", **keys}
        into = target.at("t", create=True)
        return sync(db.at("t"), into, mode="upsert", keys="id", incremental=incremental)

    db.create("t", id="int", seen="time")
    add((0, "08:00:00"), (1, "10:00:00"), (2, "11:00:00.000001"))
    assert run() == 2
    add((3, "11:00:00.000001"), (4, "10:45:00"))
    assert run() == 2
    assert target(IDS) == [(1,), (2,), (3,)]
    assert run(lookback="30m") == 3
    assert target(IDS) == [(1,), (2,), (3,), (4,)]


def test_an_incremental_run_by_number_finds_new_and_late_rows(sync, database, db):
    target = database("postgres")
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}}
    db.create("t", id="int", seen="time")
    for rows in ("(1, {0}), (3, {0})", "(2, {0}), (4, {0})"):
        db(f"insert into t values {rows.format(db.engine.time('2020-01-01 10:00:00'))}")
        sync(db.at("t"), target.at("t", create=True), **keys)
    assert target(IDS) == [(1,), (2,), (3,), (4,)]
