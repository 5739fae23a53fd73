"""Checks that what a definition names exists, and that a connection is of the right sort."""

import re
from collections.abc import Iterable, Iterator

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.definitions.fields import NAME, Language, Model
from headrace.definitions.file_patterns import pattern_fault
from headrace.definitions.kinds.file import NAMING, is_file_name, is_remote_path
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.template_fields import is_plain, templates_of
from headrace.definitions.url_schemes import DATABASE
from headrace.definitions.uses import Use
from headrace.sqltext.dialects import dialect_of

SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*:(?://)?)")


def check_uses(
    at: Path, subject: str, uses: Iterable[Use], known: KnownDefinitions
) -> Iterator[Finding]:
    """A name that is a template is checked when it is rendered."""
    for kind, name, key in uses:
        path = at + key
        if known.catalog.has(kind, name):
            continue
        if kind == "Member":
            yield _no_member(path, subject, name, known)
        elif not is_plain(name):
            continue
        elif kind == "Connection" and (not name.strip() or re.search("[:/=@]", name)):
            message = f"{subject} needs the name of a connection here"
            yield Finding(path, message, advice='Put a URL in a document with "kind: Connection"')
        elif kind == "Notifier" and not NAME.fullmatch(name):
            advice = 'Put an address in a document with "kind: Notifier"'
            yield Finding(path, f"{subject} needs the name of a notifier here", advice=advice)
        else:
            yield known.missing(path, f"{subject} uses", kind, name)


def _no_member(path: Path, subject: str, name: str, known: KnownDefinitions) -> Finding:
    start, misspelt = (
        f"{subject} names the approver {quoted(name)}",
        (known.spellers["Member"], name),
    )
    if known.offline:
        message = f"{start}, so the workspace must have that member"
        return Finding(path, message, misspelt=misspelt, is_note=True)
    message = f"{start}, who is not a member of this workspace, or is disabled"
    advice = 'An admin adds one with `headrace member set`. For a role, write "role"'
    return Finding(path, message, misspelt=misspelt, advice=advice)


def check_scheme(
    path: Path, subject: str, name: str, schemes: tuple[str, ...], known: KnownDefinitions
) -> Iterator[Finding]:
    connection = known.catalog.connections.get(name)
    if connection is None or (schemes == DATABASE and dialect_of(connection.url)):
        return
    if (scheme := SCHEME.match(connection.url)) and scheme[1].lower() not in schemes:
        found = f"the URL of the connection {quoted(name)} starts with {scheme[1][:40]}"
        yield Finding(path, f"{subject} needs a {listed(schemes)} connection, but {found}")


def check_connection(
    key: str, subject: str, name: str, schemes: tuple[str, ...], known: KnownDefinitions
) -> Iterator[Finding]:
    yield from check_uses((), subject, [Use("Connection", name, (key,))], known)
    yield from check_scheme((key,), subject, name, schemes, known)


def check_file_names(at: Path, subject: str, model: Model) -> Iterator[Finding]:
    """A file need not exist yet: it may be uploaded at any time before it is read."""
    for path, name, language in templates_of(model):
        if not (language.is_file and is_plain(name)):
            continue
        start = f"{subject} has the file {quoted(name)}, which"
        if language is Language.PATTERN:
            if fault := pattern_fault(name):
                yield Finding((*at, *path), f"{start} {fault}")
            continue
        named = name + "x" * (name.endswith("/") and path[-2:] == ("target", "file"))
        if not (is_file_name(named) or is_remote_path(named)):
            advice = f"Write s3://BUCKET/KEY, sftp://HOST/PATH, or {NAMING}"
            yield Finding((*at, *path), f"{start} is no file's name", advice=advice)
