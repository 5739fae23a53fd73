"""The expression that makes a row into JSON. Spark writes each value, so that none is altered."""

from pyspark.sql import types

AS_THEY_ARE = (types.BooleanType, types.IntegralType, types.FloatType, types.DoubleType)
NESTED = (types.ArrayType, types.MapType, types.StructType)
KEEP_NULLS = "map('ignoreNullFields', 'false')"


def columns_of(schema: types.StructType) -> list[tuple[str, str]]:
    return [(field.name, field.dataType.simpleString()) for field in schema.fields]


def places(schema: types.StructType) -> list[str]:
    """Names for the columns, whose own may be the same or hold anything."""
    return [f"c{index}" for index in range(len(schema.fields))]


def row_as_json(schema: types.StructType) -> str:
    """An object whose values are the cells, in order."""
    cells = (
        f"'{index}', {cell(f'c{index}', field.dataType, 0)}"
        for index, field in enumerate(schema.fields)
    )
    return f"to_json(named_struct({', '.join(cells)}), {KEEP_NULLS})"


def cell(value: str, kind: types.DataType, depth: int) -> str:
    if isinstance(kind, NESTED):
        return nested(value, kind, depth + 1)
    if isinstance(kind, (*AS_THEY_ARE, types.StringType)):
        return value
    if isinstance(kind, types.BinaryType):
        return rf"concat(r'\x', lower(hex({value})))"
    if isinstance(kind, types.VariantType):
        return f"to_json({value})"
    text = f"cast({value} as string)"
    if kind.typeName().startswith("timestamp"):
        zone = "''" if "ntz" in kind.typeName() else f"date_format({value}, 'xxxxx')"
        return f"concat(replace({text}, ' ', 'T'), {zone})"
    return text


def nested(value: str, kind: types.DataType, depth: int) -> str:
    key, item = f"k{depth}", f"v{depth}"
    if isinstance(kind, types.ArrayType):
        return f"transform({value}, {item} -> {cell(item, kind.elementType, depth)})"
    if isinstance(kind, types.MapType):
        shown = cell(key, kind.keyType, depth)
        is_nested = isinstance(kind.keyType, NESTED)
        name = f"to_json({shown}, {KEEP_NULLS})" if is_nested else f"cast({shown} as string)"
        pair = f"({key}, {item}) ->"
        values = f"transform_values({value}, {pair} {cell(item, kind.valueType, depth)})"
        return f"transform_keys({values}, {pair} {name})"
    assert isinstance(kind, types.StructType)
    fields = (
        f"{literal(field.name)}, {cell(f'{value}.{quoted(field.name)}', field.dataType, depth)}"
        for field in kind.fields
    )
    return f"if({value} is null, null, named_struct({', '.join(fields)}))"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    """A string literal with no escape, since a setting could change what one means."""
    return f"cast(x'{text.encode().hex()}' as string)"
