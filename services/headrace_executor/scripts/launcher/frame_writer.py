"""Writes a returned frame as Parquet. Its errors follow the words `f returned`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .frames import check_names, data_columns, holds_secret, needed
from .output import names_of
from .start import CallError

GROUP_BYTES = 64 * 1024 * 1024
# Giving up early on the dictionary of a column whose values all differ halves the time to write it.
DICTIONARY = 128 * 1024


def write(frame: Any, path: str, secrets: list[str]) -> None:
    names = names_of(type(frame))
    if names & {"polars.DataFrame", "polars.LazyFrame"}:
        write_polars(frame, path, secrets)
        return
    arrow = needed("pyarrow", "a frame, and writing it")
    if "pandas.DataFrame" in names:
        from .pandas_writer import to_arrow

        table = to_arrow(frame)
        write_arrow(table.schema, [table], path, secrets)
        return
    if isinstance(frame, arrow.Table):
        schema, tables = frame.schema, iter([frame])
    else:
        is_reader = isinstance(frame, arrow.RecordBatchReader)
        reader = frame if is_reader else arrow.RecordBatchReader.from_stream(frame)
        schema, tables = reader.schema, row_groups(reader)
    # What pandas once noted about these columns may no longer be true of them.
    write_arrow(schema.with_metadata({b"returned": b"pyarrow"}), tables, path, secrets)


def row_groups(reader: Any) -> Iterator[Any]:
    """A stream is never held whole, and its small batches do not make a slow file."""
    import pyarrow

    batches, size = [], 0
    for batch in reader:
        batches.append(batch)
        size += batch.get_total_buffer_size() + 1024
        if size >= GROUP_BYTES:
            yield pyarrow.Table.from_batches(batches, reader.schema)
            batches, size = [], 0
    if batches:
        yield pyarrow.Table.from_batches(batches, reader.schema)


def write_arrow(schema: Any, tables: Iterable[Any], path: str, secrets: list[str]) -> None:
    import pyarrow.parquet

    check_names(schema.names, secrets)
    try:
        writer = pyarrow.parquet.ParquetWriter(path, schema, dictionary_pagesize_limit=DICTIONARY)
    except pyarrow.ArrowException as error:
        raise CallError(f"a frame that Parquet cannot hold: {error}") from None
    with writer:
        for table in tables:
            for name in data_columns(schema) if secrets else ():
                if any(arrow_holds(chunk, secrets) for chunk in table[name].chunks):
                    raise holds_secret(name)
            writer.write_table(table)


def arrow_holds(array: Any, secrets: list[str]) -> bool:
    import pyarrow.compute

    kind, types = array.type, pyarrow.types
    if isinstance(kind, pyarrow.BaseExtensionType):
        return arrow_holds(array.storage, secrets)
    if types.is_dictionary(kind):
        return arrow_holds(array.dictionary, secrets)
    if types.is_struct(kind):
        return any(arrow_holds(field, secrets) for field in array.flatten())
    if kind.num_fields:
        return arrow_holds(array.values if types.is_map(kind) else array.flatten(), secrets)
    if "string" not in str(kind) and "binary" not in str(kind):
        return False
    data = array.cast(pyarrow.large_binary())
    found = (pyarrow.compute.match_substring(data, secret) for secret in secrets)
    return any(pyarrow.compute.any(each).as_py() for each in found)


def write_polars(frame: Any, path: str, secrets: list[str]) -> None:
    import polars

    is_lazy = isinstance(frame, polars.LazyFrame)
    schema = frame.collect_schema()
    check_names(list(schema), secrets)
    for name, kind in schema.items():
        if "Object" in str(kind):
            raise CallError(f'a frame whose column "{name}" holds Python objects. Give it a type')
        if str(kind).endswith("Int128"):  # which other readers would take for bytes
            frame = frame.with_columns(
                polars.nth(list(schema).index(name)).cast(polars.Decimal(38, 0))
            )
    if is_lazy:
        frame.sink_parquet(path, compression="snappy")
    else:
        frame.write_parquet(path, compression="snappy")
    for index, name in enumerate(schema if secrets else ()):
        column = polars.scan_parquet(path, glob=False).select(polars.nth(index))
        if polars_holds(column.collect().to_series(), secrets):
            raise holds_secret(name)


def polars_holds(column: Any, secrets: list[str]) -> bool:
    import polars

    kind = column.dtype
    if kind == polars.Struct:
        return any(polars_holds(field, secrets) for field in column.struct.unnest())
    if kind in (polars.List, polars.Array):
        return polars_holds(column.explode(), secrets)
    if kind == polars.Binary:
        return any(column.bin.contains(secret.encode()).any() for secret in secrets)
    is_text = kind in (polars.String, polars.Categorical, polars.Enum)
    return is_text and bool(column.cast(polars.String).str.contains_any(secrets).any())
