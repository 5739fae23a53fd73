"""A run's page as those use it who find out what went wrong, and mend it."""

import re

from playwright.sync_api import expect

from tests.support.api import bash, job, query, workflow
from tests.support.browser import assert_accessible, press


def confirm(page, verb):
    press(page.get_by_role("dialog"), verb)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_failed_items_are_found_rerun_on_the_mended_script_and_marked(page, api):
    def script(text):
        return {"kind": "Script", "name": "load", "language": "bash", "text": text}

    shops = [{"source": "s3://lake/landing/sales/" * 3, "shop": n} for n in range(12)]
    each = {"name": "each", "type": "bash", "use": "load", "for_each": shops}
    tell = bash("tell", "exit 9", after=["each"], when="failed")
    api.apply(
        script("echo old; test $((${item.shop} % 4)) != 3"),
        workflow(tell, each, bash("next", after=["each"])),
    )
    run = api.run()
    api.apply(script("echo new"))
    page.goto(f"runs/{run['id']}")
    expect(page.get_by_role("alert").first).to_contain_text("each failed for item 3 (shop: 3)")
    press(page, "List the 3 failed items")
    listed = page.get_by_role("table", name="Items").get_by_role("button")
    expect(listed).to_have_text(["3 shop: 3", "7 shop: 7", "11 shop: 11"])
    assert_accessible(page)

    listed.nth(1).click()
    press(page, "Rerun this item")
    dialog = page.get_by_role("dialog", name="Rerun item 7 of each")
    expect(dialog.get_by_role("cell")).to_have_text(["Script load", "version 1", "version 2"])
    expect(dialog.get_by_label("The newest versions")).to_be_checked()
    assert_accessible(page)
    confirm(page, "Rerun")
    expect(page.get_by_role("log")).to_contain_text("new")
    again = [a["item"] for a in job(api.finish(run), "each")["attempts"] if a["number"] > 1]
    assert again == [7]

    press(page, "Failed 2", "tab")
    listed.first.click()
    press(page, "More for this item")
    press(page, "Mark this item skipped", "menuitem")
    confirm(page, "Mark skipped")
    expect(page.get_by_role("region", name="Item 3")).to_contain_text("Skippedmarked")
    expect(page.get_by_role("alert").first).to_contain_text("each failed for item 11")

    press(page, "More for this job")
    press(page, "Mark the whole job succeeded", "menuitem")
    page.get_by_label("Note").fill("loaded by hand")
    confirm(page, "Mark succeeded")
    expect(page.get_by_role("region", name="Job each")).to_contain_text("eachSucceededmarked")
    expect(page.get_by_text("each: marked succeeded by admin: loaded by hand")).to_be_visible()
    expect(page.get_by_label("each, bash, succeeded")).to_contain_text("marked by hand")
    press(page, "Timeline", "tab")
    expect(page.get_by_role("table", name="Jobs")).to_contain_text("eachmarked")
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    for column in ("Attempts over time", "Took"):
        box = page.get_by_role("columnheader", name=column).first.bounding_box()
        assert box["x"] + box["width"] <= 390
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto("workflows/w")
    expect(page.get_by_role("link", name=re.compile("each, .*: marked succeeded"))).to_be_visible()


def test_a_live_log_keeps_its_end_and_its_reader(page, api, scratch):
    def until(name):
        return f"until [ -e {scratch}/{name} ] || [ ! -d {scratch} ]; do sleep 0.05; done"

    words = r"seq 1000000; printf '\033[31mdisk\033[0m full\n%0300d\nthe end\n' 0"
    talk = bash("talk", f"{words}; {until('finish')}")
    side = bash("side", f"{until('fail')}; seq 9; exit 1")
    api.apply(workflow(talk, side, bash("later", after=["talk"])))
    run = api.start()
    page.set_viewport_size({"width": 1200, "height": 720})
    page.goto(f"runs/{run['id']}")
    log = page.get_by_role("log")
    end = log.get_by_text("the end", exact=True)
    expect(end).to_be_in_viewport()
    expect(page.get_by_text("This log is not whole")).to_be_in_viewport()

    log.hover()
    (scratch / "fail").touch()
    expect(page.get_by_role("alert")).to_contain_text("side failed")
    expect(end).to_be_in_viewport()
    for width in (700, 1400):
        page.set_viewport_size({"width": width, "height": 720})
        expect(end).to_be_in_viewport()
    expect(page.get_by_role("button", name="To the end")).to_have_count(0)

    page.get_by_label("Find in the log").fill("disk full")
    (scratch / "finish").touch()
    expect(page.get_by_role("status", name="The run's state")).to_have_text("Failed")
    expect(log.locator(".line")).to_have_text([re.compile("disk full")])
    press(page, "Show the gap")
    expect(log.get_by_text("log truncated")).to_be_in_viewport()
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert log.bounding_box()["height"] > 350


def test_a_cell_opens_whole_and_an_earlier_attempt_keeps_its_result(page, api, warehouse):
    def define(word):
        sql = f"select '{word}' as word, repeat('x', 5000) || 'end' as long"
        api.apply(workflow(query("q", sql), bash("say", f"echo {word}")))

    define("before")
    run = api.run()
    define("after")
    api.command(run, "rerun", jobs="all", version="latest")
    api.finish(run)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"runs/{run['id']}")
    table = page.get_by_role("table", name="Result")
    press(table, "5,003 characters")
    press(page, "Copy")
    expect(page.get_by_role("dialog")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "x" * 5000 + "end"
    assert_accessible(page)
    page.keyboard.press("Escape")

    edge = table.get_by_label("Width of long")
    edge.hover()
    page.mouse.down()
    page.mouse.move(edge.bounding_box()["x"] + 300, 0)
    page.mouse.up()
    assert table.get_by_role("columnheader").last.bounding_box()["width"] > 700

    page.get_by_label("Attempt", exact=True).select_option("1")
    expect(table.get_by_role("cell").first).to_have_text("before")
    page.goto(f"runs/{run['id']}?job=say&show=attempts")
    page.get_by_role("button", name="Output").last.click()
    expect(page.locator(".job-output")).to_have_text("before")
    press(page, "Show the last")
    expect(page.locator(".job-output")).to_have_text("after")
