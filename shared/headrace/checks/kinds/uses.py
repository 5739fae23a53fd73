"""Do the clusters, containers, functions and nodes that a definition names exist?"""

from collections.abc import Iterable, Iterator

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.definitions.problems import Path
from headrace.definitions.sections.uses import Use
from headrace.templates.scanner import is_plain


def check_uses(
    at: Path, subject: str, uses: Iterable[Use], known: KnownDefinitions
) -> Iterator[Finding]:
    for kind, name, path in uses:
        if is_plain(name) and known.catalog.resource(kind, name) is None:
            yield known.missing(at + path, f"{subject} uses", kind, name)
