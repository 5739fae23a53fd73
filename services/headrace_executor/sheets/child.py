"""The process that parses files: with a job's rights, in bounded memory, and easily ended.

Its standard input is a socket. It takes requests there as lines of JSON, and answers in frames.
Once it has dropped its rights it may be unable to import, even from the standard library.
"""

import codecs
import gc
import json
import os
import pickle
import resource
import shutil
import sys
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

from headrace_executor.rows.columns import Kind
from headrace_executor.sheets import steps
from headrace_executor.sheets.cells import EmptySheetError, SheetError
from headrace_executor.sheets.frames import write_facts, write_frame
from headrace_executor.sheets.limits import GIB, MOST_MEMORY
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.shared_surveys import SharedSurveys

WORK = Path("~work")
# Those of zip archives and workbooks.
CODECS = (
    *("utf-16-le", "utf-16-be", "utf-16", "latin-1", "ascii", "mac-roman"),
    *(f"cp{page}" for page in (437, 850, 874, 932, 936, 949, 950, *range(1250, 1259))),
)


class Requests:
    """Each names a file by a number, under which its table is kept on the disk."""

    def __init__(self, options: SheetOptions, answers: IO[bytes]) -> None:
        self._options, self._answers = options, answers
        self._zone = ZoneInfo(options.timezone)
        self._surveys = SharedSurveys()

    def answer(self, action: str, number: int, **more: Any) -> dict[str, object]:
        actions = {"open": self._open, "send": self._send, "close": self._close}
        try:
            return actions[action](WORK / str(number), **more)  # type: ignore[operator, no-any-return]
        except SheetError as error:
            place = {"sheet": error.sheet, "row": error.row, "column": error.column}
            return {"error": str(error), "is_empty": isinstance(error, EmptySheetError), **place}
        except MemoryError:
            limit = MOST_MEMORY // GIB
            return {"error": f"reading it takes more than the limit of {limit} GiB of memory"}
        except OSError as error:
            return {"error": f"the executor cannot read it or keep its rows: {error.strerror}"}

    def _open(self, folder: Path, file: str, sample: int) -> dict[str, object]:
        folder.mkdir(parents=True)
        table = steps.survey(Path(file), folder, self._options, self._say)
        self._surveys.add(table)
        (folder / "table").write_bytes(pickle.dumps(table))
        samples = steps.sample(table, sample, self._zone)
        fields = [
            {
                "name": field.name,
                "position": field.position,
                "kind": kind.name if field.survey.kinds else None,
                "sample": cells,
            }
            for field, (kind, cells) in zip(table.fields, samples, strict=True)
        ]
        return {"sheet": table.sheet, "fields": fields}

    def _send(self, folder: Path, wanted: list[Any]) -> dict[str, object]:
        table = pickle.loads((folder / "table").read_bytes())
        self._surveys.add(table)
        columns = [steps.OutputColumn(field, Kind[kind], scale) for field, kind, scale in wanted]
        for frame in steps.frames(table, columns, self._zone):
            write_frame(self._answers, frame)
        return {}

    def _close(self, folder: Path) -> dict[str, object]:
        shutil.rmtree(folder)
        return {}

    def _say(self, progress: str) -> None:
        write_facts(self._answers, progress=progress)


def confine(uid: int, gid: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = MOST_MEMORY if hard == resource.RLIM_INFINITY else min(hard, MOST_MEMORY)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    if os.geteuid() != uid:
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)


def main() -> None:
    asked = map(json.loads, sys.stdin.buffer)
    answers, start = os.fdopen(os.dup(sys.stdin.fileno()), "wb"), next(asked)
    options = SheetOptions(**start["options"])
    requests = Requests(options, answers)
    for name in (options.encoding, *CODECS):
        codecs.lookup(name)
    confine(*start["user"])
    gc.freeze()
    gc.disable()  # cells form no cycles, and looking for them would take a third of the time
    for request in asked:
        write_facts(answers, **requests.answer(**request))
        gc.collect(0)


if __name__ == "__main__":
    main()
