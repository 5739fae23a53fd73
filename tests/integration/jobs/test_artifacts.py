import asyncio
import io
import zipfile
from contextlib import closing

import httpx

from headrace.store.crypto.vault import Vault
from headrace.store.db.database import Database
from headrace_api.files.storage import FileStore
from headrace_api.files.sweeper import Sweeper
from tests.support.api import PLAIN_HTTP, bash, error_of, job, ok, states, workflow
from tests.support.jobs import gate
from tests.support.people import service
from tests.support.stack import KEY
from tests.support.waiting import eventually

SHOW = "grep -r '' out | sort | paste -sd ' '"


def keeper(name, text, path="out/a", **keys):
    return bash(name, f'mkdir -p out; echo "{text}" > "{path}"', artifacts=[path], **keys)


def keys_of(stack, run):
    found = "select key from attempt_files join attempts on id = attempt_id where run_id = %s"
    return [stack.data / "files" / key for (key,) in stack.sql(found, run["id"])]


def test_files_reach_every_script_job_downstream_and_the_latest_keeper_wins(api):
    first = (
        "mkdir -p out/many bin; echo 1 > out/a; echo 1 > out/b; : > 'out/é #?.txt'; touch left\n"
        "for n in {1..300}; do echo $n > out/many/$n; done; head -c 9000000 /dev/urandom > large\n"
        "echo 'md5sum large' > bin/sum; chmod +x bin/sum; bin/sum"
    )
    python = "import os; print(sorted(os.listdir('out')), os.path.exists('left'))"
    run = api.run_jobs(
        bash("first", first, artifacts=["out/", "bin/*", "large"]),
        bash("second", "echo 2 >> out/a; echo unkept > out/b", artifacts="out/a", after="first"),
        {"name": "pause", "type": "wait", "until": "2020-01-01T00:00", "after": "second"},
        keeper("each", "${item}", "out/${item}", for_each=["x", "y"]),
        bash("read", "echo $(cat out/{a,b,x,y,many/300}) $(bin/sum)", after=["pause", "each"]),
        {"name": "python", "type": "python", "script": python, "after": "first"},
        bash("apart", "ls"),
    )
    assert run["state"] == "succeeded", run["reason"]
    assert job(run, "read")["output"].split() == [
        *"121xy",
        "300",
        *job(run, "first")["output"].split(),
    ]
    assert job(run, "python")["output"] == "['a', 'b', 'many', 'é #?.txt'] False"
    assert job(run, "apart")["output"] is None
    assert 'Artifacts from job "second": out/a (4 bytes)' in api.logs(run, "read")


def test_a_job_fails_plainly_where_it_would_keep_or_get_the_wrong_thing(api):
    api.secret("token", "t0ken-of-ours")
    run = api.run_jobs(
        keeper("left", "l"),
        keeper("right", "r"),
        keeper("items", "${item}", for_each=[1, 2]),
        bash("both", after=["left", "right"]),
        bash("of-items", after="items"),
        bash("stale", after="left", artifacts=["out/*"]),
        bash("link", "ln -s /etc/hostname a", artifacts=["a"]),
        keeper("tells", "${secret.token}"),
    )
    told = {
        "both": 'job "left" and job "right" have both kept the artifact "out/a"',
        "of-items": "Give each item a path of its own",
        "stale": 'matches no file that the job wrote. "out/a" was there before it started',
        "link": '"a" is a link',
        "tells": '"out/a" holds a secret',
    }
    assert {name for name, state in states(run).items() if state == "failed"} == set(told)
    for name, cause in told.items():
        assert cause in error_of(run, name)
        assert not job(run, name)["has_artifacts"]
    refused = api.try_apply(workflow(bash("a", artifacts=["../a"])))
    assert "leaves the working folder" in refused.text


def test_a_reader_gets_only_the_last_attempt_and_only_if_that_succeeded(api, scratch):
    count = f"echo >> {scratch}/n; n=$(wc -l < {scratch}/n); mkdir out; echo $n | tee out/$n"
    run = api.run_jobs(
        bash("make", count, artifacts="out", fail_if="#{${jobs.make.output} == 3}"),
        keeper("other", "o", "out/other"),
        bash("read", SHOW, after=["make", "other"], when="finished"),
    )
    assert job(run, "read")["output"] == "out/1:1 out/other:o"
    for jobs, expected in (("read", "out/1:1 "), ("make", "out/2:2 "), ("make", "")):
        run = api.finish(api.command(run, "rerun", jobs=[jobs]))
        assert job(run, "read")["output"] == f"{expected}out/other:o"
    assert 'No artifacts, since job "make" failed' in api.logs(run, "read")
    api.finish(api.command(run, "jobs/make/mark", state="succeeded"))
    run = api.finish(api.command(run, "rerun", jobs=["read"]))
    assert job(run, "read")["output"] == "out/other:o"
    earlier = api.get(f"runs/{run['id']}/jobs/make/artifacts/out/2", params={"attempt": 2})
    assert earlier.text == "2\n"


