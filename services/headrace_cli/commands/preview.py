"""`headrace preview`: show a workflow's coming runs and their parameters."""

import base64
import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from headrace.client.api import Json
from headrace.client.errors import HeadraceError, Invalid, Misuse
from headrace.definitions.name_characters import LETTERS
from headrace_cli.apply.declared_files import find_declared
from headrace_cli.apply.paths import STDIN, read_file, read_files
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Params, Workspace, params_of, time_of
from headrace_cli.terminal.layout import columns, show, styled
from headrace_cli.terminal.text import remark, say_json


def command(
    target: Annotated[
        str, Argument(metavar="WORKFLOW|FILE", help="A stored workflow, or those in a file.")
    ],
    params: Params = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="TIME", help="The first fire, or the plan time. Default: now."),
    ] = None,
    count: Annotated[
        int, Option(metavar="N", min=1, max=100, help="At most this many coming runs.")
    ] = 10,
    event: Annotated[
        str | None, Option(metavar="FILE", help="A sample: a CloudEvent, or only its data.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="Use drafts, where there are any.")] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Nothing is saved or run. It exits with 1 if a value cannot be worked out."""
    client = Client(workspace)
    asked = {
        "params": params_of(params),
        "from": time_of(start),
        "count": count,
        "draft": draft,
        "event": None if event is None else sample_in(event),
    }
    try:
        items = client.post("preview", **subject_of(target), **asked)["items"]
    except Invalid as problems:
        remark(problems)
        raise Exit(1) from None
    if as_json:
        say_json({"items": items})
    elif not items:
        remark("No fire is to come. --from TIME shows earlier ones.")
    else:
        for _, coming in groupby(items, lambda item: item["workflow"]):
            show(*lines_of(list(coming)))
    raise Exit(any(item["errors"] for item in items))


def subject_of(target: str) -> Json:
    if re.fullmatch(rf"[{LETTERS}-]+", target) and target != STDIN:
        return {"workflow": target}
    files = find_declared(read_files([target])).definitions
    return {"files": [{"name": f.name, "data": base64.b64encode(f.data).decode()} for f in files]}


def sample_in(name: str) -> object:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no value")

    file = read_file(name)
    try:
        sample = json.loads(file.data, parse_constant=refuse)
        json.dumps(sample, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise HeadraceError(f"{file.name} is not JSON: {error}") from None
    if sample is None:
        raise Misuse(f"{file.name} holds only null, which is no sample of an event")
    return sample


def lines_of(coming: list[Json]) -> Iterator[Text]:
    """One workflow's. An error that all its fires share is told once, at the end."""
    shared = [e for e in coming[0]["errors"] if all(e in item["errors"] for item in coming)]
    several = len({item["schedule"] for item in coming}) > 1
    for item in coming:
        notes = f"  schedule {item['schedule']}" * several
        if item["fires_at"] not in (None, item["plan_time"]):
            notes += f"  moved to {item['fires_at']}"
        title = styled(item["workflow"], "bold")
        yield Text.assemble(title, f"  plan time {item['plan_time']}", styled(notes, "dim"))
        yield from columns([(f"  {name}", value) for name, value in item["params"].items()])
        for error in item["errors"]:
            if error not in shared or item is coming[-1]:
                yield styled(f"  error: {error}", "red")
