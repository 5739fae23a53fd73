"""Splits a source's rows into parts, by conditions of which each row meets exactly one."""

import contextlib
from dataclasses import replace
from decimal import Decimal

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.rows.columns import DATED, NUMBERS, Column, Kind
from headrace_executor.rows.source import MisfitError
from headrace_executor.rows.values.datetimes import parse_datetime
from headrace_executor.rows.values.numbers import NUMERAL


async def parts_of(reader: Reader, rows: str, key: Column, count: int) -> list[str]:
    """A condition for each part, or none for a single part. `rows` ends in a WHERE clause."""
    name = reader.name_of(key)
    bounds = None
    if key.type.kind in (*NUMBERS, *DATED):
        ends = [await extreme(reader, rows, key, function) for function in ("min", "max")]
        bounds = evenly(key.type.kind, ends[0], ends[1], count) if ends[0] and ends[1] else []
    if ordered := bounds is not None:
        bounds = list(dict.fromkeys(bounds))
    else:
        bounds = await by_rank(reader, rows, key, count)
    if not bounds:
        return []
    below = [reader.less_than(key, bound) for bound in bounds]
    above = [reader.at_least(key, bound) for bound in bounds]
    # A database may sort otherwise than it compares, so a part of its own bounds leaves out
    # each of the parts before it.
    starts = [above[n - 1 : n] if ordered else above[:n] for n in range(1, len(bounds) + 1)]
    rest = [" AND ".join(start + below[n : n + 1]) for n, start in enumerate(starts, 1)]
    return [f"({below[0]} OR {name} IS NULL)", *rest]


async def extreme(reader: Reader, rows: str, column: Column, function: str) -> str | None:
    end = replace(column, name="headrace_end")  # ClickHouse's WHERE would see an alias
    selected = (
        f"{reader.extreme_of(column, function)} AS {reader.session.dialect.quote_name(end.name)}"
    )
    found = await reader.values(end, f"(SELECT {selected} FROM {rows}) ends")
    return found[0] if found else None


def evenly(kind: Kind, least: str, greatest: str, count: int) -> list[str] | None:
    """Rising bounds, or None for ends that are not plain numbers or times."""
    steps = range(1, count)
    if kind in NUMBERS:
        if not (NUMERAL.fullmatch(least) and NUMERAL.fullmatch(greatest)):
            return None
        low, high = int(Decimal(least)), int(Decimal(greatest))
        whole = (low - (low - high) * step // count for step in steps)
        return list(map(str, whole)) if 1 < high - low < 10**18 else None
    with contextlib.suppress(MisfitError):
        first, last = (parse_datetime(end, kind).seconds for end in (least, greatest))
        times = (str(first + (last - first) / count * step) for step in steps)
        zone = "+00" if kind is Kind.INSTANT else ""
        return [time[:10] if kind is Kind.DATE else time[:19] + zone for time in times]
    return None


async def by_rank(reader: Reader, rows: str, key: Column, count: int) -> list[str]:
    """The first value of each part but the first, in the database's own order."""
    name = reader.name_of(key)
    tiles = (
        f"SELECT {name}, ntile({count}) OVER (ORDER BY {name}) AS headrace_part "
        f"FROM {rows} AND {name} IS NOT NULL"
    )
    steps = (
        f"SELECT {name}, headrace_part, headrace_part - lag(headrace_part) "
        f"OVER (ORDER BY headrace_part, {name}) AS headrace_step FROM ({tiles}) tiles"
    )
    firsts = f"({steps}) steps WHERE headrace_step > 0 ORDER BY headrace_part"
    return list(dict.fromkeys(await reader.values(key, firsts)))
