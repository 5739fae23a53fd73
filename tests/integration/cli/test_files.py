import io
import os
import subprocess
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.stack import HEADRACE, environment

EXAMPLE = Path(__file__).parents[3] / "examples/files"
DATA = {"kind": "File", "name": "data", "path": "data"}


def changes(answer):
    return {each["name"]: each["change"] for each in answer["items"]}


def versions(api):
    return {each["name"]: each["version"] for each in ok(api.get("files"))["items"]}


def test_a_file_is_put_listed_fetched_and_deleted(headrace):
    headrace.write("a.csv", "one")
    assert "in/a.csv, version 1" in headrace("file", "put", "a.csv", "in/").stdout
    assert "Unchanged" in headrace("file", "put", "a.csv", "in/a.csv").stdout
    headrace("file", "put", "-", "in/a.csv", stdin="two")
    assert "in/a.csv" in headrace("file", "list", "in").stdout
    assert len(headrace.json("file", "versions", "in/a.csv")["items"]) == 2
    assert headrace("file", "get", "in/a.csv", "-", "--version", "1").stdout == "one"
    assert "--force" in headrace.refusal("file", "get", "in/a.csv")
    headrace("file", "get", "in/a.csv", "--force")
    headrace("file", "delete", "in/a.csv")
    assert "no file" in headrace.refusal("file", "get", "in/a.csv", "--force")
    assert [(each.name, each.read_text()) for each in headrace.folder.iterdir()] == [
        ("a.csv", "two")
    ]


def test_artifacts_are_listed_and_saved_at_their_paths(headrace, api):
    script = "mkdir out; echo ${item} > out/${item}; echo ${item} > same; chmod +x same"
    run = api.run_jobs(bash("j", script, for_each=["a", "b"], artifacts=["out", "same"]))["id"]
    listed = headrace.json("artifact", "list", run)["items"]
    assert [(each["item"], each["path"]) for each in listed][1:3] == [(0, "same"), (1, "out/b")]
    assert "--item" in headrace.refusal("artifact", "get", run, "j")
    assert headrace("artifact", "get", run, "j", "out/b", "--to", "-").stdout == "b\n"
    headrace("artifact", "get", run, "j", "--item", "0", "--to", "got")
    assert "--force" in headrace.refusal("artifact", "get", run, "j", "--item", "1", "--to", "got")
    saved = [each for each in sorted((headrace.folder / "got").rglob("*")) if each.is_file()]
    assert [(each.name, each.read_text(), os.access(each, os.X_OK)) for each in saved] == [
        ("a", "a\n", False),
        ("same", "a\n", True),
    ]


def test_a_terminal_shows_the_progress_of_an_upload(headrace):
    (headrace.folder / "large").write_bytes(bytes(3_000_000))
    started = headrace.start("file", "put", "large", terminal=True)
    assert started.finish() == 0
    assert "/3.0 MB" in started.output


def test_apply_uploads_only_what_has_changed(headrace, api):
    headrace.write("defs/all.yaml", DATA)
    for name in ("a.csv", "b.json", ".hidden"):
        headrace.write(f"defs/data/{name}", "[1]")
    assert changes(headrace.json("apply", "defs")) == {
        "data/a.csv": "created",
        "data/b.json": "created",
    }
    headrace.write("defs/data/a.csv", "other")
    diff = headrace("diff", "defs", "--exit-code", status=1).stdout
    assert ("file data/a.csv would be updated" in diff, "+5 bytes" in diff) == (True, True)
    assert "no drafts" in headrace("apply", "defs", "--draft", status=1).stderr
    assert versions(api) == {"data/a.csv": 1, "data/b.json": 1}
    headrace("apply", "defs")
    assert versions(api) == {"data/a.csv": 2, "data/b.json": 1}
    assert api.get("files/data/a.csv").text == "other"


def test_prune_deletes_only_the_files_that_this_source_made(headrace, api):
    headrace.write("defs/all.yaml", DATA, workflow(bash("a")))
    gone, _ = (headrace.write(f"defs/data/{name}", name) for name in "ab")
    ok(api.put("files/data/by-hand", content="x"))
    headrace("apply", "defs")
    gone.unlink()
    assert changes(headrace.json("apply", "defs", "--prune"))["data/a"] == "deleted"
    headrace.write("export.yaml", headrace("export").stdout)
    assert changes(headrace.json("apply", "export.yaml")) == {"w": "unchanged"}
    assert list(versions(api)) == ["data/b", "data/by-hand"]


def test_a_refused_apply_uploads_nothing(headrace, api):
    headrace.write("data", "x")
    headrace.write("all.yaml", DATA, workflow(bash("a", connections={"DB": "none"})))
    assert "Nothing was changed" in headrace("apply", "all.yaml", status=1).stderr
    assert (versions(api), ok(api.get("events"))["items"]) == ({}, [])


