"""Someone on call in New York looks after a Berlin workflow."""

from playwright.sync_api import expect

from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, press, signed_in, watched_page

BERLIN = {"cron": "30 0 * * *", "timezone": "Europe/Berlin", "expires": "2020-12-31"}


def test_a_failure_stays_in_sight_and_every_time_names_its_zone(browser, api, warehouse):
    source = {"connection": "warehouse", "sql": "select '#{Job.getPlanTime(\"XXX\")}' as n"}
    target = {"connection": "warehouse", "table": "t"}
    copy = {"name": "copy", "type": "sync", "source": source, "target": target, "mode": "append"}
    api.apply(
        workflow(bash("a", "[ ${day} != 28 ]"), params={"day": "$[dd-1]"}, schedules=[BERLIN]),
        workflow(bash("a", pool="nobody"), name="stuck"),
        workflow(copy, name="load", schedules=[BERLIN | {"timezone": "Asia/Tokyo"}]),
    )
    failed = api.run(plan_time="2020-01-29T00:30")
    api.run(plan_time="2020-01-27T00:30")
    stuck = api.start("stuck")
    with watched_page(browser, api, timezone_id="America/New_York", **signed_in(api)) as page:
        page.goto("")
        expect(page.get_by_role("region", name="Failing")).to_contain_text("01-29 00:30 Berlin")
        running = page.get_by_role("region", name="Running and waiting")
        expect(running).to_contain_text("no executor for bash in pool nobody")
        assert_accessible(page)
        page.set_viewport_size({"width": 390, "height": 800})
        expect(running.get_by_text("UTC", exact=True)).to_be_in_viewport(ratio=0.99)
        page.set_viewport_size({"width": 1440, "height": 900})
        page.goto("runs")
        expect(page.get_by_role("row", name="stuck")).to_contain_text("no executor")

        page.goto("workflows")
        press(page, "Failing", "link")
        expect(page.get_by_role("heading", level=1)).to_contain_text("2020-01-29 00:30 Berlin")
        page.goto("workflows/w?tab=ticks")
        page.get_by_label("Ask about a plan time (Berlin)").fill("2020-01-29T00:30")
        expect(page.get_by_role("region", name="Why")).to_contain_text(failed["id"][-8:])

        press(page, "Backfill")
        page.get_by_label("From").fill("2020-01-27T00:00")
        page.get_by_label("To", exact=True).fill("2020-01-30T12:00")
        days = page.get_by_role("dialog").locator("time")
        expect(days).to_have_text(["2020-01-28 00:30", "2020-01-30 00:30"])
        page.get_by_label("Plan times to run").select_option("failed")
        expect(days).to_have_text(["2020-01-29 00:30"])
        assert_accessible(page)
        press(page, "Start 1 run")
        listed = page.get_by_role("table", name="Backfills")
        expect(listed).to_contain_text("2020-01-27 00:00 to 2020-01-30 12:00 Berlin")

        page.goto("workflows/load/edit?job=copy")
        press(page, "Preview data")
        expect(page.get_by_role("region", name="Data preview")).to_contain_text("+09:00")
    ok(api.post(f"runs/{stuck['id']}/cancel"))
