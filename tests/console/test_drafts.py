"""Two people edit one definition, and neither loses work."""

import re

from playwright.sync_api import expect

from tests.console.test_editor import draft, field, node, save, storage, write
from tests.support.api import bash, ok, workflow
from tests.support.browser import assert_accessible, press
from tests.support.people import service


def scripts(api):
    return [each["script"] for each in draft(api)["jobs"]]


def save_as(colleague, index, script):
    read = draft(colleague)
    read["jobs"][index]["script"] = script
    ok(colleague.put("workflows/w?draft=true", json=read))


def menu(page, item):
    press(page, "More actions")
    press(page, item, "menuitem")


def test_edits_merge_undo_keeps_a_colleagues_and_a_lost_draft_comes_back(page, api):
    api.apply(workflow(bash("a", "echo a0"), bash("b", "echo b0")))
    ben, dialog = service(api, "ben", "editor"), page.get_by_role("dialog")
    page.goto("workflows/w/edit?job=a")
    write(field(page, "Script"), "echo a1")
    held = []
    page.route("**/workflows/w?draft=true", lambda route: held.append(route), times=1)
    with page.expect_request(lambda request: request.method == "PUT"):
        page.keyboard.press("Control+s")
    page.keyboard.type("1")
    page.keyboard.press("Control+Enter")
    held[0].continue_()
    expect(page.get_by_role("log")).to_contain_text("a11")
    press(page, "Close the run")

    save_as(ben, 1, "echo b1")
    press(page, "Run job")
    expect(page.get_by_text("Took in changes to job b, by ben")).to_be_visible()
    press(page, "Undo")
    save(page)
    hers, his = scripts(api)
    assert (hers != "echo a11", his) == (True, "echo b1")

    write(field(page, "Script"), "echo mine")
    save_as(ben, 0, "echo his")
    save_as(ben, 1, "echo b2")
    page.keyboard.press("Control+s")
    expect(dialog).to_contain_text("the script of job a conflict with those saved by ben (2")
    page.keyboard.type(" typing on\n")
    expect(field(page, "Theirs")).to_contain_text("echo his")
    expect(field(page, "Mine")).to_contain_text(re.compile("echo mine.*echo b2"))
    assert_accessible(page)
    press(page, "Use theirs")
    expect(field(page, "Script")).to_have_text("echo his")
    press(page, "Put mine back")
    save(page)
    assert scripts(api) == ["echo mine", "echo b2"]

    menu(page, "Discard the draft")
    expect(dialog).to_contain_text("work by ben and you")
    save_as(ben, 1, "echo b3")
    press(dialog, "Discard")
    expect(dialog).to_contain_text("Nothing was done")
    press(dialog, "Discard")
    expect(field(page, "Script")).to_have_text("echo a0")
    menu(page, "Earlier drafts")
    expect(dialog).to_contain_text("Discarded by you")
    expect(dialog).to_contain_text(re.compile(r"\+\s+script: echo b3"))
    assert_accessible(page)
    press(dialog, "Restore")
    expect(field(page, "Script")).to_have_text("echo mine")

    assert ben.delete("workflows/w").status_code == 204
    page.reload()
    press(page, "Earlier drafts")
    press(dialog, "Restore")
    expect(field(page, "Script")).to_have_text("echo mine")
    assert scripts(api) == ["echo mine", "echo b3"]


def test_submit_takes_in_what_others_did_and_shows_it_first(page, api):
    jobs = [bash(name, f"echo {name}0") for name in "abc"]
    api.apply(workflow(*jobs))
    ben, dialog = service(api, "ben", "editor"), page.get_by_role("dialog")
    page.goto("workflows/w/edit?job=a")
    write(field(page, "Script"), "echo a1")
    save_as(ben, 1, "echo b1")
    page.reload()
    expect(page.get_by_text("Newer changes were saved by ben")).to_be_visible()
    ben.apply(workflow(*jobs[:2], bash("c", "echo hotfix")))
    press(page, "Submit")
    expect(dialog).to_contain_text(re.compile(r"replaces version 2.*echo a1.*echo b1", re.S))
    field(page, "Note").fill("together")
    save_as(ben, 1, "echo unseen")
    press(dialog, "Submit")
    expect(dialog).to_contain_text(re.compile(r"Not submitted yet.* by ben.*echo unseen", re.S))
    assert draft(api)["version"] == 2
    assert_accessible(page)
    press(dialog, "Submit")
    expect(page.get_by_text("Version 3", exact=True)).to_be_visible()
    assert scripts(api) == ["echo a1", "echo unseen", "echo hotfix"]
    assert ok(api.get("workflows/w/versions"))["items"][0]["note"] == "together"
    node(page, "c").click()
    press(page, "Undo")
    expect(field(page, "Script")).to_have_text("echo hotfix")


def test_keys_of_a_connection_merge_and_its_password_stays(page, api):
    connection = {"kind": "Connection", "name": "db", "url": "postgresql://u@127.0.0.1:1/db"}
    api.apply(connection | {"password": "first"})
    page.goto("connections/db")
    write(field(page, "URL"), "postgresql://u@127.0.0.1:1/other")
    api.apply(connection | {"password": "second"})
    theirs = ok(api.get("connections/db"))["password"]
    save(page)
    expect(page.get_by_text("Took in changes to the password, by you, in another")).to_be_visible()
    stored = ok(api.get("connections/db"))
    assert (stored["url"], stored["password"]) == ("postgresql://u@127.0.0.1:1/other", theirs)

    # The page is left before a save is answered, and after more was typed.
    held = []
    field(page, "Password").fill("third")
    page.route("**/api/**/connections/db", lambda route: held.append(route), times=1)
    with page.expect_request(lambda request: request.method == "PUT"):
        page.keyboard.press("Control+s")
    write(field(page, "URL"), "postgresql://u@127.0.0.1:1/last")
    page.get_by_role("navigation").get_by_role("link", name="Runs").click()
    expect(field(page, "URL")).to_be_hidden()
    assert "third" not in storage(page)
    held[0].continue_()
    page.wait_for_function("() => !JSON.stringify(localStorage).includes('TYPE_IT_AGAIN')")
    page.go_back()
    expect(page.get_by_text("Your unsaved work is back")).to_be_visible()
    save(page)
    stored = ok(api.get("connections/db"))
    assert stored["url"].endswith("/last")
    assert stored["password"] != theirs
