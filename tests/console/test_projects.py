"""A project is applied with the command, and then read and edited in the browser."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.console.test_editor import draft, field, node, save, show, write
from tests.console.test_operations import confirm
from tests.integration.cli.shell import Headrace
from tests.support import snapshots
from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, download, press
from tests.support.libraries import lend

DEFINITIONS = """
kind: Workflow
name: w
params: {day: monday}
jobs:
  - {name: make, type: bash, path: make.sh, artifacts: [out]}
  - {name: rows, type: python, call: "shop:rows", with: {count: 1500}, env: {}}
  - name: count
    type: python
    after: [rows]
    call: "shop:count"
    with: {of: "${jobs.rows.table}"}
    env: {}
  - name: load
    type: sync
    after: [rows]
    source: {job: rows}
    target: {connection: warehouse, table: loaded, create: true}
---
kind: Script
name: tidy
language: bash
path: tidy.sh
"""
SHOP = """def rows(count):
    import pyarrow
    return pyarrow.table({"n": range(count)})
def count(of): return 1
"""
MAKE = "mkdir out; echo ${day} > 'out/a #1.txt'"
PAGE = "<script>document.title = 'ran'</script>"
FILES = {
    "headrace.yaml": "kind: Project\nname: shop\ndefinitions: [flows.yaml]\n",
    "flows.yaml": DEFINITIONS,
    "shop.py": SHOP,
    "make.sh": MAKE,
    "tidy.sh": "echo tidy",
    "site/50% ?.html": PAGE,
    "site/logo.png": "\0PNG",
    "site/large.txt": "x" * 2_000_001,
}


@pytest.fixture
def headrace(api, tmp_path):
    with Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as command:
        yield command


def test_a_run_shows_its_commit_files_artifacts_and_frame(page, api, headrace, warehouse, scratch):
    many = {f"parts/{number}.sql": "" for number in range(300)}
    flows = DEFINITIONS.replace("env: {}", f"env: {lend(scratch, 'pyarrow')}")
    snapshots.write(headrace.folder, FILES | many | {"flows.yaml": flows})
    head = snapshots.commit(headrace.folder)
    headrace("apply", ".")
    snapshots.write(headrace.folder, {"shop.py": f"{SHOP}LIMIT = 5\n"})
    headrace("apply", ".")
    run = api.run()
    assert run["state"] == "succeeded", run["reason"]

    page.goto(f"runs/{run['id']}?job=make")
    expect(page.locator(".run-facts")).to_contain_text(f"Project shop{head[:10]}with changes")
    show(page, "Artifacts")
    assert download(page, "Download out/a #1.txt") == ("a #1.txt", b"monday\n")
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Download all")[1]))
    assert archive.namelist() == ["out/a #1.txt"]
    assert_accessible(page)
    node(page, "rows").click()
    expect(page.locator(".output-bar")).to_contain_text("1,500 rowsa preview of the first 1,000")
    assert download(page, "CSV")[1].split()[-1] == b"1499"
    assert download(page, "Parquet")[1].startswith(b"PAR1")

    show(page, "Files")
    expect(page.get_by_text("306 files")).to_be_visible()
    assert page.get_by_role("row").count() < 60
    page.get_by_label("Search files").fill("SITE/")
    expect(page.get_by_text("3 of 306 files")).to_be_visible()
    press(page, "site/large.txt")
    expect(page.get_by_text("Too large to show")).to_be_visible()
    press(page, "site/logo.png")
    expect(page.get_by_text("Not UTF-8 text")).to_be_visible()
    assert download(page, "Download") == ("logo.png", b"\0PNG")
    press(page, "site/50% ?.html")
    expect(field(page, "site/50% ?.html")).to_have_text(PAGE)
    assert_accessible(page)

    page.goto("workflows/w")
    expect(page.get_by_text("Its next apply replaces edits")).to_be_visible()
    show(page, "Versions")
    versions = page.get_by_role("navigation", name="Versions").get_by_role("button")
    expect(versions).to_contain_text([f"{head[:10]}with changes", head[:10]])
    expect(page.locator(".diff strong")).to_have_text("shop.py")
    expect(page.locator(".diff [data-tone=good]").last).to_have_text("+LIMIT = 5")
    assert_accessible(page)

    stored = ok(api.get("workflows/w"))
    edited = workflow(bash("edited"), project="shop", snapshot=stored["snapshot"])
    ok(api.put("workflows/w", json=edited))
    press(page, "Roll back the project")
    plan = page.get_by_role("list", name="What changes")
    expect(plan).to_contain_text(f"Workflow w goes back to version 1 ({head[:10]}) edited since")
    expect(page.get_by_role("button", name="Roll back", exact=True)).to_be_disabled()
    page.get_by_label("Also undo the edits").check()
    assert_accessible(page)
    confirm(page, "Roll back")
    expect(versions.first).to_contain_text("rollback of project shop")


def test_edits_keep_what_was_applied_and_take_in_a_newer_apply(page, api, headrace, warehouse):
    snapshots.write(headrace.folder, FILES)
    headrace("apply", ".")
    before = draft(api)
    page.goto("scripts/tidy")
    expect(page.locator(".file-name")).to_have_text("tidy.sh")
    expect(field(page, "Code")).to_have_attribute("aria-readonly", "true")

    page.goto("workflows/w/edit?job=make")
    expect(page.get_by_text("This belongs to the project shop")).to_be_visible()
    expect(page.locator(".file-name")).to_have_text("make.sh")
    field(page, "Script").press("x")
    expect(field(page, "Script")).to_have_text(MAKE)
    assert_accessible(page)
    press(page, "More for this job")
    press(page, "Duplicate", "menuitem")
    node(page, "rows").click()
    field(page, "Job name").fill("orders")
    show(page, "Parameters")
    field(page, "Parameter 1 name").fill("date")
    expect(page.get_by_text("The file make.sh refers to this parameter")).to_be_visible()
    page.keyboard.press("Escape")
    save(page)
    saved = draft(api)
    make, _, count, load, copy = saved["jobs"]
    assert make == before["jobs"][0] == copy | {"name": "make"}
    assert (count["with"], load["source"]) == ({"of": "${jobs.orders.table}"}, {"job": "orders"})
    assert (saved["project"], saved["snapshot"]) == ("shop", before["snapshot"])

    show(page, "YAML")
    edited = "kind: Workflow\nname: w\njobs: [{name: make, type: bash, path: make.sh, script: ls}]"
    write(field(page, "YAML"), edited)
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Line 3: This is the text of make.sh")).to_be_visible()
    assert draft(api) == saved
    press(page, "Undo")

    snapshots.write(headrace.folder, {"make.sh": f"{MAKE} # newer"})
    headrace("apply", ".")
    applied = ok(api.get("/workflows/w"))
    press(page, "Submit")
    press(page.get_by_role("dialog"), "Submit")
    expect(page.get_by_text("Version 3", exact=True)).to_be_visible()
    submitted = ok(api.get("/workflows/w"))
    assert submitted["snapshot"] == applied["snapshot"] != before["snapshot"]
    make, orders, *_, copy = submitted["jobs"]
    assert (make, orders["name"]) == (applied["jobs"][0], "orders")
    assert copy == make | {"name": "make-2"}


def test_a_draft_from_before_the_project_is_restored_into_it(api, headrace, warehouse):
    ok(api.put("/workflows/w", params={"draft": True}, json=workflow(bash("early"))))
    early = draft(api)["draft"]["id"]
    snapshots.write(headrace.folder, FILES)
    headrace("apply", ".")
    snapshot = ok(api.get("/workflows/w"))["snapshot"]
    restored = ok(api.post(f"/workflows/w/drafts/{early}/restore"))
    assert (restored["project"], restored["snapshot"]) == ("shop", snapshot)
