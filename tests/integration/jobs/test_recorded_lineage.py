"""What attempts report that they have read and written. The parser's cases are unit tests."""

import json
from contextlib import closing

import pytest

from tests.integration.replication.conftest import DROP_SLOTS
from tests.support.api import bash, job, ok, query, workflow
from tests.support.databases import case, sync_job
from tests.support.lineage_reports import Reports
from tests.support.places import UploadedFolder
from tests.support.stack import ask
from tests.support.waiting import eventually
from tests.support.workbooks import xlsx

SHOP = """
    create schema raw; create schema mart;
    create table raw.orders (id int primary key, "Total" numeric(8, 2));
    insert into raw.orders values (1, 10), (2, 20), (3, 30);
    create view raw.inner_view as select id, "Total" * 2 as doubled from raw.orders;
    create view public.outer_view as select * from raw.inner_view;
    create table mart.sums (id int, amount numeric);
    create materialized view mart.kept as select id from raw.orders;
    create function twice(n int) returns int immutable return n * 2;
"""


@pytest.fixture
def reports(stack):
    with closing(Reports(stack)) as reading:
        yield reading


@pytest.fixture
def shop(warehouse):
    ask(warehouse, SHOP)
    return warehouse


def sql(name, text, **keys):
    return query(name, text, type="sql", **keys)


def load(name, source, table, **keys):
    target = {"connection": "warehouse", "table": table, "create": True}
    return sync_job(source, target, **keys) | {"name": name}


def succeeded(run):
    assert run["state"] == "succeeded", run["reason"]
    return run


def test_sql_is_exact_for_the_run_and_its_session(api, shop, reports):
    ask(shop, f"alter database {shop.split('/')[-1].split('?')[0]} set search_path = public, mart")
    prql = {"name": "prql", "type": "prql", "connection": "warehouse", "prql": "from sums"}
    jobs = (
        sql(
            "views", "insert into sums select * from outer_view where id > ${item}", for_each=[1, 2]
        ),
        sql("items", "create table raw.t_${item} as select 1 as n", for_each=["a"]),
        query("query", "select * from sums"),
        prql,
        query("function", "select twice(id) from sums"),
        sql("refresh", "refresh materialized view kept"),
        sql("opaque", "do $$ begin end $$; delete from raw.orders where id = 0"),
    )
    run = succeeded(api.run_jobs(*jobs))

    first, second = (reports.of(run, "views", item) for item in (0, 1))
    assert first.reads == ["public.outer_view", "raw.inner_view", "raw.orders"]
    assert (first.rows, second.rows, first.unknown) == ({"mart.sums": 2}, {"mart.sums": 1}, None)
    assert first.origins == {"id": ["raw.orders.id"], "amount": ["raw.orders.Total"]}
    assert first.columns["raw.orders"] == {"id": "integer", "Total": "numeric(8,2)"}
    assert first.message.schemas == {"warehouse": ["public", "mart"]}
    assert first.message.digest == second.message.digest
    assert reports.of(run, "items", 0)[:2] == ([], {"raw.t_a": 1})
    assert reports.of(run, "query")[:2] == reports.of(run, "prql")[:2] == (["mart.sums"], {})
    assert reports.of(run, "function").unknown is None
    assert reports.of(run, "refresh")[:2] == (["raw.orders"], {"mart.kept": None})
    opaque = reports.of(run, "opaque")
    assert (opaque.rows, opaque.unknown[:7]) == ({"raw.orders": 0}, "line 1:")


def test_a_view_that_was_just_replaced_is_seen_as_it_is_now(api, shop, reports):
    view = "create or replace view latest as select id from "
    ask(shop, view + "raw.orders")
    read = "select id from latest"
    jobs = (
        query("before", read),
        sql("replace", f"do $$ begin {view} mart.sums; end $$", after=["before"]),
        query("later", read, after=["replace"]),
    )
    run = succeeded(api.run_jobs(*jobs))
    assert reports.of(run, "before").reads == ["public.latest", "raw.orders"]
    assert reports.of(run, "later").reads == ["mart.sums", "public.latest"]

    ask(shop, view + "mart.kept")  # as another executor would
    run = succeeded(api.run_jobs(query("next_run", read)))
    assert reports.of(run, "next_run").reads == ["mart.kept", "public.latest"]


SIDE_EFFECTS = """
    create table parts (id int) partition by list (id);
    create table part_1 partition of parts for values in (1);
    create table part_2 partition of parts for values in (2);
    create table lines (id int references raw.orders on delete cascade);
    create table audited (id int); create table stamped (id int);
    create function audit() returns trigger language plpgsql
        as 'begin insert into mart.sums values (new.id); return new; end';
    create function stamp() returns trigger language plpgsql as 'begin new.id = 1; return new; end';
    create trigger audits after insert on audited for each row execute function audit();
    create trigger stamps before insert on stamped for each row execute function stamp();
"""


