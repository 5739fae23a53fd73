from playwright.sync_api import expect

from tests.console.test_operations import confirm
from tests.support.browser import assert_accessible, press
from tests.support.stack import ask


def test_a_watermark_is_shown_set_and_reset(page, api, warehouse):
    ask(warehouse, "create table orders as select 12345 as id")
    api.run_jobs(
        {
            "name": "copy",
            "type": "sync",
            "source": {"connection": "warehouse", "table": "orders"},
            "target": {"connection": "warehouse", "table": "copied", "create": True},
            "mode": "upsert",
            "keys": "id",
            "incremental": {"column": "id"},
        }
    )
    page.goto("workflows/w?tab=watermarks")
    row = page.get_by_role("row").filter(has_text="orders on warehouse")
    expect(row).to_contain_text("12345")
    assert_accessible(page)
    press(page, "Set the watermark of copy")
    page.get_by_label("Value").fill("67890")
    confirm(page, "Set")
    expect(row).to_contain_text("67890")
    press(page, "Reset the watermark of copy")
    confirm(page, "Reset")
    expect(page.get_by_text("No watermarks")).to_be_visible()
