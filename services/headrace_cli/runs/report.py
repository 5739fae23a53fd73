"""Reports on an ended run: what went wrong first, and otherwise its tables and outputs."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from headrace.client.api import Json, path
from headrace.client.dbt_nodes import DbtBuild
from headrace.client.errors import NotFound
from headrace.client.run_commands import is_over
from headrace_cli.client import Client
from headrace_cli.runs.control import open_commands
from headrace_cli.runs.dbt_commit_advice import next_steps
from headrace_cli.runs.dbt_report import show_failed_nodes, show_warnings
from headrace_cli.runs.dbt_status import DbtFollower
from headrace_cli.runs.item_labels import labels_of
from headrace_cli.runs.status import (
    MOST_JOBS,
    job_lines,
    most_important_jobs,
    progress_line,
)
from headrace_cli.terminal.downstream import downstream_lines
from headrace_cli.terminal.layout import columns, show, styled
from headrace_cli.terminal.tables import show_table
from headrace_cli.terminal.text import as_text, counted, one_line, readable, shortened

MOST_FAILURES = 3
LOG_LINES = 15
LONGEST_LINE = 500
MOST_TABLES = 5
MOST_ROWS = 40
MOST_OUTPUTS = 20
ANSWERS = {
    "yes": "Headrace found that it committed.",
    "no": "Headrace found that it did not commit.",
    "partly": "Part of it was committed.",
}


def show_jobs(run: Json, dbt: DbtFollower | None, everything: bool = False) -> None:
    jobs = run["jobs"]
    if len(jobs) > MOST_JOBS and not everything:
        jobs = most_important_jobs(jobs, MOST_OUTPUTS // 2)
    nodes = dbt.rows(run | {"jobs": jobs}, MOST_JOBS) if dbt else {}
    show(*job_lines(jobs, nodes), crop=True)
    if left_out := len(run["jobs"]) - len(jobs):
        show(styled(f"… and {left_out:,} more, which `headrace show --all` lists", "dim"))
    show("")


def report(client: Client, run: Json, *, with_next_steps: bool = True) -> None:
    if run["state"] == "succeeded":
        show_outputs(client, run)
        show_tables(client, run)
        show_warnings(client, run)
        if any(each["has_artifacts"] for job in run["jobs"] for each in job["attempts"]):
            show(styled(f"Its files: {client.hint('artifact list ' + run['id'])}", "dim"), "")
    else:
        show_retries(run, set())
        show_failures(client, run)
        if held := downstream_lines("It holds up:", run.get("holds_up")):
            show(*held, "")
    show_late_reports(run)
    show(progress_line(run), *(styled(line, "yellow") for line in open_commands(run)))
    if with_next_steps and run["state"] in ("failed", "cancelled") and is_over(run):
        show_next_steps(client, run)


def show_next_steps(client: Client, run: Json) -> None:
    rerun = client.hint(f"rerun {run['id']}")
    undone = [job for job in run["jobs"] if job["state"] in ("failed", "cancelled")]
    left = {job["name"]: found for job in undone if (found := partly_committed_items(job))}
    parts = [(name, *part) for name, found in left.items() for part in found]
    if of_dbt := [job["name"] for job in undone if job["type"] == "dbt" and job["name"] in left]:
        for name in of_dbt:
            for line in next_steps(client, run, name, [item for item, _ in left[name]]):
                show(line)
    # Marking one that committed partly would pass over the rest of its script.
    elif [committed for *_, committed in parts] == ["maybe"]:
        name, item, _ = parts[0]
        which = "" if item is None else f" --item {item}"
        mark = client.hint(f"mark {run['id']} {name} succeeded{which}")
        show(f"If all of it committed: {mark}", f"If none of it did:      {rerun}")
    elif left:
        show(
            f"A rerun repeats what {', '.join(left)} committed. Undo that first, and then: {rerun}"
        )
    else:
        show(f"Try again:   {rerun}")
        if run["state"] == "failed" and not run["draft"]:
            show(f"After a fix: {rerun} --latest")


def partly_committed_items(job: Json) -> set[tuple[int | None, str]]:
    """The items whose last attempt has committed a part, or may have."""
    last = {attempt["item"]: attempt["committed"] for attempt in job["attempts"]}
    for item in job["items"] or ():
        if item["state"] in ("succeeded", "skipped"):  # by a mark, so a rerun keeps it
            last.pop(item["index"], None)
    return {(item, left) for item, left in last.items() if left in ("partly", "maybe")}


def show_late_reports(run: Json) -> None:
    """What became known of an attempt after its executor was given up, or its commit cut short."""
    lines = []
    for job in run["jobs"]:
        for attempt in job["attempts"]:
            item = "" if attempt["item"] is None else f", item {attempt['item']}"
            title = f"{job['name']}{item}, attempt {attempt['number']}"
            if attempt["interruption"] and (answer := ANSWERS.get(attempt["committed"])):
                lines.append(f"{title}: {attempt['interruption'].rstrip('.')}. {answer}")
            if attempt["late_report"]:
                lines.append(f"{title}, reported afterwards: {attempt['late_report']}")
    if len(lines) > MOST_OUTPUTS:
        lines[MOST_OUTPUTS:] = [f"… and {len(lines) - MOST_OUTPUTS:,} more, which --json lists"]
    show(*(shortened(one_line(line), LONGEST_LINE) for line in lines), *[""] * bool(lines))


def show_outputs(client: Client, run: Json) -> None:
    """The last ones, if there are many: a workflow's point is at its end."""
    jobs = [j for j in run["jobs"] if j["output"] not in (None, "", []) and not j["has_table"]]
    texts = {job["name"]: as_text(job["output"]) for job in jobs[-MOST_OUTPUTS:]}
    rows = [
        (styled(name, "bold"), styled("→", "dim"), shortened(text, LONGEST_LINE))
        for name, text in texts.items()
    ]
    show(*columns(rows))
    if len(jobs) > len(texts) or any(len(text) > LONGEST_LINE for text in texts.values()):
        show(styled(f"In full: {client.hint('result ' + run['id'] + ' JOB')}", "dim"))
    show(*[""] * bool(jobs))


