import itertools
from datetime import datetime

from tests.support.api import bash, job, ok, states, workflow
from tests.support.jobs import gate, most_at_once
from tests.support.waiting import eventually


def test_a_job_reads_what_an_upstream_job_returned(api):
    run = api.run_jobs(
        bash("say", 'echo "${greeting}, ${jobs.who.output}"', after=["who"]),
        bash("who", "echo ignored; echo world"),
        params={"greeting": "hello"},
    )
    assert (run["state"], run["version"], run["params"]) == ("succeeded", 1, {"greeting": "hello"})
    assert [(each["name"], each["output"]) for each in run["jobs"]] == [
        ("say", "hello, world"),
        ("who", "world"),
    ]
    (first,), (second,) = job(run, "who")["attempts"], job(run, "say")["attempts"]
    times = [run["created_at"], run["started_at"], first["started_at"], first["ended_at"]]
    times += [second["started_at"], second["ended_at"], run["ended_at"]]
    assert times == sorted(times, key=datetime.fromisoformat)


def test_a_failure_skips_what_follows_it_and_other_branches_go_on(api):
    run = api.run_jobs(
        bash("bad", "echo no such table >&2; exit 3"),
        bash("next", after=["bad"]),
        bash("other"),
        bash("rescue", after=["next"], when="failed"),
    )
    assert states(run) == {
        "bad": "failed",
        "next": "skipped",
        "other": "succeeded",
        "rescue": "succeeded",
    }
    assert run["state"] == "failed"
    assert "no such table" in run["reason"]
    assert job(run, "next")["reason"] == 'job "bad" failed'
    assert job(run, "bad")["attempts"][0]["failure"] == "error"


def test_an_optional_failure_stops_nothing(api):
    run = api.run_jobs(bash("a", "false", optional=True), bash("b", after=["a"]))
    assert (run["state"], states(run)) == ("succeeded", {"a": "failed", "b": "succeeded"})


def test_a_retry_waits_its_interval_and_says_so(api, scratch):
    script = f"echo >> {scratch}/tries; [ $(wc -l < {scratch}/tries) = 3 ]"
    run = api.run_jobs(bash("a", script, retry={"max": 5, "interval": 0.2, "backoff": 2}))
    attempts = job(run, "a")["attempts"]
    assert [each["state"] for each in attempts] == ["failed", "failed", "succeeded"]
    gaps = [
        (
            datetime.fromisoformat(b["started_at"]) - datetime.fromisoformat(a["ended_at"])
        ).total_seconds()
        for a, b in itertools.pairwise(attempts)
    ]
    assert gaps[0] >= 0.2
    assert gaps[1] >= 0.4

    api.apply(workflow(bash("a", "false", retry={"max": 1, "interval": "1h"})))
    run = api.start()
    assert "(attempt 2 is at" in api.job_when(run, "a", "retrying")["reason"]
    assert api.command(run, "cancel")["state"] == "cancelled"


def test_a_timeout_is_retried_unless_the_policy_says_not(api):
    run = api.run_jobs(
        bash("again", "sleep 60", timeout=0.3, retry={"max": 1}),
        bash("once", "sleep 60", timeout=0.3, retry={"max": 1, "on_timeout": False}),
    )
    assert [each["failure"] for each in job(run, "again")["attempts"]] == ["timeout", "timeout"]
    assert [each["error"] for each in job(run, "once")["attempts"]] == ["timed out after 300ms"]


def test_max_active_jobs_bounds_a_run(api, scratch):
    api.apply(workflow(*(gate(f"j{n}", scratch) for n in range(6)), max_active_jobs=2))
    run = api.start()
    api.job_when(run, "j1", "running")
    assert "max_active_jobs is 2" in job(api.read(run), "j2")["reason"]
    (scratch / "open").touch()
    run = api.finish(run)
    assert run["state"] == "succeeded"
    assert most_at_once(each["attempts"][0] for each in run["jobs"]) == 2


def test_max_active_runs_lets_runs_go_in_turn(api, scratch):
    api.apply(workflow(gate("a", scratch), max_active_runs=1))
    runs = [api.start() for _ in range(4)]
    api.job_when(runs[0], "a", "running")
    waiting = api.read(runs[1])
    assert waiting["state"] == "waiting"
    assert waiting["reason"] == f"max_active_runs is 1, and run {runs[0]['id']} is active"
    assert job(waiting, "a")["reason"] == "the run has not started"
    (scratch / "open").touch()
    ended = [api.finish(run) for run in runs]
    assert most_at_once(ended) == 1
    assert ended == sorted(ended, key=lambda run: datetime.fromisoformat(run["started_at"]))


