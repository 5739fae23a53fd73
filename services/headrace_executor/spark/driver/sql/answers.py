"""The program that runs checks on Hive tables: it answers each query that appears in its folder."""

import itertools
import json
import logging
import time
from pathlib import Path
from typing import Any

from pyspark.logger import PySparkLogger

from headrace_executor.spark.driver import channel
from headrace_executor.spark.driver.sql import cells, messages
from headrace_executor.spark.driver.sql.functions import session_with

PAUSE = 0.02


def main(job: dict[str, Any]) -> None:
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)
    spark = session_with([])
    for number in itertools.count(1):
        file = Path(job["folder"], f"query-{number}")
        while not file.exists():
            time.sleep(PAUSE)
        if not (query := json.loads(file.read_bytes())):
            break
        try:
            frame = spark.sql(query["sql"])
            places = frame.toDF(*cells.places(frame.schema))
            rows = places.selectExpr(cells.row_as_json(frame.schema)).limit(query["most"]).collect()
            channel.send({"columns": cells.columns_of(frame.schema), "rows": [r[0] for r in rows]})
        except Exception as error:
            channel.send({"error": messages.brief(messages.message_of(error))})
    spark.stop()


if __name__ == "__main__":
    main(channel.payload())
