"""Reads the output that a driver in a cluster has sent to the api since the last poll."""

import struct

from headrace.broker.handover import numbered
from headrace.runs.states import Committed
from headrace_executor.runtime.context import Context
from headrace_executor.spark.clusters.handle import Handle
from headrace_executor.spark.transcript import Transcript, TranscriptState

FRAME = struct.Struct(">cI")
STREAMS = {b"o": "stdout", b"e": "stderr"}
PART = 16 * 1024 * 1024
MOST_AT_ONCE = 256 * 1024 * 1024  # so that a poll ends, however fast the driver prints


async def catch_up(context: Context, handle: Handle) -> Transcript:
    """What the stored handle points to stays, since this poll's outcome may be lost."""
    handover, begun, size = context.handover, handle.read, 0
    transcript = Transcript(context, await stored_state(context, begun) if begun else None)
    while size < MOST_AT_ONCE and (chunk := await handover.get(numbered("output", handle.read))):
        at, size = 0, size + len(chunk)
        while at < len(chunk):
            tag, length = FRAME.unpack_from(chunk, at)
            at += FRAME.size + length
            transcript.feed(STREAMS[tag], chunk[at - length : at])
        handle.read += 1
    if committed := transcript.state.committed:
        may_have_gone_on = committed == Committed.NO and "closed" not in transcript.state.signs
        context.commits.note(Committed.MAYBE if may_have_gone_on else committed)
    if begun:
        await handover.drop("output", numbered("output", begun))
        await handover.drop("heard", numbered("heard", begun))
        await handover.drop("parcel", "parcel~")
    return transcript


async def store_state(context: Context, handle: Handle, state: TranscriptState) -> None:
    data = state.packed()
    for number, start in enumerate(range(0, len(data), PART)):
        name = numbered(numbered("heard", handle.read), number)
        await context.handover.put(name, data[start : start + PART])


async def stored_state(context: Context, read: int) -> TranscriptState:
    parts: list[bytes] = []
    while not parts or len(parts[-1]) == PART:
        parts.append(await context.handover.get(numbered(numbered("heard", read), len(parts))))
    return TranscriptState.unpacked(b"".join(parts))
