"""A job that holds a marker, and what another workspace's job finds of it."""

import contextlib

from tests.support.api import bash, job, workflow
from tests.support.waiting import eventually


@contextlib.contextmanager
def running_neighbour(api, **keys):
    """Gives the commands that would reach it."""
    script = 'echo marker > file; echo "ready $$ $PWD "; sleep 600'
    api.apply(workflow(bash("j", script, env={"WORD": "marker"}, **keys), name="neighbour"))
    run = api.start("neighbour")
    api.job_when(run, "j", "running")
    log = eventually(lambda: api.logs(run, "j", stream="run"))
    _, pid, folder = log.split()
    try:
        yield [
            f"cat {folder}/file",
            f"cat {folder}/.job.sh",
            f"echo > {folder}/planted",
            f"cat /proc/{pid}/cwd/file",
            f"cat /proc/{pid}/environ",
            f"cat /proc/{pid}/fd/255",
        ]
    finally:
        api.finish(api.command(run, "cancel"))


def succeeding(api, commands, **keys):
    """Those that succeed in a job, and in the next, whose bash was started ahead."""
    lines = [f"if ({each}) &>/dev/null; then printf '{n} '; fi" for n, each in enumerate(commands)]
    script = "\n".join([*lines, "echo end"])
    run = api.run_jobs(bash("a", script, **keys), bash("b", script, after=["a"], **keys))
    assert job(run, "a")["output"] == job(run, "b")["output"], run
    return [commands[int(number)] for number in job(run, "a")["output"].split()[:-1]]
