"""Recognises an event that has no id when the broker delivers it again.

Only its content tells it from others, and a new event may have the same content. So it is compared
only with those that another channel committed, and whose ack may not have reached the broker.
"""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.query import Batch, Db, Query, any_of, given
from headrace.store.launch.incoming_events import IncomingEvent
from headrace.store.tables import NOW, unacked_events
from headrace_scheduler.deliveries import Delivery

# Nothing answers an ack. By this time the broker has it on disk, if the channel still works.
TIME_TO_STORE_ACKS = 30.0
# The broker hands on what a consumer has left unacked after 30 minutes at the latest.
STALE = timedelta(hours=1)

_of = unacked_events.c
_channel = given("own", _of.channel)
_these = _of.event_id == any_of("ids", _of.event_id)
NEW = Batch("new", _of.event_id, _of.content, _of.channel)
# A batch is taken again if the answer to its commit was lost.
RECORD = Query(
    insert(unacked_events).from_select(NEW.names, select(NEW.table)).on_conflict_do_nothing()
)
SAME_CONTENT = Query(
    select(_of.event_id, _of.content)
    .where(_of.content == any_of("contents", _of.content), (_of.channel != _channel) | _these)
    .order_by(_of.event_id)
    .with_for_update()
)
ADOPT = Query(update(unacked_events).where(_these).values(channel=_channel, taken_at=NOW))
DELETE = Query(delete(unacked_events).where(_these, _of.channel == _channel))
DELETE_STALE = Query(delete(unacked_events).where(_of.taken_at < NOW - STALE))


async def reject_redeliveries(
    db: Db,
    channel: uuid.UUID,
    batch: Sequence[Delivery],
    arrivals: Sequence[IncomingEvent],
    in_doubt: set[str],
) -> list[str]:
    """Each is kept, so that one that was new after all can be replayed. Gives the originals.

    `in_doubt` gathers those whose adoption may have been committed with no answer.
    """
    if not (contents := [each.content for each in batch if each.redelivered and each.content]):
        return []
    same_content, adopted = defaultdict(list), []
    for row in await SAME_CONTENT.all(db, contents=contents, own=channel, ids=list(in_doubt)):
        same_content[row["content"]].append(row["event_id"])
    for delivery, arrival in zip(batch, arrivals, strict=True):
        if delivery.redelivered and same_content[delivery.content]:
            adopted.append(same_content[delivery.content].pop())
            arrival.reason = (
                f'the broker delivered it again, and it is the same as the event "{adopted[-1]}", '
                "which has started its runs. If the producer sent two, replay this one"
            )
    in_doubt.update(adopted)
    await ADOPT.run(db, ids=adopted, own=channel)
    return adopted


async def record_unacked(
    db: Db, channel: uuid.UUID, batch: Sequence[Delivery], arrivals: Sequence[IncomingEvent]
) -> list[str]:
    """A CloudEvent has an id of its own, though its message has none."""
    rows = [
        (arrival.event.id, delivery.content, channel)
        for delivery, arrival in zip(batch, arrivals, strict=True)
        if delivery.content and arrival.state == "started"
        if arrival.event and arrival.event.id == delivery.envelope.id
    ]
    if rows:
        await RECORD.run(db, **NEW.of(rows))
    return [row[0] for row in rows]
