"""Makes the lines that a load wants of the lines that one file has."""

from dataclasses import replace

from headrace_executor.loading.value_checks import ColumnCheck
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.sources.files.union import Layout
from headrace_executor.sources.files.widening import is_reworded


class FileRows:
    def __init__(self, plan: Plan, layout: Layout, columns: list[Column]) -> None:
        """`columns` are the file's own."""
        self._own: list[Pair] = []
        self._cells: list[int | bytes] = []
        """For each cell of the load: its index among those that the file sends, or itself."""
        self._rewritten: dict[int, ColumnCheck] = {}
        for cell, pair in enumerate(plan.pairs):
            if (index := layout.own.get(pair.index)) is None:
                self._cells.append(lines.cell_of(layout.constants.get(pair.index)))
                continue
            own, wider, target = columns[index], pair.source.type, pair.target
            if is_reworded(own.type, wider):
                self._rewritten[cell] = ColumnCheck(own.type, wider)
            if wider.kind is Kind.JSON and own.type != wider:
                target = replace(target, type=wider)
            self._cells.append(len(self._own))
            self._own.append(Pair(index, own, target))
        width = len(self._own)
        ends = [cell for cell in self._cells[width:] if isinstance(cell, bytes)]
        only_ends = width and len(ends) == len(self._cells) - width and not self._rewritten
        self._line_end = b"\t".join([b"", *ends]) + b"\n" if only_ends else None
        # Rows with no cell at all could not be counted.
        self.plan = Plan(self._own or [Pair(0, columns[0], columns[0])])
        """What to ask the file for."""

    def completed(self, batch: bytes) -> bytes:
        """A MisfitError counts its row from the start of the batch."""
        if self._line_end is not None:
            return batch if self._line_end == b"\n" else batch.replace(b"\n", self._line_end)
        own = lines.split(batch, len(self.plan.pairs))
        columns = [
            own[cell] if isinstance(cell, int) else [cell] * len(own[0]) for cell in self._cells
        ]
        for cell, check in self._rewritten.items():
            try:
                columns[cell] = check.cells(columns[cell])
            except MisfitError as misfit:
                misfit.cell = cell
                raise
        return lines.joined(columns)
