"""Reads the Parquet files that the executor has fetched, as the texts that it would have sent."""

import contextlib
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headrace_executor.rows.column_names import in_backticks, in_quotes
from headrace_executor.spark.driver.channel import Failure
from headrace_executor.spark.driver.load.cells import JSON_FORMS, ORDER, Cell, text_of
from headrace_executor.spark.driver.load.failures import cause_of

NUMBER = r"cast(regexp_extract(_metadata.file_name, r'\d+', 0) AS int)"
UNREADABLE = re.compile(r"FAILED_READ_FILE.*?headrace-(\d+)\.parquet", re.DOTALL)

File = dict[str, Any]


def frames_of(spark: Any, files: list[File], cells: list[Cell]) -> Iterator[Any]:
    """One for each set of files whose columns are alike."""
    starts = list(itertools.accumulate((file["rows"] for file in files), initial=0))
    order = f"{of_file([f'{start}L' for start in starts])} + _metadata.row_index AS {ORDER}"
    alike = defaultdict[str, list[File]](list)
    for file in files:
        alike[json.dumps(file["fields"])].append(file)
    for group in alike.values():
        fields = group[0]["fields"]
        types = {field[0]: field[1] for field in fields if field} or {"headrace_none": "int"}
        schema = ", ".join(f"{in_backticks(name)} {kind}" for name, kind in types.items())
        frame = spark.read.schema(schema).parquet(*(shared(spark, file) for file in group))
        texts = [
            text_in(frame, field[0], cell) if field else constant_of(files, at)
            for at, (field, cell) in enumerate(zip(fields, cells, strict=True))
        ]
        named = (f"{text} AS {cell.text}" for text, cell in zip(texts, cells, strict=True))
        yield frame.selectExpr(*named, order)


def shared(spark: Any, file: File) -> str:
    """A cluster needs no shared storage: Spark puts the file in each executor's working folder."""
    copy = Path(file["copy"])
    if spark.sparkContext.master.partition("[")[0] == "local":
        return f"file:{copy}"
    spark.sparkContext.addFile(copy.as_uri())
    Path(copy.name).symlink_to(copy)
    return f"file:/proc/self/cwd/{copy.name}"


def text_in(frame: Any, name: str, cell: Cell) -> str:
    kind = frame.schema[name].dataType
    if cell.shape["kind"] == "JSON":
        return f"to_json({in_backticks(name)}, {JSON_FORMS})"
    return text_of(in_backticks(name), kind)


def constant_of(files: list[File], at: int) -> str:
    values = (file["constants"][at] for file in files)
    return of_file(["string(null)" if value is None else in_quotes(value) for value in values])


def of_file(values: list[str]) -> str:
    """SQL that picks the value of the row's file."""
    return f"array({', '.join(values)})[{NUMBER}]"


@contextlib.contextmanager
def naming_unreadable(files: list[File]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if found := UNREADABLE.search(str(error)):
            title = files[int(found[1])]["title"]
            raise Failure(f"cannot read {title}: {cause_of(error)}") from error
        raise
