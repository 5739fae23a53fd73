"""Reads an upstream job's table in the form that a parameter asks for."""

from __future__ import annotations

import json
import pickle
import re
from pathlib import Path
from typing import Any

from .frames import NOTES, ROW_NUMBERS, Table, data_columns, is_installed, needed
from .output import names_of
from .start import OWN_FILES, CallError

FRAMES = ("pandas.DataFrame", "polars.DataFrame", "pyarrow.Table")
FORMS = (
    *FRAMES,
    "polars.LazyFrame",
    "pyarrow.RecordBatchReader",
    "pathlib.PurePath",
    "os.PathLike",
)


def form_of(annotation: Any) -> str | None:
    kind = getattr(annotation, "__origin__", annotation)
    names = names_of(kind) if isinstance(kind, type) else set()
    return next((form for form in FORMS if form in names), None)


def read(table: Table, form: str | None) -> Any:
    """`form` is one of FORMS, or `rows` for a list of maps. Without one, as it was returned."""
    subject = f'reading the table of the job "{table.job}"'
    form = form or natural_form(table.files)
    of_query = [Path(f"{file}.rows") for file in table.files]
    if form == "rows" and all(map(Path.exists, of_query)):
        return query_rows(table, of_query)
    if form.startswith(("pathlib", "os")):
        return one_file(table)
    if form.startswith("polars") or (form == "rows" and is_polars_alone()):
        polars = needed("polars", subject)
        lazy = polars.scan_parquet(for_polars(one_file(table)), glob=False)
        if (kind := lazy.collect_schema().get(ROW_NUMBERS)) and kind.is_integer():
            lazy = lazy.drop(ROW_NUMBERS)
        if form == "polars.LazyFrame":
            return lazy
        return lazy.collect().to_dicts() if form == "rows" else lazy.collect()
    arrow = needed("pyarrow", subject)
    file = arrow.parquet.ParquetFile(one_file(table))
    if form == "pandas.DataFrame":
        from .pandas_reader import to_pandas

        return to_pandas(file.read())
    names = data_columns(file.schema_arrow)
    if form == "pyarrow.RecordBatchReader":
        schema = arrow.schema([file.schema_arrow.field(name) for name in names])
        batches = (each.select(names).replace_schema_metadata() for each in file.iter_batches())
        return arrow.RecordBatchReader.from_batches(schema, batches)
    whole = file.read().select(names).replace_schema_metadata()
    return whole.to_pylist() if form == "rows" else whole


def query_rows(table: Table, files: list[Path]) -> list[dict[str, Any]]:
    items = [rows for file in files if (rows := pickle.loads(file.read_bytes()))]
    for rows in items:
        if odd := sorted(rows[0].keys() ^ items[0][0].keys()):
            raise unlike(table, f'only some have the column "{odd[0]}"')
    return [row for rows in items for row in rows]


def is_polars_alone() -> bool:
    return is_installed("polars") and not is_installed("pyarrow")


def for_polars(path: Path) -> Path:
    """Polars has no zone such as +05:30, and would read a UUID as bytes."""
    if not is_installed("pyarrow"):
        return path
    import pyarrow.parquet

    unknown = re.compile(r"timestamp.*tz=[+-]\d\d:(?!00).*|extension<arrow\.uuid>")
    names = [f.name for f in pyarrow.parquet.read_schema(path) if unknown.fullmatch(str(f.type))]
    if not names:
        return path
    table = pyarrow.parquet.ParquetFile(path).read()
    for name in names:
        column = table[name]
        if pyarrow.types.is_timestamp(column.type):
            column = column.cast(pyarrow.timestamp(column.type.unit, "UTC"))
        else:
            column = pyarrow.array([each and str(each) for each in column.to_pylist()], "string")
        table = table.set_column(table.column_names.index(name), name, column)
    pyarrow.parquet.write_table(table, path := path.with_suffix(".polars"))
    return path


def natural_form(files: list[Path]) -> str:
    if is_polars_alone():
        return "polars.DataFrame"
    preferred = []
    if files and is_installed("pyarrow"):
        import pyarrow.parquet

        metadata = pyarrow.parquet.read_metadata(files[0])
        if (metadata.created_by or "").startswith("Polars"):
            preferred.append("polars.DataFrame")
        elif (metadata.metadata or {}).get(b"returned") == b"pyarrow":
            preferred.append("pyarrow.Table")
    usable = (form for form in (*preferred, *FRAMES) if is_installed(form.partition(".")[0]))
    return next(usable, "pyarrow.Table")