def test_a_pool_waits_for_its_executor_which_takes_the_best_attempts_first(stack, api, scratch):
    pool, other = api.workspace, stack.api()
    started = []
    for client, name, priority in [
        (api, "low", "low"),
        (api, "old", "normal"),
        (other, "new", "normal"),
        (api, "high", "high"),
    ]:
        note = bash("a", f"echo {name} >> {scratch}/order", pool=pool)
        client.apply(workflow(note, name=name, priority=priority))
        started.append((client, client.start(name)))
        queued = client.job_when(started[-1][1], "a", "queued")
        assert queued["reason"] == f"no executor for bash in pool {pool}"
    with stack.serve("executor", "--pool", pool, "--slots", "1"):
        assert {client.finish(run)["state"] for client, run in started} == {"succeeded"}
    assert (scratch / "order").read_text().split() == ["high", "old", "new", "low"]


def test_a_busy_workspace_does_not_keep_another_waiting(stack, api, scratch):
    pool, other = api.workspace, stack.api()
    api.apply(workflow(*(gate(f"j{n}", scratch, pool=pool) for n in range(5))))
    other.apply(workflow(bash("a", pool=pool)))
    flood = api.start()
    api.job_when(flood, "j4", "queued")
    small = other.start()
    other.job_when(small, "a", "queued")
    with stack.serve("executor", "--pool", pool, "--slots", "2"):
        assert other.finish(small)["state"] == "succeeded"
        busy = f"all 2 slots for bash in pool {pool} are busy"
        eventually(lambda: job(api.read(flood), "j4")["reason"] == busy)
        assert pool in {each["pool"] for each in ok(api.get("executors"))["items"]}
        (scratch / "open").touch()
        assert api.finish(flood)["state"] == "succeeded"


def test_a_run_keeps_the_version_and_settings_that_it_began_with(api, scratch):
    def definitions(word):
        return (
            {"kind": "Workspace", "params": {"shared": word}},
            {
                "kind": "Script",
                "name": "s",
                "language": "bash",
                "text": f"echo {word} ${{own}} ${{shared}}",
            },
            workflow(
                gate("a", scratch),
                {"name": "b", "type": "bash", "use": "s", "after": ["a"]},
                params={"own": word},
            ),
        )

    api.apply(*definitions("old"))
    run = api.start()
    assert job(api.read(run), "b")["state"] == "waiting"
    api.apply(*definitions("new"))
    api.job_when(run, "a", "running")
    assert job(api.read(run), "b")["reason"] == "waits for a"
    (scratch / "open").touch()
    assert job(api.finish(run), "b")["output"] == "old old old"
    assert job(api.run(), "b")["output"] == "new new new"


def test_work_too_large_for_a_message_arrives_whole(api):
    run = api.run_jobs(bash("a", "# " + "x" * 2_000_000 + "\necho whole"))
    assert job(run, "a")["output"] == "whole"


def test_a_connection_that_is_missing_at_run_time_fails_only_its_job(api):
    run = api.run_jobs(
        {"name": "q", "type": "query", "connection": "${db}_x", "sql": "select 1"},
        bash("other"),
        params={"db": "nowhere"},
    )
    assert states(run) == {"q": "failed", "other": "succeeded"}
    assert job(run, "q")["attempts"][0]["error"] == 'there is no connection "nowhere_x"'


def test_a_run_that_cannot_be_read_fails_and_stops_no_other(stack, api, scratch):
    api.apply(workflow(gate("a", scratch), max_active_runs=1), workflow(bash("a"), name="sound"))
    first, broken = api.start(), api.start()
    stack.sql("""update runs set pins = '{"workspace": "torn"}' where id = %s""", broken["id"])
    (scratch / "open").touch()
    assert api.finish(first)["state"] == "succeeded"
    (failed,) = eventually(lambda: ok(api.get("runs", params={"state": "failed"}))["items"])
    assert (failed["id"], "could not go on" in failed["reason"]) == (broken["id"], True)
    assert api.run("sound")["state"] == "succeeded"


def test_a_run_that_is_given_up_cancels_its_sub_workflows(stack, api, scratch):
    calling = {"name": "call", "type": "workflow", "workflow": "inner"}
    api.apply(
        workflow(bash("a", pool="nowhere"), name="inner"), workflow(calling, gate("b", scratch))
    )
    run = api.start()
    (attempt,) = api.job_when(run, "call", "running")["attempts"]
    api.job_when(run, "b", "running")
    stack.sql("""update runs set pins = '{"workspace": "torn"}' where id = %s""", run["id"])
    (scratch / "open").touch()
    assert api.finish({"id": attempt["child_run"]})["state"] == "cancelled"


def test_a_workflow_of_five_thousand_jobs_runs(api):
    names = [f"j{n}" for n in range(4998)]
    chain = (bash(name, after=[names[n - 1] if n else "first"]) for n, name in enumerate(names))
    run = api.run_jobs(bash("first", "false"), *chain, bash("join", after=names, when="finished"))
    assert len(run["jobs"]) == 5000
    assert (states(run)["j4997"], states(run)["join"]) == ("skipped", "succeeded")