def test_a_partition_writes_its_parent_and_triggers_and_cascades_are_unknown(api, shop, reports):
    ask(shop, SIDE_EFFECTS)
    one = {"connection": "warehouse", "sql": "select 1 as id"}
    jobs = (
        sql("parts", "insert into part_1 values (1); insert into part_2 values (2), (2)"),
        sql("empty", "create table idle (id int); create table heir () inherits (idle)"),
        sql("quiet", "insert into stamped values (1); insert into raw.orders values (9)"),
        sql("trigger", "insert into audited values (1)"),
        sql("cascade", "delete from raw.orders where id = 1"),
        load("load_part", one, "part_1"),
        load("load_trigger", one, "audited"),
    )
    run = succeeded(api.run_jobs(*jobs))
    told = {each["name"]: reports.of(run, each["name"]) for each in jobs}
    assert told["parts"].rows == {"public.part_1": 1, "public.part_2": 2, "public.parts": 3}
    assert told["empty"].rows == {"public.idle": None, "public.heir": None}
    assert told["load_part"].rows == {"public.part_1": 1, "public.parts": 1}
    assert {
        name: each.unknown.partition(",")[0] for name, each in told.items() if each.unknown
    } == {
        "trigger": "the trigger audits",
        "load_trigger": "the trigger audits",
        "cascade": "the foreign key lines_id_fkey",
    }


def test_only_what_stays_committed_is_written_and_no_secret_is_told(api, shop, reports):
    api.secret("s", "Hunter22")
    insert = "insert into mart.sums values (1, 1)"
    jobs = [
        sql("undone", f"begin; {insert}; rollback"),
        sql(
            "secret", 'create table "${secret.s}" (n int); create table t as select 1 "${secret.s}"'
        ),
        sql("huge", f"{insert}; -- {'x' * 300_000}"),
    ]
    run = succeeded(api.run_jobs(*jobs))
    assert reports.of(run, "undone").rows == {}
    secret = reports.of(run, "secret")
    assert (secret.rows, "secret" in secret.unknown) == ({"public.t": 1}, True)
    assert "hunter22" not in secret.message.model_dump_json().lower()
    assert "characters" in reports.of(run, "huge").unknown

    script = f"{insert}; update raw.orders set id = id / ${{by}}"
    jobs = (sql("whole", script), sql("partly", script, transaction=False))
    run = api.run_jobs(*jobs, params={"by": "0"})
    assert (reports.of(run, "whole").rows, reports.of(run, "partly").rows) == ({}, {"mart.sums": 1})


@pytest.mark.parametrize(
    "kind",
    [
        case("duckdb"),
        case("sqlite"),
        *(
            pytest.param(each, marks=pytest.mark.wide)
            for each in ("mariadb", "mysql", "clickhouse", "trino")
        ),
    ],
)
def test_each_database_tells_its_columns_and_views(api, database, reports, kind):
    db = database(kind)
    db.create("src", id="int", name="text")
    db.create("dst", n="int", label="text")
    db("insert into src values (1, 'a'), (2, 'b')", "create view v as select id, name from src")
    run = succeeded(api.run_jobs(sql("j", "insert into dst select * from v", connection=db.name)))
    found = reports.of(run)
    schema = found.reads[0].removesuffix("src")
    assert (found.reads, found.unknown) == ([f"{schema}src", f"{schema}v"], None)
    assert found.rows == {f"{schema}dst": None if kind == "clickhouse" else 2}
    assert found.origins == {"n": [f"{schema}src.id"], "label": [f"{schema}src.name"]}
    assert [*found.columns[f"{schema}dst"]] == ["n", "label"]


