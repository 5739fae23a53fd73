"""Many at once, from the command."""

from tests.support.api import bash, ok, workflow


def test_a_cutover_is_applied_stopped_and_started_after_a_question(headrace, api):
    headrace.write("all.json", *(workflow(bash("a"), name=n, tags=["sales"]) for n in "ab"))
    told = "Stopped until `start`: 2 workflows (a, b)."
    assert told in headrace("diff", "all.json", "--stopped").stdout
    assert told in headrace("apply", "all.json", "--stopped", "-m", "cutover").stdout
    assert 'Did you mean "sales"' in headrace.refusal("start", "--tag", "sale")
    assert "--tag is empty" in headrace.refusal("start", "--tag", "")

    asking = headrace.start("start", "--tag", "sales", terminal=True)
    asking.wait_for("Start 2 workflows?")
    assert "STOPPED BY" in asking.output
    for switch in ("start", "stop"):
        ok(api.post(f"workflows/b/{switch}"))
    asking.type("y")
    assert asking.finish() == 1
    assert "1 started, 1 refused." in asking.output


def test_what_failed_is_listed_ranked_and_rerun(headrace, api):
    run = api.run_jobs(bash("a", "false"))
    api.apply(workflow(bash("a")))
    assert "give a RUN" in headrace.refusal("rerun", "--all", "--yes")
    assert headrace.json("jobs", "--by", "failures")["items"][0]["last_failed_run"] == run["id"]
    assert headrace("jobs").stdout.splitlines()[1].split()[:3] == ["w", "a", "1"]
    choice = ("rerun", "--state", "failed", "--since", "6h")
    shown = headrace(*choice, "--dry-run").stdout
    assert "it repeats an old version of workflow w" in shown
    assert shown.endswith("1 to rerun. Nothing was changed.\n")
    assert headrace.json(*choice, "--latest")["items"][0]["outcome"] == "done"
    assert api.finish(run)["state"] == "succeeded"
