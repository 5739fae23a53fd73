"""The columns to load: the source's as they came, and those that transforms compute."""

from dataclasses import replace
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import functions

from headrace_executor.rows.column_names import in_backticks, meant_by
from headrace_executor.spark.driver.channel import Failure
from headrace_executor.spark.driver.load.cells import Cell, Shape, typed
from headrace_executor.spark.driver.load.failures import cause_of, index_of
from headrace_executor.spark.driver.load.sources import on_disk
from headrace_executor.spark.driver.load.values import (
    MOST_DIGITS,
    TextParser,
    decimal,
    has_no_limits,
    natural,
)

ADVICE = "Change it in the source, or load the column without a `transform`"
WHOLE_DIGITS = 12
"""The fewest that a decimal without limits gets."""


def outputs(frame: Any, cells: list[Cell], load: dict[str, Any]) -> tuple[Any, list[Cell]]:
    """The cells from `first_input` on are those that transforms may name."""
    columns, inputs = load["columns"], cells[load["first_input"] :]
    named = named_by([word for column in columns for word in column.get("words", ())], inputs)
    frame, measured = measure(frame, {w: c for w, c in named.items() if is_open(c)})
    frame = frame.selectExpr(
        "*", *(f"{value_of(c, measured.get(w))} AS {in_backticks(w)}" for w, c in named.items())
    )
    found = []
    for number, column in enumerate(columns):
        if "transform" in column:
            frame, cell = computed(frame, column, f"headrace_computed_{number}")
            words = {word.lower() for word in column["words"]}
            if cell.shape["kind"] == "DECIMAL" and words & set(measured) and "decimal" not in words:
                # Its limits are those of today's rows, which must not become a new table's.
                cell = replace(cell, shape={"kind": "DECIMAL", "finite": True})
        elif "cell" in column:
            cell = cells[column["cell"]]
        else:
            cell = cells[index_of(column["from"], [cell.name for cell in cells], "the source")]
        found.append(replace(cell, name=column["to"] or cell.name))
    return frame, found or cells


def named_by(words: list[str], cells: list[Cell]) -> dict[str, Cell]:
    names, named = [cell.name for cell in cells], dict[str, Cell]()
    for word in filter(lambda word: meant_by(word, names), words):
        cell = cells[index_of(word, names, "the source")]
        if named.setdefault(word.lower(), cell) is not cell:
            raise Failure(f'Spark cannot tell "{word}" from a name in another case. Rename one')
    return named


def is_open(cell: Cell) -> bool:
    return not cell.value and has_no_limits(cell.shape)


def measure(frame: Any, cells: dict[str, Cell]) -> tuple[Any, dict[str, Shape]]:
    """A decimal without limits gets as many digits as its values have."""
    if not cells:
        return frame, {}
    frame, questions = on_disk(frame), []
    for cell in cells.values():
        shift = rf"coalesce(try_cast(regexp_extract({cell.text}, r'[eE](.+)') AS int), 0)"
        for digits, sign in ((r"^\D?(\d*)", "+"), (r"\.(\d*)", "-")):
            questions.append(
                f"max(length(regexp_extract({cell.text}, r'{digits}')) {sign} {shift})"
            )
    answers = [min(max(n or 0, 0), MOST_DIGITS) for n in frame.selectExpr(*questions).first()]
    shapes = {}
    for word, whole, scale in zip(cells, answers[::2], answers[1::2], strict=True):
        size = min(max(whole, WHOLE_DIGITS) + scale, MOST_DIGITS)
        shapes[word] = decimal(size, min(scale, MOST_DIGITS - whole))
    return frame, shapes


def value_of(cell: Cell, measured: Shape | None) -> str:
    shape = measured or natural(cell.shape)
    column = f'Spark\'s {shape["declared"]}, as which a transform reads "{cell.name}"'
    return cell.value or TextParser(column, ADVICE).value(cell.text, cell.shape, shape)


def computed(frame: Any, column: dict[str, Any], name: str) -> tuple[Any, Cell]:
    try:
        # Within another expression, such as `explode` is refused, which would add or drop rows.
        value = functions.when(functions.lit(True), functions.expr(column["transform"]))
        frame = frame.withColumn(name, value)
    except AnalysisException as error:
        why = cause_of(error).partition(" Did you mean")[0]
        raise Failure(f'the transform of "{column["to"]}": {why}') from None
    return frame, typed(column["to"], name, frame.schema[name])
