"""Fits definitions to a throwaway stack, which has no members, no pools and nobody to alert."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from headrace.definitions.catalog import mentions
from headrace.definitions.fields import Model
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import REMOTE
from headrace.definitions.kinds.registry import Definition, WithParameters, address_of
from headrace.definitions.kinds.table import Table
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.definitions.parsing.loader import load
from headrace.definitions.problems import quoted
from headrace.definitions.sections.trigger import OUTCOME_TYPES
from headrace.definitions.template_fields import is_plain, templates_of

EVERYTHING = "*"
LEFT_OUT = ("run_as", "alerts", "pool", "approvers", "notify", "upstream")
"""Keys of definitions, of their `defaults` and of their jobs."""

Key = tuple[str, str]


def for_trial(loaded: Loaded, workflows: Collection[str], kept: Collection[str]) -> Loaded:
    """Only those workflows and what they need, so that no other one's secrets must be given.

    `kept` has the addresses of what a test has put in the place of the project's own.
    """
    if loaded.problems:
        return loaded
    others = (each for each in loaded.documents if address_of(each.definition) not in kept)
    documents = [replace(each, definition=_local(each.definition)) for each in others]
    if EVERYTHING in workflows:
        return Loaded(documents, [])
    needed = _needed([each.definition for each in documents], workflows)
    return Loaded([each for each in documents if _key(each.definition) in needed], [])


def stand_ins(documents: Iterable[Document], keys: Iterable[str], file: str) -> Iterator[Document]:
    """A Connection for each `Connection/NAME/url` of a values file that is used and not defined.

    One that is not used stays an error: it may be a slip for one that would then not be swapped.
    """
    missing = _missing([each.definition for each in documents])
    for address, _, last in (key.rpartition("/") for key in keys):
        if last == "url" and address in missing:
            kind, _, name = address.partition("/")
            yield from load(f"kind: {kind}\nname: {quoted(name)}\nurl: none", file).documents


def meant_for(definitions: list[Definition], keys: Iterable[str]) -> list[str]:
    """Those keys of a whole project's values that concern some of its definitions."""
    owners = tuple(f"{each}/" for each in (*map(address_of, definitions), *_missing(definitions)))
    names = {
        name for each in definitions if isinstance(each, WithParameters) for name in each.params
    }
    return [key for key in keys if key.startswith(owners) or key in names]


def _missing(definitions: list[Definition]) -> set[str]:
    """The addresses of the connections and notifiers that they use and do not define."""
    used = mentions(*definitions)
    named = {"Connection": used.connections, "Notifier": used.notifiers}
    found = {f"{kind}/{name}" for kind, names in named.items() for name in names}
    return found - set(map(address_of, definitions))


def _local(model: Any) -> Any:
    fields = type(model).model_fields
    changes = {key: fields[key].default for key in LEFT_OUT if key in fields}
    if "events" in fields:  # a trial starts nothing
        changes["events"] = [each for each in model.events if each.type not in OUTCOME_TYPES]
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
    tables = (each for each in definitions if isinstance(each, Table))
    return needed | {_key(each) for each in tables if ("Connection", each.connection) in needed}


def _named_by(definition: Definition, known: Mapping[Key, Definition]) -> Iterator[Key]:
    paths = [text for _, text, language in templates_of(definition) if language.is_file]
    if schemes := tuple(each for each in REMOTE if any(each in path for path in paths)):
        # Such a path finds its connection by itself.
        connections = (each for each in known.values() if isinstance(each, Connection))
        yield from (_key(each) for each in connections if each.url.lstrip().startswith(schemes))
    for kind, written, _ in definition.uses():
        if is_plain(written):
            yield kind, written.partition("@")[0]
        else:  # the run will choose
            yield from (key for key in known if key[0] == kind)


def _key(definition: Definition) -> Key:
    return definition.kind, definition.name
