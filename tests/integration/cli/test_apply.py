"""From files, and from git, to a workspace and back."""

import json
import shutil
import subprocess

from tests.support.api import bash, ok, workflow


def named(name, script="true"):
    return workflow(bash("a", script), name=name)


def stored(api):
    return [each["name"] for each in ok(api.get("workflows"))["items"]]


def checkout(headrace, folder, remote):
    for words in (["init", "-q", folder], ["-C", folder, "remote", "add", "origin", remote]):
        subprocess.run(["git", *words], cwd=headrace.folder, check=True)


def test_a_leftover_airflow_template_is_noted_and_applied(headrace, api):
    headrace.write("a.json", named("one", "echo {{ ds }}"))
    note = 'a.json:1: note: job "a" has Airflow\'s "{{ ds }}"'
    assert headrace("validate", "a.json").stdout.startswith(note)
    assert headrace("apply", "a.json").stderr.startswith(note)
    assert stored(api) == ["one"]


def test_it_lists_what_changed(headrace):
    headrace.write("flows/a.json", named("one"), named("two"))
    assert "created  workflow one  version 1" in headrace("apply", "flows").stdout
    headrace.write("flows/a.json", named("one"), named("two", "date"))
    done = headrace("apply", "flows", "-m", "tell the time")
    assert done.stdout == "updated  workflow two  version 2\n1 unchanged, 1 updated.\n"
    newest = headrace.json("versions", "two")["items"][0]
    assert newest["note"] == "tell the time"
    assert "@" in newest["created_by"]


def test_a_problem_names_the_users_file_and_nothing_is_saved(headrace, api):
    headrace.write("flows/good.json", named("good"))
    headrace.write(
        "flows/销售 1.yaml", "kind: Workflow\nname: bad\njobs:\n- {name: a, type: bsh}\n"
    )
    assert headrace("apply", "flows", status=1).stderr.startswith("flows/销售 1.yaml:4: ")
    assert stored(api) == []


def test_diff_shows_the_change_and_saves_nothing(headrace):
    headrace.write("w.json", named("w", "echo old"))
    headrace("apply", "w.json")
    assert headrace("diff", "w.json", "--exit-code").stdout == "No changes.\n"
    headrace.write("w.json", named("w", "echo new"))
    assert "-    script: echo old\n+    script: echo new\n" in headrace("diff", "w.json").stdout
    changes = headrace.json("diff", "w.json", "--exit-code", status=1)["items"]
    assert [each["change"] for each in changes] == ["updated"]


def test_another_clone_prunes_what_the_first_applied(headrace, api):
    checkout(headrace, "laptop", "git@git.example:acme/data.git")
    checkout(headrace, "ci", "https://ci:hunter2@git.example/acme/data")
    headrace.write("laptop/flows/a.json", named("kept"), named("gone"))
    headrace.write("ci/flows/a.json", named("kept"))
    headrace("apply", "laptop/flows/")
    assert "gone would be deleted" in headrace("diff", "flows", "--prune", cwd="ci").stdout
    assert stored(api) == ["gone", "kept"]
    assert "deleted  workflow gone" in headrace("apply", ".", "--prune", cwd="ci/flows").stdout
    (kept,) = ok(api.get("workflows"))["items"]
    assert kept["source"] == "git.example/acme/data:/flows"


def test_pruning_one_file_or_another_folder_deletes_nothing_else(headrace, api):
    headrace.write("flows/a.json", named("a"))
    headrace.write("flows/b.json", named("b"))
    headrace.write("other/flows/c.json", named("c"))
    headrace("apply", "flows")
    headrace("apply", "flows/a.json", "--prune")
    headrace("apply", "flows", "--prune", cwd="other")
    assert stored(api) == ["a", "b", "c"]


def test_a_folder_names_what_one_of_its_files_made_alone_and_keeps_it(headrace, api):
    headrace.write("flows/a.json", named("a"))
    headrace("apply", "flows")
    headrace.write("flows/b.json", named("b"))
    headrace("apply", "flows/b.json")
    (headrace.folder / "flows/b.json").unlink()
    assert "headrace delete workflow b" in headrace("apply", "flows", "--prune").stderr
    assert stored(api) == ["a", "b"]


def test_a_file_that_cannot_be_read_is_not_taken_for_deleted(headrace, api):
    headrace.write("flows/a.json", named("a"))
    target = headrace.write("elsewhere/b.json", named("b"))
    (headrace.folder / "flows/b.json").symlink_to(target)
    headrace("apply", "flows")
    shutil.rmtree(target.parent)
    assert "cannot read flows/b.json" in headrace.refusal("apply", "flows", "--prune")
    assert stored(api) == ["a", "b"]


def test_standard_input_prunes_only_under_a_source_that_is_named(headrace, api):
    one, two = json.dumps(named("one")), json.dumps(named("two"))
    assert "--source" in headrace.refusal("apply", "-", "--prune", stdin=one)
    headrace("apply", "-", "--source", "generated", stdin=one)
    headrace("apply", "-", "--source", "generated", "--prune", stdin=two)
    assert stored(api) == ["two"]


def test_export_then_apply_changes_nothing(headrace, api):
    api.apply(named("one", "echo '名'\nprintf '\x1b[0m'\n"), named("two"))
    headrace("export", "-o", "all.yaml")
    assert headrace("apply", "all.yaml").stdout == "2 unchanged.\n"
    assert "name: one" not in headrace("export", "two").stdout
    assert "No such file" in headrace.refusal("export", "-o", "no/folder.yaml", status=1)


def test_a_portable_export_takes_its_values_from_a_file(headrace, api):
    api.apply(workflow(bash("a", "echo ${region}"), params={"region": "eu"}))
    headrace.write("flows/w.yaml", headrace("export", "--portable").stdout)
    assert "region" in headrace("apply", "flows", status=1).stderr
    headrace.write("flows/values.yaml", "region: us\n")
    headrace("validate", "flows", "--values", "flows/values.yaml")
    headrace("apply", "flows", "--values", "flows/values.yaml")
    assert api.run()["jobs"][0]["output"] == "us"


def test_a_values_file_gives_a_connection_its_url_and_the_password_stays_secret(headrace, api):
    headrace.write("flows/dw.yaml", "{kind: Connection, name: dw}")
    headrace.write("prod.yaml", "Connection/dw/url: postgresql://etl:hunter2@prod/dw\n")
    said = [
        headrace(verb, "flows", "--values", "prod.yaml").stdout
        for verb in ("validate", "diff", "apply", "apply")
    ]
    assert "@prod/dw" in said[1] and said[3] == "1 unchanged.\n"
    assert "hunter2" not in "".join(said) + api.get("connections/dw").text