def one_file(table: Table) -> Path:
    """The frames of a job's items, one after the other."""
    if len(table.files) == 1:
        return table.files[0]
    path = Path(OWN_FILES, f"joined.{table.job}.parquet")
    if not path.exists():
        join = join_by_polars if is_polars_alone() else join_by_arrow
        join(table, path)
    return path


def unlike(table: Table, how: str) -> CallError:
    return CallError(
        f'the items of the job "{table.job}" returned frames that cannot be joined: {how}. '
        "Make them alike, or annotate the parameter as a list of frames"
    )


def join_by_polars(table: Table, path: Path) -> None:
    import polars

    frames = [polars.scan_parquet(file, glob=False) for file in table.files]
    frames = [each for each in frames if each.head(1).collect().height] or frames[:1]
    frames = [each.drop(ROW_NUMBERS, strict=False) for each in frames] or [polars.LazyFrame()]
    schemas = [dict(each.collect_schema()) for each in frames]
    joined = {name: kind for each in schemas for name, kind in each.items() if kind != polars.Null}
    for schema in schemas:
        is_alike = all(kind in (polars.Null, joined.get(name)) for name, kind in schema.items())
        if schema.keys() != schemas[0].keys() or not is_alike:
            raise unlike(table, f"one has the columns {schema}, and another {joined}")
    polars.concat(frames, how="diagonal_relaxed").sink_parquet(path, compression="snappy")


def join_by_arrow(table: Table, path: Path) -> None:
    arrow = needed("pyarrow", f'joining the frames of the job "{table.job}"')
    parquet = arrow.parquet
    # An item with no rows has often not known its columns, or their types.
    files = [each for each in table.files if parquet.read_metadata(each).num_rows]
    files = files or table.files[:1]
    try:
        schema = joined_schema(table, files)
        with parquet.ParquetWriter(path, schema) as writer:
            for file in files:
                with parquet.ParquetFile(file) as item:
                    for group in range(item.num_row_groups):
                        rows = item.read_row_group(group)
                        columns = [as_type(rows[each.name], each.type) for each in schema]
                        writer.write_table(arrow.Table.from_arrays(columns, schema=schema))
    except arrow.ArrowException as error:
        raise unlike(table, str(error)) from None


def as_type(column: Any, kind: Any) -> Any:
    import pyarrow

    is_empty = column.null_count == len(column)
    return pyarrow.nulls(len(column), kind) if is_empty else column.cast(kind)


def has_values(file: Path, name: str) -> bool:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file) as item:
        return any(len(each) > each[name].null_count for each in item.iter_batches(columns=[name]))


def joined_schema(table: Table, files: list[Path]) -> Any:
    """Types widen only where a checked cast keeps every value."""
    import pyarrow.parquet

    schemas = [pyarrow.parquet.read_schema(file) for file in files]
    if not schemas:
        return pyarrow.schema([])
    names = data_columns(schemas[0])
    for other in map(data_columns, schemas):
        if odd := sorted(set(names) ^ set(other)):
            raise unlike(table, f'only some have the column "{odd[0]}"')
    notes = [json.loads((each.metadata or {}).get(NOTES, "{}")) for each in schemas]
    fields = []
    for name in names:
        kinds = {each.field(name).type for each in schemas}
        if len(kinds) > 1:  # pandas takes a column with no values for one of floats
            filled = (each for each, file in zip(schemas, files) if has_values(file, name))
            kinds = {each.field(name).type for each in filled} or {pyarrow.null()}
        text = " and ".join(sorted(map(str, kinds)))
        is_lossy = "decimal" in text and ("double" in text or "float" in text)
        is_lossy |= "string" in text and "binary" in text
        orders = {str(each.get("categories", {}).get(name)) for each in notes}
        if "ordered=1" in text and len(orders) > 1:
            raise unlike(table, f'the ordered categories of the column "{name}" differ')
        if len(kinds - {pyarrow.null()}) > 1 and (is_lossy or "struct" in text):
            raise unlike(table, f'the column "{name}" is {text}')
        alone = [pyarrow.schema([(name, kind)]) for kind in kinds]
        fields.append(pyarrow.unify_schemas(alone, promote_options="permissive").field(0))
    first = notes[0].items()
    shared = {key: note for key, note in first if all(each.get(key) == note for each in notes)}
    if any(data_columns(each) != names for each in schemas):
        shared.pop("labels", None)
    return pyarrow.schema(fields, {NOTES: json.dumps(shared)})
