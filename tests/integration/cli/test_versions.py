from tests.support.api import bash, workflow


def save(headrace, word, *options, **more):
    headrace.write("w.json", workflow(bash("a", f"echo {word}"), bash("b")))
    return headrace("apply", "w.json", *options, **more)


def said(headrace, *options):
    return headrace.json("run", "w", *options)["jobs"][0]["output"]


def test_a_draft_is_tried_compared_submitted_and_rolled_back(headrace):
    save(headrace, "old")
    assert "drafted" in save(headrace, "new", "--draft").stdout
    assert (said(headrace), said(headrace, "--draft", "--only", "a")) == ("old", "new")
    assert "+    script: echo new" in headrace("compare", "w").stdout
    assert headrace("submit", "w").stdout == "Submitted workflow w as version 2.\n"
    assert "+    script: echo new" in headrace("compare", "w").stdout
    headrace("rollback", "w")
    assert said(headrace) == "old"
    assert headrace("compare", "w", "1").stdout == "No differences.\n"
    assert [each["version"] for each in headrace.json("versions", "w")["items"]] == [3, 2, 1]


def test_someone_elses_draft_is_replaced_only_by_force_and_can_be_restored(headrace):
    save(headrace, "old")
    save(headrace, "hers", "--draft", env={"LOGNAME": "a-colleague"})
    refused = save(headrace, "mine", "--draft", status=1).stderr
    assert "a-colleague@" in refused
    assert "--force" in refused
    save(headrace, "mine", "--draft", "--force")
    assert "`headrace drafts restore w " in headrace("discard", "w").stderr
    assert not headrace.json("workflows")["items"][0]["has_draft"]
    headrace("delete", "workflow", "w")
    hers = headrace("drafts", "list", "w").stdout.splitlines()[-1]
    assert "a-colleague@" in hers
    assert "replaced by admin" in hers
    assert "+    script: echo hers" in headrace("drafts", "show", "w", hers.split()[0]).stdout
    headrace("drafts", "restore", "w", hers.split()[0])
    assert said(headrace, "--draft") == "hers"


def test_scripts_have_versions_too(headrace, api):
    for text in ("echo 1", "echo 2"):
        api.apply({"kind": "Script", "name": "s", "language": "bash", "text": text})
    assert "Version 3 of script s" in headrace("rollback", "s", "1").stdout
    assert headrace.json("run", "s")["jobs"][0]["output"] == "1"
