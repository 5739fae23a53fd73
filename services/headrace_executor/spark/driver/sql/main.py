"""The program of a `spark_sql` job: it runs the statements, and sends the last one's rows."""

import logging
import time
from functools import partial
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame

from headrace_executor.spark.driver import channel
from headrace_executor.spark.driver.sql import cells, messages
from headrace_executor.spark.driver.sql.commits import CommitProgress
from headrace_executor.spark.driver.sql.functions import session_with

PART_BYTES = 256 * 1024


def main(job: dict[str, Any]) -> None:
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)
    spark = session_with(job["functions"])
    progress = CommitProgress(dict(job["adding"]), partial(channel.tell, "committed"))
    for number, (text, line) in enumerate(job["statements"], 1):
        started, told = time.monotonic(), messages.command_of(text)
        try:
            with progress.running(number, is_from_spark):
                frame = spark.sql(text)
            if number == len(job["statements"]) and frame.columns:
                told = send(frame, job["limit"], job["most_bytes"])
            elif frame.columns and not frame.isLocal():  # a query, which Spark has only planned
                frame.toDF(*cells.places(frame.schema)).write.save(format="noop", mode="append")
        except Exception as error:
            raise channel.Failure(
                messages.failure(number, line, messages.message_of(error))
            ) from error
        channel.say(messages.status(number, line, told, time.monotonic() - started))
    spark.stop()


def is_from_spark(error: Exception) -> bool:
    """Whether Spark itself raised the error, as opposed to the loss of its Java process."""
    return isinstance(error, PySparkException | Py4JJavaError)


def send(frame: DataFrame, limit: int, most_bytes: int) -> str:
    """The columns; then the rows in parts, a row to a line; then whether some were left out."""
    schema = frame.schema
    as_json = frame.toDF(*cells.places(schema)).selectExpr(cells.row_as_json(schema))
    rows = as_json.limit(limit + 1).collect()
    channel.send(cells.columns_of(schema))
    part: list[str] = []
    count = size = sent = 0
    for (row,) in rows[:limit]:
        size += len(row.encode()) + 1
        if size > most_bytes:
            break
        part.append(row)
        count += 1
        if size - sent > PART_BYTES:
            channel.send("\n".join(part))
            part, sent = [], size
    channel.send("\n".join(part))
    channel.send(count < len(rows))
    return f"{'the first ' * (count < len(rows))}{count:,} row{'s' * (count != 1)}"


if __name__ == "__main__":
    main(channel.payload())
