"""Snapshots as the api stores them, and the versions that pin them."""

import io
import random
import tarfile
from contextlib import closing

from headrace.snapshots import digest_of
from headrace.store.crypto.vault import Vault
from tests.support.api import bash, job, ok, workflow
from tests.support.jobs import gate
from tests.support.people import acting, at, refusal, service
from tests.support.snapshots import apply_project, listing_of, sha256, try_project
from tests.support.stack import KEY

ONE, TWO = {"n.txt": "1\n"}, {"n.txt": "2\n"}
READS = workflow(bash("a", "cat n.txt"))
WAITS = workflow({"name": "a", "type": "approval"}, name="no-code")
A, B = "a" * 40, "b" * 40
OWN = "workspace_id = (select id from workspaces where name = %s)"


def versions(api, *keys, name="w"):
    found = ok(api.get(f"workflows/{name}/versions"))["items"]
    return [tuple(each[key] for key in keys) for each in found[::-1]]


def packs(stack, api):
    return stack.sql(f"select key, size from snapshot_packs where {OWN} order by id", api.workspace)


def holding(stack, text):
    files = (each for each in (stack.data / "files").glob("*/*") if each.is_file())
    return [each for each in files if each.stat().st_size < 9999 and text in each.read_bytes()]


def test_a_version_pins_its_code_through_rollback_rerun_and_sub_workflows(api):
    parent = workflow({"name": "a", "type": "workflow", "workflow": "w"}, name="parent")
    one = apply_project(api, ONE, READS, WAITS, parent, commit=A, clean=True)
    first = api.run()
    stated = [first[key] for key in ("project", "snapshot", "commit", "clean")]
    assert (stated, job(first, "a")["output"]) == (["shop", one, A, True], "1")

    two = apply_project(api, TWO, READS, WAITS, parent, commit=A, clean=False)
    assert versions(api, "snapshot", "commit", name="no-code") == [(None, A)]
    assert versions(api, "snapshot", "clean") == [(one, True), (two, False)]
    apply_project(api, TWO, READS, WAITS, commit=B, clean=True)  # now it has been committed
    assert versions(api, "commit", "clean") == [(A, True), (B, True)]
    assert "-1\n+2\n" in ok(api.get("workflows/w/compare?old=1&new=2"))["diff"]
    child = job(api.run("parent"), "a")["attempts"][0]["child_run"]
    assert job(api.read({"id": child}), "a")["output"] == "2"

    for version, output, commit in (("same", "1", A), ("latest", "2", B)):
        again = api.finish(api.command(first, "rerun", jobs="all", version=version))
        assert (job(again, "a")["output"], again["commit"]) == (output, commit)
    ok(api.post("workflows/w/rollback"))
    back = api.run()
    assert (job(back, "a")["output"], back["commit"], back["clean"]) == ("1", A, True)


def test_a_script_has_its_projects_code_alone_and_in_a_workflow_from_elsewhere(api):
    script = {"kind": "Script", "name": "s", "language": "bash", "text": "cat n.txt"}
    digest = apply_project(api, ONE, script, commit=A, clean=True)
    alone = api.finish(ok(api.post("scripts/s/runs", json={})))
    assert (job(alone, "s")["output"], alone["snapshot"], alone["commit"]) == ("1", digest, A)
    used = api.run_jobs({"name": "a", "type": "bash", "use": "s"}, bash("b", "ls"))
    assert [each["output"] or None for each in used["jobs"]] == ["1", None]


def test_new_code_needs_the_workflows_grants_and_keeps_its_identity_and_draft(api):
    etl = service(api, "etl", "editor", ["connection/dw"])
    weak, ci = service(api, "weak", "editor", []), service(api, "ci", "editor", ["*"])
    named = READS | {"name": "named", "run_as": "etl"}
    apply_project(etl, ONE, READS, named)
    ok(etl.put("workflows/w?draft=true", json=READS | {"description": "mine"}))

    assert 'runs as "etl"' in refusal(try_project(weak, TWO, READS))
    two = apply_project(ci, TWO, READS, named)
    for name in ("w", "named"):
        assert versions(api, "run_as", "created_by", name=name) == [("etl", "etl"), ("etl", "ci")]
    draft = ok(api.get("workflows/w?draft=true"))
    assert (draft["description"], draft["snapshot"], draft["draft"]["based_on"]) == ("mine", two, 2)
    assert [each["name"] for each in draft["draft"]["authors"]] == ["etl"]
    assert ok(etl.post("workflows/w/submit"))["snapshot"] == two

    # A draft with code of its own is not moved, so submitting it over newer code is a conflict.
    three = apply_project(ci, {"n.txt": "3"}, READS, draft=True)
    assert job(api.run(draft=True), "a")["output"] == "3"
    apply_project(ci, ONE, READS | {"description": "mine"})
    assert ok(api.get("workflows/w?draft=true"))["snapshot"] == three
    assert "has moved to version" in refusal(ci.post("workflows/w/submit"), 409)
    changes = ok(api.get("audit?action=definitions.apply"))["items"][0]["detail"]["changes"]
    assert changes[0]["snapshot"] == {"old": two, "new": digest_of(listing_of(ONE)), "alone": True}


