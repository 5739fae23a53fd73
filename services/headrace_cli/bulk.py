"""Runs a bulk action: shows what matches, asks, and acts on just what it has shown."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Exit, Option, confirm

from headrace.client.api import Json
from headrace.client.author import author
from headrace.client.errors import Misuse, NotFound, did_you_mean
from headrace.client.lookup import find_definition
from headrace_cli.client import Client
from headrace_cli.lists import Layout, cell_of, show_list
from headrace_cli.terminal.layout import columns, show, styled
from headrace_cli.terminal.text import counted, remark, say, say_json
from headrace_cli.terminal.times import plan_time_of

DryRun = Annotated[bool, Option("--dry-run", help="Show what would be done, and do nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask at a terminal.")]
OneRun = Annotated[
    str | None,
    Argument(
        metavar="[RUN]",
        help="A run's id, or a workflow's name for its latest run. Options choose many.",
    ),
]
OfWorkflow = Annotated[
    str | None, Option("--workflow", metavar="NAME", help="Only this workflow's runs.")
]

DONE = {"start": "started", "stop": "stopped", "cancel": "cancelled", "rerun": "rerun"}
STYLES = {"done": "green", "refused": "red", "recorded": "yellow"}


@dataclass(frozen=True)
class Kind:
    noun: str
    layout: Layout
    title: Callable[[Json], str]


WORKFLOWS = Kind(
    "workflow", {"WORKFLOW": "id", "STOPPED BY": "stopped_by"}, lambda each: each["id"]
)
RUNS = Kind(
    "run",
    {"RUN": "id", "WORKFLOW": "workflow", "STATE": "state", "PLAN TIME": plan_time_of},
    lambda each: f"{each['id']}  {each['workflow']}",
)


@dataclass(frozen=True)
class Many:
    client: Client
    action: str
    dry_run: bool
    yes: bool
    as_json: bool

    def workflows(self, choice: Json, note: str | None = None) -> None:
        self._carry_out(WORKFLOWS, choice, {"author": author(), "note": note})

    def runs(self, choice: Json, **settings: str) -> None:
        self._carry_out(RUNS, choice | settings, settings)

    def _carry_out(self, kind: Kind, choice: Json, settings: Json) -> None:
        items = self.client.post(f"preview/{kind.noun}s", action=self.action, **choice)["items"]
        if not items:
            require_known(self.client, choice)
        chosen = {each["id"]: each for each in items if not each["left_out"]}
        acts = chosen and not self.dry_run
        asks = acts and sys.stdin.isatty() and not self.yes
        if asks:  # where the question is, even if the output is JSON or goes to a file
            with redirect_stdout(sys.stderr):
                self._show_preview(kind, items)
        elif not self.as_json:
            self._show_preview(kind, items)
        if old := sum(each.get("repeats_old_versions", 0) for each in items):
            remark(f"Old versions repeat in {counted(old, 'run')}. --latest would take the newest.")
        if acts:
            if asks:
                what = counted(len(chosen), kind.noun)
                confirm(f"{self.action.capitalize()} {what}?", abort=True, err=True)
            seen = [{"id": each["id"], "seen": each["seen"]} for each in chosen.values()]
            for outcome in self.client.post(f"bulk/{self.action}", items=seen, **settings)["items"]:
                chosen[outcome["id"]].update(outcome)
        if self.as_json:
            say_json({"items": items})
        elif items:
            self._show_outcomes(kind, items)
        raise Exit(any(map(has_failed, items)))

    def _show_preview(self, kind: Kind, items: list[Json]) -> None:
        chosen = [each for each in items if not each["left_out"]]
        layout = {
            heading: column
            for heading, column in kind.layout.items()
            if any(cell_of(each, column) for each in chosen)
        }
        if chosen or not items:
            show_list(chosen, layout, False, f"No {kind.noun}s match.")
        # Not as a column, which a narrow terminal would crop.
        for each in items:
            if each["note"]:
                say(f"Note on {kind.title(each)}: {each['note']}.")
        for each in items:
            if each["left_out"]:
                show(styled(f"Left out {kind.title(each)}: {each['left_out']}.", "yellow"))

    def _show_outcomes(self, kind: Kind, items: list[Json]) -> None:
        def word(each: Json) -> str:
            outcome: str = each.get("outcome") or ("left out" if each["left_out"] else "")
            return {"done": DONE[self.action], "": f"to {self.action}"}.get(outcome, outcome)

        rows = [
            [styled(word(e), STYLES.get(e["outcome"], "")), kind.title(e), e["reason"] or ""]
            for e in items
            if "outcome" in e
        ]
        counts = Counter(map(word, items))
        tally = ", ".join(f"{number:,} {words}" for words, number in counts.items())
        show(*columns(rows), f"{tally}.{' Nothing was changed.' * (not rows)}")
        if counts["recorded"]:
            remark("No supervisor has answered yet. What is recorded is done when one is back.")


def has_failed(item: Json) -> bool:
    return item["refused"] or item.get("outcome") in ("refused", "recorded")


def require_known(client: Client, choice: Json) -> None:
    """A slip in a name must not pass for there being nothing to do."""
    if "workflow" in choice:
        find_definition(client, choice["workflow"])
    known = [each["name"] for each in client.items("overview/tags")] if "tag" in choice else []
    for tag in choice.get("tag", ()):
        if tag not in known:
            advice = did_you_mean(tag, known, f"`{client.hint('workflows')}` lists the tags")
            raise NotFound(f'no workflow has the tag "{tag}". {advice}')


def require_one_way(run: str | None, choice: Json, dry_run: bool) -> None:
    options = "--tag, --workflow, --state, --since, --until or --backfill"
    if run is None and not choice:
        raise Misuse(f"give a RUN, or choose many with {options}")
    if run is not None and (choice or dry_run):
        raise Misuse(f"a RUN does not go with --dry-run, {options}")
