import contextlib
import hashlib
import random

import httpx
import pytest

from headrace.store.crypto.vault import Vault
from tests.integration.api.files.breaking_relay import BreakingRelay
from tests.support.api import bash, job, ok, workflow
from tests.support.stack import KEY
from tests.support.waiting import eventually


def put(api, **files):
    for name, text in files.items():
        ok(api.put(f"files/{name.replace('_', '/')}", content=text))


def held_until(scratch, name):
    return f"until [ -e {scratch}/{name} ]; do sleep 0.05; done"


def test_files_and_groups_are_put_in_the_working_folder(api):
    put(api, lib_a="A = 1", lib_b="B = 2", note="hello", other="no")
    python = {
        "name": "py",
        "type": "python",
        "files": "lib/a",
        "script": "print(open('lib/a').read())",
    }
    run = api.run_jobs(
        bash(
            "sh",
            "echo ! >> note; echo $(find * -type f) $(cat note)",
            files=["lib", "note", "lib/a"],
        ),
        python,
    )
    assert sorted(job(run, "sh")["output"].split()) == ["hello!", "lib/a", "lib/b", "note"]
    assert job(run, "py")["output"] == "A = 1"
    assert "lib/a, version 1" in api.logs(run, "py", stream="submit")


def test_a_missing_file_fails_the_job_and_a_rerun_finds_it(api):
    run = api.run_jobs(bash("read", "cat a", files=["a"]))
    assert 'there is no file "a"' in job(run, "read")["reason"]
    put(api, a="here")
    api.command(run, "rerun")
    assert job(api.finish(run), "read")["output"] == "here"


def test_a_run_keeps_the_versions_that_it_first_read(api, scratch):
    put(api, in_a="a1 ", in_b="b1 ")
    api.apply(
        workflow(
            bash("first", "cat in/*", files=["in"]),
            bash("hold", held_until(scratch, "go"), after="first"),
            bash("group", "cat in/*", files=["in"], after="hold"),
            bash("alone", "cat in/b", files=["in/b"], after="hold"),
        )
    )
    run = api.start()
    api.job_when(run, "hold", "running")
    put(api, in_a="a2 ", in_c="c1 ")
    ok(api.delete("files/in/b"))
    (scratch / "go").touch()

    def read():
        ended = api.finish(run)
        return [(job(ended, name)["output"] or "").split() for name in ("group", "alone")]

    assert read() == [["a1", "b1"], ["b1"]]
    api.command(run, "rerun", jobs="all")
    assert read() == [["a1", "b1"], ["b1"]]
    put(api, in_b="b2 ")
    api.command(run, "rerun", jobs="all", version="latest")
    assert read() == [["a2", "b2", "c1"], ["b2"]]


def test_a_retry_reads_what_the_first_attempt_read(api, scratch):
    put(api, a="old")
    script = f"cat a; [ -e {scratch}/tried ] && exit; touch {scratch}/tried; "
    script += f"{held_until(scratch, 'go')}; exit 1"
    api.apply(workflow(bash("read", script, files=["a"], retry={"max": 1})))
    run = api.start()
    eventually((scratch / "tried").exists)
    put(api, a="new")
    (scratch / "go").touch()
    assert job(api.finish(run), "read")["output"] == "old"


def test_a_download_that_breaks_off_begins_again(stack, api):
    data = random.Random(2).randbytes(5_000_000)
    put(api, large=data)
    with (
        BreakingRelay(stack.url, after=3_000_000) as relay,
        stack.serve("executor", "--pool", api.workspace, url=relay.url),
    ):
        read = bash("read", "md5sum large", pool=api.workspace)
        keep = bash("keep", "touch large", files="large", artifacts="large")
        for jobs in ([read | {"files": "large"}], [keep, read | {"after": "keep"}]):
            relay.has_broken = False
            run = api.run_jobs(*jobs)
            assert relay.has_broken
            assert job(run, "read")["output"] == f"{hashlib.md5(data).hexdigest()}  large"


def test_an_attempt_reads_only_its_workspace_and_only_while_it_runs(stack, api, scratch):
    with contextlib.closing(stack.api()) as other:
        put(other, theirs="x")
    put(api, ours="y")
    theirs, ours = (n for (n,) in stack.sql("select id from file_versions order by id")[-2:])
    api.apply(workflow(bash("hold", held_until(scratch, "go"))))
    run = api.start()
    api.job_when(run, "hold", "running")
    ((attempt,),) = stack.sql("select id from attempts where run_id = %s", run["id"])
    headers = {"Authorization": f"Bearer {Vault(KEY).attempt_token(attempt)}"}
    root = f"{stack.url}/api/v1/attempts/{attempt}"
    with httpx.Client(base_url=root, headers=headers, trust_env=False) as executor:
        assert ok(executor.post("files?name=theirs")) == []
        assert executor.get(f"files/{theirs}").status_code == 404
        assert executor.get(f"{api.root}/files/ours").status_code == 401
        ok(executor.post("files?name=ours"))
        assert executor.get(f"files/{ours}").text == "y"
        (scratch / "go").touch()
        api.finish(run)
        assert executor.get(f"files/{ours}").status_code == 409
        assert executor.post("files?name=ours").status_code == 409


@pytest.mark.parametrize(
    ("template", "value", "complaint"),
    [
        ("${name}", "../a", "gives no file's name"),
        ("in/${name}", "..", "gives no file's name"),
        ("${name}", "s3://lake/a", "cannot choose a bucket"),
        ("s3://la${name}/a", "ke", "cannot choose a bucket"),
        ("s3://lake/in/${name}", "../a", "gives no file's name"),
        ("${name}", ".job.sh", "would be called"),
    ],
)
def test_an_outside_name_stays_within_the_files(api, template, value, complaint):
    ok(api.put("files/.job.sh", content="echo replaced"))
    api.apply(workflow(bash("read", files=[template]), params={"name": {}}))
    assert complaint in job(api.run(params={"name": value}), "read")["reason"]


def test_what_cannot_be_a_file_is_refused_at_apply(api):
    wait = {"name": "wait", "type": "wait", "file": "s3://*/a"}
    detail = api.try_apply(workflow(bash("read", files=["./a.csv"]), wait)).json()["detail"]
    assert "no file's name" in detail
    assert "has a * in its bucket" in detail