def test_the_api_alone_cannot_follow_a_path(api):
    assert "Use `headrace apply`" in api.try_apply(DATA).json()["detail"]
    refused = api.post("apply", content="no archive", headers={"Content-Type": "application/x-tar"})
    assert refused.status_code == 422


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("none.csv", "No such file"),
        ("../outside.csv", "leads out of"),
        ("starred", 'gives the name "data/*.csv"'),
        ("nested", "a group has no folders"),
    ],
)
def test_validate_says_what_is_wrong_with_a_path(offline, path, complaint):
    for name in ("outside.csv", "defs/starred/*.csv", "defs/nested/deeper/a.csv"):
        offline.write(name, "x")
    offline.write("defs/all.yaml", f"kind: File\nname: data\npath: {path}\n")
    first, _ = offline("validate", "all.yaml", cwd="defs", status=1).stdout.splitlines()
    assert (first.startswith("all.yaml:3:"), complaint in first) == (True, True)


def test_ordinary_names_are_uploaded_awaited_read_and_downloaded(headrace, api):
    put, group = "Sales report (1) R&D, 50%25 + #2?.csv", "Ada's $(files)"
    applied = ['-rf; `x` "y".txt', "报告\u202f1.txt", "Cafe\u0301.txt"]  # as a Mac writes them
    headrace.write(put, "n\n1\n")
    for name in applied:
        headrace.write(f"data/{name}", "x")
    jobs = [
        {"name": "wait", "type": "wait", "file": put},
        bash("read", "cat -- */Café.txt *.csv */* | xargs", files=[put, group], after=["wait"]),
    ]
    headrace.write("all.yaml", {"kind": "File", "name": group, "path": "data"}, workflow(*jobs))
    headrace("apply", "all.yaml")
    run = api.start()
    headrace("file", "put", put)
    assert job(api.finish(run), "read")["output"] == "xn 1 xxx"
    assert put in headrace("export").stdout
    assert [each["state"] for each in ok(api.get("events"))["items"]] == ["unmatched"] * 4
    (found,) = headrace.json("file", "list", "--search", "50%")["items"]
    assert found["name"] == put
    (headrace.folder / "out").mkdir()
    for name in (put, f"{group}/{applied[2]}"):
        headrace("file", "get", name, "out")
    assert (headrace.folder / "out" / put).read_text() == "n\n1\n"
    assert headrace.json("show", run["id"][-8:])["id"] == run["id"]


def test_the_example_prices_the_orders_that_are_uploaded(headrace, api):
    headrace("apply", EXAMPLE)
    headrace("file", "put", EXAMPLE / "orders.csv", "inbox/")
    (run,) = ok(api.get("runs"))["items"]
    assert job(api.finish(run), "total")["output"] == "172.00 EUR"


def test_a_result_is_saved_as_a_workbook(headrace, api, warehouse):
    sql = "select n, n * 1.25 as half, date '2027-01-04' as day from generate_series(1, 3) n"
    query = {"name": "q", "type": "query", "connection": "warehouse", "sql": sql, "limit": 2}
    route = f"runs/{api.run_jobs(query)['id']}/jobs/q/result"
    for form in ("csv", "xlsx"):
        assert api.get(route, params={"format": form}).headers["headrace-truncated"] == "true"
    done = subprocess.run(
        [HEADRACE, "result", "w", "--format", "xlsx"],
        env=environment(**headrace.settings),
        capture_output=True,
    )
    assert list(openpyxl.load_workbook(io.BytesIO(done.stdout)).active.values) == [
        ("n", "half", "day"),
        (1, 1.25, datetime.fromisoformat("2027-01-04")),
        (2, 2.5, datetime.fromisoformat("2027-01-04")),
    ]
    assert b"more than 2 rows" in done.stderr


def test_a_connection_is_tested_sampled_and_given_a_watermark(headrace, api, warehouse):
    assert "works: PostgreSQL" in headrace("connection", "test", "warehouse").stdout
    assert headrace("sample", "warehouse", "--sql", "select 7 as n").stdout.split() == ["n", "7"]
    table = {"connection": "warehouse", "table": "orders"}
    copy = {"name": "copy", "type": "sync", "source": table, "target": table | {"table": "copied"}}
    copy |= {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}}
    tokyo = {"cron": "0 0 * * *", "start": "2099-01-01", "timezone": "Asia/Tokyo"}
    api.apply(workflow(copy, schedules=[tokyo], params={"offset": "#{Job.getPlanTime('XXX')}"}))
    sampled = headrace("sample", "warehouse", "--sql", "select '${offset}' as n", "--workflow", "w")
    assert sampled.stdout.split() == ["n", "+09:00"]
    headrace("watermark", "set", "w", "copy", "12345")
    assert "12345" in headrace("watermark", "list", "w").stdout
    [mark] = ok(api.get("workflows/w/watermarks"))["items"]
    headrace("watermark", "set", "w", "copy", "678", "--id", str(mark["id"]))
    assert "678" in headrace("watermark", "list", "w").stdout
    headrace("watermark", "reset", "w", "copy")
    assert ok(api.get("workflows/w/watermarks"))["items"] == []
