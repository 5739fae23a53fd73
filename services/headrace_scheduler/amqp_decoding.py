"""Lets the AMQP client read whatever a producer can publish.

RabbitMQ passes on routing keys, properties and headers that pamqp cannot decode, such as a binary
message id or a timestamp in nanoseconds. The client then drops its connection, is given the same
message again, and never gets past it. It has no hook for this but its tables of decoders.
"""

from pamqp import decode
from pamqp.common import FieldTable

BAD_HEADERS = "x-headrace-bad-headers"
"""The only header of a message whose own could not be read."""


def decode_leniently() -> None:
    decode.METHODS.update(shortstr=short_text, timestamp=unread_timestamp, table=table)
    decode.TABLE_MAPPING[b"T"] = unread_timestamp


def short_text(data: bytes) -> tuple[int, str]:
    end = 1 + data[0]
    return end, data[1:end].decode(errors="backslashreplace")


def unread_timestamp(_: bytes) -> tuple[int, None]:
    return 8, None


def table(data: bytes) -> tuple[int, FieldTable]:
    try:
        return decode.field_table(data)
    except (ValueError, ArithmeticError, RecursionError) as error:
        return 4 + int.from_bytes(data[:4]), {BAD_HEADERS: str(error)}
