"""Does the target still have the rows that a watermark stands for?

A watermark is kept with the keys of a few rows of its last load. That the table has rows at all
would not do: another item may have filled it since it was emptied.
"""

from headrace_executor.loading.columns import Column, Kind
from headrace_executor.loading.values.numbers import NUMERAL
from headrace_executor.loading.writers.writer import Writer

Witness = list[list[str]]
"""For each key of a row: its name, its declared type, its kind and its value."""

KEPT = 3
LONGEST_VALUE = 200


async def witnesses_in_stage(
    writer: Writer, keys: list[Column], target: list[Column]
) -> list[Witness]:
    """The greatest keys, since a table that is trimmed loses its oldest rows."""
    if not (keys := [key for key in keys if key.type.kind in writer.exact_kinds]):
        return [[]]
    declared = {column.name: column.type.declared for column in target}
    names = [writer.session.dialect.quote_name(key.name) for key in keys]
    rows = await writer.session.rows_of(
        f"SELECT {', '.join(names)} FROM {writer.stage_name} "
        f"ORDER BY {' DESC, '.join(names)} DESC {writer.first_rows.format(KEPT)}"
    )
    return [
        [
            [key.name, declared[key.name], key.type.kind.name, text]
            for key, text in zip(keys, map(str, row), strict=True)
            if len(text) <= LONGEST_VALUE and "\0" not in text
        ]
        for row in rows
    ]


async def has_any(writer: Writer, witnesses: list[Witness], target: list[Column]) -> bool:
    """With none, nothing has been loaded yet. One without keys is any row."""
    if not witnesses:
        return True
    declared = {column.name: column.type.declared for column in target}
    if any(declared.get(name) != was for witness in witnesses for name, was, _, _ in witness):
        return False
    quote = writer.session.dialect.quote_name
    rows = (
        " AND ".join(f"{quote(name)} = {literal(writer, Kind[k], v)}" for name, _, k, v in witness)
        for witness in witnesses
    )
    return await writer.has_row(" OR ".join(f"({row or '1 = 1'})" for row in rows))


def literal(writer: Writer, kind: Kind, text: str) -> str:
    if kind is Kind.BYTES:
        return writer.hexadecimal.format(bytes.fromhex(text[2:]).hex())
    is_number = kind in (Kind.INTEGER, Kind.DECIMAL) and NUMERAL.fullmatch(text)
    return text if is_number else writer.session.dialect.quote_text(text)
