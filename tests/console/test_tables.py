from playwright.sync_api import expect

from tests.console.test_operations import confirm
from tests.support.api import ok, workflow
from tests.support.browser import assert_accessible, press
from tests.support.stack import ask
from tests.support.waiting import eventually

ORDERS = "warehouse/public.orders"


def sql(name, text):
    return {"name": name, "type": "sql", "connection": "warehouse", "sql": text}


def pick(within, label, name):
    within.get_by_role("combobox", name=label, exact=True).click()
    within.get_by_role("option", name=name).first.click()


def test_a_check_is_added_fails_is_traced_from_a_stale_table_and_is_accepted(page, api, warehouse):
    ask(warehouse, "create table raw as select null::int as id, 'no id' as note")
    ask(warehouse, "create table orders (id int, note text); create table totals (n int)")
    totals = {"kind": "Table", "name": "totals", "connection": "warehouse", "table": "totals"}
    api.apply(
        workflow(sql("load", "insert into orders (id, note) select id, note from raw")),
        workflow(
            sql("sum", "insert into totals (n) select sum(id) from orders"),
            name="report",
            upstream={"tables": [ORDERS]},
        ),
        totals | {"fresh_within": "1s"},
    )
    page.goto("tables?search=orders")
    press(page, ORDERS, "link")
    press(page, "Add checks or freshness", "link")
    page.get_by_role("textbox", name="Name", exact=True).fill("orders")
    press(page, "Add check")
    pick(page, "Not null", "id")
    press(page, "Save")
    expect(page.get_by_text("Version 1")).to_be_visible()
    assert ok(api.get("declared-tables/orders"))["checks"] == [{"not_null": ["id"]}]
    assert api.run()["state"] == "failed"

    press(page, "Home", "link")
    page.get_by_role("region", name="Stale tables").get_by_role("link").click()
    expect(page.get_by_role("region", name="Why")).to_contain_text("not_null(id)")
    press(page, "Lineage", "tab")
    page.get_by_role("link", name="public.orders warehouse · Failing").click()
    expect(page.get_by_role("heading", name=ORDERS)).to_be_visible()
    expect(page.get_by_role("link", name="public.raw")).to_be_visible()
    assert_accessible(page)

    press(page, "Overview", "tab")
    page.get_by_role("link", name="1 row, for").click()
    expect(page.get_by_text("It holds up")).to_contain_text("report")
    expect(page.get_by_text("no id")).to_be_visible()
    assert_accessible(page)
    press(page, "Accept not_null(id)")
    confirm(page, "Accept and rerun")
    press(page, "Lineage", "tab")
    expect(page.get_by_role("row").filter(has_text="public.raw")).to_contain_text("orders (1 row)")
    [run] = eventually(lambda: ok(api.get("runs", params={"workflow": "report"}))["items"])
    page.goto(f"runs/{run['id']}")
    expect(page.get_by_text("Started by updates of")).to_contain_text(ORDERS)


def test_upstream_is_picked_and_submitting_warns_of_a_table_that_loses_its_writer(page, api):
    connection = {"kind": "Connection", "name": "warehouse", "url": "postgresql://db.example/dw"}
    reader = workflow(sql("sum", "select id from orders; select id from rates"), name="report")
    api.apply(connection, workflow(sql("load", "insert into orders (id) values (1)")), reader)
    api.apply(workflow(sql("load", "insert into other (id) values (1)")), draft=True)
    page.goto("workflows/w/edit?tab=triggers")
    pick(page.get_by_role("region", name="Upstream"), "Tables", "public.rates")
    press(page, "Submit")
    expect(page.get_by_role("region", name="Impact")).to_contain_text("would no longer be written")
    assert_accessible(page)
    confirm(page, "Submit")
    assert ok(api.get("workflows/w"))["upstream"] == {"tables": ["warehouse/public.rates"]}
