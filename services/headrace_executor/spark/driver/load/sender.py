"""How rows go to the executor: a line of JSON about them, and then their lines, in order."""

import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headrace_executor.spark.driver.load import java
from headrace_executor.spark.driver.load.cells import ORDER, Cell
from headrace_executor.spark.driver.load.sources import PIECE_BYTES, on_disk

CHUNK_BYTES = 512 * 1024


def escaped(text: str) -> str:
    text = rf"replace({text}, '\\', r'\\')"
    for letter in "tnr":
        text = rf"replace({text}, '\{letter}', r'\{letter}')"
    return rf"coalesce({text}, r'\N')"


def send(spark: Any, frame: Any, cells: list[Cell], report: dict[str, Any], to: Any) -> None:
    """Adds the count of the rows to the facts. Tasks write nothing, so none can write twice."""
    line = rf"concat_ws('\t', {', '.join(escaped(cell.text) for cell in cells)})"
    lines = on_disk(frame.selectExpr(ORDER, f"{line} AS line"))
    report["rows"], size = lines.selectExpr("count(*)", "sum(octet_length(line) + 64)").first()
    pieces = math.ceil((size or 1) / PIECE_BYTES)
    lines = lines.repartitionByRange(pieces, ORDER) if pieces > 1 else lines.coalesce(1)
    head = {**report, "columns": [(cell.name, cell.shape) for cell in cells]}
    stream = chunks(spark, head, lines.sortWithinPartitions(ORDER).select("line"))
    if "pipe" in to:
        with Path(to["pipe"]).open("wb") as pipe:
            pipe.writelines(stream)
    else:
        into_relay(spark, to["relay"], stream)


def chunks(spark: Any, head: dict[str, Any], lines: Any) -> Iterator[bytes]:
    yield json.dumps(head).encode() + b"\n"
    with tempfile.NamedTemporaryFile() as piece:
        for _ in java.write_partitions(spark, lines, piece.name):
            with Path(piece.name).open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield chunk


def into_relay(spark: Any, relay: dict[str, Any], stream: Iterator[bytes]) -> None:
    with java.connected(spark, relay) as connection:
        insert = connection.prepareStatement(relay["insertion"])
        for number, chunk in enumerate(stream):
            insert.setLong(1, number)
            insert.setBytes(2, chunk)
            insert.executeUpdate()
        connection.commit()
