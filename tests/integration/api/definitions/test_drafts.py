"""A draft says whose work it holds, and can be got back whatever became of it."""

from tests.support.api import bash, job, ok, workflow
from tests.support.people import refusal, service


def save(who, word, **more):
    """As an editor does: over the draft that it has read."""
    seen = {"If-Match": who.get("workflows/w").headers["ETag"]}
    edited = workflow(bash("a", f"echo {word}"), **more)
    return ok(who.put("workflows/w?draft=true", json=edited, headers=seen))


def names(draft):
    return [each["name"] for each in draft["authors"]]


def restore(who, draft, **body):
    return who.post(f"workflows/w/drafts/{draft['id']}/restore", json=body)


def test_every_draft_is_listed_with_its_authors_and_its_end_and_can_be_restored(api):
    ann, ben = (service(api, name, "editor") for name in ("ann", "ben"))
    api.apply(workflow(bash("a")))
    save(ann, "hers")
    both = save(ben, "both")["draft"]
    assert "a draft by ann and ben" in ben.try_apply(workflow(bash("b")), draft=True).text
    api.apply(workflow(bash("b")), draft=True, force=True)
    ok(ann.post("workflows/w/submit"))
    save(ben, "dropped")
    assert ann.delete("workflows/w/draft").status_code == 204
    stale = ben.delete("workflows/w", headers={"If-Match": '"1"'})
    assert stale.json()["detail"] == 'workflow "w" was changed by ann since you opened it'
    save(ben, "last")

    listed = ok(api.get("workflows/w/drafts"))["items"]
    assert [
        (names(each), each["state"], each["ended_by"], each["based_on"]) for each in listed
    ] == [
        (["ben"], "current", None, 2),
        (["ben"], "discarded", "ann", 2),
        (["admin"], "submitted", "ann", 1),
        (["ann", "ben"], "replaced", "admin", 1),
        (["ann"], "replaced", "ben", 1),
    ]
    assert ok(api.get(f"workflows/w/drafts/{both['id']}"))["jobs"] == [bash("a", "echo both")]
    assert "editor" in refusal(restore(service(api, "vic", "operator"), both))
    assert restore(ann, both).status_code == 409
    restored = ok(restore(ann, both, force=True))
    assert (restored["jobs"], names(restored["draft"])) == (
        [bash("a", "echo both")],
        ["ben", "ann"],
    )
    assert ann.post("workflows/w/submit").status_code == 409  # it would undo version 2
    ann.apply(workflow(bash("a", "echo both")), draft=True, force=True)
    assert ok(ann.post("workflows/w/submit"))["version"] == 3
    entries = ok(api.get("audit", params={"action": "draft.restore"}))["items"]
    assert both["id"] in [(each["detail"] or {}).get("draft") for each in entries]

    api.apply(workflow(bash("a"), name="other"))
    assert api.get(f"workflows/other/drafts/{both['id']}").status_code == 404
    assert api.get(f"workflows/other/compare?new=draft-{both['id']}").status_code == 404


def test_a_deleted_workflows_draft_comes_back_with_its_password_for_its_author_alone(api):
    bob, eve = (service(api, name, "editor", ["secret/open*"]) for name in ("bob", "eve"))
    masked = {"pin": {"value": "hunter2", "masked": True}}
    bob.apply(workflow(bash("a", "printf %s ${pin} | wc -c"), params=masked), draft=True)
    assert api.delete("workflows/w").status_code == 204
    (draft,) = ok(bob.get("workflows/w/drafts"))["items"]
    assert (draft["state"], draft["ended_by"]) == ("deleted", "admin")
    shown = ok(bob.get(f"workflows/w/compare?new=draft-{draft['id']}"))["diff"]
    assert "${secret.sealed." in shown
    assert "hunter2" not in shown + bob.get(f"workflows/w/drafts/{draft['id']}").text
    assert "belongs to another" in refusal(restore(eve, draft))
    ok(restore(bob, draft))
    assert job(bob.run(draft=True), "a")["output"] == "7"
    assert ok(bob.post("workflows/w/submit"))["version"] == 1


def test_a_scripts_parameter_may_move_to_all_of_the_workflows_that_use_it(api):
    script = {"kind": "Script", "name": "s", "language": "python", "text": 'print("${day}")'}
    job = {"name": "j", "type": "python", "use": "s"}
    api.apply(script | {"params": {"day": "1"}}, workflow(job, params={"day": "2"}))
    api.apply(workflow(job, name="other"))
    assert 'still reads "day"' in api.try_apply(script).json()["detail"]
    api.apply(script, workflow(job, name="other", params={"day": "3"}))
