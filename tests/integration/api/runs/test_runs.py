from concurrent.futures import ThreadPoolExecutor

from tests.support.api import bash, job, ok, states, workflow
from tests.support.jobs import gate


def test_a_new_run_shows_every_job_and_why_it_waits(api):
    api.apply(workflow(bash("b", after=["a"]), bash("a")))
    response = api.post("workflows/w/runs")
    run = response.json()
    assert (response.status_code, run["state"], run["cause"]) == (201, "waiting", "manual")
    assert [each["name"] for each in run["jobs"]] == ["b", "a"]
    assert all(each["reason"] for each in (run, *run["jobs"]))


def test_an_idempotency_key_makes_one_run_however_often_it_is_sent(api):
    api.apply(workflow(bash("a"), params={"n": "0"}))

    def send(n="1", key="the-key"):
        return api.post(
            "workflows/w/runs", json={"params": {"n": n}}, headers={"Idempotency-Key": key}
        )

    with ThreadPoolExecutor(8) as pool:
        ids = {ok(response)["id"] for response in pool.map(lambda _: send(), range(16))}
    assert [run["id"] for run in ok(api.get("runs"))["items"]] == list(ids)
    assert send(n="2").status_code == 422
    assert ok(send(key="another"))["id"] not in ids


def test_requests_that_arrive_together_each_get_their_own_run_and_audit_entry(stack, api):
    api.apply(workflow(bash("a"), params={"n": "0", "long": ""}))

    def send(n):
        params = {"wrong" if n == 9 else "n": str(n), "long": "x" * 200_000 * (n % 5 == 0)}
        return api.post("workflows/w/runs", json={"params": params})

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(send, range(16)))
    assert responses.pop(9).status_code == 422
    runs = list(map(ok, responses))
    assert [run["params"]["n"] for run in runs] == [str(n) for n in range(16) if n != 9]
    audited = stack.sql(
        "select detail->>'run' from audit where workspace = %s and action = 'run.start'",
        api.workspace,
    )
    assert sorted(run for (run,) in audited) == sorted(run["id"] for run in runs)


def test_wait_gives_up_when_its_time_is_over(api, scratch):
    api.apply(workflow(gate("a", scratch)))
    run = api.start()
    assert api.read(run, wait=0.3)["ended_at"] is None
    (scratch / "open").touch()
    assert api.read(run, wait=300)["state"] == "succeeded"


def test_runs_are_listed_newest_first_in_pages_and_by_filter(api):
    api.apply(workflow(bash("a")), workflow(bash("a", "false"), name="bad"))
    ids = [api.run(name)["id"] for name in ("w", "bad", "w", "w", "bad")]
    seen, params = [], {"limit": 2}
    while params.get("cursor", True):
        page = ok(api.get("runs", params=params))
        seen += page["items"]
        params["cursor"] = page["next"]
    assert [run["id"] for run in seen] == ids[::-1]
    assert "jobs" not in seen[0]
    for query in ("workflow=bad", "state=failed", "workflow=bad&state=failed"):
        assert [run["id"] for run in ok(api.get(f"runs?{query}"))["items"]] == [ids[4], ids[1]]
    assert ok(api.get("runs?workflow=none"))["items"] == []
    assert ok(api.get("workflows/bad"))["last_run_state"] == "failed"


def test_logs_are_live_and_follow_ends_with_the_job(api, scratch):
    waits = gate("a", scratch, then="echo last")
    api.apply(
        workflow(
            waits | {"script": "echo first; " + waits["script"]},
            bash("never", after=["a"], when="failed"),
        )
    )
    run = api.start()
    with api.stream("GET", f"runs/{run['id']}/jobs/a/logs?follow=true&stream=run") as response:
        lines = response.iter_lines()
        assert next(lines) == "first"
        (scratch / "open").touch()
        assert list(lines) == ["last"]
    assert api.logs(run, "a") == api.logs(run, "a", stream="submit") + "first\nlast\n"
    assert api.logs(run, "never", follow=True) == ""


