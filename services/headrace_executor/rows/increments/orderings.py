"""Orders the values of an incremental column: as numbers, as times, or as other text."""

import re
from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from headrace_executor.rows.increments.column import (
    IncrementalColumn,
    IncrementError,
    Notes,
    PriorState,
    utc_now,
)

LATENESS = timedelta(minutes=10)
"""How late a row may commit where nothing tells of open transactions, unless `lookback` is set."""
WEST, EAST = timedelta(hours=12), timedelta(hours=14)
"""The furthest that a zone is from UTC."""
AMOUNT = re.compile(r"[0-9]+(?:\.[0-9]+)?")
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
WALL_CLOCK = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2})?|$)")
FRACTION = re.compile(r"\.[0-9]+")
DIGITS = re.compile(r"[0-9]+")
YEAR_OR_MONTH = re.compile(r"[0-9]{4}(?:-[0-9]{2})?")
EVERY_ROW = "1 = 1"


class Ordering:
    """How a column's values are compared. A mark of None is before every value."""

    is_tallied = True
    """Whether rows that came behind the watermark are looked for by counting."""
    tallies_all = False
    """Whether all of them are counted, since the values may come in no order."""
    can_restart = True
    """Whether the source may give out its values anew, from the least."""

    def __init__(self, column: IncrementalColumn, prior: PriorState) -> None:
        self.column, self.lookback, self.seconds = column, prior["lookback"], prior["seconds"]
        self.clock = utc_now()

    def since(self, mark: str | None) -> str:
        return EVERY_ROW if mark is None else self._at_least(mark)

    def rank(self, mark: str | None) -> tuple[Any, ...]:
        return () if mark is None else (self._rank(mark),)

    def as_start(self, given: str) -> str | None:
        """A value that a person gave, as a mark."""
        return given

    def flaw(self, mark: str, notes: Notes) -> str | None:
        """Why the watermark cannot be used at all."""
        return None

    def trusted(self, mark: str, notes: Notes) -> tuple[str, str]:
        """The least value of a row that was written after it was taken, and why if that differs."""
        return mark, ""

    def looked_back(self, mark: str, first: str | None) -> tuple[str, str]:
        """The mark less the lookback, and why. Only `lookback` goes before `first`, the job's
        start.
        """
        if self.lookback is None:
            return mark, ""
        return self._less(mark, self.lookback), f"`lookback` is {self.lookback}"

    async def greatest(self, mark: str | None) -> str | None:
        return await self.column.greatest(self.since(mark))

    def _at_least(self, mark: str) -> str:
        return self.column.at_least(mark)

    def _rank(self, mark: str) -> Any:
        return Decimal(mark)

    def _less(self, mark: str, lookback: str) -> str:
        if not AMOUNT.fullmatch(lookback):
            why = f'must be a number, since "{self.column.name}" holds numbers'
            raise IncrementError(f"incremental.lookback {why}")
        return f"{Context(MAX_PREC).subtract(Decimal(mark), Decimal(lookback)):f}"


class NumberOrdering(Ordering):
    def __init__(self, column: IncrementalColumn, prior: PriorState) -> None:
        super().__init__(column, prior)
        self.is_tallied = self.lookback is None


class TextOrdering(Ordering):
    """The longer is the greater, so that 10 follows 9, and INV-10 follows INV-9."""

    def __init__(self, column: IncrementalColumn, prior: PriorState) -> None:
        super().__init__(column, prior)
        self.is_tallied = self.tallies_all = self.lookback is None

    async def greatest(self, mark: str | None) -> str | None:
        length = self.column.length
        [longest] = await self.column.ask(f"max({length})", self.since(mark))
        if longest is None:
            return None
        top = await self.column.greatest(f"{length} = {int(longest)}")
        return top and top.rstrip(" ")

    def _at_least(self, mark: str) -> str:
        column, (size, mark) = self.column, self._rank(mark)
        same = f"{column.length} = {size} AND {column.at_least(mark)}"
        return f"({column.length} > {size} OR ({same}))"

    def _rank(self, mark: str) -> Any:
        mark = mark.rstrip(" ")
        return len(mark), mark

    def _less(self, mark: str, lookback: str) -> str:
        if not self.seconds:
            return mark
        raise IncrementError(
            f'incremental.lookback can only be 0, since "{self.column.name}" holds text that is '
            "neither times nor numbers. Remove it: late rows are found without it"
        )


