from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import job, ok, workflow
from tests.support.waiting import eventually

NIGHTLY = {"frequency": "daily", "start": "2020-01-01T02:00", "expires": "2021-01-01"}
ORDERS, REVENUE = "warehouse/public.orders", "warehouse/public.revenue"
DAY = timedelta(days=1)


def sql(name, text, **keys):
    return {"name": name, "type": "sql", "connection": "warehouse", "sql": text, **keys}


def making(table, query, name="make", **keys):
    return sql(name, f"drop table if exists {table}; create table {table} as {query}", **keys)


def wait(**keys):
    return {"name": "wait", "type": "wait", **keys}


def declared(table, fresh_within="26h", **keys):
    names = {"name": table, "connection": "warehouse", "table": table}
    return {"kind": "Table", **names, "fresh_within": fresh_within, **keys}


def alerts(api):
    return ok(api.get("alerts"))["items"][::-1]


def stale(api):
    return [each["id"] for each in ok(api.get("overview"))["stale"]]


def reason(api, run, text):
    return eventually(lambda: text in (job(api.read(run), "wait")["reason"] or ""))


@pytest.fixture
def hook(api, site):
    api.apply({"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))})
    yield [{"when": "failed", "notify": "hook"}]
    eventually(lambda: all(each["state"] == "sent" for each in alerts(api)))


def test_a_table_is_fresh_by_plan_time_and_alerts_once_each_way(stack, api, warehouse, hook):
    api.apply(workflow(making("orders", "select 1 as id")))
    api.run(plan_time="2020-01-01")
    api.apply(declared("orders", alerts=hook), declared("never", "1s", alerts=[]))
    eventually(lambda: len(stale(api)) == 2)
    api.run(plan_time=(datetime.now(UTC) - 2 * DAY).isoformat())
    api.apply(workflow(making("orders", "select 2 as id")), draft=True)
    api.run(draft=True)
    waiting = (
        "select 1 from table_freshness where name = 'warehouse/orders' and as_of > '2021-01-01'"
    )
    eventually(lambda: stack.sql(waiting))
    assert ORDERS in stale(api)
    api.run(plan_time="2200-01-01")
    eventually(lambda: stale(api) == ["warehouse/public.never"])
    assert ok(api.get("tables", params={"search": "orders"}))["items"][0]["fresh"] is True
    api.apply(declared("orders", "1s", alerts=hook))
    eventually(lambda: ORDERS in stale(api))
    words = [each["subject"].removeprefix(ORDERS) for each in alerts(api)]
    assert words == [" is stale", " is fresh again", " is stale"]
    told = ok(api.get("table/why", params={"id": "warehouse/never"}))["reasons"]
    assert "has had no update" in told[0] and "No job is known to write" in told[1]


def test_a_view_is_as_fresh_as_the_tables_under_it(api, warehouse):
    views = "create view a as select id from orders; create view b as select id from a"
    api.apply(workflow(sql("make", f"create table orders (id int); {views}"), name="views"))
    api.run("views", plan_time="2020-01-01")
    api.apply(declared("b"), workflow(sql("fill", "insert into orders values (1)")))
    eventually(lambda: stale(api))
    api.run()
    eventually(lambda: not stale(api))
    [headline, *_] = ok(api.get("table/why", params={"id": "warehouse/b"}))["reasons"]
    assert "is fresh" in headline and "2020" not in headline
    [note] = ok(
        api.try_apply(workflow(sql("j", "select 1"), upstream={"tables": ["warehouse/b"]}))
    )["notes"]
    assert "waits for the view" in note["message"]


def test_a_failed_run_holds_up_no_wait_for_a_job_that_succeeded(api, warehouse):
    api.apply(
        workflow(sql("good", "select 1"), sql("bad", "select 1 / 0", after="good")),
        workflow(wait(workflow="w", job="good"), name="served"),
        workflow(wait(workflow="w", job="bad"), name="held"),
        workflow(wait(workflow="w"), name="whole"),
    )
    assert api.run()["holds_up"]["workflows"] == ["held", "whole"]


def test_a_load_that_finds_no_new_file_leaves_its_table_stale(api, warehouse):
    ok(api.put("files/orders-1.csv", content="id\n1\n"))
    source = {"file": "orders-*.csv", "once": True}
    target = {"connection": "warehouse", "table": "orders", "create": True}
    api.apply(workflow({"name": "load", "type": "sync", "source": source, "target": target}))
    assert api.run(plan_time="2020-01-01")["state"] == api.run()["state"] == "succeeded"
    api.apply(declared("orders"))
    eventually(lambda: stale(api))
    [cause] = ok(api.get("table/why", params={"id": ORDERS}))["causes"]
    assert 'found no new file at "orders-*.csv"' in cause["text"]


def test_a_wait_needs_all_writes_of_the_period_and_why_finds_what_holds_them_up(
    api, warehouse, headrace, hook
):
    fill = sql("fill", "insert into orders select 1 / ${n}", after="make")
    orders = workflow(making("orders", "select 0 as id"), fill, name="orders", params={"n": "1"})
    api.apply(
        orders | {"schedules": [NIGHTLY], "alerts": hook},
        workflow(wait(table=ORDERS), making("revenue", "select id from orders", after="wait")),
    )
    for day in (1, 3):
        api.run("orders", plan_time=f"2020-05-0{day}T02:00")
    run = api.start(plan_time="2020-05-02T06:00")
    reason(api, run, "for 2020-05-02T02:00:00+00:00")
    failed = api.run("orders", plan_time="2020-05-02T02:00", params={"n": "0"})
    reason(api, run, "is failed")
    assert failed["holds_up"] == {"tables": [ORDERS, REVENUE], "workflows": ["w"], "is_cut": False}
    assert f"It holds up: tables {ORDERS}, {REVENUE}; workflow w" in alerts(api)[0]["text"]
    assert REVENUE in headrace("show", failed["id"]).stdout
    told = headrace("why", "warehouse/revenue").stdout.splitlines()
    assert f'Job "wait" of "w" waits for {ORDERS}' in told[2]
    assert told[3].startswith('Job "fill" failed') and "division by zero" in told[3]
    assert f"say {REVENUE}" in headrace("why", "revenue", status=2).stderr
    mended = api.run("orders", plan_time="2020-05-02T02:00")
    assert api.finish(run)["state"] == "succeeded"
    assert api.read(failed)["holds_up"]["tables"] == []
    assert job(api.read(run), "wait")["output"] in (failed["id"], mended["id"])
    assert "has no plan time up to" in api.run(plan_time="2019-01-01")["reason"]


def test_a_wait_for_a_table_with_no_schedule_needs_an_update_since_its_offset(api, warehouse):
    api.apply(workflow(making("orders", "select 1 as id"), name="orders"))
    api.run("orders", plan_time=(datetime.now(UTC) - DAY).isoformat())
    assert api.run_jobs(wait(table=ORDERS, offset="-2d"))["state"] == "succeeded"
    api.apply(workflow(wait(table="warehouse/${name}"), params={"name": "orders"}))
    run = api.start()
    reason(api, run, "or later")
    made = api.run("orders")
    assert job(api.finish(run), "wait")["output"] == made["id"]
    assert "no such connection" in api.run_jobs(wait(table="${t}"), params={"t": "no/t"})["reason"]
    assert api.try_apply(workflow(wait(table="t"))).status_code == 422


def test_why_goes_round_a_cycle_to_a_stopped_workflow_and_a_missing_file(api, warehouse):
    api.apply(
        workflow(making("a", "select id from b"), name="a", schedules=[NIGHTLY]),
        workflow(wait(file="b.csv"), making("b", "select id from a", after="wait"), name="b"),
    )
    ok(api.post("workflows/a/stop"))
    run = api.start("b")
    reason(api, run, "b.csv")
    causes = ok(api.get("table/why", params={"id": "warehouse/a"}))["causes"]
    assert [each["workflow"] for each in causes] == ["a", "b"]
    assert "was stopped" in causes[0]["text"] and '"b.csv"' in causes[1]["text"]
    assert api.get("table/why", params={"id": "warehouse/c"}).status_code == 404
    api.command(run, "cancel")


def test_diff_warns_of_what_others_read_and_nobody_would_write(api, warehouse, headrace):
    def script(columns):
        text = f"drop table if exists orders; create table orders as select {columns}"
        return {"kind": "Script", "name": "s", "language": "sql", "text": text}

    def warnings(*definitions, **options):
        found = ok(api.try_apply(*definitions, dry_run=True, source="here", **options))["impact"]
        return [(each["table"], each["column"]) for each in found["warnings"]]

    writer = workflow({"name": "j", "type": "sql", "connection": "warehouse", "use": "s"})
    reader = workflow(making("revenue", "select total from orders where day > 0"), name="revenue")
    stored = script("1 as id, 2 as total, 3 as day")
    create = {"name": "j", "type": "sql", "connection": "warehouse"}
    create["sql"] = "create table orders (id int, total int, day int)"
    api.apply(workflow(create, name="once"))
    api.apply(stored, writer, reader, source="here")
    headrace.write("s.yaml", script("1 as id, 3 as day"))
    shown = headrace("diff", "s.yaml").stdout
    assert f"{ORDERS}, {REVENUE}" in shown
    assert f'column "total" of {ORDERS} would no longer be written, but job "make" of' in shown
    assert warnings(script("2 as total, 3 as day")) == warnings(script("* from elsewhere")) == []
    assert warnings(script("2 as total")) == [(ORDERS, "day")]
    assert warnings(stored, reader, prune=True) == [(ORDERS, None)]
    assert warnings(stored, reader, writer | {"name": "moved"}, prune=True) == []
    assert (
        warnings(script("1 as id"), reader | {"jobs": [making("revenue", "select id from orders")]})
        == []
    )


def test_why_follows_upstream_to_a_failed_check_and_an_approval(api, warehouse):
    inputs = {"tables": [ORDERS], "workflows": ["gate"]}
    api.apply(
        declared("orders", checks=[{"not_null": ["id"]}]),
        workflow(making("orders", "select null::int as id"), name="orders"),
        workflow({"name": "ask", "type": "approval"}, name="gate"),
        workflow(making("revenue", "select 1 as total"), upstream=inputs),
    )
    failed, asking = api.run("orders"), api.start("gate")
    assert failed["holds_up"]["tables"] == [ORDERS, REVENUE]
    api.job_when(asking, "ask", "running")
    check, approval = ok(api.get("table/why", params={"id": REVENUE}))["causes"]
    assert check["run"] == failed["id"] and "check" in check["text"]
    assert approval["run"] == asking["id"] and "approv" in approval["text"]
    assert (
        api.run_jobs(wait(table=ORDERS, offset="-1d", timeout=0.3), name="x")["state"] == "failed"
    )
    api.command(asking, "cancel")
