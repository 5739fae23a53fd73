"""The stored table of a query, with its types, as the source of a load or of a Parquet file.

It has only its database's name for each type, and one name means different things in different
databases. So a name proposes types, and the column gets the first that holds all of its values.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import orjson

from headrace.definitions.problems import quoted
from headrace_executor.databases.generic.declared_types import limited
from headrace_executor.databases.generic.reader import BLIND_FETCH, gather
from headrace_executor.errors import JobError
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.lines import lines_of
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.rows.values.texts import HEX, UUID

WRAPPER = re.compile(r"\A(?:nullable\(|lowcardinality\()+")
PROPOSED = {
    r"jsonb?|(?:array|map|struct|row|tuple)\b.*": (Kind.JSON,),
    r"bool(?:ean)?": (Kind.BOOLEAN,),
    r"u?(?:tiny|small|medium|big|huge)?int(?:eger)?[0-9]*\b.*": (Kind.INTEGER, Kind.DECIMAL),
    r"(?:numeric|decimal|number|money|smallmoney|bignum).*": (Kind.DECIMAL,),
    r"(?:float|real|double|binary_float|binary_double).*": (Kind.FLOAT,),
    r"timestamp.*(?:tz|with time zone)(?<!_ntz)|datetimeoffset.*": (Kind.INSTANT,),
    r"(?:timestamp|datetime|smalldatetime).*": (Kind.TIMESTAMP, Kind.INSTANT),
    r"date.*": (Kind.DATE, Kind.TIMESTAMP),
    r"time(?:_ns|64)?\b(?!.*zone).*": (Kind.TIME,),
    r"interval": (Kind.INTERVAL,),
    r"(?:uuid|uniqueidentifier)\b.*": (Kind.UUID,),
    r"(?:bytea|(?:tiny|medium|long)?blob|(?:var)?binary|raw|image)\b.*": (Kind.BYTES,),
}
OTHERWISE = (Kind.TEXT, Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT)
# The names that mean one width in every database.
BITS = {"int2": 16, "int4": 32, "float4": 32}
DAY = r"(?!0000)[0-9]{4}-(?!00)[0-9]{2}-(?!00)[0-9]{2}"
TIME = r"(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
NOT_FINITE = "NaN|-?Infinity"
TEXTS = {
    kind: re.compile(pattern, re.DOTALL)
    for kind, pattern in {
        Kind.TEXT: ".*",
        Kind.INTERVAL: ".*",
        Kind.DECIMAL: rf"-?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?|{NOT_FINITE}",
        Kind.FLOAT: NOT_FINITE,
        Kind.DATE: f"{DAY}|-?infinity",
        Kind.TIME: TIME,
        Kind.TIMESTAMP: f"{DAY}T{TIME}|-?infinity",
        Kind.INSTANT: f"{DAY}T{TIME}[+-][0-9]{{2}}:[0-9]{{2}}|-?infinity",
        Kind.UUID: f"(?i){UUID}",
        Kind.BYTES: HEX.pattern,
    }.items()
}


class QueryTable:
    advice = "Change the column's type, or cut the value with a `transform` or in the query"
    watermark = None

    def __init__(self, data: bytes, title: str) -> None:
        """`title` is what an error calls it."""
        table = orjson.loads(data)
        self._rows: list[list[Any]] = table["rows"]
        self._title = title
        if table["truncated"]:
            raise JobError(
                f"{title} was cut short at {len(self._rows):,} rows. Raise that job's `limit`, or "
                "copy the rows with a sync job whose source is the query"
            )
        if table["masked"]:
            raise JobError(f"{title} held a secret, so it cannot be read")
        self.columns: Sequence[Column] = [
            Column(each["name"], type_of(each["type"], [row[index] for row in self._rows]))
            for index, each in enumerate(table["columns"])
        ]
        for column in self.columns:
            is_changed = table.get("inexact_json") and column.type.kind is Kind.JSON
            if is_changed or re.fullmatch(r"jsonb?\[\]", column.type.declared):
                raise JobError(
                    f"{title} cannot keep its JSON exactly, as in the column "
                    f"{quoted(column.name)}. Cast such columns to text in the query"
                )

    @property
    def count(self) -> int:
        return len(self._rows)

    def texts(self, indexes: Iterable[int]) -> Iterator[list[str | None]]:
        kinds = [(index, self.columns[index].type.kind) for index in indexes]
        return ([text_of(row[index], kind) for index, kind in kinds] for row in self._rows)

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        rows = self.texts(pair.index for pair in plan.pairs)

        async def fetch(count: int) -> list[list[str | None]]:
            return list(islice(rows, count))

        await gather(fetch, lines_of, deliver, BLIND_FETCH)

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self._title if row is None else f"row {row + 1:,} of {self._title}"


def type_of(declared: str, cells: list[Any]) -> Type:
    name = WRAPPER.sub("", declared.lower())
    if declared == "jsonb":  # only Postgres has it, so `create` can make the same there
        return Type(Kind.JSON, unique_keys=True, declared=declared, dialect="postgres")
    values = [cell for cell in cells if cell is not None]
    if name.endswith("[]") and not name.startswith(("struct", "map")):
        if all(isinstance(value, list) for value in values):
            element = type_of(declared.partition("[")[0], list(leaves(values)))
            return Type(Kind.ARRAY, element=element, declared=declared, loose=True)
    elif name.endswith("]"):
        return Type(Kind.JSON, declared=declared, loose=True)
    found = (kinds for names, kinds in PROPOSED.items() if re.fullmatch(names, name, re.DOTALL))
    kinds = (*next(found, ()), *OTHERWISE)
    kind = next((each for each in kinds if all(map(partial(holds, each), values))), Kind.TEXT)
    size = BITS.get(name, 64) if kind in (Kind.INTEGER, Kind.FLOAT) else None
    known = Type(kind, size, declared=declared, loose=True)
    return limited(known, declared, "") if kind is Kind.DECIMAL else known


def leaves(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from leaves(value) if isinstance(value, list) else [value]


def holds(kind: Kind, value: object) -> bool:
    match value:
        case _ if kind is Kind.JSON:
            return True
        case str():
            return kind in TEXTS and bool(TEXTS[kind].fullmatch(value))
        case bool():
            return kind is Kind.BOOLEAN
        case int() if kind is Kind.FLOAT:
            return float(value) == value
        case int():
            return kind is Kind.DECIMAL or (kind is Kind.INTEGER and value < 2**63)
    return isinstance(value, float) and kind is Kind.FLOAT


def text_of(value: object, kind: Kind) -> str | None:
    if value is None:
        return None
    if kind is Kind.BOOLEAN:
        return "t" if value else "f"
    if kind is Kind.JSON or not isinstance(value, str):
        return orjson.dumps(value).decode()
    return value.replace("T", " ") if kind in (Kind.TIMESTAMP, Kind.INSTANT) else value