def show_tables(client: Client, run: Json) -> None:
    jobs = [job for job in run["jobs"] if job["has_table"]]
    for job in jobs[-MOST_TABLES:]:
        table = client.get(path("runs", run["id"], "jobs", job["name"], "result"))
        rows = table["rows"]
        count, is_cut = table.get("total_rows", len(rows)), table["truncated"]
        size = counted(count, "row") + ", and its query had more" * (is_cut and count == len(rows))
        show(Text.assemble(styled(job["name"], "bold"), (f"  {size}", "dim")))
        show_table(table["columns"], rows[:MOST_ROWS])
        if more := count - len(rows[:MOST_ROWS]):
            whole = client.hint(f"result {run['id']} {job['name']}")
            show(styled(f"… and {more:,} more: {whole}", "dim"))
        show("")
    if len(jobs) > MOST_TABLES:
        others = counted(len(jobs) - MOST_TABLES, "more table")
        show(styled(f"{others}: {client.hint('result ' + run['id'] + ' JOB')}", "dim"), "")


def show_failures(client: Client, run: Json) -> None:
    for title, error, words, log, dbt in islice(failures(client, run), MOST_FAILURES):
        show(Text.assemble(styled(f"{title} failed:", "bold red"), " ", readable(error)))
        if not (dbt and show_failed_nodes(client, *dbt, error)) and log.strip():
            for line in readable(log).rstrip().split("\n")[-LOG_LINES:]:
                show(Text.assemble(("  │ ", "dim"), shortened(line, LONGEST_LINE)))
        if words:
            show(styled(f"Whole log:   {client.hint(words)}", "dim"))
        show("")
    for job in failed_jobs(run)[:MOST_FAILURES]:
        if (count := len(failed_items(job))) > 1:
            listing = client.hint(f"items {run['id']} {job['name']} --state failed")
            show(styled(f"All {count:,} failed items: {listing}", "dim"), "")


def show_retries(run: Json, told: set[str]) -> None:
    """The whole error of the first jobs that wait for a retry, which their own lines crop."""
    for job in run["jobs"]:
        is_retrying = job["state"] == "retrying" and job["reason"]
        if is_retrying and job["name"] not in told and len(told) < MOST_FAILURES:
            told.add(job["name"])
            title = styled(f"{job['name']} will be retried:", "bold yellow")
            show(Text.assemble(title, " ", readable(job["reason"])), "")


def failed_jobs(run: Json) -> list[Json]:
    jobs = {job["name"]: job for job in run["jobs"]}
    return [jobs[name] for name in run["failed_jobs"]]


def failed_items(job: Json) -> list[Json]:
    """None for a job that was marked: its mark is why it failed."""
    return [item for item in job["items"] or () if item["state"] == "failed" and not job["mark"]]


class Failure(NamedTuple):
    title: str
    error: str
    words: str
    """The command that prints its log."""
    log: str
    dbt: tuple[DbtBuild, int] | None
    """With the number of the attempt."""


def failures(client: Client, run: Json, within: str = "") -> Iterator[Failure]:
    """One for each failed job or item."""
    for job in failed_jobs(run):
        labels = labels_of([item["item"] for item in job["items"] or ()])
        last = {attempt["item"]: attempt for attempt in job["attempts"]}
        for part in failed_items(job) or [job]:
            index, title = part.get("index"), within + job["name"]
            words = f"logs {run['id']} {job['name']}"
            if index is not None:
                title += f", item {index} ({shortened(labels[index], 60)})"
                words += f" --item {index}"
            attempt = None if part["mark"] else last.get(index)
            if attempt and attempt["child_run"]:
                with suppress(NotFound):  # a token for one workflow does not see its children
                    child = client.get(f"runs/{attempt['child_run']}")
                    if deeper := list(
                        islice(failures(client, child, f"{title} › "), MOST_FAILURES)
                    ):
                        yield from deeper
                        continue
            route = path("runs", run["id"], "jobs", job["name"], "logs")
            log = "".join(client.stream(route, item=index, stream="run")) if attempt else ""
            has_begun = attempt and attempt["executor"]
            build = DbtBuild(run["id"], job["name"], index)
            dbt = (build, attempt["number"]) if attempt and part.get("dbt_nodes") else None
            yield Failure(title, part["reason"] or "", words if has_begun else "", log, dbt)