def test_an_edit_keeps_the_project_and_the_snapshot(api):
    digest = apply_project(api, ONE, READS, WAITS, commit=A, clean=True)
    weak = service(api, "weak", "editor", [])
    apply_project(weak, TWO, READS | {"name": "planted"})
    for name in ("w", "no-code"):
        saved = ok(api.put(f"workflows/{name}", json=workflow(bash("b"), name=name)))
        assert (saved["project"], saved["snapshot"]) == ("shop", digest)
    assert versions(api, "commit", "clean") == [(A, True), (A, False)]
    apply_project(weak, TWO, READS | {"name": "theirs"}, project="weak")
    taking = api.put("workflows/new", json=READS | {"name": "new", "project": "weak"})
    assert "runs with fewer grants" in refusal(taking)
    unknown = api.put("workflows/w", json=READS | {"snapshot": sha256("x")})
    assert "which this workspace does not have" in refusal(unknown, 422)


def test_only_force_takes_a_definition_from_another_project(api):
    apply_project(api, ONE, READS)
    for how in ({}, {"draft": True}, {"dry_run": True}):
        refused = try_project(api, TWO, READS, project="other", **how)
        assert 'belongs to project "shop", not to "other"' in refusal(refused, 409)
    assert '"shop"' in refusal(api.try_apply(WAITS | {"name": "w", "project": "other"}), 409)
    apply_project(api, TWO, READS, project="other", force=True)
    apply_project(api, ONE, READS, project="other")
    assert 'belongs to project "other"' in refusal(try_project(api, ONE, READS), 409)


def test_only_its_own_project_prunes_what_has_moved_into_an_inner_one(api):
    apply_project(api, ONE, READS, WAITS, source="repo:/")
    inner = {"project": "inner", "source": "repo:/inner"}
    apply_project(api, ONE, WAITS, **inner, force=True)
    apply_project(api, ONE, READS, source="repo:/", prune=True)
    ok(api.get("workflows/no-code"))
    apply_project(api, ONE, READS | {"name": "other"}, **inner, prune=True)
    assert api.get("workflows/no-code").status_code == 404


def test_contents_are_stored_once_and_served_whole_and_never_as_a_page(stack, api):
    large = random.Random(1).randbytes(5 * 2**20)
    files = {f"pkg/{number}.py": f"n = {number}\n" * 9 for number in range(600)}
    files |= {"big": large, "big again": large, "empty": "", "a\nb?#%.html": "<script>"}
    apply_project(api, files, READS)
    files |= ONE
    hashes = [sha256(each) for each in files.values()]
    assert ok(api.post("snapshots/missing", json={"hashes": hashes}))["hashes"] == [sha256("1\n")]
    digest = apply_project(api, files, READS, blobs={sha256("1\n"): "1\n"})
    sizes = [size for _, size in packs(stack, api)]
    assert len(sizes) == 3 and sizes[0] == len(large) and sizes[2] < sizes[1] / 2

    viewer = service(api, "eve", "viewer")
    listed = ok(viewer.get(f"snapshots/{digest}"))["files"]
    assert [tuple(each.values()) for each in listed] == listing_of(files)
    page = viewer.get(f"snapshots/{digest}/files/a%0Ab%3F%23%25.html")
    assert (page.text, page.headers["content-type"]) == ("<script>", "application/octet-stream")
    assert page.headers["content-disposition"].startswith("attachment")
    assert viewer.get(f"snapshots/{digest}/files/big").content == large
    assert viewer.get(f"snapshots/{digest}/files/empty").content == b""
    assert viewer.get(f"snapshots/{digest}/files/pkg").status_code == 404
    body = io.BytesIO(viewer.get(f"snapshots/{digest}/archive").content)
    with tarfile.TarFile(fileobj=body) as archive:
        held = {each.name: archive.extractfile(each).read() for each in archive}
    assert listing_of(held) == listing_of(files)


