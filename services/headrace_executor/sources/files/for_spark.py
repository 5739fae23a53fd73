"""Decides whether Spark reads a file as exactly as the executor does, and describes it to Spark."""

from pathlib import Path
from typing import Any

from headrace.definitions.problems import quoted
from headrace_executor.parquet.reading import ParquetFile
from headrace_executor.rows.columns import Kind
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.source import Pair
from headrace_executor.sources.files.local_files import LocalFile
from headrace_executor.sources.files.union import Layout
from headrace_executor.sources.files.widening import is_reworded


def obstacle(file: LocalFile, layout: Layout, pairs: list[Pair]) -> str | None:
    path, opened = file.listed.path, file.opened
    if not isinstance(opened, ParquetFile):
        return f"{path} is not Parquet"
    for pair in pairs:
        if (index := stored_at(opened, layout, pair)) is not None:
            own = opened.columns[index].type
            for_duckdb = own.kind is Kind.JSON and own.is_same(pair.target.type)
            if not opened.spark_type(index) or is_reworded(own, pair.source.type) or for_duckdb:
                return f"Spark would change the column {quoted(pair.source.name)} of {path}"
    return None


def stored_at(file: ParquetFile, layout: Layout, pair: Pair) -> int | None:
    index = layout.own.get(pair.index)
    return None if index is None or file.columns[index].type == UNTYPED else index


def handed_over(file: LocalFile, layout: Layout, pairs: list[Pair], to: Path) -> dict[str, Any]:
    opened = file.opened
    assert isinstance(opened, ParquetFile)
    indexes = [stored_at(opened, layout, pair) for pair in pairs]
    return {
        "title": file.listed.path,
        "copy": str(file.copy.rename(to.with_name(f"headrace-{to.name}.parquet"))),
        "rows": opened.count,
        "fields": [
            None if index is None else (opened.columns[index].name, opened.spark_type(index))
            for index in indexes
        ],
        "constants": [layout.constants.get(pair.index) for pair in pairs],
    }
