"""The console as those use it who watch, mend and start runs."""

from playwright.sync_api import expect

from tests.support.api import bash, job, ok, states, workflow
from tests.support.browser import assert_accessible, download, press, signed_in, watched_page
from tests.support.schedules import soon, wall

MARKUP = "<img src=x onerror=alert(1)>"
NIGHTLY = {"name": "nightly", "frequency": "daily", "start": "2024-01-01T02:30"}
PASSWORD = "a password for one test"


def confirm(page, verb):
    press(page.get_by_role("dialog"), verb)
    expect(page.get_by_role("dialog")).to_have_count(0)


def expect_state(page, state):
    expect(page.get_by_role("status", name="The run's state")).to_have_text(state)


def test_a_failure_is_one_click_from_home_and_is_rerun_once_mended(page, api):
    def sales(script):
        jobs = bash("extract"), bash("load", script, after=["extract"]), bash("x", after=["load"])
        return workflow(*jobs, name="sales")

    api.apply(sales(f"echo '{MARKUP}'; echo 'the disk is full' >&2; exit 3"))
    run = api.run("sales")
    page.goto("")
    failing = page.get_by_role("region", name="Failing").get_by_role("link")
    expect(failing).to_contain_text("the disk is full")
    assert_accessible(page)
    failing.click()
    expect(page.get_by_role("alert")).to_contain_text("load failed: exit status 3")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.get_by_role("log")).to_contain_text(MARKUP)
    assert_accessible(page)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)

    api.apply(sales("echo all is loaded"))
    press(page, "Rerun what failed")
    confirm(page, "Rerun")
    expect_state(page, "Succeeded")
    page.get_by_label("load, bash, succeeded").click()
    expect(page.get_by_role("log")).to_contain_text("all is loaded")
    page.get_by_label("Attempt", exact=True).select_option("1")
    page.reload()
    expect(page.get_by_role("log")).to_contain_text("the disk is full")
    assert len(job(api.read(run), "extract")["attempts"]) == 1


def test_a_run_is_started_followed_marked_and_cancelled(page, api, scratch):
    wait = f"while [ ! -e {scratch}/go ]; do sleep 0.05; done"
    greet = bash("greet", f'echo "hello ${{who}}"; {wait}; seq 100000; sleep 600')
    api.apply(workflow(greet, bash("far", after=["greet"], pool="far"), params={"who": "world"}))
    page.goto("workflows")
    press(page, "Run w")
    page.get_by_label("who").fill("Ada")
    assert_accessible(page)
    page.keyboard.press("Enter")
    log = page.get_by_role("log")
    expect(log).to_contain_text("hello Ada")
    (scratch / "go").touch()
    expect(log.get_by_text("100000", exact=True).last).to_be_in_viewport()
    assert log.locator(".line").count() < 200
    page.get_by_label("Find in the log").fill("54321")
    press(log, "54322")  # its line's number
    expect(log.get_by_text("54320", exact=True).last).to_be_in_viewport()

    press(page, "More for this job")
    press(page, "Mark succeeded", "menuitem")
    confirm(page, "Mark succeeded")
    press(page, "Follow the run")
    expect(page.get_by_role("region", name="Job far")).to_contain_text("no executor for bash")
    press(page, "Timeline", "tab")
    assert_accessible(page)
    press(page, "Cancel")
    confirm(page, "Cancel the run")
    expect_state(page, "Cancelled")
    [run] = ok(api.get("runs"))["items"]
    assert states(api.read(run)) == {"greet": "succeeded", "far": "cancelled"}


def test_a_result_is_exact_text_that_sorts_and_downloads(page, api, warehouse):
    rows = f"(10.5, 9007199254740993, '{MARKUP}'), (9, 1, null), (-2, 2, '=b')"
    sql = f"select * from (values {rows}) as t (price, id, note)"
    run = api.run_jobs({"name": "q", "type": "query", "connection": "warehouse", "sql": sql})
    page.goto(f"runs/{run['id']}")
    table = page.get_by_role("table", name="Result")
    expect(table.locator("tbody tr").first.get_by_role("cell")).to_have_text(
        ["10.5", "9007199254740993", MARKUP]
    )
    table.get_by_role("button", name="price").click()
    expect(table.locator("td:first-child")).to_have_text(["-2", "9", "10.5"])
    assert_accessible(page)
    name, content = download(page, "CSV")
    assert name == "q.csv"
    text = content.decode().replace("\r\n", "\n")
    assert "9007199254740993" in text and "-2,2,'=b" in text
    expect(page.get_by_text("1 text has a ' put in front")).to_be_visible()
    assert download(page, "Exact CSV")[1] == content.replace(b"'=b", b"=b")


