"""Loads a Hive table, which has no transactions.

Every row is first computed and checked. The files are written aside and moved in, and only then are
the old ones deleted. INSERT OVERWRITE would delete them before it writes.
"""

import contextlib
import json
import secrets
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from pyspark.errors import AnalysisException
from pyspark.sql.types import StructType

from headrace_executor.rows.column_names import in_backticks
from headrace_executor.spark.driver.channel import Failure, tell
from headrace_executor.spark.driver.load import hive_columns, java
from headrace_executor.spark.driver.load.cells import Cell
from headrace_executor.spark.driver.load.failures import cause_of
from headrace_executor.spark.driver.load.sources import on_disk
from headrace_executor.spark.driver.sql.commits import CommitProgress
from headrace_executor.spark.driver.sql.main import is_from_spark

ASIDE = "_temporary"


def load(spark: Any, frame: Any, cells: list[Cell], target: dict[str, Any]) -> int:
    name, table = target["table"], ".".join(map(in_backticks, target["parts"]))
    appends = not (target["condition"] or target["overwrite"])
    progress = CommitProgress({1: True} if appends else {}, partial(tell, "committed"))
    if not spark.catalog.tableExists(table):
        if not target["create"]:
            raise Failure(f"the table {name} was not found. To make it, add `create: true`")
        fields = StructType.fromDDL(", ".join(map(hive_columns.created, cells))).fields
        rows = on_disk(frame.selectExpr(*hive_columns.values(cells, fields, name, {})))
        with progress.running(1, is_from_spark):
            create(spark, rows, table, target["parts"])
        return int(rows.count())
    about = json.loads(spark.sql(f"DESCRIBE EXTENDED {table} AS JSON").first()[0])
    hive_columns.check_table(name, about)
    fields = spark.table(table).schema.fields
    if condition := target["condition"]:
        check_condition(spark, condition, fields, about)
    rows = on_disk(frame.selectExpr(*hive_columns.values(cells, fields, name, about)))
    count = int(rows.count())
    if condition and (outside := count - rows.where(condition).count()):
        raise Failure(
            f"`replace_where` does not cover {outside:,} of the {count:,} rows to load, which each "
            "run would add again. Give the source a `where` that leaves such rows out"
        )
    replaced = condition or ("true" if target["overwrite"] else None)
    old = files_of(spark, table, replaced) if replaced else {}
    if old and not count and target["if_empty"]:
        raise Failure(target["if_empty"])
    rows.createOrReplaceTempView("headrace_rows")
    with (
        writing_aside(spark, quote(about["location"], safe="/:@%")),
        progress.running(1, is_from_spark),
    ):
        columns = ", ".join(map(in_backticks, rows.columns))
        spark.sql(f"INSERT INTO {table} ({columns}) SELECT * FROM headrace_rows")
    for file in old:
        system, path = java.hadoop_path(spark, file)
        system.delete(path, False)
    if replaced and (found := sum(files_of(spark, table, replaced).values())) != count:
        raise Failure(
            f"{name} has {found:,} rows where {count:,} were loaded. Did another job write to it "
            "at the same time? Run this one again"
        )
    return count


def check_condition(spark: Any, condition: str, fields: list[Any], about: dict[str, Any]) -> None:
    names = about.get("partition_columns", ())
    nulls = (
        f"cast(NULL AS {field.dataType.simpleString()}) AS {in_backticks(field.name)}"
        for field in fields
        if field.name in names
    )
    try:
        spark.range(0).selectExpr(*nulls, "0 AS headrace_none").selectExpr(condition)
    except AnalysisException as error:
        raise Failure(
            "Hive can replace only whole partitions, so `replace_where` may name only the table's "
            f"partition columns ({', '.join(names) or 'it has none'}): {cause_of(error)}"
        ) from None


def files_of(spark: Any, table: str, condition: str) -> dict[str, int]:
    """The files that hold rows which meet the condition, each with its count of them."""
    spark.catalog.refreshTable(table)
    names = spark.table(table).where(condition).selectExpr("input_file_name() AS file")
    return dict(names.groupBy("file").count().collect())


def create(spark: Any, rows: Any, table: str, parts: list[str]) -> None:
    """Spark makes the table once its files are written, if their folder was empty."""
    database = spark.catalog.getDatabase(in_backticks(parts[-2] if parts[1:] else "default"))
    folder = f"{database.locationUri}/{quote(parts[-1].lower())}"
    system, path = java.hadoop_path(spark, folder)
    if system.exists(path) and all(f.getPath().getName() == ASIDE for f in system.listStatus(path)):
        system.delete(path, True)  # all that a killed load has left
    # Hive reads decimals only in that form.
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    rows.write.format("parquet").saveAsTable(table)


@contextlib.contextmanager
def writing_aside(spark: Any, folder: str) -> Iterator[None]:
    """Writes in a folder of its own. The usual one may hold a killed load's files."""
    own = 1 + secrets.randbelow(2**31 - 1)
    settings = {
        "mapreduce.job.application.attempt.id": str(own),
        "mapreduce.fileoutputcommitter.algorithm.version": "1",
        "mapreduce.fileoutputcommitter.cleanup.skipped": "true",
        "hive.exec.dynamic.partition.mode": "nonstrict",
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key in settings:
            spark.conf.unset(key)
        system, path = java.hadoop_path(spark, f"{folder}/{ASIDE}/{own}")
        system.delete(path, True)
        if system.exists(path.getParent()) and not len(system.listStatus(path.getParent())):
            system.delete(path.getParent(), False)
