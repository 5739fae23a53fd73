"""What runs record of the tables that they write, and how long that is kept."""

from tests.integration.operations.test_retention import OWN, Past
from tests.integration.tables.test_catalog import connection, copy, edges, ids, sql, table
from tests.support.api import bash, ok, workflow
from tests.support.stack import ask
from tests.support.waiting import eventually


def updates(api, table_id):
    found = table(api, table_id)["updates"]
    return [(each["kind"], each["rows"], each["counts_downstream"]) for each in found]


def test_items_update_a_table_when_their_job_succeeds(api, stack):
    url = stack.new_database()
    ask(url, "create table t (n int check (n > 0)); create table u (n int)")
    api.apply(connection(url=url))
    api.run_jobs(sql("j", "insert into t values (${item})", for_each=[1, 2, 3]))
    assert updates(api, "dw/t") == [("run", 3, True)]

    run = api.run_jobs(sql("j", "insert into t values (${item})", for_each=[1, 0]))
    assert updates(api, "dw/t")[0] == ("partial", 1, False)
    assert table(api, "dw/t")["health"] == "failing"
    api.command(run, "jobs/j/mark", state="succeeded")
    eventually(lambda: updates(api, "dw/t") == [("marked", 1, True), ("run", 3, True)])

    api.apply(workflow(sql("j", "insert into u values (1)")), draft=True)
    api.run(draft=True)
    drafted = table(api, "dw/u")
    assert (drafted["writers"], drafted["fresh_as_of"]) == ([], None)
    assert updates(api, "dw/u") == [("trial", 1, False)]


def test_a_run_that_cannot_tell_all_updates_no_table_of_another_choice(api, stack):
    url = stack.new_database()
    ask(url, "create table t_eu (n int); create table t_us (n int)")
    write = sql("j", "insert into t_${region} values (1); do 'begin end'")
    region = {"value": "eu", "choices": ["eu", "us"]}
    api.apply(connection(url=url), workflow(write, params={"region": region}))
    assert api.run()["state"] == "succeeded"
    assert (updates(api, "dw/t_eu"), updates(api, "dw/t_us")) == ([("run", 1, True)], [])


def test_runs_make_names_exact(api, stack):
    url = stack.new_database()
    ask(url, "create schema s; create table s.a (id int); create table s.b (id int)")
    ask(url, "create table s.t_1 (id int); create table s.t_2 (id int)")
    ask(url, f"alter database {url.rpartition('/')[2]} set search_path = s")
    api.apply(connection(url=url), workflow(copy("j", "a", "b"), name="idle"))
    listing = bash("list", "echo '${numbers}'")
    make = sql("make", "insert into t_${item} select id from a")
    make |= {"after": ["list"], "for_each": "${jobs.list.output}"}
    api.apply(workflow(listing, make, params={"numbers": "[1,2]"}))
    assert "dw/public.t_*" in ids(api)
    assert api.run()["state"] == "succeeded"
    assert edges(api) == ["dw/s.a > dw/s.b", "dw/s.a > dw/s.t_1", "dw/s.a > dw/s.t_2"]
    assert ids(api) == ["dw/s.a", "dw/s.b", "dw/s.t_1", "dw/s.t_2"]
    api.run(params={"numbers": "[1]"})
    assert edges(api, table="dw/a") == ["dw/s.a > dw/s.b", "dw/s.a > dw/s.t_1"]


def test_a_backfill_counts_for_its_own_plan_time_and_retention_keeps_what_matters(api, stack):
    url = stack.new_database()
    ask(url, "create table t (n int)")
    daily = sql("daily", "create table d_${day} as select 1 as n")
    schedule = {"frequency": "daily", "start": "2020-01-01T00:00", "expires": "2020-02-01T00:00"}
    call = {"name": "call", "type": "workflow", "workflow": "w"}
    api.apply(
        connection(url=url),
        workflow(sql("j", "insert into t values (1)")),
        workflow(call, name="parent", schedules=[schedule]),
        workflow(daily, name="days", params={"day": "0"}),
    )
    runs = [api.start() for _ in range(6)]
    assert {api.finish(each)["state"] for each in runs} == {"succeeded"}
    fresh_as_of = table(api, "dw/t")["fresh_as_of"]
    period = {"from": "2020-01-02T00:00:00Z", "to": "2020-01-02T00:00:00Z"}
    ok(api.post("workflows/parent/backfills", json=period))
    eventually(lambda: updates(api, "dw/t") == [("backfill", 1, False), *[("run", 1, True)] * 6])
    for day in "12":
        api.run("days", params={"day": day})
    assert ids(api, search="d_") == ["dw/public.d_1", "dw/public.d_2"]

    past = Past(stack, api)
    past.sql(f"update table_updates set at = at - interval '100 days' where {OWN}")
    past.tidy()
    assert updates(api, "dw/t") == [("backfill", 1, False), ("run", 1, True)]
    assert table(api, "dw/t")["fresh_as_of"] == fresh_as_of
    assert ids(api) == ["dw/public.d_2", "dw/public.t"]

    [(workspace,)] = past.sql(f"select distinct workspace_id from table_updates where {OWN}")
    for name in ("workflows/parent", "workflows/w", "workflows/days", "connections/dw", api.root):
        ok(api.delete(name))
    assert not stack.sql("select 1 from table_updates where workspace_id = %s", workspace)
