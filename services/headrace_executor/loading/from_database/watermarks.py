"""Reads a database's incremental column, and prepares the watermark that a run starts from."""

import contextlib
import math
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from headrace.definitions.ends.source import Source
from headrace.definitions.fields import Language, parse_duration
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import quoted
from headrace.runs.watermarks import digest
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.statements import split
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Scope
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.reader import Reader
from headrace_executor.errors import JobError
from headrace_executor.loading.from_database.partitions import extreme
from headrace_executor.loading.from_database.witness_rows import LostRows, is_secret
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import DATED, NUMBERS, Column, Kind, Type
from headrace_executor.rows.increments.column import Holds, IncrementalColumn, PriorState
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.rows.values.datetimes import DATETIME, ZERO_IN_DATE, as_datetime
from headrace_executor.rows.values.numbers import NUMERAL
from headrace_executor.runtime.context import Context

RUN_VALUES = {"plan_time", "start_time", "run_id", "calendar"}
"""The values that can change a source's rendered SQL without resetting its watermark."""
NON_FINITE = ("nan", "infinity", "inf")
MOST_DIGESTED_COLUMNS = 20
"""The most columns whose digests are kept to tell one row from another."""
BYTES = Type(Kind.BYTES)
DIGEST_LENGTH = 4  # too short to give a value away
HOLDS: dict[Kind, Holds] = {
    Kind.INTEGER: "whole",
    Kind.DECIMAL: "decimal",
    Kind.FLOAT: "float",
    Kind.INSTANT: "zoned",
    Kind.TIMESTAMP: "naive",
    Kind.DATE: "date",
    Kind.TEXT: "text",
}


def prior_state(context: Context, job: SyncJob, lost_rows: LostRows | None) -> PriorState:
    assert job.incremental
    work, initial, lookback = context.work, job.incremental.initial, job.incremental.lookback
    if initial is not None:
        initial = rendered(context, "incremental.initial", initial, Language.TEXT).strip()
    has_mark = work.watermark is not None and lost_rows is None
    may_be_trimmed = (
        lost_rows.may_be_trimmed if lost_rows else work.watermark_notes.get("may_be_trimmed")
    )
    return PriorState(
        mark=str(work.watermark) if has_mark else None,
        notes=work.watermark_notes if has_mark else {},
        why=lost_rows.why if lost_rows else work.watermark_origin,
        initial=initial,
        lookback=lookback,
        seconds=seconds_in(lookback or "0"),
        every_column=not job.columns,
        carried={"may_be_trimmed": True} if may_be_trimmed else {},
    )


def follow_window(
    context: Context,
    source: Source,
    dialect: Dialect,
    prior: PriorState,
    *,
    can_compare: bool = True,
) -> str | None:
    """Gives `where` as the watermark was taken with it, if a date in it has moved since.

    Its text may hold secrets, so the notes keep only a digest, and the times to render it again.
    Where the rows of then cannot be told from those of now, `prior` loses its watermark.
    """
    scope, then = context.work.scope, prior["notes"].get("window")

    def text_in(scope: Scope, template: str | None) -> str:
        renderer = Renderer(scope)
        text = renderer.render(template or "", Language.SQL, dialect)
        context.masker.add(renderer.hidden)
        return text

    def digest_of(text: str) -> str:
        return digest([scope.workflow_id, text])

    now = {key: digest_of(text_in(scope, getattr(source, key))) for key in ("sql", "where")}
    prior["carried"]["window"] = now | {"run": scope.model_dump(mode="json", include=RUN_VALUES)}
    moved = [key for key in now if then and then[key] != now[key]]
    if then and moved == ["where"] and can_compare:
        with contextlib.suppress(TemplateError):
            where = text_in(Scope.model_validate(dict(scope) | then["run"]), source.where)
            if digest_of(where) == then["where"]:
                return split(where, dialect)[0].text
    if moved:
        prior["mark"], prior["notes"] = None, {}
        prior["why"] = f"the source's `{moved[0]}` comes out otherwise than in the last run"
    return None


def follow_kinds(columns: Sequence[Column], prior: PriorState) -> None:
    """Converting a column, as from cents to decimals, changes every row but no time in it."""
    then = prior["notes"].get("kinds", {})
    now = {c.name: c.type.kind.name for c in columns if prior["every_column"] and not c.type.loose}
    prior["carried"]["kinds"] = now
    if changed := [name for name, kind in now.items() if then.get(name, kind) != kind]:
        prior["mark"], prior["notes"] = None, {}
        prior["why"] = f"the source's column {changed[0]} has another type"


def unless_secret(context: Context, watermark: Any) -> Any:
    """Drops a watermark that holds a secret, since it is stored in clear and shown to viewers."""
    if not isinstance(watermark, dict):
        return watermark
    notes = watermark["notes"]
    marks = watermark["value"], notes.get("first") or "", *notes.get("digests", ())
    if not any(is_secret(str(mark), context.masker) for mark in marks):
        return watermark
    context.run_log.say("The watermark is not moved, since it would show a masked value")
    return None


def seconds_in(lookback: str) -> int:
    """An amount for a column of numbers may be longer than any duration."""
    if NUMERAL.fullmatch(lookback):
        return min(math.ceil(float(lookback)), 2**40)
    return math.ceil(parse_duration(lookback).total_seconds())


