"""Turns a pandas frame into an Arrow table that means the same to every reader.

An index becomes the first columns, and every column gets a name that is text. What pandas had in
their place is noted in the metadata, from which `pandas_reader.py` puts it back.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import numpy
import pandas
import pyarrow

from .frames import NOTES, check_names
from .start import CallError

MOST_CATEGORIES = 10_000
NULLS = {type(None), type(pandas.NA), type(pandas.NaT)}
# Arrow keeps a column of one of these as it is. Of a mixture it may make one type in silence.
EXACT = (str, bytes, bool, int, float, Decimal, date)
REFUSALS = (pyarrow.ArrowException, TypeError, ValueError, OverflowError)


def to_arrow(frame: Any) -> Any:
    notes: dict[str, Any] = {"categories": {}, "periods": {}, "arrow": []}
    flat = with_index_as_columns(with_text_names(frame, notes), notes)
    try:
        for name, dtype in flat.dtypes.items():
            if isinstance(dtype, pandas.CategoricalDtype):
                flat[name] = with_text_categories(name, flat[name], notes)
            elif isinstance(dtype, pandas.PeriodDtype):  # which Arrow would give as a bare count
                notes["periods"][name] = dtype.name
                flat[name] = flat[name].astype("string")
        table = pyarrow.Table.from_pandas(flat)
    except REFUSALS as error:
        raise unwritable(flat, error) from None
    for index, (name, dtype) in enumerate(flat.dtypes.items()):
        column = table[name]
        if isinstance(dtype, pandas.ArrowDtype):
            notes["arrow"].append(name)
        elif pandas.api.types.is_object_dtype(dtype):
            check_objects(name, flat[name], column)
        elif pyarrow.types.is_dictionary(column.type) and "string" not in str(column.type):
            table = table.set_column(index, name, column.cast(column.type.value_type))
    return table.replace_schema_metadata({**table.schema.metadata, NOTES: json.dumps(notes)})


def with_text_categories(name: str, column: Any, notes: dict[str, Any]) -> Any:
    """Parquet itself keeps only categories that are text, and only in a frame with rows."""
    categories, is_ordered = column.cat.categories, column.cat.ordered
    if len(categories) <= MOST_CATEGORIES or is_ordered or categories.inferred_type != "string":
        notes["categories"][name] = [packed({"of": categories}), is_ordered]
    is_range = isinstance(categories, (pandas.IntervalIndex, pandas.PeriodIndex))
    return column.cat.rename_categories(str) if is_range else column


def packed(columns: Mapping[str, Any]) -> str:
    """Labels of any type, as text."""
    table = pyarrow.Table.from_pandas(pandas.DataFrame(columns))
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return base64.b64encode(sink.getvalue()).decode()


def parts_of(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def as_name(label: Any) -> str:
    return "_".join(str(part) for part in parts_of(label) if str(part))


def with_text_names(frame: Any, notes: dict[str, Any]) -> Any:
    labels = frame.columns
    names = [as_name(label) for label in labels]
    check_names(names, [])
    notes["label_names"] = [each if each is None else str(each) for each in labels.names]
    if not all(isinstance(label, str) for label in labels):
        parts = [part for label in labels for part in parts_of(label)]
        notes["labels"] = packed({str(n): [part] for n, part in enumerate(parts)})
        notes["label_sizes"] = [len(each) if isinstance(each, tuple) else 0 for each in labels]
    flat = pandas.DataFrame(frame.copy(deep=False))
    flat.columns = pandas.Index(names, dtype=object)
    flat.attrs = {}
    return flat


def with_index_as_columns(frame: Any, notes: dict[str, Any]) -> Any:
    index = frame.index
    is_row_numbers = isinstance(index.dtype, numpy.dtype) and index.dtype.kind in "iu"
    if list(index.names) == [None] and (is_row_numbers or not len(index)):
        return frame if len(index) else frame.reset_index(drop=True)
    flat, notes["index"] = frame.copy(deep=False), []
    flat.index = pandas.RangeIndex(len(index))
    place = 0
    for level, label in enumerate(index.names):
        unnamed = "index" if index.nlevels == 1 else f"level_{level}"
        name = unnamed if label is None else as_name(label)
        values = pandas.Series(index.get_level_values(level), index=flat.index)
        is_column = name in flat.columns
        if is_column and not flat[name].equals(values):
            raise CallError(
                f'a frame whose index and one of whose columns are both named "{name}", '
                "but differ. Rename one of them"
            )
        if not is_column:
            flat.insert(place, name, values)
            place += 1
        notes["index"].append({"column": name, "named": label is not None, "stays": is_column})
    return flat


def unwritable(frame: Any, error: Exception) -> CallError:
    for name, column in frame.items():
        try:
            pyarrow.array(column, from_pandas=True)
        except REFUSALS as own:
            return CallError(
                f'a frame whose column "{name}" Parquet cannot hold ({own}). '
                "Give its values one type, as astype does"
            )
    return CallError(f"a frame that Parquet cannot hold: {error}")


def check_objects(name: str, column: Any, stored: Any) -> None:
    values = column.to_numpy()
    kinds = set(map(type, values)) - NULLS
    if len(kinds) > 1:
        kinds = set(map(type, column.dropna().to_numpy()))
    if len(kinds) <= 1 and kinds <= set(EXACT):
        return
    for row, (value, kept) in enumerate(zip(values, stored.to_pylist())):
        if not is_same(value, kept):
            raise CallError(
                f'a frame whose column "{name}" Parquet would change, as in row {row + 1}: '
                f"{value!r} to {kept!r}. Give its values one type, or make them text"
            )


def is_same(value: Any, kept: Any) -> bool:
    if isinstance(value, Mapping):
        has_keys = isinstance(kept, dict) and value.keys() == kept.keys()
        return has_keys and all(is_same(value[key], kept[key]) for key in kept)
    if isinstance(value, (list, tuple, set, frozenset, numpy.ndarray)):
        return isinstance(kept, list) and len(value) == len(kept) and all(map(is_same, value, kept))
    if pandas.isna(value) or kept is None:
        return bool(pandas.isna(value) and pandas.isna(kept))
    return isinstance(value, (bool, numpy.bool_)) == isinstance(kept, bool) and bool(value == kept)
