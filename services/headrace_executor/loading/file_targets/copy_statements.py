"""The SQL by which DuckDB turns lines of text into Parquet, JSON lines or CSV."""

import json
from collections.abc import Sequence
from pathlib import Path

from headrace.definitions.ends.file_target import FileForm
from headrace.results.csv_export import is_formula
from headrace.sqltext.dialects import DUCKDB, POSTGRES
from headrace_executor.databases.duckdb.writer import NEVER_ESCAPED, unescaped, value_of
from headrace_executor.loading.file_targets.value_limits import LONGEST_ROW
from headrace_executor.rows.columns import NUMBERS, Kind, Type
from headrace_executor.rows.exact_files import header_line
from headrace_executor.rows.source import Pair

FIRST_LINE = b"-\n"
"""It is skipped. DuckDB would drop a byte order mark at the start of the first value."""
BUFFER_BYTES = LONGEST_ROW + 1024
ROW_GROUP_BYTES = 16 * 1024 * 1024
PARSED_BY_THE_READER = (*NEVER_ESCAPED, Kind.INSTANT)
UNSIGNED_NUMBER = r"(Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)"
TO_JSON_NUMBER = ((r"^\+?(-?)0*(\d)", r"\1\2"), (r"^\+?(-?)\.", r"\10."), (r"\.($|[eE])", r"\1"))


class CopyStatement:
    def __init__(
        self, form: FileForm, pairs: Sequence[Pair], size: int | None, *, escapes_formulas: bool
    ) -> None:
        self.pads = len(pairs) == 1
        """Each line needs a tab at its end, or DuckDB would skip the empty ones."""
        self.splits = size is not None
        self._read_as = ["varchar"] * (len(pairs) + self.pads)
        self._names: list[str] = []
        """Those of a CSV file's header."""
        packing = f"compression {form.compression or 'uncompressed'}"
        if form.format == "parquet":
            self._selected = self._typed(pairs)
            group = min(ROW_GROUP_BYTES, (size or 4 * ROW_GROUP_BYTES) // 4)
            packing = f"compression {form.compression or 'snappy'}"
            self._options = f"format parquet, {packing}, row_group_size_bytes {group}"
            self._options += ", write_bloom_filter false"  # they are all held until the file ends
        elif form.format == "csv":
            self._selected = ", ".join(
                csv_field(at, pair, escapes_formulas=escapes_formulas)
                for at, pair in enumerate(pairs)
            )
            self._options = rf"format csv, {packing}, new_line '\r\n'"
            self._names = [csv_name(pair, escapes_formulas=escapes_formulas) for pair in pairs]
        else:
            self._selected = json_line(pairs)
            self._options = f"format csv, {packing}, header false, quote '', escape ''"
        if size:
            self._options += f", file_size_bytes {size}"

    def sql(self, lines: Path, into: Path, *, has_rows: bool) -> str:
        """`into` becomes a folder of numbered files, if the statement `splits`."""
        columns = ", ".join(f"c{at}: '{read_as}'" for at, read_as in enumerate(self._read_as))
        room, options = BUFFER_BYTES, self._options
        if self._names:  # DuckDB's own header cannot have the quotes that mark the file as exact
            start, end = header_line(self._names) + "\r\n" * has_rows, DUCKDB.quote_text("\r\n")
            options += f", header false, prefix {DUCKDB.quote_text(start)}, suffix {end}"
        return rf"""
            COPY (SELECT {self._selected} FROM read_csv(
                {DUCKDB.quote_text(str(lines))}, columns = {{{columns}}}, auto_detect = false,
                header = false, skip = 1, delim = '\t', new_line = '\n', quote = '', escape = '',
                nullstr = '\N', buffer_size = {room}, max_line_size = {room},
                hive_partitioning = false
            ) AS lines) TO {DUCKDB.quote_text(str(into))} ({options})
        """

    def _typed(self, pairs: Sequence[Pair]) -> str:
        values = []
        for at, pair in enumerate(pairs):
            kind, value = pair.target.type, f"lines.c{at}"
            if kind.kind in PARSED_BY_THE_READER:
                self._read_as[at] = kind.declared
            else:
                value = value_of(unescaped(value, kind), kind)
            values.append(f"{value} AS {DUCKDB.quote_name(pair.target.name)}")
        return ", ".join(values)


def text_of(at: int, pair: Pair) -> str:
    kind = pair.target.type
    text = unescaped(f"lines.c{at}", kind)
    if kind.kind is Kind.BOOLEAN:
        return f"({text})::BOOLEAN::VARCHAR"
    if kind.kind is not Kind.INSTANT:
        return text
    # Only Postgres sends other zones than UTC, and has no more than microseconds.
    in_utc = f"make_timestamp(epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)))::VARCHAR || '+00:00'"
    return f"CASE WHEN {text} LIKE '%+00' THEN {text} || ':00' ELSE coalesce({in_utc}, {text}) END"


def csv_name(pair: Pair, *, escapes_formulas: bool) -> str:
    name = pair.target.name
    return f"'{name}" if escapes_formulas and is_formula(name, may_be_signed=False) else name


def csv_field(at: int, pair: Pair, *, escapes_formulas: bool) -> str:
    text = text_of(at, pair)
    if escapes_formulas and pair.target.type.kind is Kind.TEXT:
        text = (
            rf"CASE WHEN regexp_matches({text}, '^[-+=@\t\r]') AND NOT "
            f"regexp_full_match({text}, '[+-]{UNSIGNED_NUMBER}') "
            f"THEN chr(39) || {text} ELSE {text} END"
        )
    return f"{text} AS field{at}"


def json_line(pairs: Sequence[Pair]) -> str:
    pieces = []
    for at, pair in enumerate(pairs):
        key = ("," if at else "{") + json.dumps(pair.target.name, ensure_ascii=False) + ":"
        value = json_value(text_of(at, pair), pair.source.type, pair.target.type.kind)
        pieces += [DUCKDB.quote_text(key), f"coalesce({value}, 'null')"]
    return f"concat({', '.join(pieces)}, '}}')"


def json_value(text: str, source: Type, kind: Kind) -> str:
    """Numbers and JSON are never parsed, so they keep every digit."""
    if kind in NUMBERS and source.dialect != POSTGRES.name:  # such as 007, .5 or 5.
        for pattern, replacement in TO_JSON_NUMBER:
            text = f"regexp_replace({text}, '{pattern}', '{replacement}')"
    if kind is Kind.FLOAT:  # or a reader would take it for an integer, and lose the sign of -0
        return rf"regexp_replace({text}, '^-?\d+$', '\0.0')"
    if kind in (Kind.BOOLEAN, *NUMBERS):
        return text
    if kind is Kind.JSON:  # in which a line can break only between values
        return f"replace(replace({text}, chr(10), ' '), chr(13), ' ')"
    if kind in (Kind.TIMESTAMP, Kind.INSTANT):
        text = f"regexp_replace({text}, ' ', 'T')"
    return f"to_json({text})::VARCHAR"
