from playwright.sync_api import expect

from tests.support.api import bash, job, query, workflow
from tests.support.browser import assert_accessible, press, signed_in, watched_page
from tests.support.people import login, new_user


def test_an_approver_finds_the_question_on_home_rejects_it_and_is_asked_again(
    browser, page, api, warehouse
):
    name = new_user(api, "viewer")
    asking = {"name": "ok", "type": "approval", "after": ["totals"], "table": "totals"}
    api.apply(
        workflow(
            query("totals", "select generate_series(71, 79) as n", limit=2),
            asking | {"text": "Publish <b>these</b>?", "approvers": [name]},
            bash("publish", after=["ok"]),
        )
    )
    run = api.start()
    page.goto(f"runs/{run['id']}")
    expect(page.get_by_text(f"You cannot decide: only {name} may")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    with watched_page(browser, api, **signed_in(api, login(api, name).token)) as theirs:
        theirs.goto("")
        waiting = theirs.get_by_role("region", name="Waiting for your approval")
        waiting.get_by_role("link", name="Publish <b>these</b>?").click()
        expect(theirs.get_by_role("cell", name="72")).to_be_visible()
        expect(theirs.get_by_text("the query returned more")).to_be_visible()
        assert_accessible(theirs)
        press(theirs, "Reject")
        theirs.get_by_label("Comment").fill("March is missing")
        press(theirs.get_by_role("dialog"), "Reject")
        decision = theirs.get_by_role("status", name="Decision")
        expect(decision).to_contain_text(f"Rejected by {name}")
        expect(decision).to_contain_text("March is missing")

        api.command(api.finish(run), "rerun")
        theirs.goto(f"runs/{run['id']}")
        press(theirs, "Approve")
        press(theirs.get_by_role("dialog"), "Approve")
        expect(decision).to_contain_text(f"Approved by {name}")
    assert job(api.finish(run), "publish")["state"] == "succeeded"
