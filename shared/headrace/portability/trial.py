"""Fits definitions to a throwaway stack, which has no members, no pools and nobody to alert."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from headrace.definitions.fields import NAME, Model
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import S3
from headrace.definitions.kinds.registry import Definition
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.definitions.parsing.loader import load
from headrace.definitions.problems import quoted
from headrace.definitions.template_fields import is_plain, templates_of

EVERYTHING = "*"
ONLY_AN_ADDRESS = ("Connection", "Notifier")
LEFT_OUT = ("run_as", "alerts", "pool", "approvers", "notify")
"""Keys of definitions, of their `defaults` and of their jobs."""

Key = tuple[str, str]


def for_trial(loaded: Loaded, workflows: Collection[str]) -> Loaded:
    """Only those workflows and what they need, so that no other one's secrets must be given."""
    if loaded.problems:
        return loaded
    documents = [replace(each, definition=_local(each.definition)) for each in loaded.documents]
    if EVERYTHING in workflows:
        return Loaded(documents, [])
    needed = _needed([each.definition for each in documents], workflows)
    return Loaded([each for each in documents if _key(each.definition) in needed], [])


def stand_ins(documents: Iterable[Document], keys: Iterable[str], file: str) -> Iterator[Document]:
    """A Connection for each `Connection/NAME/url` of a values file that no file defines."""
    defined = {_key(each.definition) for each in documents}
    for kind, name, key in (each.split("/") for each in keys if each.count("/") == 2):
        is_missing = kind in ONLY_AN_ADDRESS and key == "url" and (kind, name) not in defined
        if is_missing and NAME.fullmatch(name):
            yield from load(f"kind: {kind}\nname: {quoted(name)}\nurl: none", file).documents


def _local(model: Any) -> Any:
    fields = type(model).model_fields
    changes = {key: fields[key].default for key in LEFT_OUT if key in fields}
    if "jobs" in fields:
        changes["jobs"] = list(map(_local, model.jobs))
    if isinstance(defaults := getattr(model, "defaults", None), Model):
        changes["defaults"] = _local(defaults)
    return model.model_copy(update=changes)


def _needed(definitions: list[Definition], workflows: Collection[str]) -> set[Key]:
    by_key = {_key(each): each for each in definitions}
    # Any job may read these without naming them.
    queue = [key for key in by_key if key[0] in ("Workspace", "File", "Calendar")]
    queue += [("Workflow", name) for name in workflows]
    needed: set[Key] = set()
    while queue:
        if (key := queue.pop()) not in needed and key in by_key:
            needed.add(key)
            queue += _named_by(by_key[key], by_key)
    return needed


def _named_by(definition: Definition, known: Mapping[Key, Definition]) -> Iterator[Key]:
    if any(S3 in text for _, text, language in templates_of(definition) if language.is_file):
        # Such a path finds its connection by itself.
        connections = (each for each in known.values() if isinstance(each, Connection))
        yield from (_key(each) for each in connections if each.url.lstrip().startswith(S3))
    for kind, written, _ in definition.uses():
        if is_plain(written):
            yield kind, written.partition("@")[0]
        else:  # the run will choose
            yield from (key for key in known if key[0] == kind)


def _key(definition: Definition) -> Key:
    return definition.kind, definition.name
