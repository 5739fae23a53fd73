"""An executor of the test's own, whose api is down or whose life ends."""

from pathlib import Path

import psutil
import pytest

from tests.support.api import bash, job, workflow
from tests.support.waiting import eventually


@pytest.fixture
def cut_off(stack, api, site):
    """The pool of an executor to which the api answers nothing but 503."""
    site.otherwise = (503, "")
    with stack.serve("executor", "--pool", api.workspace, url=site.url):
        yield api.workspace


def cancelled_during(api, site, route, definition):
    api.apply(workflow(definition))
    run = api.start()
    eventually(lambda: sum(seen.path.endswith(route) for seen in site.seen) > 1)
    api.command(run, "cancel")
    return api.finish(run)


def test_a_stop_works_while_the_work_cannot_be_fetched(api, site, cut_off):
    run = cancelled_during(api, site, "/work", bash("j", stdin="\x01" * 400_000, pool=cut_off))
    assert job(run, "j")["state"] == "cancelled"


def test_a_stop_works_while_a_table_cannot_be_uploaded(api, site, cut_off, warehouse):
    keys = {"connection": "warehouse", "sql": "select repeat('x', 99999)", "pool": cut_off}
    run = cancelled_during(api, site, "/result", {"name": "j", "type": "query", **keys})
    assert job(run, "j")["state"] == "cancelled"


def test_a_job_that_ended_before_its_stop_keeps_its_result_and_the_end_of_its_log(
    api, site, cut_off, scratch
):
    api.apply(workflow(bash("j", f"seq 100000; echo $$ > {scratch}/pid", pool=cut_off)))
    run = api.start()
    pid = eventually(lambda: (scratch / "pid").exists() and (scratch / "pid").read_text())
    eventually(lambda: not psutil.pid_exists(int(pid)))
    api.command(run, "cancel")
    done = job(api.finish(run), "j")
    assert (done["state"], done["output"]) == ("succeeded", "100000")
    assert api.logs(run, "j", stream="run").endswith("99999\n100000\n")


def test_a_guard_that_dies_is_replaced_by_one_that_does_its_duty(stack, api, scratch):
    def guards():
        children = psutil.Process(executor.pid).children()
        return [each for each in children if "processes.guard" in str(each.as_dict(["cmdline"]))]

    script = f'setsid sleep 600 & echo "$! $PWD" > {scratch}/told; wait'
    api.apply(workflow(bash("j", script, pool=api.workspace)))
    with stack.serve("executor", "--pool", api.workspace) as executor:
        api.start()
        told = eventually(lambda: (scratch / "told").exists() and (scratch / "told").read_text())
        [guard] = guards()
        guard.kill()
        eventually(lambda: not guard.is_running() and guards())
        executor.kill()
    pid, folder = told.split()
    eventually(lambda: not psutil.pid_exists(int(pid)) and not Path(folder).parent.exists())


def test_sigterm_lets_jobs_end_and_loses_only_those_that_outlive_the_grace(stack, api, scratch):
    quick = f"touch {scratch}/a; until [ -e {scratch}/go ]; do sleep 0.05; done"
    scripts = {"quick": quick, "slow": f"touch {scratch}/b; sleep 600"}
    api.apply(workflow(*(bash(*each, pool=api.workspace) for each in scripts.items())))
    with stack.serve("executor", "--pool", api.workspace, drain_grace="3s") as executor:
        run = api.start()
        eventually(lambda: len(list(scratch.iterdir())) == 2)
        executor.terminate()
        (scratch / "go").touch()
        assert executor.wait(60) == 0
    run = api.finish(run)
    assert job(run, "quick")["state"] == "succeeded"
    assert job(run, "slow")["attempts"][0]["failure"] == "lost"
