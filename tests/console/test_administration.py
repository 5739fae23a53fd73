"""An administrator's day: nothing is made twice, no failure is lost, and searches find."""

from playwright.sync_api import expect

from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, download, press
from tests.support.people import at, new_user

LOSE_AN_ANSWER = """(ending) => {
  const real = fetch;
  window.fetch = async (request) => {
    const answer = await real(request);
    if (request.method !== "POST" || !request.url.endsWith(ending)) return answer;
    window.fetch = real;
    throw new TypeError("Failed to fetch");
  };
}"""
REPORT = "Sales report (1) R&D, 50%25 + #2 été.xlsx"


def items(api, route):
    return ok(api.get(route))["items"]


def test_a_second_press_makes_nothing_more_until_the_first_is_answered(page, api):
    api.apply(workflow(bash("a"), name="daily-sales"))
    dialog = page.get_by_role("dialog")
    for made in (1, 2):
        page.goto("workflows/daily-sales")
        press(page, "Run")
        page.evaluate(LOSE_AN_ANSWER, "/runs")
        press(dialog, "Run")
        expect(dialog.get_by_role("alert")).to_contain_text("connection to Headrace was lost")
        press(dialog, "Run")
        page.wait_for_url("**/runs/*")
        assert len(items(api, "runs")) == made

    page.goto("tokens")
    press(page, "New token")
    dialog.get_by_label("Name").fill("ci")
    dialog.get_by_role("button", name="Create").dblclick(delay=80)
    expect(dialog.get_by_role("textbox", name="Token")).to_be_visible()
    assert len(items(api, "tokens")) == 1

    newest = items(api, "runs")[0]["id"]
    page.goto(f"runs/{newest[-8:]}")
    expect(page.get_by_role("searchbox")).to_have_value(newest[-8:])
    for search, rows in ((newest[-8:], 1), ("Y-SAL", 2), ("%", 0)):
        page.get_by_role("searchbox").fill(search)
        expect(page.get_by_role("row").filter(has_text="daily-sales")).to_have_count(rows)
    page.keyboard.press("Control+k")
    dialog.get_by_role("combobox").fill(newest[-8:])
    dialog.get_by_role("option", name="of daily-sales").click()
    page.wait_for_url(f"**/runs/{newest}*")

    page.goto("workflows/daily-sales/edit")
    run_draft = page.get_by_role("button", name="Run", exact=True)
    run_draft.wait_for()
    page.evaluate(LOSE_AN_ANSWER, "/runs")
    run_draft.click()
    expect(page.get_by_role("alert")).to_contain_text("was lost")
    with page.expect_response(lambda each: "idempotent-replayed" in each.headers):
        run_draft.click()
    assert len(items(api, "runs")) == 3


def test_files_members_and_workspaces(page, api):
    dialog, name = page.get_by_role("dialog"), new_user(api, "admin")
    page.goto("files")
    page.locator("input[type=file]").set_input_files(
        [
            {"name": each, "mimeType": "text/csv", "buffer": b"x"}
            for each in ("a*b", REPORT, *"cdef")
        ]
    )
    expect(page.get_by_role("alert")).to_contain_text("6 files: 5 uploaded, 1 failed\na*b: Name")
    page.get_by_label("Search files").fill("50%")
    expect(page.get_by_role("row")).to_have_count(2)
    press(page, REPORT)
    saved, _ = download(page, "Download version 1")
    assert saved in (REPORT, REPORT.replace("%", "_"))  # Firefox saves no name with a %
    press(dialog, "Close")
    press(page, "Dismiss")

    page.goto("members")
    press(page, "Add a member")
    dialog.get_by_label("Name").fill(name.upper())
    press(dialog, "Add")
    expect(dialog.get_by_role("alert")).to_contain_text("a member already, with the role admin")
    press(dialog, "Back")
    press(page, f"Actions for {name}")
    press(page, "Remove", "menuitem")
    press(dialog, "Remove")
    expect(dialog.get_by_role("alert")).to_contain_text("is the last admin")
    press(dialog, "Back")

    other = f"{api.workspace}-new"
    press(page, f"Workspace {api.workspace}")
    press(page, "New workspace", "menuitem")
    dialog.get_by_label("Name").fill(other)
    press(dialog, "Create")
    page.wait_for_url(f"**/w/{other}")
    page.goto(f"../{other}/workspaces?search={other}")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_role("button", name=f"Delete {other}")).to_be_in_viewport()
    page.set_viewport_size({"width": 1440, "height": 900})
    press(page, f"Delete {other}")
    dialog.get_by_label("Type its name").fill(other)
    assert_accessible(page)
    press(dialog, "Delete")
    expect(page.get_by_role("button", name="Workspace default")).to_be_visible()
    assert api.get(at(api, f"workspaces/{other}")).status_code == 404
