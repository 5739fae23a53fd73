import textwrap

from tests.support.api import bash, job, ok, workflow

SALES = """
    kind: Workspace
    params: {bucket: lake, company: {value: acme, constant: true}}
    ---
    kind: Connection
    name: shop
    url: https://etl:hunter2hunter2@localhost/api
    ---
    kind: Script
    name: greet
    language: bash
    text: |
      echo "${company} ${region}"
    params: {region: {}}
    ---
    kind: Workflow
    name: sales
    params:
      region: eu
      day: "#{Job.getYesterday('yyyy-MM-dd')}"
    jobs:
      - {name: a, type: bash, use: greet, timeout: 90}
"""


def changes(items):
    return {each["name"]: (each["change"], each["version"]) for each in items}


def names(api, path):
    return [each["name"] for each in ok(api.get(path))["items"]]


def test_only_a_change_makes_a_version(api):
    assert set(changes(api.apply(SALES)).values()) == {("created", 1)}
    assert set(changes(api.apply(SALES.replace("90", "1m30s"))).values()) == {("unchanged", 1)}
    changed = changes(api.apply(SALES.replace("region: eu", "region: us")))
    assert (changed["sales"], changed["greet"]) == (("updated", 2), ("unchanged", 1))


def test_all_errors_come_at_once_with_their_lines_and_nothing_is_saved(api):
    text = """\
        kind: Workflow
        name: fine
        jobs: [{name: a, type: bash, script: "true"}]
        ---
        kind: Workflow
        name: broken
        jobs:
          - {name: a, type: bash, script: x, after: [b]}
          - {name: b, type: bash, script: x, after: [a]}
          - {name: c, type: bash, script: x, timout: 5s}
          - {name: d, type: query, sql: select 1, connection: none}
          - {name: e, type: bash, script: x, after: [dd]}
    """
    response = api.post("apply", files={"file": ("sales.yaml", textwrap.dedent(text))})
    errors = response.json()["errors"]
    assert (response.status_code, {each["file"] for each in errors}) == (422, {"sales.yaml"})
    assert [each["line"] for each in errors] == [8, 10, 11, 12]
    assert names(api, "workflows") == []


def test_a_change_that_would_break_a_stored_workflow_is_refused(api):
    api.apply(SALES)
    response = api.try_apply(
        {"kind": "Script", "name": "greet", "language": "sql", "text": "select 1"}
    )
    assert response.status_code == 422
    assert response.json()["detail"].startswith('workflow "sales": this change would break it')
    response = api.delete("scripts/greet")
    assert (response.status_code, response.json()["detail"]) == (
        409,
        'script "greet" is used by workflow "sales"',
    )


def test_a_deleted_workflow_keeps_its_runs_and_its_numbering(api):
    run = api.run_jobs(bash("a", "echo kept"))
    ok(api.delete("workflows/w"))
    assert (api.get("workflows/w").status_code, api.post("workflows/w/runs").status_code) == (
        404,
        404,
    )
    assert job(api.read(run), "a")["output"] == "kept"
    assert changes(api.apply(workflow(bash("a")))) == {"w": ("created", 2)}


def test_a_draft_is_tried_compared_submitted_and_rolled_back(api):
    api.apply(workflow(bash("a", "echo one")))
    assert changes(api.apply(workflow(bash("a", "echo two")), draft=True)) == {"w": ("drafted", 1)}
    live, trial = api.run(), api.run(draft=True)
    assert [(job(run, "a")["output"], run["version"]) for run in (live, trial)] == [
        ("one", 1),
        ("two", None),
    ]
    diff = ok(api.get("workflows/w/compare"))["diff"].splitlines()
    assert [line[0] + line.split()[-1] for line in diff if "echo" in line] == ["-one", "+two"]
    submitted = ok(api.post("workflows/w/submit"))
    assert (submitted["version"], submitted["has_draft"], job(api.run(), "a")["output"]) == (
        2,
        False,
        "two",
    )
    assert ok(api.post("workflows/w/rollback"))["version"] == 3
    assert job(api.run(), "a")["output"] == "one"
    versions = ok(api.get("workflows/w/versions"))["items"]
    assert [(each["version"], each["note"]) for each in versions] == [
        (3, "back to version 1"),
        (2, None),
        (1, None),
    ]


def test_a_draft_changes_nothing_that_runs(api):
    api.apply(SALES)
    edited = SALES.replace('echo "', 'echo "new ')
    api.apply(edited.replace("region: eu", "region: us"), draft=True)
    assert job(api.run("sales"), "a")["output"] == "acme eu"
    assert job(api.run("sales", draft=True), "a")["output"] == "new acme us"
    assert api.try_apply(SALES.replace("localhost", "elsewhere"), draft=True).status_code == 409


