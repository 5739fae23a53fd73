"""How a table's health and its jobs are shown."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.text import Text

from headrace_cli.terminal.layout import styled

COLOURS = {"healthy": "green", "stale": "yellow", "failing": "red"}


def health_of(table: Mapping[str, Any]) -> Text:
    return styled(table["health"] or "no update", COLOURS.get(table["health"], "dim"))


def job_names(jobs: Iterable[Mapping[str, Any]]) -> str:
    return ", ".join(f"{each['workflow']}/{each['job']}" for each in jobs)


def rows_of(update: Mapping[str, Any]) -> str:
    return "" if update["rows"] is None else f"{update['rows']:,}"
