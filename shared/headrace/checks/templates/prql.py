"""Checks that a PRQL query compiles, as far as is known before its references have values."""

from collections.abc import Iterator
from functools import lru_cache

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.definitions.fields import Language
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.problems import Path
from headrace.prql.compiler_client import PrqlError, check_prql
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import dialect_of
from headrace.templates.scanner import scan


def check_query(
    path: Path, subject: str, template: str, connection: str | None, known: KnownDefinitions
) -> Iterator[Finding]:
    found = known.catalog.connections.get(connection or "")
    dialect = dialect_of(found.url) if found else None
    if template.strip() and (fault := fault_in(template, dialect, known.catalog.variable_format)):
        message, offset = fault
        yield Finding(path, f"the PRQL of {subject} does not compile: {message}", offset)


@lru_cache(maxsize=256)
def fault_in(
    template: str, dialect: Dialect | None, variable_format: VariableFormat
) -> tuple[str, int] | None:
    from headrace.templates.quoting.holes import skeleton
    from headrace.templates.quoting.prql import places

    text, references = skeleton(scan(template, Language.PRQL, (), variable_format))
    draft, unknown_lines = template, set()
    for reference, place in zip(references, places(text), strict=True):
        start, length = reference.offset, len(reference.source)
        draft = draft[:start] + "x" * length + draft[start + length :]
        # Any other value may be code, or a name that later lines use.
        is_text = place.kind == "raw" or (place.kind == "string" and place.token["prefix"] != "s")
        if not (place.comment or (is_text and "from_text" not in template)):
            unknown_lines.add(draft.count("\n", 0, start) + 1)
    try:
        check_prql(draft, dialect, parse_only=bool(unknown_lines))
    except PrqlError as error:
        if error.line not in unknown_lines:
            before = draft.splitlines(keepends=True)[: error.line - 1]
            return str(error), min(sum(map(len, before)) + error.column - 1, len(template) - 1)
    return None
