"""Suggests the name that was meant, for "Did you mean …?"."""

from bisect import bisect
from collections.abc import Collection
from difflib import get_close_matches
from functools import cached_property

from headrace.definitions.problems import LONGEST_QUOTE, quoted

NEIGHBOURS = 20

# What other job platforms call our keys and job types.
SYNONYMS = {
    "depends_on": "after",
    "dependencies": "after",
    "needs": "after",
    "upstream": "after",
    "command": "script",
    "bash_command": "script",
    "run": "script",
    "trigger_rule": "when",
    "all_success": "succeeded",
    "all_done": "finished",
    "one_failed": "failed",
    "execution_timeout": "timeout",
    "task_id": "name",
    "dag_id": "name",
    "query": "sql",
    "script": "text",
    "condition": "if",
    "id": "name",
    "inputs": "params",
    "parameters": "params",
    "default": "value",
    "steps": "jobs",
    "tasks": "jobs",
    "schedule_interval": "schedules",
    "triggers": "events",
    "end": "expires",
    "end_date": "expires",
    "start_date": "start",
    "catchup": "missed",
    "sla": "late_after",
    "state": "subdivision",
    "username": "user",
    "sh": "bash",
    "shell": "bash",
}


class Speller:
    """Suggests among any number of names, in a time that barely grows with their number."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    @cached_property
    def _sorted(self) -> tuple[dict[str, str], list[str], list[str]]:
        folded = {name.casefold(): name for name in self.names}
        return folded, sorted(folded), sorted(name[::-1] for name in folded)

    def nearest(self, word: str) -> str | None:
        # One slip leaves the start or the end intact, so the name sorts close by one of them.
        folded, forwards, backwards = self._sorted
        word = word[:LONGEST_QUOTE].casefold()
        near = {*_around(forwards, word), *(n[::-1] for n in _around(backwards, word[::-1]))}
        return next((folded[name] for name in get_close_matches(word, near, n=1)), None)

    def hint(self, word: str) -> str:
        return did_you_mean(self.nearest(word))


def nearest_keyword(word: str, keywords: Collection[str]) -> str | None:
    synonym = SYNONYMS.get(word.lower(), "")
    return synonym if synonym in keywords else Speller(keywords).nearest(word)


def did_you_mean(name: str | None) -> str:
    return f" Did you mean {quoted(name)}?" if name else ""


def _around(names: list[str], word: str) -> list[str]:
    place = bisect(names, word)
    return names[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]
