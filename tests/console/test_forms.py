"""The editor's forms change nothing that was not asked for, and say only what is so."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.test_editor import draft, field, node, save, show, storage, write
from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, press
from tests.support.site import serving

site = pytest.fixture(serving, name="site")

SCRIPT = "pass=1; echo '${key}' #{Job.getParam('key')} ${qing.a.result_data}"


def kept(page, text):
    page.wait_for_function("text => JSON.stringify(localStorage).includes(text)", arg=text)


def test_kept_work_is_as_it_was_in_each_tab_and_names_what_to_type_again(page, api):
    params = {"key": "customer_id", "pin": {"value": "0ld", "masked": True}}
    api.apply(workflow(bash("a"), bash("b", "pass=1", env={"KEY": "id"}), params=params))
    before = draft(api)
    page.on("dialog", lambda asked: asked.accept())
    page.goto("workflows/w/edit?job=a")
    write(field(page, "Script"), "echo first")
    field(page, "Job name").fill("load")
    kept(page, "load")

    other = page.context.new_page()
    other.goto("workflows/w/edit?job=a")
    expect(other.get_by_text("unsaved work on this, from another tab")).to_be_visible()
    write(field(other, "Script"), "echo second")
    kept(other, "echo second")
    other.close()
    page.reload()
    expect(field(page, "Job name")).to_have_value("load")
    press(page, "Open it here")
    node(page, "a").click()
    expect(field(page, "Script")).to_have_text("echo second")
    press(page, "Discard it")
    press(page, "Open it here")
    expect(node(page, "load")).to_be_visible()

    show(page, "Parameters")
    pin = field(page.get_by_role("group", name="Parameter 2"), "Value")
    pin.fill("hunter2")
    page.get_by_role("navigation").get_by_role("link", name="Runs").click()
    expect(pin).to_be_hidden()
    page.go_back()
    expect(pin).to_have_value("hunter2")
    page.reload()
    expect(page.get_by_text("Type “pin” again")).to_be_visible()
    assert "hunter2" not in storage(page)
    assert_accessible(page)
    for action in ("Save draft", "Run draft", "Submit"):
        show(page, "Alerts")
        press(page, action)
        expect(pin).to_be_visible()
    assert draft(api) == before
    press(page, "Use a secret as value")
    press(page, "Keep the stored one", "menuitem")
    save(page)
    after = draft(api)
    assert after["params"] == before["params"]
    assert after["jobs"] == [bash("load", "echo first"), before["jobs"][1]]


def test_names_are_followed_and_schedules_are_picked_also_on_a_phone(page, api):
    jobs = bash("a"), bash("c"), bash("b", SCRIPT, after=["a", "c"], env={"K": "${key}"})
    api.apply(workflow(*jobs, params={"key": "1"}))
    page.goto("workflows/w/edit?job=b")
    press(page, "Remove c from after")
    page.keyboard.press("Backspace")
    field(page, "After").blur()
    page.keyboard.press("Delete")
    field(page, "After").press_sequentially("c")
    page.keyboard.press("Control+z")
    expect(field(page, "After")).to_have_value("")

    node(page, "a").click()
    name = field(page, "Job name")
    name.fill("b")
    expect(page.get_by_text("There is a job named b already")).to_be_visible()
    name.press_sequentially("ase")
    page.keyboard.press("Control+z")
    expect(name).to_have_value("a")
    page.keyboard.press("Control+Shift+z")
    expect(name).to_have_value("base")

    page.set_viewport_size({"width": 390, "height": 800})
    show(page, "Parameters")
    field(page, "Parameter 1 name").clear()
    field(page, "Parameter 1 name").press_sequentially("column")
    show(page, "Triggers")
    press(page, "Add schedule")
    field(page, "Frequency").select_option("monthly")
    field(page, "Start").fill("2100-01-01T18:00")
    press(page, "Add a weekday")
    field(page, "Weekday 1").select_option("Thursday")
    page.get_by_role("button", name="More options").click()
    field(page, "Timezone").press_sequentially("new york\n")
    expect(page.get_by_text("Thursday of each month at 18:00 America/New_York")).to_be_visible()
    expect(page.get_by_label("Next fires")).to_contain_text("Thu 2100-01-28 18:00")
    assert_accessible(page)
    for control in page.locator(".page-head button, .toolbar button").all():
        expect(control).to_be_in_viewport(ratio=1)
    save(page)
    followed = SCRIPT.replace("key", "column").replace(".a.", ".base.")
    assert draft(api)["jobs"][2] == bash("b", followed, after=["base"], env={"K": "${column}"})

    show(page, "YAML")
    write(field(page, "YAML"), json.dumps(workflow(bash("a", "echo '${column}'"))))
    expect(page.get_by_text('still reads "column"')).to_be_visible()


def test_a_result_goes_with_what_it_rested_on_and_a_stored_password_stays(page, api, site):
    api.secret("token", "one")
    keys = {"url": site.on("/", (200, "")), "password": "pw", "headers": {"X": "${secret.token}"}}
    api.apply({"kind": "Connection", "name": "shop", "user": "etl", **keys})
    page.goto("connections/shop")
    field(page, "Password").fill("x")
    field(page, "Password").press("Backspace")
    press(page, "Test")
    expect(page.get_by_text("It works.")).to_be_visible()
    api.secret("token", "two")
    expect(page.get_by_text("has changed since the test")).to_be_visible()
    press(page, "Remove the password")
    expect(page.get_by_text("has changed since the test")).to_be_hidden()
    save(page)
    assert "password" not in ok(api.get("connections/shop"))

    page.goto("new-notifier")
    field(page, "Name").fill("team")
    field(page, "URL").fill("htp://hooks.example")
    expect(page.get_by_text('Did you mean "http://"?')).to_be_visible()
    field(page, "URL").fill(site.on("/hook", (200, "")))
    press(page, "Send a test")
    expect(page.get_by_text("The test message was accepted")).to_be_visible()
    assert json.loads(site.seen[-1].body)["when"] == "test"
    assert api.get("notifiers/team").status_code == 404
