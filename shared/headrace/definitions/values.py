"""A values file: what the parameters and credentials of definitions are in one workspace.

region: us                                    # every variable of that name
Workflow/daily-sales/region: eu               # one of them; this wins
Connection/warehouse/password: ${secret.dw}   # a credential that an export dropped
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from urllib.parse import quote

from headrace.definitions.catalog import Catalog
from headrace.definitions.credentials import UNSET, Credential, D, credentials_of, replaced
from headrace.definitions.documents import Document, Loaded
from headrace.definitions.kinds import Definition, WithParameters, address_of
from headrace.definitions.nodes import Node
from headrace.definitions.parameters import Parameter
from headrace.definitions.problems import Problem, first_problems, quoted
from headrace.definitions.reading import read
from headrace.definitions.spelling import Speller
from headrace.templates.pieces import Reference


def apply_values(loaded: Loaded, data: bytes | str, file: str) -> Loaded:
    """The documents with the file's values, each still knowing its lines, and all problems."""
    found = read(data, file)
    texts: dict[str, str] = {}
    lines: dict[str, int] = {}
    for root in (root for root, whole in found.roots if whole):
        for key, line, text in _entries(root, "", root.line):
            if fault := _fault(key, text, texts):
                found.problems.append(Problem(file, line, fault))
            else:
                texts[key], lines[key] = str(text), line
    documents = loaded.documents
    # A part that could not be read may be the one that a name is meant for.
    unmatched = () if loaded.problems else _unmatched(documents, lines, file)
    return Loaded(
        [replace(each, definition=with_values(each.definition, texts)) for each in documents],
        first_problems(chain(loaded.problems, found.problems, unmatched)),
    )


def with_values(definition: D, values: Mapping[str, str]) -> D:
    """Values are templates, as in the definition. Names that match nothing are ignored."""
    chosen = {
        label: next((values[key] for key in keys if key in values), None)
        for label, keys in _settable(definition)
    }
    changes = [
        (credential, _written(credential, text))
        for credential in credentials_of(definition, Catalog())
        if (mark := UNSET.fullmatch(credential.text)) and (text := chosen[mark[1]]) is not None
    ]
    definition = replaced(definition, changes)
    if not isinstance(definition, WithParameters):
        return definition
    params = {name: _set(each, chosen.get(name)) for name, each in definition.params.items()}
    return definition.model_copy(update={"params": params})  # type: ignore[return-value]


def _settable(definition: Definition) -> Iterator[tuple[str, list[str]]]:
    """What may be set, with the keys that set it, strongest first."""
    address = address_of(definition)
    for credential in credentials_of(definition, Catalog()):
        if mark := UNSET.fullmatch(credential.text):
            yield mark[1], [f"{address}/{mark[1]}"]
    params = definition.params if isinstance(definition, WithParameters) else {}
    for name, parameter in params.items():
        if parameter.unset or not parameter.constant:
            # A name alone never turns a parameter that each run must give into an optional one.
            is_required = parameter.value is None and not parameter.unset
            yield name, [f"{address}/{name}"] if is_required else [f"{address}/{name}", name]


def _unmatched(
    documents: Iterable[Document], lines: dict[str, int], file: str
) -> Iterator[Problem]:
    known = {key for d in documents for _, keys in _settable(d.definition) for key in keys}
    speller = Speller(known)
    in_full = {key.rpartition("/")[2]: key for key in sorted(known)}
    for key, line in lines.items():
        if key not in known:
            hint = f" Did you mean {quoted(in_full[key])}?" if key in in_full else speller.hint(key)
            message = f"{quoted(key)} names no variable or dropped value of these definitions."
            yield Problem(file, line, message + (hint or " A constant cannot be set"))


def _entries(node: Node, key: str, line: int) -> Iterator[tuple[str, int, object]]:
    """Keys may also be nested, in place of slashes."""
    if not isinstance(node.data, dict):
        yield key, line, node.data
        return
    for name, (own_line, child) in (node.children or {}).items():
        yield from _entries(child, f"{key}/{name}" if key else str(name), own_line)


def _fault(key: str, text: object, earlier: Mapping[str, str]) -> str | None:
    if not key:
        return 'a values file holds lines of "NAME: VALUE"'
    if not isinstance(text, str):
        return f'{quoted(key)} needs one value. Write "" for empty text'
    return f"{quoted(key)} is given twice" if key in earlier else None


def _set(parameter: Parameter, text: str | None) -> Parameter:
    return (
        parameter if text is None else parameter.model_copy(update={"value": text, "unset": False})
    )


def _written(credential: Credential, text: str) -> str:
    if credential.encoding == "none":
        return text
    pieces = replace(credential, text=text).pieces("${}")
    return "".join(p.source if isinstance(p, Reference) else quote(p, safe="") for p in pieces)
