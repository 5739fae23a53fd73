"""Follows a backfill to its end: a bar at a terminal, and a line for each change in a pipe."""

import time
from collections.abc import Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from typer import Exit

from headrace.client.api import Json
from headrace.client.run_commands import SHORTEST_WAIT
from headrace_cli.client import Client
from headrace_cli.runs.approvals import MOST_SHOWN, show_awaited
from headrace_cli.runs.live_view import LONGEST_WAIT, STEADY, resume_hint_on_exit
from headrace_cli.terminal.layout import columns, show, styled, terminal
from headrace_cli.terminal.states import counts_in_words, mark_of, state_of
from headrace_cli.terminal.text import counted, readable, say, say_json
from headrace_cli.terminal.times import plan_time_of

ENDED = ("succeeded", "failed", "cancelled")
BAR = 30
MOST_FAILURES = 5


def follow_backfill(client: Client, backfill: Json, as_json: bool) -> None:
    """Exits with 1 unless all its runs succeed."""
    number = backfill["id"]
    with resume_hint_on_exit(
        client, "backfill", f"backfills follow {number}", f"backfills cancel {number}"
    ):
        backfill = watch(client, backfill, as_json)
    if as_json:
        say_json(backfill)
    else:
        report(client, backfill)
    raise Exit(backfill["state"] != "succeeded")


def watch(client: Client, backfill: Json, quietly: bool) -> Json:
    if quietly or backfill["state"] in ENDED:
        for view, _ in views(client, backfill, quietly=True):
            backfill = view
        return backfill
    most = backfill["max_active_runs"]
    at_once = counted(most, "period") if backfill.get("downstream") else most
    size = f"{counted(backfill['total'], 'run')}, {at_once} at a time"
    title = styled(backfill["workflow"], "bold")
    show(Text.assemble(title, (f"  backfill {backfill['id']}  {size}", "dim")))
    if console := terminal():
        return watch_live(console, views(client, backfill))
    told = ""
    for view, obstacle in views(client, backfill):
        if view["state"] not in ENDED and told != (line := progress_of(view) + obstacle):
            say(told := line)
    return view


def watch_live(console: Console, steps: Iterator[tuple[Json, str]]) -> Json:
    console.soft_wrap = True  # a command that is printed meanwhile stays in one piece
    with Live(console=console, transient=True, auto_refresh=False) as live:
        for view, obstacle in steps:
            line = Text.assemble(bar_of(view), "  ", progress_of(view), styled(obstacle, "dim"))
            live.update(Group(*line.wrap(console, console.width)), refresh=True)
    return view


def views(client: Client, backfill: Json, quietly: bool = False) -> Iterator[tuple[Json, str]]:
    """The backfill from time to time, up to and including its end, and what holds it up."""
    began = moved = time.monotonic()
    told: set[int] = set()
    yield backfill, ""
    while backfill["state"] not in ENDED:
        time.sleep(max(SHORTEST_WAIT, min((time.monotonic() - began) / 30, LONGEST_WAIT)))
        before, backfill = backfill, client.get(f"backfills/{backfill['id']}")
        if backfill["counts"] != before["counts"]:
            moved = time.monotonic()
        is_held = not quietly and time.monotonic() - moved > STEADY
        runs = open_runs(client, backfill) if is_held else []
        for run in runs:
            show_awaited(client, run, told)
        yield backfill, obstacle_of(runs)


def open_runs(client: Client, backfill: Json) -> list[Json]:
    state = "running" if backfill["counts"].get("running") else "waiting"
    listed = client.newest("runs", MOST_SHOWN, backfill=backfill["id"], state=state)
    return [client.get(f"runs/{run['id']}") for run in listed]


def obstacle_of(runs: list[Json]) -> str:
    for run in runs:
        held = (job for job in run["jobs"] if job["state"] in ("queued", "running", "retrying"))
        if reason := run["reason"] or next((job["reason"] for job in held if job["reason"]), None):
            return f"; {flat(reason)}"
    return ""


def bar_of(backfill: Json) -> Text:
    bar, ended = Text(), 0
    for state in ENDED:
        ended += backfill["counts"].get(state, 0)
        if cells := BAR * ended // max(backfill["total"], 1) - len(bar):
            bar.append_text(state_of(state, "█" * cells))
    return bar.append("░" * (BAR - len(bar)), "dim")


def progress_of(backfill: Json) -> str:
    counts = backfill["counts"]
    ended = sum(counts.get(state, 0) for state in ENDED)
    return f"{ended:,}/{backfill['total']:,}  {counts_in_words(counts)}".rstrip()


def report(client: Client, backfill: Json) -> None:
    number, state = backfill["id"], backfill["state"]
    failed = client.newest("runs", MOST_FAILURES, backfill=number, state="failed")
    rows = [
        (mark_of("failed"), plan_time_of(run), run["id"], reason_of(run, backfill))
        for run in reversed(failed)
    ]
    show(*columns(rows))
    tally = counts_in_words(backfill["counts"]) or "nothing to run"
    show(Text.assemble(state_of(state, f"Backfill {number} {state}"), f": {tally}"))
    if failed:
        show(f"All that failed:  {client.hint(f'runs --backfill {number} --state failed')}")
        show("To run them again, repeat the backfill with --existing failed")


def reason_of(run: Json, backfill: Json) -> str:
    whose = f"{run['workflow']}: " if backfill.get("downstream") else ""
    return whose + flat(run["reason"] or "")


def flat(reason: str) -> str:
    return " ".join(readable(reason).split())
