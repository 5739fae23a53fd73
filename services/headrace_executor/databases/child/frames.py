"""How the executor and a driver's process mark off their messages."""

import struct

import orjson

HEADER = struct.Struct("!Q")
LARGEST = 256 * 1024 * 1024


def framed(message: object) -> bytes:
    # A named tuple is no tuple to orjson.
    data = orjson.dumps(message, default=list)
    return HEADER.pack(len(data)) + data
