"""A project's code, from a repository to a run and back, with the command."""

import shutil
from contextlib import closing

from headrace import Client
from headrace.client.apply import bundle
from tests.support.snapshots import commit, write

FILES = {
    "headrace.yaml": "kind: Project\nname: shop\ndefinitions: [flows]\nexclude: [docs/]\n",
    "flows/w.yaml": "kind: Workflow\nname: w\njobs: [{name: a, type: bash, script: ./count.sh}]\n",
    "flows/asks.yaml": "kind: Workflow\nname: asks\njobs: [{name: a, type: approval}]\n",
    "count.sh": "#!/bin/sh\necho 1\n",
    ".gitignore": "*.key\n",
    "docs/plan.md": "",
    "a.key": "ignored",
    ".env": "TOKEN=private",
}


def test_code_is_applied_compared_run_fetched_and_moved_by_an_export(stack, headrace):
    write(shop := headrace.folder / "shop", FILES)
    (shop / "count.sh").chmod(0o755)
    head = commit(shop)
    assert "count.sh is added" in headrace("diff", "shop").stdout
    said = headrace("apply", "shop").stdout
    assert f"2 files, commit {head[:10]}" in said and "may hold secrets: .env" in said
    shown = headrace("run", "w").stdout
    assert f"project shop, commit {head[:10]}\n" in shown and "→  1" in shown

    write(shop, {"count.sh": "#!/bin/sh\necho 2\n"})
    lines = "+++ applied/count.sh\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-echo 1\n+echo 2\n"
    assert lines in headrace("diff", "shop", "--exit-code", status=1).stdout
    changes = headrace.json("apply", ".", cwd="shop")["items"]
    assert {each["name"]: each["change"] for each in changes} == {
        "asks": "unchanged",
        "w": "updated",
    }
    assert "-echo 1\n+echo 2\n" in headrace("compare", "w").stdout
    assert f"{head[:10]} with changes" in headrace("versions", "w").stdout

    listed = headrace.json("snapshot", "list", "w")["items"]
    assert [each["path"] for each in listed] == [".gitignore", "count.sh"]
    assert headrace("snapshot", "show", "w", "./count.sh").stdout == FILES["count.sh"]
    headrace("snapshot", "get", "w", "copy", "--version", "latest")
    assert (copy := headrace.folder / "copy/count.sh").read_text().endswith("echo 2\n")
    assert copy.stat().st_mode & 0o100

    headrace("export", "-o", "moved/all.yaml")
    with closing(stack.api()) as other:
        shutil.copy(headrace.folder / "moved/all.yaml", headrace.folder)
        alone = headrace("apply", "all.yaml", "-w", other.workspace, status=1)
        assert "which this workspace does not have" in alone.stderr
        headrace("apply", "moved", "-w", other.workspace)
        assert other.run()["jobs"][0]["output"] == "2"


def test_validate_and_apply_refuse_a_link_out_of_the_folder(headrace):
    write(headrace.folder, FILES)
    (headrace.folder / "up").symlink_to("..")
    said = "the link up leads out of the project's folder"
    assert f"headrace.yaml:1: {said}" in headrace("validate", ".", status=1).stdout
    assert said in headrace("apply", ".", status=1).stderr


def test_a_content_that_retention_deletes_during_an_apply_is_sent_again(api, tmp_path, monkeypatch):
    write(tmp_path, FILES)
    ask, stale_answers = bundle.missing_contents, [set()]
    monkeypatch.setattr(
        bundle,
        "missing_contents",
        lambda *given: stale_answers.pop() if stale_answers else ask(*given),
    )
    for name in ("url", "token", "workspace"):
        monkeypatch.setenv(f"HEADRACE_{name.upper()}", getattr(api, name))
    Client().apply(tmp_path)
    digest = api.get("workflows/w").json()["snapshot"]
    assert api.get(f"snapshots/{digest}/files/count.sh").text == FILES["count.sh"]
    assert not stale_answers
