import contextlib
import json
from datetime import timedelta
from unittest.mock import Mock

import asyncpg
import psycopg
import pytest

from headrace.runs.watermarks import digest
from headrace_supervisor.retention.rules import rules_for
from tests.support.api import job, ok, workflow
from tests.support.stack import ask
from tests.support.waiting import eventually


@pytest.fixture
def orders(warehouse):
    ask(warehouse, "create table orders (id int primary key, version int, region text)")
    ask(warehouse, "insert into orders values (1, 10, 'eu'), (2, 20, 'us'), (3, 30, 'eu')")
    ask(warehouse, "create table copied (like orders including all)")
    return warehouse


def copy(column="version", source=None, **keys):
    return {
        "name": "copy",
        "type": "sync",
        "source": {"connection": "warehouse", **(source or {"table": "orders"})},
        "target": {"connection": "warehouse", "table": "copied"},
        "mode": "upsert",
        "keys": ["id"],
        "incremental": {"column": column},
        **keys,
    }


def marks(api):
    found = ok(api.get("workflows/w/watermarks"))["items"]
    return {each["item"]: str(each["value"]) for each in found}


def rows(run):
    assert run["state"] == "succeeded", run
    return job(run, "copy")["output"]


def test_only_a_success_moves_it_and_it_can_be_set_and_reset(api, orders):
    api.apply(workflow(copy(fail_if="#{${fail} == 1}"), params={"fail": "0"}))
    assert (api.run(params={"fail": 1})["state"], marks(api)) == ("failed", {})
    assert (rows(api.run()), marks(api), rows(api.run())) == (3, {None: "30"}, 1)
    ok(api.put("workflows/w/watermarks/copy", json={"value": "20"}))
    assert (rows(api.run()), marks(api)) == (2, {None: "30"})
    ok(api.delete("workflows/w/watermarks/copy"))
    assert (marks(api), rows(api.run())) == ({}, 3)


def test_one_that_is_set_past_every_row_holds_though_the_target_is_empty(api, orders):
    api.apply(workflow(copy()))
    ok(api.put("workflows/w/watermarks/copy", json={"value": 35}))
    assert [rows(api.run()) for _ in range(2)] == [0, 0]


def test_items_are_told_apart_by_their_values(api, orders):
    source = {"table": "orders", "where": "region = '${item}'"}
    assert rows(api.run_jobs(copy(source=source, for_each=["eu", "us"]))) == [2, 1]
    assert marks(api) == {"eu": "30", "us": "20"}
    assert rows(api.run_jobs(copy(source=source, for_each=["us", "eu"]))) == [1, 1]
    ok(api.delete("workflows/w/watermarks/copy", params={"item": "eu"}))
    assert marks(api) == {"us": "20"}
    assert "each `item`" in api.put("workflows/w/watermarks/copy", json={"value": 1}).text


def test_it_is_not_applied_to_another_column_or_to_other_rows(api, orders):
    api.run_jobs(copy())
    api.apply(workflow(copy("id")))
    assert ok(api.get("workflows/w/watermarks"))["items"][0]["outdated"]
    assert (rows(api.run()), marks(api)) == (3, {None: "3"})
    source = {"table": "orders", "where": "region = '${region}'"}
    api.apply(workflow(copy(source=source), params={"region": "eu"}))
    assert [rows(api.run()), rows(api.run()), rows(api.run(params={"region": "us"}))] == [2, 1, 1]


def test_each_source_of_a_sub_workflow_has_a_watermark_of_its_own(api, orders):
    ask(orders, "create table few as select * from orders where id < 3")
    target = {"connection": "warehouse", "table": "${t}_copy", "create": True}
    child = workflow(
        copy(source={"table": "${t}"}, target=target), params={"t": {"type": "identifier"}}
    )
    calls = {"name": "all", "type": "workflow", "workflow": "w", "params": {"t": "${item}"}}
    api.apply(child, workflow(calls | {"for_each": ["orders", "few"]}, name="parent"))
    assert api.run("parent")["state"] == "succeeded"
    assert [rows(api.run(params={"t": table})) for table in ("orders", "few")] == [1, 1]

    first = ok(api.get("workflows/w/watermarks", params={"limit": 1}))
    rest = ok(api.get("workflows/w/watermarks", params={"cursor": first["next"]}))
    few, many = sorted(first["items"] + rest["items"], key=lambda each: each["value"])
    assert (few["reads"], many["value"]) == ("few on warehouse, into few_copy on warehouse", 30)
    route = "workflows/w/watermarks/copy"
    assert "each of 2 sources" in api.put(route, json={"value": 1}).text
    ok(api.put(route, params={"id": many["id"]}, json={"value": 20}))
    ok(api.delete(route, params={"id": few["id"]}))
    runs = [api.run(params={"t": table}) for table in ("few", "orders")]
    assert [rows(run) for run in runs] == [2, 2]
    assert "Reading every row: the watermark was reset" in api.logs(runs[0], "copy")
    assert "from 20 on: the watermark is 20, set by " in api.logs(runs[1], "copy")


def test_an_edit_of_what_is_loaded_starts_afresh_and_so_does_undoing_it(api, orders):
    narrow = copy(columns=["id", "version"])
    dated = copy(source={"table": "orders", "where": "'${yyyy-mm-dd}' <> ''"})
    runs = [api.run_jobs(each) for each in (copy(), narrow, narrow, copy(), dated, copy())]
    assert [rows(run) for run in runs] == [3, 3, 1, 3, 3, 3]
    assert "Reading every row: the job has been edited" in api.logs(runs[1], "copy")
    api.run_jobs(dated)
    assert rows(api.run(plan_time="2020-01-01T00:00:00Z")) == 1