def test_a_workflow_is_found_stopped_backfilled_and_rolled_back(page, api):
    keys = {"name": "ventes-été", "schedules": [NIGHTLY], "tags": ["sales"]}
    api.apply(workflow(bash("a", "echo first"), **keys), workflow(bash("a"), name="other"))
    api.apply(workflow(bash("a", "echo second"), **keys))
    page.goto("workflows")
    names = page.locator(".workflow-name")
    expect(names).to_have_count(2)
    page.get_by_label("Tag").select_option("sales")
    expect(names).to_have_text(["ventes-été"])
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    assert_accessible(page)
    names.click()
    press(page, "Ticks", "tab")
    expect(page.get_by_role("region", name="Why")).to_contain_text("It was stopped at")

    press(page, "Backfill")
    page.get_by_label("From").fill("2100-03-01T00:00")
    page.get_by_label("To", exact=True).fill("2100-03-02T12:00")
    expect(page.get_by_role("dialog")).to_contain_text("from 2100-03-01 02:30 UTC on are left out")
    page.get_by_label("From").fill("2024-03-01T00:00")
    page.get_by_label("To", exact=True).fill("2024-03-02T12:00")
    expect(page.get_by_role("dialog")).to_contain_text("2024-03-02 02:30")
    assert ok(api.get("runs"))["items"] == []
    confirm(page, "Start 2 runs")
    expect(page.get_by_role("table", name="Backfills")).to_contain_text("2 succeeded")
    press(page, "Overview", "tab")
    expect(page.get_by_role("link", name="a, 2024-03-01 02:30 UTC: succeeded")).to_be_visible()
    assert_accessible(page)

    press(page, "Versions", "tab")
    expect(page.get_by_role("region", name="Changes")).to_contain_text("+    script: echo second")
    page.get_by_role("button", name="Version 1").click()
    press(page, "Roll back to version 1")
    confirm(page, "Roll back")
    expect(page.get_by_role("region", name="Changes")).to_contain_text("+    script: echo first")


def test_a_fire_whose_plan_time_was_taken_leads_to_the_run_that_has_it(page, api):
    start = wall(soon(2))
    twins = [{"name": name, "frequency": "once", "start": start} for name in ("left", "right")]
    api.apply(workflow(bash("a"), schedules=twins))
    page.goto("workflows/w?tab=ticks")
    row = page.get_by_role("table", name="Ticks").get_by_role("row").filter(has_text="no run")
    expect(row).to_contain_text("already has run")
    row.get_by_role("link").click()
    expect_state(page, "Succeeded")


def test_a_rejected_event_says_why_and_an_unmatched_one_is_replayed(page, api):
    api.post("events", params={"type": "broken"}, content="{" + MARKUP)
    ok(api.post("events", params={"type": "landed"}, json={}))
    api.apply(workflow(bash("a"), events=[{"type": "landed"}]))
    page.goto("events?state=rejected")
    press(page, "broken", "link")
    expect(page.get_by_role("dialog")).to_contain_text("not JSON")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    page.keyboard.press("Escape")
    press(page, "Unmatched", "tab")
    press(page, "landed", "link")
    confirm(page, "Replay")
    assert [run["cause"] for run in ok(api.get("runs"))["items"]] == ["event"]


def test_a_link_signs_in_and_the_keyboard_goes_everywhere(browser, api):
    api.apply(workflow(bash("a"), name="first"), workflow(bash("a"), name="second"))
    with watched_page(browser, api, timezone_id="Asia/Tokyo") as page:
        page.goto(f"runs#token={api.token}")
        expect(page.get_by_text("No runs", exact=True)).to_be_visible()
        assert page.url == f"{api.url}/w/{api.workspace}/runs"
        page.keyboard.type("gw")
        expect(page.get_by_role("link", name="second")).to_be_visible()
        page.keyboard.type("jj\n")
        expect(page).to_have_title("second · Workflows · Headrace")
        page.keyboard.press("Control+k")
        page.keyboard.type("firs")
        expect(page.get_by_role("option", name="first")).to_have_attribute("aria-selected", "true")
        assert_accessible(page)
        page.keyboard.press("Enter")
        expect(page).to_have_title("first · Workflows · Headrace")
        press(page, "Ticks", "tab")
        with page.expect_request("**/why?at=2024-03-01T09*"):  # in the workflow's zone
            page.get_by_label("Ask about a plan time").fill("2024-03-01T09:00")


def test_a_viewer_signs_in_where_a_link_led_and_is_offered_no_change(browser, api):
    name = api.workspace
    ok(api.post(f"{api.url}/api/v1/users", json={"name": name, "password": PASSWORD}))
    ok(api.put(f"members/{name}", json={"role": "viewer"}))
    run = api.run_jobs(bash("a", "exit 1"))
    with watched_page(browser, api, **signed_in(api, "a token that has lapsed")) as page:
        page.goto(f"runs/{run['id']}")
        expect(page.get_by_text("Sign in again")).to_be_visible()
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill("not the password")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("password")
        assert_accessible(page)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        expect_state(page, "Failed")
        expect(page.get_by_role("main").get_by_text("Rerun")).to_have_count(0)
        press(page, "w", "link")
        expect(page.get_by_role("switch")).to_be_disabled()
        expect(page.get_by_role("button", name="Run", exact=True)).to_have_count(0)

        token = page.evaluate("localStorage['headrace.token']")
        page.get_by_title("Account").click()
        assert_accessible(page)
        press(page, "Sign out", "menuitem")
        press(page, "Use a token")
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("token")
        page.get_by_label("Token").fill(api.token)
        press(page, "Sign in")
        expect(page.get_by_role("switch")).to_be_enabled()


def test_a_job_shows_what_became_known_after_its_executor_was_lost(stack, api, page):
    run = api.run_jobs(bash("a"))
    stack.sql(
        "update attempts set committed = 'yes', late_report = 'succeeded', interruption = %s "
        "where run_id = %s",
        '{"error": "its executor was silent"}',
        run["id"],
    )
    page.goto(f"runs/{run['id']}?job=a&show=attempts")
    expect(page.get_by_text("Its executor reported afterwards: succeeded")).to_be_visible()
    expect(page.get_by_text("was silent. Headrace found that it committed.")).to_be_visible()
    assert_accessible(page)
