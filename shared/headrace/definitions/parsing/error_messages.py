"""Says in plain words what is wrong with a key or its value. Free text is never quoted back."""

import re
from typing import Any

from headrace.definitions.kinds.project import PROJECT_FILE
from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.parsing.error_recovery import FieldError
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.spelling import did_you_mean, nearest_keyword

WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "list": "a list",
    "dict": "a mapping of key: value",
    "model": "a mapping of key: value",
}
ITEMS: dict[str | int, str] = {
    "jobs": "job",
    "schedules": "schedule",
    "events": "event trigger",
    "alerts": "alert",
}


def describe(mistake: FieldError, document: Any) -> str:
    if not mistake.path:
        return 'a definition is a mapping that starts like "kind: Workflow"'
    return _describe(*_owner(document, mistake.path), mistake, document)


def describe_within(owner: str, mistake: FieldError, data: Any) -> str:
    """For a job or a section that stands alone, as one built in Python does."""
    return _describe(owner, mistake.path, mistake, data)


def _describe(owner: str, path: Path, mistake: FieldError, document: Any) -> str:
    value, details = _at(document, mistake.path), mistake.details
    if mistake.cause == "extra_forbidden":
        return _unknown_key(owner, path, details)
    if mistake.cause == "tag":
        return _unknown_tag(owner, str(path[-1]), value, details)
    if mistake.cause == "missing":
        return f"{_place(owner, path[:-1])} needs {quoted(path[-1])}"
    if "[key]" in details:
        return f"the key {_key(path[-1])} in {_place(owner, path[:-1])} {details['error']}"
    return f"{_place(owner, path)} {_fault(mistake, value)}"


def _fault(mistake: FieldError, value: Any) -> str:
    details = mistake.details
    if value is None:
        return 'has no value. Give it one; write "" for empty text, and "null" for that word'
    match mistake.cause:
        case "value_error":
            return str(details["error"])
        case "literal_error":
            known = re.findall(r"'(.*?)'", details["expected"])
            near = nearest_keyword(value, known) if isinstance(value, str) else None
            return f"must be {listed(known)}.{did_you_mean(near)}".removesuffix(".")
        case "greater_than_equal":
            return f"must be at least {details['ge']:,.0f}"
        case "less_than_equal":
            return f"must be at most {details['le']:,.0f}"
        case "too_short":
            return "must not be empty"
        case "too_long":
            return f"has more than {details['max_length']:,} entries, which is the limit"
    wanted = WANTED.get(mistake.cause.partition("_")[0], "something else")
    if wanted == "text" and isinstance(value, dict | list):
        found = "a list" if isinstance(value, list) else "a mapping"
        advice = 'Put text that starts with [ or {, or holds ": ", in quotes'
        return f"must be text, not {found}. {advice}"
    if mistake.path[-1:] == ("retry",):
        return f"must be {wanted}, such as {{max: 3, interval: 30s}}"
    return f"must be {wanted}"


def _unknown_key(owner: str, path: Path, details: Any) -> str:
    message = f"{_place(owner, path[:-1])} has an unknown key {_key(path[-1])}."
    if ":" in str(path[-1]):
        return f"{message} Put a space after the colon"
    if details["meant"]:
        return message + did_you_mean(details["meant"])
    return f"{message} Its keys are {listed(details['known'], 'and')}"


def _unknown_tag(owner: str, key: str, value: Any, details: Any) -> str:
    known = listed(details["known"])
    if (key, value) == ("kind", "Project"):
        return (
            f"a Project belongs in a file called {PROJECT_FILE}, which only the command reads. "
            "Give its folder to `headrace apply`"
        )
    if not isinstance(value, str):
        return f"{owner} needs {quoted(key)}: {known}"
    hint = did_you_mean(details["meant"]) or f" Use {known}"
    return f"{owner} has an unknown {key} {quoted(value)}.{hint}"


def _owner(document: Any, path: Path) -> tuple[str, Path]:
    """The job, other item or definition that a place belongs to, and the rest of the way there."""
    if path[0] in ITEMS and len(path) > 1 and isinstance(path[1], int):
        item, noun = _at(document, path[:2]), ITEMS[path[0]]
        name = item.get("name") if isinstance(item, dict) else None
        return f"{noun} {quoted(name) if isinstance(name, str) else path[1] + 1}", path[2:]
    kind, name = document.get("kind"), document.get("name")
    word = kind.lower() if isinstance(kind, str) and kind in (*KINDS, "Project") else "definition"
    return f"{word} {quoted(name)}" if isinstance(name, str) else f"the {word}", path


def _place(owner: str, path: Path) -> str:
    if not path:
        return owner
    if isinstance(path[-1], int):
        return f"item {path[-1] + 1} of {_place(owner, path[:-1])}"
    for depth, step in enumerate(path, 1):
        if isinstance(step, int):
            return _place(_place(owner, path[:depth]), path[depth:])
    return f"{quoted('.'.join(map(str, path)))} of {owner}"


def _key(key: str | int) -> str:
    """A key that was run together with its value is shown without it."""
    return quoted(re.sub(r"(?s)([:=]).+", r"\1…", str(key)))


def _at(data: Any, path: Path) -> Any:
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int):
            data = data[step]
    return data