class DigitOrdering(TextOrdering):
    """Numbers that are kept as text."""

    def __init__(self, column: IncrementalColumn, prior: PriorState) -> None:
        super().__init__(column, prior)
        self.tallies_all = False

    def _less(self, mark: str, lookback: str) -> str:
        mark = mark.rstrip(" ")
        if not DIGITS.fullmatch(mark):  # of a row that is no number
            return mark
        less = max(int(Decimal(Ordering._less(self, mark, lookback))), 0)
        return str(less).zfill(len(mark) if mark.startswith("0") else 0)


class TimeOrdering(Ordering):
    is_tallied = can_restart = False

    def __init__(
        self, column: IncrementalColumn, prior: PriorState, clocks: list[datetime]
    ) -> None:
        super().__init__(column, prior)
        self.clock, self._is_zoned = clocks[0], column.holds == "zoned"
        step = timedelta(days=1 if column.holds == "date" else 0)
        self._future = written((self.clock if self._is_zoned else min(clocks)) + step)

    def as_start(self, given: str) -> str | None:
        """Where times are kept as text, nothing else has seen to it that this is one."""
        if YEAR_OR_MONTH.fullmatch(given) and int(given[:4]):
            return f"{given}-01-01"[:10]
        return given if WALL_CLOCK.match(given) and not given.startswith("0000") else None

    def flaw(self, mark: str, notes: Notes) -> str | None:
        if "clock" not in notes:
            return None
        latest = datetime.fromisoformat(notes["clock"]) + (LATENESS if self._is_zoned else EAST)
        if wall_clock(mark) <= latest:
            return None
        return f"the watermark {mark} was in the future, so rows may have been passed over"

    def trusted(self, mark: str, notes: Notes) -> tuple[str, str]:
        if "clock" not in notes:
            return mark, ""
        clock, why = datetime.fromisoformat(notes["clock"]), "the last run was earlier than that"
        if not self._is_zoned and self.lookback is None:
            clock -= WEST
            why = (
                f"{self.column.name} has no zone, so a new row may be dated up to 12h before UTC "
                "(set `lookback` to read less)"
            )
        return (written(clock), why) if clock < wall_clock(mark) else (mark, "")

    def looked_back(self, mark: str, first: str | None) -> tuple[str, str]:
        if self.lookback is not None:
            return super().looked_back(mark, first)
        earlier = before(mark, LATENESS)
        if first is not None and self.rank(earlier) < self.rank(first):
            return first, "the job was told to start there"
        return earlier, "rows may commit up to 10m late"

    async def greatest(self, mark: str | None) -> str | None:
        return await self.column.greatest(f"{self.since(mark)} AND NOT {self.since(self._future)}")

    def _at_least(self, mark: str) -> str:
        if self.column.holds in ("text", "anything"):
            return self.column.written_since(mark)
        return f"({self.column.at_least(mark)})"

    def _rank(self, mark: str) -> Any:
        fraction = FRACTION.match(mark, 19)
        return wall_clock(mark), Decimal(fraction[0] if fraction else 0)

    def _less(self, mark: str, lookback: str) -> str:
        return before(mark, timedelta(seconds=self.seconds))


async def ordering_of(column: IncrementalColumn, prior: PriorState) -> Ordering:
    """The column's ordering. Where its type does not tell, one of its values does."""
    if column.holds in ("whole", "decimal", "float"):
        return NumberOrdering(column, prior)
    if column.holds in ("text", "anything"):
        initial = prior["initial"] or ""
        sample = prior["mark"] or (initial if WALL_CLOCK.match(initial) else None)
        sample = sample or await column.greatest(EVERY_ROW) or initial
        if column.holds == "anything" and NUMBER.fullmatch(sample):
            return NumberOrdering(column, prior)
        if not WALL_CLOCK.match(sample):
            return (DigitOrdering if DIGITS.fullmatch(sample.rstrip(" ")) else TextOrdering)(
                column, prior
            )
    return TimeOrdering(column, prior, await column.clocks())


def wall_clock(mark: str) -> datetime:
    match = WALL_CLOCK.match(mark)
    try:
        return datetime.fromisoformat(match[0] if match else mark)
    except ValueError:
        raise IncrementError(
            f'"{mark}" is among the times of `incremental.column`, but is no time. Leave such '
            "rows out with the source's `where`, and reset the watermark"
        ) from None


def written(moment: datetime) -> str:
    return moment.isoformat(" ")


def before(mark: str, span: timedelta) -> str:
    """The wall clock is moved, and the fraction and the zone stay as they are written."""
    clock = wall_clock(mark)
    earlier = clock - min(span, clock - clock.min)
    end = len(mark) - len(WALL_CLOCK.sub("", mark, 1))
    return earlier.isoformat(mark[10:11] or " ")[:end] + mark[end:]
