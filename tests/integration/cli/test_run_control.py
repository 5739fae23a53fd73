"""Reading and steering runs that have been started."""

import json

from tests.integration.cli.relay import Relay
from tests.support.api import bash, job, ok, states, workflow
from tests.support.jobs import gate


def test_runs_are_listed_newest_first_and_filtered(headrace, api):
    good = api.run_jobs(bash("a"), name="good")
    bad = api.run_jobs(bash("a", "exit 1"), name="bad")

    def ids(*words):
        return [run["id"] for run in headrace.json("runs", *words)["items"]]

    assert ids() == [bad["id"], good["id"]]
    assert ids("--limit", "1") == ids("--state", "failed") == ids("bad") == [bad["id"]]
    assert headrace("runs").stdout.splitlines()[1].split()[:3] == [bad["id"], "bad", "failed"]


def test_what_does_not_exist_is_named(headrace, api):
    api.apply(workflow(bash("extract")))
    assert "has not run yet" in headrace.refusal("show", "w")
    assert "no workflow" in headrace.refusal("runs", "other")
    api.run()
    assert 'no run "ffffffff"' in headrace.refusal("show", "ffffffff")
    assert 'Did you mean "extract"?' in headrace.refusal("logs", "w", "extrct")


def test_logs_are_chosen_by_job_attempt_item_and_stream(headrace, api, scratch):
    twice = bash("twice", f"echo x >> {scratch}/n; wc -l < {scratch}/n; false", retry={"max": 1})
    api.run_jobs(twice, bash("each", "printf ${item}", for_each=["a", "b"], max_parallel=1))

    def log(*words):
        return headrace("logs", "w", *words, "--stream", "run").stdout

    assert (log("twice"), log("twice", "--attempt", "1")) == ("2\n", "1\n")
    assert log("each", "--item", "1") == "b"
    assert log("each") == "==> each, item 0 <==\na\n==> each, item 1 <==\nb"
    assert "==> twice, attempt 2 <==\n2\n" in log()
    assert "no such log" in headrace.refusal("logs", "w", "twice", "--attempt", "3")


def test_a_log_loses_its_colours_unless_it_is_raw(headrace, api):
    api.run_jobs(bash("a", r"printf '\033[31mred\033[0m\n'"))
    assert headrace("logs", "w", "--stream", "run").stdout == "red\n"
    assert headrace("logs", "w", "--stream", "run", "--raw").stdout == "\x1b[31mred\x1b[0m\n"


def test_following_logs_goes_from_job_to_job(headrace, api, scratch):
    first = bash("a", "echo early; " + gate("a", scratch, then="echo late")["script"])
    api.apply(workflow(first, bash("b", "echo last", after=["a"])))
    following = headrace.start("logs", api.start()["id"], "--follow", "--stream", "run")
    following.wait_for("early")
    (scratch / "open").touch()
    assert following.finish() == 0
    assert following.output == "==> a <==\nearly\nlate\n==> b <==\nlast\n"


def test_a_log_that_is_broken_off_goes_on_where_it_was(headrace, api):
    api.run_jobs(bash("a", "echo 一二三"))
    with Relay(api.url) as relay:
        relay.break_next("GET", "/logs", after=4)
        assert headrace("logs", "w", "--stream", "run", url=relay.url).stdout == "一二三\n"


def test_a_result_comes_as_a_table_csv_or_json(headrace, api, warehouse):
    sql = "select n, 'a,' || n as t from generate_series(1, 3) n"
    query = {"name": "q", "type": "query", "connection": "warehouse", "sql": sql, "limit": 2}
    api.run_jobs(query, bash("each", "echo ${item}", for_each=["a", "b"]))
    done = headrace("result", "w")
    assert done.stdout == "n  t\n1  a,1\n2  a,2\n"
    assert "more than 2 rows" in done.stderr
    assert headrace("result", "w", "q", "--format", "csv").stdout == 'n,t\r\n1,"a,1"\r\n2,"a,2"\r\n'
    assert json.loads(headrace("result", "w", "--format", "json").stdout)["rows"][1] == [2, "a,2"]
    assert headrace.json("result", "w", "each") == ["a", "b"]
    assert headrace("result", "w", "each", "--item", "1").stdout == "b\n"


