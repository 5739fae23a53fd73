from playwright.sync_api import expect

from tests.support.api import workflow
from tests.support.browser import assert_accessible, press
from tests.support.jobs import gate


def test_a_connection_shows_who_uses_it_and_its_limit_is_raised_in_place(page, api, scratch):
    api.apply(
        {"kind": "Connection", "name": "db", "url": "postgresql://h/d", "max_active_jobs": 1},
        workflow(gate("load", scratch, connections={"DB": "db"}, for_each=[1, 2, 3])),
    )
    api.start()
    page.goto("connections")
    expect(page.get_by_role("row").filter(has_text="db")).to_contain_text(
        "1 of 1 in use, 2 waiting"
    )
    press(page, "db", role="link")
    expect(page.get_by_role("link", name="w / load, item 0")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Max active jobs").fill("2")
    press(page, "Save")
    expect(page.get_by_text("2 of 2 in use, 1 waiting")).to_be_visible()
    (scratch / "open").touch()
    expect(page.get_by_text("0 of 2 in use")).to_be_visible()
