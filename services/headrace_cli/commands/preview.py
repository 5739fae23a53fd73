"""`headrace preview`: show a workflow's coming runs and their parameters."""

import base64
import json
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from headrace.client.api import Json
from headrace.client.apply.gather import Gathered, gather
from headrace.client.apply.paths import STDIN, read_file
from headrace.client.apply.project import shown
from headrace.client.errors import HeadraceError, Invalid, Misuse, Unreachable
from headrace.client.server import find_server
from headrace.definitions.name_characters import LETTERS
from headrace_cli.client import Client
from headrace_cli.gathering import gather_aloud
from headrace_cli.options import AsJson, Params, Workspace, params_of, time_of
from headrace_cli.terminal.layout import columns, show, styled
from headrace_cli.terminal.text import remark, say_json


def command(
    target: Annotated[
        str,
        Argument(
            metavar="WORKFLOW|FILE", help="A stored workflow, or files, which need no server."
        ),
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
    asked = {
        "params": params_of(params),
        "from": time_of(start),
        "count": count,
        "draft": draft,
        "event": None if event is None else sample_in(event),
    }
    try:
        items = items_of(target, workspace, asked)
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


def items_of(target: str, workspace: str | None, asked: Json) -> list[Json]:
    if re.fullmatch(rf"[{LETTERS}-]+", target) and target != STDIN:
        return list(Client(workspace).post("preview", workflow=target, **asked)["items"])
    gathered = gather_aloud([target])
    if gathered.problems:
        raise Invalid("\n".join(map(str, gathered.problems)))
    files = [
        {"name": file.name, "data": base64.b64encode(file.data).decode()}
        | ({"code": code} if code else {})
        for file, code in zip(gathered.files, gathered.code, strict=True)
    ]
    try:
        server = find_server()
    except Misuse:
        remark("With no server, only what the files define is known.")
        return without_a_server(gathered, asked)
    try:
        return list(Client(workspace, server).post("preview", files=files, **asked)["items"])
    except Unreachable:
        remark(f"{server.url} does not answer, so only what the files define is known.")
        return without_a_server(gathered, asked)


def without_a_server(gathered: Gathered, asked: Json) -> list[Json]:
    """The rest of a project stands in for the workspace."""
    from headrace.preview import NoPreview, Question, coming_runs, workflows_among  # slow to load
    from headrace.schedules.errors import ScheduleError
    from headrace.templates.scope import Given

    project, named = gathered.project, {file.name for file in gathered.files}
    loaded = (
        gather([shown(project.folder)]) if project and not project.is_whole else gathered
    ).load()
    if loaded.problems:
        raise Invalid("\n".join(map(str, loaded.problems)))
    own = [each for each in loaded.documents if each.file in named]
    if not (previewed := workflows_among(own, None, asked["event"])):
        which = "workflow" if asked["event"] is None else "workflow that takes events"
        raise Invalid(f"there is no {which} in the files")
    start = asked["from"] and datetime.fromisoformat(asked["from"])
    if start and not 1900 <= start.year <= 9000:
        raise Invalid("from: the year is between 1900 and 9000")
    params = {name: Given(text=text) for name, text in asked["params"].items()}
    question = Question(start, asked["count"], params, asked["event"], names_files=True)
    shown_ones = set(map(id, previewed))
    others = [each for each in loaded.documents if id(each) not in shown_ones]
    try:
        coming = coming_runs(previewed, others, None, question)
    except (NoPreview, ScheduleError) as error:
        raise Invalid(str(error)) from None
    return [each.model_dump(mode="json") for each in coming]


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