def test_csv_says_when_it_marks_a_text_and_exact_csv_marks_none(headrace, api, warehouse):
    sql = "select '=a' as t, interval '-1 day' as i, '-inf'::float as f, '' as e, null as n"
    api.run_jobs({"name": "q", "type": "query", "connection": "warehouse", "sql": sql})
    safe, exact = (headrace("result", "w", "--format", form) for form in ("csv", "exact-csv"))
    assert safe.stdout.splitlines()[1] == "'" + exact.stdout.splitlines()[1]
    assert exact.stdout.splitlines()[1] == '=a,-1 days,-Infinity,"",'
    assert ("1 text has a ' put in front" in safe.stderr, exact.stderr) == (True, "")


def test_a_result_is_never_guessed(headrace, api):
    api.run_jobs(bash("a", "echo 1"), bash("b", "echo 2"), bash("c", "exit 1"))
    assert "a, b" in headrace.refusal("result", "w")
    assert "no result" in headrace.refusal("result", "w", "c", status=1)


def test_rerun_takes_the_jobs_and_the_version_that_are_asked_for(headrace, api):
    api.run_jobs(bash("a", "exit 1"), bash("b", after=["a"]))
    api.apply(workflow(bash("a"), bash("b", after=["a"])))

    def attempts(*words, status=0):
        run = headrace.json("rerun", "w", *words, status=status)
        return [len(each["attempts"]) for each in run["jobs"]]

    assert attempts(status=1) == [2, 0]
    assert attempts("--latest") == [3, 1]
    assert attempts("--job", "a", "--no-downstream") == [4, 1]
    assert attempts("--all") == [5, 2]
    assert "--all" in headrace.refusal("rerun", "w", status=1)


def test_rerun_names_all_that_has_a_newer_version(headrace, api):
    def define(n):
        ok(api.put("files/rates/a.txt", content=str(n)))
        ok(api.put(f"files/rates/only-{n}.txt", content="x"))
        api.apply(
            {"kind": "Script", "name": "s", "language": "bash", "text": f"exit {n}"},
            {"kind": "Calendar", "name": "office", "country": ["DE", "FR"][n]},
            {"kind": "Calendar", "name": "unused", "country": ["DE", "FR"][n]},
        )

    define(1)
    jobs = [{"name": n, "type": "bash", "use": use} for n, use in (("a", "s"), ("b", "s@1"))]
    params = {"day": "#{Job.getCalendarNextWorkday('office', 1, 'yyyyMMdd')}"}
    run = api.run_jobs(*jobs, bash("reads", "echo ${day}", files=["rates"]), params=params)
    assert ok(api.get(f"runs/{run['id']}/newer-versions"))["changes"] == []
    define(0)
    ok(api.delete("files/rates/only-1.txt"))
    api.apply({"kind": "Workspace", "params": {"region": "eu"}})
    assert headrace("rerun", "w", "--job", "a", status=1).stderr == (
        "It repeats the old versions that the run pinned. --latest would take the newest: "
        "script s (version 1 → 2), the workspace's settings (defaults → version 1), "
        "calendar office (version 1 → 2), file rates/a.txt (version 1 → 2), "
        "file rates/only-0.txt (absent → version 1), file rates/only-1.txt (version 1 → deleted).\n"
    )
    many = headrace("rerun", "--workflow", "w", "--dry-run")
    assert "calendar office, file rates/a.txt, file rates/only-0.txt and 1 more." in many.stdout
    assert many.stderr == "Old versions repeat in 1 run. --latest would take the newest.\n"
    api.command(run, "rerun", jobs=["a"], version="latest")
    assert job(api.finish(run), "a")["state"] == "succeeded"
    assert ok(api.get(f"runs/{run['id']}/newer-versions"))["changes"] == []


