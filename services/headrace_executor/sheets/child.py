"""The process that parses a file: with a job's rights, in bounded memory, and easily ended.

It takes a request as JSON on standard input. Rows go to standard output as frames, and all else to
standard error as lines of JSON. Once it has dropped its rights it may be unable to import, even
from the standard library.
"""

import codecs
import gc
import json
import os
import pickle
import resource
import sys
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from headrace_executor.rows.columns import Kind
from headrace_executor.sheets import steps
from headrace_executor.sheets.cells import SheetError
from headrace_executor.sheets.frames import write_frame
from headrace_executor.sheets.limits import GIB, MOST_MEMORY
from headrace_executor.sheets.options import SheetOptions

WORK = Path("~work")
TABLE = WORK / "table"
# Those of zip archives and workbooks.
CODECS = (
    *("utf-16-le", "utf-16-be", "utf-16", "latin-1", "ascii", "mac-roman"),
    *(f"cp{page}" for page in (437, 850, 874, 932, 936, 949, 950, *range(1250, 1259))),
)


def report(**facts: object) -> None:
    print(json.dumps(facts), file=sys.stderr, flush=True)


def survey(request: dict[str, Any], options: SheetOptions, zone: ZoneInfo) -> None:
    WORK.mkdir()
    table = steps.survey(
        Path(request["file"]), WORK, options, lambda progress: report(progress=progress)
    )
    TABLE.write_bytes(pickle.dumps(table))
    sample = steps.sample(table, request["sample"], zone)
    fields = [
        {"name": field.name, "position": field.position, "kind": kind.name, "sample": cells}
        for field, (kind, cells) in zip(table.fields, sample, strict=True)
    ]
    report(sheet=table.sheet, fields=fields)


def write(request: dict[str, Any], zone: ZoneInfo) -> None:
    table = pickle.loads(TABLE.read_bytes())
    wanted = [
        steps.OutputColumn(field, Kind[kind], scale) for field, kind, scale in request["wanted"]
    ]
    for frame in steps.frames(table, wanted, zone):
        write_frame(sys.stdout.buffer, frame)


def confine(uid: int, gid: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = MOST_MEMORY if hard == resource.RLIM_INFINITY else min(hard, MOST_MEMORY)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    if os.geteuid() != uid:
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)


def main() -> None:
    request = json.load(sys.stdin)
    options = SheetOptions(**request["options"])
    zone = ZoneInfo(options.timezone)
    for name in (options.encoding, *CODECS):
        codecs.lookup(name)
    confine(*request["user"])
    gc.disable()  # cells form no cycles, and looking for them would take a third of the time
    try:
        if "wanted" in request:
            write(request, zone)
        else:
            survey(request, options, zone)
    except SheetError as error:
        report(error=str(error), sheet=error.sheet, row=error.row, column=error.column)
    except MemoryError:
        report(error=f"reading it takes more than the limit of {MOST_MEMORY // GIB} GiB of memory")
    except OSError as error:
        report(error=f"the executor cannot read it or keep its rows: {error.strerror}")


if __name__ == "__main__":
    main()
