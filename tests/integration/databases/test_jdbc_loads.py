"""Loads through an uploaded driver, which is the only way into SQL Server and Oracle."""

from urllib.parse import urlsplit

import psycopg
import pytest

from tests.integration.databases.test_jdbc import jdbc_url
from tests.support.api import error_of, job, workflow
from tests.support.databases import sync_job
from tests.support.mocks import tds
from tests.support.mocks.server import PASSWORD, USER, Server
from tests.support.spark import build_jar
from tests.support.waiting import eventually

AS_ORACLE = """public class AsOracle extends org.postgresql.Driver {
    public boolean acceptsURL(String url) { return true; }
    public java.sql.Connection connect(String url, java.util.Properties properties)
            throws java.sql.SQLException {
        return super.connect(url.replace("oracle", "postgresql"), properties);
    }
}"""
STAND_IN = """package org.postgresql;
public class Driver {
    public java.sql.Connection connect(String url, java.util.Properties properties)
        throws java.sql.SQLException { return null; }
}"""
# Each column's type in Postgres and in HSQLDB, and a value.
COLUMNS = {
    "n": ("bigint", "bigint", "9007199254740993"),
    "price": ("numeric(30,10)", "decimal(30,10)", "-12345678901234567890.0123456789"),
    "ratio": ("float8", "double", "0.30000000000000004"),
    "paid": ("boolean", "boolean", "true"),
    "name": ("text", "varchar(5)", "ü'\t\\ "),
    "data": ("bytea", "varbinary(5)", "\\x00ff"),
    "due": ("date", "date", "2027-01-04"),
    "opens": ("time", "time(3)", "23:59:59.125"),
    "seen": ("timestamp", "timestamp(6)", "2027-03-28 02:30:00.000001"),
    "paid_at": ("timestamptz", "timestamp(6) with time zone", "2027-01-04 02:30:00.5+01"),
}


def into(table, **keys):
    return {"connection": "db", "table": table, **keys}


def in_turn(*jobs):
    """Each once the one before it has ended, however that went."""
    return [
        each | ({"after": before["name"], "when": "finished"} if before else {})
        for before, each in zip((None, *jobs), jobs, strict=False)
    ]


def test_a_load_into_an_unknown_database_is_whole_and_changes_no_value(
    api, with_jar, database, scratch
):
    home, url = database("postgres"), f"jdbc:hsqldb:file:{scratch}/db;shutdown=true"
    db = with_jar(url, "hsqldb", "libhsqldb-java", user="SA")
    ours, theirs = (", ".join(f"{n} {c[at]}" for n, c in COLUMNS.items()) for at in (0, 1))
    values = ", ".join("'" + value.replace("'", "''") + "'" for *_, value in COLUMNS.values())
    home(
        f"create table s ({ours}, half bigint); create table back ({ours}, half bigint)",
        f"insert into s values ({values}, 0); insert into s default values",
    )
    script = f"""create table t ({theirs}, half bigint generated always as (n - n + 7));
        insert into t (n) values (1); create table parent (n bigint primary key);
        create table child (n bigint references parent on delete cascade)"""

    def load(name, source, target, **keys):
        return sync_job(source, target, name=name, pool=db.pool, **keys)

    run = api.run_jobs(
        *in_turn(
            db.job("sql", script, name="tables"),
            load("whole", home.at("s"), into("T"), mode="overwrite"),
            load("long", home.at(sql="select 'five  ' as name"), into("T"), mode="overwrite"),
            load("keys", home.at(sql="select 1 as n"), into("PARENT"), mode="overwrite"),
            load("absent", home.at("s"), into("NEW", create=True)),
            load("back", into("T"), home.at("back"), partition_key="n"),
        )
    )
    assert job(run, "whole")["output"] == 2, error_of(run, "whole")
    assert "has 6 characters, and the column holds 5" in error_of(run, "long")
    assert "would also change CHILD" in error_of(run, "keys")
    assert "Create it in a sql job" in error_of(run, "absent")
    assert job(run, "back")["output"] == 2, error_of(run, "back")
    rows = f"select {', '.join(COLUMNS)} from {{}} order by n"
    assert home(rows.format("back")) == home(rows.format("s"))
    assert home("select max(half) from back") == [(7,)]


