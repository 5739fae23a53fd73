from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from headrace_executor.rows import lines
from headrace_executor.rows.columns import Kind
from headrace_executor.sheets import steps
from headrace_executor.sheets.cells import SheetError, place
from headrace_executor.sheets.date_formats import expression_for
from headrace_executor.sheets.options import SheetOptions


class Read(NamedTuple):
    names: list
    kinds: list
    rows: list
    log: str


@pytest.fixture
def read(tmp_path):
    """Into the kinds that `create` would make, but for those in `into`, by name."""

    def read_file(data, into=None, scale=None, date_format=None, **keys):
        keys["dates"] = date_format and expression_for(date_format)
        path, options, log = tmp_path / "file", SheetOptions(**keys), []
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        table = steps.survey(path, tmp_path, options, log.append)
        names = [field.name for field in table.fields]
        kinds = [(into or {}).get(f.name, f.survey.kind.name.lower()) for f in table.fields]
        wanted = [
            steps.OutputColumn(at, Kind[kind.upper()], scale) for at, kind in enumerate(kinds)
        ]
        frames = steps.frames(table, wanted, ZoneInfo(options.timezone))
        rows = [
            [None if cell == lines.NULL else lines.text_of(cell) for cell in line.split(b"\t")]
            for frame in frames
            for line in frame.lines.split(b"\n")[:-1]
        ]
        return Read(names, kinds, rows, "\n".join(log))

    return read_file


@pytest.fixture
def refusal(read):
    def message(data, **keys):
        with pytest.raises(SheetError) as caught:
            read(data, **keys)
        error = caught.value
        return f"{place('f', error.sheet, error.row, error.column)}: {error}"

    return message
