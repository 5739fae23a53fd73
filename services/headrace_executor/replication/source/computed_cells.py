"""The cells that the log lacks or prints otherwise than a copy does: generated ones, and money."""

import re
from decimal import Decimal

from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.replication.log.shapes import Shape
from headrace_executor.rows.lines import NO_VALUE

DEFINITIONS = """
    SELECT attname, format_type(atttypid, atttypmod),
        CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END,
        CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
"""
NOT_DIGITS = re.compile(rb"\D")

ByColumn = dict[str, list[bytes]]


async def generated_cells(
    session: PostgresSession, shape: Shape, names: list[str], given: ByColumn
) -> ByColumn:
    """The source works them out from the rows' other cells.

    A long value that the log has left out is read from the table. If it has changed since, that
    change is further on in the log, and the cell is then worked out again.
    """
    quote = session.dialect.quote_name
    with session.translating():
        found = await session.link.fetch(DEFINITIONS, shape.oid)
    types = {name: f"{kind}{collation}" for name, kind, collation, _ in found}
    formulas = [
        f"({formula})::{kind}"
        for wanted in names
        for name, kind, _, formula in found
        if name == wanted
    ]
    used = [name for name in types if any(quote(name)[1:-1] in each for each in formulas)]
    sent = [name for name in given if name in types and (name in used or name in shape.key)]
    values = {name: f"given.c{at}::{types[name]}" for at, name in enumerate(sent)}
    same = " AND ".join(f"t.{quote(name)} = {values.get(name)}" for name in shape.key)
    for name in set(used) - set(sent):
        values[name] = f"(SELECT t.{quote(name)} FROM {shape.name} t WHERE {same})"
    printed = (f"CASE WHEN num_nulls({each}) = 0 THEN concat({each}) END" for each in formulas)
    question = (
        f"SELECT {', '.join(printed)} FROM (SELECT headrace_place, "
        f"{', '.join(f'{value} AS {quote(name)}' for name, value in values.items())} "
        f"FROM unnest({', '.join(f'${at + 1}::text[]' for at in range(len(sent)))}) "
        f"WITH ORDINALITY given ({''.join(f'c{at}, ' for at in range(len(sent)))}headrace_place)"
        ") cells ORDER BY headrace_place"
    )
    texts = ([None if cell == NO_VALUE else cell.decode() for cell in given[n]] for n in sent)
    with session.translating():
        async with session.link.transaction(readonly=True):
            rows = await session.link.fetch(question, *texts)
    return {
        name: [NO_VALUE if row[at] is None else row[at].encode() for row in rows]
        for at, name in enumerate(names[: len(formulas)])
    }


async def amounts(session: PostgresSession, cells: list[bytes]) -> list[bytes]:
    """`-$1,234.50` as `-1234.50`, in any of the server's locales."""
    with session.translating():
        scale = await session.link.fetchval("SELECT scale(0::money::numeric)")

    def amount(cell: bytes) -> bytes:
        sign = "-" if b"-" in cell or b"(" in cell else ""
        digits = NOT_DIGITS.sub(b"", cell).decode()
        return format(Decimal(f"{sign}{digits}e-{scale}"), "f").encode()

    return [cell if cell == NO_VALUE else amount(cell) for cell in cells]
