"""Which of Headrace's promises does a campaign's record break?"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import filterfalse

from tests.chaos import moving_checker, row_checker
from tests.support.api import ENDED


@dataclass
class Record:
    workflows: list
    """Those whose jobs write to the ledger."""
    ledger: list
    """Lines of `WHAT WORKFLOW KEY JOB PROCESS`, in the order in which they happened."""
    accepted: set
    """The workflow and key of each request and event that was acknowledged, and of each fire."""
    runs: list
    """As the api gives them at the end. Those that did not succeed have their jobs."""
    processes: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    moved: moving_checker.Moved = field(default_factory=moving_checker.Moved)


def violations(record):
    jobs = {
        (workflow["name"], job["name"]): job
        for workflow in record.workflows
        for job in workflow["jobs"]
    }
    finished, with_ledger = set(), {workflow for workflow, _ in jobs}
    scripts = [run for run in record.runs if run["workflow"] in with_ledger]
    loads = [run for run in record.runs if run["workflow"] not in with_ledger]
    return [
        *of_ledger(record.ledger, jobs, finished),
        *of_causes(record),
        *(found for run in scripts for found in of_run(run, jobs, finished)),
        *row_checker.violations(filterfalse(moving_checker.judges, loads), record.tables),
        *moving_checker.violations(filter(moving_checker.judges, loads), record.moved),
        *(f"a process is left: {process}" for process in record.processes),
    ]


def of_ledger(ledger, jobs, finished):
    newest, followed = {}, set()
    for line in ledger:
        what, workflow, key, name, process = line.split()
        job, title = (workflow, key, name), f"{name} of {workflow} {key}"
        if job in followed:
            yield f"still at work after a later job started: {title}"
        if what == "start":
            if job in newest and "retry" not in jobs[workflow, name]:
                yield f"ran twice without retry: {title}"
            newest[job] = process
            upstream = {(workflow, key, each) for each in jobs[workflow, name].get("after", ())}
            if not upstream <= finished:
                yield f"started before its upstreams ended: {title}"
            followed |= upstream
        elif newest[job] != process:
            yield f"two attempts overlapped: {title}"
        elif what == "end":
            finished.add(job)


def of_causes(record):
    counts = Counter((run["workflow"], run["params"]["key"]) for run in record.runs)
    for workflow, key in record.accepted | set(counts):
        if (count := counts[workflow, key]) != 1:
            yield f"{count} runs for one cause: {workflow} {key}"


def of_run(run, jobs, finished):
    workflow, key = run["workflow"], run["params"]["key"]
    if run["state"] not in ENDED:
        yield f"never ended: {workflow} {key}, {run['state']}: {run['reason']}"
    elif run["state"] == "succeeded":
        for name in (name for owner, name in jobs if owner == workflow):
            if (workflow, key, name) not in finished:
                yield f"succeeded without running to its end: {name} of {workflow} {key}"
    else:
        failures = defaultdict(list)
        for job in (job for job in run["jobs"] if job["state"] not in ("succeeded", "skipped")):
            failures[job["attempts"][-1]["failure"]].append(job["name"])
        if set(failures) != {"lost"}:
            yield f"failed though no executor was lost: {workflow} {key}: {run['reason']}"
