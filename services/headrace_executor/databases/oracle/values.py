"""The types and values of Oracle's results.

python-oracledb drops a time's zone and all but six digits of a second, also within JSON. So the
server is asked for the text of such columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import oracledb

from headrace.sqltext.dialects import ORACLE
from headrace_executor.databases.child.driver import text_of
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.floats import text_of_single
from headrace_executor.output.result_columns import ResultColumn, ResultKind

KINDS = {
    "BOOLEAN": ResultKind.BOOLEAN,
    "NUMBER": ResultKind.DECIMAL,
    **dict.fromkeys(("BINARY_FLOAT", "BINARY_DOUBLE"), ResultKind.FLOAT),
    **dict.fromkeys(
        ("CHAR", "NCHAR", "VARCHAR", "NVARCHAR", "CLOB", "NCLOB", "LONG"), ResultKind.TEXT
    ),
    **dict.fromkeys(("RAW", "LONG_RAW", "BLOB"), ResultKind.BYTES),
    **dict.fromkeys(("DATE", "TIMESTAMP"), ResultKind.TIMESTAMP),
    **dict.fromkeys(("TIMESTAMP_TZ", "TIMESTAMP_LTZ"), ResultKind.ZONED_TIMESTAMP),
    **dict.fromkeys(("JSON", "VECTOR"), ResultKind.JSON),
}
MOMENT = "SYYYY-MM-DD HH24:MI:SS.FF9"
TEXTS = {
    "TIMESTAMP": f"TO_CHAR({{}}, '{MOMENT}')",
    "TIMESTAMP_TZ": f"TO_CHAR({{}}, '{MOMENT}TZH:TZM')",
    "TIMESTAMP_LTZ": f"TO_CHAR(CAST({{}} AS TIMESTAMP(9) WITH TIME ZONE), '{MOMENT}TZH:TZM')",
    **dict.fromkeys(("INTERVAL_DS", "INTERVAL_YM"), "TO_CHAR({})"),
    "JSON": "JSON_SERIALIZE({} RETURNING CLOB)",
}
UNREADABLE = {
    "OBJECT": "an object or a collection. Select its attributes, or its JSON",
    "CURSOR": "a cursor. Join its rows instead",
    "BFILE": "a file on the server. Select its content, with TO_BLOB",
}
WHOLE = {"CLOB": "LONG", "NCLOB": "LONG_NVARCHAR", "BLOB": "LONG_RAW", "VECTOR": "LONG"}
NEEDLESS_ZEROS = re.compile(r"\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)")


def type_of(column: Any) -> str:
    return "JSON" if column.is_oson else str(column.type_code.name).removeprefix("DB_TYPE_")


def column_of(column: Any) -> ResultColumn:
    name = type_of(column)
    if name == "NUMBER" and column.precision and column.scale >= 0:
        kind = ResultKind.INTEGER if column.scale == 0 else ResultKind.DECIMAL
        return ResultColumn(column.name, name, kind, column.precision, column.scale)
    return ResultColumn(column.name, name, KINDS.get(name, ResultKind.OTHER))


def refusal_of(columns: Sequence[Any]) -> str | None:
    for column in columns:
        if why := UNREADABLE.get(type_of(column)):
            return f'the column "{column.name}" holds {why}'
    return None


def text_form(column: Any) -> str | None:
    """SQL for its text, if the driver would change its value."""
    name = type_of(column)
    return None if name == "TIMESTAMP" and (column.scale or 0) <= 6 else TEXTS.get(name)


def exact_query(sql: str, columns: Sequence[Any]) -> str:
    if not any(map(text_form, columns)):
        return sql
    [(name, count)] = Counter(column.name for column in columns).most_common(1)
    if count > 1:
        raise DatabaseError(f'{count} columns are named "{name}". Give each a name of its own')
    cells = ((text_form(each) or "{}").format(ORACLE.quote_name(each.name)) for each in columns)
    return f"SELECT {', '.join(cells)} FROM ({sql}\n)"


def fetch_as(cursor: Any, column: Any) -> Any:
    """Vectors as the server prints them, and JSON in text as it is stored, with every digit."""
    if (name := type_of(column)) == "VECTOR" or column.is_json:
        wanted = getattr(oracledb, f"DB_TYPE_{WHOLE.get(name, name)}")
        return cursor.var(wanted, arraysize=cursor.arraysize)
    return None


def reader_of(column: Any) -> Callable[[Any], str | None]:
    name = type_of(column)
    if name.startswith("TIMESTAMP") and text_form(column):
        return without_zeros
    readers: dict[str, Callable[[Any], str | None]]
    readers = {"BINARY_FLOAT": text_of_single, "INTERVAL_DS": in_days, "INTERVAL_YM": in_years}
    return readers.get(name, text_of)


def without_zeros(moment: str) -> str:
    return NEEDLESS_ZEROS.sub(r"\1", moment.strip())


def in_days(text: str) -> str:
    """Oracle's `-01 02:00:00` has one sign for both parts, which others read as the first's."""
    sign, (days, clock) = text[0].strip("+"), text[1:].split()
    return f"{sign}{int(days)} days {sign}{without_zeros(clock)}"


def in_years(text: str) -> str:
    sign, (years, months) = text[0].strip("+"), text[1:].split("-")
    return f"{sign}{int(years)} years {sign}{int(months)} mons"
