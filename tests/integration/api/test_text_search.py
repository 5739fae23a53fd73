"""`search` finds a part of a name, in any case, on every page of every list."""

from tests.support.api import bash, ok, workflow
from tests.support.people import at

NAMES = ["Été_a", "x-été_b", "étéXc", "winter"]


def found(api, route, search, key="name"):
    params, items = {"search": search, "limit": 1}, []
    while params.get("cursor", True):
        page = ok(api.get(route, params=params))
        items += page["items"]
        params["cursor"] = page["next"]
    return sorted(each[key] for each in items)


def test_every_list_is_searched_alike(api):
    daily = {"frequency": "daily", "start": "2020-01-01T00:00"}
    day = {"from": "2020-01-01T00:00", "to": "2020-01-01T00:00"}
    api.apply(*(workflow(bash("a"), name=name, schedules=[daily]) for name in NAMES))
    for name in NAMES:
        ok(api.post(f"workflows/{name}/backfills", json=day))
        ok(api.post("events", params={"type": name}, json={}))
        ok(api.post("tokens", json={"name": name}))
        api.secret(name, "a value")
    lists = {"runs": "workflow", "backfills": "workflow", "events": "type"}
    for route in ("workflows", "overview/workflows", "secrets", "tokens", "members", *lists):
        key = lists.get(route, "name")
        assert found(api, route, " ÉTÉ_", key) == sorted(NAMES[:2]), route
        assert found(api, route, "_b x-", key) == ["x-été_b"], route
        assert found(api, route, "%", key) == found(api, route, r"[.\(", key) == [], route
    assert found(api, "workflows", " ") == []
    for name in NAMES:
        ok(api.put(f"files/in/{name}", content="x"))
    assert found(api, "files", "e\u0301TÉ_") == ["in/x-été_b", "in/Été_a"]
    assert found(api, at(api, "workspaces"), api.workspace[3:].upper()) == [api.workspace]
    assert found(api, "audit", "ÉTÉ_B adm definitions", "action") == ["definitions.apply"]
    assert found(api, "audit", "INT secret.", "target") == ["secrets/winter"]
    assert found(api, "audit", "role: winter", "action") == ["token.create"]
    made = f"workspace.create {api.workspace[3:]}"
    assert found(api, at(api, "audit"), made, "workspace") == [api.workspace]
    assert found(api, "audit", made) == []
    assert ok(api.get("runs", params={"workflow": "wint"}))["items"] == []


def test_a_run_is_found_by_the_end_of_its_id(api):
    api.apply(workflow(bash("a")))
    run, _ = api.start(), api.start()
    assert found(api, "runs", run["id"][-8:].upper(), "id") == [run["id"]]
