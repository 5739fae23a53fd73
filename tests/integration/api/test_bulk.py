"""Many at once, a cutover, and what is slow or flaky."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.api import bash, job, ok, workflow
from tests.support.people import refusal, service
from tests.support.schedules import every_second, made_runs, plan_times, soon, ticks
from tests.support.waiting import eventually


def preview(api, action, **choice):
    plural = "workflows" if action in ("start", "stop") else "runs"
    items = ok(api.post(f"preview/{plural}", json={"action": action, **choice}))["items"]
    return {each["id"]: each for each in items}


def act(api, action, previewed, **settings):
    items = [{"id": e["id"], "seen": e["seen"]} for e in previewed.values() if not e["left_out"]]
    answer = ok(api.post(f"bulk/{action}", json={"items": items, **settings}))
    return {each["id"]: each["outcome"] for each in answer["items"]}


def audited(api, action):
    return sorted(each["target"] for each in ok(api.get(f"audit?action={action}"))["items"])


def test_just_the_workflows_that_were_previewed_are_stopped_and_started(api):
    def tagged(name, **keys):
        return workflow(bash("a", "sleep 60"), name=name, tags=["x"], **keys)

    stream = tagged("stream", mode="continuous", params={"topic": "a"})
    api.apply(*map(tagged, "abc"), stream, workflow(bash("a"), name="other"))
    api.apply(tagged("sketch"), draft=True)
    ok(api.post("workflows/c/stop", json={"note": "audit"}))
    ok(api.post("workflows/stream/start", json={"params": {"topic": "b"}}))
    operator = service(api, "oncall", "operator")

    stopping = preview(operator, "stop", tag=["x"])
    api.apply(tagged("late"))
    chosen = ["a", "b", "stream"]
    assert act(operator, "stop", stopping, note="outage") == dict.fromkeys(chosen, "done")
    assert act(operator, "stop", stopping) == dict.fromkeys(chosen, "unchanged")
    assert audited(api, "workflow.stop") == [f"workflows/{n}/stop" for n in sorted([*chosen, "c"])]

    odd = preview(api, "start", tag=["x"])["c"]
    assert odd["stopped_by"].endswith(": audit")
    assert "another reason" in odd["note"]
    starting = preview(api, "start", stopped_by="Outage")
    assert [name for name, each in starting.items() if each["refused"]] == ["stream"]
    for switch in ("start", "stop"):
        ok(api.post(f"workflows/b/{switch}"))
    assert act(api, "start", starting) == {"a": "done", "b": "refused"}
    started = [each["name"] for each in ok(api.get("workflows"))["items"] if each["started"]]
    assert started == ["a", "late", "other"]


def test_an_empty_or_mistaken_choice_is_refused(api):
    for choice in ({}, {"tag": []}, {"tag": [""]}, {"tags": ["x"]}, {"names": []}, {"ids": []}):
        refusal(api.post("preview/workflows", json={"action": "stop", **choice}), 422)
        refusal(api.post("preview/runs", json={"action": "rerun", "jobs": "all", **choice}), 422)
    refusal(api.post("bulk/stop", json={"items": []}), 422)
    too_many = [{"id": f"w{n}", "seen": 0} for n in range(1001)]
    assert "1000" in refusal(api.post("bulk/stop", json={"items": too_many}), 422)


def test_failed_runs_are_rerun_once_each_in_plan_time_order(api, stack, scratch):
    script = f"test -e {scratch}/mended || test ${{good}} = 1"
    child = workflow(bash("a", script), params={"good": "0"}, max_active_runs=1, tags=["x"])
    parent = workflow({"name": "sub", "type": "workflow", "workflow": "w"}, name="p", tags=["x"])
    api.apply(child, parent)
    days = {day: api.run(plan_time=f"2026-01-0{day}")["id"] for day in (4, 3, 5, 1, 2)}
    api.run(plan_time="2026-01-01", params={"good": "1"})  # other input, so other work
    above, trial = api.run("p"), api.run(only=["a"], plan_time="2026-01-06")
    unsure = api.run(plan_time="2026-01-07")["id"]
    stack.sql("update attempts set committed = 'maybe' where run_id = %s", unsure)
    (scratch / "mended").touch()
    api.run(plan_time="2026-01-05")

    previewed = preview(api, "rerun", tag=["x"], since="1h")
    left_out = {run: each["left_out"] for run, each in previewed.items() if each["left_out"]}
    below = job(above, "sub")["attempts"][0]["child_run"]
    assert left_out.keys() == {days[5], trial["id"], unsure, below}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: act(api, "rerun", previewed), range(2)))
    assert {frozenset(each.values()) for each in answers} == {
        frozenset(["done"]),
        frozenset(["refused"]),
    }

    reruns = [api.finish({"id": days[day]}) for day in (1, 2, 3, 4)]
    assert [len(job(run, "a")["attempts"]) for run in reruns] == [2] * 4
    assert sorted(reruns, key=lambda run: run["ended_at"]) == reruns
    assert api.finish(above)["state"] == "succeeded"
    assert audited(api, "run.rerun") == sorted(f"runs/{run}/rerun" for run in answers[0])


def test_a_run_that_its_parent_has_replaced_is_not_rerun_though_its_input_is_sealed(api, scratch):
    once = bash("a", f"test -e {scratch}/tried || ! touch {scratch}/tried")
    sub = {"name": "sub", "type": "workflow", "workflow": "w", "params": {"pin": "4711"}}
    api.apply(workflow(once, params={"pin": {"masked": True}}), workflow(sub, name="p"))
    above = api.run("p")
    api.command(above, "rerun")
    assert api.finish(above)["state"] == "succeeded"
    [failed] = preview(api, "rerun", workflow="w").values()
    assert failed["left_out"].endswith("has started another in its place")


def test_open_runs_are_cancelled_before_any_that_waits_can_start(api):
    parent = workflow({"name": "sub", "type": "workflow", "workflow": "w"}, name="p")
    api.apply(workflow(bash("a", "sleep 60"), max_active_runs=1), parent)
    above = api.start("p")
    eventually(lambda: ok(api.get("runs?workflow=w&state=running"))["items"])
    waiting = [api.start() for _ in range(3)]
    assert preview(api, "cancel", until="1h") == {}

    previewed = preview(api, "cancel", since="1h")
    chosen = [run["id"] for run in (above, *waiting)]
    assert act(api, "cancel", previewed) == dict.fromkeys(chosen, "done")
    assert {api.finish({"id": run})["state"] for run in previewed} == {"cancelled"}
    assert not any(api.read(run)["started_at"] for run in waiting)
    assert act(api, "cancel", previewed) == dict.fromkeys(chosen, "unchanged")


def test_what_is_applied_stopped_fires_only_from_its_start(api):
    def switches(*definitions, **options):
        return {e["name"]: e["switch"] for e in api.apply(*definitions, stopped=True, **options)}

    on_event = {"events": [{"type": "landed"}]}
    live = workflow(bash("a"), name="live", schedules=[every_second()])
    api.apply(live, workflow(bash("a"), name="tried"))
    new = workflow(bash("a"), schedules=[every_second(missed="all")], **on_event)
    wave = (live, new, workflow(bash("a"), name="tried", **on_event))
    expected = {"live": "stays started", "w": "stopped", "tried": "stopped"}
    assert switches(*wave, dry_run=True) == expected
    assert ok(api.get("workflows/tried"))["started"]
    assert switches(*wave, note="cutover") == expected

    api.apply(new | {"description": "a plain apply"})
    assert switches(new) == {"w": "stays stopped"}
    api.post("events", params={"type": "landed"}, json={})
    later = soon(1)
    eventually(lambda: any(time >= later for time in plan_times(ticks(api, "live"))))
    assert ok(api.get("runs?workflow=w"))["items"] == []
    assert ok(api.get("runs?workflow=tried"))["items"] == []
    ok(api.post("workflows/w/start"))
    assert min(plan_times(eventually(lambda: made_runs(api)))) > later
    act(api, "stop", preview(api, "stop", names=["w", "live"]))


def test_jobs_are_ranked_by_their_work_in_real_runs(api, stack, scratch):
    once = f"test -e {scratch}/once || {{ touch {scratch}/once; false; }}"
    jobs = [
        bash("grows"),
        bash("items", "test ${item} = 1", for_each=[1, 2, 3], optional=True),
        bash("flaky", once, retry={"max": 1, "interval": "1ms"}),
        {"name": "pause", "type": "wait", "until": "2020-01-01T00:00"},
    ]
    api.apply(workflow(*jobs, tags=["x"]), workflow(bash("rare"), name="seldom"))
    real = [api.run()["id"] for _ in range(6)]
    rare = [api.run("seldom")["id"] for _ in range(2)]
    api.run(only=["items"])
    api.command({"id": real[1]}, "jobs/items/mark", state="succeeded")
    old = [*real[3:], rare[0]]
    stack.sql("update runs set ended_at = ended_at - interval '8d' where id = any(%s::uuid[])", old)
    stack.sql(
        """update attempts set queued_at = ended_at - interval '1h', started_at = ended_at -
           interval '1s' * case when job in ('grows', 'rare') and run_id <> all(%s::uuid[])
           then 25 else 10 end where run_id = any(%s::uuid[])""",
        old,
        real + rare,
    )

    def ranked(by, *keys, **query):
        items = ok(api.get("overview/jobs", params={"by": by, **query}))["items"]
        return [(each["job"], *(each[key] for key in keys)) for each in items]

    assert ranked("total", "runs", "total", "typical", "items") == [
        ("items", 3, 90, None, 3),
        ("grows", 3, 75, 25, None),
        ("flaky", 3, 40, 10, None),
        ("rare", 1, 25, 25, None),
    ]
    assert ranked("growth", "typical_before", "growth") == [("grows", 10, 15)]
    assert ranked("failures", "failures", "flaky", "last_failed_run") == [
        ("items", 3, 0, real[2]),
        ("flaky", 1, 1, real[0]),
    ]
    assert ranked("typical", "runs", tag="x", since="30d", limit=1) == [("grows", 6)]
    assert "92 days" in refusal(api.get("overview/jobs?since=100d"), 422)

    def listed(**query):
        return {each["id"] for each in ok(api.get("runs", params=query))["items"]}

    assert listed(until="7d") == set(old)
    assert listed(since="9d", until="7d", tag="x") == set(real[3:])
