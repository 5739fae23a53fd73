"""The functions that take a value out of JSON, a table or a text."""

import re
from typing import Annotated, Any

from headrace.templates.errors import ExpressionError, shortened
from headrace.templates.functions.signatures import SYNTAX_COST, Anything, String, Syntax, Whole
from headrace.templates.limits import remembered
from headrace.templates.scope_reader import ScopeReader
from headrace.templates.values.conversions import Datum, as_string, needed, parsed_if_json
from headrace.templates.values.text_and_json import joined, text_of, whole_text, write_json

REGEX_MEMORY = 1024 * 1024
COMPILING_COST = 100_000
_STEP = re.compile(
    r"""\.(?P<key>[^\s.\[\]*?@()'",:]+)|\['(?P<quoted>[^']*)'\]|\[(?P<index>-?[0-9]{1,18})\]"""
)


@remembered
def parse_path(path: str) -> tuple[str | int, ...]:
    rest = path.removeprefix("$")
    rest = rest if rest[:1] in ".[" else "." + rest
    steps: list[str | int] = []
    position = 0
    while position < len(rest):
        step = _STEP.match(rest, position)
        if step is None:
            problem = "a path is made of .key, ['key'] and [n], after an optional $"
            raise ExpressionError(problem, f', unlike "{shortened(path)}"')
        steps.append(int(step["index"]) if step["index"] else step["key"] or step["quoted"])
        position = step.end()
    return tuple(steps)


def _compiled(regex: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = REGEX_MEMORY
    try:
        return re2.compile(whole_text(regex), options)
    except re2.error as error:
        cause = shortened(error.args[0].decode(errors="replace"))
        problem = "the regular expression is not RE2, which has no look-around or back-references"
        raise ExpressionError(problem, f" ({cause})") from None


Path = Annotated[tuple[str | int, ...], Syntax(parse_path)]


def parse(reading: ScopeReader, text: String) -> Datum:
    return reading.json(text)


def to_string(reading: ScopeReader, datum: Anything) -> str:
    return write_json(parsed_if_json(datum), reading.work)


def at_path(reading: ScopeReader, document: Anything, path: Path) -> Datum:
    found = reading.json(document) if isinstance(document, str) else document
    for step in path:
        if isinstance(step, str):
            found = found.get(step) if isinstance(found, dict) else None
        elif isinstance(found, list) and -len(found) <= step < len(found):
            found = found[step]
        else:
            return None
    return found


def json_value(reading: ScopeReader, document: Anything, path: Path) -> str:
    found = at_path(reading, document, path)
    if found is None:
        raise ExpressionError("the JSON has nothing at that path")
    return text_of(found, reading.work)


def regex_value(reading: ScopeReader, text: String, source: String) -> str:
    reading.work.spend(COMPILING_COST + len(source) * SYNTAX_COST)
    regex = _compiled(source)
    if not regex.groups:
        raise ExpressionError("the regular expression has no (group) to give")
    # Linear in the text, but also in the size of the compiled expression.
    reading.work.spend((len(text) + 100) * regex.programsize // 2)
    try:
        found = regex.search(whole_text(text))
        group: str | None = found and found.group(1)
    except (KeyError, UnicodeDecodeError):
        raise ExpressionError("the regular expression matches part of a character") from None
    if group is None:
        raise ExpressionError("the regular expression finds nothing", f' in "{shortened(text)}"')
    return group


def table_value(reading: ScopeReader, table: Anything, row: Whole, column: Whole) -> str:
    rows = table if isinstance(table, list) else reading.json(as_string(table))
    if not isinstance(rows, list):
        raise needed("a list of rows", rows)
    cells = rows[row] if 0 <= row < len(rows) else []
    if not isinstance(cells, list):
        raise needed("a list of cells", cells)
    if not 1 <= column <= len(cells) or cells[column - 1] is None:
        problem = "the table has no value there (row 0 is the header, and columns count from 1)"
        raise ExpressionError(problem, f": row {row}, column {column}")
    return text_of(cells[column - 1], reading.work)


def concat(reading: ScopeReader, *parts: Anything) -> str:
    return joined((text_of(part, reading.work) for part in parts if part is not None), reading.work)