def test_a_reader_never_runs_without_files_that_are_only_late(api, scratch):
    (scratch / "open").touch()
    rest = bash("between", after="make"), bash("read", "cat a", after="between")
    run = api.run_jobs(gate("make", scratch, "echo 1 > a"), *rest)
    api.apply(workflow(gate("make", scratch, "echo 1 > a", artifacts="a"), *rest))
    run = api.finish(api.command(run, "rerun", version="latest"))
    assert 'job "make" ran in a version without "artifacts"' in error_of(run, "read")
    (scratch / "open").unlink()
    api.command(run, "rerun", jobs=["make", "read"], downstream=False)
    assert 'job "make" has not ended' in api.job_when(run, "read", "failed")["reason"]
    (scratch / "open").touch()
    api.finish(run)
    assert job(api.finish(api.command(run, "rerun")), "read")["output"] == "1"


def test_an_attempts_token_reads_only_upstream_and_only_while_it_runs(stack, api, scratch):
    api.apply(workflow(keeper("up", "ours"), keeper("aside", "no"), gate("g", scratch, after="up")))
    run = api.start()
    api.job_when(run, "g", "running")
    api.job_when(run, "aside", "succeeded")
    [(attempt,)] = stack.sql("select id from attempts where run_id = %s and job = 'g'", run["id"])
    headers = {"Authorization": f"Bearer {Vault(KEY).attempt_token(attempt)}"}
    root = f"{stack.url}/api/v1/attempts/{attempt}"
    with httpx.Client(base_url=root, headers=headers, **PLAIN_HTTP) as own:
        assert own.get("upstream/artifacts").text.partition("\n")[2] == "ours\n"
        assert own.get("upstream/jobs/aside/table").status_code == 404
        for listed, data in (('"../a", "size": 1', "x"), ('"a", "size": 2', "x")):
            body = f'{{"files": [{{"path": {listed}}}]}}\n{data}'
            assert own.put("artifacts", content=body).status_code == 422
        (scratch / "open").touch()
        assert not job(api.finish(run), "g")["has_artifacts"]
        assert own.get("upstream/artifacts").status_code == 409
        assert own.put("frame", content=b"late").status_code == 409


def test_a_viewer_downloads_them_never_as_a_page_and_that_is_audited(api):
    script = "mkdir out; echo '<script>' > 'out/a #1.html'; : > out/empty; echo c > c; chmod +x c"
    run = api.run_jobs(bash("j", script, artifacts=["out", "c"]))
    viewer, route = service(api, "reader", "viewer"), f"runs/{run['id']}/jobs/j/artifacts"
    page = ok(viewer.get(route, params={"limit": 2}))
    assert page["items"][0] == {"path": "c", "size": 2, "executable": True}
    rest = ok(viewer.get(route, params={"cursor": page["next"]}))["items"]
    assert [each["path"] for each in rest] == ["out/empty"]
    one = viewer.get(f"{route}/out/a%20%231.html")
    assert (one.text, one.headers["content-type"]) == ("<script>\n", "application/octet-stream")
    assert one.headers["content-disposition"].startswith("attachment")
    assert viewer.get(f"{route}/out").status_code == 404
    with zipfile.ZipFile(io.BytesIO(viewer.get(f"{route}.zip").content)) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert contents == {"c": b"c\n", "out/a #1.html": b"<script>\n", "out/empty": b""}
    entries = ok(api.get("audit", params={"action": "artifact.download"}))["items"]
    assert [each["target"].rpartition("/")[2] for each in entries] == ["artifacts.zip", "a #1.html"]


def test_bytes_go_with_their_run_or_workspace_and_lost_ones_fail_their_reader(stack):
    async def sweep():
        async with Database(stack.database_url, "test", 1) as database:
            await Sweeper(database, FileStore(str(stack.data / "files"))).turn()

    with closing(stack.api()) as api:
        api.apply(workflow(keeper("make", "1"), bash("read", after="make")))
        runs = [api.run() for _ in range(3)]
        [deleted], [lost], [kept] = (keys_of(stack, run) for run in runs)
        eventually(lambda: not stack.sql("select from run_ends where run_id = %s", runs[0]["id"]))
        stack.sql("delete from runs where id = %s", runs[0]["id"])  # as retention does
        eventually(lambda: asyncio.run(sweep()) or not deleted.exists())
        assert (deleted.exists(), kept.exists()) == (False, True)
        lost.unlink()
        rerun = api.finish(api.command(runs[1], "rerun", jobs=["read"]))
        assert "the file store has lost" in error_of(rerun, "read")
        ok(api.delete("workflows/w"))
        ok(api.delete(api.root))
        assert not kept.exists()


def test_a_job_on_a_node_gets_and_keeps_them_too(api, node, sshd):
    script = "out/run > 'out/-b c'; echo 2 >> out/a; head -c 3000000 /dev/zero > out/zeros"
    run = api.run_jobs(
        bash(
            "here",
            "mkdir out; echo 1 > out/a; echo echo 3 > out/run; chmod +x out/run",
            artifacts="out",
        ),
        bash("there", script, artifacts="out/*", node="box", after="here"),
        bash("read", "echo $(cat out/a out/-*; wc -c < out/zeros)", after="there"),
        bash("stale", artifacts="out/a", node="box", after="here"),
        bash("pipe", "mkfifo p", artifacts="p", node="box"),
    )
    assert job(run, "read")["output"] == "1 2 3 3000000", run["reason"]
    kept = ok(api.get(f"runs/{run['id']}/jobs/there/artifacts"))["items"]
    assert [each["path"] for each in kept] == ["out/-b c", "out/a", "out/zeros"]
    assert "was there before it started" in error_of(run, "stale")
    assert '"p" is a pipe' in error_of(run, "pipe")
    assert sshd.folders() == []