def columns_beside_key(
    job: SyncJob, columns: Sequence[Column], incremental: Column
) -> list[Column]:
    """The other columns that are loaded as they are, if the incremental one is the only key."""
    names = [column.name for column in columns]
    plain = [(m.name, m.from_) for m in job.columns if m.from_ and not m.transform]
    loaded = {
        to: columns[index]
        for to, source in (plain if job.columns else zip(names, names, strict=True))
        for index in meant_by(source, names)
    }
    targets = list(loaded)
    keys = [loaded[targets[index]].name for key in job.keys for index in meant_by(key, targets)]
    is_key = len(job.keys) == 1 and keys == [incremental.name]
    return [each for each in loaded.values() if is_key and each.name != incremental.name]


class DatabaseColumn(IncrementalColumn):
    def __init__(
        self,
        reader: Reader,
        rows: str,
        column: Column,
        say: Callable[[str], None],
        beside: Sequence[Column] = (),
    ) -> None:
        """`beside` are the other loaded columns, if this one is the load's key."""
        kind = column.type
        if kind.kind not in HOLDS or (kind.kind is Kind.FLOAT and kind.size == 32):
            raise JobError(
                f"incremental.column: {quoted(column.name)} is {kind}, which cannot be a "
                "watermark. Take a column of times, whole numbers or text"
            )
        self._reader, self._rows, self._column, self._say = reader, rows, column, say
        self._digested = [each for each in beside if each.type.kind is not Kind.OTHER][
            :MOST_DIGESTED_COLUMNS
        ]
        self.name, self.sql = column.name, reader.name_of(column)
        is_loose = kind.kind in DATED and is_as_written(kind)
        self.holds = "anything" if is_loose else HOLDS[kind.kind]
        self.length = reader.characters_in(f"rtrim({self.sql})")
        self.checksum = reader.checksum_of(column)

    def quoted(self, text: str) -> str:
        return self._reader.session.dialect.quote_text(text)

    async def checked(self, mark: str, what: str) -> str:
        return value_for(self._column, mark, what)

    def at_least(self, mark: str) -> str:
        return self._reader.at_least(self._column, value_for(self._column, mark, "the watermark"))

    def written_since(self, moment: str) -> str:
        return self._reader.as_time_since(self._column, moment) or super().written_since(moment)

    async def greatest(self, condition: str) -> str | None:
        reader, column, kind = self._reader, self._column, self._column.type.kind
        rows = f"{self._rows} AND {condition}"
        mark = await extreme(reader, rows, column, "max")
        if self.holds in ("text", "anything"):
            return mark
        for _ in NON_FINITE:
            if mark and mark.lower() in NON_FINITE:
                rows += f" AND {reader.less_than(column, mark)}"
                mark = await extreme(reader, rows, column, "max")
        if mark is None or kind in NUMBERS:
            return mark if mark and NUMERAL.fullmatch(mark) else None
        if ZERO_IN_DATE.match(mark) or not DATETIME.fullmatch(mark):
            return None
        moment = value_for(column, mark, "the watermark")
        return moment.replace(" ", "T") + ":00" * (kind is Kind.INSTANT)

    async def ask(self, selected: str, condition: str) -> Sequence[str | None]:
        return await self._reader.one_row(f"SELECT {selected} FROM {self._rows} AND {condition}")

    async def digests(self, ids: Sequence[str]) -> dict[str, dict[str, str]]:
        reader, found = self._reader, {}
        # Into bytes, since a ClickHouse String need not be text.
        plan = Plan([Pair(n, c, Column(c.name, BYTES)) for n, c in enumerate(self._digested)])
        for each in dict.fromkeys(ids) if plan.pairs else ():
            key = reader.literal(self._column.type, each)
            row = await reader.lines_in(plan, f"{self._rows} AND {self.sql} = {key}")
            if row.count(b"\n") == 1:
                cells = zip(self._digested, row[:-1].decode("latin-1").split("\t"), strict=True)
                found[each] = {c.name: digest([each, v])[:DIGEST_LENGTH] for c, v in cells}
        return found

    async def least(self) -> str | None:
        least = self._digested and await extreme(self._reader, self._rows, self._column, "min")
        is_plain = least and (self._column.type.kind not in NUMBERS or NUMERAL.fullmatch(least))
        return least if is_plain and isinstance(least, str) else None

    async def clocks(self) -> list[datetime]:
        if not self._reader.clocks:
            return await super().clocks()
        found = await self._reader.one_row(self._reader.clocks)
        return [datetime.fromisoformat(str(clock)) for clock in found]

    async def open_transactions(self, known: Collection[str]) -> dict[str, str]:
        try:
            return await self._reader.open_transactions(self._rows, known)
        except DatabaseError as error:
            if not error.refused or self._reader.session.in_transaction:
                raise
            self._say(
                f"The source does not show its open transactions ({error}), so a row that "
                "commits later than 10m, or than `lookback`, is missed"
            )
            return {}


def is_as_written(column: Type) -> bool:
    """Whether its database compares the column's times as text."""
    return column.kind is Kind.TEXT or column.database.times_are_text


def value_for(column: Column, mark: str, what: str) -> str:
    """A watermark or an `initial`, as a value of the column."""
    kind = column.type.kind
    try:
        if kind in NUMBERS and not NUMERAL.fullmatch(mark):
            raise MisfitError(f"is not {kind.value}")
        if kind not in DATED or is_as_written(column.type):
            return mark
        moment = as_datetime(mark, Type(Kind.TEXT), Type(Kind.TIMESTAMP, finite=True))
    except MisfitError:
        raise JobError(
            f"{what} is {quoted(mark)}, but the column {quoted(column.name)} holds {kind.value}"
        ) from None
    return moment[:10] if kind is Kind.DATE else moment + "+00" * (kind is Kind.INSTANT)