def test_a_connection_that_leads_elsewhere_starts_afresh(api, orders):
    api.run_jobs(copy())
    ask(orders, "create schema other; create table other.orders as select 7 as id, 1 as version")
    elsewhere = {"options": {"search_path": "other,public"}}
    api.apply({"kind": "Connection", "name": "warehouse", "url": orders, **elsewhere})
    assert rows(api.run()) == 1
    assert ask(orders, "select count(*) from copied") == [(4,)]


def stored_by_first_release(stack, api, url, written, value):
    """Its digests are spelt out, since they must never change."""
    source = written["source"]
    place = url.partition("//")[0] + "//" + url.rpartition("@")[2].partition("?")[0]
    layers = {name: {} for name in ("input", "job", "workflow", "workspace", "script")}
    [each] = ok(api.get("workflows/w/watermarks"))["items"]
    stack.sql(
        "update watermarks set source_key = '', reads = null, notes = null, value = %s, "
        "written = %s, source = %s where id = %s",
        json.dumps(value),
        digest([source, written["incremental"]["column"], "warehouse", "copied"]),
        digest([[place] * 2, source["table"], {"params": layers, "jobs": {}, "event": None}]),
        each["id"],
    )


def test_a_watermark_of_the_first_release_is_taken_over(stack, api, orders):
    api.run_jobs(copy())
    stored_by_first_release(stack, api, orders, copy(), 20)
    assert not ok(api.get("workflows/w/watermarks"))["items"][0]["outdated"]
    assert rows(api.run()) == 2
    assert [each["value"] for each in ok(api.get("workflows/w/watermarks"))["items"]] == [30]
    stored_by_first_release(stack, api, orders, copy(), 20)
    assert rows(api.run_jobs(copy(columns=["id", "version"]))) == 3


def test_one_that_a_row_from_the_future_has_moved_is_healed(stack, api, orders):
    for table in ("orders", "copied"):
        ask(orders, f"alter table {table} add seen timestamptz default '2020-01-01Z'")
    api.run_jobs(copy("seen"))
    stored_by_first_release(stack, api, orders, copy("seen"), "9999-12-31T00:00:00+00:00")
    run = api.run()
    assert (rows(run), marks(api)) == (3, {None: "2020-01-01T00:00:00+00:00"})
    assert "was in the future" in api.logs(run, "copy")


@pytest.mark.anyio
async def test_a_source_that_is_no_longer_read_loses_its_watermark_in_time(stack, api, orders):
    source = {"table": "orders", "where": "region = '${region}'"}
    api.apply(workflow(copy(source=source), params={"region": "eu"}))
    for region in ("us", "eu"):
        api.run(params={"region": region})
    ids = [each["id"] for each in ok(api.get("workflows/w/watermarks"))["items"]]
    stack.sql(
        "update watermarks set updated_at = updated_at - '1y'::interval where id = any(%s)", ids
    )
    [rule] = [
        rule for table, rule, _ in rules_for(Mock(event_id_retention=None)) if table == "watermarks"
    ]
    async with asyncpg.create_pool(stack.database_url, min_size=1) as pool:
        assert [count async for count in rule(Mock(connection=pool.acquire), timedelta(days=90))]
    [kept] = ok(api.get("workflows/w/watermarks"))["items"]
    assert "region = 'eu'" in kept["reads"]


def test_a_draft_and_a_backfill_leave_it_alone(api, orders):
    api.run_jobs(copy())
    ask(orders, "insert into orders values (4, 40, 'eu')")
    api.apply(workflow(copy(), description="a draft"), draft=True)
    assert rows(api.run(draft=True)) == 2
    daily = {
        "name": "daily",
        "frequency": "daily",
        "start": "2020-01-01T00:00",
        "expires": "2020-02-01T00:00",
    }
    parent = workflow({"name": "child", "type": "workflow", "workflow": "w"}, name="parent")
    api.apply(workflow(copy(), schedules=[daily]), parent | {"schedules": [daily]})
    for name in ("w", "parent"):
        period = {"from": "2020-01-02T00:00", "to": "2020-01-02T00:00"}
        ok(api.post(f"workflows/{name}/backfills", json=period))
    runs = eventually(lambda: (all_ := ok(api.get("runs?workflow=w"))["items"])[3:] and all_)
    assert [rows(api.finish(run)) for run in runs[:2]] == [4, 4]
    assert marks(api) == {None: "30"}


@contextlib.contextmanager
def slow_run(api, orders):
    """One that has read up to 40, and cannot load that row until the block ends."""
    api.run_jobs(copy())
    ask(orders, "insert into orders values (4, 40, 'eu')")
    blocked = "select 1 from pg_locks where not granted and %s = any(pg_blocking_pids(pid))"
    with psycopg.connect(orders) as holder:
        holder.execute("lock table copied in share mode")
        run = api.start()
        eventually(lambda: ask(orders, blocked, holder.info.backend_pid))
        yield
    assert rows(api.finish(run)) == 2


def test_a_run_under_way_does_not_undo_a_reset(api, orders):
    with slow_run(api, orders):
        ok(api.delete("workflows/w/watermarks/copy"))
    assert marks(api) == {}


@pytest.mark.parametrize(("other", "expected"), [("35", "40"), ("50", "50")])
def test_of_two_runs_at_once_the_one_that_read_further_wins(stack, api, orders, other, expected):
    # Loads into one table take turns, so the other run's success is written here.
    moved = (
        "update watermarks set value = %s, updated_at = clock_timestamp() "
        "where updated_by = 'run ' || %s"
    )
    with slow_run(api, orders):
        stack.sql(moved, other, ok(api.get("runs"))["items"][-1]["id"])
        assert marks(api) == {None: other}
    assert marks(api) == {None: expected}