@pytest.mark.wide
def test_an_upsert_is_refused_at_its_run_where_a_parameter_hides_the_database(
    api, with_jar, database, scratch
):
    url = f"jdbc:hsqldb:file:{scratch}/db;shutdown=true"
    api.apply({"kind": "Workspace", "params": {"url": url}})
    db = with_jar("${url}", "hsqldb", "libhsqldb-java", user="SA")
    source = database("postgres").at(sql="select 1 as n")
    upsert = sync_job(source, into("T"), mode="upsert", keys="n", pool=db.pool)
    table = db.job("sql", "create table t (n int primary key)", name="table")
    assert "cannot upsert" in error_of(api.run_jobs(*in_turn(table, upsert)), "j")


def test_postgres_is_created_and_upserted_through_its_jar(api, with_jar, database):
    home = database("postgres")
    db = with_jar(jdbc_url(home.url))
    home("create table s (id int, name text)", "insert into s values (1, 'a'), (2, 'b')")
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}, "pool": db.pool}
    run = api.run_jobs(sync_job(home.at("s"), into("t", create=True), **keys))
    assert job(run, "j")["output"] == 2, error_of(run, "j")
    home("update s set name = 'c' where id = 2", "insert into s values (3, null)")
    assert job(api.run(), "j")["output"] == 2
    assert home("select * from t order by id") == [(1, "a"), (2, "c"), (3, None)]


def test_mariadb_is_read_and_loaded_through_its_jar(api, with_jar, database):
    home = database("mariadb")
    at = urlsplit(home.url)
    url, login = f"jdbc:mariadb://127.0.0.1:{at.port}{at.path}", {"user": at.username}
    db = with_jar(url, "mariadb-java-client", "libmariadb-java", password=at.password, **login)
    home(
        "create table s (id int, name text charset utf8mb4, data blob, seen datetime(6))",
        "insert into s values (1, 'a''\t🙂', X'00ff', '2027-01-04 02:30:00.5'), (2, '', '', null)",
    )
    keys = {"mode": "upsert", "keys": "id", "pool": db.pool}
    run = api.run_jobs(sync_job(into("s"), into("t", create=True), **keys))
    assert job(run, "j")["output"] == 2, error_of(run, "j")
    assert home("select * from t order by id") == home("select * from s order by id")


def test_a_load_by_oracles_rules_takes_its_turn_and_refuses_empty_text(api, with_jar, database):
    """Postgres stands in for it, since it reads the same statements."""
    home = database("postgres")
    url, options = jdbc_url(home.url).replace("postgresql", "oracle"), {"driver_class": "AsOracle"}
    db = with_jar(url, extra=build_jar(AS_ORACLE, STAND_IN), options=options)
    home('create table "T" (name text)')
    keys = {"mode": "overwrite", "pool": db.pool}
    api.apply(
        workflow(
            sync_job(home.at(sql="select 'new' as name"), into("t"), **keys),
            sync_job(home.at(sql="select '' as name"), into("t"), name="empty", **keys),
        )
    )
    with psycopg.connect(home.url) as earlier:
        earlier.execute("""insert into "T" values ('of an earlier load')""")
        run = api.start()
        eventually(
            lambda: (
                home("select 1 from pg_locks where relation = '\"T\"'::regclass and not granted")
                or api.read(run)["ended_at"]
            )
        )
    run = api.finish(run)
    assert "is empty, which Oracle stores as NULL" in error_of(run, "empty")
    assert home('select name from "T"') == [("new",)]


def test_a_stored_load_into_a_native_sql_server_opens_and_says_what_to_change(
    stack, api, database, tmp_path
):
    home, advice = database("sqlite"), "SQL Server is loaded only through its JDBC driver"
    load = sync_job(home.at(sql="select 1 as n"), home.at("t"))
    with Server(tds.SqlServer, tmp_path) as server:
        url = f"sqlserver://127.0.0.1:{server.port}/shop"
        api.apply(
            {"kind": "Connection", "name": "db", "url": url, "user": USER, "password": PASSWORD},
            workflow(load, description=url),
        )
        assert advice in api.try_apply(workflow(load | {"target": into("t")})).text
        stack.sql(
            "with stored as "
            "(insert into versions (definition_id, number, body, run_as, created_by) "
            "select definition_id, 2, "
            """jsonb_set(body::jsonb, '{jobs,0,target,connection}', '"db"'), """
            "run_as, created_by from versions where body ->> 'description' = %s returning *) "
            "update definitions set version_id = stored.id from stored "
            "where definitions.id = definition_id",
            url,
        )
        assert "connection: db" in api.get("export").text
        assert advice in error_of(api.run(), "j")
