"""Finds the Parquet type of a decimal that has no limits in its source, from its values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from headrace.results.parquet_columns import WIDEST_DECIMAL
from headrace.sqltext.dialects import POSTGRES
from headrace_executor.loading.file_targets.column_types import UNSIZED, parquet_type
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.source import Pair
from headrace_executor.rows.values.numbers import significant

USUAL_SCALE = 18
"""It is kept wherever it will do, so that the files of one job have one type."""
USUAL_WHOLE = WIDEST_DECIMAL - USUAL_SCALE
USUAL = re.compile(
    rb"(?:\\N\n|-?[0-9]{0,%d}+(?:\.[0-9]{0,%d}+0*+)?\n|(?!))*+" % (USUAL_WHOLE, USUAL_SCALE)
)
SHAPES = bytes.maketrans(b"123456789", b"000000000")
SIGNS_OF_MORE = (b"." + b"0" * (USUAL_SCALE + 1), b"0" * (USUAL_WHOLE + 1))


class DecimalSizes:
    """It sees all the batches in `screen`, and once more in `measure` if some are `unusual`."""

    def __init__(self, pairs: Sequence[Pair], in_files: Iterable[int]) -> None:
        self.cells = [at for at in in_files if pairs[at].target.type == UNSIZED]
        self.unusual: dict[int, tuple[int, int]] = {}
        """The most digits before and after the point, of the cells that need another type."""
        self._pairs = pairs
        self._has_exponents = any(
            pairs[at].source.type.dialect != POSTGRES.name for at in self.cells
        )

    def screen(self, batch: bytes) -> None:
        if self._has_exponents or any(map(batch.translate(SHAPES).__contains__, SIGNS_OF_MORE)):
            columns = lines.split(batch, len(self._pairs))
            for at in self.cells:
                if not USUAL.fullmatch(b"\n".join([*columns[at], b""])):
                    self.unusual[at] = 0, 0

    def measure(self, batch: bytes) -> None:
        columns = lines.split(batch, len(self._pairs))
        for at, (whole, scale) in self.unusual.items():
            for cell in set(columns[at]) - {lines.NULL}:
                if number := Decimal(cell.decode()):
                    whole = max(whole, number.adjusted() + 1)
                    scale = max(scale, significant(number)[1])
            self.unusual[at] = whole, scale

    def sized(self, at: int) -> Pair:
        pair, (whole, scale) = self._pairs[at], self.unusual.get(at, (0, 0))
        if at not in self.cells:
            return pair
        scale = max(scale, min(USUAL_SCALE, WIDEST_DECIMAL - whole))
        found = parquet_type(Type(Kind.DECIMAL, max(whole + scale, WIDEST_DECIMAL), scale))
        return replace(pair, target=replace(pair.target, type=found))