def test_a_draft_of_a_script_alone_can_be_tried_through_its_workflow(api):
    api.apply(SALES)
    api.apply(SALES.replace('echo "', 'echo "new '), draft=True)
    assert job(api.run("sales", draft=True), "a")["output"] == "new acme eu"


def test_two_who_edit_at_once_get_a_conflict(api):
    api.apply(workflow(bash("a")))
    response = api.get("workflows/w")
    read, etag = response.json(), {"If-Match": response.headers["ETag"]}
    ok(api.put("workflows/w", json=read | {"description": "Ann's"}))
    assert api.put("workflows/w", json=read | {"description": "Bob's"}).status_code == 409
    assert api.put("workflows/w", json=workflow(bash("b")), headers=etag).status_code == 412
    assert ok(api.get("workflows/w"))["description"] == "Ann's"
    assert "owner" not in ok(api.get("workflows/w/versions/2"))

    api.apply(workflow(bash("anns")), draft=True, author="ann")
    assert api.try_apply(workflow(bash("bobs")), draft=True, author="bob").status_code == 409
    api.apply(workflow(bash("bobs")))
    draft = ok(api.get("workflows/w?draft=true"))
    ok(api.put("workflows/w?draft=true", json=draft | {"description": "still Ann's"}))
    assert api.delete("workflows/w/draft", headers=etag).status_code == 412
    assert api.post("workflows/w/submit").status_code == 409
    assert ok(api.post("workflows/w/submit", json={"force": True}))["jobs"][0]["name"] == "anns"


def test_a_dry_run_shows_the_difference_and_saves_nothing(api):
    api.apply(SALES)
    items = api.apply(
        SALES.replace("region: eu", "region: us").replace("hunter2", "hunter3"), dry_run=True
    )
    diffs = {each["name"]: each["diff"] for each in items if each["diff"]}
    assert "+  region: us" in diffs["sales"]
    assert "hunter" not in diffs["shop"]
    assert ok(api.get("workflows/sales"))["version"] == 1


def test_prune_removes_only_what_the_same_source_made(api):
    one, two, three = (workflow(bash("a"), name=name) for name in ("one", "two", "three"))
    api.apply(one, two, source="ours")
    api.apply(three, source="theirs")
    assert api.try_apply("kind: [", source="ours", prune=True).status_code == 422
    assert changes(api.apply(one, source="ours", prune=True))["two"] == ("deleted", None)
    assert names(api, "workflows") == ["one", "three"]


def test_export_then_apply_changes_nothing(api):
    api.apply(SALES)
    exported = api.get("export").text
    assert "hunter2" not in exported
    assert set(changes(api.apply(exported)).values()) == {("unchanged", 1)}


def test_a_portable_export_names_what_must_be_set_again(stack, api):
    api.apply(SALES)
    exported, other = api.get("export?portable=true").text, stack.api()
    detail = other.try_apply(exported).json()["detail"]
    assert [word in detail for word in ("bucket", "region", "password", "company", '"day"')] == [
        True
    ] * 3 + [False] * 2
    values = "bucket: pond\nregion: us\nConnection/shop/url.password: another-one\n"
    ok(
        other.post(
            "apply", files={"file": ("all.yaml", exported), "values": ("values.yaml", values)}
        )
    )
    assert job(other.run("sales"), "a")["output"] == "acme us"


def test_lists_filter_by_owner_tag_label_and_text(api):
    api.apply(
        workflow(bash("a"), name="one", owner="ann", tags=["x", "y"], labels={"cost": "1"}),
        workflow(
            bash("a"), name="two", tags=["x"], labels={"cost": "2"}, description="Daily SALES"
        ),
        workflow(bash("a"), name="三"),
    )
    expected = {
        "owner=ann": ["one"],
        "owner=admin": ["two", "三"],
        "tag=x": ["one", "two"],
        "tag=x&tag=y": ["one"],
        "label=cost": ["one", "two"],
        "label=cost=2": ["two"],
        "search=sales": ["two"],
        "limit=1&cursor=one": ["two"],
    }
    assert {query: names(api, f"workflows?{query}") for query in expected} == expected


def test_a_file_applied_alone_stays_its_folders(api):
    one, two = (workflow(bash("a"), name=name) for name in ("one", "two"))
    api.apply(one, two, source="repo:/flows")
    api.apply(one, two, source="repo:/flows/a.yaml")
    assert "two" not in changes(api.apply(one, source="repo:/flows/a.yaml", prune=True))
    assert changes(api.apply(one, source="repo:/flows", prune=True))["two"] == ("deleted", None)
