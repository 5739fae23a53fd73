import contextlib

import psycopg
import pytest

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
        holder.execute("lock table copied")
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
