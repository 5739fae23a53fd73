"""The process that parses a load's JSON files, with a job's rights.

Its standard input is a socket. Each request is a line of JSON, and its answers are framed. An
answer with `lines` is followed by `size` bytes of rows, and any other answer is the last.
"""

import codecs
import gc
import os
import socket
import sys
from pathlib import Path
from typing import Any

import orjson

from headrace_executor.databases.child.frames import framed
from headrace_executor.rows.columns import Kind
from headrace_executor.sources.files.json.records import JsonError
from headrace_executor.sources.files.json.table import kinds_by_key, lines_in


def answer(channel: socket.socket, request: dict[str, Any]) -> dict[str, Any]:
    path = Path(request["file"])
    try:
        if "wanted" not in request:
            found = kinds_by_key(path).items()
            return {"keys": [(key, sorted(kind.name for kind in kinds)) for key, kinds in found]}
        wanted = [(key, Kind[own], Kind[target]) for key, own, target in request["wanted"]]
        for numbers, batch in lines_in(path, wanted):
            channel.sendall(framed({"lines": numbers, "size": len(batch)}) + batch)
    except JsonError as error:
        return {"error": str(error), "line": error.line, "key": error.key}
    return {}


def main(uid: int, gid: int) -> None:
    for encoding in ("utf-8-sig", "utf-16"):  # the jobs' user may be unable to import them
        codecs.lookup(encoding)
    if os.geteuid() != uid:
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)
    gc.disable()  # parsed values form no cycles
    channel = socket.socket(fileno=0)
    for request in channel.makefile("rb"):
        channel.sendall(framed(answer(channel, orjson.loads(request))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