def test_text_in_a_csv_stays_text(api, warehouse):
    sql = """select '=1+1' as "=a", -1.50 as b, '-2+3' as c, null as d, 'x,"y"' as e, true as f"""
    run = api.run_jobs({"name": "q", "type": "query", "connection": "warehouse", "sql": sql})
    text = api.get(f"runs/{run['id']}/jobs/q/result?format=csv").text
    assert text.splitlines() == ["'=a,b,c,d,e,f", """'=1+1,-1.50,'-2+3,,"x,""y\"\"\",true"""]
    downloads = [api.get(f"runs/{run['id']}/jobs/q/result?format={f}csv") for f in ("", "exact-")]
    assert [each.headers["Headrace-Marked"] for each in downloads] == ["3", "0"]
    assert downloads[1].text == text.replace("'", "")
    assert api.result(run, "q")["rows"][0][:2] == ["=1+1", "-1.50"]


def test_input_is_checked_before_a_run_is_made(api):
    params = {
        "needed": {},
        "fixed": {"value": "x", "constant": True},
        "region": {"value": "eu", "choices": ["eu", "us"]},
        "n": {"type": "number", "value": "2 * 3"},
    }
    api.apply(workflow(bash("a"), params=params))
    given = {"fixed": "y", "region": "mars", "n": "1+1", "typo": "1"}
    response = api.post("workflows/w/runs", json={"params": given})
    assert response.status_code == 422
    assert [name in response.json()["detail"] for name in (*given, "needed")] == [True] * 5
    assert api.start(params={"needed": ""})["params"] == {
        "needed": "",
        "fixed": "x",
        "region": "eu",
        "n": "6",
    }


def test_parameters_take_their_precedence(api):
    names = ["given", "job", "flow", "space", "own"]
    text = "echo " + " ".join(f"${{{name}}}" for name in names)
    api.apply(
        {"kind": "Workspace", "params": dict.fromkeys(names[:4], "workspace")},
        {
            "kind": "Script",
            "name": "s",
            "language": "bash",
            "text": text,
            "params": dict.fromkeys(names, "script"),
        },
        workflow(
            {"name": "a", "type": "bash", "use": "s", "params": dict.fromkeys(names[:2], "job")},
            params=dict.fromkeys(names[:3], "workflow"),
        ),
    )
    run = api.run(params={"given": "input"})
    assert job(run, "a")["output"] == "input job workflow workspace script"


def test_a_workspace_gives_its_zone_format_and_job_defaults(api):
    defaults = {"retry": {"max": 1}, "timeout": 0.5}
    api.apply(
        {
            "kind": "Workspace",
            "timezone": "Asia/Tokyo",
            "variable_format": "${dlf.}",
            "defaults": defaults,
        }
    )
    api.apply(
        workflow(
            bash("a", "day=own; echo ${day} ${dlf.day}", timeout=0),
            bash("slow", "sleep 60"),
            bash("once", "false", retry={"max": 0}, timeout="1m"),
            params={"day": "$[yyyy-mm-dd]"},
        )
    )
    run = api.run(plan_time="2027-01-04T01:00")
    assert (run["plan_time"], job(run, "a")["output"]) == ("2027-01-03T16:00:00Z", "own 2027-01-04")
    assert [each["failure"] for each in job(run, "slow")["attempts"]] == ["timeout", "timeout"]
    assert len(job(run, "once")["attempts"]) == 1


def test_a_stored_script_runs_alone_and_by_version(api, warehouse):
    script = {"kind": "Script", "name": "s", "language": "sql", "params": {"n": "1"}}
    api.apply(script | {"text": "select ${n} + 100"})
    api.apply(script | {"text": "select ${n} + 200"})
    assert api.post("scripts/s/runs").status_code == 422
    alone = api.finish(
        ok(api.post("scripts/s/runs", json={"params": {"n": 5}, "connection": "warehouse"}))
    )
    assert (alone["version"], api.result(alone, "s")["rows"]) == (2, [[205]])
    query = {"type": "query", "connection": "warehouse"}
    run = api.run_jobs(
        query | {"name": "old", "use": "s@1"},
        query | {"name": "new", "use": "s", "params": {"n": 2}},
    )
    assert [each["output"] for each in run["jobs"]] == [101, 202]


def test_only_runs_the_named_jobs(api):
    api.apply(workflow(bash("a", "false"), bash("b", after=["a"]), bash("c", after=["b"])))
    run = api.run(only=["b"])
    assert (run["state"], states(run)) == (
        "succeeded",
        {"a": "skipped", "b": "succeeded", "c": "skipped"},
    )


def test_a_compact_plan_time_is_a_date(api):
    api.apply(workflow(bash("a")))
    assert api.start(plan_time="20270104")["plan_time"] == "2027-01-04T00:00:00Z"
