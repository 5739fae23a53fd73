"""Runs a `notify` job."""

import asyncio
from pathlib import Path

import orjson

from headrace.definitions.fields import Language
from headrace.definitions.jobs.notify import LARGEST_ATTACHED, NotifyJob
from headrace.definitions.kinds.notifier import Notifier
from headrace.notifications.messages import File, Message, NotifyError, check_answer, write_request
from headrace.notifications.sender import CHILD_COMMAND, child_environment
from headrace.results.csv_export import as_csv, marks_in_words
from headrace.results.xlsx_export import XLSX, TooLong, as_xlsx
from headrace_executor.errors import JobError
from headrace_executor.frames.fetch import open_table
from headrace_executor.output.tables import TableWriter
from headrace_executor.parquet.reading import ParquetFile
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.context import Context, Result, parse_model

TIME_TO_SEND = 300


async def whole_tables(context: Context) -> dict[str, str]:
    """A large frame has come as its preview, and is read here."""
    tables = dict(context.work.tables)
    for name, text in context.work.tables.items():
        facts = await asyncio.to_thread(orjson.loads, text)
        if not (facts.get("truncated") and facts.get("total_rows")):
            continue
        room = LARGEST_ATTACHED - sum(map(len, tables.values())) + len(text)
        table = TableWriter(facts["total_rows"], context.masker, room)
        async with open_table(context, name) as frame:
            assert isinstance(frame, ParquetFile)
            frame.require_exact(range(len(frame.columns)))
            await frame.fill(table)
        if table.truncated:
            raise JobError(
                f'nothing was sent: with the {frame.count:,} rows of job "{name}", its tables have '
                f"more than {LARGEST_ATTACHED >> 20} MiB in all. Attach fewer rows or columns"
            )
        tables[name] = table.finish().decode()
    return tables


def files_of(job: NotifyJob, tables: dict[str, str]) -> tuple[list[File], list[str]]:
    """The files to attach, and notes about them for the message."""
    files, notes = [], []
    for name, form in dict.fromkeys((each.job, each.format) for each in job.attach):
        if name not in tables:
            raise JobError(f'job "{name}" returned no table to attach, so nothing was sent')
        table = orjson.loads(tables[name])
        if table.get("truncated"):
            raise JobError(
                f'the table of job "{name}" is truncated at {len(table["rows"]):,} rows, so '
                "nothing was sent. Raise that job's `limit`, or select fewer rows"
            )
        if form != "xlsx":
            text, marked = as_csv(table, exact=form == "exact-csv")
            files.append(File(f"{name}.csv", "text/csv", text.encode()))
            notes += [f"In {name}.csv, {marks_in_words(marked)}"] if marked else []
            continue
        try:
            files.append(File(f"{name}.xlsx", XLSX, as_xlsx(table)))
        except TooLong as error:
            raise JobError(f'nothing was sent: in the table of job "{name}", {error}') from None
    return files, notes


async def send(context: Context, url: str, message: Message) -> None:
    """Sends from a process that the guard knows, so that nothing is sent after a stop."""
    answer = bytearray()
    command = Command(
        list(CHILD_COMMAND),
        Path("/"),
        stdout=answer.extend,
        stderr=lambda _: None,
        retried=context.retried,
        env=child_environment(),
        stdin=await asyncio.to_thread(write_request, url, message, TIME_TO_SEND),
        trusted=True,
    )
    await context.machine.processes.run(command)
    check_answer(bytes(answer))


async def run(context: Context) -> Result:
    work, written = context.work, context.job(NotifyJob)
    job, notifier = context.rendered(written), parse_model(Notifier, work.notifier, "notifier")
    files, notes = await asyncio.to_thread(files_of, job, await whole_tables(context))
    subject = job.subject if job.subject.strip() else work.scope.workflow
    context.submit_log.say(f'Sending through the notifier "{notifier.name}":')
    context.submit_log.say(context.shown(written.subject, subject, Language.TEXT))
    context.submit_log.say(context.shown(written.text, job.text, Language.TEXT))
    for file in files:
        context.submit_log.say(f"Attached: {file.name} ({len(file.content):,} bytes)")
    for note in notes:
        context.submit_log.say(note)
    text = "\n\n".join(filter(None, (job.text, *notes)))
    facts = {"workflow": work.scope.workflow, "run": work.scope.run_id, "job": job.name}
    try:
        await send(context, notifier.url, Message(subject, text, files, facts))
    except NotifyError as error:
        raise JobError(f'notifier "{notifier.name}": {error}') from None
    context.run_log.say("Sent.")
    return Result()
