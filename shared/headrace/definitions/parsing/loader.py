"""Loads the definitions in a file, with the mistakes in how they are written."""

from collections.abc import Iterator
from itertools import islice

from pydantic import ValidationError

from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.definitions.parsing.error_messages import describe
from headrace.definitions.parsing.error_recovery import ErrorRecovery
from headrace.definitions.parsing.file_reader import Read, read
from headrace.definitions.parsing.tree import TreeNode
from headrace.definitions.problems import MOST_PROBLEMS, Problem, first_problems, quoted


def load(data: bytes | str, file: str) -> Loaded:
    """Reads YAML or JSON. It never raises: a document with mistakes is kept as far as it can be
    understood, so that `check` finds its other problems in the same pass."""
    return _load(read(data, file))


def load_one(
    data: bytes | str, file: str, kind: str, name: str | None = None, *, rename: bool = True
) -> Loaded:
    """Reads exactly one definition of `kind`, which may leave out its kind and its `name`.

    With `rename=False` the name is only a default, and the text may give another.
    """
    found = read(data, file)
    if len(found.roots) != 1:
        line = found.roots[1][0].line if found.roots else 1
        message = f"one {kind} is wanted here, but there are {len(found.roots)} definitions"
        return Loaded([], found.problems or [Problem(file, line, message)])
    root, _ = found.roots[0]
    implied = (
        {"kind": kind} if name is None or kind == "Workspace" else {"kind": kind, "name": name}
    )
    for key, value in implied.items() if isinstance(root.data, dict) else ():
        given = root.data.get(key)
        if given is None:
            root.data[key] = value
        elif given != value and (rename or key == "kind"):
            message = f"the {key} must be {quoted(value)} here, or be left out"
            return Loaded([], [Problem(file, root.line_of((key,)), message)])
    return _load(found)


def _load(found: Read) -> Loaded:
    documents, problems = [], found.problems
    for root, whole in found.roots:
        if whole and (document := _valid_document(root, found.file)):
            documents.append(document)
            continue
        if len(problems) > MOST_PROBLEMS:
            return Loaded([], first_problems(problems))
        recovery = ErrorRecovery()
        if definition := recovery.definition(root.data):
            gaps = frozenset(recovery.gaps if whole else [()])
            documents.append(Document(definition, found.file, root.line, root, gaps))
        if whole:
            problems += islice(_problems(recovery, root, found.file), MOST_PROBLEMS + 1)
    return Loaded(documents, first_problems(problems))


def _valid_document(root: TreeNode, file: str) -> Document | None:
    kind = root.data.get("kind") if isinstance(root.data, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        return None
    try:
        return Document(KINDS[kind].model_validate(root.data), file, root.line, root)
    except ValidationError:
        return None


def _problems(recovery: ErrorRecovery, root: TreeNode, file: str) -> Iterator[Problem]:
    for mistake in recovery.mistakes:
        message = describe(mistake, root.data)
        yield Problem(file, root.line_of(mistake.path), message, path=mistake.path)