def test_a_load_links_its_ends_and_their_columns(api, shop, site, reports):
    files, at = UploadedFolder(api), {"connection": "warehouse"}
    files.put("in/2027-01-04.jsonl", json.dumps({"id": 1}).encode())
    files.put("book.xlsx", xlsx([["id"], [1], [2]]))
    api.apply({"kind": "Connection", "name": "crm", "url": site.url})
    site.on("/items", (200, "[]"))
    dated = files.path("in/") + "${day}.jsonl"
    joined = "select o.id, doubled + 1 as more from raw.orders o join outer_view using (id);"
    jobs = [
        load("table", at | {"table": "raw.orders"}, "a", columns=[{"from": "total", "to": "sum"}]),
        load("sql", at | {"sql": joined, "where": "id not in (select id from mart.sums)"}, "b"),
        load("once", {"file": dated, "once": True}, "c"),
        load("api", {"connection": "crm", "url": "items?key=1"}, "sums"),
        query("q", "select 1 as n"),
        load("job", {"job": "q"}, "d", after="q"),
        sync_job(at | {"tables": ["raw.*"]}, at | {"schema": "copy", "create": True}),
        sync_job(at | {"table": "raw.orders"}, {"file": files.path("out.csv")}) | {"name": "out"},
        {"name": "excel", "type": "excel", "file": files.path("book.xlsx")}
        | {"target": at | {"table": "e", "create": True}},
        bash("script", reads="warehouse/RAW.orders", writes=["warehouse/${item}"], for_each=["f"]),
    ]
    params = {"day": "#{DateUtil.format(Job.planTime, 'yyyy-MM-dd')}"}
    api.apply(workflow(*jobs, params=params))
    run = succeeded(api.run(params={"day": "2027-01-04"}))

    table = reports.of(run, "table")
    assert table[:3] == (["raw.orders"], {"public.a": 3}, {"sum": ["raw.orders.Total"]})
    assert table.columns["public.a"] == {"sum": "numeric(8,2)"}
    assert reports.of(run, "sql")[:3] == (
        ["mart.sums", "public.outer_view", "raw.inner_view", "raw.orders"],
        {"public.b": 3},
        {"id": ["raw.orders.id"], "more": ["raw.orders.Total"]},
    )
    pattern = files.path("in/*.jsonl")
    assert reports.of(run, "once")[:3] == ([pattern], {"public.c": 1}, {"id": [f"{pattern}.id"]})
    assert reports.of(run, "api")[:2] == (["items"], {"public.sums": 0})
    assert reports.of(run, "job")[:3] == (["q"], {"public.d": 1}, {"n": ["q.n"]})
    assert reports.of(run, "j", 0)[:2] == (["raw.orders"], {"copy.orders": 3})
    assert reports.of(run, "out").rows == {files.path("out.csv"): 3}
    assert reports.of(run, "excel")[:2] == ([files.path("book.xlsx")], {"public.e": 2})
    assert reports.of(run, "script", 0)[:2] == (["raw.orders"], {"public.f": None})

    again = api.run(params={"day": "2027-01-04"}, only=["once"])
    assert (job(again, "once")["output"], reports.of(again, "once").rows) == (0, {"public.c": 0})


def test_a_replica_tells_every_commit_once(api, database, reports):
    source, target = database("postgres"), database("postgres")
    source("create table t (id int primary key)", "create table u (id int primary key)")
    source("insert into t values (0)")
    copy = sync_job(source.at(tables=["public.*"]), target.at(create=True), mode="replicate")
    try:
        first = reports.of(succeeded(api.run_jobs(copy)))
        assert first[:2] == (["public.t", "public.u"], {"public.t": 1, "public.u": 0})

        api.apply(workflow(copy, mode="continuous"))
        ok(api.post("workflows/w/start"))
        [run] = eventually(lambda: ok(api.get("runs", params={"state": "running"}))["items"])
        eventually(lambda: reports.progress_of(run))
        for n in range(1, 4):
            source(f"insert into u values ({n})")
            eventually(lambda n=n: target("select count(*) from u") == [(n,)])
        ok(api.post("workflows/w/stop"))
        api.finish(run)
    finally:
        eventually(lambda: not source(DROP_SLOTS))
    caught_up, *later = reports.progress_of(run)
    assert caught_up.rows == {"public.t": 0, "public.u": 0}
    assert sum(each.rows.pop("public.u") for each in later) == 3
    assert all((each.rows, each.origins) == ({}, {"id": ["public.u.id"]}) for each in later)


@pytest.mark.wide
@pytest.mark.timeout(600)
def test_spark_tells_its_tables_and_the_inputs_of_transforms(api, shop, reports):
    api.apply({"kind": "Container", "name": "warm"})
    script = "create table t_${n} using parquet as select 1 as id; select * from t_${n}"
    columns = ["id", {"to": "big", "transform": "round(total) + id"}]
    jobs = (
        load("load", {"connection": "warehouse", "table": "raw.orders"}, "a", columns=columns),
        {"name": "sql", "type": "spark_sql", "sql": script},
        {"name": "warm", "type": "spark_container_sql", "container": "warm", "sql": script},
    )
    api.apply(workflow(*jobs, params={"n": "1"}))
    try:
        run = api.start(params={"n": "2"})
        succeeded(eventually(lambda: (now := api.read(run, 30))["ended_at"] and now, 500))
    finally:
        api.post("containers/warm/stop")
    assert reports.of(run, "load")[:3] == (
        ["raw.orders"],
        {"public.a": 3},
        {"id": ["raw.orders.id"], "big": ["raw.orders.Total", "raw.orders.id"]},
    )
    assert reports.of(run, "sql").rows == reports.of(run, "warm").rows == {"default.t_2": None}
