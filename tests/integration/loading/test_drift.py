"""How `create` makes a table follow its source's columns."""

import psycopg
import pytest

from tests.support.api import ok, workflow
from tests.support.databases import KINDS, case, on_both_mysqls, sync_job
from tests.support.waiting import eventually

wide = pytest.mark.wide


def names_in(db, table):
    if db.kind == "sqlite":
        return [name for _, name, *_ in db(f"pragma table_info({table})")]
    if db.kind == "postgres":
        question = f"select attname from pg_attribute where attrelid = '{table}'::regclass"
        return [name for (name,) in db(f"{question} and attnum > 0 order by attnum")]
    return [name for name, *_ in db(f"describe {table}")]


@pytest.mark.parametrize("kind", [*KINDS, case("mysql")])
def test_a_table_follows_its_source_all_or_nothing(sync, database, kind):
    source, target = database("postgres"), database(kind)
    source("create table s (id int, n smallint, name varchar(2), old int)")
    source("insert into s values (1, 1, 'a', 7), (2, 2, 'b', 8)")
    ends = source.at("s"), target.at("t", create=True)
    sync(*ends, mode="overwrite", keys="id")
    source(
        "alter table s alter n type bigint, alter name type varchar(9), drop old, add new text",
        "delete from s where id = 2; update s set new = 'x'",
        "insert into s values (3, 5000000000, 'longer', 'y'), (3, 0, 'twice', 'z')",
    )
    assert "the same key" in sync(*ends, mode="overwrite", keys="id", fails=True)
    assert names_in(target, "t") == ["id", "n", "name", "old"]
    source("delete from s where name = 'twice'")
    sync(*ends, mode="overwrite", keys="id")
    assert target("select * from t order by id") == [
        (1, 1, "a", 7, "x"),
        (3, 5000000000, "longer", None, "y"),
    ]


@pytest.mark.parametrize(
    "kind", ["postgres", *(pytest.param(kind, marks=wide) for kind in ("mariadb", "duckdb"))]
)
def test_loads_make_one_schema_side_by_side_and_each_adds_its_column(api, database, kind):
    source, target = database("postgres"), database(kind)
    schema = f"s_{api.workspace[-12:]}"
    ends = source.at(sql="select 1 a"), target.at(schema + ".${item}", create=True)
    assert api.run_jobs(sync_job(*ends, for_each=["t", "u", "v"]))["state"] == "succeeded"
    ends = source.at(sql="select 2 a, 3 b"), target.at(f"{schema}.t", create=True)
    assert api.run_jobs(sync_job(*ends, for_each=[1, 2]))["state"] == "succeeded"
    assert target(f"select * from {schema}.t order by a") == [(1, None), (2, 3), (2, 3)]


@wide
def test_a_file_widens_numbers_but_never_to_text(api, database):
    db, job = database("postgres"), {"name": "j", "type": "excel", "file": "in.csv"}
    for number, text in enumerate(["id,n\n1,1\n", "id,n,more\n2,2.5,x\n", "id,n\n3,3\n4,oops\n"]):
        ok(api.put("files/in.csv", content=text))
        run = api.run_jobs(job | {"target": db.at("t", create=True)})
        assert run["state"] == ("failed" if number == 2 else "succeeded"), run["reason"]
    assert 'row 3, column B ("n"): "oops" is not a number' in run["reason"]
    assert db("select * from t order by id") == [(1, 1, None), (2, 2.5, "x")]


def test_errors_say_what_stands_in_the_way(sync, database):
    db = database("postgres")
    db("create table t (id int, at date default now()); create view v as select id from t")
    error = sync(db.at(sql="select 1 id, 2 extra"), db.at("t"), fails=True)
    assert '`create: true`, or run: ALTER TABLE "t" ADD COLUMN "extra" integer' in error
    target = db.at("t", create=True)
    error = sync(db.at(sql="select 5000000000 id"), target, fails=True)
    assert "cannot widen it to bigint, since the view v would have to be dropped first" in error
    sync(db.at(sql="select 5::bigint id, 2 extra"), target)
    error = sync(db.at(sql="select 6 id"), target, mode="overwrite", fails=True)
    assert 'no column "extra", so replacing the rows of t would erase the values' in error
    sync(db.at(sql="select id, extra, 3 more from t"), target, mode="overwrite")
    assert db("select id, extra, more from t") == [(5, 2, 3)]


