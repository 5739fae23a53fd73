import contextlib
import hashlib
import random

import pytest

from tests.support.api import Api, bash, job, ok, workflow
from tests.support.ports import free_port
from tests.support.s3 import S3
from tests.support.snapshots import apply_project
from tests.support.stack import is_ready
from tests.support.waiting import eventually

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def s3():
    with S3() as server:
        for bucket in ("lake", "store"):
            server.client.create_bucket(Bucket=bucket)
        server.client.put_object(Bucket="lake", Key="in/sales 1.csv", Body=b"from the lake")
        yield server


def connection(s3, name="lake", url="s3://lake", **keys):
    options = {"endpoint": s3.endpoint}
    login = {"user": f"key-of-{name}", "password": "s3cr3t-key"}
    return {"kind": "Connection", "name": name, "url": url, "options": options} | login | keys


def test_uploads_artifacts_and_snapshots_can_be_kept_in_s3(stack, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "the-api")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-api")
    port = free_port()
    url, data = f"http://127.0.0.1:{port}", random.Random(1).randbytes(11 * MIB)
    settings = {"files": "s3://store/kept", "largest_file": "12MiB", "port": port}
    with stack.serve("api", bootstrap_token=stack.token, **settings):
        eventually(lambda: is_ready(url))
        with contextlib.closing(Api(url, stack.token)) as api:
            assert [ok(api.put("files/a", content=data))["version"] for _ in "12"] == [1, 1]
            (key,) = s3.keys("store")
            assert key.startswith("kept/")
            assert api.get("files/a").content == data
            refused = api.put("files/b", content=iter([data, data]))
            assert (refused.status_code, "12 MiB" in refused.text) == (413, True)
            with stack.serve("executor", "--pool", api.workspace, url=url):
                keep = bash("keep", "mv a large; echo 1 > small", files="a", artifacts="*")
                read = bash("read", "cat large small | md5sum", after="keep")
                run = api.run_jobs(*(each | {"pool": api.workspace} for each in (keep, read)))
            assert job(run, "read")["output"][:32] == hashlib.md5(data + b"1\n").hexdigest()
            assert api.get(f"runs/{run['id']}/jobs/keep/artifacts/small").text == "1\n"
            digest = apply_project(api, {"big": data, "n": "1"}, workflow(bash("a")))
            served = [api.get(f"snapshots/{digest}/files/{each}").content for each in ("big", "n")]
            assert served == [data, b"1"]
            ok(api.delete("files/a"))
            ok(api.delete("workflows/w"))
            ok(api.delete(api.root))
    assert s3.keys("store") == []


def test_a_path_is_read_with_its_connection_and_nothing_of_the_executors(
    stack, api, s3, monkeypatch
):
    api.apply(
        {"kind": "Workspace", "params": {"landing": "s3://lake/in"}},
        connection(s3),
        connection(s3, "landing", "${landing}"),
    )
    with S3() as decoy:
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.setenv(name, decoy.endpoint)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
            monkeypatch.setenv(name, "the-executors-own")
        s3.requests.clear()
        with stack.serve("executor", "--pool", api.workspace):
            read = bash("read", "cat *.csv", files=["${landing}/sales 1.csv"], pool=api.workspace)
            assert job(api.run_jobs(read), "read")["output"] == "from the lake"
    (request,) = s3.requests
    assert "Credential=key-of-landing/" in request["HTTP_AUTHORIZATION"]
    assert ("HTTP_X_AMZ_SECURITY_TOKEN" in request, decoy.requests) == (False, [])


def test_a_path_that_cannot_be_read_says_why(api, s3):
    api.apply(connection(s3, url="s3://lake/in"))
    paths = {"missing": "s3://lake/in/none.csv", "uncovered": "s3://lake/inner/a.csv"}
    run = api.run_jobs(*(bash(name, files=[path]) for name, path in paths.items()))
    assert "there is no s3://lake/in/none.csv" in job(run, "missing")["reason"]
    assert "no connection covers s3://lake/inner/a.csv" in job(run, "uncovered")["reason"]


def test_an_s3_connection_can_be_tested(api, s3):
    api.apply(
        connection(s3),
        connection(s3, "none", "s3://none"),
        connection(s3, "odd", "s3://odd", options={"endpoint": s3.endpoint, "proxy": "x"}),
    )
    tested = {name: ok(api.post(f"connections/{name}/test")) for name in ("lake", "none", "odd")}
    assert tested["lake"] == {"ok": True, "server": "S3 bucket lake", "error": None}
    assert "NoSuchBucket" in tested["none"]["error"]
    assert 'the option "proxy"' in tested["odd"]["error"]
