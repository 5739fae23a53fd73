"""Turns an Arrow table into a pandas frame, without the changes that pyarrow alone would make."""

from __future__ import annotations

import base64
import json
from typing import Any

import pandas
import pyarrow

from .frames import NOTES, data_columns


def to_pandas(table: Any) -> Any:
    notes = json.loads((table.schema.metadata or {}).get(NOTES, "{}"))
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    dtypes = {each["field_name"]: each["numpy_type"] for each in described}
    names = data_columns(table.schema)
    exact = {
        name: pandas.arrays.ArrowExtensionArray(table[name]) for name in notes.get("arrow", [])
    }
    for name in set(names) - set(exact):
        if (values := exactly(table[name], dtypes.get(name, "object"))) is not None:
            exact[name] = values
    kept = table.column_names if described else names
    frame = table.select([name for name in kept if name not in exact]).to_pandas()
    for name, (categories, is_ordered) in notes.get("categories", {}).items():
        values = exact[name] if name in exact else frame[name].array
        exact[name] = categorical(
            values, pandas.Index(unpacked(categories)["of"].array), is_ordered
        )
    for name, dtype in notes.get("periods", {}).items():
        exact[name] = pandas.array(table[name].to_pylist(), dtype)
    if exact:
        index = frame.index if len(frame) == len(table) else pandas.RangeIndex(len(table))
        columns = {name: exact[name] if name in exact else frame[name].array for name in names}
        frame = pandas.DataFrame(columns, index=index, copy=False)
    return with_labels(with_index(frame, notes.get("index", [])), notes)


def exactly(column: Any, dtype: str) -> Any:
    """The values, if pyarrow would give them otherwise. `dtype` is what they had in pandas."""
    kind, types = column.type, pyarrow.types
    if types.is_dictionary(kind):  # Polars' codes are unsigned, and a view of them is read-only
        signed = pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered)
        return column.cast(signed).to_pandas().array.copy()
    if types.is_nested(kind):  # as numpy's arrays, integers with nulls would be floats
        return pandas.Series(column.to_pylist(), dtype=object).array
    if types.is_integer(kind) and column.null_count and not dtype.startswith(("Int", "UInt")):
        nullable = pandas.api.types.pandas_dtype(str(kind).replace("u", "U").replace("i", "I"))
        return column.to_pandas(types_mapper={kind: nullable}.get).array
    return None


def categorical(values: Any, categories: Any, is_ordered: bool) -> Any:
    is_range = isinstance(categories, (pandas.IntervalIndex, pandas.PeriodIndex))
    stored = [str(each) for each in categories] if is_range else categories
    codes = pandas.Categorical(values).set_categories(stored).codes
    return pandas.Categorical.from_codes(codes.copy(), categories, is_ordered)


def unpacked(text: str) -> Any:
    return pyarrow.ipc.open_stream(base64.b64decode(text)).read_pandas()


def with_index(frame: Any, levels: list[dict[str, Any]]) -> Any:
    if not levels:
        return frame
    frame = frame.set_index([level["column"] for level in levels], drop=False)
    frame.index.names = [level["column"] if level["named"] else None for level in levels]
    for level in levels:
        if not level["stays"]:
            del frame[level["column"]]
    return frame


def with_labels(frame: Any, notes: dict[str, Any]) -> Any:
    names, labels = notes.get("label_names", [None]), list(frame.columns)
    if "labels" in notes:
        parts = (column.iloc[0] for _, column in unpacked(notes["labels"]).astype(object).items())
        labels = [
            tuple(next(parts) for _ in range(size)) if size else next(parts)
            for size in notes["label_sizes"]
        ]
    if len(names) > 1:
        frame.columns = pandas.MultiIndex.from_tuples(labels, names=names)
    else:
        frame.columns = pandas.Index(labels, name=names[0], tupleize_cols=False)
    return frame
