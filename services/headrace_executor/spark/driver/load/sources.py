"""How rows come into Spark: from the executor's files, by JDBC, or from Hive."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark import StorageLevel

from headrace_executor.spark.driver.load import java, parquet, watermarks
from headrace_executor.spark.driver.load.cells import ORDER, Cell, typed

PIECE_BYTES = 16 * 1024 * 1024
ESCAPES = {"t": 9, "n": 10, "r": 13, "b": 8, "f": 12, "v": 11}
FETCHED_AT_ONCE = "1000"


@contextlib.contextmanager
def opened(spark: Any, source: dict[str, Any]) -> Iterator[tuple[Any, list[Cell], object]]:
    """A frame, its cells, and the watermark of a Hive source."""
    with contextlib.ExitStack() as held:
        watermark = None
        if "hive" in source:
            frame = spark.sql(source["hive"])
            fields = frame.schema.fields
            frame = frame.toDF(*columns(len(fields)))
            cells = [typed(f.name, c, f) for f, c in zip(fields, frame.columns, strict=True)]
            if source["incremental"]:
                frame, watermark = watermarks.newer(frame, cells, source["incremental"])
        else:
            names = columns(len(source["cells"]))
            given = zip(source["cells"], names, strict=True)
            cells = [Cell(name, shape, text) for (name, shape), text in given]
            if "parquet" in source:
                held.enter_context(parquet.naming_unreadable(source["parquet"]))
                frame = union(list(parquet.frames_of(spark, source["parquet"], cells)))
            elif "file" in source:
                frame = from_file(spark, Path(source["file"]), names)
            else:
                frame = from_database(spark, source["jdbc"], names, held)
        if ORDER not in frame.columns:
            frame = frame.selectExpr("*", f"monotonically_increasing_id() AS {ORDER}")
        yield frame, cells, watermark


def columns(count: int) -> list[str]:
    return [f"headrace_{number}" for number in range(count)]


def on_disk(frame: Any) -> Any:
    """Computed now and never again, so that a retried task cannot see other rows."""
    return frame.localCheckpoint(eager=True, storageLevel=StorageLevel.DISK_ONLY)


def union(frames: list[Any]) -> Any:
    return functools.reduce(lambda first, second: first.union(second), frames)


def from_file(spark: Any, path: Path, names: list[str]) -> Any:
    """Only the driver sees the file, so it hands Spark's executors a piece at a time."""
    pieces: list[Any] = []
    with path.open("rb") as file, tempfile.NamedTemporaryFile() as piece:
        while (lines := file.read(PIECE_BYTES) + file.readline()) or not pieces:
            Path(piece.name).write_bytes(lines)
            frame = java.frame_of_lines(spark, piece.name)
            pieces.append(on_disk(frame) if path.stat().st_size > PIECE_BYTES else frame)
    cells = union(pieces).selectExpr(r"split(value, '\t') AS cells")
    return cells.selectExpr(*(f"{unescaped(f'cells[{n}]')} AS {c}" for n, c in enumerate(names)))


def unescaped(cell: str) -> str:
    part = "part"
    for letter, code in ESCAPES.items():
        part = rf"replace({part}, r'\{letter}', chr({code}))"
    text = rf"array_join(transform(split({cell}, r'\\\\'), part -> {part}), '\\')"
    return rf"CASE WHEN {cell} = r'\N' THEN NULL WHEN contains({cell}, '\\') THEN {text} " + (
        f"ELSE {cell} END"
    )


def from_database(
    spark: Any, jdbc: dict[str, Any], names: list[str], held: contextlib.ExitStack
) -> Any:
    """The queries give text, so neither a JDBC driver nor Spark reads a value in its own way."""
    start = jdbc["start"]
    if jdbc["snapshot"]:
        connection = held.enter_context(java.connected(spark, jdbc))
        found = connection.createStatement().executeQuery(jdbc["snapshot"])
        found.next()
        start = start.replace("{snapshot}", found.getString(1), 1)
    reader = spark.read.format("jdbc").options(
        **jdbc["properties"],
        url=jdbc["url"],
        driver=jdbc["driver"],
        fetchsize=FETCHED_AT_ONCE,
        sessionInitStatement=start,
        pushDownPredicate="false",
    )
    parts = [reader.load(dbtable=f"({query}\n) headrace_part") for query in jdbc["queries"]]
    frame = union(parts).coalesce(jdbc["concurrency"]).toDF(*names)
    return frame.selectExpr(*(f"cast({name} AS string) AS {name}" for name in names))
