"""Writes a sheet's cells as text for the target's columns. The load checks that they fit."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TypeVar, cast
from zoneinfo import ZoneInfo

from headrace.definitions.problems import listed
from headrace_executor.rows import lines
from headrace_executor.rows.columns import NUMBERS, TEMPORAL, Kind
from headrace_executor.rows.source import MisfitError
from headrace_executor.sheets.cells import BadCell, Cell, Moment
from headrace_executor.sheets.values import dates, numbers
from headrace_executor.sheets.values.column_types import DATED, NON_FINITE, ColumnSurvey
from headrace_executor.sheets.values.forms import INTEGER, Form, joined
from headrace_executor.sheets.values.texts import shown

T = TypeVar("T")

TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], "t")
TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0"], "f")
SPECIAL = re.compile(r"[\\\t\n\r]")
WHOLES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,39})\0|(?!))*+")
FRACTIONS = re.compile(rf"(?:(?=[^\0]{{1,12}}\0){INTEGER}(?:\.[0-9]++)?\0|(?!))*+")
"""They have too few digits for any to be the noise of a float."""
ENDLESS = ("infinity", "-infinity")
NULL = lines.NULL.decode()
DIGITS_LOST = (
    "is stored as a rounded number, so its last digits may be lost. "
    "Export the column again, formatted as text"
)
OTHER_FORMAT = "is not written as `date_format` says. Correct one of them"
OR_EMPTY = "Correct it, or list it in `empty` to load it as NULL"


class CellWriter:
    """Writes the cells of one column."""

    def __init__(self, survey: ColumnSurvey, kind: Kind, scale: int | None, zone: ZoneInfo) -> None:
        self._survey = survey
        self._kind, self.is_text = kind, kind is Kind.TEXT
        self._scale = 0 if kind is Kind.INTEGER else scale
        self._zone = zone
        self._write: Callable[[Cell], str] = self._text
        self._kept: list[Form] = [form for form in Form if form is not Form.ROUGH]
        # An exact file has such values just as they travel.
        if survey.is_exact and kind in (*NUMBERS, Kind.TIME, Kind.INTERVAL):
            self._kept = [Form.WHOLE] if kind is Kind.INTEGER else self._kept
            self._write = self._exact
        elif kind in NUMBERS:
            self._write, self._kept = self._number, self._kept_numbers()
        elif kind in TEMPORAL:
            self._write = self._moment
            self._kept = [form for form in DATED if DATED[form] is kind and not survey.format]
        elif kind is Kind.BOOLEAN:
            self._write, self._kept = self._truth, []

    def keeps(self, form: Form) -> bool:
        """Whether `cells` would give all cells of that form as they are."""
        return form is Form.EMPTY or form in self._kept

    def _kept_numbers(self) -> list[Form]:
        kept = [Form.WHOLE]
        if self._survey.mark != "." or self._kind is Kind.INTEGER:
            return kept
        if self._scale is not None:
            return [*kept, Form.FIXED]
        return [*kept, Form.FIXED, Form.FRACTION, *[Form.SCIENTIFIC] * (self._kind is Kind.FLOAT)]

    def text(self, cell: Cell) -> str | None:
        if isinstance(cell, BadCell):
            raise MisfitError(cell.why)
        return None if cell is None else self._write(cell)

    def cells(self, cells: Sequence[Cell]) -> list[str]:
        """The cells as they stand in `lines`. A MisfitError's row is the cell's index."""
        present = [cell for cell in cells if cell is not None]
        written = self._at_once(present)
        if written is None:
            return self._one_by_one(cells)
        if len(written) == len(cells):
            return written
        rest = iter(written)
        return [NULL if cell is None else next(rest) for cell in cells]

    def _at_once(self, cells: Sequence[Cell]) -> list[str] | None:
        """The fast path, for a batch whose cells are alike. None if it does not apply."""
        types, kind = set(map(type, cells)), self._kind
        if types == {str}:
            texts = cast(list[str], cells)
            if self._stays(together := joined(texts)):
                return texts
            if kind is Kind.INTEGER and self._survey.mark == ".":  # programs write 12 as 12.0
                whole = together.replace(".0\0", "\0")
                return whole.split("\0")[:-1] if WHOLES.fullmatch(whole) else None
            return None
        if types == {int} and kind in NUMBERS:
            return list(map(str, cells))
        if types <= {int, float} and kind in (Kind.DECIMAL, Kind.FLOAT):
            texts = list(map(repr, cells))
            return texts if FRACTIONS.fullmatch(joined(texts)) else None
        if types == {date} and kind is Kind.DATE:
            return list(map(str, cells))
        if types <= {date, datetime} and kind is Kind.TIMESTAMP:
            return [f"{cell} 00:00:00" if type(cell) is date else str(cell) for cell in cells]
        return None

    def _stays(self, together: str) -> bool:
        if Form.TEXT in self._kept:
            return together != "?" and not SPECIAL.search(together)
        if Form.WHOLE in self._kept and WHOLES.fullmatch(together):
            return True
        if Form.FIXED in self._kept and FRACTIONS.fullmatch(together):
            return True
        return any(form.fits(together) for form in self._kept)

    def _one_by_one(self, cells: Sequence[Cell]) -> list[str]:
        known: dict[tuple[type, Cell], str] = {}
        for row, cell in enumerate(cells):
            if (key := (type(cell), cell)) not in known:
                try:
                    known[key] = lines.cell_of(self.text(cell)).decode()
                except MisfitError as misfit:
                    raise MisfitError(misfit.why, shown(cell), row=row) from None
        return [known[type(cell), cell] for cell in cells]

    def _text(self, cell: Cell) -> str:
        # Excel keeps 15 digits of a number, and turns the rest of a long one into zeros.
        if isinstance(cell, int | float) and abs(cell) >= 1e15:
            digits = str(abs(int(cell)))
            if isinstance(cell, float) or len(digits.rstrip("0")) <= 15:
                raise MisfitError(DIGITS_LOST)
        if self._kind is Kind.JSON and isinstance(cell, bool):
            return str(cell).lower()
        return shown(cell)

    def _exact(self, cell: Cell) -> str:
        is_number = self._kind in NUMBERS and not isinstance(cell, str)
        return self._number(cell) if is_number else shown(cell)

    def _truth(self, cell: Cell) -> str:
        if (truth := TRUTHS.get(shown(cell).strip().lower())) is None:
            raise MisfitError(f"is not true or false, yes or no, or 1 or 0. {OR_EMPTY}")
        return truth

    def _number(self, cell: Cell) -> str:
        if isinstance(cell, int):
            return str(int(cell))
        if isinstance(cell, float):
            if self._kind is Kind.FLOAT:
                return repr(cell)
            if self._kind is Kind.INTEGER and abs(cell) >= 1e15:
                raise MisfitError(DIGITS_LOST)
            value = Decimal(numbers.decimal_text(cell))
        elif not isinstance(cell, str):
            raise MisfitError("is a date or a time, and not a number. Correct it or its format")
        elif cell in NON_FINITE:
            return cell
        else:
            value = self._spelt_number(cell)
        text = f"{value if self._scale is None else numbers.without_noise(value, self._scale):f}"
        return text.removesuffix(".0") if self._kind is Kind.INTEGER else text

    def _spelt_number(self, text: str) -> Decimal:
        found = numbers.readings(text, self._survey.given_mark)
        if not found:
            if self._kind is Kind.INTEGER and text.lower() in ("true", "false"):
                return Decimal(text.lower() == "true")
            if numbers.readings(text):
                raise MisfitError("is not a number with that `decimal_mark`. Correct one of them")
            raise MisfitError(f"is not a number. {OR_EMPTY}")
        number = settled(found, self._survey.mark_for(text))
        if number is None:
            raise MisfitError(
                f"could be {listed(f'{each.value:f}' for each in found.values())}, and its column "
                'does not settle which. Set `decimal_mark: "."` or `decimal_mark: ","`'
            )
        if number.unit in self._survey.units and len(self._survey.units) > 1:
            units = listed(sorted(self._survey.units), "and")
            raise MisfitError(
                f"is in a column that mixes {units}. Give the currency its own column"
            )
        if number.rounded and self._kind is Kind.INTEGER:
            raise MisfitError(DIGITS_LOST)
        return number.value

    def _moment(self, cell: Cell) -> str:
        if cell in ENDLESS:
            return str(cell)
        moment = cell if isinstance(cell, date | time | timedelta) else self._spelt_moment(cell)
        if self._kind in (Kind.TIME, Kind.INTERVAL):
            if isinstance(moment, date):
                raise MisfitError("has a date, which the column would drop. Correct it")
            return shown(moment)
        if not isinstance(moment, date):
            raise MisfitError("is a time with no date. Correct it or its format")
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time.min)
        if self._kind is Kind.INSTANT:
            return str(moment if moment.tzinfo else self._zoned(moment))
        if moment.tzinfo and self._kind is Kind.TIMESTAMP:
            moment = moment.astimezone(self._zone)
        if self._kind is Kind.DATE and moment.time() == time.min:
            return str(moment.date())
        return str(moment.replace(tzinfo=None))

    def _spelt_moment(self, cell: Cell) -> Moment:
        found = dates.readings(shown(cell), self._survey.format)
        if self._survey.format and len(found) == 1:
            raise MisfitError(OTHER_FORMAT)
        moment = settled(found, self._survey.order_for(shown(cell)))
        if moment is not None:
            return moment
        if found:
            raise MisfitError(
                f"could be {listed(found.values())}, and its column does not settle which. "
                f"Set {listed(f'`date_format: {order}`' for order in dates.ORDERS)}"
                if not self._survey.format
                else OTHER_FORMAT
            )
        if numbers.readings(shown(cell)):
            raise MisfitError(
                "is a number, and not a date or a time. Format its cells as dates, "
                "or say how it is written, as in `date_format: yyyyMMdd`"
            )
        if dates.SHORT_YEAR.fullmatch(shown(cell)):
            raise MisfitError(
                "has no century. Say how it is written, as in `date_format: dd/MM/yy`"
            )
        raise MisfitError(
            "is not a date or a time. Correct it, say how it is written with `date_format`, "
            "or list it in `empty` to load it as NULL"
        )

    def _zoned(self, moment: datetime) -> datetime:
        early, late = (moment.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1))
        if early.utcoffset() != late.utcoffset():
            raise MisfitError(
                f"is skipped or repeated by a clock change in {self._zone}, the workflow's "
                "`timezone`. Write it with its offset"
            )
        return early


def settled(found: Mapping[str, T], way: str | None) -> T | None:
    """What all ways of reading agree on, or else what the column's own way gives."""
    distinct = set(found.values())
    return distinct.pop() if len(distinct) == 1 else found.get(way or "")
