"""Reading in parts, and reading only what is new."""

import pytest

from tests.support.api import ok, workflow
from tests.support.databases import sync_job, with_mysql
from tests.support.waiting import eventually


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb"]))
def test_rows_with_a_null_partition_key_and_empty_tables_are_read(sync, database, kind):
    source, target = database(kind), database("postgres")
    source("create table t (k integer)")
    parts = {"partition_key": "K", "partitions": 2}
    assert sync(source.at("t"), target.at("t", create=True), **parts) == 0
    source("insert into t values (1), (2), (null), (4), (null)")
    assert sync(source.at("t"), target.at("t"), **parts) == 5
    assert target("select k from t order by k") == [(1,), (2,), (4,), (None,), (None,)]


@pytest.mark.parametrize(
    ("kind", "declared", "values"),
    with_mysql(
        [
            ("mariadb", "varchar(9) collate utf8mb4_general_ci", "0a Ab b1 F3 f9 zz"),
            ("mariadb", "enum('z', 'm', 'a', 'q')", "z m a q a z"),
            ("mariadb", "timestamp(1) null", "2027-01-01 2027-01-02 2027-02-01 2027-03-09"),
            ("postgres", "text", r"0a Ab b1 F3 f9 z\z"),
            ("postgres", "real", "0.1 0.7 NaN -Infinity 5 5"),
            ("postgres", "date", "2027-01-01 2027-01-02 2027-02-01 2027-03-09"),
        ]
    ),
)
def test_each_row_is_in_one_part(api, sync, database, kind, declared, values):
    source, target = database(kind), database("postgres")
    rows = ", ".join(f"({n}, '{value}')" for n, value in enumerate(values.split()))
    source(f"create table t (n integer, k {declared})", f"insert into t values {rows}")
    sync(source.at("t"), target.at("t", create=True), partition_key="k", partitions=4)
    assert target("select n from t order by n") == [(n,) for n in range(len(values.split()))]
    assert " parts by k" in api.logs(sync.last, "j")


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb"]))
def test_parts_come_from_one_snapshot(api, database, path, kind):
    source, target = database(kind), database("postgres")
    rows = ", ".join(f"({n}, {n})" for n in range(1, 9))
    source("create table t (id int primary key, k int)", f"insert into t values {rows}")
    pause = {
        "postgres": "pg_sleep(k * 0 + 0.04)::text = ''",
    }.get(kind, "sleep(0.04 + k * 0) = 0")
    parts = {"partition_key": "k", "partitions": 4, "concurrency": 2, **path}
    api.apply(workflow(sync_job(source.at("t", where=pause), target.at("t", create=True), **parts)))
    run = api.start()
    asleep = {
        "postgres": "select 1 from pg_stat_activity where wait_event = 'PgSleep' "
        "and datname = current_database()" + " and application_name like 'spark%'" * bool(path),
        "mariadb": "select 1 from information_schema.processlist where state = 'User sleep' "
        "and db = database()",
    }
    eventually(lambda: source(asleep.get(kind, asleep["mariadb"])) or api.read(run)["ended_at"])
    source("update t set k = 9 - k")
    assert api.finish(run)["state"] == "succeeded"
    assert target("select * from t order by id") == [(n, n) for n in range(1, 9)]
    assert "in one statement" not in api.logs(run, "j")


def test_a_source_whose_parts_could_see_other_rows_is_read_in_one_statement(api, database):
    maria, postgres, sqlite = map(database, ("mariadb", "postgres", "sqlite"))
    for db, engine in ((maria, "engine=MyISAM"), (postgres, ""), (sqlite, "")):
        db(f"create table t (k int) {engine}", "insert into t values (1), (5), (9)")
    maria("create view v as select * from t")
    sources = {
        "myisam": maria.at("t"),
        "view": maria.at("v"),
        "limited": postgres.at(sql="select * from t limit 3"),
        "random": postgres.at(sql="select (random() * 100)::int as k from t"),
        "other": sqlite.at("t"),
    }
    run = api.run_jobs(
        *(
            sync_job(source, postgres.at(f"of_{name}", create=True), name=name, partition_key="k")
            for name, source in sources.items()
        )
    )
    assert [job["output"] for job in run["jobs"]] == [3] * len(sources)
    assert all("in one statement" in api.logs(run, name) for name in sources)


@pytest.mark.parametrize(
    ("kind", "declared"),
    with_mysql(
        [
            ("postgres", "timestamptz"),
            ("mariadb", "timestamp(6) null"),
            ("sqlite", "text"),
        ]
    ),
)
def test_rows_that_arrive_with_the_watermarks_value_are_loaded_once(sync, database, kind, declared):
    source, target = database(kind), database("postgres")

    def add(*rows):
        values = ", ".join(f"({n}, '2020-01-01 {time}')" for n, time in rows)
        source(f"insert into t values {values}")

    def run(**keys):
        incremental = {"column": "seen", "initial": "2020-01-01 09:00:00", **keys}
        into = target.at("t", create=True)
        return sync(source.at("t"), into, mode="upsert", keys="id", incremental=incremental)

    source(f"create table t (id integer, seen {declared})")
    add((0, "08:00:00"), (1, "10:00:00"), (2, "11:00:00.000001"))
    assert run() == 2
    add((3, "11:00:00.000001"), (4, "10:45:00"))
    assert run() == 2
    assert target("select id from t order by id") == [(1,), (2,), (3,)]
    assert run(lookback="30m") == 3
    assert target("select id from t order by id") == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize("declared", ["datetime", "text"])
def test_sqlites_times_are_compared_as_times_however_they_are_written(sync, database, declared):
    source, target = database("sqlite"), database("postgres")
    source(
        f"create table t (id integer, seen {declared})",
        "insert into t values (0, '2020-01-03T23:00:00'), (1, '2020-01-04 10:00:00'), "
        "(2, '2020-01-03 23:00:00-05:00'), (3, '2020-01-04T11:00:00Z')",
    )
    incremental = {"column": "seen", "initial": "2020-01-04T00:00:00"}
    keys = {"mode": "upsert", "keys": "id", "incremental": incremental}
    assert sync(source.at("t"), target.at("t", create=True), **keys) == 3
    source("insert into t values (4, '2020-01-04 12:00:00')")
    assert sync(source.at("t"), target.at("t"), **keys) == 2
    assert target("select id from t order by id") == [(1,), (2,), (3,), (4,)]


def test_the_watermark_moves_only_with_a_commit_and_never_to_infinity(sync, database):
    db = database("postgres")
    db(
        "create table s (id int, v numeric, name text); create table t (like s)",
        "alter table t alter name type varchar(2)",
        "insert into s values (1, 1, 'a'), (2, 'Infinity', 'b'), (3, null, 'c')",
    )
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "v"}}
    assert sync(db.at("s"), db.at("t"), **keys) == 3
    db("insert into s values (4, 2, 'd'), (5, 3, 'long')")
    assert "long" in sync(db.at("s"), db.at("t"), **keys, fails=True)
    db("update s set name = 'e' where id = 5")
    assert sync(db.at("s"), db.at("t"), **keys) == 5
    assert sync(db.at("s"), db.at("t"), **keys) == 3
    assert db("select count(*) from t") == [(5,)]


def test_a_sample_gives_the_first_rows(api, database):
    db = database("mariadb")
    found = ok(api.post("sample", json={"source": db.at("seq_1_to_1000", where="seq > 5")}))
    assert [column["name"] for column in found["columns"]] == ["seq"]
    assert (found["rows"], found["truncated"]) == ([[n] for n in range(6, 26)], True)
