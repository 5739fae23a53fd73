"""Where an incremental load of an API starts, and how far it has read.

A row may change on a page that was already read, while a later page shows a greater value. So a
time after the start of the read does not move the watermark. Other values have no such bound:
unless they came in order, the next run goes back to the greatest of the first page.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

from pydantic import JsonValue

from headrace.definitions.problems import quoted
from headrace.templates.values.conversions import is_number, kind_of
from headrace_executor.errors import JobError
from headrace_executor.http import exact_json
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Kind
from headrace_executor.rows.increments.column import Notes, PriorState
from headrace_executor.rows.source import MisfitError
from headrace_executor.rows.values.datetimes import DATETIME, parse_datetime

LATE_SECONDS = 600
FURTHEST_ZONE = timedelta(hours=14)
NUMBER = re.compile(r"-?[0-9]{1,100}(?:\.[0-9]{1,100})?")
UNIX_TIMES = (10**9, 4 * 10**9)
"""From 2001 to 2096. Taking another number for a time only reads some rows again."""
OF_THE_TARGET = ("rows", "storage", "early")
"""The notes by which a load knows its target again."""


class Position(NamedTuple):
    """Orders the values of one sort."""

    sort: str
    rank: Any


def position_of(value: Any) -> Position:
    if is_number(value) or (isinstance(value, str) and NUMBER.fullmatch(value)):
        return Position("a number", Decimal(value))
    if not isinstance(value, str):
        raise JobError(f"incremental.column is {kind_of(value)}, which cannot be a watermark")
    try:
        moment = parse_datetime(value, Kind.INSTANT)
    except MisfitError:
        raise JobError(
            f"{quoted(value)} cannot be a watermark: it is no number, and no time in ISO 8601"
        ) from None
    return Position("a time", (moment.seconds, moment.fraction.rstrip("0")))


def field_of(row: dict[str, Any], name: str) -> Any:
    """It is matched as a column's name is."""
    if name in row:
        return row[name]
    found = meant_by(name, names := list(row))
    return row[names[found[0]]] if len(found) == 1 else None


def earlier(mark: str, seconds: int) -> str:
    """A time, written as the mark is."""
    parts = DATETIME.fullmatch(mark)
    assert parts is not None
    clock = parts[2] or ""
    moment = datetime.fromisoformat(f"{parts[1]} {clock or '00:00'}")
    moment -= min(timedelta(seconds=seconds), moment - datetime.fromisoformat("0001-01-01"))
    size = 11 + len(clock) if clock else 10
    return moment.isoformat(mark[10:11] or "T")[:size] + mark[size:]


class FieldIncrement:
    def __init__(self, column: str, prior: PriorState, now: datetime, *, filters: bool) -> None:
        """It `filters` the rows itself if the request does not pass the watermark on."""
        self.column, self._prior, self._filters = column, prior, filters
        self._began = now.astimezone(UTC).replace(tzinfo=None)
        notes, mark = prior["notes"], prior["mark"]
        self._floor = mark if notes.get("by_hand") else notes.get("floor", prior["initial"])
        self.start = prior["initial"] if mark is None else self._before(mark)
        self._start = None if self.start is None else position_of(self.start)
        self._sort = self._start and self._start.sort
        self._greatest: tuple[Position, Any] | None = None
        self._of_first_page = self.start
        self._is_in_order = True
        self.has_values = False

    @property
    def for_request(self) -> Any:
        """As text or as a number, whichever the API has given."""
        if self.start is None or self._sort == "a time" or self._prior["notes"].get("is_text"):
            return self.start
        try:
            return exact_json.parse(self.start)
        except ValueError:  # it has zeros in front
            return self.start

    def takes(self, page: int, value: Any) -> bool:
        """Notes a row's value, and says whether the row is to be loaded."""
        if value is None:
            return True
        self.has_values, position = True, position_of(value)
        self._sort = self._sort or position.sort
        if position.sort != self._sort:
            raise JobError(
                f"its {quoted(self.column)} is {position.sort}, but the watermark, `initial` or an "
                f"earlier row is {self._sort}"
            )
        if self._greatest and position < self._greatest[0]:
            self._is_in_order = False
        elif not self._is_ahead(position, value):
            self._greatest = position, value
            self._of_first_page = text_of(value) if page == 1 else self._of_first_page
        return not (self._filters and self._start and position < self._start)

    def watermark(self, more: Notes) -> JsonValue:
        prior, mark = self._prior, self._prior["mark"]
        notes = {key: prior["notes"][key] for key in OF_THE_TARGET if key in prior["notes"]}
        notes |= prior["carried"] | more | ({"floor": self._floor} if self._has_own_floor else {})
        if self._greatest is None:
            return None
        position, value = self._greatest
        notes["is_text"] = isinstance(value, str)
        if not (self._is_in_order or is_zoned(value)):
            notes["from"] = self._of_first_page
        if mark is not None and position < position_of(mark):
            value = mark
        return {"value": value if isinstance(value, int) else text_of(value), "notes": notes}

    @property
    def _has_own_floor(self) -> bool:
        return bool(self._prior["notes"].keys() & {"by_hand", "floor"})

    def _is_ahead(self, position: Position, value: Any) -> bool:
        """A time in the future must not become the watermark, or later rows would be missed."""
        if position.sort != "a time":
            return False
        leeway = timedelta() if is_zoned(value) else FURTHEST_ZONE
        return bool(position.rank[0] > self._began + leeway)

    def _before(self, mark: str) -> str | None:
        prior = self._prior
        start: str | None = prior["notes"].get("from", mark)
        if start is None:
            return None
        if position_of(start).sort == "a time":
            start = earlier(start, LATE_SECONDS if prior["lookback"] is None else prior["seconds"])
        else:
            start = self._less(start)
        floor = self._floor
        return floor if floor is not None and position_of(start) < position_of(floor) else start

    def _less(self, mark: str) -> str:
        number, lookback = Decimal(mark), self._prior["lookback"]
        units = (u for u in (1, 1000, 10**6) if UNIX_TIMES[0] * u <= number < UNIX_TIMES[1] * u)
        unit = next(units, 0)
        if lookback is not None and NUMBER.fullmatch(lookback):
            amount = Decimal(lookback)
        elif lookback is None or unit or not self._prior["seconds"]:
            amount = Decimal(unit * (LATE_SECONDS if lookback is None else self._prior["seconds"]))
        else:
            raise JobError(f"incremental.lookback is a duration, but {mark} is no Unix time")
        with localcontext(prec=500):
            return f"{number - amount:f}" if amount else mark


def is_zoned(value: Any) -> bool:
    return position_of(value).sort == "a time" and parse_datetime(value, Kind.INSTANT).zoned


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else f"{Decimal(value):f}"
