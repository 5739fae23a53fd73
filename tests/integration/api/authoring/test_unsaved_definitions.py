"""What an editor asks of the API while a definition is not saved yet."""

from datetime import datetime

from tests.support.api import bash, ok, workflow


def check(api, definition):
    return ok(api.post("/check", params={"kind": definition["kind"]}, json=definition))


def names(api, kind, **params):
    return [
        each["name"] for each in ok(api.get("/names", params={"kind": kind, **params}))["items"]
    ]


def test_a_check_gives_each_problem_its_place_and_saves_nothing(api):
    script = "echo é ${jobs.nope.output}"
    found = check(api, workflow(bash("a", script), bash("b", timeout="soon"), {"type": "sql"}))
    places = {(*each["path"], each.get("offset")) for each in found["problems"]}
    assert places >= {
        ("jobs", 0, "script", script.index("$")),
        ("jobs", 1, "timeout", None),
        ("jobs", 2, "connection", None),
    }
    assert check(api, workflow(bash("a")))["problems"] == []
    assert names(api, "Workflow") == []
    assert api.post("/check", params={"kind": "Flow"}, json={}).status_code == 422


def test_a_check_tells_what_would_be_stored_as_a_secret(api):
    masked = {"key": {"value": "x", "masked": True}}
    api.apply({"kind": "Script", "name": "s", "language": "bash", "text": "true", "params": masked})
    job = {"name": "a", "type": "bash", "use": "s", "params": {"key": "hunter2"}}
    assert check(api, workflow(job))["credentials"] == [["jobs", 0, "params", "key"]]


def test_what_a_change_would_break_elsewhere_has_no_path(api):
    connection = {"kind": "Connection", "name": "db", "url": "postgresql://db/dw"}
    api.apply(connection, workflow({"name": "a", "type": "sql", "connection": "db", "sql": "x"}))
    (problem,) = check(api, connection | {"url": "https://db"})["problems"]
    assert "would break it" in problem["message"] and "path" not in problem


def test_names_are_those_that_a_definition_can_use(api):
    api.apply(
        {"kind": "Cluster", "name": "Übersee", "master": "yarn"},
        {"kind": "Connection", "name": "db", "url": "postgresql://db/dw", "password": "hunter2"},
    )
    api.secret("key", "x")
    ok(api.put("/files/in/a.csv", content=b"a"))
    assert names(api, "Cluster") == ["local", "Übersee"]
    assert names(api, "Cluster", cursor="local") == names(api, "Cluster", search="BER")
    assert (names(api, "Secret"), names(api, "File")) == (["key"], ["in/a.csv"])
    (found,) = ok(api.get("/names", params={"kind": "Expression", "search": "yesterday"}))["items"]
    assert (found["name"], len(found["arguments"])) == ("Job.getYesterday", 1)


def test_a_schedule_is_said_in_words_with_its_next_fires(api):
    schedule = {"frequency": "weekly", "weekdays": ["mon"], "start": "2020-01-01T02:30"}
    body = {"schedule": schedule, "timezone": "Asia/Tokyo", "count": 3}
    found = ok(api.post("/preview/schedule", json=body))
    assert found["words"] == "every Monday at 02:30 Asia/Tokyo"
    times = [datetime.fromisoformat(each["fires_at"]) for each in found["fires"]]
    assert [f"{time:%a %H:%M %z}" for time in times] == ["Mon 02:30 +0900"] * 3
    refused = api.post("/preview/schedule", json={"schedule": {"cron": "61 * * * *"}})
    assert (refused.status_code, refused.json()["errors"][0]["path"][-1]) == (422, "cron")


def test_creating_never_replaces_what_exists(api):
    only_new = {"If-None-Match": "*"}
    ok(api.put("/workflows/w?draft=true", json=workflow(bash("a")), headers=only_new))
    assert api.put("/workflows/w", json=workflow(bash("b")), headers=only_new).status_code == 412


def test_a_sample_sees_the_parameters_that_it_is_given(api):
    ok(api.put("/files/eu.csv", content=b"id\n7\n"))
    found = ok(api.post("/sample", json={"file": "${region}.csv", "params": {"region": "eu"}}))
    assert found["rows"] == [[7]]
    masked = {"file": "eu.csv", "params": {"key": {"value": "x", "masked": True}}}
    assert api.post("/sample", json=masked).status_code == 422


def test_both_schemas_are_served(api):
    root = str(api.base_url).partition("/workspaces/")[0]
    assert "BashJob" in ok(api.get(f"{root}/schema"))["$defs"]
    plain = ok(api.get(f"{root}/schema/plain"))
    assert plain["jobs"]["bash"]["properties"]["env"]["additionalProperties"]["language"] == "text"
    assert plain["sampled"]["sync"] == ["source"]
