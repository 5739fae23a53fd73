"""Plans which of the source's cells Spark is given, and which columns it makes of them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.problems import quoted
from headrace.sqltext import tokens
from headrace.sqltext.dialects import SPARK
from headrace.sqltext.separators import code
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.leading_zeros import guarding_codes
from headrace_executor.loading.sql_fragments import sql_fragment
from headrace_executor.loading.to_database.drift import new_columns
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Pair
from headrace_executor.runtime.context import Context
from headrace_executor.spark.load.driver_target import DriverTarget


class ColumnLayout:
    """Until `resolve` is called, as for a Hive source, the driver looks the columns up by name."""

    def __init__(self, context: Context, job: LoadJob, to: DriverTarget) -> None:
        self.pairs: list[Pair] = []
        """The cells: those that pass through untouched, then those that transforms name."""
        self.first_input = 0
        self.columns: list[dict[str, Any]] = []
        self._job, self._to = job, to
        for mapping in job.columns:
            column: dict[str, Any] = {"from": mapping.from_, "to": mapping.to}
            key = f"the transform of {quoted(mapping.name)}"
            if transform := sql_fragment(context, key, mapping.transform, SPARK):
                column = {"to": mapping.name, "transform": transform}
                column["words"] = words_in(transform, key)
            self.columns.append(column)

    def resolve(self, source: Sequence[Column]) -> None:
        """A source reads a cell as its target needs it, so the target's types must be known."""
        mappings, to = self._job.columns, self._to
        plain = [mapping for mapping in mappings if not mapping.transform]
        chosen = column_matching.chosen(source, plain) if plain or not mappings else []
        creates = self._job.target.create
        if chosen and to.columns:
            new = new_columns([each.offered for each in chosen], to.columns) if creates else []
            columns = to.columns + [as_itself(new, n, to.dialect).target for n in range(len(new))]
            pairs = column_matching.paired(chosen, columns, to.table, are_listed=bool(plain))
            self.pairs = guarding_codes(self._job, pairs)
        elif chosen:
            self.pairs = [as_itself(source, each.position, to.dialect) for each in chosen]
        self.first_input = len(self.pairs)
        numbers = iter(range(self.first_input))
        for mapping, column in zip(mappings, self.columns, strict=True):
            if not mapping.transform:
                column["cell"] = next(numbers)
                continue
            if mapping.from_:
                column_matching.index_of(mapping.from_, source, "the source")
            if to.columns and not creates:
                column_matching.index_of(mapping.name, to.columns, f"the table {to.table}")
        names = [column.name for column in source]
        words = (word for column in self.columns for word in column.get("words", ()))
        inputs = {
            column_matching.index_of(w, source, "the source") for w in words if meant_by(w, names)
        }
        # Rows with no cell at all could not be counted.
        self.pairs += [as_itself(source, n, "") for n in sorted(inputs) or [0] * (not self.pairs)]

    def pair_of(self, output: int) -> Pair | None:
        cell = self.columns[output].get("cell") if self.columns else output
        return None if cell is None else self.pairs[cell]

    def cells(self) -> list[tuple[str, dict[str, Any]]]:
        return [(pair.source.name, shape_of(pair.source.type)) for pair in self.pairs]


def as_itself(source: Sequence[Column], index: int, dialect: str) -> Pair:
    """Only its own kind of database gets a value in a form that only that can read."""
    column = source[index]
    kind = column.type if column.type.dialect == dialect else replace(column.type, declared="")
    return Pair(index, column, replace(column, type=kind))


def words_in(transform: str, key: str) -> list[str]:
    """All that may name a column."""
    found = list(code(transform, SPARK))
    signs = "".join(token.text.lower() if len(token.text) < 6 else "x" for token in found)
    if any(star in signs.replace("count(*)", "") for star in ("(*", ",*")):
        raise JobError(f"{key} has a * for all columns. Name each of them")
    return [
        token.text[1:-1].replace("``", "`") if token.text[0] == "`" else token.text
        for token in found
        if token.kind in (tokens.Kind.WORD, tokens.Kind.QUOTED_NAME)
    ]


def shape_of(kind: Type) -> dict[str, Any]:
    element = kind.element and shape_of(kind.element)
    return asdict(kind) | {"kind": kind.kind.name, "element": element}


def type_of(shape: dict[str, Any]) -> Type:
    parts: dict[str, Any] = {**shape, "kind": Kind[shape["kind"]]}
    parts["choices"] = tuple(shape.get("choices", ()))
    parts["element"] = shape.get("element") and type_of(shape["element"])
    return Type(**parts)