def test_failed_items_are_listed_and_mended_one_by_one(headrace, api):
    shops = [{"source": "the same long text " * 5, "shop": n} for n in range(4)]

    def define(script, items=shops):
        api.apply(workflow(bash("each", script, for_each=items), bash("next", after=["each"])))

    define("echo first; test ${item.shop} = 0")
    run = api.run()
    listed = headrace("items", "w", "each", "--state", "failed").stdout.splitlines()[1:]
    assert [line.split()[:4] for line in listed] == [
        [str(n), "failed", '{"shop":', f"{n}}}"] for n in (1, 2, 3)
    ]
    route = f"runs/{run['id']}"
    page = ok(api.get(f"{route}/jobs/each/items", params={"state": "failed", "limit": 2}))
    rest = ok(api.get(f"{route}/jobs/each/items", params={"cursor": page["next"]}))
    assert [item["index"] for item in page["items"] + rest["items"]] == [1, 2, 3]

    assert api.post(f"{route}/rerun", json={"item": 1}).status_code == 422
    define("true", shops[::-1])
    refused = api.post(f"{route}/rerun", json={"jobs": ["each"], "item": 1, "version": "latest"})
    assert "no item can move to it alone" in refused.json()["detail"]
    define("echo second")
    shown = headrace("rerun", "w", "--job", "each", "--item", "1", "--latest", status=1).stdout
    assert 'each, item 2 ({"shop": 2}) failed' in shown and "All 2 failed items" in shown
    assert [each["item"] for each in job(api.read(run), "each")["attempts"]] == [0, 1, 1, 2, 3]

    headrace("mark", "w", "each", "skipped", "--item", "2")
    assert api.read(run)["reason"].startswith('job "each" failed: 1 of 4 items failed; item 3')
    api.command(run, "jobs/each/mark", state="succeeded", note="by hand")
    assert states(api.finish(run)) == {"each": "succeeded", "next": "succeeded"}
    assert "marked succeeded by admin: by hand; 4 items" in headrace("show", "w").stdout
    assert [row["marked"] for row in ok(api.get("workflows/w/grid"))["jobs"]] == [[run["id"]], []]


def test_an_earlier_attempt_keeps_its_output_and_a_capped_log_says_so_first(headrace, api):
    flood = "seq 1000000; echo first"
    run = api.run_jobs(bash("a", flood))
    api.apply(workflow(bash("a", r"printf '\033[01;31m\033[Ksecond\033[m\033[K\n'")))
    api.command(run, "rerun", jobs="all", version="latest")
    api.finish(run)
    assert headrace("result", "w", "--attempt", "1").stdout == "first\n"
    assert "This log is not whole" in headrace("logs", "w", "--attempt", "1").stderr
    whole = headrace("logs", "w", "--stream", "run")
    assert (whole.stdout, whole.stderr) == ("second\n", "")


def test_a_rerun_whose_answer_is_lost_is_sent_again_and_made_once(headrace, api):
    run = api.run_jobs(bash("a"))
    with Relay(api.url) as relay:
        relay.break_next("POST", "/rerun")
        headrace("rerun", "w", "--all", "--detach", url=relay.url)
    assert sum(path.endswith("/rerun") for _, path in relay.requests) == 2
    assert len(job(api.finish(run), "a")["attempts"]) == 2


def test_marking_a_job_lets_the_rest_go_on(headrace, api):
    run = api.run_jobs(bash("a", "exit 1"), bash("b", after=["a"]))
    headrace("mark", "w", "a", "succeeded", "--note", "loaded by hand")
    assert states(api.finish(run)) == {"a": "succeeded", "b": "succeeded"}
    assert "loaded by hand" in headrace("show", "w").stdout
