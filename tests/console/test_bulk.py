"""Many at once, and what is slow or flaky, as someone on call."""

from playwright.sync_api import expect

from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, press


def test_workflows_are_stopped_by_tag_and_started_without_waking_another(page, api):
    api.apply(*(workflow(bash("a"), name=name, tags=["dw"]) for name in ("orders", "payroll")))
    ok(api.post("workflows/payroll/stop", json={"note": "audit"}))
    dialog = page.get_by_role("dialog")
    page.goto("workflows")
    expect(page.get_by_role("button", name="Stop…")).to_be_disabled()
    page.get_by_label("Tag", exact=True).select_option("dw")
    press(page, "Stop…")
    expect(dialog.get_by_label("Left out")).to_contain_text("It is stopped already")
    api.apply(workflow(bash("a"), name="late", tags=["dw"]))
    dialog.get_by_label("Why").fill("outage")
    press(dialog, "Stop 1 workflow")
    expect(dialog).to_contain_text("Stopped: 1 workflow.")
    press(dialog, "Close")

    press(page, "Start…")
    dialog.get_by_role("checkbox", name="audit").uncheck()
    assert_accessible(page)
    press(dialog, "Start 1 workflow")
    expect(dialog).to_contain_text("Started: 1 workflow.")
    started = [each["name"] for each in ok(api.get("workflows"))["items"] if each["started"]]
    assert started == ["late", "orders"]


def test_a_failing_job_leads_to_its_runs_and_the_ticked_ones_are_rerun(page, api):
    api.apply(workflow(bash("load", "false")))
    first, second, third = (api.run(plan_time=f"2026-01-0{day}") for day in (1, 2, 3))
    api.apply(workflow(bash("load")))
    page.goto("jobs")
    press(page, "Failures", "tab")
    expect(page.get_by_role("figure")).to_contain_text("3 of 3 runs")
    assert_accessible(page)
    page.get_by_title("List the runs").click()

    for day in (1, 2):
        page.get_by_label(f"Tick w for 2026-01-0{day}").check()
    press(page, "Rerun…")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("It repeats an old version of workflow w")
    dialog.get_by_label("Version").select_option("latest")
    expect(dialog.get_by_label("To rerun")).not_to_contain_text("old version")
    api.command(second, "rerun")
    press(dialog, "Rerun 2 runs")
    expect(dialog).to_contain_text("Rerun: 1 run. Refused: 1 run.")
    assert_accessible(page)
    assert [api.finish(run)["version"] for run in (first, second, third)] == [2, 1, 1]
