"""Lists, forgets and skips a table's loaded files, for `headrace loaded-files`."""

from headrace.broker.loaded_files import LoadedFile, LoadedFilesAnswer, LoadedFilesRequest
from headrace.definitions.kinds.file import REMOTE, canonical, composed
from headrace_executor.databases.connect import open_session
from headrace_executor.errors import JobError
from headrace_executor.loading.once.ledger import Entry, Ledger, now, open_ledger
from headrace_executor.loading.to_database.table_writers import writer_for
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result


async def answer(context: Context, connection: str, request: LoadedFilesRequest) -> Result:
    async with open_session(context, connection) as session:
        ledger = await open_ledger(await writer_for(session, request.table))
        with ledger.explaining_errors():
            if not await ledger.target.columns():
                raise JobError(f"the table {request.table} was not found")
            found = await (listed if request.action == "list" else changed)(ledger, request)
    table = TableWriter(1, context.masker)
    table.begin([("answer", "json")])
    table.add([[found.model_dump(mode="json")]])
    return Result(table=table.finish())


async def listed(ledger: Ledger, request: LoadedFilesRequest) -> LoadedFilesAnswer:
    at, _, rest = request.cursor.partition(" ")
    found = await ledger.newest(request.search, (at, rest) if at else None, request.limit + 1)
    found = [] if await ledger.why_void() else found
    page = found[: request.limit]
    return LoadedFilesAnswer(
        items=[LoadedFile(**{k: v for k, v in e._asdict().items() if v != ""}) for e in page],
        next=" ".join(ledger.position(page[-1])) if len(found) > len(page) else None,
    )


async def changed(ledger: Ledger, request: LoadedFilesRequest) -> LoadedFilesAnswer:
    stored = (canonical(p) if p.startswith(REMOTE) else composed(p) for p in request.paths)
    paths = list(dict.fromkeys(stored))
    await ledger.target.begin()
    await ledger.take_turn()
    if await ledger.why_void():
        await ledger.clear()
    found, count = await ledger.find(paths), len(paths)
    if request.action == "skip":
        at = now()
        sheets = ((path, e.sheet) for path in paths for e in found.get(path, [Entry(path)]))
        await ledger.replace(paths, [Entry(*s, loaded_at=at, loaded_by=request.by) for s in sheets])
    elif not paths:
        count = await ledger.count()
        await ledger.clear()
    elif unknown := [path for path in paths if path not in found]:
        raise JobError(f"{unknown[0]} is not among the loaded files of {request.table}")
    else:
        await ledger.replace(paths, [])
    await ledger.session.commit()
    return LoadedFilesAnswer(count=count)