def test_duckdb_widens_a_key_and_codes_do_not_become_numbers(sync, database):
    source, target = database("postgres"), database("duckdb")
    target("create table t (id int primary key, zip int not null)", "insert into t values (1, 1)")

    def ends(code):
        query = f"select 5000000000 id, '{code}'::text zip, 2 more"
        return source.at(sql=query), target.at("t", create=True)

    assert "would lose its spelling" in sync(*ends("02134"), mode="upsert", keys="id", fails=True)
    assert names_in(target, "t") == ["id", "zip"]
    sync(*ends("2134"), mode="upsert", keys="id")
    assert target("select * from t order by id") == [(1, 1, None), (5000000000, 2134, 2)]
    assert [row[2:4] for row in target("describe t")][:2] == [("NO", "PRI"), ("NO", None)]


def test_old_rows_get_an_added_default_and_a_wider_key_keeps_the_watermark(sync, database):
    db = database("postgres")
    db("create table s (id int, n int); insert into s select n, n from generate_series(1, 3) n")
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "n", "lookback": 0}}
    ends = db.at("s"), db.at("t", create=True)
    sync(*ends, **keys)
    db("alter table s add flag int default 9")
    assert sync(*ends, **keys) == 3
    db("alter table s alter id type bigint")
    assert [sync(*ends, **keys) for _ in range(2)] == [1, 1]
    db("alter table t drop flag")
    sync(*ends, **keys)
    assert db("select distinct flag from t") == [(9,)]
    db("alter table s alter flag type numeric using flag / 2.0")
    sync(*ends, **keys)
    assert db("select distinct flag from t") == [(4.5,)]


@wide
def test_readers_of_postgres_wait_neither_for_the_source_nor_for_a_long_reader(api, database):
    db = database("postgres")
    db("create table t (id int); insert into t values (1)")
    source = db.at(sql="select 2 id, 3 more from pg_advisory_xact_lock_shared(18)")
    api.apply(workflow(sync_job(source, db.at("t", create=True))))
    with psycopg.connect(db.url) as long:
        long.execute("select pg_advisory_lock(18) from t")
        run = api.start()
        for lock in ("advisory", "relation"):
            waiting = f"select 1 from pg_locks where not granted and locktype = '{lock}'"
            eventually(lambda waiting=waiting: db(waiting))
            assert db("select * from t") == [(1,)]
            long.execute("select pg_advisory_unlock_all()")
    assert api.finish(run)["state"] == "succeeded"


@on_both_mysqls
def test_mysql_keeps_what_a_column_declares_and_takes_back_a_failed_change(sync, database, kind):
    db = database(kind)
    db(
        "create table s (id bigint, code varchar(9), kind enum('a', 'b'), body mediumtext, x int)",
        "insert into s values (1, 'long code', 'b', '', 1), (2, 'long code', 'a', '', 2)",
        "create table t (id int auto_increment primary key, code varchar(2) collate utf8mb4_bin "
        "not null default 'd' comment 'c, d' unique, kind enum('a'), body text)",
    )
    [(_, before)] = db("show create table t")
    ends = db.at("s"), db.at("t", create=True, replace_where="id > 0")
    assert "Duplicate entry" in sync(*ends, fails=True)
    assert db("show create table t")[0][1].split(") ENGINE")[0] == before.split(") ENGINE")[0]
    db("delete from s where id = 2")
    sync(*ends)
    assert db("select * from t") == [(1, "long code", "b", "", 1)]
    [(_, after)] = db("show create table t")
    assert "COLLATE utf8mb4_bin NOT NULL DEFAULT 'd' COMMENT 'c, d'" in after
    assert all(word in after for word in ("NOT NULL AUTO_INCREMENT", "bigint", "mediumtext"))