def test_no_path_hash_or_size_in_a_listing_is_trusted(stack, api):
    (file,) = listing_of(ONE)
    for status, words, keys in (
        (422, "not the path of a file", {"listing": [file._replace(path="../n.txt")]}),
        (422, "another size", {"listing": [file._replace(size=1)]}),
        (422, "another SHA-256", {"blobs": {file.sha256: "2\n"}}),
        (409, "neither stored nor sent", {"blobs": {}}),
        (409, "neither stored nor sent", {"blobs": {}, "dry_run": True}),
        (422, "does not have", {"snapshot": sha256("another")}),
    ):
        assert words in refusal(try_project(api, ONE, READS, **keys), status)
    assert "give `snapshot`" in refusal(api.try_apply(READS, project="shop"), 422)
    assert packs(stack, api) == []


def test_a_workspace_and_an_attempt_reach_only_their_own_contents(stack, api, scratch):
    ours = {"ours.txt": f"only in {api.workspace}"}
    (file,) = listing_of(ours)
    digest = apply_project(api, ours, READS)
    with closing(stack.api()) as other:
        asked = {"hashes": [file.sha256]}
        assert ok(other.post("snapshots/missing", json=asked)) == asked
        assert other.get(f"snapshots/{digest}").status_code == 404
        assert try_project(other, ours, READS, blobs={}).status_code == 409
        assert other.try_apply(READS | {"snapshot": digest}).status_code == 422
        apply_project(other, ours, READS)
        assert len(holding(stack, ours["ours.txt"].encode())) == 2
        ok(other.delete("workflows/w"))
        ok(other.delete(other.root))
    assert len(holding(stack, ours["ours.txt"].encode())) == 1

    apply_project(api, ONE, workflow(gate("held", scratch)))
    api.job_when(run := api.start(), "held", "running")
    [(number,)] = stack.sql("select id from attempts where run_id = %s", run["id"])
    attempt = acting(api, Vault(KEY).attempt_token(number))
    route = at(api, f"attempts/{number}/snapshot/contents")
    assert attempt.post(route, json=[sha256("1\n")]).text == sha256("1\n") + "1\n"
    assert attempt.post(route, json=[file.sha256]).status_code == 404
    (scratch / "open").touch()
    api.finish(run)


def test_a_file_that_holds_a_sealed_value_is_refused_and_none_of_it_is_kept(stack, api):
    password = f"pw-{api.workspace}"
    connection = {"kind": "Connection", "name": "dw", "url": f"postgresql://etl:{password}@db/dw"}
    leaky = {"shop/db.py": f"\nPASSWORD = '{password}'\n"}
    said = "shop/db.py:2: this holds the secret Connection/dw/url.password"
    for known in (False, True):
        for dry_run in (True, False):
            detail = refusal(try_project(api, leaky, connection, READS, dry_run=dry_run), 422)
            assert said in detail and password not in detail
        assert holding(stack, password.encode()) == []
        assert len(ok(api.get("connections"))["items"]) == known
        apply_project(api, ONE, connection, READS)

    # A file that is stored already is looked at when its text becomes a password.
    apply_project(api, stored := {"notes.md": "s3cret-to-be"}, connection, READS)
    changed = connection | {"url": "postgresql://etl:s3cret-to-be@db/dw"}
    assert "notes.md:1" in refusal(try_project(api, stored, changed, READS, blobs={}), 422)


def test_applying_part_of_a_project_looks_for_the_passwords_of_the_rest(stack, api):
    password = f"pw-{api.workspace}"
    connection = {"kind": "Connection", "name": "dw", "url": f"postgresql://etl:{password}@db/dw"}
    apply_project(api, ONE, connection, source="repo:/")
    leaky = {"connections.py": f"url = '{connection['url']}'"}
    said = refusal(try_project(api, leaky, READS, source="repo:/"), 422)
    assert "connections.py:1: this holds the secret Connection/dw." in said
    assert holding(stack, password.encode()) == []
