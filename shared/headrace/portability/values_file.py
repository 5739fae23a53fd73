"""A values file: what the parameters, addresses and credentials of definitions are in a workspace.

region: us                                    # every variable of that name
Workflow/daily-sales/region: eu               # one of them; this wins
Connection/warehouse/url: postgresql://dw/bi  # a definition's own key
Connection/crm/token: ${secret.crm}           # or a credential that an export dropped
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from urllib.parse import quote

from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import Definition, WithParameters, address_of
from headrace.definitions.parsing.documents import Document, Loaded, Origin
from headrace.definitions.parsing.file_reader import read
from headrace.definitions.parsing.tree import TreeNode
from headrace.definitions.problems import Path, Problem, first_problems, quoted
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.spelling import Speller
from headrace.portability.credentials import UNSET, Credential, D, credentials_of, replaced
from headrace.portability.key_overrides import overridden, own_keys, path_to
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
    documents, unused, mended = [], dict(lines), set()
    by_address = _by_address(texts)
    for document in loaded.documents:
        changes = {}
        for key, path in _own_keys_among(by_address, document.definition):
            changes[path] = texts[key], Origin(file, lines[key])
            unused.pop(key, None)
            mended.add((document.file, document.line_of(path), path))
        changed, problems = overridden(document, changes) if changes else (document, [])
        documents.append(changed)
        found.problems.extend(problems)
    left = [each for each in loaded.problems if (each.file, each.line, each.path) not in mended]
    # A part that could not be read may be the one that a name is meant for.
    unmatched = () if left else _unmatched(documents, unused, file)
    return Loaded(
        [replace(each, definition=with_values(each.definition, texts)) for each in documents],
        first_problems(chain(left, found.problems, unmatched)),
    )


def values_in(data: bytes | str, file: str) -> dict[str, object]:
    """By key, as far as it can be read."""
    roots = (root for root, whole in read(data, file).roots if whole)
    return {key: text for root in roots for key, _, text in _entries(root, "", root.line)}


def with_values(definition: D, values: Mapping[str, str]) -> D:
    """Values are templates, as in the definition. Names that match nothing are ignored."""
    chosen = {
        label: next((values[key] for key in keys if key in values), None)
        for label, keys in _settable(definition)
    }
    changes = [
        (credential, _written(credential, text))
        for label, credential in _open_credentials(definition)
        if (text := chosen[label]) is not None
    ]
    definition = replaced(definition, changes)
    if not isinstance(definition, WithParameters):
        return definition
    params = {name: _set(each, chosen.get(name)) for name, each in definition.params.items()}
    return definition.model_copy(update={"params": params})  # type: ignore[return-value]


def _by_address(keys: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key in keys:
        parts = 1 if key.startswith("Workspace/") else 2
        found.setdefault("/".join(key.split("/")[:parts]), []).append(key)
    return found


def _own_keys_among(
    by_address: Mapping[str, list[str]], definition: Definition
) -> Iterator[tuple[str, Path]]:
    """A parameter or a dropped credential of the same name wins over a key."""
    address = address_of(definition)
    if keys := by_address.get(address):
        taken = {label for label, _ in _open_credentials(definition)}
        taken.update(definition.params if isinstance(definition, WithParameters) else ())
        for key in keys:
            label = key.removeprefix(f"{address}/")
            if label not in taken and (path := path_to(definition, label)):
                yield key, path


def _open_credentials(definition: Definition) -> Iterator[tuple[str, Credential]]:
    """The credentials that can be set: those that an export dropped, and those in a URL."""
    for credential in credentials_of(definition, Catalog()):
        if mark := UNSET.fullmatch(credential.text):
            yield mark[1], credential
        elif credential.label.startswith("url.") and credential.path == ("url",):
            yield credential.label, credential


def _settable(definition: Definition) -> Iterator[tuple[str, list[str]]]:
    """What may be set, with the keys that set it, strongest first."""
    address = address_of(definition)
    for label, _ in _open_credentials(definition):
        yield label, [f"{address}/{label}"]
    params = definition.params if isinstance(definition, WithParameters) else {}
    for name, parameter in params.items():
        if parameter.unset or not parameter.constant:
            # A name alone never turns a parameter that each run must give into an optional one.
            is_required = parameter.value is None and not parameter.unset
            yield name, [f"{address}/{name}"] if is_required else [f"{address}/{name}", name]


def _unmatched(documents: list[Document], lines: dict[str, int], file: str) -> Iterator[Problem]:
    known = {key for d in documents for _, keys in _settable(d.definition) for key in keys}
    own = {
        f"{address_of(each.definition)}/{key}{'.NAME' * has_keys}"
        for each in documents
        for key, has_keys in own_keys(each.definition).items()
    }
    speller = Speller(known | own)
    in_full = {key.rpartition("/")[2]: key for key in (*sorted(own), *sorted(known))}
    for key, line in lines.items():
        if key not in known:
            hint = f" Did you mean {quoted(in_full[key])}?" if key in in_full else speller.hint(key)
            message = f"{quoted(key)} names no variable or key of these definitions."
            yield Problem(file, line, message + (hint or " A constant cannot be set"))


def _entries(node: TreeNode, key: str, line: int) -> Iterator[tuple[str, int, object]]:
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
