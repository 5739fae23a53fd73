"""`rollback --project` undoes one apply as a whole."""

from tests.support.api import bash, ok, workflow
from tests.support.people import service
from tests.support.snapshots import apply_project

ONE, TWO, THREE = ({"n.txt": str(number)} for number in (1, 2, 3))
W, SIBLING, OLD, NEW = (workflow(bash("a", "cat n.txt"), name=n) for n in ("w", "s", "old", "new"))
A, B = "a" * 40, "b" * 40
ROUTE = "projects/shop/rollback"


def code(api):
    return {each["name"]: each["snapshot"] for each in ok(api.get("workflows"))["items"]}


def test_each_rollback_undoes_one_more_apply_with_what_it_created_and_pruned(api):
    assert api.post(ROUTE).status_code == 404
    whole = {"source": "repo", "prune": True, "clean": True}
    one = apply_project(api, ONE, W, SIBLING, OLD, commit=A, **whole)
    two = apply_project(api, TWO, W, SIBLING, NEW, commit=B, **whole)
    for _ in range(2):  # the second changes nothing
        three = apply_project(api, THREE, W, SIBLING, NEW, **whole)
    apply_project(api, ONE, W, draft=True)

    plan = ok(api.post(ROUTE, json={"dry_run": True}))
    assert service(api, "weak", "editor", []).post(ROUTE).status_code == 403
    assert code(api) == {"w": three, "s": three, "new": three}
    assert ok(api.post(ROUTE, json={"apply": plan["apply"]})) == plan
    assert api.post(ROUTE, json={"apply": plan["apply"]}).status_code == 409
    assert code(api) == {"w": two, "s": two, "new": two}

    fates = {each["name"]: each["change"] for each in ok(api.post(ROUTE))["items"]}
    assert fates == {"w": "updated", "s": "updated", "new": "deleted", "old": "restored"}
    assert code(api) == {"w": one, "s": one, "old": one}
    restored, run = ok(api.get("workflows/old")), api.run()
    assert (restored["source"], bool(restored["stopped_by"])) == ("repo", True)
    assert (run["jobs"][0]["output"], run["commit"], run["clean"]) == ("1", A, True)
    assert "first apply" in api.post(ROUTE).json()["detail"]

    apply_project(api, THREE, W, SIBLING, OLD, **whole)
    ok(api.post(ROUTE))
    assert code(api) == {"w": one, "s": one, "old": one}


def test_the_command_names_what_stays_and_undoes_an_edit_only_by_force(api, headrace):
    one = apply_project(api, ONE, W, SIBLING)
    calendar = {"kind": "Calendar", "name": "days"}
    two = apply_project(api, TWO, W, SIBLING, calendar)
    assert "other code of project shop: workflow s." in headrace("rollback", "w").stderr
    ok(api.put("workflows/s", json=SIBLING | {"description": "mine"}))

    said = headrace("rollback", "--project", "shop", "--dry-run").stdout
    assert "workflow w is already as it was" in said and "calendar days stays" in said
    assert "changes to workflow s" in headrace("rollback", "--project", "shop", status=1).stderr
    assert api.post(ROUTE).status_code == 409
    assert code(api) == {"w": one, "s": two}
    assert "1 updated" in headrace("rollback", "--project", "shop", "--force").stdout
    assert code(api) == {"w": one, "s": one}


def test_a_rollback_keeps_to_its_project_and_gives_back_what_the_apply_took_over(api):
    def version(name, text, project=None):
        return workflow({"name": "a", "type": "approval"}, name=name) | {
            "description": text,
            "project": project,
        }

    def descriptions():
        names = ("w", "theirs", "free")
        return [ok(api.get(f"workflows/{name}")).get("description") for name in names]

    for text in ("1", "2"):  # as an export holds them
        api.apply(version("w", text, "shop"), version("theirs", text, "lab"), version("free", text))
    ok(api.post(ROUTE))
    assert descriptions() == ["1", "2", "2"]

    apply_project(api, ONE, W, version("theirs", "3"), source="repo", force=True)
    ok(api.post(ROUTE))
    apply_project(api, ONE, W, source="repo", prune=True)
    assert descriptions()[1:] == ["2", "2"]
