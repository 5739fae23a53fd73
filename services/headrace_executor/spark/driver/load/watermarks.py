"""The rows of a Hive source from its watermark on, and the watermark for the next run."""

import asyncio
from collections.abc import Sequence
from typing import Any

from headrace_executor.rows.column_names import in_quotes
from headrace_executor.rows.increments.column import Holds, IncrementalColumn, IncrementError
from headrace_executor.rows.increments.increment import find_increment
from headrace_executor.spark.driver.channel import Failure, say
from headrace_executor.spark.driver.load.cells import Cell
from headrace_executor.spark.driver.load.failures import index_of

HOLDS: dict[str, Holds] = {
    "INTEGER": "whole",
    "DECIMAL": "decimal",
    "FLOAT": "float",
    "INSTANT": "zoned",
    "TIMESTAMP": "naive",
    "DATE": "date",
    "TEXT": "text",
}


def newer(frame: Any, cells: list[Cell], incremental: dict[str, Any]) -> tuple[Any, object]:
    names = [cell.name for cell in cells]
    cell = cells[index_of(incremental["column"], names, "the source")]
    try:
        found = asyncio.run(
            find_increment(HiveColumn(frame, cell), incremental["prior"], names, say)
        )
    except IncrementError as error:
        raise Failure(str(error)) from None
    return frame.where(found.condition), found.watermark


class HiveColumn(IncrementalColumn):
    def __init__(self, frame: Any, cell: Cell) -> None:
        if cell.shape["kind"] not in HOLDS or cell.type == "float":
            raise Failure(
                f'incremental.column: "{cell.name}" is {cell.type}, which cannot be a watermark. '
                "Take a column of times, whole numbers or text"
            )
        self._frame, self._cell = frame, cell
        self.name, self.sql, self.holds = cell.name, cell.value, HOLDS[cell.shape["kind"]]
        self.length, self.checksum = f"length(rtrim({cell.value}))", f"hash({cell.value})"

    def quoted(self, text: str) -> str:
        return in_quotes(text)

    async def checked(self, mark: str, what: str) -> str:
        cell = self._cell
        value = f"try_cast({in_quotes(mark)} AS {cell.type}) AS {cell.value}"
        [text] = self._frame.sparkSession.range(1).selectExpr(value).selectExpr(cell.text).first()
        if text is None:
            raise Failure(f'{what} is "{mark}", but the column "{cell.name}" holds {cell.type}')
        return str(text)

    def at_least(self, mark: str) -> str:
        if self.holds in ("whole", "decimal"):  # a lookback may leave the type's range
            return f"{self.sql} >= {mark}BD"
        return f"{self.sql} >= cast({in_quotes(mark)} AS {self._cell.type})"

    async def greatest(self, condition: str) -> str | None:
        rows = self._frame.where(condition)
        if self.holds == "float":
            rows = rows.where(f"abs({self.sql}) < double('inf')")
        rows = rows.selectExpr(f"max({self.sql}) AS {self.sql}")
        top: str | None = rows.selectExpr(self._cell.text).first()[0]
        if top is None or self.holds not in ("zoned", "naive"):
            return top
        return top.replace(" ", "T") + ":00" * (self.holds == "zoned")

    async def ask(self, selected: str, condition: str) -> Sequence[str | None]:
        [found] = self._frame.where(condition).selectExpr(f"struct({selected})").first()
        return [None if value is None else str(value) for value in found]
