"""What a job reaches of other jobs. An ordinary user's stack is in faults/test_up_installed.py."""

import contextlib

import pytest

from tests.support.api import bash, error_of, job, ok, states, workflow
from tests.support.neighbours import running_neighbour, succeeding
from tests.support.waiting import eventually


@pytest.fixture
def other(stack):
    with contextlib.closing(stack.api()) as client:
        yield client


def test_a_job_reaches_the_machine_but_no_job_of_this_executor_or_another(
    stack, api, other, scratch
):
    mounted = scratch / "mounted"
    mounted.mkdir()
    (mounted / "token").write_text("marker")
    new = scratch / "new"
    allowed = ["cat /etc/passwd", "ls /", f"touch {new} && rm {new}", f"cat {mounted}/token"]
    with running_neighbour(other) as reaching:
        assert succeeding(api, [*allowed, *reaching]) == allowed
        with stack.serve("executor", "--pool", api.workspace, hidden=f"/absent:{mounted}"):
            assert succeeding(api, [allowed[0], allowed[3], *reaching], pool=api.workspace) == [
                allowed[0]
            ]
            run = api.run_jobs(bash("j", f"cat {mounted}/token", pool=api.workspace))
    assert error_of(run, "j").endswith(f"Permission denied. {mounted} is hidden from jobs")


def test_sql_reaches_no_other_jobs_files(api, other):
    with running_neighbour(other) as reaching:
        file, through_proc = (reaching[at].removeprefix("cat ") for at in (0, 3))
        urls = {"memory": "duckdb:", "lite": "sqlite:", "file": f"sqlite://{file}"}
        api.apply(*({"kind": "Connection", "name": name, "url": urls[name]} for name in urls))
        statements = [
            ("memory", f"select * from read_csv('{file}')"),
            ("memory", f"select * from read_csv('{through_proc}')"),
            ("lite", f"attach '{file}.db' as theirs"),
            ("file", "select 1"),
        ]
        run = api.run_jobs(
            *(
                {"name": f"j{n}", "type": "sql", "connection": connection, "sql": sql}
                for n, (connection, sql) in enumerate(statements)
            )
        )
    assert set(states(run).values()) == {"failed"}
    assert "is hidden from jobs" in error_of(run, "j0")
    assert "unable to open database" in error_of(run, "j2")
    assert "is hidden from jobs" in error_of(run, "j3")


def test_with_sudo_allowed_a_job_waits_for_another_workspaces_and_says_so(stack, api, other):
    pool = api.workspace
    with stack.serve("executor", "--pool", pool, allow_sudo="true"):
        with running_neighbour(other, pool=pool):
            own = other.run_jobs(bash("j", "grep NoNewPrivs /proc/self/status", pool=pool))
            api.apply(workflow(bash("j", pool=pool)))
            run, cancelled = api.start(), api.start()
            reason = "waits for another workspace's jobs to end"
            eventually(lambda: reason in (job(api.read(run), "j")["reason"] or ""))
            assert reason in " ".join(ok(api.get("workflows/w/why"))["reasons"])
            assert api.finish(api.command(cancelled, "cancel"))["state"] == "cancelled"
        assert api.finish(run)["state"] == "succeeded"
    assert reason in api.logs(run, "j", stream="submit")
    assert job(own, "j")["output"].split() == ["NoNewPrivs:", "0"]
