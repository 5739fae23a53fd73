"""How text becomes a value of a Spark type. Where a cast would change it, the query fails.

These are the rules of the executor's `values`, in Spark SQL.
"""

from headrace_executor.spark.driver.load.cells import Shape
from headrace_executor.spark.driver.load.failures import misfit

Checks = list[tuple[str, str]]
"""Conditions, each with what is wrong with a value that meets it."""

MOST_DIGITS = 38
NUMERAL = r"r'(?i)^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,5})?\z'"
NON_FINITE = r"r'(?i)^(nan|[+-]?inf(inity)?)\z'"
DATETIME = r"r'^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-]\d\d(:?\d\d){0,2})?)?\z'"
# An element of Postgres's literal.
ITEM = r"""r'(?s)"(?:[^"\\]++|\\.|(?!))*+"|[^,{}]++'"""
UNQUOTED = r"regexp_replace(substr(item, 2, length(item) - 2), r'(?s)\\(.)', '$1')"
TYPES = {
    "BOOLEAN": "boolean",
    "BYTES": "binary",
    "DATE": "date",
    "TIMESTAMP": "timestamp_ntz",
    "INSTANT": "timestamp",
}


def has_no_limits(shape: Shape) -> bool:
    """A decimal for which no type of Spark's is sure to do."""
    size, scale = shape.get("size"), shape.get("scale")
    return shape["kind"] == "DECIMAL" and not (size and 0 <= (scale or 0) <= size <= MOST_DIGITS)


def natural(shape: Shape) -> Shape:
    """The Spark type for a column of a database."""
    kind, size = shape["kind"], shape.get("size") or 64
    if kind == "INTEGER":
        bits = size + bool(shape.get("unsigned"))
        if bits <= 64:
            return {"kind": kind, "declared": "int" if bits <= 32 else "bigint"}
        return decimal(20 if size == 64 else MOST_DIGITS, 0)
    if kind == "DECIMAL":
        return decimal(38, 18) if has_no_limits(shape) else decimal(size, shape.get("scale") or 0)
    if kind == "FLOAT":
        return {"kind": kind, "declared": "float" if size == 32 else "double"}
    if kind == "ARRAY":
        element = natural(shape.get("element") or {"kind": "TEXT"})
        return {"kind": kind, "element": element, "declared": f"array<{element['declared']}>"}
    return {"kind": kind if kind in TYPES else "TEXT", "declared": TYPES.get(kind, "string")}


def decimal(size: int, scale: int) -> Shape:
    return {"kind": "DECIMAL", "scale": scale, "declared": f"decimal({size},{scale})"}


def digits_of(number: str) -> str:
    """SQL for a number's significant digits, which rounding always changes."""
    return f"trim(BOTH '0' FROM regexp_replace({number}, '(?i)e.*|[^0-9]', ''))"


