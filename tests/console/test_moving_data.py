"""Loads of each kind are built in the form, and then looked after."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.test_editor import draft, field, save, show, write
from tests.console.test_operations import confirm
from tests.integration.supervisor.test_replication_slots import (
    connection,
    kept_in,
    mirror,
    new_shop,
    slot_when,
)
from tests.support.api import ok, workflow
from tests.support.browser import assert_accessible, press, signed_in, watched_page
from tests.support.people import service
from tests.support.site import serving
from tests.support.stack import ask

site = pytest.fixture(serving, name="site")


def modes(page):
    return field(page, "Mode").locator("option")


def test_a_load_is_switched_between_kinds_and_keeps_only_their_keys(page, api, warehouse, site):
    ask(warehouse, "create table orders as select 1 as id, 'tea' as drink")
    ok(api.put("files/in/a.jsonl", content=b'{"town": "Ulm"}\n'))
    api.apply(workflow(mirror("copy", "warehouse", replication_slot={"max_lag": "1m"})))
    page.goto("workflows/w/edit?job=copy")
    source, target = (page.get_by_role("group", name=end) for end in ("Source", "Target"))
    preview = page.get_by_role("region", name="Data preview")

    field(source, "Kind").select_option("http")
    expect(source).to_contain_text("Fill in “URL”")
    expect(modes(page)).to_have_text(["append", "overwrite", "upsert"])
    write(field(source, "URL"), site.on("/", (200, json.dumps([{"price": 12}]))))
    press(page, "Preview data")
    expect(preview.get_by_role("cell", name="12")).to_be_visible()
    field(page, "Keys").click()
    expect(page.get_by_role("option", name="price")).to_be_visible()
    assert_accessible(page)
    for _ in range(2):
        press(page, "Undo")
    expect(field(page, "Mode")).to_have_value("replicate")
    expect(field(page, "Max lag")).to_have_value("1m")

    field(source, "Kind").select_option("tables")
    field(source, "Tables").fill("public.*")
    write(field(target, "Schema"), "raw")
    press(page, "Preview data")
    field(preview, "Table to preview").select_option("public.orders")
    expect(preview.get_by_role("cell", name="tea")).to_be_visible()
    save(page)
    [job] = draft(api)["jobs"]
    assert job["source"] == {"connection": "warehouse", "tables": ["public.*"]}
    assert job["target"] == {"connection": "warehouse", "schema": "raw", "create": True}

    field(source, "Kind").select_option("file")
    field(source, "File").press_sequentially("in/\n")
    field(target, "Kind").select_option("file")
    write(field(target, "File"), "out/towns.csv")
    press(page, "Preview data")
    expect(preview.get_by_role("cell", name="Ulm")).to_be_visible()
    show(page, "Triggers")
    press(page, "Add event trigger")
    field(page, "Kind").select_option("file")
    field(page, "File").fill("in/*.jsonl")
    save(page)
    saved, ends = draft(api), {"source": {"file": "in/"}, "target": {"file": "out/towns.csv"}}
    assert saved["jobs"] == [{"name": "copy", "type": "sync", **ends}]
    assert saved["events"] == [{"file": "in/*.jsonl"}]


def test_tables_show_their_rows_and_watermarks_and_loaded_files_are_forgotten(page, api, warehouse):
    ask(
        warehouse,
        """create table a (id int primary key); insert into a select generate_series(1, 1234);
        create table b (id int primary key); insert into b values (7);
        create schema raw; create table raw.b (id int primary key check (id < 0))""",
    )
    for name in ("monday", "tuesday"):
        ok(api.put(f"files/in/{name}.jsonl", content=b'{"id": 1}\n'))
    into = {"connection": "warehouse", "create": True}
    schema = {
        "source": {"connection": "warehouse", "tables": "public.*"},
        "target": into | {"schema": "raw"},
        "incremental": {"column": "id"},
    }
    once = {"source": {"file": "in/", "once": True}, "target": into | {"table": "lake.${t}"}}
    run = api.run_jobs(
        {"name": "shop", "type": "sync", **schema},
        {"name": "days", "type": "sync", **once},
        params={"t": "days"},
    )

    page.goto(f"runs/{run['id']}")
    rows = page.get_by_role("table", name="Tables").locator("tbody tr")
    expect(rows).to_contain_text(["public.b", "public.a"])
    expect(rows.last).to_contain_text("Succeeded 1,234")
    expect(page.get_by_text("failed for table public.b")).to_be_visible()
    assert_accessible(page)
    press(page, "How they were listed")
    show(page, "Submit log")
    expect(page.get_by_text('Listing public.* on "warehouse"')).to_be_visible()
    show(page, "Tables")
    press(page, "public.a")
    expect(page.get_by_role("button", name="Rerun this table")).to_be_visible()

    page.goto("workflows/w?tab=watermarks")
    press(page, "Reset the watermark of shop for public.a")
    confirm(page, "Reset")
    expect(page.get_by_text("No watermarks")).to_be_visible()

    show(page, "Loaded files")
    field(page, "Table").press_sequentially("lake.days\n")
    files = page.get_by_role("table", name="Loaded files").locator("tbody tr")
    expect(files).to_have_count(2)
    assert_accessible(page)
    page.get_by_label("Search by path").fill("tues")
    expect(files).to_have_count(1)
    press(page, "Forget in/tuesday.jsonl")
    confirm(page, "Forget")
    expect(page.get_by_text("Nothing here matches")).to_be_visible()
    page.get_by_label("Search by path").clear()
    press(page, "Skip a file")
    field(page, "Path").fill("in/broken.jsonl")
    confirm(page, "Skip")
    expect(files).to_contain_text(["in/broken.jsonl", "in/monday.jsonl"])
    press(page, "Forget all")
    confirm(page, "Forget")
    expect(page.get_by_text("No loaded files")).to_be_visible()


def test_a_replication_slot_is_dropped_or_given_up_by_an_operator(page, stack, api, warehouse):
    api.apply(connection("shop", shop := new_shop(stack)))
    api.run_jobs(mirror(), events=[{"file": "in/*.csv"}])
    name = slot_when(api, status="idle")["name"]
    page.goto("workflows/w")
    slots = page.get_by_role("table", name="Replication slots")
    expect(slots).to_contain_text("of 10.0 GB")
    expect(page.get_by_role("table", name="Triggers on files")).to_contain_text("Watching")
    assert_accessible(page)
    menu = "Actions for the replication slot of mirror"
    press(page, menu)
    press(page, "Drop", "menuitem")
    confirm(page, "Drop")
    expect(slots).to_contain_text("Dropped")
    assert not kept_in(shop)

    api.run()
    database = shop.rpartition("/")[2]
    stack.sql(f"alter database {database} allow_connections false")
    ok(api.delete("workflows/w"))
    viewer = signed_in(api, service(api, "eye", "viewer").token)
    with watched_page(page.context.browser, api, **viewer) as seen:
        seen.goto("")
        trouble = seen.get_by_role("region", name="Replication slots in trouble")
        trouble.get_by_role("link", name="It cannot be dropped").click()
        expect(seen.get_by_role("table")).to_contain_text(name)
        expect(seen.get_by_role("button", name=menu)).to_have_count(0)
    page.goto("replication-slots")
    press(page, menu)
    press(page, "Give up", "menuitem")
    assert_accessible(page)
    statements = page.get_by_role("dialog").locator("pre").inner_text()
    confirm(page, "Give up")
    expect(page.get_by_text("No replication slots")).to_be_visible()
    stack.sql(f"alter database {database} allow_connections true")
    ask(shop, statements)
    assert not kept_in(shop)
