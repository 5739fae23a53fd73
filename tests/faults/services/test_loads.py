"""A load that is cut off half-way."""

import pytest

from tests.support.api import job, workflow
from tests.support.databases import SLEEPERS, Database, sync_job, with_mysql
from tests.support.waiting import eventually

# Enough rows to fill every buffer on the way, and then one that never comes.
HALF = """select n as id, repeat('x', 200) as name from generate_series(3, 40000) n
    union all select 0, pg_sleep(600)::text"""


@pytest.mark.parametrize(
    ("kind", "end"),
    with_mysql(
        [("postgres", "kill"), ("mariadb", "kill"), ("duckdb", "cancel"), ("sqlite", "cancel")]
    ),
)
def test_an_overwrite_that_is_cut_off_leaves_all_as_it_was(request, stack, api, kind, end):
    source, target = Database(request, "postgres", "source"), Database(request, kind, "target")
    target(
        "create table t (id integer, name text)",
        "create view v as select * from t",
        "create index by_id on t (id)",
        "insert into t values (1, 'a'), (2, 'b')",
        "grant select on t to public" if kind == "postgres" else "select 1",
    )
    before = target.tables()
    jobs = [sync_job(source.at(sql=HALF), target.at("t"), mode="overwrite")]
    if end == "kill":
        new = target.at("new", create=True)
        jobs += [sync_job(source.at(sql=HALF), new, name="k", mode="upsert", keys="id")]
    api.apply(workflow(*jobs))
    run = api.start()
    eventually(lambda: len(source(SLEEPERS)) == len(jobs))
    stack.kill("executor-default") if end == "kill" else api.command(run, "cancel")
    assert job(api.finish(run), "j")["state"] == ("failed" if end == "kill" else "cancelled")
    eventually(lambda: not source(SLEEPERS))
    assert target("select * from v order by id") == [(1, "a"), (2, "b")]
    assert target.tables() == before

    again = sync_job(source.at(sql="select 3 as id"), target.at("t"), mode="overwrite")
    assert api.run_jobs(again)["state"] == "succeeded"
    assert target("select * from v") == [(3, None)]
    if kind == "postgres":
        assert target("select has_table_privilege('public', 't', 'select')") == [(True,)]
    on_table = " on t" if kind in ("mariadb", "mysql") else ""
    target(f"drop index by_id{on_table}")  # which fails if it is gone
