"""Gives a definition's own keys, such as a connection's `url`, the text of a values file."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from headrace.definitions.fields import Model
from headrace.definitions.kinds.registry import Definition, from_body, to_body
from headrace.definitions.parsing.documents import Document, Origin
from headrace.definitions.parsing.loader import load
from headrace.definitions.problems import Path, Problem

FIXED = ("kind", "name", "params", "jobs", "path", "project", "snapshot")


def own_keys(definition: Definition) -> dict[str, bool]:
    """The keys that a values file may set, and whether each is a mapping."""
    if definition.kind == "File":  # the command has read it before it sees the values
        return {}
    fields = type(definition).model_fields
    found = {each.alias or name: getattr(definition, name) for name, each in fields.items()}
    return {key: isinstance(each, dict | Model) for key, each in found.items() if key not in FIXED}


def path_to(definition: Definition, label: str) -> Path | None:
    """The path for a label such as `url` or `options.sslmode`. An inner key may have dots."""
    key, *inner = re.split("[./]", label, maxsplit=1)
    return (key, *inner) if own_keys(definition).get(key) == bool(inner) else None


def overridden(
    document: Document, changes: Mapping[Path, tuple[str, Origin]]
) -> tuple[Document, list[Problem]]:
    """Empty text takes an optional key away, such as a limit that only production needs."""
    body, fields = to_body(document.definition), type(document.definition).model_fields
    required = {each.alias or name for name, each in fields.items() if each.is_required()}
    for (key, *inner), (text, _) in changes.items():
        if inner:
            body[str(key)] = {**body.get(str(key), {}), inner[0]: text}
        elif text or key in required:
            body[str(key)] = text
        else:
            body.pop(str(key), None)
    origins = {path: origin for path, (_, origin) in changes.items()}
    document = replace(
        document, origins={**document.origins, **origins}, gaps=document.gaps - set(changes)
    )
    try:
        return replace(document, definition=from_body(body)), []
    except ValidationError:
        faults = [
            replace(problem, file=origin.file, line=origin.line)
            for problem in load(json.dumps(body), document.file).problems
            if (origin := document.origin_of(problem.path or ()))
        ]
        return replace(document, gaps=document.gaps | set(changes)), faults
