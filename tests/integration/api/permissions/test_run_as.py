import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.people import refusal, service


@pytest.fixture
def bob(api):
    """An editor who is limited to the secrets that begin with `open`."""
    api.secret("open_one", "shared")
    api.secret("prod", "precious")
    api.apply({"kind": "Connection", "name": "dw", "url": "postgresql://u:pw@127.0.0.1:1/dw"})
    return service(api, "bob", "editor", ["secret/open*"])


def script(text="true", name="s"):
    return {"kind": "Script", "name": name, "language": "bash", "text": text}


def using(name):
    return {"name": "a", "type": "bash", "use": name}


def error_of(run):
    assert run["state"] == "failed"
    return job(run, "a")["reason"]


def test_what_is_known_at_apply_is_refused_there(api, bob):
    assert bob.run_jobs(bash("a", "echo ${secret.open_one}"))["run_as"] == "bob"
    detail = refusal(bob.try_apply(workflow(bash("a", "echo ${secret.prod}"))))
    assert 'runs as "bob", who may not use secret "prod"' in detail
    assert "`headrace member grant bob secret/prod`" in detail
    assert "connection/dw" in refusal(bob.try_apply(workflow(bash("a", connections={"U": "dw"}))))
    assert "pools WORKSPACE --add gpu" in refusal(api.try_apply(workflow(bash("a", pool="gpu"))))
    assert "only an admin" in refusal(bob.try_apply(workflow(bash("a"), run_as="admin")))
    assert "not a member" in refusal(api.try_apply(workflow(bash("a"), run_as="nobody")))
    assert "connection/dw" in refusal(bob.post("connections/dw/test"))
    assert "connection/dw" in refusal(
        bob.post("sample", json={"source": {"connection": "dw", "sql": "select 1"}})
    )


def test_the_rest_is_refused_when_the_job_is_granted(api, bob):
    api.apply({"kind": "Workspace", "params": {"key": "${secret.prod}", "to": "dw", "on": "gpu"}})
    api.apply(script("echo ${secret.prod}"))

    assert "secret/prod" in error_of(bob.run_jobs(bash("a", "echo ${key}")))
    assert "secret/prod" in error_of(bob.run_jobs(bash("a", **{"if": "#{'${key}' == 'x'}"})))
    assert "connection/dw" in error_of(bob.run_jobs(bash("a", connections={"U": "${to}"})))
    assert 'given pool "gpu"' in error_of(bob.run_jobs(bash("a", pool="${on}")))
    assert "secret/prod" in job(bob.finish(ok(bob.post("scripts/s/runs"))), "s")["reason"]
    bob.apply(workflow(using("s"), run_as="admin"), draft=True)
    assert "secret/prod" in error_of(tried := bob.run(draft=True))
    assert "only an admin" in refusal(bob.post("workflows/w/submit"))
    ok(api.post("workflows/w/submit"))
    assert bob.run()["state"] == "succeeded"
    assert "start a new run" in refusal(
        bob.post(f"runs/{tried['id']}/rerun", json={"version": "latest"})
    )


def test_a_job_has_the_grants_that_its_identity_has_now(api, bob):
    bob.apply(definition := workflow(bash("a", "echo ${secret.open_one}")))
    ok(api.put("members/bob", json={"grants": []}))
    assert "secret/open_one" in error_of(api.run())
    ok(api.delete("members/bob"))
    assert "disabled or is not a member" in error_of(api.run())

    assert api.apply(definition)[0]["change"] == "updated"
    assert api.run()["state"] == "succeeded"
    assert api.apply(definition)[0]["change"] == "unchanged"


