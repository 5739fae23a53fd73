"""Code in files of its own, with and without a project."""

from tests.support.api import workflow

PROJECT = "kind: Project\nname: shop\ndefinitions: [workflows/]\n"


def test_a_path_is_applied_compared_exported_and_pruned_with_its_project(headrace, api):
    headrace.write("headrace.yaml", PROJECT)
    headrace.write("docker-compose.yaml", "services: {}")
    job = {"name": "a", "type": "query", "connection": "db", "path": "sql/a.sql"}
    headrace.write("workflows/w.json", workflow(job, params={"n": "1"}))
    headrace.write(
        "workflows/more.json",
        {"kind": "Connection", "name": "db", "url": "duckdb:"},
        {"kind": "Script", "name": "s", "language": "sql", "path": "s.sql"},
    )
    headrace.write("s.sql", "select 1")
    headrace.write("sql/a.sql", "select ${n} + 1\n")
    assert "3 created." in headrace("apply", ".", cwd="sql").stdout
    assert api.run()["jobs"][0]["output"] == 2

    (headrace.folder / "sql/a.sql").write_bytes(b"\xef\xbb\xbfselect ${n} + 1\r\n")
    headrace("diff", ".", "--exit-code")
    exported = headrace("export").stdout
    assert "path: sql/a.sql" in exported and "select ${n} + 1" in exported
    assert headrace("apply", "-", stdin=exported, cwd="workflows").stdout == "3 unchanged.\n"

    headrace.write("sql/a.sql", "select 1,\n  ${m}\n")
    assert headrace("apply", ".", status=1).stderr.startswith('sql/a.sql:2: "sql" of job "a" reads')
    assert headrace("preview", ".", status=1).stdout.count("sql/a.sql:2: ") == 1
    headrace.write("sql/a.sql", "select 3\n")
    assert "select 3" in headrace("diff", "workflows/w.json").stdout
    assert "whole project" in headrace.refusal("apply", "workflows/w.json", "--prune")
    headrace("apply", "workflows/w.json")
    (headrace.folder / "workflows/w.json").unlink()
    assert "deleted" in headrace("apply", "headrace.yaml", "--prune").stdout


def test_the_api_says_what_to_do_with_a_path_that_has_no_text(api):
    script = {"kind": "Script", "name": "s", "language": "sql", "path": "s.sql"}
    job = {"name": "a", "type": "bash", "path": "a.sh"}
    answer = api.try_apply(workflow(job), script)
    assert answer.status_code == 422
    said = [each["message"] for each in answer.json()["errors"]]
    assert [each.split("send the text as ")[1] for each in said] == ['"script" too', '"text" too']


def test_preview_and_validate_of_a_project_need_no_server(offline):
    offline.write("headrace.yaml", PROJECT)
    settings = {"kind": "Workspace", "timezone": "Asia/Tokyo", "params": {"region": "eu"}}
    offline.write("workflows/settings.json", settings)
    params = {"day": "$[yyyymmdd-1]", "place": "${region}", "key": "${secret.key}"}
    job = {"name": "a", "type": "python", "path": "a.py"}
    offline.write(
        "workflows/w.json", workflow(job, params=params, schedules=[{"cron": "0 2 * * *"}])
    )
    offline.write("a.py", "print('${day}')\nprint(")
    done = offline("preview", "workflows/w.json", "--from", "2027-03-01", "--count", "1")
    shown = "w plan time 2027-03-01T02:00:00+09:00 day 20270228 place eu key *** region eu"
    assert " ".join(done.stdout.split()) == shown
    assert "only what the files define" in done.stderr
    assert offline("validate", ".", status=1).stdout.startswith("a.py:2: the Python of job")
