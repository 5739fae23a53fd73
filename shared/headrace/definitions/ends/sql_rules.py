"""The rules for a table's name and a SQL condition, at either end."""

from collections.abc import Iterator

from headrace.definitions.problems import Fault, Path, quoted
from headrace.definitions.template_fields import is_plain
from headrace.sqltext.table_names import parts_of


def table_faults(end: str, name: str) -> Iterator[Fault]:
    if is_plain(name):
        try:
            parts_of(name)
        except ValueError as error:
            yield (end, "table"), f"has the {end} table {quoted(name)}, which {error}", ""


def condition_faults(key: Path, condition: str | None) -> Iterator[Fault]:
    words = (condition or "").lower().split(maxsplit=1)
    if condition is not None and not words:
        yield key, f'has an empty "{key[-1]}"', "Write a condition, or remove the key"
    elif words[:1] == ["where"]:
        yield key, f'has the word WHERE at the start of "{key[-1]}"', "Write only the condition"