def test_no_edit_borrows_the_rights_of_another(api, bob):
    ok(api.put("members/etl", json={"service": True}))
    ok(api.put("files/lib/run.sh", content="true"))
    bob.apply(script(), script(name="pinned"), workflow(bash("a"), name="child"))
    jobs = [
        using("s") | {"files": ["lib"]},
        using("pinned@1") | {"name": "b"},
        {"name": "c", "type": "workflow", "workflow": "child"},
    ]
    pin = {"pin": {"value": "1234", "masked": True}}
    api.apply(workflow(*jobs, run_as="etl", params=pin, description="first"))
    api.apply(workflow(*jobs, run_as="etl", params=pin))
    sealed = ok(bob.get("workflows/w"))["params"]["pin"]["value"]

    for response in (
        bob.try_apply(script("id")),
        bob.try_apply(script("id"), draft=True),
        bob.try_apply(workflow(bash("a", "id"), name="child")),
        bob.try_apply(workflow(bash("a", "id"))),
        bob.post("workflows/w/rollback"),
        bob.post("workflows/w/runs", json={"draft": True}),
        bob.delete("workflows/w"),
        bob.put("files/lib/run.sh", content="id"),
        bob.put("files/lib/more.sh", content="id"),
    ):
        assert 'runs as "etl", who has grants that they lack' in refusal(response)
    for response in (
        bob.try_apply({"kind": "Workspace", "params": {"x": "$(id)"}}),
        bob.try_apply({"kind": "Connection", "name": "mine", "url": "http://x/${secret.prod}"}),
        bob.put("secrets/open_one", json={"value": "$(id)"}),
    ):
        assert "grants are not limited" in refusal(response)
    copying = workflow(bash("a", f"echo {sealed}"), name="mine")
    assert "another definition" in refusal(bob.try_apply(copying))
    assert "only an admin" in refusal(service(api, "eve", "editor").post("workflows/w/rollback"))
    bob.apply(script("id", "pinned"), workflow(bash("a", "echo ${pin}"), name="mine", params=pin))
    ok(bob.put("files/own.sh", content="id"))
    assert bob.run("mine")["state"] == "succeeded"


def test_nor_does_an_edit_further_down_or_a_rerun(api, bob):
    def calling(name):
        return {"name": "a", "type": "workflow", "workflow": name}

    ok(bob.put("files/deep.sh", content="true"))
    bob.apply(
        script(),
        workflow(using("s") | {"files": ["deep.sh"]}, name="grandchild"),
        workflow(calling("grandchild"), name="child"),
        script("exit 1", "alone") | {"params": {"pin": {"masked": True}}},
    )
    api.apply(workflow(calling("child")))
    for response in (
        bob.try_apply(script("id")),
        bob.try_apply(workflow(bash("a", "id"), name="grandchild")),
        bob.put("files/deep.sh", content="id"),
    ):
        assert 'workflow "w" can use it, and runs as "admin"' in refusal(response)
    theirs = api.finish(ok(api.post("scripts/alone/runs", json={"params": {"pin": "1234"}})))
    rerun = bob.post(f"runs/{theirs['id']}/rerun", json={"version": "latest"})
    assert 'this run runs as "admin"' in refusal(rerun)


def test_an_unchanged_definition_is_not_handed_to_anothers_prune(api, bob):
    api.apply(theirs := workflow(bash("a")))
    bob.apply(script())
    bob.apply(theirs, script(), source="ci")
    assert [ok(api.get(each))["source"] for each in ("workflows/w", "scripts/s")] == [None, "ci"]


def test_a_workflow_with_more_rights_takes_its_parents_values_as_data(api, bob):
    api.apply(workflow(bash("a", "echo ${word}"), name="child", params={"word": "x"}))
    calling = {"name": "a", "type": "workflow", "workflow": "child"}

    def echoed(client):
        calling["description"] = client.token[-4:]
        run = client.run_jobs(calling | {"params": {"word": "$(echo code)"}})
        return job(api.read({"id": job(run, "a")["attempts"][0]["child_run"]}), "a")["output"]

    assert echoed(bob) == "$(echo code)"
    assert echoed(api) == "code"


def test_a_workspace_keeps_the_pools_in_use_when_it_gets_its_first_member(api):
    container = {"kind": "Container", "name": "c", "pool": "warm"}
    api.apply(workflow(bash("a", pool="gpu")), container)
    assert ok(api.get("pools")) == {"pools": ["*"]}
    service(api, "first", "viewer")
    assert ok(api.get("pools")) == {"pools": ["default", "gpu", "warm"]}
    assert 'given pool "hot"' in refusal(api.try_apply(container | {"pool": "hot"}))

    api.apply(workflow(bash("a")))
    ok(api.put("pools", json={"pools": ["gpu"]}))
    assert 'given pool "default"' in error_of(api.run())
