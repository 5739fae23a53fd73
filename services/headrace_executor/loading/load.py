"""Loads the rows of any source into any target: all of them or none, unchanged, and exactly once.

A new source implements `rows.source.Source`, and a new target `rows.target.Target`. Matching the
columns, checking each value, refusing an empty source and asking before the commit all happen here.
"""

import contextlib
import json
from collections.abc import Iterator

from headrace.definitions.jobs.load import NO_ROWS, ColumnMapping, LoadJob
from headrace.definitions.problems import quoted
from headrace.results.models import Output
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.from_database.watermarks import unless_secret
from headrace_executor.loading.leading_zeros import guarding_codes
from headrace_executor.loading.load_lineage import note_columns, note_rows
from headrace_executor.loading.transfer import Transfer
from headrace_executor.output.masking import MaskedStream, Masker
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.source import MisfitError, Plan, Source
from headrace_executor.rows.target import Target
from headrace_executor.rows.values.datetimes import ZERO_DATE
from headrace_executor.runtime.context import Context, Result

LONGEST_SHOWN = 100
ZERO_DATE_ADVICE = "To load such dates as NULL, add `zero_dates_as_null: true` to the source"
UNCHANGED = "Rolled back: the load has changed nothing."


async def load(
    context: Context,
    job: LoadJob,
    source: Source,
    target: Target,
    *,
    columns: list[ColumnMapping] | None = None,
    binary: bool = False,
    bookkeeping: Bookkeeping | None = None,
) -> Result:
    """`columns` stand in for the job's. `binary` says that the source can send that format too."""
    mappings, plan = job.columns if columns is None else columns, Plan([])
    with before_commit(context, target):
        await target.begin()
        if bookkeeping:
            await bookkeeping.begin(target)
        watermark = unless_secret(context, source.watermark)
        try:
            plan = await plan_for(context, source, target, mappings, binary=binary)
            plan = Plan(guarding_codes(job, plan.pairs), plan.binary)
            has_removed = await target.make_room(plan)
            transfer = Transfer(source, target, plan)
            await transfer.run(context.run_log.say)
            if has_removed and not (transfer.rows or job.allow_empty):
                raise JobError(f"cannot load {target.name}: {NO_ROWS}")
            watermark = await target.finish(transfer.rows, watermark)
        except MisfitError as misfit:
            why = explained(misfit, source, target, plan, context.masker, bool(job.target.file))
            raise JobError(why) from None
        if bookkeeping:
            await bookkeeping.finish(transfer.rows)
    result = Result(Output(value=transfer.rows), watermark=watermark)
    if commit := await target.prepare_commit():
        note_rows(context, job, transfer.rows)
        await context.commits.commit_once(commit, result)
    context.run_log.say(f"Loaded {transfer.summary()}")
    return result


@contextlib.contextmanager
def before_commit(context: Context, target: Target) -> Iterator[None]:
    """A failure within it leaves the target as it was, and the log says so."""
    try:
        with target.explaining_errors():
            yield
    except JobError:
        context.run_log.say(UNCHANGED)
        raise


async def plan_for(
    context: Context, source: Source, target: Target, mappings: list[ColumnMapping], *, binary: bool
) -> Plan:
    chosen = column_matching.chosen(source.columns, mappings)
    columns = await target.columns_for([each.offered for each in chosen])
    note_columns(context, source.columns, columns)
    pairs = column_matching.paired(chosen, columns, target.name, are_listed=bool(mappings))
    plan = await target.plan(pairs, binary=binary)
    for pair in plan.pairs:
        ours, theirs = pair.source, pair.target
        context.submit_log.say(f"  {ours.name} ({ours.type}) -> {theirs.name} ({theirs.type})")
    return plan


def explained(
    misfit: MisfitError,
    source: Source,
    target: Target,
    plan: Plan,
    masker: Masker,
    counts_rows: bool,
) -> str:
    """With `counts_rows`, a row that has no place in the source is named by that in the target."""
    pair = None if misfit.cell is None else plan.pairs[misfit.cell]
    place = source.place(misfit.row, pair)
    if not place and counts_rows and misfit.row is not None:
        place = f"row {misfit.row + 1:,}"
    start = f"{place}: " if place else ""
    if pair is None:
        return f"{start}cannot load {target.name}: {misfit.why}"
    column = f"the column {quoted(pair.target.name)} ({pair.target.type}) of {target.name}"
    if misfit.value is None:
        return f"{start}a value does not fit {column}: {misfit.why}"
    value = shown(misfit.value, masker)
    is_zero = pair.source.type.database.zero_dates and misfit.value.startswith(ZERO_DATE)
    advice = ZERO_DATE_ADVICE if is_zero else pair.target.advice or source.advice
    return f"{start}{value} does not fit {column}: it {misfit.why}. {advice}"


def shown(value: str, masker: Masker) -> str:
    """Masked before it is cut. One that the database has cut may end in the start of a secret."""
    whole = not value.endswith("...")
    data = MaskedStream(masker).feed(value.removesuffix("...").encode(), last=whole)
    text = data.decode(errors="replace")
    is_cut = not whole or len(text) > LONGEST_SHOWN
    return json.dumps(text[:LONGEST_SHOWN] + "…" * is_cut, ensure_ascii=False)
