"""How logs and tables are stored, whether they came with an outcome or over HTTP."""

from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from headrace.results.models import LogChunk
from headrace.store.db.query import Batch, Query, given
from headrace.store.tables import logs, results

CHUNKS = Batch("chunks", logs.c.attempt_id, logs.c.stream, logs.c.start, logs.c.data)
_insert = insert(logs).from_select(CHUNKS.names, select(CHUNKS.table))
# A chunk whose upload went unanswered is sent again, perhaps with more text.
store_chunks = _insert.on_conflict_do_update(
    constraint=logs.primary_key,
    set_={"data": _insert.excluded.data},
    where=func.length(_insert.excluded.data) > func.length(logs.c.data),
)
chunk_end = logs.c.start + func.length(logs.c.data)

TABLES = Batch("tables", results.c.attempt_id, results.c.data)
store_tables = (
    insert(results).from_select(TABLES.names, select(TABLES.table)).on_conflict_do_nothing()
)
TABLE_OF = Query(
    select(results.c.data).where(results.c.attempt_id == given("attempt", results.c.attempt_id))
)


def chunk_rows(attempt: int, chunks: Iterable[LogChunk]) -> list[tuple[int, str, int, bytes]]:
    texts = {(chunk.stream, chunk.offset): chunk.text for chunk in chunks if chunk.text}
    return [(attempt, stream, start, text.encode()) for (stream, start), text in texts.items()]
