"""With the supervisor away, the console and the command say what is only recorded."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.integration.cli.shell import Headrace
from tests.support.api import bash, ok, workflow
from tests.support.browser import chromium, press, signed_in, watched_page
from tests.support.jobs import gate
from tests.support.waiting import eventually

RECORDED = "recorded and not yet carried out"


def test_a_command_shows_until_it_is_carried_out_or_refused(stack, api, scratch, tmp_path):
    ended = api.run_jobs(bash("a"), name="ended")
    api.apply(workflow(gate("a", scratch)))
    running = api.start()
    api.job_when(running, "a", "running")
    with (
        Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as headrace,
        chromium() as browser,
        watched_page(browser, api, **signed_in(api)) as page,
    ):
        page.goto(f"runs/{running['id']}")
        press(page, "Cancel")
        with stack.frozen("supervisor"):
            too_late = headrace.start("cancel", "ended")
            press(page, "Cancel the run")
            expect(page.get_by_role("dialog")).to_have_count(0)
            page.reload()
            expect(page.get_by_text(RECORDED)).to_be_visible()
            expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
            assert too_late.finish() == 1 and RECORDED in too_late.output
            assert RECORDED in headrace("show", "ended").stdout
        expect(page.get_by_role("status", name="The run's state")).to_have_text("Cancelled")
        expect(page.get_by_text(RECORDED)).to_have_count(0)
        api.finish(ended)
        assert "was refused: the run has already succeeded" in headrace("show", "ended").stdout
        assert api.command(ended, "jobs/a/mark", state="failed")["open_commands"] == []


def test_a_cancel_of_many_takes_back_a_recorded_rerun_and_is_recorded_once(stack, api, scratch):
    def to_all(action):
        shown = ok(api.post("preview/runs", json={"action": action, "workflow": "w"}))["items"]
        items = [{"id": each["id"], "seen": each["seen"]} for each in shown if not each["left_out"]]
        done = ok(api.post(f"bulk/{action}", json={"items": items}))["items"]
        return [each["outcome"] for each in done]

    tried = scratch / "tried"
    run = api.run_jobs(bash("a", f"[ -e {tried} ] && sleep 600; touch {tried}; false"))
    with stack.frozen("supervisor"), ThreadPoolExecutor() as pool:
        rerun = pool.submit(to_all, "rerun")
        eventually(lambda: api.read(run)["open_commands"])
        assert [*pool.map(to_all, ["cancel"] * 2), rerun.result()] == [["recorded"]] * 3
        assert [each["command"] for each in api.read(run)["open_commands"]] == ["rerun", "cancel"]
    eventually(lambda: api.read(run)["state"] == "cancelled")