class TextParser:
    """`column` and `advice` are for the message about a value that does not fit."""

    def __init__(self, column: str, advice: str) -> None:
        self._column, self._advice = column, advice

    def value(self, text: str, source: Shape, target: Shape) -> str:
        rule = {
            "BOOLEAN": as_boolean,
            "BYTES": as_bytes,
            "TEXT": self._as_text,
            "ARRAY": self._as_array,
            **dict.fromkeys(("INTEGER", "DECIMAL", "FLOAT"), as_number),
            **dict.fromkeys(("DATE", "TIMESTAMP", "INSTANT"), as_datetime),
        }[target["kind"]]
        return self.checked(text, *rule(text, source, target))

    def checked(self, text: str, value: str, checks: Checks) -> str:
        cases = (
            f"WHEN {bad} THEN {misfit(text, self._column, why, self._advice)}"
            for bad, why in checks
        )
        return f"CASE WHEN {text} IS NULL THEN NULL {' '.join(cases)} ELSE {value} END"

    def _as_text(self, text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
        value, kind = text, source["kind"]
        checks: Checks = []
        if kind == "BOOLEAN":
            value = f"CASE {text} WHEN 't' THEN 'true' WHEN 'f' THEN 'false' ELSE {text} END"
        elif kind == "BYTES":
            value = f"try_validate_utf8(cast({as_bytes(text, source, target)[0]} AS string))"
            checks.append((f"{value} IS NULL", "is bytes that are not UTF-8 text"))
        elif kind == "INSTANT" and not source.get("loose"):
            value = f"coalesce(concat(try_cast({text} AS timestamp), '+00:00'), {text})"
        elif kind == "ARRAY":
            value = f"to_json({self.value(text, source, natural(source))})"
        elif kind == "TEXT" and source.get("padded"):
            value = f"rtrim({text})"
        if target.get("padded"):
            checks.append((f"endswith({value}, ' ')", "ends in a space, which would be lost"))
        if size := target.get("size"):
            checks.append((f"length({value}) > {size}", f"has more than {size:,} characters"))
        return value, checks

    def _as_array(self, text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
        items, shaped = f"from_json({text}, 'array<string>')", "true"
        if source["kind"] == "ARRAY" and source.get("dialect") == "postgres":
            item = f"""if(startswith(item, '"'), {UNQUOTED}, nullif(item, 'NULL'))"""
            items = f"transform(regexp_extract_all({text}, {ITEM}, 0), item -> {item})"
            shaped = f"startswith({text}, '{{') AND NOT startswith({text}, '{{{{')"
        each = self.value("item", source.get("element") or {"kind": "TEXT"}, target["element"])
        why = "is not an array of one dimension that starts at index 1"
        return f"transform({items}, item -> {each})", [(f"NOT ({shaped}) OR {items} IS NULL", why)]


def as_boolean(text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
    value = f"lower({text}) IN ('t', 'true', '1')"
    return value, [(f"NOT {value} AND lower({text}) NOT IN ('f', 'false', '0')", "is no boolean")]


def as_bytes(text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
    is_hex = source["kind"] == "BYTES"
    return f"unhex(substr({text}, 3))" if is_hex else f"cast({text} AS binary)", []


def as_number(text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
    kind, declared = target["kind"], target["declared"]
    if source["kind"] == "BOOLEAN":
        text = f"translate({text}, 'tf', '10')"
    elif source["kind"] == "BITS":
        text = f"conv({text}, 2, 10)"
    exact = f"try_cast({text} AS {'decimal(38,0)' if kind == 'INTEGER' else declared})"
    value = f"try_cast({exact} AS {declared})"
    endless = f"{text} RLIKE {NON_FINITE}" if kind == "FLOAT" else "false"
    checks = [
        (f"NOT ({text} RLIKE {NUMERAL} OR {endless})", "is not a number that the column has"),
        (f"{value} IS NULL", "is out of the column's range"),
    ]
    if kind == source["kind"] == "FLOAT" and (declared == "double" or source.get("size") == 32):
        return value, checks
    why = {
        "INTEGER": "is not a whole number",
        "DECIMAL": f"would be rounded to {target.get('scale')} decimals",
        "FLOAT": "has more digits than the column keeps",
    }[kind]
    printed = f"cast({exact} AS string)"
    changed = f"{printed} <> {text} AND {digits_of(printed)} <> {digits_of(text)}"
    return value, [*checks, (changed, why)]


def as_datetime(text: str, source: Shape, target: Shape) -> tuple[str, Checks]:
    """The session's zone is UTC, as that of a time without one is."""
    with_seconds = rf"regexp_replace({text}, r'^(.{{11}}\d\d:\d\d)(?!:)', '$1:00')"
    is_printed = source["kind"] != "TEXT" and not source.get("loose")
    moment = f"try_cast({text if is_printed else with_seconds} AS timestamp)"
    checks = [
        (f"NOT {text} RLIKE {DATETIME} OR {moment} IS NULL", "is no date that Spark has"),
        (rf"{text} RLIKE r'\.\d{{6}}0*[1-9]'", "would be rounded to 6 decimals of a second"),
    ]
    if target["kind"] == "DATE":
        why = "has a time of day, which the column would drop"
        checks.append((f"{moment} <> date_trunc('day', {moment})", why))
    return f"cast({moment} AS {target['declared']})", checks
