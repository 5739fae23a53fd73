"""The SQL that turns a load's text into ClickHouse's values, and finds those that it would change.

Left to itself, ClickHouse clamps a date, and makes NULL or a default of what it cannot read.
"""

from dataclasses import dataclass, replace

from headrace.definitions.problems import quoted
from headrace.sqltext.dialects import CLICKHOUSE
from headrace_executor.databases.clickhouse import types
from headrace_executor.databases.clickhouse.type_names import parts_of, unquoted
from headrace_executor.databases.generic.declared_types import decimal_for, is_native
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.rows.columns import NUMBERS, Column, Kind, Type
from headrace_executor.rows.source import Pair
from headrace_executor.rows.widening import widened

WRAPPERS = ("Nullable", "LowCardinality", "SimpleAggregateFunction")
UNLOADABLE = (Kind.JSON, Kind.INTERVAL, Kind.OTHER)
"""It would round the numbers of JSON, and wrap those of a map or tuple."""
INTEGER_SIZES = (8, 16, 32, 64, 128, 256)
NO_NULL = "it is NULL, and the column is not Nullable"
OUT_OF_RANGE = "is out of the column's range"
quote = CLICKHOUSE.quote_text


@dataclass(frozen=True, slots=True)
class Declared:
    """A column's type, without what is wrapped around it."""

    text: str
    is_nullable: bool = False

    @classmethod
    def of(cls, declared: str) -> "Declared":
        name, arguments = parts_of(declared)
        if name not in WRAPPERS:
            return cls(declared)
        inner = cls.of(arguments[-1])
        return replace(inner, is_nullable=inner.is_nullable or name == "Nullable")

    @property
    def element(self) -> "Declared | None":
        name, arguments = parts_of(self.text)
        return Declared.of(arguments[0]) if name == "Array" else None


def loaded_as(declared: str) -> Type | None:
    """What a column takes, or None if it cannot be loaded without a change of value."""
    known, (name, arguments) = types.type_of(declared), types.bare(declared)
    if known.kind is Kind.ARRAY:
        element = loaded_as(arguments[0])
        # With no dialect, an array of the same type is also rewritten as a list of texts.
        return element and replace(known, element=element, dialect="")
    if name in ("Int256", "UInt256"):
        return replace(known, kind=Kind.INTEGER, size=256, scale=None, unsigned=name[0] == "U")
    if name.startswith("Enum"):
        labels = (unquoted(each.rpartition("=")[0].strip()) for each in arguments)
        return replace(known, choices=tuple(labels))
    if name == "BFloat16" or (known.kind in UNLOADABLE and name not in ("IPv4", "IPv6")):
        return None
    return replace(known, finite=True) if known.kind in (Kind.DATE, Kind.INSTANT) else known


def declaration(source: Type, *, is_key: bool = False) -> str:
    """The type that `create` gives."""
    if is_native(source, CLICKHOUSE.name) and loaded_as(source.declared):
        return Declared.of(source.declared).text if is_key else source.declared
    return plain_type(source) if is_key else f"Nullable({plain_type(source)})"


def plain_type(source: Type) -> str:
    match source.kind:
        case Kind.INTEGER:
            bits = next((n for n in INTEGER_SIZES if (source.size or 64) <= n), 256)
            return f"{'U' * source.unsigned}Int{bits}"
        case Kind.DECIMAL:
            return f"Decimal{decimal_for(source, 76, 76, 30)}"
        case Kind.FLOAT:
            return f"Float{source.size or 64}"
        case Kind.TIMESTAMP | Kind.INSTANT:
            return f"DateTime64({min(max(source.scale or 0, 6), 9)}, 'UTC')"
    return {Kind.BOOLEAN: "Bool", Kind.DATE: "Date32", Kind.UUID: "UUID"}.get(source.kind, "String")


def value_of(cell: str, column: Type, declared: Declared) -> str:
    """`cell` is SQL for a Nullable(String)."""
    text = f"assumeNotNull({cell})"
    if column.element and declared.element:
        value = f"arrayMap(e -> {value_of('e', column.element, declared.element)}, {items(text)})"
    elif column.kind is Kind.BYTES:
        value = f"unhex(substring({text}, 3))"
    elif column.kind is Kind.INSTANT:
        value = f"toDateTime64(splitByChar('+', {text})[1], {column.scale or 0}, 'UTC')"
    else:
        value = text
    # A cast of a Nullable would give NULL for what it cannot read.
    value = f"CAST({value}, {quote(declared.text)})"
    return f"if(isNull({cell}), NULL, {value})" if declared.is_nullable else value


def misfits(cell: str, column: Type, declared: Declared) -> list[tuple[str, str]]:
    """Conditions that hold for a value that would change, each with why."""
    found = [] if declared.is_nullable else [(f"isNull({cell})", NO_NULL)]
    if column.element and declared.element:
        within = items(f"ifNull({cell}, '[]')")
        for test, why in misfits("e", column.element, declared.element):
            why = "has a NULL element" if why == NO_NULL else f"has an element that {why}"
            found.append((f"arrayExists(e -> {test}, {within})", why))
    elif column.kind in (Kind.DATE, Kind.INSTANT):
        stored = value_of(cell, column, replace(declared, is_nullable=False))
        zone = ", 'UTC'" * (column.kind is Kind.INSTANT)
        given = f"replace(substring(assumeNotNull({cell}), 1, 19), 'T', ' ')"
        differs = f"substring(toString({stored}{zone}), 1, 19) != {given}"
        found.append((f"if(isNull({cell}), 0, {differs})", OUT_OF_RANGE))
    return found


def items(text: str) -> str:
    return f"JSONExtract({text}, 'Array(Nullable(String))')"


def taking(pair: Pair) -> Column:
    """The target's column, as its values are checked."""
    name, declared = pair.target.name, pair.target.type.declared
    if (takes := loaded_as(declared)) is None:
        raise DatabaseError(
            f"its column {quoted(name)} is {declared}, which could change a value without an "
            "error. Load a String column, and compute this one from it with DEFAULT"
        )
    bare, arguments = types.bare(declared)
    if pair.source.type.kind is Kind.BYTES and bare in ("String", "FixedString"):
        size = int(arguments[0]) if arguments else None
        takes = replace(takes, kind=Kind.BYTES, size=size, padded=bool(size))
    return Column(name, takes)


def wider_number(column: Column, source: Column) -> str | None:
    if column.generated or column.type.kind not in NUMBERS or source.type.kind not in NUMBERS:
        return None
    wider = widened(column.type, source.type, lambda of: types.type_of(plain_type(of)))
    if wider is None:
        return None
    return f"Nullable({wider})" if Declared.of(column.type.declared).is_nullable else str(wider)
